//! Takes the snapshots around a run's writers, and turns them into edits.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant, SystemTime};

use planc_vm::Address;
use serde::{Deserialize, Serialize};

use super::attribution::{Period, remove_files_outside, remove_own_files};
use super::log::{Edit, EditLog};
use crate::git::error::{Result, WithPath};
use crate::git::files::{self, git_path, lock, path_from};
use crate::git::{SavedChange, SkippedFile, Snapshot, Snapshots};
use crate::workspace::Workspace;

/// The interval at which the time of the file `alive` is updated.
const HEARTBEAT: Duration = Duration::from_millis(50);

/// How long after the last heartbeat of a process that died its writers are assumed to have been running.
const GRACE: Duration = Duration::from_millis(250);

/// The greatest age of a snapshot that ends one edit and also starts the next.
const MAX_REUSE: Duration = Duration::from_millis(100);

/// Records the edits of one run. Its methods block.
///
/// A run does not depend on its record. After an error the log is marked as incomplete, and nothing more is recorded.
pub struct Recorder {
    run_folder: PathBuf,
    directory: PathBuf,
    log: EditLog,
    state: Mutex<State>,
    /// Whether the run has done anything else since its last writer ended.
    has_paused: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Opened by the first writer, so that a run without writers starts no git process.
    snapshots: Option<Snapshots>,
    next_number: u64,
    open: Option<OpenEdit>,
    active_writers: usize,
    /// The snapshot that ended the latest edit, and the time until which it may also start the next one. That is as
    /// long as it took, so a new snapshot would hardly be more exact.
    latest: Option<(Snapshot, Instant)>,
    /// Dropping this ends the heartbeat.
    heartbeat: Option<Sender<()>>,
}

/// The start of an edit. It is saved, so that the edit can be completed after a crash.
#[derive(Serialize, Deserialize)]
struct OpenEdit {
    number: u64,
    writers: Vec<Address>,
    started: SystemTime,
    before: Snapshot,
    skipped: BTreeSet<SkippedFile>,
}

impl Recorder {
    /// Creates the recorder of a run that works in `directory`.
    pub fn new(run_folder: &Path, directory: &Path) -> Self {
        let run_folder = std::path::absolute(run_folder).unwrap_or_else(|_| run_folder.into());
        let (log, has_paused) = (EditLog::of(&run_folder), AtomicBool::new(false));
        Self { log, run_folder, directory: directory.into(), state: Mutex::default(), has_paused }
    }

    /// Is called for each request that is not a writer, during which the user may edit. This does not block.
    pub fn note_pause(&self) {
        self.has_paused.store(true, Ordering::Relaxed);
    }

    /// Is called before a writer starts.
    pub fn begin(&self, writer: Option<Address>) -> Result<()> {
        self.record(|state| {
            state.active_writers += 1;
            match &mut state.open {
                Some(open) => open.writers.extend(writer),
                None => self.open_edit(state, Vec::from_iter(writer))?,
            }
            Ok(())
        })
    }

    /// Is called before a writer that will replace this file, so that its old content is recorded even if git ignores
    /// it. An edit in progress is split, because the snapshot at its start may lack the file.
    pub fn track(&self, file: &Path) -> Result<()> {
        self.record(|state| {
            let interrupted = state.open.take();
            let writers = interrupted.as_ref().map(|open| open.writers.clone());
            interrupted.map_or(Ok(()), |open| self.close_edit(state, open, None))?;
            let snapshots = self.snapshots(state)?;
            snapshots.include(&Vec::from_iter(file.strip_prefix(snapshots.root()).map(PathBuf::from)));
            state.latest = None;
            writers.map_or(Ok(()), |writers| self.open_edit(state, writers))
        })
    }

    /// Is called after a writer has ended. The files in `written` are recorded even if git ignores them. Their paths
    /// are absolute, or relative to the top level of the tree.
    pub fn end(&self, written: &[PathBuf]) -> Result<()> {
        self.record(|state| {
            let snapshots = self.snapshots(state)?;
            let inside = written.iter().map(|path| path.strip_prefix(snapshots.root()).unwrap_or(path));
            let inside: Vec<_> = inside.filter(|path| path.is_relative()).map(PathBuf::from).collect();
            snapshots.include(&inside);
            state.active_writers = state.active_writers.saturating_sub(1);
            let Some(open) = state.open.take_if(|_| state.active_writers == 0) else { return Ok(()) };
            self.close_edit(state, open, None).inspect(|()| state.heartbeat = None)
        })
    }

    /// Returns whether an edit is in progress, or was when the run's process died.
    pub fn has_open_edit(&self) -> bool {
        self.file("open").exists()
    }

    /// Completes the edit that was in progress when the run's process died, if there is one.
    pub fn recover_edit(&self) -> Result<()> {
        if !self.has_open_edit() {
            return Ok(());
        }
        self.record(|state| {
            // Opening the snapshots waits for any other process that is doing the same.
            let snapshots = self.snapshots(state)?;
            let Some(open) = files::read_record::<OpenEdit>(&self.file("open"))? else { return Ok(()) };
            if self.log.path_of(open.number).exists() {
                return files::remove(&self.file("open"));
            }
            snapshots.include(&self.merged_paths()?);
            let last_alive = fs::metadata(self.file("alive")).and_then(|file| file.modified());
            self.close_edit(state, open, last_alive.ok().map(|time| time + GRACE))
        })
    }

