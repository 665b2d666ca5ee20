//! Counts agent starts. Unlike the worst case, a start does not include retries, repairs or reminders.

use crate::ir::{Call, Plan, Repetitions, StepId, StepKind};

/// Estimates how many agents a step starts. Every block runs to its bound, and a list of unknown length has one item.
pub fn estimated_starts(plan: &Plan, id: StepId) -> u64 {
    let repeat = |repetitions: Repetitions| repetitions.max.unwrap_or(1);
    step_starts(plan, id, Call::voters, repeat, |steps| sum(steps.iter().map(|&id| estimated_starts(plan, id))))
}

/// Returns how many agents a sequence of steps is certain to start unless a step fails.
///
/// `voters` gives the number of agents that a call starts at once, which the optimizer can lower.
pub(crate) fn certain_starts(plan: &Plan, steps: &[StepId], voters: &impl Fn(StepId, &Call) -> u64) -> u64 {
    // A `break` or a `stop` may skip everything after it.
    let reached =
        steps.iter().copied().take_while(|&id| !matches!(plan[id].kind, StepKind::Break(_) | StepKind::Stop(_)));
    sum(reached.filter(|&id| plan[id].guard.is_none()).map(|id| {
        let repeat = |repetitions: Repetitions| u64::from(repetitions.is_certain);
        step_starts(plan, id, |call| voters(id, call), repeat, |steps| certain_starts(plan, steps, voters))
    }))
}

fn step_starts(
    plan: &Plan,
    id: StepId,
    voters: impl FnOnce(&Call) -> u64,
    repeat: impl FnOnce(Repetitions) -> u64,
    body_starts: impl FnOnce(&[StepId]) -> u64,
) -> u64 {
    let step = &plan[id];
    let per_copy = match (step.kind.as_call(), repeat(step.kind.properties().repetitions)) {
        (Some(call), _) => voters(call),
        (None, 0) => 0,
        (None, times) => body_starts(step.kind.steps()).saturating_mul(times),
    };
    per_copy.saturating_mul(step.copy_count())
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}
