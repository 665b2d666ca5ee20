//! The bookkeeping behind `fresh(step)`. A compilation in which nothing reads `fresh` gets none of it.
//!
//! Each working tree has a list of the steps that have finished since its last edit, so an edit costs one instruction
//! however many steps are watched. A child fiber changes only its own copy of that list. It reports an edit with a flag
//! of its lane, which reaches the parent even if the child fails, and the parent updates its list at the join.
//!
//! While a fork runs, a child cannot know what the others have done so far without depending on the order of
//! completion. It therefore assumes that each of them edits, unless the values from before the fork rule that out.

use planc_vm::{Expr, ExprId, Function, Slot, Spread, Value};

use super::generator::Generator;
use super::slots::StepSlot;
use super::trees::{Freshness, Tree};
use crate::analysis::edits::{EditSource, edit_source, edits_directly};
use crate::analysis::reads::{Form, Moment, Read};
use crate::analysis::scope::Resolution;
use crate::ir::{self, Condition, ExprKind, StepId};

/// The bookkeeping of one fork.
pub(super) struct ForkEdits {
    /// The flag that says that some child has edited.
    edited: Slot,
    lanes: Vec<LaneEdits>,
    /// Whether the children run one after another.
    is_serial: bool,
}

#[derive(Default)]
struct LaneEdits {
    /// The flag that says that a child of this lane has edited, if the join needs to tell the lanes apart.
    edited: Option<Slot>,
    exports: Vec<(StepId, Slot)>,
    /// The condition under which another child can edit while a child of this lane runs.
    edits_beside: Option<ExprId>,
    /// The condition under which another child can have edited before a child of this lane starts.
    edits_before: Option<ExprId>,
}

