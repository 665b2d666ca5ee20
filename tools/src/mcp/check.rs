//! Compiles a plan for a model, and simulates a run of it.

use std::convert::Infallible;

use planc_compiler::diagnostics::render;
use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_compiler::display::summary;
use planc_compiler::{Options, Source};
use planc_runtime::config::{Project, is_named_plan};
use planc_runtime::{CompiledPlan, InputError};
use planc_vm::{Program, Status, Value};

use super::approval::fingerprint;
use super::error::{ToolError, ToolResult};
use super::tool::Arguments;
use crate::testing::{Simulation, Start, is_scripted, run_mocked_without_texts};

/// The number of characters that are shown of a simulated route or result.
const MAX_SHOWN: usize = 2000;

/// Compiles a plan from one of the plan directories.
pub fn compile_named(project: &Project, source: Source) -> Result<CompiledPlan, ToolError> {
    Ok(CompiledPlan::new(planc_compiler::compile(source, project, &Options::default()))?)
}

/// Compiles a plan that the model wrote.
///
/// Findings quote their sources, so a `use` with a path could reveal any file to the model and is refused.
pub fn compile_inline(project: &Project, source: Source) -> Result<CompiledPlan, ToolError> {
    let compilation = planc_compiler::compile(source, project, &Options::default());
    let used = compilation.bundle.plans.get(&compilation.bundle.plan.path);
    if used.is_some_and(|used| !used.keys().all(|target| is_named_plan(target))) {
        return Err(ToolError::UseByPath);
    }
    Ok(CompiledPlan::new(compilation)?)
}

pub fn args(program: &Program, arguments: &Arguments) -> Result<Value, InputError> {
    let json = arguments.args.clone().map(|args| serde_json::Value::from(args).to_string());
    Ok(planc_vm::reply::parse_args(&program.args, json.as_deref(), &[""; 0])?)
}

/// Reports a plan's warnings, its summary and the route of a simulated run. The report is an error if that run fails.
pub fn simulate(plan: &CompiledPlan, project: &Project, arguments: &Arguments) -> ToolResult {
    let (compilation, program) = (plan.compilation(), plan.program());
    let limits = project.limits().lowered_by(program.limits);
    let mut start = Start { limits, ..Start::new(program, arguments.input.as_deref().unwrap_or("(the input)")) };
    if arguments.args.is_some() {
        start.args = args(program, arguments)?;
    }
    let mut simulation = Simulation::new(program, start);
    let start = simulation.start().clone();
    let trace = run_mocked_without_texts(program, start, |request| Ok::<_, Infallible>(simulation.respond(request)))?;

    let steps = trace.exchanges().filter(|(request, _)| is_scripted(&request.action));
    let route: Vec<_> = steps.map(|(request, _)| request.address.as_str()).collect();
    let end = &trace.end;
    let outcome = end.cause.as_ref().map_or_else(|| end.output.json(), |cause| cause.message.to_string());
    let text = format!(
        "{}{}Hash: {}\n\nSimulated, with made-up replies and no agent or command run: {}, {}\nRoute: {}\nOutcome: {}\n",
        render::human(&compilation.findings, &compilation.sources, false),
        summary::full(&compilation.plans, limits) + &compilation.proof_summary(),
        fingerprint(compilation, project),
        end.status.word(),
        counted(end.totals.calls, "call"),
        shortened(&one_line(&route.join(" → ")), MAX_SHOWN),
        shortened(&one_line(&outcome), MAX_SHOWN),
    );
    if end.status == Status::Failed { Err(ToolError::RunIncomplete(text)) } else { Ok(text) }
}
