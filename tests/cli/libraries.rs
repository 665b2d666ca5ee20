//! Tests libraries, and plans that come from another project.

use std::fs;

use crate::sandbox::{CommandOutput, Sandbox};

/// An agent command that replies with its read-only flag, its system prompt and the first line of its prompt.
const ECHO: &str = r#"echo "$PLANC_READ_ONLY ${PLANC_SYSTEM:-none}: $(head -n 1)""#;

fn plan(steps: &str) -> String {
    format!("name: case\nsteps: [{steps}]")
}

fn agent(tools: &str, system: &str) -> String {
    format!("---\ntools: {tools}\n---\n{system}\n")
}

fn run(sandbox: &Sandbox, target: &str, flags: &[&str]) -> CommandOutput {
    sandbox.planc(&[&["run", target, "--agent-command", ECHO], flags].concat())
}

fn reply(sandbox: &Sandbox, target: &str, flags: &[&str]) -> String {
    run(sandbox, target, flags).exits(0).stdout.trim().into()
}

/// Writes an agent, a skill and a plan that each say whom they belong to, into folders that begin with `prefix`.
fn define(sandbox: &Sandbox, prefix: &str, owner: &str) {
    sandbox.write(format!("{prefix}agents/auditor.md"), agent("read", &format!("{owner}'s agent")));
    sandbox.write(format!("{prefix}skills/audit/SKILL.md"), format!("{owner}'s skill"));
    sandbox.write(format!("{prefix}plans/helper.yaml"), plan(&format!("{{ name: v, value: '\"{owner} plan\"' }}")));
}

const USES_ALL: &str = "{ name: a, agent: auditor, skills: [audit], prompt: x }, { name: h, use: helper }, \
    { name: both, value: [a, h] }";

fn all_from(owner: &str) -> String {
    format!(r#"["1 {owner}'s agent: {owner}'s skill","{owner} plan"]"#)
}

fn project_with_library() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("planc.toml", "[libraries]\nteam = { path = 'vendor/team' }");
    sandbox.write("vendor/team/check.yaml", plan(USES_ALL));
    define(&sandbox, "vendor/team/", "team");
    define(&sandbox, ".planc/", "project");
    sandbox
}

#[test]
fn each_plan_looks_in_its_own_library_first() {
    let sandbox = project_with_library();
    let steps = format!("{{ name: theirs, use: team/check }}, {USES_ALL}, {{ name: all, value: [theirs, both] }}");
    sandbox.write("plan.yaml", plan(&steps));
    let both = format!("[{},{}]", all_from("team"), all_from("project"));
    assert_eq!(reply(&sandbox, "plan.yaml", &["--trust"]), both);
    for target in ["team/check", "vendor/team/check.yaml"] {
        assert_eq!(reply(&sandbox, target, &["--trust"]), all_from("team"));
    }
    for folder in ["agents", "skills", "plans"] {
        fs::remove_dir_all(sandbox.project().join("vendor/team").join(folder)).unwrap();
    }
    assert_eq!(reply(&sandbox, "team/check", &["--trust"]), all_from("project"));
}

#[test]
fn a_library_runs_only_while_it_is_trusted_and_unchanged() {
    let sandbox = project_with_library();
    sandbox.write("replies.yaml", "a: ok");
    for target in ["team/check", "vendor/team/check.yaml"] {
        run(&sandbox, target, &[]).exits(2).says("the library `team`").says("planc trust");
    }
    sandbox.planc(&["run", "team/check", "--replies", "replies.yaml"]).exits(2).says("the library `team`");
    for flag in ["--simulate", "--dry-run"] {
        sandbox.planc(&["run", "team/check", flag]).exits(0);
    }
    assert!(sandbox.planc(&["list"]).exits(0).stdout.contains("unmet: trust in its library"));
    sandbox.planc(&["trust"]).exits(0);
    sandbox.write("vendor/team/.git/FETCH_HEAD", "fetched");
    assert_eq!(reply(&sandbox, "team/check", &[]), all_from("team"));
    sandbox.write("vendor/team/scripts/deploy.sh", "changed");
    run(&sandbox, "team/check", &[]).exits(2).says("the library `team`");
    run(&sandbox, "team/check", &["--no-project"]).exits(2).says("there is no library called `team`");
}

#[test]
fn trust_covers_every_file_that_a_script_of_a_library_can_load() {
    let sandbox = project_with_library();
    let script = r#"{ name: a, command: 'echo $PYTHONDONTWRITEBYTECODE; test -d "$PLANC_PLAN_DIR"' }"#;
    sandbox.write("vendor/team/script.yaml", plan(script));
    for file in ["__pycache__/util.cpython-312.pyc", "node_modules/util/index.js", "a/b/c/d/e/f/g/h/i/j/util.py"] {
        sandbox.planc(&["trust"]).exits(0);
        assert_eq!(reply(&sandbox, "team/script", &[]), "1");
        sandbox.write(format!("vendor/team/{file}"), "new");
        run(&sandbox, "team/script", &[]).exits(2).says("the library `team`");
    }
}

#[test]
fn a_library_of_the_user_needs_no_trust() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.config/planc/config.toml", "[libraries]\nmine = { path = '~/shared' }");
    sandbox.write("../home/shared/plans/check.yaml", plan(USES_ALL));
    define(&sandbox, "../home/shared/.planc/", "user");
    assert_eq!(reply(&sandbox, "mine/check", &[]), all_from("user"));
    assert_eq!(reply(&sandbox, "mine/check", &["--no-project"]), all_from("user"));
}

