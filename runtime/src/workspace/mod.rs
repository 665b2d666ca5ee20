//! Performs the machine's requests that involve the user's files: host facts, worktree operations, saves and writes.
//! It also expands `<context>` blocks. All operations but [`Workspace::wait_for_turn`] block.

mod context;
mod facts;
mod quoted;
mod readable;
mod save;
mod write;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

pub use context::expand_context;
use planc_vm::{Action, FileWrite, Halt, MAX_TEXT, Outcome, Request, Text, Value};
pub(crate) use quoted::{ContextReader, context_paths};
pub(crate) use readable::read_bytes;

use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, lock};
use crate::git::{
    Checkout, CheckoutLock, Checkpoint, Holder, Layout, MergeResult, Pool, TreeDescription, Turn, UnmergedChange,
    Worktrees,
};
use crate::store::Run;
use crate::workspace::facts::fact;
use crate::workspace::save::{Saves, stays_inside};
use crate::workspace::write::{Roots, Target, WriteError, write_once};

#[derive(Clone, Debug)]
pub struct WorkspaceSettings {
    /// The directory in which the run started.
    pub cwd: PathBuf,
    /// The run's directory. `trees/`, `changes/`, `diffs/` and `saves/` are created in it on demand.
    pub run_folder: PathBuf,
    /// The run's id, which becomes part of the name of a saved file.
    pub run_id: String,
    /// Overrides the dialect's directory for `save`. A relative path must stay inside `cwd`.
    pub save_dir: Option<PathBuf>,
}

/// The files of one run. A worktree is identified by the address of the request that opened it, and `None` stands for
/// the user's working tree.
pub struct Workspace {
    settings: WorkspaceSettings,
    /// Created on first use, because most runs do not need git.
    worktrees: Mutex<Option<Arc<Worktrees>>>,
    checkout_lock: OnceLock<Arc<CheckoutLock>>,
    saves: Mutex<Saves>,
    test_command: Option<Text>,
    /// The directory in which the user started the run. Under `--branch`, `cwd` is its counterpart in the checkout.
    project: PathBuf,
    pool: Option<Pool>,
}

impl Workspace {
    pub fn new(mut settings: WorkspaceSettings) -> Self {
        // Git receives paths in this directory while it runs in other directories, so the path must be absolute.
        settings.run_folder = std::path::absolute(&settings.run_folder).unwrap_or(settings.run_folder);
        let saves = Mutex::new(Saves::new(&settings.run_folder, &settings.run_id));
        Self {
            project: settings.cwd.clone(),
            settings,
            worktrees: Mutex::default(),
            checkout_lock: OnceLock::new(),
            saves,
            test_command: None,
            pool: None,
        }
    }

    /// Sets the fact `TEST_COMMAND`.
    pub fn with_test_command(self, test_command: Option<Text>) -> Self {
        Self { test_command, ..self }
    }

    /// Sets the directory in which the user started the run, if that is not `cwd`.
    pub fn with_project(self, project: PathBuf) -> Self {
        Self { project, ..self }
    }

    /// Sets the pool from which worktrees get their files, and to which they return them.
    pub fn with_pool(self, pool: Option<Pool>) -> Self {
        Self { pool, ..self }
    }

    /// Performs a request. Returns `None` for one that does not involve the workspace, such as a call.
    pub fn perform(&self, request: &Request) -> Option<Outcome> {
        self.perform_since(request, Instant::now())
    }

