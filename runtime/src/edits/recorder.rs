//! Takes the snapshots around a run's writers, and turns them into edits.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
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
use crate::git::{Layout, SavedChange, SkippedFile, Snapshot, Snapshots, create_ignored};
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
    /// The number of the next edit, once it has been read from the log.
    next_number: Option<u64>,
    open: Option<OpenEdit>,
    active_writers: usize,
    /// The snapshot that ended the latest edit, and the time until which it may also start the next one. That is as
    /// long as it took to record the edit, so a new snapshot would hardly be more exact.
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

    /// Is called for each request that is not a writer and for each wait, during which others may edit. This does not
    /// block.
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

    /// Runs a merge into the run's tree and records it. No other writer starts or ends in the meantime.
    pub fn around_merge<T>(&self, writer: Address, merge: impl FnOnce() -> T) -> (T, Result<()>) {
        let mut state = lock(&self.state);
        let begun = self.record_in(&mut state, |state| {
            self.close_merge(state)?;
            files::remove(&self.layout().last_merge())?;
            match &mut state.open {
                Some(open) => open.writers.push(writer),
                None => files::write_record(&self.file("merging"), &writer)?,
            }
            Ok(())
        });
        let merged = merge();
        let ended = self.record_in(&mut state, |state| {
            state.latest = None;
            if let Some(snapshots) = &mut state.snapshots {
                snapshots.include(&self.layout().read_last_merge()?.unwrap_or_default().paths());
            }
            self.close_merge(state)
        });
        (merged, begun.and(ended))
    }

    /// Returns whether an edit is in progress, or was when the run's process died.
    pub fn has_open_edit(&self) -> bool {
        self.file("open").exists() || self.file("merging").exists()
    }

    /// Completes the edit that was in progress when the run's process died, if there is one.
    pub fn recover_edit(&self) -> Result<()> {
        if !self.has_open_edit() {
            return Ok(());
        }
        self.record(|state| {
            self.close_merge(state)?;
            if !self.file("open").exists() {
                return Ok(());
            }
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
        if self.file("merging").exists() {
            return workspace.recover_merge().inspect(|()| drop(self.recover_edit()));
        }
        let _ = self.begin(None);
        let recovered = workspace.recover_merge();
        let _ = self.end(&self.merged_paths()?);
        recovered
    }

    /// Deletes the snapshots, unless an edit is still open.
    pub fn finish(&self) -> Result<()> {
        // The value holds the lock of the folder, so it lives until the folder is gone.
        let Some(_snapshots) = lock(&self.state).snapshots.take() else { return Ok(()) };
        if self.file("open").exists() { Ok(()) } else { files::remove(&self.file("snapshots")) }
    }

    fn record(&self, step: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        self.record_in(&mut lock(&self.state), step)
    }

    fn record_in(&self, state: &mut State, step: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        if self.log.why_incomplete().is_some() {
            return Ok(());
        }
        step(state).inspect_err(|error| {
            state.heartbeat = None;
            let forget = |()| ["open", "merging"].iter().try_for_each(|name| files::remove(&self.file(name)));
            let _ = self.log.mark_incomplete(&error.to_string()).and_then(forget);
        })
    }

    fn snapshots<'s>(&self, state: &'s mut State) -> Result<&'s mut Snapshots> {
        let snapshots = match state.snapshots.take() {
            Some(snapshots) => snapshots,
            None => {
                // The run's directory may be inside the tree.
                create_ignored(&self.log.folder).at(&self.log.folder)?;
                let mut snapshots = Snapshots::open_bounded(&self.directory, &self.file("snapshots"))?;
                for edit in self.log.entries()? {
                    snapshots.include(&edit.change.paths());
                }
                state.next_number = None;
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
        // Truncating a file makes some file systems write it to the disk.
        let mut alive = File::options().write(true).create(true).truncate(false).open(&path).at(&path)?;
        let started = alive.write_all(b"\n").and_then(|()| alive.metadata()?.modified()).at(&path)?;
        let before = latest.map_or_else(|| snapshots.take(), |(snapshot, _)| Ok(snapshot))?;
        let skipped = snapshots.skipped();
        let open = OpenEdit { number: self.next_number(state)?, writers, started, before, skipped };
        state.heartbeat = Some(start_heartbeat(alive).at(&path)?);
        files::write_record(&self.file("open"), state.open.insert(open))
    }

    fn close_edit(&self, state: &mut State, open: OpenEdit, end: Option<SystemTime>) -> Result<()> {
        let snapshots = self.snapshots(state)?;
        let began = Instant::now();
        let after = snapshots.take()?;
        let taken = Instant::now();
        let (mut change, root) = (snapshots.change(&open.before, &after)?, snapshots.root());
        remove_own_files(&mut change, root, &self.run_folder);
        let skipped = snapshots.skipped();
        let unread = BTreeSet::from_iter(open.skipped.symmetric_difference(&skipped).map(|file| &file.path));
        let unread = Vec::from_iter(unread.into_iter().map(|path| SkippedFile::at(root, path)));
        let mut left_out: BTreeSet<_> = unread.iter().map(|file| path_from(&file.path)).collect();
        change.remove_files(|path, _| path.ancestors().any(|path| left_out.contains(path)));
        left_out.extend(remove_files_outside(&Period { start: open.started, end }, &mut change, root));
        if !change.is_empty() || !left_out.is_empty() {
            let left_out = left_out.iter().map(|path| git_path(path)).collect();
            let edit = Edit { writers: open.writers, change, left_out, unread };
            files::write_binary(&self.log.path_of(open.number), &edit)?;
            state.next_number = Some(open.number + 1);
        }
        state.latest = Some((after, (Instant::now() + began.elapsed()).min(taken + MAX_REUSE)));
        files::remove(&self.file("open"))
    }

    /// Turns the merge that was in progress into an edit, unless it has yet to be completed or rolled back.
    fn close_merge(&self, state: &mut State) -> Result<()> {
        let (marker, layout) = (self.file("merging"), self.layout());
        let Some(writer) = files::read_record::<Address>(&marker)?.filter(|_| !layout.transaction().exists()) else {
            return Ok(());
        };
        if let Some(change) = layout.read_last_merge()?.filter(|change| !change.is_empty()) {
            let (edit, number) = (Edit::whole(vec![writer], change), self.next_number(state)?);
            // A process may have died between writing the edit and removing the marker.
            let last = number.checked_sub(1).map(|last| files::read_binary::<Edit>(&self.log.path_of(last)));
            if last.transpose()?.flatten().is_none_or(|last| last.writers != edit.writers || last.change != edit.change)
            {
                files::write_binary(&self.log.path_of(number), &edit)?;
                state.next_number = Some(number + 1);
            }
        }
        files::remove(&marker)
    }

    fn next_number(&self, state: &mut State) -> Result<u64> {
        let number = state.next_number.map_or_else(|| self.log.next_number(), Ok)?;
        Ok(*state.next_number.insert(number))
    }

    fn layout(&self) -> Layout {
        Layout::new(&self.run_folder)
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
fn start_heartbeat(file: File) -> std::io::Result<Sender<()>> {
    let (stop, stopped) = channel();
    file.set_modified(SystemTime::now())?;
    std::thread::Builder::new().name("heartbeat".into()).spawn(move || {
        while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            let _ = file.set_modified(SystemTime::now());
        }
    })?;
    Ok(stop)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::git::command::Git;
    use crate::workspace::WorkspaceSettings;

    #[test]
    fn an_interrupted_merge_is_one_whole_edit() {
        let folder = tempfile::tempdir().unwrap();
        let (cwd, run_folder) = (folder.path().join("project"), folder.path().join("run"));
        fs::create_dir(&cwd).unwrap();
        Git::new(&cwd, "init").unconfigured().args(["-q"]).run().unwrap();
        let (recorder, writer) = (Recorder::new(&run_folder, &cwd), "merge".parse::<Address>().unwrap());
        let settings = WorkspaceSettings { cwd: cwd.clone(), run_folder, run_id: "r1".into(), save_dir: None };
        let workspace = Workspace::new(settings);
        workspace.open("tree", None).unwrap();
        for name in ["a", "b"] {
            fs::write(workspace.dir(Some("tree")).unwrap().join(name), name).unwrap();
        }
        workspace.keep("tree").unwrap();

        // A directory in place of the temporary file keeps the merge from being marked as done.
        let obstacle = recorder.layout().states().join(files::name_for("tree")).with_extension("json.part");
        fs::create_dir(&obstacle).unwrap();
        let (merged, recorded) = recorder.around_merge(writer.clone(), || workspace.merge("tree", None));
        assert!(merged.is_err() && recorded.is_ok() && recorder.has_open_edit());
        fs::remove_dir(&obstacle).unwrap();
        fs::remove_file(cwd.join("b")).unwrap();

        for _ in 0..2 {
            Recorder::new(&recorder.run_folder, &cwd).recover(&workspace).unwrap();
            let edits = recorder.log.entries().unwrap();
            let edits: Vec<_> = edits.into_iter().map(|edit| (edit.writers, edit.change.paths())).collect();
            assert_eq!(edits, [(vec![writer.clone()], vec!["a".into(), "b".into()])]);
            assert!(cwd.join("b").exists() && !recorder.has_open_edit());
            // The second round is that of a process that died after it had written the edit.
            files::write_record(&recorder.file("merging"), &writer).unwrap();
        }
    }
}
