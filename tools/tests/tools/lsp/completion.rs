//! Tests of completion on lines that are partly typed.

use serde_json::{Value, json};

use crate::lsp::editor::Editor;

fn items(name: &str, text: &str) -> (Editor, Vec<Value>) {
    let mut editor = Editor::open(name, text);
    let items = editor.ask("completion", json!({})).unwrap().as_array().cloned().unwrap_or_default();
    (editor, items)
}

/// Lists the completions when each ending replaces `…` in the plan. Host facts are left out to keep the lists short.
fn offered(name: &str, plan: &str, endings: &[&str]) -> String {
    let one = |ending: &&str| {
        let (_, items) = items(name, &plan.replace('…', ending));
        let labels = items.iter().map(|item| item["label"].as_str().unwrap());
        let labels: Vec<_> = labels
            .filter(|label| !planc_compiler::analysis::scope::FACTS.contains(label) && !label.ends_with("_DIR"))
            .collect();
        format!("{}\n    {}\n", ending.replace('\n', "⏎"), labels.join(" "))
    };
    endings.iter().map(one).collect()
}

const STEPS: &str = r#"name = "p"
args = { depth = "number" }

[[steps]]
name = "scan"
prompt = "{{input}}"
schema = { type = "object", properties = { bugs = { type = "array", items = { type = "object", properties = { file = { type = "string" }, place = { type = "object", properties = { line = { type = "integer" } } } } } } } }

[[steps]]
name = "now"
…

[[steps]]
name = "later"
prompt = "{{now}}"
"#;

#[test]
fn in_toml() {
    let offered = offered(
        "p.toml",
        STEPS,
        &[
            "‸",
            "prompt = 'x'\nre‸",
            "loop = true\nexit_when = { ‸",
            "loop = true\n[[steps.‸",
            "prompt = 'x'\n[[‸",
            "prompt = 'x'\nsession = ‸",
            "prompt = 'x'\nsession = { of = \"‸\" }",
            "prompt = 'x'\noptional = ‸",
            "prompt = 'x'\nrole = \"‸",
            "prompt = 'x'\nschema = \"v‸\"",
            "prompt = \"Plain te‸xt.\"",
            "prompt = \"{{input}} and ‸\"",
            "prompt = \"é {{‸",
            "prompt = \"\"\"\nLook:\n{{ sc‸}}\n\"\"\"",
            "prompt = \"{{args.‸}}\"",
            "prompt = \"{{scan.‸",
            "prompt = \"{{scan.bugs.‸",
            "prompt = \"{{scan.bugs[*].‸",
            "prompt = \"{{scan.bugs[?‸",
            "prompt = \"{{scan.bugs[?file != 'x' && place.‸]}}\"",
            "prompt = 'x'\nif = \"len(scan.bugs[0].‸",
            "each = \"scan.bugs\"\nrun = [{ name = \"a\", prompt = \"x\" }, { name = \"b\", prompt = \"{{‸\" }]",
            "each = \"scan.bugs\"\n[[steps.run]]\nname = \"a\"\nprompt = \"{{item.‸",
            "loop = true\nexit_when = \"‸\"\n[[steps.run]]\nname = \"test\"\ncommand = \"make\"",
            "loop = true\nexit_when = \"test.‸\"\n[[steps.run]]\nname = \"test\"\ncommand = \"make\"",
            "prompt = 'x'\n[[edges]]\nfrom = \"scan\"\nto = \"‸",
            "prompt = 'x' # ‸",
        ],
    );
    insta::assert_snapshot!(offered);
}

const TASKS: &str = "kind: workflow
tasks:
  - { type: parallel, id: checks, agent: review, schema: verdict, prompt: '{input}' }
  - …
  - { type: task, id: later, agent: judge, prompt: x }
";

#[test]
fn in_yaml() {
    let offered = offered(
        "p.yaml",
        TASKS,
        &[
            "‸",
            "type: ‸",
            "type: gate\n    gate: ‸",
            "type: gate\n    gate: check\n    ‸",
            "type: task\n    agent: builder\n    pro‸",
            "{ type: loop, ‸",
            "type: task\n    agent: builder\n    prompt: {‸",
            "type: task\n    agent: builder\n    prompt: |\n      Mend {checks.‸",
            "type: task\n    agent: builder\n    prompt: x\n    condition: '!checks.‸",
            "type: task\n    broken\n    agent: builder\n    prompt: \"{‸}\"",
        ],
    );
    insta::assert_snapshot!(offered);
}

const PHASES: &str = r#"{
  "name": "p",
  "phases": [
    { "title": "Review", "agents": [{ "label": "a", "prompt": "x", "schema": "verdict" }] },
    { "title": "Check", "each": "Review[*]", "stages": [{
      "label": "b",
      …
    }] }
  ]
}"#;

#[test]
fn in_json() {
    let offered = offered(
        "p.json",
        PHASES,
        &[
            "‸",
            "\"pro‸",
            "\"‸\"\n      \"prompt\": \"x\"",
            "\"effort\": ‸",
            "\"prompt\": \"{{‸",
            "\"prompt\": \"\\n{{item.‸}}\"",
        ],
    );
    insta::assert_snapshot!(offered);
}

#[test]
fn a_completion_replaces_the_word_and_adds_missing_quotes() {
    for (typed, label, wanted) in [
        ("prompt = \"🙂{{sc‸x}}\"", "scan", "prompt = \"🙂{{scan}}\""),
        ("prompt = \"a\\n{{scan.‸}}\"", "bugs", "prompt = \"a\\n{{scan.bugs}}\""),
        ("prompt = 'x'\nsession = co‸", "continue", "prompt = 'x'\nsession = \"continue\""),
        ("prompt = 'x'\noptional = ‸", "true", "prompt = 'x'\noptional = true"),
    ] {
        let (editor, items) = items("p.toml", &STEPS.replace('…', typed));
        let item = items.iter().find(|item| item["label"] == label).unwrap();
        assert_eq!(editor.edited(&[item["textEdit"].clone()]), STEPS.replace('…', wanted));
    }
}
