//! Routes each request to the code that executes its kind.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_vm::{Action, End, Money, Outcome, Request, Status, Usage};

use super::executor::{LiveExecutor, setup_failure};
use crate::journal::Finish;
use crate::workspace::Workspace;
use crate::{Completion, Executor, LiveMessage, Run, RunHandle};

impl LiveExecutor<'_> {
    async fn dispatch(&self, request: &Arc<Request>, handle: &RunHandle) -> Result<Completion, Outcome> {
        self.prepare_trees(request).await?;
        if let Action::Write(_) = request.action {
            self.run_dir()?;
        }
        match &request.action {
            Action::Call(call) => Ok(self.call(request, call, handle).await.unwrap_or_else(not_made)),
            // These futures are boxed so that the future of every call does not have to be as large as they are.
            Action::Command(command) => Box::pin(self.command(request, command, handle)).await.map(Into::into),
            Action::Ask(question) => Ok(Box::pin(self.ask(request, question, handle)).await.into()),
            Action::Wait(time) => Ok(Box::pin(self.wait(request, *time, handle)).await.into()),
            _ => {
                let outcome = self.perform(request, handle).await?;
                Ok(outcome.unwrap_or_else(|| setup_failure("nothing can act on this request")).into())
            }
        }
    }
}

/// Returns the completion of a call that was not made, whose cost is therefore known.
fn not_made(outcome: Outcome) -> Completion {
    let cost = matches!(outcome, Outcome::Failed(_)).then_some(Money(0));
    Completion { usage: Usage { cost, ..Usage::default() }, ..outcome.into() }
}

impl Executor for LiveExecutor<'_> {
    fn try_immediate(&self, _: &Request) -> Option<Completion> {
        None
    }

    async fn execute(&self, request: &Arc<Request>, handle: &RunHandle) -> Completion {
        self.state.occurrences.borrow_mut().on_started(request);
        let _turn = match self.take_turn(request, handle).await {
            Ok(turn) => turn,
            Err(outcome) => return outcome.into(),
        };
        let expanded = self.folders.expand_request(request);
        let mut completion =
            self.watched(&expanded, handle, || self.dispatch(&expanded, handle)).await.unwrap_or_else(Completion::from);
        self.note_outcome(request);
        if !matches!(completion.outcome, Outcome::Cut(_) | Outcome::Deferred) {
            self.state.record_execution(request);
            self.folders.contract(&mut completion.outcome);
        }
        if let Some(call) = &mut completion.call {
            self.folders.contract(&mut call.sent);
        }
        completion
    }

    fn on_reused(&self, request: &Arc<Request>, finish: &Finish, source: &Path) -> Result<(), Outcome> {
        self.inherit(request, finish, source)
    }

    fn unrecorded_usage(&self, request: &Request) -> Usage {
        match &request.action {
            Action::Call(call) => self.recover_usage(request, call),
            _ => Usage::default(),
        }
    }

    async fn close(&self, end: &End, handle: &RunHandle) -> Vec<PathBuf> {
        self.end_background(end, handle).await;
        // Snapshots that stay behind only take up space until the run is deleted.
        let _ = self.recorder.finish();
        let diffs = self.keep_diffs(end, handle).await;
        if let Err(Outcome::Cut(why)) = self.finish_branch(end, handle).await {
            handle.notify(LiveMessage::Warning(why.to_string()));
            handle.report_failed_close();
        }
        diffs
    }
}

impl LiveExecutor<'_> {
    async fn keep_diffs(&self, end: &End, handle: &RunHandle) -> Vec<PathBuf> {
        // Most runs open no worktree, so they need no thread for git.
        if !self.folder.join("trees").exists() && !self.folder.join("diffs").exists() {
            return Vec::new();
        }
        let resumable = !matches!(end.status, Status::Done | Status::Blocked);
        let unended = self.state.unended_trees();
        let finish = move |workspace: &Workspace| {
            unended.iter().try_for_each(|(tree, writer)| workspace.keep_copied(tree.as_str(), writer.as_str()))?;
            workspace.finish(resumable)
        };
        match self.in_workspace(finish).await {
            // The folder also holds the diffs that a fork has copied, which belong to no worktree of its own.
            Ok(_) => return Run::in_folder(self.folder.clone()).diffs(),
            Err(Outcome::Cut(why)) => {
                handle.notify(LiveMessage::Warning(format!("cannot keep the unmerged diffs: {why}")))
            }
            Err(_) => {}
        }
        Vec::new()
    }
}
