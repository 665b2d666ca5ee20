//! Reads test files and reply files. Their errors are reported as findings, in the same way as errors in a plan.

mod keys;

use std::collections::BTreeMap;
use std::time::Duration;

pub use keys::KEYS;
use planc_compiler::keys::{Item, Table};
use planc_compiler::{Code, Finding, Report, Source};
use planc_grammar::{Name, Spanned};
use planc_prover::mock::MockReply;
use planc_vm::{Fields, Money, PlanLimits, Text, Value};

use super::case::Case;
use super::expect::{Expectation, Merged};
use super::script::Script;

#[derive(Clone, Debug)]
pub struct TestFile {
    pub plan: Option<Name>,
    pub cases: Vec<Case>,
}

impl TestFile {
    /// Reads a test file. The spans of any findings are offsets into `source`.
    pub fn read(source: &Source) -> Result<Self, Vec<Finding>> {
        let mut report = Report::default();
        let root = report.parse(source, 0);
        let file = planc_compiler::keys::read(&root, &KEYS, &mut report).map(|file| Self {
            plan: file.name("plan"),
            cases: file.tables("cases").filter_map(|table| case(table, &mut report)).collect(),
        });
        if let Some(file) = &file {
            file.check_names(&mut report);
        }
        finish(file, report)
    }

    fn check_names(&self, report: &mut Report) {
        let mut seen = BTreeMap::new();
        for Case { name, .. } in &self.cases {
            if let Some(earlier) = seen.insert(&name.value, name.span) {
                let message = format!("two cases are called `{}`", name.value);
                report.add(Finding::error(Code::DuplicateName, name.span, message).related(earlier, "the other"));
            }
        }
    }
}

impl Script {
    /// Reads a file that holds only replies, either at its top level or under the key `replies`.
    pub fn read(source: &Source) -> Result<Self, Vec<Finding>> {
        let mut report = Report::default();
        let root = report.parse(source, 0);
        let nested = root.get("replies").filter(|replies| replies.table().is_some());
        let table = nested.filter(|_| root.table().is_some_and(|all| all.len() == 1)).unwrap_or(&root);
        if table.table().is_none() && !table.is_hole() {
            let message =
                format!("replies are a table with a key for each step, but this is {}", table.value.describe());
            report.add(Finding::error(Code::WrongType, table.span, message));
        }
        let mut replies = Vec::new();
        for entry in table.table().map_or(&[][..], |entries| entries) {
            let nodes = entry.node.list().map_or(std::slice::from_ref(&entry.node), |list| list);
            let listed = nodes.iter().filter_map(|node| match node.text() {
                Some(text) => Some(text.as_str().into()),
                None => Some(mock_reply(&planc_compiler::keys::read(node, &keys::REPLY, &mut report)?, &mut report)),
            });
            replies.push((entry.key.name().value, listed.collect()));
            check_not_empty(nodes.len(), &entry.key.name(), &mut report);
        }
        finish(Some(Self::new(replies)), report)
    }
}

fn check_not_empty(replies: usize, key: &Name, report: &mut Report) {
    if replies == 0 {
        report.add(Finding::error(Code::InvalidValue, key.span, format!("`{}` needs at least one reply", key.value)));
    }
}

fn finish<T>(read: Option<T>, report: Report) -> Result<T, Vec<Finding>> {
    let findings = report.finish();
    read.filter(|_| findings.is_empty()).ok_or(findings)
}

fn case(table: &Table<'_>, report: &mut Report) -> Option<Case> {
    let limits = PlanLimits {
        concurrency: table.count("concurrency"),
        max_agents: table.count("max_agents"),
        max_cost: table.number("max_cost").and_then(Money::from_dollars),
        timeout_secs: table.get("timeout").and_then(Item::seconds),
    };
    Some(Case {
        input: table.shared("input").unwrap_or_default(),
        args: table.get("args").map(|item| args(item, report)).unwrap_or_default(),
        limits,
        replies: replies(table, report),
        expectations: table.table("expect").map(|expect| expectations(expect, report)).unwrap_or_default(),
        name: table.name("name")?,
    })
}

