//! Implements what all agent CLIs share: they take a prompt on stdin and print one JSON event per line on stdout.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::process::{Finished, Job, Next, Stream};
use planc_vm::Agent;
use serde_json::Value;
use tempfile::TempPath;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::stream::StreamState;
use super::{acp, program};
use crate::adapter::{Adapter, MixedRules, NO_MCP, ReportFuture, ToolsMismatch, Turn, TurnReport};
use crate::classify::classify;
use crate::error::{MissingRequirement, ModelError};
use crate::mcp::GrantedServer;
use crate::{Activity, BackendSettings, Capabilities, Failure, UsageFile};

/// Describes how to start an agent CLI and how to interpret its output. Each call has its own value, which holds what
/// the adapter remembers from one event to the next.
pub trait Cli: Default + Send + Sync + 'static {
    const PROGRAM: &str;
    const CAPABILITIES: Capabilities;
    /// Lowercase phrases on stderr which mean that the session to continue does not exist.
    const NO_SUCH_SESSION: &[&str];

    fn model(name: &str) -> Result<String, ModelError>;

    fn tools_mismatch(_agent: &Agent) -> Option<ToolsMismatch> {
        None
    }

    fn mcp_mismatch(_server: &GrantedServer<'_>) -> Option<&'static str> {
        Some(NO_MCP)
    }

    fn run_dir_mismatch(_agent: &Agent) -> Option<&'static str> {
        None
    }

    fn unavoidable_hooks(_directory: &Path) -> Option<PathBuf> {
        None
    }

    fn inseparable_rules(_directory: &Path) -> Option<PathBuf> {
        None
    }

    fn mixed_rules(_settings: &BackendSettings, _directory: &Path, _trusted: bool) -> Option<MixedRules> {
        None
    }

    /// Builds the invocation for a turn. Permissions, model and effort are passed on every call, because a resumed
    /// session does not retain all of them.
    fn launch<'a>(&mut self, turn: &'a Turn<'a>, launch: &mut Launch<'a>) -> io::Result<()>;

    /// Interprets a line of stdout, or over ACP a session update.
    fn event(&mut self, event: &Value, state: &mut StreamState<'_>);

    fn stderr(&mut self, _line: &str, _state: &mut StreamState<'_>) {}

    /// Interprets the exit code, for a program that reports some conditions in no other way.
    fn exited(&mut self, _code: i32, _stderr: &str, _state: &mut StreamState<'_>) {}

    /// Completes the report once the program has ended, in whatever way.
    fn ended(&mut self, _state: &mut StreamState<'_>) {}
}

/// The arguments, environment variables and input of one call.
pub struct Launch<'a> {
    pub message: Cow<'a, str>,
    /// The session's name, for a program that is given a name and does not report it.
    pub session: Option<String>,
    /// Whether the arguments make the program speak ACP instead of printing events.
    pub uses_acp: bool,
    turn: &'a Turn<'a>,
    args: Vec<String>,
    env: Vec<(String, String)>,
    files: Vec<TempPath>,
    has_configured_args: bool,
}

impl Launch<'_> {
    pub fn args<'w>(&mut self, args: impl IntoIterator<Item = &'w str>) {
        self.args.extend(args.into_iter().map(String::from));
    }

    pub fn option(&mut self, flag: &str, value: Option<impl ToString>) {
        self.args.extend(value.into_iter().flat_map(|value| [flag.into(), value.to_string()]));
    }

    pub fn env(&mut self, name: &str, value: Option<impl ToString>) {
        self.env.extend(value.map(|value| (name.into(), value.to_string())));
    }

    /// Inserts the configured `args` at this position. By default they come last.
    pub fn configured_args(&mut self) {
        if !std::mem::replace(&mut self.has_configured_args, true) {
            self.args.extend_from_slice(&self.turn.settings.args);
        }
    }

    /// Writes a private file in the run's directory and returns its path. The file is deleted when the call ends.
    pub fn file(&mut self, suffix: &str, content: &str) -> io::Result<String> {
        let mut file = tempfile::Builder::new().prefix("call-").suffix(suffix).tempfile_in(self.turn.context.folder)?;
        file.write_all(content.as_bytes())?;
        let path = file.path().to_string_lossy().into();
        self.files.push(file.into_temp_path());
        Ok(path)
    }
}

impl<C: Cli> Adapter for C {
    fn capabilities(&self) -> Capabilities {
        C::CAPABILITIES
    }

    fn missing_requirement(&self, settings: &BackendSettings) -> Option<MissingRequirement> {
        program::Program::find(settings, C::PROGRAM).err()
    }

    fn model(&self, name: &str, _: &BackendSettings) -> Result<String, ModelError> {
        C::model(name)
    }

    fn tools_mismatch(&self, agent: &Agent) -> Option<ToolsMismatch> {
        C::tools_mismatch(agent)
    }

    fn mcp_mismatch(&self, _: &Agent, server: &GrantedServer<'_>) -> Option<&'static str> {
        C::mcp_mismatch(server)
    }

    fn run_dir_mismatch(&self, agent: &Agent) -> Option<&'static str> {
        C::run_dir_mismatch(agent)
    }

    fn unavoidable_hooks(&self, directory: &Path) -> Option<PathBuf> {
        C::unavoidable_hooks(directory)
    }

