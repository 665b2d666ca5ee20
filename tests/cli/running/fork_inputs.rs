//! Tests which changes outside a request keep a fork from reusing its outcome.

use super::*;

const GATED: &str = r#"name = "gated"
args = { branch = { type = "string", default = "scratch" } }
steps = [
  { name = "draft", agent = "explore", prompt = "first text" },
  { name = "gate", ask = "Publish the draft?" },
  { name = "send", agent = "explore", prompt = "published {{draft}} on {{args.branch}}" },
]"#;

#[test]
fn an_answer_is_reused_only_for_the_work_that_it_was_given_for() {
    let fork = |plan: &str, flags: &[&str]| {
        let sandbox = project(GATED);
        sandbox.run_plan(&["--answer", "gate=Approve"]).exits(0);
        sandbox.write("plan.toml", plan);
        sandbox.resume(&[&["--plan", "plan.toml"], flags].concat())
    };
    fork(&GATED.replace("published", "sent"), &[]).exits(0);
    fork(&GATED.replace("first text", "other text"), &[]).exits(3).says("answered before `draft` changed: `gate`");
    fork(&GATED.replace("{ name = \"draft\"", "# ").replace("{{draft}}", ""), &[]).exits(3);
    fork(GATED, &["--arg", "branch=main"]).exits(3).says("answered for another input or other arguments");
    fork(GATED, &["--input", "more"]).exits(3);
}

#[test]
fn an_answer_stays_with_its_item() {
    let plan = r#"name = "each"
steps = [{ name = "all", each = '["x", "y"]', run = [
  { name = "gate", ask = "Remove it?" },
  { name = "act", agent = "explore", prompt = "remove {{item}}" },
] }]"#;
    let sandbox = project(plan);
    sandbox.run_plan(&["--answer", "all[0]/gate=Approve", "--answer", "all[1]/gate=Approve"]).exits(0);
    sandbox.new_calls();
    sandbox.write("plan.toml", plan.replace("\"x\"", "\"main\""));
    sandbox.resume(&["--plan", "plan.toml"]).exits(3).says("its item has changed: `all[0]/gate`\n");
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn scripted_outcomes_never_become_part_of_a_real_run() {
    let sandbox = project(GATED);
    sandbox.write("replies.toml", "draft = 'made up'\nsend = 'sent'");
    sandbox.planc(&["run", "plan.toml", "--replies", "replies.toml"]).exits(3);
    sandbox.resume(&["--agent-command", "agent"]).exits(2).says("cannot continue with real agents");
    sandbox.resume(&["--answer", "gate=Approve"]).exits(0);
    sandbox.resume(&["--plan", "plan.toml", "--agent-command", "agent"]).exits(3).says("scripted run: `draft`, ");
    assert_eq!(sandbox.new_calls(), ["draft"]);
    sandbox.resume(&["--replies", "replies.toml"]).exits(2).says("cannot continue with scripted replies");
}

#[test]
fn a_change_to_tools_or_to_the_files_of_a_pipe_or_a_skill_repeats_the_calls() {
    let plan = "name = 'p'\nagents = { scout = { tools = ['read'] } }\nsteps = [\n\
        { name = 'a', agent = 'scout', prompt = 'a', skills = ['s'] }, { name = 'b', agent = 'explore', prompt = 'b' }]";
    let sandbox = project(plan);
    sandbox.write("planc.toml", "[[pipe]]\nname = 'p'\ncommand = 'sh filter.sh'\nroles = ['explore']");
    sandbox.write("filter.sh", "cat");
    sandbox.write(".planc/skills/s/SKILL.md", "Read notes/more.md");
    sandbox.run_plan(&["--trust"]).exits(0);
    sandbox.new_calls();
    for (file, content, call) in [
        ("plan.toml", &*plan.replace("['read']", "['read', 'web']"), "a"),
        ("filter.sh", "tr b B", "b"),
        (".planc/skills/s/notes/more.md", "More", "a"),
    ] {
        sandbox.write(file, content);
        sandbox.resume(&["--plan", "plan.toml", "--trust"]).exits(0);
        assert_eq!(sandbox.new_calls(), [call]);
    }
}

#[test]
fn a_call_that_moves_behind_a_writer_runs_again() {
    let [look, edit] = ["{ name = 'look', agent = 'explore', prompt = 'p' }", "{ name = 'edit', command = 'true' }"];
    let sandbox = project(&format!("name = 'p'\nsteps = [{look}, {edit}]"));
    sandbox.run_plan(&[]).exits(0);
    sandbox.write("plan.toml", format!("name = 'p'\nsteps = [{edit}, {look}]"));
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["look", "look"]);
}

