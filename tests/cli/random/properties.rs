//! Properties that hold for every plan that compiles.

use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::ir::StepKind;
use planc_compiler::{WorstCase, compiled};
use planc_vm::{
    Action, Address, Cause, CauseKind, Effect, Event, Halt, Limits, Money, Note, Notice, Status, Text, Value,
};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;

use super::sample::{Sample, config, samples};
use super::world::{Run, World};

fn worlds() -> impl Strategy<Value = World> {
    any::<u64>().prop_map(|seed| World { seed })
}

fn result(run: &Run) -> (&Status, &Value, &Option<Cause>) {
    (&run.end().status, &run.end().output, &run.end().cause)
}

fn cause(run: &Run) -> Option<CauseKind> {
    run.end().cause.as_ref().map(|cause| cause.kind)
}

/// Returns the digest of the request at each address.
fn request_digests(run: &Run) -> BTreeMap<Address, Text> {
    run.requests().map(|request| (request.address.clone(), request.digest())).collect()
}

fn finished_addresses(run: &Run) -> Vec<&Address> {
    run.events
        .iter()
        .filter_map(|event| if let Event::Outcome { address, .. } = event { Some(address) } else { None })
        .collect()
}

fn all_differ<T: Ord>(items: &[T]) -> bool {
    items.iter().collect::<BTreeSet<_>>().len() == items.len()
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn replay_from_the_sources_equals_the_run(sample in samples(), world in worlds(), order: u64) {
        let run = world.run(&sample.program, 3, order);
        let again = sample.bundle().compile(false).program().unwrap().verify().unwrap();
        prop_assert_eq!(Run::of(&again, &run.events).effects, run.effects);
    }

    #[test]
    fn the_result_does_not_depend_on_order_or_concurrency(sample in samples(), world in worlds(), order: u64, concurrency in 2..9_u32) {
        let (narrow, wide) = (world.run(&sample.program, 1, 0), world.run(&sample.program, concurrency, order));
        prop_assert_eq!(result(&narrow), result(&wide));
        // A stop skips the items that have not started, and their number depends on the concurrency limit.
        if cause(&narrow).is_none() {
            prop_assert_eq!(request_digests(&narrow), request_digests(&wide));
        }
    }

    #[test]
    fn no_name_is_unavailable_and_no_address_is_used_twice(sample in samples(), world in worlds(), order: u64) {
        let run = world.run(&sample.program, 4, order);
        prop_assert_ne!(cause(&run), Some(CauseKind::Unavailable), "{:?}", run.end());
        prop_assert!(all_differ(&finished_addresses(&run)), "{:?}", finished_addresses(&run));
    }

    #[test]
    fn the_concurrency_limit_holds_and_each_tree_has_one_writer(sample in samples(), world in worlds(), order: u64, concurrency in 1..5_u32) {
        let mut run = Run::of(&sample.program, &[Sample::start(concurrency)]);
        loop {
            let running: Vec<_> = run.machine.requests().filter(|request| !matches!(request.action, Action::Ask(_) | Action::Wait(_))).collect();
            let writes = |action: &Action| matches!(action, Action::Merge { .. } | Action::Write(_)) || matches!(action, Action::Call(call) if call.settings.agent.known_to_write() || call.settings.takes_turns);
            let trees: Vec<_> = running.iter().filter(|request| writes(&request.action)).map(|request| &request.tree).collect();
            prop_assert!(running.len() <= concurrency as usize && all_differ(&trees), "{running:#?}");
            if !run.step(world, order) {
                break;
            }
        }
    }

    #[test]
    fn a_crash_or_a_stop_anywhere_changes_nothing(sample in samples(), world in worlds(), order: u64, at: Index, drain: bool) {
        let whole = world.run(&sample.program, 3, order);
        prop_assume!(whole.events.len() > 1);
        let mut run = Run::of(&sample.program, &whole.events[..1 + at.index(whole.events.len() - 1)]);
        if drain {
            run.feed(Event::Halt(Halt::Requested));
            while run.step(world, order) {}
        }
        if !drain || run.end().status == Status::Stopped(Halt::Requested) {
            run.feed(Event::Resume { limits: Sample::limits(2) });
            while run.step(world, order) {}
        }
        prop_assert_eq!(result(&run), result(&whole));
        prop_assert!(all_differ(&finished_addresses(&run)));
    }

    #[test]
    fn limits_hold_and_raising_them_gives_the_unlimited_result(sample in samples(), world in worlds(), allowed in 0..6_u64, by_cost: bool) {
        let (whole, max_cost) = (world.run(&sample.program, 1, 0), by_cost.then_some(Money(allowed * 1000)));
        let limits = Limits { concurrency: 1, max_agents: if by_cost { u64::MAX } else { allowed }, max_cost, ..Limits::default() };
        let mut run = Run::of(&sample.program, &[Event::Start { input: "the input".into(), args: Sample::args(), limits }]);
        while run.step(world, 0) {}
        let totals = run.end().totals;
        let used = if by_cost { totals.calls } else { totals.starts };
        prop_assert!(used <= allowed);
        if matches!(run.end().status, Status::Stopped(_)) {
            run.feed(Event::Resume { limits: Sample::limits(1) });
            while run.step(world, 0) {}
        }
        prop_assert_eq!(result(&run), result(&whole));
    }

    #[test]
    fn resuming_repeats_no_request_and_continues_only_a_failed_run(sample in samples(), world in worlds(), order: u64) {
        let mut run = world.run(&sample.program, 3, order);
        for _ in 0..4 {
            let (before, seen) = (run.end().clone(), run.effects.len());
            run.feed(Event::Resume { limits: Sample::limits(3) });
            if before.status != Status::Failed {
                prop_assert_eq!(&run.effects[seen..], &[Effect::End(before)]);
            }
            while run.step(world, order) {}
        }
        prop_assert!(all_differ(&finished_addresses(&run)), "{:?}", finished_addresses(&run));
        prop_assert_ne!(cause(&run), Some(CauseKind::Unavailable));
    }

    #[test]
    fn no_run_exceeds_the_worst_case(sample in samples(), world in worlds()) {
        let run = world.run(&sample.program, 4, 0);
        let sizes = run.effects.iter().filter_map(|effect| match effect {
            Effect::Notice(Notice { note: Note::FanOut { of, .. }, .. }) => Some(*of),
            _ => None,
        });
        let longest = sizes.max().unwrap_or(1);
        prop_assert!(run.end().totals.calls <= WorstCase::of(&sample.compilation.plans).calls(|_| longest));
    }

    #[test]
    fn optimizing_keeps_the_result_and_adds_no_request(sample in samples(), world in worlds(), order: u64) {
        let optimized = sample.bundle().compile(true).program().unwrap().verify().unwrap();
        let (plain, fast) = (world.run(&sample.program, 4, order), world.run(&optimized, 4, order));
        prop_assert_eq!((&plain.end().status, &plain.end().output), (&fast.end().status, &fast.end().output));
        prop_assert!(all_differ(&finished_addresses(&fast)));
        if cause(&plain).is_none() {
            let allowed = request_digests(&plain);
            prop_assert!(request_digests(&fast).iter().all(|(address, digest)| allowed.get(address) == Some(digest)));
        }
    }

    #[test]
    fn a_compiled_file_round_trips_and_any_corruption_is_detected(sample in samples(), at: Index, flip in 1..=255_u8) {
        let mut bytes = compiled::write(&sample.compilation).unwrap();
        prop_assert_eq!(&compiled::read(&bytes).unwrap().program, &sample.program);
        let at = at.index(bytes.len());
        prop_assert!(compiled::read(&bytes[..at]).is_err());
        bytes[at] ^= flip;
        prop_assert!(compiled::read(&bytes).is_err());
    }
}

