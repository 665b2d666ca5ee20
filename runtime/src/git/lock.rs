//! Makes the runs that write to one checkout take turns, across processes.
//!
//! The lock is a file in the checkout's git directory that exists while it is held and that names its holder. A waiter
//! holds a second file, which every run has to pass, so a run that releases the lock cannot take it again at once.
//!
//! A run that the holder started cannot wait for it, because the holder may be waiting for that run. It uses the pair
//! of files at the next level instead, and so takes turns only with the other runs that the holder started.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use planc_backends::process::was_started_by;
use serde::{Deserialize, Serialize};

use crate::git::error::{Result, WithPath};
use crate::git::files::{if_present, lock};
use crate::git::repository::find_git_dir;

/// The time between two attempts to take the lock.
const INTERVAL: Duration = Duration::from_millis(10);

/// The run that holds the lock of a checkout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub run: String,
    pub process: u32,
}

impl fmt::Display for Holder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "run {} (process {}), which is writing to this checkout", self.run, self.process)
    }
}

/// One run's access to the lock. All requests of the run share a turn, because the plan decides their order.
pub(crate) struct CheckoutLock {
    /// This is `None` outside a repository.
    git_dir: Option<PathBuf>,
    this_run: Holder,
    held: Mutex<Weak<LockFile>>,
}

/// A run's turn to write to the checkout, which lasts until every such value of the run has been dropped.
#[derive(Debug, Default)]
#[must_use = "the turn ends when this is dropped"]
pub struct Turn {
    _file: Option<Arc<LockFile>>,
}

/// A request that is waiting for its run's turn. Dropping it gives up its place.
struct Waiter<'a> {
    lock: &'a CheckoutLock,
    place: Option<LockFile>,
    announced: Option<Holder>,
}

impl CheckoutLock {
    pub fn new(cwd: &Path, run: &str) -> Self {
        let this_run = Holder { run: run.into(), process: std::process::id() };
        Self { git_dir: find_git_dir(cwd), this_run, held: Mutex::default() }
    }

    fn waiter(&self) -> Waiter<'_> {
        Waiter { lock: self, place: None, announced: None }
    }

    /// Blocks until it is this run's turn.
    pub fn acquire(&self, mut on_wait: impl FnMut(&Holder)) -> Result<Turn> {
        let mut waiter = self.waiter();
        loop {
            if let Some(turn) = waiter.try_acquire(&mut on_wait)? {
                return Ok(turn);
            }
            std::thread::sleep(INTERVAL);
        }
    }

    /// Waits like [`Self::acquire`], without blocking the thread. Dropping the future gives up.
    pub async fn wait(&self, mut on_wait: impl FnMut(&Holder)) -> Result<Turn> {
        let mut waiter = self.waiter();
        loop {
            if let Some(turn) = waiter.try_acquire(&mut on_wait)? {
                return Ok(turn);
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

impl Waiter<'_> {
    /// Takes the turn if it is free, without blocking. `on_wait` is called once for each run that is in the way.
    fn try_acquire(&mut self, on_wait: impl FnOnce(&Holder)) -> Result<Option<Turn>> {
        let Some(git_dir) = &self.lock.git_dir else { return Ok(Some(Turn::default())) };
        let mut held = lock(&self.lock.held);
        if let Some(file) = held.upgrade() {
            return Ok(Some(Turn { _file: Some(file) }));
        }
        match self.attempt(git_dir) {
            Ok(Ok(file)) => {
                let file = Arc::new(file);
                (*held, self.place) = (Arc::downgrade(&file), None);
                Ok(Some(Turn { _file: Some(file) }))
            }
            Ok(Err(holder)) => {
                let is_new = |holder: &Holder| *holder != self.lock.this_run && self.announced.as_ref() != Some(holder);
                if let Some(holder) = holder.filter(is_new) {
                    on_wait(self.announced.insert(holder));
                }
                Ok(None)
            }
            // A sandbox may protect the git directory, and some file systems have no locks. Merges still check each
            // file as they replace it.
            Err(error) if cannot_lock(&error) => Ok(Some(Turn::default())),
            Err(error) => Err(error).at(git_dir),
        }
    }

    /// Returns the lock, or else the run that is in the way if that is known.
    fn attempt(&mut self, git_dir: &Path) -> io::Result<Result<LockFile, Option<Holder>>> {
        let this_run = &self.lock.this_run;
        let mut level = 0;
        loop {
            let [path, queue] = ["lock", "queue"].map(|kind| git_dir.join(format!("planc-{level}.{kind}")));
            let holder = holder_of(&path);
            if holder.as_ref().is_some_and(|holder| was_started_by(&holder.run, holder.process)) {
                level += 1;
                continue;
            }
            self.place.take_if(|place| place.path != queue);
            if self.place.is_none() && (holder.is_some() || queue.exists()) {
                self.place = LockFile::try_new(&queue, this_run)?;
                if self.place.is_none() {
                    return Ok(Err(holder.or_else(|| holder_of(&queue))));
                }
            }
            return Ok(LockFile::try_new(&path, this_run)?.ok_or(holder));
        }
    }
}

fn cannot_lock(error: &io::Error) -> bool {
    use ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem, Unsupported};
    matches!(error.kind(), NotFound | PermissionDenied | ReadOnlyFilesystem | Unsupported)
}

/// Returns the run that holds a lock file. A file that a killed process left behind is not locked.
fn holder_of(path: &Path) -> Option<Holder> {
    let file = File::open(path).ok()?;
    let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    is_held.then(|| serde_json::from_reader(io::BufReader::new(file)).ok())?
}

/// A locked file, which is removed when it is released.
#[derive(Debug)]
struct LockFile {
    path: PathBuf,
    _file: File,
}

impl LockFile {
    fn try_new(path: &Path, holder: &Holder) -> io::Result<Option<Self>> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // The previous holder may have removed the file after it was opened.
        let opened = file.metadata()?;
        if !if_present(fs::metadata(path))?.is_some_and(|found| is_same_file(&found, &opened)) {
            return Ok(None);
        }
        if opened.len() > 0 {
            file.set_len(0)?;
        }
        file.write_all(&serde_json::to_vec(holder)?)?;
        Ok(Some(Self { path: path.into(), _file: file }))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // A file that stays behind does no harm, because it is not locked.
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(unix)]
fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.ino() == other.ino()
}

#[cfg(not(unix))]
fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    one.created().ok() == other.created().ok()
}

#[test]
fn runs_take_turns_in_order_and_leave_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(".git")).unwrap();
    fs::write(folder.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    fs::write(folder.path().join(".git/planc-0.lock"), r#"{"run":"a run that was killed","process":2}"#).unwrap();
    let [first, second] = ["first", "second"].map(|run| CheckoutLock::new(folder.path(), run));
    let mut awaited = Vec::new();
    let mut attempt = |waiter: &mut Waiter<'_>| waiter.try_acquire(|holder| awaited.push(holder.run.clone())).unwrap();

    let turns = [attempt(&mut first.waiter()).unwrap(), attempt(&mut first.waiter()).unwrap()];
    let mut waiter = second.waiter();
    assert!(attempt(&mut waiter).is_none() && attempt(&mut waiter).is_none());
    drop(turns);
    assert!(attempt(&mut first.waiter()).is_none());
    drop(attempt(&mut waiter).unwrap());
    assert_eq!(awaited, ["first", "second"]);
    assert_eq!(fs::read_dir(folder.path().join(".git")).unwrap().count(), 1);
}
