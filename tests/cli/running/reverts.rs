//! Tests that a resume and a fork do not build on a change that is no longer in the user's files.

use super::branches::{APPROVE, around_a_question, repository};
use super::*;
use crate::sandbox::{CommandOutput, Sandbox};

#[test]
fn a_resume_does_not_build_on_a_change_that_was_reverted() {
    let writers = [
        "command = 'echo 10 >> a'",
        "agent = 'builder', prompt = 'echo 10 >> a; echo ok'",
        "agent = 'builder', prompt = 'echo 10 >> a; echo ok', isolation = 'worktree'",
    ];
    for writer in writers {
        let sandbox = repository(&format!(
            "name = 'p'\nsteps = [{{ name = 'edit', {writer} }}, {{ name = 'ok', ask = 'Ship?' }},
            {{ name = 'again', ask = 'Really?' }}, {{ name = 'ship', command = 'tail -1 a' }}]"
        ));
        let start_and_revert = || {
            sandbox.planc(&["run", "plan.toml", "--agent-command", "sh"]).exits(3);
            sandbox.git(&["checkout", "a"]);
            sandbox.resume(&APPROVE).exits(2).says("a change that `edit` made").says("--from 'edit'");
        };
        let last_line = || sandbox.resume(&["--answer", "again=Approve"]).exits(0).stdout;
        start_and_revert();
        sandbox.resume(&[&APPROVE[..], &["--force"]].concat()).exits(3);
        assert_eq!(last_line().trim(), "9");
        start_and_revert();
        sandbox.resume(&[&APPROVE[..], &["--from", "edit"]].concat()).exits(3);
        assert_eq!(last_line().trim(), "10");
    }
}

#[test]
fn what_a_failed_step_wrote_can_be_reverted_before_a_resume() {
    let plan = around_a_question("test -e fixed || { echo broken > a; false; }", "true");
    let sandbox = repository(&plan);
    sandbox.run_plan(&[]).exits(1);
    sandbox.git(&["checkout", "a"]);
    sandbox.write("fixed", "");
    sandbox.resume(&[]).exits(3);
    sandbox.resume(&APPROVE).exits(0);
}

#[test]
fn what_finally_wrote_can_be_deleted_before_a_resume() {
    let plan = around_a_question("test -e fixed", "true");
    let sandbox = repository(&format!("{plan}\nfinally = [{{ name = 'r', write = 'report', text = 'x' }}]"));
    sandbox.run_plan(&[]).exits(1);
    std::fs::remove_file(sandbox.project().join("report")).unwrap();
    sandbox.write("fixed", "");
    sandbox.resume(&APPROVE).exits(0);
}

#[test]
fn a_reverted_item_can_be_repeated_by_its_address() {
    let sandbox = repository(
        "name = 'p'\nsteps = [{ name = 'e', each = 2, isolation = 'worktree', run = [
        { name = 'edit', command = ['touch', 'new{{item_index}}'] }] }, { name = 'ok', ask = 'Ship?' }]",
    );
    sandbox.run_plan(&[]).exits(3);
    std::fs::remove_file(sandbox.project().join("new1")).unwrap();
    sandbox.resume(&[]).exits(2).says("--from 'e[1]'");
    sandbox.resume(&["--from", "e[1]"]).exits(3);
    assert_eq!(sandbox.read("new1"), "");
    sandbox.resume(&APPROVE).exits(0);
}

const FIX: &str = "sed s/5/FIXED/ a > b; mv b a";
const CREATE: &str = "mkdir d; seq 20 40 > d/new";

/// Runs a command and waits at a question, during which the user runs `then`. `before` prepares the project.
fn interrupted(before: &str, command: &str, then: &str) -> Sandbox {
    let sandbox = repository(&around_a_question(command, "true"));
    sandbox.sh(before);
    sandbox.unprivileged(&["run", "plan.toml"]).exits(3);
    sandbox.sh(&format!("edit() {{ sed \"$1\" $2 > ../draft; cp ../draft $2; }}; {then}"));
    sandbox
}

fn approve(sandbox: &Sandbox, flags: &[&str]) -> CommandOutput {
    sandbox.unprivileged(&[&["resume", "last"], &APPROVE[..], flags].concat())
}

#[test]
fn a_change_that_is_missing_or_cannot_be_checked_needs_force() {
    let old_copy = "seq 20 40 > copy; git add .; GIT_COMMITTER_DATE='2001-01-01 00:00' git commit -qm copy";
    let cases = [
        ("", FIX, "git checkout -q a; git mv a b"),
        ("", FIX, "git checkout -q a; edit s/6/six/ a"),
        ("", FIX, "rm a"),
        ("", FIX, "chmod 0 a"),
        ("", FIX, "echo [ > .git/config"),
        ("echo z > other; chmod 0 other", FIX, "git checkout -q a"),
        ("", "sed 's/1/one/; s/9/nine/' a > b; mv b a", "edit s/nine/9/ a"),
        ("", "rm a", "git checkout -q a; echo mine >> a"),
        ("", "mv a b", "rm b"),
        (old_copy, CREATE, "rm d/new; echo 41 >> copy"),
        ("", "head -c 17000000 /dev/zero > large", "rm large"),
    ];
    for (before, command, then) in cases {
        let sandbox = interrupted(before, command, then);
        let refused = approve(&sandbox, &[]);
        assert_eq!(refused.code, 2, "{command}; {then}");
        refused.says("a change that `before` made").says("--from 'before'").says("--force");
        approve(&sandbox, &["--force"]).exits(0);
    }
}

