//! `planc resume`: continues a run, or forks it.

mod preview;

use std::path::PathBuf;

use planc_compiler::display::summary;
use planc_compiler::{Code, Options};
use planc_runtime::{PendingRun, Repeat, Resumption, Run, RunOptions, Session, SessionError};

use crate::exit::{CliError, Exit};
use crate::running::{self, InputFlags, RunFlags, detach};
use crate::watch::format::torn_line_note;
use crate::watch::{FinalReport, RunView};
use crate::{load, output, parsers, session};

const EXAMPLES: &str = "\
Examples:
  planc resume last                                 Continue where the latest run stopped
  planc resume last --max-cost 5                    Continue with a larger budget
  planc resume last --answer ship=Approve           Answer the question that the run is waiting on
  planc resume last --plan review.toml --dry-run    See what an edited plan would reuse
  planc resume last --from report                   Fork the run, and repeat it from one step";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run's id or a prefix of it, `last`, or the path of a journal
    run: String,
    /// Fork the run with this edited plan, reusing the outcomes that are still valid
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Fork the run, and repeat this step and everything after it
    #[arg(long, value_name = "STEP")]
    from: Option<String>,
    /// Fork the run, and repeat the failures that it absorbed and what depends on them
    #[arg(long)]
    retry_failed: bool,
    /// With --plan: suppress the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = parsers::finding_code, requires = "plan")]
    allow: Vec<Code>,
    /// Work in this directory from now on, because the project has moved
    #[arg(long, value_name = "DIR", value_parser = parsers::absolute_path)]
    directory: Option<PathBuf>,
    /// Continue even on another branch, without a change that the run made, or after a clean-up in `finally`
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    if args.flags.detach && !args.flags.detached {
        return detach::spawn();
    }
    let session =
        session::open(RunOptions { moved_to: args.directory.clone(), force: args.force, ..args.flags.options() });
    let run = session.find(&args.run)?;
    if args.plan.is_some() || args.from.is_some() || args.retry_failed {
        return fork(&session, &run, &args);
    }
    if !args.inputs.is_empty() {
        return Err(CliError::usage(
            "a resumed run keeps its input and arguments; to change them, fork it with `--plan` or `--from`",
        ));
    }
    resume(&session, &run, &args.flags)
}

fn resume(session: &Session, run: &Run, flags: &RunFlags) -> Result<Exit, CliError> {
    let locked = session.lock(run)?;
    let mut view = RunView::new(flags.view, &locked.replay().program, locked.replay().limits, true);
    view.set_catching_up(true);
    let pending = match session.prepare_resume(locked, &mut view)? {
        Resumption::Pending(pending) => *pending,
        Resumption::Finished(outcome) => {
            let note = preview::already_finished(&outcome.id, &outcome.end.status);
            if flags.dry_run {
                return output::human(&note).map(|()| Exit::Done);
            }
            view.say(&note);
            return view.finish(&FinalReport::new(&outcome));
        }
    };
    if let Some(replay) = pending.resumed() {
        output::stderr(torn_line_note(replay, false));
    }
    if flags.dry_run {
        return output::human(&preview::describe(&pending, true)?).map(|()| Exit::Done);
    }
    let introduction = if flags.view.quiet { String::new() } else { preview::describe(&pending, false)? };
    enter_directory(&pending)?;
    running::launch(pending, flags, view, &introduction)
}

fn fork(session: &Session, run: &Run, args: &Args) -> Result<Exit, CliError> {
    let flags = &args.flags;
    let parent = session.open_parent(run)?;
    output::stderr(torn_line_note(parent.replay(), false));
    let plan = match &args.plan {
        Some(path) => {
            let optimize = parent.replay().header().optimize;
            let options = Options { allow: args.allow.clone(), optimize, ..Options::default() };
            load::plan_in(path, &session.project_of_fork(&parent)?, &options)?
        }
        None => parent.replay().plan(),
    };
    let input = args.inputs.read(&plan, Some(parent.replay()))?;
    let repeat = Repeat { from: args.from.clone(), failed: args.retry_failed };
    let pending = session.prepare_fork(parent, &plan, input, repeat)?;
    let mut introduction = preview::describe(&pending, flags.dry_run)?;
    if flags.dry_run {
        return output::human(&introduction).map(|()| Exit::Done);
    }
    if !flags.view.quiet {
        introduction.insert_str(0, &summary::brief(&plan.compilation().plans, pending.limits()));
    }
    let view = RunView::new(flags.view, plan.program(), pending.limits(), true);
    enter_directory(&pending)?;
    running::launch(pending, flags, view, &introduction)
}

/// Changes to the run's directory, so that relative paths to programs mean what they meant when the run started.
fn enter_directory(pending: &PendingRun<'_>) -> Result<(), SessionError> {
    let path = &pending.project().directories().directory;
    std::env::set_current_dir(path).map_err(|source| SessionError::RunDirectory { path: path.clone(), source })
}
