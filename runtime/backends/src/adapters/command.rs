//! The adapter that uses any program as the agent. The program reads the prompt on stdin and prints the reply on
//! stdout.

use std::path::Path;

use crate::process::{Finished, Job};

use super::program;
use crate::adapter::{Adapter, ReportFuture, Turn, TurnReport};
use crate::error::{MissingRequirement, ModelError};
use crate::price::ReportedUsage;
use crate::{Activity, BackendSettings, Capabilities, CostReporting, Failure, SessionSupport, UsageFile, session};

const NAME: &str = "the agent command";

/// This is `EX_TEMPFAIL` from sysexits.h.
const TRY_AGAIN_LATER: i32 = 75;

/// A label may contain a whole reply, and the operating system limits the size of an environment variable.
const MAX_LABEL_BYTES: usize = 8192;

pub struct Command {
    line: String,
}

impl Command {
    pub fn new(settings: &BackendSettings) -> Self {
        let words = settings.args.iter().filter_map(|arg| shlex::try_quote(arg).ok());
        let line = with_absolute_program(settings, settings.command.as_deref().unwrap_or_default().trim());
        Self { line: words.fold(line, |line, word| format!("{line} {word}")) }
    }

    async fn run(&self, turn: &Turn<'_>) -> TurnReport {
        let (usage_file, session) =
            (UsageFile::of_attempt(turn.context.folder, &turn.call.address), session_name(turn));
        let job = self.job(turn, session.as_deref()).env("PLANC_USAGE", usage_file.path());
        let finished = match job.run(turn.context.cancel).await {
            Ok(finished) => finished,
            Err(error) => return Failure::from(error).into(),
        };
        let spent = usage_file.read().unwrap_or_else(|why| {
            (turn.context.on_activity)(Activity::Note(format!(
                "the cost is unknown: `PLANC_USAGE` is not valid: {why}"
            )));
            ReportedUsage::default()
        });
        let failure = failure(&finished);
        let text = if failure.is_none() { finished.stdout().into() } else { String::new() };
        TurnReport { text, failure, session, spent, ..TurnReport::default() }
    }

    fn job<'a>(&self, turn: &Turn<'a>, session: Option<&str>) -> Job<'a> {
        let (call, agent) = (turn.call, turn.call.agent());
        let schema = planc_vm::reply::schema_text(&call.settings);
        let label = call.label[..call.label.floor_char_boundary(MAX_LABEL_BYTES)].replace('\0', "");
        let variables = [
            ("PLANC_STEP", Some(&*call.step)),
            ("PLANC_LABEL", Some(&label)),
            ("PLANC_AGENT", Some(&agent.name)),
            ("PLANC_CALL", Some(call.address.as_str())),
            ("PLANC_READ_ONLY", Some(if agent.tools.read_only() { "1" } else { "0" })),
            ("PLANC_MODEL", turn.model),
            ("PLANC_SYSTEM", agent.system.as_deref()),
            ("PLANC_SCHEMA", schema.as_deref()),
            ("PLANC_SESSION", session),
        ];
        let job = program::configure_job(Job::shell(&self.line), turn).stdin(turn.message);
        // Variables that do not apply are removed rather than inherited, because this run may itself be the agent of
        // another run.
        variables.into_iter().fold(job, |job, (name, value)| match value {
            Some(value) => job.env(name, value),
            None => job.without_env(name),
        })
    }
}

impl Adapter for Command {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            tools: "up to the command",
            cost: CostReporting::SelfReported,
            sessions: SessionSupport::NamedOnly,
            branches: true,
            effort: false,
            max_turns: false,
            schema: false,
            applies_skills_and_pipes: false,
            enforces_budget: false,
            caches_prefix: false,
        }
    }

    fn missing_requirement(&self, settings: &BackendSettings) -> Option<MissingRequirement> {
        if self.line.is_empty() {
            return Some(MissingRequirement::NoCommand);
        }
        let program = crate::process::program_of(&self.line).filter(|_| !settings.env.contains_key("PATH"))?;
        settings.find_program(program).is_none().then(|| MissingRequirement::ProgramNotRunnable(program.into()))
    }

    fn model(&self, name: &str, _: &BackendSettings) -> Result<String, ModelError> {
        Ok(name.into())
    }

    fn answer<'a>(&'a self, turn: &'a Turn<'a>) -> ReportFuture<'a> {
        Box::pin(self.run(turn))
    }
}

/// Makes a relative program path such as `./agent.sh` absolute, so that it still resolves when a step runs in another
/// directory.
fn with_absolute_program(settings: &BackendSettings, line: &str) -> String {
    let relative = crate::process::program_of(line).filter(|name| name.contains('/') && Path::new(name).is_relative());
    let anchor = || {
        let program = settings.find_program(relative?)?;
        Some(format!("{}{}", shlex::try_quote(program.to_str()?).ok()?, &line[relative?.len()..]))
    };
    anchor().unwrap_or_else(|| line.into())
}

fn session_name(turn: &Turn<'_>) -> Option<String> {
    let first_call = &turn.call.session.as_ref()?.id;
    Some(match turn.session {
        Some(name) if turn.branches() => session::name_from(&[name, turn.call.address.as_str()]),
        Some(name) => name.into(),
        None => session::name_from(&[&turn.call.run, first_call.as_str()]),
    })
}

fn failure(finished: &Finished) -> Option<Failure> {
    // Many programs explain a failure on stdout.
    let message = || program::describe_exit_with(NAME, finished, &[&finished.stderr(), &finished.stdout()]);
    program::forced_failure(NAME, finished.termination).or_else(|| match finished.code() {
        Some(0) => None,
        Some(TRY_AGAIN_LATER) => Some(Failure::Transient { message: message(), retry_after: None }),
        // The shell uses these codes for a program that is not executable or not found.
        Some(126 | 127) => Some(Failure::Setup(message())),
        _ => Some(Failure::Step(message())),
    })
}
