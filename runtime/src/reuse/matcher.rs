//! Decides, request by request, whether an outcome of the parent run still applies.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use planc_vm::{Action, Address, Machine, Note, Notice, Outcome, Program, Request, StepId, Text, Value, Verified};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::{Conditions, ProjectState, RerunReason};
use super::finally::{ReusedPlans, UndoneSetup, undone_setup};
use super::forecast::Forecast;
use super::from::from_step;
use super::order::Order;
use super::readers::ReaderKeys;
use super::recording::{EffortLimits, Recorded, Recording, Role};
use crate::address::refers_to_step;
use crate::environment::item_digest;
use crate::journal::Finish;
use crate::{Observer, RunEvent, RunId, Time};

/// Matches a fork's requests against its parent's outcomes. It must observe every event of the fork.
#[derive(Clone, Debug)]
pub struct Reuse {
    pub(super) old: Rc<Recording>,
    program: Verified,
    parent: RunId,
    conditions: Conditions,
    /// Without this, only the requests are compared.
    project_state: Option<ProjectState>,
    /// For each entry, whether `--from` makes it run again.
    after_from: Vec<bool>,
    /// For each entry, whether a request of the fork has taken it. No outcome is used twice.
    pub(super) taken: Vec<bool>,
    order: Order,
    /// The read-only calls that may answer a request at another address, by their key and their inputs.
    readers: FxHashMap<(Text, Text), VecDeque<usize>>,
    reader_keys: ReaderKeys,
    /// The worktrees that the fork has opened or written to itself, whose files no earlier writer can account for.
    own_trees: FxHashSet<Address>,
    /// The requests that match an entry, with its index, in the order in which the entries finished.
    matched: BTreeMap<usize, (usize, Arc<Request>)>,
    /// The entry whose outcome is being delivered.
    delivering: Option<usize>,
    reused_plans: ReusedPlans,
    /// The requests of a `finally` that have an outcome to reuse, with that outcome.
    matched_in_finally: VecDeque<(Arc<Request>, Finish)>,
}

/// An outcome that answers a request of the fork.
pub(crate) struct Reused {
    pub request: Arc<Request>,
    pub finish: Finish,
    /// The folder of the run that has the files which belong to the outcome.
    pub source: Arc<Path>,
}

/// The error for a `--from` that names no step that ran.
#[derive(Debug, thiserror::Error)]
#[error("run {run} has no step `{step}` to repeat from; `planc show {run}` lists those that ran")]
pub struct NoSuchStep {
    run: RunId,
    step: Text,
}

impl Reuse {
    /// Creates a matcher for the recording and the program of the parent run.
    pub fn new(parent: RunId, old: Recording, program: &Verified, conditions: Conditions) -> Result<Self, NoSuchStep> {
        let none = vec![false; old.entries.len()];
        let after_from = conditions.from.as_ref().map_or_else(|| none.clone(), |step| from_step(&old, program, step));
        let is_named = |(address, step): &&(Address, StepId)| {
            conditions.from.as_ref().is_some_and(|name| refers_to_step(name, address, *step, program))
        };
        let named_in_finally: Vec<_> =
            old.finally.requests.iter().filter(is_named).map(|(address, _)| address).collect();
        let reused_plans = ReusedPlans::except(&named_in_finally);
        if let Some(step) =
            conditions.from.clone().filter(|_| !after_from.contains(&true) && named_in_finally.is_empty())
        {
            return Err(NoSuchStep { run: parent, step });
        }
        let old = Rc::new(old);
        let mut reuse = Self {
            order: Order::new(old.clone(), conditions.retry_failed),
            old: old.clone(),
            program: program.clone(),
            parent,
            conditions,
            project_state: None,
            own_trees: FxHashSet::default(),
            after_from,
            taken: none,
            readers: FxHashMap::default(),
            reader_keys: ReaderKeys::default(),
            matched: BTreeMap::new(),
            delivering: None,
            reused_plans,
            matched_in_finally: VecDeque::new(),
        };
        for (index, _) in old.finished() {
            if let Some(candidates) = reuse.candidates_with(index) {
                candidates.push_back(index);
            }
        }
        Ok(reuse)
    }

