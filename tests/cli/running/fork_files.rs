//! Tests what a fork does about the files that its parent changed.

use super::*;

/// Creates a repository with the file `a`. The plan lies outside it, and its agent runs each prompt in a shell.
fn repository(steps: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("agent", r#"echo "$PLANC_CALL" >> "$HOME/calls"; sh"#);
    sandbox.write("a", "0\n");
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "Start"]);
    write_plan(&sandbox, steps);
    sandbox
}

fn write_plan(sandbox: &Sandbox, steps: &str) {
    sandbox.write("../plan.toml", format!("name = 'p'\nsteps = [{steps}]"));
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> CommandOutput {
    let ran = sandbox.planc(&[&["run", "../plan.toml", "--agent-command", "agent"], flags].concat());
    sandbox.new_calls();
    ran
}

fn fork(sandbox: &Sandbox, steps: &str) -> CommandOutput {
    write_plan(sandbox, steps);
    sandbox.resume(&["--plan", "../plan.toml"]).exits(0)
}

fn delete_earlier_runs(sandbox: &Sandbox) {
    let last = sandbox.last_journal();
    for run in sandbox.runs() {
        if !last.starts_with(&run) {
            std::fs::remove_dir_all(run).unwrap();
        }
    }
}

/// Returns an isolated item with these steps.
fn item(steps: &[&str]) -> String {
    format!("{{ name = 'w', each = '1', isolation = 'worktree', run = [{}] }}", steps.join(", "))
}

const ONE: &str = "{ name = 'one', agent = 'builder', prompt = 'echo 1 >> a; echo ok' }";
const TWO: &str = "{ name = 'two', agent = 'builder', prompt = 'echo 2 >> a; echo same > b; echo 2 > c; echo ok' }";

#[test]
fn a_step_that_runs_again_starts_from_the_work_before_it_and_replaces_its_old_merge() {
    let sandbox = repository(&item(&[ONE, TWO]));
    run(&sandbox, &[]).exits(0);
    fork(&sandbox, &item(&[ONE, TWO]));
    for number in ["3", "4"] {
        delete_earlier_runs(&sandbox);
        fork(&sandbox, &item(&[ONE, &TWO.replace("2 > c", "2 > d").replace('2', number)]));
        assert_eq!(sandbox.new_calls(), ["w[0]/two"]);
        assert_eq!(
            ["a", "b", "d"].map(|file| sandbox.read(file)).concat(),
            format!("0\n1\n{number}\nsame\n{number}\n")
        );
        assert!(!sandbox.project().join("c").exists());
    }
}

#[test]
fn an_added_step_sees_the_diff_as_it_was_at_that_point() {
    let sandbox = repository(&item(&[ONE, TWO]));
    run(&sandbox, &[]).exits(0);
    let review = |name| {
        format!(r#"{{ name = '{name}', agent = 'review', prompt = "tee ~/{name} <<'END'\n{{{{diff}}}}\nEND" }}"#)
    };
    let ran = fork(&sandbox, &item(&[ONE, &review("early"), TWO, &review("late")]));
    assert_eq!(sandbox.new_calls(), ["w[0]/early", "w[0]/late"]);
    let added = |name| sandbox.home_file_lines(name).into_iter().filter(|line| line == "+1" || line == "+2").count();
    assert_eq!((added("early"), added("late")), (1, 3));
    assert!(sandbox.read("a") == "0\n1\n2\n" && !ran.stderr.contains("unmerged"), "{}", ran.stderr);
}

#[test]
fn any_attempt_can_be_picked_again_after_the_earlier_runs_are_deleted() {
    let sandbox = repository(
        "{ name = 'b', each = '2', isolation = 'worktree', merge = 'pick', run = [
           { name = 'try', agent = 'builder', prompt = 'echo {{item}} > out; echo ok' }] },
         { name = 'choose', pick = { from = 'b' } }",
    );
    run(&sandbox, &["--answer", "choose=1"]).exits(0);
    for (pick, other) in [("2", "1"), ("1", "2")] {
        sandbox.git(&["clean", "-fdq"]);
        let ran = sandbox.resume(&["--from", "choose", "--answer", &format!("choose={pick}")]).exits(0);
        delete_earlier_runs(&sandbox);
        assert_eq!(sandbox.read("out"), format!("{pick}\n"));
        let kept: Vec<_> = ran.stderr.lines().filter_map(|line| line.strip_prefix("unmerged diff: ")).collect();
        assert!(kept.len() == 1 && sandbox.read(kept[0]).contains(&format!("\n+{other}\n")), "{}", ran.stderr);
    }
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn work_that_the_earlier_merge_left_stays_when_the_items_shift() {
    let steps = r#"{ name = 'w', each = '["x", "y"]', isolation = 'worktree', run = [
        { name = 'prepare', command = 'true' },
        { name = 'edit', agent = 'builder', prompt = 'echo done > {{item}}; echo ok' }] }"#;
    let sandbox = repository(steps);
    run(&sandbox, &[]).exits(0);
    fork(&sandbox, &steps.replace("[\"x\"", "[\"new\", \"x\""));
    assert_eq!(["new", "x", "y"].map(|file| sandbox.read(file)), ["done\n"; 3]);
}

