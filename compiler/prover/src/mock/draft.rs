//! Writes a run as a test case in TOML or JSON: a recorded run, a counterexample, or a run of an exploration.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use planc_vm::{Action, Address, Limits, Outcome, Program, Request, Text, Value};
use toml::{Table, Value as Toml};

use super::keys::{address_in_tests, is_for_statement, step_key, step_name, worktree_owner};
use super::mock_reply::MockReply;
use super::trace::{Response, Trace, is_scripted};

/// A list that is longer than this on one line is written with one element on each line.
const MAX_LIST_WIDTH: usize = 100;
/// A case cannot remove the plan's budget, so it states this many dollars for a run that had none.
const UNLIMITED_COST: f64 = 1e9;

/// What a drafted case expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DraftExpectation {
    /// The case expects the status, route and merges that this run had.
    SameResult,
    /// The case expects the status `done`, so it fails until the plan is fixed.
    Done,
}

impl Trace {
    /// Returns a `[[cases]]` table in TOML that reproduces this run.
    pub fn draft_case(&self, name: &str, expecting: DraftExpectation) -> String {
        write_case(self.settings(name), self.replies(), self.expectations(expecting))
    }

    /// Returns the same case as an element of `cases` in a JSON or YAML test file.
    pub fn case_json(&self, name: &str, expecting: DraftExpectation) -> serde_json::Value {
        let mut case = self.settings(name);
        case.push(("replies".into(), to_table(self.replies())));
        case.push(("expect".into(), to_table(self.expectations(expecting))));
        serde_json::to_value(to_table(case)).unwrap_or_default()
    }

    fn settings(&self, name: &str) -> Vec<(Text, Toml)> {
        let (start, defaults) = (&self.start, Limits::default().lowered_by(self.program.limits));
        let (limits, totals) = (start.limits, self.end.totals);
        let args = start.args.as_record().filter(|args| !args.is_empty());
        let needs_max_agents = totals.starts > defaults.max_agents || limits.max_agents < defaults.max_agents;
        entries([
            ("name", Some(name.into())),
            ("input", Some(&*start.input).filter(|input| !input.is_empty()).map(Into::into)),
            ("args", args.map(|_| to_toml(&start.args).unwrap_or_else(|| start.args.json().into()))),
            ("concurrency", (limits.concurrency != defaults.concurrency).then(|| limits.concurrency.into())),
            ("max_agents", needs_max_agents.then(|| u32::try_from(limits.max_agents).unwrap_or(u32::MAX).into())),
            (
                "max_cost",
                (limits.max_cost != defaults.max_cost)
                    .then(|| limits.max_cost.map_or(UNLIMITED_COST, |cost| cost.dollars()).into()),
            ),
        ])
    }

    /// Lists replies under their step's name if they are all equal or have a fixed order, and otherwise by address.
    fn replies(&self) -> Vec<(Text, Toml)> {
        let mut groups: Vec<(Text, Vec<(Address, MockReply)>)> = Vec::new();
        let mut group_indexes = BTreeMap::new();
        let mut scripted_operations = BTreeSet::new();
        // The facts that a case gives also hold for its statements, which then need replies to see the defaults.
        let gives_facts = self.exchanges().any(|(request, response)| {
            matches!(request.action, Action::Facts { .. }) && needed_reply(request, response, false).is_some()
        });
        for (request, response) in self.exchanges() {
            let is_statement = is_for_statement(request);
            // The address of a first visit is also a key of the later ones, which then need replies of their own.
            let operation = request.action.operation().map(|operation| (request.step, operation as usize));
            let is_shadowed = operation.is_some_and(|operation| scripted_operations.contains(&operation))
                || (is_statement && gives_facts);
            let Some(reply) = needed_reply(request, response, is_shadowed) else { continue };
            scripted_operations.extend(operation);
            let key = group_key(&self.program, request);
            let index = *group_indexes.entry(key.clone()).or_insert(groups.len());
            if index == groups.len() {
                groups.push((key, Vec::new()));
            }
            let (address, replies) = (address_in_tests(&self.program, request), &mut groups[index].1);
            match replies.last_mut() {
                // A step and its `assert` share one reply, in which the step's own values have priority.
                Some((last, shared)) if *last == address => {
                    let other = if is_statement { reply } else { std::mem::replace(shared, reply) };
                    for (name, value) in other.fields {
                        shared.fields.entry(name).or_insert(value);
                    }
                }
                _ => replies.push((address, reply)),
            }
        }
        let written = groups.into_iter().flat_map(|(key, mut replies)| {
            let all_equal = replies.iter().all(|(_, reply)| *reply == replies[0].1);
            let is_sequential =
                replies.iter().all(|(address, _)| !address.is_fanned_out() && address.path() == replies[0].0.path());
            if !all_equal && !is_sequential {
                return replies.iter().map(|(address, reply)| (address.clone().into(), reply_to_toml(reply))).collect();
            }
            // The last reply under a key repeats, so its duplicates are not needed.
            while replies.len() > 1 && replies[replies.len() - 1].1 == replies[replies.len() - 2].1 {
                replies.pop();
            }
            let mut list: Vec<Toml> = replies.iter().map(|(_, reply)| reply_to_toml(reply)).collect();
            vec![(key, if list.len() == 1 { list.remove(0) } else { list.into() })]
        });
        written.collect()
    }

