//! Generates the reply to a request, and the input and arguments of a run, from the constraints on them.

use std::collections::BTreeMap;

use planc_prover::mock::{MockReply, Response, ScriptError, Start};
use planc_vm::reply::SchemaValidator;
use planc_vm::{
    Action, Answer, Call, CommandField, CommandSettings, Fields, Instruction, Pc, Question, Request, Text, Value,
    Verified,
};

use super::baseline::baseline;
use super::constraint::{
    Constraint, ConstraintRef, PathPart, Predicate, ValueSource, best, boundary_values, score, silent_exit,
};
use super::scenario::{GenOptions, Scenario};
use super::text::generate_text;
use super::tracer::Tracer;
use super::value::{ValueGenerator, serial_suffix};

/// A baseline constraint is compared with only this many others when duplicates are removed, which keeps that linear.
const DEDUP_WINDOW: usize = 64;

/// Answers the requests of one program in place of agents, commands, people and git.
#[derive(Debug)]
pub struct ReplyGenerator {
    pub program: Verified,
    validator: SchemaValidator,
    /// The baseline constraints on each source, with the highest priority first.
    baseline: BTreeMap<ValueSource, Vec<Constraint>>,
    /// The latest reply for each instruction.
    cache: BTreeMap<Pc, CachedReply>,
}

#[derive(Debug)]
struct CachedReply {
    constraints: Vec<Constraint>,
    options: GenOptions,
    reply: MockReply,
}

impl ReplyGenerator {
    /// `tracer` must trace the same program.
    pub fn new(program: &Verified, tracer: &Tracer) -> Self {
        let mut by_source = BTreeMap::<_, Vec<Constraint>>::new();
        for constraint in baseline(tracer).into_iter().rev() {
            let kept = by_source.entry(constraint.source).or_default();
            if !kept.iter().rev().take(DEDUP_WINDOW).any(|other| *other == constraint) {
                kept.push(constraint);
            }
        }
        Self {
            program: program.clone(),
            validator: SchemaValidator::default(),
            baseline: by_source,
            cache: BTreeMap::new(),
        }
    }

    /// Generates a response. `occurrence` is the number of earlier requests that the same instruction has made.
    pub fn respond(
        &mut self,
        request: &Request,
        scenario: &Scenario,
        occurrence: usize,
    ) -> Result<Response, ScriptError> {
        let source = ValueSource::Request(request.pc);
        let constraints = scenario.constraints_on(source, occurrence);
        let requires = |predicate| constraints.iter().any(|constraint| constraint.predicate == predicate);
        let reply = match &request.action {
            action if requires(Predicate::Fails) => failure(action),
            Action::Ask(question) => self.answer(question, &self.with_baseline(source, &constraints)),
            Action::Call(call) if !requires(Predicate::CompletesNoTodo) => {
                complete_todos(self.cached_reply(request.pc, &constraints, scenario.options, occurrence), call)
            }
            _ => self.cached_reply(request.pc, &constraints, scenario.options, occurrence),
        };
        reply.to_response(request, &self.validator)
    }

    /// Returns whether the generator can satisfy a constraint with a reply that is valid for its schema.
    pub fn can_satisfy(&self, constraint: &Constraint) -> bool {
        let ValueSource::Request(pc) = constraint.source else { return false };
        let reply = self.reply(pc, std::slice::from_ref(constraint), GenOptions::default(), 0);
        let goal = constraint.borrowed();
        let (value, goal) = match (&self.program.code[pc.index()], goal.command_field()) {
            (Instruction::Call(_), _) => (reply.json, goal),
            (Instruction::Command(_), Some(CommandField::Json)) => {
                (Some(reply.json.unwrap_or_default()), goal.descend())
            }
            (Instruction::Command(_), Some(CommandField::Lines)) => {
                (Some(reply.text.iter().flat_map(|text| text.lines()).map(Value::from).collect()), goal.descend())
            }
            _ => return false,
        };
        value.is_some_and(|value| goal.is_satisfied_by(&value, &self.program.patterns))
    }

