//! Decides where the statements of a built-in plan apply.
//!
//! They are written for a plan that runs on its own, with reviewers that only read. A user who runs one beside a step
//! that edits, or who gives a reviewer a shell, can neither change the statements nor allow their findings. So they are
//! left out there. The user's own statements are still proved through the steps of the built-in plan.

use crate::built_in_agent;
use crate::ir::{Plan, StepKind};

/// Removes the statements of each built-in plan that is used by another plan, or whose agents can do more than usual.
pub(super) fn limit_statements(plans: &mut [Plan]) {
    let has_added_writer = plans.iter().any(has_added_writer);
    for plan in plans.iter_mut().skip(usize::from(!has_added_writer)) {
        if plan.is_built_in {
            plan.ensures = None;
            for step in &mut plan.steps {
                step.assertion = None;
            }
        }
    }
}

/// Returns whether the plan calls an agent that can write, although the built-in agent of that name cannot.
fn has_added_writer(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| {
        let StepKind::Call(call) = &step.kind else { return false };
        let agent = &call.agent.agent;
        agent.known_to_write() && built_in_agent(&agent.name).is_some_and(|original| !original.known_to_write())
    })
}