    /// Returns the list in which an entry belongs, if it may answer a request at another address.
    fn candidates_with(&mut self, index: usize) -> Option<&mut VecDeque<usize>> {
        let entry = &self.old.entries[index];
        let key = (entry.reader_key.clone()?, entry.finish.as_ref()?.inputs.as_ref()?.digest.clone());
        (!entry.failed && self.check_usable(index).is_ok()).then(|| self.readers.entry(key).or_default())
    }

    pub(crate) fn with_project_state(self, project_state: ProjectState) -> Self {
        Self { project_state: Some(project_state), ..self }
    }

    /// Holds an open request of `machine` if one of the parent's outcomes may answer it.
    pub(crate) fn offer(&mut self, request: &Arc<Request>, machine: &Machine) -> Result<(), RerunReason> {
        if request.in_finally {
            let finish = self.outcome_in_finally(request).ok_or(RerunReason::New)?;
            self.matched_in_finally.push_back((request.clone(), finish));
            return Ok(());
        }
        let index = self.entry_for(request, machine).inspect_err(|_| self.on_executed(request))?;
        self.taken[index] = true;
        self.matched.insert(self.old.entries[index].finish_order, (index, request.clone()));
        Ok(())
    }

    fn outcome_in_finally(&self, request: &Request) -> Option<Finish> {
        let finish = self.reused_plans.outcome_for(&self.old.finally, request)?;
        let is_usable = !(self.is_undone(&finish.address)
            || self.names_other_folder(request, finish)
            || (finish.scripted && self.conditions.is_real));
        is_usable.then(|| Finish { address: request.address.clone(), ..self.as_reused(finish) })
    }

    /// Returns whether a `finally` of the parent has run a command that may have changed something.
    pub(crate) fn follows_cleanup(&self) -> bool {
        self.old.finally.has_cleanup()
    }

    /// Returns a writer that the forecast reuses, although such a command may have undone its work.
    pub(crate) fn undone_setup(&self, forecast: &Forecast) -> Option<UndoneSetup> {
        undone_setup(self, forecast)
    }

    fn entry_for(&mut self, request: &Request, machine: &Machine) -> Result<usize, RerunReason> {
        let digest = request.digest();
        let reason = match self.old.position(&request.address) {
            None => RerunReason::New,
            Some(index) => match self.check_in_place(index, request, &digest, machine) {
                Ok(()) => return Ok(index),
                // The user has asked for this call again, or it needs an outcome of its own in any case.
                Err(reason @ (RerunReason::Failed | RerunReason::Unfinished)) => return Err(reason),
                Err(reason) if self.after_from[index] => return Err(reason),
                Err(reason) => reason,
            },
        };
        self.moved_reader(request, &digest).ok_or(reason)
    }

    /// Fails unless the entry at a request's own address may answer it.
    fn check_in_place(
        &mut self,
        index: usize,
        request: &Request,
        digest: &Text,
        machine: &Machine,
    ) -> Result<(), RerunReason> {
        let entry = &self.old.entries[index];
        let may_succeed_now = entry.failed && entry.effort_limits != EffortLimits::of(request);
        if entry.digest != *digest || self.taken[index] || may_succeed_now {
            return Err(RerunReason::Changed);
        }
        self.check_usable(index)?;
        self.check_inputs(index, request)?;
        let item = self.old.entries[index].finish.as_ref().and_then(|finish| finish.item.as_ref());
        if item.is_some() && item != item_digest(machine, request).as_ref() {
            return Err(RerunReason::ItemChanged);
        }
        self.order.check_added(index, &request.address)?;
        if request.can_write() && request.tree.as_ref().is_some_and(|tree| self.own_trees.contains(tree)) {
            return Err(RerunReason::WorktreeChanged);
        }
        Ok(())
    }

    fn on_executed(&mut self, request: &Request) {
        match request.action {
            Action::Open => self.own_trees.extend([request.address.clone()]),
            _ => self.own_trees.extend(request.tree.clone().filter(|_| request.can_write())),
        }
    }

    fn is_undone(&self, writer: &Address) -> bool {
        self.project_state.as_ref().is_some_and(|ProjectState { undone, .. }| {
            let mut around = std::iter::successors(Some(writer.clone()), Address::parent);
            around.any(|it| undone.contains(&it)) || writer.instances().any(|(_, item)| undone.contains(&item))
        })
    }

