//! Describes a run and its requests as JSON. It keeps no prompt and no reply, so its memory does not depend on them.

use std::collections::BTreeMap;

use planc_compiler::display::phrase::shortened;
use planc_runtime::journal::{Finish, State};
use planc_runtime::{Observer, Replay, ReplayError, Run, RunEvent, RunId, RunSummary, Time, is_failure, plan_file};
use planc_vm::{Action, Address, Money, Outcome, Reply, Request, Text, Validation, Verified};
use serde::Serialize;

use crate::display::{Name, step_name};
use crate::stats::version;

const MAX_ERROR_CHARS: usize = 1000;

/// Returns one line of `planc runs --format json`.
pub fn summary(id: &RunId, summary: &RunSummary) -> String {
    serde_json::to_string(&Summary::new(id, summary)).unwrap_or_default() + "\n"
}

/// Plays a journal that was just opened, and returns the line that `planc show --format json` prints.
pub fn with_requests(run: &Run, replay: &mut Replay) -> Result<String, ReplayError> {
    let mut log = RequestLog { program: replay.program.clone(), rows: Vec::new(), in_flight: BTreeMap::new() };
    let summary = RunSummary::play(run, replay, &mut log)?;
    if summary.state == State::Running {
        for &index in log.in_flight.values() {
            log.rows[index].outcome = RowOutcome::Running;
        }
    }
    let header = replay.header();
    let json = RunJson {
        summary: Summary::new(&header.id, &summary),
        file: plan_file(header).display().to_string(),
        version: version(&header.bundle),
        parent: header.parent.as_ref().map(|parent| &parent.id),
        seconds: replay.elapsed().as_millis() as f64 / 1e3,
        requests: log.rows,
    };
    Ok(serde_json::to_string(&json).unwrap_or_default() + "\n")
}

#[derive(Serialize)]
struct Summary<'a> {
    run: &'a RunId,
    status: State,
    plan: &'a str,
    started: String,
    updated: String,
    calls: u64,
    /// The cost is null if it is unknown.
    cost: Option<f64>,
    /// The part of `cost` that this run paid itself.
    paid_cost: Option<f64>,
    reused_cost: f64,
    unpriced_calls: u64,
    tokens: u64,
    simulated: bool,
    scripted: bool,
    directory: Option<String>,
}

impl<'a> Summary<'a> {
    fn new(run: &'a RunId, summary: &'a RunSummary) -> Self {
        let totals = summary.totals;
        let is_complete = totals.unpriced == 0 && summary.state != State::Damaged;
        let dollars = |cost: Option<Money>| cost.or(is_complete.then(Money::default)).map(Money::dollars);
        Self {
            run,
            status: summary.state,
            plan: &summary.plan,
            started: summary.started.timestamp().to_string(),
            updated: summary.updated.timestamp().to_string(),
            calls: totals.calls,
            cost: dollars(totals.usage.cost),
            paid_cost: dollars(totals.usage.paid()),
            reused_cost: totals.usage.reused.unwrap_or_default().dollars(),
            unpriced_calls: totals.unpriced,
            tokens: totals.usage.tokens(),
            simulated: summary.simulated,
            scripted: summary.scripted,
            directory: summary.directory.as_ref().map(|path| path.display().to_string()),
        }
    }
}

#[derive(Serialize)]
struct RunJson<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    file: String,
    version: Text,
    parent: Option<&'a RunId>,
    seconds: f64,
    requests: Vec<Row>,
}

/// One execution of a request. Every row has every key, so that the rows form a table.
#[derive(Default, Serialize)]
struct Row {
    address: Address,
    step: Text,
    item: Option<Text>,
    kind: &'static str,
    agent: Option<Text>,
    backend: Option<Text>,
    model: Option<Text>,
    outcome: RowOutcome,
    error: Option<String>,
    exit_code: Option<i32>,
    action: Option<Text>,
    started: String,
    finished: Option<String>,
    seconds: Option<f64>,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<f64>,
    reused_from: Option<RunId>,
    cached_from: Option<RunId>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum RowOutcome {
    Ok,
    Failed,
    Invalid,
    TimedOut,
    Unanswered,
    Running,
    #[default]
    CutOff,
}

struct RequestLog {
    program: Verified,
    rows: Vec<Row>,
    in_flight: BTreeMap<Address, usize>,
}

impl Observer for RequestLog {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        match event {
            RunEvent::Started(request) => {
                self.in_flight.insert(request.address.clone(), self.rows.len());
                self.rows.push(Row::new(&self.program, request, at));
            }
            RunEvent::Finished(request, finish) => {
                if let Some(index) = self.in_flight.remove(&request.address) {
                    self.rows[index].finish(request, finish);
                }
            }
            _ => {}
        }
    }
}

impl Row {
    fn new(program: &Verified, request: &Request, started: Time) -> Self {
        let call = if let Action::Call(call) = &request.action { Some(call) } else { None };
        Self {
            address: request.address.clone(),
            step: step_name(program, request.step).into(),
            item: Name::of(program, request).item().map(Into::into),
            kind: kind(&request.action),
            agent: call.map(|call| call.settings.agent.name.clone()),
            started: started.timestamp().to_string(),
            cost: call.is_none().then_some(0.0),
            ..Self::default()
        }
    }

    fn finish(&mut self, request: &Request, finish: &Finish) {
        self.outcome = match &finish.outcome {
            Outcome::Reply(Reply { validation: Some(Validation::Invalid(_)), .. }) => RowOutcome::Invalid,
            Outcome::Answer(answer) if answer.action.is_none() => RowOutcome::TimedOut,
            Outcome::Cut(_) => RowOutcome::CutOff,
            Outcome::Deferred => RowOutcome::Unanswered,
            outcome if is_failure(request, outcome) => RowOutcome::Failed,
            _ => RowOutcome::Ok,
        };
        match &finish.outcome {
            Outcome::Reply(Reply { validation: Some(Validation::Invalid(violations)), .. }) => {
                self.error = Some(violations.join("; "));
            }
            Outcome::Exit(exit) => self.exit_code = exit.code,
            Outcome::Answer(answer) => self.action = answer.action.clone(),
            Outcome::Failed(why) => self.error = Some(why.to_string()),
            Outcome::Cut(why) => self.error = Some(why.to_string()),
            Outcome::Reply(_) | Outcome::Done(_) | Outcome::Deferred => {}
        }
        self.error = self.error.as_deref().map(|error| shortened(error, MAX_ERROR_CHARS));
        self.finished = Some(finish.at.timestamp().to_string());
        self.seconds = Some(finish.millis as f64 / 1e3);
        (self.input_tokens, self.output_tokens) = (finish.usage.input_tokens, finish.usage.output_tokens);
        self.cost = finish.usage.cost.map(Money::dollars).or(self.cost);
        self.reused_from = finish.reused.clone();
        if let Some(call) = &finish.call {
            (self.backend, self.model) = (Some(call.backend.clone()), call.model.clone());
            self.cached_from = call.cached_from.clone();
        }
    }
}

fn kind(action: &Action) -> &'static str {
    match action {
        Action::Call(_) => "call",
        Action::Command(_) => "command",
        Action::Ask(_) => "question",
        Action::Facts { .. } => "facts",
        Action::Open => "open",
        Action::Diff => "diff",
        Action::Merge { .. } => "merge",
        Action::Keep => "keep",
        Action::Save { .. } => "save",
        Action::Write(_) => "write",
        Action::Wait(_) => "wait",
        Action::Rows { .. } => "rows",
    }
}
