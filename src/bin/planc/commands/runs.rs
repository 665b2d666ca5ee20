//! `planc runs`: lists or deletes runs.

use std::path::Path;
use std::time::Duration;

use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_compiler::display::table;
use planc_runtime::journal::State;
use planc_runtime::{RunId, RunOptions, RunScope, RunSummary};
use planc_vm::Money;
use serde::Serialize;

use crate::exit::{CliError, Exit};
use crate::output::{self, Format};
use crate::watch::format::{cost, local_time};
use crate::{parsers, session};

const EXAMPLES: &str = "\
Examples:
  planc runs                            List this project's runs, the newest first
  planc runs --all                      List every project's runs, each with its directory
  planc runs -n 5 --format json         The latest five, one JSON object a line
  planc runs --prune                    Delete the runs that are done or blocked
  planc runs --prune --older-than 30d   Delete all runs that have been inactive for 30 days";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Include the runs of other projects
    #[arg(long)]
    all: bool,
    /// List only the newest N
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "prune")]
    limit: Option<usize>,
    /// Delete the runs that cannot be resumed and have no unmerged diff, the cached replies and the spare checkouts
    #[arg(long)]
    prune: bool,
    /// With --prune: delete every run that has been inactive for this long, even if it can be resumed
    #[arg(long, value_name = "TIME", requires = "prune", value_parser = parsers::duration)]
    older_than: Option<Duration>,
    /// With --prune: list what would be deleted, and delete nothing
    #[arg(long, requires = "prune")]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let session = session::open(RunOptions::default());
    let (store, scope) = (session.store()?, if args.all { RunScope::All } else { RunScope::Project });
    let mut runs: Vec<_> = session.runs(scope)?.take(args.limit.unwrap_or(usize::MAX)).collect();
    let all = runs.len();
    if args.prune {
        runs = session.prunable(runs, args.older_than)?;
    }
    if args.prune && !args.dry_run {
        runs.iter().try_for_each(|(id, _)| session.delete(&store.run(id)))?;
    }
    output::stdout(match args.format {
        Format::Human => table(&runs, args.all),
        Format::Json => runs.iter().map(|(id, summary)| json(id, summary) + "\n").collect(),
    })?;
    if args.prune {
        let verb = if args.dry_run { "would delete" } else { "deleted" };
        output::say(format_args!("{verb} {}, leaving {}", counted(runs.len() as u64, "run"), all - runs.len()));
        let replies = session.prune_cached_replies(scope, args.older_than.unwrap_or_default(), args.dry_run)?;
        if replies > 0 {
            output::say(format_args!("{verb} {replies} cached {}", if replies == 1 { "reply" } else { "replies" }));
        }
        let mebibytes = session.prune_pool(args.older_than, args.dry_run)?.div_ceil(1 << 20);
        if mebibytes > 0 {
            output::say(format_args!("{verb} {mebibytes} MiB of checkouts that were kept for later worktrees"));
        }
    } else if runs.is_empty() {
        output::say(if args.all { "there is no run yet" } else { "there is no run yet in this project" });
    }
    Ok(Exit::Done)
}

fn table(runs: &[(RunId, RunSummary)], with_directory: bool) -> String {
    let zone = jiff::tz::TimeZone::system();
    let head = ["RUN", "STATUS", "PLAN", "STARTED", "CALLS", "COST", "DIRECTORY"].map(String::from);
    let rows = runs.iter().map(|(id, summary)| {
        let cost = if summary.simulated {
            "simulated".into()
        } else {
            cost(&summary.totals).replace("cost unknown", "unknown")
        };
        let (plan, began) = (shortened(&one_line(&summary.plan), 40), local_time(summary.started, &zone).to_string());
        let directory = one_line(&summary.directory.as_deref().map(Path::to_string_lossy).unwrap_or_default());
        let calls = summary.totals.calls.to_string();
        [one_line(id.as_str()), summary.state.word().into(), plan, began, calls, cost, directory]
    });
    let rows = [head].into_iter().chain(rows);
    match (runs.is_empty(), with_directory) {
        (true, _) => String::new(),
        (false, true) => table::table(&rows.collect::<Vec<_>>()),
        (false, false) => table::table(&rows.map(|[row @ .., _]| row).collect::<Vec<_>>()),
    }
}

fn json(id: &RunId, summary: &RunSummary) -> String {
    #[derive(Serialize)]
    struct Row<'a> {
        run: &'a RunId,
        status: State,
        plan: &'a str,
        started: String,
        updated: String,
        calls: u64,
        /// The cost is null if it is unknown.
        cost: Option<f64>,
        /// The part of `cost` that this run paid itself.
        paid_cost: Option<f64>,
        reused_cost: f64,
        tokens: u64,
        simulated: bool,
        directory: Option<String>,
    }
    let RunSummary { state: status, plan, directory, started, updated, totals, simulated } = summary;
    let dollars = |cost: Option<Money>| cost.or((totals.unpriced == 0).then(Money::default)).map(Money::dollars);
    let (cost, paid_cost) = (dollars(totals.usage.cost), dollars(totals.usage.paid()));
    let reused_cost = totals.usage.reused.unwrap_or_default().dollars();
    let (started, updated) = (started.timestamp().to_string(), updated.timestamp().to_string());
    let (calls, tokens) = (totals.calls, totals.usage.tokens());
    let directory = directory.as_ref().map(|path| path.display().to_string());
    let row = Row {
        run: id,
        status: *status,
        plan,
        started,
        updated,
        calls,
        cost,
        paid_cost,
        reused_cost,
        tokens,
        simulated: *simulated,
        directory,
    };
    serde_json::to_string(&row).unwrap_or_default()
}
