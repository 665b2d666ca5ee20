//! Says what becomes of a run when a command does not pass or a loop uses up its iterations.

use crate::analysis::PlanAnalysis;
use crate::ir::{OnExhausted, PlanId, StepId, StepKind};

/// Returns a phrase such as "ends the run if it does not pass", for a command or a block that repeats.
pub fn on_failure(analysis: &PlanAnalysis<'_>, id: StepId) -> Option<String> {
    let plan = analysis.plan;
    let (fails, event) = match &plan[id].kind {
        StepKind::Command(command) => (analysis.must_pass(id, command), "does not pass"),
        StepKind::Loop(block) if plan.can_exit_early(block) => {
            (analysis.on_exhausted(block) == OnExhausted::Fail, "runs out of passes")
        }
        StepKind::UntilQuiet(block) => (block.on_exhausted == OnExhausted::Fail, "runs out of rounds"),
        StepKind::Call(_)
        | StepKind::Ask(_)
        | StepKind::Pick(_)
        | StepKind::Use(_)
        | StepKind::Value(_)
        | StepKind::Break(_)
        | StepKind::Stop(_)
        | StepKind::Wait(_)
        | StepKind::Write(_)
        | StepKind::Sequence(_)
        | StepKind::Parallel(_)
        | StepKind::Each(_)
        | StepKind::Loop(_)
        | StepKind::Conditional(_)
        | StepKind::Hole(_) => return None,
    };
    let effect = if fails { effect_of_failure(analysis, id) } else { "the run continues".into() };
    Some(format!("{effect} if it {event}"))
}

/// Follows the failure of a step outwards, to the first step or block that can continue after it.
fn effect_of_failure(PlanAnalysis { id: plan_id, plan, .. }: &PlanAnalysis<'_>, id: StepId) -> String {
    if plan[id].optional {
        return "gives null".into();
    }
    let by_block = plan.ancestors(id).map(|block| &plan[block]).find_map(|block| {
        if block.kind.fan().is_some_and(|fan| fan.min_success.is_some()) {
            Some(format!("fails its part of {}", block.name.value))
        } else {
            block.optional.then(|| format!("fails {}", block.name.value))
        }
    });
    by_block.unwrap_or_else(|| match *plan_id {
        PlanId::ROOT if plan.is_in_finally(id) => "fails the run".into(),
        PlanId::ROOT => "ends the run".into(),
        _ => "fails this plan".into(),
    })
}
