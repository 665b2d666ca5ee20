//! Tests `planc apply`.

use super::*;

const KEEP: &str = r#"name = "keep"

[[steps]]
name      = "files"
each      = "2"
isolation = "worktree"
merge     = false
run       = [{ name = "edit", agent = "builder", prompt = "{{item}}" }]
"#;

/// Creates a repository that stores `*.txt` through a filter, with an agent that edits the file of its item.
fn repository(then: &str) -> Sandbox {
    let sandbox = project(KEEP);
    sandbox.script("agent", &format!("read -r item; sed s/c/C/ $item.txt >new; mv new $item.txt; {then}\necho ok"));
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["config", "filter.shift.clean", "tr a-y b-z"]);
    sandbox.git(&["config", "filter.shift.smudge", "tr b-z a-y"]);
    sandbox.write(".gitattributes", "*.txt filter=shift\n");
    for name in ["1.txt", "2.txt"] {
        sandbox.write(name, "a\nb\nc\n");
    }
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "Begin"]);
    sandbox
}

#[test]
fn a_kept_diff_is_merged_without_the_objects_that_it_was_made_from() {
    let sandbox = repository("");
    let ran = sandbox.run_plan(&[]).exits(0).says("to merge a diff: planc apply ");
    std::fs::remove_dir_all(sandbox.project().join(".git")).unwrap();
    sandbox.planc(&["apply", "last", "files[0]"]).exits(2).says("git repository");
    sandbox.git(&["init", "-q"]);
    sandbox.planc(&["apply", "last"]).exits(2).says("several unmerged diffs; name one of them: files[0], files[1]");
    sandbox.planc(&["apply", "last", "file"]).exits(2).says("no diff for `file`; its unmerged diffs are: files[0], ");

    sandbox.write("1.txt", "a\nb\nmine\n");
    sandbox.planc(&["apply", "last", "files[0]"]).exits(1).says("it conflicts with other changes to 1.txt");
    sandbox.write("1.txt", "mine\nb\nc\n");
    let patch = ran.stderr.lines().find_map(|line| line.strip_prefix("unmerged diff: ")).unwrap();
    sandbox.planc(&["apply", "last", patch]).exits(0).says("applied the diff of `files[0]`:\n  1.txt\n");
    sandbox.planc(&["apply", "last"]).exits(0);
    sandbox.planc(&["apply", "last", "files[1]"]).exits(0);
    assert_eq!([sandbox.read("1.txt"), sandbox.read("2.txt")], ["mine\nb\nC\n", "a\nb\nC\n"]);
    sandbox.planc(&["apply", "last"]).exits(2).says("no unmerged diff");
}

#[test]
fn a_run_that_kept_only_patches_can_be_applied() {
    let sandbox = repository("");
    sandbox.run_plan(&[]).exits(0);
    std::fs::remove_dir_all(sandbox.last_journal().with_file_name("changes")).unwrap();
    sandbox.planc(&["apply", "last", "files[1]"]).exits(0);
    assert_eq!([sandbox.read("1.txt"), sandbox.read("2.txt")], ["a\nb\nc\n", "a\nb\nC\n"]);
}

#[test]
fn the_work_of_a_killed_run_can_be_applied() {
    let sandbox = repository("kill -9 $PPID");
    sandbox.run_plan(&["--concurrency", "1"]).exits(-1);
    sandbox.planc(&["apply", "last"]).exits(0);
    assert_eq!(sandbox.read("1.txt"), "a\nb\nC\n");
}

#[test]
fn a_diff_that_was_applied_is_shown_and_undone_with_its_run() {
    let sandbox = repository("");
    sandbox.run_plan(&[]).exits(0);
    sandbox.planc(&["apply", "last", "files[0]"]).exits(0);
    let diff = sandbox.planc(&["show", "last", "--diff"]).exits(0).stdout;
    assert!(diff.contains("1.txt") && !diff.contains("2.txt"), "{diff}");
    sandbox.planc(&["undo", "last"]).exits(0);
    assert_eq!(sandbox.read("1.txt"), "a\nb\nc\n");
}

#[test]
fn the_work_of_a_killed_run_on_its_own_branch_can_be_applied() {
    for loses_checkout in [false, true] {
        let sandbox = repository("kill -9 $PPID");
        sandbox.run_plan(&["--concurrency", "1", "--branch", "own"]).exits(-1);
        if loses_checkout {
            std::fs::remove_dir_all(sandbox.state().join("checkouts")).unwrap();
        }
        sandbox.planc(&["apply", "last"]).exits(0);
        assert_eq!(sandbox.read("1.txt"), "a\nb\nC\n");
    }
}

#[test]
fn a_file_that_was_rewritten_at_an_ignored_path_can_be_applied() {
    let command = "mv a a.secret; echo rewritten > new; mv new a.secret";
    let step = format!("{{ name = 'edit', agent = 'builder', isolation = 'worktree', prompt = '{command}; echo ok' }}");
    let sandbox = branches::repository(&format!("name = 'move'\nsteps = [{step}]"));
    sandbox.planc(&["run", "plan.toml", "--agent-command", "sh"]).exits(0).says("edit-ignored-files");
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 0 runs");
    sandbox.planc(&["apply", "last", "edit/ignored-files"]).exits(0);
    assert_eq!(sandbox.read("a.secret"), "rewritten\n");
}

