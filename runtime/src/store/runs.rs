//! Creates, lists and finds the runs in a store.

use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use planc_vm::Text;

use super::error::{StoreError, cannot};
use super::run::{JOURNAL, Run};
use crate::private::private_folder;
use crate::run_id::RunId;

/// The runs of one user.
#[derive(Clone, Debug)]
pub struct Store {
    runs: PathBuf,
}

impl Store {
    /// Returns the store in `$PLANC_HOME`, or else in the platform's state directory.
    pub fn locate() -> Result<Self, StoreError> {
        let home = match std::env::var_os("PLANC_HOME").filter(|home| !home.is_empty()) {
            Some(home) => std::path::absolute(&home).map_err(cannot("find", home.as_ref()))?,
            None => {
                let folders = etcetera::choose_base_strategy().map_err(|_| StoreError::NoHomeDir)?;
                folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("planc")
            }
        };
        Ok(Self::at(&home))
    }

    /// Returns the directory that holds everything planc keeps between runs.
    pub fn home(&self) -> &Path {
        self.runs.parent().unwrap_or(&self.runs)
    }

    pub fn at(home: &Path) -> Self {
        Self { runs: home.join("runs") }
    }

    /// Creates the directory of a new run.
    pub fn create(&self) -> Result<(RunId, Run), StoreError> {
        private_folder().recursive(true).create(&self.runs).map_err(cannot("keep runs in", &self.runs))?;
        self.hide_from_git()?;
        loop {
            let id = RunId::now();
            let run = self.run(&id);
            match private_folder().create(&run.folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => return made.map(|()| (id, run)).map_err(cannot("keep runs in", &self.runs)),
            }
        }
    }

    /// Keeps journals and command lines out of diffs, commits and prompts when the store lies inside a repository. The
    /// home directory may hold the user's files too, so only planc's directories in it are ignored.
    fn hide_from_git(&self) -> Result<(), StoreError> {
        let mut folders = ["runs", "checkouts", "trust", "workers"].map(|name| self.home().join(name)).into_iter();
        folders.try_for_each(|folder| crate::git::hide_from_git(&folder).map_err(cannot("write to", &folder)))
    }

    /// Returns the path of the secret with which the digests of credentials are keyed.
    pub(super) fn fingerprint_key(&self) -> PathBuf {
        self.home().join("keys/fingerprints")
    }

    pub fn run(&self, id: &RunId) -> Run {
        Run::in_folder(self.runs.join(id.as_str()))
    }

    /// Returns whether a run is in this store, as opposed to a journal from elsewhere.
    pub fn holds(&self, run: &Run) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        run.folder.parent().and_then(real).is_some_and(|parent| Some(parent) == real(&self.runs))
    }

    /// Returns the id of every run, newest first.
    pub fn ids(&self) -> Result<Vec<RunId>, StoreError> {
        let entries = match fs::read_dir(&self.runs) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(cannot("read", &self.runs))?,
        };
        let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
        let mut ids: Vec<RunId> =
            folders.filter_map(|entry| Text::from(entry.file_name().to_str()?).try_into().ok()).collect();
        ids.sort_unstable_by(|one, other| other.cmp(one));
        Ok(ids)
    }

    /// Finds a run by its id, a prefix of its id, or the path of a journal or its directory.
    pub fn find(&self, name: &str) -> Result<Run, StoreError> {
        let path = Path::new(name);
        if path.is_file() || path.join(JOURNAL).is_file() {
            let path = std::path::absolute(path).map_err(cannot("find", path))?;
            return Ok(if path.is_file() { Run::of_journal(path) } else { Run::in_folder(path) });
        }
        let mut ids = self.ids()?;
        ids.retain(|id| !name.is_empty() && id.as_str().starts_with(name));
        match &ids[..] {
            [] => Err(StoreError::Unknown(name.into())),
            [id] => Ok(self.run(id)),
            [one, other, ..] => {
                let (one, other) = (one.clone(), other.clone());
                Err(StoreError::Ambiguous { prefix: name.into(), count: ids.len(), one, other })
            }
        }
    }
}
