//! Frees the space of cached replies.

use std::path::PathBuf;
use std::time::Duration;

use super::context::Session;
use super::error::SessionError;
use super::runs::RunScope;
use crate::cache::ReplyStore;
use crate::config::Directories;
use crate::store::cannot;

impl Session {
    /// Returns the cached replies of the project that contains `directory`.
    pub(super) fn reply_store(&self, directory: PathBuf) -> Result<ReplyStore, SessionError> {
        let directories = Directories::at(directory, None);
        Ok(ReplyStore::new(self.store()?.home(), directories.project_root(&directories.directory)))
    }

    /// Deletes the cached replies that have not been used for `age`, unless this is a dry run, and returns their number.
    pub fn prune_cached_replies(&self, scope: RunScope, age: Duration, dry_run: bool) -> Result<usize, SessionError> {
        let store = self.reply_store(self.directory()?)?;
        let files = store.unused_for(age, scope == RunScope::All);
        if !dry_run {
            ReplyStore::delete(&files).map_err(cannot("delete the files in", store.all_projects()))?;
        }
        Ok(files.len())
    }
}
