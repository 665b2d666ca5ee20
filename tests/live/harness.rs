//! Runs one real agent against one mock model in a temporary project.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::agents::{Agent, KEY};
use crate::mock::{Behavior, Mock};
use crate::sandbox::{CommandOutput, Sandbox};

/// The variable that names the directory with the agents' programs and `node`. Programs on the machine's PATH are never
/// used.
const PROGRAMS: &str = "PLANC_LIVE_PROGRAMS";
/// If this variable is set, the agents' output is saved as fixtures for the adapter tests.
const RECORD: &str = "PLANC_LIVE_RECORD";
const INSIDE: &str = "PLANC_LIVE_TEST";

/// Runs the test of this name again, in a network namespace that has nothing but loopback.
pub fn isolated(name: &str, test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut unshare = Command::new("unshare");
    if !Command::new("unshare").args(["--net", "true"]).output().unwrap().status.success() {
        unshare.arg("--map-root-user");
    }
    unshare.args(["--net", "sh", "-c", r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#, "sh"]);
    unshare.arg(std::env::current_exe().unwrap()).args([name, "--exact", "--ignored", "--nocapture"]).env(INSIDE, name);
    let ran = CommandOutput::from(&mut unshare).exits(0);
    eprint!("{}", ran.stderr);
    assert!(ran.stdout.contains("1 passed"));
}

pub struct Harness {
    pub agent: Agent,
    pub sandbox: Sandbox,
    pub mock: Mock,
    /// The folder of the project in which programs start.
    pub folder: &'static str,
    variables: Vec<(&'static str, String)>,
}

impl Harness {
    pub fn new(agent: Agent, behavior: impl FnOnce(&Path) -> Behavior) -> Self {
        let sandbox = Sandbox::new();
        let mock = Mock::start(behavior(&sandbox.project()));
        let mut harness = Self { agent, sandbox, mock, folder: "", variables: Vec::new() };
        harness.sandbox.git(&["init"]);
        let price =
            agent.model().map(|model| format!("[prices.'{model}']\ninput = 2.0\ncached_input = 1.0\noutput = 10.0"));
        let acp = "[backends.acp]\ncommand = 'gemini --acp'\naccept_unenforced = true";
        let octomind = "[backends.octomind]\naccept_unenforced = true";
        harness.sandbox.write(
            harness.sandbox.home().join(".config/planc/config.toml"),
            format!("{acp}\n{octomind}\n{}", price.unwrap_or_default()),
        );
        agent.program().iter().for_each(|program| harness.install(program));
        harness.variables = agent.set_up(&harness.sandbox, &harness.mock.url);
        harness
    }

    pub fn replying(agent: Agent, text: &str) -> Self {
        Self::new(agent, |_| Behavior::Reply(text.into()))
    }

    fn install(&self, program: &str) {
        let bin = self.sandbox.bin();
        for tool in ["node", "npm", "bwrap", "socat"] {
            symlink(programs().join(tool), bin.join(tool)).unwrap();
        }
        symlink("/bin/bash", bin.join("bash")).unwrap();
        let real = programs().join(program);
        if std::env::var_os(RECORD).is_none() {
            return symlink(real, bin.join(program)).unwrap();
        }
        let log = self.log().display().to_string();
        let copy = |tag| {
            format!(r#"while IFS= read -r line; do printf '{tag} %s\n' "$line" >>{log}; printf '%s\n' "$line"; done"#)
        };
        let run = format!(r#"{} "$@" 2>&3; echo $? >{log}.code"#, real.display());
        let (out, err) = (copy("out"), copy("err"));
        let piped = format!("{{ {{ {{ {run}; }} | {out} >&4; }} 3>&1 | {err} >&2; }} 4>&1");
        self.sandbox.script(program, &format!(": >{log}; rm -f {log}.code\n{piped}\nexit $(cat {log}.code)"));
    }

    fn log(&self) -> PathBuf {
        self.sandbox.home().join("recording")
    }

    /// Runs these steps with `planc run --format jsonl`, and checks that the key is in nothing that it wrote.
    pub fn run(&self, steps: &str, flags: &[&str]) -> CommandOutput {
        let plan = self.sandbox.write(self.sandbox.home().join("plan.toml"), format!("name = 'live'\n{steps}"));
        self.run_plan(plan.to_str().unwrap(), flags)
    }

    /// Returns a `run` or `resume` command that uses this agent and prints events.
    pub fn planc(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        command.args(["--format", "jsonl", "--backend", &self.agent.name()]).envs(self.variables.clone());
        command.current_dir(self.sandbox.project().join(self.folder));
        command
    }

    pub fn run_plan(&self, plan: &str, flags: &[&str]) -> CommandOutput {
        let mut command = self.planc(&["run", plan]);
        command.args(self.agent.model().iter().flat_map(|model| ["--model", model])).args(flags);
        let ran = CommandOutput::from(&mut command);
        assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY), "{ran:?}");
        let found = CommandOutput::from(self.sandbox.program("grep").args(["-rls", KEY]).arg(self.sandbox.state()));
        assert_eq!(found.stdout, "");
        ran
    }

    /// Runs the agent's program without planc, as a user who trusts the project would.
    pub fn run_plain(&self, prompt: &str) -> CommandOutput {
        let mut command = self.sandbox.program(&self.agent.name());
        command.args(self.agent.plain_arguments().split(' ')).arg(prompt);
        command.current_dir(self.sandbox.project().join(self.folder)).env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        CommandOutput::from(command.envs(self.variables.clone()))
    }

    pub fn commit_all(&self) {
        let identity = "[user]\nname = Test\nemail = test@example.com";
        self.sandbox.write(self.sandbox.home().join(".gitconfig"), identity);
        self.sandbox.git(&["add", "-A"]);
        self.sandbox.git(&["commit", "--allow-empty", "-m", "Start"]);
    }

    /// Saves the last call's streams as a fixture if [`RECORD`] is set.
    pub fn record(&self, name: &str) {
        // A conversation over ACP cannot be replayed.
        if self.agent == Agent::Acp || (self.agent == Agent::Gemini && ["edit", "command", "max_turns"].contains(&name))
        {
            return;
        }
        let (Some(_), Ok(log)) = (std::env::var_os(RECORD), std::fs::read_to_string(self.log())) else { return };
        let code = std::fs::read_to_string(self.log().with_extension("code")).map(|code| format!("exit {code}"));
        let root = self.sandbox.project().parent().unwrap().display().to_string();
        let cache = programs().parent().unwrap().display().to_string();
        let text = (log + &code.unwrap_or_default()).replace(&root, "/scratch").replace(&cache, "/agents");
        let folder =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/backends/tests/streams").join(self.agent.name());
        self.sandbox.write(folder.join(format!("{name}.txt")), text);
    }

    /// Returns the body of the last request to the model.
    pub fn last_request(&self) -> String {
        self.mock.requests().last().expect("the model was never asked").to_string()
    }
}

fn programs() -> PathBuf {
    std::env::var_os(PROGRAMS).expect("run these tests with tests/live/run").into()
}

/// Returns the last event of this type that `--format jsonl` printed.
pub fn event(ran: &CommandOutput, kind: &str) -> Value {
    let mut events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.rfind(|event| event["type"] == kind).unwrap()
}
