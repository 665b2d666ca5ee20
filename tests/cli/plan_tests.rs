//! Tests `planc test`.

use serde_json::Value;

use crate::sandbox::{CommandOutput, Sandbox};

const PLAN: &str = r#"name = "tidy"
entry = "lint"
max_transitions = 7

[[steps]]
name = "lint"
command = "test -e mended"

[[steps]]
name = "mend"
agent = "builder"
prompt = "{{input}}: {{lint.output}}"

[[edges]]
from = "lint"
to = "$end"
when = "lint.pass"

[[edges]]
from = "lint"
to = "mend"

[[edges]]
from = "mend"
to = "lint"
"#;

const TEST: &str = r#"plan = "tidy.toml"

[[cases]]
name = "clean on the second look"
input = "tidy the crate"

[cases.replies]
lint = [{ exit_code = 1, text = "unused import" }, { exit_code = 0 }]
mend = { text = "removed it", cost = 0.25, seconds = 90 }

[cases.expect]
status = "done"
route = ["lint", "mend", "lint"]
"#;

const SNAPSHOT: &str = "plans/snapshots/tidy.clean-on-the-second-look.txt";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plans/tidy.toml", PLAN);
    sandbox.write("plans/tidy.test.toml", TEST);
    sandbox
}

/// The expected transcript is a literal, so that a change to the format cannot go unnoticed.
#[test]
fn a_format_1_snapshot_still_matches() {
    let sandbox = project();
    sandbox.write(SNAPSHOT, include_str!("../fixtures/transcript-1.txt").replace('\n', "\r\n"));
    sandbox.write("tsconfig.test.json", "{}");
    assert!(sandbox.planc(&["test"]).exits(0).stdout.ends_with("1 passed, 0 failed\n"));
}

#[test]
fn a_changed_prompt_fails_until_it_is_accepted() {
    let sandbox = project();
    CommandOutput::from(sandbox.command(&["test"]).env("CI", "true")).exits(1);
    assert!(sandbox.planc(&["test", "plans/tidy.toml"]).exits(0).stdout.contains("snapshot written"));
    sandbox.write("plans/tidy.toml", PLAN.replace("{{input}}:", "Please {{input}}:"));
    insta::assert_snapshot!(sandbox.planc(&["test"]).exits(1).stdout);
    sandbox.planc(&["test", "--update"]).exits(0);
    CommandOutput::from(sandbox.command(&["test"]).env("CI", "true")).exits(0);
}

#[test]
fn update_never_overrides_an_expectation() {
    let sandbox = project();
    sandbox.planc(&["test"]).exits(0);
    let before = sandbox.read(SNAPSHOT);
    sandbox.write("plans/tidy.toml", PLAN.replace("when = \"lint.pass\"", "when = \"!lint.pass\""));
    insta::assert_snapshot!(sandbox.planc(&["test", "--update"]).exits(1).stdout);
    assert_eq!(sandbox.read(SNAPSHOT), before);
}

#[test]
fn stale_snapshots_are_reported_and_only_they_are_removed() {
    let sandbox = project();
    sandbox.planc(&["test"]).exits(0);
    let stale = ["plans/snapshots/tidy.renamed.txt", "plans/snapshots/gone.case.txt"];
    stale.iter().for_each(|path| drop(sandbox.write(path, sandbox.read(SNAPSHOT))));
    let foreign = sandbox.write("plans/snapshots/tidy.notes.txt", "mine");
    let report = sandbox.planc(&["test"]).exits(0).stdout;
    assert!(stale.iter().all(|path| report.contains(path) && sandbox.project().join(path).exists()), "{report}");
    sandbox.planc(&["test", "--update"]).exits(0);
    assert!(foreign.exists() && sandbox.project().join(SNAPSHOT).exists());
    assert!(stale.iter().all(|path| !sandbox.project().join(path).exists()));
}

