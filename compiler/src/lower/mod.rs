//! Lowers the three dialects to one IR.
//!
//! A plan is first validated against its dialect's [keys](crate::keys), so the module of a dialect only translates
//! valid tables. The other modules here lower what the dialects have in common.

mod agents;
mod built_in;
mod call;
mod command;
mod context;
mod dialect;
mod headers;
mod lowerer;
mod patterns;
mod phases;
mod plain_texts;
mod plan;
mod question;
mod schemas;
mod size;
mod steps;
mod tasks;
mod term_limit;
#[cfg(test)]
mod tests;
mod uses;

pub use schemas::named_schema;

use self::context::Context;
use crate::ir::Plan;
use crate::{Edition, Host, Report, Source, Sources};

/// Lowers a plan and every plan that it uses.
pub(crate) fn plans(
    source: Source,
    edition: Edition,
    host: &dyn Host,
    sources: &mut Sources,
    report: &mut Report,
) -> Vec<Plan> {
    let mut plans = uses::lower_all(source, &mut Context::new(edition, host, sources, report));
    built_in::limit_statements(&mut plans);
    plans
}
