//! Reads where a checkout's `HEAD` has been, without starting git.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The reflog of `HEAD`. Each line has the old commit, the new commit, the author, a tab and a message.
#[derive(Default)]
pub struct HeadLog(String);

impl HeadLog {
    /// A log that cannot be read is empty.
    pub fn read(git_dir: &Path) -> Self {
        Self(String::from_utf8_lossy(&fs::read(git_dir.join("logs/HEAD")).unwrap_or_default()).into_owned())
    }

    /// Returns the commit that was checked out first.
    pub fn first_commit(&self) -> Option<&str> {
        self.0.split(' ').nth(1)
    }

    /// Returns the commits from which a detached `HEAD` was switched to another, and which may be on no branch.
    pub fn detached_commits_left(&self) -> BTreeSet<&str> {
        let left = self.0.lines().filter_map(|line| {
            let (old, rest) = line.split_once(' ')?;
            let (_, from) = rest.split_once("\tcheckout: moving from ")?;
            (from.starts_with(old) && !rest.starts_with(old)).then_some(old)
        });
        left.collect()
    }
}
