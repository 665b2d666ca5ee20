//! Runs the `git` program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::git::error::{Error, Result};
use crate::git::files::{GitPath, path_from};

/// The environment variables that bind git to one repository, as they do inside a git hook. A program that runs in a
/// worktree must not inherit them.
pub const GIT_LOCATION_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

const ALTERNATES: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES";

/// A builder for one git command.
pub(crate) struct Git {
    command: Command,
    name: &'static str,
    input: Option<Vec<u8>>,
}

impl Git {
    /// Creates a command that runs in the repository containing `dir`, with the user's configuration. It runs no hooks
    /// or file system monitor, and does not refresh the index as a side effect.
    pub fn new(dir: &Path, name: &'static str) -> Self {
        let mut command = Command::new("git");
        command.current_dir(dir).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", name]);
        for variable in GIT_LOCATION_VARIABLES {
            command.env_remove(variable);
        }
        // A separate process group does not receive Ctrl-C, so a run that stops gracefully can finish its merge.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Self { command, name, input: None }
    }

    /// Creates a command for the working tree `root`, which never finds another repository in a parent directory.
    pub fn in_git_dir(root: &Path, git_dir: &Path, name: &'static str) -> Self {
        Self::new(root, name).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root)
    }

    /// Lets git read the objects in other directories.
    pub fn with_alternates<'a>(self, objects: impl IntoIterator<Item = &'a Path>) -> Self {
        let quoted: Vec<_> = objects.into_iter().map(c_quoted_path).collect();
        self.env(ALTERNATES, path_from(&quoted.join(if cfg!(windows) { &b';' } else { &b':' })))
    }

    /// Undoes [`Self::with_alternates`], so that git writes an object even if another directory has it.
    pub fn without_alternates(mut self) -> Self {
        self.command.env_remove(ALTERNATES);
        self
    }

    /// Makes git ignore the user's and the system's configuration, both in files and in the environment.
    pub fn unconfigured(mut self) -> Self {
        for (variable, _) in std::env::vars_os() {
            if variable.as_encoded_bytes().starts_with(b"GIT_") && variable != "GIT_EXEC_PATH" {
                self.command.env_remove(variable);
            }
        }
        self.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null")
    }

    /// Lets git write an index without its checksum. Git does not verify that, but other tools do.
    pub fn without_index_checksum(self) -> Self {
        self.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "index.skipHash").env("GIT_CONFIG_VALUE_0", "true")
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Passes paths on stdin. This must follow the command's other options.
    pub fn input_paths<'a>(self, paths: impl IntoIterator<Item = &'a GitPath>) -> Self {
        let list: Vec<u8> = paths.into_iter().flat_map(|path| path.iter().copied().chain([0])).collect();
        self.args(["-z", "--stdin"]).input(list)
    }

    pub fn stdout(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Runs the command and returns its output, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        self.command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = self.command.spawn().map_err(Error::GitUnavailable)?;
        std::thread::scope(|scope| {
            if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input) {
                // If git stops reading it has failed, and its exit status says so.
                scope.spawn(move || stdin.write_all(&input));
            }
            child.wait_with_output().map_err(Error::GitUnavailable)
        })
    }

    /// Runs the command and returns its stdout. A non-zero exit status is an error.
    pub fn bytes(self) -> Result<Vec<u8>> {
        self.successful_output().map(|output| output.stdout)
    }

    /// Runs the command and returns its output. A non-zero exit status is an error.
    pub fn successful_output(self) -> Result<Output> {
        let command = self.name.to_owned();
        let output = self.output()?;
        if output.status.success() {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(output.stderr.trim_ascii()).into_owned();
        Err(Error::Git { command, stderr: if stderr.is_empty() { output.status.to_string() } else { stderr } })
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// Returns stdout as text, without trailing whitespace. A non-zero exit status is an error.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?.trim_ascii_end()).into_owned())
    }

    /// Returns stdout as text, or `None` if git exits with a non-zero status. This suits queries that answer "no" that
    /// way.
    pub fn optional_text(self) -> Result<Option<String>> {
        match self.text() {
            Err(Error::Git { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Returns whether git exits with zero.
    pub fn succeeds(self) -> Result<bool> {
        Ok(self.output()?.status.success())
    }

    /// Returns the NUL-separated entries that a command prints with `-z`.
    pub fn entries(self) -> Result<Vec<Vec<u8>>> {
        self.bytes().map(|bytes| split_entries(&bytes))
    }
}

pub(super) fn split_entries(output: &[u8]) -> Vec<Vec<u8>> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty()).map(Vec::from).collect()
}

/// Quotes a path for a git configuration file or a list of alternates.
pub(super) fn c_quoted_path(path: &Path) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
