//! Exports a run as one trace in the JSON encoding of OTLP, with a span for the run and for each block, item and
//! request.

use std::collections::BTreeMap;

use planc_runtime::journal::State;
use planc_runtime::{ReplayError, Time};
use planc_vm::{Action, Address, Money, Note, Usage};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::reports::run_report::{Parts, RequestRow, RunReport};
use crate::reports::text_pool::shareable;
use crate::reports::timeline::Timeline;

const KIND_INTERNAL: u8 = 1;
const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    trace_id: String,
    span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_span_id: Option<String>,
    name: String,
    kind: u8,
    start_time_unix_nano: String,
    end_time_unix_nano: String,
    attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Json>,
}

#[derive(Serialize)]
struct Attribute {
    key: String,
    value: AnyValue,
}

#[derive(Serialize)]
enum AnyValue {
    #[serde(rename = "stringValue")]
    Text(String),
    #[serde(rename = "boolValue")]
    Flag(bool),
    /// OTLP's JSON encoding writes 64-bit integers as decimal strings.
    #[serde(rename = "intValue")]
    Count(String),
    #[serde(rename = "doubleValue")]
    Number(f64),
}

/// Returns one `ExportTraceServiceRequest` on one line, in pieces of one span each. Its ids are derived from the run, so
/// every export is the same.
pub fn otlp<'a>(
    report: &'a RunReport<'a>,
) -> Result<impl Iterator<Item = Result<String, ReplayError>> + 'a, ReplayError> {
    let builder = SpanBuilder { report, timeline: Timeline::of(report.history, report.state == State::Running) };
    let version = &report.replay.header().planc;
    let resource = json!({ "attributes": [text("service.name", "planc"), text("service.version", version)] });
    let to_json = |span: &Span| serde_json::to_string(span).unwrap_or_default();
    let (scope, run) = (r#"{"name":"planc"}"#, to_json(&builder.run()));
    let opening =
        format!(r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":[{run}"#);
    let blocks = builder.blocks().into_iter().map(Ok);
    let requests = report.rows_with_parts()?.map(move |row| row.map(|(row, parts)| builder.request(row, &parts)));
    let spans = blocks.chain(requests).map(move |span| Ok(format!(",{}", to_json(&span?))));
    Ok([Ok(opening)].into_iter().chain(spans).chain([Ok("]}]}]}\n".into())]))
}

struct SpanBuilder<'a> {
    report: &'a RunReport<'a>,
    timeline: Timeline,
}

