//! Computes how often plans and their steps succeed, how long they take and what they cost, over many runs.
//!
//! Each journal is replayed once. `tally.rs` turns its events into the executions of steps, and `figures.rs` adds those
//! up. Only one time and one cost are kept for each execution.

mod figures;
mod json;
mod payment;
mod samples;
mod table;
mod tally;
mod version;

use std::collections::BTreeMap;
use std::path::PathBuf;

use planc_runtime::journal::State;
use planc_runtime::{
    CompilationCache, Replay, ReplayError, Run, RunFilter, RunId, RunScope, RunSummary, Session, SessionError,
    plan_file,
};
use planc_vm::Text;

pub use figures::{Group, PlanStats, StepStats};
pub use json::json_lines;
pub use payment::Payment;
pub use samples::Samples;
pub use table::table;
use tally::Tally;
pub use version::version;

/// The runs to count, and how to group them.
#[derive(Clone, Debug)]
pub struct Query {
    pub scope: RunScope,
    pub filter: RunFilter,
    pub by: Option<Grouping>,
    /// Whether to count the simulated and scripted runs in place of the real ones. The two are never mixed.
    pub mocked: bool,
}

/// What distinguishes the alternatives that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Model,
    Version,
}

#[derive(Debug, Default)]
pub struct Stats {
    /// The plans by their name and their file. When runs are grouped by version, the file is left out, because plans
    /// that differ already have separate groups.
    plans: BTreeMap<(Text, Option<PathBuf>), PlanStats>,
    /// The number of runs that are left out because of [`Query::mocked`].
    pub left_out: u64,
    /// The runs that are left out because they cannot be replayed.
    pub damaged: Vec<(RunId, ReplayError)>,
}

impl Stats {
    pub fn collect(session: &Session, query: &Query) -> Result<Self, SessionError> {
        let store = session.store()?;
        let mut runs: Vec<_> = session.runs(query.scope)?.collect();
        runs.retain(|(id, summary)| query.filter.may_accept(&store.run(id), summary));
        let mut stats = Self::default();
        let mut cache = CompilationCache::default();
        for (id, summary) in runs.into_iter().rev() {
            let run = store.run(&id);
            match stats.add(&run, &summary, query, &mut cache) {
                // A run that is starting has yet to write its first line.
                Err(_) if summary.directory.is_none() && run.is_live() => {}
                Err(error) => stats.damaged.push((id, error)),
                Ok(()) => {}
            }
        }
        Ok(stats)
    }

    /// Returns the plans in the order of their names.
    pub fn plans(&self) -> impl Iterator<Item = &PlanStats> {
        self.plans.values()
    }

    fn add(
        &mut self,
        run: &Run,
        summary: &RunSummary,
        query: &Query,
        cache: &mut CompilationCache,
    ) -> Result<(), ReplayError> {
        let mut replay = Replay::open_cached(&run.journal, cache)?;
        let mut tally = Tally::new(replay.program.clone());
        replay.play(&mut tally)?;
        if replay.is_mocked() != query.mocked {
            self.left_out += 1;
            return Ok(());
        }
        // The journal was unreadable a moment ago, and so it was still being created.
        let state = if summary.state == State::Damaged { State::Running } else { summary.state };
        let name = &replay.header().plan;
        let file = (query.by != Some(Grouping::Version)).then(|| plan_file(replay.header()));
        let plan = self.plans.entry((name.clone(), file)).or_insert_with(|| PlanStats::new(name.clone()));
        plan.add(&replay, state, &tally.finish(state), query.by);
        Ok(())
    }
}
