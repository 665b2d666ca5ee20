//! A whole plan and its graph.

use std::ops::Index;

use planc_grammar::{Expr, Name, Selector, Span, Spanned};
use planc_vm::{PlanLimits, Text};

use super::id::StepId;
use super::properties::Body;
use super::rules::{Dialect, Rules};
use super::step::{Call, Loop, Step, StepKind};
use super::value::{Argument, Condition, Data};

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: Name,
    pub description: Option<Text>,
    /// The dialect chooses the wording of messages. Checks and code generation decide by `rules` instead.
    pub dialect: Dialect,
    pub rules: Rules,
    /// Whether the plan comes with planc.
    pub is_built_in: bool,
    /// Every step at every depth, in source order. A block precedes the steps inside it.
    pub steps: Vec<Step>,
    /// The top-level steps. They run in this order unless there is a graph, or an answer jumps.
    pub body: Vec<StepId>,
    pub graph: Option<Graph>,
    /// The unnamed [sequence](StepKind::Sequence) that runs whenever the plan ends. It has no parent and is not in
    /// `body`. It and the steps inside it are the last of `steps`.
    pub finally: Option<StepId>,
    /// The declared arguments. If the plan has no declaration, `args` may hold anything.
    pub args: Option<Vec<Argument>>,
    /// The plan's result. It defaults to the most recent step's value.
    pub output: Option<Spanned<Data>>,
    /// What must hold whenever the plan ends as done.
    pub ensures: Option<Expr>,
    /// The values that the plan declares to hold untrusted text. They are not reads, so any step may be named.
    pub untrusted: Vec<Selector>,
    pub limits: PlanLimits,
    /// The keys that their tables do not take, in the order of the file. Each has been reported.
    pub unknown_keys: Vec<UnknownKey>,
    /// The texts that have braces, but are neither templates nor expressions.
    pub plain_texts: Vec<PlainText>,
    /// The span of the whole file.
    pub span: Span,
}

impl Index<StepId> for Plan {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id.index()]
    }
}

impl Plan {
    /// Iterates over every step at every depth, in source order.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (StepId, &Step)> {
        self.steps.iter().enumerate().map(|(index, step)| (StepId(index as u32), step))
    }

    /// Iterates over the blocks around a step, innermost first.
    pub fn ancestors(&self, id: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(self[id].parent, |&block| self[block].parent)
    }

    /// Returns the step that gives a sequence its value, which is the last one that has a value.
    pub fn last_with_value(&self, steps: &[StepId]) -> Option<StepId> {
        steps.iter().copied().rfind(|&id| self[id].kind.has_value())
    }

    /// Returns every step that calls an agent.
    pub fn calls(&self) -> impl Iterator<Item = (StepId, &Call)> {
        self.all().filter_map(|(id, step)| Some((id, step.kind.as_call()?)))
    }

    /// Returns the edges of the graph. A plan without a graph has none.
    pub fn edges(&self) -> &[Edge] {
        self.graph.as_ref().map_or(&[], |graph| &graph.edges)
    }

    /// Returns the name under which a step is shown. A call without a name of its own is shown under its block's.
    pub fn display_name(&self, id: StepId) -> &Name {
        let step = &self[id];
        let block = step.parent.filter(|_| !step.named && step.kind.as_call().is_some());
        &self[block.unwrap_or(id)].name
    }

    /// Returns whether `inner` is inside `block`, at any depth.
    pub fn contains(&self, block: StepId, inner: StepId) -> bool {
        self.ancestors(inner).any(|ancestor| ancestor == block)
    }

    /// Returns whether a step is the plan's `finally` or is inside it.
    pub fn is_in_finally(&self, id: StepId) -> bool {
        self.finally.is_some_and(|finally| id >= finally)
    }

    /// Returns whether a loop has an exit condition or a `break`. A loop with neither is meant to use all of its
    /// iterations, and so is never exhausted.
    pub fn can_exit_early(&self, block: &Loop) -> bool {
        block.until.is_some() || contains_break(&self.steps, &block.body)
    }

    /// Returns whether any step could not be read.
    pub fn has_hole(&self) -> bool {
        self.steps.iter().any(|step| step.kind.body() == Body::Unknown)
    }

    /// Returns the innermost loop around a step, which is the loop that a `break` there leaves.
    pub fn enclosing_loop(&self, id: StepId) -> Option<StepId> {
        self.ancestors(id).find(|&block| self[block].kind.body() == Body::Loop)
    }
}

/// Returns whether the body of a loop contains a `break` that leaves that loop. An unreadable step may be one.
///
/// This takes the steps instead of a [`Plan`], because lowering asks before the plan is complete.
pub fn contains_break(steps: &[Step], body: &[StepId]) -> bool {
    body.iter().map(|id| &steps[id.index()].kind).any(|kind| match kind.body() {
        Body::Empty => matches!(kind, StepKind::Break(_)),
        Body::Unknown => true,
        Body::Loop => false,
        Body::Sequence | Body::Branches | Body::Concurrent | Body::PerItem => contains_break(steps, kind.steps()),
    })
}

/// A key that its table does not take. Checks use it to tell where the plan may lack a setting that was meant.
#[derive(Clone, Copy, Debug)]
pub struct UnknownKey {
    pub span: Span,
    /// Whether it is clearly a typo for one particular key.
    pub is_typo: bool,
}

/// A text that is used as it is written, with the key that it is under.
#[derive(Clone, Debug)]
pub struct PlainText {
    pub key: &'static str,
    pub text: Name,
}

/// The routes between the top-level steps.
#[derive(Clone, Debug)]
pub struct Graph {
    /// This and `max_transitions` are `None` if they could not be read, which has been reported.
    pub entry: Option<Name>,
    pub max_transitions: Option<Spanned<u64>>,
    pub edges: Vec<Edge>,
    /// Whether an edge was too broken to list, so that nothing can be said about missing routes.
    pub incomplete: bool,
}

/// The target of an edge that ends the run.
pub const END: &str = "$end";

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: Name,
    /// The name of a top-level step, or [`END`].
    pub to: Name,
    pub when: Option<Condition>,
    pub span: Span,
}
