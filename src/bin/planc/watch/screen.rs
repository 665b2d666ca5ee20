//! Shares stderr between the progress lines, the dashboard below them, and a question.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output;

const FRAME: Duration = Duration::from_millis(50);

/// The size of a terminal in characters.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub columns: usize,
}

pub struct Screen {
    /// The dashboard is drawn as the message of a single progress bar.
    bar: Option<ProgressBar>,
    drawn: Cell<Option<Instant>>,
    /// Whether a question is using the terminal.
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

    /// Writes and clears the lines, and redraws the dashboard if a frame is due.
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

    pub fn is_asking(&self) -> bool {
        self.asking.get()
    }

    /// Calls `write` so that its output appears above the dashboard.
    pub fn above(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) if !self.asking.get() => bar.suspend(write),
            _ => write(),
        }
    }

    /// Clears the dashboard and holds back all lines until the guard is dropped.
    pub fn suspend(&self) -> impl Drop {
        struct Guard<'a>(&'a Screen);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.asking.set(false);
                // The cursor may still be after the prompt, for example when a question times out.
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
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
