//! Finds where the user has moved a file that a run wrote.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::hunks::are_similar;
use super::{Change, Entry, FileChange};
use crate::git::command::Git;
use crate::git::error::Result;
use crate::git::files::{GitPath, changed_at, file_name, path_from};
use crate::git::listing::unignored_files;

/// The files that have appeared in a tree since a run's first change, apart from those that the run wrote.
pub struct NewFiles<'a> {
    root: &'a Path,
    changes: &'a [&'a Change],
    since: SystemTime,
    /// They are listed when the first one is needed.
    listed: Option<BTreeMap<GitPath, NewFile>>,
}

struct NewFile {
    size: u64,
    /// Moving a file changes its status, but moving its directory does not.
    has_new_status: bool,
    content: Option<Entry>,
}

impl<'a> NewFiles<'a> {
    pub fn new(root: &'a Path, changes: &'a [&'a Change], since: SystemTime) -> Self {
        Self { root, changes, since, listed: None }
    }

    /// Returns the current content of the file that was `old` at `path`, if a new file is like it.
    pub fn take_renamed(&mut self, path: &[u8], old: &Entry) -> Result<Option<Entry>> {
        let listed = self.listed.take().map_or_else(|| self.list(), Ok)?;
        let (root, listed) = (self.root, self.listed.insert(listed));
        let mut candidates = Vec::new();
        for (other, file) in listed.iter_mut() {
            let may_be_move = file_name(other) == file_name(path) || (file.has_new_status && !old.is_blank());
            if may_be_move && file.size <= 2 * old.content.len() as u64 {
                if file.content.is_none() {
                    file.content = Entry::read(root, &path_from(other)).ok().flatten();
                }
                candidates.extend(file.content.as_ref().map(|content| (other, content)));
            }
        }
        let same = candidates.iter().find(|(_, new)| new.content == old.content);
        let found = same.or_else(|| candidates.iter().find(|(_, new)| are_similar(old, new)));
        let found = found.map(|&(other, _)| other.clone());
        Ok(found.and_then(|other| listed.remove(&other)?.content))
    }

    fn list(&self) -> Result<BTreeMap<GitPath, NewFile>> {
        let mut old: HashSet<_> = self.committed_before()?.into_iter().collect();
        old.extend(self.changes.iter().flat_map(|change| &change.files).flat_map(FileChange::paths).cloned());
        let paths = unignored_files(self.root).entries()?.into_iter().filter(|path| !old.contains(path));
        let describe = |path: GitPath| {
            let status = self.root.join(path_from(&path)).symlink_metadata().ok()?;
            let has_new_status = changed_at(&status).is_some_and(|time| time >= self.since);
            Some((path, NewFile { size: status.len(), has_new_status, content: None }))
        };
        Ok(paths.filter_map(describe).collect())
    }

    /// Lists the files of the last commit before the run's first change. The time of a commit has whole seconds.
    fn committed_before(&self) -> Result<Vec<GitPath>> {
        let time = self.since.duration_since(SystemTime::UNIX_EPOCH + Duration::from_secs(1)).unwrap_or_default();
        let last = Git::new(self.root, "rev-list").args(["-1", &format!("--min-age={}", time.as_secs()), "HEAD"]);
        match last.optional_text()?.filter(|commit| !commit.is_empty()) {
            Some(commit) => Git::new(self.root, "ls-tree").args(["-z", "-r", "--name-only", &commit]).entries(),
            None => Ok(Vec::new()),
        }
    }
}
