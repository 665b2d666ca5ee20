//! The record of a mocked run: what it started with, each request with its response, and how it ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use planc_vm::{Action, End, Event, Limits, Notice, Outcome, Pc, Request, Status, Text, Usage, Value, Verified};

/// The input, arguments and limits that a run starts with.
#[derive(Clone, Debug, PartialEq)]
pub struct Start {
    pub input: Text,
    /// This is a record in which the defaults have been filled in.
    pub args: Value,
    pub limits: Limits,
}

impl Start {
    /// Uses the plan's default arguments, and the default limits as lowered by the plan.
    pub fn new(program: &Verified, input: &str) -> Self {
        let defaults = program.args.iter().filter_map(|arg| Some((arg.name.clone(), arg.default.clone()?)));
        let limits = Limits::default().lowered_by(program.limits);
        Self { input: input.trim().into(), args: Value::record(defaults), limits }
    }

    pub fn event(&self) -> Event {
        Event::Start { input: self.input.clone(), args: self.args.clone(), limits: self.limits }
    }
}

/// What a mock returns for a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub outcome: Outcome,
    pub usage: Usage,
    /// How long the request takes, in virtual time.
    pub time: Duration,
}

impl Response {
    /// Returns a response that takes no time and costs nothing.
    pub fn immediate(outcome: Outcome) -> Self {
        Self { outcome, usage: Usage::default(), time: Duration::ZERO }
    }

    pub fn event(&self, request: &Request) -> Event {
        Event::Outcome { address: request.address.clone(), outcome: self.outcome.clone(), usage: self.usage }
    }
}

/// A complete mocked run.
#[derive(Clone, Debug)]
pub struct Trace {
    pub program: Verified,
    pub start: Start,
    /// The requests and notices, in the order in which the machine emitted them.
    pub entries: Vec<TraceEntry>,
    pub end: End,
    /// The virtual time at which the run ended.
    pub time: Duration,
}

#[derive(Clone, Debug)]
pub enum TraceEntry {
    Exchange(Arc<Request>, Response),
    Notice(Notice),
}

impl TraceEntry {
    /// Returns the instruction that produced this entry.
    pub fn pc(&self) -> Pc {
        match self {
            Self::Exchange(request, _) => request.pc,
            Self::Notice(notice) => notice.pc,
        }
    }
}

impl Trace {
    /// Returns every request with its response, in the order in which they started.
    pub fn exchanges(&self) -> impl Iterator<Item = (&Request, &Response)> {
        self.entries.iter().filter_map(|entry| match entry {
            TraceEntry::Exchange(request, response) => Some((&**request, response)),
            TraceEntry::Notice(_) => None,
        })
    }

    /// Returns the calls, commands and questions, in the order in which they started.
    pub fn route(&self) -> impl Iterator<Item = &Request> {
        self.exchanges().map(|(request, _)| request).filter(|request| is_scripted(&request.action))
    }

    /// Returns the request that opened each worktree whose diff was applied.
    pub fn merged(&self) -> Vec<&Request> {
        let opened = self.exchanges().filter(|(request, _)| request.action == Action::Open);
        let opened: BTreeMap<_, _> = opened.map(|(request, _)| (&request.address, request)).collect();
        let applied = self.exchanges().filter_map(|(request, response)| match (&request.action, &response.outcome) {
            (Action::Merge { from }, Outcome::Done(_)) => opened.get(from).copied(),
            _ => None,
        });
        applied.collect()
    }

    /// Returns the message that says why the run failed, was blocked or stopped.
    pub fn reason(&self) -> Option<String> {
        match &self.end.status {
            Status::Stopped(halt) => Some(halt.to_string()),
            _ => self.end.cause.as_ref().map(|cause| cause.message.to_string()),
        }
    }
}

/// Returns whether a script must answer this action, as it must a call, a command or a question. The operations that
/// planc performs itself, such as a merge, have default outcomes.
pub fn is_scripted(action: &Action) -> bool {
    action.operation().is_none()
}
