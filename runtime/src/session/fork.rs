//! Starts a new run that reuses the outcomes of an earlier one.

use super::ancestry::{ancestors, conditions};
use super::context::Session;
use super::error::{SessionError, SessionNote};
use super::mocks::forbid_simulated_to_real;
use super::pending::{Origin, PendingRun};
use super::recovery::workspace_of;
use crate::config::Project;
use crate::input::{CheckedInput, Input};
use crate::journal::{Parent, Settings};
use crate::live::ResumeState;
use crate::outcome::RunOutcome;
use crate::plan::CompiledPlan;
use crate::replay::Replay;
use crate::reuse::{Recording, Reuse};
use crate::store::{Run, StoreError};

/// How a fork differs from its parent. By default it has the same plan and the same input.
#[derive(Clone, Debug, Default)]
pub struct Fork {
    plan: Option<CompiledPlan>,
    repeat: Repeat,
    input: Input,
}

/// What a fork runs again although it could reuse it.
#[derive(Clone, Debug, Default)]
pub struct Repeat {
    /// This step and everything after it.
    pub from: Option<String>,
    /// The failures that the parent absorbed, and what depends on them.
    pub failed: bool,
}

impl Fork {
    /// Creates a fork that differs in nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses an edited plan. Requests that the edit does not affect keep their outcomes.
    pub fn plan(self, plan: &CompiledPlan) -> Self {
        Self { plan: Some(plan.clone()), ..self }
    }

    /// Runs this step and everything after it again.
    pub fn from_step(self, step: &str) -> Self {
        Self { repeat: Repeat { from: Some(step.into()), ..self.repeat }, ..self }
    }

    /// Runs the failures that the parent absorbed again, and what depends on them.
    pub fn retry_failed(self) -> Self {
        Self { repeat: Repeat { failed: true, ..self.repeat }, ..self }
    }

    /// Replaces the input text unless it is empty, and replaces each argument that `input` sets.
    pub fn input(self, input: impl Into<Input>) -> Self {
        Self { input: input.into(), ..self }
    }
}

/// A run that has been replayed in order to fork it.
pub struct ParentRun {
    run: Run,
    replay: Replay,
    recording: Recording,
    state: ResumeState,
    settings: Settings,
}

impl ParentRun {
    /// Returns the parent's journal, played to its end.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Returns the parent's settings with the session's options applied.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}

impl Session {
    /// Runs a fork of `run` until it ends, stops or waits.
    pub async fn fork(&self, run: &Run, fork: Fork) -> Result<RunOutcome, SessionError> {
        let parent = self.open_parent(run)?;
        let plan = fork.plan.unwrap_or_else(|| parent.replay.plan());
        let inherited_args = parent.replay.args_for(plan.program());
        let input = fork.input.or_inherit(&parent.replay.header().input, inherited_args).check(&plan)?;
        self.prepare_fork(parent, &plan, input, fork.repeat)?.preflight().await?.run_unattended().await
    }

    /// Replays a run and its ancestors to collect the outcomes that a fork can reuse.
    pub fn open_parent(&self, run: &Run) -> Result<ParentRun, SessionError> {
        let mut replay = Replay::open(&run.journal)?;
        // A run that is still executing would pay for the same calls as its fork.
        if run.is_live() {
            return Err(StoreError::Busy(replay.header().id.to_string()).into());
        }
        let ancestors = ancestors(replay.header());
        let mut state = ResumeState::default();
        let recording = self.record_run(&mut replay, run, &ancestors, &mut state)?;
        let settings = self.options.apply(replay.settings.clone());
        forbid_simulated_to_real(&replay.settings, &settings)?;
        Ok(ParentRun { run: run.clone(), replay, recording, state, settings })
    }

    /// Returns the project in which a fork works. Compile an edited plan with it, because the paths of a run's plans
    /// are relative to that project's directory.
    pub fn project_of_fork(&self, parent: &ParentRun) -> Result<Project, SessionError> {
        self.project_of_run(parent.replay.header(), &parent.settings)
    }

    /// Prepares a fork.
    pub fn prepare_fork(
        &self,
        parent: ParentRun,
        plan: &CompiledPlan,
        input: CheckedInput,
        repeat: Repeat,
    ) -> Result<PendingRun<'_>, SessionError> {
        let ParentRun { run, replay, recording, mut state, mut settings } = parent;
        let project = self.project_of_run(replay.header(), &settings)?;
        let checkout = self.return_to_branch(&replay, &project, &settings)?;
        // The edit may have removed an agent for which the parent had a model.
        settings.models.retain(|name, _| {
            !replay.settings.models.contains_key(name) || plan.needs().calls.iter().any(|call| call.agent.name == *name)
        });
        let new_run = self.prepare_new_run(project, plan, input, settings)?;
        let id = replay.header().id.clone();
        let parent =
            Parent { id, journal: run.journal.clone(), from: repeat.from.map(Into::into), retry_failed: repeat.failed };
        let conditions =
            conditions(&parent, replay.header(), &new_run.input.text, &new_run.input.args, &new_run.settings);
        let reuse = Reuse::new(parent.id.clone(), recording, &replay.program, conditions)?;
        state.fork();
        if !new_run.settings.is_simulated() && workspace_of(&run, new_run.directory()).has_unfinished_merge() {
            self.note(SessionNote::UnfinishedMerge(parent.id.clone()));
        }
        let origin = Origin::Fork { run, parent, crashed: replay.end.is_none() };
        let pending = PendingRun { checkout, state, origin, ..new_run }.with_reuse(Some(reuse))?;
        pending.check_setup(&replay.header().id)?;
        pending.check_record()?;
        Ok(pending)
    }
}
