//! The permissions of a snapshot's files and directories, of which git keeps only the executable bit.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::indexed::IndexedFile;
use crate::git::change::{non_directory_ancestor, with_executable};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, GitPath, path_from};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    /// The mode that a new directory or executable gets under the umask.
    usual: u32,
    /// The paths with another mode than a new file or directory would get, sorted.
    unusual: Vec<(GitPath, u32)>,
}

impl Default for Modes {
    fn default() -> Self {
        Self::all_usual(0o755)
    }
}

impl Modes {
    pub fn all_usual(usual: u32) -> Self {
        Self { usual, unusual: Vec::new() }
    }

    /// Collects the modes of sorted files, and reads those of the directories above them.
    pub fn read(root: &Path, files: &[IndexedFile], usual: u32) -> Self {
        let mut unusual = Vec::new();
        let mut note = |path: &[u8], mode: u32| {
            if mode != with_executable(usual, mode & 0o100 != 0) {
                unusual.push((path.to_vec(), mode));
            }
        };
        let mut folders = HashSet::new();
        let mut current_parent = None;
        for IndexedFile { path, status, .. } in files {
            let parent = files::folders_above(path).next_back();
            if current_parent.replace(parent) != Some(parent) {
                for folder in files::folders_above(path).rev().take_while(|folder| folders.insert(*folder)) {
                    if let Some(found) =
                        fs::symlink_metadata(root.join(path_from(folder))).ok().filter(Metadata::is_dir)
                    {
                        // planc has to be able to write to every directory that it creates.
                        note(folder, files::mode_of(&found) & 0o777 | 0o700);
                    }
                }
            }
            if let Some(mode) = status.and_then(|status| status.mode) {
                note(path, mode);
            }
        }
        unusual.sort();
        Self { usual, unusual }
    }

    /// Returns the mode of a path, if it is not the usual one.
    pub fn unusual(&self, path: &[u8]) -> Option<u32> {
        self.unusual.binary_search_by(|(listed, _)| listed[..].cmp(path)).ok().map(|index| self.unusual[index].1)
    }

    pub fn of(&self, path: &[u8], executable: bool) -> u32 {
        self.unusual(path).unwrap_or(with_executable(self.usual, executable))
    }

    /// Returns each path whose mode is unusual here or in `other` and not the same in both, with its two modes.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a GitPath, [u32; 2])> {
        let listed: BTreeMap<_, _> =
            self.unusual.iter().chain(&other.unusual).map(|(path, mode)| (path, mode)).collect();
        let modes =
            listed.into_iter().map(move |(path, mode)| (path, [self, other].map(|it| it.of(path, mode & 0o100 != 0))));
        modes.filter(|(_, [one, other])| one != other)
    }

    /// Returns these modes with those of some paths replaced. `None` stands for a path that has no mode.
    pub fn with<'a>(&self, modes: impl Iterator<Item = (&'a GitPath, Option<u32>)>) -> Self {
        let mut unusual: BTreeMap<_, _> = self.unusual.iter().cloned().collect();
        for (path, mode) in modes {
            match mode.filter(|&mode| mode != with_executable(self.usual, mode & 0o100 != 0)) {
                Some(mode) => unusual.insert(path.clone(), mode),
                None => unusual.remove(path),
            };
        }
        Self { usual: self.usual, unusual: unusual.into_iter().collect() }
    }

    /// Gives these modes to a tree that git has checked out, and that had the `previous` ones.
    pub fn restore(&self, root: &Path, previous: Option<&Self>) -> Result<()> {
        for (path, _) in self.unusual.iter().chain(previous.into_iter().flat_map(|previous| &previous.unusual)) {
            let relative = path_from(path);
            let full = root.join(&relative);
            let Some(found) = fs::symlink_metadata(&full).ok().filter(|found| !found.is_symlink()) else { continue };
            let mode = self.of(path, found.is_dir() || files::mode_of(&found) & 0o100 != 0);
            if mode != files::mode_of(&found) && non_directory_ancestor(root, &relative).is_none() {
                files::set_mode(&full, mode).at(&full)?;
            }
        }
        Ok(())
    }
}
