//! Tests that work in worktrees survives stops, crashes and edits to the plan.

use super::*;

const PORT: &str = r#"name = "port"

[[steps]]
name      = "files"
each      = "2"
isolation = "worktree"
merge     = "check.pass"
run = [
  { name = "edit", agent = "builder", prompt = "{{item}}" },
  { name = "check", command = "test ! -e 2.txt" },
]
"#;

fn repository(agent: &str) -> Sandbox {
    let sandbox = project(PORT);
    sandbox.script(
        "agent",
        &format!("read -r item; echo \"$PLANC_CALL\" >> \"$HOME/calls\"; echo line >> $item.txt\n{agent}\necho ok"),
    );
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "Begin"]);
    sandbox
}

#[test]
fn an_interrupted_isolated_call_restarts_in_a_clean_worktree() {
    let sandbox = repository(r#"if [ $item = 1 ] && mkdir "$HOME/killed"; then kill -9 $PPID; exit; fi"#);
    sandbox.run_plan(&[]).exits(-1);
    sandbox.resume(&[]).exits(0).says("unmerged diff: ");
    assert_eq!(sandbox.read("1.txt"), "line\n");
    assert!(!sandbox.project().join("2.txt").exists());
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 0 runs");
}

#[test]
fn an_interrupted_isolated_call_restarts_in_a_clean_worktree_in_a_fork() {
    let sandbox = repository(r#"if [ $item = 1 ] && mkdir "$HOME/killed"; then kill -9 $PPID; exit; fi"#);
    sandbox.run_plan(&[]).exits(-1);
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert_eq!(sandbox.read("1.txt"), "line\n");
}

#[test]
fn a_merge_whose_outcome_was_lost_is_not_applied_twice() {
    let sandbox = repository("");
    sandbox
        .write("plan.toml", format!("{PORT}\n[[steps]]\nname = 'after'\nask = {{ prompt = '?', actions = ['Go'] }}"));
    sandbox.run_plan(&["--concurrency", "1"]).exits(3);
    let journal = sandbox.read(sandbox.last_journal());
    let lost = |line: &&str| !(line.starts_with(r#"{"finish""#) && line.contains(":merge"));
    let (before, _) = journal.split_at(journal.split_inclusive('\n').take_while(lost).map(str::len).sum());
    sandbox.write(sandbox.last_journal(), before);
    sandbox.resume(&["--answer", "after=Go", "--max-agents", "1"]).exits(5).says("✓ files[0]:merge");
    assert_eq!(sandbox.read("1.txt"), "line\n");
}

#[test]
fn a_stop_keeps_the_unmerged_diffs() {
    let sandbox = repository(r#"echo $$ >> "$HOME/pids"; exec sleep 600"#);
    let child = sandbox.start_plan(&[]);
    wait_until("both agents have written", || sandbox.home_file_lines("pids").len() == 2);
    signal(&child, rustix::process::Signal::INT);
    let said = wait_for_exit(child).exits(130).stderr;
    let diffs: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("unmerged diff: ")).collect();
    assert!(diffs.len() == 2 && diffs.iter().all(|diff| sandbox.read(diff).contains("+line")), "{said}");
}

#[test]
fn an_edit_that_runs_again_does_not_start_from_its_old_diff() {
    let sandbox = repository("");
    sandbox.run_plan(&[]).exits(0);
    sandbox.write("../edited.toml", PORT.replace("test ! -e 2.txt", "true").replace("{{item}}", "{{item}}\\nagain"));
    sandbox.resume(&["--plan", "../edited.toml"]).exits(0);
    assert_eq!(sandbox.read("2.txt"), "line\n");
}

#[test]
fn an_edited_plan_merges_a_diff_that_the_old_run_kept() {
    let sandbox = repository("");
    sandbox.run_plan(&["--concurrency", "1"]).exits(0);
    sandbox.new_calls();
    sandbox.write("../edited.toml", PORT.replace("test ! -e 2.txt", "true"));
    sandbox.resume(&["--plan", "../edited.toml"]).exits(0);
    assert!(sandbox.new_calls().is_empty());
    assert_eq!([sandbox.read("1.txt"), sandbox.read("2.txt")], ["line\n"; 2]);
}

#[test]
fn a_failed_merge_fails_its_item_and_a_fork_retries_it() {
    let sandbox = repository(r#"echo mine > "$(cat "$HOME/project")/1.txt""#);
    sandbox.write(sandbox.home().join("project"), sandbox.project().display().to_string());
    sandbox.run_plan(&[]).exits(1).says("step `files[0]` failed: its diff was not applied");
    std::fs::remove_file(sandbox.project().join("1.txt")).unwrap();
    sandbox.new_calls();
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert!(sandbox.new_calls().is_empty() && sandbox.read("1.txt") == "line\n");
}

#[test]
fn a_worktree_has_what_was_written_to_the_users_tree_before_it_was_ready() {
    let block = |name: &str, command: &str| {
        let run = format!("[{{ name = '{name}_item', required = true, command = '{command}' }}]");
        format!("{{ name = '{name}', each = '2', isolation = 'worktree', merge = false, run = {run} }}")
    };
    let steps = [
        block("first", r#"echo kept > "$HOME/project/kept""#),
        block("second", r#"cat kept >> "$HOME/seen""#),
        "{ name = 'write', command = 'echo written > a' }".into(),
        block("third", r#"cat a >> "$HOME/seen""#),
    ];
    let sandbox = super::branches::repository("");
    let plan = format!("name = 'fresh'\nsteps = [{}]", steps.join(", "));
    sandbox.write("plan.toml", plan.replace("$HOME/project", sandbox.project().to_str().unwrap()));
    sandbox.run_plan(&[]).exits(0);
    assert_eq!(sandbox.home_file_lines("seen"), ["kept", "kept", "written", "written"]);
}

#[test]
fn a_write_to_a_copied_ignored_file_stays_in_its_worktree() {
    let sandbox = branches::repository(
        "name = 'p'\nsteps = [{ name = 'e', each = 2, isolation = 'worktree', run = [
        { name = 'w', write = 'key.secret', text = 'own {{item_index}}' },
        { name = 'c', command = 'cp key.secret \"$(cat key.secret)\"' }] }]",
    );
    sandbox.write(".worktreeinclude", "*.secret\n");
    sandbox.write("key.secret", "real\n");
    sandbox.run_plan(&[]).exits(0);
    assert_eq!([sandbox.read("key.secret"), sandbox.read("own 1")], ["real\n", "own 1"]);
}
