//! The transitions around a `finally`, which runs in a child of its plan's fiber.
//!
//! A plan that returns or fails continues with that ending once its `finally` has ended. After any other ending the
//! run is over, so only the goals inside the `finally` matter.

use planc_vm::{CauseKind, Instruction, Slot, Status, StopStatus, Value};

use super::effects::Builder;
use super::fibers::{FiberId, LaneVar};
use super::transition::{FinallyStep, PlanEnding};
use crate::logic::{Limited, Term};

impl Builder<'_, '_> {
    pub(super) fn finally(&mut self, step: FinallyStep) -> Limited<()> {
        let (fibers, plan) = (&self.eval.graph.fibers, self.edge.fiber);
        let Some((child, run)) = fibers[plan].finally else { return Ok(()) };
        let has_returned = fibers.lane_var(child, LaneVar::PlanHasReturned);
        match step {
            FinallyStep::Begin(ending) => {
                self.assign(has_returned, if ending == PlanEnding::Returned { Term::TRUE } else { Term::FALSE });
                let ends_run = !matches!(ending, PlanEnding::Returned | PlanEnding::Failed);
                self.assign(fibers.lane_var(child, LaneVar::EndsRun), if ends_run { Term::TRUE } else { Term::FALSE });
                self.begin_finally(child, run, ending)
            }
            FinallyStep::End { plan_returned, .. } => {
                let [has_returned, ends_run] =
                    [has_returned, fibers.lane_var(child, LaneVar::EndsRun)].map(|var| self.eval.logic.var(var));
                let (has_returned, ends_run) =
                    (self.eval.logic.truthy(has_returned)?, self.eval.logic.truthy(ends_run)?);
                self.assume_signed(has_returned, plan_returned)?;
                self.assume_signed(ends_run, false)?;
                self.raise_flags(child, self.flags_of(plan))
            }
            FinallyStep::Bypass => self.raise_any_flags(plan),
        }
    }

    /// Returns the flags that a fiber passes to its parent.
    fn flags_of(&self, fiber: FiberId) -> Vec<Slot> {
        let graph = self.eval.graph;
        match graph.fibers[fiber].origin.map(|(pc, lane)| (&graph.program.code[pc.index()], lane)) {
            Some((Instruction::Fork(fork), lane)) => fork.lanes[lane].flags.clone(),
            _ => Vec::new(),
        }
    }

    /// Allows for a run of a plan's `finally` that is not followed.
    pub(super) fn raise_any_flags(&mut self, plan: FiberId) -> Limited<()> {
        let fibers = &self.eval.graph.fibers;
        let Some((finally, _)) = fibers[plan].finally.and_then(|(finally, _)| fibers[finally].origin) else {
            return Ok(());
        };
        for flag in self.flags_of(plan).into_iter().filter(|&flag| fibers.is_set_inside(finally, flag)) {
            let var = self.eval.graph.fibers.var(plan, flag);
            let (is_raised, old) = (self.either(&format!("flag {}", var.0))?, self.eval.logic.var(var));
            let value = self.eval.logic.choice(is_raised, Term::TRUE, old)?;
            self.assign(var, value);
        }
        Ok(())
    }

    fn begin_finally(&mut self, child: FiberId, run: Slot, ending: PlanEnding) -> Limited<()> {
        let (graph, pc) = (self.eval.graph, self.edge.pc);
        let instruction = &graph.program.code[pc.index()];
        self.inherit_slots(child);
        let tree = self.unknown("tree")?;
        self.assign(graph.fibers.var(child, Slot::TREE), tree);
        let statuses = match ending {
            PlanEnding::Returned => vec![Status::Done.word()],
            PlanEnding::Failed => vec![Status::Failed.word()],
            PlanEnding::Error => {
                self.assume_error(pc)?;
                vec![Status::Failed.word()]
            }
            PlanEnding::Halted => vec!["stopped"],
            PlanEnding::Aborted => {
                let inside = graph.fibers.aborts_inside(pc).map(|pc| &graph.program.code[pc.index()]);
                inside.chain([instruction]).map(status_after).collect()
            }
        };
        let status = self.any("status", Value::record([("enum", statuses.into_iter().map(Value::from).collect())]))?;
        let (message, id) = (self.any_text("error")?, self.any_text("id")?);
        let cost = self.any("cost", Value::record([("type", "number".into()), ("minimum", 0.into())]))?;
        let logic = &mut *self.eval.logic;
        let done = logic.scalar(Status::Done.word());
        let is_done = logic.equal(status, done)?;
        let error = logic.choice(is_done, Term::NULL, message)?;
        let value = logic.record([("status", status), ("error", error), ("cost", cost), ("id", id)])?;
        self.assign(graph.fibers.var(child, run), value);
        Ok(())
    }
}

/// Returns the status of a plan that an instruction aborts.
fn status_after(instruction: &Instruction) -> &'static str {
    match instruction {
        Instruction::Stop { status: StopStatus::Done, .. } => Status::Done.word(),
        Instruction::Stop { status: StopStatus::Blocked, .. } | Instruction::Fail { kind: CauseKind::Stop, .. } => {
            Status::Blocked.word()
        }
        _ => Status::Failed.word(),
    }
}
