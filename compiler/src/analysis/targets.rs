//! Resolves the names that refer to a step for something other than its value: routes, branches, agent sessions and
//! worktrees. Later passes use the ids in [`References`] and never look these names up again.

use super::scope::Scopes;
use crate::Map;
use crate::ir::{AnswerEffect, Ask, Conditional, END, Edge, Name, Plan, Session, StepId, StepKind};

/// One occurrence of a step's name.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub name: &'a Name,
    pub role: TargetRole,
    /// The first step with this name, even if it cannot play the role. This is `None` if there is no such step.
    pub step: Option<StepId>,
}

/// Why a step is named. An id is that of the step whose setting contains the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetRole {
    Entry,
    From,
    To,
    Jump,
    Branch(StepId),
    Session(StepId),
    Pick(StepId),
    Across(StepId),
}

/// Where a route leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The route leads to this top-level step.
    Step(StepId),
    End,
}

/// The endpoints of an edge. An endpoint is `None` if it names no top-level step.
#[derive(Clone, Copy, Debug)]
pub struct ResolvedEdge {
    pub from: Option<StepId>,
    pub to: Option<Destination>,
}

/// An answer to a question that continues at another step.
#[derive(Clone, Copy, Debug)]
pub struct Jump<'a> {
    /// The label of the action, or `None` for the timeout.
    pub action: Option<&'a Name>,
    pub target: &'a Name,
    /// This is `None` if `target` names no top-level step.
    pub to: Option<StepId>,
}

/// The steps that each branch of a conditional runs, in the order in which they run.
#[derive(Clone, Debug)]
pub struct BranchSteps {
    pub on_match: Vec<StepId>,
    pub on_no_match: Vec<StepId>,
}

/// The resolved references between the steps of a plan.
#[derive(Default)]
pub struct References<'a> {
    /// The top-level step that the graph's `entry` names.
    pub entry: Option<StepId>,
    /// The endpoints of each of [`Plan::edges`].
    pub edges: Vec<ResolvedEdge>,
    /// The answers that jump, by question and by the index of the action. The index of the timeout is `None`.
    pub jumps: Map<(StepId, Option<usize>), Jump<'a>>,
    /// The branches of each conditional. A conditional is absent if a branch names a step that is not its own.
    pub branches: Map<StepId, BranchSteps>,
    /// For each call that continues another step's agent session, that other step.
    pub session_owners: Map<StepId, StepId>,
    /// For each `pick` and each command that runs across copies, the block whose worktrees it uses.
    pub worktree_blocks: Map<StepId, StepId>,
}

/// Returns the targets of the steps, then of the jumps, then of the graph. [`END`] names no step and is left out.
pub(super) fn resolve_targets<'a>(plan: &'a Plan, scopes: &Scopes<'_>) -> (Vec<Target<'a>>, References<'a>) {
    let mut resolver = Resolver { plan, scopes, targets: Vec::new(), references: References::default() };
    for (id, step) in plan.all() {
        resolver.step(id, &step.kind);
    }
    for (id, ask) in plan.all().filter_map(|(id, step)| Some((id, step.kind.as_ask()?))) {
        resolver.jumps(id, ask);
    }
    if let Some(entry) = plan.graph.as_ref().and_then(|graph| graph.entry.as_ref()) {
        resolver.references.entry = resolver.top_level(entry, TargetRole::Entry);
    }
    resolver.references.edges = plan.edges().iter().map(|edge| resolver.edge(edge)).collect();
    (resolver.targets, resolver.references)
}

struct Resolver<'a, 's> {
    plan: &'a Plan,
    scopes: &'s Scopes<'s>,
    targets: Vec<Target<'a>>,
    references: References<'a>,
}

impl<'a> Resolver<'a, '_> {
    fn resolve(&mut self, name: &'a Name, role: TargetRole) -> Option<StepId> {
        let step = self.scopes.step(&name.value);
        self.targets.push(Target { name, role, step });
        step
    }

    fn top_level(&mut self, name: &'a Name, role: TargetRole) -> Option<StepId> {
        self.resolve(name, role).filter(|&id| self.plan[id].parent.is_none())
    }

    fn step(&mut self, id: StepId, kind: &'a StepKind) {
        match kind {
            StepKind::Conditional(block) => self.conditional(id, block),
            StepKind::Call(call) => {
                if let Session::Of(name) = &call.session
                    && let Some(owner) = self.resolve(name, TargetRole::Session(id))
                {
                    self.references.session_owners.insert(id, owner);
                }
            }
            StepKind::Pick(pick) => self.worktree_block(id, &pick.from, TargetRole::Pick(id)),
            StepKind::Command(command) => {
                if let Some(name) = &command.across {
                    self.worktree_block(id, name, TargetRole::Across(id));
                }
            }
            StepKind::Ask(_)
            | StepKind::Use(_)
            | StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Stop(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Sequence(_)
            | StepKind::Parallel(_)
            | StepKind::Each(_)
            | StepKind::Loop(_)
            | StepKind::UntilQuiet(_)
            | StepKind::Hole(_) => {}
        }
    }

    fn worktree_block(&mut self, id: StepId, name: &'a Name, role: TargetRole) {
        if let Some(block) = self.resolve(name, role) {
            self.references.worktree_blocks.insert(id, block);
        }
    }

    fn conditional(&mut self, id: StepId, block: &'a Conditional) {
        if let (Some(on_match), Some(on_no_match)) =
            (self.branch(id, &block.on_match), self.branch(id, &block.on_no_match))
        {
            self.references.branches.insert(id, BranchSteps { on_match, on_no_match });
        }
    }

    fn branch(&mut self, block: StepId, names: &'a [Name]) -> Option<Vec<StepId>> {
        let resolved = names.iter().filter_map(|name| self.resolve(name, TargetRole::Branch(block)));
        let mut steps: Vec<_> = resolved.collect();
        if steps.len() < names.len() || steps.iter().any(|&id| self.plan[id].parent != Some(block)) {
            return None;
        }
        steps.sort_unstable();
        steps.dedup();
        Some(steps)
    }

    fn jumps(&mut self, question: StepId, ask: &'a Ask) {
        let actions = ask.actions.iter().enumerate().map(|(index, action)| (Some(index), &action.then));
        for (index, then) in actions.chain([(None, &ask.on_timeout)]) {
            if let AnswerEffect::Jump(target) = then {
                let action = index.map(|index| &ask.actions[index].label);
                let jump = Jump { action, target, to: self.top_level(target, TargetRole::Jump) };
                self.references.jumps.insert((question, index), jump);
            }
        }
    }

    fn edge(&mut self, edge: &'a Edge) -> ResolvedEdge {
        let from = self.top_level(&edge.from, TargetRole::From);
        let to = match &*edge.to.value {
            END => Some(Destination::End),
            _ => self.top_level(&edge.to, TargetRole::To).map(Destination::Step),
        };
        ResolvedEdge { from, to }
    }
}
