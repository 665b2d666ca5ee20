//! Formats progress lines, each with a coloured mark and a text that is safe for a terminal.

use std::fmt::{Display, Write};

use console::{Color, style};
use planc_compiler::display::phrase::one_line;

/// The lines that are yet to be written.
pub struct Lines {
    pub text: String,
    colour: bool,
}

impl Lines {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour }
    }

    pub fn line(&mut self, mark: &str, colour: Color, text: impl Display) {
        // Writing to memory cannot fail.
        let _ = match self.colour {
            true => write!(self.text, "{} ", style(mark).fg(colour).force_styling(true)),
            false => write!(self.text, "{mark} "),
        };
        let start = self.text.len();
        let _ = write!(self.text, "{text}");
        // Most lines hold only printable ASCII and `·`, which is C2 B7 in UTF-8, and so need no escaping.
        if !self.text[start..].bytes().all(|byte| matches!(byte, b' '..=b'~' | 0xc2 | 0xb7)) {
            let safe = one_line(&self.text[start..]);
            self.text.replace_range(start.., &safe);
        }
        self.text.push('\n');
    }

    pub fn info(&mut self, text: impl Display) {
        self.line("·", Color::Blue, text);
    }

    pub fn warn(&mut self, text: impl Display) {
        self.line("warning:", Color::Yellow, text);
    }
}