#[test]
fn a_resumed_fork_uses_no_moved_outcome_twice() {
    let plan = r#"name = "p"
steps = [{ name = "all", each = '["a", "b"]', run = [{ name = "c", agent = "explore", prompt = "{{item}}" }] }]"#;
    let sandbox = project(plan);
    sandbox.run_plan(&[]).exits(0);
    sandbox.new_calls();
    let later = "{ name = 'go', ask = 'Go?' }, { name = 'again', agent = 'explore', prompt = 'b' }]";
    sandbox.write("plan.toml", format!("{}, {later}", plan.replace("\"a\"", "\"new\", \"a\"").trim_end_matches(']')));
    sandbox.resume(&["--plan", "plan.toml"]).exits(3);
    sandbox.resume(&["--answer", "go=Approve"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["all[0]/c", "again"]);
}

#[test]
fn retry_failed_repeats_the_absorbed_failures_and_what_depends_on_them() {
    let sandbox = project(
        r#"name = "p"
steps = [
  { name = "all", each = "3", min_success = 1, run = [{ name = "edit", agent = "builder", prompt = "{{item}}" }] },
  { name = "sum", agent = "explore", prompt = "{{all}}" },
]"#,
    );
    sandbox.script("agent", &format!("{AGENT}\n[ \"$prompt\" != 2 ] || [ -e \"$HOME/fixed\" ]"));
    sandbox.run_plan(&[]).exits(0);
    sandbox.new_calls();
    sandbox.create_marker("fixed");
    sandbox.resume(&["--retry-failed"]).exits(0).says("because it failed: `all[1]/edit`");
    assert_eq!(sandbox.new_calls(), ["all[1]/edit", "sum"]);
    sandbox.resume(&["--retry-failed"]).exits(0);
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn retry_failed_repeats_every_pass_of_a_loop_that_failed() {
    let sandbox = project(
        r#"name = "p"
[[steps]]
name = "all"
each = ["good", "bad"]
min_success = 1

[[steps.run]]
name = "polish"
loop = true
max_iterations = 2
run = [{ name = "look", agent = "explore", prompt = "{{item}}" }, { break = "item == 'good'" }]
"#,
    );
    sandbox.run_plan(&[]).exits(0);
    sandbox.new_calls();
    sandbox.resume(&["--retry-failed"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["all[1]/look", "all[1]/look@2"]);
}

#[test]
fn a_plain_resume_says_that_the_plan_has_changed() {
    let sandbox = project(GATED);
    sandbox.run_plan(&[]).exits(3);
    assert!(!sandbox.resume(&[]).exits(3).stderr.contains("--plan"));
    sandbox.write("plan.toml", GATED.replace("published", "sent"));
    sandbox.resume(&["--quiet"]).exits(3).says("plan.toml has changed").says("`--plan plan.toml`");
}

#[test]
fn an_outcome_is_reused_only_for_the_same_plan_dir() {
    let steps = [
        "command = ['cat', '{{PLAN_DIR}}/version']",
        "command = 'cat $PLANC_PLAN_DIR/version'",
        "command = 'cat $DIR/version', env = { DIR = '{{PLAN_DIR}}' }",
        "agent = 'explore', prompt = 'cat {{PLAN_DIR}}/version'",
    ];
    for step in steps {
        let using = |version| format!("name = 'p'\nsteps = [{{ name = 'used', use = '{version}/inner.toml' }}]");
        let sandbox = project(&using("one"));
        for version in ["one", "two"] {
            let steps = format!("{{ name = 'first', command = 'echo x >> $HOME/first' }}, {{ name = 'read', {step} }}");
            sandbox.write(format!("{version}/inner.toml"), format!("name = 'inner'\nsteps = [{steps}]"));
            sandbox.write(format!("{version}/version"), version);
        }
        sandbox.planc(&["run", "plan.toml", "--agent-command", "sh"]).exits(0);
        sandbox.write("plan.toml", using("two"));
        let fork = sandbox.resume(&["--plan", "plan.toml"]).exits(0).says("`PLAN_DIR` is another folder");
        assert_eq!((fork.stdout.trim(), sandbox.home_file_lines("first").len()), ("two", 1), "{step}");

        sandbox.sh("cp -R . ../moved; echo edited > ../moved/two/version");
        let id = sandbox.last_journal().display().to_string();
        for flags in [&["--plan", "plan.toml"][..], &["--retry-failed"]] {
            let mut fork = sandbox.command(&[&["resume", &id, "--directory", "."], flags].concat());
            let fork = CommandOutput::from(fork.current_dir(sandbox.project().with_file_name("moved")));
            assert_eq!(fork.exits(0).says("2 outcomes reused").stdout.trim(), "two", "{step}");
        }
    }
}

#[test]
fn an_outcome_that_holds_the_plan_dir_is_not_reused_for_another() {
    let plan = "name = 'p'\nsteps = [{ name = 'find', command = 'cd one; pwd' },
        { name = 'say', command = ['echo', '{{find}}', '{{PLAN_DIR}}'] }]";
    let sandbox = project("");
    sandbox.write("one/plan.toml", plan);
    sandbox.write("two/plan.toml", plan);
    sandbox.planc(&["run", "one/plan.toml"]).exits(0);
    let fork = sandbox.resume(&["--plan", "two/plan.toml"]).exits(0);
    assert_eq!(sandbox.redact(&fork.stdout), "/project/one /project/two\n");
}

#[test]
fn a_fork_from_another_directory_finds_the_folder_of_its_plan() {
    let plan = "name = 'p'\nsteps = [{ name = 'say', command = ['echo', '{{PLAN_DIR}}'] }]";
    let places = [(".", "plan.toml"), ("sub", "../plan.toml")];
    for [(start, first), (fork, second)] in [places, [places[1], places[0]]] {
        let sandbox = branches::repository(plan);
        sandbox.write("sub/file", "");
        let planc_in = |folder, args: &[&str]| {
            CommandOutput::from(sandbox.command(args).current_dir(sandbox.project().join(folder))).exits(0)
        };
        planc_in(start, &["run", first]);
        let fork = planc_in(fork, &["resume", "last", "--plan", second]).says("1 outcome reused");
        assert_eq!(sandbox.redact(&fork.stdout), "/project\n");
    }
}
