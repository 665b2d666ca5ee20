//! Tests that runs belong to their project and branch, and `run --branch`.

use rustix::process::Signal;

use super::{json_lines, project, signal, wait_for_exit, wait_until};
use crate::sandbox::{CommandOutput, Sandbox};

/// Returns a plan that runs a command, asks the question `ok`, and runs another command.
pub(super) fn around_a_question(before: &str, after: &str) -> String {
    format!(
        "name = 'edit'\nsteps = [\n{{ name = 'before', required = true, command = '''{before}''' }},\n\
         {{ name = 'ok', ask = 'Continue?' }},\n{{ name = 'after', required = true, command = '''{after}''' }},\n]"
    )
}

/// Creates a repository whose only commit has the plan and the file `a`, which has the lines 1 to 9.
pub(super) fn repository(plan: &str) -> Sandbox {
    let sandbox = project(plan);
    sandbox.write("a", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    sandbox.write(".gitignore", "*.secret\n");
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "first"]);
    sandbox
}

pub(super) const APPROVE: [&str; 2] = ["--answer", "ok=Approve"];

fn planc_in(sandbox: &Sandbox, folder: &str, args: &[&str]) -> CommandOutput {
    CommandOutput::from(sandbox.command(args).current_dir(sandbox.project().join(folder)))
}

/// Returns everything about the user's checkout that a run on its own branch must leave alone.
fn checkout_state(sandbox: &Sandbox) -> (Vec<u8>, [String; 4]) {
    let index = std::fs::read(sandbox.project().join(".git/index")).unwrap();
    let status = sandbox.git(&["--no-optional-locks", "status", "--porcelain", "--ignored"]);
    (index, [status, sandbox.read("a"), sandbox.read(".git/HEAD"), sandbox.git(&["rev-parse", "HEAD"])])
}

fn count_worktrees(sandbox: &Sandbox) -> usize {
    sandbox.git(&["worktree", "list"]).lines().count()
}

#[test]
fn last_and_runs_mean_this_project() {
    let sandbox = project(&around_a_question("true", "touch deployed"));
    for folder in ["one", "two", "three"] {
        sandbox.write(format!("{folder}/planc.toml"), "");
        sandbox.write(format!("{folder}/inner/file"), "");
    }
    for folder in ["one", "two"] {
        planc_in(&sandbox, folder, &["run", "../plan.toml"]).exits(3);
    }
    let listed = |folder, flags: &[&str]| {
        json_lines(&planc_in(&sandbox, folder, &[&["runs", "--format", "json"], flags].concat()).exits(0).stdout)
    };
    let all = listed("three", &["--all"]);
    assert_eq!((all.len(), listed("three", &[]).len()), (2, 0));
    assert_eq!(listed("one/inner", &[]), all[1..]);
    assert!(planc_in(&sandbox, "one", &["runs", "--all"]).exits(0).stdout.contains("project/two\n"));
    planc_in(&sandbox, "three", &["show", "last"]).exits(2).says("planc runs --all");

    planc_in(&sandbox, "one/inner", &["resume", "last", "--answer", "ok=Approve"]).exits(0);
    assert!(sandbox.project().join("one/deployed").exists() && !sandbox.project().join("two/deployed").exists());
    let other = all[0]["run"].as_str().unwrap();
    planc_in(&sandbox, "one", &["resume", other, "--answer", "ok=Approve"]).exits(0).says("project/two");
    planc_in(&sandbox, "one", &["runs", "--prune"]).exits(0).says("deleted 1 run");
    assert_eq!(listed("two", &[]).len(), 1);
}

#[test]
fn a_resume_or_a_fork_on_another_branch_needs_force() {
    let sandbox = repository(&around_a_question("true", "touch new"));
    sandbox.run_plan(&[]).exits(3);
    sandbox.git(&["checkout", "-qb", "release"]);
    sandbox.git(&["pack-refs", "--all"]);
    sandbox.resume(&APPROVE).exits(2).says("last on the branch `main`").says("is on the branch `release`");
    sandbox.resume(&["--from", "after"]).exits(2).says("--force");
    sandbox.resume(&["--force"]).exits(3);
    sandbox.git(&["checkout", "-q", "--detach"]);
    sandbox.resume(&APPROVE).exits(2).says("last on the branch `release`").says("a detached HEAD");
    assert!(!sandbox.project().join("new").exists());

    sandbox.git(&["checkout", "-q", "release"]);
    sandbox.git(&["commit", "-qm", "later", "--allow-empty"]);
    sandbox.resume(&APPROVE).exits(0);
    sandbox.planc(&["replay", "last"]).exits(0);
}

