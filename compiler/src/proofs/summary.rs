//! Lists the statements of a plan for its summary, each with what is known about it.

use std::collections::BTreeSet;
use std::convert::Infallible;

use planc_prover::mock::{Start, run_mocked};
use planc_prover::{Goal, Prover, Simulation};
use planc_vm::{StepId, Verified};

use super::decide::Proof;
use super::model::Model;
use crate::Sources;
use crate::analysis::Analysis;
use crate::codegen::checks::StatementId;
use crate::display::phrase::Written;
use crate::display::summary::section;
use crate::ir::PlanId;

// Showing that a step can run follows it back to the start, so without a limit on all such questions together the
// time would grow with the square of the plan.
const BASE_WORK: u64 = 1_000_000;
const WORK_PER_INSTRUCTION: u64 = 40;

/// An `assert` or an `ensures`, described for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// When it must hold, such as `before push` or `when done`.
    pub place: String,
    pub text: String,
    /// If this is false, the statement is checked only during a run.
    pub is_proved: bool,
}

pub(crate) fn summary(statements: &[Statement]) -> String {
    let mut text = String::new();
    for (title, is_proved) in [("Proved", true), ("Checked only during the run", false)] {
        let listed = statements.iter().filter(|statement| statement.is_proved == is_proved);
        section(&mut text, title, listed.map(|statement| (statement.place.clone(), statement.text.clone())));
    }
    text
}

/// `proofs` is empty if the compilation did not try to prove anything.
pub(crate) fn statements(analysis: &Analysis<'_>, sources: &Sources, proofs: &[Proof]) -> Vec<Statement> {
    let Some(model) = Model::new(analysis, sources) else { return Vec::new() };
    let mut prover = Prover::new(&model.program);
    prover.limit_work(BASE_WORK + WORK_PER_INSTRUCTION * model.program.code.len() as u64);
    let simulated = simulated_steps(&model.program);
    let mut statements = Vec::new();
    for (index, (statement, checks)) in model.statements().enumerate() {
        let (place, mut text) = describe(analysis, statement);
        if proofs.get(index) != Some(&Proof::Proved) {
            statements.push(Statement { place, text, is_proved: false });
            continue;
        }
        let has_run = checks.iter().any(|check| simulated.contains(&model.program.origins[check.test.index()].step));
        let can_run = has_run && statement.step.is_some();
        if !can_run && checks.iter().all(|check| prover.is_unreachable(&Goal::at(check.test).without_resumes())) {
            text += match statement.step {
                Some(_) => "; this holds only because the step can never run",
                None => "; this holds only because the plan can never end as done",
            };
        }
        statements.push(Statement { place, text, is_proved: true });
    }
    statements
}

/// Returns the steps that work in one simulated run. That shows most steps to be reachable at the cost of one proof.
fn simulated_steps(program: &Verified) -> BTreeSet<StepId> {
    let mut simulation = Simulation::new(program, Start::new(program, "input"));
    let start = simulation.start().clone();
    let trace = run_mocked(program, start, |request| Ok::<_, Infallible>(simulation.respond(request)));
    trace.iter().flat_map(|trace| trace.route()).map(|request| request.step).collect()
}

fn describe(analysis: &Analysis<'_>, StatementId { plan: id, step }: StatementId) -> (String, String) {
    let plan = analysis[id].plan;
    let (place, expr) = match step {
        Some(step) => (format!("before {}", plan.display_name(step).value), plan[step].assertion.as_deref()),
        None => ("when done".into(), plan.ensures.as_ref()),
    };
    let of = if id == PlanId::ROOT { String::new() } else { format!(" in {}", plan.name.value) };
    (place + &of, expr.map(|expr| Written(expr).to_string()).unwrap_or_default())
}
