//! The facts about a run that a list of runs shows.

use std::path::{Path, PathBuf};

use planc_vm::{Text, Totals};

use crate::compilation_cache::CompilationCache;
use crate::journal::{EndRecord, Journal, State, last_end_record};
use crate::observer::{Observer, RunEvent};
use crate::replay::{Replay, ReplayError};
use crate::store::Run;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunSummary {
    pub state: State,
    pub plan: Text,
    /// The run's latest directory, unless its journal cannot be read.
    pub directory: Option<PathBuf>,
    pub started: Time,
    /// The time of the journal's last record.
    pub updated: Time,
    pub totals: Totals,
    pub simulated: bool,
    /// Whether a file of replies stood in for the agents.
    pub scripted: bool,
}

impl RunSummary {
    /// Returns `None` if the run has no journal.
    ///
    /// The last line of a run that has ended holds all that is needed. Any other run is replayed, because only the
    /// machine counts calls.
    pub fn read(run: &Run) -> Option<Self> {
        Self::read_if(run, &mut CompilationCache::default(), |_| true)
    }

    /// Returns the run's latest directory without replaying it.
    pub(crate) fn directory_of(run: &Run) -> Option<PathBuf> {
        latest_directory(run, last_end_record(&run.journal).as_ref())
    }

    /// Reads a run only if its directory is wanted.
    pub(crate) fn read_if(
        run: &Run,
        cache: &mut CompilationCache,
        is_wanted: impl FnOnce(Option<&Path>) -> bool,
    ) -> Option<Self> {
        let end = last_end_record(&run.journal);
        let directory = latest_directory(run, end.as_ref());
        if !is_wanted(directory.as_deref()) {
            return None;
        }
        if let Some(end) = end {
            // In format 1, the last line has neither the directory nor this flag.
            let began_scripted = || Journal::open(&run.journal).is_ok_and(|it| it.header.settings.is_scripted());
            let scripted = end.scripted || (end.directory.is_none() && began_scripted());
            let EndRecord { status: state, plan, began: started, at: updated, totals, simulated, .. } = end;
            return Some(Self { state, plan, directory, started, updated, totals, simulated, scripted });
        }
        let Ok(mut replay) = Replay::open_cached(&run.journal, cache) else { return Self::damaged(run, directory) };
        let played = Self::play(run, &mut replay, &mut ());
        Some(Self { directory, ..played.unwrap_or_else(|_| Self::of_replay(&replay, State::Damaged)) })
    }

    /// Plays a journal that was just opened, and summarizes it.
    pub fn play(run: &Run, replay: &mut Replay, observer: &mut dyn Observer) -> Result<Self, ReplayError> {
        // This is checked first as well, so that a run which ends in the meantime is not taken for interrupted.
        let was_live = run.is_live();
        let mut recorded = RecordedEnd(None);
        replay.play(&mut (&mut recorded, observer))?;
        let unended = || if was_live || run.is_live() { State::Running } else { State::Interrupted };
        Ok(Self::of_replay(replay, recorded.0.unwrap_or_else(unended)))
    }

    fn of_replay(replay: &Replay, state: State) -> Self {
        let header = replay.header();
        Self {
            state,
            directory: Some(header.directory_with(&replay.settings).into()),
            plan: header.plan.clone(),
            started: header.at,
            updated: replay.updated(),
            totals: replay.machine.totals(),
            simulated: header.settings.is_simulated(),
            scripted: replay.is_scripted(),
        }
    }

    fn damaged(run: &Run, directory: Option<PathBuf>) -> Option<Self> {
        let header = Journal::open(&run.journal).ok().map(|journal| journal.header);
        let started = header.as_ref().map(|header| header.at).unwrap_or_default();
        run.journal.exists().then(|| Self {
            state: State::Damaged,
            directory,
            started,
            updated: started,
            totals: Totals::default(),
            simulated: header.as_ref().is_some_and(|header| header.settings.is_simulated()),
            scripted: header.as_ref().is_some_and(|header| header.settings.is_scripted()),
            plan: header.map(|header| header.plan).unwrap_or_default(),
        })
    }
}

fn latest_directory(run: &Run, end: Option<&EndRecord>) -> Option<PathBuf> {
    if let Some(directory) = end.and_then(|end| end.directory.as_deref()) {
        return Some(directory.into());
    }
    let journal = Journal::open(&run.journal).ok()?;
    let first = PathBuf::from(&*journal.header.directory);
    Some(journal.latest_settings().ok().and_then(|settings| settings.directory).unwrap_or(first))
}

/// The state in the journal's end record, unless the run was resumed after it.
///
/// A run whose last request has finished is not done until that record exists, because its result is not saved yet.
struct RecordedEnd(Option<State>);

impl Observer for RecordedEnd {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        match event {
            RunEvent::Ended(end) => self.0 = Some((&end.status).into()),
            RunEvent::Resumed(_) => self.0 = None,
            _ => {}
        }
    }
}
