//! Tests that the verifier rejects each kind of invalid program.

use planc_vm::{
    Access, AskSite, CallSite, CauseKind, CommandLine, CommandSite, Expr, ExprId, Fork, Function, Instruction, Lane,
    Note, PatternId, Pc, Program, Root, Select, Slot, Span, Spread, StepId, StopStatus, Tolerance, Tools, TurnSite,
    VerifyError, WorktreeOp,
};

use crate::builder::{Builder, RESULT, enter, fan_out};

const BAD_SLOT: Slot = Slot(99);
const BAD_EXPR: ExprId = ExprId(99);
const BAD_PC: Pc = Pc(2);

fn error_after(corrupt: impl FnOnce(&mut Program)) -> Option<VerifyError> {
    let mut program = fan_out(2, Tools::READER, |_| {});
    corrupt(&mut program);
    program.verify().err()
}

/// Verifies a program that consists of this instruction and a return.
fn error_of(instruction: Instruction) -> Option<VerifyError> {
    let mut builder = Builder::new();
    let end = builder.return_result();
    builder.program(vec![instruction, end]).verify().err()
}

fn call(change: fn(&mut CallSite)) -> Instruction {
    let mut site = Builder::new().call_site(Tools::READER);
    change(&mut site);
    Instruction::Call(site.into())
}

fn command(change: fn(&mut CommandSite)) -> Instruction {
    let line = CommandLine::Tests;
    let mut site = CommandSite {
        settings: Default::default(),
        line,
        stdin: None,
        env: Vec::new(),
        into: RESULT,
        on_failure: None,
    };
    change(&mut site);
    Instruction::Command(site.into())
}

fn fork(change: fn(&mut Fork, &mut Lane)) -> Instruction {
    let mut fork = Builder::new().each(1, 1);
    let mut lane = fork.lanes.remove(0);
    change(&mut fork, &mut lane);
    Instruction::Fork(Fork { lanes: vec![lane], ..fork }.into())
}

#[test]
fn the_programs_that_the_other_tests_corrupt_are_valid() {
    assert_eq!(error_after(|_| {}), None);
    assert_eq!([call(|_| {}), command(|_| {}), fork(|_, _| {})].map(error_of), [None, None, None]);
}

#[test]
fn inconsistent_tables_are_rejected() {
    assert_eq!(Program::default().verify().err(), Some(VerifyError::NoTerminator));
    assert_eq!(error_after(|program| program.code[5] = enter("b")), Some(VerifyError::NoTerminator));
    assert_eq!(error_after(|program| program.origins.truncate(5)), Some(VerifyError::OriginCount));
    assert_eq!(error_after(|program| program.origins[2].step = StepId(1)), Some(VerifyError::Origin(2)));
    assert_eq!(error_after(|program| program.steps[0].parent = Some(StepId(0))), Some(VerifyError::StepOrder(0)));
}

