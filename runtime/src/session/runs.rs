//! Lists, finds and deletes the runs of a session's project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use planc_backends::process::{CancelToken, kill_orphans};

use super::context::{Session, block_on};
use super::error::SessionError;
use crate::compilation_cache::CompilationCache;
use crate::config::Directories;
use crate::journal::{State, last_end_record};
use crate::live::BackgroundProcesses;
use crate::run_id::RunId;
use crate::store::{Run, StoreError};
use crate::summary::RunSummary;

/// Which runs a list contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunScope {
    /// The runs that work anywhere in the session's project.
    Project,
    /// The runs of every project.
    All,
}

/// Tells whether directories are in one project.
pub(super) struct ProjectMembership {
    directories: Directories,
    root: PathBuf,
    known: HashMap<PathBuf, bool>,
}

impl ProjectMembership {
    pub fn of(directory: PathBuf) -> Self {
        let directories = Directories::at(directory, None);
        let root = directories.project_root(&directories.directory).to_owned();
        Self { directories, root, known: HashMap::new() }
    }

    pub fn contains(&mut self, directory: &Path) -> bool {
        if let Some(&known) = self.known.get(directory) {
            return known;
        }
        let is_inside = self.directories.project_root(directory) == self.root;
        self.known.insert(directory.into(), is_inside);
        is_inside
    }
}

impl Session {
    /// Lists runs, newest first.
    ///
    /// A journal whose first line cannot be read could belong to any project, so each project lists it. Otherwise
    /// `last` would silently mean an older run.
    pub fn runs(&self, scope: RunScope) -> Result<impl Iterator<Item = (RunId, RunSummary)> + use<>, SessionError> {
        let store = self.store()?;
        let mut project = match scope {
            RunScope::Project => Some(ProjectMembership::of(self.directory()?)),
            RunScope::All => None,
        };
        let mut cache = CompilationCache::default();
        Ok(store.ids()?.into_iter().filter_map(move |id| {
            let run = store.run(&id);
            let is_wanted = |directory: Option<&Path>| is_in(project.as_mut(), &run, directory);
            RunSummary::read_if(&run, &mut cache, is_wanted).map(|summary| (id, summary))
        }))
    }

    /// Finds a run by its id, a prefix of its id, or the path of its journal. The word `last` stands for the newest run
    /// of the session's project.
    pub fn find(&self, name: &str) -> Result<Run, SessionError> {
        let store = self.store()?;
        if name != "last" {
            return Ok(store.find(name)?);
        }
        let mut project = ProjectMembership::of(self.directory()?);
        let mut runs = store.ids()?.into_iter().map(|id| store.run(&id)).filter(|run| run.journal.exists());
        let found = runs.find(|run| is_in(Some(&mut project), run, RunSummary::directory_of(run).as_deref()));
        Ok(found.ok_or(StoreError::Empty(project.root))?)
    }

    /// Deletes a run with its worktrees and diffs, and ends its processes. What it left uncommitted on a branch of its
    /// own is committed first.
    pub fn delete(&self, run: &Run) -> Result<(), SessionError> {
        end_processes(run)?;
        self.release_checkout(run)?;
        Ok(run.delete()?)
    }
}

/// Ends what a run left running when it began to wait, or when its process died.
fn end_processes(run: &Run) -> Result<(), SessionError> {
    if last_end_record(&run.journal).is_some_and(|end| end.status != State::Waiting) {
        return Ok(());
    }
    let _lock = run.lock()?;
    let end = || {
        block_on(async {
            BackgroundProcesses::of_run(&run.folder).end_all(&CancelToken::new()).await;
            kill_orphans(&run.name()).await;
            Ok(())
        })
    };
    // The caller may be inside a runtime, in which no other can start.
    std::thread::scope(|scope| scope.spawn(end).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn is_in(project: Option<&mut ProjectMembership>, run: &Run, directory: Option<&Path>) -> bool {
    match (project, directory) {
        (None, _) => true,
        (Some(project), Some(directory)) => project.contains(directory),
        // A run that is starting has yet to write its first line.
        (Some(_), None) => !run.is_live(),
    }
}
