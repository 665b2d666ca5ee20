//! What is proved and what is refuted, on small plans that each show one rule.

use planc_compiler::diagnostics::render;
use planc_compiler::{Code, Compilation, Options};

use crate::check::{check, check_with, codes, rendered};

/// The words in capitals that the plans below use for common steps.
const STEPS: [(&str, &str); 4] = [
    ("TEST", "name: test, tests: true"),
    ("FIX", "name: fix, agent: builder, prompt: x"),
    ("LOOK", "name: look, agent: explore, prompt: x"),
    ("PUSH", "name: push, command: git push, writes: false, assert: fresh(test)"),
];

/// Compiles a plan with these steps. Text after the steps adds keys and other files.
fn plan(text: &str) -> Compilation {
    let text = STEPS
        .iter()
        .fold(text.to_owned(), |text, (word, step)| text.replace(&format!("{{{word}"), &format!("{{{step}")));
    let allow = vec![Code::UnusedOutput, Code::SharedTree, Code::MissingOnExhausted, Code::ConstantCondition];
    let header = "name: p\nargs: {flag: {type: boolean, default: true}, list: {type: array, default: []}}";
    check_with("p.yaml", &format!("{header}\nsteps: {text}"), &Options { allow, ..Options::default() })
}

#[track_caller]
fn expect(expected: &[&str], plans: &[&str]) {
    let wrong = plans.iter().map(|text| (text, plan(text))).filter(|(_, compilation)| codes(compilation) != expected);
    let wrong: Vec<_> = wrong.map(|(text, compilation)| format!("{text}\n{}", rendered(&compilation))).collect();
    assert!(wrong.is_empty(), "these should give {expected:?}:\n{}", wrong.join("\n"));
}

#[test]
fn a_step_is_fresh_if_nothing_can_have_edited_its_tree() {
    expect(
        &[],
        &[
            "[{FIX}, {TEST}, {LOOK}, {name: again, tests: true}, {name: ls, command: ls, writes: false}, {PUSH}]",
            "[{TEST}, {name: log, write: '{{RUN_DIR}}/log', text: x}, {PUSH}]",
            "[{name: test, command: make}, {PUSH}]",
            "[{TEST}, {FIX, if: args.flag}, {PUSH, if: '!args.flag'}]",
            "[{name: both, parallel: true, run: [{TEST}, {LOOK}]}, {PUSH}]",
            "[{name: both, parallel: true, run: [{TEST}, {FIX, if: args.flag}]}, {PUSH, if: '!args.flag'}]",
            "[{name: both, parallel: true, run: [{name: lane, run: [{FIX}, {TEST}]}, {LOOK}]}, {PUSH}]",
            "[{name: both, parallel: true, max_parallel: 1, run: [{FIX}, {TEST}]}, {PUSH}]",
            "[{TEST}, {name: both, parallel: true, run: [{FIX, if: args.flag}, {PUSH, if: '!args.flag'}]}]",
            "[{name: both, parallel: true, run: [{name: test, prompt: x, count: 2}, {LOOK}]}, {PUSH}]",
            "[{name: all, each: args.list, isolation: worktree, run: [{FIX}, {TEST}, {PUSH}]}]",
            "[{name: all, each: args.list, max_parallel: 1, run: [{FIX}, {TEST}, {PUSH}]}]",
            "[{name: all, each: 1, run: [{FIX}, {TEST}, {PUSH}]}]",
            "[{TEST}, {name: all, each: 2, isolation: worktree, merge: false, setup: make, run: [{FIX}]}, {PUSH}]",
            "[{TEST}, {name: all, each: args.list, run: [{FIX}]}, {PUSH, if: len(args.list) == 0}]",
            "[{TEST}, {name: u, use: other}, {PUSH}]\n--- other.yaml\nname: other\nsteps: [{LOOK}]",
            "[{name: u, use: other}, {FIX}, {name: v, use: other}]\n--- other.yaml\nname: other\nsteps: [{TEST}, {PUSH}]",
            "[{FIX}, {TEST}]\nensures: fresh(test)\nfinally: [{name: clean, command: make clean}]",
        ],
    );
}

