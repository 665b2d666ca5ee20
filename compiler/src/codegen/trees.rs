//! The slots in which generated code keeps track of the edits of working trees, for `fresh`.

use planc_vm::Slot;

use crate::ir::StepId;

/// The slots that describe one working tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tree {
    /// The numbers of the watched steps that have finished since the last edit.
    pub finished: Slot,
    /// Whether another fiber can edit the tree while this one runs.
    pub is_shared: Slot,
}

/// What the generator of one plan knows about working trees.
#[derive(Clone)]
pub(super) struct Freshness {
    /// The tree that the plan starts in.
    pub plan_tree: Tree,
    /// The tree that the current step starts in.
    pub tree: Tree,
    /// The flag that says that a child of the plan's own fiber has edited.
    pub plan_flag: Slot,
    /// How many of `edit_flags` belong to the plans that use this one.
    pub outer_flags: usize,
    /// The flags by which an edit of a tree is reported to the enclosing forks.
    pub edit_flags: Vec<(Tree, Slot)>,
    /// The watched steps whose names the current lane exports, each with the flag that says it is still fresh.
    pub exports: Vec<(StepId, Slot)>,
}
