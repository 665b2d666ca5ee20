//! Tests what a new worktree contains, and that opening one leaves the user's repository unchanged.

use std::path::Path;

use planc_runtime::git::{MergeResult, check_repository};
use planc_runtime::workspace::{Workspace, WorkspaceSettings};

use crate::workspace::project::{Project, assert_merges, files, open_and_run, sh};

#[test]
fn a_worktree_has_uncommitted_and_untracked_work_but_nothing_ignored() {
    let project = Project::committed("echo 1 >edited; echo 1 >deleted; echo 1 >staged; echo '*.log' >.gitignore");
    project.sh("echo 2 >edited; rm deleted; echo 2 >staged; git add staged; echo 3 >staged; echo 1 >'new é'
        echo 1 >tracked.log; git add -f tracked.log; echo excluded >>.git/info/exclude; echo 1 >../elsewhere
        echo global >../ignore; git config core.excludesFile ../ignore; ln -s ../elsewhere link");
    let expected = project.files();
    project.sh("echo 1 >ignored.log; echo 1 >excluded; echo 1 >global");
    let dir = open_and_run(&project.run(), "a", "");
    assert_eq!(files(&dir), expected);
    assert_eq!(sh(&dir, "git status --porcelain; git log --format=%s | tail -1"), "first\n");
}

#[test]
fn nothing_that_an_agent_does_with_git_reaches_the_users_repository() {
    let project = Project::committed("echo 1 >a; echo 1 >b");
    project.sh("echo 2 >a; git stash -q; echo 3 >a; git add a; echo mine >untracked
        for hook in post-checkout reference-transaction post-index-change; do
            printf '#!/bin/sh\\ntouch \"%s\"' \"$PWD/../hooked\" >.git/hooks/$hook; chmod +x .git/hooks/$hook
        done");
    let before = files(&project.root().join(".git"));
    let run = project.run();
    open_and_run(
        &run,
        "a",
        "echo junk >b; git stash -qu; git reset -q --hard; git checkout -qb feature; git branch -qD main
        echo 2 >b; git commit -qam mine; git tag v1; echo 1 >c; git gc -q --prune=now",
    );
    assert_merges(&run, "a");
    assert_eq!(run.finish(false).unwrap(), []);
    assert_eq!(project.sh("cat a b c untracked"), "3\n2\n1\nmine\n");
    assert_eq!(files(&project.root().join(".git")), before);
    assert!(!project.beside("hooked").exists() && !project.beside("run/trees").exists());
}

#[test]
fn a_worktree_has_the_bytes_on_disk_whatever_the_users_index_says() {
    let project = Project::committed(
        "git config filter.up.clean 'tr a-z A-Z'; git config core.fileMode false
        printf 'crlf text\\nfiltered filter=up\\n' >.gitattributes
        printf 'old\\r\\n' | tee crlf filtered assumed skipped tool same; touch -t 200001010000 *",
    );
    project.sh("git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped
        printf 'new\\r\\n' | tee assumed skipped intended; git add -N intended; chmod +x tool");
    assert_eq!(files(&open_and_run(&project.run(), "a", "")), project.files());
}

#[test]
fn a_repository_needs_no_commit() {
    let project = Project::new("echo 1 >a");
    let run = project.run();
    open_and_run(&run, "a", "echo 2 >>a");
    assert_merges(&run, "a");
    assert_eq!(project.sh("cat a"), "1\n2\n");

    let empty = Project::new("");
    let run = empty.run();
    open_and_run(&run, "a", "echo 1 >a");
    assert_merges(&run, "a");
    assert_eq!(empty.sh("cat a"), "1\n");
}

#[test]
fn a_run_in_a_subfolder_works_in_that_subfolder() {
    let project = Project::committed("mkdir -p app/src; echo 1 >app/src/a; echo 1 >top");
    let run = Workspace::new(WorkspaceSettings { cwd: project.root().join("app/src"), ..project.settings() });
    assert!(open_and_run(&run, "a", "rm a; echo 2 >../../top").ends_with("app/src"));
    assert_merges(&run, "a");
    assert_eq!(project.sh("cat top; ls app/src"), "2\n");
}

#[test]
fn a_worktree_is_seeded_from_another_and_merges_back_into_it() {
    let project = Project::committed("echo 1 >a");
    let run = project.run();
    let outer = open_and_run(&run, "outer", "echo 2 >>a; echo 1 >b; git add -A; git commit -qm step");
    run.open("inner", Some("outer")).unwrap();
    sh(&run.dir(Some("inner")).unwrap(), "echo 3 >>a; echo 2 >>b");
    assert_eq!(run.merge("inner", Some("outer")).unwrap(), MergeResult::Applied);
    assert_eq!((sh(&outer, "cat a b"), project.sh("cat a")), ("1\n2\n3\n1\n2\n".into(), "1\n".into()));
    assert_merges(&run, "outer");
    assert_eq!(project.sh("cat a b"), "1\n2\n3\n1\n2\n");
}

#[test]
fn a_later_worktree_shows_no_trace_of_an_earlier_one() {
    let project = Project::committed("mkdir d; echo 1 >a; echo 1 >d/b; echo 1 >same; echo target >.gitignore");
    let run = project.run();
    let mess = "echo 2 >a; rm -r d; echo 1 >d; chmod +x same; git commit -qam mess; git init -q sub; echo 1 >sub/x";
    for (number, extra) in ["mkdir target; echo 1 >target/x", "mkdir -p target/x; chmod 500 target"].iter().enumerate()
    {
        open_and_run(&run, &format!("messy{number}"), &format!("{mess}; {extra}"));
        run.keep(&format!("messy{number}")).unwrap().unwrap();
        project.sh("echo later >>a");
        let dir = open_and_run(&run, &format!("next{number}"), "test ! -e sub; test ! -e target");
        assert_eq!(files(&dir), project.files());
        assert_eq!(sh(&dir, "git status --porcelain; git log --format=%s | grep -c mess || :"), "0\n");
        assert_eq!(run.keep(&format!("next{number}")).unwrap(), None);
    }
}

#[test]
fn submodules_and_nested_repositories_are_plain_files() {
    let project = Project::committed(
        "git init -q ../lib; (cd ../lib; echo 1 >code; echo out >.gitignore; git add -A; git commit -qm lib)
        git -c protocol.file.allow=always submodule add -q ../lib lib; echo 1 >lib/out",
    );
    let run = project.run();
    open_and_run(&run, "a", "test ! -e lib/out; echo 2 >>lib/code; git init -q fresh; echo 3 >fresh/x");
    assert_merges(&run, "a");
    assert_eq!(project.sh("cat lib/code fresh/x; git -C lib status --porcelain"), "1\n2\n3\n M code\n");
}

#[test]
fn a_folder_that_became_a_link_is_a_link() {
    let project = Project::committed("mkdir d e; echo 1 >d/a; echo 2 >e/a");
    project.sh("rm -r d; ln -s e d");
    assert_eq!(files(&open_and_run(&project.run(), "a", "")), project.files());
}

#[test]
fn other_layouts_of_a_repository_work() {
    let layouts = [
        "git worktree add -q ../other",
        "git clone -q --depth 1 \"file://$PWD\" ../other",
        "git clone -q --separate-git-dir ../apart . ../other",
        "git clone -q --sparse . ../other",
        "git init -q --object-format=sha256 ../other; cd ../other; echo 1 >a; git add a; git commit -qm one",
    ];
    for layout in layouts {
        let project = Project::committed("echo 1 >a; mkdir d; echo 1 >d/b");
        project.sh(&format!("git commit -qm second --allow-empty; {layout}"));
        let run = Workspace::new(WorkspaceSettings { cwd: project.beside("other"), ..project.settings() });
        open_and_run(&run, "a", "git log; test -z \"$(git status --porcelain)\"; echo 2 >>a; git commit -qam more");
        assert_merges(&run, "a");
        assert_eq!(project.sh("cd ../other; cat a; git status --porcelain"), "1\n2\n M a\n", "{layout}");
    }
}

#[test]
fn runs_that_are_kept_inside_the_repository_are_not_copied() {
    let project = Project::committed("echo 1 >a");
    let run = Workspace::new(WorkspaceSettings { run_folder: project.root().join("state/run"), ..project.settings() });
    open_and_run(&run, "a", "");
    assert_eq!(files(&open_and_run(&run, "b", "")).keys().collect::<Vec<_>>(), [Path::new("a")]);
}

#[test]
fn addresses_that_look_alike_get_their_own_worktrees() {
    let project = Project::committed("echo 1 >a");
    let run = project.run();
    for tree in ["files[1]:open", "files#1:open", "Files[1]:open", "../..", &"é".repeat(500)] {
        assert!(open_and_run(&run, tree, "test ! -e mark; touch mark").starts_with(project.beside("run/trees")));
    }
}

#[test]
fn the_preflight_says_why_there_can_be_no_worktree() {
    let project = Project::committed("mkdir ignored ../plain; echo ignored >.gitignore");
    let why = |dir: &Path| check_repository(dir).unwrap_err().to_string();
    assert!(why(&project.beside("plain")).starts_with("worktrees need a git repository"));
    assert!(why(&project.root().join("ignored")).starts_with("git ignores"));
    check_repository(&project.root()).unwrap();
}

#[test]
fn removing_a_large_worktree_follows_no_symlink() {
    let project = Project::committed("mkdir d; echo 1 >d/a");
    let run = project.run();
    let links = format!("for n in $(seq 300); do ln -s '{}/d' $n; done", project.root().display());
    open_and_run(&run, "a", &links);
    run.finish(false).unwrap();
    assert_eq!(project.sh("cat d/a; ls ../run"), "1\nchanges\ndiffs\n");
}