#[test]
fn a_step_is_not_fresh_after_an_edit_or_beside_one() {
    expect(
        &["assertion-fails"],
        &[
            "[{TEST}, {FIX}, {PUSH}]",
            "[{TEST}, {name: fmt, command: fmt}, {PUSH}]",
            "[{TEST}, {name: again, tests: true, writes: true}, {PUSH}]",
            "[{TEST}, {name: log, write: log, text: x}, {PUSH}]",
            "[{TEST}, {FIX, isolation: worktree}, {PUSH}]",
            "[{TEST, if: args.flag}, {PUSH}]",
            "[{TEST, optional: true}, {PUSH}]",
            "[{TEST}, {FIX, optional: true}, {PUSH, if: '!has(fix)'}]",
            "[{TEST}, {name: both, parallel: true, optional: true, run: [{FIX}, {LOOK}]}, {PUSH, if: '!has(both)'}]",
            "[{TEST}, {name: both, parallel: true, min_success: 1, run: [{FIX}, {LOOK}]}, {PUSH, if: '!has(fix)'}]",
            "[{name: both, parallel: true, run: [{FIX}, {TEST}]}, {PUSH}]",
            "[{name: both, parallel: true, max_parallel: 1, run: [{TEST}, {FIX}]}, {PUSH}]",
            "[{TEST}, {name: both, parallel: true, run: [{PUSH}, {FIX}]}]",
            "[{name: all, each: args.list, run: [{FIX}, {TEST}, {PUSH}]}]",
            "[{TEST}, {name: all, each: 2, max_parallel: 1, run: [{PUSH}, {FIX}]}]",
            "[{TEST}, {name: all, each: 1, retries: 1, run: [{PUSH}, {FIX}]}]",
            "[{TEST}, {name: all, each: 2, isolation: worktree, run: [{PUSH}]}]",
            "[{TEST}, {name: all, each: 2, isolation: worktree, run: [{FIX}]}, {PUSH}]",
            "[{name: all, each: 2, isolation: worktree, merge: pick, run: [{FIX}]}, {TEST}, {name: one, pick: {from: all}}, {PUSH}]",
            "[{TEST}, {name: u, use: other, optional: true}, {PUSH, if: '!has(u)'}]\n--- other.yaml\nname: other\nsteps: [{FIX}]",
            "[{TEST}, {name: u, use: other}, {PUSH}]\n--- other.yaml\nname: other\nsteps: [{LOOK}]\nfinally: [{FIX}]",
            "[{name: both, parallel: true, run: [{FIX}, {name: u, use: other}]}]\n--- other.yaml\nname: other\nsteps: [{TEST}, {PUSH}]",
            "[{TEST}, {name: both, parallel: true, run: [{FIX}, {LOOK}]}]\nfinally: [{PUSH, if: \"has(test) && run.status == 'failed' && has(fix)\"}]",
        ],
    );
}

#[test]
fn ensures_is_about_every_way_to_end_as_done() {
    let inner = "\n--- other.yaml\nname: other\nsteps: [{name: end, stop: x, status: done, if: input}, {LOOK}]";
    expect(
        &["assertion-fails"],
        &[
            "[{name: end, stop: x, status: done, if: args.flag}, {TEST}]\nensures: test.pass",
            "[{name: all, each: args.list, run: [{LOOK}, {name: end, stop: x, status: done}]}, {TEST}]\nensures: test.pass",
            &format!("[{{name: u, use: other}}, {{TEST}}]\nensures: test.pass{inner}"),
            &format!("[{{name: u, use: other}}]{inner}\nensures: has(look)"),
            "[{name: end, stop: early, status: done, if: args.flag}, {name: v, value: \"'late'\"}]\nensures: output == 'late'",
        ],
    );
    expect(
        &[],
        &[
            "[{name: end, stop: x, if: args.flag}, {name: bad, stop: x, status: failed, if: input}, {TEST}]\nensures: test.pass",
            "[{name: end, stop: early, status: done, if: args.flag}, {TEST}]\nensures: test.pass || output == 'early'",
            "[{name: u, use: other}, {name: end, stop: x, status: done}]\n--- other.yaml\nname: other\nensures: test.pass\nsteps: [{TEST}]",
        ],
    );
}

