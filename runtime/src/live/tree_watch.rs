//! Follows what the run's writers do to the tree that the run works in, as opposed to a worktree.

use std::path::{Path, PathBuf};

use planc_vm::{Action, End, Outcome, Request, Status};

use super::executor::{LiveExecutor, setup_failure};
use crate::branch::{check_branch, read_head};
use crate::edits::Recorder;
use crate::git::{Error, SavedChange};
use crate::{Completion, LiveMessage, RunHandle};

impl LiveExecutor<'_> {
    /// Does the `work` of a request, and records its effect on the run's tree.
    pub(super) async fn watched<F: Future<Output = Result<Completion, Outcome>>>(
        &self,
        request: &Request,
        handle: &RunHandle,
        work: impl Fn() -> F,
    ) -> Result<Completion, Outcome> {
        let directory = &self.config.directory;
        let head = self.head.borrow().clone().filter(|_| request.tree.is_none() && request.can_write());
        let Some(head) = head else {
            self.recorder.note_pause();
            return work().await;
        };
        // With no writer at work, it was not the run that switched the branch.
        if self.writers.get() == 0 {
            check_branch(directory, &head).map_err(setup_failure)?;
        }
        self.writers.update(|count| count + 1);
        if let Action::Write(write) = &request.action
            && let Some(file) = self.workspace.file_replaced_by(write)
        {
            self.record(handle, move |recorder| recorder.track(&file)).await;
        }
        let writer = request.address.clone();
        self.record(handle, move |recorder| recorder.begin(Some(writer))).await;
        let result = work().await;
        if let Some(head) = read_head(directory).filter(|head| Some(head) != self.head.borrow().as_ref()) {
            self.head.replace(Some(head.clone()));
            handle.record_head(head);
        }
        let written = self.written_files(request, &result);
        self.record(handle, move |recorder| recorder.end(&written)).await;
        self.writers.update(|count| count - 1);
        if let Some(checkout) = self.config.checkout.clone()
            && let Some(path) = saved_file(request, &result)
        {
            self.in_workspace(move |_| checkout.protect_saved_file(&path)).await?;
        }
        result
    }

    /// Returns the files that a merge, a save or a write has changed, which may be files that git ignores.
    fn written_files(&self, request: &Request, result: &Result<Completion, Outcome>) -> Vec<PathBuf> {
        let Ok(Completion { outcome: Outcome::Done(_), .. }) = result else { return Vec::new() };
        match &request.action {
            Action::Merge { from } => match SavedChange::find(&self.folder, from.as_str()) {
                Ok(Some(saved)) => saved.change.paths(),
                _ => Vec::new(),
            },
            _ => Vec::from_iter(saved_file(request, result).map(|path| self.config.directory.join(path))),
        }
    }

    /// Runs a step of the recorder on a blocking thread. The run continues if that fails.
    async fn record(&self, handle: &RunHandle, step: impl FnOnce(&Recorder) -> Result<(), Error> + Send + 'static) {
        let recorder = self.recorder.clone();
        // A run that works where git sees nothing needs no warning, just as one outside a repository.
        if let Ok(Err(error @ (Error::Git { .. } | Error::File { .. }))) =
            tokio::task::spawn_blocking(move || step(&recorder)).await
        {
            handle.notify(LiveMessage::Warning(format!("this run cannot be undone: {error}")));
        }
    }

    /// Makes the last commit on the run's own branch. This precedes the end record, so a resume repeats it if needed.
    pub(super) async fn finish_branch(&self, end: &End, handle: &RunHandle) -> Result<(), Outcome> {
        let (Some(checkout), Status::Done | Status::Blocked) = (self.config.checkout.clone(), &end.status) else {
            return Ok(());
        };
        let (plan, id, status) = (&self.program.name, &self.id, end.status.word());
        let message = format!("Apply the changes of the plan {plan}\n\nThe planc run {id} ended as {status}.");
        let path = checkout.root.clone();
        if let Some(reason) = self.in_workspace(move |_| checkout.finish(&message)).await? {
            handle.notify(LiveMessage::Warning(format!("the checkout {} is kept: {reason}", path.display())));
        }
        Ok(())
    }
}

/// Returns the path of the file that a save or a write has put in the run's tree.
fn saved_file(request: &Request, result: &Result<Completion, Outcome>) -> Option<String> {
    let Ok(Completion { outcome: Outcome::Done(path), .. }) = result else { return None };
    match request.action {
        Action::Save { .. } => Some(path.to_string()),
        Action::Write(_) => Some(path.to_string()).filter(|path| Path::new(path).is_relative()),
        _ => None,
    }
}
