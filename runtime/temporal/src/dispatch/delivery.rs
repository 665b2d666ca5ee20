//! Delivers one call to a worker, using as many activity executions as it takes.
//!
//! The executions of a call are numbered, and a new one starts only after all earlier ones have ended without a final
//! result. The server therefore holds the call's complete history, and a resumed run reads it from the start: it skips
//! the executions that had no final result, accepts a result that never reached the journal, and waits for an execution
//! that is still running.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::PathBuf;

use futures_util::FutureExt;
use planc_backends::{Call, Failure, Response};
use planc_runtime::journal::Cluster;
use planc_runtime::{LiveMessage, RemoteCall};
use planc_vm::{Money, Usage};

use super::trees::{self, Descriptions};
use super::worker_monitor::WorkerMonitor;
use crate::Error;
use crate::server::{ChunkedPayload, Execution, ExecutionOutcome, Route, Server};
use crate::wire::{self, CallInput, CallResult};

/// How many times a call is sent to a worker's own queue before that worker is considered gone. A single attempt could
/// coincide with a server outage.
const DIRECT_ATTEMPTS: u32 = 2;

/// How many workers may die during one call. The call itself may be killing them, for example by exhausting their
/// memory.
const MAX_LOST_WORKERS: u32 = 3;

/// The state that all deliveries of a run share.
pub struct SharedState {
    pub cluster: Cluster,
    descriptions: Descriptions,
    worker_monitor: WorkerMonitor,
    /// The workers that did not respond on their own queues.
    gone: RefCell<HashSet<String>>,
}

impl SharedState {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            descriptions: Descriptions::default(),
            worker_monitor: WorkerMonitor::default(),
            gone: RefCell::default(),
        }
    }
}

pub struct Delivery<'a> {
    shared: &'a SharedState,
    server: &'a Server,
    remote_call: RemoteCall<'a>,
    /// The worker that must get the call, because it has the agent session or has already started the call.
    worker: Option<String>,
    /// The payload that this worker has started. It recognizes the call by the payload's bytes.
    begun: Option<ChunkedPayload>,
    direct_attempts: u32,
    lost_workers: u32,
    /// The usage of the executions that ended without a final result.
    discarded_usage: Usage,
}

/// The state of an execution when this attempt first saw it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstSeen {
    Ended,
    InFlight,
    Started,
}

impl<'a> Delivery<'a> {
    pub fn new(shared: &'a SharedState, server: &'a Server, remote_call: RemoteCall<'a>) -> Self {
        let token = remote_call.call.session.as_ref().and_then(|session| session.token.as_deref());
        let owner = token.and_then(wire::split_token).map(|(worker, _)| worker);
        let worker = owner.filter(|&worker| !shared.gone.borrow().contains(worker)).map(Into::into);
        Self {
            shared,
            server,
            remote_call,
            worker,
            begun: None,
            direct_attempts: 0,
            lost_workers: 0,
            discarded_usage: Usage::default(),
        }
    }

    pub async fn run(mut self) -> Response {
        let mut response = self.settle().await.unwrap_or_else(Response::from);
        response.usage += self.uncounted();
        response
    }

    /// Returns the usage that the run has not counted, from attempts that ended while it was not running.
    fn uncounted(&self) -> Usage {
        let (discarded_usage, counted) = (self.discarded_usage, self.remote_call.counted);
        let cost = discarded_usage.cost.unwrap_or_default().0.saturating_sub(counted.cost.unwrap_or_default().0);
        Usage {
            cost: (cost > 0).then_some(Money(cost)),
            input_tokens: discarded_usage.input_tokens.saturating_sub(counted.input_tokens),
            output_tokens: discarded_usage.output_tokens.saturating_sub(counted.output_tokens),
            ..Usage::default()
        }
    }

    /// Returns the call's budget minus the cost of those attempts.
    fn budget(&self) -> Result<Option<Money>, Failure> {
        let spent = self.uncounted().cost.unwrap_or_default();
        let left = |budget: Money| if budget > spent { Ok(Money(budget.0 - spent.0)) } else { Err(Failure::Budget) };
        self.remote_call.call.budget.map(left).transpose()
    }

    async fn settle(&mut self) -> Result<Response, Failure> {
        let mut number = 0;
        loop {
            number += 1;
            let id = wire::execution_id(self.remote_call.call, number);
            let (first_seen, input, outcome) = match self.server.find(&id).await? {
                Some(Execution { input, outcome: Some(outcome), .. }) => (FirstSeen::Ended, input, outcome),
                Some(Execution { input, .. }) => (FirstSeen::InFlight, input, self.wait(&id).await?),
                None => (FirstSeen::Started, self.start(&id).await?, self.wait(&id).await?),
            };
            match outcome {
                ExecutionOutcome::Completed(result) => {
                    if let Some(response) = self.receive(&id, first_seen, &input, &result).await? {
                        return Ok(response);
                    }
                }
                ExecutionOutcome::HeartbeatTimeout => self.retry_on_same_worker(&id, input).await?,
                ExecutionOutcome::Failed(_) if first_seen == FirstSeen::Ended => {
                    self.retry_on_same_worker(&id, input).await?
                }
                ExecutionOutcome::Failed(why) => return Err(Failure::Setup(why)),
                ExecutionOutcome::Unclaimed => self.on_unclaimed(first_seen)?,
                ExecutionOutcome::Cancelled if first_seen == FirstSeen::Started => return Err(self.cancelled(&id)),
                ExecutionOutcome::Terminated if first_seen != FirstSeen::Ended => return Err(self.cancelled(&id)),
                ExecutionOutcome::Cancelled | ExecutionOutcome::Terminated => {}
            }
        }
    }

