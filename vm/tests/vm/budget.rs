//! Tests of how calls share `max_cost`.

use planc_vm::{Action, Event, Halt, Limits, Metering, Money, Outcome, Program, Request, Status, Tools, Usage};

use crate::builder::{Driver, fan_out, outcome_event, reply};

fn limits(max_cost: u64, metering: Metering) -> Limits {
    Limits { concurrency: 4, max_cost: Some(Money(max_cost)), metering, ..Limits::default() }
}

fn start(tools: Tools, limits: Limits) -> Driver {
    Driver::start_with(Program { reserves_cost: true, ..fan_out(20, tools, |_| {}) }, limits)
}

fn costing(address: &str, outcome: Outcome, cost: u64) -> Event {
    outcome_event(address, outcome, Usage { cost: Some(Money(cost)), ..Usage::default() })
}

fn shares(run: &Driver) -> Vec<u64> {
    let share = |request: &Request| if let Action::Call(call) = &request.action { call.budget } else { None };
    run.started.iter().map(|request| share(request).unwrap().0).collect()
}

fn out_of_budget() -> Outcome {
    Outcome::Cut(Halt::Budget { spent: Money(0), limit: Money(0) })
}

#[test]
fn the_first_call_goes_alone_and_a_run_far_from_its_budget_then_uses_its_full_width() {
    let mut run = start(Tools::READER, limits(1010, Metering::Required));
    assert_eq!(shares(&run), [1010]);
    assert_eq!(shares(run.send(costing("f[0]/a", reply("ok"), 10))), [250; 4]);
}

#[test]
fn a_cached_reply_does_not_show_what_calls_cost() {
    let mut run = start(Tools::READER, limits(100, Metering::Required));
    let cached = Usage { cost: Some(Money(0)), cached: 1, ..Usage::default() };
    assert_eq!(shares(run.send(outcome_event("f[0]/a", reply("ok"), cached))), [100]);
}

#[test]
fn a_failure_that_cost_nothing_does_not_show_what_calls_cost() {
    let mut run = start(Tools::READER, limits(100, Metering::Required));
    assert_eq!(shares(run.send(costing("f[0]/a", Outcome::Failed("no".into()), 0))), [100]);
}

#[test]
fn back_ends_that_take_a_cap_start_at_full_width_with_shares_of_what_is_left() {
    assert_eq!(shares(&start(Tools::READER, limits(102, Metering::Capped))), [25, 25, 26, 26]);
}

#[test]
fn writers_that_take_turns_each_get_all_that_is_left() {
    let mut run = start(Tools::WRITER, limits(100, Metering::Capped));
    assert_eq!(shares(&run), [100]);
    assert_eq!(shares(run.send(costing("f[0]/a", reply("ok"), 10))), [90]);
}

#[test]
fn a_call_that_uses_up_its_share_starts_again_with_a_larger_one() {
    let mut run = start(Tools::READER, limits(100, Metering::Capped));
    run.send(Event::Resume { limits: limits(100, Metering::Capped) });
    assert_eq!(shares(&run), [25; 4]);
    assert_eq!(run.send(costing("f[0]/a", out_of_budget(), 25)).machine.halted(), None);
    run.send(costing("f[1]/a", reply("ok"), 1)).send(costing("f[2]/a", reply("ok"), 1));
    run.send(costing("f[3]/a", reply("ok"), 1));
    assert_eq!((run.addresses(), shares(&run)), (vec!["f[0]/a"], vec![72]));
    let halt = Halt::Budget { spent: Money(100), limit: Money(100) };
    assert_eq!(run.send(costing("f[0]/a", out_of_budget(), 72)).ended().status, Status::Stopped(halt));
}

#[test]
fn a_call_of_unknown_cost_stops_the_run_before_the_next_call() {
    let mut run = start(Tools::READER, limits(100, Metering::Required));
    let halt = Halt::UnknownCost { call: "f[0]/a".parse().unwrap() };
    assert_eq!(run.reply("f[0]/a", "ok").ended().status, Status::Stopped(halt));
    assert_eq!(run.send(Event::Resume { limits: limits(100, Metering::Required) }).addresses(), ["f[1]/a"]);
}

#[test]
fn an_unknown_cost_that_was_scripted_or_reused_does_not_stop_the_run() {
    assert_eq!(start(Tools::READER, limits(100, Metering::Optional)).reply("f[0]/a", "ok").started.len(), 4);
    let reused = outcome_event("f[0]/a", reply("ok"), Usage::default().as_reused());
    assert_eq!(start(Tools::READER, limits(100, Metering::Required)).send(reused).addresses(), ["f[1]/a"]);
}

#[test]
fn a_program_that_does_not_reserve_offers_every_call_all_that_is_left() {
    let run = Driver::start_with(fan_out(20, Tools::READER, |_| {}), limits(100, Metering::Required));
    assert_eq!(shares(&run), [100; 4]);
}