    /// Returns a read-only call that made the same request at another address.
    fn moved_reader(&mut self, request: &Request, digest: &Text) -> Option<usize> {
        let key = self.reader_key(request, digest)?;
        // Each candidate is dropped once it is found to be useless, which keeps the search linear.
        while let Some(index) = self.readers.get_mut(&key)?.pop_front() {
            if !self.taken[index]
                && self.order.check_added(index, &request.address).is_ok()
                && self.check_inputs(index, request).is_ok()
            {
                return Some(index);
            }
        }
        None
    }

    fn reader_key(&self, request: &Request, digest: &Text) -> Option<(Text, Text)> {
        let environment = &self.project_state.as_ref()?.environment;
        Some((self.reader_keys.key(request, digest)?, environment.digest(request)?))
    }

    /// Fails if the entry can answer no request of this fork.
    fn check_usable(&self, index: usize) -> Result<(), RerunReason> {
        let (entry, conditions) = (&self.old.entries[index], &self.conditions);
        Err(match &entry.finish {
            None => RerunReason::Unfinished,
            Some(finish) if finish.scripted && conditions.is_real => RerunReason::Scripted,
            _ if self.after_from[index] => RerunReason::From,
            _ if entry.absorbed && conditions.retry_failed => RerunReason::Failed,
            _ if self.is_undone(&entry.address) => RerunReason::Undone,
            _ if entry.role == Role::Question && conditions.input_changed => RerunReason::AnsweredForOtherInput,
            _ => return Ok(()),
        })
    }

    /// Fails if the request has other inputs than the entry. An entry that records none is not compared.
    fn check_inputs(&mut self, index: usize, request: &Request) -> Result<(), RerunReason> {
        let finish = self.old.entries[index].finish.as_ref();
        if finish.is_some_and(|finish| self.names_other_folder(request, finish)) {
            return Err(RerunReason::OtherPlanDir);
        }
        let recorded = finish.and_then(|finish| finish.inputs.as_ref());
        let (Some(recorded), Some(ProjectState { environment, files, .. })) = (recorded, &mut self.project_state)
        else {
            return Ok(());
        };
        if environment.digest(request).as_ref() != Some(&recorded.digest) {
            return Err(RerunReason::EnvironmentChanged);
        }
        if files.are_unchanged(request, &recorded.files) { Ok(()) } else { Err(RerunReason::ContextChanged) }
    }

    /// Returns whether a `PLAN_DIR` in the request or in its earlier outcome now stands for another folder.
    fn names_other_folder(&self, request: &Request, finish: &Finish) -> bool {
        let differs =
            |state: &ProjectState| state.environment.folders_digest(request, &finish.outcome) != finish.folders;
        finish.folders.is_some() && self.project_state.as_ref().is_some_and(differs)
    }

    /// Returns an entry's outcome, marked with the run that executed it.
    fn copy_of(&self, index: usize) -> Option<Finish> {
        self.old.entries[index].finish.as_ref().map(|finish| self.as_reused(finish))
    }

    /// Returns a copy of an outcome that names the run which executed it.
    fn as_reused(&self, finish: &Finish) -> Finish {
        Finish { reused: finish.reused.clone().or_else(|| Some(self.parent.clone())), ..finish.clone() }
    }

    /// Returns the next request that can be answered, with the outcome to reuse.
    pub(crate) fn take(&mut self, at: Time) -> Option<Reused> {
        if let Some((request, finish)) = self.matched_in_finally.pop_front() {
            return Some(Reused { request, finish: Finish { at, ..finish }, source: self.old.folder.clone() });
        }
        let (&finish_order, _) =
            self.matched.iter().find(|(_, (index, _))| self.order.check_missing(*index).is_ok())?;
        let (index, request) = self.matched.remove(&finish_order)?;
        let (entry, mut finish) = (&self.old.entries[index], Finish { at, ..self.copy_of(index)? });
        if entry.address != request.address {
            finish.address = request.address.clone();
            finish.digest = request.digest();
        }
        self.delivering = Some(index);
        Some(Reused { request, finish, source: entry.folder.clone() })
    }

    /// Releases a held request for execution. Call this once nothing else can happen that would make it reusable.
    pub(crate) fn release_held(&mut self) -> Option<(Arc<Request>, RerunReason)> {
        let (_, (index, request)) = self.matched.pop_first()?;
        self.taken[index] = false;
        if let Some(candidates) = self.candidates_with(index) {
            candidates.push_front(index);
        }
        self.on_executed(&request);
        Some((request, self.order.check_missing(index).err().unwrap_or(RerunReason::Changed)))
    }

