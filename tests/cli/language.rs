//! Tests what each language construct does at run time.

use crate::sandbox::Sandbox;

/// Each file in `fixtures/language` contains a plan, a line `---`, and the plan's test cases.
#[test]
fn every_construct_runs_as_the_manual_says() {
    let sandbox = Sandbox::new();
    let mut cases = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/language")).unwrap() {
        let path = entry.unwrap().path();
        let (name, text) = (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let (plan, test) = text.split_once("\n---\n").unwrap();
        sandbox.write(format!("{name}.yaml"), plan);
        sandbox.write(format!("{name}.test.yaml"), format!("plan: {name}.yaml\n{test}"));
        cases += test.matches("\n  - name:").count();
    }
    let ran = sandbox.planc(&["test", "--update"]).exits(0);
    assert!(ran.stdout.contains(&format!("{cases} passed, 0 failed")), "{}", ran.stdout);
}

const SURVEY: &str = r#"name = "survey"
output = "sum"

[[steps]]
name   = "code"
agent  = "explore"
prompt = "Find the code for {{input}}"

[[steps]]
name   = "docs"
agent  = "explore"
prompt = "Find the docs for {{input}}"

[[steps]]
name    = "sound"
agent   = "judge"
schema  = "verdict"
votes   = 3
accept  = "pass"
retries = 1
prompt  = "Is this sound? {{code}}"

[[steps]]
name   = "sum"
agent  = "builder"
if     = "sound.accepted"
prompt = "Update {{docs}}"
"#;

fn emit(plan: &str, flags: &[&str]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("survey.toml", plan);
    sandbox.planc(&[&["compile", "survey.toml", "--emit"], flags].concat()).exits(0).stdout
}

#[test]
fn the_ir_and_the_bytecode_listings_match_their_snapshots() {
    insta::assert_snapshot!("ir", emit(SURVEY, &["ir"]));
    insta::assert_snapshot!("bytecode", emit(SURVEY, &["bytecode"]));
}

#[test]
fn a_plan_whose_failure_is_tolerated_starts_no_step_early() {
    let sandbox = Sandbox::new();
    sandbox.write("survey.toml", SURVEY);
    for (setting, is_tolerated) in
        [("optional: false", false), ("optional: true", true), ("min_success: 1", true), ("retries: 1", true)]
    {
        let block = format!("{{ name: all, each: 2, {setting}, run: [{{ name: one, use: survey.toml }}] }}");
        sandbox.write("outer.yaml", format!("name: outer\nsteps: [{block}]"));
        let summary = sandbox.planc(&["compile", "outer.yaml", "--emit", "summary", "--optimize"]).exits(0).stdout;
        assert_eq!(summary.contains("beside `docs`"), !is_tolerated, "{setting}: {summary}");
    }
}

#[test]
fn the_summary_says_what_was_optimized_and_why() {
    let optimized = |plan: &str| emit(plan, &["summary", "--optimize"]).split_once("Optimized\n").unwrap().1.to_owned();
    let (moved, settled) = (
        "  `code`, `sound` beside `docs`: they are read-only and do not depend on each other\n",
        "  `sound` stops at 2 of 3 votes if they settle it: no single vote is read\n",
    );
    assert_eq!(optimized(SURVEY), format!("{moved}{settled}"));
    assert_eq!(optimized(&SURVEY.replace("Update {{docs}}", "{{docs}} {{sound.votes}}")), moved);
    assert_eq!(optimized(&SURVEY.replace("\"docs\"\nagent  = \"explore\"", "\"docs\"\nagent  = \"builder\"")), settled);
}
