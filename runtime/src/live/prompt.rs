//! Builds the text that a call sends, by applying file excerpts, skills and pipes to the plan's prompt.

use std::path::Path;

use crate::config::{Pipe, Skill};
use planc_backends::process::{Job, Termination};
use planc_vm::{Call, Halt, Outcome, StepId, Text, Turn};

use super::executor::{LiveExecutor, setup_failure};
use crate::RunHandle;
use crate::redact::Redact;

/// The text of one turn.
pub(super) struct Prompt {
    pub message: Text,
    /// The session's first prompt, in case the back end has lost the session.
    pub opening: Option<Text>,
    /// Whether excerpts, skills or pipes changed the message.
    pub altered: bool,
}

/// Builds the prompt of one call.
pub(super) struct PromptBuilder<'a> {
    pub live: &'a LiveExecutor<'a>,
    pub step: StepId,
    pub call: &'a Call,
    /// Whether the back end loads skills and applies Octomind's pipes itself.
    pub on_octomind: bool,
    pub directory: &'a Path,
    pub handle: &'a RunHandle,
}

impl PromptBuilder<'_> {
    pub async fn prompt(&self) -> Result<Prompt, Outcome> {
        let call = self.call;
        let first = call.session.as_ref().is_none_or(|session| session.history.is_none());
        let (text, opening) = match &call.turn {
            Turn::Prompt => (self.remember(self.full_prompt(first).await?), None),
            Turn::Forward(text) => (self.piped(text.clone(), false).await?, Some(self.opening().await?)),
            Turn::Repair(_) | Turn::Remind => (Text::default(), Some(self.opening().await?)),
        };
        let altered =
            planc_vm::reply::plan_text(call).is_some_and(|plain| !Text::ptr_eq(plain, &text) && *plain != text);
        let message = match planc_vm::reply::message_around(call, &text) {
            std::borrow::Cow::Borrowed(_) => text.clone(),
            std::borrow::Cow::Owned(message) => message.into(),
        };
        Ok(Prompt { message, opening, altered })
    }

    fn remember(&self, prompt: Text) -> Text {
        if let Some(session) = self.call.session.as_ref().filter(|_| !self.live.config.pipes.is_empty()) {
            self.live.openings.borrow_mut().insert(session.id.clone(), prompt.clone());
        }
        prompt
    }

    async fn opening(&self) -> Result<Text, Outcome> {
        let known =
            self.call.session.as_ref().and_then(|session| self.live.openings.borrow().get(&session.id).cloned());
        match known {
            Some(opening) => Ok(opening),
            None => Ok(self.remember(self.full_prompt(true).await?)),
        }
    }

    async fn full_prompt(&self, first: bool) -> Result<Text, Outcome> {
        let mut text = self.call.prompt.clone();
        if self.call.settings.expands_context && text.contains("<context>") {
            let (directory, verbatim) = (self.directory.to_owned(), self.call.verbatim_blocks.clone());
            text = self
                .live
                .in_workspace(move |_| Ok(crate::workspace::expand_context(&text, &verbatim, &directory).into()))
                .await?;
        }
        let skills = &self.call.settings.skills;
        if !skills.is_empty() && !self.on_octomind {
            let bodies = skills.iter().map(|name| match self.live.config.skills.get(self.step, name) {
                Some(skill) => self.skill_text(name, skill),
                None => format!("The skill `{name}` was not found.\n\n"),
            });
            text = (bodies.collect::<String>() + &text).into();
        }
        self.piped(text, first).await
    }

    fn skill_text(&self, name: &str, Skill { body, folder }: &Skill) -> String {
        let config = &self.live.config;
        // A worker has its own copy of the project, and no other folder of this machine.
        let folder =
            if config.workers.is_some() { folder.strip_prefix(&config.directory).ok() } else { Some(&**folder) };
        match folder {
            Some(folder) => format!("{body}\n\nThe files of the skill `{name}` are in {}\n\n", folder.display()),
            None => format!("{body}\n\n"),
        }
    }

    async fn piped(&self, mut text: Text, first: bool) -> Result<Text, Outcome> {
        for pipe in &self.live.config.pipes {
            let left_to_back_end = pipe.from_octomind && self.on_octomind;
            if pipe.matches(&self.call.settings.agent.name, &text, first) && !left_to_back_end {
                text = Box::pin(self.run_pipe(pipe, &text)).await?;
            }
        }
        // Excerpts, skills and pipes add text that has not passed through the event loop.
        text.redact(self.live.config.registry.redactor());
        Ok(text)
    }

    async fn run_pipe(&self, pipe: &Pipe, text: &str) -> Result<Text, Outcome> {
        let timeout = self.call.settings.timeout_secs.map(std::time::Duration::from_secs);
        let job = Job::shell(&pipe.command).directory(&pipe.directory).stdin(text).timeout(timeout);
        let job = job.env("PLANC_AGENT", &*self.call.settings.agent.name).run_id(self.live.id.as_str());
        let finished = job.run(self.handle.cancel()).await.map_err(setup_failure)?;
        let refusal = |how: &dyn std::fmt::Display| {
            let redactor = self.live.config.registry.redactor();
            let stderr = redactor.redact(finished.stderr().trim()).chars().take(2000).collect::<String>();
            format!(
                "the pipe `{}` refused the call: it {how}{}{stderr}",
                pipe.name,
                if stderr.is_empty() { "" } else { ": " }
            )
        };
        match finished.termination {
            Termination::Cancelled => Err(Outcome::Cut(Halt::Requested)),
            Termination::Exited(0) if finished.stdout().trim().is_empty() => {
                Err(Outcome::Failed(refusal(&"wrote nothing").into()))
            }
            Termination::Exited(0) => Ok(finished.stdout().into()),
            // The shell uses these codes for a program that is missing or cannot be executed.
            Termination::Exited(126 | 127) => Err(setup_failure(refusal(&finished.termination))),
            ending => Err(Outcome::Failed(refusal(&ending).into())),
        }
    }
}
