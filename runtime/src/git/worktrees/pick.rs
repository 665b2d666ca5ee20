//! Merges the attempt that a person has picked, in the place of one that an earlier run picked.

use std::collections::HashMap;

use planc_vm::Address;

use super::{MergeResult, SavedChange, Worktrees};
use crate::git::change::Change;
use crate::git::error::Result;
use crate::git::files;

impl Worktrees {
    /// Merges one item of a block. In a fork, it also takes out the item that was picked before.
    pub fn pick(&self, from: &Address, into: Option<&str>) -> Result<MergeResult> {
        let in_block = |mut saved: Vec<SavedChange>| {
            saved.retain(|saved| saved.tree.parse().is_ok_and(|tree| block_of(&tree) == block_of(from)));
            saved
        };
        let picked = in_block(SavedChange::list_in(&self.layout, &self.layout.progress, "replaced")?);
        if picked.is_empty() {
            return self.merge(from.as_str(), into);
        }
        let result = self.merge_instead_of(from.as_str(), into, || {
            // Another fork of the same run may have picked again, which only the files can tell.
            let mut attempts = in_block(SavedChange::list_in(&self.layout, &self.layout.progress, "change")?);
            attempts.retain(|attempt| !picked.iter().any(|old| is_part_of(&attempt.change, &old.change)));
            match self.largest_present(attempts.iter().chain(&picked), into)? {
                Some(present) => Ok(vec![present.clone()]),
                None => picked.iter().map(|old| self.replaced_change(&old.tree, into)).collect(),
            }
        })?;
        if result == MergeResult::Applied {
            picked.iter().try_for_each(|old| files::remove(&self.layout.replaced(&old.tree)))?;
        }
        Ok(result)
    }

    /// Returns the change with the most files among those that are completely in the tree `into`. Of an attempt's
    /// stages, it prefers the one that leaves the fewest edits behind.
    fn largest_present<'a>(
        &self,
        candidates: impl Iterator<Item = &'a SavedChange>,
        into: Option<&str>,
    ) -> Result<Option<&'a Change>> {
        let (target, mut present) = (self.target(into)?, Vec::new());
        for SavedChange { change, .. } in candidates {
            let Ok(back) = target.merge(&[change.reversed()])? else { continue };
            if back.paths() == change.paths() {
                let original: HashMap<_, _> = change.files.iter().map(|file| (&file.path, &file.before)).collect();
                let restored = back.files.iter().filter(|file| original.get(&file.path) == Some(&&file.after)).count();
                present.push(((change.files.len(), restored), change));
            }
        }
        Ok(present.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, change)| change))
    }
}

/// Returns the block of an item's worktree. The worktree of a step has none.
fn block_of(tree: &Address) -> Option<Address> {
    let tree = tree.without_tries();
    tree.instances().last().filter(|(_, item)| *item == tree.without_operation()).map(|(block, _)| block)
}

fn is_part_of(part: &Change, whole: &Change) -> bool {
    let files: HashMap<_, _> = whole.files.iter().map(|file| (&file.path, file)).collect();
    part.files.iter().all(|file| files.get(&file.path) == Some(&file))
}
