//! Dependencies, retries, labels and `fail_fast` among the items of a fork.

use std::collections::VecDeque;

use planc_vm::{
    Expr, Function, Instruction, ItemLabel, ItemOrder, ItemRetries, Limits, Outcome, Pc, Program, Status, StopStatus,
    Tools, Value,
};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::builder::{Builder, Driver, ITEM, RESULT, SCRATCH, enter, fan_out, json, reply};

/// Returns a program whose block `f` calls the step `a` for each task, with its `deps` as the prompt. An item stops
/// the run if the reply is `stop`.
fn tasks(list: Value, configure: impl FnOnce(&mut planc_vm::Fork)) -> Program {
    let mut builder = Builder::new();
    let mut fork = builder.each(list, 3);
    let item = builder.expr(Expr::Load(ITEM));
    let [id, after] = ["id", "after"].map(|name| {
        let name = builder.constant(name);
        builder.apply(Function::Get, &[item, name])
    });
    fork.items.order = Some(ItemOrder { id, after, deps: SCRATCH });
    configure(&mut fork);
    let mut call = builder.call_site(Tools::READER);
    call.prompt = builder.expr(Expr::Load(SCRATCH));
    let operands = [builder.expr(Expr::Load(RESULT)), builder.constant("stop")];
    let (stops, end) = (builder.apply(Function::Equal, &operands), builder.return_result());
    builder.program(vec![
        enter("f"),
        Instruction::Fork(fork.into()),
        end.clone(),
        enter("a"),
        Instruction::Call(call.into()),
        Instruction::Branch { condition: stops, when: false, to: Pc(7) },
        Instruction::Stop { status: StopStatus::Done, message: id },
        end,
    ])
}

const DIAMOND: &str =
    r#"[{"id":"d","after":["c","b"]}, {"id":"b","after":["a"]}, {"id":"c","after":"a"}, {"id":"a","after":null}]"#;

