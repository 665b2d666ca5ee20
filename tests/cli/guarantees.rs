//! Tests that the guarantee of each built-in plan is proved, and that the proof depends on each of its guards.

use planc_stdlib::PLANS;
use toml::{Table, Value};

use crate::sandbox::Sandbox;

/// Conditions that take the place of a removed guard. They are not constants, so that no step becomes unreachable.
const NEARLY_ALWAYS: &str = "input != 'never'";
const NEARLY_NEVER: &str = "input == 'never'";

/// The conditions on which no guarantee depends, each with its plan and its purpose.
const NOT_GUARDS: &[(&str, &str, &str)] = &[
    ("auto", "spec: if", "chooses between plans that do not edit"),
    ("auto", "review: if", "chooses between plans that do not edit"),
    ("auto", "secure: if", "chooses between plans that do not edit"),
    ("auto", "research: if", "chooses between plans that do not edit"),
    ("build", "no_spec: if", "saves the calls for an empty spec"),
    ("build", "parts: if", "chooses how to build, and the result is tested and reviewed either way"),
    ("build", "parts: merge", "chooses how to build, and the result is tested and reviewed either way"),
    ("build", "implement: if", "saves a call when every to-do has been merged"),
    ("build", "green: break", "saves calls, and `unfinished` decides"),
    ("build", "accepted: break", "saves calls, and `unfinished` decides"),
    ("build", "fix: if", "saves a fix that nothing would test"),
    ("build", "rework: if", "saves a rework that nothing would review"),
    ("develop", "tests: if", "lets the plan start without a test command"),
    ("develop", "done: break", "saves calls, and `unaccepted` decides"),
    ("develop", "rework: if", "saves a rework that nothing would review"),
    ("race", "tests: if", "lets the plan start without a test command"),
    ("spec", "research: exit_when", "saves a round of research"),
];

/// A copy of a table that lacks one guard, with a description of that guard.
type Mutant = (String, Table);

/// Returns the guards of one table, each with the key and the value that remove it.
fn removals(table: &Table) -> Vec<(String, &str, Option<Value>)> {
    let mut found = Vec::new();
    for (key, value) in table {
        let mut remove = |replacement: Option<Value>| found.push((key.clone(), key.as_str(), replacement));
        match (key.as_str(), value) {
            ("if", Value::String(condition)) if table.contains_key("stop") => {
                remove(Some(NEARLY_NEVER.into()));
                // Each alternative is a guard of its own.
                for part in condition.split(" || ").filter(|part| part != condition) {
                    let rest: Vec<_> = condition.split(" || ").filter(|other| *other != part).collect();
                    found.push((format!("if {part}"), key, Some(rest.join(" || ").into())));
                }
            }
            ("merge", Value::String(rule)) if rule == "pick" => {}
            ("if" | "merge", _) => remove(None),
            ("break" | "exit_when" | "when", _) => remove(Some(NEARLY_ALWAYS.into())),
            ("stop" | "required" | "strict", Value::Boolean(true)) => remove(Some(false.into())),
            _ => {}
        }
    }
    found
}

/// Returns a mutant for each guard in the table, at any depth. `owner` names the step or the edge around it.
fn mutants(table: &Table, owner: &str) -> Vec<Mutant> {
    let owner = table.get("name").or(table.get("from")).and_then(Value::as_str).unwrap_or(owner);
    let with = |key: &str, value: Option<Value>| {
        let mut copy = table.clone();
        match value {
            Some(value) => copy.insert(key.into(), value),
            None => copy.remove(key),
        };
        copy
    };
    let own = removals(table).into_iter().map(|(guard, key, value)| (format!("{owner}: {guard}"), with(key, value)));
    let mut all: Vec<_> = own.collect();
    for (key, value) in table {
        all.extend(mutants_within(value, owner).into_iter().map(|(guard, value)| (guard, with(key, Some(value)))));
    }
    all
}

fn mutants_within(value: &Value, owner: &str) -> Vec<(String, Value)> {
    match value {
        Value::Table(table) => mutants(table, owner).into_iter().map(|(guard, table)| (guard, table.into())).collect(),
        Value::Array(elements) => {
            let mut all = Vec::new();
            for (index, element) in elements.iter().enumerate() {
                for (guard, mutant) in mutants_within(element, owner) {
                    let mut copy = elements.clone();
                    copy[index] = mutant;
                    all.push((guard, copy.into()));
                }
            }
            all
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_plan_has_a_proved_guarantee() {
    let sandbox = Sandbox::new();
    for plan in PLANS {
        let summary = sandbox.planc(&["compile", plan.name, "--deny-warnings", "--emit", "summary"]).exits(0).stdout;
        assert!(summary.contains("\nProved\n") && !summary.contains("never"), "{summary}");
    }
}

#[test]
fn removing_any_guard_makes_the_proof_fail() {
    let sandbox = Sandbox::new();
    let mut survivors = Vec::new();
    for plan in PLANS {
        for (guard, mutant) in mutants(&plan.text.parse().unwrap(), plan.name) {
            sandbox.write("mutant.json", serde_json::to_string(&mutant).unwrap());
            let findings = sandbox.planc(&["compile", "mutant.json", "--format", "json"]).stdout;
            if !findings.contains(r#""code":"assertion-fails""#) {
                survivors.push(format!("{}, {guard}", plan.name));
            }
        }
    }
    let mut listed: Vec<_> = NOT_GUARDS.iter().map(|(plan, guard, _)| format!("{plan}, {guard}")).collect();
    survivors.sort();
    listed.sort();
    assert_eq!(survivors, listed);
}

#[test]
fn a_built_in_plan_can_be_used_beside_a_step_that_edits() {
    let sandbox = Sandbox::new();
    let plan = |ensures: &str| {
        let block = "{ name = 'check', use = 'review' }, { name = 'format', command = 'cargo fmt' }";
        format!("name = 'both'\nensures = '{ensures}'\nsteps = [{{ name = 'both', parallel = true, run = [{block}] }}]")
    };
    sandbox.write("both.toml", plan(r#"check.decision != "block""#));
    sandbox.planc(&["compile", "both.toml"]).exits(0);
    sandbox.planc(&["run", "both.toml", "--simulate", "--input", "Add a cache"]).exits(0);
    sandbox.write("both.toml", plan("fresh(check)"));
    sandbox.planc(&["compile", "both.toml"]).exits(1).says("assertion-fails");
}

#[test]
fn a_reviewer_with_a_shell_leaves_a_built_in_plan_without_its_proof() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home().join(".claude/agents/review.md"), "---\ntools: Read, Bash\n---\nReview.\n");
    let summary = sandbox.planc(&["compile", "develop", "--emit", "summary"]).exits(0).stdout;
    assert!(!summary.contains("Proved"), "{summary}");
    sandbox.planc(&["run", "develop", "--simulate", "--input", "Add a cache"]).exits(0);
}
