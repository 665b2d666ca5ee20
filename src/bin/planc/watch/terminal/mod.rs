//! Asks questions on the terminal, even when stdin supplied the input.

mod foreground;
mod line_editor;
mod programs;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use planc_compiler::display::phrase::one_line;
use planc_runtime::QuestionHandler;
use planc_tools::display::{HumanDuration, Labelled};
use planc_vm::{Answer, Fields, Question, Request, Text};
use tokio::sync::Mutex;

use self::foreground::Tty;
pub use self::line_editor::run_if_line_editor;
use self::line_editor::{Kind, ReadOutcome};
use super::format::{choices, has_numbers, question_text, quote};
use super::screen::Screen;

/// How many of a question's last lines are repeated once the pager has closed.
const REMINDER_LINES: usize = 3;

pub struct Terminal {
    screen: Rc<Screen>,
    /// This lock makes questions appear one at a time.
    turn: Mutex<()>,
}

/// Why a question got no answer. It is then left for a resume.
enum Unanswered {
    Closed,
    Error(io::Error),
}

impl From<io::Error> for Unanswered {
    fn from(error: io::Error) -> Self {
        Self::Error(error)
    }
}

impl Terminal {
    pub(super) fn new(screen: Rc<Screen>) -> Self {
        Self { screen, turn: Mutex::default() }
    }

    async fn ask_on_terminal(&self, request: &Request, question: &Question) -> Option<Answer> {
        // A program that captures every stream may still have a terminal, but nobody is looking at it.
        if !io::stderr().is_terminal() && !io::stdin().is_terminal() && !io::stdout().is_terminal() {
            return None;
        }
        let _turn = self.turn.lock().await;
        let tty = Tty::open()?;
        let _suspended = self.screen.suspend();
        let answer = ask(&tty, request, question).await;
        if let Err(Unanswered::Error(error)) = &answer {
            let _ = writeln!(&tty.output, "warning: cannot ask here: {}", one_line(&error.to_string()));
        }
        answer.ok()
    }
}

async fn ask(tty: &Tty, request: &Request, question: &Question) -> Result<Answer, Unanswered> {
    present(tty, request, question).await?;
    let mut fields = Fields::new();
    for field in &question.settings.fields {
        let value = match &field.options[..] {
            [] => read(tty, Kind::Text, &field.name).await?.into(),
            options => choose(tty, &field.name, options).await?,
        };
        fields.insert(field.name.clone(), value.into());
    }
    Ok(Answer { action: Some(choose(tty, "your answer", &labels(question)).await?), fields })
}

fn labels(question: &Question) -> Vec<Text> {
    question.choices.iter().map(|choice| choice.label.clone()).collect()
}

/// Shows the question and, if fields come first, the actions that will follow them.
async fn present(tty: &Tty, request: &Request, question: &Question) -> io::Result<()> {
    let limit = question.settings.timeout_secs.map(Duration::from_secs);
    let limit = limit.map(|limit| format!(" (it times out after {})", HumanDuration(limit))).unwrap_or_default();
    let heading = format!("{} asks{limit}:", one_line(&Labelled(&request.address, &request.label).to_string()));
    let mut body = String::new();
    quote(&mut body, &question_text(question));
    if programs::page_if_long(tty, &format!("{heading}\n{body}")).await {
        let start = body.rmatch_indices('\n').nth(REMINDER_LINES).map_or(0, |(end, _)| end + 1);
        body.replace_range(..start, if start > 0 { "  …\n" } else { "" });
    }
    if question.choices.iter().any(|choice| choice.detail.is_some()) {
        quote(&mut body, &choices(question));
    }
    let fields = &question.settings.fields;
    if !fields.is_empty() {
        body += &format!("Fill in the form, and then choose: {}\n", one_line(&choice_list(&labels(question))));
    }
    if fields.iter().any(|field| field.options.is_empty()) {
        body += &format!("{}\n", line_editor::KEYS);
    }
    write!(&tty.output, "\n{heading}\n{body}")
}

/// Lists labels, as in `1 Ship, 2 Hold`.
fn choice_list(labels: &[Text]) -> String {
    if has_numbers(labels) {
        return labels.join(", ");
    }
    (1..).zip(labels).map(|(number, label)| format!("{number} {label}")).collect::<Vec<_>>().join(", ")
}

