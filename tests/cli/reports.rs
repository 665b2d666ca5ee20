//! Tests `show --html` and `show --format otlp`.

use serde_json::Value;

use crate::sandbox::Sandbox;

const MARKUP: &str = "</script><!--<script><img src=x onerror=alert(1)>{picture}";

/// `slow` cannot finish before `quick`, so the critical path is deterministic. The brackets keep the pattern from
/// matching itself in the journal's copy of the plan.
const PLAN: &str = r#"
name: "<b>&plan"
steps:
  - name: both
    parallel: true
    run:
      - { name: quick, command: "true" }
      - { name: slow, command: 'until grep -q "finis[h].*both/quick" "$PLANC_HOME"/runs/*/journal.jsonl; do sleep 0.05; done; sleep 0.01; exit 3' }
  - { name: skipped, if: slow.pass, prompt: never }
  - { name: "<i>", agent: review, prompt: "{{input}}" }
"#;

fn finished_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", PLAN);
    let agent = r#"cat; echo '{"cost": 0.25, "input_tokens": 7}' > "$PLANC_USAGE""#;
    sandbox.planc(&["run", "plan.yaml", "--input", MARKUP, "--agent-command", agent]).exits(0);
    sandbox
}

fn page_data(page: &str) -> Value {
    let data = page.split("type=\"application/json\">").nth(1).unwrap().split("</script>").next().unwrap();
    serde_json::from_str(data).unwrap()
}

#[test]
fn the_page_embeds_the_run_as_data_and_its_route_as_a_diagram() {
    let sandbox = finished_run();
    sandbox.planc(&["show", "last", "--html", "run.html"]).exits(0);
    let page = sandbox.read("run.html");
    assert!(["<img", "<b>", "<i>", "<!--", "https:"].iter().all(|markup| !page.contains(markup)));
    let data = page_data(&page);
    let rows = data["rows"].as_array().unwrap();
    let shown: Vec<_> =
        rows.iter().map(|row| format!("{} {} {}", row["address"], row["critical"], row["cost"])).collect();
    assert_eq!(shown, [r#""both/quick" false """#, r#""both/slow" true """#, r#""<i>" true "$0.25""#]);
    assert_eq!(data["texts"][rows[2]["parts"][1][1].as_u64().unwrap() as usize], MARKUP);
    assert_eq!((page.matches(" idle\" data-step").count(), page.matches("class=\"arrow taken\"").count()), (1, 4));
}

#[test]
fn the_trace_is_one_tree_of_spans() {
    let sandbox = finished_run();
    let export = || sandbox.planc(&["show", "last", "--format", "otlp"]).exits(0).stdout;
    let trace: Value = serde_json::from_str(&export()).unwrap();
    let spans = trace["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    let mut tree = Vec::new();
    for span in &spans[1..] {
        let parent = spans.iter().find(|parent| parent["spanId"] == span["parentSpanId"]).unwrap();
        assert!(time(parent, "startTimeUnixNano") <= time(span, "startTimeUnixNano"));
        assert!(time(parent, "endTimeUnixNano") >= time(span, "endTimeUnixNano"));
        tree.push(format!("{} in {} {}", span["name"], parent["name"], span["status"]["code"]).replace('"', ""));
    }
    assert_eq!(
        tree,
        ["both in <b>&plan null", "quick in both null", "slow in both 2", "invoke_agent review in <b>&plan null"]
    );
    let failed = spans[3]["attributes"].as_array().unwrap().iter().find(|one| one["key"] == "error.type").unwrap();
    assert_eq!(failed["value"]["stringValue"], "command_failed");
    let attribute =
        |key: &str| spans[4]["attributes"].as_array().unwrap().iter().find(|one| one["key"] == key).unwrap();
    assert_eq!(attribute("gen_ai.usage.input_tokens")["value"]["intValue"], "7");
    assert_eq!(attribute("planc.step")["value"]["stringValue"], "<i>");
    assert_eq!(attribute("planc.reply")["value"]["stringValue"], MARKUP);
    assert_eq!(export(), export());
}

/// Returns the summary of each block of the last run's page.
fn summaries(sandbox: &Sandbox) -> Vec<String> {
    let data = page_data(&sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout);
    let summary = |block: &Value| {
        let phrases = block["summary"].as_array().unwrap().iter().map(|phrase| phrase[1].as_str().unwrap());
        format!("{}: {}", block["name"].as_str().unwrap(), phrases.collect::<Vec<_>>().join("; "))
    };
    data["blocks"].as_array().unwrap().iter().map(summary).collect()
}

#[test]
fn the_page_says_what_became_of_each_item() {
    let not_b = "{ name: t, command: [test, '{{x}}', '!=', b] }";
    let cases = [
        (1, format!("run: [{not_b}]"), vec!["all: 2 done; 1 failed: b"]),
        (1, format!("fail_fast: true, run: [{not_b}]"), vec!["all: 1 done; 1 failed: b; 1 did not start: c"]),
        (0, format!("isolation: worktree, merge: t.pass, run: [{not_b}]"), vec!["all: 2 merged; 1 not merged: b"]),
        (3, "run: [{ name: q, if: x == 'b', ask: Why }]".into(), vec!["all: 2 done; 1 waiting: b"]),
        (
            0,
            format!("min_success: 1, run: [{{ name: inner, each: [y], as: z, run: [{not_b}] }}]"),
            vec!["all: 2 done; 1 failed: b", "all/inner: 2 done; 1 failed: b, y"],
        ),
    ];
    for (exit, keys, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("plan.yaml", format!("name: p\nsteps: [{{ name: all, each: [a, b, c], as: x, {keys} }}]"));
        for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
            sandbox.git(args);
        }
        sandbox.planc(&["run", "plan.yaml", "--concurrency", "1"]).exits(exit);
        assert_eq!(summaries(&sandbox), expected, "{keys}");
    }
}

#[test]
fn an_item_that_a_resume_repaired_passed_on_a_retry() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.yaml",
        "name: p\nsteps: [{ name: all, each: [a, b], as: x, run: [{ name: t, command: [ls, '{{x}}'] }] }]",
    );
    sandbox.write("a", "");
    sandbox.planc(&["run", "plan.yaml"]).exits(1);
    sandbox.write("b", "");
    sandbox.planc(&["resume", "last"]).exits(0);
    assert_eq!(summaries(&sandbox), ["all: 2 done (1 on a retry)"]);
}
