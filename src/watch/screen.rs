//! Shares stderr between the lines of progress, the live view below them, and a question.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output;

const FRAME: Duration = Duration::from_millis(50);

/// Of a terminal, in characters.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub columns: usize,
}

pub struct Screen {
    /// The live view is the message of one bar.
    bar: Option<ProgressBar>,
    drawn: Cell<Option<Instant>>,
    /// Whether a question has the terminal.
    asking: Cell<bool>,
    held: RefCell<String>,
}

impl Screen {
    pub fn new(wants_board: bool) -> Self {
        let target = wants_board.then(ProgressDrawTarget::stderr).filter(|target| !target.is_hidden());
        let style = ProgressStyle::with_template("{msg}").ok();
        let bar =
            target.zip(style).map(|(target, style)| ProgressBar::with_draw_target(None, target).with_style(style));
        Self { bar, drawn: Cell::new(None), asking: Cell::new(false), held: RefCell::default() }
    }

    pub fn has_board(&self) -> bool {
        self.bar.is_some()
    }

    /// Takes the lines and writes them, then draws the live view if a frame is due.
    pub fn show(&self, lines: &mut String, draw: impl FnOnce(Size) -> Option<String>) {
        if self.asking.get() {
            return self.held.borrow_mut().extend(lines.drain(..));
        }
        if let Some(bar) = &self.bar
            && (!lines.is_empty() || self.drawn.get().is_none_or(|drawn| drawn.elapsed() >= FRAME))
        {
            let (rows, columns) = Term::stderr().size();
            bar.set_message(draw(Size { rows: rows.into(), columns: columns.into() }).unwrap_or_default());
            self.drawn.set(Some(Instant::now()));
        }
        if !lines.is_empty() {
            self.above(|| output::stderr(&lines));
            lines.clear();
        }
    }

    /// Lets something be written above the live view.
    pub fn above(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) if !self.asking.get() => bar.suspend(write),
            _ => write(),
        }
    }

    /// Clears the live view and holds all lines back, until the guard is dropped.
    pub fn give_way(&self) -> impl Drop {
        struct Guard<'a>(&'a Screen);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.asking.set(false);
                // The cursor may still stand after the prompt, as it does when a question times out.
                output::stderr(format!("\n{}", self.0.held.take()));
            }
        }
        if let Some(bar) = &self.bar {
            bar.set_message("");
            bar.force_draw();
        }
        self.asking.set(true);
        Guard(self)
    }

    pub fn close(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
