//! Tests that every form of a run's result lists what the run absorbed.

use super::*;

const PLAN: &str = r#"name = "lenient"
output = "scout"

[[steps]]
name     = "scout"
agent    = "explore"
prompt   = "Look around"
optional = true

[[steps]]
name           = "mend"
loop           = true
max_iterations = 2
exit_when      = "test.pass"
on_exhausted   = "continue"
run            = [{ name = "test", command = "exit 3" }]
"#;

fn finished_run() -> (Sandbox, CommandOutput) {
    let sandbox = project(PLAN);
    sandbox.create_marker("fail-scout");
    let ran = sandbox.run_plan(&["--quiet", "--format", "jsonl"]).exits(0);
    (sandbox, ran)
}

#[test]
fn the_result_event_and_the_result_file_have_the_same_lists() {
    let (sandbox, ran) = finished_run();
    let event = json_lines(&ran.stdout).into_iter().find(|event| event["type"] == "result").unwrap();
    let addresses: Vec<_> = event["failures"].as_array().unwrap().iter().map(|failure| &failure["address"]).collect();
    assert_eq!(addresses, ["scout", "test", "test@2"]);
    assert_eq!(event["failures"][2], serde_json::json!({"step": "test", "address": "test@2", "message": "exit 3"}));
    assert_eq!(event["exhausted"], serde_json::json!([{"step": "mend", "address": "mend"}]));
    let file = std::fs::read_to_string(sandbox.last_journal().with_file_name("result.json")).unwrap();
    let file = &json_lines(&file)[0];
    assert_eq!((&file["failures"], &file["exhausted"]), (&event["failures"], &event["exhausted"]));
}

#[test]
fn every_view_of_the_run_names_its_failures_and_exhausted_loops() {
    let (sandbox, ran) = finished_run();
    let envelope = sandbox.planc(&["replay", "last", "--quiet", "--format", "envelope"]).exits(0).stdout;
    let shown = sandbox.planc(&["show", "last"]).exits(0).stdout;
    let shown = &shown[shown.find("absorbed failure").unwrap()..];
    insta::assert_snapshot!(sandbox.redact(&format!("{}\n{envelope}\n{shown}", ran.stderr)));
    sandbox.planc(&["show", "last", "--html", "report.html"]).exits(0);
    let page = std::fs::read_to_string(sandbox.project().join("report.html")).unwrap();
    assert!(page.contains(r#""title":"test@2""#) && page.contains("The loop mend used up its passes"));
}

#[test]
fn a_loop_that_fails_is_listed_at_its_own_address() {
    let sandbox = project(
        r#"name = "loops"
[[steps]]
name = "items"
each = [0, 1]
min_success = 1
run = [{ name = "inner", loop = true, max_iterations = 2, run = [{ break = "item == 0" }] }]

[[steps]]
name = "outer"
optional = true
loop = true
max_iterations = 2
exit_when = "test.pass"
run = [{ name = "test", command = "exit 3" }]
"#,
    );
    let ran = sandbox.run_plan(&["--quiet", "--format", "jsonl"]).exits(0);
    let event = json_lines(&ran.stdout).into_iter().find(|event| event["type"] == "result").unwrap();
    let addresses: Vec<_> = event["failures"].as_array().unwrap().iter().map(|failure| &failure["address"]).collect();
    assert_eq!(addresses, ["items[1]/inner", "test", "test@2", "outer"]);
}
