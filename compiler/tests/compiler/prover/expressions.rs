//! Compares the prover's model of expressions with the machine, on random bytecode.
//!
//! The machine evaluates some expressions for one choice of values, and the prover is asked whether they can have all
//! of those results together. Since they just did, it must not prove that they cannot.

use std::sync::Arc;

use planc_prover::{Condition, Goal, Prover, Verdict};
use planc_vm::reply::SchemaValidator;
use planc_vm::{
    Access, Argument, CommandLine, CommandSite, Effect, Event, Exit, Expr, ExprId, Function as F, Instruction, Limits,
    Machine, Origin, Outcome, Pattern, PatternId, Pc, Program, Root, Select, Slot, Span, Status, Step, Tolerance,
    Usage, Value,
};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRng};
use serde_json::{Value as Json, json};

const PATTERNS: [&str; 5] = ["a", "^a", "a|b", "^(a|ab)$", "[ab]b"];
const UNARY: [F; 22] = [
    F::UpperBound,
    F::HasUpperBound,
    F::LowerBound,
    F::IsLowerBound,
    F::IsUpperBound,
    F::IsIncomplete,
    F::LowerBound,
    F::UpperBound,
    F::Not,
    F::Len,
    F::All,
    F::Any,
    F::Holds,
    F::Text,
    F::Number,
    F::Sum,
    F::Round,
    F::Trim,
    F::Lower,
    F::Unique,
    F::Len,
    F::All,
];
const QUESTIONS: [F; 6] = [F::All, F::Any, F::Holds, F::IsLowerBound, F::IsUpperBound, F::IsIncomplete];
const BINARY: [F; 17] = [
    F::Equal,
    F::Less,
    F::LessOrEqual,
    F::Contains,
    F::InheritFailure,
    F::Get,
    F::Column,
    F::Append,
    F::Add,
    F::Subtract,
    F::Multiply,
    F::Divide,
    F::Remainder,
    F::JoinWith,
    F::Split,
    F::Tail,
    F::Chunk,
];
const COMMAND: Slot = Slot(3);
/// Two slots that hold computed values, and one that is never set.
const OTHERS: [Slot; 3] = [Slot(4), Slot(5), Slot(6)];

struct Generator {
    rng: TestRng,
    program: Program,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn json(&mut self, depth: u32) -> Json {
        match self.below(if depth == 0 { 4 } else { 8 }) {
            0 => self.pick(&[json!(null), json!(true), json!(false)]),
            1 | 2 => self.pick(&[json!(0), json!(1), json!(2), json!(3), json!(-1), json!(1.5), json!(2.0)]),
            3 => self.pick(&["", "a", "b", "ab", "x", "A ", "1"]).into(),
            4 | 5 => (0..self.below(4)).map(|_| self.json(depth - 1)).collect(),
            _ => (0..self.below(4)).map(|_| (self.pick(&["a", "b"]), self.json(depth - 1))).collect(),
        }
    }

    /// Returns a schema that is likely to describe the value.
    fn schema(&mut self, value: &Json) -> Json {
        match (self.below(5), value) {
            (0, _) => json!({}),
            (1, _) => json!({ "enum": [value, self.json(1)] }),
            (2, _) => json!({ "anyOf": [self.schema(value), { "type": "null" }] }),
            (_, Json::Number(_)) => {
                json!({ "type": self.pick(&["integer", "number"]), "minimum": -1, "exclusiveMaximum": 4 })
            }
            (_, Json::String(_)) => json!({ "type": "string", "minLength": self.below(2), "maxLength": 2 }),
            (_, Json::Array(items)) => {
                let schemas: Vec<_> = items.iter().map(|item| self.schema(item)).chain([json!(false)]).collect();
                json!({ "type": "array", "minItems": self.below(2), "maxItems": 3, "items": { "anyOf": schemas } })
            }
            (_, Json::Object(fields)) => {
                let properties: Json = fields.iter().map(|(name, field)| (name, self.schema(field))).collect();
                json!({ "properties": properties, "required": fields.keys().collect::<Vec<_>>(), "additionalProperties": false })
            }
            _ => json!({ "type": ["boolean", "null"] }),
        }
    }

    fn add(&mut self, expr: Expr) -> ExprId {
        self.program.exprs.push(expr);
        ExprId(self.program.exprs.len() as u32 - 1)
    }

