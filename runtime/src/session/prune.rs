//! Decides which runs are not worth keeping.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::ancestry::ancestors;
use super::context::Session;
use super::error::SessionError;
use super::runs::RunScope;
use crate::edits::EditLog;
use crate::git::Pool;
use crate::journal::Journal;
use crate::run_id::RunId;
use crate::store::{Run, cannot};
use crate::summary::RunSummary;
use crate::time::Time;

impl Session {
    /// Returns those of `runs` that `planc runs --prune` deletes. A live run is never among them.
    ///
    /// With `older_than`, these are the runs that have been inactive for that long. Otherwise they are the runs that
    /// hold no work which a resume, a fork or `planc apply` could still use. A fork stays as long as one of its
    /// ancestors does.
    pub fn prunable(
        &self,
        mut runs: Vec<(RunId, RunSummary)>,
        older_than: Option<Duration>,
    ) -> Result<Vec<(RunId, RunSummary)>, SessionError> {
        let store = self.store()?;
        let reusable = if older_than.is_none() { self.journals_that_forks_need()? } else { HashSet::new() };
        runs.retain(|(id, summary)| {
            let run = store.run(id);
            let is_disposable = match older_than {
                Some(age) => Time::now().since(summary.updated) >= age,
                None if reusable.contains(&run.journal) || EditLog::of(&run.folder).is_undone() => false,
                None => summary.simulated || (summary.state.is_final() && run.diffs().is_empty()),
            };
            is_disposable && !run.is_live()
        });
        if older_than.is_none() {
            // Without its fork, a run would look as if nobody had continued it, and could do the same work again.
            let chosen: HashSet<_> = runs.iter().map(|(id, _)| store.run(id).name()).collect();
            let stays = |run: &Run| run.journal.exists() && store.holds(run) && !chosen.contains(&run.name());
            runs.retain(|(id, summary)| summary.simulated || !ancestors_of(&store.run(id)).iter().any(stays));
        }
        Ok(runs)
    }

    /// Deletes the checkouts that are kept for later worktrees, and returns their size in bytes. With `older_than`,
    /// it deletes only those that have been unused for that long.
    pub fn prune_pool(&self, older_than: Option<Duration>, dry_run: bool) -> Result<u64, SessionError> {
        let store = self.store()?;
        let (pool, unused_for) = (Pool::in_home(store.home()), older_than.unwrap_or_default());
        let bytes = pool.bytes(unused_for);
        if !dry_run {
            pool.prune(unused_for).map_err(std::io::Error::other).map_err(cannot("free space in", store.home()))?;
        }
        Ok(bytes)
    }

    /// Returns the journals from which an unfinished fork may still reuse outcomes.
    fn journals_that_forks_need(&self) -> Result<HashSet<PathBuf>, SessionError> {
        let (store, runs) = (self.store()?, self.runs(RunScope::All)?);
        let unfinished = runs.filter(|(_, summary)| !(summary.simulated || summary.state.is_final()));
        Ok(unfinished.flat_map(|(id, _)| ancestors_of(&store.run(&id))).map(|run| run.journal).collect())
    }
}

fn ancestors_of(run: &Run) -> Vec<Run> {
    Journal::open(&run.journal).map(|journal| ancestors(&journal.header)).unwrap_or_default()
}
