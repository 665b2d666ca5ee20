//! `planc run`: starts a run.

use std::path::PathBuf;

use planc_compiler::display::summary;
use planc_compiler::{Code, Options};
use planc_runtime::RunOptions;

use crate::exit::{CliError, Exit};
use crate::running::{self, InputFlags, RunFlags, detach};
use crate::watch::RunView;
use crate::{load, output, parsers, session};

const EXAMPLES: &str = "\
Examples:
  planc run review.toml --input 'the parser'              Run on the configured agent, or the first on PATH
  git diff | planc run review.toml --max-cost 2           Take the input from stdin, and spend at most about $2
  planc run review.toml --input x --simulate              Try it with made-up replies
  planc run port.toml --agent-command ./ask               Use any program as the agent
  planc run port.toml --arg dir=src --detach              Leave it running in the background
  planc run develop --input x --branch fix-x              Work on a new branch, and leave your files alone

Exit codes: 0 done, 1 failed, 2 wrong usage or setup, 3 waiting for a person, 4 blocked,
5 stopped and resumable, 130 interrupted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, a compiled `.pbc`, a plan's name, or `-` for stdin
    plan: PathBuf,
    #[command(flatten)]
    inputs: InputFlags,
    /// Start steps early and end votes early, where that cannot change the result
    #[arg(long)]
    optimize: bool,
    /// Suppress the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = parsers::finding_code)]
    allow: Vec<Code>,
    /// Work on this new branch, in a separate checkout, and commit the result there
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let flags = &args.flags;
    if flags.detach && !flags.detached {
        return detach::spawn();
    }
    let session = session::open(RunOptions { branch: args.branch.clone(), ..flags.options() });
    let project = session.project()?;
    let options = Options { allow: args.allow.clone(), optimize: args.optimize, ..Options::default() };
    let plan = load::plan(&args.plan, &project, &options)?;
    let (compilation, limits) = (plan.compilation(), session.limits(&project, &plan));
    if flags.dry_run {
        let summary = summary::full(&compilation.plans, limits)
            + &compilation.proof_summary()
            + &compilation.optimization_summary();
        return output::human(&summary).map(|()| Exit::Done);
    }
    let pending = session.prepare_start(project, &plan, args.inputs.read(&plan, None)?)?;
    let introduction = if flags.view.quiet { String::new() } else { summary::brief(&compilation.plans, limits) };
    running::launch(pending, flags, RunView::new(flags.view, plan.program(), limits, true), &introduction)
}
