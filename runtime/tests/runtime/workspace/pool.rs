//! Tests that worktrees reuse the files of earlier ones, and that nothing else of those shows in them.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use planc_runtime::git::Pool;
use planc_runtime::workspace::{Workspace, WorkspaceSettings};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::workspace::project::{Project, assert_merges, open_and_run, sh};

const FILES: &str = "
    mkdir -p d/e private; echo still >still; echo one >a; echo two >d/b; echo three >d/e/c; echo key >private/key
    echo run >tool; chmod +x tool; chmod 700 private; chmod 600 private/key; ln -s a link
    printf 'build\\n.env\\n' >.gitignore; echo .env >.worktreeinclude; echo secret >.env";

/// What an agent may do to a worktree. None of these touches the file `still`.
const ABUSES: &[&str] = &[
    "echo more >>a",
    "touch -r a ../time; echo ONE >a; touch -r ../time a",
    "touch -t 200001010000 d/b",
    "git update-index --assume-unchanged a; echo 1ne >a",
    "git update-index --skip-worktree d/b; rm d/b",
    "echo new >d/new; mkdir -p empty/deeper d/e/empty",
    "mkdir -p build/out d/build; echo object | tee build/out/o d/build/o; chmod 500 build/out build",
    "echo changed >.env; echo other >d/.env",
    "git init -q nested; echo inner >nested/f",
    "git init -q d/e",
    "echo 'gitdir: nowhere' >d/.git",
    "chmod 600 a; chmod -x tool; chmod 644 private/key",
    "chmod 777 . d private",
    "chmod g+s d; chmod +t d/e",
    "chmod 500 d/e",
    "ln a ../second-name",
    "mv d ../moved; ln -s ../moved d",
    "mv d/e e; mv private d/e; mv e private",
    "rm -r d; echo file >d",
    "rm a; mkdir a; echo below >a/f",
    "ln -sfn d link",
    "rm tool; mkfifo tool",
    "echo '*' >d/.gitignore; echo hidden >d/hidden; echo d >>.gitignore",
    "echo '* text eol=crlf' | tee .gitattributes .git/info/attributes; rm a; git checkout -q a",
    "git checkout -qb topic; echo topic >a; git commit -qam topic; git tag v1",
    "echo stashed >a; git stash -q",
    "mkdir .git/hooks; echo 'exit 1' >.git/hooks/pre-commit; git config core.autocrlf true",
    "rm -rf .git",
];

/// What the user may do between two worktrees.
const EDITS: &[&str] = &[
    "touch -r a ../time; echo uno >a; touch -r ../time a",
    "echo committed >>d/b; git commit -qam next",
    "git rm -qr d/e",
    "rm -r d; echo file >d",
    "rm a; mkdir a; echo below >a/f",
    "mkdir -p d/f; echo added >d/f/g",
    "chmod 640 a; chmod 750 d",
    "chmod 755 private; chmod 644 private/key tool",
    "echo draft >>.gitignore",
    "git rm -q --cached tool; echo tool >>.gitignore",
    "rm .worktreeinclude",
    "git init -q module; echo inner >module/f",
    "echo '* text eol=crlf' >.gitattributes; rm a; git checkout -q a",
    "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
     echo 'b filter=up' >.git/info/attributes; rm d/b; git checkout -q d/b",
    "git commit -q --amend -m rewritten; git reflog expire --expire=now --all; git gc -q --prune=now",
];

fn run_in(project: &Project, name: &str, pool: Option<Pool>) -> Workspace {
    Workspace::new(WorkspaceSettings { run_folder: project.beside(name), ..project.settings() }).with_pool(pool)
}

fn pooled(project: &Project, name: &str) -> Workspace {
    run_in(project, name, Some(Pool::in_home(&project.beside("home"))))
}

/// Runs each script as far as the ones before it allow.
fn attempt(dir: &Path, scripts: &[&str]) {
    sh(dir, &scripts.iter().map(|script| format!("({script}) || true\n")).collect::<String>());
}

/// Returns what tells the file `still` from one that was written again.
fn identity(dir: &Path) -> (u64, i64, i64) {
    let file = dir.join("still").metadata().unwrap();
    (file.ino(), file.ctime(), file.ctime_nsec())
}

/// Describes all that an agent can find in a worktree, apart from exact times and the run's own paths.
fn describe(dir: &Path) -> String {
    let script = "
        find . -type d -printf '%p %m\\n' -o -printf '%p %y %m %n %l\\n' | sort
        find . ! -newermt 2001-01-01
        find . -type f ! -name index ! -name alternates ! -name HEAD -exec cksum {} + | sort
        git ls-files -v -s; git status --porcelain --ignored; git log --format='%s %T'; git stash list";
    sh(dir, script)
}

fn blobs(dir: &Path) -> String {
    sh(dir, "git cat-file --batch-all-objects --batch-check | grep blob")
}

/// Leaves one checkout in the pool, and returns its identity.
fn fill_pool(project: &Project) -> (u64, i64, i64) {
    let run = pooled(project, "first");
    let identity = identity(&open_and_run(&run, "a", ""));
    run.keep("a").unwrap();
    run.finish(false).unwrap();
    identity
}

