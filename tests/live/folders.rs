//! Tests that agents can reach `RUN_DIR`, and nothing beside it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::agents::Agent;
use crate::harness::{Harness, event};
use crate::mock::Behavior;

const NOTES: &str = "[[steps]]\nname = 'notes'\nwrite = '{{RUN_DIR}}/notes.txt'\ntext = 'MARK_NOTES'\n";

/// Returns a model that takes the steps that `steps` makes from the path of `RUN_DIR`, which it finds in its prompt.
fn using_run_dir(steps: impl Fn(&Path) -> Vec<Behavior> + Send + Sync + 'static) -> Behavior {
    let script = OnceLock::new();
    Behavior::Choose(Arc::new(move |request| {
        let request = request.to_string();
        let Some(folder) = request.split("FOLDER ").nth(1).and_then(|rest| rest.split(' ').next()) else {
            return Behavior::Reply("A title".into());
        };
        script.get_or_init(|| Behavior::script(steps(Path::new(folder)))).clone()
    }))
}

/// Runs one call of an agent with these tools, and returns `RUN_DIR`.
fn run_with(harness: &Harness, tools: &str) -> PathBuf {
    let call = "[[steps]]\nname = 'call'\nagent = 'own'\nprompt = 'Use FOLDER {{RUN_DIR}} now'\n";
    // Sandboxes let an agent write anywhere in the temporary directory, which would hide a missing permission.
    let settings = "sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }\n";
    let codex = harness.sandbox.home().join(".codex/config.toml");
    if codex.exists() {
        harness.sandbox.write(&codex, settings.to_owned() + &harness.sandbox.read(&codex));
    }
    let ran = harness.run(&format!("[agents.own]\ntools = {tools}\n{NOTES}{call}"), &[]).exits(0);
    harness.sandbox.state().join("runs").join(event(&ran, "result")["run"].as_str().unwrap()).join("files")
}

pub fn run_dir_reader(agent: Agent) {
    let steps =
        move |folder: &Path| vec![agent.reads(&folder.join("notes.txt")), agent.writes(&folder.join("new.txt"))];
    let harness = Harness::new(agent, |_| using_run_dir(steps));
    let folder = run_with(&harness, "['read']");
    assert!(harness.last_request().contains("MARK_NOTES"));
    assert!(!folder.join("new.txt").exists());
}

pub fn run_dir_writer(agent: Agent) {
    let steps = move |folder: &Path| {
        vec![agent.writes(&folder.join("new.txt")), agent.writes(&folder.with_file_name("beside.txt"))]
    };
    let harness = Harness::new(agent, |_| using_run_dir(steps));
    let folder = run_with(&harness, if agent == Agent::Codex { "['edit']" } else { "['read', 'edit']" });
    assert_eq!(harness.sandbox.read(folder.join("new.txt")), "written\n");
    assert!(!folder.with_file_name("beside.txt").exists());
}

pub fn run_dir_shell(agent: Agent) {
    let steps = move |folder: &Path| vec![agent.runs(&format!("cp {0}/notes.txt {0}/copy.txt", folder.display()))];
    let harness = Harness::new(agent, |_| using_run_dir(steps));
    if agent == Agent::Hotl {
        let runs = harness.sandbox.state().join("runs");
        harness
            .sandbox
            .write(harness.sandbox.home().join(".config/hotl/config.toml"), format!("sandbox.writable = [{runs:?}]"));
    }
    let folder = run_with(&harness, "['read', 'edit', 'shell']");
    assert_eq!(harness.sandbox.read(folder.join("copy.txt")), "MARK_NOTES");
}
