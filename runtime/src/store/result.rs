//! The machine-readable result of a run.

use std::num::NonZeroU64;

use planc_vm::{Absorbed, Address, End, Status, Totals, Value};
use serde::Serialize;

use crate::run_id::RunId;

/// The content of `result.json`, and of the `result` event of `--format jsonl`.
#[derive(Debug, Serialize)]
pub struct RunResult<'a> {
    pub status: &'static str,
    pub run: &'a RunId,
    pub output: &'a Value,
    pub calls: u64,
    /// The total in dollars of the calls whose cost is known.
    pub cost: f64,
    pub unpriced_calls: u64,
    pub failed_calls: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_calls: Option<NonZeroU64>,
    #[serde(flatten)]
    pub absorbed: &'a Absorbed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "<[Address]>::is_empty")]
    pub waiting: &'a [Address],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub simulated: bool,
}

impl<'a> RunResult<'a> {
    pub fn new(run: &'a RunId, end: &'a End, simulated: bool) -> Self {
        let (reason, waiting) = match &end.status {
            Status::Stopped(halt) => (Some(halt.to_string()), &[][..]),
            Status::Waiting(addresses) => (None, &addresses[..]),
            _ => (end.cause.as_ref().map(|cause| cause.message.to_string()), &[][..]),
        };
        let Totals { usage, calls, unpriced: unpriced_calls, failed: failed_calls, .. } = end.totals;
        let (status, output, cost) = (end.status.word(), &end.output, usage.cost.unwrap_or_default().dollars());
        let (absorbed, cached_calls) = (&end.absorbed, NonZeroU64::new(usage.cached));
        Self {
            status,
            run,
            output,
            calls,
            cost,
            unpriced_calls,
            failed_calls,
            cached_calls,
            absorbed,
            reason,
            waiting,
            simulated,
        }
    }
}
