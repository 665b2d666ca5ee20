//! The errors of the run store.

use std::io;
use std::path::{Path, PathBuf};

use crate::run_id::RunId;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no home directory to keep runs in; set PLANC_HOME")]
    NoHomeDir,
    #[error("cannot {verb} {}: {source}", path.display())]
    Io { verb: &'static str, path: PathBuf, source: io::Error },
    #[error("there is no run yet in {}; `planc runs --all` lists the runs of every project", .0.display())]
    Empty(PathBuf),
    #[error("there is no run `{0}`; `planc runs --all` lists them")]
    Unknown(String),
    #[error("`{prefix}` could be any of {count} runs, such as {one} or {other}")]
    Ambiguous { prefix: String, count: usize, one: RunId, other: RunId },
    #[error(
        "run {0} is running in another process; `planc show {0} --follow` watches it and `planc stop {0}` stops it"
    )]
    Busy(String),
    #[error("the last commit on the run's branch could not be made, so its changes are still in {}; \
         `planc resume` tries again", .0.display())]
    Uncommitted(PathBuf),
}

/// Returns a function that wraps an I/O error with what was being done to which path.
pub(crate) fn cannot(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |source| StoreError::Io { verb, path: path.into(), source }
}
