//! Properties of `finally`, on random plans that are stopped, killed or crashed at any point.

use std::collections::BTreeSet;

use planc_compiler::{Options, Source, compile};
use planc_vm::{Address, CauseKind, Effect, Event, Halt, Note, Outcome, Part, Status, Usage};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value as Json, json};

use super::choices::Choices;
use super::sample::{OnePlanHost, Sample, config};
use super::steps;
use super::world::{Run, World};

/// Gives a plan a `finally` that cannot fail. It reads every top-level step and its errors, needs the lock on its tree,
/// fans out, and ends with the command `last`.
fn with_finally(mut plan: Json) -> String {
    let steps = plan["steps"].as_array().unwrap().iter().filter(|step| step.get("stop").is_none());
    let names = steps.map(|step| step["name"].as_str().unwrap());
    let reads: Vec<_> = names.flat_map(|name| [name.to_owned(), format!("errors({name})")]).collect();
    let command = |name| json!({"name": name, "command": ["note", "{{seen}}"], "required": false});
    plan["finally"] = json!([
        {"name": "seen", "value": reads},
        {"name": "tell", "agent": "builder", "prompt": "{{run.status}}", "retries": 1, "optional": true},
        {"name": "file", "write": "report", "text": "{{run.error}}", "optional": true},
        {"name": "many", "each": "3", "run": [command("one")]},
        command("last"),
    ]);
    plan.to_string()
}

fn samples() -> impl Strategy<Value = Sample> {
    prop::collection::vec(any::<u8>(), 400).prop_filter_map("the plan has errors", |bytes| {
        let choices = &mut Choices(bytes.into_iter());
        let (mut root, used) = (steps::plan(choices, true), with_finally(steps::plan(choices, false)));
        if root.get("edges").is_none() {
            let uses = json!({"name": "use", "use": "other.json"});
            let block = json!({"name": "uses", "each": "2", "min_success": 1, "run": [uses]});
            root["steps"].as_array_mut().unwrap().insert(0, block);
        }
        let compilation =
            compile(Source::new("random.json", with_finally(root)), &OnePlanHost(used), &Options::default());
        Some(Sample { program: compilation.program()?.verify().unwrap(), compilation })
    })
}

/// Returns the address of the plan that a request of a `finally` belongs to.
fn plan_of(address: &Address) -> Address {
    address.parts().take_while(|part| *part != Part::Name("finally".into())).collect()
}

/// Checks that every `finally` that began has finished, the root's last, and that no used plan worked after its own.
fn check_cleaned_up(run: &Run) -> Result<(), TestCaseError> {
    let finished = run.events.iter().filter_map(|event| match event {
        Event::Outcome { outcome: Outcome::Cut(_), .. } => None,
        Event::Outcome { address, .. } => Some(address),
        _ => None,
    });
    let finished: Vec<_> = finished.collect();
    prop_assert_eq!(finished.iter().collect::<BTreeSet<_>>().len(), finished.len(), "{:?}", finished);
    let is_last = |address: &&&Address| address.last_name().is_some_and(|name| name == "last");
    let begun = run.effects.iter().filter_map(|effect| match effect {
        Effect::Notice(notice) if notice.note == Note::Finally => Some(plan_of(&notice.address)),
        _ => None,
    });
    let begun: Vec<_> = begun.collect();
    prop_assert_eq!(begun.len(), finished.iter().filter(is_last).count(), "{:?}", finished);
    prop_assert_eq!(begun.last(), Some(&Address::default()));
    let items = finished.iter().filter_map(|address| Some(address.instances().next()?.1));
    let items = items.filter(|item| item.starts_with(&Address::of_step("uses"))).collect::<BTreeSet<_>>();
    for plan in items.iter().chain([&Address::default()]) {
        let latest = finished.iter().rfind(|address| address.starts_with(plan));
        prop_assert!(latest.as_ref().is_some_and(is_last), "{} in {:?}", plan, finished);
    }
    prop_assert!(run.end().cause.as_ref().is_none_or(|cause| cause.kind != CauseKind::Unavailable));
    Ok(())
}

/// Completes every open request as a stop or a kill would.
fn cut_off(run: &mut Run, is_killed: bool) {
    let open: Vec<_> =
        run.machine.requests().filter(|request| is_killed || !request.outlasts_halt()).cloned().collect();
    for request in open {
        let outcome = Outcome::Cut(Halt::Requested);
        run.feed(Event::Outcome { address: request.address.clone(), outcome, usage: Usage::default() });
    }
}

#[derive(Clone, Copy, Debug)]
enum Interruption {
    Crash,
    Drain,
    Stop,
    Kill,
}

fn interruptions() -> impl Strategy<Value = Vec<(Interruption, Index)>> {
    use Interruption::{Crash, Drain, Kill, Stop};
    prop::collection::vec((prop::sample::select(&[Crash, Drain, Stop, Kill][..]), any::<Index>()), 1..4)
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn every_ending_cleans_up_and_no_interruption_changes_the_result(
        sample in samples(), seed: u64, order: u64, interruptions in interruptions()
    ) {
        let world = World { seed };
        let whole = world.run(&sample.program, 3, order);
        check_cleaned_up(&whole)?;
        let mut run = Run::of(&sample.program, &[Sample::start(3)]);
        let resume = Event::Resume { limits: Sample::limits(2) };
        let is_stopped = |run: &Run| matches!(run.end().status, Status::Stopped(_));
        for (interruption, at) in interruptions {
            for _ in 0..at.index(whole.events.len()) / 2 {
                run.step(world, order);
            }
            if run.machine.requests().next().is_none() {
                break;
            }
            if !matches!(interruption, Interruption::Crash) {
                run.feed(Event::Halt(Halt::Requested));
            }
            match interruption {
                Interruption::Crash | Interruption::Drain => {}
                Interruption::Stop => cut_off(&mut run, false),
                Interruption::Kill => {
                    run.feed(Event::Kill);
                    cut_off(&mut run, true);
                }
            }
            if matches!(interruption, Interruption::Drain | Interruption::Stop) {
                while run.step(world, order) {}
                check_cleaned_up(&run)?;
            }
            if matches!(interruption, Interruption::Crash) || is_stopped(&run) {
                run.feed(resume.clone());
            }
        }
        while run.step(world, order) {}
        if is_stopped(&run) {
            run.feed(resume);
            while run.step(world, order) {}
        }
        check_cleaned_up(&run)?;
        prop_assert_eq!((&run.end().status, &run.end().output), (&whole.end().status, &whole.end().output));
        prop_assert_eq!(&Run::of(&sample.program, &run.events).effects, &run.effects);
    }
}
