//! Reads what a run changed, for a report that others may see.
//!
//! Unlike the journal, a run's record of its change has the true bytes of each file, so credentials are replaced here.

use std::collections::BTreeMap;

use planc_compiler::mask_secrets;

use super::context::Session;
use super::error::SessionError;
use super::pending::redactor_for;
use crate::edits::UndoError;
use crate::git::{FileVersions, SavedChange};
use crate::replay::Replay;
use crate::store::{Fingerprints, Run};

/// What a run changed, without its own credentials, those of this process, and those of a well-known form.
#[derive(Debug, Default)]
pub struct SharedChange {
    /// The git diff of [`Session::diff`].
    pub diff: String,
    /// The change of each worktree, by the worktree's address.
    pub worktrees: BTreeMap<String, Vec<FileVersions>>,
}

impl Session {
    /// Returns what a run and each of its worktrees changed, in a form that can be shared.
    pub fn shared_change(&self, run: &Run, replay: &Replay) -> Result<SharedChange, SessionError> {
        let diff = self.diff_of(run, replay)?;
        let saved = SavedChange::list(&run.folder).map_err(UndoError::from)?;
        if diff.is_empty() && saved.is_empty() {
            return Ok(SharedChange::default());
        }
        let redactor = redactor_for(&self.project_of_run(replay.header(), &replay.settings)?);
        let fingerprints = Fingerprints::read(&self.store()?, run)?;
        let clean = |text: &str| mask_secrets(&redactor.redact(&fingerprints.redact(text))).into_owned();
        let worktrees = saved.into_iter().map(|saved| (saved.tree, saved.change.versions(clean)));
        let diff = clean(&String::from_utf8_lossy(&diff));
        Ok(SharedChange { diff, worktrees: worktrees.collect() })
    }
}