fn args(item: &Item<'_>, report: &mut Report) -> Fields {
    let value = match item.str() {
        Some(text) => serde_json::from_str(text).ok(),
        None => json(item, report),
    };
    let fields = value.as_ref().and_then(Value::as_record);
    if fields.is_none() && item.str().is_some() {
        report.add(Finding::error(
            Code::InvalidValue,
            item.span(),
            "when `args` is a string, it must contain a JSON object",
        ));
    }
    fields.cloned().unwrap_or_default()
}

fn json(item: &Item<'_>, report: &mut Report) -> Option<Value> {
    let json = item.node()?.to_json();
    if json.is_none() {
        report.add(Finding::error(Code::InvalidValue, item.span(), "this value cannot be represented in JSON"));
    }
    json.as_ref().map(Value::from)
}

fn replies(table: &Table<'_>, report: &mut Report) -> Vec<(Name, Vec<MockReply>)> {
    let read_entry = |(key, item): &(Name, Item<'_>)| {
        let items = one_or_more(item);
        check_not_empty(items.len(), key, report);
        let read = |item: &Item<'_>| match item.table() {
            Some(table) => mock_reply(table, report),
            None => item.str().unwrap_or_default().into(),
        };
        (key.clone(), items.iter().map(read).collect())
    };
    table.map("replies").iter().map(read_entry).collect()
}

fn one_or_more<'a, 'b>(item: &'a Item<'b>) -> &'a [Item<'b>] {
    item.list().unwrap_or(std::slice::from_ref(item))
}

fn mock_reply(table: &Table<'_>, report: &mut Report) -> MockReply {
    let fields = table.map("fields").iter().map(|(name, value)| (name.value.clone(), value.str().into()));
    MockReply {
        text: table.shared("text"),
        json: table.get("json").and_then(|item| json(item, report)),
        output: table.shared("output"),
        error: table.shared("error"),
        exit_code: table.count("exit_code"),
        action: table.shared("action").or_else(|| Some(table.count::<u64>("action")?.to_string().into())),
        fields: fields.collect(),
        timed_out: table.flag("timed_out").unwrap_or(false),
        unanswered: table.flag("unanswered").unwrap_or(false),
        cost: table.number("cost").and_then(Money::from_dollars),
        time: Duration::try_from_secs_f64(table.number("seconds").unwrap_or(0.0)).unwrap_or(Duration::MAX),
    }
}

fn expectations(table: &Table<'_>, report: &mut Report) -> Vec<Spanned<Expectation>> {
    let mut all = Vec::new();
    for field in &table.fields {
        let (key, item) = (field.key.name, &field.item);
        let expectation = match key {
            "status" => table.shared(key).map(Expectation::Status),
            "route" => Some(Expectation::Route(table.texts(key))),
            "output" => json(item, report).map(Expectation::Output),
            "error" => table.shared(key).map(Expectation::Error),
            "calls" => item.count().map(Expectation::Calls),
            "max_cost" => item.number().and_then(Money::from_dollars).map(Expectation::MaxCost),
            "merged" => {
                Some(Expectation::Merged(item.count().map_or_else(|| Merged::Keys(table.texts(key)), Merged::Count)))
            }
            _ => None,
        };
        all.extend(expectation.map(|expectation| Spanned::new(expectation, field.key_span)));
    }
    all.extend(table.map("prompts").iter().flat_map(|(step, tests)| prompt_tests(&step.value, tests)));
    all
}

fn prompt_tests(step: &Text, tests: &Item<'_>) -> Vec<Spanned<Expectation>> {
    let fields = tests.table().into_iter().flat_map(|table| &table.fields);
    let texts =
        fields.flat_map(|field| one_or_more(&field.item).iter().map(|item| (field.key.name == "contains", item)));
    let test = |(present, item): (bool, &Item<'_>)| {
        Some(Spanned::new(Expectation::Prompt { step: step.clone(), text: item.str()?.into(), present }, item.span()))
    };
    texts.filter_map(test).collect()
}
