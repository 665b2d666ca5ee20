//! Tests that the runs which the prover finds for a false statement are confirmed, and that their cases reproduce them.

use planc_compiler::Source;
use planc_prover::{Goal, Prover, RunFinder, Verdict, Witness};
use planc_tools::testing::{DraftExpectation, TestFile};
use planc_vm::{CauseKind, Instruction, Limits, Pc};

use crate::testing::program;

const STEPS: &str = r#"
allow: [assertion-fails, assertion-unproved]
args: { bar: { type: integer, default: 50 }, tags: { schema: { type: array, items: { type: string } } } }
schemas:
  s:
    type: object
    required: [id, kind, score, rows, numbers]
    properties:
      id: { type: string, pattern: '^[A-Z]{3}-[0-9]+$' }
      kind: { enum: [a, b, c] }
      score: { type: integer, minimum: 0, maximum: 10 }
      note: { type: string }
      numbers: { type: array, items: { type: number } }
      rows: { type: array, items: { type: object, required: [ok, name], properties: { ok: { type: boolean }, name: { type: string } } } }
steps:
  - { name: a, prompt: go, schema: s }
  - { name: b, prompt: go, schema: s }
  - { name: t, prompt: go }
  - { name: cmd, command: make, expect: built, required: false }
  - { name: flaky, prompt: go, optional: true, retries: 1, schema: verdict }
  - { name: vote, prompt: go, schema: verdict, votes: 3, accept: pass }
  - { name: rows, each: a.rows, min_success: 1, run: [{ name: row, prompt: "{{item.name}}", schema: verdict }] }
  - { name: l, loop: true, max_iterations: 3, on_exhausted: continue, exit_when: try.pass, run: [{ name: try, command: make }] }
  - name: gate
    ask: { prompt: go, actions: [Now, Later], timeout_secs: 5, fields: [{ name: size, kind: choice, options: [small, big] }] }
"#;

/// Returns a confirmed run in which the condition holds at the end of [`STEPS`].
fn run_where(condition: &str) -> Option<Witness> {
    let assertion = format!("!({condition})");
    let program = program(&format!("{STEPS}  - {{ name: last, assert: {assertion:?}, prompt: go }}"));
    let is_check = |one: &Instruction| matches!(one, Instruction::Fail { kind: CauseKind::Statement, .. });
    let target = Pc(program.code.iter().position(is_check).unwrap() as u32);
    let guide = match Prover::new(&program).decide(&Goal::at(target)) {
        Verdict::Reachable(run) => Some(run),
        Verdict::Unreachable | Verdict::Undecided(_) => None,
    };
    let witness = RunFinder::new(&program).find(target, guide.as_ref())?;
    let case = witness.trace.case_json("found", DraftExpectation::SameResult);
    let text = serde_json::json!({ "cases": [case] }).to_string();
    let file = TestFile::read(&Source::new("plan.test.json", &*text)).unwrap();
    let result = file.cases[0].run(&program, Limits::default(), &Default::default());
    assert_eq!(result.failures, [], "{condition}: {text}");
    assert_eq!(result.run.unwrap().end.cause, witness.trace.end.cause, "{condition}");
    Some(witness)
}

#[test]
fn a_run_is_found_for_every_kind_of_condition() {
    let conditions = [
        "a.kind == 'c' && a.score > 7 && a.score < 9 && a.id matches '^BUG'",
        "a.score + b.score == 19",
        "a.score * 2 - b.score > 17",
        "a.score % 4 == 3 && a.score / 2 > 3",
        "a.score > args.bar && args.tags contains 'x'",
        "(a.note ?? 'none') == 'none' && has(b.note) && len(b.note) == 2",
        "sum(a.numbers) > 20 && len(a.numbers) == 2",
        "len(b.numbers) > 1 && b.numbers[-1] == 7 && round(b.numbers[0]) == 3",
        "len(unique(b.numbers)) == 3",
        "len(chunk(b.numbers, 2)) == 3",
        "len(split(t, ',')) == 3",
        "lower(trim(t)) == 'yes' && input contains 'now'",
        "tail(t, 1) == 'PASS' && t contains 'FAIL'",
        "t + '!' == 'go!'",
        "join(b.rows[*].name, '+') == 'x+y'",
        "len(b.rows[?ok]) == 2 && len(b.rows[?!ok]) == 1",
        "len(b.rows[?ok && name == 'x']) == 1 && !all(b.rows[*].ok)",
        "cmd.exit_code == 0 && !cmd.pass",
        "cmd.exit_code == null",
        "cmd.output contains 'warning' && !(cmd.stdout contains 'warning') && cmd.pass",
        "flaky == null && len(errors(flaky)) == 1",
        "!vote.accepted && len(vote.votes[?pass]) == 1",
        "any(rows[*].pass) && !all(rows[*].pass)",
        "len(rows) == 3 && len(rows[?pass]) == 1",
        "len(rows) == 0",
        "!all(rows[*].pass) && len(rows[?!pass]) == 0",
        "!try.pass && try.exit_code == 7",
        "gate.timed_out",
        "gate.action == 'Later' && gate.fields.size == 'big'",
        "TEST_COMMAND == '' && OS contains 'win'",
    ];
    let is_found = |condition: &&str| {
        let cause = run_where(condition).and_then(|witness| witness.trace.end.cause);
        cause.is_some_and(|cause| cause.message.ends_with("is true") || cause.message.contains("is undecided"))
    };
    assert_eq!(conditions.into_iter().filter(|condition| !is_found(condition)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_run_is_found_for_an_impossible_condition() {
    for condition in ["a.score > 10", "a.kind == 'a' && a.kind == 'b'", "cmd.pass && cmd.exit_code == 1"] {
        assert!(run_where(condition).is_none(), "{condition}");
    }
}
