//! Feeds a journal to a machine. A replay calls no agent or command, and reads no clock and no file of the project.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use planc_compiler::Compilation;
use planc_vm::{Effect, End, Event, Fields, Limits, Machine, Program, Request, Verified};

use crate::folders::Folders;
use crate::journal::Clock;
use crate::journal::{EarlierTexts, Head, Header, Journal, JournalError, Record, Settings, State, Tail};
use crate::observer::WithoutInternal;
use crate::{CompilationCache, CompiledPlan, Observer, Run, RunEvent, Time, WaitingQuestions};

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("the plan in {path} does not compile: {why}")]
    Plan { path: String, why: String },
    #[error("the replay differs from {path} at line {line}: {why}")]
    Differs { path: String, line: u64, why: String },
}

/// A run, as far as its journal has been played.
pub struct Replay {
    journal: Journal,
    /// The compilation of the sources in the journal.
    pub compilation: Arc<Compilation>,
    pub program: Verified,
    pub machine: Machine,
    /// The limits of the latest resume, or else of the header.
    pub limits: Limits,
    pub settings: Settings,
    /// The latest commit and branch of the run's tree.
    pub head: Option<Head>,
    /// How the run ended. This is `None` if it is still running or its process died.
    pub end: Option<End>,
    /// The questions that have no answer since the last resume.
    pub waiting: WaitingQuestions,
    pub(crate) clock: Clock,
    pub(crate) folders: Folders,
    begun: bool,
}

impl Replay {
    /// Reads the first line and compiles its plan. Nothing is played yet.
    pub fn open(path: &Path) -> Result<Self, ReplayError> {
        Self::open_cached(path, &mut CompilationCache::default())
    }

    /// Works like [`Self::open`], but compiles the plan only if `cache` does not have it.
    pub fn open_cached(path: &Path, cache: &mut CompilationCache) -> Result<Self, ReplayError> {
        let journal = Journal::open(path)?;
        let (compilation, program) = cache.get(&journal.header, &path.to_string_lossy())?;
        Ok(Self::new(journal, compilation, program))
    }

    fn new(journal: Journal, compilation: Arc<Compilation>, program: Verified) -> Self {
        let (header, run) = (&journal.header, Run::of_journal(journal.path().into()));
        let (limits, settings, clock) = (header.limits, header.settings.clone(), Clock::new(header.at));
        let machine = Machine::new(program.clone()).with_run_id(header.id.as_str().into());
        Self {
            head: header.head.clone(),
            folders: Folders::new(&program, &run, header, header.directory_with(&settings)),
            journal,
            compilation,
            waiting: WaitingQuestions::default(),
            program,
            machine,
            limits,
            settings,
            end: None,
            clock,
            begun: false,
        }
    }

    /// Plays the journal again from its start, and returns the requests with all of their texts that have these
    /// ascending indexes among the entries of a [`History`](crate::History). It holds only one of them at a time.
    pub fn requests_at(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> Result<impl Iterator<Item = Result<Arc<Request>, ReplayError>>, ReplayError> {
        let mut replay = Self::new(Journal::open(self.journal.path())?, self.compilation.clone(), self.program.clone());
        replay.begin(&mut ())?;
        let mut started = LatestRequest::default();
        Ok(indexes.into_iter().map(move |index| {
            loop {
                if let Some(request) = started.request.clone().filter(|_| started.count > index) {
                    return Ok(request);
                }
                let record = replay.journal.next_record()?;
                let record = record.ok_or_else(|| replay.differs("the journal has become shorter".into()))?;
                replay.apply(record, &mut WithoutInternal(&mut started))?;
            }
        }))
    }

    pub fn header(&self) -> &Header {
        &self.journal.header
    }

    /// Returns the run's latest settings without playing it.
    pub fn latest_settings(&self) -> Result<Settings, ReplayError> {
        Ok(Journal::open(self.journal.path())?.latest_settings()?)
    }

    /// Returns whether a script or a simulation has taken the place of the agents at the start or in the latest resume.
    pub fn is_mocked(&self) -> bool {
        self.header().settings.is_mocked() || self.settings.is_mocked()
    }

    /// Returns whether a file of replies stood in for the agents at the start or in the latest resume.
    pub fn is_scripted(&self) -> bool {
        self.header().settings.is_scripted() || self.settings.is_scripted()
    }

    /// Returns the execution time, which excludes the time between an end and a resume.
    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed
    }

    /// Returns the time of the last record that was played.
    pub fn updated(&self) -> Time {
        self.clock.latest
    }

    /// Returns the plan that the journal contains.
    pub fn plan(&self) -> CompiledPlan {
        let mut plan = CompiledPlan::from_parts(self.compilation.clone(), self.program.clone());
        plan.stubs = self.header().stubs.clone();
        plan
    }

    /// Returns the state of the run, once its journal has been played to the end.
    pub fn state(&self, run: &Run) -> State {
        match &self.end {
            Some(end) => (&end.status).into(),
            None if run.is_live() => State::Running,
            None => State::Interrupted,
        }
    }

