//! Describes how a fiber ended.

use crate::{Cause, CauseKind, Status, Value};

#[derive(Clone, Debug)]
pub(super) struct Ending {
    pub status: Status,
    pub output: Value,
    pub cause: Option<Cause>,
    /// Whether a step has failed because of an outcome that came from an earlier run.
    pub is_reused_failure: bool,
}

impl Ending {
    pub fn returned(output: Value) -> Self {
        Self { status: Status::Done, output, cause: None, is_reused_failure: false }
    }

    pub fn failed(cause: Cause) -> Self {
        Self { status: Status::Failed, output: Value::Null, cause: Some(cause), is_reused_failure: false }
    }

    /// Returns whether a plan may continue after this failure. It may not after an evaluation error or a stop.
    pub fn is_recoverable(&self) -> bool {
        matches!(self.cause, Some(Cause { kind: CauseKind::Step | CauseKind::Bound, .. }))
    }

    pub fn is_stop(&self) -> bool {
        matches!(self.cause, Some(Cause { kind: CauseKind::Stop, .. }))
    }

    pub fn message(&self) -> Value {
        self.cause.as_ref().map(|cause| cause.message.clone()).into()
    }
}

/// The message with which a call of a `finally` fails if the run has stopped before it could start.
pub(super) const SKIPPED_CALL: &str = "the call was skipped, because the run has stopped";