    fn is_halted(&self) -> bool {
        self.remote_call.context.cancel.is_cancelled() || self.remote_call.handle.halted().now_or_never().is_some()
    }

    fn cancelled(&self, id: &str) -> Failure {
        if self.is_halted() { Failure::Cancelled } else { Failure::Setup(format!("`{id}` was cancelled in Temporal")) }
    }

    async fn start(&self, id: &str) -> Result<ChunkedPayload, Failure> {
        let input = match &self.begun {
            Some(input) => input.clone(),
            None => self.input(self.budget()?).await?,
        };
        if self.is_halted() {
            return Err(Failure::Cancelled);
        }
        let (queue, lease) = (&self.shared.cluster.task_queue, self.shared.cluster.lease());
        let route = match &self.worker {
            Some(worker) => Route { queue: wire::own_queue(queue, worker), wait: Some(lease / DIRECT_ATTEMPTS), lease },
            None => Route { queue: queue.clone(), wait: None, lease },
        };
        self.server.start(id, &route, &input).await?;
        Ok(input)
    }

    async fn input(&self, budget: Option<Money>) -> Result<ChunkedPayload, Error> {
        let tree = self.shared.descriptions.of(self.remote_call).await?;
        let call = Call { directory: PathBuf::new(), unset: Vec::new(), budget, ..self.remote_call.call.clone() };
        self.server.pack(&CallInput { call, tree }.into_parts()?).await
    }

    async fn wait(&self, id: &str) -> Result<ExecutionOutcome, Error> {
        let SharedState { cluster, worker_monitor, .. } = self.shared;
        tokio::select! {
            outcome = self.server.wait(id) => outcome,
            never = self.cancel_when_run_stops(id) => match never {},
            never = worker_monitor.watch(self.server, cluster, self.remote_call.handle) => match never {},
        }
    }

    /// Cancels the execution when the run stops. A run that only halts starts no new work, so it cancels the execution
    /// only if that is still queued.
    async fn cancel_when_run_stops(&self, id: &str) -> Infallible {
        let cancel = self.remote_call.context.cancel;
        tokio::select! {
            () = self.remote_call.handle.halted() => {}
            () = cancel.cancelled() => {}
        }
        if !cancel.is_cancelled() && !matches!(self.server.find(id).await, Ok(Some(Execution { worker: None, .. }))) {
            cancel.cancelled().await;
        }
        self.server.cancel(id).await;
        std::future::pending().await
    }

    /// Processes a worker's result. Returns `None` for a non-final result that predates this attempt.
    async fn receive(
        &mut self,
        id: &str,
        first_seen: FirstSeen,
        input: &ChunkedPayload,
        result: &ChunkedPayload,
    ) -> Result<Option<Response>, Failure> {
        let mut result = CallResult::from_parts(self.server.unpack(result).await?)?;
        let is_cancelled = result.response.result == Err(Failure::Cancelled);
        // The run cancelled this execution before it was resumed, and exited without waiting for it to end.
        let was_given_up = is_cancelled && first_seen == FirstSeen::InFlight && !self.is_halted();
        if was_given_up || (first_seen == FirstSeen::Ended && !result.is_final()) {
            self.begun = None;
            self.discarded_usage += result.response.usage;
            return Ok(None);
        }
        if is_cancelled {
            result.response.result = Err(self.cancelled(id));
        }
        if !result.patch.is_empty() {
            let base = CallInput::from_parts(self.server.unpack(input).await?)?.tree;
            if let Some(conflict) = trees::merge(self.remote_call, id, base, result.patch).await? {
                result.response.result = result.response.result.and(Err(Failure::Step(conflict)));
            }
        }
        result.activities.into_iter().for_each(self.remote_call.context.on_activity);
        Ok(Some(result.response))
    }

    /// Prepares to resend the call to the same worker. It may still be working, because a server outage also interrupts
    /// heartbeats.
    async fn retry_on_same_worker(&mut self, id: &str, input: ChunkedPayload) -> Result<(), Error> {
        self.worker = self.server.find(id).await?.and_then(|execution| execution.worker);
        (self.begun, self.direct_attempts) = (Some(input), 0);
        Ok(())
    }

    fn on_unclaimed(&mut self, first_seen: FirstSeen) -> Result<(), Failure> {
        self.direct_attempts += 1;
        let Some(worker) = self.worker.take_if(|_| self.direct_attempts >= DIRECT_ATTEMPTS) else { return Ok(()) };
        let had_begun = self.begun.take().is_some();
        if first_seen == FirstSeen::Ended {
            return Ok(());
        }
        self.lost_workers += u32::from(had_begun);
        if self.lost_workers == MAX_LOST_WORKERS {
            let address = &self.remote_call.call.address;
            return Err(Failure::Setup(format!(
                "{MAX_LOST_WORKERS} workers stopped responding while they ran `{address}`"
            )));
        }
        if self.shared.gone.borrow_mut().insert(worker.clone()) {
            self.remote_call.handle.notify(LiveMessage::Warning(format!(
                "the worker {worker} is gone; other workers will restart its calls"
            )));
        }
        Ok(())
    }
}