impl SpanBuilder<'_> {
    fn id(&self, what: &str, bytes: usize) -> String {
        let header = self.report.replay.header();
        blake3::hash(format!("{} {} {what}", header.id, header.at.0).as_bytes()).to_hex()[..2 * bytes].into()
    }

    /// `parent` is the address of the enclosing block. The empty address stands for the run, whose own span has no
    /// parent.
    fn span(&self, identity: &str, parent: Option<Address>, name: &str, (start, end): (Time, Time)) -> Span {
        Span {
            trace_id: self.id("trace", 16),
            span_id: self.id(identity, 8),
            parent_span_id: parent.map(|block| self.id(&format!("block {block}"), 8)),
            name: name.into(),
            kind: KIND_INTERNAL,
            start_time_unix_nano: nanoseconds(start),
            end_time_unix_nano: nanoseconds(end),
            attributes: Vec::new(),
            events: Vec::new(),
            status: None,
        }
    }

    fn run(&self) -> Span {
        let RunReport { replay, history, state, why, .. } = self.report;
        let (header, totals) = (replay.header(), replay.machine.totals());
        let times = self.timeline.spans.iter().map(|(_, end)| *end).chain(history.notices.iter().map(|(at, ..)| *at));
        let mut span = self.span("block ", None, &header.plan, (header.at, times.fold(header.at, Time::max)));
        span.attributes.extend([
            text("planc.run", header.id.as_str()),
            text("planc.plan", &header.plan),
            text("planc.status", state.word()),
            attribute("planc.simulated", AnyValue::Flag(replay.settings.is_simulated())),
            attribute("planc.scripted", AnyValue::Flag(replay.is_scripted())),
            count("planc.calls", totals.calls),
            count("planc.calls_of_unknown_cost", totals.unpriced),
        ]);
        span.attributes.extend(dollars("planc.total_cost_usd", totals.usage.cost));
        span.attributes.extend(dollars("planc.reused_cost_usd", totals.usage.reused));
        let routes = history.notices.iter().filter_map(|(at, _, notice)| {
            let Note::Route { to } = &notice.note else { return None };
            let attributes =
                [text("planc.from", &replay.program.steps[notice.step.index()].name), text("planc.to", to)];
            Some(json!({ "timeUnixNano": nanoseconds(*at), "name": "route", "attributes": attributes }))
        });
        span.events = routes.collect();
        if *state == State::Failed {
            span.fail("run_failed", why);
        }
        span
    }

    /// Returns a span for each block and item, which lasts from the start of its first request to the end of its last.
    fn blocks(&self) -> Vec<Span> {
        let mut blocks = BTreeMap::<Address, (Time, Time)>::new();
        for row in &self.report.rows {
            let (start, end) = self.timeline.spans[row.index];
            for block in std::iter::successors(row.entry.request.address.parent(), Address::parent) {
                let span = blocks.entry(block).or_insert((start, end));
                *span = (span.0.min(start), span.1.max(end));
            }
        }
        let span = |(block, times): (Address, _)| {
            self.span(&format!("block {block}"), Some(block.parent().unwrap_or_default()), block.as_str(), times)
        };
        blocks.into_iter().map(span).collect()
    }

    fn request(&self, row: &RequestRow<'_>, parts: &Parts) -> Span {
        let (address, step) = (&row.entry.request.address, self.report.step_name(row));
        let (identity, parent) = (format!("request {}", row.index), address.parent().unwrap_or_default());
        let mut span = self.span(&identity, Some(parent), step, self.timeline.spans[row.index]);
        span.attributes.extend([
            text("planc.address", address.as_str()),
            text("planc.step", step),
            text("planc.kind", row.kind()),
            text("planc.outcome", &row.verdict),
            attribute("planc.critical", AnyValue::Flag(self.timeline.critical[row.index])),
        ]);
        if let Action::Call(call) = &row.entry.request.action {
            let details = row.entry.finish.as_ref().and_then(|finish| finish.call.as_ref());
            let model = details.and_then(|details| details.model.as_ref()).or(call.model.as_ref());
            span.kind = KIND_CLIENT;
            span.name = format!("invoke_agent {}", call.settings.agent.name);
            span.attributes.push(text("gen_ai.operation.name", "invoke_agent"));
            span.attributes.push(text("gen_ai.agent.name", &call.settings.agent.name));
            span.attributes.extend(model.map(|model| text("gen_ai.request.model", model)));
            span.attributes.extend(details.map(|details| text("planc.backend", &details.backend)));
        }
        // A collector adds up the usage of all traces, and that of a reused outcome is in the trace of its own run.
        match row.entry.finish.as_ref().and_then(|finish| finish.reused.as_ref()) {
            Some(run) => span.attributes.push(text("planc.reused_from", run.as_str())),
            None => span.attributes.extend(usage_attributes(row.usage())),
        }
        span.attributes.extend(parts.iter().map(|(title, body)| text(&attribute_key(title), body)));
        if row.is_failure() {
            span.fail(error_type(&row.entry.request.action), &row.verdict);
        }
        span
    }
}

/// Derives an attribute key from a label: "prompt, with skills" becomes `planc.prompt`.
fn attribute_key(title: &str) -> String {
    format!("planc.{}", title.split(',').next().unwrap_or(title).replace(' ', "_"))
}

fn usage_attributes(usage: Usage) -> impl Iterator<Item = Attribute> {
    let tokens =
        [("gen_ai.usage.input_tokens", usage.input_tokens), ("gen_ai.usage.output_tokens", usage.output_tokens)];
    let cost = dollars("planc.cost_usd", usage.cost);
    tokens.into_iter().filter(|(_, tokens)| *tokens > 0).map(|(key, tokens)| count(key, tokens)).chain(cost)
}

fn nanoseconds(time: Time) -> String {
    time.0.saturating_mul(1_000_000).to_string()
}

impl Span {
    fn fail(&mut self, error_type: &str, message: &str) {
        self.attributes.push(text("error.type", error_type));
        self.status = Some(json!({ "code": STATUS_ERROR, "message": shareable(message) }));
    }
}

/// Returns a value for `error.type`, which must have few distinct values.
fn error_type(action: &Action) -> &'static str {
    match action {
        Action::Call(_) => "call_failed",
        Action::Command(_) => "command_failed",
        Action::Merge { .. } => "merge_failed",
        _ => "_OTHER",
    }
}

fn attribute(key: &str, value: AnyValue) -> Attribute {
    Attribute { key: key.into(), value }
}

fn text(key: &str, text: &str) -> Attribute {
    attribute(key, AnyValue::Text(shareable(text).into()))
}

fn dollars(key: &str, amount: Option<Money>) -> Option<Attribute> {
    amount.map(|amount| attribute(key, AnyValue::Number(amount.dollars())))
}

fn count(key: &str, count: u64) -> Attribute {
    attribute(key, AnyValue::Count(count.min(i64::MAX as u64).to_string()))
}