#[test]
fn an_item_starts_when_its_dependencies_have_succeeded_and_reads_their_values() {
    let mut driver = Driver::start(tasks(json(DIAMOND), |_| {}));
    assert_eq!(driver.addresses(), ["f[3]/a"]);
    assert_eq!(driver.reply("f[3]/a", "A").addresses(), ["f[1]/a", "f[2]/a"]);
    assert!(driver.reply("f[1]/a", "B").addresses().is_empty());
    let last = driver.reply("f[2]/a", "C").started[0].clone();
    assert!(matches!(&last.action, planc_vm::Action::Call(call) if &*call.prompt == r#"["C","B"]"#));
    assert_eq!(driver.reply("f[0]/a", "D").ended().output, json(r#"[["D","B","C","A"]]"#));
}

#[test]
fn a_resume_retries_a_failed_item_and_then_runs_its_dependents() {
    let mut driver = Driver::start(tasks(json(DIAMOND), |_| {}));
    driver.reply("f[3]/a", "A").fail("f[1]/a", "no").reply("f[2]/a", "C");
    assert_eq!(driver.error(), "2 of 4 succeeded and 4 must (1 did not start); step `f[1]/a` failed: no");
    assert_eq!(driver.resume().addresses(), ["f[1]/a~2"]);
    assert_eq!(driver.reply("f[1]/a~2", "B").addresses(), ["f[0]/a"]);
    assert!(driver.reply("f[0]/a", "D").ended().absorbed.is_empty());
}

#[test]
fn ids_that_give_no_order_fail_the_fork_before_any_item_starts() {
    for (list, problem) in [
        (r#"[{"id":"a"},{"id":"b","after":["x"]}]"#, "`b` waits for `x`, but no item has that id"),
        (r#"[{"id":1},{"id":"1"}]"#, "items 0 and 1 both have the id `1`"),
        (r#"[{"id":2.0},{"id":2}]"#, "items 0 and 1 both have the id `2`"),
        (r#"[{"id":"a"},{}]"#, "the `id` of item 1 is null, but it must be text or a number"),
        (r#"[{"id":{"n":1}}]"#, "the `id` of item 0 is a record, but it must be text or a number"),
        (r#"[{"id":"a","after":[null]}]"#, "the `after` of item 0 holds null, but an id must be text or a number"),
        (r#"[{"id":"a","after":["a"]}]"#, "its items wait for each other in a cycle: `a` after `a`"),
        (
            r#"[{"id":"x","after":["a"]},{"id":"a","after":["ok","b"]},{"id":"b","after":["a"]},{"id":"ok"}]"#,
            "its items wait for each other in a cycle: `a` after `b` after `a`",
        ),
    ] {
        assert_eq!(Driver::start(tasks(json(list), |_| {})).error(), format!("`f` cannot start: {problem}"));
    }
}

#[test]
fn each_try_has_its_own_address_and_a_resume_renews_the_retries() {
    let retries = Some(ItemRetries { limit: 1, discard: Pc(5) });
    let mut driver = Driver::start(fan_out(1, Tools::READER, |fork| fork.items.retries = retries));
    assert_eq!(driver.fail("f[0]/a", "one").addresses(), ["f[0]@2/a"]);
    assert_eq!(driver.fail("f[0]@2/a", "two").error(), "step `f[0]@2/a` failed: two");
    assert_eq!(driver.resume().addresses(), ["f[0]@2/a~2"]);
    assert_eq!(driver.fail("f[0]@2/a~2", "three").addresses(), ["f[0]@3/a"]);
    let end = driver.reply("f[0]@3/a", "ok").ended();
    assert_eq!((&end.output, end.absorbed.is_empty()), (&json(r#"[["ok"]]"#), true));
    assert_eq!(driver.machine.discarded_tries().map(ToString::to_string).collect::<Vec<_>>(), ["f[0]", "f[0]@2"]);
}

#[test]
fn fail_fast_starts_nothing_once_the_minimum_is_out_of_reach() {
    let mut driver = Driver::start(fan_out(4, Tools::READER, |fork| {
        (fork.width, fork.min_successes, fork.items.fail_fast) = (Some(1), Some(3), true);
    }));
    assert_eq!(driver.fail("f[0]/a", "one").addresses(), ["f[1]/a"]);
    driver.fail("f[1]/a", "two");
    assert_eq!(driver.error(), "0 of 4 succeeded and 3 must (2 did not start); step `f[0]/a` failed: one");
    driver.resume().reply("f[0]/a~2", "0").reply("f[1]/a~2", "1").reply("f[2]/a", "2").reply("f[3]/a", "3");
    assert_eq!(driver.ended().output, json(r#"[["0","1","2","3"]]"#));
}

#[test]
fn fail_fast_counts_the_dependents_of_a_failure_as_lost() {
    let list = json(r#"[{"id":"a"},{"id":"b"},{"id":"c","after":["a","b"]}]"#);
    let mut driver = Driver::start(tasks(list, |fork| {
        (fork.width, fork.min_successes, fork.items.fail_fast) = (Some(1), Some(2), true);
    }));
    assert_eq!(driver.fail("f[0]/a", "no").ended().status, Status::Failed);
}

#[test]
fn an_item_is_labelled_by_its_value_or_by_the_field_that_names_it() {
    let mut builder = Builder::new();
    let (path, sentence) = (format!("src/{}/a.rs", "é".repeat(75)), "Is it true? ".repeat(9));
    let texts = ["a.rs", "\ntwo\r\nlines", &path, &sentence].map(Value::from);
    let others = json(r#"[7, {"id":3,"file":"b.rs","name":" "}, {"n":1,"ask":"Why?"}, {"a":"x","b":"y"}]"#);
    let list = texts.iter().chain(others.as_list().unwrap()).cloned().collect::<Value>();
    let mut fork = builder.each(list, 3);
    fork.items.label = ItemLabel::Value;
    let (call, end) = (builder.call(Tools::READER), builder.return_result());
    let code = vec![enter("f"), Instruction::Fork(fork.into()), end.clone(), enter("a"), call, end];
    let driver = Driver::start(builder.program(code));
    let labels: Vec<_> = driver.started.iter().map(|request| request.label.as_deref()).collect();
    let (path, sentence) = (format!("…{}", &path[4..]), format!("{}…", &sentence[..40]));
    assert_eq!(labels[..7], ["a.rs", "two", &path, &sentence, "7", "b.rs", "Why?"].map(Some));
    assert_eq!(labels[7..], [None]);
}

/// One item of a random graph: the earlier items that it waits for, and what each of its tries replies.
type Task = (Vec<prop::sample::Index>, Vec<u8>);

/// Runs the tasks in the order of `shuffled`, and lets `choices` decide which open call finishes next.
fn run(graph: &[Task], shuffled: &[usize], need: Option<u64>, width: Option<u32>, choices: &[usize]) -> String {
    let task = |&id: &usize| {
        let after = graph[id].0.iter().filter(|_| id > 0).map(|earlier| Value::from(earlier.index(id) as u64));
        Value::record([("id", (id as u64).into()), ("after", after.collect())])
    };
    let program = tasks(shuffled.iter().map(task).collect(), |fork| {
        (fork.width, fork.min_successes) = (width, need);
        fork.items.retries = Some(ItemRetries { limit: 1, discard: Pc(7) });
    });
    let mut driver = Driver::start_with(program, Limits::default());
    let (mut open, mut choices) = (VecDeque::new(), choices.iter().cycle());
    while driver.end.is_none() {
        open.extend(driver.addresses().into_iter().map(String::from));
        let address = open.remove(choices.next().unwrap() % open.len()).unwrap();
        let index: usize = address[2..address.find(']').unwrap()].parse().unwrap();
        let outcome = match graph[shuffled[index]].1[usize::from(address.contains('@'))] {
            0 => reply("stop"),
            1..8 => Outcome::Failed("no".into()),
            _ => reply(&address),
        };
        driver.complete(&address, outcome);
    }
    let end = driver.ended();
    let has_stopped = end.cause.as_ref().is_some_and(|cause| cause.kind == planc_vm::CauseKind::Stop);
    // A `stop` may or may not keep later items from starting, and so from failing.
    format!("{:?}", (&end.status, &end.output, &end.cause, (!has_stopped).then_some(&end.absorbed)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_result_depends_neither_on_the_width_nor_on_the_order_of_completion(
        graph in vec((vec(any::<prop::sample::Index>(), 0..3), vec(0..20_u8, 2)), 8),
        shuffled in Just((0..8).collect::<Vec<usize>>()).prop_shuffle(),
        need in prop::option::of(1..8_u64),
        width in prop::option::of(1..4_u32),
        choices in vec(0..8_usize, 1..16),
    ) {
        prop_assert_eq!(run(&graph, &shuffled, need, Some(1), &[0]), run(&graph, &shuffled, need, width, &choices));
    }
}
