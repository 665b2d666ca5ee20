//! Determines when a read looks at an outcome, and whether that is still in time.
//!
//! Time is the position among a plan's top-level steps, which are followed by its result and then by its `finally`.

use super::reads::{Moment, Read};
use crate::ir::{CommandLine, Plan, StepId, StepKind};

pub(super) struct LookTimes {
    /// The time of each step.
    of_steps: Vec<usize>,
    of_result: usize,
    /// The times of the steps that the plan runs only for their effects, in order.
    actions: Vec<usize>,
}

impl LookTimes {
    /// `tested` are the steps whose text a test reads without naming them. In a plan that `is_routed`, positions say
    /// nothing about the order of the steps.
    pub fn new(plan: &Plan, reads: &[Read<'_>], tested: impl Iterator<Item = StepId>, is_routed: bool) -> Self {
        let of_result = plan.body.len();
        let mut of_steps = Vec::<usize>::with_capacity(plan.steps.len());
        for (id, step) in plan.all() {
            let at_top = || plan.body.binary_search(&id).unwrap_or(of_result + 1);
            of_steps.push(step.parent.and_then(|block| of_steps.get(block.index()).copied()).unwrap_or_else(at_top));
        }
        let mut times = Self { of_steps, of_result, actions: Vec::new() };
        let mut is_read = vec![false; of_result + 2];
        tested.for_each(|id| is_read[times.of_step(id)] = true);
        for read in reads {
            if let Some(time) = read.producer().map(|id| times.of_step(id)) {
                is_read[time] |= time != times.of(read.moment);
            }
        }
        let writers = plan.all().filter(|(_, step)| !is_routed && is_writing_command(&step.kind));
        let actions = writers.map(|(id, _)| times.of_step(id)).filter(|&time| time < of_result && !is_read[time]);
        times.actions = actions.collect();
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
        let ran = self.of_step(command);
        let next_action = self.actions.get(self.actions.partition_point(|&time| time <= ran));
        look <= next_action.copied().unwrap_or(self.of_result.max(ran))
    }
}

fn is_writing_command(kind: &StepKind) -> bool {
    matches!(kind, StepKind::Command(command) if command.writes != Some(false) && !matches!(command.line, CommandLine::Tests))
}