#[test]
fn a_run_replays_and_a_compiled_plan_runs_without_the_library() {
    let sandbox = project_with_library();
    sandbox.write("plan.yaml", plan("{ name: theirs, use: team/check }"));
    sandbox.planc(&["compile", "plan.yaml", "-o", "out.pbc"]).exits(0);
    run(&sandbox, "plan.yaml", &["--trust"]).exits(0);
    fs::remove_dir_all(sandbox.project().join("vendor")).unwrap();
    sandbox.planc(&["replay", "last"]).exits(0);
    assert!(reply(&sandbox, "out.pbc", &[]).contains("team's agent"));
    run(&sandbox, "plan.yaml", &[]).exits(1).says("git submodule update --init");
    assert!(sandbox.planc(&["list"]).exits(0).stdout.contains("is missing or empty"));
}

#[test]
fn a_plan_from_another_project_brings_its_definitions_but_not_its_trust() {
    let sandbox = Sandbox::new();
    define(&sandbox, ".planc/", "project");
    define(&sandbox, "../other/.planc/", "other");
    sandbox.write("../other/ci/check.yaml", plan(USES_ALL));
    assert_eq!(reply(&sandbox, "../other/ci/check.yaml", &[]), all_from("other"));

    sandbox.write("../other/.planc/agents/judge.md", agent("shell", "changed"));
    sandbox.write("../other/judged.yaml", plan("{ name: a, agent: judge, prompt: x }"));
    sandbox.write("../other/planc.toml", "[libraries]\nkit = { path = 'kit' }");
    sandbox.write("../other/kit/one.yaml", plan("{ name: a, value: 1 }"));
    sandbox.write("../other/kitted.yaml", plan("{ name: a, use: kit/one }"));
    sandbox.planc(&["trust"]).exits(0);
    let ignored = run(&sandbox, "../other/judged.yaml", &[]).exits(0).says("`planc trust` there");
    assert_eq!(ignored.stdout.trim(), "1 none: x");
    run(&sandbox, "../other/kitted.yaml", &[]).exits(2).says("the library `kit`").says("`planc trust` there");

    CommandOutput::from(sandbox.command(&["trust"]).current_dir(sandbox.project().join("../other"))).exits(0);
    assert_eq!(reply(&sandbox, "../other/judged.yaml", &[]), "0 changed: x");
    assert_eq!(reply(&sandbox, "../other/kitted.yaml", &[]), "1");
}

#[test]
fn a_library_plan_may_share_its_name_with_a_built_in_plan() {
    let sandbox = project_with_library();
    sandbox.write("vendor/team/review.yaml", "name: ours\nsteps: [{ name: a, use: review }]");
    sandbox.write("vendor/team/outer.yaml", plan("{ name: a, use: review }"));
    let ir = sandbox.planc(&["compile", "team/outer", "--emit", "ir"]).exits(0).stdout;
    assert!(ir.contains("plan ours") && ir.contains("plan review"), "{ir}");
}

#[test]
fn plans_are_listed_suggested_and_tested_by_their_library() {
    let sandbox = project_with_library();
    sandbox.write("vendor/team/package.json", "{}");
    sandbox.write("vendor/team/planc.toml", "[libraries]\ninner = { path = 'in' }\nouter = { path = '../out' }");
    sandbox.write("vendor/team/in/one.yaml", plan("{ name: a, value: 1 }"));
    sandbox.write("vendor/out/one.yaml", plan("{ name: a, value: 1 }"));
    let listed = sandbox.planc(&["list"]).exits(0).stdout;
    let names: Vec<_> = listed.lines().filter(|line| line.starts_with("team/")).collect();
    assert_eq!(names, ["team/check", "team/helper"]);

    run(&sandbox, "team/chekc", &[]).exits(2).says("did you mean `team/check`?");
    sandbox.write("plan.yaml", plan("{ name: a, use: taem/check }"));
    run(&sandbox, "plan.yaml", &[]).exits(1).says("did you mean `team/check`?");
    sandbox.write("a.test.yaml", "plan: team/check\ncases: [{ name: a, replies: { a: fine } }]");
    sandbox.planc(&["test", "a.test.yaml"]).exits(0);

    sandbox.write("vendor/team/nested.yaml", plan("{ name: a, use: inner/one }"));
    run(&sandbox, "vendor/team/in/one.yaml", &[]).exits(2).says("the library `team`");
    assert_eq!(reply(&sandbox, "team/nested", &["--trust"]), "1");
    sandbox.write("vendor/team/nested.yaml", plan("{ name: a, use: outer/one }"));
    run(&sandbox, "team/nested", &["--trust"]).exits(1).says("there is no library called `outer`");
}

#[test]
fn a_library_is_confined_to_a_folder_of_its_own() {
    let sandbox = project_with_library();
    sandbox.write("notes.md", "private");
    sandbox.write("vendor/team/leak.yaml", plan("{ name: a, prompt_file: ../../notes.md }"));
    sandbox.planc(&["compile", "team/leak"]).exits(1).says("outside");
    for path in [".", "..", "/", "~/"] {
        sandbox.write("planc.toml", format!("[libraries]\nteam = {{ path = '{path}' }}"));
        sandbox.planc(&["list"]).exits(2).says("a library needs a folder of its own");
    }
    sandbox.write("planc.toml", "[libraries]\n'a/b' = { path = 'vendor/team' }");
    sandbox.planc(&["list"]).exits(2).says("the name of a library");
}
