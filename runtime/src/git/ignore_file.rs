//! Keeps planc's own directories out of the user's diffs, commits and snapshots.

use std::path::Path;
use std::{fs, io};

use planc_backends::Draft;

use super::repository::find_git_dir;

const IGNORE_FILE: &str = ".gitignore";

/// Creates a directory if it is missing, and makes git ignore everything in it. Existing rules are left alone.
pub fn create_ignored(folder: &Path) -> io::Result<()> {
    let rules = folder.join(IGNORE_FILE);
    // A crash or a full disk may have left the file empty.
    if fs::metadata(&rules).is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    Draft::beside(&rules, b"*\n", None)?.replace(&rules)
}

/// Makes git ignore a directory, if it exists and lies in a checkout.
pub fn hide_from_git(folder: &Path) -> io::Result<()> {
    if folder.is_dir() && find_git_dir(folder).is_some() { create_ignored(folder) } else { Ok(()) }
}

#[test]
fn an_empty_ignore_file_is_filled_and_other_rules_are_kept() -> io::Result<()> {
    let checkout = tempfile::tempdir()?;
    fs::create_dir(checkout.path().join(".git"))?;
    fs::write(checkout.path().join(".git/HEAD"), "ref: refs/heads/main\n")?;
    let rules = checkout.path().join(IGNORE_FILE);
    for (before, after) in [("", "*\n"), ("*.log\n", "*.log\n")] {
        fs::write(&rules, before)?;
        hide_from_git(checkout.path())?;
        assert_eq!(fs::read_to_string(&rules)?, after);
    }
    Ok(())
}