#[test]
fn every_operand_of_an_instruction_is_checked() {
    let expr = ExprId(0);
    let ask = |prompt, choices, into| {
        Instruction::Ask(AskSite { settings: Default::default(), prompt, choices, into }.into())
    };
    let worktree = |work, into, handler| Instruction::Worktree { op: work, for_item: false, into, on_failure: handler };
    let save = |text, into| Instruction::Save { folder: "".into(), stem: "".into(), text, into };
    let write =
        |path, text, into, on_failure| Instruction::Write { path, literal_parts: [].into(), text, into, on_failure };
    let invalid = [
        Instruction::Set { slot: BAD_SLOT, value: expr },
        Instruction::Set { slot: RESULT, value: BAD_EXPR },
        Instruction::Declare { slot: BAD_SLOT },
        Instruction::Jump { to: BAD_PC },
        Instruction::Branch { condition: BAD_EXPR, when: true, to: Pc(0) },
        Instruction::Branch { condition: expr, when: true, to: BAD_PC },
        Instruction::Count { counter: BAD_SLOT, limit: 1, on_limit: Pc(0) },
        Instruction::Count { counter: RESULT, limit: 1, on_limit: BAD_PC },
        Instruction::Note { note: Note::Warning, value: Some(BAD_EXPR) },
        call(|site| site.label = BAD_EXPR),
        call(|site| site.prompt = BAD_EXPR),
        call(|site| site.model = Some(BAD_EXPR)),
        call(|site| site.turn = TurnSite::Forward(BAD_EXPR)),
        call(|site| site.todo = Some(BAD_SLOT)),
        call(|site| site.session = Some(BAD_SLOT)),
        call(|site| site.into = BAD_SLOT),
        call(|site| site.reply_text = Some(BAD_SLOT)),
        call(|site| site.on_invalid = Some(BAD_PC)),
        call(|site| site.on_failure = Some(BAD_PC)),
        command(|site| site.line = CommandLine::Argv(vec![BAD_EXPR])),
        command(|site| site.stdin = Some(BAD_EXPR)),
        command(|site| site.env = vec![("NAME".into(), BAD_EXPR)]),
        command(|site| site.into = BAD_SLOT),
        command(|site| site.on_failure = Some(BAD_PC)),
        ask(BAD_EXPR, expr, RESULT),
        ask(expr, BAD_EXPR, RESULT),
        ask(expr, expr, BAD_SLOT),
        Instruction::Facts { names: [].into(), role: "".into(), into: BAD_SLOT },
        worktree(WorktreeOp::Merge(BAD_EXPR), RESULT, None),
        worktree(WorktreeOp::Open, BAD_SLOT, None),
        worktree(WorktreeOp::Open, RESULT, Some(BAD_PC)),
        save(BAD_EXPR, RESULT),
        save(expr, BAD_SLOT),
        write(BAD_EXPR, expr, RESULT, None),
        write(expr, BAD_EXPR, RESULT, None),
        write(expr, expr, BAD_SLOT, None),
        write(expr, expr, RESULT, Some(BAD_PC)),
        Instruction::Wait { millis: BAD_EXPR, into: RESULT },
        Instruction::Wait { millis: expr, into: BAD_SLOT },
        fork(|fork, _| fork.into = BAD_SLOT),
        fork(|fork, _| fork.on_failure = Some(BAD_PC)),
        fork(|_, lane| lane.entry = BAD_PC),
        fork(|_, lane| lane.spread = Spread::Items { list: BAD_EXPR, item: RESULT, number: RESULT }),
        fork(|_, lane| lane.spread = Spread::Items { list: ExprId(0), item: BAD_SLOT, number: RESULT }),
        fork(|_, lane| lane.spread = Spread::Items { list: ExprId(0), item: RESULT, number: BAD_SLOT }),
        fork(|_, lane| lane.spread = Spread::Copies { member: None, skip: 0, count: 1, number: BAD_SLOT }),
        Instruction::Return { value: BAD_EXPR },
        Instruction::Fail { kind: CauseKind::Step, message: BAD_EXPR, resume_at: Pc(0) },
        Instruction::Fail { kind: CauseKind::Step, message: expr, resume_at: BAD_PC },
        Instruction::Stop { status: StopStatus::Done, message: BAD_EXPR },
    ];
    for instruction in invalid {
        assert_eq!(error_of(instruction.clone()), Some(VerifyError::InstructionOperand(0)), "{instruction:?}");
    }
}

#[test]
fn a_command_needs_a_program() {
    assert_eq!(error_of(command(|site| site.line = CommandLine::Argv(Vec::new()))), Some(VerifyError::EmptyCommand(0)));
}

#[test]
fn every_operand_of_an_expression_is_checked() {
    let (earlier, itself) = (ExprId(0), ExprId(1));
    let select = |root, path: &[Access]| {
        Expr::Select(Select {
            root,
            path: path.into(),
            tolerance: Tolerance::Nothing,
            absent_is_empty: false,
            span: Span::default(),
        })
    };
    let invalid = [
        Expr::Load(BAD_SLOT),
        select(Root::Slot(BAD_SLOT), &[]),
        select(Root::Field("name".into(), Some(BAD_SLOT)), &[]),
        select(Root::Slot(RESULT), &[Access::Filter(itself)]),
        Expr::Concat([itself].into()),
        Expr::List([ExprId(2)].into()),
        Expr::Record([("name".into(), itself)].into()),
        Expr::If(earlier, earlier, itself),
        Expr::Matches(earlier, PatternId(0)),
        Expr::Captures(earlier, PatternId(0)),
        Expr::Apply(Function::Not, [BAD_EXPR].into()),
    ];
    for expr in invalid {
        assert_eq!(
            error_after(|program| program.exprs[1] = expr.clone()),
            Some(VerifyError::ExprOperand(1)),
            "{expr:?}"
        );
    }
}

#[test]
fn an_expression_may_not_nest_without_limit() {
    let nested = |depth| {
        let mut builder = Builder::new();
        let mut value = builder.constant(true);
        for _ in 1..depth {
            value = builder.apply(Function::Not, &[value]);
        }
        builder.program(vec![Instruction::Return { value }]).verify().err()
    };
    assert_eq!([nested(512), nested(513)], [None, Some(VerifyError::ExprDepth(512))]);
}

/// A type that `bytecode_id` leaves out could change without it, and one build would then decode another's bytecode.
#[test]
#[allow(clippy::disallowed_methods)]
fn the_bytecode_id_covers_every_file_with_a_stored_type() {
    let journal_only = ["address.rs", "event.rs"];
    let mut covered = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        let has_stored_type = std::fs::read_to_string(&path).is_ok_and(|text| text.contains("Deserialize"));
        if has_stored_type && !journal_only.contains(&name) {
            assert!(include_str!("../../src/lib.rs").contains(&format!("include_str!({name:?})")), "{name}");
            covered += 1;
        }
    }
    assert!(covered > 0);
}
