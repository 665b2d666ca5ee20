//! Deletes everything in a used checkout but the files that are known to be intact.

use std::collections::HashSet;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::Path;

use super::indexed::{IndexedFile, IndexedFiles};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, GitPath};

/// Deletes everything under `root` except those of `files` that `is_intact` accepts, and returns for each of `files`
/// whether it is still there. The directories that remain are reset to `usual_mode`, the mode of a new directory.
pub fn sweep(
    root: &Path,
    files: &IndexedFiles,
    usual_mode: u32,
    is_intact: impl Fn(&IndexedFile, &DirEntry) -> bool,
) -> Result<Vec<bool>> {
    let mut folders = HashSet::new();
    for file in files.as_slice() {
        for folder in files::folders_above(&file.path).rev() {
            if !folders.insert(folder) {
                break;
            }
        }
    }
    let inherited = Inherited::of(root.parent().unwrap_or(root)).at(root)?;
    let kept = vec![false; files.as_slice().len()];
    let mut sweep = Sweep { files, folders, usual_mode, inherited, is_intact, kept };
    if !sweep.reset_folder(root)? {
        return Err(io::Error::other("the directory is not as it was created")).at(root);
    }
    sweep.folder(root, &mut Vec::new())?;
    Ok(sweep.kept)
}

struct Sweep<'a, F> {
    files: &'a IndexedFiles,
    /// The directories above `files`.
    folders: HashSet<&'a [u8]>,
    usual_mode: u32,
    inherited: Inherited,
    is_intact: F,
    kept: Vec<bool>,
}

impl<F: Fn(&IndexedFile, &DirEntry) -> bool> Sweep<'_, F> {
    /// Sweeps a directory whose path in the tree is `path`, with a final slash. Returns whether a file remains in it.
    fn folder(&mut self, folder: &Path, path: &mut GitPath) -> Result<bool> {
        let (start, mut holds_file) = (path.len(), false);
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            path.truncate(start);
            path.extend_from_slice(entry.file_name().as_encoded_bytes());
            if self.keeps(&entry, path)? {
                holds_file = true;
            } else {
                files::remove(&entry.path())?;
            }
        }
        Ok(holds_file)
    }

    fn keeps(&mut self, entry: &DirEntry, path: &mut GitPath) -> Result<bool> {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let is_wanted = self.folders.contains(&path[..]) && self.reset_folder(&entry.path())?;
            path.push(b'/');
            return Ok(is_wanted && self.folder(&entry.path(), path)?);
        }
        let Some(position) = self.files.position(path) else { return Ok(false) };
        self.kept[position] = (self.is_intact)(&self.files.as_slice()[position], entry);
        Ok(self.kept[position])
    }

    /// Gives a directory the usual mode. Returns false if it differs from a new one in any other way.
    fn reset_folder(&self, folder: &Path) -> Result<bool> {
        let found = fs::symlink_metadata(folder).at(folder)?;
        if !found.is_dir() {
            return Ok(false);
        }
        if files::mode_of(&found) & 0o777 != self.usual_mode {
            files::set_mode(folder, files::mode_of(&found) & !0o777 | self.usual_mode).at(folder)?;
        }
        Ok(Inherited::with(folder, &found) == self.inherited)
    }
}

/// What a new directory has in common with its parent, and passes on to new files.
#[derive(PartialEq, Eq)]
struct Inherited {
    special_mode: u32,
    group: u32,
    /// The names of the extended attributes, which include access control lists.
    attributes: Option<Vec<u8>>,
}

impl Inherited {
    fn of(folder: &Path) -> io::Result<Self> {
        Ok(Self::with(folder, &fs::metadata(folder)?))
    }

    fn with(folder: &Path, found: &Metadata) -> Self {
        #[cfg(unix)]
        let group = std::os::unix::fs::MetadataExt::gid(found);
        #[cfg(not(unix))]
        let group = 0;
        Self { special_mode: files::mode_of(found) & !0o777, group, attributes: attribute_names(folder) }
    }
}

#[cfg(target_os = "linux")]
fn attribute_names(folder: &Path) -> Option<Vec<u8>> {
    let mut names = [0; 1024];
    let length = rustix::fs::llistxattr(folder, &mut names[..]).ok()?;
    names.get(..length).map(Vec::from)
}

#[cfg(not(target_os = "linux"))]
fn attribute_names(_: &Path) -> Option<Vec<u8>> {
    None
}
