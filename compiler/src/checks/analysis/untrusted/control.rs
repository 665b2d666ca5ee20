//! A control flow graph over the steps at every depth, with used plans inlined. It tells which questions a run must
//! have had approved at a point.
//!
//! Wherever a route rules out some answers to a question, the graph has a checkpoint. The checkpoints that dominate a
//! point say which answers cannot lead there.

use std::ops::BitOr;

use super::answers::{Answer, Answers, Test};
use super::instances::{InstanceId, Instances};
use crate::Map;
use crate::analysis::PlanAnalysis;
use crate::analysis::flow::LinkKind;
use crate::analysis::flow::digraph::{Digraph, Dominators};
use crate::analysis::reads::Moment;
use crate::ir::{AnswerEffect, Ask, Condition, OnExhausted, StepId, StepKind};

/// The number of checkpoints that are kept for one question, so that a query takes constant time.
const MAX_CHECKPOINTS: usize = 64;

/// A node of the graph.
pub type Position = usize;

#[derive(Clone, Copy)]
enum Stage {
    /// Before the step's `if`.
    Reached,
    Running,
    /// An iteration, an item or all the members of a block have run their steps.
    Finished,
    Left,
}

const STAGES: usize = 4;

/// Numbers the nodes. Each instance has its entry, its exit, and then the stages of each step.
struct Layout(Vec<Position>);

impl Layout {
    fn entry(&self, instance: InstanceId) -> Position {
        self.0[instance]
    }

    fn exit(&self, instance: InstanceId) -> Position {
        self.0[instance] + 1
    }

    fn step(&self, instance: InstanceId, id: StepId, stage: Stage) -> Position {
        self.0[instance] + 2 + STAGES * id.index() + stage as usize
    }
}

#[derive(Default)]
struct Checkpoints {
    /// The node that a run passes just after the question has been answered.
    answered: Position,
    all: Vec<(Position, Answers)>,
}

pub struct Control<'a> {
    instances: &'a Instances<'a>,
    layout: Layout,
    dominators: Dominators,
    checkpoints: Map<(InstanceId, StepId), Checkpoints>,
}

impl<'a> Control<'a> {
    pub fn new(instances: &'a Instances<'a>) -> Self {
        let (mut starts, mut nodes) = (Vec::new(), 0);
        for (_, instance) in instances.iter() {
            starts.push(nodes);
            nodes += 2 + STAGES * instance.analysis.plan.steps.len();
        }
        let layout = Layout(starts);
        let mut builder =
            Builder { instances, layout: &layout, instance: 0, nodes, arcs: Vec::new(), checkpoints: Map::default() };
        for (id, instance) in instances.iter() {
            builder.instance = id;
            instance.analysis.plan.all().for_each(|(step, _)| builder.step(step));
            builder.top_level();
        }
        let Builder { nodes, arcs, checkpoints, .. } = builder;
        let forward = Digraph::new(nodes, arcs.iter().copied());
        let backward = Digraph::new(nodes, arcs.iter().map(|&(from, to)| (to, from)));
        Self { instances, dominators: Dominators::new(&forward, &backward, layout.entry(0)), layout, checkpoints }
    }

    pub fn position(&self, instance: InstanceId, moment: Moment) -> Position {
        match moment {
            Moment::Start(id) | Moment::Item(id) | Moment::Setup(id) => self.layout.step(instance, id, Stage::Running),
            Moment::Finish(id) => self.layout.step(instance, id, Stage::Finished),
            Moment::Edge(_) => self.layout.entry(instance),
            Moment::Output | Moment::Ensures => self.layout.exit(instance),
        }
    }

    pub fn is_reachable(&self, position: Position) -> bool {
        self.dominators.dominates(self.layout.entry(0), position)
    }

    /// Returns whether a run can only be at a position if the latest answer to a question approved it.
    pub fn is_approved(&self, instance: InstanceId, question: StepId, position: Position) -> bool {
        let Some(Checkpoints { answered, all }) = self.checkpoints.get(&(instance, question)) else { return false };
        // A question that is passed over keeps its earlier answer, which was about another text.
        let is_repeated = self.instances[instance].is_repeated(question);
        let is_current = |checkpoint| !is_repeated || self.precedes(instance, question, *answered, checkpoint);
        let passed = all.iter().filter(|&&(at, _)| is_current(at) && self.precedes(instance, question, at, position));
        passed.map(|&(_, ruled_out)| ruled_out).fold(Answers::default(), BitOr::bitor).leave_only_approval()
    }

