//! Reports the end of a run: its result, why it ended, and how to continue.

use std::path::{Path, PathBuf};

use planc_compiler::Sources;
use planc_compiler::diagnostics::render;
use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_grammar::Span;
use planc_runtime::journal::State;
use planc_runtime::{RunOutcome, Store, WaitingQuestions};
use planc_vm::{Address, CauseKind, End, Halt, Question, Status, Value};

use super::format::{for_shell, question_with_choices, quote, totals_text};
use crate::exit::{CliError, Exit};
use crate::output;
use planc_tools::display::{HumanDuration, Labelled, absorbed_phrases};

/// The number of waiting questions, unmerged diffs and absorbed failures that are listed.
const MAX_LISTED: usize = 20;

pub struct FinalReport<'a> {
    pub outcome: &'a RunOutcome,
    /// The command that resumes the run.
    pub resume: String,
}

/// Describes each waiting question, with the command that answers it.
pub fn describe_questions(waiting: &WaitingQuestions, resume: &str, most: usize) -> String {
    let mut text = String::new();
    for (request, question) in waiting.questions().into_iter().take(most) {
        let address = &request.address;
        text += &format!("\n{} asks:\n", one_line(&Labelled(address, &request.label).to_string()));
        quote(&mut text, &question_with_choices(&question));
        text += &format!("  {}\n", answer_command(address, &question, resume));
    }
    text
}

/// Returns the command that answers a question with its first choice.
pub fn answer_command(address: &Address, question: &Question, resume: &str) -> String {
    let action = question.choices.first().map(|choice| format!("{address}={}", choice.label));
    let fields = question
        .settings
        .fields
        .iter()
        .map(|field| format!("{address}.{}={}", field.name, field.options.first().map_or("TEXT", |option| option)));
    let flags = action.into_iter().chain(fields).map(|answer| format!(" --answer {}", for_shell(&answer)));
    format!("{resume}{}", one_line(&flags.collect::<String>()))
}

/// Renders a message together with the line of the plan that it refers to.
pub fn at_place(title: &str, message: &str, place: planc_vm::Span, sources: &Sources, colour: bool) -> String {
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
    let mut text = render::at_place(title, first, Span::new(place.start, place.end), sources, colour);
    text.truncate(text.trim_end().len());
    text.push('\n');
    quote(&mut text, rest);
    text
}

fn list_diffs(title: &str, diffs: &[PathBuf], most: usize) -> String {
    let listed = diffs.iter().take(most).map(|diff| format!("{title}: {}\n", diff.display()));
    let folder = diffs.get(most).and_then(|diff| diff.parent());
    let others =
        |folder: &Path| format!("and {} in {}\n", counted((diffs.len() - most) as u64, "more diff"), folder.display());
    listed.chain(folder.map(others)).collect()
}

impl<'a> FinalReport<'a> {
    pub fn new(outcome: &'a RunOutcome) -> Self {
        let RunOutcome { id, run, .. } = outcome;
        let is_stored = Store::locate().is_ok_and(|store| store.run(id) == *run);
        let name = if is_stored { id.to_string() } else { for_shell(&run.journal.to_string_lossy()) };
        Self { outcome, resume: format!("planc resume {}", planc_compiler::printable(&name)) }
    }

    pub fn exit(&self) -> Exit {
        match &self.outcome.end.status {
            Status::Done => Exit::Done,
            Status::Failed => Exit::Failed,
            Status::Blocked => Exit::Blocked,
            Status::Waiting(_) => Exit::Waiting,
            Status::Stopped(Halt::Setup(_)) => Exit::Usage,
            Status::Stopped(Halt::Interrupted) => Exit::Interrupted,
            Status::Stopped(_) => Exit::Stopped,
        }
    }

    pub(super) fn print_result(&self) -> Result<(), CliError> {
        if self.outcome.end.output.is_null() && self.outcome.end.status != Status::Done {
            return Ok(());
        }
        let value = &self.outcome.end.output;
        let mut text = value.to_string();
        text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        let is_json = value.as_text().is_none() && matches!(value.data(), Value::List(_) | Value::Record(_));
        if is_json { output::json(&text) } else { output::untrusted(&text) }
    }

    /// `is_result_seen` says whether the reader has just seen the result, which is then not repeated.
    pub(super) fn explain(&self, waiting: &WaitingQuestions, quiet: bool, is_result_seen: bool) {
        let mut text = self.describe_end(waiting, MAX_LISTED, output::stderr_colour(), is_result_seen);
        if !quiet || self.outcome.simulated || !self.outcome.end.absorbed.is_empty() {
            text += &self.total();
        }
        output::stderr(text);
    }

