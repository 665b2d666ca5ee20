//! Implements `--format jsonl`. Every event comes from the journal, so a replay prints the same output.

use std::collections::HashSet;

use planc_runtime::{Observer, RunEvent, RunId, RunResult, Time, question_for};
use planc_vm::{Address, Field, Instruction, Note, Notice, Outcome, StepId, Text, Verified};
use serde::Serialize;

use super::final_report::FinalReport;
use crate::exit::CliError;
use crate::output;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event<'a> {
    /// A step has its value.
    Assistant(StepValue<'a>),
    /// One copy of a step has its value. Octomind's consumers expect a single `assistant` for all copies, which
    /// follows.
    Copy(StepValue<'a>),
    Route {
        from: &'a Address,
        to: &'a str,
    },
    /// A reply has come from the cache. `run` is the run that paid for it.
    Cached {
        step: &'a str,
        address: &'a Address,
        run: &'a RunId,
    },
    Failure {
        step: &'a str,
        address: &'a Address,
        message: &'a str,
    },
    /// A question is waiting because nobody could answer it.
    Question {
        step: &'a str,
        address: &'a Address,
        prompt: &'a str,
        actions: Vec<&'a Text>,
        fields: &'a [Field],
    },
    Result(RunResult<'a>),
    Cost {
        session_cost: f64,
        session_tokens: u64,
        input_tokens: u64,
        output_tokens: u64,
    },
}

#[derive(Serialize)]
struct StepValue<'a> {
    step: &'a str,
    content: Text,
    address: &'a Address,
}

impl<'a> StepValue<'a> {
    fn by(step: &'a str, notice: &'a Notice) -> Self {
        let content = notice.value.as_text().cloned().unwrap_or_else(|| notice.value.json().into());
        Self { step, content, address: &notice.address }
    }
}

pub struct Events {
    program: Verified,
    /// The steps that run as copies, each with its block.
    joined: HashSet<(Option<StepId>, Text)>,
    pending: Vec<u8>,
    error: Option<CliError>,
}

impl Events {
    pub fn new(program: &Verified) -> Self {
        let joined = program.code.iter().zip(&program.origins).filter_map(|(instruction, origin)| match instruction {
            Instruction::Note { note: Note::Joined { member }, .. } => Some((Some(origin.step), member.clone())),
            _ => None,
        });
        Self { program: program.clone(), joined: joined.collect(), pending: Vec::new(), error: None }
    }

    fn add(&mut self, event: &Event<'_>) {
        // Writing these types to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.pending, event);
        self.pending.push(b'\n');
    }

    /// Writes the pending events. A write error does not stop the run, whose result is stored anyway.
    pub fn flush(&mut self) {
        if !self.pending.is_empty() && self.error.is_none() {
            self.error = output::json(&String::from_utf8_lossy(&self.pending)).err();
        }
        self.pending.clear();
    }

    pub fn finish(mut self, report: &FinalReport<'_>) -> Result<(), CliError> {
        let (result, usage) = (
            RunResult::new(&report.outcome.id, &report.outcome.end, report.outcome.simulated),
            report.outcome.end.totals.usage,
        );
        let (session_cost, input_tokens, output_tokens) = (result.cost, usage.input_tokens, usage.output_tokens);
        self.add(&Event::Result(result));
        self.add(&Event::Cost { session_cost, session_tokens: usage.tokens(), input_tokens, output_tokens });
        self.flush();
        self.error.map_or(Ok(()), Err)
    }
}

impl Observer for Events {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        let program = self.program.clone();
        let name = |step: StepId| &*program.steps[step.index()].name;
        match event {
            RunEvent::Notice(notice) => match &notice.note {
                Note::StepFinished => {
                    let step = &program.steps[notice.step.index()];
                    let is_copy = self.joined.contains(&(step.parent, step.name.clone()));
                    let said = StepValue::by(&step.name, notice);
                    self.add(&if is_copy { Event::Copy(said) } else { Event::Assistant(said) });
                }
                Note::Joined { member } => self.add(&Event::Assistant(StepValue::by(member, notice))),
                Note::Route { to } => self.add(&Event::Route { from: &notice.address, to }),
                _ => {}
            },
            RunEvent::Finished(request, finish) => {
                let (step, address) = (name(request.step), &request.address);
                if let Some(run) = finish.call.as_ref().and_then(|call| call.cached_from.as_ref()) {
                    self.add(&Event::Cached { step, address, run });
                }
                match &finish.outcome {
                    Outcome::Failed(message) => self.add(&Event::Failure { step, address, message }),
                    Outcome::Deferred => {
                        let question = question_for(request);
                        let actions = question.choices.iter().map(|choice| &choice.label).collect();
                        let (prompt, fields) = (&*question.prompt, &question.settings.fields[..]);
                        self.add(&Event::Question { step, address, prompt, actions, fields });
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
