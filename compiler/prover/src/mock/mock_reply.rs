//! Converts between a scripted reply and the outcome of a request.

use std::time::Duration;

use planc_vm::reply::{SchemaValidator, claimed_rows};
use planc_vm::{
    Action, Address, Answer, Call, Command, Exit, Fields, Money, Outcome, Question, Reply, Request, Text, Usage, Value,
};

use super::trace::Response;

/// A reply as a test file describes it. It can answer any kind of request, and the default reply is a success.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MockReply {
    /// An agent's reply, a command's stdout, a diff, or the action that answers a question.
    pub text: Option<Text>,
    /// A value that is written as JSON, on a line before any `text`.
    pub json: Option<Value>,
    /// A command's combined stdout and stderr, if that differs from its stdout.
    pub output: Option<Text>,
    /// The message with which the request fails.
    pub error: Option<Text>,
    pub exit_code: Option<i32>,
    /// The option that answers a question.
    pub action: Option<Text>,
    /// The fields of an answer, or the values of host facts.
    pub fields: Fields,
    pub timed_out: bool,
    /// Whether a question stays unanswered, so that the run waits.
    pub unanswered: bool,
    pub cost: Option<Money>,
    /// How long the request takes, in virtual time.
    pub time: Duration,
}

/// The reason why a script cannot answer a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptError {
    #[error("`{address}` has no reply; add one under `{step}` or `\"*\"`")]
    NoReply { address: Address, step: Text },
    #[error("`{address}` cannot be answered with `{action}`; it offers {offered}")]
    Action { address: Address, action: Text, offered: String },
    #[error("`{address}` has no field `{field}` that takes `{value}`")]
    Field { address: Address, field: Text, value: String },
    #[error("the plan that `{address}` uses cannot give this result: {violations}")]
    Result { address: Address, violations: String },
}

const DEFAULT_DIFF: &str = "diff --git a/file b/file\n--- a/file\n+++ b/file\n@@ -1 +1 @@\n-before\n+after\n";

impl From<&str> for MockReply {
    fn from(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }
}

impl MockReply {
    /// Builds the response to a request. Whatever this reply does not specify gets a successful default.
    pub fn to_response(&self, request: &Request, validator: &SchemaValidator) -> Result<Response, ScriptError> {
        let limit = timeout(&request.action).map(Duration::from_secs);
        let times_out = self.timed_out || limit.is_some_and(|limit| self.time > limit);
        let outcome = match (&request.action, &self.error) {
            (Action::Command(_), _) if times_out => Outcome::Exit(Exit { stdout: self.printed(), ..Exit::default() }),
            (Action::Ask(_), _) if self.unanswered => Outcome::Deferred,
            (Action::Ask(_), _) if times_out => Outcome::Answer(Answer::default()),
            _ if times_out => Outcome::Failed("it timed out".into()),
            (_, Some(error)) => Outcome::Failed(error.clone()),
            (Action::Call(call), _) => self.reply(call, validator),
            (Action::Command(command), _) => Outcome::Exit(self.exit(command, validator)),
            (Action::Ask(question), _) => Outcome::Answer(self.answer(&request.address, question)?),
            (Action::Write(write), _) => match write.check(&write.path) {
                Ok(()) => Outcome::Done(write.path.clone().into()),
                Err(refusal) => Outcome::Failed(write.failure(&refusal)),
            },
            (operation, _) => Outcome::Done(self.operation_result(operation)),
        };
        let cost = self.cost.or(matches!(request.action, Action::Call(_)).then(Money::default));
        let time = match request.action {
            Action::Wait(time) => time,
            _ => self.time.min(limit.unwrap_or(Duration::MAX)),
        };
        Ok(Response { outcome, usage: Usage { cost, ..Usage::default() }, time })
    }

    /// Returns the reply that reproduces an outcome, or `None` if the request was interrupted.
    pub fn from_outcome(outcome: &Outcome, usage: Usage) -> Option<Self> {
        let base = Self { cost: usage.cost.filter(|cost| cost.0 > 0), ..Self::default() };
        Some(match outcome {
            Outcome::Reply(reply) => Self { text: Some(reply.text.clone()), ..base },
            Outcome::Exit(Exit { code, stdout, output, .. }) => {
                let (text, output) = (Some(stdout.clone()), output.clone());
                Self { text, output, exit_code: code.filter(|code| *code != 0), timed_out: code.is_none(), ..base }
            }
            Outcome::Answer(Answer { action, fields }) => {
                Self { action: action.clone(), fields: fields.clone(), timed_out: action.is_none(), ..base }
            }
            Outcome::Done(Value::Record(fields)) => Self { fields: Fields::clone(fields), ..base },
            Outcome::Done(value) => Self { text: value.as_text().cloned(), ..base },
            Outcome::Failed(error) => Self { error: Some(error.clone()), ..base },
            Outcome::Deferred => Self { unanswered: true, ..base },
            Outcome::Cut(_) => return None,
        })
    }