    /// Returns whether every run at `second` has passed `first`. Unlike dominance, this knows that a parallel around
    /// the question ends only when all of its members have.
    fn precedes(&self, instance: InstanceId, question: StepId, mut first: Position, second: Position) -> bool {
        let plan = self.instances[instance].analysis.plan;
        for (member, block) in [question].into_iter().chain(plan.ancestors(question)).zip(plan.ancestors(question)) {
            if self.dominators.dominates(first, second) {
                return true;
            }
            if matches!(&plan[block].kind, StepKind::Parallel(parallel) if parallel.fan.min_success.is_none())
                && self.dominators.dominates(first, self.layout.step(instance, member, Stage::Left))
            {
                first = self.layout.step(instance, block, Stage::Finished);
            }
        }
        self.dominators.dominates(first, second)
    }
}

struct Builder<'a, 'l> {
    instances: &'a Instances<'a>,
    layout: &'l Layout,
    instance: InstanceId,
    nodes: usize,
    arcs: Vec<(Position, Position)>,
    checkpoints: Map<(InstanceId, StepId), Checkpoints>,
}

impl<'a> Builder<'a, '_> {
    fn analysis(&self) -> &'a PlanAnalysis<'a> {
        self.instances[self.instance].analysis
    }

    fn at(&self, id: StepId, stage: Stage) -> Position {
        self.layout.step(self.instance, id, stage)
    }

    fn arc(&mut self, from: Position, to: Position) {
        self.arcs.push((from, to));
    }

    /// Adds a checkpoint after a node, and returns it.
    fn checkpoint(&mut self, from: Position, question: StepId, ruled_out: Answers) -> Position {
        let node = self.nodes;
        self.nodes += 1;
        self.arc(from, node);
        let all = &mut self.checkpoints.entry((self.instance, question)).or_default().all;
        if all.len() < MAX_CHECKPOINTS && ruled_out != Answers::default() {
            all.push((node, ruled_out));
        }
        node
    }

    /// Returns the nodes at which a condition has turned out true and false.
    fn test(&mut self, from: Position, condition: &'a Condition, moment: Moment) -> [Position; 2] {
        let test = Test { analysis: self.analysis(), condition, moment };
        [true, false].map(|outcome| {
            let ruled_out = test.ruled_out(outcome).into_iter();
            ruled_out.fold(from, |from, (question, answers)| self.checkpoint(from, question, answers))
        })
    }

    fn branch(&mut self, from: Position, condition: &'a Condition, moment: Moment, targets: [Position; 2]) {
        let outcomes = self.test(from, condition, moment);
        self.arcs.extend(outcomes.into_iter().zip(targets));
    }

    fn sequence(&mut self, mut from: Position, steps: &[StepId], to: Position) {
        for &id in steps {
            self.arc(from, self.at(id, Stage::Reached));
            from = self.at(id, Stage::Left);
        }
        self.arc(from, to);
    }

    fn top_level(&mut self) {
        let (PlanAnalysis { plan, flow, .. }, layout, instance) = (self.analysis(), self.layout, self.instance);
        let reached = |id| layout.step(instance, id, Stage::Reached);
        let start = |node| flow.step(node).map_or(layout.exit(instance), reached);
        // `finally` runs after a refusal too.
        for first in flow.entry().map(start).into_iter().chain(plan.finally.map(reached)) {
            self.arc(layout.entry(instance), first);
        }
        for (node, &id) in plan.body.iter().enumerate() {
            let mut from = self.at(id, Stage::Left);
            for link in flow.links_from(node) {
                match link.by {
                    LinkKind::Edge(edge) => match &plan.edges()[edge].when {
                        Some(when) => {
                            let [taken, passed] = self.test(from, when, Moment::Edge(edge));
                            self.arc(taken, start(link.to));
                            from = passed;
                        }
                        None => self.arc(from, start(link.to)),
                    },
                    LinkKind::Order => self.arc(from, start(link.to)),
                    LinkKind::Jump { .. } => {}
                }
            }
        }
    }

    fn step(&mut self, id: StepId) {
        let analysis = self.analysis();
        let (plan, step) = (analysis.plan, &analysis.plan[id]);
        let [reached, running, finished, left] =
            [Stage::Reached, Stage::Running, Stage::Finished, Stage::Left].map(|stage| self.at(id, stage));
        match &step.guard {
            Some(guard) => self.branch(reached, guard, Moment::Start(id), [running, left]),
            None => self.arc(reached, running),
        }
        // An `optional` block can fail before any of its steps. `optional` does not catch a refusal.
        if step.optional && step.kind.as_ask().is_none() {
            self.arc(running, left);
        }
        match &step.kind {
            StepKind::Stop(_) => {}
            StepKind::Ask(ask) => self.question(id, ask),
            StepKind::Break(condition) => {
                let after_loop = self.at(plan.enclosing_loop(id).unwrap_or(id), Stage::Left);
                self.branch(running, condition, Moment::Start(id), [after_loop, left]);
            }
            StepKind::Loop(block) => {
                self.sequence(running, &block.body, finished);
                match &block.until {
                    Some(until) => self.branch(finished, until, Moment::Finish(id), [left, running]),
                    None => self.arc(finished, running),
                }
                if analysis.on_exhausted(block) == OnExhausted::Continue || !plan.can_exit_early(block) {
                    self.arc(if block.max == 0 { running } else { finished }, left);
                }
            }
            StepKind::Conditional(block) => {
                let [matched, other] = self.test(running, &block.condition, Moment::Start(id));
                let branches = analysis.references.branches.get(&id);
                self.sequence(matched, branches.map_or(&[], |branches| &branches.on_match), finished);
                self.sequence(other, branches.map_or(&[], |branches| &branches.on_no_match), finished);
                self.arc(finished, left);
            }
            StepKind::Sequence(steps) => {
                self.sequence(running, steps, finished);
                self.arc(finished, left);
            }
            StepKind::Each(each) => {
                self.sequence(running, &each.body, finished);
                self.arcs.extend([(finished, left), (running, left)]);
            }
            StepKind::Parallel(_) | StepKind::UntilQuiet(_) | StepKind::Hole(_) => {
                step.kind.steps().iter().for_each(|&member| self.sequence(running, &[member], finished));
                self.arcs.extend([(running, finished), (finished, left)]);
            }
            StepKind::Use(_) => match self.instances[self.instance].callees.get(&id) {
                Some(&used) => self.arcs.extend([(running, self.layout.entry(used)), (self.layout.exit(used), left)]),
                None => self.arc(running, left),
            },
            StepKind::Call(_)
            | StepKind::Command(_)
            | StepKind::Pick(_)
            | StepKind::Value(_)
            | StepKind::Wait(_)
            | StepKind::Write(_) => self.arc(running, left),
        }
    }

    fn question(&mut self, id: StepId, ask: &Ask) {
        let continues = |answer: Answer| matches!(answer.effect(ask), Some(AnswerEffect::Next));
        let jumps = |answer: Answer| matches!(answer.effect(ask), Some(AnswerEffect::Jump(_)));
        let ending = Answers::matching(ask, |answer| !continues(answer) && !jumps(answer));
        let answered = self.checkpoint(self.at(id, Stage::Running), id, ending);
        self.checkpoints.entry((self.instance, id)).or_default().answered = answered;
        let next = self.checkpoint(answered, id, Answers::matching(ask, jumps));
        if self.analysis().flow.exits(id).continues {
            self.arc(next, self.at(id, Stage::Left));
        }
        for action in (0..ask.actions.len()).map(Some).chain([None]) {
            if let Some(target) = self.analysis().references.jumps.get(&(id, action)).and_then(|jump| jump.to) {
                let chosen = action.map_or(Answer::TimedOut, Answer::Action);
                let jumping = self.checkpoint(answered, id, Answers::matching(ask, |answer| answer != chosen));
                self.arc(jumping, self.at(target, Stage::Reached));
            }
        }
    }
}
