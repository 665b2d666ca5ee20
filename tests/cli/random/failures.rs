//! No failure passes for success: a run that is done lists each of its failures, and its plan allows for each.
//!
//! The failures are taken from the events, and the plan's permission from its JSON. Neither uses the compiler.

use std::collections::{BTreeMap, BTreeSet};

use planc_vm::{Action, Address, Effect, Event, Note, Operation, Outcome, Part, Reply, Status, Validation};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::Value as Json;

use super::sample::{Sample, config, samples};
use super::world::{Run, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    Call,
    Command,
    Merge,
}

/// Returns the visits whose last attempt at a call, a command or a merge failed, outside discarded tries.
fn injected_failures(run: &Run) -> BTreeSet<(Address, Failure)> {
    let actions: BTreeMap<_, _> = run.requests().map(|request| (&request.address, &request.action)).collect();
    let mut failures = BTreeSet::new();
    for event in &run.events {
        let Event::Outcome { address, outcome, .. } = event else { continue };
        let kind = match actions[address] {
            Action::Call(_) => Failure::Call,
            Action::Command(_) => Failure::Command,
            Action::Merge { .. } => Failure::Merge,
            _ => continue,
        };
        let visit = address.first_attempt().strip_last(|part| *part == Part::Operation(Operation::Merge));
        match outcome {
            Outcome::Failed(_) | Outcome::Reply(Reply { validation: Some(Validation::Invalid(_)), .. }) => {
                failures.insert((visit, kind))
            }
            Outcome::Exit(exit) if exit.code != Some(0) => failures.insert((visit, kind)),
            _ => failures.remove(&(visit, kind)),
        };
    }
    failures.retain(|(address, _)| !is_in_discarded_try(run, address));
    failures
}

fn is_in_discarded_try(run: &Run, address: &Address) -> bool {
    let around: Vec<_> = std::iter::successors(Some(address.clone()), Address::parent).collect();
    run.machine.discarded_tries().any(|discarded| around.contains(discarded))
}

/// A plan and the plan that its `use` steps run.
struct Sources {
    root: Json,
    used: Json,
}

/// A step of a `steps` plan, with the blocks and `use` steps around it.
struct Place<'a> {
    plan: &'a Json,
    /// The step comes last.
    path: Vec<&'a Json>,
}

impl Sources {
    fn of(sample: &Sample) -> Self {
        let (bundle, parse) = (sample.bundle(), |text: &str| serde_json::from_str(text).unwrap());
        let used =
            bundle.plans.values().flat_map(BTreeMap::values).next().map_or(Json::Null, |source| parse(&source.text));
        Self { root: parse(&bundle.plan.text), used }
    }

    /// Returns `None` in the other dialects, whose formats define which failures a run continues after.
    fn place(&self, address: &Address) -> Option<Place<'_>> {
        let mut place = Place { plan: &self.root, path: Vec::new() };
        for part in address.parts() {
            let Part::Name(name) = part else { continue };
            if place.path.last().is_some_and(|step| step.get("use").is_some()) {
                place.plan = &self.used;
            }
            let steps = place.plan.get("steps")?;
            // Only a `setup` command is not a step, and it belongs to its block.
            place.path.extend(path_to(steps, &name).into_iter().flatten());
        }
        Some(place)
    }
}

fn path_to<'a>(steps: &'a Json, name: &str) -> Option<Vec<&'a Json>> {
    steps.as_array()?.iter().find_map(|step| match step["name"] == name {
        true => Some(vec![step]),
        false => Some([vec![step], path_to(&step["run"], name)?].concat()),
    })
}

