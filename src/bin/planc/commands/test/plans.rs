//! Reads test files and compiles the plans that they test.

use std::path::{Path, PathBuf};

use planc_compiler::{Compilation, Finding, Options, Source, Sources};
use planc_runtime::config::{Directories, Project, TrustMode, is_named_plan};
use planc_tools::testing::{TestFile, case_to_toml};

use super::find;
use super::results::Problem;
use crate::exit::CliError;
use crate::load;
use crate::project::{directories, misconfigured};
use planc_runtime::CompiledPlan;

/// A test file without errors.
pub struct LoadedTestFile {
    pub file: TestFile,
    pub sources: Sources,
    /// The path or the name of the plan under test.
    pub plan: PathBuf,
}

/// Reads a test file. If it has findings, this prints them and returns them as problems.
pub fn read(path: &Path) -> Result<LoadedTestFile, Vec<Problem>> {
    let bytes = load::read_file(path).map_err(|error| vec![error.message.into()])?;
    let source = Source::decode(&path.to_string_lossy(), &bytes)
        .map_err(|invalid| report_findings(std::slice::from_ref(&invalid.finding), &invalid.sources))?;
    let sources = Sources::from(source.clone());
    let file = TestFile::read(&source).map_err(|findings| report_findings(&findings, &sources))?;
    let plan = match &file.plan {
        Some(plan) => {
            let beside = path.with_file_name(&*plan.value);
            let is_path = beside.is_file() || plan.value.contains('.') || !is_named_plan(&plan.value);
            Some(if is_path { beside } else { PathBuf::from(&*plan.value) })
        }
        None => find::plan_named_after(path),
    };
    let no_plan = || vec!["the file has no `plan` key, and no plan with the same name is beside it".to_owned().into()];
    Ok(LoadedTestFile { plan: plan.ok_or_else(no_plan)?, file, sources })
}

fn report_findings(findings: &[Finding], sources: &Sources) -> Vec<Problem> {
    load::print_findings(findings, sources);
    planc_compiler::diagnostics::render::shown(findings, sources)
        .map(|found| Problem::at(found.message, found.span, sources))
        .collect()
}

/// Opens the project without the user's own configuration, so that a test gives the same result for everyone. The
/// project counts as trusted because a test executes nothing.
pub fn project() -> Result<Project, CliError> {
    let directories = Directories { directory: directories()?.directory, ..Directories::default() };
    Project::open(directories, TrustMode::Trusted).map_err(|invalid| misconfigured(&invalid))
}

/// Compiles a plan even if its statements are not proved, so that their counterexamples can be run.
pub fn compile(plan: &Path, project: &Project) -> Result<CompiledPlan, CliError> {
    load::plan_with(plan, project, &Options::default(), |compilation| {
        let is_unproved = compilation.findings.iter().any(|finding| finding.code.is_assertion());
        match is_unproved.then(|| compilation.program_despite_statements()?.verify().ok()).flatten() {
            Some(program) => {
                load::print_findings(&compilation.findings, &compilation.sources);
                Ok(CompiledPlan::from_parts(compilation.into(), program))
            }
            None => load::accept(compilation),
        }
    })
}

/// Returns a problem for each statement that is not proved, with its counterexample if it has one.
pub fn unproved_statements(plan: &CompiledPlan) -> Vec<Problem> {
    let Compilation { findings, sources, .. } = plan.compilation();
    let problem = |finding: &Finding| {
        let case = finding.case.as_ref().and_then(case_to_toml);
        let message = format!("{}{}", finding.message, if case.is_some() { "\nThis case reproduces it:" } else { "" });
        Problem { case, ..Problem::at(message, finding.span, sources) }
    };
    findings.iter().filter(|finding| finding.code.is_assertion()).map(problem).collect()
}
