//! Tests of hover, go to definition, references, rename and the outline.

use serde_json::{Value, json};

use crate::lsp::editor::Editor;

const GRAPH: &str = r#"name = "p"
entry = "lint"
max_transitions = 9
args = { depth = { type = "number", default = 1 } }
schemas.bugs = { type = "array", items = { type = "object", required = ["lint"], properties = { lint = { type = "string", description = "Its *rule*" } } } }

[[steps]]
name = "lint"
command = "lint"

[[steps]]
name = "find"
agent = "review"
schema = "bugs"
prompt = "lint 🙂 said {{lint.output}}, {{args.depth}}"

[[steps]]
name = "edit"
each = "find[?lint != '']"
run = [{ name = "one", prompt = "{{item.lint}} {{lint}}" }]

[[edges]]
from = "lint"
to = "$end"
when = "lint.pass"

[[edges]]
from = "lint"
to = "find"

[[edges]]
from = "find"
to = "edit"

[[edges]]
from = "edit"
to = "lint"
"#;

/// Opens the plan with the cursor at the place that `marked` quotes.
fn at(marked: &str) -> Editor {
    let plain = marked.replace('‸', "");
    assert!(GRAPH.contains(&plain));
    Editor::open("p.toml", &GRAPH.replacen(&plain, marked, 1))
}

fn places(mut editor: Editor, feature: &str) -> Vec<String> {
    let found = editor.ask(feature, json!({ "context": { "includeDeclaration": false } })).unwrap();
    found.as_array().into_iter().flatten().map(|location| editor.marked(&location["range"])).collect()
}

#[test]
fn hover() {
    let cursors = [
        "{{li‸nt.output",
        "{{lint.out‸put",
        "{{it‸em",
        "{{item.li‸nt",
        "[?li‸nt",
        "args.de‸pth",
        "to = \"fi‸nd",
        "max_tra‸nsitions",
        "sa‸id",
    ];
    let hovers = cursors.map(|cursor| {
        let hover = at(cursor).ask("hover", json!({})).unwrap();
        format!("== {cursor}\n{}\n", hover["contents"]["value"].as_str().unwrap_or("nothing"))
    });
    insta::assert_snapshot!(hovers.concat());
}

#[test]
fn definition() {
    for (cursor, wanted) in [
        ("{{li‸nt.output", "8:lint"),
        ("{{lint.out‸put", "8:lint"),
        ("to = \"ed‸it", "18:edit"),
        ("{{it‸em", "18:edit"),
        ("args.de‸pth", "4:depth"),
        ("schema = \"bu‸gs", "5:bugs"),
    ] {
        assert_eq!(places(at(cursor), "definition"), [wanted], "{cursor}");
    }
}

#[test]
fn references_leave_out_fields_and_words_of_the_same_name() {
    let lines = [2, 15, 20, 23, 25, 28, 37].map(|line| format!("{line}:lint"));
    assert_eq!(places(at("name = \"li‸nt"), "references"), lines);
}

#[test]
fn rename_changes_every_occurrence_and_nothing_else() {
    let mut editor = at("when = \"li‸nt");
    let range = editor.ask("prepareRename", json!({})).unwrap();
    assert_eq!(editor.marked(&range), "25:lint");
    let edit = editor.ask("rename", json!({ "newName": "clippy" })).unwrap();
    let renamed = editor.applied(&edit);
    let kept: Vec<_> =
        renamed.lines().zip(1..).filter(|(line, _)| line.contains("lint")).map(|(_, number)| number).collect();
    assert_eq!((renamed.matches("clippy").count(), kept), (8, vec![5, 9, 15, 19, 20]));
    let before = editor.findings().unwrap().len();
    editor.retype(&renamed);
    assert_eq!(editor.findings().unwrap().len(), before);
}

#[test]
fn a_rename_that_would_change_the_meaning_is_refused() {
    let rename = |mut editor: Editor, name: &str| editor.ask("rename", json!({ "newName": name })).unwrap_err();
    for name in ["find", "input", "DATE"] {
        assert_eq!(rename(at("{{li‸nt"), name), format!("`{name}` already means something in this plan"));
    }
    assert!(rename(at("{{li‸nt"), "two words").starts_with("a name must start"));
    let tasks =
        "tasks:\n  - { type: task, agent: judge, prompt: x }\n  - { type: task, agent: plan, prompt: '{ju‸dge}' }\n";
    assert!(rename(Editor::open("p.yaml", tasks), "x").contains("give it an `id` first"));
    let broken = GRAPH.replace("lint.pass\"", "lint.pass").replace("to = \"lint", "to = \"li‸nt");
    assert!(rename(Editor::open("p.toml", &broken), "x").contains("fix its errors first"));
}

#[test]
fn a_name_in_a_filter_is_renamed_unless_it_may_be_a_field() {
    let rename = |filter: &str| {
        let plan = format!(
            "name: p\nargs: {{ level: string }}\nsteps:\n- {{ name: level, value: 1 }}\n\
             - {{ name: c, command: ls }}\n- {{ name: v, value: '{filter}' }}\n"
        );
        let mut editor = Editor::open("p.yaml", &plan);
        editor.ask("rename", json!({ "newName": "bar" })).map(|edit| editor.applied(&edit).matches("bar").count())
    };
    assert_eq!(rename("c.lines[?le‸vel > 0]"), Ok(2));
    assert_eq!(rename("c.json[?size > args.le‸vel]"), Ok(2));
    let refusal = rename("len(c.json[?size > level]) + le‸vel").unwrap_err();
    assert!(refusal.starts_with("in the filter on line 6, `level` may also be a field"), "{refusal}");
}

#[test]
fn the_outline_and_definitions_recover_from_a_broken_line() {
    fn outline(symbols: &Value) -> String {
        let one = |symbol: &Value| format!("{}[{}]", symbol["name"].as_str().unwrap(), outline(&symbol["children"]));
        symbols.as_array().unwrap().iter().map(one).collect()
    }
    let text = "name: p\nsteps:\n  - name: a\n    prompt: x\n    retr\n  - name: b\n    each: '2'\n    run:\n      - { name: c, prompt: '{{‸a}}' }\n";
    let mut editor = Editor::open("p.yaml", text);
    assert_eq!(outline(&editor.ask("documentSymbol", json!({})).unwrap()), "a[]b[c[]]");
    assert_eq!(places(editor, "definition"), ["3:a"]);
}
