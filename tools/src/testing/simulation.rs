//! The replies of `run --simulate`.

use planc_prover::mock::{Response, Start};
use planc_vm::{Outcome, Request, Value, Verified};

use super::explore::find_done_scenario;
use super::generate::{Occurrences, ReplyGenerator, Scenario, Tracer, has_branches};

/// Answers every request of one run with a generated reply.
///
/// Replies are valid for their schemas and steer the run toward `done`, commands pass, and questions are answered with
/// their first option. The same program, input and arguments always get the same replies.
#[derive(Debug)]
pub struct Simulation {
    generator: ReplyGenerator,
    scenario: Scenario,
    start: Start,
    occurrences: Occurrences,
}

impl Simulation {
    pub fn new(program: &Verified, start: Start) -> Self {
        let tracer = Tracer::new(program, start.args.clone());
        let mut generator = ReplyGenerator::new(program, &tracer);
        let args = generator.complete_args(start.args.as_record().cloned().unwrap_or_default(), &[]);
        let start = Start { args: Value::record(args), ..start };
        let found = has_branches(program).then(|| find_done_scenario(&tracer, &mut generator, start.clone()));
        Self { generator, scenario: found.flatten().unwrap_or_default(), start, occurrences: Occurrences::default() }
    }

    /// Returns what the run must start with. It has a generated value for each argument that was missing.
    pub fn start(&self) -> &Start {
        &self.start
    }

    /// Generates the next response. Call it once for each request, in the order in which the requests start.
    pub fn respond(&mut self, request: &Request) -> Response {
        let response = self.generator.respond(request, &self.scenario, self.occurrences.next(request.pc));
        response.unwrap_or_else(|error| Response::immediate(Outcome::Failed(error.to_string().into())))
    }
}
