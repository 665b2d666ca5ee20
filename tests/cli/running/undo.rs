//! Tests `show --diff`, `undo`, and `apply` after an undo.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rustix::process::Signal;

use super::branches::{APPROVE, around_a_question, repository};
use super::{is_alive, project, signal, wait_for_exit, wait_until};
use crate::sandbox::{CommandOutput, Sandbox};

/// Returns the names of the files in the last run's diff, and its added and removed lines.
fn diff(sandbox: &Sandbox) -> String {
    let diff = sandbox.planc(&["show", "last", "--diff"]).exits(0).stdout;
    let lines = diff.lines().filter_map(|line| match line.strip_prefix("diff --git a/") {
        Some(paths) => paths.split(' ').next(),
        None => (line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")).then_some(line),
    });
    lines.collect::<Vec<_>>().join(" ")
}

fn undo(sandbox: &Sandbox) -> CommandOutput {
    sandbox.planc(&["undo", "last"])
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    sandbox.write("a", sandbox.read("a").replace(old, new));
}

fn words(sandbox: &Sandbox) -> String {
    sandbox.read("a").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn exists(sandbox: &Sandbox, path: &str) -> bool {
    sandbox.project().join(path).exists()
}

/// Returns a command that replaces a line of the file `a`.
fn replace(old: &str, new: &str) -> String {
    format!("sed s/{old}/{new}/ a > b && mv b a")
}

#[test]
fn the_users_edits_before_during_and_after_a_run_are_not_its_change() {
    let first = format!("{}; echo x > temporary; mv old moved; rm private", replace("3", "three"));
    let sandbox = repository(&around_a_question(&first, &format!("{}; rm temporary", replace("7", "seven"))));
    sandbox.write("old", "some text\n");
    let private = sandbox.write("private", "key\n");
    std::fs::set_permissions(&private, PermissionsExt::from_mode(0o600)).unwrap();
    edit(&sandbox, "1", "before");
    sandbox.run_plan(&[]).exits(3);
    edit(&sandbox, "5", "during");
    sandbox.write("mine", "mine\n");
    sandbox.resume(&APPROVE).exits(0);
    edit(&sandbox, "9", "after");
    sandbox.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(diff(&sandbox), "a -3 +three -7 +seven old private -key");

    assert_eq!(sandbox.planc(&["undo", "last", "--dry-run"]).exits(0).stdout, "a\nmoved\nold\nprivate\n");
    assert!(exists(&sandbox, "moved"));
    undo(&sandbox).exits(0).says("in 4 files");
    assert_eq!(words(&sandbox), "before 2 3 4 during 6 7 8 after");
    assert!(exists(&sandbox, "mine") && exists(&sandbox, "old") && !exists(&sandbox, "moved"));
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    undo(&sandbox).exits(0).says("nothing to undo");
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 0 runs");

    sandbox.planc(&["apply", "last"]).exits(0);
    assert_eq!(words(&sandbox), "before 2 three 4 during 6 seven 8 after");
    assert!(exists(&sandbox, "moved") && !exists(&sandbox, "private"));
}

#[test]
fn an_edit_while_the_run_only_reads_is_the_users() {
    let steps = "[{ name = 'one', command = 'echo 1 > one' }, { name = 'two', command = 'echo 2 > two' }, \
        { name = 'read', agent = 'explore', prompt = 'A' }, { name = 'three', command = 'echo 3 > three' }]";
    let sandbox = repository(&format!("name = 'reads'\nsteps = {steps}"));
    sandbox.planc(&["run", "plan.toml", "--agent-command", "echo mine >> a; echo ok"]).exits(0);
    assert_eq!(diff(&sandbox), "one +1 three +3 two +2");
}

#[test]
fn a_conflict_or_another_branch_stops_the_whole_undo() {
    let sandbox = repository(&around_a_question(&format!("{}; echo x > new", replace("3", "three")), "true"));
    sandbox.run_plan(&[]).exits(3);
    edit(&sandbox, "three", "mine");
    undo(&sandbox).exits(1).says("conflicts with other changes to a");
    edit(&sandbox, "mine", "three");
    sandbox.git(&["checkout", "-qb", "other"]);
    undo(&sandbox).exits(2).says("--force");
    assert!(exists(&sandbox, "new"));
    sandbox.git(&["checkout", "-q", "main"]);
    undo(&sandbox).exits(0);
    sandbox.resume(&APPROVE).exits(2).says("has been undone");
    sandbox.planc(&["apply", "last"]).exits(0);
    sandbox.resume(&APPROVE).exits(0);
}

#[test]
fn a_line_that_the_user_edited_between_two_steps_is_shown_in_two_diffs() {
    let sandbox = repository(&around_a_question(&replace("3", "three"), &replace("mine", "last")));
    sandbox.run_plan(&[]).exits(3);
    edit(&sandbox, "three", "mine");
    sandbox.resume(&APPROVE).exits(0);
    assert_eq!(diff(&sandbox), "a -3 +three a -mine +last");
}

#[test]
fn a_crash_keeps_the_writers_edits_apart_from_the_users_later_ones() {
    for resumes in [false, true] {
        let sandbox = repository(&around_a_question("echo x >> new; PLANC_STEP=write agent", "true"));
        sandbox.create_marker("hang-write");
        let child = sandbox.start_plan(&APPROVE);
        wait_until("the command starts", || !sandbox.home_file_lines("pids").is_empty());
        undo(&sandbox).exits(2).says("running in another process");
        signal(&child, Signal::KILL);
        wait_for_exit(child);
        wait_until("the command ends", || !is_alive(&sandbox.home_file_lines("pids")[0]));
        sandbox.remove_marker("hang-write");
        std::thread::sleep(Duration::from_millis(300));
        edit(&sandbox, "5", "mine");
        if resumes {
            sandbox.resume(&APPROVE).exits(0);
            assert_eq!(diff(&sandbox), "new +x +x");
        }
        assert_eq!(undo(&sandbox).exits(0).says("left out: a").stdout, "new\n");
        assert!(words(&sandbox).contains("mine") && !exists(&sandbox, "new"));
    }
}

#[test]
fn a_fork_has_the_change_of_its_parent_even_after_that_is_pruned() {
    let sandbox = repository(&around_a_question(&replace("3", "three"), "echo x >> new"));
    sandbox.run_plan(&APPROVE).exits(0);
    let parent = sandbox.last_journal();
    sandbox.resume(&["--from", "after"]).exits(0);
    std::fs::remove_dir_all(parent.parent().unwrap()).unwrap();
    assert_eq!(diff(&sandbox), "a -3 +three new +x +x");
    undo(&sandbox).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_fork_does_not_exist_until_it_has_the_change_of_its_parent() {
    let sandbox = repository(&around_a_question(&replace("3", "three"), "echo x >> new"));
    sandbox.run_plan(&APPROVE).exits(0);
    // Git is asked whether the parent's change is still there, once the fork has a directory.
    let (git, real_git) = (sandbox.bin().join("git"), sandbox.bin().join("real-git"));
    std::fs::rename(&git, &real_git).unwrap();
    let runs = sandbox.state().join("runs");
    let kill = format!("[ $(ls '{}' | wc -l) -eq 1 ] || kill -9 $PPID", runs.display());
    sandbox.script("git", &format!("{kill}; exec '{}' \"$@\"", real_git.read_link().unwrap().display()));
    sandbox.resume(&["--from", "after"]).exits(-1);
    std::fs::rename(real_git, git).unwrap();
    sandbox.resume(&APPROVE).exits(0);
    undo(&sandbox).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_fork_is_not_pruned_before_the_runs_that_it_continues() {
    let sandbox = repository(&around_a_question(&replace("3", "three"), "echo x >> new"));
    sandbox.run_plan(&[]).exits(3);
    let parent = sandbox.last_journal();
    sandbox.resume(&["--from", "ok", "--answer", "ok=Approve"]).exits(0);
    sandbox.resume(&["--from", "after"]).exits(0);
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 0 runs");
    sandbox.planc(&["resume", parent.to_str().unwrap(), "--answer", "ok=Approve"]).exits(0);
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 3 runs");
}

#[test]
fn merges_commits_and_runs_on_a_branch_are_recorded() {
    let steps = "[{ name = 'edit', agent = 'builder', isolation = 'worktree', prompt = 'mv a a.secret; echo x > b; echo ok' }, \
        { name = 'commit', command = 'git add b && git -c user.name=A -c user.email=a@b commit -qm b' }]";
    let sandbox = repository(&format!("name = 'merge'\nsteps = {steps}"));
    sandbox.planc(&["run", "plan.toml", "--agent-command", "sh", "--branch", "own"]).exits(0);
    assert_eq!(diff(&sandbox), "a b +x");
    undo(&sandbox).exits(2).says("its own branch, `own`");
    sandbox.planc(&["run", "plan.toml", "--agent-command", "sh"]).exits(0);
    assert_eq!(undo(&sandbox).exits(0).says("commits stay").stdout, "a\na.secret\nb\n");
    assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]), " D b\n");
}

const RENAME_IN_WORKTREE: &str = "name = 'merge'
steps = [{ name = 'items', each = '1', isolation = 'worktree', merge = 'true', run = [
    { name = 'edit', command = 'mv a moved; echo x > b' },
] }]";

#[test]
fn a_merge_is_recorded_without_snapshots_and_with_its_renames() {
    let sandbox = repository(RENAME_IN_WORKTREE);
    sandbox.run_plan(&[]).exits(0);
    assert!(!sandbox.last_journal().with_file_name("edits/alive").exists());
    sandbox.write("moved", sandbox.read("moved").replace('5', "mine"));
    assert_eq!(undo(&sandbox).exits(0).stdout, "a\nb\nmoved\n");
    assert_eq!(words(&sandbox), "1 2 3 4 mine 6 7 8 9");
}

#[test]
#[cfg(target_os = "linux")]
fn pruning_frees_the_checkouts_that_later_runs_would_use() {
    let sandbox = repository(RENAME_IN_WORKTREE);
    let entries = || std::fs::read_dir(sandbox.state().join("pool")).unwrap().count();
    for _ in 0..2 {
        sandbox.run_plan(&[]).exits(0);
        undo(&sandbox).exits(0);
        assert_eq!(entries(), 2, "one checkout and one packed copy");
    }
    sandbox.planc(&["runs", "--prune", "--dry-run"]).exits(0).says("would delete 1 MiB of checkouts");
    sandbox.planc(&["runs", "--prune", "--older-than", "1d"]).exits(0);
    assert_eq!(entries(), 2);
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 1 MiB of checkouts");
    assert_eq!(entries(), 0);
}

#[test]
fn an_undo_deletes_no_file_that_the_run_did_not_create() {
    let command = ": > .gitignore; head -c 17000000 /dev/zero > large";
    let sandbox = repository(&around_a_question(command, "true"));
    sandbox.write("key.secret", "mine\n");
    std::thread::sleep(Duration::from_millis(20));
    let mut run = sandbox.command(&["run", "plan.toml", "--answer", "ok=Approve"]);
    assert!(run.env("PLANC_HOME", sandbox.project().join("state")).output().unwrap().status.success());
    let undone = CommandOutput::from(sandbox.command(&["undo", "last"]).env("PLANC_HOME", "state"));
    assert_eq!(undone.exits(0).says("left out: key.secret, large").stdout, ".gitignore\n");
    assert_eq!(sandbox.read("key.secret"), "mine\n");
}

#[test]
fn an_undo_restores_the_bytes_on_disk_whatever_git_stores() {
    let names = ["crlf", "filtered", "assumed", "inner/file"];
    let sandbox = repository(&around_a_question(&format!("echo run | tee {}", names.join(" ")), "true"));
    sandbox.git(&["config", "filter.upper.clean", "tr a-z A-Z"]);
    sandbox.write(".gitattributes", "crlf text\nfiltered filter=upper\n");
    let write_old_file = |name: &str, text| {
        let file = std::fs::File::options().write(true).open(sandbox.write(name, text)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1000)).unwrap();
    };
    for name in names {
        write_old_file(name, "old\r\n");
    }
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "inner"]] {
        sandbox.git(&[&["-C", "inner"], args].concat());
    }
    sandbox.git(&["add", "."]);
    sandbox.git(&["update-index", "--assume-unchanged", "assumed"]);
    sandbox.run_plan(&APPROVE).exits(0);
    undo(&sandbox).exits(0);
    assert_eq!(names.map(|name| sandbox.read(name)), ["old\r\n"; 4]);
}

