//! Looks at the file system to learn which of a tree's paths are files, including those in nested repositories.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use planc_backends::is_checkout_root;

use super::{Paths, WorkingTree};
use crate::git::change::non_directory_ancestor;
use crate::git::error::Result;
use crate::git::files::{self, GitPath, path_from};
use crate::git::listing::{Unreadable, unignored_files};

impl WorkingTree {
    /// Lists the files in nested repositories by their own ignore rules. Git cannot do this in a worktree, where they
    /// are plain directories.
    pub(super) fn nested_files(&self, unreadable: &mut Unreadable) -> Vec<GitPath> {
        let folders = self.nested.iter().map(|folder| path_from(folder));
        let folders = folders.filter(|folder| non_directory_ancestor(&self.root, &folder.join("file")).is_none());
        let relative = |path: &Path| files::git_path(path.strip_prefix(&self.root).unwrap_or(path));
        let mut paths = Vec::new();
        for folder in folders {
            let mut walk = ignore::WalkBuilder::new(self.root.join(&folder));
            walk.hidden(false).ignore(false).parents(false).require_git(false);
            for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build() {
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                        paths.push(relative(entry.path()))
                    }
                    Err(error) if error.io_error().is_some_and(|error| error.kind() != ErrorKind::NotFound) => {
                        let path = if let ignore::Error::WithPath { path, .. } = &error { path } else { &folder };
                        unreadable.0.insert(relative(path));
                    }
                    _ => {}
                }
            }
        }
        paths
    }

    /// Splits paths into those that are files and those that are not. A submodule or other nested repository is
    /// expanded into its files, because a worktree without them would not build and changes to them would be lost.
    pub(super) fn partition_paths(
        &mut self,
        mut paths: Vec<GitPath>,
        unreadable: &mut Unreadable,
    ) -> Result<(Paths, Paths)> {
        let (mut present, mut gone) = (BTreeSet::new(), BTreeSet::new());
        let mut folders = HashMap::new();
        while let Some(mut path) = paths.pop() {
            path.pop_if(|last| *last == b'/');
            let relative = path_from(&path);
            let full = self.root.join(&relative);
            let reachable =
                relative.parent().is_none_or(|parent| self.is_real_folder(parent, &mut folders, unreadable));
            match reachable.then(|| unreadable.status(&self.root, &path)).flatten() {
                Some(found) if found.is_file() || found.is_symlink() => drop(present.insert(path)),
                Some(_) if !gone.contains(&path) && is_checkout_root(&full) => {
                    let inside =
                        unreadable.list(unignored_files(&full), &path)?.into_iter().filter(|file| file != b"./");
                    paths.extend(inside.map(|file| [&path[..], b"/", &file].concat()));
                    self.nested.insert(path.clone());
                    gone.insert(path);
                }
                _ => drop(gone.insert(path)),
            }
        }
        Ok((present, gone))
    }

    /// Returns whether a directory is reached without following a symlink.
    fn is_real_folder(&self, folder: &Path, known: &mut HashMap<PathBuf, bool>, unreadable: &mut Unreadable) -> bool {
        let Some(parent) = folder.parent() else { return true };
        if let Some(&real) = known.get(folder) {
            return real;
        }
        let real = self.is_real_folder(parent, known, unreadable)
            && unreadable.status(&self.root, &files::git_path(folder)).is_some_and(|found| found.is_dir());
        known.insert(folder.to_owned(), real);
        real
    }
}