#[test]
fn work_in_a_stash_or_on_another_branch_can_be_applied() {
    let run = |command: &str| {
        let step = format!("name = 'edit', agent = 'builder', isolation = 'worktree', prompt = '{command}; echo ok'");
        let sandbox = branches::repository(&format!("name = 'shelve'\nsteps = [{{ {step} }}]"));
        let identity = "git config user.name a; git config user.email a@example.com; sh";
        let ran = sandbox.planc(&["run", "plan.toml", "--agent-command", identity]).exits(0);
        (sandbox, ran.stderr.contains("edit-shelved-1"))
    };
    let shelved = [
        ("echo work > a; git stash -q", "a"),
        ("echo work > new; git stash -qu", "new"),
        ("echo work > a; git stash -q; git pack-refs --all", "a"),
        ("git switch -qc idea; echo work > a; git commit -qam Idea; git checkout -q HEAD~", "a"),
        ("echo draft > a; git commit -qam Draft; echo work > a; git commit -qam Idea; git switch -qc b HEAD~2", "a"),
    ];
    for (command, file) in shelved {
        let (sandbox, is_named) = run(command);
        assert!(is_named, "{command}");
        assert_eq!(sandbox.git(&["status", "--porcelain"]).trim(), "");
        sandbox.planc(&["apply", "last", "edit/shelved-1"]).exits(0);
        assert_eq!(sandbox.read(file), "work\n", "{command}");
    }
    for merged in [
        "git stash -q; git stash apply -q",
        "git switch -qc idea; git commit -qam Idea",
        "git commit -qam Idea; git checkout -q HEAD~; git checkout -q -",
        "touch new; git add .; git commit -qm Idea; git switch -qc idea; git rm -q new; git commit -q --amend -m Idea",
    ] {
        let (sandbox, _) = run(&format!("echo work > a; {merged}"));
        assert_eq!(sandbox.read("a"), "work\n");
        sandbox.planc(&["apply", "last"]).exits(2).says("no unmerged diff");
    }
}

#[test]
fn a_checkout_in_a_worktree_does_not_delete_uncommitted_work() {
    const WORK: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\nmine\n";
    let run = |command: &str| {
        let step = format!("name = 'edit', agent = 'builder', isolation = 'worktree', prompt = '{command}; echo ok'");
        let sandbox = branches::repository(&format!("name = 'switch'\nsteps = [{{ {step} }}]"));
        sandbox.git(&["branch", "trunk"]);
        sandbox.write("a", WORK);
        sandbox.write("notes", "mine\n");
        let identity = "git config user.name a; git config user.email a@example.com; sh";
        let ran = sandbox.planc(&["run", "plan.toml", "--agent-command", identity]);
        assert_eq!(sandbox.read("notes"), "mine\n", "{command}");
        (ran, sandbox.read("a"))
    };
    let (prepend, prepended) = ("(echo 0; cat a) > b; mv b a", format!("0\n{WORK}"));
    let merged = [
        ("git switch -q trunk".into(), WORK.into()),
        (format!("git switch -qc idea trunk; {prepend}; git commit -qam Idea"), prepended.clone()),
        (format!("git reset -q --hard trunk; {prepend}"), prepended),
        ("echo 10 >> a; git commit -q --amend -am Idea".into(), format!("{WORK}10\n")),
    ];
    for (command, expected) in merged {
        let (ran, content) = run(&command);
        ran.exits(0);
        assert_eq!(content, expected, "{command}");
    }
    let (ran, content) = run("git switch -q trunk; echo 10 >> a");
    ran.exits(1).says("conflict");
    assert_eq!(content, WORK);
}

#[test]
fn a_fork_keeps_uncommitted_work_after_a_checkout_in_an_open_worktree() {
    let sandbox = branches::repository(
        "name = 'p'\nsteps = [{ name = 'e', each = 1, isolation = 'worktree', run = [
        { name = 'edit', command = 'git switch -q trunk; echo work > new' }, { name = 'ok', ask = 'Merge?' }] }]",
    );
    sandbox.git(&["branch", "trunk"]);
    sandbox.write("notes", "mine\n");
    sandbox.run_plan(&[]).exits(3);
    sandbox.resume(&["--from", "ok", "--answer", "ok=Approve"]).exits(0);
    assert_eq!([sandbox.read("notes"), sandbox.read("new")], ["mine\n", "work\n"]);
}

#[test]
fn a_checkout_of_an_older_branch_does_not_delete_a_file_with_uncommitted_lines() {
    let sandbox = branches::repository(
        "name = 'p'\nsteps = [{ name = 'e', each = 1, isolation = 'worktree', run = [
        { name = 'edit', command = 'git switch -q trunk' }] }]",
    );
    sandbox.git(&["branch", "trunk"]);
    sandbox.write("feature", "1\n2\n3\n4\n");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "second"]);
    sandbox.write("feature", "1\nmine\n");
    sandbox.run_plan(&[]).exits(0);
    assert_eq!(sandbox.read("feature"), "1\nmine\n");
}
