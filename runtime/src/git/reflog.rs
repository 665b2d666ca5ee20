//! Reads where a checkout's `HEAD` has been, without starting git.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The reflog of `HEAD`. Each line has the old commit, the new commit, the author, a tab and a message.
#[derive(Default)]
pub struct HeadLog(String);

/// One line of the log.
pub struct Move<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub message: &'a str,
}

impl HeadLog {
    /// A log that cannot be read is empty.
    pub fn read(git_dir: &Path) -> Self {
        Self(String::from_utf8_lossy(&fs::read(git_dir.join("logs/HEAD")).unwrap_or_default()).into_owned())
    }

    /// Returns the moves from the oldest.
    pub fn moves(&self) -> impl Iterator<Item = Move<'_>> {
        self.0.lines().filter_map(|line| {
            let (head, message) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = head.split(' ');
            Some(Move { from: ids.next()?, to: ids.next()?, message })
        })
    }

    /// Returns the commit that was checked out first.
    pub fn first_commit(&self) -> Option<&str> {
        self.moves().next().map(|first| first.to)
    }

    /// Returns the commits from which a detached `HEAD` was switched to another, and which may be on no branch.
    pub fn detached_commits_left(&self) -> BTreeSet<&str> {
        let left = self.moves().filter_map(|Move { from, to, message }| {
            (message.strip_prefix("checkout: moving from ")?.starts_with(from) && from != to).then_some(from)
        });
        left.collect()
    }
}
