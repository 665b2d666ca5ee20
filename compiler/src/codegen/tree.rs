//! Going into a worktree, and out of it again.

use planc_vm::{Instruction, Note, Slot, TreeWork};

use super::Generator;

impl Generator<'_> {
    /// Moves into a new worktree, and remembers in `outer` the tree that it came from.
    pub(super) fn open_tree(&mut self, outer: Slot, whole: bool) {
        self.copy(outer, Slot::TREE);
        self.emit(Instruction::Worktree { work: TreeWork::Open, whole, into: self.reply, failed: self.catch });
        self.copy(Slot::TREE, self.reply);
    }

    pub(super) fn keep_tree(&mut self, outer: Slot, whole: bool) {
        let into = self.asm.scratch("kept");
        self.emit(Instruction::Worktree { work: TreeWork::Keep, whole, into, failed: None });
        self.copy(Slot::TREE, outer);
    }

    pub(super) fn merge_tree(&mut self, outer: Slot, whole: bool) {
        let own = self.asm.scratch("own");
        self.copy(own, Slot::TREE);
        self.copy(Slot::TREE, outer);
        let work = TreeWork::Merge(self.asm.load(own));
        if self.plan.rules.unmerged_fails {
            return self.emit(Instruction::Worktree { work, whole, into: self.reply, failed: self.catch });
        }
        let (refused, end) = (self.asm.label(), self.asm.label());
        self.emit(Instruction::Worktree { work, whole, into: self.reply, failed: Some(refused) });
        self.jump(end);
        self.asm.place(refused);
        self.note(Note::Warning, Some(self.reply));
        self.asm.place(end);
    }
}
