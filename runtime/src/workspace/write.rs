//! Implements `write`, which creates or replaces one file. It never writes outside the project and `RUN_DIR`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use planc_backends::Draft;
use planc_vm::{FileWrite, PathRefusal, Text};

use crate::git::files::{self, if_present, name_for};

#[derive(Debug, thiserror::Error)]
pub(super) enum WriteError {
    #[error(transparent)]
    Refused(#[from] PathRefusal),
    #[error("it leads through a symbolic link that points nowhere")]
    BrokenLink,
    #[error(transparent)]
    File(#[from] io::Error),
}

impl WriteError {
    /// Returns whether the path is at fault. Otherwise the machine is, as with a full disk.
    pub fn fails_the_step(&self) -> bool {
        let Self::File(error) = self else { return true };
        matches!(
            error.kind(),
            ErrorKind::IsADirectory | ErrorKind::NotADirectory | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
        )
    }
}

/// The folders that a `write` may name.
pub(super) struct Roots<'a> {
    /// The working directory in the request's tree.
    pub tree: &'a Path,
    /// The working directory in the user's own checkout. A path in it stands for the same path in `tree`.
    pub project: &'a Path,
    pub run_dir: &'a Path,
}

/// A file that may be written.
pub(super) struct Target {
    /// The absolute path, without symbolic links.
    pub path: PathBuf,
    /// The path from the working directory, unless the file is in `RUN_DIR`.
    pub in_tree: Option<PathBuf>,
}

impl Roots<'_> {
    /// Checks the path both as it is written and as the file system resolves it.
    pub fn resolve(&self, write: &FileWrite) -> Result<Target, WriteError> {
        let literal_parts = write.literal_parts.iter().map(|part| Text::from(self.split(part).1)).collect();
        let write = FileWrite { literal_parts, ..write.clone() };
        let (is_in_run_dir, relative) = self.split(&write.path);
        write.check(relative)?;
        let root = if is_in_run_dir { self.run_dir.to_owned() } else { self.tree.canonicalize()? };
        let path = without_links(&root.join(relative))?;
        let resolved = path.strip_prefix(&root).map_err(|_| PathRefusal::Outside)?;
        write.check(&resolved.to_string_lossy())?;
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(PathRefusal::NoFile.into());
        }
        Ok(Target { in_tree: (!is_in_run_dir).then(|| resolved.to_owned()), path })
    }

    /// Returns whether a path starts with `RUN_DIR`, and what follows the root that it starts with, if any.
    fn split<'p>(&self, path: &'p str) -> (bool, &'p str) {
        let after = |root: &Path| {
            let rest = path.strip_prefix(root.to_str()?)?;
            let relative = rest.trim_start_matches(std::path::is_separator);
            (rest.is_empty() || relative.len() < rest.len()).then_some(relative)
        };
        let after_either = |root: &Path| after(root).or_else(|| after(&root.canonicalize().ok()?));
        match after(self.run_dir) {
            Some(relative) => (true, relative),
            None => (false, after_either(self.tree).or_else(|| after_either(self.project)).unwrap_or(path)),
        }
    }
}

/// Resolves the part of a path that exists, and appends the rest.
fn without_links(path: &Path) -> Result<PathBuf, WriteError> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(path);
    let mut resolved = existing.canonicalize().map_err(|_| WriteError::BrokenLink)?;
    if existing != path && !resolved.is_dir() {
        return Err(io::Error::from(ErrorKind::NotADirectory).into());
    }
    resolved.extend(path.strip_prefix(existing).into_iter().flatten());
    Ok(resolved)
}

/// Writes the file, unless the request at this address has already done so. A file that replaces another keeps its
/// permissions.
///
/// A mark in `records` is made after the draft and before the move, so a mark without a draft proves the move.
pub(super) fn write_once(records: &Path, address: &str, path: &Path, text: &str) -> Result<(), WriteError> {
    let name = name_for(address);
    let (mark, draft_name) = (records.join(&name), path.with_file_name(format!(".{name}.part")));
    if mark.exists() && draft_name.symlink_metadata().is_err() {
        return Ok(());
    }
    if_present(fs::remove_file(&mark))?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let permissions = if_present(path.metadata())?.map(|old| old.permissions());
    let draft = Draft::named(&draft_name, text.as_bytes(), permissions)?.synced()?;
    files::replace(&mark, "").map_err(io::Error::other)?;
    Ok(draft.replace(path).inspect_err(|_| drop(fs::remove_file(&mark)))?)
}
