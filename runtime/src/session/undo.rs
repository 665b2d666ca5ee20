//! Shows, undoes and brings back what a run changed in the user's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::context::Session;
use super::error::{SessionError, SessionNote};
use super::recovery::{recover, workspace_of};
use crate::branch::BranchCheckout;
use crate::edits::{Edit, EditLog, Recorder, UndoError};
use crate::git::error::WithPath;
use crate::git::files::{self, path_from};
use crate::git::{Change, Checkout, Snapshots};
use crate::replay::Replay;
use crate::store::{Lock, Run};

/// An undo that has been computed but not written. It holds the run's lock.
pub struct PendingUndo<'a> {
    target: UndoTarget<'a>,
    change: Change,
}

/// A locked run, and the tree that it changed.
struct UndoTarget<'a> {
    session: &'a Session,
    log: EditLog,
    checkout: Checkout,
    _lock: Lock,
}

impl PendingUndo<'_> {
    /// Returns the files that the undo changes, relative to the top level of the repository. There are none if the run
    /// changed nothing, or if its change is already gone.
    pub fn files(&self) -> Vec<PathBuf> {
        self.change.paths()
    }

    /// Writes all of the undo, or none of it.
    pub fn apply(self) -> Result<(), SessionError> {
        if self.change.is_empty() {
            return Ok(());
        }
        // What is taken is saved first, so that it survives a crash.
        let saved = self.target.log.save_undone(&self.change.reversed()).map_err(UndoError::from)?;
        let applied = self.target.apply(&[self.change]);
        if let Err(UndoError::Rejected(_)) = applied {
            files::remove(&saved).map_err(UndoError::from)?;
        }
        Ok(applied?)
    }
}

impl UndoTarget<'_> {
    fn apply(&self, changes: &[Change]) -> Result<(), UndoError> {
        Ok(self.checkout.apply(changes, |holder| self.session.note(SessionNote::WaitingFor(holder.to_string())))??)
    }
}

impl Session {
    /// Returns what a run changed in its tree, as a git diff. It leaves out what the user changed before the run or
    /// while it waited, and it does not depend on the files as they are now.
    pub fn diff(&self, run: &Run) -> Result<Vec<u8>, SessionError> {
        self.diff_of(run, &played(run)?)
    }

    pub(super) fn diff_of(&self, run: &Run, replay: &Replay) -> Result<Vec<u8>, SessionError> {
        let origin = replay.header().directory_with(&replay.settings);
        let directory = match &replay.settings.branch {
            Some(branch) => BranchCheckout::location(self.store()?.home(), branch),
            None => origin.into(),
        };
        let recorder = Recorder::new(&run.folder, &directory);
        if recorder.has_open_edit() {
            match run.lock() {
                Ok(_lock) if directory.exists() => {
                    recorder.recover_edit().and_then(|()| recorder.finish()).map_err(UndoError::from)?;
                }
                _ => self.note(SessionNote::StillWriting),
            }
        }
        let changes: Vec<_> = self.edits(run, replay)?.into_iter().map(|edit| edit.change).collect();
        Ok(render(&changes, origin).map_err(UndoError::from)?)
    }

    /// Takes back what a run changed, by a three-way merge that keeps the user's earlier and later edits. Returns the
    /// files that it changed.
    pub fn undo(&self, run: &Run) -> Result<Vec<PathBuf>, SessionError> {
        let pending = self.prepare_undo(run)?;
        let files = pending.files();
        pending.apply().map(|()| files)
    }

    /// Computes an undo, so that its files can be shown before it is written.
    pub fn prepare_undo(&self, run: &Run) -> Result<PendingUndo<'_>, SessionError> {
        let target = self.undo_target(run)?;
        let preview = || -> Result<Change, UndoError> {
            // This takes back whatever an interrupted undo has written.
            target.apply(&[])?;
            Ok(target.checkout.preview(&target.log.reversed()?)??)
        };
        Ok(PendingUndo { change: preview()?, target })
    }

    /// Brings back what [`undo`](Self::undo) took, and returns the files.
    pub fn redo(&self, run: &Run) -> Result<Vec<PathBuf>, SessionError> {
        let target = self.undo_target(run)?;
        let changes = target.log.undone_changes().map_err(UndoError::from)?;
        if changes.is_empty() {
            return Err(UndoError::NotUndone(run.name()).into());
        }
        target.apply(&changes)?;
        target.log.clear_undone().map_err(UndoError::from)?;
        Ok(changes.iter().flat_map(Change::paths).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn undo_target(&self, run: &Run) -> Result<UndoTarget<'_>, SessionError> {
        let (_lock, replay) = (run.lock()?, played(run)?);
        if let Some(branch) = &replay.settings.branch {
            return Err(UndoError::OwnBranch(branch.name.clone()).into());
        }
        let directory = replay.header().directory_with(&replay.settings);
        self.note_other_project(&replay, directory);
        self.check_branch(&replay, directory)?;
        if replay.head.is_some() {
            recover(run, directory).map_err(UndoError::from)?;
        }
        self.edits(run, &replay)?;
        if replay.head.as_ref().map(|head| &head.commit) != replay.header().head.as_ref().map(|head| &head.commit) {
            self.note(SessionNote::CommitsStay);
        }
        let checkout = workspace_of(run, directory).checkout().map_err(UndoError::from)?;
        Ok(UndoTarget { session: self, log: EditLog::of(&run.folder), checkout, _lock })
    }

    /// Returns a run's edits if they are all known, and notes the files that they leave out.
    fn edits(&self, run: &Run, replay: &Replay) -> Result<Vec<Edit>, UndoError> {
        let (header, log) = (replay.header(), EditLog::of(&run.folder));
        if header.format == 1 {
            return Err(UndoError::OldFormat(header.id.clone()));
        }
        if header.head.is_none() {
            return Err(UndoError::NoRepository(Path::new(&*header.directory).into()));
        }
        if let Some(reason) = log.why_incomplete() {
            return Err(UndoError::Incomplete(reason));
        }
        let edits = log.entries()?;
        let left_out: BTreeSet<_> = edits.iter().flat_map(|edit| &edit.left_out).map(|path| path_from(path)).collect();
        if !left_out.is_empty() {
            self.note(SessionNote::LeftOut(left_out.into_iter().collect()));
        }
        Ok(edits)
    }
}

fn played(run: &Run) -> Result<Replay, SessionError> {
    let mut replay = Replay::open(&run.journal)?;
    replay.play(&mut ())?;
    Ok(replay)
}

fn render(changes: &[Change], directory: &Path) -> Result<Vec<u8>, crate::git::Error> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let snapshots = Snapshots::open(directory, scratch.path())?;
    let diffs = Change::combined(changes, scratch.path())?.into_iter().map(|change| snapshots.diff(&change));
    Ok(diffs.collect::<Result<Vec<_>, _>>()?.concat())
}
