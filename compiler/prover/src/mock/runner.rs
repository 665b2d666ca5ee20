//! Runs a program to its end with mocked responses, as a discrete-event simulation in virtual time.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use planc_vm::{Debugger, Effect, Event, Halt, Machine, Outcome, Request, StepError, Verified};

use super::trace::{Response, Start, Trace, TraceEntry};

/// The reason why a mocked run did not reach an end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MockRunError<E> {
    /// The caller's `respond` function returned an error.
    #[error("{0}")]
    Responder(E),
    #[error(transparent)]
    StepError(#[from] StepError),
    #[error("the run has not ended, but no request is pending")]
    Stalled,
}

/// Runs a program with `respond` in place of agents, commands, people and git.
///
/// Requests finish in the order of their virtual times. Those that finish at the same time do so in the order in which
/// they started. The run's timeout cuts off those that would finish after it.
pub fn run_mocked<E>(
    program: &Verified,
    start: Start,
    respond: impl FnMut(&Request) -> Result<Response, E>,
) -> Result<Trace, MockRunError<E>> {
    run(program, start, respond, |entry| entry)
}

/// Like [`run_mocked`], but the trace has no [rendered texts](Request::without_texts) and no values of steps.
pub fn run_mocked_without_texts<E>(
    program: &Verified,
    start: Start,
    respond: impl FnMut(&Request) -> Result<Response, E>,
) -> Result<Trace, MockRunError<E>> {
    run(program, start, respond, |entry| match entry {
        TraceEntry::Exchange(request, response) => TraceEntry::Exchange(request.without_texts().into(), response),
        TraceEntry::Notice(notice) => TraceEntry::Notice(notice.without_result()),
    })
}

fn run<E>(
    program: &Verified,
    start: Start,
    mut respond: impl FnMut(&Request) -> Result<Response, E>,
    reduce: fn(TraceEntry) -> TraceEntry,
) -> Result<Trace, MockRunError<E>> {
    let mut runner = Runner::new(program, &start);
    let mut entries = Vec::new();
    loop {
        match runner.next(&mut ())? {
            Effect::Request(request) => {
                let response = runner.answer(&request, respond(&request).map_err(MockRunError::Responder)?);
                entries.push(reduce(TraceEntry::Exchange(request, response)));
            }
            Effect::Notice(notice) => entries.push(reduce(TraceEntry::Notice(notice))),
            Effect::End(end) => return Ok(Trace { program: program.clone(), start, entries, end, time: runner.time }),
        }
    }
}

/// A mocked run in progress.
#[derive(Clone, Debug)]
pub(crate) struct Runner {
    pub machine: Machine,
    pub time: Duration,
    effects: VecDeque<Effect>,
    /// The events to come, by their time and then in the order in which they were added.
    pending: BTreeMap<(Duration, usize), Event>,
    answered: usize,
    timeout_secs: Option<u64>,
}

impl Runner {
    pub fn new(program: &Verified, start: &Start) -> Self {
        let timeout_secs = start.limits.timeout_secs;
        let mut pending = BTreeMap::from([((Duration::ZERO, 0), start.event())]);
        pending.extend(
            timeout_secs.map(|secs| ((Duration::from_secs(secs), usize::MAX), Event::Halt(Halt::Timeout { secs }))),
        );
        let machine = Machine::new(program.clone());
        Self { machine, time: Duration::ZERO, effects: VecDeque::new(), pending, answered: 0, timeout_secs }
    }

    /// Runs until the next effect. The caller must answer a request before it asks for another effect.
    pub fn next<E>(&mut self, debugger: &mut impl Debugger) -> Result<Effect, MockRunError<E>> {
        loop {
            if let Some(effect) = self.effects.pop_front() {
                return Ok(effect);
            }
            let ((time, _), event) = self.pending.pop_first().ok_or(MockRunError::Stalled)?;
            self.time = time;
            self.effects = self.machine.step_with_debugger(event, debugger)?.into();
        }
    }

    /// Returns the response as the run will get it, which is cut off if it would come after the run's timeout.
    pub fn answer(&mut self, request: &Request, mut response: Response) -> Response {
        if let Some(secs) = self.timeout_secs
            && self.time.saturating_add(response.time) > Duration::from_secs(secs)
            && !request.outlasts_halt()
        {
            let time = Duration::from_secs(secs).saturating_sub(self.time);
            response = Response { time, ..Response::immediate(Outcome::Cut(Halt::Timeout { secs })) };
        }
        self.answered += 1;
        self.pending.insert((self.time.saturating_add(response.time), self.answered), response.event(request));
        response
    }
}
