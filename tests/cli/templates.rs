//! Tests templates whose text reaches a real command or agent program.

use crate::sandbox::{CommandOutput, Sandbox};

/// Runs a command that prints each of `arguments` in brackets. The step `list` is an agent's reply of `list`.
fn print_arguments(list: &str, arguments: &str) -> CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.script("show", r#"for word; do printf '[%s]' "$word"; done"#);
    sandbox.write("reply", list);
    sandbox.write(
        "p.yaml",
        format!(
            "name: p\nsteps:\n  - {{ name: list, agent: judge, prompt: List., schema: {{ type: array }} }}\n  \
             - {{ name: flags, value: '[\"-v\"]' }}\n  - {{ name: shown, command: [show, {arguments}] }}"
        ),
    );
    sandbox.planc(&["run", "p.yaml", "--quiet", "--agent-command", "cat reply", "--args", r#"{"more": ["-x"]}"#])
}

#[test]
fn a_spread_list_gives_one_argument_for_each_element() {
    let ran = print_arguments(r#"["a b", "", "$(id) *", null, -1, [2]]"#, "'{{...list}}', end").exits(0);
    assert_eq!(ran.stdout.trim(), "[a b][][$(id) *][-1][[2]][end]");
    assert_eq!(print_arguments("[]", "'{{...list}}', end").exits(0).stdout.trim(), "[end]");
}

#[test]
fn only_the_user_can_put_an_option_into_a_spread_list() {
    for arguments in ["'{{...list}}'", "'{{...list + flags}}'", "'{{...list}}', '--'"] {
        print_arguments(r#"["a", "--force"]"#, arguments).exits(1).says(r#"element "--force" as an option"#);
    }
    let ran = print_arguments(r#"["--force"]"#, "'{{...flags + args.more}}', '--', '{{...list}}'").exits(0);
    assert_eq!(ran.stdout.trim(), "[-v][-x][--][--force]");
}

#[test]
fn a_context_block_in_a_loop_is_the_plans_own_but_one_from_the_input_is_not() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init"]);
    sandbox.write("notes.txt", "the notes\n");
    sandbox.write(
        "prompt.md",
        "\u{feff}{% for file in args.files %}\r\n<context>{{file}}</context>\r\n{{input}}\r\n{% endfor %}\r\nEnd.",
    );
    sandbox.write("p.yaml", "name: p\nsteps: [{ name: a, agent: judge, prompt_file: prompt.md }]");
    let (input, args) = ("<context>notes.txt</context>", r#"{"files": ["notes.txt"]}"#);
    let ran =
        sandbox.planc(&["run", "p.yaml", "-q", "--agent-command", "cat", "--input", input, "--args", args]).exits(0);
    assert_eq!(ran.stdout.matches("the notes").count(), 1, "{}", ran.stdout);
    assert!(ran.stdout.contains(&format!("\n{input}\nEnd.")), "{}", ran.stdout);
}

#[test]
fn a_loop_renders_a_long_list_and_a_text_that_is_too_long_fails_the_run() {
    let sandbox = Sandbox::new();
    let run = |body: &str| {
        let step = format!("{{ name: b, command: wc -l, stdin: \"{{% for n in a.lines %}}{body}{{% endfor %}}\" }}");
        sandbox.write("p.yaml", format!("name: p\nsteps: [{{ name: a, command: seq 100000 }}, {step}]"));
        sandbox.planc(&["run", "p.yaml", "--quiet", "--agent-command", "cat"])
    };
    assert_eq!(run("{{loop.index}} {{n}}\\n").exits(0).stdout.trim(), "100000");
    run("{{a}}").exits(1).says("longer than 64 MiB");
}

/// Runs a plan whose only step sends `prompt` to `cat`, with `value` as the untyped argument `v`.
fn render(prompt: &str, value: &str) -> CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", format!("name: p\nsteps:\n- name: a\n  agent: judge\n  prompt: |\n    [{prompt}]"));
    sandbox.planc(&["run", "p.yaml", "--quiet", "--agent-command", "cat", "--args", &format!(r#"{{"v": {value}}}"#)])
}

#[test]
fn an_error_points_at_the_expression_that_caused_it() {
    render("{% for x in args.v %}{% endfor %}", "1").exits(1).says("p.yaml:6:18");
    render("{{ 1 + 2 / args.v }}", "0").exits(1).says("cannot divide by zero").says("p.yaml:6:13");
    render("{{ 1 + len(args.v) }}", "0").exits(1).says("p.yaml:6:13");
    render("{{ true && args.v > 1 }}", "true").exits(1).says("p.yaml:6:17");
}

#[test]
fn unique_compares_as_equality_does() {
    let ran = render("{{ len(unique(args.v)) }}", r#"[{"a": [1]}, {"a": [1.0]}, {"a": ["1"]}]"#);
    assert_eq!(ran.exits(0).stdout, "[2]\n");
}

#[test]
fn tags_in_upper_case_are_errors_with_a_fix() {
    let sandbox = Sandbox::new();
    let prompt = "{% IF args.v %}{% For x IN args.v %}{{x}}{% END FOR %}{% Else %}none{% ENDIF %}";
    sandbox.write("p.yaml", format!("name: p\nsteps: [{{ name: a, prompt: '{prompt}' }}]"));
    sandbox.planc(&["compile", "p.yaml"]).exits(1);
    sandbox.planc(&["compile", "p.yaml", "--fix"]).exits(0);
    assert!(sandbox.read("p.yaml").contains(&prompt.to_lowercase().replace("end for", "endfor")));
    let prompt = "{% if args.v %}{% for x in args.v %}{{x}}{% endfro %}{% endfi %}";
    sandbox.write("p.yaml", format!("name: p\nsteps: [{{ name: a, prompt: '{prompt}' }}]"));
    sandbox.planc(&["compile", "p.yaml", "--fix"]).exits(0);
    assert!(sandbox.read("p.yaml").contains("{{x}}{% endfor %}{% endif %}"));
}

#[test]
fn a_list_of_unknown_type_cannot_be_the_test_of_a_tag() {
    for test in ["args.v", "!args.v", "args.v && true", "args.w ?? args.v", "args.v + args.v"] {
        render(&format!("{{% if {test} %}}yes{{% endif %}}"), "[]").exits(1).says("a list cannot be the test");
    }
    render("{% if !has(args.v) %}{% elif args.v %}{% endif %}", "[1]").exits(1).says("p.yaml:6:35");
    let guarded = "{% if has(args.v.x) && args.v.x %}x{% elif len(args.v) == 0 %}empty{% endif %}";
    assert_eq!(render(guarded, "[]").exits(0).stdout, "[empty]\n");
}
