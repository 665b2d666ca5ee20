//! Tests that no program computes without limit, and that large but reasonable work still finishes.

use planc_vm::{
    CauseKind, Effect, EvalError, Event, Expr, ExprId, Fork, Function, Instruction, Limits, Machine, Note, Pattern, Pc,
    Program, Status, StopStatus, Tools, Value,
};

use crate::builder::{Builder, Driver, NUMBER, RESULT, enter};

/// Runs a loop that stores an expression in [`RESULT`] a number of times, without any request.
fn repeat(times: u64, expr: impl FnOnce(&mut Builder) -> ExprId) -> Driver {
    let mut builder = Builder::new();
    let (value, end) = (expr(&mut builder), builder.return_result());
    Driver::start(builder.program(vec![
        Instruction::Count { counter: NUMBER, limit: times, on_limit: Pc(3) },
        Instruction::Set { slot: RESULT, value },
        Instruction::Jump { to: Pc(0) },
        end,
    ]))
}

fn repeat_function(times: u64, function: Function, operands: &[Value]) -> Driver {
    repeat(times, |builder| {
        let operands: Vec<_> = operands.iter().map(|operand| builder.constant(operand.clone())).collect();
        builder.apply(function, &operands)
    })
}

/// Returns a pseudo-random text of `a` and `b`, which leads a DFA through many different states.
fn noise(length: usize) -> String {
    let states = std::iter::successors(Some(1_u32), |state| Some(state.wrapping_mul(1_664_525).wrapping_add(12_345)));
    states.take(length).map(|state| if state >> 31 == 0 { 'a' } else { 'b' }).collect()
}

#[track_caller]
fn assert_out_of_fuel(run: &Driver) {
    assert_eq!(run.error(), EvalError::OutOfFuel.to_string());
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let text = Value::from("a".repeat(8 << 20));
    assert_out_of_fuel(&repeat(u64::MAX, |builder| {
        let text = builder.constant(text);
        builder.expr(Expr::List([text].into()))
    }));
}

#[test]
fn a_function_costs_fuel_in_proportion_to_its_operands() {
    let text = Value::from("a".repeat(8 << 20));
    let falses: Value = std::iter::repeat_n(false.into(), 1 << 20).collect();
    let cases = [
        (Function::Contains, vec![text.clone(), "a".into()]),
        (Function::Number, vec![text.clone()]),
        (Function::All, vec![falses.clone()]),
        (Function::Holds, vec![falses]),
    ];
    for (function, operands) in cases {
        assert_eq!(repeat_function(10, function, &operands).ended().status, Status::Done, "{function:?}");
        assert_out_of_fuel(&repeat_function(2_000, function, &operands));
    }
}

#[test]
fn each_event_refills_the_fuel() {
    let mut builder = Builder::new();
    let text = builder.constant("a".repeat(8 << 20));
    let expensive = builder.expr(Expr::List(vec![text; 500].into()));
    let call = builder.call(Tools::READER);
    let code =
        vec![enter("a"), Instruction::Set { slot: RESULT, value: expensive }, call, Instruction::Jump { to: Pc(1) }];
    let mut run = Driver::start(builder.program(code));
    assert_eq!(run.reply("a", "ok").reply("a~2", "ok").addresses(), ["a~3"]);
}

#[test]
fn a_computed_pattern_is_compiled_and_charged_once() {
    let run = repeat_function(10_000, Function::Matches, &["x".into(), r"\w{20}x".into()]);
    assert_eq!((&run.ended().status, &run.ended().output), (&Status::Done, &false.into()));
}

#[test]
fn a_pattern_that_is_too_expensive_to_parse_is_not_parsed() {
    assert_eq!(Function::Matches.apply(&["x".into(), r"\w".repeat(1 << 20).into()]), Err(EvalError::OutOfFuel));
}

#[test]
fn a_search_that_could_take_minutes_is_not_started() {
    let operands = [noise(1 << 20).into(), "a[ab]{2000}c".into()];
    assert_eq!(Function::Matches.apply(&operands), Err(EvalError::OutOfFuel));
}

#[test]
fn a_large_pattern_can_search_a_large_text() {
    let words: Vec<_> = (0..500).map(|number| format!("word{number}!")).collect();
    let text = format!("{}word7!", "some words ".repeat(30_000));
    assert_eq!(Function::Matches.apply(&[text.into(), words.join("|").into()]), Ok(true.into()));
}

#[test]
fn many_captures_cost_linear_fuel() {
    for (pattern, line) in [(r"(?m)^- (.+)$", "- a line of a list\n"), (r"\bé: (\S+)", "é: a line of a list\n")] {
        let captures = Pattern::new(pattern.into()).captures(&line.repeat(10_000)).unwrap();
        assert_eq!(captures.as_list().map(<[_]>::len), Some(10_000));
    }
}

#[test]
fn a_value_may_not_nest_without_limit() {
    let run = repeat(1_000, |builder| {
        let previous = builder.expr(Expr::Load(RESULT));
        builder.expr(Expr::List([previous].into()))
    });
    assert_eq!(run.error(), "a value nests more than 256 deep");
}

