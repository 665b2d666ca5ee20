//! Recognizes the root of a git checkout without running git.

use std::path::Path;

/// Returns whether `folder` has a `.git` that is a repository or a file that links to one. Like git, this passes over
/// an empty `.git` directory, which Codex's sandbox can leave in each directory that it was allowed to write.
pub fn is_checkout_root(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.metadata().is_ok_and(|found| found.is_file() || git.join("HEAD").symlink_metadata().is_ok())
}
