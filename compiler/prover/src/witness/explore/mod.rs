//! Finds runs that cover a plan, proves the rest of it unreachable, and looks for replies that cause an error.
//!
//! A few greedy runs cover most of a plan. The prover then decides each point that is left, and its abstract runs are
//! followed. Every run also has its expressions challenged. Only what the machine does with a scenario counts.

mod challenge;
mod detour;
mod fault;
mod greedy;

use std::collections::BTreeSet;
use std::sync::Arc;

use planc_vm::{CauseKind, Instruction, Pc, Program, TurnSite, Verified, WorktreeOp};

use self::challenge::{Challenger, Suspicion};
use self::detour::play_detours;
pub use self::fault::{Fault, Trigger};
use self::fault::{MAX_FAULTS, count_faults, plan_error, record_fault};
use self::greedy::Greedy;
use super::confirm::default_start;
use super::flow::{Flow, is_failure_handled, pcs};
use super::pursuit::Pursuit;
use super::scenario::{Played, Scenario, play};
use super::solver::Hints;
use super::steering::{Setup, Step, Suggestions, steer};
use super::toward_done::TowardDone;
use super::values::Generator;
use crate::mock::{Start, Trace, TraceEntry};
use crate::{Goal, Prover, Verdict};

/// The limit on the work of the whole exploration.
const MAX_WORK: usize = 20_000_000;
/// One run may do this much work, and this much more for each instruction.
const RUN_WORK: (usize, usize) = (300_000, 200);
/// All random attempts share this much work.
const RANDOM_WORK: usize = 200_000;
/// The number of attempts to reach one point.
const MAX_ATTEMPTS: usize = 40;
/// Detours are played from this run on, if more than [`FEW_POINTS`] are left.
const FIRST_RUN_WITH_DETOURS: usize = 3;
const FEW_POINTS: usize = 32;
const MAX_FAILURE_RUNS: usize = 8;
/// The number of runs with random replies, which find errors that no precondition predicts.
const RANDOM_RUNS: u64 = 3;
/// The prover is not asked again after it has left this many questions undecided.
const MAX_UNDECIDED: usize = 32;

/// The result of exploring a plan.
#[derive(Clone, Debug)]
pub struct Explored {
    pub runs: usize,
    /// What is known about each point.
    pub points: Vec<Reach>,
    /// Each of these takes a point that no other does.
    pub cases: Vec<ExploredRun>,
    /// There is at most one fault for each place in the plan.
    pub faults: Vec<Fault>,
    /// Whether the search stopped at its limit on work, before it had tried everything.
    pub hit_work_limit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The case with this index takes the point.
    Case(usize),
    /// It is proved that no run takes the point.
    Unreachable,
    Undecided,
}

/// A run that the machine has executed. It is kept as its outcomes, most of which it may share with other runs.
#[derive(Clone, Debug)]
pub struct ExploredRun {
    changes: Scenario,
    shared: Arc<Scenario>,
    points: BTreeSet<usize>,
}

impl ExploredRun {
    /// Executes the run again.
    pub fn trace(&self, program: &Verified) -> Option<Trace> {
        let generator = Generator::new(program);
        generator.budget.set(MAX_WORK);
        Some(play(&generator, &default_start(&generator), &[&self.changes, &self.shared])?.trace)
    }
}

/// Explores a plan. A run takes a point if it makes a request or emits a notice at one of the point's instructions.
/// The same program always gives the same result.
pub fn explore(program: &Verified, points: &[Vec<Pc>]) -> Explored {
    let (generator, flow) = (Generator::new(program), Flow::new(program));
    let mut search = Search::new(&generator, &flow, points);
    generator.budget.set(MAX_WORK);
    search.cover_greedily();
    search.prolong_loops();
    search.inject_failures();
    search.decide_the_rest();
    search.vary_replies();
    search.finish(points.len())
}

struct Search<'a> {
    program: &'a Program,
    generator: &'a Generator,
    flow: &'a Flow<'a>,
    start: Start,
    greedy: Greedy<'a>,
    toward_done: TowardDone<'a>,
    prolongs_loops: bool,
    challenger: Challenger,
    /// The caller's points, followed by one for each instruction that fails the run with an error.
    points: Vec<Vec<Pc>>,
    point_at: Vec<Option<usize>>,
    /// The points that are neither taken nor proved unreachable.
    open: BTreeSet<usize>,
    unreachable: BTreeSet<usize>,
    cases: Vec<ExploredRun>,
    faults: Vec<Fault>,
    runs: usize,
}

