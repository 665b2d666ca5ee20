//! Finds the first point at which an edited plan would diverge from a recorded run.

use std::collections::{BTreeMap, VecDeque};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use planc_vm::{
    Address, Cause, Effect, End, Event, Limits, Machine, Note, Notice, Program, Request, Status, StepError, Text,
    Value, Verified,
};
use rustc_hash::FxHashMap;

use crate::journal::Finish;
use crate::{History, Replay};

#[derive(Debug)]
pub enum Difference {
    /// The run and the plan make different requests at the same address. `old` is the index of the history's entry.
    Request {
        old: usize,
        new: Arc<Request>,
    },
    /// The run never made this request. `instead` is the request that it made next.
    Added {
        new: Arc<Request>,
        instead: Option<Arc<Request>>,
    },
    /// The plan would not make this request.
    Dropped(Arc<Request>),
    Route {
        old: Box<Notice>,
        new: Box<Notice>,
    },
    End {
        old: Box<End>,
        new: Box<End>,
    },
}

type DecisionKey = (Address, Text, Discriminant<Note>);

fn decision_key(notice: &Notice, program: &Program) -> Option<DecisionKey> {
    let decides =
        matches!(notice.note, Note::Route { .. } | Note::Branch { .. } | Note::Guard { .. } | Note::Merging { .. });
    let step = program.steps.get(notice.step.index()).filter(|_| decides)?;
    Some((notice.address.clone(), step.name.clone(), discriminant(&notice.note)))
}

struct Comparison<'a> {
    old: &'a History,
    program: &'a Verified,
    decisions: FxHashMap<DecisionKey, VecDeque<&'a Notice>>,
    /// The recorded outcomes that the new plan has requested but not yet received, in their original order.
    due: BTreeMap<usize, &'a Finish>,
    /// For each recorded request, whether the new plan has made it or need not make it.
    asked: Vec<bool>,
    end: Option<End>,
}

/// Feeds the outcomes of a run, which `replay` has played into `old`, to another program with these `args`.
pub fn first_difference(
    replay: &Replay,
    old: &History,
    program: &Verified,
    args: Value,
) -> Result<Option<Difference>, StepError> {
    let mut decisions: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
    for (_, _, notice) in &old.notices {
        if let Some(key) = decision_key(notice, &replay.program) {
            decisions.entry(key).or_default().push_back(notice);
        }
    }
    let skips_finally = !compares_finally(replay, old);
    let asked = old.entries.iter().map(|entry| skips_finally && entry.request.in_finally).collect();
    Comparison { old, program, decisions, due: BTreeMap::new(), asked, end: None }.run(
        replay,
        replay.header().input.clone(),
        args,
    )
}

/// What a `finally` does depends on when and why the run ended, and a comparison reproduces no stop. It therefore
/// covers `finally` only for a run that reached its end in one go.
fn compares_finally(replay: &Replay, old: &History) -> bool {
    !old.was_resumed && replay.machine.halted().is_none()
}

impl Comparison<'_> {
    fn run(mut self, replay: &Replay, input: Text, args: Value) -> Result<Option<Difference>, StepError> {
        // If the run was cut short, requests beyond its end do not count as a difference.
        let mut whole =
            replay.end.as_ref().filter(|end| !matches!(end.status, Status::Stopped(_) | Status::Waiting(_)));
        let limits = Limits { max_cost: None, max_agents: u64::MAX, ..replay.limits };
        let mut machine = Machine::new(self.program.clone()).with_run_id(replay.header().id.as_str().into());
        if !compares_finally(replay, self.old) {
            machine = machine.without_finally();
            let is_in_finally = |cause: &Cause| {
                let mut requests = self.old.entries.iter().map(|entry| &entry.request);
                requests.any(|request| request.in_finally && request.address.starts_with(&cause.address))
            };
            whole = whole.filter(|end| !end.cause.as_ref().is_some_and(is_in_finally));
        }
        let mut next = Some(Event::Start { input, args, limits });
        while let Some(event) = next {
            let just_resumed = matches!(event, Event::Resume { .. });
            for effect in machine.step_without_journal(event)? {
                if let Err(difference) = self.compare(replay.folders.expand_effect(effect), whole.is_some()) {
                    return Ok(Some(difference));
                }
            }
            next = self.due.pop_first().map(|(_, finish)| finish.clone().into());
            if next.is_none() && !just_resumed && self.was_resumed_here() {
                (next, self.end) = (Some(Event::Resume { limits }), None);
            }
        }
        Ok(self.compare_ends(whole).err())
    }

    /// Reports the most informative difference: a new failure, or else a dropped request, or else another result.
    fn compare_ends(&self, old: Option<&End>) -> Result<(), Difference> {
        let differs =
            |(old, new): &(&End, &End)| old.status != new.status || old.output.to_string() != new.output.to_string();
        match (old.zip(self.end.as_ref()).filter(differs), self.first_unasked()) {
            (Some((old, new)), dropped) if dropped.is_none() || new.status == Status::Failed => {
                Err(Difference::End { old: old.clone().into(), new: new.clone().into() })
            }
            (_, dropped) => dropped.map_or(Ok(()), |dropped| Err(Difference::Dropped(dropped))),
        }
    }

    /// Returns whether the run was resumed after the failure at which the new plan has stopped.
    fn was_resumed_here(&self) -> bool {
        let failed = self.end.as_ref().is_some_and(|end| end.status == Status::Failed);
        failed && self.first_unasked().is_some_and(|next| next.address.first_attempt() != next.address)
    }

    fn first_unasked(&self) -> Option<Arc<Request>> {
        let mut entries = self.old.entries.iter().zip(&self.asked);
        entries
            .find(|(entry, asked)| !**asked && entry.final_outcome().is_some())
            .map(|(entry, _)| entry.request.clone())
    }

    fn compare(&mut self, effect: Effect, whole: bool) -> Result<(), Difference> {
        match effect {
            Effect::Request(new) => {
                let Some(index) = self.old.position(&new.address) else {
                    let instead = self.first_unasked();
                    return if whole || instead.is_some() { Err(Difference::Added { new, instead }) } else { Ok(()) };
                };
                let entry = &self.old.entries[index];
                if entry.digest != new.digest() {
                    return Err(Difference::Request { old: index, new });
                }
                self.asked[index] = true;
                self.due.extend(entry.final_outcome().map(|finish| (entry.finish_order, finish)));
            }
            Effect::Notice(new) => {
                let old = decision_key(&new, self.program).and_then(|key| self.decisions.get_mut(&key)?.pop_front());
                if let Some(old) = old.filter(|old| old.note != new.note) {
                    return Err(Difference::Route { old: old.clone().into(), new: new.into() });
                }
            }
            Effect::End(end) => self.end = Some(end),
        }
        Ok(())
    }
}
