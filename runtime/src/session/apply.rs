//! Merges a diff that a run has kept.

use std::fs;
use std::path::{Path, PathBuf};

use planc_vm::{Address, Operation, Part};

use super::context::Session;
use super::error::SessionError;
use super::recovery::{recover, workspace_of};
use crate::branch::BranchCheckout;
use crate::discarded::DiscardedTries;
use crate::edits::EditLog;
use crate::git::error::WithPath;
use crate::git::{self, Change, Holder, Layout, Rejection, SavedChange, Snapshots, files};
use crate::journal::State;
use crate::replay::{Replay, ReplayError};
use crate::store::{Run, StoreError};
use crate::summary::RunSummary;

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("run {0} has no unmerged diff")]
    NoDiff(String),
    #[error("run {run} has several unmerged diffs; name one of them: {}", .items.join(", "))]
    Ambiguous { run: String, items: Vec<String> },
    #[error("run {run} has no diff for `{item}`{}", others(.items))]
    NoSuchItem { run: String, item: String, items: Vec<String> },
    #[error("the diff of `{item}` was not applied: {reason}")]
    Rejected { item: String, reason: Rejection },
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Git(#[from] git::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Replay(#[from] ReplayError),
}

fn others(items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("; its unmerged diffs are: {}", items.join(", ")) }
}

/// A diff that was merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AppliedDiff {
    /// The step or item that made it.
    pub item: String,
    /// The files that it touches, relative to the top level of the repository.
    pub paths: Vec<PathBuf>,
}

struct KeptDiff {
    item: String,
    /// A run in format 1 kept only the patch.
    change: Option<Change>,
    patch: Option<PathBuf>,
    /// Whether it belongs to a try of an item that another try has followed.
    is_discarded: bool,
}

impl KeptDiff {
    fn is_unmerged(&self) -> bool {
        self.patch.is_some() && !self.is_discarded
    }

    /// Returns whether `name` is the address of its try, where `@1` stands for the first, or that of the item if this
    /// is its last try.
    fn belongs_to(&self, name: &str) -> bool {
        let own = self.item.parse::<Address>().unwrap_or_default();
        let (item, first_try) = (own.without_tries(), own.join([Part::Visit(1)]));
        if self.is_discarded && item == own {
            return first_try.as_str() == name;
        }
        self.item == name || (!self.is_discarded && item.as_str() == name)
    }
}

impl Session {
    /// Merges a diff of a run into the directory that the run was started in, completely or not at all.
    ///
    /// `item` is the address of the step or item that made the diff, or the path of its patch. It may name a diff that
    /// was merged before, and it can be left out if the run has only one unmerged diff.
    pub fn apply_diff(
        &self,
        run: &Run,
        item: Option<&str>,
        on_wait: impl FnMut(&Holder),
    ) -> Result<AppliedDiff, ApplyError> {
        let was_interrupted = RunSummary::read(run).is_some_and(|summary| summary.state == State::Interrupted);
        let _lock = run.lock()?;
        let mut replay = Replay::open(&run.journal)?;
        // Playing only finds the discarded tries. The diffs of a run with a damaged journal can still be applied.
        let _ = replay.play(&mut ());
        let (header, settings) = (replay.header(), replay.latest_settings()?);
        let cwd = header.directory_with(&settings).to_owned();
        fs::metadata(&cwd).at(&cwd)?;
        self.note_other_project(&replay, &cwd);
        let workspace = workspace_of(run, &cwd);
        let checkout = workspace.checkout()?;
        // A run that was killed has not saved the changes in its open worktrees.
        if was_interrupted {
            match &settings.branch {
                None => recover(run, &cwd)?,
                // The rest of an interrupted merge belongs on the run's branch.
                Some(branch) if workspace.has_unfinished_merge() => {
                    let reopened = BranchCheckout::reopen(self.store()?.home(), &cwd, branch);
                    recover(run, &reopened.map_err(SessionError::from)?.persist().directory)?;
                }
                Some(_) => {}
            }
            workspace.finish(true)?;
        }

        let KeptDiff { item, change, patch, .. } = choose(run, &DiscardedTries::of(&replay.machine), item)?;
        let change = match (change, &patch) {
            (None, Some(patch)) => change_of_patch(&cwd, patch)?,
            (change, _) => change.unwrap_or_default(),
        };
        let paths = change.paths();
        let changes = [change];
        let missing = checkout.preview(&changes)?;
        if let Err(reason) = checkout.apply(&changes, on_wait)? {
            return Err(ApplyError::Rejected { item, reason });
        }
        // The record of a run with its own branch describes that branch.
        if header.head.is_some() && settings.branch.is_none() {
            let [change] = changes;
            EditLog::of(&run.folder).append(missing.unwrap_or(change))?;
        }
        patch.map_or(Ok(()), |patch| files::remove(&patch))?;
        Ok(AppliedDiff { item, paths })
    }
}