#[test]
fn later_edits_and_renames_need_no_force() {
    let cases = [
        ("", FIX, "edit s/6/six/ a"),
        ("", FIX, "edit s/FIXED/mine/ a"),
        ("", FIX, "git mv a b; edit s/6/six/ b; git commit -qam moved"),
        ("echo z > other; chmod 0 other; mkdir -m 0 data", FIX, ""),
        ("", CREATE, "mv d/new renamed"),
        ("", CREATE, "mv d e"),
        ("", CREATE, "mv d/new renamed; echo 41 >> renamed"),
        ("", CREATE, "echo rewritten > d/new"),
        ("", "mv a b", "mv b c"),
        ("", "head -c 17000000 /dev/zero > large", ""),
    ];
    for (before, command, then) in cases {
        let sandbox = interrupted(before, command, then);
        let forecast = sandbox.unprivileged(&["resume", "last", "--retry-failed", "--dry-run"]).exits(0);
        assert!(forecast.stdout.contains("reused: `before`"), "{command}; {then}: {forecast:?}");
        assert_eq!(approve(&sandbox, &[]).code, 0, "{command}; {then}");
    }
}

#[test]
fn a_fork_repeats_a_step_whose_change_is_missing_beside_an_edit() {
    let sandbox = interrupted("", FIX, "git checkout -q a; edit s/6/six/ a");
    approve(&sandbox, &["--plan", "plan.toml"]).exits(0).says("no longer in your files: `before`");
    assert!(sandbox.read("a").contains("FIXED\nsix"));
}

#[test]
fn a_fork_merges_the_reverted_part_of_a_file_again() {
    let sandbox = repository(
        "name = 'p'\nsteps = [{ name = 'e', each = 1, isolation = 'worktree', run = [
        { name = 'edit', command = 'sed \"s/1/one/; s/9/nine/\" a > b; mv b a' }] }]",
    );
    sandbox.run_plan(&[]).exits(0);
    let merged = sandbox.read("a");
    sandbox.write("a", merged.replace("nine", "9"));
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert_eq!(sandbox.read("a"), merged);
    sandbox.write("a", merged.replace("8\nnine", "mine\n9"));
    sandbox.resume(&["--plan", "plan.toml"]).exits(1).says("conflicts");
}

#[test]
fn a_run_whose_change_was_not_recorded_needs_force_or_repeats_its_writers() {
    for flags in [&["--force"][..], &["--from", "before"]] {
        let sandbox = interrupted("", "rm -rf $PLANC_RUN_DIR/../edits/snapshots", "");
        approve(&sandbox, &[]).exits(2).says("recording failed");
        approve(&sandbox, &["--plan", "plan.toml"]).exits(2).says("recording failed");
        approve(&sandbox, flags).exits(0);
    }
}

#[test]
fn a_fork_repeats_a_call_whose_work_before_an_interruption_is_missing() {
    // The first exit code reports a rate limit, and the second one makes the run fail.
    for code in [75, 1] {
        let sandbox = repository(
            "name = 'p'\nsteps = [{ name = 'edit', agent = 'builder', prompt = 'Go' }, { name = 'ok', ask = 'Ship?' }]",
        );
        let agent = format!(
            "grep -q 10 a || echo 10 >> a; echo x >> $HOME/calls
            [ -e $HOME/once ] || {{ touch $HOME/once; exit {code}; }}; echo x >> second; echo ok"
        );
        sandbox.script("agent", &agent);
        wait_for_exit(sandbox.start_plan(&[]));
        sandbox.resume(&[]).exits(3);
        sandbox.sh("git checkout -q a; echo mine > b; cat a >> b; mv b a");
        sandbox.resume(&["--force"]).exits(3);
        sandbox.resume(&["--plan", "plan.toml"]).exits(3).says("no longer in your files: `edit`");
        assert!(sandbox.read("a").ends_with("10\n"));
        assert_eq!(sandbox.home_file_lines("calls").len(), 3);
    }
}

#[test]
fn a_step_that_ran_again_after_a_revert_is_reused_by_every_later_fork() {
    let sandbox = interrupted("", "echo x >> $HOME/runs; touch new$(grep -c x $HOME/runs)", "rm new1");
    for _ in 0..3 {
        sandbox.resume(&["--plan", "plan.toml"]).exits(3);
        assert_eq!(sandbox.home_file_lines("runs").len(), 2);
    }
}

#[test]
fn force_is_needed_only_once_for_a_run_whose_change_was_not_recorded() {
    for flags in [&["--force"][..], &["--force", "--plan", "plan.toml"]] {
        let sandbox = interrupted("", "rm -rf $PLANC_RUN_DIR/../edits/snapshots", "");
        assert!(!approve(&sandbox, &[]).exits(2).says("--force").stderr.contains("--from"));
        sandbox.unprivileged(&[&["resume", "last"], flags].concat()).exits(3);
        sandbox.unprivileged(&["resume", "last", "--plan", "plan.toml"]).exits(3);
        approve(&sandbox, &[]).exits(0);
    }
}