    fn printed(&self) -> Text {
        match (&self.json, &self.text) {
            (Some(json), Some(text)) => format!("{}\n{text}", json.json()).into(),
            (Some(json), None) => json.json().into(),
            (None, text) => text.clone().unwrap_or_default(),
        }
    }

    fn has_no_text(&self) -> bool {
        self.text.is_none() && self.json.is_none()
    }

    fn reply(&self, call: &Call, validator: &SchemaValidator) -> Outcome {
        if let Some(code) = self.exit_code.filter(|code| *code != 0) {
            return Outcome::Failed(format!("the agent exited with {code}").into());
        }
        let printed = if self.has_no_text() { "ok".into() } else { self.printed() };
        let text = if printed.trim().len() == printed.len() { printed } else { printed.trim().into() };
        if text.is_empty() {
            return Outcome::Failed("the reply is empty".into());
        }
        let verdict = call.settings.schema.as_ref().map(|schema| validator.validate(schema, &text));
        Outcome::Reply(Reply { claimed: claimed_rows(call, &text), text, validation: verdict, session: None })
    }

    fn exit(&self, command: &Command, validator: &SchemaValidator) -> Exit {
        let (code, settings) = (self.exit_code.unwrap_or(0), &command.settings);
        let stdout =
            settings.expect.clone().filter(|_| code == 0 && self.has_no_text()).unwrap_or_else(|| self.printed());
        let verdict = settings.schema.as_ref().map(|schema| validator.validate_output(schema, &stdout));
        Exit { code: Some(code), stdout, output: self.output.clone(), validation: verdict }
    }

    fn answer(&self, address: &Address, question: &Question) -> Result<Answer, ScriptError> {
        let labels = || question.choices.iter().map(|choice| &choice.label);
        let action = match self.action.as_ref().or(self.text.as_ref()) {
            None => labels().next(),
            Some(action) => {
                let ignoring_case = || labels().find(|label| label.to_lowercase() == action.trim().to_lowercase());
                Some(labels().find(|label| *label == action).or_else(ignoring_case).ok_or_else(|| {
                    let offered = labels().map(|label| format!("`{label}`")).collect::<Vec<_>>().join(", ");
                    ScriptError::Action { address: address.clone(), action: action.clone(), offered }
                })?)
            }
        };
        Ok(Answer { action: action.cloned(), fields: self.answer_fields(address, question)? })
    }

    fn answer_fields(&self, address: &Address, question: &Question) -> Result<Fields, ScriptError> {
        let declared = &question.settings.fields;
        let first = |options: &[Text]| Value::from(options.first().cloned().unwrap_or_default());
        let mut fields: Fields = declared.iter().map(|field| (field.name.clone(), first(&field.options))).collect();
        for (name, value) in &self.fields {
            let value = value.to_string();
            let accepts = |options: &[Text]| options.is_empty() || options.iter().any(|option| **option == value);
            if !declared.iter().any(|field| field.name == *name && accepts(&field.options)) {
                return Err(ScriptError::Field { address: address.clone(), field: name.clone(), value });
            }
            fields.insert(name.clone(), value.into());
        }
        Ok(fields)
    }

    fn operation_result(&self, operation: &Action) -> Value {
        match (operation, &self.text) {
            (Action::Facts { names, role }, _) => Value::record(names.iter().map(|name| {
                (name.clone(), self.fields.get(name).cloned().unwrap_or_else(|| default_fact(name, role).into()))
            })),
            (Action::Diff | Action::Keep | Action::Save { .. }, Some(text)) => text.clone().into(),
            (Action::Diff, None) => DEFAULT_DIFF.into(),
            (Action::Save { folder, stem, .. }, None) => format!("{}/{stem}.md", folder.trim_end_matches('/')).into(),
            _ => Value::Null,
        }
    }
}

fn timeout(action: &Action) -> Option<u64> {
    match action {
        Action::Call(call) => call.settings.timeout_secs,
        Action::Command(command) => command.settings.timeout_secs,
        Action::Ask(question) => question.settings.timeout_secs,
        _ => None,
    }
}

/// Returns a placeholder for a host fact, so that a transcript is the same on every machine and every day.
fn default_fact(name: &str, role: &str) -> String {
    if name == "ROLE" { role.into() } else { format!("<{name}>") }
}
