//! Suggests the commands that take a run further after it has ended.

use planc_compiler::display::phrase::one_line;
use planc_runtime::RunOutcome;
use planc_tools::reports::NextStep;
use planc_vm::{CauseKind, End, Halt, Status};

use super::FinalReport;

impl FinalReport<'_> {
    /// Returns the commands that take the run further.
    pub fn next_steps(&self) -> Vec<NextStep> {
        let RunOutcome { id, end, diffs, .. } = self.outcome;
        let resume = &self.resume;
        if let Some(command) = &end.cleanup_command {
            let purpose =
                format!("`{}` may have undone what the plan set up; to repeat that", one_line(command.as_str()));
            let mut steps = vec![NextStep { purpose, command: format!("{resume} --from STEP") }];
            steps.extend(self.ways_to_continue(&format!("{resume} --force")));
            return steps;
        }
        let mut steps = self.ways_to_continue(resume);
        if (steps.is_empty() || (end.status == Status::Done && !self.has_lost_work())) && !diffs.is_empty() {
            let item = if diffs.len() > 1 { " ITEM" } else { "" };
            steps.push(NextStep { purpose: "to merge a diff".into(), command: format!("planc apply {id}{item}") });
        }
        steps
    }

    fn ways_to_continue(&self, resume: &str) -> Vec<NextStep> {
        let way =
            |purpose: &str, flags: &str| NextStep { purpose: purpose.into(), command: format!("{resume}{flags}") };
        let retry_failed = || way("to try what failed again", " --retry-failed");
        match (&self.outcome.end.status, self.outcome.end.cause.as_ref().map(|cause| cause.kind)) {
            (Status::Failed, _)
                if self.outcome.plan.program().requires_reply && self.outcome.end.totals.all_failed() =>
            {
                vec![way("to try every call again", "")]
            }
            (Status::Failed, Some(CauseKind::Step)) => vec![way("to try again from there", "")],
            (
                Status::Failed,
                Some(CauseKind::Error | CauseKind::Unavailable | CauseKind::Bound | CauseKind::Statement),
            ) => {
                let retry = self.has_lost_work().then(retry_failed);
                let forks =
                    [way("to continue with an edited plan", " --plan FILE"), way("to repeat a step", " --from STEP")];
                retry.into_iter().chain(forks).collect()
            }
            (Status::Stopped(Halt::Budget { spent, limit }), _) => {
                // This is twice the amount, rounded up to a whole cent.
                let budget = (spent.max(limit).dollars() * 200.0).ceil().max(1.0) / 100.0;
                vec![way("to continue", &format!(" --max-cost {budget}"))]
            }
            (Status::Stopped(Halt::UnknownCost { .. }), _) => {
                vec![way("to continue without a budget", " --max-cost none")]
            }
            (Status::Stopped(Halt::Agents { needed, limit }), _) => {
                vec![way("to continue", &format!(" --max-agents {}", (*needed).max(limit.saturating_mul(2))))]
            }
            (Status::Stopped(_), _) => vec![way("to continue", "")],
            (Status::Done, _) if self.has_lost_work() || self.may_have_held_back_a_diff() => vec![retry_failed()],
            _ => Vec::new(),
        }
    }

    /// Returns whether a call, a merge or an item has failed. A command that does not pass is often how a plan finds
    /// something out, so it alone does not count.
    fn has_lost_work(&self) -> bool {
        let End { absorbed, totals, .. } = &self.outcome.end;
        let has_failed_request = totals.failed > 0 || totals.unmerged > 0;
        absorbed.failures.iter().any(|failure| failure.ended_child || has_failed_request)
    }

    /// Returns whether a command in an item did not pass and a diff was kept, as happens with `merge = "test.pass"`.
    fn may_have_held_back_a_diff(&self) -> bool {
        let RunOutcome { end, diffs, .. } = self.outcome;
        !diffs.is_empty() && end.absorbed.failures.iter().any(|failure| failure.address.is_fanned_out())
    }
}
