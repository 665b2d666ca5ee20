//! Tests requests that are interrupted and repeated.

use std::fs;
use std::sync::Arc;

use planc_runtime::workspace::{Workspace, WorkspaceSettings};
use planc_vm::{Action, Command, CommandLine, Request};

use crate::workspace::project::{Project, assert_merges, assert_rejected, files, open_and_run, request, sh};

fn command(address: &str, restarts: u32) -> Request {
    let command = Command { settings: Arc::default(), line: CommandLine::Tests, stdin: None, env: Vec::new() };
    Request { restarts, ..request(address, Some("a"), Action::Command(command)) }
}

/// Returns the name under which the project's run writes a file before it renames it into place.
fn draft_name(project: &Project) -> String {
    let store = project.beside("run/trees/.store");
    format!(".planc-incoming-{}", &blake3::hash(store.as_os_str().as_encoded_bytes()).to_hex()[..8])
}

/// Leaves a merge of three files as a crash would: recorded and written, but not marked as done.
fn interrupted_merge() -> Project {
    let project = Project::committed("seq 9 | tee a b c");
    let run = project.run();
    let dir = open_and_run(&run, "a", "echo more | tee -a a b c");
    let record = project.beside("run/trees/.state").join(dir.file_name().unwrap()).with_extension("json");
    run.keep("a").unwrap();
    // A directory in place of the temporary file makes writing the record fail.
    fs::create_dir(record.with_extension("json.part")).unwrap();
    run.merge("a", None).unwrap_err();
    fs::remove_dir(record.with_extension("json.part")).unwrap();
    assert_eq!(project.sh("tail -qn1 a b c"), "more\nmore\nmore\n");
    project
}

#[test]
fn an_interrupted_merge_is_applied_once() {
    for unwritten in ["", "git checkout -q c", "git checkout -q b c; echo half >$draft", "git checkout -q ."] {
        let project = interrupted_merge();
        project.sh(&format!("draft={}; {unwritten}", draft_name(&project)));
        assert_merges(&project.run(), "a");
        assert_eq!(project.sh("ls -A; grep -c more a b c"), ".git\na\nb\nc\na:1\nb:1\nc:1\n");
    }
}

#[test]
fn no_worktree_is_seeded_with_half_a_merge() {
    let project = interrupted_merge();
    project.sh("git checkout -q c");
    open_and_run(&project.run(), "b", "grep more c");
}

#[test]
fn edits_since_the_crash_are_kept_and_a_conflict_rolls_the_merge_back() {
    let project = interrupted_merge();
    project.sh("git checkout -q c; for f in a c; do sed s/1/mine/ $f >x; mv x $f; done");
    assert_merges(&project.run(), "a");
    assert_eq!(project.sh("grep -h m a b c"), "mine\nmore\nmore\nmine\nmore\n");

    let project = interrupted_merge();
    project.sh("echo mine >c");
    assert_eq!(assert_rejected(&project.run(), "a").0, "it conflicts with other changes to c");
    assert_eq!(project.sh("git status --porcelain; cat c"), " M c\nmine\n");
}

#[test]
fn an_edit_next_to_what_an_interrupted_merge_wrote_is_no_conflict() {
    let project = interrupted_merge();
    project.sh("git checkout -q c; echo mine >>a");
    assert_merges(&project.run(), "a");
    assert_eq!(project.sh("grep -h m a b c"), "more\nmine\nmore\nmore\n");
}

#[test]
fn a_merge_that_cannot_be_written_is_rolled_back() {
    let project = Project::committed("mkdir d; echo 1 >a; echo 1 >b; echo 2 >d/c");
    let run = project.run();
    open_and_run(&run, "a", "echo 3 >a; rm b; echo 4 >d/c");
    let before = project.files();
    project.sh(&format!("mkdir d/{}", draft_name(&project)));
    assert!(assert_rejected(&run, "a").0.starts_with("cannot write"));
    assert_eq!(project.files(), before);
}

#[test]
fn repeating_a_finished_operation_has_no_effect() {
    let project = Project::committed("echo 1 >a");
    open_and_run(&project.run(), "a", "echo 2 >>a");
    open_and_run(&project.run(), "a", "grep 2 a");
    assert_merges(&project.run(), "a");
    project.sh("git checkout -q a");
    assert_merges(&project.run(), "a");
    assert_eq!(project.sh("cat a"), "1\n");
}

