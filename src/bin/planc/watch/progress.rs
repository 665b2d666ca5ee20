//! Writes the progress lines on stderr.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use console::Color;
use planc_compiler::display::phrase::{counted, shortened};
use planc_compiler::printable;
use planc_runtime::journal::Finish;
use planc_runtime::{LiveMessage, Observer, RunEvent, RunId, Time, is_failure};
use planc_vm::{Action, Instruction, Note, Notice, Outcome, Request, StepId, Validation, Verified};

use super::format::{UsageSuffix, for_shell, quote, request_text};
use super::lines::Lines;
use super::used_plans::{Tally, UsedPlans};
use super::view::OutputFlags;
use crate::output;
use planc_tools::display::{HumanDuration, Name, is_plumbing, used_by};

/// The limits on how much of a reply or a command's output is shown. `planc show --step` prints the rest.
const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 4000;

pub struct Progress {
    program: Verified,
    run: String,
    view: OutputFlags,
    /// The requests that started since the last flush, if starts are shown. One that has finished by then gets no line.
    started: Option<VecDeque<Arc<Request>>>,
    lines: Lines,
    used_plans: UsedPlans,
    /// If the last event was a failure inside a used plan, this is its step and where it begins in `lines`.
    inner_failure: Option<(StepId, usize)>,
}

impl Progress {
    pub fn new(program: &Verified, view: OutputFlags, shows_starts: bool) -> Self {
        Self {
            program: program.clone(),
            run: String::new(),
            view,
            started: shows_starts.then(VecDeque::new),
            lines: Lines::new(output::stderr_colour()),
            used_plans: UsedPlans::default(),
            inner_failure: None,
        }
    }

    pub fn set_run_id(&mut self, id: &RunId) {
        self.run = id.to_string();
    }

    /// Returns the text that is ready to be written. The caller clears it.
    pub fn lines(&mut self) -> &mut String {
        self.inner_failure = None;
        for request in self.started.as_mut().map(std::mem::take).unwrap_or_default() {
            self.lines.line("▸", Color::Cyan, Name::of(&self.program, &request));
        }
        &mut self.lines.text
    }

    /// Returns the `use` step whose one line stands for this step.
    fn folded_into(&self, step: StepId) -> Option<StepId> {
        used_by(&self.program, step).filter(|_| !self.view.verbose)
    }

    fn is_hidden_script(&self, request: &Request) -> bool {
        !self.view.verbose && is_plumbing(&self.program, request)
    }

    fn on_started(&mut self, at: Time, request: &Arc<Request>) {
        let user = self.folded_into(request.step);
        if let Some(user) = user {
            self.used_plans.tally(&self.program, user, request).since.get_or_insert(at);
        }
        let is_shown = match &request.action {
            // Without a dashboard, these lines are all that shows the agents of a used plan at work.
            Action::Call(_) => true,
            Action::Command(_) => user.is_none() && !self.is_hidden_script(request),
            Action::Wait(_) if user.is_none() => {
                let visit = request.address.without_operation().first_attempt();
                let name = Name::new(&self.program, request.step, visit, request.label.as_deref());
                return match self.program.steps[request.step.index()].title {
                    Some(_) => self.lines.info(name),
                    None => self.lines.info(format_args!("{name}: {}", request_text(request))),
                };
            }
            _ => false,
        };
        if let Some(started) = self.started.as_mut().filter(|_| is_shown) {
            started.push_back(request.clone());
        }
    }