const MERGED_THEN_EDITED: &str = "
    { name = 'merged', agent = 'builder', isolation = 'worktree', prompt = 'seq 9 > a; echo new > b; echo ok' },
    { name = 'direct', agent = 'builder', prompt = 'sed s/1/one/ a > c; mv c a; echo ok' },
    { name = 'report', agent = 'explore', prompt = 'echo done' }";

#[test]
fn a_change_that_was_taken_out_is_made_again_as_the_dry_run_says() {
    let sandbox = repository(MERGED_THEN_EDITED);
    run(&sandbox, &[]).exits(0);
    let whole = sandbox.read("a");
    std::fs::remove_file(sandbox.project().join("b")).unwrap();
    fork(&sandbox, MERGED_THEN_EDITED).says("no longer in your files: `merged:merge`\n");
    assert!(sandbox.new_calls().is_empty() && sandbox.read("b") == "new\n" && sandbox.read("a") == whole);

    sandbox.git(&["checkout", "-q", "."]);
    let predicted = sandbox.resume(&["--plan", "../plan.toml", "--dry-run"]).exits(0).stdout;
    assert!(predicted.contains("no longer in your files: `merged:merge`, `direct`\n"), "{predicted}");
    assert_eq!(sandbox.read("a"), "0\n");
    fork(&sandbox, MERGED_THEN_EDITED);
    assert_eq!((sandbox.new_calls().join(" "), sandbox.read("a")), ("direct report".into(), whole));
}

#[test]
fn a_change_that_the_user_has_built_on_is_reused() {
    let sandbox = repository(MERGED_THEN_EDITED);
    run(&sandbox, &[]).exits(0);
    let edited = sandbox.read("a").replace("one", "ONE").replace('8', "eight");
    sandbox.write("a", &edited);
    fork(&sandbox, MERGED_THEN_EDITED);
    assert!(sandbox.new_calls().is_empty() && sandbox.read("a") == edited);
}

#[test]
fn only_the_users_edit_to_a_quoted_file_repeats_the_call() {
    let steps = "{ name = 'fix', agent = 'builder', prompt = '<context>a</context>' }";
    let sandbox = repository(steps);
    sandbox.script("agent", r#"echo "$PLANC_CALL" >> "$HOME/calls"; cat > /dev/null; seq 5 >> a; echo ok"#);
    run(&sandbox, &[]).exits(0);
    fork(&sandbox, steps);
    assert!(sandbox.new_calls().is_empty());
    sandbox.write("a", format!("mine\n{}", sandbox.read("a")));
    fork(&sandbox, steps).says("a file that its prompt quotes has changed: `fix`");
}

#[test]
fn a_new_pick_takes_the_place_of_the_earlier_one() {
    let sandbox = repository(
        "{ name = 'b', each = '3', isolation = 'worktree', merge = 'pick', run = [
           { name = 'try', agent = 'builder', prompt = 'echo {{item}} | tee -a a only-{{item}}' },
           { name = 'more', command = 'echo more >> a' }] },
         { name = 'choose', pick = { from = 'b' } }",
    );
    run(&sandbox, &["--answer", "choose=1"]).exits(0);
    sandbox.write("mine", "");
    let first = sandbox.last_journal();
    let of_last = ["2", "3", "3", "1"].map(|pick| ("last", pick));
    let of_first = ["2", "3", "1"].map(|pick| (first.to_str().unwrap(), pick));
    for (parent, pick) in of_last.into_iter().chain(of_first) {
        sandbox.planc(&["resume", parent, "--from", "choose", "--answer", &format!("choose={pick}")]).exits(0);
        assert_eq!(sandbox.read("a"), format!("0\n{pick}\nmore\n"));
        assert_eq!(sandbox.git(&["ls-files", "--others"]).trim_end(), format!("mine\nonly-{pick}"));
    }
}

