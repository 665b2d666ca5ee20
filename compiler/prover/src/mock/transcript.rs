//! Writes a run as a transcript, which people read and tests store as a snapshot.
//!
//! A transcript is a stored format, so its wording must not change within a version. It contains the text of the plan
//! and of the replies, but none of the text that planc adds to prompts or errors. That way, a new version of planc
//! changes no snapshot.

use std::collections::BTreeSet;
use std::fmt::Write;

use planc_vm::printable;
use planc_vm::reply::plan_text;
use planc_vm::{
    Action, Call, CauseKind, Command, CommandLine, Halt, Note, Notice, Outcome, Question, Request, Status, StepId,
    Turn, Validation, Value,
};

use super::trace::{Response, Trace, TraceEntry};

/// The start of a transcript's first line, which continues with the format version.
pub const HEADING: &str = "planc transcript ";
pub const VERSION: u32 = 1;

impl Trace {
    /// Returns every prompt, reply and routing decision as text, in the order in which they started.
    pub fn transcript(&self) -> String {
        let mut writer = TranscriptWriter::default();
        writer.line(format_args!("{HEADING}{VERSION}\n\nplan {}", self.program.name));
        writer.block("input", &self.start.input);
        if self.start.args.as_record().is_some_and(|args| !args.is_empty()) {
            writer.block("args", &self.start.args.json());
        }
        for entry in &self.entries {
            match entry {
                TraceEntry::Exchange(request, response)
                    if self.program.steps[request.step.index()].used_plan.is_some()
                        && request.action.operation().is_none() =>
                {
                    writer.stub(request, response);
                }
                TraceEntry::Exchange(request, response) => writer.exchange(request, response),
                TraceEntry::Notice(notice) => writer.notice(notice, &self.program.steps[notice.step.index()].name),
            }
        }
        writer.end(self);
        writer.text
    }
}

/// Returns the text that the plan supplies for a request: a prompt and its to-dos, a command line and its input, a
/// question and its options, or the text of a file.
pub fn request_text(action: &Action) -> String {
    match action {
        Action::Call(call) => {
            let rows = call.todo.iter().map(|(number, row)| format!("[ ] {number}. {row}"));
            plan_text(call).map(ToString::to_string).into_iter().chain(rows).collect::<Vec<_>>().join("\n")
        }
        Action::Command(command) => std::iter::once(command_line(command))
            .chain(command.stdin.as_deref().map(Into::into))
            .collect::<Vec<_>>()
            .join("\n"),
        Action::Ask(question) => question_text(question),
        Action::Write(write) => write.text.to_string(),
        _ => String::new(),
    }
}

fn command_line(command: &Command) -> String {
    let quote_word = |word: &str| {
        let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
        if plain { word.to_owned() } else { format!("'{word}'") }
    };
    let line = match &command.line {
        CommandLine::Shell(line) => vec![line.trim_end().to_owned()],
        CommandLine::Argv(words) => words.iter().map(|word| quote_word(word)).collect(),
        CommandLine::Tests => vec!["<test_command>".into()],
    };
    command
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", quote_word(value)))
        .chain(line)
        .collect::<Vec<_>>()
        .join(" ")
}

fn question_text(question: &Question) -> String {
    let choices = question.choices.iter().map(|choice| match &choice.detail {
        Some(detail) => format!("({}) {detail}", choice.label),
        None => format!("({})", choice.label),
    });
    let prompt = Some(question.prompt.trim_end().to_owned()).filter(|prompt| !prompt.is_empty());
    prompt.into_iter().chain(choices).collect::<Vec<_>>().join("\n")
}

#[derive(Default)]
struct TranscriptWriter {
    text: String,
    /// The steps whose schema has been shown.
    schemas_shown: BTreeSet<StepId>,
    /// Whether the latest line was a notice. Consecutive notices have no blank line between them.
    after_notice: bool,
}