#[test]
fn coverage_shows_what_no_case_exercises() {
    let sandbox = project();
    sandbox.write("plans/tidy.test.toml", "[[cases]]\nname = 'clean'\nreplies = { lint = '' }");
    insta::assert_snapshot!(sandbox.planc(&["test", "--coverage"]).exits(0).stdout);
    sandbox.planc(&["test", "--deny-uncovered"]).exits(1);
    sandbox.write("plans/more.test.toml", TEST);
    sandbox.planc(&["test", "--deny-uncovered"]).exits(0);
}

#[test]
fn mistakes_in_a_test_file_are_findings() {
    let sandbox = project();
    sandbox.write("plans/tidy.test.toml", TEST.replace("exit_code = 1", "exit_cod = 1").replace("\"done\"", "\"don\""));
    sandbox.planc(&["test"]).exits(1).says("did you mean `exit_code`?").says("did you mean `done`?");
    sandbox.planc(&["test", "missing.test.toml"]).exits(2).says("there is no file");
    Sandbox::new().planc(&["test"]).exits(2).says("there is no test file");
}

#[test]
fn json_and_junit_keep_markup_as_text() {
    let sandbox = project();
    let name = r#""<a href=\"x\"> & \u001b[31m""#;
    sandbox.write(
        "plans/tidy.test.toml",
        TEST.replace("\"clean on the second look\"", name).replace("\"done\"", "\"failed\""),
    );
    let json: Value = serde_json::from_str(&sandbox.planc(&["test", "--format", "json"]).exits(1).stdout).unwrap();
    assert_eq!((&json["failed"], &json["cases"][0]["failures"][0]["line"]), (&1.into(), &12.into()));
    insta::assert_snapshot!(sandbox.planc(&["test", "--format", "junit"]).exits(1).stdout);
}

#[test]
fn the_case_that_exploration_prints_reproduces_the_error() {
    let sandbox = Sandbox::new();
    let plan = |read: &str| {
        format!(
            "name: first\nsteps:\n- {{ name: find, prompt: go, schema: {{ type: array }} }}\n- {{ name: fix, prompt: 'Fix {{{{{read}}}}}' }}"
        )
    };
    sandbox.write("first.yaml", plan("find[0]"));
    let report = sandbox.planc(&["test", "--explore", "first.yaml"]).exits(1).stdout;
    insta::assert_snapshot!(report);
    sandbox.write("first.test.toml", &report[report.find("[[cases]]").unwrap()..report.find("coverage of").unwrap()]);
    assert!(sandbox.planc(&["test"]).exits(1).stdout.contains("it is failed: cannot read `find[0]`"));
    sandbox.write("first.yaml", plan("find[0]?"));
    sandbox.planc(&["test", "--explore"]).exits(0);
}

