//! Snapshots of working trees, and the changes between them.

mod bounds;
mod difference;
mod index_entry;
mod indexed;
mod modes;
mod pristine;
mod seed;
mod sparse;
mod status;
mod store;
mod sweep;
mod working_tree;

use std::collections::BTreeSet;

pub(super) use bounds::Bounds;
pub use bounds::SkippedFile;
pub(super) use indexed::IndexedFiles;
use modes::Modes;
pub(super) use pristine::Pristine;
use serde::{Deserialize, Serialize};
pub(crate) use status::Status;
pub(super) use store::{Id, Store, UNCOMMITTED_WORK};
pub(super) use working_tree::WorkingTree;

use crate::git::files::GitPath;

/// The files of a working tree at one moment. It has a meaning only together with the store that took it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredSnapshot")]
pub struct Snapshot {
    /// The git tree that holds the contents.
    pub(super) id: Id,
    pub(super) modes: Modes,
    /// The submodules and other nested repositories. The ignore rules above such a directory do not apply inside it.
    pub(super) nested: BTreeSet<GitPath>,
}

impl Snapshot {
    /// Returns the snapshot of a git tree, whose files have the usual modes.
    pub(super) fn of_tree(id: Id) -> Self {
        Self { id, modes: Modes::default(), nested: BTreeSet::new() }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredSnapshot {
    /// Runs in format 1 store only the tree.
    Tree(Id),
    Whole {
        id: Id,
        modes: Modes,
        nested: BTreeSet<GitPath>,
    },
}

impl From<StoredSnapshot> for Snapshot {
    fn from(stored: StoredSnapshot) -> Self {
        match stored {
            StoredSnapshot::Tree(id) => Self::of_tree(id),
            StoredSnapshot::Whole { id, modes, nested } => Self { id, modes, nested },
        }
    }
}
