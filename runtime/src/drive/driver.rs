//! Creates or reopens the journal of a run, together with the machine that executes it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use planc_backends::Redactor;
use planc_vm::{End, Event, Limits, Machine, Text, Verified};
use tokio::sync::mpsc::UnboundedReceiver;

use super::handle::{Message, RunHandle};
use crate::environment::Environment;
use crate::folders::Folders;
use crate::journal::{Clock, FORMAT, Head, Header, Parent, PromptEncoder, Record, Settings, Writer};
use crate::store::cannot;
use crate::{CheckedInput, CompiledPlan, Lock, Replay, Reuse, Run, RunId, Store, StoreError, Time};

/// Everything that defines a new run.
#[derive(Clone, Debug)]
pub struct RunConfig {
    pub plan: CompiledPlan,
    pub directory: PathBuf,
    pub head: Option<Head>,
    pub input: CheckedInput,
    pub limits: Limits,
    pub settings: Settings,
    pub parent: Option<Parent>,
}

impl RunConfig {
    fn into_header(self, id: RunId) -> Header {
        let compilation = self.plan.compilation();
        Header {
            format: FORMAT,
            planc: env!("CARGO_PKG_VERSION").into(),
            id,
            at: Time::now(),
            plan: self.plan.program().name.clone(),
            directory: self.directory.to_string_lossy().into(),
            head: self.head,
            input: self.input.text,
            args: self.input.args,
            limits: self.limits,
            optimize: compilation.options.optimize,
            stubs: self.plan.stubs.clone(),
            settings: self.settings,
            parent: self.parent,
            bundle: compilation.bundle.clone(),
        }
    }
}

/// A run that this process has locked, with its machine and its open journal.
pub struct Driver {
    pub(super) run: Run,
    pub(super) _lock: Lock,
    pub(super) id: RunId,
    pub(super) began: Time,
    pub(super) directory: Text,
    pub(super) clock: Clock,
    pub(super) machine: Machine,
    pub(super) limits: Limits,
    pub(super) settings: Settings,
    pub(super) journal: Writer,
    pub(super) prompt_encoder: PromptEncoder,
    /// The first event, which only a new run has.
    pub(super) start: Option<Event>,
    pub(super) is_forced: bool,
    pub(super) reuse: Option<Reuse>,
    pub(super) environment: Option<Arc<Environment>>,
    pub(crate) folders: Arc<Folders>,
    pub(super) redactor: Arc<Redactor>,
    pub(super) handle: RunHandle,
    pub(super) inbox: UnboundedReceiver<Message>,
}

/// How a run ended when a driver stopped executing it.
#[derive(Debug)]
pub struct DriveResult {
    pub end: End,
    /// The files that hold unmerged diffs.
    pub diffs: Vec<PathBuf>,
    /// The files that hold the diffs of discarded tries.
    pub discarded_diffs: Vec<PathBuf>,
    /// The execution time, including that before earlier resumes.
    pub elapsed: Duration,
    /// The error that kept the journal or the result from being written completely.
    pub save_error: Option<StoreError>,
}

pub(super) fn cannot_write(journal: &Path, source: io::Error) -> StoreError {
    cannot("write the journal", journal)(source)
}

impl Driver {
    /// Creates a run in the store without executing anything.
    pub fn create(store: &Store, config: RunConfig) -> Result<Self, StoreError> {
        Self::create_with(store, config, |_| Ok(()))
    }

    /// Does the same, and lets `prepare` fill the run's directory. A run exists only once it has a journal, so a crash
    /// leaves no run without those files.
    pub(crate) fn create_with<E: From<StoreError>>(
        store: &Store,
        config: RunConfig,
        prepare: impl FnOnce(&Run) -> Result<(), E>,
    ) -> Result<Self, E> {
        let (id, run) = store.create()?;
        let machine = Machine::new(config.plan.program().clone()).with_run_id(id.as_str().into());
        let header = config.into_header(id);
        let made = run.lock().map_err(E::from).and_then(|lock| {
            prepare(&run)?;
            let journal = Writer::create(&run.journal, &header).map_err(|error| cannot_write(&run.journal, error))?;
            Ok((lock, journal))
        });
        let (lock, journal) = made.inspect_err(|_| drop(std::fs::remove_dir_all(&run.folder)))?;
        Ok(Self { start: Some(header.start()), ..Self::new(run, lock, journal, &header, machine) })
    }

    /// Reopens a run whose journal has been played to its end under `lock`.
    pub fn resume(
        run: Run,
        lock: Lock,
        replay: Replay,
        limits: Limits,
        settings: Settings,
    ) -> Result<Self, StoreError> {
        let journal = Writer::reopen(&run.journal, replay.tail()).map_err(|error| cannot_write(&run.journal, error))?;
        let header = Header { limits, settings, ..replay.header().clone() };
        let folders = replay.folders_with(&header.settings).into();
        let prompt_encoder = PromptEncoder::after(replay.earlier_texts().clone());
        Ok(Self {
            clock: replay.clock,
            folders,
            prompt_encoder,
            ..Self::new(run, lock, journal, &header, replay.machine)
        })
    }

    /// Returns a driver that works with the limits and settings of `header`.
    fn new(run: Run, lock: Lock, journal: Writer, header: &Header, machine: Machine) -> Self {
        let (handle, inbox) = RunHandle::new();
        let folders = Folders::new(machine.program(), &run, header, header.directory_with(&header.settings)).into();
        Self {
            run,
            _lock: lock,
            id: header.id.clone(),
            began: header.at,
            directory: header.directory_with(&header.settings).to_string_lossy().into(),
            clock: Clock::new(header.at),
            machine,
            limits: header.limits,
            settings: header.settings.clone(),
            journal,
            prompt_encoder: PromptEncoder::default(),
            start: None,
            is_forced: false,
            reuse: None,
            environment: None,
            folders,
            redactor: Arc::default(),
            handle,
            inbox,
        }
    }

    /// Lets a stopped run whose `finally` was interrupted continue after it, whatever that `finally` has undone.
    pub(crate) fn with_force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Makes the run reuse the outcomes of its parent where it can.
    pub fn with_reuse(self, reuse: Option<Reuse>) -> Self {
        Self { reuse, ..self }
    }

    /// Makes the run record the inputs of its requests, for its forks to compare.
    pub(crate) fn with_environment(self, environment: Arc<Environment>) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// Makes the run redact every outcome and message. The input must already have passed through this redactor.
    pub fn with_redactor(self, redactor: Arc<Redactor>) -> Self {
        Self { redactor, ..self }
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.redactor.clone()
    }

    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn program(&self) -> &Verified {
        self.machine.program()
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Returns a handle with which another task or thread can stop the run.
    pub fn handle(&self) -> RunHandle {
        self.handle.clone()
    }

    pub(super) fn resume_record(&self, at: Time) -> Record {
        Record::Resume { at, limits: self.limits, settings: Box::new(self.settings.clone()) }
    }
}
