//! Opens the journal of a checked run and drives the run to its end.

use super::error::SessionError;
use super::pending::{Origin, PendingRun};
use super::recovery;
use super::reverts::{Reverts, check_recorded};
use crate::cache::ReplyCache;
use crate::drive::{Driver, RunConfig, RunHandle};
use crate::edits::{EditLog, UndoError};
use crate::journal::{Agents, Settings, State};
use crate::live::{Answers, BackgroundProcesses, LiveConfig, LiveExecutor, ResumeState};
use crate::mock::{Mock, WithMock};
use crate::observer::Observer;
use crate::outcome::RunOutcome;
use crate::plan::CompiledPlan;
use crate::question::{QuestionHandler, Unattended};
use crate::run_id::RunId;
use crate::store::{Fingerprints, Run, StoreError, create_run_dir};

/// A run that has passed the preflight. Dropping it changes no journal.
pub struct CheckedRun<'a> {
    pub(super) pending: PendingRun<'a>,
    pub(super) config: LiveConfig,
    pub(super) answers: Answers,
    pub(super) agent_command: Option<String>,
}

/// The back end that answers for the agents that do not name one.
#[derive(Clone, Debug)]
pub struct DefaultBackend {
    /// The name of the back end.
    pub name: String,
    /// Whether it was the first agent found on `PATH`, as opposed to being configured.
    pub found_on_path: bool,
}

impl<'a> CheckedRun<'a> {
    /// Returns the run that was checked.
    pub fn pending(&self) -> &PendingRun<'a> {
        &self.pending
    }

    /// Returns the default back end if the run uses it and the options did not choose it.
    pub fn default_backend(&self) -> Option<DefaultBackend> {
        let is_used = self.pending.plan.needs().calls.iter().any(|call| call.agent.backend.is_none());
        if !is_used || self.config.settings.agents != Agents::Configured {
            return None;
        }
        let registry = &self.config.registry;
        let name = registry.default_backend().ok()?.name.clone();
        Some(DefaultBackend { name, found_on_path: registry.default_is_detected() })
    }

    /// Ends the processes that a crashed predecessor left behind, and then creates or reopens the journal.
    pub async fn begin(self) -> Result<ActiveRun, SessionError> {
        let Self { mut pending, mut config, answers, agent_command } = self;
        let environment = pending.environment();
        let (directory, checkout) = (pending.project.directories().directory.clone(), pending.checkout.take());
        let PendingRun { session, plan, input, settings, limits, mock, state, reuse, redactor, origin, .. } = pending;
        if let Some(id) = origin.crashed_run() {
            planc_backends::process::kill_orphans(id.as_str()).await;
        }
        let earlier = origin.earlier_run().filter(|_| !settings.is_simulated()).cloned();
        if let Some(earlier) = &earlier {
            recovery::recover(earlier, &config.directory).map_err(UndoError::from)?;
        }
        let save_private_files = |run: &Run| {
            Fingerprints::save(&session.store()?, run, &redactor, earlier.as_ref())?;
            Ok::<_, SessionError>(agent_command.as_ref().map_or(Ok(()), |line| run.save_agent_command(line))?)
        };
        let create = |settings, parent| {
            // The header records the directory, so a new run needs no override.
            let settings = Settings { directory: None, ..settings };
            let (directory, head) = (directory.clone(), config.head.clone());
            let run_config = RunConfig { plan: plan.clone(), directory, head, input, limits, settings, parent };
            Driver::create_with(&session.store()?, run_config, |run| {
                if let Some(parent) = &earlier {
                    recovery::inherit_edits(run, parent, &config.directory)?;
                }
                save_private_files(run)
            })
        };
        let driver = match origin {
            Origin::Start => create(settings, None)?,
            Origin::Fork { parent, .. } => create(settings, Some(parent))?,
            Origin::Resume { run, lock, replay } => {
                if earlier.is_some() {
                    let reverts = Reverts::find(&run, &config.directory).map_err(UndoError::from)?;
                    let mut reverted = reverts.iter().flat_map(|reverts| &reverts.new_writers);
                    if !session.options.force {
                        check_recorded(&run, &config.directory, || Ok(state.first_writer().cloned()))?;
                        if let Some((writer, missing)) = reverted.find(|(writer, _)| state.relies_on(writer)).cloned() {
                            let (run, step) = (replay.header().id.clone(), writer.without_operation());
                            return Err(SessionError::Reverted { run, step, missing });
                        }
                    }
                    reverts.map_or(Ok(()), Reverts::accept).map_err(UndoError::from)?;
                }
                save_private_files(&run)?;
                // A run that has recorded no branch so far, such as one in format 1, does not start to.
                config.head = config.head.filter(|_| replay.head.is_some());
                let moved_head = config.head.clone().filter(|head| Some(head) != replay.head.as_ref());
                let driver = Driver::resume(run, lock, *replay, limits, settings)?.with_force(session.options.force);
                if let Some(head) = moved_head {
                    driver.handle().record_head(head);
                }
                driver
            }
        };
        if session.options.force {
            EditLog::of(&driver.run().folder).accept_incomplete().map_err(UndoError::from)?;
        }
        if let Some(parent) = earlier.filter(|earlier| earlier != driver.run()) {
            BackgroundProcesses::of_run(&parent.folder).hand_over(&driver.run().folder).map_err(UndoError::from)?;
        }
        // A fork gets its copy even if it reuses every outcome, since its result may name a file in it.
        if let Some(parents) = driver.folders.parents_run_dir.as_ref().filter(|parents| parents.is_dir()) {
            create_run_dir(&driver.folders.run_dir, Some(parents))?;
        }
        config.checkout = checkout.map(|checkout| checkout.persist().into());
        Ok(ActiveRun {
            driver: driver.with_reuse(reuse).with_environment(environment).with_redactor(redactor),
            plan,
            config,
            answers,
            mock,
            state,
            cache: ReplyCache::new(session.reply_store(directory).ok()),
        })
    }

    /// Begins the run and drives it with no observer and nobody to answer questions.
    pub(super) async fn run_unattended(self) -> Result<RunOutcome, SessionError> {
        self.begin().await?.drive(&Unattended, &mut ()).await
    }
}

