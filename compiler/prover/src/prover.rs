//! Answers goals with searches of increasing precision, each within a limit on work.

use std::cell::OnceCell;

use planc_vm::{Pc, Program};

use crate::extract::Extraction;
use crate::logic::{Exhausted, Limited};
use crate::model::{Graph, Precision};
use crate::preimage::Semantics;
use crate::search::{Invariants, Region, Search};
use crate::{Flag, Goal, Undecided, Verdict};

/// The work that one search may do besides its share for each instruction. A unit is about one visit of a BDD node.
const BASE_WORK: u64 = 4_000_000;
const WORK_PER_INSTRUCTION: u64 = 400;

/// A search that reaches the limit reduces the limit of the later ones, down to this fraction. A program with many
/// hard goals therefore takes little longer than a program with one.
const LEAST_SHARE: u64 = 128;

/// The size beyond which the tables are cleared between two searches, for a small program and for a large one.
const TABLE_SIZES: (u64, u64) = (2_400_000, 12_000_000);

/// Decides goals of one program. Later goals profit from the proofs of earlier ones.
pub struct Prover<'a> {
    /// This is `None` for a program that the model cannot describe, of which nothing is proved.
    analysis: Option<Analysis<'a>>,
}

struct Analysis<'a> {
    graph: Graph<'a>,
    postorder: Vec<Option<u32>>,
    distances: OnceCell<Vec<u64>>,
    semantics: Semantics<'a>,
    invariants: Invariants,
    /// The size of the tables after the first search that used them.
    first_size: Option<u64>,
    /// The number of searches that have reached the limit.
    exhausted: u32,
    /// Searches of slices are counted apart, so that hard goals do not take the work from unrelated ones.
    exhausted_slices: u32,
    /// The work that is left for all further goals together.
    work_left: u64,
}

impl<'a> Prover<'a> {
    /// Takes time in proportion to the program, which must pass [`Program::verify`].
    pub fn new(program: &'a Program) -> Self {
        let analysis = Graph::new(program).map(|graph| Analysis {
            postorder: graph.postorder(),
            distances: OnceCell::new(),
            semantics: Semantics::new(&graph),
            invariants: Invariants::default(),
            first_size: None,
            exhausted: 0,
            exhausted_slices: 0,
            work_left: u64::MAX,
            graph,
        });
        Self { analysis }
    }

    /// Limits the work of all further goals together. Once it is used up, every goal is undecided.
    pub fn limit_work(&mut self, work: u64) {
        if let Some(analysis) = &mut self.analysis {
            analysis.work_left = work;
        }
    }

    /// Returns whether no further goal can be decided.
    pub fn is_exhausted(&self) -> bool {
        self.analysis.as_ref().is_none_or(|analysis| analysis.work_left == 0)
    }

    /// Adds a flag that these instructions raise and lower. One that is in both lists raises it.
    pub fn add_flag(&mut self, raised_by: &[Pc], lowered_by: &[Pc]) -> Flag {
        self.analysis.as_mut().map_or(Flag(0), |analysis| analysis.graph.flags.add(raised_by, lowered_by))
    }

    pub fn decide(&mut self, goal: &Goal) -> Verdict {
        let Some(analysis) = &mut self.analysis else { return Verdict::Undecided(Undecided::Imprecise) };
        let attempts: &[_] = match analysis.is_unreachable(goal) {
            Ok(true) => return Verdict::Unreachable,
            Ok(false) => &[(Precision::Exact, true), (Precision::Exact, false), (Precision::Conditions, false)],
            // Only a search that ends at its first run has a chance.
            Err(Exhausted) => &[(Precision::Exact, true)],
        };
        let mut reason = Undecided::Imprecise;
        for &(precision, is_shortest) in attempts {
            match analysis.find_run(goal, precision, is_shortest) {
                Ok(Verdict::Undecided(_)) => {}
                Ok(decided) => return decided,
                Err(Exhausted) => (analysis.exhausted, reason) = (analysis.exhausted + 1, Undecided::WorkLimit),
            }
        }
        Verdict::Undecided(reason)
    }

