//! The strategy that leads a run to a target, in a series of attempts.
//!
//! The first attempts follow an abstract run, each with the suggestions of the one before. An abstract run can be
//! impossible although the target is reachable, so the later attempts leave it at random, more and more often.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use planc_vm::{Instruction, Pc, Program, Spread};

use super::flow::{Flow, UNREACHABLE, after};
use super::scenario::Source;
use super::solver::{Hints, Requirement};
use super::steering::{Step, Suggestions};
use super::values::{Constraint, Rng};
use crate::{AbstractRun, Move, RequestEnding};

/// The largest number of attempts that use suggestions and make no random choice.
const MAX_EXACT_ATTEMPTS: usize = 6;
/// The random attempts take turns at these percentages of random decisions.
const NOISE: [usize; 4] = [10, 25, 50, 100];
/// A random fork has fewer items than this.
const RANDOM_ITEMS: usize = 4;

#[derive(Clone, Copy)]
enum Decision {
    Jumps(bool),
    Ends(RequestEnding),
    Items(Requirement),
}

/// The decisions at each instruction of each fiber, in order. A fiber is identified by its indexes.
type Script = BTreeMap<(Pc, Rc<[u64]>), VecDeque<Decision>>;

pub struct Pursuit {
    targets: Vec<Pc>,
    distances: Vec<u32>,
    script: Script,
    /// The decisions that the present attempt has yet to make.
    remaining: Script,
    /// The number of suggestions that were tried at each instruction, and the latest.
    suggestions: BTreeMap<Pc, (usize, Vec<(Source, Constraint)>)>,
    exact_attempts: usize,
    random_attempts: usize,
    may_fail_requests: bool,
    has_arrived: bool,
    rng: Rng,
}

impl Pursuit {
    pub fn new(program: &Program, flow: &Flow, targets: Vec<Pc>, run: Option<&AbstractRun>) -> Self {
        let script = run.map(|run| script(program, run)).unwrap_or_default();
        Self {
            distances: flow.distances_to(&targets),
            targets,
            remaining: script.clone(),
            script,
            suggestions: BTreeMap::new(),
            exact_attempts: 1,
            random_attempts: 0,
            may_fail_requests: true,
            has_arrived: false,
            rng: Rng::new(0),
        }
    }

    pub fn without_failures(self) -> Self {
        Self { may_fail_requests: false, ..self }
    }

    pub fn is_random(&self) -> bool {
        self.random_attempts > 0
    }

    pub fn has_arrived(&self) -> bool {
        self.has_arrived
    }

    /// Returns the seed for the replies of the present attempt.
    pub fn seed(&self) -> u64 {
        if (self.random_attempts / NOISE.len()).is_multiple_of(2) { 0 } else { self.random_attempts as u64 }
    }

    pub fn hints(&self) -> Hints {
        let mut hints = Hints::new();
        for (source, constraint) in self.suggestions.values().rev().flat_map(|(_, suggestion)| suggestion) {
            hints.entry(source.clone()).or_default().push(constraint.clone());
        }
        hints
    }

    /// Prepares the next attempt after one that has failed.
    pub fn retry(&mut self, suggestions: Suggestions) {
        (self.remaining, self.has_arrived) = (self.script.clone(), false);
        let mut has_news = false;
        for (pc, ways) in suggestions {
            let (tried, latest) = self.suggestions.entry(pc).or_default();
            has_news |= *tried < ways.len();
            *latest = ways.into_iter().nth(*tried).unwrap_or_default();
            *tried += 1;
        }
        if has_news && self.exact_attempts < MAX_EXACT_ATTEMPTS && !self.is_random() {
            self.exact_attempts += 1;
        } else {
            self.suggestions.clear();
            self.random_attempts += 1;
        }
    }

