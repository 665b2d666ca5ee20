//! Recognizes the commands that run some of their arguments, or their standard input, as code.

use std::ops::Range;

use super::shell::Script;

const SHELLS: [&str; 9] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"];
/// Programs that run the command which follows their own options.
const WRAPPERS: [&str; 11] =
    ["env", "sudo", "doas", "exec", "command", "nice", "nohup", "setsid", "time", "timeout", "busybox"];
/// Programs that run a command which follows arguments that are not options.
const LAUNCHERS: [&str; 6] = ["docker", "podman", "kubectl", "chroot", "nsenter", "sshpass"];
/// The options of `ssh` that take a value.
const SSH_VALUE_OPTIONS: &str = "BbcDEeFIiJLlmOoPpQRSWw";
/// An interpreter is looked for among this many words of a command.
const MAX_LEADING_WORDS: usize = 16;

/// The words of a command that are run as code.
pub struct InlineCode {
    /// The interpreter with its flag, such as `sh -c`.
    pub runner: String,
    pub words: Range<usize>,
}

/// Finds the code among the words of a command. The interpreter may follow another program, such as `env` or `sudo`.
pub fn inline_code(words: &[&str]) -> Option<InlineCode> {
    let start = command_start(words);
    words.iter().enumerate().take(MAX_LEADING_WORDS).find_map(|(at, word)| {
        let (name, options) = (program_name(word), &words[at + 1..]);
        let (flag, code) = match &*name {
            "ssh" if start == Some(at) => (None, remote_command(options)..options.len()),
            "su" | "runuser" if start == Some(at) => su_command(options).map(|code| (Some("-c"), code..code + 1))?,
            _ => script(&name, options).map(|(flag, code)| (Some(flag), code))?,
        };
        let runner = flag.map_or_else(|| word.to_string(), |flag| format!("{word} {flag}"));
        Some(InlineCode { runner, words: at + 1 + code.start..words.len().min(at + 1 + code.end) })
    })
}

/// Returns the program that runs a command's standard input as code, if there is one.
pub fn stdin_interpreter(words: &[&str]) -> Option<String> {
    reads_code(words, 0)
}

/// Works like [`stdin_interpreter`] for a shell line.
pub fn stdin_interpreter_of_line(line: &str) -> Option<String> {
    line_reads_code(line, 0)
}

fn line_reads_code(line: &str, depth: usize) -> Option<String> {
    let is_redirection =
        |word: &str| word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&').starts_with('>');
    Script::parse(line).pipelines.iter().filter(|pipeline| !pipeline.is_nested).find_map(|pipeline| {
        // Only `cat` passes the input on unchanged.
        let command = pipeline.commands.iter().find(|&words| *words != ["cat"] && *words != ["cat", "-"])?;
        let words = command.iter().map(String::as_str).take_while(|word| !is_redirection(word));
        reads_code(&words.collect::<Vec<_>>(), depth)
    })
}

fn reads_code(words: &[&str], depth: usize) -> Option<String> {
    const MAX_DEPTH: usize = 4;
    let (program, options) = words[command_start(words).filter(|_| depth < MAX_DEPTH)?..].split_first()?;
    let name = program_name(program);
    let is_shell = SHELLS.contains(&&*name);
    if is_shell || matches!(&*name, "ssh" | "su" | "runuser") {
        match inline_code(words).filter(|code| !code.words.is_empty()) {
            Some(code) => return line_reads_code(&words[code.words].join(" "), depth + 1),
            None if !is_shell => return (!options.contains(&"--")).then(|| program.to_string()),
            None => {}
        }
    }
    let mut options = options.iter();
    while let Some(&option) = options.next() {
        let has_letter = |letter| !option.starts_with("--") && option.contains(letter);
        match option {
            "-" | "/dev/stdin" => break,
            // The code is in a file, a module or an argument, or is only checked.
            _ if !option.starts_with(['-', '+']) || introduces_code(&name, option) => return None,
            _ if !is_shell && (option.starts_with("-m") || matches!(option, "-c" | "--check")) => return None,
            _ if is_shell && has_letter('n') => return None,
            _ if is_shell && has_letter('s') => break,
            _ if is_shell && has_letter('o') => _ = options.next(),
            _ => {}
        }
    }
    is_interpreter(&name).then(|| program.to_string())
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&&*program_name(program))
}

