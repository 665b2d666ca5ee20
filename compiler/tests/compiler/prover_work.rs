//! The prover is asked only if someone would see what it finds.

use planc_compiler::{Code, Compilation, EmptyHost, Host, HostError, Options, ProverMemo, Source};
use planc_compiler::{compile, compile_again};

use crate::check::codes;

/// A host that has the built-in plans.
struct BuiltIns;

fn built_in(name: &str) -> Source {
    let plan = planc_stdlib::PLANS.iter().find(|plan| plan.name == name).unwrap();
    Source::new(format!("{}{name}.toml", Source::BUILT_IN), plan.text)
}

impl Host for BuiltIns {
    fn plan(&self, _from: &str, name: &str) -> Result<Source, HostError> {
        Ok(built_in(name))
    }
}

const OPEN_GATE: &str = r#"name: p
steps:
  - { name: review, agent: explore, optional: true, schema: verdict, prompt: "Review {{input}}" }
  - { name: refuse, if: "review.pass == false", stop: failed }
  - { name: push, command: git push }
"#;

/// Returns the compilation and the number of searches that it took.
fn counted(source: Source, host: &dyn Host, allow: &[Code], memo: &mut ProverMemo) -> (Compilation, u64) {
    let (options, before) = (Options { allow: allow.into(), ..Options::default() }, memo.searches());
    let compilation = compile_again(source.clone(), host, &options, memo);
    assert_eq!(compilation.findings, compile(source, host, &options).findings);
    (compilation, memo.searches() - before)
}

#[test]
fn a_built_in_plan_is_not_searched() {
    for plan in planc_stdlib::PLANS {
        let (compilation, searches) = counted(built_in(plan.name), &BuiltIns, &[], &mut ProverMemo::default());
        assert_eq!((codes(&compilation), searches), (Vec::new(), 0), "{}", plan.name);
    }
}

#[test]
fn allowed_codes_are_not_searched_for() {
    let check = |text: &str, allow: &[Code]| {
        let (compilation, searches) =
            counted(Source::new("p.yaml", text), &EmptyHost, allow, &mut ProverMemo::default());
        (codes(&compilation), searches)
    };
    let others = [Code::ConstantCondition, Code::UnreachableStep, Code::DeadEdge, Code::StaleCheck];
    assert_eq!(check(OPEN_GATE, &others), (vec!["fails-open"], 1));
    assert_eq!(check(OPEN_GATE, &[&others[..], &[Code::FailsOpen]].concat()), (vec![], 0));
    assert_eq!(check(&format!("# planc: allow fails-open\n\n{OPEN_GATE}"), &others), (vec![], 0));
    assert_eq!(check(&OPEN_GATE.replace("push }", "push } # planc: allow fails-open"), &others).0, ["fails-open"]);
}

#[test]
fn an_edit_of_a_prompt_or_a_comment_needs_no_search() {
    for name in ["build", "develop"] {
        let (text, mut memo) = (built_in(name).text, ProverMemo::default());
        let mut searches = |text: &str| counted(Source::new("copy.toml", text), &BuiltIns, &[], &mut memo).1;
        assert!(searches(&text) > 0);
        let reworded = text.replace("{{input}}", "{{input}}\nTake care.");
        assert!(reworded != *text);
        assert_eq!(searches(&format!("# A copy.\n{reworded}")), 0, "{name}");
    }
}

#[test]
fn every_edit_that_changes_a_finding_is_searched() {
    let closed_gate = OPEN_GATE.replace("review.pass == false", "!review.pass");
    // The text `yes` is both a prompt and an operand, so the two share one constant.
    let stated = "name: p\nensures: \"v == 'yes'\"\noutput: a\nsteps:\n  - { name: a, agent: explore, prompt: WORD }\n  - { name: v, value: \"'WORD'\" }\n";
    let allowed = format!("# planc: allow fails-open\n\n{OPEN_GATE}");
    let versions = [
        (&closed_gate[..], vec![]),
        (OPEN_GATE, vec!["fails-open"]),
        (OPEN_GATE, vec!["fails-open"]),
        (&allowed, vec![]),
        (OPEN_GATE, vec!["fails-open"]),
        (&stated.replace("WORD", "yes"), vec![]),
        (&stated.replace("WORD", "maybe"), vec!["assertion-fails"]),
    ];
    let mut memo = ProverMemo::default();
    for (text, expected) in versions {
        let mut found = codes(&counted(Source::new("p.yaml", text), &EmptyHost, &[], &mut memo).0);
        found.retain(|&code| code != "constant-condition");
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn a_check_in_a_built_in_plan_is_still_followed_to_the_steps_after_it() {
    let text = r#"name: p
steps:
  - { name: made, use: develop, input: "{{input}}" }
  - { name: polish, agent: general, prompt: "Polish {{made}}" }
  - { name: push, command: git push }
"#;
    let compilation = compile(Source::new("p.yaml", text), &BuiltIns, &Options::default());
    assert_eq!(codes(&compilation), ["stale-check"]);
}