impl Generator<'_> {
    /// Turns the bookkeeping on, for the root plan.
    pub(super) fn watch_edits(&mut self) {
        let tree = Tree { finished: self.asm.slot("%fresh".into()), is_shared: self.asm.slot("%shared".into()) };
        let (plan_flag, edit_flags) = (self.asm.slot("%edited".into()), Vec::new());
        self.freshness =
            Some(Freshness { plan_tree: tree, tree, plan_flag, outer_flags: 0, edit_flags, exports: Vec::new() });
        self.forget_finished(tree);
    }

    /// Returns the state with which the generator of a used plan starts.
    pub(super) fn freshness_of_used_plan(&mut self) -> Option<Freshness> {
        let Freshness { tree, edit_flags, .. } = self.freshness.clone()?;
        let (plan_flag, outer_flags) = (self.asm.slot("%edited".into()), edit_flags.len());
        Some(Freshness { plan_tree: tree, tree, plan_flag, outer_flags, edit_flags, exports: Vec::new() })
    }

    /// Generates code that belongs to a step, whose edits are to the tree that the step starts in.
    pub(super) fn in_tree_of(&mut self, id: StepId, generate: impl FnOnce(&mut Self)) {
        let Some(tree) = self.tree_of(id) else { return generate(self) };
        let outer = self.freshness.as_mut().map(|freshness| std::mem::replace(&mut freshness.tree, tree));
        generate(self);
        if let Some((freshness, outer)) = self.freshness.as_mut().zip(outer) {
            freshness.tree = outer;
        }
    }

    fn tree_of(&mut self, id: StepId) -> Option<Tree> {
        let (plan, plan_tree) = (self.plan, self.freshness.as_ref()?.plan_tree);
        let has_worktree = |&block: &StepId| plan[block].kind.as_each().is_some_and(|each| each.worktree.is_some());
        Some(plan.ancestors(id).find(has_worktree).map_or(plan_tree, |block| self.item_tree_slots(block)))
    }

    fn item_tree_slots(&mut self, block: StepId) -> Tree {
        Tree { finished: self.step_slot(block, StepSlot::Fresh), is_shared: self.step_slot(block, StepSlot::Shared) }
    }

    /// Records that an item of a block has opened a worktree, in which no step has finished.
    pub(super) fn on_item_tree_opened(&mut self, block: StepId) {
        if self.freshness.is_some() {
            let tree = self.item_tree_slots(block);
            self.forget_finished(tree);
        }
    }

    fn forget_finished(&mut self, tree: Tree) {
        let none = self.asm.empty_list();
        self.set(tree.finished, none);
    }

    fn set_flag(&mut self, slot: Slot, value: bool) {
        let value = self.asm.constant(value);
        self.set(slot, value);
    }

    /// Records the edit of a step that is about to work. That comes first, because a writer that fails has edited too.
    pub(super) fn on_work_started(&mut self, id: StepId) {
        if self.freshness.is_some() && edits_directly(self.unit.analysis, id) {
            self.record_edit();
        }
    }

    /// Records an edit of the tree that the current step starts in.
    pub(super) fn record_edit(&mut self) {
        let Some(tree) = self.freshness.as_ref().map(|freshness| freshness.tree) else { return };
        self.forget_finished(tree);
        for flag in self.enclosing_flags() {
            self.set_flag(flag, true);
        }
    }

    fn enclosing_flags(&self) -> Vec<Slot> {
        let Some(Freshness { tree, edit_flags, .. }) = &self.freshness else { return Vec::new() };
        edit_flags.iter().filter(|(of, _)| of == tree).map(|&(_, flag)| flag).collect()
    }

    fn is_watched(&self, id: StepId) -> bool {
        self.unit.analysis.watched.contains(&id)
    }

    /// Makes a step fresh. The step inside a `match` block gets its value together with the block.
    pub(super) fn on_step_finished(&mut self, id: StepId) {
        let kind = &self.plan[id].kind;
        let inner = if kind.as_each().is_some() && kind.exports_names() { kind.steps() } else { &[] };
        for &id in inner.iter().chain([&id]) {
            if self.is_watched(id) {
                let yes = self.asm.constant(true);
                self.record_finished(id, yes);
            }
        }
    }

    /// A step whose value is the null of a failure has checked nothing.
    pub(super) fn on_step_failed(&mut self, id: StepId) {
        if self.is_watched(id) {
            let ran = self.step_slot(id, StepSlot::Ran);
            self.set_flag(ran, false);
        }
    }

    fn record_finished(&mut self, id: StepId, is_fresh: ExprId) {
        let Some(tree) = self.tree_of(id) else { return };
        let ran = self.step_slot(id, StepSlot::Ran);
        self.set(ran, is_fresh);
        let (is_listed, list) = (self.is_listed(tree, ran), self.asm.load(tree.finished));
        let entry = self.asm.constant(Value::from_iter([Value::from(u64::from(ran.0))]));
        let longer = self.asm.apply(Function::Append, [list, entry]);
        let list = self.asm.expr(Expr::If(is_listed, list, longer));
        self.set(tree.finished, list);
    }

    /// A step's number in a list is that of its slot `ran`, which is unique even if its plan is used twice.
    fn is_listed(&mut self, tree: Tree, ran: Slot) -> ExprId {
        let operands = [self.asm.load(tree.finished), self.asm.constant(u64::from(ran.0))];
        self.asm.apply(Function::Contains, operands)
    }

    /// Returns the test that a step has finished, and that this fiber knows of no edit since.
    fn is_unedited(&mut self, id: StepId, tree: Tree) -> ExprId {
        let ran = self.step_slot(id, StepSlot::Ran);
        let (has_run, is_listed) = (self.asm.load(ran), self.is_listed(tree, ran));
        self.and(has_run, is_listed)
    }

    /// Returns the expression for `fresh` with this argument.
    pub(super) fn is_fresh(&mut self, step: &ir::Expr, moment: Moment) -> ExprId {
        let ExprKind::Select(step) = &step.kind else { return self.asm.constant(false) };
        let Some(Resolution::Step(id) | Resolution::Previous(id)) = self.unit.resolutions.get(&step.root, moment)
        else {
            return self.asm.constant(false);
        };
        let Some(tree) = self.tree_of(id) else { return self.asm.constant(false) };
        let is_unedited = self.is_unedited(id, tree);
        let is_shared = self.asm.load(tree.is_shared);
        self.and_not(is_unedited, Some(is_shared))
    }

    /// Prepares a fork. `block` is the step whose members or items its children are, and `width` is its own limit.
    pub(super) fn before_fork(
        &mut self,
        block: Option<StepId>,
        spreads: &[&Spread],
        width: Option<u32>,
    ) -> Option<ForkEdits> {
        let Freshness { plan_flag, outer_flags, edit_flags, .. } = self.freshness.as_ref()?;
        let edited = if edit_flags.len() == *outer_flags { *plan_flag } else { self.asm.slot("%edited".into()) };
        let lanes = spreads.iter().map(|_| LaneEdits::default()).collect();
        let mut fork = ForkEdits { edited, lanes, is_serial: width == Some(1) };
        let Some(block) = block else { return Some(fork) };
        let kind = &self.plan[block].kind;
        let can_edit: Vec<_> = match kind.as_each() {
            Some(_) => vec![self.contents_can_edit(block, block)],
            None => kind.steps().iter().map(|&member| self.can_edit(member, block)).collect(),
        };
        let other_lanes = self.any_other(&can_edit, true, !fork.is_serial);
        for (index, spread) in spreads.iter().enumerate() {
            let siblings = can_edit[index].and_then(|edits| {
                let has_siblings = self.has_siblings(block, spread, fork.is_serial)?;
                Some(self.and(has_siblings, edits))
            });
            let others = self.any([other_lanes[index], siblings].into_iter().flatten().collect());
            let earlier_try = can_edit[index].filter(|_| kind.as_each().is_some_and(|each| each.items.retries > 0));
            let lane = &mut fork.lanes[index];
            (lane.edits_beside, lane.edits_before) =
                if fork.is_serial { (None, earlier_try.or(others)) } else { (others, earlier_try) };
        }
        if kind.as_each().is_none() && kind.exports_names() {
            self.prepare_exports(kind.steps(), &can_edit, &mut fork);
        }
        Some(fork)
    }

    fn prepare_exports(&mut self, members: &[StepId], can_edit: &[Option<ExprId>], fork: &mut ForkEdits) {
        for (lane, &member) in fork.lanes.iter_mut().zip(members) {
            let mut watched = self.exported_steps(member);
            watched.retain(|&id| self.is_watched(id));
            lane.exports = watched.into_iter().map(|id| (id, self.new_flag(id, "kept"))).collect();
        }
        if fork.lanes.iter().any(|lane| !lane.exports.is_empty()) {
            for ((lane, &member), can_edit) in fork.lanes.iter_mut().zip(members).zip(can_edit) {
                lane.edited = can_edit.map(|_| self.new_flag(member, "edited"));
            }
        }
    }

    fn new_flag(&mut self, id: StepId, suffix: &str) -> Slot {
        let flag = self.asm.slot(format!("{}%{suffix}", self.plan[id].name.value).into());
        self.set_flag(flag, false);
        flag
    }

    /// Returns the condition, for a child to evaluate, that another child of its lane runs before it or beside it.
    fn has_siblings(&mut self, block: StepId, spread: &Spread, is_serial: bool) -> Option<ExprId> {
        let each = self.plan[block].kind.as_each();
        let one = self.asm.constant(1);
        match *spread {
            Spread::One | Spread::Transparent => None,
            Spread::Copies { number, .. } | Spread::Items { number, .. }
                if is_serial && each.is_none_or(|each| each.items.after.is_none()) =>
            {
                let number = self.asm.load(number);
                Some(self.asm.apply(Function::Less, [one, number]))
            }
            Spread::Copies { count, .. } => (count > 1).then(|| self.asm.constant(true)),
            Spread::Items { list, .. } => match each.and_then(|each| each.over.known_length()) {
                Some(count) => (count > 1).then(|| self.asm.constant(true)),
                None => {
                    // The items are a list or a count, and the test for the other kind is an error.
                    let tests = [self.asm.apply(Function::Len, [list]), list].map(|count| {
                        let several = self.asm.apply(Function::Less, [one, count]);
                        self.asm.expr(Expr::Try(several))
                    });
                    self.any(tests.into()).map(|several| self.stored(several))
                }
            },
        }
    }

    /// Returns the flags that a lane passes to its parent.
    pub(super) fn lane_flags(&self, fork: &ForkEdits, lane: usize) -> Vec<Slot> {
        let LaneEdits { edited, exports, .. } = &fork.lanes[lane];
        let own = [fork.edited].into_iter().chain(*edited).chain(exports.iter().map(|&(_, flag)| flag));
        own.chain(self.enclosing_flags()).collect()
    }

    /// Generates the code of a lane.
    pub(super) fn in_lane(&mut self, fork: Option<&ForkEdits>, lane: usize, generate: impl FnOnce(&mut Self)) {
        let Some((fork, freshness)) = fork.zip(self.freshness.as_mut()) else { return generate(self) };
        let (LaneEdits { edited, exports, edits_beside, edits_before }, tree) = (&fork.lanes[lane], freshness.tree);
        let outer_flags = freshness.edit_flags.len();
        freshness.edit_flags.extend([fork.edited].into_iter().chain(*edited).map(|flag| (tree, flag)));
        let outer_exports = std::mem::replace(&mut freshness.exports, exports.clone());
        if let Some(condition) = *edits_beside {
            self.when(condition, |this| this.set_flag(tree.is_shared, true));
        }
        if let Some(condition) = *edits_before {
            self.when(condition, |this| this.forget_finished(tree));
        }
        generate(self);
        if let Some(freshness) = &mut self.freshness {
            freshness.edit_flags.truncate(outer_flags);
            freshness.exports = outer_exports;
        }
    }

    /// Tells the parent which of the steps that this lane exports are fresh as far as the lane knows.
    pub(super) fn export_freshness(&mut self) {
        let Some(Freshness { tree, exports, .. }) = self.freshness.clone() else { return };
        for (id, flag) in exports {
            let is_unedited = self.is_unedited(id, tree);
            self.set(flag, is_unedited);
        }
    }

    /// Applies the edits of a fork's children to their parent, whether the fork has succeeded or failed.
    pub(super) fn apply_edits(&mut self, fork: &ForkEdits) {
        self.apply_flag(fork.edited);
    }

    /// Saves whether others can edit a plan's tree, and returns that slot and its copy. A `finally` gets the slots of
    /// the plan's unfinished children, but those children do not run beside it.
    pub(super) fn save_sharing(&mut self) -> Option<(Slot, Slot)> {
        let (is_shared, saved) = (self.freshness.as_ref()?.tree.is_shared, self.asm.slot("%shared".into()));
        self.copy(saved, is_shared);
        Some((is_shared, saved))
    }

    /// Applies the edits at the start of `finally`, for a fork that the plan has not continued after.
    pub(super) fn apply_unjoined_edits(&mut self) {
        let Some(Freshness { plan_flag, .. }) = self.freshness else { return };
        self.apply_flag(plan_flag);
    }

    fn apply_flag(&mut self, flag: Slot) {
        let Some(tree) = self.freshness.as_ref().map(|freshness| freshness.tree) else { return };
        let edited = self.asm.load(flag);
        self.when(edited, |this| {
            this.forget_finished(tree);
            this.set_flag(flag, false);
        });
    }

    /// After a fork has succeeded, makes the steps fresh that were so in their lanes, unless another lane has edited.
    pub(super) fn import_freshness(&mut self, fork: &ForkEdits) {
        let edited: Vec<_> = fork.lanes.iter().map(|lane| lane.edited.map(|flag| self.asm.load(flag))).collect();
        let others = self.any_other(&edited, !fork.is_serial, true);
        for (lane, others_edited) in fork.lanes.iter().zip(others) {
            for &(id, flag) in &lane.exports {
                let kept = self.asm.load(flag);
                let is_fresh = self.and_not(kept, others_edited);
                self.record_finished(id, is_fresh);
            }
        }
    }

    /// Returns the condition under which a step inside `block` can edit the block's tree, as far as the values from
    /// before the block tell. Returns `None` if it never does.
    fn can_edit(&mut self, id: StepId, block: StepId) -> Option<ExprId> {
        let edits = self.contents_can_edit(id, block)?;
        let Some(guard @ Condition::Expr(_)) = self.plan[id].guard.as_deref() else { return Some(edits) };
        if !self.unit.analysis.guard_reads(id).iter().all(|read| self.is_fixed_before(read, block)) {
            return Some(edits);
        }
        let guard = self.condition(guard, Moment::Start(id), self.latest);
        let guard = self.asm.expr(Expr::Try(guard));
        Some(self.and(guard, edits))
    }

    /// Does the same as [`Self::can_edit`] without regard to the step's own `if`.
    fn contents_can_edit(&mut self, id: StepId, block: StepId) -> Option<ExprId> {
        match edit_source(self.unit.analysis, id) {
            EditSource::Itself => Some(self.asm.constant(true)),
            EditSource::Plan(plan) => self.units[plan.index()].edits.then(|| self.asm.constant(true)),
            EditSource::Steps(steps) => {
                let conditions = steps.iter().filter_map(|&step| self.can_edit(step, block)).collect();
                self.any(conditions)
            }
        }
    }

    /// Returns whether a read has the same value everywhere inside a block as just before it.
    fn is_fixed_before(&self, read: &Read<'_>, block: StepId) -> bool {
        let is_outside = |id| id != block && !self.plan.contains(block, id);
        match read.resolution {
            _ if matches!(read.form, Form::StepName(_)) => false,
            Some(Resolution::Input | Resolution::Args) => true,
            Some(resolution) => !self.plan.rules.allows_name_reuse && resolution.step().is_some_and(is_outside),
            None => false,
        }
    }

    /// Returns, for each position, the condition that one of the earlier or the later conditions holds, as requested.
    /// The partial results are stored in slots, which keeps the code linear in the number of lanes.
    fn any_other(&mut self, conditions: &[Option<ExprId>], earlier: bool, later: bool) -> Vec<Option<ExprId>> {
        let mut others = vec![Vec::new(); conditions.len()];
        let forwards: Vec<_> = (0..conditions.len()).collect();
        let backwards = forwards.iter().rev().copied().collect();
        for order in [earlier.then_some(forwards), later.then_some(backwards)].into_iter().flatten() {
            let mut so_far = None;
            for pair in order.windows(2) {
                if let Some(condition) = conditions[pair[0]] {
                    so_far = self.any(so_far.into_iter().chain([condition]).collect()).map(|any| self.stored(any));
                }
                others[pair[1]].extend(so_far);
            }
        }
        others.into_iter().map(|conditions| self.any(conditions)).collect()
    }

    fn stored(&mut self, value: ExprId) -> ExprId {
        if matches!(self.asm.program.exprs[value.index()], Expr::Constant(_) | Expr::Load(_)) {
            return value;
        }
        let slot = self.asm.slot("%others".into());
        self.set(slot, value);
        self.asm.load(slot)
    }

    /// Returns the disjunction as a balanced tree, since the depth of an expression is limited.
    pub(super) fn any(&mut self, mut conditions: Vec<ExprId>) -> Option<ExprId> {
        let yes = self.asm.constant(true);
        if conditions.contains(&yes) {
            return Some(yes);
        }
        while conditions.len() > 1 {
            let either =
                |pair: &[ExprId]| pair.iter().copied().reduce(|one, other| self.asm.expr(Expr::If(one, yes, other)));
            conditions = conditions.chunks(2).filter_map(either).collect();
        }
        conditions.pop()
    }

    pub(super) fn and(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let (yes, no) = (self.asm.constant(true), self.asm.constant(false));
        match (left == yes, right == yes) {
            (true, _) => right,
            (_, true) => left,
            _ => self.asm.expr(Expr::If(left, right, no)),
        }
    }

    fn and_not(&mut self, left: ExprId, right: Option<ExprId>) -> ExprId {
        let Some(right) = right else { return left };
        let no = self.asm.constant(false);
        self.asm.expr(Expr::If(right, no, left))
    }
}