#[test]
fn a_worktree_that_was_half_made_is_made_again() {
    let project = Project::committed("echo 1 >a; echo 1 >b");
    let dir = open_and_run(&project.run(), "a", "rm b; touch stray");
    project.sh("cd ../run/trees/.state; rm *.json; touch index.lock $(ls *.index).lock ../.store/config.lock");
    open_and_run(&project.run(), "a", "");
    assert_eq!(files(&dir), project.files());
}

#[test]
fn a_repeated_call_starts_from_its_checkpoint() {
    let project = Project::committed("echo 1 >a; echo 1 >b; echo deps >.gitignore");
    let run = project.run();
    let dir = open_and_run(&run, "a", "");
    drop(run.checkpoint(&command("first", 0)).unwrap());
    sh(&dir, "echo first >>a; git commit -qam first; touch deps new");
    let expected = files(&dir);
    drop(run.checkpoint(&command("second", 0)).unwrap());
    drop(run);

    for restarts in 1..3 {
        sh(&dir, "echo half | tee -a a half hidden; echo hidden >>.gitignore; rm b; git commit -qam x");
        sh(&dir, "touch .git/index.lock");
        drop(project.run().checkpoint(&command("second", restarts)).unwrap());
        assert_eq!(files(&dir), expected);
        assert_eq!(sh(&dir, "git status --porcelain; git log -1 --format=%s"), "?? new\nfirst\n");
    }
}

#[test]
fn a_restart_never_undoes_the_work_of_another() {
    let project = Project::committed("echo 1 >a");
    let run = project.run();
    let dir = open_and_run(&run, "a", "");
    let both = [run.checkpoint(&command("quick", 0)).unwrap(), run.checkpoint(&command("slow", 0)).unwrap()];
    sh(&dir, "touch finished");
    drop((both, run));
    for address in ["slow", "never began"] {
        drop(project.run().checkpoint(&command(address, 1)).unwrap());
        assert!(dir.join("finished").exists());
    }
}

#[test]
fn a_new_run_takes_over_what_an_earlier_one_left() {
    for resumable in [true, false] {
        let project = Project::committed("seq 9 >a");
        let old = project.run();
        open_and_run(&old, "a", "echo open >open");
        drop(old.checkpoint(&command("cut off", 0)).unwrap());
        open_and_run(&old, "kept", "echo kept >kept");
        old.keep("kept").unwrap();
        open_and_run(&old, "merged", "echo merged >>a");
        assert_merges(&old, "merged");
        if resumable {
            open_and_run(&old, "a", "echo half >half");
        } else {
            old.finish(false).unwrap();
        }

        let earlier = project.beside("run");
        let before = files(&earlier);
        let new = Workspace::new(WorkspaceSettings { run_folder: project.beside("new"), ..project.settings() });
        for tree in ["a", "kept", "merged"] {
            let writer = Request { tree: Some(tree.parse().unwrap()), ..command(tree, 0) };
            new.copy_progress(&earlier, &writer).unwrap();
        }
        assert_eq!(files(&earlier), before);
        fs::remove_dir_all(&earlier).unwrap();
        ["a", "kept", "merged"].into_iter().for_each(|tree| new.adopt(tree, None, Some(tree)).unwrap());
        ["a", "kept", "merged"].into_iter().for_each(|tree| assert_merges(&new, tree));
        assert_eq!(project.sh("grep -h '[a-z]' *"), "merged\nkept\nopen\n");
    }
}

#[test]
fn an_edit_in_the_second_of_the_checkout_is_found_after_a_crash_during_a_snapshot() {
    let project = Project::committed("echo 1 >a");
    open_and_run(&project.run(), "a", "echo 2 >a; touch -t 203701010000 ../.state/*.index");
    assert_merges(&project.run(), "a");
    assert_eq!(project.sh("cat a"), "2\n");
}

#[test]
fn each_of_several_edits_in_one_second_is_found() {
    let project = Project::committed("echo 0 | tee a b");
    let run = project.run();
    let dir = open_and_run(&run, "a", "");
    for (number, file) in ["a", "b", "a", "a", "b"].iter().enumerate() {
        sh(&dir, &format!("echo {} >{file}; sleep 0.02", number + 1));
        let patch = String::from_utf8(run.patch("a").unwrap()).unwrap();
        assert!(patch.contains(&format!("\n+{}\n", number + 1)), "{patch}");
    }
}