#[test]
fn the_journal_follows_the_branch_that_a_step_creates() {
    let sandbox = repository(&around_a_question("git checkout -qb made", "true"));
    sandbox.run_plan(&[]).exits(3);
    let (lines, commit) = (json_lines(&sandbox.read(sandbox.last_journal())), sandbox.git(&["rev-parse", "HEAD"]));
    assert_eq!(lines[0]["run"]["head"], serde_json::json!({"commit": commit.trim(), "branch": "main"}));
    assert!(lines.iter().any(|line| line["head"]["head"]["branch"] == "made"));
    sandbox.resume(&APPROVE).exits(0);
}

#[test]
fn a_live_run_does_not_write_to_a_branch_that_the_user_switched_to() {
    let steps = "[{ name = 'read', agent = 'explore', prompt = 'A' }, { name = 'write', command = 'touch new' }]";
    let sandbox = repository(&format!("name = 'live'\nsteps = {steps}"));
    sandbox.create_marker("hang-read");
    let child = sandbox.start_plan(&[]);
    wait_until("the call starts", || !sandbox.home_file_lines("pids").is_empty());
    sandbox.git(&["checkout", "-qb", "release"]);
    sandbox.remove_marker("hang-read");
    wait_for_exit(child).exits(2).says("is on the branch `release`");
    assert!(!sandbox.project().join("new").exists());
}

#[test]
fn four_runs_of_develop_at_once_give_four_branches_and_leave_the_checkout_alone() {
    let sandbox = repository("");
    // Each builder waits until all four are at work.
    sandbox.script(
        "agent",
        r#"task=$(grep -o 'task-[0-9]' | head -n 1)
        if [ "$PLANC_STEP" = implement ]; then
          echo "$task" >> a; echo "$task" > "$task"; echo "$task" >> "$HOME/started"
          until [ "$(wc -l < "$HOME/started")" -ge 4 ] || [ $((tries += 1)) -gt 1200 ]; do sleep 0.05; done
          [ "$(wc -l < "$HOME/started")" -ge 4 ] || exit 1
        fi
        echo '{"pass": true, "findings": []}'"#,
    );
    sandbox.write("staged", "mine\n");
    sandbox.git(&["add", "staged"]);
    sandbox.write("a", "mine\n");
    let (before, tasks) = (checkout_state(&sandbox), ["task-1", "task-2", "task-3", "task-4"]);
    std::thread::scope(|scope| {
        for task in tasks {
            let (sandbox, flags) = (&sandbox, ["--input", task, "--branch", task, "--agent-command", "agent"]);
            scope.spawn(move || sandbox.planc(&[&["run", "develop"][..], &flags].concat()).exits(0));
        }
    });
    assert_eq!(checkout_state(&sandbox), before);
    assert_eq!(count_worktrees(&sandbox), 1);
    for task in tasks {
        assert_eq!(sandbox.git(&["rev-parse", &format!("{task}^")]), sandbox.git(&["rev-parse", "main"]));
        assert_eq!(sandbox.git(&["diff", "--numstat", "main", task]), format!("1\t0\ta\n1\t0\t{task}\n"));
        assert!(sandbox.git(&["show", &format!("{task}:a")]).ends_with(&format!("9\n{task}\n")));
    }
}

