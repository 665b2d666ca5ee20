//! Selects runs by their plan, their state and their start.

use std::path::{Component, Path, PathBuf};

use planc_compiler::Source;

use crate::config::is_plan_name;
use crate::journal::{Header, Journal, State};
use crate::store::Run;
use crate::summary::RunSummary;
use crate::time::Time;

/// The conditions that a run must all meet. The default value accepts every run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunFilter {
    /// The name of the plan, or the path of its file from the current directory.
    pub plan: Option<String>,
    /// The run is in one of these states, unless there are none.
    pub states: Vec<State>,
    /// The run started at this time or later.
    pub since: Option<Time>,
}

impl RunFilter {
    pub fn accepts_all(&self) -> bool {
        *self == Self::default()
    }

    pub fn accepts(&self, run: &Run, summary: &RunSummary) -> bool {
        (self.states.is_empty() || self.states.contains(&summary.state)) && self.accepts_header(run, summary)
    }

    /// Returns whether the run is accepted, or is damaged in a way that may hide a run that would be.
    pub fn may_accept(&self, run: &Run, summary: &RunSummary) -> bool {
        match summary.state {
            State::Damaged => summary.directory.is_none() || self.accepts_header(run, summary),
            _ => self.accepts(run, summary),
        }
    }

    fn accepts_header(&self, run: &Run, summary: &RunSummary) -> bool {
        let is_plan = |plan: &str| *summary.plan == *plan || (!is_plan_name(plan) && is_run_of_file(run, plan));
        self.since.is_none_or(|since| summary.started >= since) && self.plan.as_deref().is_none_or(is_plan)
    }
}

fn is_run_of_file(run: &Run, file: &str) -> bool {
    let (Ok(file), Ok(journal)) = (std::path::absolute(file), Journal::open(&run.journal)) else { return false };
    let recorded = plan_file(&journal.header);
    recorded == normalized(&file) || file.canonicalize().is_ok_and(|file| recorded.canonicalize().ok() == Some(file))
}

/// Returns the path of a run's plan, which does not depend on the directory from which the plan was named.
pub fn plan_file(header: &Header) -> PathBuf {
    let path = &*header.bundle.plan.path;
    if path.starts_with(Source::BUILT_IN) { path.into() } else { normalized(&Path::new(&*header.directory).join(path)) }
}

/// Resolves `.` and `..` without the file system, in which the file may no longer exist.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            component => normal.push(component),
        }
    }
    normal
}
