//! All writes to stdout and stderr go through this module.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};

use planc_vm::{visible_char, with_visible_controls};

use crate::exit::CliError;
use crate::workflow_commands::{defuse_commands, defuse_markers, escape_in_json};

/// How a command prints a list.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// A table
    #[default]
    Human,
    /// One JSON object per line
    Json,
}

/// Writes the bytes unchanged. A closed pipe, as with `head`, is not an error, but a full disk is.
pub fn stdout(bytes: impl AsRef<[u8]>) -> Result<(), CliError> {
    let mut stream = io::stdout().lock();
    match stream.write_all(bytes.as_ref()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(CliError::usage(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes text for people to stdout, made safe to show in a terminal and in the log of a CI job.
pub fn human(text: &str) -> Result<(), CliError> {
    stdout(&*defuse_markers(&planc_compiler::printable(text)))
}

/// Writes JSON that holds text from a user or an agent to stdout.
pub fn json(text: &str) -> Result<(), CliError> {
    untrusted(&escape_in_json(&escape_controls(text)))
}

/// Escapes the control characters that JSON allows in a string, so that a terminal neither obeys nor loses them.
fn escape_controls(json: &str) -> String {
    let (mut escaped, mut copied) = (String::with_capacity(json.len()), 0);
    for (at, control) in json.char_indices().filter(|&(_, c)| c > '~' && visible_char(c) != c) {
        escaped.extend([&json[copied..at], &format!("\\u{:04x}", u32::from(control))]);
        copied = at + control.len_utf8();
    }
    escaped + &json[copied..]
}

/// Writes text from a user or an agent to stdout. A program may read it, so it is changed only if it would otherwise
/// control a terminal or the runner of GitHub Actions.
pub fn untrusted(text: &str) -> Result<(), CliError> {
    write_untrusted(text, text.as_bytes())
}

/// Works like [`untrusted`] for a diff. A terminal shows its control characters, because they are part of the change.
pub fn diff(bytes: &[u8]) -> Result<(), CliError> {
    let text = String::from_utf8_lossy(bytes);
    if io::stdout().is_terminal() { untrusted(&with_visible_controls(&text)) } else { write_untrusted(&text, bytes) }
}

fn write_untrusted(text: &str, bytes: &[u8]) -> Result<(), CliError> {
    if io::stdout().is_terminal() {
        return stdout(&*defuse_commands(&planc_compiler::printable(text)));
    }
    // The runner reads stdout through a pipe, which looks like any other.
    let may_reach_runner =
        std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") && !is_file(io::stdout());
    let Some(Cow::Owned(defused)) = may_reach_runner.then(|| defuse_commands(text)) else { return stdout(bytes) };
    say("warning: a space was put into the GitHub Actions commands in this output; redirect it to a file to keep them");
    stdout(defused)
}

/// Returns whether stdout clearly goes elsewhere than stderr, so that someone who reads stderr does not see it.
pub fn is_stdout_redirected() -> bool {
    (io::stderr().is_terminal() && !io::stdout().is_terminal()) || (is_file(io::stdout()) && !is_file(io::stderr()))
}

#[cfg(unix)]
fn is_file(stream: impl std::os::fd::AsFd) -> bool {
    stream.as_fd().try_clone_to_owned().and_then(|copy| File::from(copy).metadata()).is_ok_and(|it| it.is_file())
}

#[cfg(windows)]
fn is_file(stream: impl std::os::windows::io::AsHandle) -> bool {
    stream.as_handle().try_clone_to_owned().and_then(|copy| File::from(copy).metadata()).is_ok_and(|it| it.is_file())
}

/// Writes text that is already safe for a terminal. Errors are ignored, because there is nowhere to report them.
pub fn stderr(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(defuse_markers(text.as_ref()).as_bytes());
}

/// Writes a line to stderr, made safe to show.
pub fn say(line: impl std::fmt::Display) {
    stderr(planc_compiler::printable(&format!("{line}\n")));
}

/// Returns whether stderr is a terminal that should get color.
pub fn stderr_colour() -> bool {
    !no_colour() && io::stderr().is_terminal() && console::colors_enabled_stderr()
}

/// See <https://no-color.org>.
fn no_colour() -> bool {
    std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}
