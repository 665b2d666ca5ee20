//! Control flow inside a top-level step: the branches of conditionals and the exits of blocks.

use crate::analysis::targets::References;
use crate::ir::{AnswerEffect, Ask, Plan, Step, StepKind};

/// The branches of a conditional that run a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branches {
    pub on_match: bool,
    pub on_no_match: bool,
}

impl Branches {
    const BOTH: Self = Self { on_match: true, on_no_match: true };

    pub fn any(self) -> bool {
        self.on_match || self.on_no_match
    }

    pub fn overlap(self, other: Self) -> bool {
        (self.on_match && other.on_match) || (self.on_no_match && other.on_no_match)
    }

    /// Returns whether these branches include all of `other`.
    pub fn cover(self, other: Self) -> bool {
        self.on_match >= other.on_match && self.on_no_match >= other.on_no_match
    }
}

/// The ways in which control can leave a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exits {
    /// Whether control can continue with the next step.
    pub continues: bool,
    /// Whether control can leave the enclosing loop.
    pub breaks: bool,
    /// Whether the step can end the run deliberately.
    pub stops: bool,
}

impl Exits {
    const CONTINUES: Self = Self { continues: true, breaks: false, stops: false };

    fn or(self, other: Self) -> Self {
        Self {
            continues: self.continues | other.continues,
            breaks: self.breaks | other.breaks,
            stops: self.stops | other.stops,
        }
    }

    fn then(self, next: Self) -> Self {
        if self.continues { Self { continues: false, ..self }.or(next) } else { self }
    }
}

/// Returns the branches of each step. A step that is in no conditional, or in one whose branches did not resolve,
/// counts as being in both.
pub(super) fn branches(plan: &Plan, references: &References<'_>) -> Vec<Branches> {
    let mut branches = vec![Branches::BOTH; plan.steps.len()];
    for (&block, steps) in &references.branches {
        for id in plan[block].kind.steps() {
            branches[id.index()] = Branches {
                on_match: steps.on_match.binary_search(id).is_ok(),
                on_no_match: steps.on_no_match.binary_search(id).is_ok(),
            };
        }
    }
    branches
}

/// Returns the exits of each step. An answer that jumps is a link of the graph and does not count as an exit.
pub(super) fn exits(plan: &Plan, branches: &[Branches]) -> Vec<Exits> {
    let mut exits = vec![Exits::CONTINUES; plan.steps.len()];
    // A block precedes its steps, so the reverse order visits them first.
    for (id, step) in plan.all().rev() {
        let own = own_exits(step, &exits, branches);
        let can_be_passed = step.guard.is_some() || (step.optional && own.stops && !step.kind.steps().is_empty());
        exits[id.index()] = if can_be_passed { own.or(Exits::CONTINUES) } else { own };
    }
    exits
}

/// Returns the exits of a step without regard to its `if` and `optional`.
fn own_exits(step: &Step, exits: &[Exits], branches: &[Branches]) -> Exits {
    let sequence = |is_chosen: fn(Branches) -> bool| {
        let steps = step.kind.steps().iter().filter(|inner| is_chosen(branches[inner.index()]));
        steps.fold(Exits::CONTINUES, |earlier, inner| earlier.then(exits[inner.index()]))
    };
    let body = sequence(|_| true);
    match &step.kind {
        StepKind::Call(_)
        | StepKind::Command(_)
        | StepKind::Pick(_)
        | StepKind::Use(_)
        | StepKind::Value(_)
        | StepKind::Wait(_)
        | StepKind::Write(_) => Exits::CONTINUES,
        StepKind::Stop(_) => Exits { stops: true, ..Exits::default() },
        StepKind::Break(_) => Exits { breaks: true, ..Exits::CONTINUES },
        StepKind::Ask(ask) => question_exits(ask),
        StepKind::Loop(_) => Exits { continues: body.continues || body.breaks, breaks: false, stops: body.stops },
        StepKind::Conditional(_) => sequence(|branch| branch.on_match).or(sequence(|branch| branch.on_no_match)),
        StepKind::Sequence(_) | StepKind::Parallel(_) | StepKind::UntilQuiet(_) => body,
        // A list may be empty, and a hole may be any block.
        StepKind::Each(_) | StepKind::Hole(_) => body.or(Exits::CONTINUES),
    }
}

fn question_exits(ask: &Ask) -> Exits {
    let timeout = ask.timeout_secs.map(|_| &ask.on_timeout);
    let answers = || ask.actions.iter().map(|action| &action.then).chain(timeout);
    Exits {
        continues: ask.actions.is_empty() || answers().any(|then| matches!(then, AnswerEffect::Next)),
        breaks: false,
        stops: answers().any(|then| matches!(then, AnswerEffect::Block)),
    }
}
