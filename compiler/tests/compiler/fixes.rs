//! `--fix` repairs typos, and leaves alone whatever may mean something else.

use planc_compiler::diagnostics::{fix, render};
use planc_compiler::{Code, Compilation, Options, Severity};

use crate::check::{check, check_after_fixes_with, check_with, codes};

/// Each pair is two similar words with different meanings.
const NEAR_OPPOSITES: &str = "safe/unsafe approved/unapproved approved/disapproved is_valid/is_invalid enable/unable \
    usable/unable legal/illegal regular/irregular typical/atypical sync/async locked/blocked locked/unlocked \
    review1/review2 step10/step01 v1_ok/v11_ok review/review2 review_a/review_b reviewA/reviewB min_score/max_score \
    minor/major import/export include/exclude increase/decrease encode/decode input/output upload/unload \
    micro_test/macro_test hired/fired first_run/fast_run safe/save none/one note/not is_on/is_in on/no old_ok/odd_ok \
    test/tests finding/findings approve/approved reviewer/reviewed reviewer/reviewee health/healthy review/preview \
    review/reviewer timeout/timeout_ms pre_check/post_check harmful/harmless accept/except has_bug/has_bugs";

fn fixed(text: &str, compilation: &Compilation) -> String {
    fix::apply(text, &compilation.findings).0
}

#[test]
fn no_near_opposite_is_replaced() {
    let plans = [
        "steps: [{name: 'DECLARED', prompt: x}, {name: z, prompt: '{{READ}}'}]",
        "steps: [{name: z, prompt: x, schema: {required: ['DECLARED']}}, {name: y, prompt: x, if: '!z.READ'}]",
        "steps: [{name: z, prompt: x, schema: {enum: ['DECLARED']}}, {name: y, prompt: x, if: \"z == 'READ'\"}]",
        "steps: [{name: z, prompt: x, schema: {required: ['READ'], properties: {'DECLARED': {type: string}}}}]",
        "entry: 'READ'\nsteps: [{name: 'DECLARED', prompt: x}]\nedges: [{from: 'DECLARED', to: $end}]",
    ];
    let mut suggestions = 0;
    for (one, other) in NEAR_OPPOSITES.split(' ').map(|pair| pair.split_once('/').unwrap()) {
        for (plan, (declared, read)) in plans.iter().flat_map(|plan| [(plan, (one, other)), (plan, (other, one))]) {
            let text = format!("name: p\n{}", plan.replace("DECLARED", declared).replace("READ", read));
            let compilation = check("p.yaml", &text);
            assert_eq!(fixed(&text, &compilation), text);
            suggestions += compilation.findings.iter().filter(|finding| finding.fix.is_some()).count();
        }
    }
    assert!(suggestions > 200, "only {suggestions} suggestions");
}

#[test]
fn a_key_with_another_meaning_is_only_a_suggestion() {
    let steps = [
        "{name: l, loop: true, min_iterations: 2, exit_when: t.pass, run: [{name: t, command: make}]}",
        "{name: t, command: make, timeout_ms: 5000}",
        "{name: e, each: 5, max_success: 1, run: [{name: c, prompt: x}]}",
        "{name: a, prompt: x, unless: 'input'}",
    ];
    for text in steps.map(|step| format!("name: p\nsteps: [{step}]")) {
        let compilation = check("p.yaml", &text);
        assert!(codes(&compilation).contains(&"unknown-key"), "{text}");
        assert_eq!(fixed(&text, &compilation), text);
    }
}

#[test]
fn a_misspelled_boolean_is_repaired_only_where_one_is_expected() {
    let plan = |name, flag| format!("name = {name}\n[[steps]]\nname = 'a'\nprompt = 'x'\noptional = {flag}\n");
    for (typed, meant) in [("tru", "true"), ("yrue", "true"), ("'flse'", "false")] {
        let repaired = (0..2).fold(plan("tree", typed), |text, _| fixed(&text, &check("p.toml", &text)));
        assert_eq!(repaired, plan("\"tree\"", meant));
    }
    let text = plan("'p'", "'untrue'");
    assert_eq!(fixed(&text, &check("p.toml", &text)), text);
}

#[test]
fn a_typo_is_repaired_beside_the_right_spelling() {
    let plan = "name = 'p'\nsteps = [{ name = 'context', prompt = 'x' }, { name = 'a', prompt = '{{context}}' }]\n\
        [schemas.one]\ntype = 'string'\n[schemas.two]\ntype = 'string'\n";
    for (right, typo) in [("{{context", "{{conext"), ("[schemas.two", "[schemmas.two")] {
        let text = plan.replace(right, typo);
        assert_eq!(fixed(&text, &check("p.toml", &text)), plan);
    }
}

