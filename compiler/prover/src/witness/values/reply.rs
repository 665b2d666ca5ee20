//! Generates the reply to a request, an argument or a text from the constraints on it.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use planc_vm::reply::SchemaValidator;
use planc_vm::{
    Action, Answer, Call, CommandField, CommandSettings, Fields, Outcome, Pc, Question, Request, Text, Validation,
    Value, Verified,
};

use super::constraint::{Constraint, ConstraintRef, PathPart, Predicate, best, boundary_values, score};
use super::text::generate_text;
use super::value::{ValueGenerator, serial_suffix};
use crate::mock::{MockReply, Response};
use crate::witness::budget::Budget;

/// The number of replies that are remembered for each instruction. The items of a block mostly need the same few.
const CACHED_REPLIES: usize = 6;
const NO_VALUE: &str =
    "planc could not generate a value that fits the schema; add one to its `examples`, or script the reply";

type CachedReplies = VecDeque<(Vec<Constraint>, MockReply)>;

/// Answers the requests of one program in place of agents, commands, people and git.
///
/// Constraints are ordered by priority, highest first. A `seed` other than 0 makes the remaining choices at random.
#[derive(Debug)]
pub struct Generator {
    pub program: Verified,
    pub budget: Budget,
    validator: SchemaValidator,
    cache: RefCell<BTreeMap<Pc, CachedReplies>>,
}

impl Generator {
    pub fn new(program: &Verified) -> Self {
        let validator = SchemaValidator::default();
        Self { program: program.clone(), budget: Budget::default(), validator, cache: RefCell::default() }
    }

    /// Returns the response that a reply gives, in which an agent also reports all of its open to-dos as done. An
    /// answer that does not fit its question is replaced by the default.
    pub fn respond(&self, request: &Request, reply: &MockReply) -> Response {
        let response = match &request.action {
            Action::Call(call) if !call.todo.is_empty() => {
                with_claims(reply, call).to_response(request, &self.validator)
            }
            _ => reply.to_response(request, &self.validator),
        };
        let response = response.or_else(|_| MockReply::default().to_response(request, &self.validator));
        response.unwrap_or_else(|error| Response::immediate(Outcome::Failed(error.to_string().into())))
    }

    pub fn text(&self, filler: &str, constraints: &[Constraint]) -> Value {
        self.budget.charge(constraints.len() * 8);
        generate_text(filler, &borrowed(constraints), &self.program.patterns).into()
    }

    pub fn argument(&self, name: &str, schema: &Value, constraints: &[Constraint]) -> Option<Value> {
        self.values(constraints, 0).generate(name, schema, &borrowed(constraints))
    }

    pub fn reply(&self, request: &Request, constraints: &[Constraint], seed: u64) -> MockReply {
        // The choices of a question can differ between its requests.
        if seed != 0 || matches!(request.action, Action::Ask(_)) {
            return self.new_reply(request, constraints, seed);
        }
        let mut cache = self.cache.borrow_mut();
        let cached = cache.entry(request.pc).or_default();
        if let Some((_, reply)) = cached.iter().find(|(known, _)| known == constraints) {
            return reply.clone();
        }
        let reply = self.new_reply(request, constraints, seed);
        cached.truncate(CACHED_REPLIES - 1);
        cached.push_front((constraints.to_vec(), reply.clone()));
        reply
    }

