//! Determines when a read looks at an outcome, and whether that is still in time.
//!
//! Time is the position among a plan's top-level steps, which are followed by its result and then by its `finally`.

use super::reads::{Moment, Read, Site};
use crate::ir::{CommandLine, Plan, StepId, StepKind};

pub(super) struct LookTimes {
    /// The time of each step.
    of_steps: Vec<usize>,
    of_result: usize,
    /// The times of the steps that the plan runs only for their effects, in order.
    actions: Vec<usize>,
    /// The commands in blocks that the plan runs only for their effects, in order.
    inner_actions: Vec<StepId>,
}

/// A step that reads an outcome as it starts.
#[derive(Clone, Copy)]
pub(super) struct Reader {
    pub step: StepId,
    /// Whether it hands the outcome to an agent, a command, a person or a file, without deciding anything by it.
    pub only_reports: bool,
}

impl LookTimes {
    /// `tested` are the steps whose text a test reads without naming them. In a plan that `is_routed`, positions say
    /// nothing about the order of the steps.
    pub fn new(
        plan: &Plan,
        sites: &[Site<'_>],
        reads: &[Read<'_>],
        tested: impl Iterator<Item = StepId>,
        is_routed: bool,
    ) -> Self {
        let of_result = plan.body.len();
        let mut of_steps = Vec::<usize>::with_capacity(plan.steps.len());
        for (id, step) in plan.all() {
            let at_top = || plan.body.binary_search(&id).unwrap_or(of_result + 1);
            of_steps.push(step.parent.and_then(|block| of_steps.get(block.index()).copied()).unwrap_or_else(at_top));
        }
        let mut times = Self { of_steps, of_result, actions: Vec::new(), inner_actions: Vec::new() };
        let mut is_read = vec![false; of_result + 2];
        let mut is_step_read = vec![false; plan.steps.len()];
        tested.for_each(|id| (is_read[times.of_step(id)], is_step_read[id.index()]) = (true, true));
        // A statement must not change what the plan does.
        for read in reads.iter().filter(|read| !sites[read.site].is_statement()) {
            if let Some(id) = read.producer() {
                is_read[times.of_step(id)] |= times.of_step(id) != times.of(read.moment);
                is_step_read[id.index()] = true;
            }
        }
        let writers = plan.all().filter(|(_, step)| !is_routed && is_writing_command(&step.kind));
        let actions = writers.map(|(id, _)| times.of_step(id)).filter(|&time| time < of_result && !is_read[time]);
        times.actions = actions.collect();
        let is_inner_action = |id: StepId, block: StepId| {
            let gives_value = is_step_read[block.index()] && plan[block].kind.steps().last() == Some(&id);
            let is_in_order = !matches!(plan[block].kind, StepKind::Parallel(_) | StepKind::UntilQuiet(_));
            is_in_order && !gives_value && !is_step_read[id.index()]
        };
        let writers = plan.all().filter(|(_, step)| is_writing_command(&step.kind));
        let actions = writers.filter(|&(id, step)| step.parent.is_some_and(|block| is_inner_action(id, block)));
        times.inner_actions = actions.map(|(id, _)| id).collect();
        times
    }

    pub fn of(&self, moment: Moment) -> usize {
        moment.step().map_or(self.of_result, |id| self.of_step(id))
    }

    fn of_step(&self, id: StepId) -> usize {
        self.of_steps[id.index()]
    }

    /// Returns whether a look at this time comes before the plan has acted as if the command had passed. A look in
    /// `finally` cannot change how the plan ends, so it is only in time for the commands there.
    pub fn is_in_time(&self, command: StepId, look: usize) -> bool {
        look <= self.next_action(command).unwrap_or(self.of_result.max(self.of_step(command)))
    }

    /// Returns whether the plan can act as if the command had passed without having looked at it in `reader`.
    pub fn can_act_before(&self, plan: &Plan, command: StepId, reader: Reader) -> bool {
        let is_late = self.of_step(reader.step) == self.of_step(command)
            && self.next_inner_action(command).is_some_and(|action| action < reader.step);
        // A command that is conditional itself presumably has the same condition.
        let may_be_skipped =
            || is_conditional(plan, reader.step, command) && !is_conditional(plan, command, reader.step);
        let acts_later = self.next_action(reader.step).is_some() || self.next_inner_action(reader.step).is_some();
        is_late || (reader.only_reports && acts_later && may_be_skipped())
    }

    fn next_action(&self, after: StepId) -> Option<usize> {
        self.actions.get(self.actions.partition_point(|&time| time <= self.of_step(after))).copied()
    }

    /// Returns the next command that is run only for its effect within the same top-level step.
    fn next_inner_action(&self, after: StepId) -> Option<StepId> {
        let next = self.inner_actions.get(self.inner_actions.partition_point(|&id| id <= after));
        next.copied().filter(|&id| self.of_step(id) == self.of_step(after))
    }
}

/// Returns whether a condition can skip `step` although `other` runs.
fn is_conditional(plan: &Plan, step: StepId, other: StepId) -> bool {
    let shared = Vec::from_iter(plan.ancestors(other));
    let mut own = std::iter::once(step).chain(plan.ancestors(step)).take_while(|id| !shared.contains(id));
    own.any(|id| plan[id].guard.is_some() || matches!(plan[id].kind, StepKind::Conditional(_)))
}

fn is_writing_command(kind: &StepKind) -> bool {
    matches!(kind, StepKind::Command(command) if command.writes != Some(false) && !matches!(command.line, CommandLine::Tests))
}
