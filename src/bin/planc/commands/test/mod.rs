//! `planc test` runs plans on scripted or generated replies. It starts no agent and no command.

mod append;
mod explore;
mod find;
mod human;
mod junit;
mod plans;
mod record;
mod results;
mod snapshots;
mod suite;

use std::path::PathBuf;

use clap::ValueEnum;

use self::results::Results;
use self::snapshots::SnapshotMode;
use crate::exit::{CliError, Exit};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  planc test                                  Run every NAME.test.toml in this folder and below
  planc test tidy.test.toml --coverage        Show the parts of the plan that no case covers
  planc test --update                         Accept the transcripts as the new snapshots
  planc test --explore tidy.toml              Try every branch with generated replies
  planc test --record last tidy.test.toml     Add the last run as a case";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A test file, a directory, or the path or name of a plan that has a test file beside it [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Rewrite the snapshots of cases whose `expect` holds, and remove stale ones
    #[arg(long)]
    update: bool,
    /// Show the steps, edges, branches and loop exits that no case takes; with --explore, print the cases found
    #[arg(long)]
    coverage: bool,
    /// Like --coverage, but fail if anything is not covered
    #[arg(long)]
    deny_uncovered: bool,
    /// Reach each branch of the plans with generated replies or prove it unreachable, and look for run-time errors
    #[arg(long, conflicts_with = "update")]
    explore: bool,
    /// Turn a run into a test case, and append it to the test file PATH or print it on stdout
    #[arg(long, value_name = "RUN", conflicts_with_all = ["update", "coverage", "deny_uncovered", "explore", "format"])]
    record: Option<String>,
    /// How to print the results on stdout
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    /// One JSON object
    Json,
    /// JUnit XML
    Junit,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    if let Some(run) = &args.record {
        return record::record(run, &args.paths);
    }
    let paths = if args.paths.is_empty() { vec![PathBuf::from(".")] } else { args.paths.clone() };
    let mut results = Results::default();
    if args.explore {
        explore::explore(&paths, args.coverage || matches!(args.format, Format::Json), &mut results)?;
    } else {
        suite::run(&paths, args.snapshot_mode(), args.coverage || args.deny_uncovered, &mut results)?;
    }
    results.finish(args.deny_uncovered);
    match args.format {
        Format::Human => output::human(&human::report(&results))?,
        Format::Json => output::json(&format!("{}\n", serde_json::to_string(&results).map_err(CliError::failed)?))?,
        Format::Junit => output::untrusted(&junit::report(&results))?,
    }
    Ok(if results.ok { Exit::Done } else { Exit::Failed })
}

impl Args {
    fn snapshot_mode(&self) -> SnapshotMode {
        // In CI, a snapshot that nobody committed would otherwise be written and lost on every run.
        let in_ci = std::env::var_os("CI").is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no));
        match (self.update, in_ci) {
            (true, _) => SnapshotMode::Update,
            (false, false) => SnapshotMode::WriteMissing,
            (false, true) => SnapshotMode::ReadOnly,
        }
    }
}
