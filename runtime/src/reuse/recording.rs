//! Collects what a fork must know about its parent. It keeps digests in place of requests, whose prompts may be large.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use planc_vm::{Absorbed, Action, Address, Exit, Outcome, Part, Program, Reply, Request, StepId, Text, Validation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::finally::FinallyLog;
use super::readers::ReaderKeys;
use crate::journal::Finish;
use crate::{Observer, Run, RunEvent, Time};

/// An [`Observer`] that keeps the outcomes of a run, for a fork of it.
#[derive(Debug)]
pub struct Recording {
    /// The entries in the order in which they started. A request that was cut off and repeated has two.
    pub(super) entries: Vec<Recorded>,
    /// The requests of each `finally`. They are not entries, because no other request depends on them.
    pub(super) finally: FinallyLog,
    pub(super) folder: Arc<Path>,
    latest: FxHashMap<Address, usize>,
    finished: usize,
    reader_keys: ReaderKeys,
}

/// One execution of a request.
#[derive(Clone, Debug)]
pub(super) struct Recorded {
    pub address: Address,
    pub step: StepId,
    pub role: Role,
    pub digest: Text,
    /// For a read-only call, the digest by which it is found at another address.
    pub reader_key: Option<Text>,
    pub effort_limits: EffortLimits,
    /// The final outcome. It is `None` if a resume would repeat the request.
    pub finish: Option<Finish>,
    pub failed: bool,
    /// Whether the request belongs to a failure after which the plan continued.
    pub absorbed: bool,
    /// The index of the first entry that started after this one finished.
    pub next_started: usize,
    /// The number of entries that finished before this one.
    pub finish_order: usize,
    /// The folder of the run whose journal has this entry.
    pub folder: Arc<Path>,
}

/// What a request can do to the requests after it, and what it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It changes no file.
    Reader,
    Question,
    Wait,
    /// It can write to the user's tree.
    SharedWriter,
    /// It can write to a worktree.
    IsolatedWriter,
    Merge,
}

impl Role {
    pub fn of(request: &Request) -> Self {
        match request.action {
            Action::Ask(_) => Self::Question,
            Action::Wait(_) => Self::Wait,
            Action::Merge { .. } => Self::Merge,
            _ if !request.can_write() => Self::Reader,
            _ if request.tree.is_some() => Self::IsolatedWriter,
            _ => Self::SharedWriter,
        }
    }

    pub fn can_write(self) -> bool {
        !matches!(self, Self::Reader | Self::Question | Self::Wait)
    }

    pub fn depends_on_all_outcomes(self) -> bool {
        matches!(self, Self::Question | Self::Wait)
    }
}

/// A request's timeouts and turn limit. The digest omits them, because a success is valid whatever they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct EffortLimits(Option<u64>, Option<Duration>, Option<u32>);

impl EffortLimits {
    pub fn of(request: &Request) -> Self {
        match &request.action {
            Action::Call(call) => {
                Self(call.settings.timeout_secs, call.settings.idle_timeout, call.settings.agent.max_turns)
            }
            Action::Command(command) => Self(command.settings.timeout_secs, command.settings.idle_timeout, None),
            _ => Self(None, None, None),
        }
    }
}

impl Recording {
    /// Creates an empty recording, which is to observe a replay of `run`.
    pub fn of(run: &Run) -> Self {
        Self {
            entries: Vec::new(),
            finally: FinallyLog::default(),
            folder: run.folder.as_path().into(),
            latest: FxHashMap::default(),
            finished: 0,
            reader_keys: ReaderKeys::default(),
        }
    }

    /// Returns the index of the last entry with this address.
    pub(super) fn position(&self, address: &Address) -> Option<usize> {
        self.latest.get(address).copied()
    }

    pub(super) fn get(&self, address: &Address) -> Option<&Recorded> {
        self.entries.get(self.position(address)?)
    }

