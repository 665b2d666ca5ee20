//! A scratch project with a scratch home, in which to run `planc`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The only programs on the sandbox's PATH, so that no agent CLI of the machine can be found.
const PROGRAMS: &str = "awk basename cat chmod cp cut date dirname echo env false git grep head kill ls mkdir mv \
    printenv printf rm sed seq setsid sh sleep sort tail tee test touch tr true uname wc yes";

pub struct Sandbox {
    root: tempfile::TempDir,
}

/// The exit code and output of a finished command. The code is -1 if a signal ended the command.
#[derive(Debug)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: tempfile::tempdir().unwrap() };
        for folder in [sandbox.project(), sandbox.home(), sandbox.bin()] {
            fs::create_dir(folder).unwrap();
        }
        for name in PROGRAMS.split_whitespace() {
            if let Some(found) = find_program(name) {
                symlink(found, sandbox.bin().join(name)).unwrap();
            }
        }
        sandbox
    }

    /// The working directory of every command.
    pub fn project(&self) -> PathBuf {
        self.root.path().join("project")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The only directory on PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.path().join("bin")
    }

    /// The directory that `$PLANC_HOME` names.
    pub fn state(&self) -> PathBuf {
        self.root.path().join("state")
    }

    /// Returns the directory of each run, sorted by id.
    pub fn runs(&self) -> Vec<PathBuf> {
        let store = planc_runtime::Store::at(&self.state());
        store.ids().unwrap().iter().rev().map(|id| store.run(id).folder).collect()
    }

    /// Writes a file. A relative path is resolved against the project directory.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project().join(path)).unwrap()
    }

    /// Puts a shell script on PATH.
    pub fn script(&self, name: &str, body: &str) {
        // A child process writes the script. If this process did, a fork in another thread could inherit the open
        // file, and executing the script would fail with ETXTBSY.
        let draft = self.write(self.root.path().join("draft"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(self.program("cp").arg(draft).arg(self.bin().join(name)).status().unwrap().success());
    }

    /// Returns a command that has only the sandbox's environment variables.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).stdin(Stdio::null()).env_clear();
        command.env("PATH", self.bin()).env("HOME", self.home()).env("PLANC_HOME", self.state());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_planc"));
        command.args(args);
        command
    }

    pub fn planc(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from(&mut self.command(args))
    }

    /// Runs planc so that the permissions of files apply to it, even if the tests run as root.
    pub fn unprivileged(&self, args: &[&str]) -> CommandOutput {
        if !rustix::process::geteuid().is_root() {
            return self.planc(args);
        }
        let mut command = self.program(find_program("setpriv").expect("root needs `setpriv`").to_str().unwrap());
        command.args(["--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all", env!("CARGO_BIN_EXE_planc")]);
        CommandOutput::from(command.args(args))
    }

    /// Runs a shell line in the project, and asserts that it succeeds.
    #[track_caller]
    pub fn sh(&self, line: &str) {
        let mut command = self.program("sh");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        CommandOutput::from(command.args(["-ec", line])).exits(0);
    }

    /// Runs git in the project, asserts that it succeeds, and returns its stdout.
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"];
        CommandOutput::from(self.program("git").args(identity).args(args)).exits(0).stdout
    }
}

fn find_program(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

impl From<&mut Command> for CommandOutput {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl CommandOutput {
    /// Asserts that the command exited with this code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr contains this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }
}
