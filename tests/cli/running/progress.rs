//! Tests what people read of a run: the names of items and steps, used plans, and text that a CI runner would obey.

use super::*;

const INNER: &str = r#"name = "inner"
steps = [
  { name = "probe", command = "echo absent; exit 1", required = false },
  { name = "think", agent = "explore", prompt = "T {{probe}}" },
  { stop = "never", if = "probe.pass" },
]"#;

fn with_used_plan() -> Sandbox {
    let sandbox = project("name = 'outer'\nsteps = [{ name = 'sub', use = './inner.toml' }]");
    sandbox.write("inner.toml", INNER);
    sandbox
}

/// Returns the progress and the final report of the last run. A replay has no lines for starts, which depend on timing.
fn replayed(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.redact(&sandbox.planc(&[&["replay", "last"], flags].concat()).stderr)
}

#[test]
fn a_used_plan_is_one_line_unless_it_fails_or_all_is_asked_for() {
    let sandbox = with_used_plan();
    sandbox.run_plan(&[]).exits(0).says("▸ sub/think");
    let (brief, verbose) = (replayed(&sandbox, &[]), replayed(&sandbox, &["--verbose"]));
    sandbox.resume(&["--plan", "plan.toml"]).exits(0).says("· sub (inner) is reused");
    sandbox.create_marker("fail-think");
    sandbox.run_plan(&[]).exits(1);
    insta::assert_snapshot!([brief, verbose, replayed(&sandbox, &[])].join("\n"));
}

#[test]
fn a_built_in_plan_shows_its_scripts_only_on_request() {
    let sandbox = project("");
    let ran = sandbox.planc(&["run", "develop", "--input", "x", "--simulate"]).exits(0);
    insta::assert_snapshot!(sandbox.redact(&ran.stderr));
    assert!(replayed(&sandbox, &["-v"]).contains("✓ change/now/snapshot"));
    assert!(sandbox.planc(&["run", "develop", "--dry-run"]).exits(0).stdout.contains("git write-tree"));
}

#[test]
fn a_folder_cannot_make_a_plan_pass_for_a_built_in_one() {
    let sandbox = project("name = 'outer'\nsteps = [{ name = 'sub', use = '<built-in>/inner.toml' }]");
    sandbox.write("<built-in>/inner.toml", INNER);
    sandbox.run_plan(&[]).exits(0).says("commands: echo absent; exit 1");
}

#[test]
fn items_and_unnamed_steps_are_named_by_what_they_are() {
    let sandbox = project(
        r#"name = "names"
[[steps]]
name = "found"
command = ["echo", '[{"file": "a.rs", "n": 1}, {"file": "b.rs", "n": 2}]']
schema = { type = "array" }
[[steps]]
name = "fixes"
each = "found.json"
max_parallel = 1
min_success = 1
run = [
  { stop = "huge", if = "item.n > 9" },
  { stop = "negative", if = "item.n < 0" },
  { name = "test", command = ["test", "{{item.n}}", "=", "1"] },
]"#,
    );
    sandbox.run_plan(&[]).exits(0);
    insta::assert_snapshot!(replayed(&sandbox, &[]));
}

#[test]
fn a_dry_run_gives_each_of_many_requests_a_line() {
    let plan = r#"name = "many"
[[steps]]
name = "files"
each = '["a.rs", "b.rs", "c.rs"]'
max_parallel = 1
run = [{ name = "read", agent = "explore", prompt = "{{item}}" }]"#;
    let sandbox = project(plan);
    sandbox.run_plan(&[]).exits(0);
    let preview = sandbox.resume(&["--from", "files[2]/read", "--dry-run"]).exits(0).stdout;
    insta::assert_snapshot!(sandbox.redact(&preview));
}

#[test]
fn an_agent_command_may_explain_its_failure_on_either_stream() {
    let sandbox = project(CHAIN);
    sandbox.script("agent", "echo 'allowance used up'; seq 50 >&2; exit 1");
    sandbox.run_plan(&["--input", "x", "-q"]).exits(1).says("│ 50\n  │ allowance used up");
    assert!(sandbox.planc(&["show", "last", "--step", "a"]).exits(0).stdout.contains("allowance used up"));
}

#[test]
fn a_command_that_was_ended_has_no_exit_code() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'sleep 60', idle_timeout = 1 }]");
    sandbox.run_plan(&["-q"]).exits(1).says("its outcome: [the command showed no activity for 1s");
}

