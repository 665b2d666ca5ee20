//! Checks that the memory of a command and the size of a journal do not grow with the number of prompts.

use serde_json::json;

use super::project;
use crate::sandbox::{CommandOutput, Sandbox};

/// Each item renders a large value into a prompt, an argument, a variable, stdin, a file and a value.
const LARGE_REQUESTS: &str = r#"name: large
steps:
  - { name: log, command: "cat log" }
  - name: items
    each: 64
    run:
      - { name: ask, agent: explore, cache: [plan.yaml], prompt: "Part {{item}} of {{log}}" }
      - { name: arg, command: [echo, "{{item}} {{log}}"] }
      - { name: pipe, command: "true", stdin: "{{item}} {{log}}", env: { LOG: "{{item}} {{log}}" } }
      - { name: copy, value: "'a copy of ' + log.stdout" }
      - { name: file, write: "out.txt", text: "{{item}} {{copy}} {{ask}} {{arg}} {{pipe}}" }
"#;

const VIEWS: [&[&str]; 10] = [
    &["show", "last"],
    &["show", "last", "--step", "ask"],
    &["show", "last", "--format", "otlp"],
    &["replay", "last"],
    &["replay", "last", "--plan", "plan.yaml"],
    &["test", "--record", "last"],
    &["resume", "last"],
    &["resume", "last", "--plan", "plan.yaml", "--dry-run"],
    &["resume", "last", "--plan", "plan.yaml"],
    &["resume", "last", "--from", "file"],
];

/// Runs planc so that it aborts if it allocates more than this. Other systems than Linux do not enforce the limit.
fn within_megabytes(sandbox: &Sandbox, megabytes: u32, args: &[&str]) -> CommandOutput {
    let line = format!("ulimit -d {}; exec \"$0\" \"$@\" > /dev/null", megabytes * 1024);
    CommandOutput::from(sandbox.program("sh").args(["-c", &line, env!("CARGO_BIN_EXE_planc")]).args(args))
}

#[test]
fn views_and_forks_do_not_hold_the_requests_of_a_run() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", LARGE_REQUESTS);
    let replies = json!({ "log": "a line of a big log\n".repeat(12_500), "ask": "ok", "arg": "ok", "pipe": "ok" });
    sandbox.write("replies.json", replies.to_string());
    sandbox.planc(&["run", "plan.yaml", "-q", "--replies", "replies.json", "--concurrency", "1"]).exits(0);
    for view in VIEWS {
        // Keeping any one text of each item would take all of this.
        let output = within_megabytes(&sandbox, 16, view);
        assert_eq!(output.code, 0, "{view:?}: {}", output.stderr);
    }
}

/// A loop that sends one large value in every pass.
const LOOP: &str = r#"name = "repeats"

[[steps]]
name    = "big"
command = "seq 10000"

[[steps]]
name           = "passes"
loop           = true
max_iterations = 8
exit_when      = "ask == 'end'"
on_exhausted   = "continue"

[[steps.run]]
name   = "ask"
agent  = "explore"
skills = ["long"]
prompt = "After {{ask ?? 'nothing'}}: {{big}}\n<context>notes.txt</context>"
"#;

/// Returns the prompts that `show --step` prints.
fn shown_prompts(sandbox: &Sandbox) -> Vec<String> {
    let shown = sandbox.planc(&["show", "last", "--step", "ask"]).exits(0).stdout;
    let prompt = |exchange: &str| {
        let lines = exchange.lines().map_while(|line| line.strip_prefix("  │"));
        lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    };
    shown.split("prompt, with skills, excerpts and pipes:\n").skip(1).map(prompt).collect()
}

#[test]
fn skills_excerpts_and_the_output_of_pipes_are_stored_once() {
    for pipe in ["", "[[pipe]]\nname = \"shout\"\ncommand = \"tr 0-9 A-J\"\n"] {
        let sandbox = project(LOOP);
        let lines = |name: &str| (0..3000).map(|number| format!("{name} é {number}\n")).collect::<String>();
        sandbox.write(".claude/skills/long/SKILL.md", lines("rule"));
        sandbox.write("notes.txt", lines("note"));
        sandbox.write(sandbox.home().join(".config/planc/config.toml"), pipe);
        sandbox.git(&["init"]);
        sandbox.script(
            "agent",
            r#"echo >> "$HOME/count"; pass=$(wc -l < "$HOME/count"); cat > "$HOME/prompt-$((pass))"
            if [ $pass = 4 ]; then exit 1; fi; echo "reply $pass""#,
        );
        sandbox.run_plan(&["-q"]).exits(1);
        sandbox.resume(&["-q"]).exits(0);
        let prompt = |pass| sandbox.read(sandbox.home().join(format!("prompt-{pass}"))).trim_end().to_owned();
        let sent: Vec<_> = (1..=9).map(prompt).collect();
        assert_eq!(sent[0].contains("BAAAA"), !pipe.is_empty());
        let check = || {
            let size = std::fs::metadata(sandbox.last_journal()).unwrap().len() as usize;
            assert!(sent[0].len() > 140_000 && size < 2 * sent[0].len(), "{size} bytes for {}", sent[0].len());
            assert!(shown_prompts(&sandbox) == sent);
        };
        check();
        sandbox.resume(&["-q", "--plan", "plan.toml"]).exits(0);
        assert_eq!(sandbox.home_file_lines("count").len(), 9);
        check();
    }
}

#[test]
fn a_stored_prompt_that_refers_to_nothing_is_reported() {
    let sandbox = project("name = 'p'\n[[steps]]\nname = 'a'\nagent = 'explore'\nprompt = 'é'");
    sandbox.run_plan(&["-q"]).exits(0);
    let journal = sandbox.read(sandbox.last_journal());
    let show_with = |sent: serde_json::Value| -> CommandOutput {
        let lines = super::json_lines(&journal).into_iter().map(|mut record| {
            record.as_object_mut().unwrap().remove("crc");
            if let Some(finish) = record.get_mut("finish") {
                finish["call"]["sent"] = sent.clone();
            }
            let json = record.to_string();
            format!("{},\"crc\":\"{:08x}\"}}\n", &json[..json.len() - 1], crc32fast::hash(json.as_bytes()))
        });
        sandbox.write("edited.jsonl", lines.collect::<String>());
        sandbox.planc(&["show", "edited.jsonl", "--step", "a"])
    };
    assert!(show_with(json!(["caf", { "start": 0, "end": 2 }])).exits(0).stdout.contains("│ café\n"));
    show_with(json!([{ "start": 0, "end": 1 }])).exits(1).says("has a wrong range");
    show_with(json!([{ "text": 0, "start": 0, "end": 1 }])).exits(1).says("refers to the missing text 0");
}
