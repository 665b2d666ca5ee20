//! Tests `run`, `replay`, `resume`, `runs`, `show` and `stop` with real child processes.

mod absorbed;
mod branches;
mod budgets;
mod cache;
mod checkouts;
mod configuration;
mod crashes;
mod errors;
mod failures;
mod files;
mod finally;
mod fork_edits;
mod fork_files;
mod fork_inputs;
mod forks;
mod format_1;
mod formats;
mod items;
mod kept_diffs;
mod memory;
mod progress;
mod questions;
mod random_merges;
mod resuming;
mod reverts;
mod robustness;
mod secrets;
mod stats;
mod step_names;
mod stopping;
mod stored;
mod terminal;
mod todos;
mod undecided;
mod undo;
mod unreadable;
mod waits;
mod worktrees;

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::sandbox::{CommandOutput, Sandbox};

/// An agent that logs each call to `$HOME/calls` and echoes its prompt. It fails or hangs in a step if the file
/// `$HOME/fail-STEP` or `$HOME/hang-STEP` exists.
const AGENT: &str = r#"prompt=$(cat)
echo "$PLANC_CALL" >> "$HOME/calls"
echo '{"cost": 0.01, "input_tokens": 100, "output_tokens": 20}' > "$PLANC_USAGE"
if [ -e "$HOME/fail-$PLANC_STEP" ]; then echo "it broke" >&2; exit 1; fi
if [ -e "$HOME/hang-$PLANC_STEP" ]; then echo $$ >> "$HOME/pids"; while [ -e "$HOME/hang-$PLANC_STEP" ]; do sleep 0.05; done; fi
echo "re: $prompt""#;

/// Three read-only steps, each of which reads the one before.
const CHAIN: &str = r#"name = "chain"

[[steps]]
name   = "a"
agent  = "explore"
prompt = "A {{input}}"

[[steps]]
name   = "b"
agent  = "explore"
prompt = "B {{a}}"

[[steps]]
name   = "c"
agent  = "explore"
prompt = "C {{b}}"
"#;

/// Creates a project that has the plan as `plan.toml`, and the script `agent` on its PATH.
fn project(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", plan);
    sandbox.script("agent", AGENT);
    sandbox
}

impl Sandbox {
    /// Runs `plan.toml` with `agent`.
    fn run_plan(&self, flags: &[&str]) -> CommandOutput {
        self.planc(&[&["run", "plan.toml", "--agent-command", "agent"], flags].concat())
    }

    fn start_plan(&self, flags: &[&str]) -> Child {
        let mut command = self.command(&[&["run", "plan.toml", "--agent-command", "agent"], flags].concat());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn resume(&self, flags: &[&str]) -> CommandOutput {
        self.planc(&[&["resume", "last"], flags].concat())
    }

    fn home_file_lines(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.home().join(name)).unwrap_or_default().lines().map(String::from).collect()
    }

    /// Returns the addresses that the agent has logged since the previous use of this method.
    fn new_calls(&self) -> Vec<String> {
        let calls = self.home_file_lines("calls");
        self.remove_marker("calls");
        calls
    }

    fn create_marker(&self, name: &str) {
        self.write(self.home().join(name), "");
    }

    fn remove_marker(&self, name: &str) {
        self.create_marker(name);
        std::fs::remove_file(self.home().join(name)).unwrap();
    }

    fn last_journal(&self) -> PathBuf {
        self.runs().iter().rev().map(|run| run.join("journal.jsonl")).find(|journal| journal.exists()).unwrap()
    }

    fn last_status(&self) -> String {
        let runs = json_lines(&self.planc(&["runs", "--format", "json"]).exits(0).stdout);
        runs[0]["status"].as_str().unwrap().into()
    }

    /// Removes this sandbox's path and replaces run ids, dates and durations, so that the text can be a snapshot.
    fn redact(&self, text: &str) -> String {
        let root = self.state().parent().unwrap().display().to_string();
        let patterns = [
            (r"\d{8}-\d{6}-[0-9a-f]{4}", "RUN"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "YYYY-MM-DD HH:MM:SS"),
            (r"\b\d+\.\ds\b", "0.0s"),
        ];
        let replace =
            |text: String, (pattern, with)| regex::Regex::new(pattern).unwrap().replace_all(&text, with).into();
        patterns.into_iter().fold(text.replace(&root, ""), replace)
    }
}

fn json_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn wait_for_exit(child: Child) -> CommandOutput {
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    CommandOutput {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

#[track_caller]
fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

/// Returns whether the process is running. A zombie that has not been reaped counts as dead.
fn is_alive(pid: &str) -> bool {
    let exists =
        rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok();
    exists && !std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "))
}
