//! What the executor must know about a run's earlier journal, and about the runs that it was forked from.

use std::cell::RefCell;

use planc_vm::{Action, Address, Outcome, Request, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::agent_sessions::AgentSessions;
use crate::cache::Occurrences;
use crate::journal::Finish;
use crate::{Observer, RunEvent, Time};

/// An [`Observer`] for the replay before a resume. It is empty for a new run.
#[derive(Debug, Default)]
pub struct ResumeState {
    /// The time at which each question or wait first started, from which its time counts.
    started_at: FxHashMap<Address, Time>,
    /// The `once` commands outside `finally` that have been started, in any try of their item.
    started_once: RefCell<FxHashSet<Address>>,
    /// Those inside `finally`. A fork runs them again without asking, as every new visit of `finally` does.
    started_once_in_finally: RefCell<FxHashSet<Address>>,
    /// The usage of each request's attempts that were cut off.
    spent: FxHashMap<Address, Usage>,
    /// The worktrees whose opening was reused.
    reused_trees: RefCell<FxHashMap<Address, InheritedWorktree>>,
    /// For each worktree, the writers that have finished since its progress was last saved.
    unsaved_writers: RefCell<FxHashMap<Address, Vec<Address>>>,
    /// The requests that have succeeded in writing to the run's own tree, except those of a `finally`, which runs again.
    successful_writers: FxHashSet<Address>,
    first_writer: Option<Address>,
    pub(super) sessions: AgentSessions,
    pub(super) occurrences: RefCell<Occurrences>,
}

impl ResumeState {
    /// Turns the state of a run into that of its fork, whose questions and waits get their full time again.
    pub fn fork(&mut self) {
        self.started_at.clear();
        self.started_once_in_finally.take();
        self.spent.clear();
        self.reused_trees.take();
        self.unsaved_writers.take();
        self.successful_writers.clear();
        self.first_writer = None;
        self.sessions.fork();
    }

    /// Returns whether the rest of the run takes this writer's work as done.
    pub(crate) fn relies_on(&self, writer: &Address) -> bool {
        self.successful_writers.contains(writer)
    }

    /// Returns the earliest writer whose work the rest of the run takes as done.
    pub(crate) fn first_writer(&self) -> Option<&Address> {
        self.first_writer.as_ref()
    }

    pub(super) fn first_started(&self, request: &Request) -> Option<Time> {
        self.started_at.get(&request.address).copied()
    }

    pub(super) fn spent_on(&self, request: &Request) -> Usage {
        self.spent.get(&request.address).copied().unwrap_or_default()
    }

    /// Records that a `once` command starts, and returns whether it has started before, in any try of its item.
    pub(super) fn record_start(&self, request: &Request) -> bool {
        let started = if request.in_finally { &self.started_once_in_finally } else { &self.started_once };
        !started.borrow_mut().insert(request.address.first_attempt().without_tries())
    }

    /// Records that a reused outcome accounts for work in the request's worktree, and for a turn of its session.
    pub(super) fn record_reuse(&self, request: &Request, finish: &Finish) {
        self.sessions.on_reused(request, finish);
        let mut trees = self.reused_trees.borrow_mut();
        if request.action == Action::Open {
            trees.insert(
                request.address.clone(),
                InheritedWorktree { parent: request.tree.clone(), writer: None, has_ended: false },
            );
        } else if let Some(tree) = written_tree(request).and_then(|tree| trees.get_mut(tree)) {
            tree.writer = Some(request.address.clone());
        }
        if let Some(tree) = ended_tree(request).and_then(|tree| trees.get_mut(tree)) {
            tree.has_ended = true;
        }
    }

    /// Returns each worktree that holds reused work and whose end was not reused, with its last reused writer.
    pub(super) fn unended_trees(&self) -> Vec<(Address, Address)> {
        let trees = self.reused_trees.borrow();
        let unended = trees.iter().filter(|(_, old)| !old.has_ended);
        unended.filter_map(|(tree, old)| Some((tree.clone(), old.writer.clone()?))).collect()
    }

    pub(super) fn last_reused_writer(&self, tree: &Address) -> Option<Address> {
        self.reused_trees.borrow().get(tree)?.writer.clone()
    }

    /// Records that a request was executed to its end.
    pub(super) fn record_execution(&self, request: &Request) {
        if let Some(tree) = written_tree(request) {
            self.unsaved_writers.borrow_mut().entry(tree.clone()).or_default().push(request.address.clone());
        }
    }

    /// Returns the worktree that a request writes to, if there are earlier writers whose progress it would overwrite.
    pub(super) fn take_unsaved_writers(&self, request: &Request) -> Option<(Address, Vec<Address>)> {
        let tree = written_tree(request)?;
        let mut writers = self.unsaved_writers.borrow_mut().remove(tree).unwrap_or_default();
        // A reused writer that changed nothing has no progress to copy.
        writers.extend(self.last_reused_writer(tree));
        (!writers.is_empty()).then(|| (tree.clone(), writers))
    }

    /// Returns the worktrees that a request needs and whose opening was reused, outermost first.
    pub(super) fn inherited(&self, request: &Request) -> Vec<(Address, InheritedWorktree)> {
        let reused = self.reused_trees.borrow();
        let known = |tree: &Address| Some((tree.clone(), reused.get(tree)?.clone()));
        let merged = if let Action::Merge { from } = &request.action { known(from) } else { None };
        let innermost = merged.or_else(|| known(request.tree.as_ref()?));
        let mut trees: Vec<_> = std::iter::successors(innermost, |(_, inner)| known(inner.parent.as_ref()?)).collect();
        trees.reverse();
        trees
    }
}

/// Returns the worktree that a request closes.
pub(super) fn ended_tree(request: &Request) -> Option<&Address> {
    match &request.action {
        Action::Merge { from } => Some(from),
        Action::Keep => request.tree.as_ref(),
        _ => None,
    }
}

fn written_tree(request: &Request) -> Option<&Address> {
    request.tree.as_ref().filter(|_| request.can_write())
}

fn is_success(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Reply(_) | Outcome::Done(_) => true,
        Outcome::Exit(exit) => exit.code == Some(0),
        Outcome::Answer(_) | Outcome::Failed(_) | Outcome::Cut(_) | Outcome::Deferred => false,
    }
}

