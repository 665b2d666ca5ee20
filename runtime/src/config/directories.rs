//! Locates the working directory, the user's directories and the project root.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use planc_backends::is_checkout_root;

#[derive(Clone, Debug, Default)]
pub struct Directories {
    /// The absolute working directory.
    pub directory: PathBuf,
    pub home: Option<PathBuf>,
    /// The user's configuration directory, such as `~/.config`.
    pub config: Option<PathBuf>,
    /// `$PLANC_HOME`, where trust is recorded.
    pub state: Option<PathBuf>,
}

/// A directory that contains one of these is a project root, as is the root of a git checkout.
const ROOT_MARKERS: [&str; 3] = ["planc.toml", ".planc", ".oceancode"];

impl Directories {
    /// Returns the directories of the current process.
    pub fn here(state: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self::at(std::env::current_dir()?, state))
    }

    /// Returns the current user's directories, for a run in the absolute `directory`.
    pub fn at(directory: PathBuf, state: Option<PathBuf>) -> Self {
        let base = etcetera::choose_base_strategy().ok();
        let home = base.as_ref().map(|base| base.home_dir().to_owned());
        Self { directory, home, config: base.map(|base| base.config_dir()), state }
    }

    pub(super) fn user_file(&self, path: &str) -> Option<PathBuf> {
        Some(self.config.as_ref()?.join(path))
    }

    /// Resolves the user's directories. A path that starts with a dot is relative to the home directory, and any other
    /// to the configuration directory.
    pub(super) fn user_folders(&self, folders: &[&str]) -> Vec<PathBuf> {
        let base = |folder: &str| if folder.starts_with('.') { &self.home } else { &self.config };
        folders.iter().filter_map(|folder| Some(base(folder).as_ref()?.join(folder))).collect()
    }

    /// Returns the root of the project that contains `directory`, or else the directory itself.
    pub(crate) fn project_root<'p>(&self, directory: &'p Path) -> &'p Path {
        self.find_root(directory).unwrap_or(directory)
    }

    pub(super) fn find_root<'p>(&self, start: &'p Path) -> Option<&'p Path> {
        let mut folders = start.ancestors().take_while(|folder| self.may_be_project(folder));
        folders.find(|folder| is_checkout_root(folder) || ROOT_MARKERS.iter().any(|mark| folder.join(mark).exists()))
    }

    /// Rules out the home directory and its ancestors, which hold the user's own files, and shared directories such as
    /// `/tmp`, where anyone can leave a `planc.toml`.
    pub(super) fn may_be_project(&self, folder: &Path) -> bool {
        let is_home = |home: &PathBuf| home.starts_with(folder) || home.canonicalize().is_ok_and(|real| real == folder);
        folder.parent().is_some() && !self.home.as_ref().is_some_and(is_home) && !is_shared_temp_dir(folder)
    }
}

#[cfg(unix)]
fn is_shared_temp_dir(folder: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    const STICKY_AND_WORLD_WRITABLE: u32 = 0o1002;
    folder
        .metadata()
        .is_ok_and(|folder| folder.permissions().mode() & STICKY_AND_WORLD_WRITABLE == STICKY_AND_WORLD_WRITABLE)
}

#[cfg(not(unix))]
fn is_shared_temp_dir(_folder: &Path) -> bool {
    false
}