#[test]
fn a_resumed_run_is_recorded_with_its_final_replies() {
    let sandbox = Sandbox::new();
    sandbox.write("plans/tidy.toml", PLAN);
    sandbox.planc(&["run", "plans/tidy.toml", "--input", "tidy", "--agent-command", "false"]).exits(1);
    sandbox
        .planc(&["resume", "last", "--agent-command", r"touch mended; printf 'one\r\n\033[1m\042\042\042two'"])
        .exits(0);
    sandbox.planc(&["test", "--record", "last", "plans/tidy.test.toml"]).exits(0);
    let recorded = sandbox.read("plans/tidy.test.toml");
    assert!(
        recorded.starts_with("plan = \"tidy.toml\"") && recorded.contains(r#"route = ["lint", "mend", "lint"]"#),
        "{recorded}"
    );
    sandbox.write("printed.test.toml", sandbox.planc(&["test", "--record", "last"]).exits(0).stdout);
    assert!(sandbox.planc(&["test"]).exits(0).stdout.ends_with("2 passed, 0 failed\n"));
    sandbox.planc(&["test", "--record", "last", "plans/tidy.test.toml"]).exits(1).says("two cases are called");
    assert_eq!(sandbox.read("plans/tidy.test.toml"), recorded);
}

#[test]
fn a_run_is_recorded_in_yaml_and_json_without_changing_the_rest_of_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.yaml",
        "name: p\nsteps: [{ name: 'null', each: 2, run: [{ name: a, prompt: '{{item}}{{input}}' }] }]",
    );
    sandbox.planc(&["run", "p.yaml", "--input", "é: \"#\u{85}\u{7f}\u{2028}\n- x", "--agent-command", "cat"]).exits(0);
    let old = r#"{ "name": "old", "replies": { "a": "x" } }"#;
    let files = [
        ("new.test.yaml", String::new()),
        ("new.test.json", String::new()),
        ("bare.test.yml", "plan: p.yaml # kept".into()),
        ("block.test.yaml", "cases:\n- name: old\n  replies:\n    a: |\n      - x\n\n# kept\nplan: p.yaml\n".into()),
        ("crlf.test.yaml", format!("\u{feff}plan: p.yaml\r\ncases: # kept\r\n    - {old}")),
        ("flow.test.yaml", format!("plan: p.yaml\ncases: [{old}] # kept\n")),
        ("list.test.json", format!("{{ \"cases\": [{old}], \"plan\": \"p.yaml\" }}")),
        ("comments.test.jsonc", format!("{{ \"plan\": \"p.yaml\", \"cases\": [{old}, // kept\n] }}")),
    ];
    let mut transcripts = std::collections::BTreeSet::new();
    for (path, before) in &files {
        if !before.is_empty() {
            sandbox.write(path, before);
        }
        sandbox.planc(&["test", "--record", "last", path]).exits(0);
        let (after, cases) = (sandbox.read(path), 1 + before.matches("old").count());
        let mut kept = after.chars();
        assert!(before.chars().all(|c| kept.any(|other| other == c)), "{after}");
        assert!(sandbox.planc(&["test", path]).exits(0).stdout.ends_with(&format!("{cases} passed, 0 failed\n")));
    }
    for snapshot in std::fs::read_dir(sandbox.project().join("snapshots")).unwrap().map(|entry| entry.unwrap().path()) {
        transcripts.extend(Some(sandbox.read(&snapshot)).filter(|text| text.contains('é')));
    }
    assert_eq!(transcripts.len(), 1, "every format holds the same case: {transcripts:?}");
    sandbox.write("none.test.json", "{}");
    sandbox.planc(&["test", "--record", "last", "none.test.json"]).exits(1).says("no list of `cases`");
}

#[test]
fn a_reply_under_a_use_step_stands_for_the_result_of_its_plan() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "inner.yaml",
        "name: inner\nsteps: [{ name: build, command: make }, { name: judge, agent: judge, schema: verdict, prompt: x }]
finally: [{ name: clean, command: rm }]",
    );
    sandbox.write("words.yaml", sandbox.read("inner.yaml") + "\noutput: build.stdout");
    sandbox.write(
        "outer.yaml",
        "name: outer\noutput: { all: 'all[*].pass', last: build }\nsteps:
  - { name: all, each: 2, run: [{ name: check, use: inner.yaml, optional: true }] }
  - { name: build, if: 'all[0].pass', use: words.yaml, input: '{{DATE}}' }",
    );
    let cases = "cases:
  - name: stubbed
    replies: { check: { json: { pass: true }, cost: 0.5 }, build: 'two words' }
    expect: { route: [check, check, build], calls: 0, output: { all: [true, true], last: two words } }
  - name: by address
    replies: { 'all[0]/check': { json: { pass: false } }, 'all[1]/check': { error: broken } }
    expect: { status: done, output: { all: [false], last: null } }
  - name: a key that the used plan has too
    replies: { check: { json: { pass: true } }, build: '', judge: { json: { pass: true, findings: [] } }, clean: '' }
    expect: { route: [check, check, build, judge, clean] }
  - name: failed
    replies: { check: { json: { pass: true } }, build: { exit_code: 1 } }
    expect: { status: failed, error: exited with 1 }";
    sandbox.write("outer.test.yaml", cases);
    let ran = sandbox.planc(&["test", "--deny-uncovered"]).exits(0);
    assert!(ran.stdout.contains("4 passed, 0 failed"), "{}", ran.stdout);
    insta::assert_snapshot!("stubbed_transcript", sandbox.read("snapshots/outer.yaml.stubbed.txt"));

    sandbox.write("outer.yaml", sandbox.read("outer.yaml").replace("build", "deploy"));
    // A visit without a reply stops the run, and no command of the used plan runs in its place.
    let run = ["run", "outer.yaml", "--replies", "replies.yaml", "--quiet"];
    sandbox.write("replies.yaml", "all[0]/check: { json: { pass: true } }\ndeploy: two words");
    sandbox.planc(&run).exits(2).says("all[1]/check");
    sandbox.write("replies.yaml", "check: { json: { pass: true } }");
    sandbox.planc(&["resume", "last"]).exits(2).says("other used plans");
    sandbox.write("replies.yaml", "check: { json: { pass: true } }\ndeploy: two words");
    for command in [&["resume", "last"][..], &["replay", "last"], &["resume", "last", "--from", "deploy"], &run] {
        assert_eq!(sandbox.planc(command).exits(0).stdout, "{\"all\":[true,true],\"last\":\"two words\"}\n");
    }
    sandbox.planc(&["replay", "last", "--plan", "outer.yaml"]).exits(0);
    sandbox.planc(&["test", "--record", "last", "recorded.test.yaml"]).exits(0);
    sandbox.planc(&["test", "recorded.test.yaml", "--update"]).exits(0);
}