#[test]
fn a_run_on_its_own_branch_pushes_and_survives_a_crash_a_resume_and_a_fork() {
    let push =
        "echo 1 > one; git add one; git -c user.name=A -c user.email=a@b commit -qm one; git push -q origin HEAD";
    let sandbox = repository(&around_a_question(push, "PLANC_STEP=after agent; echo 2 >> two"));
    let remote = sandbox.home().join("remote").display().to_string();
    sandbox.git(&["init", "-q", "--bare", &remote]);
    sandbox.git(&["remote", "add", "origin", &remote]);
    sandbox.create_marker("hang-after");
    let child = sandbox.start_plan(&["--branch", "work/x", "--answer", "ok=Approve"]);
    wait_until("the last command starts", || !sandbox.home_file_lines("pids").is_empty());
    signal(&child, Signal::KILL);
    wait_for_exit(child);
    wait_until("the command ends", || !super::is_alive(&sandbox.home_file_lines("pids")[0]));
    sandbox.remove_marker("hang-after");
    assert_eq!(sandbox.git(&["show", "origin/work/x:one"]), "1\n");

    sandbox.git(&["checkout", "-qb", "elsewhere"]);
    let before = checkout_state(&sandbox);
    sandbox.resume(&[]).exits(0).says("working on the branch `work/x`");
    assert_eq!(sandbox.git(&["log", "--format=%s", "work/x"]), "Apply the changes of the plan edit\none\nfirst\n");
    sandbox.resume(&["--from", "after"]).exits(0);
    assert!(sandbox.git(&["show", "work/x:two"]).ends_with("2\n2\n"));
    assert_eq!((checkout_state(&sandbox), count_worktrees(&sandbox)), (before, 1));
}

#[test]
fn a_run_that_cannot_start_leaves_no_branch() {
    let sandbox = project(&around_a_question("true", "true"));
    sandbox.run_plan(&["--branch", "x"]).exits(2).says("needs a git repository");
    sandbox.git(&["init", "-q"]);
    sandbox.run_plan(&["--branch", "x"]).exits(2).says("no commit yet");
    sandbox.git(&["commit", "-qm", "first", "--allow-empty"]);
    sandbox.run_plan(&["--branch", "main"]).exits(2).says("already exists");
    for name in ["--branch=-f", "--branch=a..b", "--branch=HEAD", "--branch=", "--branch=@{-1}"] {
        sandbox.run_plan(&[name]).exits(2).says("not a valid name");
    }
    sandbox.run_plan(&["--branch", "x", "--answer", "unknown=Yes"]).exits(2);
    sandbox.planc(&["run", "plan.toml", "--branch", "x", "--simulate"]).exits(0);
    assert_eq!((&*sandbox.git(&["branch"]), count_worktrees(&sandbox)), ("* main\n", 1));
}

#[test]
fn committed_hooks_that_the_user_has_removed_stop_a_run_on_a_branch() {
    let sandbox = repository(&around_a_question("true", "true"));
    let hooks = sandbox.write(".claude/settings.json", "{}");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "hooks"]);
    sandbox.planc(&["run", "plan.toml", "--branch", "same"]).exits(3);
    std::fs::remove_file(hooks).unwrap();
    sandbox.planc(&["run", "plan.toml", "--branch", "x"]).exits(2).says("agent hooks");
    sandbox.planc(&["run", "plan.toml", "--branch", "x", "--trust"]).exits(3);
}

#[test]
fn no_work_is_lost_when_a_checkout_is_given_up() {
    let sandbox = repository(&around_a_question("echo work > new", "git checkout -q --detach"));
    sandbox.run_plan(&["--branch", "pruned"]).exits(3);
    sandbox.planc(&["runs", "--prune", "--older-than", "0s"]).exits(0).says("deleted 1 run");
    sandbox.run_plan(&["--branch", "blocked", "--answer", "ok=Stop"]).exits(4);
    for branch in ["pruned", "blocked"] {
        assert_eq!(sandbox.git(&["show", &format!("{branch}:new")]), "work\n");
    }
    assert_eq!(count_worktrees(&sandbox), 1);
    sandbox.run_plan(&["--branch", "detached", "--answer", "ok=Approve"]).exits(0).says("is kept");
    assert_eq!(count_worktrees(&sandbox), 2);

    sandbox.write("plan.toml", around_a_question("echo work > new", "touch $(git rev-parse --git-path index.lock)"));
    sandbox.run_plan(&["--branch", "locked", "--answer", "ok=Approve"]).exits(2).says("could not be made");
    assert_eq!(count_worktrees(&sandbox), 3);
}