fn is_interpreter(name: &str) -> bool {
    SHELLS.contains(&name) || matches!(name, "python" | "perl" | "ruby" | "node" | "cmd" | "powershell" | "pwsh")
}

/// Returns the name of a program without its folder, version and extension.
pub fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').into()
}

/// Returns the index of the program that a command runs in the end.
pub fn command_start(words: &[&str]) -> Option<usize> {
    let mut is_launched = false;
    (0..words.len().min(MAX_LEADING_WORDS)).find(|&at| {
        let (word, name) = (words[at], program_name(words[at]));
        if is_launched {
            return is_interpreter(&name) || matches!(&*name, "ssh" | "su");
        }
        is_launched = LAUNCHERS.contains(&&*name);
        let is_setting = word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || word.contains('=')
            || (at > 0 && matches!(words[at - 1], "-u" | "-g" | "--user"));
        !(is_launched || is_setting || WRAPPERS.contains(&&*name))
    })
}

/// Returns where the remote command starts among the arguments of `ssh`, which joins the rest into one shell line.
fn remote_command(arguments: &[&str]) -> usize {
    let (mut at, mut has_destination) = (0, false);
    while let Some(argument) = arguments.get(at) {
        match argument.strip_prefix('-') {
            Some(letters) => {
                at += usize::from(
                    letters.find(|c| SSH_VALUE_OPTIONS.contains(c)).is_some_and(|c| c + 1 == letters.len()),
                );
            }
            None if has_destination => break,
            None => has_destination = true,
        }
        at += 1;
    }
    at.min(arguments.len())
}

/// Returns the argument of `su` that holds its command.
fn su_command(arguments: &[&str]) -> Option<usize> {
    arguments.iter().enumerate().find_map(|(at, argument)| {
        let (option, is_joined) = argument.split_once('=').map_or((*argument, false), |(option, _)| (option, true));
        let is_short = option.starts_with('-') && !option.starts_with("--");
        match option {
            "--command" | "--session-command" => Some(at + usize::from(!is_joined)),
            _ if option.starts_with("-c") && argument.len() > 2 => Some(at),
            _ => (is_short && option.ends_with('c')).then_some(at + 1),
        }
    })
}

/// Returns the flag by which an interpreter takes code, and the arguments that hold the code.
fn script<'a>(name: &str, options: &[&'a str]) -> Option<(&'a str, Range<usize>)> {
    let flag = options.iter().position(|option| introduces_code(name, option))?;
    // Only options and their values may precede the flag. In `sh run.sh -c x`, the flag belongs to the script.
    let is_option = |word: &&str| word.starts_with(['-', '+']) || (name == "cmd" && word.starts_with('/'));
    if options[..flag].first().is_some_and(|first| !is_option(first)) {
        return None;
    }
    let start =
        flag + 1 + options[flag + 1..].iter().take_while(|word| SHELLS.contains(&name) && is_option(word)).count();
    let takes_all = matches!(name, "cmd" | "powershell" | "pwsh");
    Some((options[flag], start..if takes_all { options.len() } else { start + 1 }))
}

fn introduces_code(program: &str, option: &str) -> bool {
    let letters = option.strip_prefix('-').filter(|letters| letters.chars().all(|c| c.is_ascii_alphabetic()));
    match program {
        _ if SHELLS.contains(&program) => letters.is_some_and(|letters| letters.contains('c')),
        "python" => letters.is_some_and(|letters| letters.ends_with('c')),
        "perl" | "ruby" => letters.is_some_and(|letters| letters.ends_with(['e', 'E'])),
        "node" => matches!(option, "-e" | "--eval" | "-p" | "--print"),
        "cmd" => option.eq_ignore_ascii_case("/c") || option.eq_ignore_ascii_case("/k"),
        "powershell" | "pwsh" => option.eq_ignore_ascii_case("-c") || option.eq_ignore_ascii_case("-command"),
        _ => false,
    }
}
