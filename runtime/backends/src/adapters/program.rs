//! Finds and starts a back end's program, and explains why it ended.

use std::path::PathBuf;

use crate::process::{Finished, Job, Termination};

use crate::adapter::Turn;
use crate::error::MissingRequirement;
use crate::{BackendSettings, Failure};

/// The number of trailing lines of an output that a failure message includes.
const TAIL_LINES: usize = 12;

/// A back end's program, with the leading arguments from its `command` setting.
pub struct Program {
    pub path: PathBuf,
    args: Vec<String>,
}

impl Program {
    pub fn find(settings: &BackendSettings, default: &str) -> Result<Self, MissingRequirement> {
        let line = settings.command.as_deref().unwrap_or(default);
        let mut args = shlex::split(line).ok_or(MissingRequirement::UnclosedQuote)?;
        let name = (!args.is_empty()).then(|| args.remove(0)).ok_or(MissingRequirement::NoCommand)?;
        let path = settings.find_program(&name);
        Ok(Self { path: path.ok_or(MissingRequirement::ProgramNotFound(name))?, args })
    }

    pub fn job<'a>(&self, args: &[String]) -> Job<'a> {
        Job::program(&self.path, self.args.iter().chain(args))
    }
}

/// Gives the job the call's directory, timeouts and `RUN_DIR`, and the configured environment.
pub fn configure_job<'a>(job: Job<'a>, turn: &Turn<'a>) -> Job<'a> {
    let job = job.directory(&turn.call.directory).timeout(turn.call.timeout()).run_id(&turn.call.run);
    let job = job.idle_timeout(turn.call.settings.idle_timeout);
    let job = turn.call.run_dir.iter().fold(job, |job, folder| job.env("PLANC_RUN_DIR", folder));
    // Compiled Python would change the folder of a skill or a plan, and with it the trust in its library.
    let job = if turn.call.read_only_folders.is_empty() { job } else { job.env("PYTHONDONTWRITEBYTECODE", "1") };
    let job = turn.call.unset.iter().fold(job, |job, name| job.without_env(&**name));
    turn.settings.env.iter().fold(job, |job, (name, value)| job.env(name, value))
}

/// Returns the failure for a child that planc had to terminate. It takes precedence over anything that the child
/// reported.
pub fn forced_failure(program: &str, termination: Termination) -> Option<Failure> {
    match termination {
        Termination::Cancelled => Some(Failure::Cancelled),
        Termination::TimedOut(_) | Termination::Idle(_) | Termination::Overflowed => {
            Some(Failure::Step(format!("{program} {termination}")))
        }
        Termination::WantedTerminal => Some(Failure::Setup(format!("{program} {termination}"))),
        Termination::Exited(_) | Termination::Signalled(_) | Termination::StoppedByListener => None,
    }
}

/// Describes how the child ended, followed by the last lines of its stderr.
pub fn describe_exit(program: &str, finished: &Finished) -> String {
    describe_exit_with(program, finished, &[&finished.stderr()])
}

/// Describes how the child ended, followed by the last lines of each of these outputs.
pub fn describe_exit_with(program: &str, finished: &Finished, outputs: &[&str]) -> String {
    let outputs = outputs.iter().map(|output| output.trim()).filter(|output| !output.is_empty());
    let tails: Vec<_> = outputs
        .map(|output| output.rmatch_indices('\n').nth(TAIL_LINES).map_or(output, |(newline, _)| &output[newline + 1..]))
        .collect();
    let colon = if tails.is_empty() { "" } else { ": " };
    format!("{program} {}{colon}{}", finished.termination, tails.join("\n"))
}

/// Turns a step failure into a setup failure if the program exited without printing anything on stdout, because it then
/// never started working.
pub fn setup_failure_if_silent(failure: Failure, finished: &Finished) -> Failure {
    match failure {
        Failure::Step(message) if finished.code().is_some() && finished.stdout().trim().is_empty() => {
            Failure::Setup(message)
        }
        other => other,
    }
}
