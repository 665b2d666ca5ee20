use planc_compiler::Source;
use planc_tools::testing::snapshot::{self, Comparison};
use planc_tools::testing::{CaseResult, Script, TestFile};
use planc_vm::Limits;

use crate::testing::program;

/// Runs a case whose keys, other than its name, are given in YAML.
fn run_case(plan: &str, case: &str) -> CaseResult {
    let file = TestFile::read(&Source::new("plan.test.yaml", format!("cases: [{{ name: case, {case} }}]"))).unwrap();
    file.cases[0].run(&program(plan), Limits::default(), &Default::default())
}

fn failures(plan: &str, case: &str) -> Vec<String> {
    run_case(plan, case).failures.into_iter().map(|failure| failure.message).collect()
}

#[track_caller]
fn passes(plan: &str, case: &str) {
    assert_eq!(failures(plan, case), [""; 0]);
}

const FILES: &str = r#"
output: files
steps:
  - name: files
    each: args.files
    isolation: worktree
    merge: test.pass
    run:
      - { name: edit, agent: builder, prompt: "Port {{item}}.", timeout: 60, retries: 1 }
      - { name: test, tests: true }
      - { name: result, value: diff }
"#;

#[test]
fn the_most_specific_key_answers() {
    passes(
        FILES,
        r#"args: { files: [a, b, c] },
        replies: { "*": fine, "files[1]/test": { exit_code: 1 }, "result:diff": same, "files[2]/result:diff": other },
        expect: { status: done, merged: ["files[2]", "files[0]"], output: [same, same, other], calls: 3 }"#,
    );
}

#[test]
fn virtual_time_orders_calls_and_times_out_slow_ones() {
    passes(
        FILES,
        r#"args: { files: [a, b] },
        replies: { "files[0]/edit": [{ seconds: 3600 }, { seconds: 1 }], edit: { seconds: 59 }, test: "" },
        expect: { route: [edit, edit, "files[1]/test", "files[0]/edit~2", "files[0]/test"], merged: 2 }"#,
    );
}

/// Only the statements of this plan read `OS` and `CWD`.
const STATEMENTS: &str = r#"
ensures: "!TEST_COMMAND && CWD == '/app'"
steps:
  - { name: build, agent: builder, prompt: "Build on {{DATE}}.", assert: "!TEST_COMMAND && OS == 'linux'" }
  - { name: test, if: TEST_COMMAND, tests: true }
"#;
const FACTS: &str = r#"replies: { build: built, "test:facts": { fields: { TEST_COMMAND: "" } },
    "build:facts": [{ fields: { OS: linux, DATE: Monday } }, { fields: { DATE: Tuesday } }]"#;