    fn values(&self, constraints: &[Constraint], seed: u64) -> ValueGenerator<'_> {
        let variant =
            |one: &Constraint| if let Predicate::Variant(serial) = one.predicate { Some(serial) } else { None };
        let serial = constraints.iter().find_map(variant).unwrap_or(0);
        let Self { program, validator, budget, .. } = self;
        ValueGenerator { patterns: &program.patterns, validator, budget, seed, serial }
    }

    fn new_reply(&self, request: &Request, constraints: &[Constraint], seed: u64) -> MockReply {
        self.budget.charge(1 + constraints.len() * 8);
        let (values, constraints) = (self.values(constraints, seed), borrowed(constraints));
        let step = &self.program.steps[request.step.index()].name;
        let filler = |what: &str| format!("Simulated {what}{} of {step}.", serial_suffix(values.serial));
        let text = |filler: &str, constraints: &[ConstraintRef]| generate_text(filler, constraints, values.patterns);
        match &request.action {
            Action::Call(call) => match &call.settings.schema {
                Some(schema) => match values.generate("reply", schema, &constraints) {
                    None => MockReply { error: Some(NO_VALUE.into()), ..MockReply::default() },
                    json => MockReply { json, ..MockReply::default() },
                },
                None => {
                    // An empty reply fails the call, so being non-empty outranks every other constraint.
                    let constraints = [&[ConstraintRef::whole(&Predicate::Truthy(true))], &constraints[..]].concat();
                    text(&filler("reply"), &constraints).as_str().into()
                }
            },
            Action::Command(command) => {
                let outputs = command_outputs(&command.settings, filler("output"), &constraints, values);
                self.command_reply(request, &outputs, &constraints)
            }
            Action::Ask(question) => self.answer(question, &constraints),
            Action::Diff if !constraints.is_empty() => text("Simulated diff.", &constraints).as_str().into(),
            _ => MockReply::default(),
        }
    }

    /// Chooses the best combination of an output and a way to exit.
    fn command_reply(&self, request: &Request, outputs: &[MockReply], constraints: &[ConstraintRef]) -> MockReply {
        let on_exit_code = ConstraintRef::on_field(constraints, CommandField::ExitCode.name());
        let codes = [0, 1, 2].into_iter().chain(boundary_values(&on_exit_code).map(|code| code as u8));
        // `None` stands for a signal or the timeout.
        let codes: Vec<Option<u8>> = codes.map(Some).chain([None]).collect();
        let replies = outputs.iter().flat_map(|output| {
            codes.iter().map(move |code| {
                let exit_code = code.filter(|code| *code != 0).map(i32::from);
                MockReply { exit_code, timed_out: code.is_none(), ..output.clone() }
            })
        });
        let value = |reply: &MockReply| stored_value(request, self.respond(request, reply).outcome).unwrap_or_default();
        best(replies, |reply| score(&value(reply), constraints, &self.program.patterns)).unwrap_or_default()
    }

    fn answer(&self, question: &Question, constraints: &[ConstraintRef]) -> MockReply {
        let patterns = &self.program.patterns;
        let on_fields = ConstraintRef::on_field(constraints, "fields");
        let fields = question.settings.fields.iter().map(|field| {
            let constraints = ConstraintRef::on_field(&on_fields, &field.name);
            let options = field.options.iter().cloned().map(Value::from);
            let value = best(options, |option| score(option, &constraints, patterns))
                .unwrap_or_else(|| generate_text("Simulated answer.", &constraints, patterns).into());
            (field.name.clone(), value)
        });
        let fields: Fields = fields.collect();
        let value = |action: &Option<Text>| {
            let fields = if action.is_some() { fields.clone() } else { Fields::new() };
            Answer { action: action.clone(), fields }.to_value()
        };
        // An action of `None` stands for a timeout.
        let labels = question.choices.iter().map(|choice| Some(choice.label.clone()));
        let actions = labels.chain(question.settings.timeout_secs.map(|_| None));
        match best(actions, |action| score(&value(action), constraints, patterns)).flatten() {
            None => MockReply { timed_out: true, ..MockReply::default() },
            action => MockReply { action, fields, ..MockReply::default() },
        }
    }
}

