//! Finds work in a branch's checkout that no branch holds, and that removing the checkout would therefore lose.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::git::change::{Entry, are_similar};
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

/// Returns an ignored file that resembles one that was deleted since `start`, and has its name or adds an extension to it.
fn moved_to_ignored_path(root: &Path, start: &str) -> Result<Option<String>, Error> {
    let diff = Git::new(root, "diff-tree").args(["-r", "-z", "-M", "--name-only", "--diff-filter=D", start, "HEAD"]);
    let deleted = Vec::from_iter(diff.entries()?.iter().map(|path| path_from(path)));
    if deleted.is_empty() {
        return Ok(None);
    }
    let mut ignored = HashMap::<_, Vec<_>>::new();
    let listing = Git::new(root, "ls-files").args(["-z", "--others", "--ignored", "--exclude-standard"]);
    for path in list_completely(root, listing)? {
        let path = path_from(&path);
        for name in BTreeSet::from([path.file_name(), path.file_stem()]).into_iter().flatten() {
            ignored.entry(name.to_owned()).or_default().push(path.clone());
        }
    }
    for path in deleted {
        let Some(namesakes) = path.file_name().and_then(|name| ignored.get(name)) else { continue };
        let mut object = OsString::from(format!("{start}:"));
        object.push(&path);
        // A submodule has no content.
        let Ok(content) = Git::new(root, "cat-file").args([OsStr::new("blob"), &object]).bytes() else { continue };
        let resembles =
            |entry: Entry| !entry.is_blank() && are_similar(&entry, &Entry { content: content.clone(), ..entry });
        if let Some(moved) = namesakes.iter().find(|path| Entry::read(root, path).ok().flatten().is_some_and(resembles))
        {
            return Ok(Some(moved.display().to_string()));
        }
    }
    Ok(None)
}
