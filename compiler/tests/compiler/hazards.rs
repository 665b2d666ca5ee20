//! Tables of the cases that the checks for hazards must report, and of similar cases that they must accept.

use planc_compiler::diagnostics::fix;

use crate::check::{check, codes};

/// Asserts which cases give a finding when they replace the `@` in a step.
fn assert_reports(code: &str, step: &str, reported: &[&str], accepted: &[&str]) {
    for (cases, expected) in [(reported, vec![code]), (accepted, Vec::new())] {
        for case in cases {
            let text = format!("name: p\nsteps:\n  - {}", step.replace('@', case));
            assert_eq!(codes(&check("p.yaml", &text)), expected, "{case}");
        }
    }
}

#[test]
fn markers_that_a_reply_can_deny() {
    let prompt = "Say ALL_TASKS_COMPLETE, <promise>COMPLETE</promise>, Status: DONE, [done], NO ISSUES or security.";
    let step =
        format!("{{name: l, loop: true, exit_when: {{@}}, run: [{{name: a, agent: judge, prompt: '{prompt}'}}]}}");
    let reported = [
        "contains: ALL_TASKS_COMPLETE",
        "contains: '<promise>COMPLETE</promise>'",
        "contains: 'Status: DONE'",
        "contains: '[done]'",
        r"matches: '\bDONE\b'",
        r"matches: '(?i)DONE|COMPLETE'",
    ];
    assert_reports(
        "loose-sentinel",
        &step,
        &reported,
        &["contains: security", "contains: NO ISSUES", "matches: '(?m)^DONE'"],
    );
}

#[test]
fn commands_that_run_a_placeholder_as_code() {
    let reported = [
        "[ssh, host, echo, '{{input}}']",
        "[sudo, -u, deploy, ssh, -p, '22', host, '{{input}}']",
        "[su, deploy, -c, '{{input}}']",
        "[su, '--command={{input}}']",
        "[bash], stdin: '{{input}}'",
        "[env, A=1, python3, '-'], stdin: '{{input}}'",
        "[docker, exec, -i, box, sh], stdin: '{{input}}'",
        "[ssh, host], stdin: '{{input}}'",
        "[ssh, host, bash, -s], stdin: '{{input}}'",
        "'cd app && cat | sh -e 2>/dev/null', stdin: '{{input}}'",
    ];
    let accepted = [
        "[ssh, -p, '{{input}}', host, uptime]",
        "[rsync, -e, ssh, from, '{{input}}']",
        "[ssh, host, 'cat > notes'], stdin: '{{input}}'",
        "[bash, run.sh], stdin: '{{input}}'",
        "[bash, -n], stdin: '{{input}}'",
        "[sh, -c, 'wc -l'], stdin: '{{input}}'",
        "[python3, -m, json.tool], stdin: '{{input}}'",
        "[grep, bash], stdin: '{{input}}'",
        "sh, stdin: 'echo hello'",
    ];
    assert_reports("shell-injection", "{name: a, command: @}", &reported, &accepted);
}

#[test]
fn a_cycle_can_be_left_through_any_plan_that_it_uses() {
    let graph = "name: p\nentry: a\nmax_transitions: 9\nedges: [{from: a, to: a}]\nsteps: [@]";
    let files = "
--- plain.yaml
{name: plain, steps: [{name: s, prompt: x}]}
--- stops.yaml
{name: stops, steps: [{name: s, prompt: x}, {name: t, stop: finished, if: \"s == 'x'\"}]}
--- outer.yaml
{name: outer, steps: [{name: u, use: stops}]}
--- asks.yaml
{name: asks, steps: [{name: q, ask: {prompt: x, actions: [{label: Again}, {label: Quit, stop: true}]}}]}";
    for (step, expected) in [
        ("{name: a, use: plain}", vec!["no-way-out"]),
        ("{name: a, use: stops}", vec![]),
        ("{name: a, use: outer}", vec![]),
        ("{name: a, use: asks}", vec![]),
        ("{name: a, each: 2, run: [{name: b, use: stops}]}", vec![]),
    ] {
        assert_eq!(codes(&check("p.yaml", &(graph.replace('@', step) + files))), expected, "{step}");
    }
}

#[test]
fn a_back_end_that_loads_its_own_skills_may_name_any() {
    for (backend, expected) in [("claude", vec!["unknown-skill"]), ("octomind", vec![])] {
        let agents = format!("agents: {{helper: {{backend: {backend}, tools: [read]}}}}");
        let text = format!("name: p\n{agents}\nsteps: [{{name: a, agent: helper, prompt: x, skills: [absent]}}]");
        assert_eq!(codes(&check("p.yaml", &text)), expected, "{backend}");
    }
}

#[test]
fn keys_and_what_only_resembles_them() {
    let reported = [
        "sk-proj-Ab3dE6gH9jK2mN5pQ8sT",
        "sk-abcdefghijklmnopqrstuvwx",
        "AKIA2B3C4D5E6F7G8H9J",
        "ghp_Ab3dE6gH9jK2mN5pQ8sT",
    ];
    let accepted = [
        "sk-learn-classification-model",
        "sk-learn-regression-v2-2024",
        "sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "sk-ant-api03-XXXXXXXXXXXXXXXXXXXX",
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_xxxxxxxxxxxxxxxxxxxx",
        "Bearer YOUR_ACCESS_TOKEN_HERE",
    ];
    assert_reports("secret", "{name: a, prompt: 'Use @'}", &reported, &accepted);
}

#[test]
fn comparisons_that_forget_the_line_break() {
    let step = "{name: a, command: git branch --show-current}\n  - {name: b, prompt: x, if: \"@\"}";
    let reported = ["a.stdout != 'main'", "a.pass && !('main' == a.output)"];
    assert_reports("untrimmed-output", step, &reported, &["a == 'main'", "a.stdout == ''", "a.stdout contains 'main'"]);
    let text = format!("name: p\nsteps:\n  - {}", step.replace('@', reported[0]));
    assert_eq!(fix::apply(&text, &check("p.yaml", &text).findings).0, text.replace("a.stdout", "a"));
}

#[test]
fn schemas_that_accept_an_error_object() {
    let reported =
        ["properties: {grade: {}}", "$ref: '#/$defs/a', $defs: {a: {required: [], properties: {grade: {}}}}"];
    let accepted = [
        "type: object",
        "required: [grade], properties: {grade: {}, note: {}}",
        "properties: {grade: {}}, additionalProperties: false",
        "properties: {a: {}, b: {}}, anyOf: [{required: [a]}, {required: [b]}]",
    ];
    assert_reports("open-schema", "{name: a, prompt: x, schema: {@}}", &reported, &accepted);
}
