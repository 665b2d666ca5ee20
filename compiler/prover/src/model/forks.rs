//! The transitions of a fork, which keep the same counts as the machine in [`LaneVar`]s.
//!
//! The first children of a lane get the elements at their own indexes. A later one gets any element of the list.

use planc_vm::{Ballot, Fork, Lane, Slot, Spread, majority};

use super::effects::{Builder, Precision, SMALL_BOUND};
use super::fibers::{FiberId, LaneVar, is_single};
use super::functions::is_in_favor;
use super::transition::ForkStep;
use crate::ChildEnding;
use crate::logic::{Formula, Kinds, Limited, Node, Term, Var};

/// The number of children that are matched with their own items, unless the list is written out in the plan.
const EXACT_ITEMS: u64 = 3;

impl Builder<'_, '_> {
    pub(super) fn fork(&mut self, fork: &Fork, step: ForkStep) -> Limited<()> {
        match step {
            ForkStep::Open => self.open(fork),
            ForkStep::Refuse => {
                let is_refused = if fork.items.order.is_some() { Formula::TRUE } else { self.has_too_few(fork)? };
                self.assume(is_refused)?;
                self.fail(fork)
            }
            ForkStep::Next(lane) => {
                self.assume_another_child(fork, lane)?;
                self.write(lane, LaneVar::Retries, Term::NULL);
                self.choose_item(fork, lane)
            }
            ForkStep::Launch(lane) => self.launch(fork, lane),
            ForkStep::Omit(lane, ending) => {
                self.assume_another_child(fork, lane)?;
                if ending == ChildEnding::Failed && fork.items.order.is_none() && fork.min_successes.is_none() {
                    let has_given_up = self.holds(0, LaneVar::HasFailure)?;
                    self.assume(has_given_up)?;
                }
                self.write(
                    0,
                    if ending == ChildEnding::Free { LaneVar::IsIncomplete } else { LaneVar::HasFailure },
                    Term::TRUE,
                );
                self.write(lane, LaneVar::IsUnfinished, Term::FALSE);
                self.raise_flags_so_far(fork, lane, None)?;
                self.choose_item(fork, lane)?;
                self.record(fork, lane, Term::FAILED)
            }
            ForkStep::Discard(lane) => {
                let (can_retry, is_discarded) = (self.can_retry(fork, lane)?, self.holds(lane, LaneVar::IsDiscarded)?);
                self.assume(can_retry)?;
                self.assume_signed(is_discarded, false)?;
                self.write(lane, LaneVar::IsDiscarded, Term::TRUE);
                self.pass_flags_up(fork, lane)
            }
            ForkStep::Collect(lane, ending) => self.collect(fork, lane, ending),
            ForkStep::Abandon { lane, child_at, needs_error } => {
                if needs_error {
                    self.assume_error(child_at)?;
                }
                self.write(0, LaneVar::IsIncomplete, Term::TRUE);
                self.raise_flags_so_far(fork, lane, Some(child_at))?;
                self.record(fork, lane, Term::FAILED)
            }
            ForkStep::Interrupt => {
                let is_incomplete = self.holds(0, LaneVar::IsIncomplete)?;
                self.assume(is_incomplete)?;
                self.expose_values(fork)
            }
            ForkStep::Close(lane) => self.close(fork, lane),
            ForkStep::Join { fails } => self.join(fork, fails),
        }
    }

    pub(super) fn child(&self, lane: usize) -> FiberId {
        self.eval.graph.fibers.child(self.edge.pc, lane)
    }

    pub(super) fn read(&mut self, lane: usize, entry: LaneVar) -> Term {
        self.eval.logic.var(self.eval.graph.fibers.lane_var(self.child(lane), entry))
    }

    pub(super) fn holds(&mut self, lane: usize, entry: LaneVar) -> Limited<Formula> {
        let value = self.read(lane, entry);
        self.eval.logic.truthy(value)
    }

    fn write(&mut self, lane: usize, entry: LaneVar, value: Term) {
        self.assign(self.eval.graph.fibers.lane_var(self.child(lane), entry), value);
    }

    /// Tests a slot as the current child of a lane sees it.
    pub(super) fn child_flag(&mut self, lane: usize, slot: Slot) -> Limited<Formula> {
        let value = self.eval.logic.var(self.eval.graph.fibers.var(self.child(lane), slot));
        self.eval.logic.truthy(value)
    }

    /// Returns the list or the number of a lane's children. The parent is suspended, so it is the same at each step.
    fn children(&mut self, fork: &Fork, lane: usize) -> Limited<Term> {
        match fork.lanes[lane].spread {
            Spread::One | Spread::Transparent => Ok(self.eval.logic.scalar(1)),
            Spread::Copies { count, .. } => Ok(self.eval.logic.scalar(count)),
            Spread::Items { list, .. } => Ok(self.eval.evaluate(list)?.value),
        }
    }

