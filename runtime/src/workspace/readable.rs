//! Decides which files planc may paste into a prompt on behalf of an agent that might not have read access.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use planc_vm::MAX_TEXT;

use crate::git::files::path_from;
use crate::git::listing::unignored_files;

#[derive(Debug)]
pub struct ReadableFiles {
    dir: PathBuf,
    /// The files that git lists, or `None` outside a repository. It is computed when a path first resolves to a file.
    listed: OnceCell<Option<HashSet<PathBuf>>>,
}

impl ReadableFiles {
    pub fn under(dir: &Path) -> Option<Self> {
        Some(Self { dir: dir.canonicalize().ok()?, listed: OnceCell::new() })
    }

    /// Resolves a path, following symlinks. The result must be inside the directory and listed by git.
    pub fn listed(&self, path: &str) -> Option<PathBuf> {
        self.resolve(path).filter(|file| self.listing().is_some_and(|listed| listed.contains(file)))
    }

    /// Resolves a path that the plan itself names. Unlike [`Self::listed`], this also works outside a repository.
    pub fn named(&self, path: &str) -> Option<PathBuf> {
        self.resolve(path).filter(|file| self.listing().is_none_or(|listed| listed.contains(file)))
    }

    fn resolve(&self, path: &str) -> Option<PathBuf> {
        self.dir.join(path).canonicalize().ok().filter(|file| file.starts_with(&self.dir) && file.is_file())
    }

    fn listing(&self) -> Option<&HashSet<PathBuf>> {
        let list = || {
            Some(unignored_files(&self.dir).entries().ok()?.iter().map(|path| self.dir.join(path_from(path))).collect())
        };
        self.listed.get_or_init(list).as_ref()
    }
}

/// Reads a file, unless it is too large for a prompt.
pub fn read_bytes(file: &Path) -> Option<Vec<u8>> {
    (fs::metadata(file).ok()?.len() <= MAX_TEXT as u64).then(|| fs::read(file).ok())?
}

/// Reads a text file. Returns `None` if it is binary or too large for a prompt.
pub fn read_text(file: &Path) -> Option<String> {
    let bytes = read_bytes(file).filter(|bytes| !bytes.contains(&0))?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