    /// Changes the input and the arguments of `start` so that they satisfy the constraints on them.
    pub fn start(&self, scenario: &Scenario, start: Start) -> Start {
        let patterns = &self.program.patterns;
        let on_input = scenario.constraints_on(ValueSource::Input, 0);
        let input = generate_text(&start.input, &self.with_baseline(ValueSource::Input, &on_input), patterns);

        let on_args = scenario.constraints_on(ValueSource::Args, 0);
        let mut args = self.complete_args(Fields::new(), &on_args);
        // An argument keeps its default unless this scenario requires a different value.
        let on_args: Vec<ConstraintRef> = on_args.iter().map(Constraint::borrowed).collect();
        for (name, default) in start.args.as_record().into_iter().flatten() {
            if ConstraintRef::on_field(&on_args, name).iter().all(|one| one.is_satisfied_by(default, patterns)) {
                args.insert(name.clone(), default.clone());
            }
        }
        Start { input: input.into(), args: Value::record(args), ..start }
    }

    /// Adds a generated value for each missing argument. If the plan declares none, it adds those that the plan reads.
    pub fn complete_args(&self, mut args: Fields, constraints: &[Constraint]) -> Fields {
        let constraints = self.with_baseline(ValueSource::Args, constraints);
        let any_value = Value::Bool(true);
        let declared = self.program.args.iter().map(|arg| (&arg.name, &arg.schema));
        let read = constraints.iter().filter_map(|constraint| match constraint.path.first() {
            Some(PathPart::Field(name)) if self.program.args.is_empty() => Some((name, &any_value)),
            _ => None,
        });
        let values = self.values(GenOptions::default(), 0);
        for (name, schema) in declared.chain(read) {
            let generate = || values.generate(name, schema, &ConstraintRef::on_field(&constraints, name));
            args.entry(name.clone()).or_insert_with(generate);
        }
        args
    }

    fn with_baseline<'a>(&'a self, source: ValueSource, constraints: &'a [Constraint]) -> Vec<ConstraintRef<'a>> {
        constraints.iter().chain(self.baseline.get(&source).into_iter().flatten()).map(Constraint::borrowed).collect()
    }

