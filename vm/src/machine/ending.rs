//! Describes how a fiber ended.

use crate::{Cause, CauseKind, Status, Value};

#[derive(Clone, Debug)]
pub(super) struct Ending {
    pub status: Status,
    pub output: Value,
    pub cause: Option<Cause>,
}

impl Ending {
    pub fn returned(output: Value) -> Self {
        Self { status: Status::Done, output, cause: None }
    }

    pub fn failed(cause: Cause) -> Self {
        Self { status: Status::Failed, output: Value::Null, cause: Some(cause) }
    }

    /// Returns whether a plan may continue after this failure. It may not after an evaluation error or a stop.
    pub fn is_recoverable(&self) -> bool {
        matches!(self.cause, Some(Cause { kind: CauseKind::Step | CauseKind::Bound, .. }))
    }

    pub fn is_stop(&self) -> bool {
        matches!(self.cause, Some(Cause { kind: CauseKind::Stop, .. }))
    }

    /// Returns whether a step has failed because of an outcome that came from an earlier run.
    pub fn is_reused_failure(&self) -> bool {
        matches!(self.cause, Some(Cause { kind: CauseKind::Step, is_reused: true, .. }))
    }

    pub fn message(&self) -> Value {
        self.cause.as_ref().map(|cause| cause.message.clone()).into()
    }
}