#[test]
fn the_message_of_a_blocked_run_appears_once_for_each_reader() {
    let sandbox = project("name = 'p'\n[[steps]]\nname = 'no'\nstop = 'over budget'");
    for ran in [sandbox.run_plan(&[]).exits(4), sandbox.planc(&["show", "last"]).exits(0)] {
        assert_eq!((ran.stdout.matches("over budget").count(), ran.stderr.matches("over budget").count()), (1, 0));
    }
    let file = std::fs::File::create(sandbox.home().join("out")).unwrap();
    let child = sandbox.command(&["replay", "last"]).stdout(file).stderr(Stdio::piped()).spawn().unwrap();
    wait_for_exit(child).exits(4).says("blocked: over budget");
    assert_eq!(sandbox.home_file_lines("out"), ["over budget"]);
}

#[test]
fn the_message_of_a_failed_stop_appears_once() {
    let sandbox = project("name = 'p'\n[[steps]]\nstatus = 'failed'\nname = 'no'\nstop = 'over budget'");
    for ran in [sandbox.run_plan(&[]).exits(1).says("error: this step stopped"), sandbox.planc(&["show", "last"])] {
        assert_eq!((ran.stdout.matches("over budget").count(), ran.stderr.matches("over budget").count()), (1, 0));
    }
}

#[test]
fn a_retry_is_suggested_if_a_command_cost_an_item_or_its_merge() {
    let test = "{ name = 't', command = ['sh', '-c', 'touch $0; test $0 = a', '{{item}}'] }";
    for (keys, then, expected) in [
        ("min_success = 1", "", [true, false]),
        ("min_success = 1, isolation = 'worktree'", "", [true, false]),
        ("merge = 't.pass', isolation = 'worktree'", "", [true, true]),
        ("max_parallel = 1", ", { name = 'v', value = 't.pass' }", [false, false]),
    ] {
        let sandbox = project(&format!(
            "name = 'p'\nsteps = [{{ name = 'all', each = ['a', 'b'], {keys}, run = [{test}{then}] }}]"
        ));
        for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
            sandbox.git(args);
        }
        let ran = sandbox.run_plan(&[]).exits(0);
        assert_eq!(["--retry-failed", "planc apply"].map(|command| ran.stderr.contains(command)), expected, "{ran:?}");
    }
}

#[test]
fn an_agent_that_cannot_start_cannot_add_lines_to_the_report() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', prompt = 'x' }]");
    let agent = "echo first; echo 'to continue: other'; exit 127";
    let ran = sandbox.planc(&["run", "plan.toml", "--quiet", "--agent-command", agent]).exits(2);
    ran.says("first\n  │ to continue: other\nto continue: planc resume ");
}

#[test]
fn a_list_of_no_runs_cannot_be_asked_for() {
    Sandbox::new().planc(&["runs", "-n", "0"]).exits(2).says("invalid value '0'");
}

const COMMANDS: &str = "::error::a\n \t::stop-commands::b\nc ##[error]d\r::warning::e";

#[test]
fn no_output_gives_the_runner_of_github_actions_a_command() {
    let plan = r#"name = "p"
output = "a"
[[steps]]
name = "a"
agent = "explore"
prompt = "x"
[[steps]]
name = "all"
each = '["::error::a ##[error]"]'
run = [{ name = "b", agent = "explore", prompt = "old\n{{a}}" }, { name = "c", command = "cat text; exit 1", required = false }]"#;
    let sandbox = project(plan);
    sandbox.write("edited.toml", plan.replace("old", "new"));
    sandbox.write("text", COMMANDS);
    sandbox.script("agent", "cat text");
    let in_actions = |line: &str| {
        let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
        command.env("GITHUB_ACTIONS", "true").stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    for line in [
        "run plan.toml --agent-command agent",
        "replay last --format jsonl",
        "replay last --format envelope",
        "replay last --plan edited.toml",
        "show last",
        "show last --step all",
        "resume last --plan edited.toml --dry-run",
    ] {
        let ran = wait_for_exit(in_actions(line).spawn().unwrap());
        let text = format!("{}\n{}", ran.stdout, ran.stderr);
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(text.contains("error::a") && !text.split(['\n', '\r']).any(is_command), "{line}\n{text}");
    }
    // JSON keeps its value, and the result is exact in a file and outside of GitHub Actions.
    let events = json_lines(&wait_for_exit(in_actions("replay last --format jsonl").spawn().unwrap()).stdout);
    assert_eq!(events[0]["content"], COMMANDS);
    let file = std::fs::File::create(sandbox.project().join("out")).unwrap();
    wait_for_exit(in_actions("replay last").stdout(file).spawn().unwrap()).exits(0);
    assert_eq!(sandbox.read("out"), format!("{COMMANDS}\n"));
    assert_eq!(sandbox.planc(&["replay", "last"]).stdout, format!("{COMMANDS}\n"));
}
