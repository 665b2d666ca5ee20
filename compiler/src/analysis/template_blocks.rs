//! The loops and the branches in a plan's templates.

use std::collections::BTreeMap;
use std::ops::Index;

use crate::ir::{Expr, Name, Span};

/// The name of the record that describes the position in a loop.
pub const POSITION: &str = "loop";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchId(u32);

/// A `{% for %}`. `P` is the position of its template in the plan.
pub struct TemplateLoop<'a, P> {
    pub variable: &'a Name,
    pub list: &'a Expr,
    pub point: P,
    /// The source between its two tags.
    pub body: Span,
    pub outer: Option<LoopId>,
}

/// The text that is only rendered if a test has this outcome, and the branches around it are rendered too.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub test: &'a Expr,
    pub outcome: bool,
    pub outer: Option<BranchId>,
}

pub struct TemplateBlocks<'a, P> {
    loops: Vec<TemplateLoop<'a, P>>,
    /// The loops by the start of their body. An offset alone is not unique, because steps can share a text.
    by_start: BTreeMap<(P, u32), LoopId>,
    branches: Vec<Branch<'a>>,
}

impl<'a, P: Copy + Ord> TemplateBlocks<'a, P> {
    pub(super) fn new() -> Self {
        Self { loops: Vec::new(), by_start: BTreeMap::new(), branches: Vec::new() }
    }

    pub(super) fn add_loop(&mut self, found: TemplateLoop<'a, P>) -> LoopId {
        let id = LoopId(self.loops.len() as u32);
        self.by_start.insert((found.point, found.body.start), id);
        self.loops.push(found);
        id
    }

    pub(super) fn end_loop(&mut self, id: LoopId, end: u32) {
        self.loops[id.0 as usize].body.end = end;
    }

    pub(super) fn add_branch(&mut self, branch: Branch<'a>) -> BranchId {
        self.branches.push(branch);
        BranchId(self.branches.len() as u32 - 1)
    }

    pub fn loops(&self) -> &[TemplateLoop<'a, P>] {
        &self.loops
    }

    /// Returns the loop whose opening tag ends at an offset.
    pub fn loop_after(&self, point: P, offset: u32) -> Option<LoopId> {
        self.by_start.get(&(point, offset)).copied()
    }

    /// Returns the loops whose body contains an offset, innermost first.
    pub fn loops_around(&self, point: P, offset: u32) -> impl Iterator<Item = LoopId> {
        let last = self.by_start.range((point, 0)..=(point, offset)).next_back().map(|(_, &id)| id);
        std::iter::successors(last, |&id| self[id].outer).filter(move |&id| offset < self[id].body.end)
    }

    /// Returns a branch and those around it.
    pub fn branches(&self, innermost: Option<BranchId>) -> impl Iterator<Item = Branch<'a>> {
        let get = |id: Option<BranchId>| id.map(|id| self.branches[id.0 as usize]);
        std::iter::successors(get(innermost), move |branch| get(branch.outer))
    }
}

impl<'a, P> Index<LoopId> for TemplateBlocks<'a, P> {
    type Output = TemplateLoop<'a, P>;

    fn index(&self, id: LoopId) -> &Self::Output {
        &self.loops[id.0 as usize]
    }
}
