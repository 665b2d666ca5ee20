//! Whether `errors(step)` is empty. Its entries themselves are unknown values.
//!
//! Each watched step has two variables. The failure of the latest attempt is *pending*, because another attempt
//! withdraws it. It is *settled* once the next step begins. Where the machine's log is not followed, both are unknown.

use planc_vm::{CommandField, Instruction, Note, Slot, StepId};

use super::effects::Builder;
use super::fibers::{FiberId, Watched, is_single};
use super::transition::{FinallyStep, ForkStep, Transition};
use crate::logic::{Formula, Kinds, Limited, Term};
use crate::{ChildEnding, RequestEnding};

/// What a transition does to the log of one watched step.
enum Change {
    Clear,
    /// An attempt has ended, and has failed under this condition.
    Attempt(Formula),
    Settle,
    Absorb,
    /// A failure may be added.
    MayAbsorb,
    Forget,
}

impl Builder<'_, '_> {
    pub(super) fn read_errors(&mut self, errors: Slot) -> Limited<()> {
        let (fibers, reader) = (&self.eval.graph.fibers, self.edge.fiber);
        let is_related = |&watcher: &FiberId| {
            fibers.ancestry(reader).any(|id| id == watcher) || fibers.ancestry(watcher).any(|id| id == reader)
        };
        // The children of a fork do not see each other's logs, although they run one after another here.
        let has_failure = match fibers.watched.get(&errors) {
            Some(watched) if watched.fibers.iter().all(is_related) => self.has_failure(watched)?,
            _ => self.either("has errors")?,
        };
        let (first, others) = (self.unknown("error")?, self.unknown("errors")?);
        let logic = &mut *self.eval.logic;
        let first = logic.or_null(first)?;
        let first = logic.list(vec![first])?;
        let entries = logic.append(first, others)?;
        let list = logic.choice(has_failure, entries, Term::EMPTY_LIST)?;
        self.store(errors, list);
        Ok(())
    }

    fn has_failure(&mut self, watched: &Watched) -> Limited<Formula> {
        let [pending, settled] = [watched.pending, watched.settled].map(|var| self.eval.logic.var(var));
        let (pending, settled) = (self.eval.logic.truthy(pending)?, self.eval.logic.truthy(settled)?);
        self.eval.logic.or(pending, settled)
    }

    /// Adds to an effect what it does to the logs.
    pub(super) fn log_failures(&mut self) -> Limited<()> {
        for (&slot, watched) in &self.eval.graph.fibers.watched {
            self.eval.logic.charge(4)?;
            let Some(change) = self.change(slot, watched)? else { continue };
            let name = format!("log {}", slot.0);
            let (pending, settled) = match change {
                Change::Clear => (Formula::FALSE, Some(Formula::FALSE)),
                Change::Attempt(has_failed) => (has_failed, None),
                Change::Settle => (Formula::FALSE, Some(self.has_failure(watched)?)),
                Change::Absorb => (Formula::FALSE, Some(Formula::TRUE)),
                Change::MayAbsorb => {
                    let (old, new) = (self.has_failure(watched)?, self.either(&name)?);
                    (Formula::FALSE, Some(self.eval.logic.or(old, new)?))
                }
                Change::Forget => (Formula::FALSE, Some(self.either(&name)?)),
            };
            for (var, holds) in [(watched.pending, Some(pending)), (watched.settled, settled)] {
                if let Some(holds) = holds {
                    let value = self.eval.logic.boolean(holds)?;
                    self.assign(var, value);
                }
            }
        }
        Ok(())
    }

    fn change(&mut self, slot: Slot, watched: &Watched) -> Limited<Option<Change>> {
        let (program, edge) = (self.eval.graph.program, self.edge);
        let (instruction, step) = (&program.code[edge.pc.index()], program.origins[edge.pc.index()].step);
        let contains = |outer: StepId, inner| program.ancestry(inner).any(|id| id == outer);
        let is_inside = watched.steps.iter().any(|&own| contains(own, step));
        let is_around = watched.steps.iter().any(|&own| contains(step, own));
        Ok(Some(match (edge.transition, instruction) {
            (Transition::Execute, &Instruction::Watch { errors }) if errors == slot => Change::Clear,
            (Transition::Resume | Transition::Finally(FinallyStep::Bypass), _) => Change::Forget,
            (Transition::Finally(_), Instruction::Fork(_)) if is_inside || is_around => Change::Forget,
            (Transition::Fork(ForkStep::Launch(lane) | ForkStep::Close(lane)), Instruction::Fork(fork))
                if !is_single(&fork.lanes[lane].spread) && self.has_watcher(lane, watched) =>
            {
                Change::Forget
            }
            (Transition::Fork(ForkStep::Collect(_, ChildEnding::Failed) | ForkStep::Join { fails: true }), _)
                if is_around && !is_inside =>
            {
                Change::MayAbsorb
            }
            (Transition::Execute, Instruction::Note { note: Note::FailureIgnored, .. }) if is_inside => Change::Absorb,
            (Transition::Execute, Instruction::Note { note: Note::FailureIgnored, .. }) if is_around => {
                Change::MayAbsorb
            }
            _ if !is_inside => return Ok(None),
            (Transition::Finally(_), _) | (Transition::Execute, Instruction::Fail { .. }) => Change::Forget,
            (Transition::Execute, Instruction::Enter { .. }) => Change::Settle,
            (Transition::Request(ending), _) => return self.change_by_request(instruction, ending),
            (Transition::Fork(step), Instruction::Fork(fork)) => match step {
                ForkStep::Collect(_, ChildEnding::Retried) | ForkStep::Omit(..) => Change::Forget,
                ForkStep::Join { fails: true } | ForkStep::Refuse if fork.on_failure.is_none() => Change::Forget,
                ForkStep::Collect(_, ChildEnding::Failed) => Change::Absorb,
                _ => Change::Settle,
            },
            _ => return Ok(None),
        }))
    }

    fn has_watcher(&self, lane: usize, watched: &Watched) -> bool {
        let fibers = &self.eval.graph.fibers;
        let child = fibers.child(self.edge.pc, lane);
        watched.fibers.iter().any(|&watcher| fibers.ancestry(watcher).any(|id| id == child))
    }

    fn change_by_request(&mut self, instruction: &Instruction, ending: RequestEnding) -> Limited<Option<Change>> {
        let has_handler = instruction.awaits().is_some_and(|(_, handler)| handler.is_some());
        Ok(Some(match (ending, instruction) {
            (RequestEnding::Completed, Instruction::Command(_)) => {
                let Some(&(_, exit)) = self.effect.assignments.iter().rfind(|(_, value)| self.is_exit(*value)) else {
                    return Ok(Some(Change::Forget));
                };
                let pass = self.eval.logic.field(exit, CommandField::Pass.name())?;
                let passes = self.eval.logic.truthy(pass)?;
                Change::Attempt(self.eval.logic.not(passes)?)
            }
            (RequestEnding::Completed, Instruction::Call(_)) => Change::Attempt(Formula::FALSE),
            (RequestEnding::Completed, _) => return Ok(None),
            (RequestEnding::Invalid, Instruction::Call(site)) if site.on_invalid.is_some() => {
                Change::Attempt(Formula::FALSE)
            }
            _ if !has_handler => Change::Forget,
            (_, Instruction::Call(_) | Instruction::Command(_)) => Change::Attempt(Formula::TRUE),
            _ => Change::MayAbsorb,
        }))
    }

    fn is_exit(&self, value: Term) -> bool {
        self.eval.logic.kinds(value) == Kinds::COMMAND
    }
}
