//! Finds work in a branch's checkout that no branch holds, and that removing the checkout would therefore lose.

use std::collections::HashSet;
use std::path::Path;

use crate::git::command::Git;
use crate::git::files::path_from;
use crate::git::listing::list_completely;
use crate::git::reflog::HeadLog;
use crate::git::{Error, find_git_dir};

/// Describes such work in a checkout whose files are all committed or ignored.
pub(super) fn describe_leftovers(root: &Path) -> Result<Option<String>, Error> {
    let log = find_git_dir(root).map(|git_dir| HeadLog::read(&git_dir)).unwrap_or_default();
    if let Some(commit) = commit_without_branch(root, &log)? {
        return Ok(Some(format!("a step left the commit {commit:.12} on no branch")));
    }
    let Some(start) = log.first_commit() else { return Ok(None) };
    Ok(moved_to_ignored_path(root, start)?.map(|path| format!("a step may have moved a file to the ignored `{path}`")))
}

fn commit_without_branch(root: &Path, log: &HeadLog) -> Result<Option<String>, Error> {
    let left = log.detached_commits_left();
    if left.is_empty() {
        return Ok(None);
    }
    let list = Git::new(root, "rev-list").args(["-1"]).args(left).args(["--not", "--branches", "--remotes", "--tags"]);
    Ok(Some(list.text()?).filter(|commit| !commit.is_empty()))
}

/// Returns an ignored file that has the name of one that was deleted since `start`, with or without a further extension.
fn moved_to_ignored_path(root: &Path, start: &str) -> Result<Option<String>, Error> {
    let diff = Git::new(root, "diff-tree").args(["-r", "-z", "-M", "--name-only", "--diff-filter=D", start, "HEAD"]);
    let deleted = Vec::from_iter(diff.entries()?.iter().map(|path| path_from(path)));
    if deleted.is_empty() {
        return Ok(None);
    }
    let names: HashSet<_> = deleted.iter().map(|path| path.file_name()).collect();
    let ignored = Git::new(root, "ls-files").args(["-z", "--others", "--ignored", "--exclude-standard"]);
    let mut ignored = list_completely(root, ignored)?.into_iter().map(|path| path_from(&path));
    let moved = ignored.find(|path| names.contains(&path.file_name()) || names.contains(&path.file_stem()));
    Ok(moved.map(|path| path.display().to_string()))
}
