//! Recognizes the commands whose output is text from the network.

use crate::checks::analysis::interpreters::{command_start, inline_code, is_shell, program_name};
use crate::checks::analysis::shell::{HereDocument, Script};
use crate::display::phrase::Written;
use crate::ir::CommandLine;

/// How deeply scripts are followed into the scripts that they hand to a shell.
const MAX_DEPTH: usize = 4;
/// The words of the shell's grammar that a command can follow.
const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "eval"];
/// Programs that run a command which they are given among other arguments.
const RUNNERS: [&str; 7] = ["xargs", "parallel", "find", "watch", "stdbuf", "retry", "flock"];

/// Returns the name of the program, such as `gh pr`, by which a command fetches text.
pub fn fetcher(line: &CommandLine) -> Option<&'static str> {
    match line {
        CommandLine::Shell { line, .. } => in_script(line, 0),
        CommandLine::Argv { program, arguments } => {
            let arguments = arguments.iter().map(|word| Written(word).to_string());
            in_command(&Vec::from_iter([program.value.to_string()].into_iter().chain(arguments)), 0)
        }
        CommandLine::Tests => None,
    }
}

fn in_script(script: &str, depth: usize) -> Option<&'static str> {
    let may_fetch = depth < MAX_DEPTH && ["curl", "wget", "gh"].iter().any(|name| script.contains(name));
    in_parsed(&may_fetch.then(|| Script::parse(script))?, depth)
}

fn in_parsed(script: &Script<'_>, depth: usize) -> Option<&'static str> {
    // A here-document can reach a shell through a pipe or a file, so any shell in the script may run it.
    let has_shell = !script.documents.is_empty() && script.commands().flatten().any(|word| runs_shell(word));
    let in_document = |document: &HereDocument<'_>| {
        let substitutions = (depth < MAX_DEPTH).then(|| document.substitutions());
        in_parsed(&substitutions?, depth + 1).or_else(|| in_script(has_shell.then_some(document.text)?, depth + 1))
    };
    script
        .commands()
        .find_map(|words| in_command(words, depth))
        .or_else(|| script.documents.iter().find_map(in_document))
}

fn runs_shell(program: &str) -> bool {
    is_shell(program) || program == "ssh"
}

fn in_command(words: &[String], depth: usize) -> Option<&'static str> {
    let words: Vec<_> = words.iter().map(String::as_str).skip_while(|word| KEYWORDS.contains(word)).collect();
    if matches!(words[..], ["command", "-v" | "-V", ..]) {
        return None;
    }
    if let Some(code) = inline_code(&words).filter(|code| code.runner.split(' ').next().is_some_and(runs_shell)) {
        return in_script(&words.get(code.words)?.join(" "), depth + 1);
    }
    let command = &words[command_start(&words)?..];
    match RUNNERS.contains(&&*program_name(command[0])) {
        true => (1..command.len()).find_map(|start| program(&command[start..])),
        false => program(command),
    }
}

fn program(words: &[&str]) -> Option<&'static str> {
    match &*program_name(words[0]) {
        "curl" => Some("curl"),
        "wget" => Some("wget"),
        "gh" => {
            let takes_value = |word: &str| matches!(word, "-R" | "--repo" | "--hostname");
            let topic = words.windows(2).find(|pair| !takes_value(pair[0]) && !pair[1].starts_with('-'))?[1];
            ["gh issue", "gh pr", "gh api"].into_iter().find(|name| name.strip_prefix("gh ") == Some(topic))
        }
        _ => None,
    }
}