#[test]
fn a_text_may_not_double_without_limit() {
    let run = repeat(100, |builder| {
        let previous = builder.expr(Expr::Load(RESULT));
        builder.expr(Expr::Concat([previous, previous].into()))
    });
    assert_eq!(run.error(), "the text would be longer than 64 MiB");
}

#[test]
fn forks_may_not_nest_without_limit() {
    let mut builder = Builder::new();
    let (fork, end) = (builder.each(1, 0), builder.return_result());
    let run = Driver::start(builder.program(vec![Instruction::Fork(fork.into()), end]));
    assert_eq!(run.error(), "blocks nest more than 1024 deep");
}

/// Starts a block whose items each run `body` and return, and returns the effects.
fn start_items(count: u64, body: impl FnOnce(&mut Builder) -> Vec<Instruction>) -> Vec<Effect> {
    let mut builder = Builder::new();
    let (fork, body) = (builder.each(count, 2), body(&mut builder));
    let (end, null) = (builder.return_result(), builder.constant(Value::Null));
    let code = [vec![Instruction::Fork(fork.into()), end], body, vec![Instruction::Return { value: null }]].concat();
    let start = Event::Start { input: "".into(), args: Value::Null, limits: Limits::default() };
    Machine::new(builder.program(code).verify().unwrap()).step(start).unwrap()
}

fn error_of(effects: &[Effect]) -> Option<String> {
    let Some(Effect::End(end)) = effects.last() else { panic!("the run has not ended") };
    end.cause.as_ref().map(|cause| cause.message.to_string())
}

#[test]
fn a_block_that_cannot_finish_starts_no_item() {
    let effects = start_items(1_000_000_000, |_| Vec::new());
    assert_eq!((effects.len(), error_of(&effects)), (1, Some(EvalError::OutOfFuel.to_string())));

    let calls = start_items(1_000_000_000, |builder| vec![enter("a"), builder.call(Tools::READER)]);
    assert!(matches!(calls.last(), Some(Effect::Request(_))));
    let stops = start_items(1_000_000_000, |builder| {
        vec![Instruction::Stop { status: StopStatus::Done, message: builder.constant("enough") }]
    });
    assert!(matches!(stops.last(), Some(Effect::End(end)) if end.status == Status::Done));
}

#[test]
fn many_notices_are_kept_only_if_the_fuel_suffices() {
    // An item costs about 1,100 units of fuel and emits two notices.
    let body = |builder: &mut Builder| {
        let text = builder.constant("a".repeat(64 << 10));
        let value = builder.expr(Expr::List([text].into()));
        vec![Instruction::Set { slot: RESULT, value }, Instruction::Note { note: Note::StepFinished, value: None }]
    };
    let finished = start_items(50_000, body);
    assert_eq!((finished.len(), error_of(&finished)), (100_002, None));
    let refused = start_items(1_000_000, body);
    assert_eq!(error_of(&refused), Some(EvalError::OutOfFuel.to_string()));
    assert!(refused.len() < 70_000, "{}", refused.len());
}

#[test]
fn the_number_of_items_that_fail_in_one_event_is_bounded() {
    let failures = |count: u64, charges_memory: bool| {
        let mut builder = Builder::new();
        let fork = Fork { min_successes: Some(0), ..builder.each(count, 3) };
        // Most of the fuel is spent at once, so that few failures are enough.
        let text = builder.constant("a".repeat(8 << 20));
        let expensive = builder.expr(Expr::List(vec![text; 1500].into()));
        let fail = Instruction::Fail { kind: CauseKind::Step, message: builder.constant("no"), resume_at: Pc(3) };
        let spend = Instruction::Set { slot: RESULT, value: expensive };
        let code = vec![spend, Instruction::Fork(fork.into()), builder.return_result(), fail];
        Driver::start(Program { charges_memory, ..builder.program(code) })
    };
    assert_eq!(failures(2_000, true).ended().status, Status::Done);
    assert_out_of_fuel(&failures(5_000, true));
    assert_eq!(failures(5_000, false).ended().status, Status::Done);
}

#[test]
fn the_text_that_one_event_makes_is_bounded() {
    let copies = |count: u64, charges_memory: bool| {
        let mut builder = Builder::new();
        let operands = [builder.constant("a".repeat(1 << 20)), builder.constant("b")];
        let (value, end) = (builder.apply(Function::Add, &operands), builder.return_result());
        let count = Instruction::Count { counter: NUMBER, limit: count, on_limit: Pc(3) };
        let code = vec![count, Instruction::Set { slot: RESULT, value }, Instruction::Jump { to: Pc(0) }, end];
        Driver::start(Program { charges_memory, ..builder.program(code) })
    };
    assert_eq!(copies(1_000, true).ended().status, Status::Done);
    assert_out_of_fuel(&copies(1_600, true));
    assert_eq!(copies(1_600, false).ended().status, Status::Done);
}