    /// Performs a request that was ready at the time `since`. If it opens a worktree, that may get the user's files as
    /// they were at any later time, so that worktrees which are ready together need only one snapshot.
    pub(crate) fn perform_since(&self, request: &Request, since: Instant) -> Option<Outcome> {
        let tree = request.worktree_name();
        let worktree = || tree.ok_or_else(|| Error::NotOpen(request.address.to_string()));
        let outcome = match &request.action {
            Action::Call(_) | Action::Command(_) | Action::Ask(_) | Action::Rows { .. } | Action::Wait(_) => {
                return None;
            }
            Action::Facts { names, role } => self.dir(tree).map(|dir| {
                Outcome::Done(Value::record(names.iter().map(|name| (name.clone(), self.fact(name, &dir, role)))))
            }),
            Action::Open => {
                let open = |()| self.worktrees()?.open(request.address.as_str(), tree, since);
                self.label_tree(request).and_then(open).map(|()| Outcome::Done(Value::Null))
            }
            Action::Diff => worktree().and_then(|tree| self.worktrees()?.diff(tree)).map(|diff| diff_outcome(&diff)),
            // An item's worktree is merged from outside that item only by a pick.
            Action::Merge { from } if from.instances().any(|(_, item)| !request.address.starts_with(&item)) => {
                self.worktrees().and_then(|worktrees| worktrees.pick(from, tree)).map(Outcome::from)
            }
            Action::Merge { from } => self.merge(from.as_str(), tree).map(Outcome::from),
            Action::Keep => worktree().and_then(|tree| self.keep(tree)).map(|patch| done_at(patch.as_deref())),
            Action::Save { folder, stem, text } => self.save(request, Path::new(&**folder), stem, text),
            Action::Write(write) => self.write(request, write),
        };
        Some(outcome.unwrap_or_else(|error| Outcome::Cut(Halt::Setup(error.to_string().into()))))
    }

    /// Returns the directory in which the run started, or the corresponding directory in a worktree.
    pub fn dir(&self, tree: Option<&str>) -> Result<PathBuf> {
        tree.map_or_else(|| Ok(self.settings.cwd.clone()), |tree| self.worktrees()?.dir(tree))
    }

    /// Admits a call that continues an earlier attempt, whose changes and checkpoint stay as they are.
    pub fn keep_checkpoint(&self, request: &Request) -> Result<Checkpoint> {
        match request.worktree_name().filter(|_| request.can_write()) {
            Some(tree) => self.worktrees()?.keep_checkpoint(tree),
            None => Ok(Checkpoint::default()),
        }
    }

    /// Takes a checkpoint before a call or command. If the request is being repeated in a worktree, its earlier changes
    /// there are undone. Ignored files are left alone, and the user's working tree is never rolled back.
    pub fn checkpoint(&self, request: &Request) -> Result<Checkpoint> {
        match request.worktree_name().filter(|_| request.can_write()) {
            Some(tree) => self.worktrees()?.checkpoint(tree, request.address.as_str()),
            None => Ok(Checkpoint::default()),
        }
    }

    /// Opens a worktree with the current files of `from`.
    pub fn open(&self, tree: &str, from: Option<&str>) -> Result<()> {
        self.worktrees()?.open(tree, from, Instant::now())
    }

    /// If the request opens a worktree in an item that has a label, makes that part of the name of its patch.
    pub fn label_tree(&self, request: &Request) -> Result<()> {
        let label = request.label.as_ref().filter(|_| request.action == Action::Open);
        label.map_or(Ok(()), |label| self.layout().write_label(request.address.as_str(), label))
    }

    /// Saves a worktree's current change as the state after each of these finished writers, unless it has one.
    pub fn save_progress(&self, tree: &str, writers: &[&str]) -> Result<()> {
        self.worktrees()?.save_progress(tree, writers)
    }

    /// If the request writes in a worktree, copies its work from the run in the folder `earlier`.
    pub fn copy_progress(&self, earlier: &Path, request: &Request) -> Result<()> {
        let Some(tree) = request.worktree_name().filter(|_| request.can_write()) else { return Ok(()) };
        let has_checkpoint = request.action.operation().is_none();
        self.worktrees()?.copy_progress(&Layout::new(earlier), tree, request.address.as_str(), has_checkpoint)
    }

    /// Closes a worktree as merged or as kept, as the run in the folder `earlier` did. `writer` is the last request
    /// whose work in it was copied.
    pub fn copy_ending(&self, earlier: &Path, tree: &str, writer: Option<&str>, is_merged: bool) -> Result<()> {
        if writer.is_none() && !self.layout().states().exists() {
            return Ok(());
        }
        self.worktrees()?.copy_ending(&Layout::new(earlier), tree, writer, is_merged)
    }