#[test]
fn a_checkout_is_kept_while_it_has_work_that_no_branch_holds() {
    let commit = "git add -A; git -c user.name=Me -c user.email=me@example.com commit -qm work";
    let isolated = "name = 'p'\nsteps = [{ name = 'e', each = 1, isolation = 'worktree', run = [\
        { name = 'w', write = 'report.secret', text = 'work' }] }]";
    let step = |command: &str| format!("name = 'p'\nsteps = [{{ name = 's', command = '{command}' }}]");
    for (plan, message, is_kept) in [
        (step("mv a a.secret; echo work >> a.secret"), "moved a file to the ignored `a.secret`", true),
        (step(&format!("git switch -q --detach; echo work > new; {commit}; git switch -q x")), "on no branch", true),
        (isolated.into(), "is kept: it holds an ignored file", true),
        (step(&format!("git switch -qc other; echo work > new; {commit}")), "the run ended on `other`", false),
        (step("rm a; echo other > a.secret; git switch -q --detach; git switch -q x"), "done", false),
    ] {
        let sandbox = repository(&plan);
        assert_eq!(sandbox.run_plan(&["--branch", "x"]).exits(0).says(message).stderr.contains("is kept"), is_kept);
        assert_eq!(count_worktrees(&sandbox), 1 + usize::from(is_kept), "{plan}");
    }
}

#[test]
fn a_clean_up_that_a_switch_of_branch_prevents_is_named_and_runs_after_a_resume() {
    let plan = "name = 'p'\nsteps = [{ name = 'a', agent = 'explore', prompt = 'Go' }]\n\
        finally = [{ name = 'clean', command = 'touch cleaned' }]";
    let sandbox = repository(plan);
    sandbox.script("agent", "git switch -qc other; echo done");
    sandbox.run_plan(&["--quiet"]).exits(1).says("warning: finally/clean did not run");
    assert!(!sandbox.project().join("cleaned").exists());
    sandbox.git(&["switch", "-q", "main"]);
    sandbox.resume(&[]).exits(0);
    assert!(sandbox.project().join("cleaned").exists());
}

#[test]
fn a_checkout_gets_the_included_files_and_never_commits_them() {
    let sandbox = repository(&around_a_question("cat key.secret > seen", "true"));
    sandbox.write(".gitignore", "*.secret\n*.local\n");
    sandbox.write(".worktreeinclude", "key.*\n");
    sandbox.write("key.secret", "key\n");
    sandbox.write("key.local", "only an uncommitted rule ignores this\n");
    sandbox.run_plan(&["--branch", "x", "--answer", "ok=Approve"]).exits(0);
    assert_eq!(sandbox.git(&["diff", "--name-only", "main", "x"]), "seen\n");
}

#[test]
fn conflicts_are_not_committed_to_a_branch() {
    let sandbox = repository(&around_a_question("echo ours >a; git commit -qam ours", "! git merge other"));
    sandbox.git(&["config", "user.name", "Me"]);
    sandbox.git(&["config", "user.email", "me@example.com"]);
    sandbox.git(&["switch", "-qc", "other"]);
    sandbox.write("a", "theirs\n");
    sandbox.git(&["commit", "-qam", "theirs"]);
    sandbox.git(&["switch", "-q", "-"]);
    sandbox.run_plan(&["--branch", "new", "--answer", "ok=Approve"]).exits(0).says("conflicts in it unresolved");
    assert_eq!((sandbox.git(&["show", "new:a"]).trim_end(), count_worktrees(&sandbox)), ("ours", 2));
}

#[test]
fn a_file_outside_a_sparse_checkout_is_committed_to_a_branch() {
    let sandbox = repository(&around_a_question("mkdir hidden", "echo 2 >hidden/new"));
    sandbox.write("hidden/old", "1\n");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "second"]);
    sandbox.git(&["sparse-checkout", "init", "--cone"]);
    sandbox.run_plan(&["--branch", "new", "--answer", "ok=Approve"]).exits(0);
    assert_eq!(sandbox.git(&["diff", "--name-status", "HEAD", "new"]).trim_end(), "A\thidden/new");
}
