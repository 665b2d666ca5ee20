//! Tests merges of what git itself overlooks: ignored paths, permissions, and objects that the user has deleted.

use planc_runtime::git::{MergeResult, SavedChange};

use crate::workspace::project::{Project, assert_merges, files, open_and_run, sh};

#[test]
fn a_rename_lands_although_its_source_is_gone() {
    let project = Project::committed("seq 50 >util; mkdir pkg; touch pkg/.gitkeep");
    let run = project.run();
    for tree in ["one", "two"] {
        open_and_run(&run, tree, &format!("mv util {tree}; rm pkg/.gitkeep; touch pkg/{tree}"));
    }
    open_and_run(&run, "same", "mv util one");
    ["one", "two", "same"].into_iter().for_each(|tree| assert_merges(&run, tree));
    assert_eq!(project.sh("cmp one two; ls -A . pkg"), ".:\n.git\none\npkg\ntwo\n\npkg:\none\ntwo\n");
}

#[test]
fn blank_files_are_not_renames() {
    for content in ["", "\\n"] {
        let project = Project::committed(&format!("printf '{content}' >old"));
        let run = project.run();
        open_and_run(&run, "a", &format!("rm old; printf '{content}' >new"));
        project.sh("echo mine >old");
        assert!(matches!(run.merge("a", None).unwrap(), MergeResult::Rejected { .. }));
        assert_eq!(project.sh("ls; cat old"), "old\nmine\n");
    }
}

#[test]
fn a_file_that_is_moved_or_added_to_an_ignored_path_is_merged() {
    let many = "mkdir build/many; cd build/many; seq 1100 | xargs touch; cd ../..";
    let mut scripts = vec![
        "git mv a build/new".to_owned(),
        "git mv build/tracked build/new; git commit -qm moved".into(),
        "mv a build/new".into(),
        "mv a build/new; echo edited >>build/new".into(),
        format!("mv a build/new; {many}"),
        "echo 1 >build/new; git add -f build/new".into(),
    ];
    if tempfile::tempfile().unwrap().metadata().unwrap().created().is_ok() {
        scripts.push("sleep 0.05; mv a build/new; echo rewritten >build/new".into());
    }
    for script in scripts {
        let project =
            Project::committed("mkdir build; seq 50 >a; seq 60 99 >build/tracked; git add .; echo build >.gitignore");
        let run = project.run();
        let dir = open_and_run(&run, "a", &format!("{script}; echo junk >build/junk"));
        let mut expected = files(&dir);
        expected.retain(|path, _| !path.ends_with("junk") && !path.starts_with("build/many"));
        assert_merges(&run, "a");
        assert_eq!(project.files(), expected, "{script}");
        assert_eq!(files(&open_and_run(&run, "next", "")), expected, "{script}");
    }
}

#[test]
fn an_ignored_file_that_may_be_a_rewritten_move_is_kept_as_a_diff() {
    let output = "echo junk >build/junk.log; printf 'a\\0' >build/notes.o";
    let many = "mkdir build/many; for n in $(seq 101); do echo $n >build/many/$n.md; done";
    let cases = [("draft.md", output), ("notes.txt", output), ("notes.md.old", output), ("notes.md", many)];
    for (name, other) in cases {
        let project = Project::committed("seq 50 >notes.md; echo build >.gitignore");
        let run = project.run();
        let path = format!("build/{name}");
        open_and_run(&run, "a", &format!("mkdir build; mv notes.md {path}; echo new >x; mv x {path}; {other}"));
        assert_merges(&run, "a");
        run.finish(false).unwrap();
        assert_eq!(project.sh("ls; git apply ../run/diffs/*; grep -r . build"), format!("{path}:new\n"));
    }
}

#[test]
fn an_ignored_file_survives_an_outer_worktree_and_being_made_again() {
    let project = Project::committed("echo 1 >made.log; git add .; echo '*.log' >.gitignore");
    let run = project.run();
    let outer = open_and_run(&run, "outer", "rm made.log");
    run.open("inner", Some("outer")).unwrap();
    sh(&run.dir(Some("inner")).unwrap(), "echo inner >new.log; git add -f new.log");
    assert_eq!(run.merge("inner", Some("outer")).unwrap(), MergeResult::Applied);
    drop(run);
    sh(&outer, "echo again >made.log");
    assert_merges(&project.run(), "outer");
    assert_eq!(project.sh("cat made.log new.log"), "again\ninner\n");
}

#[test]
fn a_submodule_has_only_its_own_ignore_rules() {
    let project = Project::committed(
        "git init -q ../lib; (cd ../lib; echo out >.gitignore; git add -A; git commit -qm lib)
        git -c protocol.file.allow=always submodule add -q ../lib lib; echo '*.log' >.gitignore",
    );
    let run = project.run();
    open_and_run(&run, "a", "touch lib/theirs.log lib/out top.log");
    project.sh("touch lib/mine.log");
    open_and_run(&run, "b", "test -e lib/mine.log");
    drop(run);
    assert_merges(&project.run(), "a");
    assert_eq!(project.sh("ls . lib"), ".:\nlib\n\nlib:\nmine.log\ntheirs.log\n");
}

