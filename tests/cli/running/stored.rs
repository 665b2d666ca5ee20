//! `runs` and `show`, and the files of format 1 that every later build must open. Never write those files anew.

use super::*;

const JOURNAL: &str = include_str!("fixtures/format-1.jsonl");
const RESULT: &str = include_str!("fixtures/format-1.out");

#[test]
fn a_journal_of_format_1_replays_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for journal in
        [JOURNAL.to_owned(), format!("\u{feff}{}\r\n", JOURNAL.replace('\n', "\r\n")), JOURNAL.trim_end().into()]
    {
        sandbox.write("old.jsonl", journal);
        assert_eq!(sandbox.planc(&["replay", "old.jsonl"]).exits(0).stdout, RESULT);
    }
}

#[test]
fn a_compiled_plan_of_format_1_runs_as_its_journal_did() {
    let sandbox = Sandbox::new();
    sandbox.write("old.jsonl", JOURNAL);
    sandbox.write("old.pbc", include_bytes!("fixtures/format-1.pbc"));
    sandbox.planc(&["replay", "old.jsonl", "--plan", "old.pbc"]).exits(0);
    sandbox.planc(&["run", "old.pbc", "--simulate", "--input", "x"]).exits(0);
}

#[test]
fn a_journal_of_a_later_format_asks_for_an_upgrade() {
    let (sandbox, json) = (Sandbox::new(), r#"{"run":{"format":99}}"#);
    let crc = crc32fast::hash(json.as_bytes());
    sandbox.write("new.jsonl", format!("{},\"crc\":\"{crc:08x}\"}}\n", &json[..json.len() - 1]));
    sandbox.planc(&["replay", "new.jsonl"]).exits(2).says("has format 99");
}

#[test]
fn runs_are_listed_shown_and_pruned() {
    let sandbox = project(CHAIN);
    sandbox.run_plan(&["--input", "x"]).exits(0);
    sandbox.mark("fail-b");
    sandbox.run_plan(&["--input", "y"]).exits(1);
    let commands: [&[&str]; 3] = [&["runs"], &["show", "last"], &["show", "last", "--step", "a"]];
    insta::assert_snapshot!(sandbox.steady(&commands.map(|words| sandbox.planc(words).exits(0).stdout).join("\n")));
    sandbox.planc(&["show", "2"]).exits(2).says("any of 2 runs");
    sandbox.planc(&["show", "last", "--step", "c"]).exits(2).says("no step `c` has run");
    sandbox.planc(&["runs", "--prune", "--dry-run"]).exits(0).says("would delete 1 run");
    sandbox.planc(&["runs", "--prune"]).exits(0).says("deleted 1 run, leaving 1");
    sandbox.planc(&["show", "2"]).exits(0);
    assert_eq!(sandbox.last_status(), "failed");
    sandbox.planc(&["runs", "--prune", "--older-than", "0"]).exits(0).says("leaving 0");
}