impl Place<'_> {
    fn step(&self) -> &Json {
        self.path[self.path.len() - 1]
    }

    fn is_declared_acceptable(&self) -> bool {
        self.path.iter().any(|step| step["optional"] == true || step.get("min_success").is_some())
    }

    fn allows(&self, failure: Failure) -> bool {
        let step = self.step();
        self.is_declared_acceptable()
            || match failure {
                Failure::Call => step.get("votes").is_some(),
                Failure::Command if step.get("command").is_none() => false,
                Failure::Command => step["required"].as_bool().map_or_else(|| self.is_looked_at(), |must| !must),
                Failure::Merge => false,
            }
    }

    /// Returns whether the plan reads the command's outcome by name, or has a text test that the command can precede.
    fn is_looked_at(&self) -> bool {
        let (text, name) = (self.plan.to_string(), self.step()["name"].as_str().unwrap());
        let tests_latest = [r#""condition":{"contains""#, r#""exit_when":{"contains""#, r#""when":{"matches""#];
        ["pass", "exit_code", "output"].iter().any(|field| text.contains(&format!("{name}.{field}")))
            || tests_latest.iter().any(|test| text.contains(test))
    }

    fn allows_exhaustion(&self) -> bool {
        let step = self.step();
        let default = if step.get("until_quiet").is_some() { "continue" } else { "fail" };
        self.is_declared_acceptable() || step["on_exhausted"].as_str().unwrap_or(default) == "continue"
    }
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn a_run_that_is_done_lists_every_failure_and_its_plan_allows_for_each(sample in samples(), seed: u64, order: u64) {
        let (run, sources) = (World { seed }.run(&sample.program, 4, order), Sources::of(&sample));
        prop_assume!(run.end().status == Status::Done);
        let absorbed = &run.end().absorbed;
        for (address, failure) in injected_failures(&run) {
            let listed = absorbed.failures.iter().filter(|listed| listed.address == address);
            prop_assert_eq!(listed.count(), 1, "{} in {:?}", address, absorbed);
            prop_assert!(sources.place(&address).is_none_or(|place| place.allows(failure)), "{failure:?} at {address}");
        }
        let ran_out = |effect: &&Effect| match effect {
            Effect::Notice(notice) => notice.note == Note::LoopExhausted && !is_in_discarded_try(&run, &notice.address),
            _ => false,
        };
        prop_assert_eq!(run.effects.iter().filter(ran_out).count(), absorbed.exhausted.len());
        for exhausted in &absorbed.exhausted {
            prop_assert!(sources.place(&exhausted.address).is_none_or(|place| place.allows_exhaustion()), "{exhausted:?}");
        }
    }

    #[test]
    fn the_lists_are_in_the_same_order_however_the_run_is_scheduled(sample in samples(), seed: u64, order: u64) {
        let optimized = sample.bundle().compile(true).program().unwrap().verify().unwrap();
        let world = World { seed };
        let [narrow, wide, fast] = [(&sample.program, 1), (&sample.program, 8), (&optimized, 8)]
            .map(|(program, width)| world.run(program, width, order));
        prop_assume!(narrow.end().cause.is_none());
        prop_assert_eq!(&narrow.end().absorbed, &wide.end().absorbed);
        // The optimizer may leave out a vote that would have failed.
        let made: BTreeSet<_> = fast.requests().map(|request| &request.address).collect();
        if narrow.requests().all(|request| made.contains(&request.address)) {
            prop_assert_eq!(&narrow.end().absorbed, &fast.end().absorbed);
        }
    }
}

/// The first property would pass vacuously if few runs of `steps` plans were done in spite of a failure.
#[test]
fn runs_of_steps_plans_are_done_after_every_kind_of_failure() {
    let mut runner = proptest::test_runner::TestRunner::new(config(1));
    let mut seen = BTreeSet::new();
    for seed in 0..6000 {
        let sample = samples().new_tree(&mut runner).unwrap().current();
        let (run, sources) = (World { seed }.run(&sample.program, 4, 0), Sources::of(&sample));
        if run.end().status == Status::Done {
            let in_steps = injected_failures(&run).into_iter().filter(|(address, _)| sources.place(address).is_some());
            seen.extend(in_steps.map(|(_, failure)| failure));
        }
        if seen.len() == 3 {
            return;
        }
    }
    panic!("only {seen:?}");
}
