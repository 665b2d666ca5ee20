//! The bookkeeping of one fork: which children are still to start, and how the others have ended.
//!
//! A child's *position* is its place among the fork's values. Its *rank* is its place in the order of starting, which
//! is the same unless the fork has [`Dependencies`].

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::dependencies::{Dependencies, Verdict};
use super::ending::Ending;
use crate::eval::votes;
use crate::ids::FiberId;
use crate::{Ballot, Fork, Lane, Spread, Status, Value};

/// A lane after its list has been evaluated.
#[derive(Clone, Debug)]
pub(super) struct LaneState {
    /// The number of children.
    pub count: u64,
    /// The list that the lane iterates over, if it has one.
    pub items: Value,
}

/// The child that a fork starts next.
pub(super) enum NextChild {
    /// A failed child is tried again after a resume.
    Retry(FiberId),
    /// A new child is created. `index` counts within its lane, and `position` within the whole fork.
    New { lane: usize, index: u64, position: usize },
}

#[derive(Clone, Debug, Default)]
pub(super) struct ForkState {
    pub lanes: Vec<LaneState>,
    /// Whether the fork is on the machine's stack of forks with a child to start.
    pub is_stacked: bool,
    total: u64,
    width: u32,
    next_lane: usize,
    next_index: u64,
    /// The result of each child that has been created, by position. It is null until the child returns.
    results: Vec<Value>,
    /// The children that have failed, by rank.
    failures: BTreeMap<usize, (FiberId, Ending)>,
    /// The ranks of the failed children that never started, each with the reason.
    unstarted: BTreeMap<usize, Verdict>,
    /// The positions of the children that have returned but keep others from starting, each with whether it counts as
    /// a success.
    obstacles: BTreeMap<usize, bool>,
    dependencies: Option<Dependencies>,
    /// The ranks of the children to create that do not simply follow the last: those that have waited for others, and
    /// those that start again.
    due: BTreeSet<usize>,
    /// The tries of each child that has had more than one, by position.
    tries: BTreeMap<usize, Tries>,
    /// The number of children that have returned or failed.
    ended: u64,
    /// The number of children that have returned and count as a success.
    successes: u64,
    /// The number of voters that start only if the others leave the vote undecided. `total` does not include them.
    reserve: u64,
    /// The failed children that a resume continues.
    resumed: VecDeque<FiberId>,
    running: u32,
    /// No child from this rank on is created, because one has stopped the run or used up the fuel.
    cutoff: Option<usize>,
    /// Whether a child has ended in a way that no plan can continue after.
    has_fatal_ending: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tries {
    discarded: u64,
    /// The number of the fork's retries that have been used since the last resume.
    retries: u32,
}

impl ForkState {
    pub fn new(lanes: Vec<LaneState>, width: Option<u32>, reserve: u64) -> Self {
        let total = lanes.iter().map(|lane| lane.count).fold(0, u64::saturating_add);
        Self { lanes, total, reserve, width: width.unwrap_or(u32::MAX).max(1), ..Self::default() }
    }

    /// Makes the children of a fork with one lane wait for each other.
    pub fn with_dependencies(self, mut dependencies: Dependencies) -> Self {
        let (results, due) = (vec![Value::failed(); self.total as usize], dependencies.restart());
        Self { results, due, dependencies: Some(dependencies), ..self }
    }

    /// Returns the number of children in all lanes.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Returns the number of children that have returned or failed.
    pub fn ended(&self) -> u64 {
        self.ended
    }

    pub fn failures(&self) -> impl Iterator<Item = (FiberId, &Ending)> {
        self.failures.values().map(|(fiber, ending)| (*fiber, ending))
    }

    pub fn can_spawn(&self) -> bool {
        self.has_pending() && self.running < self.width
    }

    pub fn is_complete(&self) -> bool {
        self.running == 0 && !self.has_pending()
    }

    fn has_pending(&self) -> bool {
        !self.resumed.is_empty()
            || self.has_due()
            || (self.cutoff.is_none() && (self.results.len() as u64) < self.total)
    }

    fn has_due(&self) -> bool {
        self.due.first().is_some_and(|&rank| self.is_before_cutoff(rank))
    }

    fn is_before_cutoff(&self, rank: usize) -> bool {
        self.cutoff.is_none_or(|cutoff| rank < cutoff)
    }

    fn rank(&self, position: usize) -> usize {
        self.dependencies.as_ref().map_or(position, |dependencies| dependencies.rank(position))
    }

