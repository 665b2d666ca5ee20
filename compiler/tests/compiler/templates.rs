//! Tests the fixes in templates, and how templates are read in each edition.

use planc_compiler::{Edition, Options};
use planc_vm::{Effect, Event, Limits, Machine, Value};

use crate::check::{check_after_fixes, check_with, rendered};

/// Each pair is a habit from another language and what `--fix` makes of it.
const FIXES: &[(&str, &str)] = &[
    ("{{ ls.lines | length }}", "{{ len(ls.lines) }}"),
    ("{{ ls.lines|size > 0 }}", "{{ len(ls.lines) > 0 }}"),
    ("{{ ls.lines.length }}", "{{ len(ls.lines) }}"),
    (r#"{{ ls.lines | unique | join(", ") }}"#, r#"{{ join(unique(ls.lines), ", ") }}"#),
    (r#"{{ ls.lines | join: ", " | strip }}"#, r#"{{ trim(join(ls.lines, ", ")) }}"#),
    (r#"{{ args.x | default("none") }}"#, r#"{{ args.x ?? "none" }}"#),
    ("{{ args.x | default(1) + 1 }}", "{{ (args.x ?? 1) + 1 }}"),
    ("{{ args.x | default([]) | last }}", "{{ (args.x ?? [])[-1] }}"),
    (r#"{{ args.x | map(attribute="id") | first }}"#, "{{ args.x[*].id[0] }}"),
    ("{{ args.x | tojson }} {{ toJSON(args.x) }}", "{{ args.x }} {{ args.x }}"),
    (r#"{{ input || "none" }} {{ input or "none" }}"#, r#"{{ input ?? "none" }} {{ input ?? "none" }}"#),
    (r#"{{ input ~ "!" }}"#, r#"{{ input + "!" }}"#),
    (r#"{{ contains(input, "x") }}"#, r#"{{ input contains "x" }}"#),
    ("{{ ls.exit_code-1 }}", "{{ ls.exit_code - 1 }}"),
    ("{{ two-1 }} {{ two-two }}", "{{ two - 1 }} {{ two - two }}"),
    (r#"{{ ls["exit_cdoe"] }}"#, r#"{{ ls["exit_code"] }}"#),
    ("{%- if input and not ls.pass -%}x{% endif %}", "{% if input && !ls.pass %}x{% endif %}"),
    (
        "{% if args.x is defined %}{% elsif args.y is none %}{% end %}",
        "{% if has(args.x) %}{% elif !has(args.y) %}{% endif %}",
    ),
    ("{% if input not in ls.lines %}{% endif %}", "{% if !(ls.lines contains input) %}{% endif %}"),
    ("{% unless ls.pass %}{% endunless %}", "{% if !(ls.pass) %}{% endif %}"),
    (
        "{% if ls.lines %}{% elif !ls.lines %}{% endif %}",
        "{% if len(ls.lines) > 0 %}{% elif len(ls.lines) == 0 %}{% endif %}",
    ),
    ("{% for l of ls.lines %}{{ forloop.index }}{% end for %}", "{% for l in ls.lines %}{{ loop.index }}{% endfor %}"),
];

#[test]
fn fixes_give_a_valid_plan_with_the_escapes_of_its_file() {
    let plan = |prompt: &str| {
        let prompt = Value::from(format!("é\n{prompt}")).json();
        format!(
            "name = 'p'\r\nsteps = [\r\n{{ name = 'ls', command = 'ls' }}, {{ name = 'two', value = 2 }},\r\n\
             {{ name = 'a', prompt = {prompt} }}]"
        )
    };
    for (habit, fixed) in FIXES {
        let compilation = check_after_fixes("p.toml", &plan(habit));
        assert_eq!(*compilation.bundle.plan.text, plan(fixed));
        assert_eq!(rendered(&compilation), "", "{habit}");
    }
}

/// Returns the prompt of a plan's only call. `extra` is added to the step.
fn prompt(template: &str, extra: &str, edition: Edition) -> String {
    let text = format!("name: p\nsteps: [{{ name: a, prompt: {}{extra} }}]", Value::from(template).json());
    let compilation = check_with("p.yaml", &text, &Options { edition, ..Options::default() });
    let program = compilation.program().unwrap_or_else(|| panic!("{}", rendered(&compilation)));
    let args = serde_json::from_str(r#"{"list": [1, 2]}"#).unwrap();
    let start = Event::Start { input: "in".into(), args, limits: Limits::default() };
    let effects = Machine::new(program.verify().unwrap()).step(start).unwrap();
    let prompt = |effect: &Effect| match effect {
        Effect::Request(request) => match &request.action {
            planc_vm::Action::Call(call) => Some(call.prompt.to_string()),
            _ => None,
        },
        _ => None,
    };
    effects.iter().find_map(prompt).unwrap()
}

#[test]
fn the_first_edition_sends_expressions_and_tags_as_typed() {
    let rows = [
        ("{{ len(input) }} {{args.list[-1]}} {{args[\"list\"]}}", "2 2 [1,2]"),
        ("{% for n in args.list %}\n-\n{% endfor %}\n", "-\n-\n"),
        ("{% raw %}x{% endraw %}", "x"),
    ];
    for (template, rendered) in rows {
        assert_eq!(prompt(template, "", Edition::V1), template);
        assert_eq!(prompt(template, "", Edition::V2), rendered);
    }
    assert_eq!(prompt("{% if input %} {{ input | length }}", "", Edition::V1), "{% if input %} {{ input | length }}");
}

#[test]
fn a_dollar_begins_text_except_where_octomind_or_the_first_edition_reads_it() {
    let template = "${{input}} ${{ input }}";
    assert_eq!(prompt(template, ", agent: judge", Edition::V2), template);
    assert_eq!(prompt(template, "", Edition::V2), "$in ${{ input }}");
    assert_eq!(prompt(template, ", agent: judge", Edition::V1), "$in $in");
}

#[test]
fn a_quoted_template_stays_as_written_around_the_plans_own_parts() {
    let quoted =
        "  {% for user in users %}\n{{ user.name | upper }} {% if loop.last %}@{% else %},{% endif %}\n{% endfor %}\n";
    let template = format!("{{% if input %}}\n{}{{% endif %}}", quoted.replace('@', "{{input}}"));
    assert_eq!(prompt(&template, "", Edition::V2), quoted.replace('@', "in"));
}

#[test]
fn a_tag_alone_on_its_line_takes_the_line_with_either_ending() {
    let template = "a\n \t{% if input %} \nb {% if input %}c{% endif %}\n\n{% else %}\nd\n{% endif %}\ne\n  {% raw %}\n{{f}}\n{% endraw %}";
    for ending in ["\n", "\r\n"] {
        assert_eq!(
            prompt(&template.replace('\n', ending), "", Edition::V2),
            "a\nb c\n\ne\n{{f}}\n".replace('\n', ending)
        );
    }
}

#[test]
fn blocks_nest_up_to_the_limit() {
    let nested = |depth: usize| {
        let deepest = format!("{{{{ {}x ?? 1{} }}}}", "!(".repeat(30), ")".repeat(30));
        format!("{}{deepest}{}", "{% for x in chunk(args.list, 2) %}".repeat(depth), "{% endfor %}".repeat(depth))
    };
    assert_eq!(prompt(&nested(64), "", Edition::V2), "true");
    let text = format!("name: p\nsteps: [{{ name: a, prompt: '{}' }}]", nested(5000));
    assert!(rendered(&check_with("p.yaml", &text, &Options::default())).contains("nested more than 64 levels"));
}
