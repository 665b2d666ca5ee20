//! Tests statements in whole runs, and the formats in which their counterexamples come.

use serde_json::{Value as Json, json};

use crate::sandbox::Sandbox;

/// Its command `check` passes if the file `good` exists.
const SHIP: &str = "name: ship
steps:
  - { name: check, command: test -e good, writes: false, required: false }
  - { name: push, command: touch pushed, optional: true, assert: check.pass }
";

fn ship() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ship.yaml", SHIP);
    sandbox
}

#[test]
fn the_case_of_a_finding_runs_as_a_plan_test() {
    let sandbox = ship();
    let report = |format| -> Json {
        serde_json::from_str(&sandbox.planc(&["compile", "ship.yaml", "--format", format]).exits(1).stdout).unwrap()
    };
    let case = &report("json")["case"];
    assert_eq!(case["replies"]["check"]["exit_code"], 1);
    assert_eq!(&report("sarif")["runs"][0]["results"][0]["properties"]["case"], case);
    sandbox.write("ship.yaml", format!("# planc: allow assertion-fails\n{SHIP}"));
    sandbox.write("ship.test.json", json!({"cases": [case]}).to_string());
    sandbox.planc(&["test", "ship.test.json"]).exits(0);
}

#[test]
fn an_allowed_statement_fails_the_run_and_no_resume_or_fork_gets_past_it() {
    let sandbox = ship();
    let has_pushed = || sandbox.project().join("pushed").exists();
    sandbox.planc(&["run", "ship.yaml"]).exits(1).says("assertion-fails");
    sandbox.write("ship.yaml", format!("# planc: allow assertion-fails\n{SHIP}"));
    let message = "`push` must not run, because `check.pass` is false";
    sandbox.planc(&["run", "ship.yaml"]).exits(1).says(message);
    sandbox.planc(&["resume", "last"]).exits(1).says(message);
    sandbox.planc(&["resume", "last", "--plan", "ship.yaml"]).exits(1).says(message);
    assert!(!has_pushed());
    sandbox.write("good", "");
    sandbox.planc(&["resume", "last", "--from", "check"]).exits(0);
    assert!(has_pushed());
}

#[test]
fn a_fork_that_repeats_a_writer_repeats_the_check_after_it() {
    let sandbox = Sandbox::new();
    let plan = |content: &str| {
        let steps = format!(
            "[{{name: edit, command: echo {content} > file}}, {{name: check, command: grep good file, writes: false}}]"
        );
        sandbox.write("p.yaml", format!("name: p\nensures: check.pass && fresh(check)\nsteps: {steps}"));
    };
    plan("good");
    sandbox.planc(&["run", "p.yaml"]).exits(0);
    plan("bad");
    sandbox.planc(&["resume", "last", "--plan", "p.yaml"]).exits(1).says("did not pass");
}

#[test]
fn adding_a_statement_repeats_no_step_in_a_fork() {
    let sandbox = Sandbox::new();
    let plan = |assertion: &str| {
        let step = format!("{{name: log, command: cat >> log, stdin: 'on {{{{OS}}}}', {assertion}}}");
        sandbox.write("p.yaml", format!("# planc: allow assertion-fails\nname: p\nsteps: [{step}]"));
    };
    plan("");
    sandbox.planc(&["run", "p.yaml"]).exits(0);
    plan("assert: \"CWD != ''\"");
    sandbox.planc(&["resume", "last", "--plan", "p.yaml"]).exits(0);
    assert_eq!(sandbox.read("log").matches("on ").count(), 1);
}

#[test]
fn a_statement_that_is_not_proved_fails_the_tests_although_its_case_passes() {
    let sandbox = ship();
    sandbox.write("ship.test.yaml", "cases: [{name: red, replies: {check: {exit_code: 1}}, expect: {status: failed}}]");
    let report = sandbox.planc(&["test", "--update", "--format", "json"]).exits(1).stdout;
    let report: Json = serde_json::from_str(&report).unwrap();
    let outcome = |index: usize| json!([report["cases"][index]["name"], report["cases"][index]["passed"]]);
    assert_eq!([outcome(0), outcome(1)], [json!(["red", true]), json!(["proofs", false])]);
}

#[test]
fn a_resume_does_not_repeat_a_failed_writer_on_a_check_that_it_has_made_stale() {
    for writer in ["command: 'echo x >> tries; test -e good'", "agent: builder, prompt: Release it."] {
        let sandbox = Sandbox::new();
        let check = "{name: check, command: 'true', writes: false}";
        sandbox
            .write("p.yaml", format!("name: p\nsteps: [{check}, {{name: release, assert: fresh(check), {writer}}}]"));
        let agent = "sh -c 'echo x >> tries; test -e good && echo done'";
        sandbox.planc(&["run", "p.yaml", "--agent-command", agent]).exits(1);
        sandbox.write("good", "");
        let resume = ["resume", "last", "--agent-command", agent];
        sandbox.planc(&resume).exits(1).says("`release` must not run again, because `fresh(check)` is false");
        assert_eq!(sandbox.read("tries"), "x\n");
        sandbox.planc(&[&resume[..], &["--from", "check"]].concat()).exits(0);
        assert_eq!(sandbox.read("tries"), "x\nx\n");
    }
}
