//! Writes the progress lines on stderr.

use std::collections::VecDeque;
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::Duration;

use console::{Color, style};
use planc_compiler::display::phrase::{counted, one_line, shortened};
use planc_compiler::printable;
use planc_runtime::journal::Finish;
use planc_runtime::{LiveMessage, Observer, RunEvent, RunId, Time, is_failure};
use planc_vm::{Action, Note, Notice, Outcome, Request, Validation, Verified};

use super::format::{UsageSuffix, for_shell, quote, request_text};
use crate::output;
use planc_tools::display::{HumanDuration, Labelled};

/// The limits on how much of a reply or a command's output is shown. `planc show --step` prints the rest.
const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 4000;

pub struct Progress {
    program: Verified,
    run: String,
    quiet: bool,
    colour: bool,
    /// The requests that started since the last flush, if starts are shown. One that has finished by then gets no line.
    started: Option<VecDeque<Arc<Request>>>,
    lines: String,
}

impl Progress {
    pub fn new(program: &Verified, quiet: bool, shows_starts: bool) -> Self {
        let (run, lines, started) = (String::new(), String::new(), (shows_starts && !quiet).then(VecDeque::new));
        Self { program: program.clone(), run, quiet, colour: output::stderr_colour(), started, lines }
    }

    pub fn set_run_id(&mut self, id: &RunId) {
        self.run = id.to_string();
    }

    /// Returns the text that is ready to be written. The caller clears it.
    pub fn lines(&mut self) -> &mut String {
        for request in self.started.as_mut().map(std::mem::take).unwrap_or_default() {
            self.line("▸", Color::Cyan, format_args!("{}", Named(&request)));
        }
        &mut self.lines
    }

    fn line(&mut self, mark: &str, colour: Color, text: impl Display) {
        // Writing to memory cannot fail.
        let _ = match self.colour {
            true => write!(self.lines, "{} ", style(mark).fg(colour).force_styling(true)),
            false => write!(self.lines, "{mark} "),
        };
        let start = self.lines.len();
        let _ = write!(self.lines, "{text}");
        if !self.lines[start..].bytes().all(|byte| matches!(byte, b' '..=b'~' | 0xc2 | 0xb7)) {
            let safe = one_line(&self.lines[start..]);
            self.lines.replace_range(start.., &safe);
        }
        self.lines.push('\n');
    }

    fn info(&mut self, text: impl Display) {
        self.line("·", Color::Blue, text);
    }

    fn warn(&mut self, text: impl Display) {
        self.line("warning:", Color::Yellow, text);
    }

    fn finished(&mut self, request: &Request, finish: &Finish) {
        match (&finish.outcome, &request.action) {
            (Outcome::Reply(reply), _) => {
                match &reply.validation {
                    Some(Validation::Invalid(ways)) => {
                        self.ended(request, finish, Some(&format!("misses its schema: {}", ways.join("; "))))
                    }
                    _ => self.ended(request, finish, None),
                }
                self.excerpt(request, &reply.text, false);
            }
            (Outcome::Exit(exit), _) => {
                let fault = is_failure(request, &finish.outcome).then(|| exit.why_not_passed());
                self.ended(request, finish, fault.as_deref());
                self.excerpt(request, exit.output(), true);
            }
            (Outcome::Failed(message), _) => self.ended(request, finish, Some(message)),
            (Outcome::Answer(answer), _) => {
                self.info(format_args!("{}: {}", request.address, answer.action.as_deref().unwrap_or("timed out")));
            }
            (Outcome::Cut(_), _) => {
                self.info(format_args!("{} did not finish{}", request.address, UsageSuffix(finish.usage)))
            }
            (Outcome::Deferred, _) => self.info(format_args!("{} waits for an answer", request.address)),
            (Outcome::Done(_), Action::Merge { .. }) => self.ended(request, finish, None),
            (Outcome::Done(path), Action::Save { .. } | Action::Write(_)) => {
                self.info(format_args!("{}: {path}", request.address))
            }
            (Outcome::Done(_), _) => {}
        }
    }

    fn ended(&mut self, request: &Request, finish: &Finish, fault: Option<&str>) {
        let (name, time, used) =
            (Named(request), HumanDuration(Duration::from_millis(finish.millis)), UsageSuffix(finish.usage));
        let tools = finish.call.as_ref().filter(|call| call.tools > 0);
        let tools = tools.map(|call| format!(" · {}", counted(call.tools, "tool use"))).unwrap_or_default();
        match fault {
            None if finish.usage.cached > 0 => self.line("✓", Color::Green, format_args!("{name}  cached")),
            None => self.line("✓", Color::Green, format_args!("{name}  {time}{used}{tools}")),
            Some(fault) => {
                self.line("✗", Color::Red, format_args!("{name}  {time}{used}{tools} · {}", shortened(fault, 600)));
            }
        }
    }

