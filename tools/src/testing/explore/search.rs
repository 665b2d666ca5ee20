//! A coverage-guided search over scenarios, in the style of concolic testing.
//!
//! A run that reaches new instructions becomes a base for later runs. For each checkpoint that it passed, the search
//! queues candidates, which are constraints that should lead somewhere new from there. Each later run applies as many
//! independent candidates as it can, so a thousand branches in sequence need no more runs than one branch does.
//!
//! When the queue is empty, the search varies the generator's options, and then it combines candidates at random.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use planc_prover::mock::{Response, Start, Trace, TraceEntry, run_mocked};
use planc_vm::{Halt, Outcome, Pc, Program, Request, Status};

use super::candidate::{Candidate, Goal};
use super::fault::{Fault, Trigger, plan_error, record_fault};
use super::sweep::sweep;
use super::targets::{PathTree, counterexamples, is_checkpoint, max_choices, tolerated_requests};
use crate::testing::coverage::{Coverage, PointKind, point_at};
use crate::testing::generate::{
    Alternatives, Constraint, GenOptions, Occurrences, Predicate, ReplyGenerator, Rng, Scenario, ScopedConstraint,
    Tracer, ValueSource,
};

/// The number of base runs for which candidates are queued at one checkpoint.
const MAX_BASES: u8 = 3;
/// A candidate that has missed its checkpoint this often is run alone.
const MAX_MISSES: u8 = 2;
const LONG_LIST: usize = 12;
/// The limit on the work of the whole search. One unit of work is a run, a request or a notice.
const MAX_WORK: usize = 5_000_000;
/// The work that may go into varying the generator's options.
const OPTIONS_WORK: usize = 50_000;
/// The work that may go into random combinations.
const RANDOM_WORK: usize = 30_000;
/// A sweep clones the machine often, so it starts only after this much work for each instruction of the program.
const SWEEP_THRESHOLD: usize = 10;
/// The number of random runs for each coverage point that has not been reached.
const RANDOM_RUNS: usize = 64;
/// One run may make this many requests, plus one for each instruction of the program.
const MAX_REQUESTS: usize = 20_000;

/// The result of exploring a plan.
#[derive(Clone, Debug)]
pub struct Exploration {
    pub runs: usize,
    pub coverage: Coverage,
    /// There is at most one fault for each place in the plan.
    pub faults: Vec<Fault>,
    /// Whether the search stopped at its limit on work, before it had tried everything.
    pub hit_work_limit: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objective {
    /// Reach every checkpoint and find every fault.
    FullCoverage,
    /// Find one run that ends as `done`, with the given input and on the happy path.
    Done,
}

/// An earlier run that candidates extend.
struct BaseRun {
    /// The exits of a sweep share one scenario and differ only in `extra`.
    shared: Rc<Scenario>,
    extra: Vec<ScopedConstraint>,
    had_error: bool,
}

impl BaseRun {
    fn scenario(&self) -> Scenario {
        let mut scenario = Scenario::clone(&self.shared);
        scenario.extend(self.extra.iter().cloned());
        scenario
    }
}

pub struct Search<'a, 'p> {
    program: &'p Program,
    tracer: &'a Tracer<'p>,
    generator: &'a mut ReplyGenerator,
    start: Start,
    objective: Objective,
    result: Exploration,
    done_scenario: Option<Scenario>,
    bases: Vec<BaseRun>,
    queue: VecDeque<Candidate>,
    /// Every candidate so far whose goal is to reach something. The random phase draws from these.
    reach_candidates: Vec<Candidate>,
    /// The number of base runs that have been extended at each checkpoint.
    extensions: BTreeMap<Option<Pc>, u8>,
    /// The requests whose failure a fork tolerates, until a candidate to fail them is queued.
    requests_to_fail: BTreeSet<Pc>,
    /// The instructions whose counterexamples have been queued.
    challenged: BTreeSet<Pc>,
    /// The number of the latest run that reached each instruction.
    last_reached: Vec<usize>,
    work: usize,
    may_sweep: bool,
}

impl<'a, 'p> Search<'a, 'p> {
    pub fn new(tracer: &'a Tracer<'p>, generator: &'a mut ReplyGenerator, start: Start, objective: Objective) -> Self {
        let program = tracer.program;
        let is_full = objective == Objective::FullCoverage;
        Self {
            program,
            tracer,
            generator,
            start,
            objective,
            result: Exploration {
                runs: 0,
                coverage: Coverage::new(program),
                faults: Vec::new(),
                hit_work_limit: false,
            },
            done_scenario: None,
            bases: Vec::new(),
            queue: VecDeque::new(),
            reach_candidates: Vec::new(),
            extensions: BTreeMap::new(),
            requests_to_fail: if is_full { tolerated_requests(program) } else { BTreeSet::new() },
            challenged: BTreeSet::new(),
            last_reached: vec![0; program.code.len()],
            work: 0,
            may_sweep: is_full,
        }
    }

