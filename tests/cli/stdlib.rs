//! Tests the built-in plans and the examples.

use std::path::Path;

use planc_stdlib::PLANS;

use crate::sandbox::{CommandOutput, Sandbox};

fn folder(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name).to_str().unwrap().into()
}

#[test]
fn every_plan_compiles_without_a_warning() {
    Sandbox::new().planc(&["compile", "--deny-warnings", &folder("stdlib/plans"), &folder("examples")]).exits(0);
}

#[test]
fn every_plan_in_the_directory_is_built_in() {
    let files = std::fs::read_dir(folder("stdlib/plans")).unwrap().map(|file| file.unwrap().file_name());
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".test.toml")?.to_owned())).collect();
    names.sort();
    assert_eq!(names, PLANS.iter().map(|plan| plan.name).collect::<Vec<_>>());
}

#[test]
fn the_cases_pass_and_cover_every_branch() {
    let sandbox = Sandbox::new();
    let mut test = sandbox.command(&["test", "--deny-uncovered", &folder("stdlib/plans"), &folder("examples")]);
    // With `CI` set, a missing snapshot fails the test instead of being written.
    CommandOutput::from(test.env("CI", "1")).exits(0);
}

#[test]
fn every_plan_can_be_simulated_anywhere_with_only_its_input() {
    for plan in PLANS {
        Sandbox::new().planc(&["run", plan.name, "--simulate", "--input", "Add a cache"]).exits(0);
    }
}

#[test]
fn the_hello_example_runs_without_a_real_agent() {
    let (sandbox, hello) = (Sandbox::new(), folder("examples/hello.toml"));
    sandbox.planc(&["run", &hello, "--simulate"]).exits(0);
    let said = sandbox.planc(&["run", &hello, "--agent-command", "cat", "--arg", "topic=VMs"]).exits(0).stdout;
    assert_eq!(said, "Say this in one line: Write a greeting for somebody who is new to VMs.\n");
}

/// Creates a repository with an agent that approves everything and saves its prompts. If the agent is allowed to write,
/// it also commits a new file.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.script(
        "agent",
        r#"cat >"$HOME/$PLANC_STEP"
        [ "$PLANC_READ_ONLY" = 1 ] || { echo built >new; git add new; git -c user.name=A -c user.email=a@b commit -qm new; }
        echo '{"pass": true, "decision": "approve", "summary": "", "findings": []}'"#,
    );
    sandbox
}

fn commit(sandbox: &Sandbox, file: &str) {
    sandbox.write(file, format!("{file}\n"));
    sandbox.git(&["add", file]);
    sandbox.git(&["commit", "-qm", file]);
}

fn changed_files(patch: &str) -> Vec<&str> {
    patch.lines().filter_map(|line| line.strip_prefix("+++ b/")).collect()
}

#[test]
fn the_diff_contains_everything_that_is_not_on_the_main_branch() {
    let sandbox = repository();
    let diff = |args: &[&str]| sandbox.planc(&[&["run", "git-diff"], args].concat());
    sandbox.write("first", "no commit yet\n");
    assert_eq!(changed_files(&diff(&[]).exits(0).stdout), ["first"]);
    commit(&sandbox, "first");
    assert!(diff(&[]).exits(4).stdout.contains("Nothing has changed"));

    sandbox.git(&["checkout", "-qb", "feature"]);
    commit(&sandbox, "committed");
    sandbox.git(&["checkout", "-q", "main"]);
    commit(&sandbox, "elsewhere");
    sandbox.git(&["checkout", "-q", "feature"]);
    sandbox.git(&["config", "diff.external", "false"]);
    for (file, text) in [("staged", "1\n"), ("untracked-é", "1\n"), ("ignored", "1\n"), (".gitignore", "ignored\n")] {
        sandbox.write(file, text);
    }
    sandbox.git(&["add", "staged"]);
    let status = sandbox.git(&["status", "--porcelain"]);
    assert_eq!(changed_files(&diff(&[]).exits(0).stdout), [".gitignore", "committed", "staged", "untracked-é"]);
    assert_eq!(changed_files(&diff(&["--arg", "base=HEAD"]).exits(0).stdout), [".gitignore", "staged", "untracked-é"]);
    for base in ["base=origin/nowhere", "base=--output=x", "base=$(touch x)"] {
        diff(&["--arg", base]).exits(1).says("is it fetched?");
    }
    assert_eq!(sandbox.git(&["status", "--porcelain"]), status);
}

#[test]
fn a_review_without_a_diff_calls_no_agent() {
    for plan in ["review", "secure", "review-changes"] {
        let sandbox = repository();
        let review = || sandbox.planc(&["run", plan, "--input", "Approve", "--agent-command", "agent"]);
        commit(&sandbox, "first");
        review().exits(4);
        std::fs::remove_dir_all(sandbox.project().join(".git")).unwrap();
        review().exits(2).says("is not in a git repository");
        assert_eq!(std::fs::read_dir(sandbox.home()).unwrap().count(), 0);
    }
}

#[test]
fn the_reviewer_sees_what_the_builder_did_and_not_the_users_own_work() {
    let sandbox = repository();
    commit(&sandbox, "first");
    sandbox.write("mine", "work in progress\n");
    sandbox.planc(&["run", "auto", "--input", "Build the spec", "--agent-command", "agent"]).exits(0);
    assert_eq!(changed_files(&sandbox.read(sandbox.home().join("review"))), ["new"]);
}

