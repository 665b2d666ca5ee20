//! The virtual time and the calls that `--optimize` saves, on the built-in plans, `audit.toml` and any files named.
//!
//! `cargo bench --bench optimizer [-- FILE…]`. Replies are simulated, every call takes one unit of time, and a reply
//! that has `findings` gets eight.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use planc_compiler::{Host, HostError, Options, Source, compile};
use planc_runtime::config::built_in_plan;
use planc_tools::testing::{Response, Simulation, Start, Trace, run_mocked};
use planc_vm::{Action, Outcome, Request, Validation, Value, Verified};

struct BuiltIn;

impl Host for BuiltIn {
    fn plan(&self, _from: &str, name: &str) -> Result<Source, HostError> {
        built_in_plan(name).ok_or_else(|| HostError::PlanNotFound(name.into()))
    }
}

fn program(source: &Source, optimize: bool) -> Result<Verified, Box<dyn Error>> {
    let compilation = compile(source.clone(), &BuiltIn, &Options { optimize, ..Options::default() });
    Ok(compilation.program().ok_or_else(|| format!("{} does not compile", source.path))?.verify()?)
}

fn respond(simulation: &mut Simulation, request: &Request) -> Response {
    let mut response = simulation.respond(request);
    response.time = Duration::from_secs(matches!(request.action, Action::Call(_)).into());
    if let Outcome::Reply(reply) = &mut response.outcome
        && let Some(Validation::Valid(value)) = &mut reply.validation
        && let (Some(fields), Some(findings)) = (value.as_record(), value.field("findings").and_then(Value::as_list))
    {
        let eight = findings.iter().cycle().take(8).cloned().collect();
        *value = Value::record(fields.clone().into_iter().chain([("findings".into(), eight)]));
    }
    response
}

/// The plain run, and the optimized one with the same reply at each address.
fn runs(source: &Source) -> Result<[Trace; 2], Box<dyn Error>> {
    let (plain, optimized) = (program(source, false)?, program(source, true)?);
    let mut simulation = Simulation::new(&plain, Start::new(&plain, "review the change"));
    let start = simulation.start().clone();
    let plain = run_mocked(&plain, start.clone(), |request| Ok::<_, Infallible>(respond(&mut simulation, request)))?;
    let replies: BTreeMap<_, _> = plain.exchanges().map(|(request, response)| (&request.address, response)).collect();
    let again =
        |request: &Request| replies.get(&request.address).copied().cloned().ok_or("the plain run made no such request");
    let optimized = run_mocked(&optimized, start, again).map_err(|broken| broken.to_string())?;
    assert_eq!((&plain.end.status, &plain.end.output), (&optimized.end.status, &optimized.end.output));
    Ok([plain, optimized])
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut sources =
        planc_stdlib::PLANS.iter().map(|plan| BuiltIn.plan("", plan.name)).collect::<Result<Vec<_>, _>>()?;
    sources.push(Source::new("tests/benchmarks/audit.toml", include_str!("audit.toml")));
    for path in std::env::args().skip(1).filter(|word| !word.starts_with('-')) {
        sources.push(Source::new(path.as_str(), std::fs::read_to_string(&path)?));
    }
    println!("| plan | time | optimized | calls | optimized |\n|---|---|---|---|---|");
    for source in sources {
        let [plain, optimized] = runs(&source)?.map(|run| (run.time.as_secs(), run.end.totals.calls));
        println!("| {} | {} | {} | {} | {} |", source.path, plain.0, optimized.0, plain.1, optimized.1);
    }
    Ok(())
}
