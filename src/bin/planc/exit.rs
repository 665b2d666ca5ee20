//! Exit codes, and the error type of all commands.

use std::fmt::Display;
use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The plan has errors, a test or a run failed, or a replay differed.
    Failed = 1,
    /// The usage or the setup is wrong.
    Usage = 2,
    Waiting = 3,
    Blocked = 4,
    Stopped = 5,
    Interrupted = 130,
}

/// The reason that a command failed.
#[derive(Debug)]
pub struct CliError {
    pub exit: Exit,
    pub message: String,
}

impl CliError {
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn failed(message: impl Display) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }
}

pub fn finish(outcome: Result<Exit, CliError>) -> ExitCode {
    let exit = outcome.unwrap_or_else(|error| {
        crate::output::say(format_args!("error: {}", error.message));
        error.exit
    });
    ExitCode::from(exit as u8)
}