    fn has_children(&mut self, children: Term, least: u64) -> Limited<Formula> {
        let (logic, fewer) = (&mut *self.eval.logic, least as f64 - 1.0);
        let fewer = logic.number(fewer);
        let (as_list, as_number) = (logic.has_items(children, least)?, logic.less(fewer, children)?);
        logic.or(as_list, as_number)
    }

    fn fork_has_children(&mut self, fork: &Fork, least: u64) -> Limited<Formula> {
        let (mut fixed, mut varying) = (0_u64, Term::EMPTY_LIST);
        for lane in 0..fork.lanes.len() {
            let children = self.children(fork, lane)?;
            match fork.lanes[lane].spread {
                Spread::Items { .. } if varying == Term::EMPTY_LIST => varying = children,
                Spread::Items { .. } => varying = self.unknown("children")?,
                Spread::Copies { count, .. } => fixed = fixed.saturating_add(count),
                Spread::One | Spread::Transparent => fixed = fixed.saturating_add(1),
            }
        }
        self.has_children(varying, least.saturating_sub(fixed))
    }

    fn has_too_few(&mut self, fork: &Fork) -> Limited<Formula> {
        let Some(need) = fork.min_successes else { return Ok(Formula::FALSE) };
        let (has_any, has_enough) = (self.fork_has_children(fork, 1)?, self.fork_has_children(fork, need)?);
        self.eval.logic.and_not(has_any, has_enough)
    }

    fn open(&mut self, fork: &Fork) -> Limited<()> {
        for (index, lane) in fork.lanes.iter().enumerate() {
            if let Spread::Items { list, .. } = lane.spread
                && self.precision == Precision::Exact
            {
                let items = self.value(list)?;
                let is_iterable = self.eval.logic.is(items, Kinds::LIST | Kinds::NUMBER)?;
                self.assume(is_iterable)?;
            }
            self.write(index, LaneVar::Results, Term::EMPTY_LIST);
            self.write(index, LaneVar::Items, Term::EMPTY_LIST);
        }
        for entry in [LaneVar::HasFailure, LaneVar::IsIncomplete, LaneVar::Successes] {
            self.write(0, entry, Term::NULL);
        }
        let has_too_few = self.has_too_few(fork)?;
        self.assume_signed(has_too_few, false)
    }

    fn exact_items(&self, children: Term) -> u64 {
        match (&*self.eval.logic.node(children), self.eval.logic.as_number(children)) {
            (Node::List(items), _) => SMALL_BOUND.min(items.len() as u64),
            (_, Some(count)) => SMALL_BOUND.min(count as u64),
            _ if self.precision == Precision::Exact => EXACT_ITEMS,
            _ => 0,
        }
    }

    /// Returns the numbers of children at which a lane is compared with its list.
    fn checkpoints(&self, children: Term) -> Vec<u64> {
        let length = match *self.eval.logic.node(children) {
            Node::List(ref items) => Some(items.len() as u64),
            _ => self.eval.logic.as_number(children).map(|count| count as u64),
        };
        match length.filter(|&length| self.follows(length)) {
            Some(length) => vec![length.saturating_sub(1), length],
            None => (0..=self.exact_items(children)).collect(),
        }
    }

    fn assume_another_child(&mut self, fork: &Fork, lane: usize) -> Limited<()> {
        if is_single(&fork.lanes[lane].spread) {
            return Ok(());
        }
        let (children, results) = (self.children(fork, lane)?, self.read(lane, LaneVar::Results));
        for done in self.checkpoints(children) {
            let (has_ended, has_more) =
                (self.eval.logic.has_items(results, done)?, self.has_children(children, done + 1)?);
            let rule = self.eval.logic.implies(has_ended, has_more)?;
            self.assume(rule)?;
        }
        Ok(())
    }

    fn choose_item(&mut self, fork: &Fork, lane: usize) -> Limited<()> {
        if !matches!(fork.lanes[lane].spread, Spread::Items { .. }) {
            return Ok(());
        }
        let (list, results) = (self.children(fork, lane)?, self.read(lane, LaneVar::Results));
        let (exact, logic) = (self.exact_items(list), &mut *self.eval.logic);
        let is_short = matches!(&*logic.node(list), Node::List(items) if items.len() as u64 == exact);
        let mut item = if is_short { logic.index(list, -1)? } else { logic.var(Var::ITEM) };
        for index in (0..exact).rev() {
            let (is_later, own) = (logic.has_items(results, index + 1)?, logic.index(list, index as i64)?);
            item = logic.choice(is_later, item, own)?;
        }
        let (is_list, is_late, done) =
            (logic.is(list, Kinds::LIST)?, logic.has_items(results, exact)?, logic.len(results)?);
        let number = logic.plus(done, 1)?;
        let item = logic.choice(is_list, item, number)?;
        self.effect.items = Some((list, logic.and(is_list, is_late)?));
        self.write(lane, LaneVar::Item, item);
        self.record_item(lane, item)
    }

