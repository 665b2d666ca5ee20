//! The event loop. Each iteration answers the requests that need no waiting, writes the journal, starts the other
//! requests, and waits for one event.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use planc_vm::reply::rows_outcome;
use planc_vm::{Action, Effect, End, Event, Halt, Outcome, Request, StepError};
use tokio::time::{Instant, MissedTickBehavior};

use super::driver::{DriveResult, Driver, cannot_write};
use super::executor::{Completion, Executor};
use super::handle::Message;
use crate::discarded::DiscardedTries;
use crate::environment::item_digest;
use crate::journal::{EndRecord, Finish, Inputs, Record, SentPrompt, rendered_text};
use crate::redact::Redact;
use crate::reuse::Reused;
use crate::{LiveMessage, Observer, RunEvent, RunResult, StopRequest, Time};

/// The interval at which the loop checks for `planc stop` and lets the observer redraw.
const TICK: Duration = Duration::from_millis(100);

/// The number of immediate outcomes per journal write. It bounds how long a Ctrl-C can be delayed.
const BATCH: usize = 1024;

impl Driver {
    /// Drives the run until it ends, stops or waits. It needs a Tokio runtime with timers, and spawns no task.
    ///
    /// It fails only if the executor returns an outcome that does not fit its request.
    pub async fn drive(self, executor: &impl Executor, observer: &mut dyn Observer) -> Result<DriveResult, StepError> {
        EventLoop::new(self, observer).run(executor).await
    }
}

/// Waits until a run's timeout has passed, and returns it. Without a timeout, it never returns.
fn expiry(timeout_secs: Option<u64>) -> impl Future<Output = u64> {
    let timer = timeout_secs.map(|secs| (tokio::time::sleep(Duration::from_secs(secs)), secs));
    async move {
        let Some((sleep, secs)) = timer else { return std::future::pending().await };
        sleep.await;
        secs
    }
}

struct EventLoop<'a> {
    driver: Driver,
    observer: &'a mut dyn Observer,
    now: Time,
    /// The requests that are recorded as started but have not been dispatched yet.
    undispatched: VecDeque<Arc<Request>>,
    /// The requests to execute once the journal has been written.
    to_execute: Vec<Arc<Request>>,
    end: Option<End>,
    stop_request: Option<StopRequest>,
    /// Whether the run was resumed in the `finally` of a stop, and is to continue once that has finished.
    continues_after_finally: bool,
    /// Whether the executor could not deliver the work of the run, which therefore has not ended.
    has_failed_close: bool,
}

impl<'a> EventLoop<'a> {
    fn new(driver: Driver, observer: &'a mut dyn Observer) -> Self {
        Self {
            driver,
            observer,
            now: Time::now(),
            undispatched: VecDeque::new(),
            to_execute: Vec::new(),
            end: None,
            stop_request: None,
            continues_after_finally: false,
            has_failed_close: false,
        }
    }

    async fn run(mut self, executor: &impl Executor) -> Result<DriveResult, StepError> {
        let handle = &self.driver.handle();
        let environment = &self.driver.environment.clone();
        let mut in_flight = FuturesUnordered::new();
        let mut ticks = tokio::time::interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let timeout = self.driver.limits.timeout_secs;
        let mut deadline = std::pin::pin!(expiry(timeout).fuse());
        self.report_redactions();
        match self.driver.start.take() {
            Some(start) => self.step(start)?,
            None => {
                self.record_lost_usage(executor)?;
                self.continues_after_finally = self.driver.machine.is_closing_after_halt();
                self.resume()?;
            }
        }
        let end = loop {
            let more = self.complete_immediate(executor, in_flight.is_empty())?;
            if let Some(end) = self.end.take() {
                break end;
            }
            if !self.flush()? {
                continue;
            }
            let started = self.now;
            in_flight.extend(self.to_execute.drain(..).map(|request| async move {
                let inputs = OptionFuture::from(environment.as_ref().map(|it| it.inputs(&request))).await.flatten();
                let completion =
                    executor.execute(&request, handle.for_request(&request).as_ref().unwrap_or(handle)).await;
                (request, completion, started, inputs)
            }));
            self.observer.on_idle(&self.driver.machine.totals());
            tokio::select! {
                biased;
                Some(message) = self.driver.inbox.recv() => self.update_time().receive(message)?,
                secs = &mut deadline => handle.stop(Halt::Timeout { secs }),
                _ = ticks.tick() => self.poll_stop_request(),
                Some((request, completion, started, inputs)) = in_flight.next() => {
                    self.update_time().complete_executed(&request, completion, started, inputs)?;
                }
                () = tokio::task::yield_now(), if more => self.now = Time::now(),
            }
            if handle.cancel().is_killed() && self.driver.machine.halted().is_some() {
                in_flight.clear();
                self.kill()?;
                self.cut_all(executor)?;
            }
        };
        let diffs = self.wait_for_close(executor.close(&end, handle)).await;
        Ok(self.close(end, diffs))
    }