    /// Returns what the search found. For [`Objective::Done`], that includes the scenario of a run that was done.
    pub fn run(mut self) -> (Exploration, Option<Scenario>) {
        self.evaluate(Scenario::default(), None);
        self.drain_queue();
        self.vary_options();
        self.combine_at_random();
        self.result.hit_work_limit = self.work > MAX_WORK;
        (self.result, self.done_scenario)
    }

    fn is_finished(&self) -> bool {
        self.done_scenario.is_some() || self.work > MAX_WORK
    }

    fn is_needed(&self, candidate: &Candidate) -> bool {
        !matches!(candidate.goal, Goal::Reach(target) if self.result.coverage.has(target))
    }

    fn max_requests(&self) -> usize {
        MAX_REQUESTS + self.program.code.len()
    }

    fn drain_queue(&mut self) {
        while let Some(batch) = self.next_batch() {
            let base = &self.bases[batch[0].base];
            // If the base run already ended in an error, a new error may have that cause instead.
            let trigger = batch[0].trigger().filter(|trigger| *trigger != Trigger::Reply || !base.had_error);
            let mut scenario = base.scenario();
            scenario.extend(batch.iter().flat_map(Candidate::constraints));
            let was_done = self.evaluate(scenario, trigger);
            self.requeue(batch, was_done);
            if self.may_sweep && self.work > SWEEP_THRESHOLD * self.program.code.len() {
                self.may_sweep = false;
                self.sweep();
            }
        }
    }

    /// Takes the first candidate, and all others with its base run that share no source or checkpoint with the batch.
    fn next_batch(&mut self) -> Option<Vec<Candidate>> {
        let mut batch = Vec::<Candidate>::new();
        let mut sources = BTreeSet::new();
        let mut checkpoints = BTreeSet::new();
        for candidate in std::mem::take(&mut self.queue) {
            if !self.is_needed(&candidate) {
                continue;
            }
            let is_compatible = batch.first().is_none_or(|first| {
                first.trigger() == candidate.trigger() && first.base == candidate.base && first.misses < MAX_MISSES
            });
            let is_independent = || candidate.alternative().iter().all(|one| !sources.contains(&one.source));
            if is_compatible && is_independent() && checkpoints.insert(candidate.checkpoint) {
                sources.extend(candidate.alternative().iter().map(|constraint| constraint.source));
                batch.push(candidate);
            } else {
                self.queue.push_back(candidate);
            }
        }
        (!batch.is_empty() && !self.is_finished()).then_some(batch)
    }

    /// Advances each candidate that the latest run put to the test, and queues the others again as they are.
    fn requeue(&mut self, batch: Vec<Candidate>, was_done: bool) {
        let was_alone = batch.len() == 1;
        for (index, candidate) in batch.into_iter().enumerate() {
            let passed = candidate.checkpoint.is_none_or(|pc| self.last_reached[pc.index()] == self.result.runs);
            // A run that ends early is not counted against the candidates whose checkpoints lay beyond its end.
            let misses = candidate.misses + u8::from(was_done || index == 0);
            if passed || was_alone || misses > MAX_MISSES {
                self.queue.extend(candidate.advance());
            } else {
                self.queue.push_back(Candidate { misses, ..candidate });
            }
        }
    }

