//! Decides what a fork may reuse after a `finally` of its parent has run.
//!
//! A clean-up may have undone what its plan set up, so a fork must not continue that plan from reused writers. If the
//! fork reuses every request of a used plan, that plan's clean-up has already happened, so its `finally` is reused too.

use planc_vm::{Action, Address, Part, Request, StepId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::forecast::{Forecast, ReuseDecision};
use super::matcher::Reuse;
use super::recording::is_failure;
use crate::journal::Finish;

/// The requests that the `finally` lists of a run have made.
#[derive(Debug, Default)]
pub(super) struct FinallyLog {
    pub requests: Vec<(Address, StepId)>,
    /// The `finally` of each plan that has not continued since, by the address of that plan.
    visits: FxHashMap<Address, Visit>,
}

#[derive(Debug, Default)]
struct Visit {
    /// The first command that may have changed something.
    cleanup: Option<Address>,
    /// The outcomes that succeeded, by their address inside the `finally`.
    outcomes: FxHashMap<Address, Finish>,
}

/// A writer that a fork would reuse, although a command may have undone its work.
#[derive(Debug)]
pub(crate) struct UndoneSetup {
    pub writer: Address,
    pub cleanup: Address,
}

/// Splits an address such as `deploy/finally@2/clean` into that of the plan, `deploy`, and that inside it, `clean`.
fn split_at_finally(address: &Address) -> (Address, Address) {
    let mut parts = address.parts();
    let plan = parts.by_ref().take_while(|part| !matches!(part, Part::Name(name) if name == "finally")).collect();
    (plan, parts.skip_while(|part| matches!(part, Part::Visit(_))).collect())
}

/// Iterates over every address that a plan around a request could have, including the empty one of the root.
fn plans_around(address: &Address) -> impl Iterator<Item = Address> {
    (0..address.parts().count()).map(|length| address.parts().take(length).collect())
}

impl FinallyLog {
    pub fn on_started(&mut self, request: &Request) {
        if request.in_finally {
            self.requests.push((request.address.clone(), request.step));
            let visit = self.visits.entry(split_at_finally(&request.address).0).or_default();
            if matches!(&request.action, Action::Command(command) if !command.settings.read_only) {
                visit.cleanup.get_or_insert_with(|| request.address.clone());
            }
        } else if !self.visits.is_empty() {
            for plan in plans_around(&request.address) {
                self.visits.remove(&plan);
            }
        }
    }

    pub fn on_finished(&mut self, request: &Request, finish: &Finish) {
        let (plan, inside) = split_at_finally(&request.address);
        let Some(visit) = self.visits.get_mut(&plan) else { return };
        // A fork has no copy of a worktree that the `finally` opened, so it must open its own and work in it again.
        let is_reusable = !matches!(request.action, Action::Open | Action::Merge { .. });
        if finish.is_final() && is_reusable && !is_failure(request, &finish.outcome) {
            visit.outcomes.insert(inside, finish.clone());
        } else {
            visit.outcomes.remove(&inside);
        }
    }

    pub fn has_cleanup(&self) -> bool {
        self.visits.values().any(|visit| visit.cleanup.is_some())
    }
}

/// Tracks which used plans a fork has only reused so far.
#[derive(Clone, Debug, Default)]
pub(super) struct ReusedPlans(FxHashMap<Address, bool>);

impl ReusedPlans {
    /// Returns a tracker in which a plan counts as not reused if its `finally` has made one of these requests.
    pub fn except(requests: &[&Address]) -> Self {
        Self(requests.iter().map(|address| (split_at_finally(address).0, false)).collect())
    }

    pub fn on_finished(&mut self, old: &FinallyLog, request: &Request, finish: &Finish) {
        let is_reused = finish.reused.is_some();
        let changes_files = request.can_write() || request.action == Action::Open;
        // A `finally` that only reads again, for example because it shows `run.cost`, changes nothing for the rest.
        if old.visits.is_empty() || (request.in_finally && (is_reused || !changes_files)) {
            return;
        }
        for plan in plans_around(&request.address).filter(|plan| old.visits.contains_key(plan)) {
            *self.0.entry(plan).or_insert(true) &= is_reused;
        }
    }

    /// Returns the parent's outcome for a request of a `finally`, if that belongs to a used plan that was reused whole.
    pub fn outcome_for<'o>(&self, old: &'o FinallyLog, request: &Request) -> Option<&'o Finish> {
        let (plan, inside) = split_at_finally(&request.address);
        let is_reused = plan != Address::default() && self.0.get(&plan) == Some(&true);
        let finish = old.visits.get(&plan).filter(|_| is_reused)?.outcomes.get(&inside)?;
        (finish.digest == request.digest()).then_some(finish)
    }
}

/// Finds a reused writer whose work a clean-up may have undone, in a plan that the fork may continue.
pub(super) fn undone_setup(reuse: &Reuse, forecast: &Forecast) -> Option<UndoneSetup> {
    let may_run =
        forecast.addresses(|decision| matches!(decision, ReuseDecision::Runs(_) | ReuseDecision::ReusedIfSame));
    // The root plan always continues, if only with its `finally`.
    let continued: FxHashSet<_> = may_run.flat_map(plans_around).chain([Address::default()]).collect();
    reuse.reused_writers(forecast).find_map(|writer| {
        let mut plans = plans_around(writer).filter(|plan| continued.contains(plan));
        let cleanup = plans.find_map(|plan| reuse.old.finally.visits.get(&plan)?.cleanup.clone())?;
        Some(UndoneSetup { writer: writer.clone(), cleanup })
    })
}
