//! Recognizes the commands whose output is text from the network.

use crate::checks::analysis::interpreters::{command_start, inline_code, is_shell, program_name};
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
    may_fetch.then(|| simple_commands(script))?.iter().find_map(|words| in_command(words, depth))
}

fn in_command(words: &[String], depth: usize) -> Option<&'static str> {
    let words: Vec<_> = words.iter().map(String::as_str).skip_while(|word| KEYWORDS.contains(word)).collect();
    if matches!(words[..], ["command", "-v" | "-V", ..]) {
        return None;
    }
    let runs_shell = |runner: &str| runner.split(' ').next().is_some_and(|name| is_shell(name) || name == "ssh");
    if let Some(code) = inline_code(&words).filter(|code| runs_shell(&code.runner)) {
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

/// A simple command that is being read.
#[derive(Default)]
struct Partial {
    words: Vec<String>,
    word: String,
    quote: Option<char>,
    /// The character that ends the substitution or the subshell around the command.
    closer: Option<char>,
}

impl Partial {
    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.words.push(std::mem::take(&mut self.word));
        }
    }

    fn end(&mut self) -> Vec<String> {
        self.end_word();
        std::mem::take(&mut self.words)
    }
}

/// Splits a script into the words of its simple commands, including those in substitutions and subshells.
fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut outer, mut current) = (Vec::new(), Vec::new(), Partial::default());
    let mut characters = script.chars().peekable();
    while let Some(character) = characters.next() {
        let opens = |closer| Partial { closer: Some(closer), ..Partial::default() };
        match (character, current.quote) {
            (_, quote) if quote == Some(character) => current.quote = None,
            (_, Some('\'')) => current.word.push(character),
            ('\\', _) => current.word.extend(characters.next().filter(|&escaped| escaped != '\n')),
            (_, None) if current.closer == Some(character) => {
                commands.push(current.end());
                current = outer.pop().unwrap_or_default();
            }
            ('$', _) if characters.next_if_eq(&'(').is_some() => {
                current.word.push('$');
                outer.push(std::mem::replace(&mut current, opens(')')));
            }
            ('`', _) => outer.push(std::mem::replace(&mut current, opens('`'))),
            (_, Some(_)) => current.word.push(character),
            ('(', None) => outer.push(std::mem::replace(&mut current, opens(')'))),
            ('\'' | '"', None) => current.quote = Some(character),
            ('#', None) if current.word.is_empty() => while characters.next_if(|&next| next != '\n').is_some() {},
            (';' | '|' | '&' | '\n' | ')', None) => commands.push(current.end()),
            (_, None) if character.is_whitespace() => current.end_word(),
            (_, None) => current.word.push(character),
        }
    }
    commands.extend(outer.iter_mut().chain([&mut current]).map(Partial::end));
    commands
}
