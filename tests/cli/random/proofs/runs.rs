//! Runs a program on the machine with chosen outcomes, and records what an oracle needs to know about the run.

use std::collections::BTreeMap;
use std::sync::Arc;

use planc_vm::{
    Action, Address, Answer, Debugger, Effect, End, Event, Exit, Frame, Instruction, Limits, Machine, Note, Outcome,
    Pc, Reply, Request, Slot, StopStatus, Usage, Validation, Value, Verified,
};
use serde_json::{Value as Json, json};

/// Everything that determines a run.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub args: Value,
    pub has_test_command: bool,
    pub outcomes: BTreeMap<Address, Outcome>,
}

/// A fiber that is about to execute an instruction. Its position in [`Run::moments`] is its time.
pub struct Moment {
    pub fiber: usize,
    pub pc: Pc,
    pub tree: Value,
    /// All slots, if a statement could be checked here.
    pub slots: Vec<Option<Value>>,
}

#[derive(Clone, Copy, Default)]
pub struct Fiber {
    pub parent: Option<usize>,
    /// The time of the fork that started it. A `finally` has none.
    pub fork: Option<usize>,
    /// The time of the latest fork that it has executed itself.
    own_fork: Option<usize>,
}

pub struct Run {
    pub inputs: Inputs,
    pub moments: Vec<Moment>,
    pub fibers: BTreeMap<usize, Fiber>,
    pub requests: Vec<Arc<Request>>,
    pub end: End,
}

struct Recorder<'a> {
    program: &'a Verified,
    moments: Vec<Moment>,
    fibers: BTreeMap<usize, Fiber>,
}

impl Debugger for Recorder<'_> {
    fn before(&mut self, frame: Frame<'_>) {
        let (id, pc, instruction) = (frame.fiber(), frame.pc(), &self.program.code[frame.pc().index()]);
        let parent = frame.parent();
        let forked = parent.filter(|&(_, position)| position != usize::MAX);
        let fork = forked.and_then(|(parent, _)| self.fibers[&parent].own_fork);
        let fiber = self.fibers.entry(id).or_insert(Fiber { parent: parent.map(|(id, _)| id), fork, own_fork: None });
        let is_place = match instruction {
            // This is where a retry begins.
            Instruction::Jump { .. } if matches!(self.program.code[..pc.index()], [.., Instruction::Count { .. }]) => {
                true
            }
            Instruction::Set { .. } | Instruction::Jump { .. } | Instruction::Branch { .. } => return,
            Instruction::Fork(_) => {
                fiber.own_fork = Some(self.moments.len());
                false
            }
            Instruction::Enter { .. } | Instruction::Return { .. } => true,
            Instruction::Note { note: Note::Guard { held: true }, .. } => true,
            Instruction::Stop { status: StopStatus::Done, .. } => true,
            _ => false,
        };
        let slots = (0..self.program.slots.len() as u32).filter(|_| is_place);
        let slots = slots.map(|slot| frame.slot(Slot(slot)).cloned()).collect();
        let tree = frame.slot(Slot::TREE).cloned().unwrap_or_default();
        self.moments.push(Moment { fiber: id, pc, tree, slots });
    }
}

/// Runs a program. `choose` picks one of the possible outcomes for each request that `inputs` has none for.
/// `order` decides which open request finishes next.
pub fn run(program: &Verified, mut inputs: Inputs, order: usize, mut choose: impl FnMut(&Choice) -> usize) -> Run {
    let mut recorder = Recorder { program, moments: Vec::new(), fibers: BTreeMap::new() };
    let (mut machine, mut requests) = (Machine::new(program.clone()), Vec::new());
    let limits = Limits { concurrency: 64, max_agents: u64::MAX, ..Limits::default() };
    let mut event = Event::Start { input: "the input".into(), args: inputs.args.clone(), limits };
    loop {
        for effect in machine.step_with_debugger(event, &mut recorder).unwrap() {
            match effect {
                Effect::Request(request) => requests.push(request),
                Effect::End(end) => {
                    return Run { inputs, moments: recorder.moments, fibers: recorder.fibers, requests, end };
                }
                Effect::Notice(_) => {}
            }
        }
        let request = machine.requests().nth(order % machine.requests().count()).unwrap();
        let has_test_command = inputs.has_test_command;
        let outcome = inputs.outcomes.entry(request.address.clone()).or_insert_with(|| {
            let (mut outcomes, successes) = outcomes(request, has_test_command);
            outcomes.swap_remove(choose(&Choice { count: outcomes.len(), successes }))
        });
        event = Event::Outcome { address: request.address.clone(), outcome: outcome.clone(), usage: Usage::default() };
    }
}

/// The number of possible outcomes of a request. The first `successes` of them are no failures.
pub struct Choice {
    pub count: usize,
    pub successes: usize,
}

fn outcomes(request: &Request, has_test_command: bool) -> (Vec<Outcome>, usize) {
    let mut outcomes: Vec<_> = match &request.action {
        Action::Call(call) => match &call.settings.schema {
            None => ["YES", "NO"].map(|text| Outcome::Reply(Reply { text: text.into(), ..Reply::default() })).into(),
            Some(schema) => instances(&schema.into()).iter().map(valid_reply).collect(),
        },
        Action::Command(_) => [0, 1].map(|code| Outcome::Exit(Exit { code: Some(code), ..Exit::default() })).into(),
        Action::Ask(question) => {
            let labels = question.choices.iter().map(|choice| Some(choice.label.clone()));
            let actions = labels.chain(question.settings.timeout_secs.map(|_| None));
            actions.map(|action| Outcome::Answer(Answer { action, ..Answer::default() })).collect()
        }
        Action::Facts { names, .. } => {
            let fact = Value::from(if has_test_command { "make test" } else { "" });
            vec![Outcome::Done(Value::record(names.iter().map(|name| (name.clone(), fact.clone()))))]
        }
        Action::Write(_) => vec![Outcome::Done("notes.txt".into())],
        _ => vec![Outcome::Done(Value::Null)],
    };
    let successes = outcomes.len();
    if matches!(request.action, Action::Call(_) | Action::Command(_) | Action::Merge { .. } | Action::Write(_)) {
        outcomes.push(Outcome::Failed("it broke".into()));
    }
    (outcomes, successes)
}

fn valid_reply(json: &Json) -> Outcome {
    let validation = Some(Validation::Valid(json.into()));
    Outcome::Reply(Reply { text: json.to_string().into(), validation, ..Reply::default() })
}

/// Returns every value of a schema, with lists of up to two elements. A record has one field.
fn instances(schema: &Json) -> Vec<Json> {
    match schema["type"].as_str().unwrap() {
        "boolean" => vec![true.into(), false.into()],
        "integer" => (1..=3).map(Json::from).collect(),
        "string" => schema["enum"].as_array().unwrap().clone(),
        "object" => {
            let (name, field) = schema["properties"].as_object().unwrap().iter().next().unwrap();
            instances(field).into_iter().map(|value| json!({name: value})).collect()
        }
        _ => {
            let elements = instances(&schema["items"]);
            let pairs = elements.iter().flat_map(|first| elements.iter().map(move |second| json!([first, second])));
            elements.iter().map(|only| json!([only])).chain([json!([])]).chain(pairs).collect()
        }
    }
}
