//! Keeps a run from continuing as if its changes were in the tree, after the user has taken them out.

use std::path::Path;

use planc_vm::Address;

use super::error::SessionError;
use super::recovery::workspace_of;
use crate::edits::{EditLog, KnownReverts};
use crate::git::Missing;
use crate::git::error::Error;
use crate::store::Run;

/// The edits of a run that are no longer in its tree, or may not be.
pub(super) struct Reverts {
    log: EditLog,
    positions: KnownReverts,
    /// The writers of those that the run has not yet continued without.
    pub new_writers: Vec<(Address, Missing)>,
}

impl Reverts {
    /// Compares the edits with the tree that contains `directory`. Returns `None` if there is nothing to compare.
    pub fn find(run: &Run, directory: &Path) -> Result<Option<Self>, Error> {
        let log = EditLog::of(&run.folder);
        let edits = if log.exists() { log.entries()? } else { Vec::new() };
        if edits.is_empty() {
            return Ok(None);
        }
        let missing = match workspace_of(run, directory).checkout() {
            Ok(checkout) => log.find_missing(&edits, &checkout, |_, _| {})?,
            Err(_) => vec![Some(Missing::Unchecked("git cannot open the repository".into())); edits.len()],
        };
        let (known, mut positions, mut new_writers) = (log.known_reverts()?, KnownReverts::new(), Vec::new());
        for (position, missing) in missing.into_iter().enumerate() {
            let Some(missing) = missing else { continue };
            positions.insert(position, known.get(&position).copied().unwrap_or(edits.len()));
            if !known.contains_key(&position) {
                new_writers.extend(edits[position].writers.iter().map(|writer| (writer.clone(), missing.clone())));
            }
        }
        Ok(Some(Self { log, positions, new_writers }))
    }

    /// Records that the run continues without these edits.
    pub fn accept(self) -> Result<(), Error> {
        self.log.set_known_reverts(&self.positions)
    }
}

/// Fails if a resume or a fork relies on a writer of `run`, whose edits in a repository could not be recorded, unless
/// the user has accepted that before. `first_writer` returns the first writer that it relies on.
pub(super) fn check_recorded(
    run: &Run,
    directory: &Path,
    first_writer: impl FnOnce() -> Result<Option<Address>, SessionError>,
) -> Result<(), SessionError> {
    let log = EditLog::of(&run.folder);
    if let Some(reason) = log.why_incomplete()
        && !log.is_incomplete_accepted()
        && workspace_of(run, directory).checkout().is_ok()
        && let Some(writer) = first_writer()?
    {
        return Err(SessionError::Unrecorded { step: writer.without_operation(), reason });
    }
    Ok(())
}
