//! Sets up a temporary repository and a run in it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use planc_runtime::git::{GIT_LOCATION_VARIABLES, MergeResult};
use planc_runtime::workspace::{Workspace, WorkspaceSettings};
use planc_vm::{Action, Outcome, Request};

pub struct Project {
    scratch: tempfile::TempDir,
}

impl Project {
    /// Creates a repository and runs a script in it. Nothing is committed unless the script does so.
    pub fn new(script: &str) -> Self {
        let project = Self { scratch: tempfile::Builder::new().prefix("a \"b\" é").tempdir().unwrap() };
        fs::create_dir(project.root()).unwrap();
        project.sh("git init -q -b main");
        project.sh(script);
        project
    }

    /// Creates a repository whose only commit contains the files that the script makes.
    pub fn committed(script: &str) -> Self {
        Self::new(&format!("{script}\ngit add -A; git commit -qm first"))
    }

    pub fn root(&self) -> PathBuf {
        self.beside("project")
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(name)
    }

    pub fn settings(&self) -> WorkspaceSettings {
        WorkspaceSettings { cwd: self.root(), run_folder: self.beside("run"), run_id: "r1".into(), save_dir: None }
    }

    /// Opens the run's workspace. Each call simulates a new process that resumes the same run.
    pub fn run(&self) -> Workspace {
        Workspace::new(self.settings())
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root(), script)
    }

    pub fn files(&self) -> BTreeMap<PathBuf, String> {
        files(&self.root())
    }
}

#[track_caller]
pub fn sh(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for variable in GIT_LOCATION_VARIABLES {
        command.env_remove(variable);
    }
    for who in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{who}_NAME"), "Test").env(format!("GIT_{who}_EMAIL"), "test@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Returns every file outside `.git` with its content, and a prefix if it is a symlink or executable.
pub fn files(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let (about, name) = (path.symlink_metadata().unwrap(), path.strip_prefix(root).unwrap().to_owned());
            if path.ends_with(".git") {
            } else if about.is_dir() {
                folders.push(path);
            } else if about.is_symlink() {
                found.insert(name, format!("-> {}", path.read_link().unwrap().display()));
            } else {
                let mark = if about.permissions().mode() & 0o100 == 0 { "" } else { "* " };
                found.insert(name, format!("{mark}{}", fs::read(path).unwrap().escape_ascii()));
            }
        }
    }
    found
}

/// Opens a worktree from the user's tree, and runs a script there.
#[track_caller]
pub fn open_and_run(run: &Workspace, tree: &str, script: &str) -> PathBuf {
    run.open(tree, None).unwrap();
    let dir = run.dir(Some(tree)).unwrap();
    sh(&dir, script);
    dir
}

#[track_caller]
pub fn assert_merges(run: &Workspace, tree: &str) {
    assert_eq!(run.merge(tree, None).unwrap(), MergeResult::Applied);
}

/// Asserts that the merge is rejected, and returns the reason and the saved patch.
#[track_caller]
pub fn assert_rejected(run: &Workspace, tree: &str) -> (String, PathBuf) {
    let MergeResult::Rejected { reason, patch } = run.merge(tree, None).unwrap() else { panic!("{tree} was merged") };
    (reason, patch)
}

pub fn request(address: &str, tree: Option<&str>, action: Action) -> Request {
    let (step, pc) = Default::default();
    Request {
        label: None,
        address: address.parse().unwrap(),
        step,
        pc,
        tree: tree.map(|tree| tree.parse().unwrap()),
        in_finally: false,
        restarts: 0,
        action,
    }
}

/// Performs a request that must succeed, and returns its value as text.
#[track_caller]
pub fn done(run: &Workspace, request: &Request) -> String {
    match run.perform(request) {
        Some(Outcome::Done(value)) => value.to_string(),
        other => panic!("{other:?}"),
    }
}