    /// Returns the next child, if one may start, and counts it as running.
    pub fn next_child(&mut self) -> Option<NextChild> {
        if !self.can_spawn() {
            return None;
        }
        self.running += 1;
        if let Some(child) = self.resumed.pop_front() {
            return Some(NextChild::Retry(child));
        }
        if self.has_due()
            && let Some(rank) = self.due.pop_first()
        {
            let position = self.dependencies.as_ref().map_or(rank, |dependencies| dependencies.index(rank));
            return Some(NextChild::New { lane: 0, index: position as u64, position });
        }
        while self.next_index >= self.lanes[self.next_lane].count {
            self.next_lane += 1;
            self.next_index = 0;
        }
        let child = NextChild::New { lane: self.next_lane, index: self.next_index, position: self.results.len() };
        self.next_index += 1;
        self.results.push(Value::Null);
        Some(child)
    }

    /// Returns the positions of the children that a child waits for.
    pub fn after(&self, position: usize) -> &[usize] {
        self.dependencies.as_ref().map_or(&[], |dependencies| dependencies.after(position))
    }

    pub fn result(&self, position: usize) -> Value {
        self.results[position].clone()
    }

    /// Returns why the child that has just been chosen must fail without starting, if it must.
    pub fn refusal(&self, position: usize, fork: &Fork) -> Option<(Verdict, String)> {
        let blocked = self.dependencies.as_ref().and_then(|dependencies| {
            let (other, verdict) = dependencies.obstacle(position).filter(|(_, it)| *it != Verdict::Abandoned)?;
            Some(format!("it waits for {}, which {}", dependencies.name(other), verdict.obstacle()?))
        });
        let abandoned = || (Verdict::Abandoned, "its block has `fail_fast` and can no longer succeed".into());
        blocked.map(|reason| (Verdict::Blocked, reason)).or_else(|| self.has_given_up(fork).then(abandoned))
    }

    fn has_given_up(&self, fork: &Fork) -> bool {
        let blocked = self.dependencies.as_ref().map_or(0, Dependencies::blocked);
        let can_succeed = match fork.min_successes {
            Some(need) => self.successes + (self.total - self.ended - blocked) >= need && !self.has_fatal_ending,
            None => self.failures.is_empty() && blocked == 0,
        };
        fork.items.fail_fast && !can_succeed
    }

    /// Returns the number of a child's tries that have been discarded.
    pub fn earlier_tries(&self, position: usize) -> u64 {
        self.tries.get(&position).map_or(0, |tries| tries.discarded)
    }

    /// Uses up one of a child's retries. Returns false if the child gets no further try.
    pub fn take_retry(&mut self, position: usize, fork: &Fork) -> bool {
        let Some(retries) = fork.items.retries else { return false };
        let used = self.tries.get(&position).map_or(0, |tries| tries.retries);
        let is_wanted = !self.has_given_up(fork) && self.is_before_cutoff(self.rank(position));
        let is_granted = used < retries.limit && is_wanted && !self.unstarted.contains_key(&self.rank(position));
        if is_granted {
            self.tries.entry(position).or_default().retries += 1;
        }
        is_granted
    }

    /// Ends a running child without a result, so that it is created again.
    pub fn queue_next_try(&mut self, position: usize) {
        self.tries.entry(position).or_default().discarded += 1;
        self.due.insert(self.rank(position));
        self.running -= 1;
    }

    pub fn record_result(&mut self, position: usize, value: Value, verdict: Verdict, is_success: bool) {
        self.successes += u64::from(is_success);
        if verdict.obstacle().is_some() && self.dependencies.as_ref().is_some_and(|it| it.has_dependents(position)) {
            self.obstacles.insert(position, is_success);
        }
        self.record_end(position, value, verdict);
    }

    /// Records that the child which is about to fail has not run any instruction.
    pub fn record_unstarted(&mut self, position: usize, verdict: Verdict) {
        self.unstarted.insert(self.rank(position), verdict);
    }

    pub fn record_failure(&mut self, position: usize, child: FiberId, ending: Ending) {
        let rank = self.rank(position);
        if ending.is_stop() {
            // The children before this one still run, and a later one could not change the outcome.
            self.cutoff = Some(self.cutoff.map_or(rank, |cutoff| cutoff.min(rank)));
        }
        self.has_fatal_ending |= !ending.is_recoverable();
        self.failures.insert(rank, (child, ending));
        self.record_end(position, Value::failed(), self.unstarted.get(&rank).copied().unwrap_or(Verdict::Failed));
    }

    fn record_end(&mut self, position: usize, value: Value, verdict: Verdict) {
        self.results[position] = value;
        self.running -= 1;
        self.ended += 1;
        if let Some(dependencies) = &mut self.dependencies {
            dependencies.end(position, verdict, &mut self.due);
        }
    }

    /// Stops creating children.
    pub fn cancel(&mut self) {
        self.cutoff = Some(0);
    }