    /// Waits for the executor to close, unless the run is killed first.
    async fn wait_for_close(&mut self, closing: impl Future<Output = Vec<PathBuf>>) -> Vec<PathBuf> {
        let (mut closing, mut diffs) = (std::pin::pin!(closing), None);
        while !self.driver.handle.cancel().is_killed() {
            tokio::select! {
                biased;
                Some(message) = self.driver.inbox.recv() => match message {
                    Message::LiveMessage(message) => self.show(message),
                    Message::Head(head) => self.record(&Record::Head { at: self.now, head }),
                    Message::CloseFailed => self.has_failed_close = true,
                    Message::Halt(_) => {}
                },
                kept = &mut closing, if diffs.is_none() => diffs = Some(kept),
                () = async {}, if diffs.is_some() => break,
            }
        }
        diffs.unwrap_or_default()
    }

    fn update_time(&mut self) -> &mut Self {
        self.now = Time::now();
        self
    }

    fn emit(&mut self, event: RunEvent<'_>) {
        if !event.is_internal() {
            self.driver.reuse.on_event(self.now, event);
            self.observer.on_event(self.now, event);
        }
    }

    fn show(&mut self, mut message: LiveMessage) {
        message.redact(&self.driver.redactor);
        self.emit(RunEvent::Live(&message));
    }

    fn report_redactions(&mut self) {
        for notice in self.driver.redactor.take_notices() {
            self.emit(RunEvent::Live(&LiveMessage::Warning(notice)));
        }
    }

    fn record(&mut self, record: &Record) {
        self.driver.clock.advance(record);
        if let Err(error) = self.driver.journal.add(record) {
            self.driver.handle.stop(Halt::Setup(format!("cannot write the journal: {error}").into()));
        }
    }

    fn step(&mut self, event: Event) -> Result<(), StepError> {
        for effect in self.driver.machine.step(event)? {
            match self.driver.folders.expand_effect(effect) {
                Effect::Request(request) => {
                    self.record(&Record::Start { at: self.now, address: request.address.clone() });
                    self.emit(RunEvent::Started(&request));
                    self.undispatched.push_back(request);
                }
                Effect::Notice(notice) => self.emit(RunEvent::Notice(&notice)),
                Effect::End(end) if self.continues_after(&end) => self.resume()?,
                Effect::End(end) => self.end = Some(end),
            }
        }
        if self.driver.machine.halted().is_some() && !self.continues_after_finally {
            self.driver.handle.announce_halt();
        }
        Ok(())
    }

    /// Returns whether the run is resumed at once after this end.
    fn continues_after(&mut self, end: &End) -> bool {
        let has_finished_finally = std::mem::take(&mut self.continues_after_finally)
            && !self.driver.machine.is_closing()
            && (end.cleanup_command.is_none() || self.driver.is_forced);
        has_finished_finally || self.driver.machine.repeats_failure()
    }

    /// Tells the machine that no `finally` may run in this process.
    fn kill(&mut self) -> Result<(), StepError> {
        self.continues_after_finally = false;
        if self.record_kill() { self.step(Event::Kill) } else { Ok(()) }
    }

    /// Records a kill unless it would change nothing, and returns whether it did.
    fn record_kill(&mut self) -> bool {
        let is_needed = self.driver.machine.may_run_finally();
        if is_needed {
            self.record(&Record::Kill { at: self.driver.clock.latest });
        }
        is_needed
    }

