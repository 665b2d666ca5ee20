//! Journals, compiled plans and snapshots in format 1 keep their meaning in every later version.
//!
//! The fixtures were recorded by the last build that wrote format 1. Never record them again with another.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
/// The folder in which the fixtures were recorded.
const RECORDED_IN: &str = "/tmp/fixture";
const JOURNAL: &str = include_str!("../../fixtures/format-1/everything.jsonl");
const RESULT: &str = include_str!("../../fixtures/format-1/everything.out");

#[test]
fn a_format_1_journal_replays_with_a_bom_or_other_line_endings() {
    let sandbox = Sandbox::new();
    for journal in
        [JOURNAL.to_owned(), format!("\u{feff}{}\r\n", JOURNAL.replace('\n', "\r\n")), JOURNAL.trim_end().into()]
    {
        sandbox.write("old.jsonl", journal);
        assert_eq!(sandbox.planc(&["replay", "old.jsonl"]).exits(0).stdout, RESULT);
    }
}

#[test]
fn a_format_1_compiled_plan_gives_the_same_result_as_its_journal() {
    let sandbox = Sandbox::new();
    sandbox.write("old.jsonl", JOURNAL);
    sandbox.write("old.pbc", include_bytes!("../../fixtures/format-1/everything.pbc"));
    sandbox.planc(&["replay", "old.jsonl", "--plan", "old.pbc"]).exits(0);
    sandbox.planc(&["run", "old.pbc", "--simulate", "--input", "x"]).exits(0);
}

/// Returns a sandbox with the project and the agent that the fixtures were recorded with.
fn recorded_project() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_contents(&Path::new(FIXTURES).join("project"), &sandbox.project());
    sandbox.script("agent", include_str!("../../fixtures/format-1/agent"));
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "note.txt"]);
    sandbox.git(&["commit", "-qm", "Start"]);
    sandbox
}

fn copy_contents(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-R").arg(from.join(".")).arg(to).status().unwrap().success());
}

/// Puts a recorded run into the sandbox's run store, with its open worktrees if it has any.
fn restore(sandbox: &Sandbox, fixture: &Path) {
    let journal = json_lines(&fs::read_to_string(fixture.join("journal.jsonl")).unwrap());
    let folder = sandbox.state().join("runs").join(journal[0]["run"]["id"].as_str().unwrap());
    copy_contents(fixture, &folder);
    let (archive, root) = (fixture.join("worktrees.tar.gz"), sandbox.state().parent().unwrap().to_owned());
    if archive.exists() {
        fs::remove_dir_all(sandbox.project().join(".git")).unwrap();
        let unpacked = Command::new("tar").arg("-xzof").arg(archive).arg("-C").arg(&root).status();
        assert!(unpacked.unwrap().success());
        relocate(&folder.join("trees"), root.to_str().unwrap());
    }
}

/// Rewrites the absolute paths by which worktrees refer to their repository.
fn relocate(path: &Path, root: &str) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            relocate(&entry.unwrap().path(), root);
        }
    } else if let Some(text) = fs::read_to_string(path).ok().filter(|text| text.contains(RECORDED_IN)) {
        fs::write(path, text.replace(RECORDED_IN, root)).unwrap();
    }
}

/// Asserts that a command ends as it did in the recording, and makes the same calls.
#[track_caller]
fn assert_as_recorded(sandbox: &Sandbox, words: &[&str], expected: &Json, fixture: &Path) {
    let ran = sandbox.planc(&[words, &["--format", "jsonl", "--quiet"]].concat());
    let context = format!("{words:?} on {}:\n{}", fixture.display(), ran.stderr);
    assert_eq!(ran.code, expected["exit"], "{context}");
    let result = json_lines(&ran.stdout).into_iter().find(|event| event["type"] == "result").unwrap();
    for (key, value) in expected["result"].as_object().unwrap() {
        assert_eq!(&result[key], value, "`{key}` of {context}");
    }
    let mut calls = sandbox.new_calls();
    calls.sort();
    assert_eq!(Json::from(calls), expected["new_calls"], "{context}");
}