impl<'a> Search<'a> {
    fn new(generator: &'a Generator, flow: &'a Flow<'a>, points: &[Vec<Pc>]) -> Self {
        let program = &*generator.program;
        let errors = pcs(program)
            .filter(|pc| matches!(program.code[pc.index()], Instruction::Fail { kind: CauseKind::Error, .. }));
        let points: Vec<_> = points.iter().cloned().chain(errors.map(|pc| vec![pc])).collect();
        let mut point_at = vec![None; program.code.len()];
        for (index, point) in points.iter().enumerate() {
            point.iter().for_each(|pc| point_at[pc.index()] = Some(index));
        }
        Self {
            program,
            generator,
            flow,
            start: default_start(generator),
            greedy: Greedy::new(flow),
            toward_done: TowardDone::new(program, flow, 1),
            prolongs_loops: false,
            challenger: Challenger::default(),
            open: (0..points.len()).collect(),
            points,
            point_at,
            unreachable: BTreeSet::new(),
            cases: Vec::new(),
            faults: Vec::new(),
            runs: 0,
        }
    }

    fn aim_at_open_points(&mut self) {
        self.generator.budget.charge(self.program.code.len() / 4);
        self.greedy.begin_run(|pc| self.point_at[pc.index()].is_some_and(|point| self.open.contains(&point)));
    }

    fn cover_greedily(&mut self) {
        loop {
            let open = self.open.len();
            self.greedy.detours = (self.runs + 1 >= FIRST_RUN_WITH_DETOURS && open > FEW_POINTS).then(Vec::new);
            self.aim_at_open_points();
            self.run(Hints::new(), 0, &mut |_| false);
            if self.open.len() == open || self.open.is_empty() {
                return;
            }
        }
    }

    /// Uses up the loops that end by a count of their own, such as that of the quiet rounds of an `until_quiet`.
    fn prolong_loops(&mut self) {
        if !self.open.is_empty() {
            self.prolongs_loops = true;
            self.aim_at_open_points();
            self.run(Hints::new(), 0, &mut |_| false);
            self.prolongs_loops = false;
        }
    }

    /// Fails each request once if the plan can go on after that, to see whether the rest of it expects the failure.
    fn inject_failures(&mut self) {
        let program = self.program;
        let is_tolerant = |pc: Pc| match &program.code[pc.index()] {
            Instruction::Fork(fork) => {
                fork.min_successes.is_some() || fork.on_failure.is_some() || fork.items.retries.is_some()
            }
            _ => is_failure_handled(program, pc),
        };
        let can_fail = |pc: &Pc| match &program.code[pc.index()] {
            Instruction::Call(site) => matches!(site.turn, TurnSite::Prompt | TurnSite::Forward(_)),
            other => matches!(other, Instruction::Command(_) | Instruction::Worktree { op: WorktreeOp::Merge(_), .. }),
        };
        let mut untried: BTreeSet<Pc> = pcs(program).filter(can_fail).collect();
        for _ in 0..if pcs(program).any(is_tolerant) { MAX_FAILURE_RUNS } else { 0 } {
            let before = untried.len();
            self.greedy.begin_run(|pc| untried.contains(&pc));
            self.run(Hints::new(), 0, &mut |step| {
                untried.contains(&step.pc) && step.fail_if_tolerated() && untried.remove(&step.pc)
            });
            if untried.len() == before || untried.is_empty() {
                break;
            }
        }
    }

    fn decide_the_rest(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let mut prover = Prover::new(self.program);
        let (mut undecided, mut random_work) = (0, RANDOM_WORK);
        let mut pending: Vec<_> = self.open.iter().map(|point| (self.points[*point][0], *point)).collect();
        pending.sort_unstable();
        for (_, point) in pending {
            if !self.open.contains(&point) || self.generator.budget.is_spent() {
                continue;
            }
            let mut verdicts =
                self.points[point].iter().map(|&pc| (undecided < MAX_UNDECIDED).then(|| prover.decide(&Goal::at(pc))));
            match verdicts.find(|verdict| *verdict != Some(Verdict::Unreachable)) {
                None => {
                    self.open.remove(&point);
                    self.unreachable.insert(point);
                }
                Some(verdict) => {
                    let guide = if let Some(Verdict::Reachable(run)) = &verdict { Some(run) } else { None };
                    undecided += usize::from(guide.is_none());
                    self.pursue(
                        point,
                        Pursuit::new(self.program, self.flow, self.points[point].clone(), guide),
                        &mut random_work,
                    );
                }
            }
        }
    }

    fn pursue(&mut self, point: usize, mut pursuit: Pursuit, random_work: &mut usize) {
        let budget = &self.generator.budget;
        for _ in 0..MAX_ATTEMPTS {
            let before = budget.left();
            if !self.open.contains(&point) || budget.is_spent() || (pursuit.is_random() && *random_work == 0) {
                return;
            }
            self.aim_at_open_points();
            let suggestions = self.run(pursuit.hints(), pursuit.seed(), &mut |step| pursuit.visit(step));
            *random_work = random_work.saturating_sub(if pursuit.is_random() { before - budget.left() } else { 0 });
            pursuit.retry(suggestions);
        }
    }