    /// Records the calls that had reported usage when the run's last process died, as cut off at that time.
    fn record_lost_usage(&mut self, executor: &impl Executor) -> Result<(), StepError> {
        let open: Vec<_> = self.driver.machine.requests().cloned().collect();
        for request in open {
            let usage = executor.unrecorded_usage(&request);
            if !usage.is_empty() {
                // The outcome halts the machine, which must not take that for a stop.
                if self.record_kill() {
                    self.driver.machine.step(Event::Kill)?;
                }
                let finish = Finish::new(self.driver.clock.latest, &request, Outcome::Cut(Halt::Interrupted), usage);
                self.emit(RunEvent::Finished(&request, &finish));
                self.record(&Record::Finish(finish.clone()));
                // The machine halts and may report an end, both of which the resume that follows undoes.
                self.driver.machine.step(finish.into())?;
            }
        }
        Ok(())
    }

    fn resume(&mut self) -> Result<(), StepError> {
        let limits = self.driver.limits;
        self.record(&self.driver.resume_record(self.now));
        self.emit(RunEvent::Resumed(limits));
        self.step(Event::Resume { limits })
    }

    /// Completes the requests that are reused or scripted. Returns whether more of them remain.
    fn complete_immediate(&mut self, executor: &impl Executor, idle: bool) -> Result<bool, StepError> {
        for _ in 0..BATCH {
            let request = match (self.undispatched.pop_front(), &mut self.driver.reuse) {
                (Some(request), Some(reuse)) => match reuse.offer(&request, &self.driver.machine) {
                    Ok(()) => continue,
                    Err(_) => request,
                },
                (Some(request), None) => request,
                (None, Some(reuse)) => {
                    if let Some(Reused { request, finish, source }) = reuse.take(self.now) {
                        match executor.on_reused(&request, &finish, &source) {
                            Ok(()) => self.finish(&request, finish)?,
                            Err(outcome) => self.complete(&request, outcome.into(), self.now)?,
                        }
                        continue;
                    }
                    let stuck = (idle && self.to_execute.is_empty()).then(|| reuse.release_held()).flatten();
                    let Some((request, _)) = stuck else { return Ok(false) };
                    if self.driver.machine.halted().is_some() {
                        self.complete(&request, Outcome::Cut(Halt::Requested).into(), self.now)?;
                        continue;
                    }
                    request
                }
                (None, None) => return Ok(false),
            };
            if let Some(outcome) = rows_outcome(&request) {
                self.complete(&request, outcome.into(), self.now)?;
                continue;
            }
            match executor.try_immediate(&request) {
                Some(completion) => {
                    let finish = self.to_finish(&request, completion, self.now);
                    self.finish(&request, Finish { scripted: true, ..finish })?;
                }
                None => self.to_execute.push(request),
            }
        }
        Ok(true)
    }

    /// Writes the journal. If that fails, no request is started and those in flight are cancelled, because their
    /// outcomes could not be recorded. Returns false if this changed the state of the run.
    fn flush(&mut self) -> Result<bool, StepError> {
        let Err(error) = self.driver.journal.flush() else { return Ok(true) };
        let halt = Halt::Setup(cannot_write(self.driver.journal.path(), error).to_string().into());
        let changes_state = self.driver.machine.halted().is_none() || !self.to_execute.is_empty();
        self.driver.handle.cancel_all();
        self.kill()?;
        if self.driver.machine.halted().is_none() {
            self.receive(Message::Halt(halt.clone()))?;
        }
        for request in std::mem::take(&mut self.to_execute) {
            self.complete(&request, Outcome::Cut(halt.clone()).into(), self.now)?;
        }
        Ok(!changes_state)
    }

    fn receive(&mut self, message: Message) -> Result<(), StepError> {
        if matches!(message, Message::Halt(_)) {
            self.continues_after_finally = false;
        }
        match message {
            Message::LiveMessage(message) => self.show(message),
            Message::Head(head) => self.record(&Record::Head { at: self.now, head }),
            Message::CloseFailed => self.has_failed_close = true,
            Message::Halt(why) if self.driver.machine.halted() == Some(&why) => {}
            Message::Halt(why) => {
                self.record(&Record::Halt { at: self.now, why: why.clone() });
                self.emit(RunEvent::Halted(&why));
                self.step(Event::Halt(why))?;
            }
        }
        Ok(())
    }

    fn poll_stop_request(&mut self) {
        let request = self.driver.run.stop_request();
        match request.filter(|_| std::mem::replace(&mut self.stop_request, request) != request) {
            Some(StopRequest::Now) => self.driver.handle.stop(Halt::Requested),
            Some(StopRequest::Drain) => self.driver.handle.drain(Halt::Requested),
            None => {}
        }
    }