fn assert_recycled_equals_new(abuses: &[&str], edits: &[&str], is_same_run: bool) {
    let project = Project::committed(FILES);
    project.sh("echo untracked >draft");
    let mut run = pooled(&project, "first");
    let used = open_and_run(&run, "a", "");
    let before = identity(&used);
    attempt(&used, abuses);
    run.keep("a").unwrap();
    if !is_same_run {
        run.finish(false).unwrap();
        run = pooled(&project, "second");
    }
    attempt(&project.root(), edits);

    let recycled = open_and_run(&run, "b", "");
    assert_eq!(identity(&recycled), before, "the checkout was not reused");
    // Within a run, a worktree has the branches of the run's start, and every file that an earlier one had.
    let reference = if is_same_run { None } else { Some(run_in(&project, "third", None)) };
    let reference = reference.as_ref().unwrap_or(&run);
    let new = open_and_run(reference, "c", "");
    assert_eq!(describe(&recycled), describe(&new));
    assert_eq!(blobs(&recycled), blobs(&new));
    for dir in [&recycled, &new] {
        sh(dir, "echo STILL >still; touch later");
    }
    assert_eq!(run.patch("b").unwrap(), reference.patch("c").unwrap());
    project.sh("chmod -R u+rwX ..");
}

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 24;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_recycled_checkout_equals_a_new_one(
        abuses in prop::collection::vec(select(ABUSES), 0..8),
        edits in prop::collection::vec(select(EDITS), 0..4),
        is_same_run in prop::bool::weighted(0.3),
    ) {
        assert_recycled_equals_new(&abuses, &edits, is_same_run);
    }
}

#[test]
fn two_runs_never_share_a_checkout() {
    let project = Project::committed(FILES);
    let kept = fill_pool(&project);
    let open = |name| identity(&open_and_run(&pooled(&project, name), "a", "test ! -e mark; touch mark"));
    let found = std::thread::scope(|scope| {
        ["one", "two", "three"].map(|name| scope.spawn(move || open(name))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(found.iter().filter(|&&identity| identity == kept).count(), 1);
}

#[test]
fn an_open_worktree_stays_with_its_run_and_is_not_reused_after_a_resume() {
    let project = Project::committed(FILES);
    let run = pooled(&project, "first");
    let before = identity(&open_and_run(&run, "a", "echo work >>a"));
    run.finish(true).unwrap();
    drop(run);
    assert_ne!(identity(&open_and_run(&pooled(&project, "second"), "a", "")), before);

    let resumed = pooled(&project, "first");
    assert_merges(&resumed, "a");
    resumed.finish(false).unwrap();
    assert_eq!(project.sh("cat a"), "one\nwork\n");
    assert_ne!(identity(&open_and_run(&pooled(&project, "third"), "a", "")), before);
}

#[test]
fn a_checkout_that_a_process_still_uses_is_not_reused() {
    for (script, is_same_run) in [("", true), ("", false), ("exec 3>>a; cd /;", true), ("exec 3>>a; cd /;", false)] {
        let project = Project::committed(FILES);
        let mut run = pooled(&project, "first");
        let used = open_and_run(&run, "a", "");
        let before = identity(&used);
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{script} echo ready; read line")]).current_dir(&used);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(process.stdout.as_mut().unwrap(), &mut [0; 6]).unwrap();
        run.keep("a").unwrap();
        if !is_same_run {
            run.finish(false).unwrap();
            run = pooled(&project, "second");
        }
        assert_ne!(identity(&open_and_run(&run, "b", "")), before);
        process.wait().unwrap();
    }
}

#[test]
fn the_pool_holds_no_file_that_a_worktree_added_or_changed() {
    let project = Project::committed(FILES);
    let run = pooled(&project, "first");
    open_and_run(&run, "a", "echo work >>a; mkdir build; touch build/o new");
    run.keep("a").unwrap();
    run.finish(false).unwrap();
    let left = project.sh("cd ../home/pool/checkout*/files; LC_ALL=C ls -A");
    assert_eq!(left, ".gitignore\n.worktreeinclude\nd\nlink\nprivate\nstill\ntool\n");
}

#[test]
fn a_damaged_pool_does_no_harm() {
    let damages = [
        "for f in */record; do echo x >>$f; done",
        "for f in */index; do echo x >$f; done",
        "chmod u+w */*.pack; for f in */*.pack; do echo x >$f; done",
        "rm -r */files",
        "cd checkout*/files; echo ONE >a; mkdir .git new; rm tool",
        "cd checkout*; rm -r files; ln -s ../../../project files",
    ];
    for damage in damages {
        let project = Project::committed(FILES);
        project.sh("echo untracked >draft; echo uncommitted >>a");
        let before = project.files();
        fill_pool(&project);
        sh(&project.beside("home/pool"), damage);
        let recycled = open_and_run(&pooled(&project, "second"), "a", "");
        assert_eq!(describe(&recycled), describe(&open_and_run(&run_in(&project, "third", None), "a", "")), "{damage}");
        assert_eq!(project.files(), before, "{damage}");
    }
}

#[test]
fn a_run_that_died_while_it_copied_from_the_pool_starts_again() {
    let project = Project::committed(FILES);
    project.sh("echo uncommitted >>a");
    fill_pool(&project);
    project.sh("mkdir -p ../second/trees/.state ../second/trees/.earlier");
    project
        .sh("cp ../home/pool/base*/index ../second/trees/.state; touch -t 203001010000 ../second/trees/.state/index");
    assert_eq!(sh(&open_and_run(&run_in(&project, "second", None), "a", ""), "cat a"), "one\nuncommitted\n");
}
