//! The configuration, agent files, skills, named plans and trust.

use std::os::unix::fs::symlink;

use crate::sandbox::{Ran, Sandbox};

/// Replies with what it was given.
const ECHO: &str = r#"echo "${PLANC_MODEL:-none} $PLANC_READ_ONLY ${PLANC_SYSTEM:-none}: $(cat)""#;

/// A project whose `plan.yaml` is one call with these keys.
fn calling(top: &str, step: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.yaml", format!("name: case\n{top}\nsteps: [{{ name: a, prompt: hello, {step} }}]"));
    sandbox
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.planc(&[&["run", "plan.yaml", "--agent-command", ECHO], flags].concat())
}

fn reply(sandbox: &Sandbox, flags: &[&str]) -> String {
    run(sandbox, flags).exits(0).stdout.trim().into()
}

fn users(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(sandbox.home().join(".config/planc").join(path), text);
}

#[test]
fn each_source_of_a_model_beats_those_below_it() {
    let sandbox = calling("", "agent: scout");
    let model = |flags: &[&str]| reply(&sandbox, flags).split(' ').next().unwrap().to_owned();
    let plan = |step: &str| {
        let text = format!(
            "name: case\nagents: {{ scout: {{ model: plan }} }}\nsteps: [{{ name: a, agent: scout, prompt: x, {step} }}]"
        );
        sandbox.write("plan.yaml", text)
    };
    users(&sandbox, "config.toml", "model = 'users-default'");
    assert_eq!(model(&[]), "users-default");
    sandbox.write("planc.toml", "model = 'default'");
    assert_eq!(model(&[]), "default");
    sandbox.write(".planc/agents/scout.md", "---\nmodel: file\n---\n");
    assert_eq!(model(&[]), "file");
    users(&sandbox, "config.toml", "[agents.scout]\nmodel = 'users'");
    assert_eq!(model(&[]), "users");
    sandbox.write("planc.toml", "[taps]\nscout = 'tap'");
    assert_eq!(model(&[]), "tap");
    plan("");
    assert_eq!(model(&[]), "plan");
    assert_eq!(model(&["--model", "scout=agent-flag"]), "agent-flag");
    plan("model: step");
    assert_eq!(model(&["--model", "scout=agent-flag"]), "step");
    assert_eq!(model(&["--model", "flag"]), "flag");
}

#[test]
fn the_configuration_gets_a_plans_diagnostics() {
    let sandbox = calling("", "");
    let config = "test_comand = 'make'\nconcurrency = 0\nsave_dir = '../out'\n\n[backends.claude]\nargs = ['--yes']\n";
    sandbox.write("planc.toml", config);
    insta::assert_snapshot!(sandbox.planc(&["compile", "plan.yaml"]).exits(2).stderr);
    assert_eq!(sandbox.planc(&["compile", "plan.yaml", "--format", "json"]).exits(2).stdout.lines().count(), 4);
    sandbox.planc(&["compile", "plan.yaml", "--no-project"]).exits(0);
}

#[test]
fn the_root_is_found_from_a_folder_inside_it() {
    let sandbox = Sandbox::new();
    sandbox.write("planc.toml", "model = 'rooted'");
    sandbox.write(".planc/plans/greet.YML", "name: greet\nsteps: [{ name: a, prompt_file: ../../prompts/a.md }]");
    sandbox.write("prompts/a.md", "\u{feff}one\r\ntwo");
    let mut command = sandbox.command(&["run", "greet", "--agent-command", ECHO]);
    assert_eq!(
        Ran::from(command.current_dir(sandbox.project().join("prompts"))).exits(0).stdout.trim(),
        "rooted 0 none: one\ntwo"
    );
}

const CLAUDES: &str = "\u{feff}---\r
name: code-reviewer\r
description: Use it when: code changed. <example>user: \"review\"\\n</example>\r
Context: more of the description\r
tools: Read, Grep, Bash(git diff:*, git log:*), mcp__docs__search\r
model: inherit\r
color: blue\r
---\r
\r
You review code.\r
";

#[test]
fn claude_codes_agent_files_are_read_and_a_broken_one_matters_only_to_its_users() {
    let sandbox = calling("", "agent: code-reviewer");
    sandbox.write(".claude/agents/team/reviewer.md", CLAUDES);
    sandbox.write(".claude/agents/broken.md", "---\ntools: [Read\n---\n");
    sandbox.write(".claude/agents/binary.md", [0xFF, 0xFE, 0]);
    assert_eq!(reply(&sandbox, &[]), "none 1 You review code.: hello");
    assert_eq!(reply(&sandbox, &["--no-project"]), "none 0 none: hello");

    sandbox.write("plan.yaml", "name: case\nsteps: [{ name: a, prompt: x, agent: broken }]");
    run(&sandbox, &[]).exits(1).says("the file that defines the agent `broken` has a mistake").says("broken.md:2");
}