    /// Returns whether it has made the decision at this instruction.
    pub fn visit(&mut self, step: &mut Step) -> bool {
        self.has_arrived |= self.targets.contains(&step.pc);
        if self.has_arrived {
            return false;
        }
        // A loop that runs longer than the script repeats its last decisions.
        let decisions = self.remaining.get_mut(&(step.pc, step.indexes()));
        let planned = decisions.and_then(|all| if all.len() > 1 { all.pop_front() } else { all.front().copied() });
        let noise = if self.script.is_empty() { 100 } else { NOISE[self.random_attempts % NOISE.len()] };
        let is_random = self.is_random() && self.rng.below(100) < noise;
        if let Some(sides) = step.sides() {
            return self.branch(step, sides, planned, is_random);
        }
        match (planned, step.instruction) {
            (_, Instruction::Fork(_)) if is_random => step.ask(Requirement::Items(self.rng.below(RANDOM_ITEMS) as u64)),
            (_, Instruction::Call(_) | Instruction::Command(_) | Instruction::Worktree { .. }) if is_random => {
                match self.rng.below(32) {
                    0 if self.may_fail_requests => step.fail_step(),
                    1..8 if self.may_fail_requests => drop(step.fail_if_tolerated()),
                    _ => {}
                }
                true
            }
            (Some(Decision::Items(count)), _) => step.insist(count),
            (Some(Decision::Ends(ending)), _) => {
                step.end_with(ending);
                true
            }
            _ => false,
        }
    }

    fn branch(&self, step: &mut Step, sides: [Pc; 2], planned: Option<Decision>, is_random: bool) -> bool {
        let distances = sides.map(|side| self.distances[side.index()]);
        let nearer = sides[usize::from(distances[1] < distances[0])];
        let is_forced = distances[0] != distances[1] && (distances.contains(&UNREACHABLE) || distances.contains(&0));
        let side = match (planned, step.instruction) {
            (Some(Decision::Jumps(jumps)), &Instruction::Branch { to, .. })
                if !(is_random || self.is_random() && is_forced) =>
            {
                if jumps {
                    to
                } else {
                    after(step.pc)
                }
            }
            _ if is_forced => nearer,
            _ if is_random => sides[self.rng.below(2)],
            _ => return false,
        };
        let requirement = step.side(side);
        if self.is_random() {
            step.ask(requirement)
        } else {
            step.insist(requirement)
        };
        true
    }
}

fn script(program: &Program, run: &AbstractRun) -> Script {
    let mut script = Script::new();
    // These are the indexes of the current fiber and of its ancestors.
    let mut fibers: Vec<Rc<[u64]>> = Vec::new();
    for &next in &run.moves {
        let indexes = fibers.last().cloned().unwrap_or_default();
        let mut add = |pc, decision| script.entry((pc, indexes.clone())).or_default().push_back(decision);
        match next {
            Move::Decide { pc, jumps } => add(pc, Decision::Jumps(jumps)),
            Move::Request { pc, ending } => add(pc, Decision::Ends(ending)),
            Move::Execute(pc) if matches!(program.code[pc.index()], Instruction::Fork(_)) => {
                add(pc, Decision::Items(Requirement::MinItems(0)));
            }
            Move::ChildStarts { fork, lane, index } => {
                if let Some(items) = latest_items(&mut script, fork, &indexes) {
                    *items = Requirement::MinItems(least(*items).max(index + 1));
                }
                let spread =
                    if let Instruction::Fork(fork) = &program.code[fork.index()] { fork.lanes.get(lane) } else { None };
                let is_indexed =
                    spread.is_some_and(|lane| matches!(lane.spread, Spread::Copies { .. } | Spread::Items { .. }));
                fibers.push(indexes.iter().copied().chain(is_indexed.then_some(index)).collect());
            }
            Move::FinallyStarts { .. } => fibers.push(indexes),
            Move::ChildEnds(_) => drop(fibers.pop()),
            Move::Join { fork, .. } => {
                if let Some(items) = latest_items(&mut script, fork, &indexes) {
                    *items = Requirement::Items(least(*items));
                }
            }
            Move::Execute(_) | Move::Resume(_) => {}
        }
    }
    script
}

fn latest_items<'s>(script: &'s mut Script, fork: Pc, indexes: &Rc<[u64]>) -> Option<&'s mut Requirement> {
    if let Decision::Items(items) = script.get_mut(&(fork, indexes.clone()))?.back_mut()? { Some(items) } else { None }
}

fn least(items: Requirement) -> u64 {
    if let Requirement::MinItems(count) = items { count } else { 0 }
}
