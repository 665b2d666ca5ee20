//! `planc stop`: stops a live run.

use std::time::Duration;

use planc_runtime::journal::State;
use planc_runtime::{RunSummary, StopRequest};

use crate::exit::{CliError, Exit};
use crate::{output, session};

const EXAMPLES: &str = "\
Examples:
  planc stop last            Cancel the calls in flight; a resume continues or repeats them
  planc stop last --drain    Let them finish, and start no more";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run's id or a prefix of it, `last`, or the path of a journal
    run: String,
    /// Let the calls in flight finish
    #[arg(long)]
    drain: bool,
    /// Request the stop, and return without waiting
    #[arg(long)]
    no_wait: bool,
}

pub fn run(args: Args) -> Result<Exit, CliError> {
    let run = session::find_run(&args.run)?;
    let state = || RunSummary::read(&run).map(|summary| summary.state);
    let word = |state: Option<State>| state.map_or("gone", |state| state.word());
    if !run.is_live() {
        output::say(format_args!("run {} is not running: it is {}", run.name(), word(state())));
        return Ok(Exit::Done);
    }
    run.request_stop(if args.drain { StopRequest::Drain } else { StopRequest::Now })?;
    if args.no_wait {
        return Ok(Exit::Done);
    }
    if args.drain {
        output::say("waiting for the calls in flight");
    }
    while run.is_live() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let state = state();
    let next_step = if state == Some(State::Stopped) {
        format!("; to continue: planc resume {}", run.name())
    } else {
        String::new()
    };
    output::say(format_args!("run {} is {}{next_step}", run.name(), word(state)));
    Ok(Exit::Done)
}
