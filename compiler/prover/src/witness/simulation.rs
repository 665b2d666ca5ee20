//! The replies of `run --simulate`.

use planc_vm::{Action, Expr, Instruction, Program, Request, Status, StopStatus, Verified};

use super::confirm::with_required_args;
use super::flow::{Flow, pcs};
use super::pursuit::Pursuit;
use super::scenario::{Player, Scenario};
use super::solver::Domain;
use super::steering::{Setup, steer};
use super::toward_done::TowardDone;
use super::values::{Constraint, Generator, PathPart, silent_exit};
use crate::mock::{Response, Start};

/// A fork gets this many items, so that the run shows how they differ.
const ITEMS: u64 = 2;
/// The first attempt at a run that is done may do this much work.
const FIRST_ATTEMPT_WORK: usize = 3_000_000;
/// The further attempts share this much work, and this much more for each instruction.
const RETRY_WORK: (usize, usize) = (50_000, 8);
const MAX_ATTEMPTS: usize = 40;

/// Answers every request of one run with a generated reply.
///
/// Replies are valid for their schemas and steer the run toward `done`, commands pass, and questions are answered with
/// their first option. The same program, input and arguments always get the same replies.
#[derive(Debug)]
pub struct Simulation {
    generator: Generator,
    scenario: Scenario,
    start: Start,
    player: Player,
}

impl Simulation {
    pub fn new(program: &Verified, given: Start) -> Self {
        let generator = Generator::new(program);
        let start = with_required_args(&generator, given.clone());
        let scenario =
            if depends_on_values(program) { find_scenario(&generator, &given, &start) } else { Scenario::default() };
        Self { generator, start: scenario.start(start), scenario, player: Player::default() }
    }

    /// Returns what the run must start with. It has a generated value for each argument that was missing.
    pub fn start(&self) -> &Start {
        &self.start
    }

    /// Generates the next response. Call it once for each request, in the order in which the requests start.
    pub fn respond(&mut self, request: &Request) -> Response {
        self.player.respond(&self.generator, &[&self.scenario], request)
    }
}

/// Returns whether the program does anything with a value other than to pass it on as a whole.
fn depends_on_values(program: &Program) -> bool {
    let looks_inside = |expr: &Expr| match expr {
        Expr::Constant(_) | Expr::Load(_) | Expr::Concat(_) => false,
        Expr::Select(select) => !select.path.is_empty(),
        _ => true,
    };
    program.exprs.iter().any(looks_inside) || program.code.iter().any(|one| matches!(one, Instruction::Branch { .. }))
}

/// Returns the scenario of a run that is done, or else that of the first attempt.
fn find_scenario(generator: &Generator, given: &Start, start: &Start) -> Scenario {
    let (program, budget) = (&generator.program, &generator.budget);
    let flow = Flow::new(program);
    let toward_done = TowardDone::new(program, &flow, ITEMS);
    // The root fiber's own `return` is the one that belongs to no step.
    let ends = pcs(program).filter(|pc| match program.code[pc.index()] {
        Instruction::Return { .. } => program.origins[pc.index()].step.index() == 0,
        Instruction::Stop { status, .. } => status == StopStatus::Done,
        _ => false,
    });
    let mut pursuit = Pursuit::new(program, &flow, ends.collect(), None).without_failures();
    let permit = |domain: &Domain, constraint: &Constraint| fits_happy_path(program, domain, constraint);
    let given = given.args.as_record().cloned().unwrap_or_default();
    let mut first = None;
    budget.set(FIRST_ATTEMPT_WORK);
    for _ in 0..MAX_ATTEMPTS {
        let setup = Setup {
            generator,
            start,
            given: Some(&given),
            permit: &permit,
            hints: pursuit.hints(),
            seed: pursuit.seed(),
        };
        let steered = steer(&setup, &mut |step| {
            if !(pursuit.is_random() && pursuit.visit(step)) {
                step.operations().into_iter().for_each(|term| step.solver().supply(term, &permit));
                toward_done.find_text(step);
                toward_done.visit(step);
            }
        });
        let status = steered.end.map(|end| end.status);
        if status == Some(Status::Done) {
            return steered.scenario;
        }
        if first.is_none() {
            first = Some(steered.scenario);
            budget.set(RETRY_WORK.0 + RETRY_WORK.1 * program.code.len());
        }
        if status.is_none() {
            break;
        }
        pursuit.retry(steered.suggestions);
    }
    first.unwrap_or_default()
}

/// Returns whether a constraint can hold when every command passes and every question gets its first option.
fn fits_happy_path(program: &Program, domain: &Domain, constraint: &Constraint) -> bool {
    let Domain::Outcome(request) = domain else { return true };
    let constraint = constraint.borrowed().for_non_list();
    match (&request.action, constraint.path.first()) {
        (Action::Command(_), _) if constraint.is_on_exit_status() => {
            constraint.is_satisfied_by(&silent_exit(0), &program.patterns)
        }
        (Action::Ask(_), part) => matches!(part, Some(PathPart::Field(name)) if &**name == "fields"),
        _ => true,
    }
}
