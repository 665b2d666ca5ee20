//! Locates the user's repository. planc writes nothing there but the lock files of a checkout.

use std::path::{Path, PathBuf};

use planc_backends::is_checkout_root;

use crate::git::command::Git;
use crate::git::error::{Error, Result};
use crate::git::files::path_from;
use crate::git::head::head_from_files;

pub struct Repository {
    /// The top-level directory of the user's working tree.
    pub root: PathBuf,
    /// The directory in which the run started, relative to `root`.
    pub prefix: PathBuf,
    /// The `.git` folder that holds the objects and the configuration.
    pub common: PathBuf,
    /// The folder that holds the index and `HEAD`. It differs from `common` in a linked worktree.
    pub git_dir: PathBuf,
    pub object_format: String,
}

/// Checks that a run that starts in `cwd` can open worktrees.
pub fn check_repository(cwd: &Path) -> Result<()> {
    Repository::containing(cwd).map(drop)
}

/// Returns the git directory of the checkout that contains `cwd`, without running git.
pub fn find_git_dir(cwd: &Path) -> Option<PathBuf> {
    cwd.canonicalize().ok()?.ancestors().filter(|folder| is_checkout_root(folder)).find_map(|folder| {
        let git = folder.join(".git");
        if git.is_dir() {
            return Some(git);
        }
        // In a linked worktree or a submodule, `.git` is a file that names the directory.
        Some(folder.join(path_from(std::fs::read(git).ok()?.strip_prefix(b"gitdir: ")?.trim_ascii_end())))
    })
}

impl Repository {
    pub fn containing(cwd: &Path) -> Result<Self> {
        let asked = ["--path-format=absolute", "--show-toplevel", "--show-prefix", "--git-common-dir", "--git-dir"];
        let answer = match Git::new(cwd, "rev-parse").args(asked).args(["--show-object-format"]).bytes() {
            Err(Error::Git { stderr, .. }) => return Err(Error::NoRepository { dir: cwd.to_owned(), stderr }),
            other => other?,
        };
        let lines: Vec<_> = answer.trim_ascii_end().split(|&byte| byte == b'\n').collect();
        let &[root, prefix, common, git_dir, format] = &lines[..] else {
            let stderr = "worktrees need git 2.32 or later, and a path without line breaks".into();
            return Err(Error::Git { command: "rev-parse".into(), stderr });
        };
        if !prefix.is_empty() && Git::new(cwd, "check-ignore").args(["-q", "."]).succeeds()? {
            return Err(Error::Ignored(cwd.to_owned()));
        }
        Ok(Self {
            root: path_from(root),
            prefix: path_from(prefix),
            common: path_from(common),
            git_dir: path_from(git_dir),
            object_format: String::from_utf8_lossy(format).into_owned(),
        })
    }

    pub fn git(&self, name: &'static str) -> Git {
        Git::new(&self.root, name)
    }

    /// Returns the commit that is checked out. A new repository has none.
    pub fn head(&self) -> Result<Option<String>> {
        match head_from_files(&self.git_dir) {
            Some((commit, _)) => Ok(Some(commit)),
            None => self.git("rev-parse").args(["-q", "--verify", "HEAD"]).optional_text(),
        }
    }
}