    /// Keeps the work that was copied for `writer` as a diff, unless the worktree has been opened with it.
    pub fn keep_copied(&self, tree: &str, writer: &str) -> Result<()> {
        self.worktrees()?.keep_copied(tree, writer)
    }

    /// Opens a worktree with the work that was copied for `writer`, unless it is open with that work already.
    pub fn adopt(&self, tree: &str, from: Option<&str>, writer: Option<&str>) -> Result<()> {
        self.worktrees()?.adopt(tree, from, writer)
    }

    /// Returns the user's working tree, for merging changes that come from no open worktree.
    pub fn checkout(&self) -> Result<Checkout> {
        Checkout::new(&self.settings.cwd, &self.settings.run_folder, self.checkout_lock().clone())
    }

    /// Returns whether a merge is being written, or was when the run was interrupted.
    pub fn has_unfinished_merge(&self) -> bool {
        self.layout().transaction().exists()
    }

    /// Completes an interrupted merge, or takes it back if the tree has since changed in a conflicting way.
    pub fn recover_merge(&self) -> Result<()> {
        if self.has_unfinished_merge() { self.worktrees()?.recover() } else { Ok(()) }
    }

    /// Closes a worktree and applies its changes to `into` atomically.
    pub fn merge(&self, from: &str, into: Option<&str>) -> Result<MergeResult> {
        self.worktrees()?.merge(from, into)
    }

    /// Closes a worktree without merging it, and returns the path of its patch if it has changes.
    pub fn keep(&self, tree: &str) -> Result<Option<PathBuf>> {
        self.worktrees()?.keep(tree)
    }

    /// Saves every unmerged change as a patch and lists them. Call this whenever a run exits. Open worktrees are kept
    /// if the run can be resumed.
    pub fn finish(&self, resumable: bool) -> Result<Vec<UnmergedChange>> {
        let layout = self.layout();
        let kept = if layout.states().exists() { self.worktrees()?.finish(resumable)? } else { Vec::new() };
        if !resumable {
            *lock(&self.worktrees) = None;
            files::remove(&layout.trees)?;
        }
        Ok(kept)
    }

    /// Describes the current state of a tree, so that a worker can recreate it in another clone.
    pub fn describe(&self, tree: Option<&str>) -> Result<TreeDescription> {
        self.worktrees()?.describe(tree)
    }

    /// Opens a worktree with the described files on a worker, and returns the call's working directory in it.
    pub fn open_described(&self, tree: &str, description: &TreeDescription) -> Result<PathBuf> {
        self.worktrees()?.open_described(tree, description)?;
        let (root, prefix) = (self.layout().root(tree), Path::new(&description.prefix));
        if !stays_inside(&root, prefix) {
            return Err(Error::Outside(prefix.to_owned()));
        }
        let dir = root.join(prefix);
        std::fs::create_dir_all(&dir).at(&dir).map(|()| dir)
    }

    /// Returns the changes in a worktree since it was opened, as a patch for `git apply` or [`Self::merge_patch`].
    pub fn patch(&self, tree: &str) -> Result<Vec<u8>> {
        self.worktrees()?.patch(tree)
    }

    /// Discards a worktree and its changes on a worker, so that its name can be reused.
    pub fn release(&self, tree: &str) -> Result<()> {
        self.worktrees()?.release(tree)
    }

    /// Merges a worker's patch against `base`, as if it came from a local worktree named `tree`.
    pub fn merge_patch(
        &self,
        tree: &str,
        into: Option<&str>,
        base: &TreeDescription,
        patch: &[u8],
    ) -> Result<MergeResult> {
        self.worktrees()?.merge_patch(tree, into, base, patch)
    }

    /// Waits until no other run is writing to the user's working tree. `on_wait` is told for which run it waits.
    pub async fn wait_for_turn(&self, on_wait: impl FnMut(&Holder)) -> Result<Turn> {
        self.checkout_lock().wait(on_wait).await
    }

    /// Blocks until no other run is writing to the user's working tree.
    pub(crate) fn block_until_turn(&self) -> Result<Turn> {
        self.checkout_lock().acquire(|_| {})
    }

