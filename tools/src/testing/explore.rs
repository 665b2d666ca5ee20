//! Explores a plan with the prover, and states the result in terms of coverage.

use std::collections::{BTreeMap, BTreeSet};

use planc_prover::{ExploredRun, Fault, Reach};
use planc_vm::{Pc, Verified};

use super::coverage::{Coverage, CoveragePoint, instructions_by_point};

/// The result of exploring a plan. A point that is neither covered nor unreachable is undecided.
#[derive(Clone, Debug)]
pub struct Exploration {
    pub runs: usize,
    pub coverage: Coverage,
    /// Runs that together give the coverage. Each is listed with the points that no earlier one takes.
    pub cases: Vec<(ExploredRun, Vec<CoveragePoint>)>,
    /// It is proved that no run takes these points.
    pub unreachable: BTreeSet<CoveragePoint>,
    /// There is at most one fault for each place in the plan.
    pub faults: Vec<Fault>,
    /// Whether the search stopped at its limit on work, before it had tried everything.
    pub hit_work_limit: bool,
}

/// Finds a run for each coverage point or proves that there is none, and looks for replies that cause an error. The
/// same program always gives the same result.
pub fn explore(program: &Verified) -> Exploration {
    let points: BTreeMap<CoveragePoint, Vec<Pc>> = instructions_by_point(program);
    let found = planc_prover::explore(program, &Vec::from_iter(points.values().cloned()));
    let mut exploration = Exploration {
        runs: found.runs,
        coverage: Coverage::new(program),
        cases: found.cases.into_iter().map(|run| (run, Vec::new())).collect(),
        unreachable: BTreeSet::new(),
        faults: found.faults,
        hit_work_limit: found.hit_work_limit,
    };
    for ((point, instructions), reach) in points.into_iter().zip(found.points) {
        match reach {
            Reach::Case(index) => {
                exploration.coverage.insert(instructions[0]);
                exploration.cases[index].1.push(point);
            }
            Reach::Unreachable => drop(exploration.unreachable.insert(point)),
            Reach::Undecided => {}
        }
    }
    exploration
}
