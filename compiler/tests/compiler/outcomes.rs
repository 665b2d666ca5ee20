//! Tests which commands must pass and which loops fail, as the summary reports it.

use planc_compiler::display::summary::on_failure;
use planc_compiler::{Edition, Options};

use crate::check::{check_with, rendered};

/// Returns the names of the steps whose failure ends the run.
fn fatal_steps(steps: &str, edition: Edition) -> Vec<String> {
    let options = Options { edition, lints_off: true, ..Options::default() };
    let compilation = check_with("plan.yaml", &format!("name: plan\nsteps: [{steps}]"), &options);
    assert!(!compilation.has_errors(), "{}", rendered(&compilation));
    let root = compilation.plans.analysis().root().unwrap();
    let is_fatal = |id| on_failure(root, id).is_some_and(|effect| effect.starts_with("ends the run"));
    root.plan.all().filter(|&(id, _)| is_fatal(id)).map(|(_, step)| step.name.value.to_string()).collect()
}

const COMMAND: &str = "{ name: c, command: make }";

#[test]
fn a_look_at_an_outcome_is_followed_through_templates_and_computed_lists() {
    let reads = [
        "{% for r in b %}{{r.@}}{% endfor %}",
        "{% for r in b %}{% if r.@ %}x{% endif %}{% endfor %}",
        "{% for some in chunk(b, 2) %}{% for r in some %}{{r.@}}{% endfor %}{% endfor %}",
        "{{ unique(b + b)[*].@ }}",
        "{{ (b[-1] ?? args.x).@ }}",
    ];
    let is_looked_at = |prompt: &str| {
        let steps = format!("{{ name: b, each: 2, run: [{COMMAND}] }}, {{ name: later, prompt: '{prompt}' }}");
        fatal_steps(&steps, Edition::V2).is_empty()
    };
    for read in reads {
        assert!(is_looked_at(&read.replace('@', "pass")), "{read}");
        assert!(!is_looked_at(&read.replace('@', "stdout")), "{read}");
    }
    for text in [
        "{% raw %}{{b[0].pass}}{% endraw %}",
        "{{ other ?? b[0].pass }}",
        "{% for b in args.x %}{{b[0].pass}}{% endfor %}",
    ] {
        assert!(!is_looked_at(text), "{text}");
    }
}

#[test]
fn a_command_must_pass_unless_the_plan_looks_at_its_outcome() {
    let each = "{ name: b, each: 2, run: [@] }";
    let pair = "{ name: b, parallel: true, join: list, run: [{ name: x, prompt: x }, @] }";
    let text = "{ name: b, parallel: true, run: [{ name: x, prompt: x }, @] }";
    let looped = "{ name: b, loop: true, exit_when: iteration == 2, on_exhausted: continue, run: [@] }";
    let branch = "{ name: b, conditional: true, condition: input, on_match: [c], run: [@] }";
    let boxed = "@, { name: b, value: { one: [input, c], two: c.stdout } }";
    let again = "{ name: a, each: 2, run: [@] }, { name: b, each: 'a[*]', run: [{ name: d, value: item }] }";
    // Each row has the steps around the command, the settings of a later step that look, and those that do not.
    let rows: [(&str, &[&str], &[&str]); 10] = [
        ("@", &["value: c.pass", "value: c.exit_code", "prompt: '{{c.output}}'"], &["prompt: '{{c}}'", "value: '1'"]),
        ("@", &["prompt: x, if: { contains: x }"], &["value: [c.stdout, c.lines, c.json.pass]"]),
        (boxed, &["value: 'b.one[1].pass'", "prompt: x, if: { output: c, contains: x }"], &["value: 'b.one[0].pass'"]),
        (boxed, &["prompt: x, if: { output: b, contains: x }"], &["value: b.two.output", "value: b"]),
        (each, &["value: 'b[?!pass]'", "value: 'all(b[*].pass)'", "value: 'b[0].output'"], &["value: 'b[*].lines'"]),
        (pair, &["value: 'b[1].pass'"], &["value: 'b[0].pass'", "value: b"]),
        (text, &["prompt: x, if: { contains: x }"], &["prompt: '{{b}}'"]),
        (looped, &["value: b.pass"], &["value: b.stdout"]),
        (branch, &["value: b.exit_code"], &["value: b"]),
        (again, &["value: 'b[?pass]'"], &["value: 'b[?stdout]'"]),
    ];
    for (around, looking, not_looking) in rows {
        for later in looking.iter().chain(not_looking) {
            let steps = format!("{}, {{ name: later, {later} }}", around.replace('@', COMMAND));
            assert_eq!(fatal_steps(&steps, Edition::V2).is_empty(), looking.contains(later), "{steps}");
            assert_eq!(fatal_steps(&steps, Edition::V1), [""; 0], "{steps}");
        }
    }
}

#[test]
fn prev_looks_at_a_command_and_required_overrules_the_analysis() {
    let steps =
        "{ name: b, each: 2, run: [{ name: seen, command: a }, { name: last, command: [a, '{{prev.pass}}'] }] },
        { name: tolerated, command: a, required: false }, { name: nulled, command: a, optional: true },
        { name: insisted, command: a, required: true }, { name: v, value: insisted.pass }, { name: end, command: a }";
    assert_eq!(fatal_steps(steps, Edition::V2), ["last", "insisted", "end"]);
}

#[test]
fn a_statement_about_a_deployment_does_not_put_a_later_look_in_time() {
    for statement in ["", ", assert: has(deploy)"] {
        let steps = format!(
            "{COMMAND}, {{ name: deploy, command: deploy }}, {{ name: later, prompt: x, if: c.pass{statement} }}"
        );
        assert_eq!(fatal_steps(&steps, Edition::V2), ["c", "deploy"], "{steps}");
    }
}

#[test]
fn a_value_that_reads_itself_ends_the_analysis() {
    let steps = "{ name: l, loop: true, exit_when: 'v[*].pass', on_exhausted: continue,
        run: [{ name: c, command: a }, { name: v, value: ['v[*].a[*]', 'v[*].b[*]', c.stdout] }] }";
    assert_eq!(fatal_steps(steps, Edition::V2), ["c"]);
}

#[test]
fn a_loop_fails_by_default_unless_the_plan_is_plain_octomind() {
    let plain = "{ name: l, loop: true, exit_when: { contains: OK }, run: [{ name: a, role: review, prompt: x }] }";
    assert_eq!(fatal_steps(plain, Edition::V2), [""; 0]);
    let additions = [
        ("role:", "agent:"),
        ("prompt: x", "prompt: x, effort: low"),
        ("{ contains: OK }", "a == 'OK'"),
        ("loop: true", "loop: true, on_exhausted: fail"),
    ];
    for (from, to) in additions {
        assert_eq!(fatal_steps(&plain.replace(from, to), Edition::V2), ["l"], "{to}");
    }
    assert_eq!(fatal_steps(&plain.replace("role:", "agent:"), Edition::V1), [""; 0]);
}
