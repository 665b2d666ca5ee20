//! Plays the branches that end a run, in a single pass through the plan.
//!
//! A run can take only one such branch, so running from the start for each of them would take quadratic time. Instead
//! the machine is cloned at the first request whose outcome differs, and only the rest runs on the clone.

use std::collections::{BTreeMap, BTreeSet};

use planc_vm::{Effect, Pc};

use super::fault::plan_error;
use crate::mock::{Runner, Start};
use crate::witness::scenario::{Observer, Player, Scenario, Source, start_of};
use crate::witness::values::Generator;

/// A detour is given up once it has made requests at this many instructions after its branch, since it is no exit.
const MAX_SITES: usize = 8;

/// Changes to a run's scenario that make it take the other side of a branch.
pub struct Detour {
    pub changes: Scenario,
    /// The number of requests before that branch.
    pub requests: usize,
}

/// Returns the changes of each detour that soon ends the run without an error, and the instructions that it reaches.
pub fn play_detours(
    generator: &Generator,
    base: &Start,
    main: &Scenario,
    detours: Vec<Detour>,
) -> Vec<(Scenario, Vec<Pc>)> {
    let mut by_source = BTreeMap::<&Source, Vec<usize>>::new();
    for (index, detour) in detours.iter().enumerate() {
        detour.changes.0.keys().for_each(|source| by_source.entry(source).or_default().push(index));
    }
    let mut reached = BTreeMap::new();
    let rest = |runner, first, requests, detour: &Detour| {
        finish(generator, &[&detour.changes, main], runner, first, detour.requests.saturating_sub(requests))
    };
    for (index, detour) in detours.iter().enumerate() {
        if detour.changes.0.keys().any(|source| !matches!(source, Source::Request(_))) {
            let runner = Runner::new(&generator.program, &start_of(base, &[&detour.changes, main]));
            reached.insert(index, rest(runner, None, 0, detour));
        }
    }
    let mut runner = Runner::new(&generator.program, &start_of(base, &[main]));
    let (mut observer, mut player, mut requests) = (Observer::new(&generator.budget), Player::default(), 0);
    while let Ok(effect @ (Effect::Request(_) | Effect::Notice(_))) = runner.next::<()>(&mut observer) {
        let Effect::Request(request) = &effect else { continue };
        for &index in by_source.get(&Source::Request(request.address.clone())).into_iter().flatten() {
            reached.entry(index).or_insert_with(|| {
                generator.budget.charge(requests / 16);
                (!generator.budget.is_spent())
                    .then(|| rest(runner.clone(), Some(effect.clone()), requests, &detours[index]))
                    .flatten()
            });
        }
        requests += 1;
        runner.answer(request, player.respond(generator, &[main], request));
    }
    let finished = |(index, detour): (usize, Detour)| Some((detour.changes, reached.remove(&index)??));
    detours.into_iter().enumerate().filter_map(finished).collect()
}

/// Continues a run, of which `first` is the effect to handle next. Its first `free` requests come before the branch.
fn finish(
    generator: &Generator,
    scenarios: &[&Scenario],
    mut runner: Runner,
    mut first: Option<Effect>,
    mut free: usize,
) -> Option<Vec<Pc>> {
    let (mut observer, mut player) = (Observer::new(&generator.budget), Player::default());
    let (mut reached, mut sites) = (Vec::new(), BTreeSet::new());
    while sites.len() <= MAX_SITES && !generator.budget.is_spent() {
        match first.take().or_else(|| runner.next::<()>(&mut observer).ok())? {
            Effect::Request(request) => {
                sites.extend((free == 0).then_some(request.pc));
                free = free.saturating_sub(1);
                reached.push(request.pc);
                runner.answer(&request, player.respond(generator, scenarios, &request));
            }
            Effect::Notice(notice) => reached.push(notice.pc),
            Effect::End(end) => return plan_error(&end).is_none().then_some(reached),
        }
    }
    None
}
