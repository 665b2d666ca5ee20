//! Tests how models, skills, pipes, trust and the preflight affect a run.

use super::*;

const ONE_STEP: &str = "name = 'one'\n[[steps]]\nname = 'a'\nrole = 'developer:brief'\nprompt = 'hello'\n";

#[test]
fn the_model_with_the_highest_precedence_is_used() {
    let plan = r#"name = "models"
output = "all"
agents.own = { model = "of-plan", tools = ["read"] }
steps = [
  { name = "a", agent = "own", model = "of-step", prompt = "x" },
  { name = "b", agent = "own", prompt = "x" },
  { name = "c", agent = "explore", prompt = "x" },
  { name = "d", agent = "judge", prompt = "{{a}} {{b}} {{c}}" },
  { name = "all", value = "d" },
]"#;
    let sandbox = project(plan);
    sandbox.write("planc.toml", "model = 'default'");
    sandbox.script("agent", r#"if [ "$PLANC_STEP" = d ]; then cat; else echo "$PLANC_MODEL"; fi"#);
    let models = |flags: &[&str]| sandbox.run_plan(flags).exits(0).stdout;
    assert_eq!(models(&[]), "of-step of-plan default\n");
    assert_eq!(models(&["--model", "own=flag"]), "of-step flag default\n");
    assert_eq!(models(&["--model", "own=flag", "--model", "all"]), "all all all\n");
    sandbox.run_plan(&["--model", "onw=flag"]).exits(2).says("`--model onw=…` names an agent");
}

#[test]
fn an_empty_git_directory_is_neither_a_project_root_nor_a_repository() {
    let sandbox = project(ONE_STEP);
    sandbox.git(&["init", "-q"]);
    sandbox.write("planc.toml", "model = 'of-project'");
    sandbox.script("agent", r#"echo "$PLANC_MODEL"; ls ../.git; echo new > file"#);
    for stray in ["sub/.git", "../.git"] {
        std::fs::create_dir_all(sandbox.project().join(stray)).unwrap();
    }
    let mut command = sandbox.command(&["run", "../plan.toml", "--agent-command", "agent"]);
    let ran = CommandOutput::from(command.current_dir(sandbox.project().join("sub"))).exits(0);
    assert!(ran.stdout.starts_with("of-project\n") && ran.stdout.contains("planc-0.lock"), "{ran:?}");
    assert!(sandbox.planc(&["show", "last", "--diff"]).exits(0).stdout.contains("+++ b/sub/file"));
    assert!(!sandbox.state().join("runs/.gitignore").exists());
}

#[test]
fn a_skill_precedes_the_prompt_and_a_missing_one_adds_a_notice() {
    let sandbox = project(&format!("{ONE_STEP}skills = ['style', 'absent']"));
    let skill = sandbox.write(".planc/skills/style/SKILL.md", "---\nname: style\n---\nBe brief.\n");
    let folder = skill.parent().unwrap().canonicalize().unwrap().display().to_string();
    let expected = format!(
        "Be brief.\n\nThe files of the skill `style` are in {folder}\n\nThe skill `absent` was not found.\n\nhello\n"
    );
    assert_eq!(sandbox.run_plan(&[]).exits(0).says("absent").stdout, format!("re: {expected}"));
    assert!(
        sandbox
            .planc(&["show", "last", "--step", "a"])
            .stdout
            .contains("with skills, excerpts and pipes:\n  │ Be brief.")
    );
}

#[test]
fn a_pipe_needs_trust_rewrites_the_prompt_and_can_refuse() {
    let sandbox = project(ONE_STEP);
    sandbox.write("planc.toml", "[[pipe]]\nname = 'shout'\ncommand = 'tr a-z A-Z'\nroles = ['developer']");
    sandbox.run_plan(&[]).exits(2).says("planc trust");
    assert!(sandbox.new_calls().is_empty());
    assert_eq!(sandbox.run_plan(&["--trust"]).exits(0).stdout, "re: HELLO\n");
    assert_eq!(sandbox.run_plan(&["--no-project"]).exits(0).stdout, "re: hello\n");
    sandbox.new_calls();
    sandbox.write("planc.toml", "[[pipe]]\nname = 'guard'\ncommand = 'echo not today >&2; exit 1'");
    sandbox
        .run_plan(&["--trust"])
        .exits(1)
        .says("the pipe `guard` refused the call")
        .says("not today")
        .says(" --trust\n");
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn a_context_block_is_replaced_with_the_lines_that_it_names() {
    let sandbox = project(&ONE_STEP.replace("hello", "<context>notes.txt:2:2</context>"));
    sandbox.write("notes.txt", "first\nsecond\n");
    sandbox.git(&["init", "-q"]);
    let said = sandbox.run_plan(&[]).exits(0).stdout;
    assert!(said.contains("second") && !said.contains("first"), "{said}");
}

#[test]
fn the_preflight_lists_every_problem_and_creates_no_run() {
    let sandbox = project(&format!("{ONE_STEP}isolation = 'worktree'\n[[steps]]\nname = 'check'\ntests = true"));
    insta::assert_snapshot!(sandbox.redact(&sandbox.planc(&["run", "plan.toml"]).exits(2).stderr));
    assert!(!sandbox.state().exists());
}

#[test]
fn no_api_key_is_written_to_the_journal() {
    let sandbox = project(&format!("{ONE_STEP}[[steps]]\nname = 'leak'\ncommand = 'printenv OPENAI_API_KEY'"));
    let mut command = sandbox.command(&["run", "plan.toml", "--agent-command", "TOKEN=hunter2hunter2 agent"]);
    CommandOutput::from(command.env("OPENAI_API_KEY", "sk-0123456789abcdefghij")).exits(0);
    let journal = sandbox.read(sandbox.last_journal());
    assert!(!journal.contains("hunter2") && !journal.contains("sk-0123"), "{journal}");
}