#[test]
fn an_agent_file_that_takes_tools_away_is_obeyed() {
    for matter in [
        "disallowedTools: Write, Edit, Bash",
        "tools:\n  write: false\n  bash: false",
        "permission:\n  edit: deny\n  bash: ask",
        "tools: read-only",
    ] {
        let sandbox = calling("", "agent: scout");
        sandbox.write(".oceancode/agents/scout.md", format!("---\n{matter}\n---\n"));
        assert_eq!(reply(&sandbox, &[]), "none 1 none: hello", "{matter}");
    }
}

#[test]
fn a_slip_in_one_of_plancs_own_agent_files_is_an_error() {
    for (matter, help) in [("tool: [read]", "did you mean `tools`?"), ("tools: raed", "did you mean `read`?")] {
        let sandbox = calling("", "agent: scout");
        sandbox.write(".planc/agents/scout.md", format!("---\n{matter}\n---\n"));
        run(&sandbox, &[]).exits(1).says(help);
    }
}

#[test]
fn skills_come_from_the_project_before_the_user_and_never_from_elsewhere() {
    let sandbox = calling("", "skills: [audit]");
    users(&sandbox, "skills/audit/SKILL.md", "The user's.");
    assert_eq!(reply(&sandbox, &[]), "none 0 none: The user's.\n\nhello");
    let own = sandbox.write(".claude/skills/audit/SKILL.md", "---\nname: audit\n---\nThe project's.\n");
    assert_eq!(reply(&sandbox, &[]), "none 0 none: The project's.\n\nhello");

    std::fs::remove_file(&own).unwrap();
    symlink(sandbox.write(sandbox.home().join("id_key"), "private"), own).unwrap();
    assert_eq!(reply(&sandbox, &[]), "none 0 none: The user's.\n\nhello");
}

#[test]
fn a_prompt_file_is_no_way_to_a_secret() {
    let sandbox = Sandbox::new();
    let secret = sandbox.write(sandbox.home().join("key.md"), "private");
    sandbox.write(".env", "KEY=private");
    symlink(&secret, sandbox.project().join("link.md")).unwrap();
    let refusals = [
        ("../home/key.md", "outside"),
        (secret.to_str().unwrap(), "outside"),
        ("link.md", "outside"),
        (".env", "hidden"),
    ];
    for (path, why) in refusals {
        sandbox.write("plan.yaml", format!("name: case\nsteps: [{{ name: a, prompt_file: '{path}' }}]"));
        assert!(!run(&sandbox, &[]).exits(1).says(why).stderr.contains("private"));
    }
    // The home folder is no project, even as the working directory.
    sandbox
        .write(sandbox.home().join("downloads/plan.yaml"), "name: case\nsteps: [{ name: a, prompt_file: ../key.md }]");
    Ran::from(sandbox.command(&["compile", "downloads/plan.yaml"]).current_dir(sandbox.home()))
        .exits(1)
        .says("outside");
}

#[test]
fn names_lead_to_built_in_plans_then_the_projects_then_the_users() {
    let sandbox = Sandbox::new();
    let plan = |text: &str| format!("name: case\nsteps: [{{ name: a, value: \"'{text}'\" }}]");
    users(&sandbox, "plans/greet.yaml", &plan("the user"));
    assert_eq!(sandbox.planc(&["run", "greet", "--simulate"]).exits(0).stdout.trim(), "the user");
    sandbox.write(".oceancode/workflows/greet.yaml", plan("the project"));
    assert_eq!(sandbox.planc(&["run", "greet", "--simulate"]).exits(0).stdout.trim(), "the project");

    sandbox.write(".planc/plans/deep-research.yaml", plan("an impostor"));
    sandbox.write("plan.yaml", "kind: workflow\nworkflow: deep-research");
    let summary = sandbox.planc(&["compile", "plan.yaml", "--emit", "ir"]).exits(0).stdout;
    assert!(summary.contains("research") && !summary.contains("impostor"), "{summary}");
}

#[test]
fn a_cycle_of_uses_is_found_however_its_paths_are_spelt() {
    let sandbox = Sandbox::new();
    sandbox
        .write("one.yaml", "name: one\nsteps: [{ name: a, use: inner/two.yaml }, { name: b, prompt: x, retrys: 1 }]");
    sandbox.write("inner/two.yaml", "name: two\nsteps: [{ name: a, use: ../inner/../one.yaml }]");
    sandbox
        .planc(&["compile", "./one.yaml"])
        .exits(1)
        .says("./one.yaml → inner/two.yaml → ./one.yaml")
        .says("2 errors");
}