#[test]
fn the_facts_of_a_case_hold_for_its_statements_which_leave_the_transcript_as_it_is() {
    let case = format!(r#"{FACTS}, "plan:facts": {{ fields: {{ CWD: /app }} }} }}, expect: {{ status: done }}"#);
    passes(STATEMENTS, &case);
    let run = run_case(STATEMENTS, &case).run.unwrap();
    let without_statements = STATEMENTS.replace("ensures:", "description:").replace(", assert:", " } #");
    assert_eq!(run.transcript(), run_case(&without_statements, &case).run.unwrap().transcript());
    assert!(run.transcript().contains("Build on Monday."));

    let draft = run.draft_case("drafted", planc_prover::mock::DraftExpectation::SameResult);
    assert!(!draft.contains('%'), "{draft}");
    let file = TestFile::read(&Source::new("plan.test.toml", draft)).unwrap();
    let again = file.cases[0].run(&program(STATEMENTS), Limits::default(), &Default::default());
    assert_eq!(again.failures, []);
    assert_eq!(again.run.unwrap().transcript(), run.transcript());
}

#[test]
fn a_false_statement_is_reported_at_a_step() {
    let transcript = |case: &str| run_case(STATEMENTS, case).run.unwrap().transcript();
    assert!(transcript("replies: { build: built }").contains("failed at build (0 calls)"));
    assert!(transcript(&format!("{FACTS} }}")).contains("failed at test (1 call)"));
}

#[test]
fn a_merge_can_fail() {
    let case = r#"args: { files: [a] }, replies: { "*": fine, "files:merge": { error: conflict } },
        expect: { status: failed, error: conflict, merged: [] }"#;
    passes(FILES, case);
}

#[test]
fn costs_count_against_the_budget() {
    let plan = "max_cost: 1.0\nsteps: [{ name: a, prompt: go }, { name: b, prompt: go }]";
    passes(plan, "replies: { a: { text: x, cost: 1.5 } }, expect: { status: stopped, route: [a], max_cost: 1.5 }");
    passes(plan, "max_cost: 9, replies: { '*': { text: x, cost: 1.5 } }, expect: { status: done }");
}

#[test]
fn agents_of_a_phase_are_keyed_by_title_or_label() {
    let plan = r#"
output: Look
phases: [{ title: Look, agents: [{ label: one, prompt: a }, { label: "two:{{args.n}}", prompt: b }, { label: three, prompt: c }] }]
"#;
    passes(
        plan,
        r#"args: { n: 2 }, replies: { Look: x, "Look/two:2": y, Look/three: { error: no } }, expect: { output: [x, y, null] }"#,
    );
}

#[test]
fn every_expectation_can_fail() {
    let case = r#"args: { files: [a] }, replies: { "*": { text: fine, cost: 0.5 }, eidt: x, "files[7]/test": x },
        expect: { status: blocked, route: [edit], output: 1, error: oh, calls: 2, max_cost: 0.1, merged: ["files[1]"],
            prompts: { edit: { contains: [Port, b], lacks: Port }, other: { lacks: x } } }"#;
    insta::assert_snapshot!(failures(FILES, case).join("\n\n"));
}

#[test]
fn a_request_that_the_script_cannot_answer_fails_the_case() {
    let plan = "steps: [{ name: gate, ask: { prompt: go, actions: [Ship, Hold] } }, { name: write, prompt: go }]";
    assert_eq!(failures(plan, "replies: { gate: hold }"), ["`write` has no reply; add one under `write` or `\"*\"`"]);
    assert_eq!(
        failures(plan, "replies: { gate: Go }"),
        ["`gate` cannot be answered with `Go`; it offers `Ship`, `Hold`"]
    );
    passes(plan, "replies: { '*': anything }");
}

#[test]
fn replies_are_read_with_or_without_the_replies_key() {
    for text in ["a = ['x', { exit_code = 1 }]", "\u{feff}[replies]\r\na = 'x'\r\n"] {
        assert!(Script::read(&Source::new("replies.toml", text)).unwrap().is_unused("a"));
    }
    let findings = Script::read(&Source::new("replies.toml", "a = { txet = 'x' }\nb = []")).unwrap_err();
    assert_eq!((findings[0].help.as_deref(), findings.len()), (Some("did you mean `text`?"), 2));
}

#[test]
fn snapshots_ignore_line_endings_but_not_changed_text() {
    let transcript = |reply: &str| {
        run_case("steps: [{ name: a, prompt: go }]", &format!("replies: {{ a: \"{reply}\" }}"))
            .run
            .unwrap()
            .transcript()
    };
    let stored = format!("\u{feff}{}\r\n", transcript(r"one\r\n\e[31mtwo").replace('\n', "\r\n"));
    assert!(!stored.contains('\x1b'));
    assert_eq!(snapshot::compare(&stored, &transcript(r"one\r\n\e[31mtwo")), Comparison::Same);
    assert!(matches!(snapshot::compare(&stored, &transcript(r"one\n\e[31mtwo")), Comparison::Differs(_)));
    assert_eq!(snapshot::compare("planc transcript 99\n", &stored), Comparison::Newer(99));
}

#[test]
fn snapshots_have_distinct_portable_names() {
    let text = "cases: [{ name: a > b }, { name: A < b }, { name: ../../x }, { name: 通过 }, { name: 失败 }]";
    let names = snapshot::names("plan", &TestFile::read(&Source::new("t.yaml", text)).unwrap().cases);
    assert_eq!((&*names[0], &*names[2]), ("plan.a-b.txt", "plan.x.txt"));
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 5);
    assert!(names.iter().all(|name| name.is_ascii() && snapshot::owner(name) == Some("plan")));
}

#[test]
fn a_case_may_end_at_a_question() {
    let plan = "steps: [{ name: l, loop: true, max_iterations: 2, exit_when: 'false', run: [\
                { name: a, prompt: go }, { name: q, ask: { prompt: ok, actions: [Go] } }] }]";
    passes(plan, "replies: { '*': x }, expect: { status: waiting, route: [a, q] }");
    passes(plan, "replies: { a: x, q: [Go, { unanswered: true }] }, expect: { status: waiting, route: [a, q, a, q] }");
    assert!(failures(plan, "replies: { a: x }")[0].contains("has no reply"));
}
