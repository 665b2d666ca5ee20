//! Tests the names that an `each`, `finally` and `ensures` define.

use serde_json::json;

use crate::lsp::editor::Editor;

const PLAN: &str = r#"name = "p"
output = { done = "len(tasks)" }
ensures = "output.done >= 0"
untrusted = ["list"]

[[steps]]
name = "list"
value = [{ id = 1, needs = [], parts = [1, 2] }]

[[steps]]
name = "tasks"
each = "list"
as = "task"
id = "task.id"
after = "task.needs"

[[steps.run]]
name = "parts"
each = "task.parts"
run = [{ name = "do", prompt = "{{task.id}} {{item}} {{item_index}} {{deps}}" }]

[[finally]]
name = "log"
command = ["echo", "{{run.status}} {{tasks}}"]

[[finally]]
name = "tell"
command = ["echo", "{{log}}"]
"#;

/// Opens the plan with the cursor at the place that `marked` quotes.
fn at(marked: &str) -> Editor {
    let plain = marked.replace('‸', "");
    assert!(PLAN.contains(&plain));
    Editor::open("p.toml", &PLAN.replacen(&plain, marked, 1))
}

#[test]
fn completion_offers_the_names_of_each_place() {
    for (cursor, offered, withheld) in [
        ("{{‸item}}", "task item item_index deps list", "run log output"),
        ("after = \"‸task", "task item item_index list", "deps prev parts"),
        ("{{task.‸id", "id needs parts", "task"),
        ("{{‸log}}", "run log tasks list", "task tell do"),
        ("{{run.‸status", "status error cost id", "run"),
        ("len(‸tasks", "tasks list", "output run log"),
        ("ensures = \"‸output", "output tasks", "run log"),
        ("output.‸done", "done", "tasks"),
    ] {
        let items = at(cursor).ask("completion", json!({})).unwrap();
        let has = |name: &str| items.as_array().unwrap().iter().any(|item| item["label"] == name);
        assert!(offered.split(' ').all(has) && !withheld.split(' ').any(has), "{cursor}: {items}");
    }
}

#[test]
fn hover() {
    let cursors = ["as = \"ta‸sk", "{{ta‸sk", "{{item_‸index", "{{de‸ps", "{{run.sta‸tus", "{{l‸og", "\"out‸put.done"];
    let hovers = cursors.map(|cursor| {
        let hover = at(cursor).ask("hover", json!({})).unwrap();
        format!("== {cursor}\n{}\n", hover["contents"]["value"].as_str().unwrap_or("nothing"))
    });
    insta::assert_snapshot!(hovers.concat());
}

#[test]
fn definition() {
    for (cursor, wanted) in
        [("{{ta‸sk", "13:task"), ("{{it‸em}}", "18:parts"), ("{{de‸ps", "11:tasks"), ("{{l‸og", "23:log")]
    {
        let mut editor = at(cursor);
        let found = editor.ask("definition", json!({})).unwrap();
        assert_eq!(editor.marked(&found[0]["range"]), wanted, "{cursor}");
    }
}

#[test]
fn rename_changes_every_occurrence() {
    for (cursor, count) in [("{{ta‸sk", 5), ("name = \"ta‸sks", 3), ("each = \"li‸st", 3), ("{{l‸og", 2)] {
        let mut editor = at(cursor);
        let edit = editor.ask("rename", json!({ "newName": "renamed" })).unwrap();
        let (before, renamed) = (editor.findings().unwrap().len(), editor.applied(&edit));
        assert_eq!(renamed.matches("renamed").count(), count, "{renamed}");
        editor.retype(&renamed);
        assert_eq!(editor.findings().unwrap().len(), before);
    }
    for (cursor, name) in [("{{ta‸sk", "list"), ("{{ta‸sk", "item_index"), ("{{l‸og", "task"), ("{{l‸og", "run")]
    {
        assert!(at(cursor).ask("rename", json!({ "newName": name })).unwrap_err().contains("already means"));
    }
}

#[test]
fn the_outline_ends_with_finally() {
    let symbols = at("{{l‸og").ask("documentSymbol", json!({})).unwrap();
    assert_eq!((&symbols[2]["name"], &symbols[2]["children"][1]["name"]), (&json!("finally"), &json!("tell")));
}
