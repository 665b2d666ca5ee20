//! Captures a child's output and how it ended.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::process::Background;

/// The maximum number of bytes that a child may write to stdout and stderr combined.
pub const MAX_OUTPUT: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// How a child ended. It displays as the predicate of a sentence, such as "exited with code 3".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    Exited(i32),
    /// It was killed by a signal that planc did not send.
    Signalled(i32),
    TimedOut(Duration),
    /// It printed nothing for this long.
    Idle(Duration),
    Cancelled,
    /// It wrote more than [`MAX_OUTPUT`].
    Overflowed,
    /// It tried to use the terminal, which only planc may.
    WantedTerminal,
    /// The listener returned [`Next::End`](crate::process::Next::End).
    StoppedByListener,
}

impl fmt::Display for Termination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(out, "exited with code {code}"),
            Self::Signalled(signal) => write!(out, "was ended by signal {signal}"),
            Self::TimedOut(limit) => write!(out, "timed out after {limit:?}"),
            Self::Idle(limit) => write!(out, "showed no activity for {limit:?}, and was ended"),
            Self::Cancelled => write!(out, "was cancelled"),
            Self::Overflowed => write!(out, "wrote more than the limit of {} MiB, and was ended", MAX_OUTPUT >> 20),
            Self::WantedTerminal => write!(out, "tried to use the terminal, as for a password, and was ended"),
            Self::StoppedByListener => write!(out, "was ended"),
        }
    }
}

/// A child that has ended, with all of its output.
#[derive(Debug)]
pub struct Finished {
    pub termination: Termination,
    /// The descendants that are still running.
    pub background: Option<Background>,
    pub(super) capture: Capture,
}

impl Finished {
    /// Returns the shell's own message if it ended because it could not find or execute a program. The exit code alone
    /// does not show that, since `command -v` and the scripts that a program runs give the same codes.
    pub fn shell_start_error(&self) -> Option<String> {
        self.code().filter(|code| matches!(code, 126 | 127))?;
        let output = self.output().unwrap_or_else(|| self.stdout().into());
        let last = output.lines().next_back()?;
        last.strip_prefix(super::os::SHELL)?.starts_with(':').then(|| last.to_owned())
    }

    pub fn succeeded(&self) -> bool {
        self.termination == Termination::Exited(0)
    }

    /// Returns the exit code, or `None` if the child did not exit by itself.
    pub fn code(&self) -> Option<i32> {
        match self.termination {
            Termination::Exited(code) => Some(code),
            _ => None,
        }
    }

    pub fn stdout(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.capture.stdout.bytes)
    }

    pub fn stderr(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.capture.stderr.bytes)
    }

    /// Returns both streams, interleaved by line in order of arrival, or `None` if stderr is empty.
    pub fn output(&self) -> Option<String> {
        let capture = &self.capture;
        let text = |(stream, range): &(Stream, Range<usize>)| capture.text(*stream, range.clone());
        (!capture.stderr.bytes.is_empty()).then(|| capture.arrivals.iter().map(text).collect())
    }
}

#[derive(Debug, Default)]
pub struct Capture {
    pub stdout: StreamBuffer,
    pub stderr: StreamBuffer,
    /// Ranges of complete lines in order of arrival, so that interleaving splits neither a line nor a character.
    arrivals: Vec<(Stream, Range<usize>)>,
}

#[derive(Debug, Default)]
pub struct StreamBuffer {
    pub bytes: Vec<u8>,
    /// The offset at which the incomplete last line starts.
    line_start: usize,
}

impl Capture {
    pub fn overflows(&self) -> bool {
        self.stdout.bytes.len() + self.stderr.bytes.len() > MAX_OUTPUT
    }

    pub fn text(&self, stream: Stream, range: Range<usize>) -> Cow<'_, str> {
        let buffer = if stream == Stream::Stdout { &self.stdout } else { &self.stderr };
        String::from_utf8_lossy(&buffer.bytes[range])
    }

    /// Accounts for `fresh` newly appended bytes and returns the range of the lines that they complete. Zero means the
    /// end of the stream.
    pub fn complete_lines(&mut self, stream: Stream, fresh: usize) -> Range<usize> {
        let buffer = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        let old = buffer.bytes.len() - fresh;
        let end = match buffer.bytes[old..].iter().rposition(|&byte| byte == b'\n') {
            Some(newline) => old + newline + 1,
            None if fresh == 0 => old,
            None => buffer.line_start,
        };
        let lines = std::mem::replace(&mut buffer.line_start, end)..end;
        match self.arrivals.last_mut() {
            Some((last, run)) if *last == stream => run.end = end,
            _ if lines.is_empty() => {}
            _ => self.arrivals.push((stream, lines.clone())),
        }
        lines
    }
}
