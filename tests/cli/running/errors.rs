//! Tests `errors(step)`.

use serde_json::json;

use super::*;

/// Runs a plan with an agent that fails if its prompt contains `bad`.
fn run(plan: &str) -> (Sandbox, CommandOutput) {
    let sandbox = project(&format!("name = \"errors\"\n{plan}"));
    sandbox.script("agent", r#"case "$(cat)" in *bad*) echo broke >&2; exit 1;; *) echo fine;; esac"#);
    let output = sandbox.run_plan(&["--optimize"]);
    (sandbox, output)
}

fn result_of(plan: &str) -> Json {
    serde_json::from_str(&run(plan).1.exits(0).stdout).unwrap()
}

#[test]
fn the_failures_of_a_block_have_their_innermost_items_in_the_order_of_the_plan() {
    let errors = result_of(
        r#"output = "errors(batches)"
steps = [
  { name = "before", agent = "explore", prompt = "bad", optional = true },
  { name = "lists", value = [["'bad 1'", "'ok'"], ["'ok'", "'bad 2'"]] },
  { name = "batches", each = "lists", run = [
    { name = "files", each = "item", min_success = 1, run = [{ name = "port", agent = "explore", prompt = "{{item}}" }] },
  ] },
  { name = "after", agent = "explore", prompt = "bad", optional = true },
]"#,
    );
    let errors = errors.as_array().unwrap();
    let places: Vec<_> = errors.iter().map(|error| json!([error["step"], error["item"]])).collect();
    assert_eq!(places, [json!(["port", "bad 1"]), json!(["port", "bad 2"])]);
    assert!(errors.iter().all(|error| error["message"].as_str().unwrap().contains("broke")));
}

#[test]
fn only_the_latest_visit_counts() {
    let counts = result_of(
        r#"output = { step = "len(errors(try))", block = "len(errors(again))", items = "errors(again)[0].item" }
steps = [{ name = "again", loop = true, max_iterations = 3, exit_when = "iteration == 3", run = [
  { name = "try", agent = "explore", prompt = "bad", optional = true },
] }]"#,
    );
    assert_eq!(counts, json!({"step": 1, "block": 3, "items": null}));
}

#[test]
fn a_member_of_a_parallel_has_the_failure_that_its_block_absorbed() {
    let counts = result_of(
        r#"output = { one = "len(errors(one))", two = "len(errors(two))", many = "len(errors(many))" }
steps = [{ name = "all", parallel = true, min_success = 1, run = [
  { name = "one", agent = "explore", prompt = "bad" },
  { name = "two", agent = "explore", prompt = "ok" },
  { name = "many", agent = "explore", prompt = "bad", count = 3 },
] }]"#,
    );
    assert_eq!(counts, json!({"one": 1, "two": 0, "many": 3}));
}

#[test]
fn an_item_sees_only_its_own_failures_and_its_retries_count_once() {
    let counts = result_of(
        r#"steps = [
  { name = "names", value = ["'bad'", "'ok'"] },
  { name = "all", each = "names", run = [
    { name = "try", agent = "explore", prompt = "{{item}}", optional = true, retries = 2 },
    { name = "count", value = "len(errors(try))" },
  ] },
]"#,
    );
    assert_eq!(counts, json!([1, 0]));
}

#[test]
fn finally_sees_the_failed_items_of_the_block_that_failed_the_run() {
    let (sandbox, output) = run(r#"steps = [
  { name = "names", value = ["'bad 1'", "'ok'", "'bad 2'"] },
  { name = "all", each = "names", run = [{ name = "try", agent = "explore", prompt = "{{item}}" }] },
  { name = "never", agent = "explore", prompt = "{{all}}" },
]
finally = [{ name = "log", command = "cat > log", stdin = "{{errors(all)[*].item}} {{errors(never)}} {{all}}" }]"#);
    output.exits(1);
    assert_eq!(sandbox.read("log"), r#"["bad 1","bad 2"] [] [null,"fine",null]"#);
}
