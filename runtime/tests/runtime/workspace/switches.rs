//! Tests that only the agent's own change is merged, to whichever commit it takes its worktree.

use planc_runtime::git::SavedChange;

use crate::workspace::project::{Project, assert_merges, assert_rejected, open_and_run};

/// Creates the branch `old` behind `main`, `side` beside it and `ahead` after it. `main` adds `m` and a line of `a`.
fn project() -> Project {
    let project = Project::committed("seq 9 >a; echo 1 >gone");
    project.sh("git branch old; git switch -qc side; echo side >s; git add .; git commit -qm side; git switch -q main
        echo main | tee -a a m; git add .; git commit -qm second
        git switch -qc ahead; echo ahead >h; git add .; git commit -qm ahead; git switch -q main");
    project
}

const WORK: &str = "(echo work; cat a) >new; cp new a; echo work >new; rm gone";
const COMMIT: &str = "git add -A; git commit -qm work";

fn kept(project: &Project) -> Vec<String> {
    let saved = SavedChange::list(&project.beside("run")).unwrap().into_iter();
    saved.filter(|saved| saved.patch.is_some()).map(|saved| saved.tree).collect()
}

#[test]
fn the_difference_to_another_branch_is_not_merged() {
    let scripts = [
        format!("git switch -q old; {WORK}"),
        format!("git switch -q side; {WORK}; {COMMIT}"),
        format!("git switch -q ahead; {WORK}"),
        format!("git switch -qc idea side; {WORK}; {COMMIT}; git branch -m other; git switch -q main; git switch -q -"),
        format!("git switch -q old; {WORK}; {COMMIT}; git rebase -q main"),
        format!("git switch -q old; {WORK}; {COMMIT}; git merge -q --no-edit main"),
        format!("{WORK}; git stash -qu; git switch -q old; git stash pop -q"),
        format!("git checkout -q side; git checkout -q -; {WORK}; {COMMIT}"),
        format!("git switch -q side; git switch -qc idea main; {WORK}; {COMMIT}; git reset -q HEAD~"),
    ];
    for (script, uncommitted) in scripts.iter().flat_map(|script| [(script, ""), (script, "echo mine >notes")]) {
        let (project, expected) = (project(), project());
        project.sh(uncommitted);
        expected.sh(&format!("{uncommitted}\n{WORK}"));
        let run = project.run();
        open_and_run(&run, "a", script);
        assert_merges(&run, "a");
        assert_eq!((project.files(), kept(&project)), (expected.files(), Vec::new()), "{script}; {uncommitted}");
    }
}

#[test]
fn an_edit_to_a_file_that_only_the_other_branch_has_is_a_conflict() {
    let project = project();
    let (before, run) = (project.files(), project.run());
    open_and_run(&run, "a", "git switch -q side; echo work >>s");
    assert!(assert_rejected(&run, "a").1.exists());
    assert_eq!(project.files(), before);
}

#[test]
fn what_an_agent_merges_reverts_or_amends_is_its_change() {
    let cases = [
        ("git merge -q ahead", "a gone h m"),
        ("git switch -q main; git merge -q --no-edit side", "a gone m s"),
        ("git revert --no-edit HEAD", "a gone"),
        ("git rm -q m; git commit -q --amend -m work", "a gone"),
        (
            "git worktree add -q ../x -b x old; (cd ../x; touch x; git add x; git commit -qm x); git switch -qd x",
            "a gone m x",
        ),
        ("git reset -q --soft old; echo more >>m; git commit -qam squashed", "a gone m"),
        ("rm -rf .git m; git init -q", "a gone"),
    ];
    for (script, names) in cases {
        let project = project();
        let run = project.run();
        open_and_run(&run, "a", script);
        assert_merges(&run, "a");
        assert_eq!(project.sh("echo *").trim(), names, "{script}");
    }
}

#[test]
fn the_commits_that_a_reset_takes_out_stay_and_their_removal_is_kept_as_a_diff() {
    let scripts = [
        "git reset -q --hard old; echo work >new",
        "git reset -q --hard side; echo work >new",
        "git switch -q old; echo work >new; rm -r .git/logs",
        "git switch -q --orphan empty; echo work >new",
        "echo work >new; git add .; git commit -qm work; git rebase -q --onto old main",
    ];
    for script in scripts {
        let project = project();
        let run = project.run();
        open_and_run(&run, "a", script);
        assert_merges(&run, "a");
        assert_eq!(project.sh("git status --porcelain"), "?? new\n", "{script}");
        assert_eq!(kept(&project), ["a/reset"], "{script}");
    }
}

#[test]
fn an_agent_can_edit_the_users_work_after_merging_it_into_another_branch() {
    for uncommitted in ["", "echo mine >notes"] {
        let project = project();
        project.sh(uncommitted);
        let run = project.run();
        open_and_run(&run, "a", "git switch -qc fix side; git merge -q --no-edit main; echo work >>m");
        assert_merges(&run, "a");
        assert_eq!(project.sh("cat m s"), "main\nwork\nside\n");
        assert_eq!(project.sh("cat notes 2>/dev/null || true").is_empty(), uncommitted.is_empty());
    }
}

#[test]
fn uncommitted_work_that_an_agent_discards_after_a_mixed_reset_stays() {
    for discard in ["git clean -fdq", "git checkout -q .", "git restore m; sed -i.old s/^9/nine/ m; rm m.old"] {
        let project = project();
        project.sh("seq 9 >m; git commit -qam numbers; (echo mine; seq 9) >m; echo mine >notes");
        let run = project.run();
        open_and_run(&run, "a", &format!("git reset -q main; {discard}; echo work >new"));
        assert_merges(&run, "a");
        assert_eq!(project.sh("head -1 m; cat notes new"), "mine\nmine\nwork\n", "{discard}");
    }
}

#[test]
fn an_edit_or_a_deletion_is_merged_after_a_reset_that_left_the_files_alone() {
    let cases = [
        ("git reset -q --soft old; echo work >m; git commit -qam again", " M m\n"),
        ("git reset -q old; rm m; echo work >>a", " M a\n D m\n"),
        ("git reset -q old; git checkout -q .", ""),
        ("git reset -q --hard old; git checkout -q main a", ""),
    ];
    for (script, status) in cases {
        let project = project();
        let run = project.run();
        open_and_run(&run, "a", script);
        assert_merges(&run, "a");
        assert_eq!(project.sh("git status --porcelain"), status, "{script}");
    }
}