impl TranscriptWriter {
    /// Writes a line, and escapes the characters that a terminal or a git checkout could change.
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        let line = line.to_string();
        let line = line.trim_end_matches([' ', '\t']);
        if printable(line) == line {
            self.text.push_str(line);
        } else {
            for c in line.chars() {
                let _ = match printable(c.encode_utf8(&mut [0; 4])).is_empty() {
                    true => write!(self.text, "{}", c.escape_default()),
                    false => write!(self.text, "{c}"),
                };
            }
        }
        self.text.push('\n');
    }

    fn block(&mut self, mark: &str, text: &str) {
        for line in text.split_terminator('\n') {
            self.line(format_args!("  {mark} {line}"));
        }
    }

    fn exchange(&mut self, request: &Request, response: &Response) {
        let (address, failed) = (&request.address, matches!(response.outcome, Outcome::Failed(_)));
        let heading = match &request.action {
            Action::Call(call) => format!("call {address} ({})", call_attributes(call, address.as_str()).join(", ")),
            Action::Command(_) => format!("command {address}"),
            Action::Ask(_) => format!("question {address}"),
            Action::Merge { from } => format!("merge {}", from.without_operation()),
            Action::Save { .. } => format!("save {}", address.without_operation()),
            Action::Write(write) => format!("write {} ({})", address.without_operation(), write.path),
            Action::Wait(_) => format!("wait {}", address.without_operation()),
            Action::Keep => format!("keep {} unmerged", address.without_operation()),
            _ if failed => address.checked_step().as_ref().unwrap_or(address).to_string(),
            _ => return,
        };
        self.after_notice = false;
        self.line(format_args!("\n{heading}"));
        if let Action::Call(Call { settings, .. }) = &request.action
            && let Some(schema) = settings.schema.as_ref().filter(|_| self.schemas_shown.insert(request.step))
        {
            self.block("schema", &schema.json());
        }
        self.block(">", &request_text(&request.action));
        self.outcome(&response.outcome);
        self.usage(response);
    }

    /// Writes the reply that stands for the result of a used plan.
    fn stub(&mut self, request: &Request, response: &Response) {
        self.after_notice = false;
        self.line(format_args!("\nuse {}", request.address));
        match &response.outcome {
            Outcome::Exit(exit) => self.block("<", &exit.stdout),
            outcome => self.outcome(outcome),
        }
        self.usage(response);
    }

    fn usage(&mut self, response: &Response) {
        let cost = response.usage.cost.filter(|cost| cost.0 > 0).map(|cost| cost.to_string());
        let time =
            Some(response.time.as_secs_f64()).filter(|seconds| *seconds > 0.0).map(|seconds| format!("{seconds} s"));
        self.block("took", &cost.into_iter().chain(time).collect::<Vec<_>>().join(", "));
    }

    fn outcome(&mut self, outcome: &Outcome) {
        let mut verdict = None;
        match outcome {
            Outcome::Reply(reply) => {
                self.block("<", &reply.text);
                verdict = reply.validation.as_ref();
            }
            Outcome::Exit(exit) => {
                self.block("<", exit.output());
                self.block("exit", &exit.code.map_or("by timeout".into(), |code| code.to_string()));
                verdict = exit.validation.as_ref();
            }
            Outcome::Answer(answer) => {
                self.block("<", answer.action.as_deref().unwrap_or("(no answer in time)"));
                for (name, value) in &answer.fields {
                    self.block("<", &format!("{name} = {}", value.json()));
                }
            }
            Outcome::Failed(message) => self.block("failed:", message),
            Outcome::Cut(_) | Outcome::Deferred => self.block("left", "unfinished"),
            Outcome::Done(_) => {}
        }
        if let Some(Validation::Invalid(_)) = verdict {
            self.block("misses", "its schema");
        }
    }

    fn notice(&mut self, notice: &Notice, step: &str) {
        let address = &notice.address;
        let turn = match &notice.note {
            Note::Guard { held: false } => format!("skip {address}"),
            Note::Branch { matched: true } => format!("{address} matches"),
            Note::Branch { matched: false } => format!("{address} does not match"),
            Note::Pass { of } => format!("{step}: pass {} of {of}", notice.value),
            Note::LoopExited => format!("{step} ends the loop"),
            Note::LoopExhausted => format!("{step} runs out of passes"),
            Note::Route { to } => format!("{step} -> {to}"),
            Note::TryDiscarded => format!("discard {address} and try again"),
            Note::Skipped => format!("skip {address} after the stop"),
            Note::Finally => format!("{address}: {}", notice.value),
            Note::FailureIgnored => format!("go on without {address}"),
            _ => return,
        };
        let separator = if std::mem::replace(&mut self.after_notice, true) { "" } else { "\n" };
        self.line(format_args!("{separator}* {turn}"));
    }

    fn end(&mut self, run: &Trace) {
        let (end, calls) = (&run.end, run.end.totals.calls);
        let why = match (&end.status, &end.cause) {
            (Status::Stopped(Halt::Budget { .. }), _) => " by max_cost".into(),
            (Status::Stopped(Halt::Timeout { .. }), _) => " by timeout".into(),
            (Status::Stopped(Halt::Agents { .. }), _) => " by max_agents".into(),
            (_, Some(cause)) if cause.kind == CauseKind::Bound => format!(" by a bound, after {}", cause.address),
            (_, Some(cause)) => format!(" at {}", cause.address),
            _ => String::new(),
        };
        let cost = end.totals.usage.cost.filter(|cost| cost.0 > 0).map_or_else(String::new, |cost| format!(", {cost}"));
        self.line(format_args!(
            "\n{}{why} ({calls} call{}{cost})",
            end.status.word(),
            if calls == 1 { "" } else { "s" }
        ));
        if end.output != Value::Null {
            self.block("=", &end.output.to_string());
        }
    }
}

fn call_attributes(call: &Call, address: &str) -> Vec<String> {
    let (settings, agent) = (&call.settings, &call.settings.agent);
    let turn = match call.turn {
        Turn::Repair(_) => Some("asked again".into()),
        Turn::Remind => Some("reminded".into()),
        _ => call
            .session
            .as_ref()
            .filter(|session| session.history.is_some())
            .map(|session| format!("continues {}", session.id)),
    };
    let named = [
        ("label", Some(&call.label).filter(|label| !address.contains(&***label) && !label.contains(" #"))),
        ("model", call.model.as_ref().or(agent.model.as_ref())),
        ("effort", agent.effort.as_ref()),
    ];
    let named = named.into_iter().filter_map(|(what, value)| Some(format!("{what} {}", value?)));
    let access = agent.tools.read_only().then(|| "read-only".into());
    let skills = settings.skills.iter().map(|skill| format!("skill {skill}"));
    std::iter::once(agent.name.to_string()).chain(access).chain(named).chain(skills).chain(turn).collect()
}