#[test]
fn outside_a_repository_each_command_says_so() {
    let sandbox = project(&around_a_question("touch new", "true"));
    sandbox.run_plan(&APPROVE).exits(0);
    for command in [&["show", "last", "--diff"][..], &["undo", "last"], &["apply", "last"]] {
        sandbox.planc(command).exits(2).says("git repository");
    }
}

#[test]
fn a_run_without_writers_starts_no_git_process() {
    let sandbox = repository(super::CHAIN);
    std::fs::remove_file(sandbox.bin().join("git")).unwrap();
    sandbox.script("git", "echo \"$@\" >> \"$HOME/git\"; exit 1");
    sandbox.run_plan(&["--input", "x"]).exits(0);
    assert_eq!(diff(&sandbox), "");
    assert_eq!(sandbox.home_file_lines("git"), [""; 0]);
}

#[test]
fn an_edit_during_a_pause_for_a_rate_limit_is_not_the_runs_change() {
    let sandbox = repository("name = 'p'\nsteps = [{ name = 'a', agent = 'builder', prompt = 'Go' }]");
    sandbox.script("agent", "[ -e first ] || { echo 1 > first; exit 75; }; [ -e mine ] || exit 75; echo 2 > second");
    let child = sandbox.start_plan(&[]);
    let is_paused = || {
        let edits = sandbox.runs()[0].join("edits");
        edits.exists() && !edits.join("open").exists()
    };
    wait_until("the agent has been refused", || exists(&sandbox, "first") && is_paused());
    sandbox.write("mine", "mine\n");
    wait_for_exit(child);
    assert_eq!(diff(&sandbox), "first +1 second +2");
}
