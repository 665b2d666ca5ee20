//! Answers the requests of a new run from an older one.
//!
//! An outcome is reused if its address and its request are the same, and no step that can write has run differently
//! before it. Outcomes are given in the order in which they once came, so that an unchanged plan runs as it did.

mod difference;
mod forecast;
mod from;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub use difference::{Difference, first_difference};
pub use forecast::{Fate, Forecast};
use planc_vm::{Action, Address, CauseKind, End, Exit, Outcome, Program, Reply, Request, Verdict};

use crate::address::{side_by_side, within};
use crate::journal::Finish;
use crate::{Entry, Happening, History, Observer, RunId, Time};

/// Why a request is acted on although an older run is there to answer it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Again {
    #[error("it is new")]
    New,
    #[error("it had not finished")]
    Unfinished,
    #[error("its request has changed")]
    Changed,
    #[error("`--from` says so")]
    From,
    #[error("`{0}` can write, and runs before it")]
    AfterWriter(Address),
    #[error("`{0}` can write, and no longer runs before it")]
    WithoutWriter(Address),
}

/// It must see all that happens in the new run.
#[derive(Clone, Debug)]
pub struct Reuse {
    old: Rc<History>,
    parent: RunId,
    /// For each entry, whether `--from` has it run again.
    redone: Vec<bool>,
    /// The old writers that have not been reused, by the first entry that came after them.
    owed: BTreeSet<(usize, usize)>,
    /// The writers that have run anew.
    rewritten: Vec<Arc<Request>>,
    /// Requests that match an entry, with its index, by the order in which the entries finished.
    matched: BTreeMap<usize, (usize, Arc<Request>)>,
    /// The failures since the last resume, each with whether it was reused.
    failures: Vec<(Address, bool)>,
}

/// `--from` names no step that ran.
#[derive(Debug, thiserror::Error)]
#[error("run {run} has no step `{step}` to go on from; `planc show {run}` lists those that ran")]
pub struct NoSuchStep {
    run: RunId,
    step: String,
}

impl Reuse {
    /// `program` is the older run's.
    pub fn new(parent: RunId, old: History, program: &Program, from: Option<&str>) -> Result<Self, NoSuchStep> {
        let redone = from.map_or_else(|| vec![false; old.entries.len()], |step| from::redone(&old, program, step));
        if let Some(step) = from.filter(|_| !redone.contains(&true)) {
            return Err(NoSuchStep { run: parent, step: step.into() });
        }
        let writers =
            old.entries.iter().enumerate().filter(|(_, entry)| entry.settled().is_some() && entry.request.can_write());
        let owed = writers.map(|(index, entry)| (entry.followed_from, index)).collect();
        let (rewritten, matched, failures) = Default::default();
        Ok(Self { old: Rc::new(old), parent, redone, owed, rewritten, matched, failures })
    }

    pub fn old(&self) -> &History {
        &self.old
    }

    /// Holds on to a request that an old outcome may answer.
    pub(crate) fn offer(&mut self, request: &Arc<Request>) -> Result<(), Again> {
        let index = self.old.position(&request.address).ok_or(Again::New)?;
        let entry = &self.old.entries[index];
        let finish = entry.settled().ok_or(Again::Unfinished)?;
        if finish.digest != request.digest() {
            return Err(Again::Changed);
        }
        if self.redone[index] {
            return Err(Again::From);
        }
        if let Some(writer) = self.rewritten.iter().rfind(|writer| bears_on(writer, request)) {
            return Err(Again::AfterWriter(writer.address.clone()));
        }
        self.matched.insert(entry.rank, (index, request.clone()));
        Ok(())
    }

    /// A writer that ran before an entry in the old run, and has not in this one.
    fn missing_writer(&self, index: usize) -> Option<&Entry> {
        let before = self.owed.range(..=(index, usize::MAX)).map(|&(_, writer)| &self.old.entries[writer]);
        before.into_iter().find(|writer| bears_on(&writer.request, &self.old.entries[index].request))
    }

    /// The next request that can be answered, with its old outcome.
    pub(crate) fn take(&mut self, at: Time) -> Option<(Arc<Request>, Finish)> {
        let (&rank, _) = self.matched.iter().find(|(_, (index, _))| self.missing_writer(*index).is_none())?;
        let (index, request) = self.matched.remove(&rank)?;
        let finish = self.old.entries[index].finish.clone()?;
        Some((request, Finish { at, reused: finish.reused.clone().or_else(|| Some(self.parent.clone())), ..finish }))
    }

    /// Lets go of a request that is held, once nothing else can happen that would make it reusable.
    pub(crate) fn give_up(&mut self) -> Option<(Arc<Request>, Again)> {
        let (_, (index, request)) = self.matched.pop_first()?;
        let writer = self.missing_writer(index).map(|writer| writer.request.address.clone());
        Some((request, Again::WithoutWriter(writer.unwrap_or_default())))
    }

    /// Whether the run has failed only because a failure was copied. It then goes on, as a resume of the old run would.
    pub(crate) fn repeats_failure(&self, end: &End) -> bool {
        let Some(cause) = end.cause.as_ref().filter(|cause| cause.kind == CauseKind::Step) else { return false };
        let failures = self.failures.iter().rfind(|(address, _)| within(address, &cause.address));
        failures.is_some_and(|(_, reused)| *reused)
    }
}

impl Observer for Reuse {
    fn see(&mut self, _: Time, happening: Happening<'_>) {
        match happening {
            Happening::Resumed(_) => self.failures.clear(),
            Happening::Finished(request, finish) => {
                if went_wrong(request, &finish.outcome) {
                    self.failures.push((request.address.clone(), finish.reused.is_some()));
                }
                match self.old.position(&request.address).filter(|_| finish.reused.is_some()) {
                    Some(index) => drop(self.owed.remove(&(self.old.entries[index].followed_from, index))),
                    None if request.can_write() && finish.is_final() => self.rewritten.push(request.clone()),
                    None => {}
                }
            }
            _ => {}
        }
    }
}

/// Whether what a writer did can matter to a later request. An item in a worktree of its own is nothing to the others.
fn bears_on(writer: &Request, later: &Request) -> bool {
    let isolated = writer.tree.is_some() || matches!(writer.action, Action::Merge { .. });
    !(isolated && side_by_side(&writer.address, &later.address))
}

/// Whether an outcome is a failure of any kind: an error, a missed schema, a command that did not pass.
pub fn went_wrong(request: &Request, outcome: &Outcome) -> bool {
    match (outcome, &request.action) {
        (Outcome::Exit(exit), Action::Command(command)) => !Exit::passes(exit, &command.settings),
        (outcome, _) => {
            matches!(outcome, Outcome::Failed(_) | Outcome::Reply(Reply { verdict: Some(Verdict::Misses(_)), .. }))
        }
    }
}
