//! `planc stats`: compares the outcomes, times and costs of runs.

use planc_compiler::display::phrase::{counted, one_line};
use planc_runtime::RunOptions;
use planc_tools::stats::{Grouping, Query, Stats, json_lines, table};

use super::runs::RunSelection;
use crate::exit::{CliError, Exit};
use crate::output::{self, Format};
use crate::session;

const EXAMPLES: &str = "\
Examples:
  planc stats                              Each step of each plan: failures, time and cost
  planc stats --plan review --by version   Did the new prompt make the plan better or cheaper?
  planc stats --since 7d --by model        The last week's models, side by side
  planc stats --format json                One JSON object for each plan

The times and costs of whole runs cover only those that are done.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Put alternatives side by side
    #[arg(long, value_enum, value_name = "WHAT")]
    by: Option<By>,
    #[command(flatten)]
    selection: RunSelection,
    /// Count the simulated and scripted runs in place of the real ones
    #[arg(long)]
    simulated: bool,
    /// Output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// The model that answered
    Model,
    /// The text of the plan, with its used plans, prompt files and agents
    Version,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let by = args.by.map(|by| match by {
        By::Model => Grouping::Model,
        By::Version => Grouping::Version,
    });
    let query = Query { scope: args.selection.scope(), filter: args.selection.filter(), by, mocked: args.simulated };
    let stats = Stats::collect(&session::open(RunOptions::default()), &query)?;
    let directory = std::env::current_dir().unwrap_or_default();
    match args.format {
        Format::Human => {
            output::human(&stats.plans().map(|plan| table(plan, by, &directory)).collect::<Vec<_>>().join("\n"))
        }
        Format::Json => output::json(&stats.plans().map(|plan| json_lines(plan, by)).collect::<String>()),
    }?;
    for (id, error) in &stats.damaged {
        output::say(format_args!("warning: run {id} is left out: {}", one_line(&error.to_string())));
    }
    match (stats.left_out, args.simulated) {
        (0, _) if stats.plans().next().is_none() && stats.damaged.is_empty() => {
            output::say(args.selection.nothing_found());
        }
        (0, _) => {}
        (runs, true) => output::say(format_args!("note: left out {}", counted(runs, "real run"))),
        (runs, false) => {
            let runs = counted(runs, "simulated or scripted run");
            output::say(format_args!("note: left out {runs}; `--simulated` counts only such runs"));
        }
    }
    Ok(Exit::Done)
}