    fn on_finished(&mut self, request: &Arc<Request>, finish: &Finish) {
        if let Some(started) = &mut self.started
            && let Some(index) = started.iter().position(|other| Arc::ptr_eq(other, request))
        {
            started.remove(index);
        }
        let user = self.folded_into(request.step);
        if let Some(user) = user {
            self.used_plans.tally(&self.program, user, request).add(request, finish);
        }
        let is_hidden = user.is_some() || self.is_hidden_script(request);
        match (&finish.reused, &finish.outcome) {
            (None, outcome) if user.is_some() && is_failure(request, outcome) => {
                self.inner_failure = Some((request.step, self.lines.text.len()));
                self.show_outcome(request, finish);
            }
            (None, outcome @ (Outcome::Reply(_) | Outcome::Exit(_) | Outcome::Done(_)))
                if is_hidden && !is_failure(request, outcome) => {}
            (None, _) => self.show_outcome(request, finish),
            (Some(_), outcome) if is_hidden || matches!(outcome, Outcome::Done(_)) => {}
            (Some(_), _) => self.lines.info(format_args!("{} is reused", Name::of(&self.program, request))),
        }
    }

    fn show_outcome(&mut self, request: &Request, finish: &Finish) {
        let program = self.program.clone();
        let name = Name::of(&program, request);
        match (&finish.outcome, &request.action) {
            (Outcome::Reply(reply), _) => {
                match &reply.validation {
                    Some(Validation::Invalid(violations)) => {
                        self.show_end(&name, finish, Some(&format!("misses its schema: {}", violations.join("; "))))
                    }
                    _ => self.show_end(&name, finish, None),
                }
                self.excerpt(request, &reply.text, false);
            }
            (Outcome::Exit(exit), _) => {
                let failure = is_failure(request, &finish.outcome).then(|| exit.why_not_passed());
                self.show_end(&name, finish, failure.as_deref());
                self.excerpt(request, exit.output(), true);
            }
            (Outcome::Failed(message), _) => self.show_end(&name, finish, Some(message)),
            (Outcome::Answer(answer), _) => {
                self.lines.info(format_args!("{name}: {}", answer.action.as_deref().unwrap_or("timed out")));
            }
            (Outcome::Cut(_), _) => self.lines.info(format_args!("{name} did not finish{}", UsageSuffix(finish.usage))),
            (Outcome::Deferred, _) => self.lines.info(format_args!("{name} waits for an answer")),
            (Outcome::Done(_), Action::Merge { .. }) => self.show_end(&name, finish, None),
            (Outcome::Done(path), Action::Save { .. } | Action::Write(_)) => {
                self.lines.info(format_args!("{name}: {path}"))
            }
            (Outcome::Done(_), _) => {}
        }
    }

