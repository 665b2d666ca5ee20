//! `planc runs`: lists or deletes runs.

mod selection;

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_compiler::display::table;
use planc_runtime::{RunId, RunOptions, RunSummary, Session};
use planc_tools::run_json;

use crate::exit::{CliError, Exit};
use crate::output::{self, Format};
use crate::watch::format::{cost, local_time};
use crate::{parsers, session};
pub use selection::RunSelection;

const EXAMPLES: &str = "\
Examples:
  planc runs                              List this project's runs, the newest first
  planc runs --all                        List every project's runs, each with its directory
  planc runs -n 5 --format json           The latest five, one JSON object a line
  planc runs --status failed --since 7d   The last week's failures
  planc runs --prune                      Delete the runs that are done or blocked
  planc runs --prune --older-than 30d     Delete all runs that have been inactive for 30 days";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: RunSelection,
    /// List only the newest N
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "prune")]
    limit: Option<NonZeroUsize>,
    /// Delete the selected runs that cannot be resumed and have no unmerged diff. Without --plan, --status or --since,
    /// also delete the cached replies and the spare checkouts
    #[arg(long)]
    prune: bool,
    /// With --prune: delete every selected run that has been inactive for this long, even if it can be resumed
    #[arg(long, value_name = "TIME", requires = "prune", value_parser = parsers::duration)]
    older_than: Option<Duration>,
    /// With --prune: list what would be deleted, and delete nothing
    #[arg(long, requires = "prune")]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let session = session::open(RunOptions::default());
    let (store, filter) = (session.store()?, args.selection.filter());
    let runs = session.runs(args.selection.scope())?.filter(|(id, summary)| filter.accepts(&store.run(id), summary));
    let runs: Vec<_> = runs.take(args.limit.map_or(usize::MAX, NonZeroUsize::get)).collect();
    if args.prune {
        prune(&session, runs, &args)?;
    } else if runs.is_empty() {
        output::say(args.selection.nothing_found());
    } else {
        print(&runs, &args)?;
    }
    Ok(Exit::Done)
}

fn prune(session: &Session, selected: Vec<(RunId, RunSummary)>, args: &Args) -> Result<(), CliError> {
    let (store, total) = (session.store()?, selected.len());
    let runs = session.prunable(selected, args.older_than)?;
    // The list comes first, so that no run is deleted unseen if a deletion or the output fails.
    print(&runs, args)?;
    if !args.dry_run {
        runs.iter().try_for_each(|(id, _)| session.delete(&store.run(id)))?;
    }
    let verb = if args.dry_run { "would delete" } else { "deleted" };
    let summary = format!("{verb} {}, leaving {}", counted(runs.len() as u64, "run"), total - runs.len());
    // Cached replies and spare checkouts serve all runs, so a filter does not select them.
    if !args.selection.filter().accepts_all() {
        output::say(format_args!("{summary} of those that match"));
        return Ok(());
    }
    output::say(summary);
    let age = args.older_than.unwrap_or_default();
    let replies = session.prune_cached_replies(args.selection.scope(), age, args.dry_run)?;
    if replies > 0 {
        output::say(format_args!("{verb} {replies} cached {}", if replies == 1 { "reply" } else { "replies" }));
    }
    let mebibytes = session.prune_pool(args.older_than, args.dry_run)?.div_ceil(1 << 20);
    if mebibytes > 0 {
        output::say(format_args!("{verb} {mebibytes} MiB of checkouts that were kept for later worktrees"));
    }
    Ok(())
}

fn print(runs: &[(RunId, RunSummary)], args: &Args) -> Result<(), CliError> {
    match args.format {
        Format::Human => output::human(&table(runs, args.selection.all)),
        Format::Json => {
            output::json(&runs.iter().map(|(id, summary)| run_json::summary(id, summary)).collect::<String>())
        }
    }
}

fn table(runs: &[(RunId, RunSummary)], with_directory: bool) -> String {
    let zone = jiff::tz::TimeZone::system();
    let head = ["RUN", "STATUS", "PLAN", "STARTED", "CALLS", "COST", "DIRECTORY"].map(String::from);
    let rows = runs.iter().map(|(id, summary)| {
        let cost = if summary.simulated {
            "simulated".into()
        } else if summary.scripted {
            "scripted".into()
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
