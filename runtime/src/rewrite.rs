//! Applies a change to every text in the data that enters or leaves a run.

use std::borrow::Cow;
use std::sync::Arc;

use planc_vm::{Fields, Halt, Outcome, Text, Validation, Value};

use crate::input::CheckedInput;
use crate::journal::{CallDetails, Finish, SentPrompt};
use crate::observer::LiveMessage;

/// A function that borrows its argument if it leaves it unchanged.
type Change<'a> = dyn Fn(&str) -> Cow<'_, str> + 'a;

pub(crate) trait Rewrite {
    fn rewrite(&mut self, change: &Change<'_>);
}

impl Rewrite for Text {
    fn rewrite(&mut self, change: &Change<'_>) {
        if let Cow::Owned(changed) = change(self) {
            *self = changed.into();
        }
    }
}

impl<T: Rewrite> Rewrite for Option<T> {
    fn rewrite(&mut self, change: &Change<'_>) {
        if let Some(inner) = self {
            inner.rewrite(change);
        }
    }
}

impl<T: Rewrite> Rewrite for [T] {
    fn rewrite(&mut self, change: &Change<'_>) {
        for item in self {
            item.rewrite(change);
        }
    }
}

impl Rewrite for Fields {
    fn rewrite(&mut self, change: &Change<'_>) {
        for (mut key, mut value) in std::mem::take(self) {
            key.rewrite(change);
            value.rewrite(change);
            self.insert(key, value);
        }
    }
}

impl Rewrite for Value {
    fn rewrite(&mut self, change: &Change<'_>) {
        match self {
            Self::Null | Self::Bool(_) => {}
            Self::Number(number) => {
                if let Cow::Owned(changed) = change(&number.to_string()) {
                    *self = changed.into();
                }
            }
            Self::Text(text) => text.rewrite(change),
            Self::List(items) => Arc::make_mut(items).rewrite(change),
            Self::Record(fields) => Arc::make_mut(fields).rewrite(change),
            Self::Annotated(annotated) => {
                let annotated = Arc::make_mut(annotated);
                annotated.data.rewrite(change);
                annotated.text.rewrite(change);
                annotated.fields.rewrite(change);
            }
        }
    }
}

impl Rewrite for Validation {
    fn rewrite(&mut self, change: &Change<'_>) {
        match self {
            Self::Valid(value) => value.rewrite(change),
            Self::Invalid(violations) => violations.rewrite(change),
        }
    }
}

impl Rewrite for Outcome {
    fn rewrite(&mut self, change: &Change<'_>) {
        match self {
            Self::Reply(reply) => {
                reply.text.rewrite(change);
                reply.validation.rewrite(change);
            }
            Self::Exit(exit) => {
                // The machine parses `stdout` as JSON, in which an escape such as `\u003c` hides text from the change.
                let may_hide_text = exit.validation.is_none() && exit.stdout.contains("\\u");
                let parse = |stdout: &str| may_hide_text.then(|| serde_json::from_str::<Value>(stdout).ok()).flatten();
                let mut json = parse(&exit.stdout);
                json.rewrite(change);
                exit.stdout.rewrite(change);
                exit.output.rewrite(change);
                exit.validation.rewrite(change);
                if json != parse(&exit.stdout) {
                    exit.validation = json.map(Validation::Valid);
                }
            }
            Self::Answer(answer) => answer.fields.rewrite(change),
            Self::Done(value) => value.rewrite(change),
            Self::Failed(message) | Self::Cut(Halt::Setup(message) | Halt::Unavailable(message)) => {
                message.rewrite(change)
            }
            Self::Cut(_) | Self::Deferred => {}
        }
    }
}

/// A prompt is split into parts only after every change, because what is replaced could span two of them.
impl Rewrite for SentPrompt {
    fn rewrite(&mut self, change: &Change<'_>) {
        match self {
            Self::Whole(text) => text.rewrite(change),
            Self::Parts(_) => debug_assert!(false, "a prompt is rewritten before it is split"),
        }
    }
}

impl Rewrite for Finish {
    fn rewrite(&mut self, change: &Change<'_>) {
        self.outcome.rewrite(change);
        if let Some(CallDetails { denied, sent, .. }) = self.call.as_deref_mut() {
            denied.rewrite(change);
            sent.rewrite(change);
        }
    }
}

impl Rewrite for CheckedInput {
    fn rewrite(&mut self, change: &Change<'_>) {
        self.text.rewrite(change);
        self.args.rewrite(change);
    }
}

impl Rewrite for LiveMessage {
    fn rewrite(&mut self, change: &Change<'_>) {
        let (Self::Tool { tool: text, .. } | Self::Info(text) | Self::Warning(text)) = self;
        if let Cow::Owned(changed) = change(text) {
            *text = changed;
        }
    }
}
