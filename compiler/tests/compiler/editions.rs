//! Tests that stored plans keep the requests that they made under their own edition.

use planc_compiler::{Edition, Options};
use planc_vm::Instruction;

use crate::check::{check_with, codes, rendered};

/// Returns the role of each request for host facts, in the order of the code.
fn roles(plan: &str, edition: Edition) -> Vec<String> {
    let compilation = check_with("plan.yaml", plan, &Options { edition, ..Options::default() });
    let program = compilation.program().unwrap_or_else(|| panic!("{}", rendered(&compilation)));
    let role = |instruction: &Instruction| match instruction {
        Instruction::Facts { role, .. } => Some(role.to_string()),
        _ => None,
    };
    program.code.iter().filter_map(role).collect()
}

#[test]
fn only_the_first_edition_takes_role_from_the_call_before() {
    let plan = r#"
name: plan
steps:
  - { name: a, agent: builder, prompt: first }
  - { name: b, agent: review, if: "ROLE == 'review'", prompt: "{{ROLE}}" }
  - name: again
    loop: true
    exit_when: "ROLE == ''"
    run: [{ name: c, agent: explore, prompt: third }]
  - { name: d, if: "ROLE == ''", command: [echo, "{{ROLE}}"] }
"#;
    assert_eq!(roles(plan, Edition::V1), ["builder", "review", "explore", "explore", ""]);
    assert_eq!(roles(plan, Edition::V2), ["review", "review", "", "", ""]);
}

#[test]
fn the_first_edition_requests_no_facts_for_a_filter() {
    let plan = r#"
name: plan
steps:
  - { name: notes, value: [{ to: "'review'" }] }
  - { name: b, agent: review, prompt: "{{notes[?to == ROLE]}}" }
"#;
    assert_eq!(roles(plan, Edition::V1), [""; 0]);
    assert_eq!(roles(plan, Edition::V2), ["review"]);
}

#[test]
fn the_first_edition_ignores_the_keys_and_names_that_it_did_not_know() {
    let plan = |top: &str, step: &str, block: &str| {
        format!(
            "# planc: allow unknown-key\nname: plan\n{top}\nsteps:
  - {{ name: a, command: make, {step} }}
  - {{ name: b, each: 2, {block} run: [{{ name: c, prompt: '{{{{ item_index }}}} {{{{ RUN_DIR }}}}' }}] }}"
        )
    };
    let program = |text: String| {
        let options = Options { edition: Edition::V1, lints_off: true, ..Options::default() };
        let program = check_with("plan.yaml", &text, &options).program().unwrap();
        (program.code, program.limits, program.slots)
    };
    let added = plan("timeout: soon\nfinally: [{ name: z, command: rm }]", "retries: 2, wait: 1", "id: 5, as: a,");
    let (with_keys, without) = (program(added), program(plan("", "", "")));
    assert_eq!(with_keys, without);
    assert!(!without.2.iter().any(|slot| slot.contains("index") || slot.contains("RUN_DIR")));
}

#[test]
fn the_first_edition_accepts_an_unread_answer_and_an_undefined_agent() {
    let plan = r#"
name: plan
steps:
  - { name: ok, ask: { prompt: "Ship?", actions: ["Yes", "No"] } }
  - { name: notes, role: scribe, prompt: first }
  - { name: ship, agent: scribe, prompt: second }
"#;
    let found = |edition| codes(&check_with("plan.yaml", plan, &Options { edition, ..Options::default() }));
    assert_eq!(found(Edition::V1), [""; 0]);
    assert_eq!(found(Edition::V2), ["unread-answer", "unknown-agent"]);
}

#[test]
fn a_boolean_default_makes_an_argument_a_boolean() {
    let accepts = |pair: &str, edition| {
        let plan = "name: p\nargs: { force: { default: false } }\nsteps: [{ name: a, if: args.force, command: ls }]";
        let program = check_with("p.yaml", plan, &Options { edition, ..Options::default() }).program().unwrap();
        planc_vm::reply::parse_args(&program.args, None, &[pair]).is_ok()
    };
    assert!(accepts("force=true", Edition::V2) && accepts("force=false", Edition::V2));
    for pair in ["force=False", "force=no", "force=\"false\""] {
        assert!(!accepts(pair, Edition::V2) && accepts(pair, Edition::V1), "{pair}");
    }
}