    fn selector(&mut self, depth: u32, in_filter: bool) -> Expr {
        let (root, mut path) = match self.below(8) {
            0..5 if in_filter => {
                (Root::Field(self.pick(&["a", "b"]).into(), self.pick(&[None, Some(OTHERS[0])])), vec![])
            }
            0 => (
                Root::Slot(COMMAND),
                vec![Access::Field(self.pick(&["pass", "exit_code", "stdout", "lines", "json"]).into())],
            ),
            1 | 2 => (Root::Slot(self.pick(&[COMMAND, OTHERS[0], OTHERS[0], OTHERS[1], OTHERS[1], OTHERS[2]])), vec![]),
            _ => (Root::Slot(Slot::ARGS), vec![Access::Field(self.pick(&["x", "y"]).into())]),
        };
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            path.push(match self.below(7) {
                0 | 1 => Access::Field(self.pick(&["a", "b"]).into()),
                2 => Access::Spread("a".into()),
                3 => self.pick(&[Access::Index(0), Access::Index(1), Access::FromEnd(1), Access::FromEnd(2)]),
                4 if depth > 0 => Access::Filter(self.test(depth - 1, true)),
                _ => Access::Every,
            });
        }
        let tolerance =
            self.pick(&[Tolerance::Nothing, Tolerance::NullRoot, Tolerance::FailedSteps, Tolerance::Anything]);
        Expr::Select(Select {
            root,
            path: path.into(),
            tolerance,
            absent_is_empty: self.below(8) == 0,
            span: Span::default(),
        })
    }

    fn expr(&mut self, depth: u32, in_filter: bool) -> ExprId {
        let kind = self.below(if depth == 0 { 7 } else { 16 });
        let inner = |this: &mut Self| this.expr(depth - 1, in_filter);
        let expr = match kind {
            0 | 1 => Expr::Constant(Value::from(&self.json(1))),
            2 if self.below(3) == 0 => Expr::Apply(F::Failed, [].into()),
            2..7 => self.selector(depth, in_filter),
            7 | 8 => Expr::Apply(self.pick(&UNARY), [inner(self)].into()),
            9..12 => Expr::Apply(self.pick(&BINARY), [inner(self), inner(self)].into()),
            12 => Expr::List((0..self.below(3)).map(|_| inner(self)).collect()),
            13 => Expr::Concat((0..=self.below(2)).map(|_| inner(self)).collect()),
            14 => Expr::Coalesce(inner(self), inner(self)),
            _ if self.below(2) == 0 => Expr::Record([("a".into(), inner(self))].into()),
            _ => Expr::If(inner(self), inner(self), inner(self)),
        };
        self.add(expr)
    }

    fn test(&mut self, depth: u32, in_filter: bool) -> ExprId {
        let subject = self.expr(depth, in_filter);
        let expr = match self.below(8) {
            0 => return subject,
            1 => Expr::Matches(subject, PatternId(self.below(PATTERNS.len()) as u32)),
            2 => Expr::Apply(self.pick(&QUESTIONS), [subject].into()),
            _ => {
                let mut operands = [subject, self.expr(0, in_filter)];
                operands.rotate_left(self.below(2));
                Expr::Apply(self.pick(&[F::Equal, F::Equal, F::Less, F::LessOrEqual, F::Contains]), operands.into())
            }
        };
        self.add(expr)
    }
}

/// Returns the result of a program that runs one command, unless the program fails.
fn run(program: &Program, args: Value, exit: &Exit) -> Option<Value> {
    let mut machine = Machine::new(program.clone().verify().unwrap());
    let effects = machine.step(Event::Start { input: "".into(), args, limits: Limits::default() }).unwrap();
    let [Effect::Request(request)] = &effects[..] else { panic!("{effects:?}") };
    let (address, outcome) = (request.address.clone(), Outcome::Exit(exit.clone()));
    match machine.step(Event::Outcome { address, outcome, usage: Usage::default() }).unwrap().pop() {
        Some(Effect::End(end)) if end.status == Status::Done => Some(end.output),
        _ => None,
    }
}

fn check(rng: TestRng) -> Result<(), TestCaseError> {
    let mut generator = Generator { rng, program: Program::default() };
    let mut args = Vec::new();
    for name in ["x", "y"] {
        let json = generator.json(2);
        let (schema, value) = (Value::from(&generator.schema(&json)), Value::from(&json));
        let schema = if SchemaValidator::default().is_valid(&schema, &value) { schema } else { true.into() };
        generator.program.args.push(Argument { name: name.into(), schema, default: None, description: None });
        args.push((name, value));
    }
    let stdout = generator.pick(&["", "a\n", "ab\nb", "[1, true]", "2"]).into();
    let exit = Exit { code: generator.pick(&[Some(0), Some(1), None]), stdout, ..Exit::default() };
    let (settings, line) = (Arc::default(), CommandLine::Tests);
    let command = CommandSite { settings, line, stdin: None, env: Vec::new(), into: COMMAND, on_failure: None };
    let mut code = vec![Instruction::Command(Box::new(command))];
    for &slot in &OTHERS[..2] {
        let value = generator.expr(2, false);
        code.push(Instruction::Set { slot, value: generator.add(Expr::Try(value)) });
    }
    let tests: Vec<_> = (0..4).map(|index| generator.test(index % 3, false)).collect();
    // The negation of a test is a boolean, so null stands for an error.
    let results = tests.iter().map(|&test| {
        let negation = generator.add(Expr::Apply(F::Not, [test].into()));
        generator.add(Expr::Try(negation))
    });
    let results = Expr::List(results.collect());
    code.push(Instruction::Return { value: generator.add(results) });
    let program = Program {
        origins: vec![Origin::default(); code.len()],
        code,
        patterns: PATTERNS.map(|source| Pattern::new(source.into())).into(),
        slots: vec!["slot".into(); 7],
        steps: vec![Step::default()],
        ..generator.program
    };
    let results = run(&program, Value::record(args.clone()), &exit).unwrap();
    let observed = tests.iter().zip(results.as_list().unwrap()).map(|(&expr, result)| match result {
        Value::Bool(is_false) => Condition::Truth { expr, holds: !is_false },
        _ => Condition::Error(expr),
    });
    let goal = observed.fold(Goal::at(Pc(3)), Goal::with);
    let is_refuted = |goal: &Goal| Prover::new(&program).decide(goal) == Verdict::Unreachable;
    if is_refuted(&goal) {
        let alone = goal.conditions.iter().find(|&&condition| is_refuted(&Goal::at(goal.pc).with(condition)));
        let exprs: Vec<_> = program.exprs.iter().enumerate().map(|(id, expr)| format!("{id}: {expr:?}\n")).collect();
        let context = format!("{:?}\n{args:?}\n{exit:?}\n{:?}\n{}", program.args, &program.code[1..3], exprs.concat());
        return Err(TestCaseError::fail(format!("{goal:?} happens, and {alone:?} is refuted alone\n{context}")));
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_the_machine_computes_is_never_proved_impossible(rng in Just(()).prop_perturb(|(), rng| rng)) {
        check(rng)?;
    }
}
