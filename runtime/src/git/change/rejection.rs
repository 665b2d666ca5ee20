//! The reasons for which a merge writes nothing.

use std::path::PathBuf;

use planc_compiler::display::phrase::first_few;

use crate::git::error::Error;

/// The maximum number of files that a conflict message lists.
const MAX_LISTED_CONFLICTS: usize = 5;

/// Why a change was not applied. The tree is left as it was, and the merge may be tried again.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("it conflicts with other changes to {}", listed(.0))]
    Conflicts(Vec<PathBuf>),
    #[error("cannot write {0}")]
    Unwritable(Error),
}

fn listed(paths: &[PathBuf]) -> String {
    first_few(paths.iter().map(|path| path.display()), MAX_LISTED_CONFLICTS)
}
