//! The places at which untrusted text enters a plan.

use super::fetchers::fetcher;
use crate::ir::{Plan, Span, Step, StepKind};

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub origin: Origin<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// The reply of this agent, whose `tools` name `web`.
    Web(&'a str),
    /// The output of this program.
    Fetcher(&'static str),
    /// An entry of the plan's `untrusted`.
    Listed,
}

/// Returns the source that a step is by itself, whatever the plan lists.
pub fn built_in(step: &Step) -> Option<Source<'_>> {
    let origin = match &step.kind {
        // A role that nothing defines has every tool, which says nothing about what it does.
        StepKind::Call(call) if call.agent.agent.tools.web && call.agent.agent.defined => {
            Origin::Web(&call.agent.agent.name)
        }
        kind => Origin::Fetcher(fetcher(&kind.command()?.line)?),
    };
    Some(Source { origin, span: step.name.span })
}

pub fn has_source(plan: &Plan) -> bool {
    !plan.untrusted.is_empty() || plan.steps.iter().any(|step| built_in(step).is_some())
}
