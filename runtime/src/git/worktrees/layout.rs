//! Defines where a run's directory stores its worktrees and their state.
//!
//! ```text
//! trees/NAME/             a worktree
//! trees/.state/NAME.json  its record; beside it its indexes, its checkpoint and the list of copied files
//! trees/.state/merged     the latest merge into the user's tree, as it was written
//! trees/.store/           the snapshots
//! changes/NAME.change     the change of a worktree, whether it was merged or not
//! changes/NAME.label      the label of its item, which is part of the name of its patch
//! progress/NAME.change    the change of a worktree after one of its writers, for forks
//! progress/NAME.replaced  in a fork, the change that an earlier run merged from a worktree
//! diffs/NAME.patch        a change that was not merged, for people to read
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use planc_compiler::mask_secrets;
use planc_vm::Address;
use serde::{Deserialize, Serialize};

use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, name_for, name_with_words};
use crate::git::snapshot::{Id, Snapshot, WorkingTree};

/// The persistent state of a worktree. It is written last during creation, so a worktree without a record does not
/// exist.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub tree: String,
    /// The snapshot that the worktree was created from.
    pub base: Snapshot,
    /// The commit at which its `HEAD` was detached.
    pub head: Option<Id>,
    pub state: State,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    /// The worktree's directory has been released, and this is its final snapshot.
    Closed(Snapshot),
    Merged,
}

/// The state of a worktree before its most recent writer started.
#[derive(Serialize, Deserialize)]
pub struct CheckpointRecord {
    pub address: String,
    pub snapshot: Snapshot,
    pub head: Option<Id>,
}

pub struct Layout {
    pub trees: PathBuf,
    pub changes: PathBuf,
    pub progress: PathBuf,
    diffs: PathBuf,
}

impl Layout {
    pub fn new(run_folder: &Path) -> Self {
        Self {
            trees: run_folder.join("trees"),
            changes: run_folder.join("changes"),
            progress: run_folder.join("progress"),
            diffs: run_folder.join("diffs"),
        }
    }

    pub fn root(&self, tree: &str) -> PathBuf {
        self.trees.join(name_for(tree))
    }

    pub fn store(&self) -> PathBuf {
        self.trees.join(".store")
    }

    pub fn states(&self) -> PathBuf {
        self.trees.join(".state")
    }

    /// Returns the path of the write-ahead record. Only one merge is written at a time.
    pub fn transaction(&self) -> PathBuf {
        self.states().join("merge")
    }

    /// Returns the path to which the write-ahead record of a merge into the user's tree is moved once it is done.
    pub fn last_merge(&self) -> PathBuf {
        self.states().join("merged")
    }

    pub fn index(&self, tree: Option<&str>) -> PathBuf {
        tree.map_or_else(|| self.states().join("index"), |tree| self.state(tree, "index"))
    }

    /// Returns the path of the copy of a worktree's index that is made right after its checkout.
    pub fn pristine_index(&self, tree: &str) -> PathBuf {
        self.state(tree, "pristine")
    }

    /// Returns the path of a checkout on its way into or out of the pool.
    pub fn pool_entry(&self) -> PathBuf {
        self.trees.join(".entry")
    }

    /// Returns the directory with an earlier run's objects, which exists only while the needed ones are copied.
    pub fn earlier_objects(&self) -> PathBuf {
        self.trees.join(".earlier")
    }

    pub fn checkpoint(&self, tree: &str) -> PathBuf {
        self.state(tree, "checkpoint")
    }

    /// Returns the path of the list of files that were copied because `.worktreeinclude` names them.
    pub fn included(&self, tree: &str) -> PathBuf {
        self.state(tree, "included")
    }

    pub fn change(&self, tree: &str) -> PathBuf {
        self.changes.join(name_for(tree)).with_extension("change")
    }

    pub fn progress(&self, writer: &str) -> PathBuf {
        self.progress.join(name_for(writer)).with_extension("change")
    }

    /// Returns where a writer's progress is if it comes from a run in format 1.
    pub fn progress_patch(&self, writer: &str) -> PathBuf {
        self.progress(writer).with_extension("patch")
    }

    pub fn replaced(&self, tree: &str) -> PathBuf {
        self.progress(tree).with_extension("replaced")
    }

    /// Returns the path of the marker which says that a worktree lacks the work of a writer that was reused.
    pub fn outdated(&self, tree: &str) -> PathBuf {
        self.state(tree, "outdated")
    }

    /// Returns the path of a worktree's patch, which is named for its item.
    pub fn patch(&self, tree: &str) -> PathBuf {
        let in_format_1 = self.diffs.join(name_for(tree)).with_extension("patch");
        if in_format_1.exists() {
            return in_format_1;
        }
        let item = tree.parse().map_or_else(|_| tree.into(), |tree: Address| tree.without_operation().to_string());
        let label = fs::read_to_string(self.label(tree)).unwrap_or_default();
        self.diffs.join(name_with_words(tree, &[&item, &mask_secrets(&label)])).with_extension("patch")
    }

    /// Records the label of a worktree. This must happen before its patch is first written.
    pub fn write_label(&self, tree: &str, label: &str) -> Result<()> {
        files::replace(&self.label(tree), label)
    }

    fn label(&self, tree: &str) -> PathBuf {
        self.change(tree).with_extension("label")
    }

    fn state(&self, tree: &str, extension: &str) -> PathBuf {
        self.states().join(name_for(tree)).with_extension(extension)
    }

    /// Returns the directory of an open worktree, as an earlier process left it.
    pub fn working_tree(&self, record: &Record) -> Result<WorkingTree> {
        let (root, index) = (self.existing_root(&record.tree)?, self.index(Some(&record.tree)));
        let mut folder = WorkingTree::of_worktree(root, index, &record.base);
        folder.excluded = files::read_binary(&self.included(&record.tree))?.unwrap_or_default();
        // A run in format 1 has no such copy.
        let pristine = self.pristine_index(&record.tree);
        folder.checked_out = pristine.exists().then(|| files::modified(&pristine)).transpose()?;
        Ok(folder)
    }

    pub fn existing_root(&self, tree: &str) -> Result<PathBuf> {
        let path = self.root(tree);
        if path.is_dir() { Ok(path) } else { Err(Error::WorktreeMissing { tree: tree.into(), path }) }
    }

    pub fn record(&self, tree: &str) -> Result<Option<Record>> {
        files::read_record(&self.state(tree, "json"))
    }

    pub fn read_checkpoint(&self, tree: &str) -> Result<Option<CheckpointRecord>> {
        files::read_record(&self.checkpoint(tree))
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        files::write_record(&self.state(&record.tree, "json"), record)
    }

    pub fn forget(&self, tree: &str) -> Result<()> {
        files::remove(&self.state(tree, "json"))
    }

    /// Returns all records, sorted by address.
    pub fn records(&self) -> Result<Vec<Record>> {
        let folder = self.states();
        let mut records = Vec::new();
        for entry in fs::read_dir(&folder).at(&folder)? {
            let path = entry.at(&folder)?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                records.extend(files::read_record::<Record>(&path)?);
            }
        }
        records.sort_by(|one, other| one.tree.cmp(&other.tree));
        Ok(records)
    }
}
