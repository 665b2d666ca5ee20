//! Executes a `wait` step, or the pause before a retry.

use std::time::Duration;

use planc_vm::{Halt, Outcome, Request, Value};

use super::executor::LiveExecutor;
use crate::{RunHandle, Time};

impl LiveExecutor<'_> {
    /// The time counts from the first start of the request, so a resume waits only for what is left.
    pub(super) async fn wait(&self, request: &Request, time: Duration, handle: &RunHandle) -> Outcome {
        let now = Time::now();
        let waited = now.since(self.state.first_started(request).unwrap_or(now));
        tokio::select! {
            biased;
            () = tokio::time::sleep(time.saturating_sub(waited)) => Outcome::Done(Value::Null),
            () = handle.halted() => Outcome::Cut(Halt::Requested),
        }
    }
}
