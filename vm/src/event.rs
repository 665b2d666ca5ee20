//! Events, which are the input of the machine. A journal is a list of them.

use serde::{Deserialize, Serialize};

use crate::{Action, Address, Fields, Limits, Money, Text, Usage, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Starts the run. `args` is a record that already includes the defaults.
    Start { input: Text, args: Value, limits: Limits },
    /// Reports the outcome of an open request.
    Outcome { address: Address, outcome: Outcome, usage: Usage },
    /// Stops starting requests. The run ends once every open request has had an outcome, and each `finally` has run.
    Halt(Halt),
    /// Keeps each `finally` of a halted run from starting or continuing. A resume finishes one that has begun.
    Kill,
    /// Continues after a crash or an end. Each request without a final outcome is made again under the same address,
    /// and a failure that ended the run is tried again under a new one. A run in which every call failed starts over.
    /// A run that is done or blocked ends as it did before.
    Resume { limits: Limits },
}

/// The result of a request. Every outcome is final except for the last two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Reply(Reply),
    Exit(Exit),
    Answer(Answer),
    Done(Value),
    /// The step failed, and the plan decides what happens next.
    Failed(Text),
    /// The request was not completed. The run halts, and a resume makes the request again.
    Cut(Halt),
    /// Nobody is there to answer. The rest of the run continues and then waits, and a resume asks again.
    Deferred,
}

impl Outcome {
    /// Returns whether this is a possible outcome of the action.
    pub(crate) fn answers(&self, action: &Action) -> bool {
        match (self, action) {
            (Self::Failed(_) | Self::Cut(_), _) => true,
            (Self::Reply(reply), Action::Call(call)) => reply.validation.is_some() == call.settings.schema.is_some(),
            (Self::Exit(_), Action::Command(_)) | (Self::Deferred, Action::Ask(_) | Action::Command(_)) => true,
            (Self::Answer(Answer { action, .. }), Action::Ask(question)) => {
                action.as_ref().is_none_or(|action| question.choices.iter().any(|choice| choice.label == *action))
            }
            (Self::Done(_), action) => action.operation().is_some(),
            _ => false,
        }
    }
}

/// The reply of an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The text is trimmed and is not empty.
    pub text: Text,
    /// This is present if the call has a schema.
    #[serde(rename = "verdict", default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validation>,
    /// The back end's name for the agent session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Text>,
    /// The numbers of the to-do rows that the reply [reports as done](crate::reply::claimed_rows).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claimed: Option<Vec<u64>>,
}

/// The result of validating a text against a schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    /// The text contains this JSON, which matches the schema.
    #[serde(rename = "fits")]
    Valid(Value),
    /// The text has these violations.
    #[serde(rename = "misses")]
    Invalid(Vec<Text>),
}

/// How a command ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    /// This is `None` if a signal or the timeout ended the command.
    pub code: Option<i32>,
    pub stdout: Text,
    /// The text of both streams, if there was anything on stderr.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Text>,
    /// This is present if the command has a schema.
    #[serde(rename = "verdict", default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validation>,
}

/// A person's answer to a question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The label of a choice, or `None` if the question timed out.
    pub action: Option<Text>,
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub fields: Fields,
}

/// Why a run stopped before its end. The run can be resumed in every case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    #[error("{spent} is spent, and `max_cost` is {limit}")]
    Budget { spent: Money, limit: Money },
    #[error("going on would take {needed} agent starts in all, and `max_agents` is {limit}")]
    Agents { needed: u64, limit: u64 },
    #[error(
        "the cost of `{call}` is unknown, so `max_cost` cannot be enforced; add its model to `[prices]` in the \
         configuration, have an agent command write to `PLANC_USAGE`, or pass `--max-cost none`"
    )]
    UnknownCost { call: Address },
    #[error("the run's `timeout` of {secs} s has passed")]
    Timeout { secs: u64 },
    /// A rate limit or an outage lasted longer than the run may wait.
    #[error("{0}")]
    Unavailable(Text),
    /// The environment is not set up: for example, a program is missing or a model is unknown.
    #[error("{0}")]
    Setup(Text),
    #[error("stopped on request")]
    Requested,
    #[error("interrupted")]
    Interrupted,
}
