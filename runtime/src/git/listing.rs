//! Lists the files of a tree, and tells a directory that cannot be read from one that is empty or gone.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::Path;

use crate::git::command::{Git, split_entries};
use crate::git::error::{Error, Result};
use crate::git::files::{self, GitPath, if_present, path_from};

/// Git skips a directory that it cannot open, and reports that only with this warning.
const WARNING: &[u8] = b"warning: could not open directory '";

/// The reasons in that warning which mean that the directory was removed while git was running.
const GONE: [&[u8]; 2] = [b"No such file or directory", b"Not a directory"];

/// The directories of a tree that could not be listed or searched. The top level has an empty path.
#[derive(Default)]
pub(crate) struct Unreadable(pub BTreeSet<GitPath>);

impl Unreadable {
    /// Runs `ls-files -z` in the directory `folder` of the tree, and returns the entries that it prints.
    pub fn list(&mut self, ls_files: Git, folder: &[u8]) -> Result<Vec<GitPath>> {
        let output = ls_files.env("LC_ALL", "C").successful_output()?;
        let mut rest = &output.stderr[..];
        while let Some((_, warning)) = split_once(rest, WARNING) {
            let (path, reason) = split_once(warning, b"': ").unwrap_or_default();
            if !GONE.iter().any(|gone| reason.starts_with(gone)) {
                let path = path.strip_suffix(b"/").unwrap_or_default();
                self.0.insert(files::git_path(&path_from(folder).join(path_from(path))));
            }
            rest = warning;
        }
        Ok(split_entries(&output.stdout))
    }

    /// Returns the status of a path, or `None` if it is missing or cannot be reached.
    pub fn status(&mut self, root: &Path, path: &[u8]) -> Option<Metadata> {
        let status = |path| fs::symlink_metadata(root.join(path_from(path)));
        if_present(status(path)).unwrap_or_else(|_| {
            let reachable = files::folders_above(path).rfind(|folder| status(folder).is_ok());
            self.0.insert(reachable.unwrap_or_default().to_vec());
            None
        })
    }

    /// Returns whether a path is one of the directories, or lies below one.
    pub fn covers(&self, path: &[u8]) -> bool {
        !self.0.is_empty() && files::folders_above(path).chain([path]).any(|folder| self.0.contains(folder))
    }

    /// Fails if there is any such directory.
    pub fn forbid(&self, root: &Path) -> Result<()> {
        self.0.first().map_or(Ok(()), |folder| Err(Error::Unreadable(root.join(path_from(folder)))))
    }
}

/// Runs `ls-files -z` at the top level `root`. It fails unless git could see every file and each one can be reached.
pub(crate) fn list_completely(root: &Path, ls_files: Git) -> Result<Vec<GitPath>> {
    let mut unreadable = Unreadable::default();
    let paths = unreadable.list(ls_files, b"")?;
    for path in &paths {
        unreadable.status(root, path);
    }
    unreadable.forbid(root).map(|()| paths)
}

/// Creates a command that lists the files under `dir` that are tracked, or untracked and not ignored. A nested
/// repository is a single entry.
pub(crate) fn unignored_files(dir: &Path) -> Git {
    Git::new(dir, "ls-files").args(["-z", "-co", "--exclude-standard"])
}

fn split_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let start = text.windows(separator.len()).position(|window| window == separator)?;
    Some((&text[..start], &text[start + separator.len()..]))
}
