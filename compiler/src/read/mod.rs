//! Three dialects to one IR.

use crate::ir::Plan;
use crate::{Host, Report, Source, Sources};

/// Reads a plan and every plan that it uses.
pub(crate) fn plans(source: Source, _host: &dyn Host, sources: &mut Sources, _report: &mut Report) -> Vec<Plan> {
    sources.add(source);
    Vec::new()
}
