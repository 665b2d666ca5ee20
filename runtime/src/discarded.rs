//! Tells the diffs of an item's discarded tries from those that still wait to be merged.

use std::path::{Path, PathBuf};

use planc_vm::{Address, Machine};
use rustc_hash::FxHashSet;

use crate::git::SavedChange;

/// The tries of a run whose place a later try has taken.
pub(crate) struct DiscardedTries<'a>(FxHashSet<&'a Address>);

impl<'a> DiscardedTries<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        Self(machine.discarded_tries().collect())
    }

    /// Returns whether a worktree was opened in one of the tries.
    pub fn has_tree(&self, tree: &str) -> bool {
        let mut around = std::iter::successors(tree.parse().ok(), Address::parent);
        around.any(|address| self.0.contains(&address))
    }

    /// Removes the patches of the tries from a run's `diffs`, and returns them.
    pub fn extract(&self, diffs: &mut Vec<PathBuf>, run_folder: &Path) -> Vec<PathBuf> {
        if self.0.is_empty() || diffs.is_empty() {
            return Vec::new();
        }
        // If the changes cannot be read, every patch stays listed as unmerged.
        let saved = SavedChange::list(run_folder).unwrap_or_default().into_iter();
        let patches: FxHashSet<_> = saved.filter(|it| self.has_tree(&it.tree)).filter_map(|it| it.patch).collect();
        diffs.extract_if(.., |diff| patches.contains(diff)).collect()
    }
}