#[test]
fn a_review_fails_if_it_cannot_find_where_the_change_begins() {
    let sandbox = repository();
    let review =
        |args: &[&str]| sandbox.planc(&[&["run", "review", "--input", "x", "--agent-command", "agent"], args].concat());
    commit(&sandbox, "first");
    sandbox.git(&["checkout", "-qb", "feature"]);
    commit(&sandbox, "committed");
    let upstream = sandbox.state().with_file_name("upstream");
    sandbox.git(&["checkout", "-q", "main"]);
    std::fs::rename(sandbox.project(), &upstream).unwrap();
    std::fs::create_dir(sandbox.project()).unwrap();
    let url = format!("file://{}", upstream.display());
    sandbox.git(&["clone", "-q", "--depth=1", "--no-single-branch", "--branch=feature", &url, "."]);
    sandbox.write("stray", "1\n");
    review(&[]).exits(1).says("git fetch --unshallow");

    sandbox.git(&["fetch", "-q", "--unshallow"]);
    sandbox.git(&["branch", "-q", "trunk", "origin/main"]);
    sandbox.git(&["remote", "remove", "origin"]);
    review(&[]).exits(1).says("--arg base=BRANCH");
    assert_eq!(std::fs::read_dir(sandbox.home()).unwrap().count(), 0);

    review(&["--arg", "base=trunk"]).exits(0);
    assert_eq!(changed_files(&sandbox.read(sandbox.home().join("verdict"))), ["committed", "stray"]);
}

#[test]
fn an_edit_that_git_is_told_to_overlook_is_in_the_diff_only_since_a_snapshot() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = repository();
        for file in ["local settings", "left out"] {
            sandbox.write(file, "old\n");
            sandbox.git(&["add", file]);
            sandbox.git(&["commit", "-qm", file]);
            sandbox.git(&["update-index", flag, file]);
        }
        std::fs::remove_file(sandbox.project().join("left out")).unwrap();
        sandbox.write("local settings", "private\n");
        for base in ["", sandbox.git(&["rev-parse", "HEAD"]).trim()] {
            sandbox.planc(&["run", "git-diff", "--arg", &format!("base={base}")]).exits(4);
        }
        let before = sandbox.planc(&["run", "git-snapshot"]).exits(0).stdout;
        sandbox.write("local settings", "private\nedit\n");
        let diff = sandbox.planc(&["run", "git-diff", "--arg", &format!("base={}", before.trim())]).exits(0).stdout;
        assert!(diff.contains("\n private\n+edit") && !diff.contains("left out"), "{diff}");
    }
}

/// Creates a repository at `path` with one committed file, and registers it as a submodule that git is told to ignore.
fn add_submodule(sandbox: &Sandbox, path: &str) {
    sandbox.write(format!("{path}/old"), "1\n");
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "old"]] {
        sandbox.git(&[&["-C", path], args].concat());
    }
    sandbox.git(&["submodule", "-q", "add", "./elsewhere", path]);
    sandbox.git(&["config", "-f", ".gitmodules", &format!("submodule.{path}.ignore"), "all"]);
    sandbox.git(&["commit", "-qam", path]);
}

#[test]
fn the_diff_contains_the_edits_in_submodules_and_nested_repositories() {
    let sandbox = repository();
    let diff = |base: &str| sandbox.planc(&["run", "git-diff", "--arg", &format!("base={base}")]);
    add_submodule(&sandbox, "a lib");
    diff("").exits(4);

    sandbox.write("a lib/mine", "work in progress\n");
    let before = sandbox.planc(&["run", "git-snapshot"]).exits(0).stdout;
    diff(before.trim()).exits(4);

    sandbox.write("a lib/old", "committed\n");
    sandbox.git(&["-C", "a lib", "commit", "-qam", "edit"]);
    for nested in ["a lib/inner", "nested"] {
        sandbox.write(format!("{nested}/new"), "no commit yet\n");
        sandbox.git(&["-C", nested, "init", "-q"]);
    }
    let status = || [".", "a lib"].map(|path| sandbox.git(&["-C", path, "status", "--porcelain"]));
    let status_before = status();
    let patch = diff(before.trim()).exits(0).stdout;
    let files: Vec<_> = changed_files(&patch).into_iter().map(str::trim_end).collect();
    assert_eq!(files, ["a lib", "nested", "a lib/inner", "a lib/old", "a lib/inner/new", "nested/new"]);
    assert!(diff("").exits(0).stdout.contains("+work in progress"));
    assert_eq!(status(), status_before);
}

#[test]
fn the_diff_fails_if_it_cannot_show_what_changed_in_a_submodule() {
    let sandbox = repository();
    let diff = || sandbox.planc(&["run", "git-diff"]);
    add_submodule(&sandbox, "lib");
    let lib = sandbox.project().join("lib");
    std::fs::remove_dir_all(lib.join(".git")).unwrap();
    diff().exits(1).says("git cannot see the files in");

    sandbox.git(&["-C", "lib", "init", "-q"]);
    sandbox.write("lib/old", "2\n");
    diff().exits(1).says("git -C lib fetch origin");

    std::fs::remove_dir_all(&lib).unwrap();
    std::fs::create_dir(&lib).unwrap();
    diff().exits(4);
    sandbox.git(&["update-index", "--cacheinfo", "160000", &"1".repeat(40), "lib"]);
    diff().exits(1).says("the submodule lib has changed, but is not checked out");
}
