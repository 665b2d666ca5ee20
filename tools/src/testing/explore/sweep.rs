//! Covers the branches that end a run, in a single pass through the plan.
//!
//! A run can take only one such branch, so running from the start for each of them would take quadratic time. The sweep
//! instead clones the machine at each request and tries the other replies on the clones.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use planc_prover::mock::Start;
use planc_vm::{Effect, End, Event, Machine, Pc, Request, Status};

use super::fault::plan_error;
use super::targets::{PathTree, is_checkpoint};
use crate::testing::generate::{Occurrences, ReplyGenerator, Scenario, ScopedConstraint, Tracer, ValueSource};

/// The number of requests for which a reply is repeated, to see whether that uses up a loop.
const MAX_REPEATED_REQUESTS: usize = 256;

#[derive(Default)]
pub struct Sweep {
    /// The scenario of the longest route that the sweep found.
    pub scenario: Scenario,
    /// The exits along that route.
    pub exits: Vec<EarlyExit>,
}

/// A reply that ends the run without an error, either immediately or when it is repeated.
pub struct EarlyExit {
    /// The constraints to add to the sweep's scenario to get this reply.
    pub constraints: Vec<ScopedConstraint>,
    pub reached: Vec<Pc>,
}

/// A run in progress, after the machine has handled an event.
#[derive(Clone)]
struct RunState {
    machine: Machine,
    pending: VecDeque<Arc<Request>>,
    /// The instructions that the latest event led to.
    reached: Vec<Pc>,
    end: Option<End>,
}

impl RunState {
    fn after(event: Event, mut machine: Machine, mut pending: VecDeque<Arc<Request>>) -> Option<Self> {
        let mut reached = Vec::new();
        let mut end = None;
        for effect in machine.step_without_journal(event).ok()? {
            match effect {
                Effect::Request(request) => {
                    reached.push(request.pc);
                    pending.push_back(request);
                }
                Effect::Notice(notice) => reached.push(notice.pc),
                Effect::End(ended) => end = Some(ended),
            }
        }
        Some(Self { machine, pending, reached, end })
    }
}

/// The constraints on one reply, and the state that this reply leads to.
#[derive(Clone)]
struct Branch {
    constraints: Vec<ScopedConstraint>,
    state: RunState,
}

pub fn sweep(tracer: &Tracer, generator: &mut ReplyGenerator, start: Start, max_requests: usize) -> Sweep {
    let mut sweep = Sweep::default();
    let mut occurrences = Occurrences::default();
    let event = generator.start(&sweep.scenario, start).event();
    let mut next = RunState::after(event, Machine::new(generator.program.clone()), VecDeque::new());
    for _ in 0..max_requests {
        let Some(mut state) = next.filter(|state| state.end.is_none()) else { break };
        let Some(request) = state.pending.pop_front() else { break };
        let occurrence = occurrences.next(request.pc);
        // Other replies are tried only at the first request of an instruction, and only while nothing else is pending.
        if occurrence > 0 || !state.pending.is_empty() {
            let event = answer(generator, &request, &[], occurrence);
            next = event.and_then(|event| RunState::after(event, state.machine, state.pending));
            continue;
        }
        let (mut continuing, mut can_finish) = (Vec::new(), false);
        for branch in branches(tracer, generator, &state.machine, &request) {
            match &branch.state.end {
                None => continuing.push(branch),
                Some(end) if plan_error(end).is_some() => {}
                Some(end) => {
                    can_finish |= end.status == Status::Done;
                    sweep.exits.push(EarlyExit { constraints: branch.constraints, reached: branch.state.reached })
                }
            }
        }
        let only_repeats = |branch: &Branch| branch.state.pending.iter().all(|next| occurrences.has_seen(next.pc));
        let Some(best) = (0..continuing.len()).min_by_key(|&index| only_repeats(&continuing[index])) else { break };
        let chosen = continuing.swap_remove(best);
        let exits =
            continuing.into_iter().filter_map(|other| repeat_to_failure(generator, other, &chosen.state.pending));
        sweep.exits.extend(exits);
        // In a loop at the end of the plan, the only reply that continues is the one that repeats it.
        if can_finish {
            sweep.exits.extend(repeat_to_failure(generator, chosen.clone(), &VecDeque::new()));
        }
        sweep.scenario.extend(chosen.constraints);
        next = Some(chosen.state);
    }
    sweep
}

/// Keeps giving a branch's reply, and returns an exit if the run fails before it makes one of the requests in `route`.
fn repeat_to_failure(
    generator: &mut ReplyGenerator,
    branch: Branch,
    route: &VecDeque<Arc<Request>>,
) -> Option<EarlyExit> {
    let Branch { mut constraints, mut state } = branch;
    constraints.iter_mut().for_each(|constraint| constraint.occurrences = 0..usize::MAX);
    let mut reached = std::mem::take(&mut state.reached);
    for _ in 0..MAX_REPEATED_REQUESTS {
        let request = state.pending.pop_front().filter(|own| route.iter().all(|next| next.pc != own.pc))?;
        state = RunState::after(answer(generator, &request, &constraints, 0)?, state.machine, state.pending)?;
        reached.append(&mut state.reached);
        if let Some(end) = &state.end {
            let is_exit = end.status == Status::Failed && plan_error(end).is_none();
            return is_exit.then_some(EarlyExit { constraints, reached });
        }
    }
    None
}

/// Tries the baseline reply on a clone of the machine, and then each reply that should lead somewhere else.
fn branches(tracer: &Tracer, generator: &mut ReplyGenerator, machine: &Machine, request: &Request) -> Vec<Branch> {
    let mut branch = |constraints: Vec<ScopedConstraint>| {
        let event = answer(generator, request, &constraints, 0)?;
        Some(Branch { constraints, state: RunState::after(event, machine.clone(), VecDeque::new())? })
    };
    let Some(baseline) = branch(Vec::new()) else { return Vec::new() };
    let others = deviations(tracer, request.pc, &baseline.state.reached);
    std::iter::once(baseline).chain(others.into_iter().filter_map(branch)).collect()
}

fn answer(
    generator: &mut ReplyGenerator,
    request: &Request,
    constraints: &[ScopedConstraint],
    occurrence: usize,
) -> Option<Event> {
    let mut scenario = Scenario::default();
    scenario.extend(constraints.iter().cloned());
    Some(generator.respond(request, &scenario, occurrence).ok()?.event(request))
}

/// Returns constraints on one request that lead to each neighbouring checkpoint which the baseline reply did not reach.
fn deviations(tracer: &Tracer, request: Pc, reached: &[Pc]) -> Vec<Vec<ScopedConstraint>> {
    let program = tracer.program;
    let reached: BTreeSet<Pc> = reached.iter().copied().collect();
    let notes = reached.iter().filter(|pc| is_checkpoint(program, **pc) && program.code[pc.index()].awaits().is_none());
    let mut found = Vec::new();
    for tree in notes.chain([&request]).map(|root| PathTree::new(program, Some(*root))) {
        for (index, _) in tree.nodes().filter(|(_, pc)| is_checkpoint(program, *pc) && !reached.contains(pc)) {
            let mut alternatives = tree.path_condition(index, tracer).0.into_iter();
            let source = ValueSource::Request(request);
            if let Some(all) = alternatives.find(|all| !all.is_empty() && all.iter().all(|one| one.source == source)) {
                found.push(
                    all.into_iter().map(|constraint| ScopedConstraint { constraint, occurrences: 0..1 }).collect(),
                );
            }
        }
    }
    found
}