    /// Returns whether a goal is easily proved unreachable. This costs less than [`Self::decide`], since it finds no
    /// run, and ignores evaluation errors and high bounds.
    pub fn is_unreachable(&mut self, goal: &Goal) -> bool {
        self.analysis.as_mut().is_some_and(|analysis| analysis.is_unreachable(goal) == Ok(true))
    }
}

impl Analysis<'_> {
    fn limit(&self, exhausted: u32) -> u64 {
        let full = BASE_WORK + WORK_PER_INSTRUCTION * self.graph.program.code.len() as u64;
        full / (1 + u64::from(exhausted) * u64::from(exhausted)).min(LEAST_SHARE)
    }

    /// Sets the budget of the next computation to `work`, or to what is left if that is less, and returns it.
    fn grant(&mut self, work: u64) -> Limited<u64> {
        let work = work.min(self.work_left);
        self.semantics.theory.logic.set_budget(work);
        if work == 0 { Err(Exhausted) } else { Ok(work) }
    }

    /// Subtracts what a computation has used of the work that it was granted.
    fn settle<T>(&mut self, granted: u64, result: Limited<T>) -> Limited<T> {
        let unused = if result.is_ok() { self.semantics.theory.logic.budget() } else { 0 };
        self.work_left -= granted.saturating_sub(unused);
        result
    }

    /// Slicing is the last resort, since without its conditions a goal tends to be followed all the way to the start.
    fn is_unreachable(&mut self, goal: &Goal) -> Limited<bool> {
        let limit = self.limit(self.exhausted);
        match self.search(goal, Precision::Conditions, false, limit / 2) {
            Ok(regions) => Ok(regions.is_none()),
            Err(Exhausted) => {
                self.exhausted += 1;
                let regions = self.search(goal, Precision::Sliced, false, self.limit(self.exhausted_slices) / 4);
                self.exhausted_slices += u32::from(regions.is_err());
                if regions?.is_none() { Ok(true) } else { Err(Exhausted) }
            }
        }
    }

    fn search(
        &mut self,
        goal: &Goal,
        precision: Precision,
        is_shortest: bool,
        work: u64,
    ) -> Limited<Option<Vec<Region>>> {
        let size = self.semantics.theory.logic.size();
        let room =
            (WORK_PER_INSTRUCTION / 4 * self.graph.program.code.len() as u64).clamp(TABLE_SIZES.0, TABLE_SIZES.1);
        // What the first search with new tables has built is likely to be needed again, so they may grow to twice that.
        if self.first_size.is_some_and(|first| size > room.max(2 * first)) {
            self.first_size = None;
            self.semantics.clear(&self.graph);
            self.invariants = Invariants::default();
        }
        let work = self.grant(work)?;
        let distances = is_shortest.then(|| &self.distances.get_or_init(|| self.graph.distances())[..]);
        let search = Search { graph: &self.graph, postorder: &self.postorder, goal, precision, distances };
        let regions = search.run(&mut self.semantics, &mut self.invariants);
        self.first_size.get_or_insert(if regions.is_ok() { self.semantics.theory.logic.size() } else { 0 });
        let regions = self.settle(work, regions)?;
        if regions.is_none() && goal.conditions.is_empty() && goal.pc.index() < self.graph.program.code.len() {
            self.semantics.exclude(&self.graph, goal.pc, goal.allows_resumes);
        }
        Ok(regions)
    }

    fn find_run(&mut self, goal: &Goal, precision: Precision, is_shortest: bool) -> Limited<Verdict> {
        let limit = self.limit(self.exhausted);
        let Some(regions) = self.search(goal, precision, is_shortest, limit)? else { return Ok(Verdict::Unreachable) };
        let work = self.grant(limit)?;
        let run = Extraction::new(&self.graph, &mut self.semantics, precision).run(goal, &regions);
        let run = self.settle(work, run)?;
        Ok(run.map_or(Verdict::Undecided(Undecided::Imprecise), Verdict::Reachable))
    }
}
