//! Entering and leaving git worktrees.

use planc_vm::{Instruction, Note, Slot, WorktreeOp};

use super::assembler::Label;
use super::generator::Generator;
use super::slots::Register;

/// A worktree that the current fiber works in.
#[derive(Clone, Copy)]
pub(super) struct OpenTree {
    pub owner: TreeOwner,
    /// The slot that remembers the working tree to return to.
    pub outer: Slot,
}

/// Whom a worktree belongs to, which determines the address of its requests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TreeOwner {
    Step,
    Item,
}

impl Generator<'_> {
    /// Creates a worktree and moves the fiber into it.
    pub(super) fn open_tree(&mut self, tree: OpenTree) {
        self.copy(tree.outer, Slot::TREE);
        self.tree_request(WorktreeOp::Open, tree.owner, self.reply, self.catch);
        self.copy(Slot::TREE, self.reply);
    }

    /// Leaves a worktree without merging its changes.
    pub(super) fn keep_tree(&mut self, tree: OpenTree) {
        let into = self.asm.register(Register::KeptTree);
        self.tree_request(WorktreeOp::Keep, tree.owner, into, None);
        self.copy(Slot::TREE, tree.outer);
    }

    /// Leaves a worktree and merges its changes into the outer working tree.
    pub(super) fn merge_tree(&mut self, tree: OpenTree) {
        let own = self.asm.register(Register::OwnTree);
        self.copy(own, Slot::TREE);
        self.copy(Slot::TREE, tree.outer);
        let merge = WorktreeOp::Merge(self.asm.load(own));
        if self.plan.rules.merge_conflict_fails {
            return self.tree_request(merge, tree.owner, self.reply, self.catch);
        }
        let (conflict, end) = (self.asm.label(), self.asm.label());
        self.tree_request(merge, tree.owner, self.reply, Some(conflict));
        self.jump(end);
        self.asm.bind(conflict);
        self.note(Note::Warning, Some(self.reply));
        self.asm.bind(end);
    }

    pub(super) fn tree_request(&mut self, op: WorktreeOp, owner: TreeOwner, into: Slot, failed: Option<Label>) {
        if matches!(op, WorktreeOp::Merge(_)) {
            self.mark_merge();
            self.record_edit();
        }
        let for_item = owner == TreeOwner::Item;
        self.emit(Instruction::Worktree { op, for_item, into, on_failure: failed.map(Label::operand) });
    }
}
