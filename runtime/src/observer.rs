//! The events of a run. A live run and its replay show an observer the same events with the same times.

use std::sync::Arc;

use planc_vm::{Action, Address, End, Halt, Limits, Notice, Request, Totals};

use crate::Time;
use crate::journal::Finish;

#[derive(Clone, Copy, Debug)]
pub enum RunEvent<'a> {
    /// A request has started. After a resume, the same address may start again.
    Started(&'a Arc<Request>),
    Finished(&'a Arc<Request>, &'a Finish),
    Notice(&'a Notice),
    Halted(&'a Halt),
    /// The run was resumed, so no earlier request is still in flight.
    Resumed(Limits),
    /// The run ended, permanently or until a resume.
    Ended(&'a End),
    /// A message that is not in the journal, so a replay never shows it.
    Live(&'a LiveMessage),
}

impl RunEvent<'_> {
    /// Returns whether the event is about a request that exists only for the journal's sake. No observer sees those.
    pub(crate) fn is_internal(&self) -> bool {
        let (Self::Started(request) | Self::Finished(request, _)) = self else { return false };
        matches!(request.action, Action::Rows { .. })
    }

    /// Returns whether the event is about a request of a `finally`.
    pub(crate) fn is_in_finally(&self) -> bool {
        matches!(self, Self::Started(request) | Self::Finished(request, _) if request.in_finally)
    }
}

/// Passes on every event that is not [internal](RunEvent::is_internal).
pub(crate) struct WithoutInternal<'a>(pub &'a mut dyn Observer);

impl Observer for WithoutInternal<'_> {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        if !event.is_internal() {
            self.0.on_event(at, event);
        }
    }
}

/// A message that only a live run shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LiveMessage {
    /// An agent uses a tool.
    Tool {
        address: Address,
        tool: String,
    },
    /// A sentence for the user, for example that the run is waiting for a rate limit.
    Info(String),
    Warning(String),
}

pub trait Observer {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>);

    /// Is called when no further event is ready, which is the time to write buffered output. A live run calls it at
    /// least ten times a second.
    fn on_idle(&mut self, _totals: &Totals) {}
}

/// The unit type ignores every event.
impl Observer for () {
    fn on_event(&mut self, _: Time, _: RunEvent<'_>) {}
}

impl<T: Observer + ?Sized> Observer for &mut T {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        (**self).on_event(at, event);
    }

    fn on_idle(&mut self, totals: &Totals) {
        (**self).on_idle(totals);
    }
}

impl<T: Observer> Observer for Option<T> {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        if let Some(observer) = self {
            observer.on_event(at, event);
        }
    }

    fn on_idle(&mut self, totals: &Totals) {
        if let Some(observer) = self {
            observer.on_idle(totals);
        }
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        self.0.on_event(at, event);
        self.1.on_event(at, event);
    }

    fn on_idle(&mut self, totals: &Totals) {
        self.0.on_idle(totals);
        self.1.on_idle(totals);
    }
}
