//! Describes and starts a child process.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};

use crate::process::capture::{Capture, Finished, Stream, Termination};
use crate::process::child::{Listener, Next, Running};
use crate::process::marker::{self, Marker};
use crate::process::{CancelToken, os, shell};

/// Every pipe can buffer this many bytes, so input of this size is written before the child starts, without blocking.
const PIPE_CAPACITY: usize = 4000;

/// Why a child did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the program `{0}` was not found")]
    NoProgram(String),
    #[error("the directory `{}` does not exist", .0.display())]
    NoFolder(PathBuf),
    #[error("`{program}` could not be started: {error}")]
    Refused { program: String, error: io::Error },
}

#[derive(Clone, Debug)]
enum CommandLine {
    Shell(String),
    Argv(OsString, Vec<OsString>),
}

/// A builder for a child process. The child inherits planc's environment and gets its own process group.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job<'a> {
    line: CommandLine,
    directory: Option<PathBuf>,
    env: Vec<(OsString, Option<OsString>)>,
    stdin: Cow<'a, [u8]>,
    interactive: bool,
    allows_background: bool,
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    run_id: &'a str,
}

impl<'a> Job<'a> {
    /// Creates a job that runs a program directly, without a shell.
    pub fn program(program: impl AsRef<OsStr>, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::new(CommandLine::Argv(program.as_ref().into(), args.into_iter().map(|arg| arg.as_ref().into()).collect()))
    }

    /// Creates a job that runs a shell command line.
    pub fn shell(line: &str) -> Self {
        Self::new(CommandLine::Shell(line.into()))
    }

    fn new(line: CommandLine) -> Self {
        Self {
            line,
            directory: None,
            env: Vec::new(),
            stdin: Cow::default(),
            interactive: false,
            allows_background: false,
            timeout: None,
            idle_timeout: None,
            run_id: "",
        }
    }

    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = Some(directory.into());
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    /// Prevents the child from inheriting an environment variable.
    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    /// Sets the input that the child reads before its stdin is closed. The default is empty.
    pub fn stdin(mut self, input: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.stdin = input.as_ref().into();
        self
    }

    /// Keeps stdin open, for a listener that replies with [`Next::Write`].
    pub fn interactive(mut self) -> Self {
        self.interactive = true;
        self
    }

    /// Lets descendants outlive a child that exits by itself. They are reported in [`Finished::background`].
    pub fn allow_background(mut self) -> Self {
        self.allows_background = true;
        self
    }

    pub fn timeout(mut self, timeout: Option<Duration>) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how long the child may print nothing on either stream.
    pub fn idle_timeout(mut self, idle_timeout: Option<Duration>) -> Self {
        self.idle_timeout = idle_timeout;
        self
    }

    /// Sets the run that the child belongs to, so that [`kill_orphans`](crate::process::kill_orphans) can find it.
    pub fn run_id(mut self, run_id: &'a str) -> Self {
        self.run_id = run_id;
        self
    }

    /// Runs the child to completion.
    ///
    /// A timeout, cancellation, too much output or dropping the future terminates the child and all its descendants.
    /// When the child exits by itself, its descendants are terminated too, unless the job allows them to stay.
    pub async fn run(self, cancel: &CancelToken) -> Result<Finished, StartError> {
        self.execute(cancel, None).await
    }

    /// Runs the child like [`run`](Self::run), and passes each line to `listener` as it arrives, without its line
    /// ending.
    pub async fn listen(
        self,
        cancel: &CancelToken,
        mut listener: impl FnMut(Stream, &str) -> Next + Send,
    ) -> Result<Finished, StartError> {
        self.execute(cancel, Some(&mut listener)).await
    }

    async fn execute(self, cancel: &CancelToken, listener: Option<Listener<'_>>) -> Result<Finished, StartError> {
        if cancel.is_cancelled() {
            return Ok(Finished { termination: Termination::Cancelled, background: None, capture: Capture::default() });
        }
        let marker = Marker::new(self.run_id);
        os::prepare();
        let child = self.start(&marker)?;
        let running = Running::new(child, marker, self.stdin, self.interactive, listener);
        Ok(running.finish(self.timeout, self.idle_timeout, self.allows_background, cancel).await)
    }

    fn start(&self, marker: &Marker) -> Result<Child, StartError> {
        match &self.line {
            CommandLine::Argv(program, args) => {
                self.spawn(Command::new(program).args(args), marker).map_err(|error| self.explain(program, error))
            }
            // If spawning directly fails, the shell decides: it runs scripts without `#!`, and exits with 127 for a
            // missing program.
            CommandLine::Shell(line) => shell::plain_words(line)
                .and_then(|words| self.spawn(Command::new(words[0]).args(&words[1..]), marker).ok())
                .map_or_else(|| self.spawn(&mut os::shell(line), marker), Ok)
                .map_err(|error| self.explain(os::SHELL.as_ref(), error)),
        }
    }

    /// Nothing here may require code to run between fork and exec, because that would rule out the faster
    /// `posix_spawn`.
    fn spawn(&self, command: &mut Command, marker: &Marker) -> io::Result<Child> {
        if let Some(directory) = &self.directory {
            // Some programs prefer `PWD` to the real working directory.
            command.current_dir(directory).env("PWD", std::path::absolute(directory)?);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env(marker::VARIABLE, marker.value()).stdout(Stdio::piped()).stderr(Stdio::piped());
        os::use_own_process_group(command);
        let mut attempt = || command.stdin(self.input()?).spawn();
        attempt().or_else(|error| if os::raise_file_limit(&error) { attempt() } else { Err(error) })
    }

    fn input(&self) -> io::Result<Stdio> {
        if self.interactive || self.stdin.len() > PIPE_CAPACITY {
            return Ok(Stdio::piped());
        }
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(&self.stdin)?;
        Ok(reader.into())
    }

    fn explain(&self, program: &OsStr, error: io::Error) -> StartError {
        let program = program.to_string_lossy().into_owned();
        match &self.directory {
            Some(directory) if !directory.is_dir() => StartError::NoFolder(directory.clone()),
            _ if error.kind() == io::ErrorKind::NotFound => StartError::NoProgram(program),
            _ => StartError::Refused { program, error },
        }
    }
}