/// Returns the value that a call, a command, a question or a diff stores for an outcome, unless the outcome fails it.
pub fn stored_value(request: &Request, outcome: Outcome) -> Option<Value> {
    match (outcome, &request.action) {
        (Outcome::Reply(reply), _) => match reply.validation {
            None => Some(reply.text.into()),
            Some(Validation::Valid(value)) => Some(value),
            Some(Validation::Invalid(_)) => None,
        },
        (Outcome::Exit(exit), Action::Command(command)) => Some(exit.to_value(&command.settings)),
        (Outcome::Answer(answer), _) => Some(answer.to_value()),
        (Outcome::Done(value), Action::Diff) => Some(value),
        _ => None,
    }
}

pub fn failing_reply(action: &Action) -> MockReply {
    let error = if matches!(action, Action::Merge { .. }) { "the diff does not apply" } else { "a simulated failure" };
    MockReply { error: Some(error.into()), ..MockReply::default() }
}

/// Returns a reply that matches no schema.
pub fn invalid_reply() -> MockReply {
    "This reply has no JSON.".into()
}

fn borrowed(constraints: &[Constraint]) -> Vec<ConstraintRef<'_>> {
    constraints.iter().map(Constraint::borrowed).collect()
}

fn with_claims(reply: &MockReply, call: &Call) -> MockReply {
    let numbers: Vec<String> = call.todo.iter().map(|(number, _)| number.to_string()).collect();
    let before = reply.text.as_ref().map_or_else(String::new, |text| format!("{text}\n"));
    MockReply { text: Some(format!("{before}DONE: {}", numbers.join(", ")).into()), ..reply.clone() }
}

/// Returns what a command could print. With the first, it passes if it exits with 0.
fn command_outputs(
    settings: &CommandSettings,
    mut filler: String,
    constraints: &[ConstraintRef],
    mut values: ValueGenerator,
) -> Vec<MockReply> {
    // Without a schema, nothing says what the real command can print, so its output has only what the plan reads.
    if settings.schema.is_none() {
        values.seed = 0;
    }
    let on_field = |field: CommandField| ConstraintRef::on_field(constraints, field.name());
    let (on_json, on_lines) = (on_field(CommandField::Json), on_field(CommandField::Lines));
    let json = (settings.schema.is_some() || !on_json.is_empty())
        .then(|| values.generate("output", settings.schema.as_ref().unwrap_or(&Value::Bool(true)), &on_json))
        .flatten();
    if !on_lines.is_empty() {
        let schema = serde_json::json!({ "type": "array", "items": { "type": "string", "minLength": 1 } });
        let lines = values.generate("line", &Value::from(&schema), &on_lines).unwrap_or_default();
        filler = lines.as_list().unwrap_or_default().iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    }
    let expected = settings.expect.clone().map(|text| Predicate::Contains(text.into(), true));
    let text = |fields: &[CommandField], expected: &Option<Predicate>| {
        let on_text = constraints.iter().filter_map(|constraint| {
            let single = constraint.for_non_list();
            match (single.command_field(), single.path.first()) {
                (Some(field), _) if fields.contains(&field) => Some(single.descend()),
                (_, Some(PathPart::Field(_))) => None,
                _ => Some(*constraint),
            }
        });
        let on_text: Vec<ConstraintRef> = expected.iter().map(ConstraintRef::whole).chain(on_text).collect();
        Some(Text::from(generate_text(&filler, &on_text, values.patterns)))
    };
    let printing = |json: &Option<Value>, text| MockReply { json: json.clone(), text, ..MockReply::default() };
    let both = [CommandField::Stdout, CommandField::Output];
    let mut outputs = Vec::from_iter(json.is_some().then(|| printing(&json, settings.expect.clone())));
    outputs.push(printing(&json, text(&both, &expected)));
    if !constraints.is_empty() {
        let (stdout, output) = (text(&[CommandField::Stdout], &None), text(&[CommandField::Output], &expected));
        outputs.extend(json.is_some().then(|| MockReply { output: output.clone(), ..printing(&json, None) }));
        outputs.extend([printing(&None, text(&both, &None)), MockReply { output, ..printing(&None, stdout) }]);
    }
    outputs
}