/// Asks until one of the labels is chosen. There is no default, so that a stray Enter approves nothing.
async fn choose(tty: &Tty, what: &str, labels: &[Text]) -> Result<Text, Unanswered> {
    let prompt = format!("{what} [{}]", choice_list(labels));
    loop {
        if let Some(label) = matching_label(&read(tty, Kind::Line, &prompt).await?, labels, !has_numbers(labels)) {
            return Ok(label.clone());
        }
    }
}

async fn read(tty: &Tty, kind: Kind, prompt: &str) -> Result<String, Unanswered> {
    let file = tempfile::Builder::new().prefix("planc-answer-").suffix(".txt").tempfile()?.into_temp_path();
    let prompt = format!("{}: ", one_line(prompt));
    loop {
        match tty.run(&mut line_editor::command(kind, &prompt, &file)?, None).await?.into() {
            ReadOutcome::Entered => return Ok(text_of(&file)?),
            ReadOutcome::WantsEditor => match programs::edit(tty, &file).await {
                Ok(()) => {
                    let (text, mut shown) = (text_of(&file)?, String::new());
                    quote(&mut shown, &text);
                    write!(&tty.output, "{shown}")?;
                    return Ok(text);
                }
                Err(error) => writeln!(&tty.output, "{}", one_line(&error.to_string()))?,
            },
            ReadOutcome::Interrupted => return Err(interrupt().await),
            ReadOutcome::Closed => return Err(Unanswered::Closed),
        }
    }
}

fn text_of(file: &Path) -> io::Result<String> {
    let bytes = std::fs::read(file)?;
    // The first line keeps its indentation, like the others.
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches(['\u{feff}', '\r', '\n']).trim_end().replace("\r\n", "\n"))
}

/// Does what Ctrl-C does outside of raw mode, and waits for the stop of the run to cancel the question.
async fn interrupt() -> Unanswered {
    #[cfg(unix)]
    if rustix::process::kill_current_process_group(rustix::process::Signal::INT).is_ok() {
        std::future::pending::<()>().await;
    }
    Unanswered::Closed
}

/// Returns the only label that was typed: exactly, by its number, in another letter case, or by a prefix.
fn matching_label<'a>(typed: &str, labels: &'a [Text], numbered: bool) -> Option<&'a Text> {
    let typed = typed.trim();
    if let Some(label) = labels.iter().find(|label| ***label == *typed) {
        return Some(label);
    }
    if let Ok(number) = typed.parse::<usize>() {
        return labels.get(number.checked_sub(1)?).filter(|_| numbered);
    }
    let typed = typed.to_lowercase();
    let only = |matches: &dyn Fn(&str) -> bool| {
        let mut found = labels.iter().filter(|label| matches(&label.to_lowercase()));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|label| label == typed).or_else(|| only(&|label| !typed.is_empty() && label.starts_with(&typed)))
}

impl QuestionHandler for Terminal {
    fn ask<'a>(
        &'a self,
        request: &'a Request,
        question: &'a Question,
    ) -> Pin<Box<dyn Future<Output = Option<Answer>> + 'a>> {
        Box::pin(self.ask_on_terminal(request, question))
    }
}

#[test]
fn a_label_is_typed_whole_by_number_or_by_a_unique_prefix() {
    let labels = ["Ship", "Ship later", "Stop"].map(Text::from);
    let chosen = |typed| matching_label(typed, &labels, true).map(|label| &**label);
    assert_eq!(["ship", "2", "st", "ship l"].map(chosen), ["Ship", "Ship later", "Stop", "Ship later"].map(Some));
    assert_eq!(["", "s", "0", "4"].map(chosen), [None; 4]);
}

#[test]
fn labels_that_differ_only_in_letter_case_are_told_apart() {
    let labels = ["Mb", "MB"].map(Text::from);
    let chosen = |typed| matching_label(typed, &labels, true).map(|label| &**label);
    assert_eq!(["Mb", " MB", "mb"].map(chosen), [Some("Mb"), Some("MB"), None]);
}
