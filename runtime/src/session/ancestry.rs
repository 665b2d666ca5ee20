//! Follows a fork back through its ancestors, and collects the outcomes that it can reuse from them.

use planc_vm::Value;

use super::context::Session;
use super::error::{SessionError, SessionNote};
use crate::journal::{Header, Journal, Parent, Settings, State, last_end_record};
use crate::live::ResumeState;
use crate::replay::{Replay, ReplayError};
use crate::reuse::{Conditions, Recording, Reuse};
use crate::store::Run;

/// Returns the runs that a run descends from, starting with its parent. The list ends at the first missing journal.
pub(super) fn ancestors(header: &Header) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut parent = header.parent.clone();
    while let Some(run) = parent.map(|parent| Run::of_journal(parent.journal)).filter(|run| !runs.contains(run)) {
        parent = Journal::open(&run.journal).ok().and_then(|journal| journal.header.parent);
        runs.push(run);
    }
    runs
}

impl Session {
    /// Plays a run and returns its outcomes. For an unfinished fork, they include those it had yet to copy.
    pub(super) fn record_run(
        &self,
        replay: &mut Replay,
        run: &Run,
        ancestors: &[Run],
        state: &mut ResumeState,
    ) -> Result<Recording, ReplayError> {
        let is_done = last_end_record(&run.journal).is_some_and(|end| end.status == State::Done);
        let mut inherited = if is_done { None } else { self.reuse_from_parent(replay.header(), ancestors, state) };
        let mut recording = Recording::of(run);
        replay.play(&mut ((&mut recording, &mut inherited), state))?;
        recording.mark_absorbed(&replay.machine.absorbed(), &replay.program);
        if replay.header().format == 1 && replay.is_mocked() {
            recording.assume_scripted();
        }
        if let Some(inherited) = inherited {
            inherited.extend_recording(&mut recording, &replay.program);
        }
        Ok(recording)
    }

    /// Returns what a fork can take from its parent, which is the first of its `ancestors`.
    ///
    /// A parent that cannot be read is only noted, because the fork's own journal is enough to continue it.
    pub(super) fn reuse_from_parent(
        &self,
        header: &Header,
        ancestors: &[Run],
        state: &mut ResumeState,
    ) -> Option<Reuse> {
        let (parent, (run, older)) = header.parent.as_ref().zip(ancestors.split_first())?;
        let mut load = || {
            let mut replay = Replay::open(&run.journal)?;
            let recording = self.record_run(&mut replay, run, older, state)?;
            let conditions = conditions(parent, replay.header(), &header.input, &header.args, &header.settings);
            Ok::<_, SessionError>(Reuse::new(parent.id.clone(), recording, &replay.program, conditions)?)
        };
        load()
            .map_err(|reason| {
                self.note(SessionNote::ParentUnusable { parent: parent.id.clone(), reason: reason.into() })
            })
            .ok()
    }
}

/// Returns how a fork with this input and these settings differs from the parent with the header `old`.
pub(super) fn conditions(parent: &Parent, old: &Header, input: &str, args: &Value, settings: &Settings) -> Conditions {
    Conditions {
        from: parent.from.clone(),
        retry_failed: parent.retry_failed,
        input_changed: *old.input != *input || old.args != *args,
        is_real: !settings.is_mocked(),
    }
}