    /// Returns the run's arguments that `program` accepts. One that only had its default takes the default of
    /// `program`.
    pub fn args_for(&self, program: &Program) -> Fields {
        let mut args = self.header().args.as_record().cloned().unwrap_or_default();
        args.retain(|name, value| {
            let was_default =
                self.program.args.iter().any(|arg| arg.name == *name && arg.default.as_ref() == Some(value));
            let declared = program.args.iter().find(|arg| arg.name == *name);
            declared.map_or(program.args.is_empty(), |arg| arg.default.is_none() || !was_default)
        });
        args
    }

    /// Returns the run's folders under settings that may have moved its project.
    pub(crate) fn folders_with(&self, settings: &Settings) -> Folders {
        let (run, header) = (Run::of_journal(self.journal.path().into()), self.header());
        Folders::new(&self.program, &run, header, header.directory_with(settings)).continuing(&self.folders)
    }

    pub(crate) fn earlier_texts(&self) -> &EarlierTexts {
        &self.journal.earlier_texts
    }

    pub fn tail(&self) -> Tail {
        self.journal.tail()
    }

    /// Plays every record of the journal. A later call plays the records that have been appended since.
    pub fn play(&mut self, observer: &mut dyn Observer) -> Result<(), ReplayError> {
        self.begin(observer)?;
        while let Some(record) = self.journal.next_record()? {
            self.apply(record, &mut WithoutInternal(observer))?;
            if self.tail().lines.is_multiple_of(2048) {
                observer.on_idle(&self.machine.totals());
            }
        }
        observer.on_idle(&self.machine.totals());
        Ok(())
    }

    fn begin(&mut self, observer: &mut dyn Observer) -> Result<(), ReplayError> {
        if std::mem::replace(&mut self.begun, true) { Ok(()) } else { self.step(self.header().start(), observer) }
    }

    fn apply(&mut self, record: Record, observer: &mut dyn Observer) -> Result<(), ReplayError> {
        let at = record.at();
        self.clock.advance(&record);
        match record {
            Record::Run(_) => {}
            Record::Head { head, .. } => self.head = Some(head),
            Record::Start { address, .. } => observer.on_event(at, RunEvent::Started(self.open_request(&address)?)),
            Record::Finish(mut finish) => {
                self.folders.observe(&mut finish.outcome);
                let request =
                    self.machine.request(&finish.address).ok_or_else(|| self.not_requested(&finish.address))?;
                if request.digest() != finish.digest {
                    return Err(self.differs(format!("the request at `{}` has changed", finish.address)));
                }
                if finish.sent().is_some_and(|sent| !sent.is_valid_for(request)) {
                    return Err(self.differs(format!("the stored prompt of `{}` has a wrong range", finish.address)));
                }
                let request = &self.folders.as_shown(request, &finish);
                (&mut self.waiting, &mut *observer).on_event(at, RunEvent::Finished(request, &finish));
                self.step(finish.into(), observer)?;
            }
            Record::Halt { why, .. } => {
                observer.on_event(at, RunEvent::Halted(&why));
                self.step(Event::Halt(why), observer)?;
            }
            Record::Kill { .. } => self.step(Event::Kill, observer)?,
            Record::Resume { limits, settings, .. } => {
                self.folders = self.folders_with(&settings);
                (self.limits, self.settings, self.end) = (limits, *settings, None);
                (&mut self.waiting, &mut *observer).on_event(at, RunEvent::Resumed(limits));
                self.step(Event::Resume { limits }, observer)?;
            }
            Record::End(recorded) => match &self.end {
                Some(end) if recorded.status == (&end.status).into() => observer.on_event(at, RunEvent::Ended(end)),
                _ => return Err(self.differs(format!("the run ended here as {}", recorded.status.word()))),
            },
        }
        Ok(())
    }

    fn step(&mut self, event: Event, observer: &mut dyn Observer) -> Result<(), ReplayError> {
        for effect in self.machine.step(event).map_err(|error| self.differs(error.to_string()))? {
            match self.folders.expand_effect(effect) {
                // A request is reported at its start record, which has the time.
                Effect::Request(_) => {}
                Effect::Notice(notice) => observer.on_event(self.clock.latest, RunEvent::Notice(&notice)),
                Effect::End(end) => self.end = Some(end),
            }
        }
        Ok(())
    }

    fn open_request(&self, address: &planc_vm::Address) -> Result<&Arc<Request>, ReplayError> {
        self.machine.request(address).ok_or_else(|| self.not_requested(address))
    }

    fn not_requested(&self, address: &planc_vm::Address) -> ReplayError {
        self.differs(format!("the plan makes no request at `{address}`"))
    }

    fn differs(&self, why: String) -> ReplayError {
        ReplayError::Differs { path: self.journal.path().display().to_string(), line: self.tail().lines, why }
    }
}

/// An [`Observer`] that keeps the request that started last.
#[derive(Default)]
struct LatestRequest {
    request: Option<Arc<Request>>,
    /// The number of requests that have started.
    count: usize,
}

impl Observer for LatestRequest {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        if let RunEvent::Started(request) = event {
            self.request = Some(request.clone());
            self.count += 1;
        }
    }
}
