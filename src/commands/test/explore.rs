//! `planc test --explore`

use std::path::PathBuf;

use planc_testing::{Expecting, Fault};

use super::results::{Checked, Covered, Problem, Results, span};
use super::{find, plans};
use crate::exit::{Exit, Trouble};
use crate::files;
use crate::load::Loaded;

pub fn explore(paths: &[PathBuf], results: &mut Results) -> Result<(), Trouble> {
    let project = plans::project()?;
    for path in files::plans(paths)? {
        let file = path.to_string_lossy().into_owned();
        let plan = if find::is_test(&path) { plans::read(&path).map(|suite| suite.plan) } else { Ok(path) };
        match plan.map(|plan| plans::compile(&plan, &project)) {
            Ok(Ok(plan)) => explore_plan(file, &plan, results),
            Ok(Err(trouble)) if trouble.exit == Exit::Usage => return Err(trouble),
            Ok(Err(trouble)) => results.add_broken(&file, vec![trouble.message.into()]),
            Err(problems) => results.add_broken(&file, problems),
        }
    }
    Ok(())
}

fn explore_plan(file: String, plan: &Loaded, results: &mut Results) {
    let found = planc_testing::explore(&plan.program);
    let problem = |Fault { cause, run, after_failure }: &Fault| {
        let sources = &plan.compilation.sources;
        if *after_failure {
            let message = format!("note: a step that fails ends the run here: {}", cause.message);
            return Problem::at(message, span(cause.place), sources);
        }
        let message = format!("replies within their schemas end the run: {}\nThis case shows it:", cause.message);
        let line = sources.locate(span(cause.place)).map(|at| format!(" (line {})", at.start.line)).unwrap_or_default();
        let case = run.case(&format!("{}{line}", cause.message), Expecting::Done);
        Problem { case: Some(case), ..Problem::at(message, span(cause.place), sources) }
    };
    let problems =
        |after_failure| found.faults.iter().filter(|fault| fault.after_failure == after_failure).map(problem).collect();
    let runs = format!("{} run{}", found.runs, if found.runs == 1 { "" } else { "s" });
    let remarks = [runs].into_iter().chain(found.cut_short.then(|| "stopped at the limit on work".into())).collect();
    let (failures, warnings) = (problems(false), problems(true));
    results.add(Checked { file, name: "exploration".into(), remarks, failures, warnings, ..Checked::default() });
    results.coverage.push(Covered::new(
        &plan.compilation,
        &plan.program,
        &found.coverage,
        "found no replies that take",
    ));
}
