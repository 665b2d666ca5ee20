//! Keeps text from being taken for a command by the runner of GitHub Actions, which reads both stdout and stderr.
//!
//! The runner obeys a line that begins with `::` after any white space, and one that has `##[` anywhere. A carriage
//! return also ends a line for it.

use std::borrow::Cow;

/// The names of the commands that the runner has.
const COMMANDS: [&str; 16] = [
    "add-mask",
    "add-matcher",
    "add-path",
    "debug",
    "echo",
    "endgroup",
    "error",
    "group",
    "internal-set-repo-path",
    "notice",
    "remove-matcher",
    "save-state",
    "set-env",
    "set-output",
    "stop-commands",
    "warning",
];

/// Puts a space into every marker of a command. This is for text that only people read.
pub fn defuse_markers(text: &str) -> Cow<'_, str> {
    defuse(text, |_| true)
}

/// Puts a space only into the markers that the name of a command follows. This is for text that a program may read.
pub fn defuse_commands(text: &str) -> Cow<'_, str> {
    let starts_with = |rest: &str, name: &str| {
        rest.split_at_checked(name.len())
            .is_some_and(|(start, end)| start.eq_ignore_ascii_case(name) && end.starts_with([' ', ':', ']']))
    };
    defuse(text, |rest| COMMANDS.iter().any(|name| starts_with(rest, name)))
}

/// Escapes the markers in JSON, which then still has the same value. Its lines never begin with a colon.
pub fn escape_in_json(json: &str) -> Cow<'_, str> {
    if json.contains("##[") { json.replace("##[", r"#\u0023[").into() } else { json.into() }
}

/// `is_command` gets the text after each marker.
fn defuse(text: &str, is_command: impl Fn(&str) -> bool) -> Cow<'_, str> {
    if !text.contains("::") && !text.contains("##[") {
        return text.into();
    }
    let mut defused = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let leading = line.trim_start().strip_prefix("::").map(|rest| (line.len() - rest.len() - 1, rest));
        let inner = line.match_indices("##[").map(|(start, _)| (start + 2, &line[start + 3..]));
        let mut copied = 0;
        for (gap, _) in leading.into_iter().chain(inner).filter(|(_, rest)| is_command(rest)) {
            defused.extend([&line[copied..gap], " "]);
            copied = gap;
        }
        defused.push_str(&line[copied..]);
    }
    if defused.len() == text.len() { text.into() } else { defused.into() }
}

#[test]
fn text_for_people_keeps_no_marker() {
    let text = "a::b\n\u{a0}\t:::x\r::y ###[z] ##[\n";
    assert_eq!(defuse_markers(text), "a::b\n\u{a0}\t: ::x\r: :y ### [z] ## [\n");
}

#[test]
fn text_for_programs_changes_only_where_it_holds_a_command() {
    let text = " ::std::move(x)\n::Error file=a::b\n::errors::\n##[derive] ##[add-mask]é";
    assert_eq!(defuse_commands(text), " ::std::move(x)\n: :Error file=a::b\n::errors::\n##[derive] ## [add-mask]é");
}
