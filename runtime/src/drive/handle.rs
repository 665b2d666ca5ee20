//! A handle with which other tasks stop a live run or send messages to its observer.

use planc_backends::process::CancelToken;
use planc_vm::{Halt, Request};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::LiveMessage;
use crate::journal::Head;

pub(super) enum Message {
    LiveMessage(LiveMessage),
    Halt(Halt),
    Head(Head),
    CloseFailed,
}

#[derive(Clone, Debug)]
pub struct RunHandle {
    outbox: UnboundedSender<Message>,
    cancel: CancelToken,
    halted: CancelToken,
    /// This token cancels the requests that outlast a halt.
    killed: CancelToken,
}

impl RunHandle {
    pub(super) fn new() -> (Self, UnboundedReceiver<Message>) {
        let (outbox, inbox) = unbounded_channel();
        (Self { outbox, cancel: CancelToken::new(), halted: CancelToken::new(), killed: CancelToken::new() }, inbox)
    }

    /// Returns a handle that only a kill stops, if the request needs one. Those of a `finally` do, except its calls.
    pub(super) fn for_request(&self, request: &Request) -> Option<Self> {
        request.outlasts_halt().then(|| Self {
            cancel: self.killed.clone(),
            halted: self.killed.clone(),
            ..self.clone()
        })
    }

    /// Stops the run from starting requests, and lets those in flight finish.
    pub fn drain(&self, why: Halt) {
        // Sending fails only if the run has already ended.
        let _ = self.outbox.send(Message::Halt(why));
    }

    /// Stops the run, and cancels the requests in flight with a grace period. Its `finally` then runs.
    pub fn stop(&self, why: Halt) {
        self.drain(why);
        self.cancel.cancel();
    }

    /// Stops the run, and kills the requests in flight without waiting. No `finally` runs.
    pub fn kill(&self, why: Halt) {
        self.drain(why);
        self.cancel.kill();
        self.killed.kill();
    }

    /// Cancels every request in flight with a grace period, including those of a `finally`.
    pub(super) fn cancel_all(&self) {
        self.cancel.cancel();
        self.killed.cancel();
    }

    /// Sends a message to the run's observer.
    pub fn notify(&self, message: LiveMessage) {
        let _ = self.outbox.send(Message::LiveMessage(message));
    }

    /// Records in the journal that the run's tree is at another commit or on another branch.
    pub(crate) fn record_head(&self, head: Head) {
        let _ = self.outbox.send(Message::Head(head));
    }

    /// Keeps the end of the run out of the journal, so that a resume closes the executor again.
    pub(crate) fn report_failed_close(&self) {
        let _ = self.outbox.send(Message::CloseFailed);
    }

    /// Returns the token that cancels the run's child processes.
    pub fn cancel(&self) -> &CancelToken {
        &self.cancel
    }

    /// Waits until the run stops starting requests, for any reason. A request that is only waiting, for a person or for
    /// a rate limit, gives up at that point.
    pub async fn halted(&self) {
        self.halted.cancelled().await;
    }

    pub(super) fn announce_halt(&self) {
        if !self.halted.is_cancelled() {
            self.halted.cancel();
        }
    }
}
