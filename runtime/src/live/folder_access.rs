//! Gives commands and agents `RUN_DIR` and `PLAN_DIR`.

use std::path::{Path, PathBuf};

use planc_backends::process::Job;
use planc_vm::{Call, CommandSettings, Folder, Instruction, Outcome, Request};

use super::executor::{LiveExecutor, setup_failure};
use crate::plan_dirs;
use crate::store::create_run_dir;

impl LiveExecutor<'_> {
    /// Returns `RUN_DIR`, which exists from then on.
    pub(super) fn run_dir(&self) -> Result<&Path, Outcome> {
        let folders = &self.folders;
        create_run_dir(&folders.run_dir, folders.parents_run_dir.as_deref()).map_err(setup_failure)?;
        Ok(&folders.run_dir)
    }

    pub(super) fn with_folders<'j>(&self, job: Job<'j>, settings: &CommandSettings) -> Result<Job<'j>, Outcome> {
        let Some(file) = &settings.plan_file else { return Ok(job) };
        // Compiled Python would change the folder of a plan, and with it the trust in its library.
        let runs_own_files = self.program.folders.iter().any(|folder| folder.is_used && folder.plan_file.is_some());
        let job = if runs_own_files { job.env("PYTHONDONTWRITEBYTECODE", "1") } else { job };
        Ok(job.env("PLANC_RUN_DIR", self.run_dir()?).env(plan_dirs::VARIABLE, self.folders.plan_dir(file)))
    }

    /// Returns `RUN_DIR` if the agent may need it, which is if the plan uses it or the prompt contains its path.
    pub(super) fn run_dir_for(&self, call: &Call) -> Result<Option<PathBuf>, Outcome> {
        let is_needed = |folder: &Folder| {
            folder.is_used || self.folders.run_dir.to_str().is_some_and(|path| call.prompt.contains(path))
        };
        let is_needed = self.program.folders.iter().any(|folder| folder.plan_file.is_none() && is_needed(folder));
        is_needed.then(|| self.run_dir().map(Path::to_owned)).transpose()
    }

    /// Returns the folders of plans that the template of a prompt names. No reply can add one to them.
    pub(super) fn plan_dirs_named_by(&self, request: &Request) -> Vec<PathBuf> {
        let Instruction::Call(site) = &self.program.code[request.pc.index()] else { return Vec::new() };
        let folders = self.program.folders_read_by(site.prompt).into_iter().filter(|folder| folder.plan_file.is_some());
        folders.map(|folder| self.folders.path_of(folder)).collect()
    }

    /// Returns the folders of plans that an agent in `directory` is given read-only access to.
    pub(super) fn plan_dirs_for(&self, request: &Request, directory: &Path) -> Vec<PathBuf> {
        // Some programs are told not to edit such a folder, which must not keep them from their own work.
        let has_work_in = |folder: &Path| directory.starts_with(folder) || self.folders.run_dir.starts_with(folder);
        self.plan_dirs_named_by(request).into_iter().filter(|folder| !has_work_in(folder)).collect()
    }
}
