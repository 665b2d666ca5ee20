//! A run that has been decided on but not yet checked or begun.

use std::path::Path;
use std::sync::Arc;

use planc_backends::Redactor;
use planc_vm::{Effect, End, Event, Halt, Limits, Outcome, Request, Status, Totals};

use super::context::Session;
use super::error::SessionError;
use super::reverts::check_recorded;
use crate::branch::BranchCheckout;
use crate::config::Project;
use crate::input::CheckedInput;
use crate::journal::{Parent, Settings};
use crate::live::ResumeState;
use crate::mock::{Mock, MockFactory};
use crate::plan::CompiledPlan;
use crate::replay::Replay;
use crate::reuse::{Forecast, Reuse, UndoneSetup};
use crate::run_id::RunId;
use crate::store::{Lock, Run};

/// A new, resumed or forked run whose plan, input and limits are fixed. Dropping it changes no journal.
pub struct PendingRun<'a> {
    pub(super) session: &'a Session,
    pub(super) project: Project,
    /// The checkout of the run's own branch. Dropping it removes what was created for this run.
    pub(super) checkout: Option<BranchCheckout>,
    pub(super) plan: CompiledPlan,
    pub(super) input: CheckedInput,
    pub(super) settings: Settings,
    pub(super) limits: Limits,
    pub(super) mock: Option<Box<dyn Mock>>,
    pub(super) state: ResumeState,
    /// The outcomes of an ancestor that may answer this run's requests.
    pub(super) reuse: Option<Reuse>,
    pub(super) redactor: Arc<Redactor>,
    pub(super) origin: Origin,
}

/// Where a pending run comes from.
pub(super) enum Origin {
    Start,
    Resume { run: Run, lock: Lock, replay: Box<Replay> },
    Fork { run: Run, parent: Parent, crashed: bool },
}

impl Origin {
    /// Returns the run that is being resumed or forked.
    pub fn earlier_run(&self) -> Option<&Run> {
        match self {
            Self::Start => None,
            Self::Resume { run, .. } | Self::Fork { run, .. } => Some(run),
        }
    }

    /// Returns the earlier run if its process died, in which case its agents and commands may still be running.
    pub fn crashed_run(&self) -> Option<&RunId> {
        match self {
            Self::Start => None,
            Self::Resume { replay, .. } => replay.end.is_none().then(|| &replay.header().id),
            Self::Fork { parent, crashed, .. } => crashed.then_some(&parent.id),
        }
    }
}

/// What a pending run would do.
#[derive(Debug)]
pub enum Preview {
    /// The run starts at the plan's first step.
    Start,
    /// The run keeps the work that `totals` counts, and makes the `next` requests first.
    Resume { totals: Totals, next: Vec<Arc<Request>> },
    /// The run reaches this status without any further request.
    Finished(Status),
    /// The run reuses outcomes of `parent` as the forecast lists them.
    Fork { parent: RunId, forecast: Forecast },
}

/// Returns the configured limits, lowered by the plan and then overridden by the settings.
pub(super) fn effective_limits(project: &Project, plan: &CompiledPlan, settings: &Settings) -> Limits {
    settings.limits(project.limits().lowered_by(plan.program().limits))
}

/// Returns a redactor for the credentials of this process and of the project's back ends and MCP servers.
pub(super) fn redactor_for(project: &Project) -> Arc<Redactor> {
    Redactor::of_environment(project.backends().values(), project.mcp_servers().values()).into()
}

impl PendingRun<'_> {
    /// Returns the plan that will run. Nothing is read from its files again.
    pub fn plan(&self) -> &CompiledPlan {
        &self.plan
    }

    /// Returns the input text and the arguments.
    pub fn input(&self) -> &CheckedInput {
        &self.input
    }

    /// Returns the limits that will be in force.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Returns the project that the run works in.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Returns the directory in which agents and commands will work.
    pub fn directory(&self) -> &Path {
        self.checkout.as_ref().map_or(&self.project.directories().directory, |checkout| &checkout.directory)
    }

    /// Returns the name of the run's own branch, if it has one.
    pub fn branch(&self) -> Option<&str> {
        self.checkout.as_ref().map(|checkout| &*checkout.name)
    }

    /// Returns the journal that has been replayed, if the run is being resumed.
    pub fn resumed(&self) -> Option<&Replay> {
        match &self.origin {
            Origin::Resume { replay, .. } => Some(replay),
            Origin::Start | Origin::Fork { .. } => None,
        }
    }

    /// Predicts what the run would keep and what it would do, without executing anything.
    pub fn preview(&self) -> Result<Preview, SessionError> {
        match &self.origin {
            Origin::Start => Ok(Preview::Start),
            Origin::Resume { replay, .. } => self.preview_resume(replay),
            Origin::Fork { parent, .. } => {
                let forecast = self.forecast(Some(self.session.mock_factory()?))?;
                Ok(Preview::Fork { parent: parent.id.clone(), forecast })
            }
        }
    }

    fn preview_resume(&self, replay: &Replay) -> Result<Preview, SessionError> {
        let mut machine = replay.machine.clone();
        for effect in machine.step_without_journal(Event::Resume { limits: self.limits })? {
            if let Effect::End(End { status: status @ (Status::Done | Status::Blocked), .. }) = effect {
                return Ok(Preview::Finished(status));
            }
        }
        Ok(Preview::Resume { totals: machine.totals(), next: machine.requests().cloned().collect() })
    }

    /// Fails if a fork would rely on something that its parent's `finally` may have undone.
    pub(super) fn check_setup(&self, parent: &RunId) -> Result<(), SessionError> {
        let is_exempt = self.session.options.force || self.settings.is_simulated();
        let Some(reuse) = self.reuse.as_ref().filter(|reuse| !is_exempt && reuse.follows_cleanup()) else {
            return Ok(());
        };
        let Some(UndoneSetup { writer, cleanup }) =
            reuse.undone_setup(&self.forecast(self.session.mock_factory().ok())?)
        else {
            return Ok(());
        };
        let step = writer.last_name().unwrap_or_default().into_owned();
        Err(SessionError::SetupUndone { run: parent.clone(), command: cleanup, step })
    }

    /// Fails if a fork would reuse a writer, although its parent's changes were not recorded.
    pub(super) fn check_record(&self) -> Result<(), SessionError> {
        let run = self.origin.earlier_run().filter(|_| !self.session.options.force && !self.settings.is_simulated());
        let (Some(run), Some(reuse)) = (run, &self.reuse) else { return Ok(()) };
        check_recorded(run, self.directory(), || {
            let forecast = self.forecast(self.session.mock_factory().ok())?;
            Ok(reuse.reused_writers(&forecast).next().cloned())
        })
    }

    /// Forecasts a fork. A simulation supplies the outcomes of new steps, so without mocks it ends at the first one.
    fn forecast(&self, mocks: Option<&dyn MockFactory>) -> Result<Forecast, SessionError> {
        let Some(reuse) = &self.reuse else { return Ok(Forecast::default()) };
        let program = self.plan.program();
        let mut simulation = None;
        let guess = |request: &Request| {
            let completion = mocks.and_then(|mocks| {
                let start = || mocks.simulation(program, &mut self.input.clone(), self.limits);
                simulation.get_or_insert_with(start).respond(request)
            });
            completion.map_or(Outcome::Cut(Halt::Requested), |completion| completion.outcome)
        };
        Ok(reuse.forecast(program, &self.input, self.limits, guess)?)
    }
}
