//! Keeps a run from continuing as if its changes were in the tree, after the user has taken them out.

use std::collections::BTreeSet;
use std::path::Path;

use planc_vm::Address;

use super::recovery::workspace_of;
use crate::edits::EditLog;
use crate::git::error::Result;
use crate::store::Run;

/// Records that a run continues without the edits that have been taken out of the tree that contains `directory`. If
/// one of them is newly missing and the work of its writer `is_needed`, it records nothing and returns that writer.
pub(super) fn accept_reverts(
    run: &Run,
    directory: &Path,
    is_needed: impl Fn(&Address) -> bool,
) -> Result<Result<(), Address>> {
    let log = EditLog::of(&run.folder);
    let edits = if log.exists() { log.entries()? } else { Vec::new() };
    if edits.is_empty() {
        return Ok(Ok(()));
    }
    // Without its repository a run has nothing to compare, and may not need one for the rest.
    let Ok(checkout) = workspace_of(run, directory).checkout() else { return Ok(Ok(())) };
    let undone = checkout.find_undone(&Vec::from_iter(edits.iter().map(|edit| &edit.change)), |_, _| {})?;
    let reverted = BTreeSet::from_iter((0..edits.len()).filter(|&position| undone[position]));
    let known = log.known_reverts()?;
    let mut writers = reverted.difference(&known).flat_map(|&position| &edits[position].writers);
    match writers.find(|writer| is_needed(writer)) {
        Some(writer) => Ok(Err(writer.clone())),
        None => log.set_known_reverts(&reverted).map(Ok),
    }
}
