//! Keeps a run from continuing as if its changes were in the tree, after the user has taken them out.

use std::collections::BTreeSet;
use std::path::Path;

use planc_vm::Address;

use super::recovery::workspace_of;
use crate::edits::EditLog;
use crate::git::error::Result;
use crate::store::Run;

/// The edits of a run that are no longer in its tree.
pub(super) struct Reverts {
    log: EditLog,
    positions: BTreeSet<usize>,
    /// The writers of those that the run has not yet continued without.
    pub new_writers: Vec<Address>,
}

impl Reverts {
    /// Compares the edits with the tree that contains `directory`. Returns `None` if there is nothing to compare.
    pub fn find(run: &Run, directory: &Path) -> Result<Option<Self>> {
        let log = EditLog::of(&run.folder);
        let edits = if log.exists() { log.entries()? } else { Vec::new() };
        if edits.is_empty() {
            return Ok(None);
        }
        // A run whose repository is gone may not need one for the rest.
        let Ok(checkout) = workspace_of(run, directory).checkout() else { return Ok(None) };
        let undone = checkout.find_undone(&Vec::from_iter(edits.iter().map(|edit| &edit.change)), |_, _| {})?;
        let positions = BTreeSet::from_iter((0..edits.len()).filter(|&position| undone[position]));
        let known = log.known_reverts()?;
        let new_writers =
            positions.difference(&known).flat_map(|&position| &edits[position].writers).cloned().collect();
        Ok(Some(Self { log, positions, new_writers }))
    }

    /// Records that the run continues without these edits.
    pub fn accept(self) -> Result<()> {
        self.log.set_known_reverts(&self.positions)
    }
}