#[test]
fn an_assertion_must_hold_before_each_retry() {
    expect(
        &["assertion-fails"],
        &[
            "[{TEST}, {name: release, command: release, retries: 1, assert: fresh(test)}]",
            "[{TEST}, {FIX, retries: 1, optional: true, assert: fresh(test)}]",
        ],
    );
    expect(
        &[],
        &[
            "[{TEST}, {PUSH, retries: 2}]",
            "[{TEST}, {PUSH, required: false}]",
            "[{TEST}, {LOOK, retries: 2, assert: fresh(test)}]",
            "[{TEST}, {FIX, assert: fresh(test)}]",
            "[{TEST}, {FIX, retries: 2, isolation: worktree, assert: fresh(test)}]",
            "[{TEST}, {FIX, retries: 2, assert: test.pass}]",
        ],
    );
}

#[test]
fn output_can_be_a_record_or_the_message_of_a_stop() {
    let steps = "[{name: end, stop: early, status: done, if: args.flag}, {TEST}]";
    expect(&[], &[&format!("{steps}\nensures: output == 'early' || output.pass")]);
    expect(&["type-mismatch"], &["[{LOOK, schema: verdict}]\nensures: output == 'early'"]);
}

#[test]
fn a_statement_does_not_count_as_looking_at_a_command() {
    expect(&[], &["[{TEST}, {name: push, command: git push, assert: test.pass}]"]);
    expect(&["assertion-fails"], &["[{TEST, required: false}, {name: push, command: git push, assert: test.pass}]"]);
}

#[test]
fn a_mistake_in_a_statement_is_reported_alone_unless_it_is_allowed() {
    let text = "name: p\nsteps: [{name: test, tests: true}, {name: push, command: git push, assert: tset.pass}]";
    assert_eq!(codes(&check("p.yaml", text)), ["unknown-name"]);
    assert_eq!(codes(&check("p.yaml", &format!("# planc: allow unknown-name\n{text}"))), ["assertion-fails"]);
    expect(&["invalid-expression"], &["[{TEST}, {LOOK, if: fresh(test)}]", "[{TEST}]\noutput: fresh(test)"]);
}

#[test]
fn counterexamples_in_words() {
    let many: String = (0..40).map(|n| format!("{{name: s{n}, agent: explore, prompt: x}}, ")).collect();
    let long =
        format!("[{many}{{TEST}}, {}{{FIX}}, {}\n  {{PUSH}}]", many.replace(": s", ": t"), many.replace(": s", ": u"));
    let plans = [
        "[{TEST}, {FIX, if: '!test.pass'},\n  {name: push, command: git push, assert: test.pass && fresh(test)}]",
        "[{TEST},\n  {name: fmt, command: fmt},\n  {PUSH}]",
        "[{TEST, if: args.flag},\n  {PUSH}]",
        "[{name: all, each: args.list, run: [{FIX}, {TEST},\n  {PUSH}]}]",
        "[{name: review, agent: review, prompt: x, schema: verdict, optional: true},
  {name: gate, stop: no, if: review.pass == false},\n  {name: push, command: git push, assert: review.pass}]",
        "[{name: gate, ask: {prompt: x, actions: [go, wait], timeout_secs: 9}}, {FIX, if: gate.action == 'wait'},
  {name: push, command: git push, assert: '!gate.timed_out'}]",
        "[{name: retry, loop: true, max_iterations: 9, on_exhausted: continue, exit_when: test.pass, run: [{FIX}, {TEST}]}]
ensures: test.pass",
        "[{name: end, stop: x, status: done, if: \"TEST_COMMAND == ''\"}, {TEST}]\nensures: test.pass",
        "[{LOOK},\n  {name: push, command: git push, if: len(look) > 3, assert: 'args.list[0]'}]",
        &long,
        "[{name: dirty, stop: x, if: GIT_STATUS}, {FIX},\n  {name: push, command: git push, assert: '!GIT_STATUS'}]",
        "[{name: v, agent: review, prompt: x, schema: verdict, votes: 3, accept: pass}]\nensures: v.accepted",
        "[{name: ls, command: ls},\n  {LOOK, if: \"ls.lines[0] != 'a'\", assert: \"!(ls.lines contains 'a')\"}]",
        "[{TEST},\n  {name: release, command: release, retries: 1, assert: fresh(test)}]",
        "[{name: gate, ask: {prompt: x, fields: [{name: env, options: [staging, prod]}, {name: note}]}},
  {name: push, command: git push, assert: \"gate.fields.env == 'staging'\"}]",
        "[{name: review, agent: review, prompt: x, schema: verdict}, {name: open, value: len(review.findings)}]
output: {open: open}\nensures: review.pass || output.open == 0",
    ];
    let findings = plans.iter().flat_map(|text| plan(text).findings);
    let words = findings.map(|finding| {
        let related = finding.related.iter().map(|(_, label)| label);
        related.chain(&finding.notes).fold(finding.message.clone(), |text, note| format!("{text}\n  {note}")) + "\n"
    });
    insta::assert_snapshot!(words.collect::<String>());
}

