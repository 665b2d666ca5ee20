//! The directory of one run, which holds its journal, its lock and its result.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use planc_backends::Draft;

use super::error::{StoreError, cannot};
use super::result::RunResult;
use crate::private::{private_file, private_folder, private_permissions};

pub(super) const JOURNAL: &str = "journal.jsonl";

/// The location of one run's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub folder: PathBuf,
    pub journal: PathBuf,
}

/// The lock of the one process that drives a run. The operating system releases it however that process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

/// What `planc stop` asks of a live run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopRequest {
    /// The run cancels the calls in flight.
    Now,
    /// The run lets the calls in flight finish.
    Drain,
}

impl Run {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self { journal: folder.join(JOURNAL), folder }
    }

    /// Returns the run of a journal. One that is not named `journal.jsonl` has its other files in a directory beside
    /// it.
    pub fn of_journal(journal: PathBuf) -> Self {
        match journal.parent().filter(|_| journal.ends_with(JOURNAL)) {
            Some(folder) => Self::in_folder(folder.into()),
            None => Self { folder: journal.with_added_extension("run"), journal },
        }
    }

    /// Returns the name of the run's directory, which in the store is its id.
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Returns the path of `RUN_DIR`, in which no folder is a symbolic link. It is created when it is first needed.
    pub fn run_dir(&self) -> PathBuf {
        self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone()).join("files")
    }

    /// Returns the files that hold the run's unmerged diffs.
    pub fn diffs(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.join("diffs")).into_iter().flatten().flatten().map(|file| file.path());
        let mut diffs: Vec<_> = files.filter(|path| path.extension().is_some_and(|kind| kind == "patch")).collect();
        diffs.sort();
        diffs
    }

    /// Deletes the run, including its worktrees and diffs.
    pub fn delete(&self) -> Result<(), StoreError> {
        let _lock = self.lock()?;
        crate::git::remove_folder(&self.folder)
            .map_err(|error| cannot("delete", &self.folder)(std::io::Error::other(error)))
    }

    pub fn lock(&self) -> Result<Lock, StoreError> {
        let path = self.folder.join("lock");
        private_folder().recursive(true).create(&self.folder).map_err(cannot("write to", &self.folder))?;
        let file = private_file().write(true).create(true).open(&path).map_err(cannot("write to", &self.folder))?;
        // A process that calls `is_live` holds the lock briefly, so one failed attempt does not mean that the run is
        // busy.
        for _ in 0..50 {
            match file.try_lock() {
                Ok(()) => {
                    // A stop request that was meant for the previous holder must not stop this one.
                    let _ = fs::remove_file(self.stop_file());
                    return Ok(Lock { _file: file });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(cannot("lock", &path)(error)),
            }
        }
        Err(StoreError::Busy(self.name()))
    }

    /// Returns whether a process is driving the run.
    pub fn is_live(&self) -> bool {
        let file = File::open(self.folder.join("lock"));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn stop_file(&self) -> PathBuf {
        self.folder.join("stop")
    }

    /// Asks the run to stop. It uses a file, because a process id may have been reused or belong to another container.
    pub fn request_stop(&self, request: StopRequest) -> Result<(), StoreError> {
        self.write_atomically("stop", if request == StopRequest::Drain { b"drain" } else { b"now" })
    }

    pub fn stop_request(&self) -> Option<StopRequest> {
        let word = fs::read(self.stop_file()).ok()?;
        Some(if word == b"drain" { StopRequest::Drain } else { StopRequest::Now })
    }

    /// Saves `--agent-command` for a resume. It stays out of the journal, which people share.
    pub fn save_agent_command(&self, line: &str) -> Result<(), StoreError> {
        self.write_atomically("agent-command", line.as_bytes())
    }

    pub fn agent_command(&self) -> Option<String> {
        fs::read_to_string(self.folder.join("agent-command")).ok()
    }

    pub fn result_file(&self) -> PathBuf {
        self.folder.join("result.json")
    }

    pub fn save_result(&self, result: &RunResult<'_>) -> Result<(), StoreError> {
        let mut json = Vec::new();
        let written = serde_json::to_writer(&mut json, result);
        written.map_err(|error| cannot("write", &self.result_file())(error.into()))?;
        json.push(b'\n');
        self.write_atomically("result.json", &json)
    }

    fn write_atomically(&self, name: &str, content: &[u8]) -> Result<(), StoreError> {
        let path = self.folder.join(name);
        let draft = Draft::beside(&path, content, private_permissions());
        draft.and_then(|draft| draft.replace(&path)).map_err(cannot("write", &path))
    }
}