#[test]
fn modes_are_kept() {
    let project = Project::committed("for name in key public edited both; do echo $name >$name; done; chmod 600 key");
    let run = project.run();
    let script =
        "mkdir -m 700 keys; mv key keys; chmod 400 public; echo 2 >>edited; chmod +x both; umask 077; echo >new";
    open_and_run(&run, "a", script);
    project.sh("chmod 640 edited; chmod 600 both");
    assert_merges(&run, "a");
    let modes = "ls -ld both edited keys keys/key new public | cut -c1-10";
    let expected = "-rwx------\n-rw-r-----\ndrwx------\n-rw-------\n-rw-------\n-r--------\n";
    assert_eq!(project.sh(modes), expected);

    // The next worktree reuses the files of the last, and must have the user's modes all the same.
    project.sh("chmod 644 new");
    assert_eq!(sh(&open_and_run(&run, "b", ""), modes), project.sh(modes));
    assert_eq!(run.keep("b").unwrap(), None);
}

#[test]
fn included_files_are_copied_in_and_never_merged_back() {
    let project = Project::committed(
        "printf '.env\\nlocal\\nother\\n' >.gitignore
        printf '\\357\\273\\277.env\\r\\n\\r\\nlocal/\\r\\n' >.worktreeinclude",
    );
    project.sh("mkdir local; echo secret >.env; chmod 600 .env; echo 1 >local/a; echo 1 >other");
    let (before, run) = (project.files(), project.run());
    let dir = open_and_run(&run, "a", "grep secret .env; test -e local/a; test ! -e other");
    assert!(sh(&dir, "ls -l .env").starts_with("-rw-------"));
    run.open("inner", Some("a")).unwrap();
    sh(&run.dir(Some("inner")).unwrap(), "grep secret .env");
    drop(run);
    sh(&dir, "echo changed >.env; git add -f .env; rm local/a");
    assert_merges(&project.run(), "a");
    assert_eq!(project.files(), before);
}

#[test]
fn a_merge_needs_none_of_the_users_objects() {
    let project = Project::committed("mkdir d; seq 9 >d/a; echo 1 >b");
    let run = project.run();
    let dir = open_and_run(&run, "a", "");
    project.sh("rm -rf .git; git init -q");
    sh(&dir, "echo work >>d/a; rm b");
    drop(run);
    let run = project.run();
    run.open("inner", Some("a")).unwrap();
    assert_merges(&run, "a");
    assert_eq!(project.sh("ls; tail -n1 d/a"), "d\nwork\n");
}

#[test]
fn saved_changes_are_applied_and_reversed_together() {
    let project = Project::committed("seq 9 >a; echo 1 >gone");
    let (before, run) = (project.files(), project.run());
    for (tree, script) in [("one", "echo one >>a; mv a b; rm gone"), ("two", "echo two >>b")] {
        open_and_run(&run, tree, script);
        assert_merges(&run, tree);
    }
    run.finish(false).unwrap();
    let saved = SavedChange::list(&project.beside("run")).unwrap();
    let reversed: Vec<_> = saved.iter().rev().map(|saved| saved.change.reversed()).collect();
    let checkout = run.checkout().unwrap();
    assert!(checkout.preview(&[saved[1].change.clone()]).unwrap().unwrap().is_empty());

    project.sh("echo mine >gone");
    let merged = project.files();
    let rejection = checkout.apply(&reversed, |_| {}).unwrap().unwrap_err();
    assert_eq!((rejection.to_string(), project.files()), ("it conflicts with other changes to gone".into(), merged));
    project.sh("rm gone");
    checkout.apply(&reversed, |_| {}).unwrap().unwrap();
    assert_eq!(project.files(), before);
}

#[test]
fn files_that_a_sparse_checkout_hides_are_not_deleted() {
    let commit = "echo work >>d/a; echo new >d/new; git rm -q d/gone; git add .; git commit -qm work";
    let scripts = [
        "git sparse-checkout set e",
        "git sparse-checkout set --sparse-index e",
        "git sparse-checkout set --no-cone /e/",
        "git sparse-checkout set e; git sparse-checkout add d; git sparse-checkout set e",
    ];
    for (number, script) in scripts.into_iter().enumerate() {
        let project = Project::committed("mkdir d e; echo old | tee d/a d/gone d/key e/gone; chmod 600 d/key");
        project.sh("echo mine | tee -a d/a d/untracked");
        let mut run = project.run();
        let dir = open_and_run(&run, "a", &format!("{commit}; {script}; test ! -e d; rm e/gone; echo new >e/new"));
        run.open("inner", Some("a")).unwrap();
        sh(&run.dir(Some("inner")).unwrap(), "grep work d/a; rm d/a");
        assert!(matches!(run.merge("inner", Some("a")).unwrap(), MergeResult::Rejected { .. }));
        sh(&dir, "test ! -e d");
        if number % 2 == 0 {
            drop(run);
            run = project.run();
        }
        assert_merges(&run, "a");
        let expected = "d/a\nd/key\nd/new\nd/untracked\ne/new\nold\nmine\nwork\nnew\n-rw-------\n";
        assert_eq!(project.sh("ls d/* e/*; cat d/a d/new; ls -l d/key | cut -c1-10"), expected, "{script}");
        assert_eq!(files(&open_and_run(&run, "next", "")), project.files(), "{script}");
    }
}

#[test]
fn a_sparse_worktree_with_a_damaged_index_is_not_merged() {
    let project = Project::committed("mkdir d e; echo old | tee d/a e/a");
    let (before, run) = (project.files(), project.run());
    open_and_run(&run, "a", "git sparse-checkout set e; echo damaged >.git/index");
    assert!(run.merge("a", None).is_err());
    assert_eq!(project.files(), before);
}