    fn expectations(&self, expecting: DraftExpectation) -> Vec<(Text, Toml)> {
        if expecting == DraftExpectation::Done {
            return vec![("status".into(), "done".into())];
        }
        let route: Vec<&str> = self.route().map(|request| &**step_name(&self.program, request)).collect();
        let merged: Vec<String> = self.merged().into_iter().map(|opened| worktree_owner(opened).to_string()).collect();
        entries([
            ("status", Some(self.end.status.word().into())),
            ("route", Some(route.into())),
            ("merged", (!merged.is_empty()).then(|| merged.into())),
        ])
    }
}

/// Writes what [`Trace::case_json`] has returned as a `[[cases]]` table in TOML.
pub fn case_to_toml(case: &serde_json::Value) -> Option<String> {
    let mut settings = Table::try_from(case).ok()?;
    let (name, replies, expect) = (settings.remove("name")?, settings.remove("replies")?, settings.remove("expect")?);
    let list = |table: Table| Vec::from_iter(table.into_iter().map(|(key, value)| (Text::from(key), value)));
    let settings = [vec![("name".into(), name)], list(settings)].concat();
    Some(write_case(settings, list(replies.as_table()?.clone()), list(expect.as_table()?.clone())))
}

fn write_case(settings: Vec<(Text, Toml)>, replies: Vec<(Text, Toml)>, expectations: Vec<(Text, Toml)>) -> String {
    let mut text = String::new();
    write_section(&mut text, "[[cases]]", settings);
    write_section(&mut text, "\n[cases.replies]", replies);
    write_section(&mut text, "\n[cases.expect]", expectations);
    text
}

/// Returns the most general key of a request. An operation is keyed by its address, because most operations of a step
/// need no reply.
fn group_key(program: &Program, request: &Request) -> Text {
    if is_scripted(&request.action) {
        step_key(step_name(program, request))
    } else {
        address_in_tests(program, request).into()
    }
}

/// Returns the reply that a script needs for a request, or `None` if the default gives the same outcome.
fn needed_reply(request: &Request, response: &Response, is_shadowed: bool) -> Option<MockReply> {
    let mut reply = MockReply::from_outcome(&response.outcome, response.usage)?;
    if is_scripted(&request.action) || matches!(response.outcome, Outcome::Failed(_)) {
        let expects = matches!(&request.action, Action::Command(command) if command.settings.expect.is_some());
        reply.text = reply.text.filter(|text| expects || !text.is_empty());
        return Some(reply);
    }
    let default = MockReply::default().to_response(request, &Default::default()).ok()?;
    (is_shadowed || default.outcome != response.outcome).then_some(reply)
}

fn reply_to_toml(reply: &MockReply) -> Toml {
    let looks_like_json = |text: &&Text| text.starts_with(['{', '[']);
    let parsed = reply.text.as_ref().filter(looks_like_json).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let json = parsed.filter(|json| reply.text.as_deref() == Some(&json.json())).as_ref().and_then(to_toml);
    let to_text = |text: &Option<Text>| text.as_deref().map(Toml::from);
    let mut fields = entries([
        ("exit_code", reply.exit_code.map(|code| if code < 0 { 255 } else { code }.into())),
        ("text", to_text(&reply.text).filter(|_| json.is_none())),
        ("json", json),
        ("output", to_text(&reply.output)),
        ("error", to_text(&reply.error)),
        ("action", to_text(&reply.action)),
        (
            "fields",
            Some(&reply.fields)
                .filter(|fields| !fields.is_empty())
                .and_then(|fields| to_toml(&Value::record(fields.clone()))),
        ),
        ("timed_out", reply.timed_out.then_some(true.into())),
        ("unanswered", reply.unanswered.then_some(true.into())),
        ("cost", reply.cost.map(|cost| cost.dollars().into())),
    ]);
    match &fields[..] {
        [] => Table::from_iter([("exit_code".into(), 0.into())]).into(),
        [(only, _)] if &**only == "text" => fields.remove(0).1,
        _ => to_table(fields),
    }
}

fn to_table(entries: Vec<(Text, Toml)>) -> Toml {
    entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect::<Table>().into()
}

/// Returns `None` if the value contains a null or a number that TOML cannot represent.
fn to_toml(value: &Value) -> Option<Toml> {
    Some(match value.data() {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) if number.is_f64() => number.as_f64()?.into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::Text(text) => Toml::from(&**text),
        Value::List(members) => members.iter().map(to_toml).collect::<Option<Vec<_>>>()?.into(),
        Value::Record(fields) => fields
            .iter()
            .map(|(name, value)| Some((name.to_string(), to_toml(value)?)))
            .collect::<Option<Table>>()?
            .into(),
        Value::Null | Value::Annotated(_) => return None,
    })
}

fn entries<const N: usize>(entries: [(&str, Option<Toml>); N]) -> Vec<(Text, Toml)> {
    entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

fn write_section(text: &mut String, header: &str, entries: Vec<(Text, Toml)>) {
    let _ = writeln!(text, "{header}");
    for (key, value) in entries {
        let bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let key = if bare { key.to_string() } else { Value::from(key).json() };
        let _ = match value.as_array().filter(|_| value.to_string().len() > MAX_LIST_WIDTH) {
            Some(list) => {
                writeln!(text, "{key} = [\n{}]", list.iter().map(|one| format!("  {one},\n")).collect::<String>())
            }
            None => writeln!(text, "{key} = {value}"),
        };
    }
}
