//! Blocks that run the same steps for each of several items.

use planc_vm::{
    CauseKind, Expr, ExprId, Function, Instruction, ItemLabel, ItemOptions, ItemOrder, ItemRetries, Note, Slot, Spread,
};

use super::assembler::Label;
use super::doubts::Doubts;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::Generator;
use super::marks::Choice;
use super::slots::{Register, StepSlot};
use super::worktree::{OpenTree, TreeOwner};
use crate::analysis::gaps::Gap;
use crate::analysis::reads::Moment;
use crate::ir::{Each, ExprKind, ItemSource, Merge, Name, Pattern, StepId, Worktree};

impl Generator<'_> {
    pub(super) fn each(&mut self, id: StepId, block: &Each, into: Slot) {
        let (spread, source) = self.spread(id, &block.over);
        let lane = LaneSpec { spread, starts: self.certain_starts(&block.body) };
        let discard = (block.items.retries > 0).then(|| self.asm.label());
        let limits = ForkLimits { items: self.item_options(id, block, discard), ..self.fork_limits(id, &block.fan) };
        let mut items = self.fork_one(lane, limits, |this| {
            this.item(id, block);
            if let Some(discard) = discard {
                this.discard_try(id, block, discard);
            }
        });
        if block.waits_for_pick() {
            let (trees, [value, tree]) =
                (self.step_slot(id, StepSlot::Worktrees), [0, 1].map(|index| self.asm.constant(index)));
            let opened = self.asm.apply(Function::Column, [items, tree]);
            self.set(trees, opened);
            items = self.asm.apply(Function::Column, [items, value]);
        }
        let last = self.plan.last_with_value(&block.body);
        let items = source.map_or(items, |source| self.inherit_failure(source, items));
        let joined = last.map_or(items, |last| self.join_copies(id, last, block.fan.join, items));
        self.set(into, joined);
        if let Some(last) = last.filter(|_| self.plan[id].kind.exports_names()) {
            self.declare(last);
            let step = self.value(last);
            self.copy(step, into);
            self.note_joined(last);
        }
    }

    fn item_options(&mut self, id: StepId, block: &Each, discard: Option<Label>) -> ItemOptions {
        let (rules, options, moment) = (&self.plan.rules, &block.items, Moment::Item(id));
        let default_label = if rules.labels_items { ItemLabel::Value } else { ItemLabel::None };
        let ItemSource::List(_) = block.over else {
            return ItemOptions { label: default_label, ..ItemOptions::default() };
        };
        let label =
            options.label.as_ref().map_or(default_label, |label| ItemLabel::Template(self.template(label, moment)));
        let order = options.id.as_ref().map(|own| ItemOrder {
            id: self.expr(own, moment),
            after: options
                .after
                .as_ref()
                .map(|after| self.optional_expr(after, moment))
                .unwrap_or_else(|| self.asm.null()),
            deps: self.step_slot(id, StepSlot::Deps),
        });
        ItemOptions {
            index: rules.has_index_and_directories.then(|| self.step_slot(id, StepSlot::ItemIndex)),
            label,
            order,
            retries: discard.map(|discard| ItemRetries { limit: options.retries, discard: discard.operand() }),
            unmerged_flag: self.unmerged_flag(id, block),
            fail_fast: options.fail_fast,
        }
    }

    /// Returns the slot in which an item says that its `merge` was false, if anything depends on that.
    fn unmerged_flag(&mut self, id: StepId, block: &Each) -> Option<Slot> {
        let may_not_merge = block.worktree.as_ref().is_some_and(|worktree| matches!(worktree.merge, Merge::If(_)));
        let matters = block.items.retries > 0 || block.items.after.is_some();
        (may_not_merge && matters).then(|| self.step_slot(id, StepSlot::Unmerged))
    }

    /// Generates the end of a try that has failed and is followed by another.
    fn discard_try(&mut self, id: StepId, block: &Each, start: Label) {
        self.set_span(self.plan[id].name.span);
        self.asm.bind(start);
        if block.worktree.is_some() {
            // A merge that failed has left the worktree already, and has kept its diff.
            let tree = self.item_tree(id);
            let trees = [self.asm.load(Slot::TREE), self.asm.load(tree.outer)];
            let has_left = self.asm.apply(Function::Equal, trees);
            self.unless(has_left, |this| this.keep_tree(tree));
        }
        let value = self.asm.null();
        self.emit(Instruction::Return { value });
    }

    /// A block that ran for fewer items because a step failed has not checked them all, so `all()` must be false.
    fn inherit_failure(&mut self, source: ExprId, items: ExprId) -> ExprId {
        // An item that ran for the null of a failed step has not checked that step either.
        let elements = if self.gap(source) >= Gap::Partial { self.elements(source) } else { source };
        let items = self.asm.apply(Function::InheritFailure, [items, elements]);
        // A count that is a lower bound only leaves items out. Any other doubt about the source could change them all.
        let Doubts { greater, less } = self.doubts(source);
        let items = greater.map_or(items, |has_too_few| self.with_failure_if(has_too_few, items));
        self.marked(items, Doubts::both(less))
    }

    /// Returns the items of a block, and the value that they come from if a failure can have shortened it.
    fn spread(&mut self, id: StepId, over: &ItemSource) -> (Spread, Option<ExprId>) {
        let (item, number) = (self.step_slot(id, StepSlot::Item), self.step_slot(id, StepSlot::CopyNumber));
        let (list, source) = match over {
            ItemSource::Copies { count, .. } => {
                return (Spread::Copies { member: None, skip: 0, count: count.value, number }, None);
            }
            ItemSource::List(expr) => {
                self.set_span(expr.span);
                let list = self.expr(expr, Moment::Start(id));
                let is_constant = matches!(expr.kind, ExprKind::Literal(_));
                let source = (self.plan.rules.selectors_track_failures && !is_constant).then_some(list);
                // A step that was skipped has no items.
                let (nothing, skipped) = (self.asm.empty_list(), self.asm.is_null(list));
                (
                    if self.plan.rules.null_is_empty { self.asm.expr(Expr::If(skipped, nothing, list)) } else { list },
                    source,
                )
            }
            ItemSource::Matches { source: text, pattern } => {
                let captures = self.matched_items(id, text, pattern);
                let found = self.asm.register(Register::Matches);
                (self.asm.load(found), (self.gap(captures) != Gap::None).then_some(captures))
            }
        };
        (Spread::Items { list, item, number }, source)
    }

    /// Stores and returns the items that a pattern finds in a step's text, and fails the block if there are none.
    fn matched_items(&mut self, id: StepId, source: &Name, pattern: &Pattern) -> ExprId {
        let (text, found) = (self.bare_name(source, Moment::Start(id)), self.asm.register(Register::Matches));
        let regex = self.asm.pattern(&pattern.value);
        let captures = self.asm.expr(Expr::Captures(text, regex));
        self.set_span(pattern.span);
        self.set(found, captures);
        let any = self.asm.len(found);
        self.unless(any, |this| {
            let (block, source) = (&this.plan[id].name.value, &source.value);
            this.fail_permanently(
                CauseKind::Bound,
                format!("`{block}` has nothing to run: `match` finds no item in `{source}`"),
            );
        });
        captures
    }

    fn item(&mut self, id: StepId, block: &Each) {
        self.set_span(self.plan[id].name.span);
        if let Some(worktree) = &block.worktree {
            self.enter_item_tree(id, worktree);
        }
        let last = self.plan.last_with_value(&block.body);
        for &stage in &block.body {
            self.in_step(stage, |this| match block.over {
                ItemSource::Copies { .. } => this.visit_at_fiber_address(stage),
                ItemSource::List(_) | ItemSource::Matches { .. } => this.visit(stage),
            });
            if block.null_ends_item && Some(stage) != last {
                let value = self.load_value(stage);
                let ended = self.asm.is_null(value);
                self.when(ended, |this| this.emit(Instruction::Return { value }));
            }
        }
        let value = last.map(|last| self.load_value(last)).unwrap_or_else(|| self.asm.null());
        let unmerged = self.unmerged_flag(id, block);
        let value =
            block.worktree.as_ref().map_or(value, |tree| self.leave_item_tree(id, &tree.merge, unmerged, value));
        self.emit(Instruction::Return { value });
    }

    fn item_tree(&mut self, id: StepId) -> OpenTree {
        OpenTree { owner: TreeOwner::Item, outer: self.step_slot(id, StepSlot::OuterTree) }
    }

    fn enter_item_tree(&mut self, id: StepId, worktree: &Worktree) {
        let tree = self.item_tree(id);
        self.open_tree(tree);
        self.on_item_tree_opened(id);
        if let Some(setup) = &worktree.setup {
            self.with_origin("setup".into(), self.plan[id].name.span, |this| {
                this.enter(&"setup".into());
                this.command(id, "setup", setup, Moment::Setup(id));
            });
        }
    }

    /// Leaves an item's worktree, and returns the expression for the result of the item's fiber.
    fn leave_item_tree(&mut self, id: StepId, merge: &Merge, unmerged: Option<Slot>, value: ExprId) -> ExprId {
        let tree = self.item_tree(id);
        match merge {
            Merge::Always => self.merge_tree(tree),
            Merge::If(expr) => {
                self.set_span(expr.span);
                let condition = self.test(expr, Moment::Finish(id));
                let condition = self.mark_choice(Choice::Own(id), Some(expr), Moment::Finish(id), condition);
                self.if_else(condition, |this, held| {
                    this.note(Note::Merging { held }, None);
                    if held {
                        return this.merge_tree(tree);
                    }
                    this.keep_tree(tree);
                    if let Some(flag) = unmerged {
                        let value = this.asm.constant(true);
                        this.set(flag, value);
                    }
                });
            }
            Merge::Pick => {
                let tree = self.asm.load(Slot::TREE);
                return self.asm.expr(Expr::List([value, tree].into()));
            }
        }
        value
    }
}
