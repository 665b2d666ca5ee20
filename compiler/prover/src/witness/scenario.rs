//! The values that a search has chosen for a run, and how the run is played from them.

use std::collections::BTreeMap;

use planc_vm::{Action, Address, Debugger, Effect, Frame, Pc, Request, Text, Value};

use super::budget::Budget;
use super::values::Generator;
use crate::mock::{MockReply, Response, Runner, Start, Trace, TraceEntry};

/// The only host fact that cannot change during a run.
const FIXED_FACT: &str = "TEST_COMMAND";

/// The place where a value enters a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Input,
    Argument(Text),
    /// A host fact, with the request that reads it unless the fact is the same for all.
    Fact(Text, Option<Address>),
    Request(Address),
}

impl Source {
    pub fn fact(name: &Text, request: &Request) -> Self {
        Self::Fact(name.clone(), (&**name != FIXED_FACT).then(|| request.address.clone()))
    }
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// The reply, if the source is a request.
    pub reply: MockReply,
    /// The value that the plan sees. There is none for a request that fails or an argument that is absent.
    pub value: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub struct Scenario(pub BTreeMap<Source, Assignment>);

impl Scenario {
    /// Changes the input and the arguments of `start`.
    pub fn start(&self, mut start: Start) -> Start {
        let mut args = None;
        for (source, Assignment { value, .. }) in &self.0 {
            match source {
                Source::Input => start.input = value.as_ref().and_then(Value::as_text).cloned().unwrap_or_default(),
                Source::Argument(name) => {
                    let args = args.get_or_insert_with(|| start.args.as_record().cloned().unwrap_or_default());
                    args.remove(name);
                    args.extend(value.clone().map(|value| (name.clone(), value)));
                }
                Source::Fact(..) | Source::Request(_) => break,
            }
        }
        Start { args: args.map_or(start.args, Value::record), ..start }
    }
}

/// Answers the requests of one run from scenarios, of which the first has priority.
///
/// A request that they do not cover gets the latest reply to the same instruction, or else a generated one.
#[derive(Debug, Default)]
pub struct Player {
    latest: BTreeMap<Pc, MockReply>,
}

impl Player {
    pub fn respond(&mut self, generator: &Generator, scenarios: &[&Scenario], request: &Request) -> Response {
        let find = |source: Source| scenarios.iter().find_map(|scenario| scenario.0.get(&source));
        if let Some(Assignment { reply, .. }) = find(Source::Request(request.address.clone())) {
            self.latest.insert(request.pc, reply.clone());
            return generator.respond(request, reply);
        }
        if let Action::Facts { names, .. } = &request.action {
            let fact = |name: &Text| Some((name.clone(), find(Source::fact(name, request))?.value.clone()?));
            let fields = names.iter().filter_map(fact).collect();
            return generator.respond(request, &MockReply { fields, ..MockReply::default() });
        }
        generator.respond(request, self.latest.entry(request.pc).or_insert_with(|| generator.reply(request, &[], 0)))
    }
}

/// Watches a run without changing it, and ends it when the budget is spent.
pub struct Observer<'a> {
    budget: &'a Budget,
    /// Each instruction that was reached, with the number of requests and notices before the event that led to it.
    pub reached: BTreeMap<Pc, usize>,
    entries: usize,
}

impl<'a> Observer<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, reached: BTreeMap::new(), entries: 0 }
    }
}

impl Debugger for Observer<'_> {
    fn before(&mut self, mut frame: Frame<'_>) {
        self.budget.charge(1);
        if self.budget.is_spent() {
            return frame.exhaust_fuel();
        }
        self.reached.entry(frame.pc()).or_insert(self.entries);
    }
}

/// A run that the machine has executed by itself, from outcomes alone.
pub struct Played {
    pub trace: Trace,
    /// See [`Observer::reached`].
    pub reached: BTreeMap<Pc, usize>,
}

/// Returns the start of a run from scenarios, of which the first has priority.
pub fn start_of(base: &Start, scenarios: &[&Scenario]) -> Start {
    scenarios.iter().rev().fold(base.clone(), |start, scenario| scenario.start(start))
}

/// Runs scenarios, of which the first has priority. Returns `None` if the budget does not last until the end.
pub fn play(generator: &Generator, base: &Start, scenarios: &[&Scenario]) -> Option<Played> {
    let (program, start) = (generator.program.clone(), start_of(base, scenarios));
    let mut runner = Runner::new(&program, &start);
    let mut observer = Observer::new(&generator.budget);
    let mut player = Player::default();
    let mut entries = Vec::new();
    loop {
        observer.entries = entries.len();
        match runner.next::<()>(&mut observer).ok().filter(|_| !generator.budget.is_spent())? {
            Effect::Request(request) => {
                let response = runner.answer(&request, player.respond(generator, scenarios, &request));
                entries.push(TraceEntry::Exchange(request, response));
            }
            Effect::Notice(notice) => entries.push(TraceEntry::Notice(notice)),
            Effect::End(end) => {
                return Some(Played {
                    trace: Trace { program, start, entries, end, time: runner.time },
                    reached: observer.reached,
                });
            }
        }
    }
}