    /// Returns the parent's writers that have not been reused, although their changes are still in the files.
    pub(super) fn dropped_writers(&self) -> impl Iterator<Item = &Address> {
        self.order.missing_writers().filter(|writer| !self.is_undone(writer))
    }

    /// Extends the recording of the observed run as if that run had continued and copied every outcome that it could.
    pub fn extend_recording(mut self, recording: &mut Recording, program: &Program) {
        let (old, mut left) = (self.old.clone(), Vec::new());
        for (index, entry) in old.finished() {
            let differs = |own: &Recorded| own.finish.is_some() || own.digest != entry.digest;
            if !self.taken[index]
                && !recording.get(&entry.address).is_some_and(differs)
                && self.check_usable(index).is_ok()
                && self.order.check_added(index, &entry.address).is_ok()
                && self.order.check_missing(index).is_ok()
            {
                self.order.on_kept(index);
                left.push(index);
            }
        }
        // `--from` looks a request's step up in the fork's program.
        let steps: FxHashMap<_, _> = (0..).zip(&program.steps).map(|(id, step)| (&step.name, StepId(id))).collect();
        recording.append(left.iter().map(|&index| {
            let entry = &old.entries[index];
            let step = self.program.steps.get(entry.step.index()).and_then(|step| steps.get(&step.name));
            Recorded {
                step: step.copied().unwrap_or(StepId(0)),
                finish: self.copy_of(index),
                next_started: left.partition_point(|&other| other < entry.next_started),
                ..entry.clone()
            }
        }));
    }

    /// Returns the entry that an outcome in the fork's journal was copied from.
    fn origin_of(&mut self, request: &Request, finish: &Finish) -> Option<usize> {
        let is_origin = |index: &usize| {
            let earlier = self.old.entries[*index].finish.as_ref();
            !self.taken[*index] && earlier.is_some_and(|earlier| earlier.outcome == finish.outcome)
        };
        let in_place = self.old.position(&request.address).filter(is_origin);
        if let Some(index) = in_place.filter(|&index| self.old.entries[index].digest == finish.digest) {
            return Some(index);
        }
        let key = (self.reader_keys.key(request, &finish.digest)?, finish.inputs.as_ref()?.digest.clone());
        let candidates = self.readers.get_mut(&key)?;
        while candidates.pop_front_if(|index| self.taken[*index]).is_some() {}
        candidates.iter().copied().find(is_origin)
    }

    /// Returns the entry of a merge that the fork has applied again with the same change, which restores the files
    /// that the later outcomes saw.
    fn repeated_merge(&self, request: &Request, finish: &Finish) -> Option<usize> {
        let index = self.old.position(&request.address)?;
        let entry = &self.old.entries[index];
        let is_same = entry.role == Role::Merge && entry.digest == finish.digest && !entry.failed;
        let follows_the_same =
            || self.order.check_added(index, &request.address).is_ok() && self.order.check_missing(index).is_ok();
        (is_same && entry.finish.is_some() && matches!(finish.outcome, Outcome::Done(_)) && follows_the_same())
            .then_some(index)
    }

    fn on_finished(&mut self, request: &Request, finish: &Finish) {
        let index = match finish.reused {
            Some(_) => self.delivering.take().or_else(|| self.origin_of(request, finish)),
            None => {
                self.on_executed(request);
                self.repeated_merge(request, finish)
            }
        };
        if let Some(index) = index {
            self.taken[index] = true;
        }
        match index.filter(|&index| self.old.entries[index].address == request.address) {
            Some(index) => self.order.on_kept(index),
            None => self.order.on_added(&request.address, Role::of(request)),
        }
    }
}

impl Observer for Reuse {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        if let RunEvent::Finished(request, finish) = event {
            self.reused_plans.on_finished(&self.old.finally, request, finish);
        }
        match event {
            _ if event.is_in_finally() => {}
            RunEvent::Notice(Notice { note: Note::DependenciesMet, address, value, .. }) => {
                let indices = value.as_list().unwrap_or_default().iter().filter_map(Value::as_u64);
                self.order.on_dependencies_met(address, indices);
            }
            RunEvent::Started(request) => self.reader_keys.on_started(request),
            RunEvent::Finished(request, finish) if finish.is_final() => self.on_finished(request, finish),
            _ => {}
        }
    }
}
