//! The state that outlives the lowering of a single plan.

use planc_vm::{PropertyOrder, Text, Value};

use super::patterns::PatternCache;
use super::term_limit::TermCounter;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::Template;
use crate::{Edition, Host, Map, Report, Sources};

/// The state that all plans of one compilation share.
pub struct Context<'s> {
    pub edition: Edition,
    pub host: &'s dyn Host,
    pub sources: &'s mut Sources,
    pub report: &'s mut Report,
    pub patterns: PatternCache,
    /// The valid schemas seen so far, by an encoding of their content.
    pub schemas: Map<Vec<u8>, (Value, PropertyOrder)>,
    /// The parsed prompt files, by path.
    pub prompt_files: Map<Text, Template>,
    pub terms: TermCounter,
    pub budgets: Budgets,
}

/// The work that remains for each kind of suggestion.
#[derive(Default)]
pub struct Budgets {
    pub agents: WorkBudget,
    pub plans: WorkBudget,
    pub schemas: WorkBudget,
}

impl<'s> Context<'s> {
    pub fn new(edition: Edition, host: &'s dyn Host, sources: &'s mut Sources, report: &'s mut Report) -> Self {
        Self {
            edition,
            host,
            sources,
            report,
            patterns: PatternCache::default(),
            schemas: Map::default(),
            prompt_files: Map::default(),
            terms: TermCounter::default(),
            budgets: Budgets::default(),
        }
    }
}