    /// Lists what the run absorbed, with each message, and then describes how the run ended. It follows the result.
    pub fn why(&self, waiting: &WaitingQuestions, most: usize, colour: bool) -> String {
        let (absorbed, mut text) = (&self.outcome.end.absorbed, String::new());
        for failure in absorbed.failures.iter().take(most) {
            text +=
                &format!("absorbed failure: {}\n", one_line(&Labelled(&failure.address, &failure.label).to_string()));
            quote(&mut text, &shortened(&failure.message, 2000));
        }
        for exhausted in absorbed.exhausted.iter().take(most) {
            text += &format!("exhausted loop: {}\n", one_line(exhausted.address.as_str()));
        }
        text + &self.describe_end(waiting, most, colour, true)
    }

    /// Explains why the run is not done and what to do next, and lists waiting questions and unmerged diffs.
    fn describe_end(&self, waiting: &WaitingQuestions, most: usize, colour: bool, is_result_seen: bool) -> String {
        let End { status, cause, output, .. } = &self.outcome.end;
        let mut text = match (status, cause) {
            (Status::Blocked | Status::Failed, Some(cause))
                if is_result_seen && output.as_text() == Some(&cause.message) =>
            {
                let sources = &self.outcome.plan.compilation().sources;
                let title = if *status == Status::Failed { "error" } else { "blocked" };
                at_place(title, "this step stopped the run", cause.span, sources, colour)
            }
            (Status::Failed, Some(cause)) => {
                at_place("error", &cause.message, cause.span, &self.outcome.plan.compilation().sources, colour)
            }
            (Status::Blocked, Some(cause)) => {
                let first_line = cause.message.lines().next().unwrap_or_default();
                at_place("blocked", first_line, cause.span, &self.outcome.plan.compilation().sources, colour)
            }
            (Status::Stopped(Halt::Setup(why)), _) => {
                // The message may end with an agent's output, which must not pass for lines of this report.
                let (first, rest) = why.split_once('\n').unwrap_or((why, ""));
                let mut text = format!("error: {}\n", planc_compiler::printable(first));
                quote(&mut text, rest);
                text
            }
            (Status::Stopped(Halt::Interrupted | Halt::Requested), _) => String::new(),
            (Status::Stopped(why), _) => format!("stopped: {}\n", one_line(&why.to_string())),
            _ => String::new(),
        };
        if let Some(cause) = self.outcome.end.cause.as_ref().filter(|it| it.label.is_some() && !text.is_empty()) {
            // A `stop` step often has no name, and the excerpt has just shown it.
            let item = cause.address.parent().filter(|_| cause.kind == CauseKind::Stop);
            let place = Labelled(item.as_ref().unwrap_or(&cause.address), &cause.label);
            text += &format!("in {}\n", one_line(&place.to_string()));
        }
        text += &describe_questions(waiting, &self.resume, most);
        let count = waiting.questions().len();
        if count > most {
            text += &format!("\n{} more wait: `planc show {}` lists them\n", count - most, self.outcome.id);
        }
        text.extend((count > 0).then_some('\n'));
        text.extend(self.warnings());
        text += &list_diffs("diff of a discarded try", &self.outcome.discarded_diffs, most);
        text += &list_diffs("unmerged diff", &self.outcome.diffs, most);
        text.extend(self.next_steps().iter().map(|step| format!("{}: {}\n", step.purpose, step.command)));
        text
    }

    /// Returns the warnings about the run's cost, each as a line.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.overspend_warning().into_iter().chain(self.unknown_cost_warning())
    }

    fn overspend_warning(&self) -> Option<String> {
        let (spent, limit) = (self.outcome.end.totals.usage.cost?, self.outcome.limits.max_cost?);
        let past = spent > limit && self.outcome.end.status == Status::Done;
        past.then(|| format!("warning: the last call took the cost to {spent}, past `max_cost` of {limit}\n"))
    }

    fn unknown_cost_warning(&self) -> Option<String> {
        let RunOutcome { end, limits, plan, simulated, .. } = self.outcome;
        let is_uncounted = limits.max_cost.is_some() && end.totals.unpriced > 0 && end.status == Status::Done;
        (is_uncounted && plan.program().reserves_cost && !simulated).then(|| {
            format!("warning: `max_cost` did not count {} of unknown cost\n", counted(end.totals.unpriced, "call"))
        })
    }

    fn total(&self) -> String {
        let simulated = if self.outcome.simulated { " · simulated: no agent or command ran" } else { "" };
        let state = State::from(&self.outcome.end.status).word();
        let absorbed =
            absorbed_phrases(&self.outcome.end.absorbed, MAX_LISTED, true).map(|phrase| format!(" · {phrase}"));
        let absorbed: String = absorbed.collect();
        format!(
            "{state} · {} · {}{simulated}{absorbed}\n",
            HumanDuration(self.outcome.elapsed),
            totals_text(&self.outcome.end.totals)
        )
    }
}
