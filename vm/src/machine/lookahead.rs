//! Detects early that an event will run out of fuel, so that the run fails before it has taken much memory.
//!
//! One check finishes the event in a copy of the machine, and the other counts the children of a lane. Neither fails a
//! run that could have finished.

use std::collections::BTreeSet;

use super::Machine;
use super::execute::INSTRUCTION_COST;
use crate::fuel::Fuel;
use crate::{EvalError, Instruction, Operand, Pc, Program};

/// The number of notices in one event at which the machine checks whether it will run out of fuel.
const MANY_NOTICES: usize = 1 << 16;

/// How far the machine has looked ahead in the current event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Lookahead {
    #[default]
    NotYet,
    /// This machine is the copy that looks ahead. It emits no notices.
    Running,
    Done,
}

impl Machine {
    pub(super) fn must_look_ahead(&self) -> bool {
        self.effects.len() >= MANY_NOTICES && self.lookahead == Lookahead::NotYet
    }

    /// Finishes the event in a copy of the machine that keeps no notices. If that runs out of fuel, it takes the place
    /// of this one, and the result is true.
    pub(super) fn finish_if_out_of_fuel(&mut self) -> bool {
        let notices = std::mem::take(&mut self.effects);
        let mut copy = Self { lookahead: Lookahead::Running, ..self.clone() };
        (self.effects, self.lookahead) = (notices, Lookahead::Done);
        copy.run_until_idle(&mut ());
        let has_run_out = copy.fuel.is_empty() || copy.lookahead == Lookahead::Done;
        if has_run_out {
            self.effects.append(&mut copy.effects);
            *self = Self { effects: std::mem::take(&mut self.effects), ..copy };
        }
        has_run_out
    }

    /// Returns whether a notice is to be left out, because the machine is only looking ahead.
    pub(super) fn skips_notice(&self) -> bool {
        self.lookahead == Lookahead::Running
    }

    /// Lets the `finally` of a plan that has run out of fuel emit its notices.
    pub(super) fn stop_looking_ahead_if_out_of_fuel(&mut self) {
        if self.lookahead == Lookahead::Running && self.fuel.is_empty() {
            self.lookahead = Lookahead::Done;
        }
    }

    /// Fails if a lane has more children than one event can run, and none of them can cause another event.
    pub(super) fn check_lane_can_finish(&self, entry: Pc, count: u64) -> Result<(), EvalError> {
        let least_fuel = usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(INSTRUCTION_COST);
        let must_run_out = least_fuel > Fuel::full().left() && only_computes(&self.program, entry);
        if must_run_out { self.fuel.charge(least_fuel) } else { Ok(()) }
    }
}

/// Returns whether the code from `entry` on can neither make a request nor stop the run.
fn only_computes(program: &Program, entry: Pc) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![entry]);
    while let Some(pc) = pending.pop() {
        let Some(instruction) = program.code.get(pc.index()).filter(|_| seen.insert(pc)) else { continue };
        let is_request = instruction.awaits().is_some() && !matches!(instruction, Instruction::Fork(_));
        if is_request || matches!(instruction, Instruction::Stop { .. }) {
            return false;
        }
        pending.extend(instruction.falls_through().then_some(Pc(pc.0 + 1)));
        instruction.for_each_operand(|operand| {
            if let Operand::Target(target) = operand {
                pending.push(target);
            }
        });
    }
    true
}