    fn sweep(&mut self) {
        let max_requests = self.max_requests();
        let sweep = sweep(self.tracer, self.generator, self.start.clone(), max_requests);
        self.evaluate(sweep.scenario.clone(), None);
        let shared = Rc::new(sweep.scenario);
        for mut exit in sweep.exits {
            exit.reached.retain(|pc| self.result.coverage.insert(*pc) && is_checkpoint(self.program, *pc));
            if !exit.reached.is_empty() {
                self.bases.push(BaseRun { shared: shared.clone(), extra: exit.constraints, had_error: false });
                for checkpoint in exit.reached {
                    self.extend_from(Some(checkpoint));
                }
            }
        }
    }

    /// Repeats the base runs with distinct replies, empty lists, long lists, and each value of each `enum`.
    fn vary_options(&mut self) {
        let default = GenOptions::default();
        let mut variations = vec![GenOptions { distinct: true, ..default }];
        variations.extend([0, LONG_LIST].map(|length| GenOptions { list_length: Some(length), ..default }));
        variations.extend((1..max_choices(self.program)).map(|choice| GenOptions { choice, ..default }));
        let work_limit = self.work + OPTIONS_WORK;
        for base in 0..self.bases.len() {
            for &options in &variations {
                if self.is_finished() || (base > 0 && self.work > work_limit) {
                    return;
                }
                let mut scenario = self.bases[base].scenario();
                scenario.options = options;
                self.evaluate(scenario, None);
                self.drain_queue();
            }
        }
    }

    /// Targets the points that depend on the route taken before them, by adding a few random candidates to their own.
    fn combine_at_random(&mut self) {
        let rng = Rng::new(0);
        let work_limit = self.work + RANDOM_WORK;
        let program = self.program;
        let is_point = |one: &Candidate| matches!(one.goal, Goal::Reach(pc) if point_at(program, pc).is_some());
        let mut runs = 0;
        while !self.is_finished() && self.work < work_limit {
            let open: Vec<_> =
                self.reach_candidates.iter().filter(|one| self.is_needed(one) && is_point(one)).collect();
            runs += 1;
            if runs > RANDOM_RUNS * open.iter().map(|candidate| candidate.goal).collect::<BTreeSet<_>>().len() {
                return;
            }
            let (Some(&target), Some(base)) = (rng.pick(&open), rng.pick(&self.bases)) else { return };
            let mut scenario = base.scenario();
            // Half of the runs get the seed 0, which keeps the generator's default choices.
            scenario.options.seed = (rng.below(2) * rng.below(1 << 30)) as u64;
            let others = (0..rng.below(4)).filter_map(|_| rng.pick(&self.reach_candidates));
            for candidate in others.chain([target]) {
                let variant = rng.below(candidate.variant_count());
                scenario.extend(Candidate { variant, ..candidate.clone() }.constraints());
            }
            self.evaluate(scenario, None);
            self.drain_queue();
        }
    }

    /// Runs a scenario, records what it found, and returns whether the run was done.
    ///
    /// `trigger` is what an error in this run would be attributed to, if that is known.
    fn evaluate(&mut self, scenario: Scenario, trigger: Option<Trigger>) -> bool {
        self.result.runs += 1;
        self.work += 1;
        let Some(run) = self.execute(&scenario) else { return false };
        self.work += run.entries.len();
        record_fault(&mut self.result.faults, &run, trigger);
        let is_done = run.end.status == Status::Done;
        if is_done && self.objective == Objective::Done {
            self.done_scenario = Some(scenario);
            return true;
        }
        let mut checkpoints = vec![None];
        for pc in run.entries.iter().map(TraceEntry::pc) {
            let is_first = std::mem::replace(&mut self.last_reached[pc.index()], self.result.runs) != self.result.runs;
            if is_first && is_checkpoint(self.program, pc) {
                checkpoints.push(Some(pc));
            }
        }
        // Output that the real command may never print does not count as coverage.
        if trigger != Some(Trigger::Output) && (self.result.coverage.add(&run) || self.bases.is_empty()) {
            let had_error = plan_error(&run.end).is_some();
            self.bases.push(BaseRun { shared: scenario.into(), extra: Vec::new(), had_error });
            for checkpoint in checkpoints {
                self.extend_from(checkpoint);
            }
        }
        is_done
    }