    fn vary_replies(&mut self) {
        let has_schema = |instruction: &Instruction| match instruction {
            Instruction::Call(site) => site.settings.schema.is_some(),
            Instruction::Command(site) => site.settings.schema.is_some(),
            _ => false,
        };
        for seed in (1..=RANDOM_RUNS).filter(|_| self.program.code.iter().any(has_schema)) {
            self.greedy.begin_run(|_| false);
            self.run(Hints::new(), seed, &mut |_| false);
        }
    }

    /// Steers and plays one run. `first` gets to make each decision before the greedy strategy does.
    fn run(&mut self, hints: Hints, seed: u64, first: &mut dyn FnMut(&mut Step) -> bool) -> Suggestions {
        self.runs += 1;
        let Self { program, generator, start, greedy, toward_done, prolongs_loops, challenger, .. } = self;
        let (budget, work) = (&generator.budget, RUN_WORK.0 + RUN_WORK.1 * program.code.len());
        let setup = Setup { generator, start, given: None, permit: &|_, _| true, hints, seed };
        let steered = budget.limited(work, || {
            steer(&setup, &mut |step| {
                let is_delayed = *prolongs_loops && greedy.stays_in_loop(step) && toward_done.delay(step);
                if !(is_delayed || first(step) || greedy.visit(step)) {
                    toward_done.visit(step);
                }
                challenger.visit(step, program.origins[step.pc.index()].span);
            })
        });
        let (scenario, fails_on_output) = (Arc::new(steered.scenario), std::mem::take(&mut challenger.fails_on_output));
        if let Some(Played { trace, reached }) = budget.limited(work, || play(generator, start, &[&scenario])) {
            // An error that steering did not meet comes from a reply that was never made to fit the plan.
            let span = |end| plan_error(end).map(|cause| cause.span);
            if steered.end.as_ref().and_then(span) == span(&trace.end) {
                record_fault(&mut self.faults, &trace, Trigger::of_run(&trace, fails_on_output));
            }
            let errors =
                reached.into_keys().filter(|pc| matches!(self.program.code[pc.index()], Instruction::Fail { .. }));
            self.add_case(
                Scenario::default(),
                &scenario,
                trace.entries.iter().map(TraceEntry::pc).chain(errors).collect(),
            );
        }
        if let Some(detours) = self.greedy.detours.take() {
            for (changes, reached) in play_detours(self.generator, &self.start, &scenario, detours) {
                self.add_case(changes, &scenario, reached);
            }
        }
        self.check_suspicions(&scenario, work);
        steered.suggestions
    }

    fn check_suspicions(&mut self, scenario: &Scenario, work: usize) {
        for Suspicion { changes, span, trigger } in std::mem::take(&mut self.challenger.suspicions) {
            let play =
                || self.generator.budget.limited(work, || play(self.generator, &self.start, &[&changes, scenario]));
            let Some(Played { trace, .. }) = (count_faults(&self.faults, trigger) < MAX_FAULTS).then(play).flatten()
            else {
                continue;
            };
            self.runs += 1;
            if plan_error(&trace.end).is_some_and(|cause| cause.span == span) {
                record_fault(&mut self.faults, &trace, trigger);
            }
        }
    }

    fn add_case(&mut self, changes: Scenario, shared: &Arc<Scenario>, reached: Vec<Pc>) {
        let points: BTreeSet<usize> = reached.into_iter().filter_map(|pc| self.point_at[pc.index()]).collect();
        if points.iter().filter(|point| self.open.remove(point)).count() > 0 {
            self.cases.push(ExploredRun { changes, shared: shared.clone(), points });
        }
    }

    /// Drops the cases that the later ones have made needless. Only the first `count` points matter.
    fn finish(mut self, count: usize) -> Explored {
        let mut takers = vec![0; count];
        for case in &mut self.cases {
            case.points.retain(|point| *point < count);
            case.points.iter().for_each(|point| takers[*point] += 1);
        }
        self.cases.retain(|case| {
            let is_needed = case.points.iter().any(|point| takers[*point] == 1);
            case.points.iter().for_each(|point| takers[*point] -= usize::from(!is_needed));
            is_needed
        });
        let unreached = |point| if self.unreachable.contains(&point) { Reach::Unreachable } else { Reach::Undecided };
        let mut points: Vec<_> = (0..count).map(unreached).collect();
        for (index, case) in self.cases.iter().enumerate().rev() {
            case.points.iter().for_each(|point| points[*point] = Reach::Case(index));
        }
        let hit_work_limit = self.generator.budget.is_spent();
        Explored { runs: self.runs, points, cases: self.cases, faults: self.faults, hit_work_limit }
    }
}
