//! The state that all requests of a live run share, and the directory in which each request works.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use planc_vm::reply::SchemaValidator;
use planc_vm::{Address, Halt, Outcome, Request, Text, Verified};
use rustc_hash::FxHashMap;

use super::answers::Answers;
use super::background::BackgroundProcesses;
use super::backoff::Backoff;
use super::config::LiveConfig;
use super::prefix_hold::PrefixHolds;
use super::resume_state::ResumeState;
use crate::cache::ReplyCache;
use crate::edits::Recorder;
use crate::folders::Folders;
use crate::git::Checkpoint;
use crate::journal::Head;
use crate::workspace::{Workspace, WorkspaceSettings};
use crate::{Driver, QuestionHandler, RunId};

/// The executor of a real run.
pub struct LiveExecutor<'a> {
    pub(super) config: LiveConfig,
    pub(super) program: Verified,
    pub(super) id: RunId,
    pub(super) folder: PathBuf,
    pub(super) folders: Arc<Folders>,
    pub(super) workspace: Arc<Workspace>,
    pub(super) validator: SchemaValidator,
    pub(super) state: ResumeState,
    pub(super) answers: &'a Answers,
    pub(super) questions: &'a dyn QuestionHandler,
    pub(super) cache: ReplyCache,
    pub(super) prefixes: PrefixHolds,
    pub(super) backoff: Backoff,
    pub(super) background: BackgroundProcesses,
    /// The first prompt of each agent session after its pipes, which is cached so that they need not run again.
    pub(super) openings: RefCell<FxHashMap<Address, Text>>,
    /// The latest commit and branch in the journal. A run that did not start in a repository has none.
    pub(super) head: RefCell<Option<Head>>,
    /// The number of writers that are at work in the run's own tree.
    pub(super) writers: Cell<usize>,
    /// When the latest request ended that may have changed the run's tree. A new worktree needs a later snapshot.
    pub(super) tree_changed_at: Cell<Instant>,
    pub(super) recorder: Arc<Recorder>,
}

/// The place in which a call or a command works.
pub(super) struct WorkLocation {
    pub(super) directory: PathBuf,
    /// The environment variables that would point git outside a worktree.
    pub(super) unset: &'static [&'static str],
    _checkpoint: Checkpoint,
}

pub(super) fn setup_failure(why: impl ToString) -> Outcome {
    Outcome::Cut(Halt::Setup(why.to_string().into()))
}

impl<'a> LiveExecutor<'a> {
    pub fn new(
        config: LiveConfig,
        driver: &Driver,
        state: ResumeState,
        cache: ReplyCache,
        answers: &'a Answers,
        questions: &'a dyn QuestionHandler,
    ) -> Self {
        let (id, folder, program) = (driver.id().clone(), driver.run().folder.clone(), driver.program().clone());
        let workspace = Arc::new(
            Workspace::new(WorkspaceSettings {
                cwd: config.directory.clone(),
                run_folder: folder.clone(),
                run_id: id.to_string(),
                save_dir: config.save_dir.clone(),
            })
            .with_pool(config.pool.clone())
            .with_test_command(config.test_command.clone())
            .with_project(driver.folders.directory.clone()),
        );
        let backoff = Backoff::new(config.settings.patience());
        let validator = SchemaValidator::default();
        let openings = RefCell::default();
        let (head, writers) = (RefCell::new(config.head.clone()), Cell::new(0));
        Self {
            recorder: Recorder::new(&folder, &config.directory).into(),
            background: BackgroundProcesses::of_run(&folder),
            folders: driver.folders.clone(),
            config,
            program,
            id,
            folder,
            workspace,
            validator,
            state,
            answers,
            questions,
            backoff,
            cache,
            prefixes: PrefixHolds::default(),
            openings,
            head,
            writers,
            tree_changed_at: Cell::new(Instant::now()),
        }
    }

    /// Runs `work` on a blocking thread, because git blocks.
    pub(super) async fn in_workspace<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> Result<T, crate::git::Error> + Send + 'static,
    ) -> Result<T, Outcome> {
        let workspace = self.workspace.clone();
        tokio::task::spawn_blocking(move || work(&workspace)).await.map_err(setup_failure)?.map_err(setup_failure)
    }

    pub(super) async fn location(
        &self,
        request: &Arc<Request>,
        workdir: Option<&str>,
    ) -> Result<WorkLocation, Outcome> {
        // The checkpoint of a request that a stop has interrupted must outlast the `finally` that follows.
        self.enter(request, workdir, request.in_finally).await
    }

    /// Returns the place for a request. If it `continues` an earlier attempt, a worktree keeps that attempt's changes.
    pub(super) async fn enter(
        &self,
        request: &Arc<Request>,
        workdir: Option<&str>,
        continues: bool,
    ) -> Result<WorkLocation, Outcome> {
        let mut location = if request.tree.is_some() {
            let request = request.clone();
            let enter = move |workspace: &Workspace| {
                let _checkpoint =
                    if continues { workspace.keep_checkpoint(&request) } else { workspace.checkpoint(&request) }?;
                let unset = &crate::git::GIT_LOCATION_VARIABLES[..];
                Ok(WorkLocation { directory: workspace.dir(request.worktree_name())?, unset, _checkpoint })
            };
            self.in_workspace(enter).await?
        } else {
            let unset = if self.config.checkout.is_some() { &crate::git::GIT_LOCATION_VARIABLES[..] } else { &[] };
            WorkLocation { directory: self.config.directory.clone(), unset, _checkpoint: Checkpoint::default() }
        };
        if let Some(workdir) = workdir {
            location.directory.push(workdir);
            if !location.directory.is_dir() {
                return Err(setup_failure(format!(
                    "the `workdir` of `{}`, `{workdir}`, is not a directory",
                    request.address
                )));
            }
        }
        Ok(location)
    }
}
