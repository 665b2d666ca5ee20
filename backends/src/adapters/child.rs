//! What the adapters that start a program have in common.

use planc_process::{Ending, Finished, Job};

use crate::Failure;
use crate::backend::Turn;

/// How many of stderr's last lines explain a failure.
const LAST_LINES: usize = 12;

/// The job in the call's directory, with its timeout and the configured environment.
pub fn placed<'a>(job: Job<'a>, turn: &Turn<'a>) -> Job<'a> {
    let job = job.directory(&turn.call.directory).timeout(turn.call.timeout()).of_run(&turn.call.run);
    let job = turn.call.unset.iter().fold(job, |job, name| job.without_env(&**name));
    turn.settings.env.iter().fold(job, |job, (name, value)| job.env(name, value))
}

/// The failure of a child that planc had to end, whatever it had said.
pub fn cut_short(program: &str, ending: Ending) -> Option<Failure> {
    match ending {
        Ending::Cancelled => Some(Failure::Cancelled),
        Ending::TimedOut(_) | Ending::Overflowed => Some(Failure::Step(format!("{program} {ending}"))),
        Ending::Exited(_) | Ending::Signalled(_) | Ending::Dismissed => None,
    }
}

/// How the child ended, and the last that it wrote to stderr.
pub fn last_words(program: &str, finished: &Finished) -> String {
    let stderr = finished.stderr();
    let stderr = stderr.trim();
    let start = stderr.rmatch_indices('\n').nth(LAST_LINES).map_or(0, |(newline, _)| newline + 1);
    let colon = if stderr.is_empty() { "" } else { ": " };
    format!("{program} {}{colon}{}", finished.ending, &stderr[start..])
}