    fn complete(&mut self, request: &Arc<Request>, completion: Completion, started: Time) -> Result<(), StepError> {
        self.finish(request, self.to_finish(request, completion, started))
    }

    fn complete_executed(
        &mut self,
        request: &Arc<Request>,
        completion: Completion,
        started: Time,
        inputs: Option<Box<Inputs>>,
    ) -> Result<(), StepError> {
        // What a person approves in a run with a mock is not real work.
        let scripted = matches!(request.action, Action::Ask(_)) && self.driver.settings.is_mocked();
        if self.driver.handle.cancel().is_killed() {
            self.kill()?;
        }
        self.finish(request, Finish { inputs, scripted, ..self.to_finish(request, completion, started) })
    }

    fn to_finish(&self, request: &Request, completion: Completion, started: Time) -> Finish {
        let Completion { mut outcome, usage, call } = completion;
        // The cancellation may be what caused a failure. Recording it as cut off lets a resume repeat the request.
        let own_handle = self.driver.handle.for_request(request);
        let cancelled = own_handle.as_ref().unwrap_or(&self.driver.handle).cancel().is_cancelled()
            && matches!(outcome, Outcome::Failed(_) | Outcome::Cut(_));
        if cancelled || outcome == Outcome::Cut(Halt::Requested) {
            outcome = Outcome::Cut(self.driver.machine.halted().cloned().unwrap_or(Halt::Requested));
        }
        let millis = self.now.since(started).as_millis() as u64;
        let item = item_digest(&self.driver.machine, request);
        Finish { millis, call, item, ..Finish::new(self.now, request, outcome, usage) }
    }

    fn finish(&mut self, request: &Arc<Request>, mut finish: Finish) -> Result<(), StepError> {
        // The parts of a reused prompt refer to the texts of another journal.
        if let Some(sent @ SentPrompt::Parts(_)) = finish.sent_mut() {
            *sent = SentPrompt::Whole(sent.text(request).into());
        }
        finish.redact(&self.driver.redactor);
        if let Some(sent) = finish.sent_mut() {
            *sent = self.driver.prompt_encoder.encode(&sent.text(request), rendered_text(request));
        }
        self.report_redactions();
        if let Some(environment) = self.driver.environment.as_ref().filter(|_| finish.reused.is_none()) {
            finish.folders = environment.folders_digest(request, &finish.outcome);
        }
        self.driver.folders.observe(&mut finish.outcome);
        self.emit(RunEvent::Finished(&self.driver.folders.as_shown(request, &finish), &finish));
        let record = Record::Finish(finish);
        self.record(&record);
        let Record::Finish(finish) = record else { return Ok(()) };
        self.step(finish.into())
    }

    fn cut_all(&mut self, executor: &impl Executor) -> Result<(), StepError> {
        self.undispatched.clear();
        self.driver.reuse = None;
        let open: Vec<_> = self.driver.machine.requests().cloned().collect();
        open.iter().try_for_each(|request| {
            let usage = executor.unrecorded_usage(request);
            self.complete(request, Completion { usage, ..Outcome::Cut(Halt::Interrupted).into() }, self.now)
        })
    }

    fn close(mut self, end: End, mut diffs: Vec<PathBuf>) -> DriveResult {
        let discarded_diffs = DiscardedTries::of(&self.driver.machine).extract(&mut diffs, &self.driver.run.folder);
        let (at, simulated) = (self.update_time().now, self.driver.settings.is_simulated());
        let (status, plan, totals) = ((&end.status).into(), self.driver.machine.program().name.clone(), end.totals);
        if !self.has_failed_close {
            self.record(&Record::End(Box::new(EndRecord {
                at,
                status,
                plan,
                began: self.driver.began,
                directory: Some(self.driver.directory.clone()),
                totals,
                simulated,
                scripted: self.driver.settings.is_scripted(),
            })));
        }
        self.emit(RunEvent::Ended(&end));
        self.observer.on_idle(&self.driver.machine.totals());
        let Driver { run, id, journal, clock, _lock, .. } = self.driver;
        let result =
            if self.has_failed_close { Ok(()) } else { run.save_result(&RunResult::new(&id, &end, simulated)) };
        let save_error = journal.close().map_err(|error| cannot_write(&run.journal, error)).and(result).err();
        DriveResult { end, diffs, discarded_diffs, elapsed: clock.elapsed, save_error }
    }
}
