//! Searches for replies that take every branch of a plan, and for replies that make it fail with an error.

mod candidate;
mod fault;
mod search;
mod sweep;
mod targets;

use planc_prover::mock::Start;
use planc_vm::{Limits, Verified};

pub use self::fault::{Fault, Trigger};
pub use self::search::Exploration;
use self::search::{Objective, Search};
use super::generate::{ReplyGenerator, Scenario, Tracer};

/// Runs a plan many times on generated inputs and replies. The same program always gives the same result.
pub fn explore(program: &Verified) -> Exploration {
    let limits = Limits { max_agents: u64::MAX, ..Limits::default() }.lowered_by(program.limits);
    let start = Start { limits, ..Start::new(program, if program.reads_input { "Simulated input." } else { "" }) };
    let tracer = Tracer::new(program, start.args.clone());
    let mut generator = ReplyGenerator::new(program, &tracer);
    Search::new(&tracer, &mut generator, start, Objective::FullCoverage).run().0
}

/// Searches for a scenario in which the run stays on the happy path and ends as `done`.
pub(super) fn find_done_scenario(tracer: &Tracer, generator: &mut ReplyGenerator, start: Start) -> Option<Scenario> {
    Search::new(tracer, generator, start, Objective::Done).run().1
}
