//! Follows what the run's writers do to the tree that the run works in, as opposed to a worktree.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use planc_vm::{Action, End, Outcome, Request, Status};

use super::executor::{LiveExecutor, setup_failure};
use crate::branch::{check_branch, read_head};
use crate::edits::Recorder;
use crate::git::{Error, Layout};
use crate::{Completion, LiveMessage, RunHandle};

/// The greatest age of a snapshot of the run's tree from which a further worktree is opened.
const MAX_SNAPSHOT_AGE: Duration = Duration::from_secs(2);

impl LiveExecutor<'_> {
    /// Does the `work` of a request, and records its effect on the run's tree.
    pub(super) async fn watched<F: Future<Output = Result<Completion, Outcome>>>(
        &self,
        request: &Request,
        handle: &RunHandle,
        work: impl Fn() -> F,
    ) -> Result<Completion, Outcome> {
        let directory = &self.config.directory;
        let head = self.head.borrow().clone().filter(|_| writes_to_run_tree(request));
        let Some(head) = head else {
            self.recorder.note_pause();
            return work().await;
        };
        // With no writer at work, it was not the run that switched the branch.
        if self.writers.get() == 0 {
            check_branch(directory, &head).map_err(|error| {
                // The run reports only the first reason for its end, but the user must learn of a missed clean-up.
                if request.in_finally {
                    let why = "did not run, because the branch has changed";
                    handle.notify(LiveMessage::Warning(format!("{} {why}", request.address)));
                }
                setup_failure(error)
            })?;
        }
        if matches!(request.action, Action::Merge { .. }) {
            // `Self::perform` records it.
            return work().await;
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
        let written = Vec::from_iter(saved_file(request, &result).map(|path| directory.join(path)));
        self.record(handle, move |recorder| recorder.end(&written)).await;
        self.writers.update(|count| count - 1);
        if let Some(checkout) = self.config.checkout.clone()
            && let Some(path) = saved_file(request, &result)
        {
            self.in_workspace(move |_| checkout.protect_written_files(&checkout.directory, &[path.into()])).await?;
        }
        result
    }

    /// Waits while a request does no work, so that what others edit in that time is not taken for its change.
    pub(super) async fn unwatched<T>(&self, request: &Request, handle: &RunHandle, wait: impl Future<Output = T>) -> T {
        if self.head.borrow().is_none() || !writes_to_run_tree(request) {
            return wait.await;
        }
        self.record(handle, |recorder| recorder.end(&[])).await;
        self.recorder.note_pause();
        let result = wait.await;
        let writer = request.address.clone();
        self.record(handle, move |recorder| recorder.begin(Some(writer))).await;
        result
    }

    /// Performs a request in the workspace, and records it if it is a merge into the run's tree.
    pub(super) async fn perform(&self, request: &Arc<Request>, handle: &RunHandle) -> Result<Option<Outcome>, Outcome> {
        let (request, recorder) = (request.clone(), self.recorder.clone());
        let is_watched = request.tree.is_none() && self.head.borrow().is_some();
        let (checkout, layout, now) = (self.config.checkout.clone(), Layout::new(&self.folder), Instant::now());
        let since = self.tree_changed_at.get().max(now.checked_sub(MAX_SNAPSHOT_AGE).unwrap_or(now));
        let (outcome, recorded) = self
            .in_workspace(move |workspace| {
                let perform = || workspace.perform_since(&request, since);
                if !is_watched || !matches!(request.action, Action::Merge { .. }) {
                    return Ok((perform(), Ok(())));
                }
                let (outcome, recorded) = recorder.around_merge(request.address.clone(), || {
                    let outcome = perform();
                    if let Some(checkout) = &checkout {
                        let merged = layout.read_last_merge()?.unwrap_or_default();
                        checkout.protect_written_files(&checkout.root, &merged.paths())?;
                    }
                    Ok::<_, Error>(outcome)
                });
                Ok((outcome?, recorded))
            })
            .await?;
        warn_if_unrecorded(recorded, handle);
        Ok(outcome)
    }

    /// Notes that a request has ended. Unless it only opened a worktree or worked in one, the next worktree needs a new
    /// snapshot of the run's tree.
    pub(super) fn note_outcome(&self, request: &Request) {
        let leaves_tree_alone = match request.action {
            Action::Open => true,
            Action::Call(_) | Action::Command(_) | Action::Facts { .. } => request.tree.is_some(),
            _ => false,
        };
        if !leaves_tree_alone {
            self.tree_changed_at.set(Instant::now());
        }
    }

    /// Runs a step of the recorder on a blocking thread. The run continues if that fails.
    async fn record(&self, handle: &RunHandle, step: impl FnOnce(&Recorder) -> Result<(), Error> + Send + 'static) {
        let recorder = self.recorder.clone();
        if let Ok(recorded) = tokio::task::spawn_blocking(move || step(&recorder)).await {
            warn_if_unrecorded(recorded, handle);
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
        if let Some(other) = read_head(&path).and_then(|head| head.branch).filter(|branch| *branch != checkout.name) {
            let own = &checkout.name;
            handle.notify(LiveMessage::Warning(format!("a step switched from `{own}`, so the run ended on `{other}`")));
        }
        if let Some(reason) = self.in_workspace(move |_| checkout.finish(&message)).await? {
            handle.notify(LiveMessage::Warning(format!("the checkout {} is kept: {reason}", path.display())));
        }
        Ok(())
    }
}

fn writes_to_run_tree(request: &Request) -> bool {
    request.tree.is_none() && request.can_write()
}

fn warn_if_unrecorded(recorded: Result<(), Error>, handle: &RunHandle) {
    // A run that works where git sees nothing needs no warning, just as one outside a repository.
    if let Err(error @ (Error::Git { .. } | Error::File { .. } | Error::Unreadable(_))) = recorded {
        handle.notify(LiveMessage::Warning(format!("this run cannot be undone: {error}")));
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