/// A run that this process has locked and whose journal is open.
pub struct ActiveRun {
    driver: Driver,
    plan: CompiledPlan,
    config: LiveConfig,
    answers: Answers,
    mock: Option<Box<dyn Mock>>,
    state: ResumeState,
    cache: ReplyCache,
}

impl ActiveRun {
    /// Returns the id of the run.
    pub fn id(&self) -> &RunId {
        self.driver.id()
    }

    /// Returns whether a simulation generates the replies.
    pub fn is_simulated(&self) -> bool {
        self.config.settings.is_simulated()
    }

    /// Returns a handle with which another task or thread can stop the run.
    pub fn handle(&self) -> RunHandle {
        self.driver.handle()
    }

    /// Executes requests until the run ends, stops or waits for an answer.
    pub async fn drive(
        self,
        questions: &dyn QuestionHandler,
        observer: &mut dyn Observer,
    ) -> Result<RunOutcome, SessionError> {
        let (id, run) = (self.id().clone(), self.driver.run().clone());
        let (limits, simulated) = (self.config.limits, self.is_simulated());
        let Self { driver, plan, config, answers, mock, state, cache } = self;
        let (checkout, redactor) = (config.checkout.clone(), driver.redactor());
        let live = LiveExecutor::new(config, &driver, state, cache, &answers, questions);
        let executor = WithMock::new(mock, plan.program().clone(), &answers, live);
        let result = driver.drive(&executor, observer).await?;
        let is_final = State::from(&result.end.status).is_final();
        let uncommitted = checkout.filter(|checkout| is_final && !checkout.is_finished());
        let commit_error = uncommitted.map(|checkout| StoreError::Uncommitted(checkout.root.clone()));
        let outcome = RunOutcome {
            id,
            run,
            plan,
            limits,
            end: result.end,
            elapsed: result.elapsed,
            diffs: result.diffs,
            discarded_diffs: result.discarded_diffs,
            simulated,
            unused_answers: answers.unused(),
            redacted: redactor.replaced_variables(),
        };
        match result.save_error.or(commit_error) {
            None => Ok(outcome),
            Some(source) => Err(SessionError::Unsaved { outcome: Box::new(outcome), source }),
        }
    }
}
