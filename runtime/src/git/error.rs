//! The errors of worktree operations. All of them are setup errors rather than failures of a step.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("worktrees need git, which could not be started: {0}")]
    GitUnavailable(io::Error),
    #[error("worktrees need a git repository, and {} is not in one (`git init` creates one); \
         git reported: {stderr}",
        .dir.display())]
    NoRepository { dir: PathBuf, stderr: String },
    #[error("git ignores {}, so changes made there in a worktree could not be merged", .0.display())]
    Ignored(PathBuf),
    #[error("`git {command}` failed: {stderr}")]
    Git { command: String, stderr: String },
    #[error("{}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot read the directory {}, so its files could be lost; make it readable and searchable", .0.display())]
    Unreadable(PathBuf),
    #[error("{} is outside the run's working directory, so planc does not write there", .0.display())]
    Outside(PathBuf),
    #[error("this run has no open worktree for `{0}`")]
    NotOpen(String),
    #[error("the worktree for `{tree}` is missing from {}", .path.display())]
    WorktreeMissing { tree: String, path: PathBuf },
    #[error("the changes that an earlier run made in `{tree}` no longer apply; their patch is at {}", .patch.display())]
    PatchOutdated { tree: String, patch: PathBuf },
    #[error("the repository at {} does not have commit {commit}; fetch it there", .dir.display())]
    NoCommit { dir: PathBuf, commit: String },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Attaches a path to an I/O error.
pub(crate) trait WithPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> WithPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::File { path: path.to_owned(), source })
    }
}
