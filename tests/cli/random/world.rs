//! Answers requests with pseudo-random outcomes that depend only on a seed and the address, and drives a machine with
//! them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use planc_vm::reply::rows_outcome;
use planc_vm::{
    Action, Answer, Call, Effect, End, Event, Exit, Machine, Money, Outcome, Reply, Request, Usage, Validation, Value,
    Verified,
};
use serde_json::{Value as Json, json};

use super::sample::Sample;
use super::steps::CLEAN_UP;

#[derive(Clone, Copy, Debug)]
pub struct World {
    pub seed: u64,
}

fn hash_of(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl World {
    pub fn event(self, request: &Request) -> Event {
        let cost = matches!(request.action, Action::Call(_)).then_some(Money(1000));
        Event::Outcome {
            address: request.address.clone(),
            outcome: self.outcome(request),
            usage: Usage { cost, ..Usage::default() },
        }
    }

    pub fn outcome(self, request: &Request) -> Outcome {
        let hash = |what: &str| hash_of((self.seed, &request.address, what));
        match &request.action {
            Action::Call(_) | Action::Merge { .. } | Action::Write(_) if hash("fails") % 12 == 0 => {
                Outcome::Failed("it broke".into())
            }
            Action::Call(call) => Outcome::Reply(reply(call, &hash)),
            Action::Command(_) => {
                let stdout = format!("line {}\nmore\n", hash("out") % 100).into();
                let fails = hash("code") % 3 == 0 && request.address.last_name().is_none_or(|name| name != CLEAN_UP);
                Outcome::Exit(Exit { code: Some(i32::from(fails)), stdout, ..Exit::default() })
            }
            Action::Ask(question) => {
                let answers = question.choices.len() + usize::from(question.settings.timeout_secs.is_some());
                let index = if hash("agrees") % 2 == 0 { 0 } else { hash("choice") as usize % answers };
                Outcome::Answer(Answer {
                    action: question.choices.get(index).map(|choice| choice.label.clone()),
                    ..Answer::default()
                })
            }
            Action::Facts { names, .. } => {
                Outcome::Done(Value::record(names.iter().map(|name| (name.clone(), "a fact".into()))))
            }
            Action::Diff | Action::Save { .. } | Action::Write(_) => {
                Outcome::Done(format!("text {}", hash("text") % 100).into())
            }
            Action::Rows { .. } => rows_outcome(request).unwrap(),
            Action::Open | Action::Merge { .. } | Action::Keep | Action::Wait(_) => Outcome::Done(Value::Null),
        }
    }

    /// Runs a program to its end. `order` is the seed that decides which pending request finishes next.
    pub fn run(self, program: &Verified, concurrency: u32, order: u64) -> Run {
        let mut run = Run { machine: Machine::new(program.clone()), events: Vec::new(), effects: Vec::new() };
        run.feed(Sample::start(concurrency));
        while run.step(self, order) {}
        run
    }
}

fn reply(call: &Call, hash: &dyn Fn(&str) -> u64) -> Reply {
    let Some(schema) = &call.settings.schema else {
        let (word, done) = (["YES", "NO"][hash("word") as usize % 2], ["1", "2", "1, 2"][hash("done") as usize % 3]);
        let items = "<i>x</i>".repeat(hash("items") as usize % 4);
        return Reply {
            text: format!("reply {} {items}\n{word}\nDONE: {done}", hash("text") % 1000).into(),
            ..Reply::default()
        };
    };
    let value = Value::from(&instance(&schema.into(), hash("json")));
    let (text, verdict) = match hash("misses") % 5 {
        0 => ("no JSON".into(), Validation::Invalid(vec!["it holds no JSON".into()])),
        _ => (value.json().into(), Validation::Valid(value)),
    };
    Reply { text, validation: Some(verdict), ..Reply::default() }
}

fn instance(schema: &Json, seed: u64) -> Json {
    match schema["type"].as_str() {
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            Json::Object(fields.map(|(name, field)| (name.clone(), instance(field, hash_of((seed, name))))).collect())
        }
        Some("array") => (0..seed % 4).map(|index| instance(&schema["items"], hash_of((seed, index)))).collect(),
        Some("boolean") => json!(seed.is_multiple_of(2)),
        Some("integer") => json!(seed % 3 + 1),
        _ => json!(format!("text {}", seed % 10)),
    }
}

/// A machine, with every event that it received and every effect that it emitted.
#[derive(Clone)]
pub struct Run {
    pub machine: Machine,
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
}

impl Run {
    pub fn of(program: &Verified, events: &[Event]) -> Self {
        let mut run = Self { machine: Machine::new(program.clone()), events: Vec::new(), effects: Vec::new() };
        for event in events {
            run.feed(event.clone());
        }
        run
    }

    pub fn feed(&mut self, event: Event) {
        self.effects.extend(self.machine.step(event.clone()).unwrap());
        self.events.push(event);
    }

    /// Returns the pending request that finishes next in the order that this seed gives.
    pub fn next_to_finish(&self, order: u64) -> Option<&Arc<Request>> {
        self.machine.requests().min_by_key(|request| hash_of((order, &request.address)))
    }

    /// Finishes one pending request, and returns false if there is none.
    pub fn step(&mut self, world: World, order: u64) -> bool {
        self.next_to_finish(order).map(|request| world.event(request)).map(|event| self.feed(event)).is_some()
    }

    pub fn end(&self) -> &End {
        match self.effects.last() {
            Some(Effect::End(end)) => end,
            last => panic!("the run did not end: {last:?}"),
        }
    }

    pub fn requests(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.effects
            .iter()
            .filter_map(|effect| if let Effect::Request(request) = effect { Some(request) } else { None })
    }
}