    fn record_item(&mut self, lane: usize, item: Term) -> Limited<()> {
        let items = self.read(lane, LaneVar::Items);
        let items = self.eval.logic.push(items, item)?;
        self.write(lane, LaneVar::Items, items);
        Ok(())
    }

    fn launch(&mut self, fork: &Fork, lane: usize) -> Limited<()> {
        let (fibers, child) = (&self.eval.graph.fibers, self.child(lane));
        self.inherit_slots(child);
        self.write(lane, LaneVar::IsDiscarded, Term::FALSE);
        self.write(lane, LaneVar::IsUnfinished, Term::TRUE);
        let results = self.read(lane, LaneVar::Results);
        let index = self.eval.logic.len(results)?;
        let mut given = match fork.lanes[lane].spread {
            Spread::One | Spread::Transparent => Vec::new(),
            Spread::Copies { skip, number, .. } => vec![(number, self.eval.logic.plus(index, skip.saturating_add(1))?)],
            Spread::Items { item, number, .. } => {
                let given = [(number, self.eval.logic.plus(index, 1)?), (item, self.read(lane, LaneVar::Item))];
                given.into_iter().chain(fork.items.index.map(|slot| (slot, index))).collect()
            }
        };
        if let Some(order) = fork.items.order {
            let values = self.unknown("deps")?;
            given.push((order.deps, self.eval.logic.append(values, Term::EMPTY_LIST)?));
        }
        for (slot, value) in given {
            self.assign(fibers.var(child, slot), value);
        }
        Ok(())
    }

    fn can_retry(&mut self, fork: &Fork, lane: usize) -> Limited<Formula> {
        let Some(retries) = fork.items.retries else { return Ok(Formula::FALSE) };
        let used = self.read(lane, LaneVar::Retries);
        let is_used_up = match self.follows(retries.limit.into()) {
            true => self.eval.logic.at_least(used, retries.limit.into())?,
            false => self.either("retries")?,
        };
        self.eval.logic.not(is_used_up)
    }

    fn pass_flags_up(&mut self, fork: &Fork, lane: usize) -> Limited<()> {
        self.raise_flags(self.child(lane), fork.lanes[lane].flags.clone())
    }

    fn collect(&mut self, fork: &Fork, lane: usize, ending: ChildEnding) -> Limited<()> {
        self.pass_flags_up(fork, lane)?;
        if fork.items.retries.is_some() {
            let (can_retry, is_discarded) = (self.can_retry(fork, lane)?, self.holds(lane, LaneVar::IsDiscarded)?);
            let is_unmerged =
                fork.items.unmerged_flag.map_or(Ok(Formula::FALSE), |flag| self.child_flag(lane, flag))?;
            let logic = &mut *self.eval.logic;
            let wants_retry =
                logic.and(can_retry, if ending == ChildEnding::Failed { Formula::TRUE } else { is_unmerged })?;
            // A block that has given up grants no retry, and a try that fails while it is discarded may get none.
            let must_retry = if fork.items.fail_fast { Formula::FALSE } else { wants_retry };
            let is_possible = match ending {
                ChildEnding::Retried => logic.or(is_discarded, wants_retry)?,
                ChildEnding::Returned => logic.or(is_discarded, must_retry).and_then(|retries| logic.not(retries))?,
                ChildEnding::Failed | ChildEnding::Free => logic.implies(must_retry, is_discarded)?,
            };
            self.assume(is_possible)?;
        }
        match ending {
            ChildEnding::Retried => {
                let used = self.read(lane, LaneVar::Retries);
                let used = self.eval.logic.plus(used, 1)?;
                self.write(lane, LaneVar::Retries, used);
                Ok(())
            }
            ChildEnding::Failed | ChildEnding::Free => {
                self.write(0, LaneVar::HasFailure, Term::TRUE);
                self.record(fork, lane, Term::FAILED)
            }
            ChildEnding::Returned => {
                let is_success = fork.success_flag.map_or(Ok(Formula::TRUE), |flag| self.child_flag(lane, flag))?;
                let (successes, value) = (self.read(0, LaneVar::Successes), self.read(lane, LaneVar::Returned));
                let more = self.eval.logic.plus(successes, 1)?;
                let successes = self.eval.logic.choice(is_success, more, successes)?;
                self.write(0, LaneVar::Successes, successes);
                self.write(lane, LaneVar::IsUnfinished, Term::FALSE);
                self.record(fork, lane, value)
            }
        }
    }

