//! Runs a plan's command.

use std::sync::Arc;
use std::time::Duration;

use super::preflight::PreflightProblem;
use planc_backends::process::{Finished, Job, StartError, Termination};
use planc_vm::{Command, CommandLine, Exit, Halt, Outcome, Request, Text};

use super::executor::{LiveExecutor, setup_failure};
use crate::RunHandle;
use crate::question::{SKIP, question_for};

impl LiveExecutor<'_> {
    pub(super) async fn command(
        &self,
        request: &Arc<Request>,
        command: &Command,
        handle: &RunHandle,
    ) -> Result<Outcome, Outcome> {
        let settings = &command.settings;
        if settings.once && self.state.record_start(request) {
            match self.ask(request, &question_for(request), handle).await {
                Outcome::Answer(answer) if answer.action.as_deref() == Some(SKIP) => {
                    let stdout = settings.expect.clone().unwrap_or_default();
                    return Ok(Outcome::Exit(Exit { code: Some(0), stdout, ..Exit::default() }));
                }
                Outcome::Answer(_) => {}
                unanswered => return Ok(unanswered),
            }
        }
        let location = self.location(request, settings.workdir.as_deref()).await?;
        let job = self.job(&command.line)?.directory(&location.directory).run_id(self.id.as_str()).allow_background();
        let job = job
            .stdin(command.stdin.as_deref().unwrap_or_default())
            .timeout(settings.timeout_secs.map(Duration::from_secs))
            .idle_timeout(settings.idle_timeout);
        let job = self.with_folders(job, settings)?;
        let job = location.unset.iter().fold(job, |job, name| job.without_env(name));
        let job = command.env.iter().fold(job, |job, (name, value)| job.env(&**name, &**value));
        Ok(match job.run(handle.cancel()).await {
            Ok(mut finished) => {
                if let Some(processes) = finished.background.take() {
                    self.background.add(request, processes);
                }
                self.exit(command, &finished)
            }
            // The plan caused this, for example with an argument that is too long.
            Err(refused @ StartError::Refused { .. }) if settings.must_start => {
                Outcome::Failed(refused.to_string().into())
            }
            // A shell reports the same code.
            Err(refused @ StartError::Refused { .. }) => {
                Outcome::Exit(Exit { code: Some(126), output: Some(format!("{refused}\n").into()), ..Exit::default() })
            }
            Err(missing) => setup_failure(format!("`{}` cannot run: {missing}", request.address)),
        })
    }

    fn job(&self, line: &CommandLine<Text>) -> Result<Job<'_>, Outcome> {
        Ok(match line {
            CommandLine::Shell(line) => Job::shell(line),
            CommandLine::Tests => Job::shell(
                self.config.test_command.as_ref().ok_or_else(|| setup_failure(PreflightProblem::NoTestCommand))?,
            ),
            CommandLine::Argv(words) => {
                let (program, arguments) =
                    words.split_first().ok_or_else(|| setup_failure("a command has no program"))?;
                Job::program(&**program, arguments.iter().map(|argument| &**argument))
            }
        })
    }

    fn exit(&self, command: &Command, finished: &Finished) -> Outcome {
        let must_start = command.settings.must_start && !matches!(command.line, CommandLine::Argv(_));
        if let Some(error) = must_start.then(|| finished.shell_start_error()).flatten() {
            return Outcome::Failed(format!("the command could not be started: {error}").into());
        }
        let output = match finished.termination {
            Termination::Cancelled => return Outcome::Cut(Halt::Requested),
            Termination::Overflowed => return Outcome::Failed(format!("the command {}", finished.termination).into()),
            Termination::Exited(_) => finished.output(),
            // Without this note, the output would seem to break off for no reason.
            ending => {
                let output = finished.output().unwrap_or_else(|| finished.stdout().into());
                let gap = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
                Some(format!("{output}{gap}[the command {ending}]\n"))
            }
        };
        // A violation of the schema may quote only a part of a credential, which could not be redacted afterwards.
        let stdout = Text::from(self.config.registry.redactor().redact(&finished.stdout()));
        let validation = command.settings.schema.as_ref().map(|schema| self.validator.validate_output(schema, &stdout));
        Outcome::Exit(Exit { code: finished.code(), stdout, output: output.map(Text::from), validation })
    }
}