    fn inseparable_rules(&self, directory: &Path) -> Option<PathBuf> {
        C::inseparable_rules(directory)
    }

    fn mixed_rules(&self, settings: &BackendSettings, directory: &Path, trusted: bool) -> Option<MixedRules> {
        C::mixed_rules(settings, directory, trusted)
    }

    fn answer<'a>(&'a self, turn: &'a Turn<'a>) -> ReportFuture<'a> {
        Box::pin(async { run::<C>(turn).await.unwrap_or_else(TurnReport::from) })
    }
}

async fn run<'a, C: Cli>(turn: &'a Turn<'a>) -> Result<TurnReport, Failure> {
    let program = program::Program::find(turn.settings, C::PROGRAM)?;

    let mut launch = Launch {
        message: turn.message.into(),
        session: None,
        uses_acp: false,
        turn,
        args: Vec::new(),
        env: Vec::new(),
        files: Vec::new(),
        has_configured_args: false,
    };
    let mut cli = C::default();
    cli.launch(turn, &mut launch).map_err(|error| Failure::Setup(format!("cannot prepare the call: {error}")))?;
    launch.configured_args();
    let job = program::configure_job(program.job(&launch.args), turn).stdin(&*launch.message);
    let job: Job<'_> = launch.env.iter().fold(job, |job, (name, value)| job.env(name, value));

    let mut state = StreamState::new(turn);
    state.report.session = launch.session.clone();
    let finished = if launch.uses_acp {
        let observe = |notice: acp::Notice<'_>, state: &mut StreamState<'_>| match notice {
            acp::Notice::Update(update) => cli.event(update, state),
            acp::Notice::Stderr(line) => cli.stderr(line, state),
        };
        Some(acp::converse(job, &launch.message, None, &mut state, observe).await?)
    } else {
        listen(job, &mut cli, &mut state).await?
    };
    if let Some((finished, code)) = finished.as_ref().and_then(|finished| Some((finished, finished.code()?))) {
        cli.exited(code, &finished.stderr(), &mut state);
    }
    cli.ended(&mut state);
    Ok(match finished {
        Some(finished) => conclude::<C>(state, &finished),
        None => state.report,
    })
}

/// Runs the program and interprets its output. Returns `None` if it was terminated at the state's deadline.
async fn listen(job: Job<'_>, cli: &mut impl Cli, state: &mut StreamState<'_>) -> Result<Option<Finished>, Failure> {
    let turn = state.turn;
    let (deadline, deadlines) = watch::channel(None);
    let listener = |stream, line: &str| {
        match stream {
            Stream::Stdout => {
                if let Ok(event) = serde_json::from_str(line) {
                    let spent = state.report.spent;
                    cli.event(&event, state);
                    if state.report.spent != spent {
                        keep_usage(turn, &state.report);
                    }
                    deadline.send_if_modified(|earlier| std::mem::replace(earlier, state.deadline) != state.deadline);
                }
            }
            Stream::Stderr => cli.stderr(line, state),
        }
        if state.aborted { Next::End } else { Next::Continue }
    };
    tokio::select! {
        finished = job.listen(turn.context.cancel, listener) => Ok(Some(finished?)),
        () = expiry(deadlines) => {
            let note = "the agent had finished, so the commands that it left running were stopped";
            (turn.context.on_activity)(Activity::Note(note.into()));
            Ok(None)
        }
    }
}

/// Waits until the latest deadline has passed.
async fn expiry(mut deadlines: watch::Receiver<Option<Instant>>) {
    loop {
        let deadline = *deadlines.borrow_and_update();
        tokio::select! {
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return,
            Ok(()) = deadlines.changed() => {}
            else => std::future::pending().await,
        }
    }
}

/// Keeps the usage so far, in case planc is killed. The total of a continued session is left out, because the next
/// turn's total includes whatever has not been counted.
fn keep_usage(turn: &Turn<'_>, report: &TurnReport) {
    if !report.is_total || turn.session.is_none() {
        UsageFile::of_attempt(turn.context.folder, &turn.call.address).write(report.spent.usage(None));
    }
}

fn conclude<C: Cli>(state: StreamState<'_>, finished: &Finished) -> TurnReport {
    let StreamState { mut report, completed, ignores_exit_code, turn, .. } = state;
    let reported =
        report.failure.take().map(|failure| failure.map_message(|message| format!("{}: {message}", C::PROGRAM)));
    report.failure = match program::forced_failure(C::PROGRAM, finished.termination) {
        // A reply that was complete when the run stopped has been paid for, so it is kept.
        Some(Failure::Cancelled) if completed && reported.is_none() => None,
        Some(failure) => Some(failure),
        None if reported.is_some() || (completed && (finished.succeeded() || ignores_exit_code)) => reported,
        None if finished.succeeded() => Some(Failure::Step(format!("{} ended without finishing its turn", C::PROGRAM))),
        None => Some(program::setup_failure_if_silent(
            classify(None, &program::describe_exit(C::PROGRAM, finished)),
            finished,
        )),
    };
    let stderr = finished.stderr().to_lowercase();
    let is_missing = || C::NO_SUCH_SESSION.iter().any(|words| stderr.contains(words));
    report.lost_session |= turn.session.is_some() && !completed && finished.code().is_some() && is_missing();
    report
}
