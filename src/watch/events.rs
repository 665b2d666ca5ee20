//! `--format jsonl`. Everything in it comes from the journal, so a replay prints the same.

use planc_runtime::{Happening, Observer, RunResult, Time, question_of};
use planc_vm::{Field, Note, Outcome, Text, Value, Verified};
use serde::Serialize;

use super::Conclusion;
use crate::exit::Trouble;
use crate::output;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event<'a> {
    /// A step has its value.
    Assistant {
        step: &'a str,
        content: &'a str,
        address: &'a str,
    },
    Route {
        from: &'a str,
        to: &'a str,
    },
    Failure {
        step: &'a str,
        address: &'a str,
        message: &'a str,
    },
    /// Nobody was there to answer.
    Question {
        step: &'a str,
        address: &'a str,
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

pub struct Events {
    program: Verified,
    pending: Vec<u8>,
    trouble: Option<Trouble>,
}

impl Events {
    pub fn new(program: &Verified) -> Self {
        Self { program: program.clone(), pending: Vec::new(), trouble: None }
    }

    fn add(&mut self, event: &Event<'_>) {
        // Writing these types to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.pending, event);
        self.pending.push(b'\n');
    }

    /// A failure to write does not stop the run, whose result is kept anyway.
    pub fn flush(&mut self) {
        if !self.pending.is_empty() && self.trouble.is_none() {
            self.trouble = output::untrusted(&String::from_utf8_lossy(&self.pending)).err();
        }
        self.pending.clear();
    }

    pub fn conclude(mut self, conclusion: &Conclusion<'_>) -> Result<(), Trouble> {
        let (result, usage) =
            (RunResult::new(conclusion.id, conclusion.end, conclusion.simulated), conclusion.end.totals.usage);
        let (session_cost, input_tokens, output_tokens) = (result.cost, usage.input_tokens, usage.output_tokens);
        self.add(&Event::Result(result));
        self.add(&Event::Cost { session_cost, session_tokens: usage.tokens(), input_tokens, output_tokens });
        self.flush();
        self.trouble.map_or(Ok(()), Err)
    }
}

impl Observer for Events {
    fn see(&mut self, _: Time, happening: Happening<'_>) {
        let program = self.program.clone();
        let name = |step: planc_vm::StepId| &*program.steps[step.index()].name;
        match happening {
            Happening::Notice(notice) => match &notice.note {
                Note::Finished => {
                    let content = notice.value.as_text().cloned().unwrap_or_else(|| Value::json(&notice.value).into());
                    self.add(&Event::Assistant {
                        step: name(notice.step),
                        content: &content,
                        address: &notice.address,
                    });
                }
                Note::Route { to } => self.add(&Event::Route { from: &notice.address, to }),
                _ => {}
            },
            Happening::Finished(request, finish) => {
                let (step, address) = (name(request.step), &*request.address);
                match &finish.outcome {
                    Outcome::Failed(message) => self.add(&Event::Failure { step, address, message }),
                    Outcome::Deferred => {
                        let question = question_of(request);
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
