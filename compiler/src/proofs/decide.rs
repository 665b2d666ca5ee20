//! Decides one statement from the prover's answers about its checks.

use planc_prover::{AbstractRun, Goal, Move, Prover, RunFinder, Undecided, Verdict, Witness};
use planc_vm::{CauseKind, Instruction, Program};

use super::model::Model;
use crate::codegen::checks::Check;

/// What became of one `assert` or `ensures`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    Proved,
    /// The statement has a finding. If the plan allows that, only the check during a run remains.
    NotProved,
}

/// Why a statement is not proved.
pub(super) enum Failure<'m> {
    /// The machine has confirmed that this run fails the check.
    Refuted(&'m Check, Box<Witness>),
    Unproved(&'m Check, Doubt),
}

#[derive(Clone, Copy)]
pub(super) enum Doubt {
    Undecided(Undecided),
    /// The prover has a run that the machine does not confirm.
    Unconfirmed,
    /// The prover's run is stopped from outside and then reaches the check in `finally`. No plan test can do that.
    Stopped,
}

pub(super) struct Decider<'m> {
    program: &'m Program,
    prover: Prover<'m>,
    finder: RunFinder<'m>,
}

impl<'m> Decider<'m> {
    pub fn new(model: &'m Model<'_>) -> Self {
        Self { program: &model.program, prover: Prover::new(&model.program), finder: RunFinder::new(&model.program) }
    }

    /// Succeeds if no run fails one of the checks. Otherwise it prefers the shortest run that does.
    pub fn decide(&mut self, checks: &'m [Check]) -> Result<(), Failure<'m>> {
        let mut open: Vec<(&Check, Result<AbstractRun, Undecided>)> = Vec::new();
        for check in checks {
            // No plan test could replay a resume. The check stays in the bytecode, where it guards a resumed run.
            match self.prover.decide(&Goal::at(check.failure).without_resumes()) {
                Verdict::Unreachable => {}
                Verdict::Reachable(run) => open.push((check, Ok(run))),
                Verdict::Undecided(why) => open.push((check, Err(why))),
            }
        }
        open.sort_by_key(|(_, run)| run.as_ref().map_or(usize::MAX, requests));
        for (check, run) in &open {
            if let Some(witness) = self.finder.find(check.failure, run.as_ref().ok()).filter(|run| refutes(run, check))
            {
                return Err(Failure::Refuted(check, Box::new(witness)));
            }
        }
        match open.first() {
            Some((check, Ok(run))) if self.is_stopped(run) => Err(Failure::Unproved(check, Doubt::Stopped)),
            Some((check, Ok(_))) => Err(Failure::Unproved(check, Doubt::Unconfirmed)),
            Some((check, Err(why))) => Err(Failure::Unproved(check, Doubt::Undecided(*why))),
            None => Ok(()),
        }
    }

    fn is_stopped(&self, run: &AbstractRun) -> bool {
        run.moves.iter().any(|step| match *step {
            Move::FinallyStarts { is_halted, .. } => is_halted,
            Move::Decide { pc, jumps } => jumps && matches!(self.program.code[pc.index()], Instruction::Skip { .. }),
            _ => false,
        })
    }
}

fn requests(run: &AbstractRun) -> usize {
    run.moves.iter().filter(|step| matches!(step, Move::Request { .. })).count()
}

/// A `stop` in one branch of a block can be overruled by another branch. The plan then does not end as done, so such a
/// run says nothing about `ensures`.
fn refutes(witness: &Witness, check: &Check) -> bool {
    let cause = witness.trace.end.cause.as_ref();
    check.statement.step.is_some() || cause.is_some_and(|cause| cause.kind == CauseKind::Statement)
}
