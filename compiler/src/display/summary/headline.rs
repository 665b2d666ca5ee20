//! Summarizes a plan on one line, in the form that hotl shows before it asks for approval.

use crate::analysis::starts::estimated_starts;
use crate::analysis::turns::writers_taking_turns;
use crate::display::phrase::{counted, one_line, step_word};
use crate::ir::{Plan, StepId, StepKind};

/// Returns a line such as ``workflow `review` — 2 phases, ≈5+ agents: Review (2 ∥) → Verify (each × 3 votes)``.
///
/// The estimate counts agent starts, without retries, repairs or repeat visits. A list of unknown length counts as one
/// item and adds the `+`.
pub fn headline(plan: &Plan) -> String {
    let top_level = || plan.body.iter().chain(&plan.finally);
    let estimate = top_level().map(|&id| estimated_starts(plan, id)).fold(0, u64::saturating_add);
    let open =
        plan.steps.iter().any(|step| step.kind.properties().repetitions.max.is_none() || step.kind.as_use().is_some());
    let (more, plural) = (if open { "+" } else { "" }, if estimate == 1 && !open { "" } else { "s" });
    let shapes: Vec<_> = top_level().map(|&id| format!("{} ({})", plan[id].name.value, shape(plan, id))).collect();
    let size = counted(plan.body.len() as u64, step_word(plan));
    let mut line =
        format!("workflow `{}` — {size}, ≈{estimate}{more} agent{plural}: {}", plan.name.value, shapes.join(" → "));
    let writers = writers_taking_turns(plan)
        .values()
        .flatten()
        .map(|&id| estimated_starts(plan, id))
        .fold(0, u64::saturating_add);
    if writers > 0 {
        let share = if writers == 1 { "agent shares" } else { "agents share" };
        line += &format!(" (serialised: {writers} mutating {share} the tree)");
    }
    one_line(&line)
}

fn starts_inside(plan: &Plan, block: StepId) -> u64 {
    plan[block].kind.steps().iter().map(|&id| estimated_starts(plan, id)).fold(0, u64::saturating_add)
}

fn shape(plan: &Plan, id: StepId) -> String {
    match &plan[id].kind {
        StepKind::Each(each) if each.over.known_length().is_none() => match (&each.body[..], starts_inside(plan, id)) {
            ([_], 1) => "each".into(),
            ([_], votes) => format!("each × {votes} votes"),
            (stages, _) => format!("each × {}", counted(stages.len() as u64, "stage")),
        },
        StepKind::Parallel(_) | StepKind::Each(_) if estimated_starts(plan, id) > 1 => {
            format!("{} ∥", estimated_starts(plan, id))
        }
        StepKind::Loop(block) => format!("≤{} × {}", counted(block.max, "pass"), starts_inside(plan, id)),
        StepKind::UntilQuiet(block) => format!("≤{} × {}", counted(block.max_rounds, "round"), starts_inside(plan, id)),
        StepKind::Ask(_) | StepKind::Pick(_) => "a person".into(),
        StepKind::Command(_) => "command".into(),
        StepKind::Wait(_) => "wait".into(),
        StepKind::Write(_) => "file".into(),
        StepKind::Use(used) => format!("uses {}", used.target.value),
        StepKind::Call(_)
        | StepKind::Value(_)
        | StepKind::Break(_)
        | StepKind::Stop(_)
        | StepKind::Sequence(_)
        | StepKind::Parallel(_)
        | StepKind::Each(_)
        | StepKind::Conditional(_)
        | StepKind::Hole(_) => estimated_starts(plan, id).to_string(),
    }
}