    /// Quotes the start of a reply, or the end of a command's output, where its result usually is.
    fn excerpt(&mut self, request: &Request, text: &str, from_end: bool) {
        let text = text.trim_end();
        let part = if from_end {
            let part = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES))..];
            part.rmatch_indices('\n').nth(MAX_LINES - 1).map_or(part, |(cut, _)| &part[cut + 1..])
        } else {
            let part = &text[..text.floor_char_boundary(MAX_BYTES)];
            part.match_indices('\n').nth(MAX_LINES - 1).map_or(part, |(cut, _)| &part[..cut])
        };
        quote(&mut self.lines, part);
        if part.len() < text.len() {
            let step = for_shell(&printable(request.address.as_str()));
            let _ = writeln!(self.lines, "  … `planc show {} --step {step}` has all of it", self.run);
        }
    }

    fn notice(&mut self, notice: &Notice) {
        let (program, Notice { address, value, .. }) = (self.program.clone(), notice);
        let step = &program.steps[notice.step.index()].name;
        // A loop's notices carry the address of the step that ran last in it, which identifies the item.
        let block = || address.sibling(step);
        let named = Labelled(address, &notice.label);
        match &notice.note {
            Note::TryDiscarded => {
                let reason = value.to_string();
                let reason = shortened(reason.lines().next().unwrap_or_default(), 200);
                self.info(format_args!("{named} starts again: {reason}"));
            }
            Note::Route { to } => self.info(format_args!("route: {address} → {to}")),
            Note::Pass { of } => self.info(format_args!("{}: iteration {value} of at most {of}", block())),
            Note::Branch { matched: true } => self.info(format_args!("{address}: the condition holds")),
            Note::Branch { matched: false } => self.info(format_args!("{address}: the condition does not hold")),
            Note::Guard { held: false } => self.info(format_args!("{named} is skipped")),
            Note::Skipped => self.info(format_args!("{address} is skipped, because the run has stopped")),
            Note::Finally => self.info(format_args!("{address} runs, with the status {value}")),
            Note::FailureIgnored => self.info(format_args!("{named} failed, and the plan continues")),
            Note::FanOut { done: 0, of } => self.info(format_args!("{address}: {of} in parallel")),
            _ => {}
        }
    }

    /// Shows the warnings, which `--quiet` does not suppress.
    fn warnings(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Notice(Notice { note: Note::Warning, address, value, .. }) => {
                self.warn(format_args!("{address}: {value}"))
            }
            RunEvent::Notice(Notice { note: Note::LoopExhausted, step, .. }) => {
                let name = self.program.steps[step.index()].name.clone();
                self.warn(format_args!("`{name}` used up its iterations before its condition held"));
            }
            RunEvent::Finished(request, Finish { call: Some(call), reused: None, .. }) => {
                for denial in &call.denied {
                    self.warn(format_args!("{}: {denial}", request.address));
                }
            }
            RunEvent::Live(LiveMessage::Warning(warning)) => self.warn(warning),
            _ => {}
        }
    }
}

/// Displays a request's address, with its item's label, and its own if that adds information.
struct Named<'a>(&'a Request);

impl Display for Named<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Request { address, label, .. } = self.0;
        match &self.0.action {
            Action::Call(call) if !address.as_str().contains(call.label.split(" #").next().unwrap_or_default()) => {
                let own = shortened(&call.label, 60);
                match label.as_ref().filter(|item| !own.contains(&***item)) {
                    Some(item) => write!(out, "{address} ({item}, {own})"),
                    None => write!(out, "{address} ({own})"),
                }
            }
            _ => Labelled(address, label).fmt(out),
        }
    }
}

impl Observer for Progress {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        match event {
            _ if self.quiet => {}
            RunEvent::Started(request) if matches!(request.action, Action::Call(_) | Action::Command(_)) => {
                if let Some(started) = &mut self.started {
                    started.push_back(request.clone());
                }
            }
            RunEvent::Started(request) if matches!(request.action, Action::Wait(_)) => {
                self.info(format_args!(
                    "{}: {}",
                    request.address.without_operation().first_attempt(),
                    request_text(request)
                ));
            }
            RunEvent::Finished(request, finish) => {
                if let Some(started) = &mut self.started
                    && let Some(index) = started.iter().position(|other| Arc::ptr_eq(other, request))
                {
                    started.remove(index);
                }
                match (&finish.reused, &finish.outcome) {
                    (None, _) => self.finished(request, finish),
                    (Some(_), Outcome::Done(_)) => {}
                    (Some(_), _) => self.info(format_args!("{} is reused", Labelled(&request.address, &request.label))),
                }
            }
            RunEvent::Notice(notice) => self.notice(notice),
            RunEvent::Halted(why) => self.info(format_args!("{why}: no more requests will start")),
            RunEvent::Live(LiveMessage::Info(info)) => self.info(info),
            _ => {}
        }
        self.warnings(event);
    }
}
