//! Tests of what the checks of `assert`, `ensures` and `fresh` are built from.

use planc_vm::{Expr, Function, Instruction, Pc, Tools, Value};

use crate::builder::{Builder, Driver, ITEM, SCRATCH, enter, json};

#[test]
fn try_turns_an_evaluation_error_into_null() {
    let mut builder = Builder::new();
    let lengths = [Value::from("text"), true.into()].map(|value| {
        let operand = builder.constant(value);
        let length = builder.apply(Function::Len, &[operand]);
        builder.expr(Expr::Try(length))
    });
    let value = builder.expr(Expr::List(lengths.into()));
    let run = Driver::start(builder.program(vec![Instruction::Return { value }]));
    assert_eq!(run.ended().output, json("[4,null]"));
}

#[test]
fn a_flag_reaches_the_parent_from_any_child_even_if_the_fork_fails() {
    for (items, expected) in [("[true,false]", true), ("[false,true]", true), ("[false,false]", false)] {
        let mut builder = Builder::new();
        let mut fork = builder.each(json(items), 3);
        fork.lanes[0].flags = vec![SCRATCH];
        fork.on_failure = Some(Pc(2));
        let [item, flag] = [ITEM, SCRATCH].map(|slot| builder.expr(Expr::Load(slot)));
        let (call, end) = (builder.call(Tools::READER), builder.return_result());
        let mut run = Driver::start(builder.program(vec![
            enter("f"),
            Instruction::Fork(fork.into()),
            Instruction::Return { value: flag },
            Instruction::Set { slot: SCRATCH, value: item },
            enter("a"),
            call,
            end,
        ]));
        run.fail("f[0]/a", "it broke").reply("f[1]/a", "done");
        assert_eq!(run.ended().output.is_true(), expected, "{items}");
    }
}
