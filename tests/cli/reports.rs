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
    let data = last_page(sandbox);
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

fn last_page(sandbox: &Sandbox) -> Value {
    page_data(&sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout)
}

fn figure(page: &Value, name: &str) -> Value {
    page["figures"].as_array().unwrap().iter().find(|figure| figure[0] == name).unwrap()[1].clone()
}

#[test]
fn nothing_that_a_run_writes_can_hide_a_part_of_its_diff() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: copy, command: 'cp ../new/* .' }]");
    for (file, word) in [("a", "BEGIN"), ("z", "END")] {
        sandbox.write(format!("../new/{file}"), format!("-----{word} PRIVATE KEY-----\n"));
    }
    sandbox.write("../new/m", "one \x1b]two\x07 \u{202e}three\rfour\n");
    sandbox.git(&["init", "-q"]);
    sandbox.planc(&["run", "plan.yaml"]).exits(0);
    let page = last_page(&sandbox);
    let files = page["change"]["files"].as_array().unwrap();
    assert_eq!(files.iter().map(|file| &file["path"]).collect::<Vec<_>>(), ["a", "m", "z"]);
    let text = page["texts"][files[1]["text"].as_u64().unwrap() as usize].as_str().unwrap();
    assert!(text.ends_with("+one ␛]two␇ \u{fffd}three␍four"), "{text}");
}

#[test]
fn a_fork_does_not_seem_to_pay_for_what_it_reuses() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: a, prompt: x }, { name: b, prompt: '{{a}}' }]");
    let agent = r#"cat; echo '{"cost": 0.25}' > "$PLANC_USAGE""#;
    sandbox.planc(&["run", "plan.yaml", "--agent-command", agent]).exits(0);
    sandbox.planc(&["resume", "last", "--from", "b"]).exits(0).says("$0.25 (+$0.25 reused)");
    assert_eq!(figure(&last_page(&sandbox), "Cost"), "$0.25 (+$0.25 reused)");
    let trace = sandbox.planc(&["show", "last", "--format", "otlp"]).exits(0).stdout;
    for key in ["planc.cost_usd", "planc.reused_from", "planc.reused_cost_usd"] {
        assert_eq!(trace.matches(key).count(), 1, "{key}");
    }
}

#[test]
fn the_page_counts_calls_as_the_terminal_does() {
    let (sandbox, journal) =
        (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/everything.jsonl"));
    assert!(sandbox.planc(&["show", journal]).exits(0).stdout.contains(" 10 calls"));
    let page = page_data(&sandbox.planc(&["show", journal, "--html", "-"]).exits(0).stdout);
    assert_eq!(figure(&page, "Requests"), "18 (10 agent calls)");
}

#[test]
fn every_view_marks_a_run_in_which_no_agent_ran() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: a, prompt: x }]");
    sandbox.write("replies.toml", "[replies]\na = 'y'");
    let stdout = |args: &[&str]| sandbox.planc(args).exits(0).stdout;
    for (flags, word) in [
        (&["--agent-command", "cat"][..], ""),
        (&["--replies", "replies.toml"], "scripted"),
        (&["--simulate"], "simulated"),
    ] {
        stdout(&[&["run", "plan.yaml"], flags].concat());
        let mock = last_page(&sandbox)["mock"].to_string();
        for mark in ["scripted", "simulated"] {
            for command in [&["runs", "-n", "1"][..], &["show", "last"]] {
                let json: Value = serde_json::from_str(&stdout(&[command, &["--format", "json"]].concat())).unwrap();
                let marks = [json[mark].as_bool().unwrap(), stdout(command).contains(mark), mock.contains(mark)];
                assert_eq!(marks, [mark == word; 3], "{flags:?} {command:?}");
            }
        }
        assert_eq!(serde_json::from_str::<Value>(&stdout(&["stats", "--format", "json"])).unwrap()["runs"], 1);
    }
}

#[test]
fn the_page_of_a_killed_run_names_what_was_cut_off() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: a, prompt: x }, { name: b, prompt: '{{a}}' }]");
    sandbox.planc(&["run", "plan.yaml", "--agent-command", "cat"]).exits(0);
    let run = sandbox.runs().remove(0);
    let journal = sandbox.read(run.join("journal.jsonl"));
    sandbox.write(run.join("journal.jsonl"), &journal[..journal.rfind("{\"finish\"").unwrap()]);
    let page = last_page(&sandbox);
    let problem = &page["problems"][0];
    let text = &page["texts"][problem["text"].as_u64().unwrap() as usize];
    assert_eq!(text, "It cut off 1 request. The cost leaves out the calls that were in progress.\nb");
    assert_eq!(problem["row"], 1);
}

#[test]
fn a_run_that_was_undone_says_so_until_its_change_is_back() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: a, command: 'echo x > new' }]");
    sandbox.git(&["init", "-q"]);
    for (command, is_undone) in [(["run", "plan.yaml"], false), (["undo", "last"], true), (["apply", "last"], false)] {
        sandbox.planc(&command).exits(0);
        let views = [sandbox.planc(&["show", "last"]).stdout, last_page(&sandbox)["warnings"].to_string()];
        assert_eq!(views.map(|view| view.contains("undone; `planc apply ")), [is_undone; 2], "{command:?}");
    }
}

#[test]
fn json_escapes_every_control_character_and_keeps_its_value() {
    let (sandbox, reply) = (Sandbox::new(), "a\u{9b}2J\u{202e}\u{7f}é");
    sandbox.write("plan.yaml", "name: p\nsteps: [{ name: a, prompt: x }]");
    sandbox.write("reply", reply);
    let run = ["run", "plan.yaml", "--agent-command", "cat reply; exit 1", "--format", "jsonl"];
    for command in [&run[..], &["show", "last", "--format", "json"]] {
        let stdout = sandbox.planc(command).stdout;
        assert!(!stdout.contains(['\u{9b}', '\u{202e}', '\u{7f}']), "{stdout}");
        assert!(stdout.lines().any(|line| serde_json::from_str::<Value>(line).unwrap().to_string().contains(reply)));
    }
}