/// A worktree whose opening was reused.
#[derive(Clone, Debug)]
pub(super) struct InheritedWorktree {
    /// The tree that it was opened from.
    pub parent: Option<Address>,
    /// The last writer that was reused in it. If there is none, the worktree starts clean.
    pub writer: Option<Address>,
    /// Whether a merge of it, or its closing without one, was reused.
    has_ended: bool,
}

impl Observer for ResumeState {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        let request = match event {
            RunEvent::Started(request) => request,
            RunEvent::Finished(request, finish) => {
                if request.tree.is_none() && request.can_write() && !request.in_finally && is_success(&finish.outcome) {
                    self.successful_writers.insert(request.address.clone());
                    self.first_writer.get_or_insert_with(|| request.address.clone());
                }
                if finish.reused.is_some() {
                    self.record_reuse(request, finish);
                } else if finish.is_final() {
                    self.record_execution(request);
                } else {
                    *self.spent.entry(request.address.clone()).or_default() += finish.usage;
                }
                return self.sessions.on_event(request, finish);
            }
            _ => return,
        };
        match &request.action {
            Action::Call(_) => self.occurrences.get_mut().on_started(request),
            Action::Ask(_) | Action::Wait(_) => drop(self.started_at.entry(request.address.clone()).or_insert(at)),
            Action::Command(command) if command.settings.once => {
                self.record_start(request);
            }
            _ => {}
        }
    }
}
