//! Tests of the editor's features inside expressions, tags and loops.

use serde_json::json;

use crate::lsp::editor::Editor;

const PROMPT: &str = r#"{% for bug in bugs + args["more"] %}{% if has(bug.file) %}{{ split(bug.file, '/')[-1] }}{% endif %}
{% endfor %}{% for bugs in args.more %}{{bugs}}{% endfor %}{{ len(bugs) }}"#;

fn plan(prompt: &str) -> String {
    let head = "name = 'p'\nargs = { more = 'array' }\n[[steps]]\nname = 'bugs'\nvalue = [{ file = 'input' }]\n";
    format!("{head}[[steps]]\nname = 'fix'\nprompt = '''\n{prompt}\n'''\n")
}

/// Opens the plan with the cursor at the place that `marked` quotes.
fn at(marked: &str) -> Editor {
    Editor::open("p.toml", &plan(&PROMPT.replacen(&marked.replace('‸', ""), marked, 1)))
}

#[test]
fn completion_knows_tags_functions_and_the_variables_of_open_loops() {
    let offered = |prompt: &str| -> Vec<String> {
        let items = Editor::open("p.toml", &plan(prompt)).ask("completion", json!({})).unwrap();
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().into()).collect()
    };
    let offers = |prompt, label: &str| offered(prompt).contains(&label.into());
    assert!(offers("{% ‸", "endfor") && offers("{% if ‸", "has") && offers("{% for b in ‸", "bugs"));
    assert!(offers("{{ 1 + len(‸", "bugs") && offers("{% for b in bugs %}{{ ‸", "b"));
    assert!(!offers("{% for b in bugs %}{% endfor %}{{ ‸", "b"));
    assert_eq!(offered("{% for b in bugs %}{{ trim(b.‸"), ["file"]);
    assert_eq!(offered("{% for b in bugs %}{% if loop.‸ %}"), ["index", "index0", "first", "last", "length"]);
    assert_eq!(offered("{% for ‸"), [""; 0]);
}

#[test]
fn hover_describes_variables_functions_and_computed_values() {
    let hovers = ["for b‸ug in", "has(bug.fi‸le", "spl‸it", "[-‸1]", "bugs ‸+"].map(|cursor| {
        let hover = at(cursor).ask("hover", json!({})).unwrap();
        format!("== {cursor}\n{}\n", hover["contents"]["value"].as_str().unwrap())
    });
    insta::assert_snapshot!(hovers.concat());
}

#[test]
fn rename_respects_the_scope_of_a_loop() {
    let rename = |cursor, name: &str| {
        let mut editor = at(cursor);
        editor.ask("rename", json!({ "newName": name })).map(|edit| editor.applied(&edit))
    };
    assert_eq!(rename("has(b‸ug", "one"), Ok(plan(&PROMPT.replace("bug ", "one ").replace("bug.", "one."))));
    assert_eq!(rename("{{bu‸gs", "x"), Ok(plan(&PROMPT.replace("for bugs", "for x").replace("{{bugs", "{{x"))));
    assert_eq!(rename("args.mo‸re", "less"), Ok(plan(PROMPT).replace("more", "less")));
    let step = plan(&PROMPT.replace("in bugs", "in all").replace("(bugs", "(all")).replace("'bugs'", "'all'");
    assert_eq!(rename("len(bu‸gs", "all"), Ok(step));
    for (cursor, name) in [("len(bu‸gs", "bug"), ("has(b‸ug", "loop")] {
        assert_eq!(rename(cursor, name), Err(format!("`{name}` already means something in this plan")));
    }
}