    fn execute(&mut self, scenario: &Scenario) -> Option<Trace> {
        let start = match self.objective {
            Objective::Done => self.start.clone(),
            Objective::FullCoverage => self.generator.start(scenario, self.start.clone()),
        };
        let program = self.generator.program.clone();
        let mut occurrences = Occurrences::default();
        let mut requests_left = self.max_requests();
        let respond = |request: &Request| {
            requests_left = requests_left.saturating_sub(1);
            if requests_left == 0 {
                return Ok(Response::immediate(Outcome::Cut(Halt::Requested)));
            }
            self.generator.respond(request, scenario, occurrences.next(request.pc))
        };
        run_mocked(&program, start, respond).ok()
    }

    /// Queues the candidates that extend the newest base run beyond a checkpoint that it passed.
    fn extend_from(&mut self, checkpoint: Option<Pc>) {
        let extensions = self.extensions.entry(checkpoint).or_default();
        if *extensions >= MAX_BASES {
            return;
        }
        *extensions += 1;
        let tree = PathTree::new(self.program, checkpoint);
        for (index, pc) in tree.nodes() {
            if is_checkpoint(self.program, pc) && !self.result.coverage.has(pc) {
                self.enqueue(checkpoint, Goal::Reach(pc), tree.path_condition(index, self.tracer));
            }
            for counterexample in self.new_counterexamples(pc) {
                let has_no_failure = |all: &Vec<Constraint>| all.iter().all(|one| one.predicate != Predicate::Fails);
                let mut path =
                    tree.path_condition(index, self.tracer).0.into_iter().find(has_no_failure).unwrap_or_default();
                let goal = Goal::Violate(Trigger::of_counterexample(&counterexample, self.program));
                path.push(counterexample);
                self.enqueue(checkpoint, goal, Alternatives(vec![path]));
            }
        }
        if let Some(pc) = checkpoint.filter(|pc| self.requests_to_fail.remove(pc)) {
            self.enqueue(
                checkpoint,
                Goal::Fail,
                Alternatives::single(ValueSource::Request(pc), &[], &Predicate::Fails),
            );
        }
    }

    /// Returns the ways in which a valid reply can violate what an instruction assumes, unless it has done so before.
    fn new_counterexamples(&mut self, pc: Pc) -> Vec<Constraint> {
        let mut found = Vec::new();
        if self.objective == Objective::FullCoverage && self.challenged.insert(pc) {
            for counterexample in self.tracer.assumptions(pc).iter().flat_map(counterexamples) {
                if !found.contains(&counterexample) {
                    found.push(counterexample);
                }
            }
        }
        found.retain(|counterexample| self.generator.can_satisfy(counterexample));
        found
    }

    fn enqueue(&mut self, checkpoint: Option<Pc>, goal: Goal, Alternatives(mut alternatives): Alternatives) {
        if self.objective == Objective::Done {
            for alternative in &mut alternatives {
                alternative.retain(|constraint| constraint.is_on_request() && constraint.fits_happy_path(self.program));
            }
        }
        let is_possible = !alternatives.is_empty();
        alternatives.retain(|alternative| !alternative.is_empty());
        let is_edge = |pc| point_at(self.program, pc).is_some_and(|point| point.kind == PointKind::Edge);
        let candidate = |alternatives: Vec<_>| Candidate {
            base: self.bases.len() - 1,
            checkpoint,
            goal,
            alternatives: alternatives.into(),
            variant: 0,
            first_occurrence_first: matches!(goal, Goal::Reach(pc) if is_edge(pc)),
            misses: 0,
        };
        if !alternatives.is_empty() {
            let candidate = candidate(alternatives);
            if matches!(goal, Goal::Reach(_)) {
                self.reach_candidates.push(candidate.clone());
            }
            self.queue.push_back(candidate);
        } else if is_possible {
            // Without constraints the run would repeat its base, so only the random phase can reach this goal.
            self.reach_candidates.push(candidate(vec![Vec::new()]));
        }
    }
}
