//! Keeps the files that a request works on from being written by others.

use planc_vm::{Action, End, Halt, Outcome, Request, Status};

use super::executor::{LiveExecutor, setup_failure};
use super::resume_state::ended_tree;
use crate::git::{Holder, Turn};
use crate::{LiveMessage, RunHandle};

impl LiveExecutor<'_> {
    /// Ends the background processes of a worktree that the request closes, and waits until no other run writes to the
    /// checkout that it writes to.
    pub(super) async fn take_turn(&self, request: &Request, handle: &RunHandle) -> Result<Turn, Outcome> {
        if let Some(tree) = ended_tree(request) {
            self.background.end_in(tree, handle.cancel()).await;
        }
        // A server that is started again needs the port of the one that the parent left.
        if request.can_write() {
            self.background.end_inherited(handle.cancel()).await;
        }
        // Opening a worktree first completes a merge that was interrupted.
        let recovers = matches!(request.action, Action::Open) && self.workspace.has_unfinished_merge();
        if request.tree.is_some() || !(request.can_write() || recovers) {
            return Ok(Turn::default());
        }
        let announce = |holder: &Holder| {
            self.recorder.note_pause();
            handle.notify(LiveMessage::Info(format!("{} is waiting for {holder}", request.address)));
        };
        tokio::select! {
            biased;
            turn = self.workspace.wait_for_turn(announce) => turn.map_err(setup_failure),
            () = handle.halted() => Err(Outcome::Cut(Halt::Requested)),
        }
    }

    /// Ends the background processes of a run that exits, unless it is waiting for an answer.
    pub(super) async fn end_background(&self, end: &End, handle: &RunHandle) {
        if !matches!(end.status, Status::Waiting(_)) || self.background.save().is_err() {
            self.background.end_all(handle.cancel()).await;
        }
    }
}
