//! Reads one answer with line editing, in a process of its own.
//!
//! A read by rustyline cannot be cancelled, and it replaces the handler of SIGINT. So planc starts itself as a child,
//! which it can end when the question times out or the run stops. The text passes through a file in both directions.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use rustyline::error::ReadlineError;
use rustyline::{
    Cmd, ConditionalEventHandler, DefaultEditor, Event, EventContext, EventHandler, KeyCode, KeyEvent, Modifiers,
    RepeatCount,
};
use tokio::process::Command;

/// A terminal without bracketed paste sends the line breaks of a paste as Enter. If another key follows an Enter within
/// this time, the Enter is treated as part of a paste.
const PASTE_GAP: Duration = Duration::from_millis(120);

pub const KEYS: &str = "Enter ends a text, Alt-Enter starts a new line, and Ctrl-G opens your editor.";

/// The kind of answer to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Line,
    /// A text may have several lines.
    Text,
}

impl Kind {
    /// Returns the first argument of the child.
    fn flag(self) -> &'static str {
        match self {
            Self::Line => "--internal-read-line",
            Self::Text => "--internal-read-text",
        }
    }
}

/// How a read ended, which is the exit code of the child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadOutcome {
    Entered = 0,
    /// The person pressed Ctrl-D, or the terminal is gone.
    Closed = 3,
    WantsEditor = 10,
    Interrupted = 130,
}

impl From<ExitStatus> for ReadOutcome {
    fn from(status: ExitStatus) -> Self {
        let outcomes = [Self::Entered, Self::WantsEditor, Self::Interrupted];
        outcomes.into_iter().find(|&outcome| Some(outcome as i32) == status.code()).unwrap_or(Self::Closed)
    }
}

/// Returns the command that lets a person edit the text in a file.
pub fn command(kind: Kind, prompt: &str, file: &Path) -> io::Result<Command> {
    // This link still works after planc has been upgraded during a long run.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(kind.flag()).arg(prompt).arg(file);
    Ok(command)
}

/// Reads the answer and exits, if [`command`] has started this process.
pub fn run_if_line_editor() {
    let mut args = std::env::args_os().skip(1);
    let kind = args.next().and_then(|flag| [Kind::Line, Kind::Text].into_iter().find(|kind| flag == kind.flag()));
    let (Some(kind), Some(prompt), Some(file)) = (kind, args.next(), args.next().map(PathBuf::from)) else { return };
    match read(kind, &prompt.to_string_lossy(), &file) {
        Ok((text, outcome)) => exit_with(&text, &file, outcome),
        Err(ReadlineError::Interrupted) => std::process::exit(ReadOutcome::Interrupted as i32),
        Err(_) => std::process::exit(ReadOutcome::Closed as i32),
    }
}

fn exit_with(text: &str, file: &Path, outcome: ReadOutcome) -> ! {
    std::process::exit(std::fs::write(file, text).map_or(ReadOutcome::Closed, |()| outcome) as i32)
}

fn read(kind: Kind, prompt: &str, file: &Path) -> rustyline::Result<(String, ReadOutcome)> {
    let mut editor = DefaultEditor::new()?;
    let wants_editor = Arc::<AtomicBool>::default();
    if kind == Kind::Text {
        let (candidates, received) = mpsc::channel();
        let file = file.to_owned();
        std::thread::spawn(move || accept_after_pause(&received, &file));
        let keys = TextKeys { candidates, wants_editor: wants_editor.clone(), follows_enter: AtomicBool::new(false) };
        editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(keys)));
    }
    let mut text = editor.readline_with_initial(prompt, (&std::fs::read_to_string(file)?, ""))?;
    if wants_editor.load(Ordering::Relaxed) {
        return Ok((text, ReadOutcome::WantsEditor));
    }
    // On a terminal without line editing, the further lines of a paste are still waiting.
    while kind == Kind::Text && has_whole_line() {
        text = format!("{text}\n{}", editor.readline("")?);
    }
    Ok((text, ReadOutcome::Entered))
}

fn has_whole_line() -> bool {
    #[cfg(unix)]
    let is_waiting = rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0);
    #[cfg(not(unix))]
    let is_waiting = false;
    is_waiting && io::stdin().is_terminal()
}

/// Exits with a text once no key has followed its Enter. The parent then restores the terminal.
fn accept_after_pause(candidates: &Receiver<Option<String>>, file: &Path) {
    while let Ok(mut candidate) = candidates.recv() {
        while let Some(text) = candidate {
            candidate =
                candidates.recv_timeout(PASTE_GAP).unwrap_or_else(|_| exit_with(&text, file, ReadOutcome::Entered));
        }
    }
}

/// Handles the keys that have another meaning when the answer may have several lines.
struct TextKeys {
    /// This gets the text at each Enter, and `None` for every other key.
    candidates: Sender<Option<String>>,
    wants_editor: Arc<AtomicBool>,
    follows_enter: AtomicBool,
}

impl ConditionalEventHandler for TextKeys {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext<'_>) -> Option<Cmd> {
        let key = *event.get(0)?;
        let (is_enter, is_line_feed) = (key == KeyEvent(KeyCode::Enter, Modifiers::NONE), key == KeyEvent::ctrl('J'));
        if self.follows_enter.swap(is_enter, Ordering::Relaxed) && is_line_feed {
            return Some(Cmd::Noop);
        }
        // Only on Unix can the parent restore a terminal that this process leaves in raw mode.
        let may_be_pasted = (is_enter || is_line_feed) && context.pos() == context.line().len() && cfg!(unix);
        let _ = self.candidates.send(may_be_pasted.then(|| context.line().into()));
        match key {
            _ if may_be_pasted => Some(Cmd::Newline),
            KeyEvent(KeyCode::Enter, Modifiers::ALT) => Some(Cmd::Newline),
            KeyEvent(KeyCode::Tab, Modifiers::NONE) => Some(Cmd::Insert(1, "\t".into())),
            _ if key == KeyEvent::ctrl('G') => {
                self.wants_editor.store(true, Ordering::Relaxed);
                Some(Cmd::AcceptLine)
            }
            _ => None,
        }
    }
}
