//! Applies changes to the user's working tree, apart from any worktree.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::git::change::{Change, Missing, Rejection, Target, Transaction};
use crate::git::error::Result;
use crate::git::files;
use crate::git::lock::{CheckoutLock, Holder};
use crate::git::repository::Repository;

/// The user's working tree, as the target of merges.
pub struct Checkout {
    target: Target,
    lock: Arc<CheckoutLock>,
    /// The path of the write-ahead record.
    log: PathBuf,
}

impl Checkout {
    pub(crate) fn new(cwd: &Path, run_folder: &Path, lock: Arc<CheckoutLock>) -> Result<Self> {
        let Repository { root, prefix, .. } = Repository::containing(cwd)?;
        let cwd = root.join(prefix);
        Ok(Self { target: Target::new(root, cwd, run_folder.into()), lock, log: run_folder.join("applying") })
    }

    /// Returns the top level of the working tree, to which the paths in a [`Change`] are relative.
    pub fn root(&self) -> &Path {
        &self.target.root
    }

    /// Returns what [`Self::apply`] would write. That is empty if the changes are in the tree already.
    pub fn preview(&self, changes: &[Change]) -> Result<Result<Change, Rejection>> {
        self.target.merge(changes)
    }

    /// Returns, for each of these consecutive changes, whether any part of it is missing from the tree or may be. The
    /// first one was made at the time `since`.
    /// `on_version` receives the contents that differ from a file's current one by these changes alone.
    pub fn find_missing(
        &self,
        changes: &[&Change],
        since: SystemTime,
        mut on_version: impl FnMut(PathBuf, Option<&[u8]>),
    ) -> Result<Vec<Option<Missing>>> {
        self.target.find_missing(changes, since, |path, content| on_version(self.root().join(path), content))
    }

    /// Merges the changes one after another, and writes all of them or none. It first waits for its turn, and takes
    /// back what an interrupted call has written.
    pub fn apply(&self, changes: &[Change], on_wait: impl FnMut(&Holder)) -> Result<Result<(), Rejection>> {
        let _turn = self.lock.acquire(on_wait)?;
        if let Some(interrupted) = files::read_binary::<Transaction<()>>(&self.log)? {
            self.target.roll_back(&interrupted.change)?;
            files::remove(&self.log)?;
        }
        let transaction = match self.target.merge(changes)? {
            Ok(change) => Transaction { note: (), change },
            Err(rejection) => return Ok(Err(rejection)),
        };
        files::write_binary(&self.log, &transaction)?;
        let written = self.target.write(&transaction.change)?;
        files::remove(&self.log).map(|()| written)
    }
}
