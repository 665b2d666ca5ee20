//! `planc test --explore` runs plans on generated replies and reports errors and coverage.

use std::path::PathBuf;

use planc_compiler::Sources;
use planc_compiler::display::phrase::plural;
use planc_tools::testing::{DraftExpectation, Exploration, Fault, Trigger};

use super::results::{CaseReport, FoundCase, PlanCoverage, Point, Problem, Results, Verdict, span};
use super::{find, plans};
use crate::exit::{CliError, Exit};
use crate::files;
use planc_runtime::CompiledPlan;

const WORK_LIMIT_MESSAGE: &str =
    "the plan is too large to explore completely; split it into smaller plans that it can `use`, and explore those";

/// The number of cases that are written out for one plan. Each is as long as its run.
const MAX_WRITTEN_CASES: usize = 100;

pub fn explore(paths: &[PathBuf], writes_cases: bool, results: &mut Results) -> Result<(), CliError> {
    let project = plans::project()?;
    for path in files::plans(paths)? {
        let file = path.to_string_lossy().into_owned();
        let plan = if find::is_test(&path) { plans::read(&path).map(|suite| suite.plan) } else { Ok(path) };
        match plan.map(|plan| plans::compile(&plan, &project)) {
            Ok(Ok(plan)) => explore_plan(file, &plan, writes_cases, results),
            Ok(Err(error)) if error.exit == Exit::Usage => return Err(error),
            Ok(Err(error)) => results.add_load_failure(&file, vec![error.message.into()]),
            Err(problems) => results.add_load_failure(&file, problems),
        }
    }
    Ok(())
}

fn explore_plan(file: String, plan: &CompiledPlan, writes_cases: bool, results: &mut Results) {
    let found = planc_tools::testing::explore(plan.program());
    let problems = |is_certain: bool| {
        let faults = found.faults.iter().filter(|fault| (fault.trigger == Trigger::Reply) == is_certain);
        faults.map(|fault| problem(fault, &plan.compilation().sources)).collect::<Vec<_>>()
    };
    let runs = format!("{} {}", found.runs, plural(found.runs as u64, "run"));
    let mut failures = plans::unproved_statements(plan);
    failures.extend(problems(true));
    let warnings = problems(false);
    failures.extend(found.hit_work_limit.then(|| WORK_LIMIT_MESSAGE.to_owned().into()));
    results.add(CaseReport {
        file,
        name: "exploration".into(),
        remarks: vec![runs],
        failures,
        warnings,
        ..CaseReport::default()
    });
    let verdict =
        |point: &_| Some(if found.unreachable.contains(point) { Verdict::Unreachable } else { Verdict::Undecided });
    let coverage = PlanCoverage::new(plan.compilation(), plan.program(), &found.coverage, verdict);
    results.coverage.push(PlanCoverage { cases: Some(cases(&found, plan, writes_cases)), ..coverage });
}

fn cases(found: &Exploration, plan: &CompiledPlan, writes_cases: bool) -> Vec<FoundCase> {
    let mut cases = Vec::new();
    for (run, points) in &found.cases {
        let takes: Vec<_> = points.iter().filter_map(|point| Point::new(point, plan.compilation())).collect();
        if !takes.is_empty() {
            let name = format!("explored {}", cases.len() + 1);
            let trace = (writes_cases && cases.len() < MAX_WRITTEN_CASES).then(|| run.trace(plan.program())).flatten();
            let case = trace.map(|trace| trace.draft_case(&name, DraftExpectation::SameResult));
            cases.push(FoundCase { name, takes, case });
        }
    }
    cases
}

fn problem(Fault { cause, run, trigger }: &Fault, sources: &Sources) -> Problem {
    let (error, place) = (&cause.message, span(cause.span));
    let message = match trigger {
        Trigger::Reply => {
            format!("replies that are valid for their schemas cause an error: {error}\nThis case reproduces it:")
        }
        Trigger::Output => format!("note: if a command prints something else, the run ends: {error}"),
        Trigger::Failure => format!("note: if a step fails, the run ends: {error}"),
    };
    let name = sources.locate(place).map_or_else(|| error.to_string(), |at| format!("line {}: {error}", at.start.line));
    let case = (*trigger == Trigger::Reply).then(|| run.draft_case(&name, DraftExpectation::Done));
    Problem { case, ..Problem::at(message, place, sources) }
}
