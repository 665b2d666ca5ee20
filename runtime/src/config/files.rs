//! Reads files defensively, because a path may be missing, huge, a device or a symlink that leaves the project.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use planc_compiler::Source;
use planc_grammar::MAX_BYTES;

use crate::config::error::FileError;

/// Reads at most one byte more than [`MAX_BYTES`], which is enough to detect a file that is too large.
pub fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would block forever.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_BYTES as u64) as usize + 1);
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads and decodes a file. Messages refer to it as `shown`.
pub fn source(path: &Path, shown: &str) -> Result<Source, FileError> {
    let bytes = bytes(path).map_err(|error| FileError::io(shown, error))?;
    Source::decode(shown, &bytes)
        .map_err(|refusal| FileError::Decode { path: shown.into(), finding: Box::new(refusal.finding) })
}

/// Lists a directory in name order. An unreadable directory is treated as empty.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns `path` if it is a file, or else all files below it, to a depth of 8. Symlinks may form a cycle, so each
/// directory is entered once. `node_modules` is skipped, because agent CLIs install packages there themselves.
pub fn walk(path: &Path) -> Vec<PathBuf> {
    walk_except(path, |path, depth| !path.is_file() && (depth >= 8 || path.ends_with("node_modules")))
}

/// Returns the files at or below a path, in order. `is_left_out` gets each file and folder with its depth.
pub fn walk_except(path: &Path, is_left_out: impl Fn(&Path, usize) -> bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = vec![(path.to_owned(), 0)];
    let mut visited = std::collections::BTreeSet::new();
    while let Some((path, depth)) = pending.pop() {
        let Ok(metadata) = path.metadata() else { continue };
        if is_left_out(&path, depth) {
            continue;
        }
        if metadata.is_file() {
            files.push(path);
        } else if path.canonicalize().is_ok_and(|real| visited.insert(real)) {
            pending.extend(entries(&path).into_iter().rev().map(|entry| (entry, depth + 1)));
        }
    }
    files
}

/// Returns whether both the path and its symlink target end in `.md`. This rejects a symlink to a credentials file.
pub fn is_markdown(path: &Path) -> bool {
    let has_extension = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    has_extension(path) && path.exists() && path.canonicalize().is_ok_and(|real| has_extension(&real))
}

/// Returns whether a name from a plan can be joined to a directory without escaping it.
pub fn is_plain_file_name(name: &str) -> bool {
    !name.starts_with('.') && !name.contains(['/', '\\', '\0']) && Path::new(name).components().count() == 1
}
