//! Continues a run in its own journal.

use super::ancestry::ancestors;
use super::context::Session;
use super::error::{SessionError, SessionNote};
use super::mocks::forbid_mixing;
use super::pending::{Origin, PendingRun, effective_limits, redactor_for};
use crate::edits::{EditLog, UndoError};
use crate::input::CheckedInput;
use crate::journal::{Settings, last_end_record};
use crate::live::ResumeState;
use crate::observer::Observer;
use crate::outcome::RunOutcome;
use crate::replay::Replay;
use crate::store::{Lock, Run};

/// A run that this process has locked in order to resume it. Its journal has not been replayed yet.
pub struct LockedRun {
    run: Run,
    lock: Lock,
    replay: Replay,
    settings: Settings,
}

impl LockedRun {
    /// Returns the opened journal, which has the run's header and plan.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }
}

/// The result of preparing a resume.
pub enum Resumption<'a> {
    /// The run is done or blocked, which no resume changes.
    Finished(Box<RunOutcome>),
    /// The run can continue.
    Pending(Box<PendingRun<'a>>),
}

impl Session {
    /// Continues a run without repeating its finished requests. A run that is done or blocked returns its outcome
    /// again.
    pub async fn resume(&self, run: &Run) -> Result<RunOutcome, SessionError> {
        match self.prepare_resume(self.lock(run)?, &mut ())? {
            Resumption::Finished(outcome) => Ok(*outcome),
            Resumption::Pending(pending) => pending.preflight().await?.run_unattended().await,
        }
    }

    /// Locks a run, which fails if another process is executing it.
    pub fn lock(&self, run: &Run) -> Result<LockedRun, SessionError> {
        let replay = Replay::open(&run.journal)?;
        let lock = run.lock()?;
        let earlier = replay.latest_settings()?;
        let settings = self.options.apply(earlier.clone());
        forbid_mixing(&earlier, &settings)?;
        Ok(LockedRun { run: run.clone(), lock, replay, settings })
    }

    /// Replays a locked run to the end of its journal, and shows those events to `observer`.
    pub fn prepare_resume(
        &self,
        locked: LockedRun,
        observer: &mut dyn Observer,
    ) -> Result<Resumption<'_>, SessionError> {
        let LockedRun { run, lock, mut replay, settings } = locked;
        if last_end_record(&run.journal).is_some_and(|end| end.status.is_final()) {
            replay.play(observer)?;
            return Ok(Resumption::Finished(Box::new(RunOutcome::from_replay(&run, &replay))));
        }
        let header = replay.header();
        let mut state = ResumeState::default();
        let ancestors = ancestors(header);
        let mut reuse = self.reuse_from_parent(header, &ancestors, &mut state);
        state.fork();
        // The mock starts as it did in the first place, so that the replay brings it back to where it was.
        let input = CheckedInput { text: header.input.clone(), args: header.args.clone() };
        let (mut mock, plan) = self.mock(&settings, &replay.plan(), &mut input.clone(), header.limits)?;
        if plan.stubs != header.stubs {
            return Err(SessionError::StubsChanged);
        }
        replay.play(&mut ((observer, &mut reuse), (&mut state, mock.as_deref_mut())))?;

        let project = self.project_of_run(replay.header(), &settings)?;
        let redactor = redactor_for(&project);
        self.reject_credential_as_model(&redactor)?;
        if EditLog::of(&run.folder).is_undone() && !self.options.force {
            return Err(UndoError::Undone(replay.header().id.clone()).into());
        }
        if let Some(command) = replay.machine.cleanup_command().filter(|_| !self.options.force) {
            return Err(SessionError::CleanedUp { run: replay.header().id.clone(), command: command.clone() });
        }
        if replay.machine.is_closing() {
            self.note(SessionNote::FinallyInterrupted);
        }
        let checkout = self.return_to_branch(&replay, &project, &settings)?;
        if let Some(checkout) = checkout.as_ref().filter(|checkout| checkout.is_new()) {
            self.note(SessionNote::CheckoutRestored { branch: checkout.name.to_string() });
        }
        self.note_changed_plan(&replay.header().bundle, &project.directories().directory);
        let limits = effective_limits(&project, &plan, &settings);
        let origin = Origin::Resume { run, lock, replay: Box::new(replay) };
        let pending = PendingRun {
            session: self,
            project,
            checkout,
            plan,
            input,
            settings,
            limits,
            mock,
            state,
            reuse: None,
            redactor,
            origin,
        };
        Ok(Resumption::Pending(Box::new(pending.with_reuse(reuse)?)))
    }
}
