//! Finds a real run that reaches an instruction, and confirms it on the machine.

use planc_vm::{Fields, Limits, Pc, Value, Verified};

use super::flow::Flow;
use super::pursuit::Pursuit;
use super::scenario::{Played, play};
use super::steering::{Setup, steer};
use super::toward_done::TowardDone;
use super::values::Generator;
use crate::AbstractRun;
use crate::mock::{Start, Trace, TraceEntry};

/// The first attempt at a target may do this much work, and this much more for each instruction and each move.
const FIRST_ATTEMPT_WORK: (usize, usize) = (20_000, 16);
/// The further attempts at all the targets of a program share this much work, and this much more for each instruction.
const SHARED_WORK: (usize, usize) = (300_000, 40);
const MAX_ATTEMPTS: usize = 64;

/// A run that the machine has executed, and that reaches a target.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The run goes on to its end, with outcomes that lead toward `done`.
    pub trace: Trace,
    /// The number of entries of the trace that come before the target.
    pub before_target: usize,
}

/// Finds runs of one program. Its searches share a limit on work.
pub struct RunFinder<'a> {
    program: &'a Verified,
    generator: Generator,
    flow: Flow<'a>,
    start: Start,
    shared_work: usize,
}

impl<'a> RunFinder<'a> {
    pub fn new(program: &'a Verified) -> Self {
        let generator = Generator::new(program);
        let shared_work = SHARED_WORK.0 + SHARED_WORK.1 * program.code.len();
        Self { program, start: default_start(&generator), generator, flow: Flow::new(program), shared_work }
    }

    /// Returns a run that reaches `target`, if it finds one. It follows `guide` as far as the machine agrees with it.
    pub fn find(&mut self, target: Pc, guide: Option<&AbstractRun>) -> Option<Witness> {
        let (generator, budget) = (&self.generator, &self.generator.budget);
        let toward_done = TowardDone::new(self.program, &self.flow, 1);
        let mut pursuit = Pursuit::new(self.program, &self.flow, vec![target], guide);
        let own_work = guide
            .map_or(0, |run| FIRST_ATTEMPT_WORK.0 + FIRST_ATTEMPT_WORK.1 * (self.program.code.len() + run.moves.len()));
        // Half of the shared work is kept for later targets.
        let reserve = self.shared_work / 2;
        budget.set(own_work + self.shared_work - reserve);
        let mut found = None;
        for _ in 0..MAX_ATTEMPTS {
            let setup = Setup {
                generator,
                start: &self.start,
                given: None,
                permit: &|_, _| true,
                hints: pursuit.hints(),
                seed: pursuit.seed(),
            };
            // Playing a scenario takes less work than finding it.
            let steered = budget.limited(budget.left() / 3 * 2, || {
                steer(&setup, &mut |step| {
                    if !pursuit.visit(step) {
                        toward_done.visit(step);
                    }
                })
            });
            let played = pursuit.has_arrived().then(|| play(generator, &self.start, &[&steered.scenario])).flatten();
            found = played.and_then(|played| witness(played, target));
            if found.is_some() || steered.end.is_none() {
                break;
            }
            pursuit.retry(steered.suggestions);
        }
        self.shared_work = self.shared_work.min(reserve + budget.left());
        found
    }
}

fn witness(Played { trace, reached }: Played, target: Pc) -> Option<Witness> {
    let before_event = *reached.get(&target)?;
    // The machine starts the requests of an event only after it has run every fiber that it can.
    let notices =
        trace.entries[before_event..].iter().take_while(|entry| matches!(entry, TraceEntry::Notice(_))).count();
    Some(Witness { trace, before_target: before_event + notices })
}

/// Returns a start with a generated input, and a generated value for each declared argument that has no default.
pub fn default_start(generator: &Generator) -> Start {
    let program = &generator.program;
    let limits = Limits { max_agents: u64::MAX, ..Limits::default() }.lowered_by(program.limits);
    let start = Start::new(program, if program.reads_input { "Simulated input." } else { "" });
    Start { limits, ..with_required_args(generator, start) }
}

pub fn with_required_args(generator: &Generator, start: Start) -> Start {
    let mut args: Fields = start.args.as_record().cloned().unwrap_or_default();
    for argument in &generator.program.args {
        let generate = || generator.argument(&argument.name, &argument.schema, &[]).unwrap_or_default();
        args.entry(argument.name.clone()).or_insert_with(generate);
    }
    Start { args: Value::record(args), ..start }
}