#[test]
fn a_waiting_run_is_recorded_and_its_plan_is_tested_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write(".planc/plans/gate.yaml", "name: gate\nsteps: [{ name: q, ask: { prompt: ok, actions: [Go] } }]");
    sandbox.planc(&["run", "gate"]).exits(3);
    sandbox.planc(&["test", "--record", "last", ".planc/plans/gate.test.toml"]).exits(0);
    assert!(sandbox.planc(&["test", "gate"]).exits(0).stdout.contains("ends waiting"));
    sandbox.planc(&["test", "review"]).exits(2).says("planc new NAME --from review");
}

#[test]
fn exploration_prints_a_counterexample_and_the_cases_that_it_found() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ship.yaml",
        "name: ship\nsteps:\n  - { name: test, command: make }\n  - { name: fix, if: '!test.pass', prompt: Fix it. }\n  \
         - { name: never, if: 'test.pass && test.exit_code == 1', prompt: Explain. }\n  \
         - { name: push, assert: test.pass, command: git push }\n",
    );
    let report = sandbox.planc(&["test", "--explore", "--coverage", "ship.yaml"]).exits(1).stdout;
    insta::assert_snapshot!(report);
    let between = |start, end| &report[report.find(start).unwrap()..report.find(end).unwrap()];
    sandbox.write("ship.test.toml", [between("[[cases]]", "coverage of"), between("# line", "0 passed")].concat());
    assert!(sandbox.planc(&["test"]).exits(1).stdout.ends_with("3 passed, 1 failed\n"));

    let json = sandbox.planc(&["test", "--explore", "--format", "json", "ship.yaml"]).exits(1).stdout;
    let coverage = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["coverage"][0];
    assert_eq!(coverage["missed"][0]["what"], "the step `never`");
    assert_eq!(coverage["missed"][0]["verdict"], "unreachable");
    assert!(coverage["cases"][0]["case"].as_str().unwrap().starts_with("[[cases]]"));
}

#[test]
fn a_reply_for_a_used_plan_must_fit_its_result() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", "name: p\nsteps: [{ name: audit, use: ./inner.yaml }]");
    sandbox.write(
        "inner.yaml",
        "name: inner\noutput: { pass: a.pass, lines: a.lines }\nsteps: [{ name: a, command: make }]",
    );
    let test = |reply: &str| {
        sandbox.write("p.test.yaml", format!("cases: [{{ name: c, replies: {{ audit: {reply} }} }}]"));
        sandbox.planc(&["test", "p.test.yaml", "--update"])
    };
    test("{ json: { pass: true } }").exits(0);
    for reply in ["fine", "{ json: { pass: 'yes' } }", "{ json: { passed: true } }", "{ json: { lines: [1] } }"] {
        let ran = test(reply).exits(1);
        assert!(ran.stdout.contains("the plan that `audit` uses cannot give this result"), "{}", ran.stdout);
    }
}
