//! Tests that a directory which cannot be read is never taken for an empty or a deleted one.

use super::branches;
use crate::sandbox::{CommandOutput, Sandbox};

/// Each of these writes `work` to the file that is named with it, and then makes that file unreachable.
const LOCKOUTS: [(&str, &str); 5] = [
    ("echo work > d/new; chmod -R 644 d", "d/new"),
    ("echo work > d/new; chmod 300 d", "d/new"),
    ("echo work > d/old; chmod 600 d", "d/old"),
    ("mkdir -p e/f; echo work | tee e/a e/f/new; chmod 0 e/f", "e/f/new"),
    ("mkdir e; echo work > e/new; chmod 400 e", "e/new"),
];

fn repository(keys: &str) -> Sandbox {
    let step = format!("{{ name = 'edit', agent = 'builder', prompt = 'Edit', {keys} }}");
    let sandbox = branches::repository(&format!("name = 'p'\nsteps = [{step}]"));
    sandbox.sh("mkdir d; echo old > d/old; git add .; git commit -qm second; echo mine > d/mine");
    sandbox
}

fn run(sandbox: &Sandbox, command: &str, flags: &[&str]) -> CommandOutput {
    sandbox.unprivileged(&[&["run", "plan.toml", "--agent-command", &format!("{command}; echo ok")], flags].concat())
}

#[test]
fn a_worktree_is_merged_only_once_it_can_be_read() {
    let others = [
        ("git init -q e; echo work > e/new; chmod 300 e", "e/new"),
        ("mkdir x.secret; mv a x.secret; echo work > new; chmod 0 x.secret", "new"),
    ];
    for (command, file) in LOCKOUTS.into_iter().chain(others) {
        let sandbox = repository("isolation = 'worktree'");
        run(&sandbox, command, &[]).exits(2).says("cannot read the directory");
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? d/mine\n", "{command}");
        sandbox.sh("chmod -R u+rwX $PLANC_HOME/runs");
        sandbox.unprivileged(&["resume", "last"]).exits(0);
        assert_eq!([sandbox.read(file), sandbox.read("d/mine")], ["work\n", "mine\n"], "{command}");
    }
}

#[test]
fn a_worktree_is_not_opened_without_a_directory_unless_git_ignores_it() {
    let sandbox = repository("isolation = 'worktree'");
    sandbox.sh("mkdir -m 0 data; echo '*.local' > .worktreeinclude");
    run(&sandbox, "true", &[]).exits(2).says("cannot read the directory");
    sandbox.sh("echo data >> .gitignore");
    sandbox.unprivileged(&["resume", "last"]).exits(0);
}

#[test]
fn a_branch_is_committed_only_once_its_checkout_can_be_read() {
    for (command, file) in LOCKOUTS {
        let sandbox = repository("");
        run(&sandbox, command, &["--branch", "own"]).exits(2).says("cannot read the directory");
        sandbox.sh("chmod -R u+rwX $PLANC_HOME/checkouts");
        sandbox.unprivileged(&["resume", "last"]).exits(0);
        assert_eq!(sandbox.git(&["show", &format!("own:{file}")]), "work\n", "{command}");
    }
}

#[test]
fn an_undo_leaves_out_what_could_not_be_read_before_or_after_a_step() {
    for (before, command) in [("true", "chmod 0 d"), ("chmod 0 d", "chmod 755 d; chmod 644 d/*")] {
        let sandbox = repository("");
        sandbox.sh(before);
        run(&sandbox, &format!("{command}; echo work > new"), &[]).exits(0);
        sandbox.sh("chmod 755 d");
        assert_eq!(sandbox.unprivileged(&["undo", "last"]).exits(0).says("left out: d").stdout, "new\n");
        assert_eq!([sandbox.read("d/old"), sandbox.read("d/mine")], ["old\n", "mine\n"]);
    }
}