    fn values(&self, options: GenOptions, occurrence: usize) -> ValueGenerator<'_> {
        let serial = if options.distinct { occurrence } else { 0 };
        ValueGenerator { patterns: &self.program.patterns, validator: &self.validator, options, serial }
    }

    fn cached_reply(
        &mut self,
        pc: Pc,
        constraints: &[Constraint],
        options: GenOptions,
        occurrence: usize,
    ) -> MockReply {
        let depends_on_occurrence = options.distinct || options.seed != 0;
        if let Some(cached) = self.cache.get(&pc)
            && !depends_on_occurrence
            && cached.options == options
            && cached.constraints == constraints
        {
            return cached.reply.clone();
        }
        let reply = self.reply(pc, constraints, options, occurrence);
        self.cache.insert(pc, CachedReply { constraints: constraints.to_vec(), options, reply: reply.clone() });
        reply
    }

    fn reply(&self, pc: Pc, constraints: &[Constraint], options: GenOptions, occurrence: usize) -> MockReply {
        // Each request gets its own seed. The factor is odd, so only a seed of 0 gives 0.
        let seed = options.seed.wrapping_mul((u64::from(pc.0) << 32 | occurrence as u64) << 8 | 1);
        let values = self.values(GenOptions { seed, ..options }, occurrence);
        let constraints = self.with_baseline(ValueSource::Request(pc), constraints);
        let step = &self.program.steps[self.program.origins[pc.index()].step.index()].name;
        let filler = |what: &str| format!("Simulated {what}{} of {step}.", serial_suffix(values.serial));
        let text = |filler: &str, constraints: &[ConstraintRef]| generate_text(filler, constraints, values.patterns);
        match &self.program.code[pc.index()] {
            Instruction::Call(site) => match &site.settings.schema {
                Some(schema) => {
                    MockReply { json: Some(values.generate("reply", schema, &constraints)), ..MockReply::default() }
                }
                None => {
                    // An empty reply fails the call, so being non-empty outranks every other constraint.
                    let constraints = [&[ConstraintRef::whole(&Predicate::Truthy(true))], &constraints[..]].concat();
                    text(&filler("reply"), &constraints).as_str().into()
                }
            },
            Instruction::Command(site) => command_reply(&site.settings, filler("output"), &constraints, values),
            Instruction::Worktree { .. } if constraints.iter().any(ConstraintRef::restricts_value) => {
                text("Simulated diff.", &constraints).as_str().into()
            }
            Instruction::Facts { names, .. } => {
                let fact = |name: &Text| {
                    let constraints = ConstraintRef::on_field(&constraints, name);
                    let is_restricted = constraints.iter().any(ConstraintRef::restricts_value);
                    is_restricted.then(|| (name.clone(), text(name, &constraints).into()))
                };
                MockReply { fields: names.iter().filter_map(fact).collect(), ..MockReply::default() }
            }
            _ => MockReply::default(),
        }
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

fn failure(action: &Action) -> MockReply {
    let error = if matches!(action, Action::Merge { .. }) { "the diff does not apply" } else { "a simulated failure" };
    MockReply { error: Some(error.into()), ..MockReply::default() }
}

/// Adds a line to the reply that marks all of the call's open to-dos as done.
fn complete_todos(reply: MockReply, call: &Call) -> MockReply {
    if call.todo.is_empty() {
        return reply;
    }
    let numbers: Vec<String> = call.todo.iter().map(|(number, _)| number.to_string()).collect();
    let before = reply.text.as_ref().map_or_else(String::new, |text| format!("{text}\n"));
    MockReply { text: Some(format!("{before}DONE: {}", numbers.join(", ")).into()), ..reply }
}

fn command_reply(
    settings: &CommandSettings,
    mut filler: String,
    constraints: &[ConstraintRef],
    mut values: ValueGenerator,
) -> MockReply {
    let on_field = |field: CommandField| ConstraintRef::on_field(constraints, field.name());
    let on_exit_code = on_field(CommandField::ExitCode);
    let on_status: Vec<_> = constraints.iter().copied().filter(|one| one.for_non_list().is_on_exit_status()).collect();
    let codes = [0, 1].into_iter().chain(boundary_values(&on_exit_code).map(|code| code as u8));
    let code = best(codes, |code| score(&silent_exit(*code), &on_status, values.patterns)).filter(|code| *code != 0);
    let reply = MockReply { exit_code: code.map(i32::from), ..MockReply::default() };
    let expected = settings.expect.clone().filter(|_| code.is_none());

    // Without a schema, nothing says what the real command can print, so its output has only what the plan reads.
    if settings.schema.is_none() {
        values.options = GenOptions::default();
    }
    let on_json = on_field(CommandField::Json);
    if settings.schema.is_some() || !on_json.is_empty() {
        let json = values.generate("output", settings.schema.as_ref().unwrap_or(&Value::Bool(true)), &on_json);
        return MockReply { json: Some(json), text: expected, ..reply };
    }
    let on_lines = on_field(CommandField::Lines);
    if !on_lines.is_empty() {
        let schema = serde_json::json!({ "type": "array", "items": { "type": "string", "minLength": 1 } });
        let lines = values.generate("line", &Value::from(&schema), &on_lines);
        filler = lines.as_list().unwrap_or_default().iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    }
    let expected = expected.map(|text| Predicate::Contains(text.into(), true));
    let on_text = constraints.iter().filter_map(|constraint| {
        let single = constraint.for_non_list();
        match (single.command_field(), single.path.first()) {
            (Some(CommandField::Stdout | CommandField::Output), _) => Some(single.descend()),
            (_, Some(PathPart::Field(_))) => None,
            _ => Some(*constraint),
        }
    });
    let on_text: Vec<ConstraintRef> = expected.iter().map(ConstraintRef::whole).chain(on_text).collect();
    MockReply { text: Some(generate_text(&filler, &on_text, values.patterns).into()), ..reply }
}