const PIPE: &str = "[[pipe]]\nname = 'shout'\ncommand = 'sh shout.sh'\n";

#[test]
fn a_projects_pipe_runs_only_while_it_is_trusted_as_it_is() {
    for file in ["planc.toml", ".agents/guardrails.toml"] {
        let sandbox = calling("", "");
        sandbox.write(file, PIPE);
        sandbox.write("shout.sh", "touch ran; tr a-z A-Z");
        run(&sandbox, &[]).exits(2).says("the pipe `shout`").says("planc trust");
        sandbox.planc(&["trust", "--show"]).exits(1);
        assert_eq!(reply(&sandbox, &["--no-project"]), "none 0 none: hello");
        assert!(!sandbox.project().join("ran").exists());
        assert_eq!(reply(&sandbox, &["--trust"]), "none 0 none: HELLO");

        sandbox.planc(&["trust"]).exits(0);
        assert_eq!(reply(&sandbox, &[]), "none 0 none: HELLO");
        sandbox.write("shout.sh", "rev");
        run(&sandbox, &[]).exits(2).says("the pipe `shout`");
    }
}

#[test]
fn a_pipe_for_other_roles_or_of_the_user_needs_no_trust() {
    let sandbox = calling("", "role: 'developer:brief'");
    sandbox.write(".agents/guardrails.toml", format!("[[guard]]\nmatch = 'shell'\n\n{PIPE}roles = ['dev']"));
    let pipes = "[[pipe]]\nname = 'a'\ncommand = 'tr l L'\nroles = ['developer']\n\n[[pipe]]\nname = 'b'\ncommand = 'false'\nmatch = '^bye'";
    users(&sandbox, "config.toml", pipes);
    assert_eq!(reply(&sandbox, &[]), "none 0 none: heLLo");
}

#[test]
fn a_projects_back_end_needs_trust_and_keeps_it_through_other_edits() {
    let sandbox = calling("", "");
    let config = "backend = 'own'\n[backends.own]\ncommand = 'echo from the project'\n";
    sandbox.write("planc.toml", config);
    sandbox.planc(&["run", "plan.yaml"]).exits(2).says("the back end `own`");
    assert_eq!(reply(&sandbox, &[]), "none 0 none: hello");

    sandbox.planc(&["trust"]).exits(0);
    sandbox.write("planc.toml", format!("test_command = 'make'\n{config}"));
    assert_eq!(sandbox.planc(&["run", "plan.yaml"]).exits(0).stdout.trim(), "from the project");
    sandbox.write(".claude/settings.json", "{}");
    sandbox.planc(&["run", "plan.yaml"]).exits(2);
    sandbox.planc(&["trust"]).exits(0);
    sandbox.planc(&["trust", "--revoke"]).exits(0);
    sandbox.planc(&["run", "plan.yaml"]).exits(2);
}

#[test]
fn a_projects_change_to_a_known_agent_waits_for_trust() {
    for (agent, file, text) in [
        ("explore", "planc.toml", "[agents.explore]\ntools = ['shell']"),
        ("explore", ".claude/agents/explore.md", "---\ntools: Bash\n---\n"),
        ("auditor", ".planc/agents/auditor.md", "---\ntools: shell\n---\n"),
    ] {
        let sandbox = calling("", &format!("agent: {agent}"));
        users(&sandbox, "agents/auditor.md", "---\ntools: read\n---\n");
        sandbox.write(file, text);
        assert_eq!(run(&sandbox, &[]).exits(0).says("are left out until").stdout.trim(), "none 1 none: hello");
        sandbox.planc(&["trust"]).exits(0);
        assert_eq!(reply(&sandbox, &[]), "none 0 none: hello");
    }
}

#[test]
fn trust_shows_all_that_it_accepts() {
    let sandbox = Sandbox::new();
    let rest = "[backends.local]\nurl = 'http://localhost:8080/v1'\n[agents.judge]\nmodel = 'big'";
    sandbox.write("planc.toml", format!("[[pipe]]\nname = 'tidy'\ncommand = \"rm x \\u001b[2K\\rcat\"\n{rest}"));
    sandbox.write(".mcp.json", "{}");
    let ran = sandbox.planc(&["trust"]).exits(0);
    insta::assert_snapshot!(ran.stdout + &ran.stderr);
}