    /// Prepares a resume. A child that failed continues, with all of its retries. One that never started is created
    /// again, and so is one that has returned but keeps others from starting. Returns the fibers that are not needed
    /// any more, and the positions of the children whose results are withdrawn.
    pub fn retry_failures(&mut self) -> (Vec<FiberId>, Vec<usize>) {
        let (unstarted, obstacles) = (std::mem::take(&mut self.unstarted), std::mem::take(&mut self.obstacles));
        self.ended -= (self.failures.len() + obstacles.len()) as u64;
        let mut unneeded = Vec::new();
        for (rank, (child, _)) in std::mem::take(&mut self.failures) {
            if unstarted.contains_key(&rank) {
                unneeded.push(child);
                self.due.insert(rank);
            } else {
                self.resumed.push_back(child);
            }
        }
        for (&position, &is_success) in &obstacles {
            self.successes -= u64::from(is_success);
            self.tries.entry(position).or_default().discarded += 1;
        }
        for tries in self.tries.values_mut() {
            tries.retries = 0;
        }
        if let Some(dependencies) = &mut self.dependencies {
            self.due = dependencies.restart();
        }
        (self.cutoff, self.has_fatal_ending) = (None, false);
        (unneeded, obstacles.into_keys().collect())
    }

    /// Adds the remaining voters if those that started at first have all ended without a decision.
    pub fn start_reserve_if_undecided(&mut self, ballot: &Ballot) {
        if self.reserve > 0 && self.is_complete() && self.cutoff.is_none() && !self.is_decided(ballot) {
            self.total += std::mem::take(&mut self.reserve);
            self.lanes[0].count = self.total;
        }
    }

    fn is_decided(&self, ballot: &Ballot) -> bool {
        let accept = ballot.accept.as_list().unwrap_or_default();
        let missing = self.failures.len() as u64 + self.reserve;
        votes::is_decided(&self.results, accept, missing, self.total + self.reserve)
    }

    /// Returns why a complete fork has failed, if it has. The first unrecoverable failure by rank decides, so the
    /// order of completion does not matter. Otherwise the fork fails if too few children succeeded, or if its vote is
    /// undecided. `own_failure` makes the ending of a fork that fails although none of its children has.
    pub fn failure(&self, fork: &Fork, own_failure: impl FnOnce(String) -> Ending) -> Option<Ending> {
        let (total, failed) = (self.total, self.failures.len() as u64);
        if let Some(fatal) = self.fatal_ending(fork) {
            return Some(fatal.clone());
        }
        let first = self.first_failure().cloned();
        let problem = match (&fork.ballot, fork.min_successes) {
            (Some(ballot), _) if self.is_decided(ballot) => return None,
            (Some(_), _) => format!("{failed} of {total} votes failed, which could have changed the outcome"),
            (None, None) if failed == 0 || (failed == 1 && first.is_some()) => return first,
            (None, Some(required)) if self.successes >= required || total == 0 => return None,
            (None, need) => format!("{} of {total} succeeded and {} must", self.successes, need.unwrap_or(total)),
        };
        let problem = match self.unstarted.len() {
            0 => problem,
            unstarted => format!("{problem} ({unstarted} did not start)"),
        };
        let Some(mut first) = first else {
            return Some(own_failure(format!(
                "{problem}; the others were skipped, did not pass, or failed as `optional`"
            )));
        };
        if let Some(cause) = &mut first.cause {
            cause.message = format!("{problem}; {}", cause.message).into();
        }
        Some(first)
    }

    /// Returns the first ending that no plan can continue after. If that stops the run as done, the failures before it
    /// may take its place. Later ones cannot, since the stop may have kept those children from starting.
    fn fatal_ending(&self, fork: &Fork) -> Option<&Ending> {
        let mut endings = self.failures().map(|(_, ending)| ending).enumerate();
        let (earlier_failures, fatal) = endings.find(|(_, ending)| !ending.is_recoverable())?;
        let tolerated = fork.min_successes.map_or(0, |required| self.total.saturating_sub(required));
        let has_failed = earlier_failures as u64 > tolerated && fork.on_failure.is_none();
        if fork.failure_outranks_done && fatal.status == Status::Done && has_failed {
            return self.first_failure().or(Some(fatal));
        }
        Some(fatal)
    }

    /// Returns the first failure that is more than a consequence of `fail_fast`.
    fn first_failure(&self) -> Option<&Ending> {
        let mut causes = self.failures.iter().filter(|(rank, _)| self.unstarted.get(rank) != Some(&Verdict::Abandoned));
        causes.next().map(|(_, (_, ending))| ending)
    }

    /// Returns the value of a complete fork, which is a list with one element for each lane.
    pub fn into_value(self, lanes: &[Lane]) -> Value {
        let mut results = self.results.into_iter();
        let values = lanes.iter().zip(&self.lanes).map(|(lane, state)| match lane.spread {
            Spread::One | Spread::Transparent => results.next().unwrap_or_default(),
            Spread::Copies { .. } | Spread::Items { .. } => results.by_ref().take(state.count as usize).collect(),
        });
        values.collect()
    }
}
