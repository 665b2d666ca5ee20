//! Creates `RUN_DIR`, the folder for a run's own files.

use std::fs;
use std::io;
use std::path::Path;

use super::error::{StoreError, cannot};
use crate::git::files;

/// Creates the folder unless it exists. A fork's starts as a copy of its parent's, which appears whole or not at all.
pub(crate) fn create_run_dir(path: &Path, parents: Option<&Path>) -> Result<(), StoreError> {
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    let Some(parents) = parents.filter(|parents| parents.is_dir()) else {
        return fs::create_dir_all(path).map_err(cannot("create", path));
    };
    let draft = path.with_extension("part");
    let copied = files::remove(&draft).map_err(io::Error::other).and_then(|()| copy_folder(parents, &draft));
    copied.and_then(|()| fs::rename(&draft, path)).map_err(cannot("copy", parents))
}

/// Copies symbolic links as links, and leaves out sockets and pipes.
fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let mut folders = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = folders.pop() {
        fs::create_dir(&to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            match entry.file_type()? {
                kind if kind.is_dir() => folders.push((from, to)),
                kind if kind.is_file() => drop(fs::copy(from, to)?),
                #[cfg(unix)]
                kind if kind.is_symlink() => std::os::unix::fs::symlink(fs::read_link(from)?, to)?,
                _ => {}
            }
        }
    }
    Ok(())
}