    fn checkout_lock(&self) -> &Arc<CheckoutLock> {
        self.checkout_lock.get_or_init(|| Arc::new(CheckoutLock::new(&self.settings.cwd, &self.settings.run_id)))
    }

    fn layout(&self) -> Layout {
        Layout::new(&self.settings.run_folder)
    }

    fn worktrees(&self) -> Result<Arc<Worktrees>> {
        let mut slot = lock(&self.worktrees);
        if let Some(worktrees) = &*slot {
            return Ok(worktrees.clone());
        }
        let worktrees =
            Worktrees::new(&self.settings.cwd, self.layout(), self.checkout_lock().clone(), self.pool.clone())?;
        Ok(slot.insert(Arc::new(worktrees)).clone())
    }

    fn fact(&self, name: &str, dir: &Path, role: &Text) -> Value {
        match name {
            "ROLE" => role.clone().into(),
            "TEST_COMMAND" => self.test_command.clone().unwrap_or_default().into(),
            _ => fact(name, dir).into(),
        }
    }

    fn save(&self, request: &Request, folder: &Path, stem: &str, text: &str) -> Result<Outcome> {
        let folder = self.settings.save_dir.as_deref().unwrap_or(folder);
        let folder: PathBuf = folder.components().filter(|part| *part != Component::CurDir).collect();
        let dir = self.dir(request.worktree_name())?;
        if folder.is_relative() && !stays_inside(&dir, &folder) {
            return Err(Error::Outside(folder));
        }
        let path = folder.join(lock(&self.saves).save(request.address.as_str(), &dir.join(&folder), stem, text)?);
        if let Some(tree) = request.worktree_name().filter(|_| path.is_relative()) {
            self.worktrees()?.include_saved(tree, &path)?;
        }
        Ok(done_at(Some(&path)))
    }

    /// Returns the existing file in the user's working tree that a write would replace.
    pub(crate) fn file_replaced_by(&self, write: &FileWrite) -> Option<PathBuf> {
        let target = self.resolve(write, &self.settings.cwd).ok()?;
        (target.in_tree.is_some() && target.path.exists()).then_some(target.path)
    }

    fn resolve(&self, write: &FileWrite, tree: &Path) -> std::result::Result<Target, WriteError> {
        let run_dir = Run::in_folder(self.settings.run_folder.clone()).run_dir();
        Roots { tree, project: &self.project, run_dir: &run_dir }.resolve(write)
    }

    fn write(&self, request: &Request, write: &FileWrite) -> Result<Outcome> {
        let (tree, folder) = (request.worktree_name(), &self.settings.run_folder);
        let written = self.resolve(write, &self.dir(tree)?).and_then(|target| {
            write_once(&folder.join("saves"), request.address.as_str(), &target.path, &write.text).map(|()| target)
        });
        let target = match written {
            Ok(target) => target,
            Err(error) if error.fails_the_step() => return Ok(Outcome::Failed(write.failure(&error))),
            Err(error) => return Ok(Outcome::Cut(Halt::Setup(write.failure(&error)))),
        };
        if let Some((tree, path)) = tree.zip(target.in_tree.as_ref()) {
            self.worktrees()?.include_saved(tree, path)?;
        }
        Ok(done_at(Some(&target.in_tree.unwrap_or(target.path))))
    }
}

fn done_at(path: Option<&Path>) -> Outcome {
    Outcome::Done(path.map(|path| path.to_string_lossy().into_owned()).into())
}

fn diff_outcome(diff: &[u8]) -> Outcome {
    if diff.len() > MAX_TEXT {
        return Outcome::Failed(format!("the diff is larger than {} MiB", MAX_TEXT >> 20).into());
    }
    Outcome::Done(String::from_utf8_lossy(diff).into_owned().into())
}

impl From<MergeResult> for Outcome {
    fn from(merged: MergeResult) -> Self {
        match merged {
            MergeResult::Applied => Self::Done(Value::Null),
            MergeResult::Rejected { reason, patch } => {
                Self::Failed(format!("its diff was not applied: {reason}; it is kept at {}", patch.display()).into())
            }
        }
    }
}