    fn show_end(&mut self, name: &Name<'_>, finish: &Finish, failure: Option<&str>) {
        let (time, used) = (HumanDuration(Duration::from_millis(finish.millis)), UsageSuffix(finish.usage));
        let tools = finish.call.as_ref().filter(|call| call.tools > 0);
        let tools = tools.map(|call| format!(" · {}", counted(call.tools, "tool use"))).unwrap_or_default();
        match failure {
            None if finish.usage.cached > 0 => self.lines.line("✓", Color::Green, format_args!("{name}  cached")),
            None => self.lines.line("✓", Color::Green, format_args!("{name}  {time}{used}{tools}")),
            Some(failure) => {
                self.lines.line(
                    "✗",
                    Color::Red,
                    format_args!("{name}  {time}{used}{tools} · {}", shortened(failure, 600)),
                );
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
        quote(&mut self.lines.text, part);
        if part.len() < text.len() {
            let step = for_shell(&printable(request.address.as_str()));
            let _ = writeln!(self.lines.text, "  … `planc show {} --step {step}` has all of it", self.run);
        }
    }

    fn notice(&mut self, at: Time, notice: &Notice) {
        let (program, value) = (self.program.clone(), &notice.value);
        let (step, name) = (&program.steps[notice.step.index()], || Name::of_notice(&program, notice));
        match &notice.note {
            Note::BlockFinished if step.used_plan.is_some() && !self.view.verbose => {
                let tally = self.used_plans.take(&notice.address);
                self.used_plan_ended(name(), at, &tally);
            }
            Note::TryDiscarded => {
                let reason = value.to_string();
                let reason = shortened(reason.lines().next().unwrap_or_default(), 200);
                self.lines.info(format_args!("{} starts again: {reason}", name()));
            }
            Note::Route { to } => self.lines.info(format_args!("route: {} → {to}", name())),
            Note::Pass { of } => self.lines.info(format_args!("{}: iteration {value} of at most {of}", name())),
            Note::Branch { matched: true } => self.lines.info(format_args!("{}: the condition holds", name())),
            Note::Branch { matched: false } => self.lines.info(format_args!("{}: the condition does not hold", name())),
            // The other steps of a built-in plan only steer it.
            Note::Guard { held: false } if self.view.verbose || !step.is_built_in || self.has_work(notice.step) => {
                self.lines.info(format_args!("{} is skipped", name()))
            }
            Note::Skipped => self.lines.info(format_args!("{} is skipped, because the run has stopped", name())),
            Note::Finally => self.lines.info(format_args!("{} runs, with the status {value}", name())),
            Note::FailureIgnored => self.lines.info(format_args!("{} failed, and the plan continues", name())),
            Note::FanOut { done: 0, of } => self.lines.info(format_args!("{}: {of} in parallel", name())),
            _ => {}
        }
    }

    /// Returns whether a step itself calls an agent or runs a command.
    fn has_work(&self, step: StepId) -> bool {
        let mut own = self.program.code.iter().zip(&self.program.origins).filter(|(_, origin)| origin.step == step);
        own.any(|(instruction, _)| matches!(instruction, Instruction::Call(_) | Instruction::Command(_)))
    }

    fn used_plan_ended(&mut self, name: Name<'_>, at: Time, tally: &Tally) {
        if tally.has_reused && !tally.has_run {
            return self.lines.info(format_args!("{name} is reused"));
        }
        let (time, used) = (HumanDuration(at.since(tally.since.unwrap_or(at))), UsageSuffix(tally.usage));
        let calls = if tally.calls > 0 { format!(" · {}", counted(tally.calls, "call")) } else { String::new() };
        self.lines.line("✓", Color::Green, format_args!("{name}  {time}{calls}{used}"));
    }

    /// Shows the warnings, which `--quiet` does not suppress.
    fn warnings(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Notice(notice @ Notice { note: Note::Warning, value, .. }) => {
                self.lines.warn(format_args!("{}: {value}", Name::of_notice(&self.program, notice)))
            }
            RunEvent::Notice(notice @ Notice { note: Note::LoopExhausted, .. }) => {
                let name = Name::of_notice(&self.program, notice);
                self.lines.warn(format_args!("`{name}` used up its iterations before its condition held"));
            }
            RunEvent::Finished(request, Finish { call: Some(call), reused: None, .. }) => {
                for denial in &call.denied {
                    self.lines.warn(format_args!("{}: {denial}", Name::of(&self.program, request)));
                }
            }
            RunEvent::Live(LiveMessage::Warning(warning)) => self.lines.warn(warning),
            _ => {}
        }
    }
}

impl Observer for Progress {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        let inner_failure = self.inner_failure.take();
        match event {
            _ if self.view.quiet => {}
            RunEvent::Started(request) => self.on_started(at, request),
            RunEvent::Finished(request, finish) => self.on_finished(request, finish),
            RunEvent::Notice(notice) if self.folded_into(notice.step).is_none() => self.notice(at, notice),
            RunEvent::Notice(Notice { note: Note::StepFinished | Note::FailureIgnored, step, .. }) => {
                // The used plan has dealt with the failure itself.
                if let Some((_, start)) = inner_failure.filter(|(failed, _)| failed == step) {
                    self.lines.text.truncate(start);
                }
            }
            RunEvent::Halted(why) => self.lines.info(format_args!("{why}: no more requests will start")),
            RunEvent::Live(LiveMessage::Info(info)) => self.lines.info(info),
            _ => {}
        }
        let length = self.lines.text.len();
        self.warnings(event);
        self.inner_failure.take_if(|_| self.lines.text.len() > length);
    }
}