    fn record(&mut self, fork: &Fork, lane: usize, value: Term) -> Limited<()> {
        let results = self.read(lane, LaneVar::Results);
        let results = if is_single(&fork.lanes[lane].spread) { value } else { self.eval.logic.push(results, value)? };
        self.write(lane, LaneVar::Results, results);
        Ok(())
    }

    fn close(&mut self, fork: &Fork, lane: usize) -> Limited<()> {
        let (children, results) = (self.children(fork, lane)?, self.read(lane, LaneVar::Results));
        let mut is_complete = Formula::TRUE;
        for done in self.checkpoints(children) {
            let (has_more, has_ended) =
                (self.has_children(children, done + 1)?, self.eval.logic.has_items(results, done + 1)?);
            let rule = self.eval.logic.implies(has_more, has_ended)?;
            is_complete = self.eval.logic.and(is_complete, rule)?;
        }
        if let (Some(ballot), Spread::Copies { count, .. }) = (&fork.ballot, &fork.lanes[lane].spread)
            && ballot.initial_voters < *count
        {
            let first = ballot.initial_voters;
            let (is_decided, logic) = (self.is_decided(ballot, *count, count - first)?, &mut *self.eval.logic);
            let (has_first, has_more) = (logic.has_items(results, first)?, logic.has_items(results, first + 1)?);
            let is_paused = logic.and_not(has_first, has_more)?;
            let is_settled = logic.and(is_paused, is_decided)?;
            let can_close = logic.or(is_complete, is_settled)?;
            return self.assume(can_close);
        }
        self.assume(is_complete)?;
        self.effect.same_elements = Some([children, self.read(lane, LaneVar::Items)]);
        // The loop follows only short lists exactly, so the length of a longer one is stated here.
        let logic = &mut *self.eval.logic;
        let (is_list, of_list, own) = (logic.is(children, Kinds::LIST)?, logic.len(children)?, logic.len(results)?);
        let is_copies = matches!(fork.lanes[lane].spread, Spread::Copies { .. });
        let length = logic.choice(is_list, of_list, if is_copies { children } else { own })?;
        let results = logic.counted(results, length)?;
        self.write(lane, LaneVar::Results, results);
        Ok(())
    }

    /// Tests whether the failed voters and `reserve` more could not change the result.
    fn is_decided(&mut self, ballot: &Ballot, voters: u64, reserve: u64) -> Limited<Formula> {
        let votes = self.read(0, LaneVar::Results);
        let logic = &mut *self.eval.logic;
        let (in_favor, has_failed) = (is_in_favor(logic, &ballot.accept)?, logic.is(Term::ELEMENT, Kinds::FAILED)?);
        let may_favor = logic.or(in_favor, has_failed)?;
        let is_accepted = logic.count(votes, in_favor, majority(voters))?;
        let can_be_accepted = logic.count(votes, may_favor, majority(voters).saturating_sub(reserve))?;
        logic.implies(can_be_accepted, is_accepted)
    }

    fn join(&mut self, fork: &Fork, fails: bool) -> Limited<()> {
        let is_incomplete = self.holds(0, LaneVar::IsIncomplete)?;
        self.assume_signed(is_incomplete, false)?;
        let succeeds = match (&fork.ballot, &fork.lanes[..], fork.min_successes) {
            // A vote that was decided without its reserve is also decided if no more voters are counted on.
            (Some(ballot), [Lane { spread: Spread::Copies { count, .. }, .. }], _) => {
                self.is_decided(ballot, *count, 0)?
            }
            (Some(_), ..) => (!fails).into(),
            (None, _, Some(need)) => {
                let (successes, has_any) = (self.read(0, LaneVar::Successes), self.fork_has_children(fork, 1)?);
                let has_enough = self.eval.logic.at_least(successes, need)?;
                self.eval.logic.implies(has_any, has_enough)?
            }
            (None, _, None) => {
                let has_failure = self.holds(0, LaneVar::HasFailure)?;
                self.eval.logic.not(has_failure)?
            }
        };
        self.assume_signed(succeeds, !fails)?;
        if fails {
            return if fork.on_failure.is_some() { self.fail(fork) } else { self.expose_values(fork) };
        }
        let lanes = (0..fork.lanes.len()).map(|lane| self.read(lane, LaneVar::Results)).collect();
        let value = self.eval.logic.list(lanes)?;
        self.store(fork.into, value);
        Ok(())
    }

    fn fail(&mut self, fork: &Fork) -> Limited<()> {
        if fork.on_failure.is_some() {
            let message = self.any_text("message")?;
            self.store(fork.into, message);
        }
        Ok(())
    }
}