    /// Completes the edit and the merge that were in progress when the run's process died.
    pub fn recover(&self, workspace: &Workspace) -> Result<()> {
        // An error in the record is kept in the log, and must not prevent the merge.
        let _ = self.recover_edit();
        if !workspace.has_unfinished_merge() {
            return Ok(());
        }
        let _turn = workspace.block_until_turn()?;
        let _ = self.begin(None);
        let recovered = workspace.recover_merge();
        let _ = self.end(&self.merged_paths()?);
        recovered
    }

    /// Deletes the snapshots, unless an edit is still open.
    pub fn finish(&self) -> Result<()> {
        // The value holds the lock of the folder, so it lives until the folder is gone.
        let Some(_snapshots) = lock(&self.state).snapshots.take() else { return Ok(()) };
        if self.has_open_edit() { Ok(()) } else { files::remove(&self.file("snapshots")) }
    }

    fn record(&self, step: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        let mut state = lock(&self.state);
        if self.log.why_incomplete().is_some() {
            return Ok(());
        }
        step(&mut state).inspect_err(|error| {
            state.heartbeat = None;
            let _ = self.log.mark_incomplete(&error.to_string()).and_then(|()| files::remove(&self.file("open")));
        })
    }

    fn snapshots<'s>(&self, state: &'s mut State) -> Result<&'s mut Snapshots> {
        let snapshots = match state.snapshots.take() {
            Some(snapshots) => snapshots,
            None => {
                // The run's directory may be inside the tree.
                files::replace(&self.file(".gitignore"), "*\n")?;
                let mut snapshots = Snapshots::open_bounded(&self.directory, &self.file("snapshots"))?;
                for edit in self.log.entries()? {
                    snapshots.include(&edit.change.paths());
                }
                state.next_number = self.log.next_number()?;
                snapshots
            }
        };
        Ok(state.snapshots.insert(snapshots))
    }

    fn open_edit(&self, state: &mut State, writers: Vec<Address>) -> Result<()> {
        let has_paused = self.has_paused.swap(false, Ordering::Relaxed);
        let latest = state.latest.take().filter(|(_, expires)| !has_paused && Instant::now() < *expires);
        // The start is read from a file, because the times of files come from a coarser clock than the system's.
        let (path, snapshots) = (self.file("alive"), self.snapshots(state)?);
        fs::write(&path, "\n").at(&path)?;
        let started = fs::metadata(&path).and_then(|file| file.modified()).at(&path)?;
        let before = latest.map_or_else(|| snapshots.take(), |(snapshot, _)| Ok(snapshot))?;
        let skipped = snapshots.skipped();
        let open = OpenEdit { number: state.next_number, writers, started, before, skipped };
        state.heartbeat = Some(start_heartbeat(&path).at(&path)?);
        files::write_record(&self.file("open"), state.open.insert(open))
    }

    fn close_edit(&self, state: &mut State, open: OpenEdit, end: Option<SystemTime>) -> Result<()> {
        let snapshots = self.snapshots(state)?;
        let began = Instant::now();
        let after = snapshots.take()?;
        let expires = Instant::now() + began.elapsed().min(MAX_REUSE);
        let (mut change, root) = (snapshots.change(&open.before, &after)?, snapshots.root());
        remove_own_files(&mut change, root, &self.run_folder);
        let skipped = snapshots.skipped();
        let too_large = open.skipped.symmetric_difference(&skipped);
        let mut left_out: BTreeSet<_> = too_large.map(|file| path_from(&file.path)).collect();
        change.remove_files(|path, _| left_out.contains(path));
        left_out.extend(remove_files_outside(&Period { start: open.started, end }, &mut change, root));
        if !change.is_empty() || !left_out.is_empty() {
            let left_out = left_out.iter().map(|path| git_path(path)).collect();
            files::write_binary(&self.log.path_of(open.number), &Edit { writers: open.writers, change, left_out })?;
            state.next_number = open.number + 1;
        }
        state.latest = Some((after, expires));
        files::remove(&self.file("open"))
    }

    /// Returns the paths that the run's merges may have written.
    fn merged_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(SavedChange::list(&self.run_folder)?.iter().flat_map(|saved| saved.change.paths()).collect())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.log.folder.join(name)
    }
}

/// Keeps the time of a file current, until the returned value is dropped.
fn start_heartbeat(path: &Path) -> std::io::Result<Sender<()>> {
    let (file, (stop, stopped)) = (File::options().write(true).open(path)?, channel());
    file.set_modified(SystemTime::now())?;
    std::thread::Builder::new().name("heartbeat".into()).spawn(move || {
        while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            let _ = file.set_modified(SystemTime::now());
        }
    })?;
    Ok(stop)
}
