//! Answers goals with searches of increasing precision, each within a limit on work.

use std::cell::OnceCell;

use planc_vm::Program;

use crate::extract::Extraction;
use crate::logic::{Exhausted, Limited};
use crate::model::{Graph, Precision};
use crate::preimage::Semantics;
use crate::search::{Invariants, Region, Search};
use crate::{Goal, Undecided, Verdict};

/// The work that one search may do besides its share for each instruction. A unit is about one visit of a BDD node.
const BASE_WORK: u64 = 2_000_000;
const WORK_PER_INSTRUCTION: u64 = 400;

/// A search that reaches the limit reduces the limit of the later ones, down to this fraction. A program with many
/// hard goals therefore takes little longer than a program with one.
const LEAST_SHARE: u64 = 64;

/// The fraction of the limit that a search gets if another one can take its place.
const CHEAP_SHARE: u64 = 8;

/// Decides goals of one program. Later goals profit from the proofs of earlier ones.
pub struct Prover<'a> {
    /// This is `None` for bytecode that the compiler does not generate, of which nothing is proved.
    analysis: Option<Analysis<'a>>,
}

struct Analysis<'a> {
    graph: Graph<'a>,
    postorder: Vec<Option<u32>>,
    distances: OnceCell<Vec<u64>>,
    semantics: Semantics<'a>,
    invariants: Invariants,
    /// The number of goals that have reached the limit.
    hard_goals: u32,
}

impl<'a> Prover<'a> {
    /// Takes time in proportion to the program, which must pass [`Program::verify`].
    pub fn new(program: &'a Program) -> Self {
        let analysis = Graph::new(program).map(|graph| Analysis {
            postorder: graph.postorder(),
            distances: OnceCell::new(),
            semantics: Semantics::new(&graph),
            invariants: Invariants::default(),
            hard_goals: 0,
            graph,
        });
        Self { analysis }
    }

    pub fn decide(&mut self, goal: &Goal) -> Verdict {
        let Some(analysis) = &mut self.analysis else { return Verdict::Undecided(Undecided::Imprecise) };
        if analysis.refutes_cheaply(goal) {
            return Verdict::Unreachable;
        }
        let attempts = [(Precision::Exact, true), (Precision::Exact, false), (Precision::Conditions, false)];
        let (mut is_hard, mut verdict) = (false, Verdict::Undecided(Undecided::Imprecise));
        for (precision, is_shortest) in attempts {
            match analysis.find_run(goal, precision, is_shortest) {
                Ok(Verdict::Undecided(_)) => {}
                Ok(decided) => {
                    verdict = decided;
                    break;
                }
                Err(Exhausted) => (is_hard, verdict) = (true, Verdict::Undecided(Undecided::WorkLimit)),
            }
        }
        analysis.hard_goals += u32::from(is_hard);
        verdict
    }

    /// Returns whether a goal is easily proved unreachable. This costs less than [`Self::decide`], since it finds no
    /// run, and ignores evaluation errors and high bounds.
    pub fn is_unreachable(&mut self, goal: &Goal) -> bool {
        self.analysis.as_mut().is_some_and(|analysis| analysis.refutes_cheaply(goal))
    }
}

impl Analysis<'_> {
    fn limit(&self) -> u64 {
        let full = BASE_WORK + WORK_PER_INSTRUCTION * self.graph.program.code.len() as u64;
        full / 4_u64.saturating_pow(self.hard_goals).min(LEAST_SHARE)
    }

    fn refutes_cheaply(&mut self, goal: &Goal) -> bool {
        let limit = self.limit();
        let attempts = [(Precision::Sliced, limit / CHEAP_SHARE), (Precision::Conditions, limit / 2)];
        attempts.into_iter().any(|(precision, work)| matches!(self.search(goal, precision, false, work), Ok(None)))
    }

    fn search(
        &mut self,
        goal: &Goal,
        precision: Precision,
        is_shortest: bool,
        work: u64,
    ) -> Limited<Option<Vec<Region>>> {
        if self.semantics.theory.logic.is_crowded() {
            (self.semantics, self.invariants) = (Semantics::new(&self.graph), Invariants::default());
        }
        self.semantics.theory.logic.set_budget(work);
        let distances = is_shortest.then(|| &self.distances.get_or_init(|| self.graph.distances())[..]);
        let search = Search { graph: &self.graph, postorder: &self.postorder, goal, precision, distances };
        search.run(&mut self.semantics, &mut self.invariants)
    }

    fn find_run(&mut self, goal: &Goal, precision: Precision, is_shortest: bool) -> Limited<Verdict> {
        let limit = self.limit();
        let Some(regions) = self.search(goal, precision, is_shortest, limit)? else { return Ok(Verdict::Unreachable) };
        self.semantics.theory.logic.set_budget(limit);
        let run = Extraction::new(&self.graph, &mut self.semantics, precision).run(&regions)?;
        Ok(run.map_or(Verdict::Undecided(Undecided::Imprecise), Verdict::Reachable))
    }
}