#[test]
fn a_declaration_is_never_renamed() {
    let text = "name: p\nsteps: [{name: reveiw, prompt: x}, {name: a, prompt: '{{review}} {{review}}'}]";
    let compilation = check("p.yaml", text);
    assert_eq!(codes(&compilation), ["unknown-name"; 2]);
    assert_eq!(compilation.sources.text(compilation.findings[0].related[0].0), Some("reveiw"));
    assert_eq!(fixed(text, &compilation), text.replace("review", "reveiw"));

    // The read is not redirected to the host fact `CONTEXT` either.
    let text = "name: p\nsteps: [{name: cnotext, prompt: x}, {name: a, prompt: '{{context}}'}]";
    assert_eq!(fixed(text, &check("p.yaml", text)), text);
}

#[test]
fn json_and_sarif_tell_fixes_from_suggestions() {
    let text = "name: p\nsteps: [{name: review1, prompt: x}, {name: a, prompt: '{{reveiw1}} {{review2}}'}]";
    let Compilation { findings, sources, .. } = check("p.yaml", text);
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let lines: Vec<_> = render::json(&findings, &sources).lines().map(parse).collect();
    assert_eq!([&lines[0]["fixes"][0]["text"], &lines[1]["suggestions"][0]["text"]], ["review1"; 2]);
    assert!(lines[0]["suggestions"].is_null() && lines[1]["fixes"][0].is_null());
    let mut sarif = render::Sarif::default();
    sarif.add(&findings, &sources);
    let results = &parse(&sarif.finish())["runs"][0]["results"];
    assert_eq!([0, 1].map(|index| &results[index]["fixes"][0]["properties"]["applicability"]), ["safe", "suggestion"]);
}

/// Swaps, drops, doubles or mistypes one letter. Successive numbers go through the kinds and the positions.
fn mistyped(word: &str, number: usize) -> String {
    let (mut letters, at) = (word.as_bytes().to_vec(), number / 4 % word.len());
    match number % 4 {
        0 => letters.swap(at.max(1) - 1, at.max(1)),
        1 => drop(letters.remove(at)),
        2 => letters.insert(at, letters[at]),
        _ => letters[at] = b'a' + (letters[at] % 26),
    }
    String::from_utf8(letters).unwrap()
}

#[test]
fn nearly_all_typos_in_the_built_in_plans_are_repaired() {
    // Asking the prover again after each of hundreds of repairs would take minutes.
    let statements = [Code::AssertionFails, Code::AssertionUnproved];
    let warnings = [Code::ConstantCondition, Code::UnreachableStep, Code::DeadEdge, Code::FailsOpen, Code::StaleCheck];
    let options = Options { allow: [&statements[..], &warnings].concat(), ..Options::default() };
    let plans: Vec<_> = planc_stdlib::PLANS.iter().map(|plan| (plan.name, plan.text)).collect();
    let files: String = plans.iter().map(|(name, text)| format!("\n--- {name}.toml\n{text}")).collect();
    let compile = |text: &str| check_with("plan.toml", &format!("{text}{files}"), &options);
    let has_errors =
        |compilation: &Compilation| compilation.findings.iter().any(|found| found.severity == Severity::Error);
    let words =
        regex::Regex::new(r#"(?m)(?:^ *|[{,] |\{\{|[a-z\]]\.|= "|\[\[)([a-z_]{4,})(?: +=|\}\}|"$|\]\])"#).unwrap();
    let (mut caught, mut missed) = (0, Vec::new());
    for (name, plan) in &plans {
        assert!(!has_errors(&compile(plan)), "{name}");
        for (number, word) in words.captures_iter(plan).filter_map(|found| found.get(1)).enumerate() {
            let typo = mistyped(word.as_str(), number);
            let text = [&plan[..word.start()], &typo, &plan[word.end()..]].concat();
            if has_errors(&compile(&text)) {
                caught += 1;
                if has_errors(&check_after_fixes_with("plan.toml", &format!("{text}{files}"), &options)) {
                    missed.push(format!("{typo} for {}", word.as_str()));
                }
            }
        }
    }
    assert!(caught > 400 && missed.len() * 20 <= caught, "{} of {caught} are not repaired: {missed:?}", missed.len());
}