    /// Returns the entries that have a final outcome, with their indices.
    pub(super) fn finished(&self) -> impl Iterator<Item = (usize, &Recorded)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.finish.is_some())
    }

    /// Marks the requests of the steps and items whose failures the run absorbed. If an operation such as a merge is
    /// what failed, the calls before it are not marked. If a loop is what failed, all of its passes are.
    pub(crate) fn mark_absorbed(&mut self, absorbed: &Absorbed, program: &Program) {
        let failures: FxHashSet<_> = absorbed.failures.iter().map(|failure| &failure.address).collect();
        if failures.is_empty() {
            return;
        }
        let owner = |entry: &Recorded| entry.address.without_operation().first_attempt();
        let is_operation = |entry: &Recorded| entry.address.without_operation() != entry.address;
        let failed_in_operation: FxHashSet<_> =
            self.entries.iter().filter(|entry| entry.failed && is_operation(entry)).map(owner).collect();
        let failed_loops: FxHashSet<_> =
            absorbed.exhausted.iter().map(|exhausted| &exhausted.address).filter(|at| failures.contains(at)).collect();
        for entry in &mut self.entries {
            let owner = owner(entry);
            let is_cause = if is_operation(entry) { entry.failed } else { !failed_in_operation.contains(&owner) };
            entry.absorbed = (is_cause && failures.contains(&owner)) || is_in_loop(entry, &failed_loops, program);
        }
    }

    /// Marks every outcome that a mock may have supplied. It is for journals of format 1, which do not say.
    pub(crate) fn assume_scripted(&mut self) {
        let finishes = self.entries.iter_mut().filter_map(|entry| entry.finish.as_mut());
        for finish in finishes.filter(|finish| finish.call.is_none()) {
            finish.scripted = true;
        }
    }

    /// Appends finished entries, whose indices are relative to each other.
    pub(super) fn append(&mut self, entries: impl Iterator<Item = Recorded>) {
        let (started, finished) = (self.entries.len(), self.finished);
        for entry in entries {
            let (next_started, finish_order) = (started + entry.next_started, finished + entry.finish_order);
            self.finished = self.finished.max(finish_order + 1);
            self.latest.insert(entry.address.clone(), self.entries.len());
            self.entries.push(Recorded { next_started, finish_order, ..entry });
        }
    }
}

impl Observer for Recording {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        let started = self.entries.len();
        match event {
            RunEvent::Started(request) if request.in_finally => self.finally.on_started(request),
            RunEvent::Finished(request, finish) if request.in_finally => self.finally.on_finished(request, finish),
            RunEvent::Started(request) => {
                self.finally.on_started(request);
                let digest = request.digest();
                self.reader_keys.on_started(request);
                self.latest.insert(request.address.clone(), started);
                self.entries.push(Recorded {
                    address: request.address.clone(),
                    step: request.step,
                    role: Role::of(request),
                    reader_key: self.reader_keys.key(request, &digest),
                    digest,
                    effort_limits: EffortLimits::of(request),
                    finish: None,
                    failed: false,
                    absorbed: false,
                    next_started: usize::MAX,
                    finish_order: usize::MAX,
                    folder: self.folder.clone(),
                });
            }
            RunEvent::Finished(request, finish) => {
                let Some(index) = self.position(&request.address) else { return };
                let entry = &mut self.entries[index];
                entry.finish = finish.is_final().then(|| finish.clone());
                entry.failed = is_failure(request, &finish.outcome);
                entry.next_started = started;
                entry.finish_order = self.finished;
                self.finished += 1;
            }
            _ => {}
        }
    }
}

/// Returns whether an outcome is an error, a reply that does not match its schema, or a command that did not pass.
pub fn is_failure(request: &Request, outcome: &Outcome) -> bool {
    match (outcome, &request.action) {
        (Outcome::Exit(exit), Action::Command(command)) => !Exit::passes(exit, &command.settings),
        (outcome, _) => {
            matches!(
                outcome,
                Outcome::Failed(_) | Outcome::Reply(Reply { validation: Some(Validation::Invalid(_)), .. })
            )
        }
    }
}

/// Returns whether an entry belongs to one of the loops. A loop adds nothing to the addresses of its steps, so each
/// block around the entry's step is tried after each beginning of its address.
fn is_in_loop(entry: &Recorded, loops: &FxHashSet<&Address>, program: &Program) -> bool {
    let is_listed = |name: &str| {
        let address =
            |length| Address::default().join(entry.address.parts().take(length).chain([Part::Name(name.into())]));
        (0..entry.address.parts().count()).any(|length| loops.contains(&address(length)))
    };
    let mut blocks =
        std::iter::successors(program.steps.get(entry.step.index()), |step| program.steps.get(step.parent?.index()));
    !loops.is_empty() && blocks.any(|block| is_listed(&block.name))
}