#[test]
fn the_summary_tells_proofs_from_checks() {
    let compilation = plan(
        "\n- {TEST}\n- {PUSH}\n- {LOOK, if: '!test.pass && test.pass', assert: 'false'}\n- {name: u, use: other}
# planc: allow assertion-fails\n- {FIX, assert: test.pass}\nensures: has(fix)
--- other.yaml\nname: other\nensures: test.pass\nsteps: [{TEST}]",
    );
    assert!(!compilation.has_errors(), "{}", rendered(&compilation));
    insta::assert_snapshot!(compilation.proof_summary());
}

#[test]
fn a_stored_plan_is_not_proved_again_and_gets_the_same_code() {
    let refuted = plan("[{TEST}, {FIX}, {PUSH}]");
    let stored = refuted.bundle.compile(false);
    assert_eq!((refuted.program(), codes(&stored)), (None, Vec::new()));
    assert_eq!(stored.program(), refuted.program_despite_statements());
    assert!(stored.program().is_some());
}

#[test]
fn a_plan_without_fresh_gets_no_bookkeeping() {
    let slots = |text| plan(text).program().unwrap().slots;
    assert_eq!(slots("[{FIX}, {TEST}, {LOOK, assert: test.pass}]"), slots("[{FIX}, {TEST}, {LOOK}]"));
}

#[test]
fn the_optimizer_does_not_move_what_a_statement_is_about() {
    let optimizations = |text: &str| plan(text).optimizations().len();
    let two = "{name: a, agent: explore, prompt: x}, {LOOK}";
    assert_eq!(optimizations(&format!("[{two}]")), 1);
    assert_eq!(optimizations(&format!("[{two}]\nensures: fresh(a)")), 0);
    assert_eq!(optimizations("[{name: a, agent: explore, prompt: x}, {LOOK, assert: 'true'}]"), 0);
}

#[test]
fn a_case_that_would_show_a_secret_is_left_out() {
    let json = |default: &str| {
        let text = format!(
            "name: p\nargs: {{key: {{default: {default}}}}}\nensures: 'false'\nsteps: [{{name: a, prompt: x}}]"
        );
        let compilation = check("p.yaml", &text);
        render::json(&compilation.findings, &compilation.sources)
    };
    assert!(json("harmless").contains("\"case\":{"));
    let masked = json("Bearer 0000example0000example");
    assert!(masked.contains("assertion-fails") && !masked.contains("0000example"), "{masked}");
}

#[test]
fn a_stored_test_can_be_undecided() {
    let stored = |fan: &str, gate: &str| {
        format!(
            r#"[{{name: r, each: 2, {fan} run: [{{LOOK}}]}}, {{name: blocked, value: "join(r, ',') contains 'BLOCK'"}},
                {{name: ship, command: ship, {gate}}}]"#
        )
    };
    let (tolerant, either) = ("min_success: 1,", "assert: blocked || !blocked");
    let ignored = r#"if: "!((join(r, ',') contains 'BLOCK') ?? false)", assert: "!blocked""#;
    expect(&["assertion-fails"], &[&stored(tolerant, either), &stored(tolerant, ignored)]);
    assert!(rendered(&plan(&stored(tolerant, ignored))).contains("although `blocked` is undecided"));
    let guarded = ["!(blocked ?? true)", "!blocked", "len(errors(r)) == 0 && !blocked"];
    for guard in guarded {
        expect(&[], &[&stored(tolerant, &format!(r#"if: "{guard}", assert: "!blocked""#))]);
    }
    expect(&[], &[&stored("", either)]);
}
