//! Runs the cases of test files.

use std::path::{Path, PathBuf};

use planc_runtime::config::Project;
use planc_tools::testing::Coverage;
use planc_vm::Limits;
use planc_vm::reply::SchemaValidator;

use super::find;
use super::plans::{self, LoadedTestFile};
use super::results::{CaseReport, PlanCoverage, Problem, Results};
use super::snapshots::{self, SnapshotMode, Snapshots};
use crate::exit::CliError;
use planc_runtime::CompiledPlan;

/// A plan that one or more test files test. It is compiled once, and its coverage is summed over all of them.
struct PlanUnderTest {
    path: PathBuf,
    identity: PathBuf,
    plan: CompiledPlan,
    limits: Limits,
    coverage: Coverage,
}

pub fn run(paths: &[PathBuf], mode: SnapshotMode, coverage: bool, results: &mut Results) -> Result<(), CliError> {
    let project = plans::project()?;
    let validator = SchemaValidator::default();
    let mut plans_under_test = Vec::new();
    let (tests, others) = find::tests(paths, &project)?;
    for test in &tests {
        match plans::read(test)
            .and_then(|suite| Ok((find_or_compile(&suite.plan, &project, &mut plans_under_test)?, suite)))
        {
            Ok((tested, suite)) => run_cases(test, &suite, tested, &validator, mode, results)?,
            Err(problems) => results.add_load_failure(&test.to_string_lossy(), problems),
        }
    }
    for PlanUnderTest { path, plan, .. } in &plans_under_test {
        let failures = plans::unproved_statements(plan);
        if !failures.is_empty() {
            let file = path.to_string_lossy().into_owned();
            results.add(CaseReport { file, name: "proofs".into(), failures, ..CaseReport::default() });
        }
    }
    results.stale.extend(snapshots::orphans(&others, mode)?);
    let plan_coverage = |PlanUnderTest { plan, coverage, .. }: &PlanUnderTest| {
        PlanCoverage::new(plan.compilation(), plan.program(), coverage, |_| None)
    };
    results.coverage.extend(plans_under_test.iter().filter(|_| coverage).map(plan_coverage));
    Ok(())
}

fn find_or_compile<'a>(
    plan: &Path,
    project: &Project,
    plans_under_test: &'a mut Vec<PlanUnderTest>,
) -> Result<&'a mut PlanUnderTest, Vec<Problem>> {
    let identity = plan.canonicalize().unwrap_or_else(|_| plan.into());
    let index =
        plans_under_test.iter().position(|tested| tested.identity == identity).unwrap_or(plans_under_test.len());
    if index == plans_under_test.len() {
        let path = plan.to_owned();
        let plan = plans::compile(plan, project).map_err(|error| vec![error.message.into()])?;
        plans_under_test.push(PlanUnderTest {
            path,
            identity,
            coverage: Coverage::new(plan.program()),
            plan,
            limits: project.limits(),
        });
    }
    Ok(&mut plans_under_test[index])
}

fn run_cases(
    path: &Path,
    suite: &LoadedTestFile,
    tested: &mut PlanUnderTest,
    validator: &SchemaValidator,
    mode: SnapshotMode,
    results: &mut Results,
) -> Result<(), CliError> {
    let snapshots = Snapshots::of(path, &suite.file.cases, mode);
    for (index, case) in suite.file.cases.iter().enumerate() {
        let result = case.run(tested.plan.program(), tested.limits, validator);
        let failures =
            result.failures.into_iter().map(|failure| Problem::at(failure.message, failure.span, &suite.sources));
        let (file, name) = (path.to_string_lossy().into_owned(), case.name.value.to_string());
        let mut report = CaseReport { file, name, failures: failures.collect(), ..CaseReport::default() };
        if let Some(run) = result.run {
            tested.coverage.add(&run);
            report.status = Some(run.end.status.word());
            snapshots.check(index, &run.transcript(), &mut report)?;
        }
        results.add(report);
    }
    results.stale.extend(snapshots.stale()?);
    Ok(())
}