/// The properties would pass vacuously if the compiler rejected most of what the generators write.
#[test]
fn samples_run_every_kind_of_request_to_every_end() {
    let mut runner = proptest::test_runner::TestRunner::new(config(1));
    let mut seen = std::collections::BTreeMap::new();
    for seed in 0..400 {
        let sample = samples().new_tree(&mut runner).unwrap().current();
        let run = World { seed }.run(&sample.program, 4, 0);
        let variant = |shown: String| shown.chars().take_while(char::is_ascii_alphabetic).collect::<String>();
        let mut kinds: Vec<_> = run.requests().map(|request| variant(format!("{:?}", request.action))).collect();
        kinds.extend([run.end().status.word().into(), format!("{:?}", sample.compilation.plans[0].dialect)]);
        kinds.extend(sample.compilation.optimizations().first().map(|_| "optimized".into()));
        for kind in kinds {
            *seen.entry(kind).or_insert(0) += 1;
        }
    }
    let wanted =
        "Steps Phases Tasks Call Command Ask Facts Open Diff Merge Keep Save Write Wait done failed blocked optimized";
    assert!(wanted.split(' ').all(|kind| seen.contains_key(kind)), "{seen:?}");
}

/// A construct that occurred only in plans that the compiler rejects would not be tested.
#[test]
fn samples_that_run_to_their_end_use_every_construct() {
    let keys = r#"finally":[ wait":" backoff":5 idle_timeout":" write":" as":" fail_fast":true output":{ label":"item after":"
        id":"item required":true until_quiet":{ votes": use":"#;
    let forms = "errors( RUN_DIR PLAN_DIR {{... {{deps}} item_index ?? [-1] run.status loop.index endif elif endfor \
        len( all( any( has( join( split( chunk( unique( sum( round( trim( lower( tail(";
    let operators = ["+", "-", "*", "/", "%"].map(|operator| format!(" {operator} "));
    let mut missing: BTreeSet<_> = keys.split_whitespace().chain(forms.split_whitespace()).map(String::from).collect();
    missing.extend(operators.into_iter().chain(["sequence", "retried command", "retried item"].map(String::from)));
    let mut runner = proptest::test_runner::TestRunner::new(config(1));
    for seed in 0..3000 {
        let sample = samples().new_tree(&mut runner).unwrap().current();
        if (World { seed }).run(&sample.program, 4, 0).end().status != Status::Done {
            continue;
        }
        missing.retain(|construct| !sample.bundle().plan.text.contains(construct));
        for step in &sample.compilation.plans[0].steps {
            match &step.kind {
                StepKind::Sequence(_) if step.named => missing.remove("sequence"),
                StepKind::Command(command) if command.retries > 0 => missing.remove("retried command"),
                StepKind::Each(each) if each.items.retries > 0 => missing.remove("retried item"),
                _ => false,
            };
        }
        if missing.is_empty() {
            return;
        }
    }
    panic!("no sample has {missing:?}");
}
