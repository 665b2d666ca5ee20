//! `planc show`: describes a run.

mod overview;
mod page;
mod report;
mod step;

use std::time::Duration;

use planc_runtime::{History, Replay, Run, RunOptions};

use super::replay;
use crate::exit::{CliError, Exit};
use crate::watch::format::torn_line_note;
use crate::watch::{OutputFlags, RunView};
use crate::{output, session};

const EXAMPLES: &str = "\
Examples:
  planc show last                          Its status, and each call with its time and cost
  planc show last --step 'files[2]/test'   The prompts and replies of one step
  planc show last --diff                   What it changed in your files
  planc show last --follow                 Watch a live run to its end
  planc show last --format json            The run, with a row for each request
  planc show last --html run.html          A page with its outcome, diff, prompts and costs";

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run's id or a prefix of it, `last`, or the path of a journal
    run: String,
    /// Show the prompts and replies of this step, block or address
    #[arg(long, value_name = "STEP")]
    step: Option<String>,
    /// Show progress until the run ends, then print its result and exit with its exit code
    #[arg(short, long, conflicts_with = "step")]
    follow: bool,
    /// Print what the run changed in your files, without your own edits
    #[arg(long, conflicts_with_all = ["step", "follow", "html", "format"])]
    diff: bool,
    /// Include the scripts of a built-in plan and, with `--follow`, every step of a used plan
    #[arg(short, long, conflicts_with_all = ["step", "diff", "html", "format"])]
    verbose: bool,
    #[command(flatten)]
    report: report::Flags,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let run = session::find_run(&args.run)?;
    if args.diff {
        return output::diff(&session::open(RunOptions::default()).diff(&run)?).map(|()| Exit::Done);
    }
    let mut replay = Replay::open(&run.journal)?;
    if args.follow {
        return follow(&run, replay, args.verbose);
    }
    if args.report.wants_json() {
        let json = planc_tools::run_json::with_requests(&run, &mut replay)?;
        output::stderr(torn_line_note(&replay, run.is_live()));
        return output::json(&json).map(|()| Exit::Done);
    }
    if args.report.wants_page() {
        replay.machine.log_items();
    }
    let mut history = History::default();
    replay.play(&mut history)?;
    output::stderr(torn_line_note(&replay, run.is_live()));
    if args.report.wants_report() {
        return args.report.write(&run, &replay, &history).map(|()| Exit::Done);
    }
    match &args.step {
        Some(step) => step::print_exchanges(&replay, &history, step)?,
        None => output::human(&overview::of(&run, &replay, &history, args.verbose))?,
    }
    Ok(Exit::Done)
}

fn follow(run: &Run, mut replay: Replay, verbose: bool) -> Result<Exit, CliError> {
    let mut watch =
        RunView::new(OutputFlags { verbose, ..OutputFlags::default() }, &replay.program, replay.limits, true);
    watch.set_run_id(&replay.header().id);
    loop {
        // This is checked before reading, so that the last lines of a run that is just ending are not missed.
        let live = run.is_live();
        replay.play(&mut watch)?;
        if !live {
            return replay::finish(run, &replay, watch);
        }
        std::thread::sleep(POLL);
    }
}