fn expected_of(fixture: &Path) -> Json {
    serde_json::from_str(&fs::read_to_string(fixture.join("expected.json")).unwrap()).unwrap()
}

#[test]
fn every_recorded_run_shows_replays_and_resumes_as_it_did() {
    let fixtures = fs::read_dir(Path::new(FIXTURES).join("runs")).unwrap().map(|entry| entry.unwrap().path());
    let fixtures: Vec<_> = fixtures.collect();
    assert_eq!(fixtures.len(), 13);
    for fixture in fixtures {
        let (sandbox, expected) = (recorded_project(), expected_of(&fixture));
        restore(&sandbox, &fixture);
        let id = sandbox.runs()[0].file_name().unwrap().to_owned();
        let (id, project) = (id.to_str().unwrap(), sandbox.project());
        sandbox.planc(&["show", id]).exits(0);
        sandbox.planc(&["show", id, "--html", "../report.html"]).exits(0);
        if let Some(replay) = expected.get("replay") {
            assert_as_recorded(&sandbox, &["replay", id], replay, &fixture);
        }
        let mut words = vec!["resume", id, "--directory", project.to_str().unwrap()];
        words.extend(expected["resume_with"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        assert_as_recorded(&sandbox, &words, &expected["resume"], &fixture);

        // The journal that the resume continued or made must replay too.
        let replayed = serde_json::json!({ "exit": 0, "result": expected["resume"]["result"], "new_calls": [] });
        for run in sandbox.runs() {
            let id = run.file_name().unwrap();
            assert_as_recorded(&sandbox, &["replay", id.to_str().unwrap()], &replayed, &fixture);
        }
    }
}

#[test]
fn a_compiled_plan_of_format_1_keeps_the_defaults_of_format_1() {
    let (sandbox, fixture) = (recorded_project(), Path::new(FIXTURES).join("runs/lenient-waiting"));
    let plan = format!("{FIXTURES}/lenient.pbc");
    let input = "<context>note.txt</context>";
    let words = ["run", &plan, "--agent-command", "agent", "--input", input, "--answer", "go=No"];
    assert_as_recorded(&sandbox, &words, &expected_of(&fixture)["resume"], &fixture);
}

#[test]
fn snapshots_of_format_1_compare_equal() {
    let sandbox = recorded_project();
    let ran = CommandOutput::from(sandbox.command(&["test"]).env("CI", "true")).exits(0);
    assert!(ran.stdout.ends_with("2 passed, 0 failed\n"), "{}", ran.stdout);
}

#[test]
fn journaled_to_do_rows_make_no_difference_to_a_run_of_format_1() {
    let sandbox = recorded_project();
    restore(&sandbox, &Path::new(FIXTURES).join("runs/todos-done"));
    let id = sandbox.runs()[0].file_name().unwrap().to_owned();
    let (id, project) = (id.to_str().unwrap(), sandbox.project());
    sandbox.planc(&["replay", id, "--plan", "todos.yaml"]).exits(0);
    let fork = ["resume", id, "--plan", "todos.yaml", "--directory", project.to_str().unwrap()];
    let forecast = sandbox.planc(&[&fork[..], &["--dry-run"]].concat()).exits(0);
    let forked = sandbox.planc(&fork).exits(0);
    assert_eq!(forked.stdout, "DONE: 4\n");
    assert!(sandbox.new_calls().is_empty());
    assert!(sandbox.read(sandbox.last_journal()).contains("work:rows"));
    let shown = sandbox.planc(&["show", "last"]).exits(0);
    for text in [forecast.stdout, forecast.stderr, forked.stderr, shown.stdout] {
        assert!(!text.contains(":rows"), "{text}");
    }
    assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, "DONE: 4\n");
}