#[test]
fn a_change_that_another_fork_has_replaced_is_made_again() {
    let direct = "{ name = 'one', agent = 'builder', prompt = 'echo FIRST | tee a' }";
    for steps in [direct.into(), direct.replace("prompt", "isolation = 'worktree', prompt"), item(&[direct])] {
        let sandbox = repository(&steps);
        run(&sandbox, &[]).exits(0);
        let parent = sandbox.last_journal();
        fork(&sandbox, &steps.replace("FIRST", "SECOND"));
        write_plan(&sandbox, &steps);
        let ran = sandbox.planc(&["resume", parent.to_str().unwrap(), "--plan", "../plan.toml"]);
        ran.exits(0).says("no longer in your files");
        assert_eq!(sandbox.read("a"), "FIRST\n", "{steps}");
    }
}

#[test]
fn a_dry_run_lists_new_items_and_no_work_that_was_never_merged() {
    let steps = r#"{ name = 'w', each = '["echo ok", "echo 1 > b; false"]', isolation = 'worktree', min_success = 1,
        run = [{ name = 'edit', agent = 'builder', prompt = '{{item}}' }] }"#;
    let sandbox = repository(steps);
    run(&sandbox, &[]).exits(0);
    let predicted = sandbox.resume(&["--retry-failed", "--dry-run"]).exits(0).stdout;
    assert!(predicted.contains("it failed:\n    w[1]/edit (") && !predicted.contains("dropped"), "{predicted}");
    write_plan(&sandbox, &steps.replace("\"]'", "\", \"true\"]'"));
    let predicted = sandbox.resume(&["--plan", "../plan.toml", "--dry-run"]).exits(0).stdout;
    assert!(predicted.contains("it is new:\n    w[2]/edit (true)"), "{predicted}");
}

#[test]
fn a_diff_that_is_merged_after_a_conflict_is_not_counted_as_unmerged() {
    let sandbox = repository("{ name = 'w', agent = 'builder', isolation = 'worktree', prompt = '{{input}}' }");
    let input = format!("echo mine > '{}'; echo 1 | tee a", sandbox.project().join("a").display());
    run(&sandbox, &["--input", &input]).exits(1).says("1 diff not applied");
    sandbox.resume(&[]).exits(1).says("1 diff not applied");
    sandbox.write("a", "0\n");
    let ran = sandbox.resume(&[]).exits(0);
    assert!(!ran.stderr.contains("not applied"), "{}", ran.stderr);
}

#[test]
fn a_fork_of_a_killed_run_keeps_a_file_that_was_moved_to_an_ignored_path() {
    let moved = "{ name = 'move', agent = 'builder', prompt = 'mkdir build; mv a build/new; echo ok' }";
    let kill = "{ name = 'kill', agent = 'explore', prompt = 'mark=${PLANC_MARK##*/}; kill -9 ${mark%.*}' }";
    let sandbox = repository(&item(&[moved, kill]));
    sandbox.write(".gitignore", "build\n");
    let mut command = sandbox.command(&["run", "../plan.toml", "--agent-command", "agent"]);
    assert_eq!(command.output().unwrap().status.code(), None);
    sandbox.new_calls();
    fork(&sandbox, &item(&[moved]));
    assert!(sandbox.new_calls().is_empty() && !sandbox.project().join("a").exists());
    assert_eq!(sandbox.read("build/new"), "0\n");
}
