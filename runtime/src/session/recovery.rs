//! Takes over the files of an earlier run that no process is executing.

use std::path::Path;

use super::reverts::Reverts;
use crate::edits::{EditLog, Recorder, UndoError};
use crate::store::Run;
use crate::workspace::{Workspace, WorkspaceSettings};

/// Returns the workspace of a run that works in `directory`.
pub(super) fn workspace_of(run: &Run, directory: &Path) -> Workspace {
    let (cwd, run_folder) = (directory.into(), run.folder.clone());
    Workspace::new(WorkspaceSettings { cwd, run_folder, run_id: run.name(), save_dir: None })
}

/// Completes the edit and the merge that a crash interrupted. No process may be executing the run.
pub(super) fn recover(run: &Run, directory: &Path) -> Result<(), crate::git::Error> {
    let recorder = Recorder::new(&run.folder, directory);
    recorder.recover(&workspace_of(run, directory))?;
    recorder.finish()
}

/// Gives a fork the edits of its parent, because it builds on them, unless they are gone from the tree.
pub(super) fn inherit_edits(fork: &Run, parent: &Run, directory: &Path) -> Result<(), UndoError> {
    let log = EditLog::of(&parent.folder);
    let changes = log.reversed()?;
    let is_gone = || {
        let preview = workspace_of(parent, directory).checkout().and_then(|checkout| checkout.preview(&changes));
        matches!(preview, Ok(Ok(change)) if change.is_empty())
    };
    if log.why_incomplete().is_some() || !(changes.is_empty() || log.is_undone() || is_gone()) {
        EditLog::of(&fork.folder).copy_from(&log)?;
        // A fork repeats the steps whose edits were reverted, so it never relies on those edits.
        if let Some(reverts) = Reverts::find(fork, directory)? {
            reverts.accept()?;
        }
    }
    Ok(())
}
