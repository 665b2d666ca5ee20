//! A change to a tree of files, and the merge that applies one.

mod combine;
mod entry;
mod hunks;
mod rejection;
mod renamed;
mod replace;
mod rewind;
mod three_way;
mod transaction;
mod versions;

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

pub(crate) use entry::Entry;
pub(super) use entry::{Kind, non_directory_ancestor, with_executable};
pub(crate) use hunks::are_similar;
pub use rejection::Rejection;
pub(super) use replace::DRAFT_PREFIX;
pub use rewind::Missing;
use serde::{Deserialize, Serialize};
pub(super) use transaction::{Target, Transaction};
pub use versions::FileVersions;

use crate::git::error::Error;
use crate::git::files::{self, GitPath, path_from};

/// The whole content and the mode of each changed file, before and after. It refers to no repository, so it can be
/// stored, reversed and merged for as long as it is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Change {
    pub(super) files: Vec<FileChange>,
    /// The modes for directories that have to be created, where they are not the usual one.
    pub(super) folders: BTreeMap<GitPath, u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileChange {
    pub path: GitPath,
    /// The previous path of a renamed file.
    pub from: Option<GitPath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    /// Writes the change to a file atomically.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        files::write_binary(path, self)
    }

    /// Reads a saved change. Returns `None` if the file does not exist.
    pub fn load(path: &Path) -> Result<Option<Self>, Error> {
        files::read_binary(path)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Returns the paths that the change touches, sorted and relative to the top level of the repository.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.files.iter().flat_map(FileChange::paths).map(|path| path_from(path)).collect();
        paths.sort();
        paths
    }

    /// Returns the change that takes this one back.
    pub fn reversed(&self) -> Self {
        Self { files: self.files.iter().map(FileChange::reversed).collect(), folders: self.folders.clone() }
    }

    /// Removes the files that `is_unwanted` selects, and returns their paths. It receives each path, and whether the
    /// file is new rather than changed or moved.
    pub(crate) fn remove_files(&mut self, is_unwanted: impl Fn(&Path, bool) -> bool) -> Vec<PathBuf> {
        let deleted = self.files.iter().filter(|file| file.after.is_none()).filter_map(|file| file.before.as_ref());
        let deleted: HashSet<_> = deleted.map(|entry| blake3::hash(&entry.content)).collect();
        let is_new = |file: &FileChange| {
            file.before.is_none()
                && file.after.as_ref().is_some_and(|new| !deleted.contains(&blake3::hash(&new.content)))
        };
        let removed = self.files.extract_if(.., |file| is_unwanted(&path_from(&file.path), is_new(file)));
        removed.map(|file| path_from(&file.path)).collect()
    }

    /// Joins each deletion and new file that are one rename in `other`.
    pub(super) fn with_renames_of(self, other: &Self) -> Self {
        let mut files: BTreeMap<_, _> = self.files.into_iter().map(|file| (file.path.clone(), file)).collect();
        for (from, to) in other.files.iter().filter_map(|file| Some((file.from.as_ref()?, &file.path))) {
            if files.get(from).is_some_and(|file| file.after.is_none())
                && files.get(to).is_some_and(|file| file.before.is_none())
                && let Some(deleted) = files.remove(from)
                && let Some(new) = files.get_mut(to)
            {
                new.from = Some(deleted.path);
                new.before = deleted.before;
            }
        }
        Self { files: files.into_values().collect(), folders: self.folders }
    }

    /// Returns the paths that hold a file after the change.
    pub(super) fn written_paths(&self) -> impl Iterator<Item = GitPath> {
        self.files.iter().filter(|file| file.after.is_some()).map(|file| file.path.clone())
    }
}

impl FileChange {
    pub fn new(path: &[u8], before: Option<Entry>, after: Option<Entry>) -> Self {
        Self { path: path.to_vec(), from: None, before, after }
    }

    pub fn paths(&self) -> impl Iterator<Item = &GitPath> {
        self.from.iter().chain([&self.path])
    }

    /// Returns a rename as a deletion and a new file, and any other change as it is.
    pub fn split_rename(self) -> Vec<Self> {
        match &self.from {
            Some(from) => vec![Self::new(from, self.before, None), Self::new(&self.path, None, self.after)],
            None => vec![self],
        }
    }

    fn reversed(&self) -> Self {
        let (path, from) = match &self.from {
            Some(from) => (from.clone(), Some(self.path.clone())),
            None => (self.path.clone(), None),
        };
        Self { path, from, before: self.after.clone(), after: self.before.clone() }
    }
}

/// A change as it is read from a run's directory, which may have come from another machine.
#[derive(Deserialize)]
struct Unchecked {
    files: Vec<FileChange>,
    folders: BTreeMap<GitPath, u32>,
}

impl TryFrom<Unchecked> for Change {
    type Error = &'static str;

    fn try_from(Unchecked { files, folders }: Unchecked) -> Result<Self, Self::Error> {
        let is_plain =
            |part: Component<'_>| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let is_inside = |path: &GitPath| !path.is_empty() && path_from(path).components().all(is_plain);
        if !files.iter().flat_map(FileChange::paths).all(is_inside) {
            return Err("a path leads outside the working tree");
        }
        Ok(Self { files, folders })
    }
}

#[test]
fn a_stored_change_cannot_leave_the_working_tree() {
    for (path, is_valid) in [("a/b", true), ("../a", false), ("/a", false), ("a/.GIT/config", false), ("", false)] {
        let change = Change { files: vec![FileChange::new(path.as_bytes(), None, None)], ..Change::default() };
        assert_eq!(postcard::from_bytes::<Change>(&postcard::to_stdvec(&change).unwrap()).is_ok(), is_valid, "{path}");
    }
}