fn choose(run: &Run, discarded: &DiscardedTries<'_>, wanted: Option<&str>) -> Result<KeptDiff, ApplyError> {
    let mut diffs = diffs_of(run, discarded)?;
    let is_wanted = |diff: &KeptDiff| match wanted {
        Some(wanted) => {
            let is_patch = |patch: &PathBuf| Path::new(wanted).file_name() == patch.file_name();
            let is_old_patch = |patch: &PathBuf| diff.change.is_none() && is_patch_of_item(patch, run, wanted);
            diff.belongs_to(wanted) || diff.patch.as_ref().is_some_and(|patch| is_patch(patch) || is_old_patch(patch))
        }
        None => diff.is_unmerged(),
    };
    let mut matching: Vec<_> = diffs.extract_if(.., |diff| is_wanted(diff)).collect();
    let unmerged = |diffs: Vec<KeptDiff>| diffs.into_iter().filter(KeptDiff::is_unmerged).map(|diff| diff.item);
    match (matching.len(), wanted) {
        (1, _) => Ok(matching.remove(0)),
        (0, None) => Err(ApplyError::NoDiff(run.name())),
        (0, Some(item)) => {
            Err(ApplyError::NoSuchItem { run: run.name(), item: item.into(), items: unmerged(diffs).collect() })
        }
        _ => Err(ApplyError::Ambiguous { run: run.name(), items: unmerged(matching).collect() }),
    }
}

/// Returns whether `name` is the address of the item that a patch belongs to.
fn is_patch_of_item(patch: &Path, run: &Run, name: &str) -> bool {
    let tree = name.parse().map(|item: Address| item.join([Part::Operation(Operation::Open)]));
    tree.is_ok_and(|tree| Layout::new(&run.folder).patch(tree.as_str()) == patch)
}

fn diffs_of(run: &Run, discarded: &DiscardedTries<'_>) -> Result<Vec<KeptDiff>, git::Error> {
    let mut patches: std::collections::BTreeSet<_> = run.diffs().into_iter().collect();
    let mut diffs = Vec::new();
    for SavedChange { tree, change, patch } in SavedChange::list(&run.folder)? {
        let (is_discarded, patch) = (discarded.has_tree(&tree), patch.and_then(|patch| patches.take(&patch)));
        let item = tree.parse().map_or(tree, |tree: Address| tree.without_operation().to_string());
        diffs.push(KeptDiff { item, change: Some(change), patch, is_discarded });
    }
    diffs.extend(patches.into_iter().map(|patch| {
        let item = patch.file_name().unwrap_or_default().to_string_lossy().into_owned();
        KeptDiff { item, change: None, patch: Some(patch), is_discarded: false }
    }));
    Ok(diffs)
}

fn change_of_patch(cwd: &Path, patch: &Path) -> Result<Change, git::Error> {
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    Snapshots::open(cwd, scratch.path())?.change_of_patch(&fs::read(patch).at(patch)?)
}
