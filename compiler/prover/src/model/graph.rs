//! The control-flow graph of a program, with every way in which an instruction can end.
//!
//! Children share nothing that changes, so running them one after another gives every result that any schedule does.
//! A lane of copies or items becomes a loop. A goal in one child does not depend on the others, so a child can also be
//! left unfinished, after which the fork cannot be joined.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planc_vm::{CauseKind, Expr, Fork, Instruction, Operand, Pc, Program, Spread};

use super::fibers::{FiberId, Fibers};
use super::transition::{FinallyStep, ForkStep, PlanEnding, Transition};
use crate::flag::Flags;
use crate::{ChildEnding, RequestEnding};

/// A node of the graph. The first points are the instructions, and the others belong to forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(pub u32);

impl From<Pc> for Point {
    fn from(pc: Pc) -> Self {
        Self(pc.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EdgeId(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: Point,
    pub to: Point,
    /// The instruction that the transition belongs to, and its fiber.
    pub pc: Pc,
    pub fiber: FiberId,
    pub transition: Transition,
    /// How much longer and less plausible the transition makes a run.
    pub cost: u64,
}

/// The points of a lane, in the order in which they are numbered.
#[derive(Clone, Copy)]
enum LanePoint {
    /// Only the first lane uses this point. Each other lane begins where the one before it is closed.
    Opened,
    BeforeTry,
    Returned,
    Failed,
    /// Only the first lane uses this point, which its whole fork reaches if it is unfinished when a `finally` begins.
    Interrupted,
    Closed,
}

const LANE_POINTS: u32 = LanePoint::Closed as u32 + 1;

/// The cost of a call, a command or a question. An operation of planc's own, and each child, costs 1.
const REQUEST_COST: u64 = 8;
/// The cost of a transition whose condition the model does not know, so that the machine may not confirm it.
const DOUBTFUL_COST: u64 = 1 << 12;
const RESUME_COST: u64 = 1 << 24;

pub(crate) struct Graph<'a> {
    pub program: &'a Program,
    pub fibers: Fibers,
    pub flags: Flags,
    /// The edges, sorted by their source.
    edges: Vec<Edge>,
    /// The edges again, sorted by their target.
    incoming: Vec<EdgeId>,
    /// Where the edges of each point begin in the two lists.
    offsets: Vec<[u32; 2]>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program) -> Option<Self> {
        let fibers = Fibers::new(program)?;
        let mut graph = Self {
            program,
            fibers,
            flags: Flags::default(),
            edges: Vec::new(),
            incoming: Vec::new(),
            offsets: Vec::new(),
        };
        let (from, pc) = (graph.start(), Pc(0));
        graph.edges.push(Edge {
            from,
            to: pc.into(),
            pc,
            fiber: FiberId::ROOT,
            transition: Transition::Start,
            cost: 0,
        });
        for pc in (0..program.code.len() as u32).map(Pc) {
            if let Some(fiber) = graph.fibers.owner(pc) {
                graph.add_instruction(pc, fiber);
                graph.add_finally(pc, fiber);
                graph.add_abandonment(pc, fiber);
            }
        }
        graph.edges.sort_by_key(|edge| edge.from);
        let mut incoming: Vec<_> = (0..graph.edges.len() as u32).map(EdgeId).collect();
        incoming.sort_by_key(|&id| graph[id].to);
        let mut offsets = vec![[0; 2]; graph.points() + 1];
        for edge in &graph.edges {
            offsets[edge.from.0 as usize + 1][0] += 1;
            offsets[edge.to.0 as usize + 1][1] += 1;
        }
        for point in 1..offsets.len() {
            offsets[point] = [0, 1].map(|list| offsets[point][list] + offsets[point - 1][list]);
        }
        Some(Self { incoming, offsets, ..graph })
    }

    /// Returns the point before the run has begun. The root fiber has no lane, so this takes one of its numbers.
    pub fn start(&self) -> Point {
        self.lane_point(FiberId::ROOT, LanePoint::Opened)
    }

    pub fn points(&self) -> usize {
        self.program.code.len() + self.fibers.len() * LANE_POINTS as usize
    }

    fn lane_point(&self, fiber: FiberId, point: LanePoint) -> Point {
        Point(self.program.code.len() as u32 + fiber.0 * LANE_POINTS + point as u32)
    }

    /// Returns where a fiber continues after a failure that a plan can handle.
    fn on_failure(&self, fiber: FiberId, handler: Option<Pc>) -> Point {
        handler.map_or_else(|| self.end_of(fiber, LanePoint::Failed), Point::from)
    }

    /// Returns where a fiber continues once it has returned or failed. A `finally` lends two of its points for that.
    fn end_of(&self, fiber: FiberId, end: LanePoint) -> Point {
        match (self.fibers[fiber].finally, end) {
            (Some((finally, _)), LanePoint::Returned) => self.lane_point(finally, LanePoint::Opened),
            (Some((finally, _)), _) => self.lane_point(finally, LanePoint::Closed),
            (None, _) => self.lane_point(fiber, end),
        }
    }

    fn can_raise_error(&self, instruction: &Instruction) -> bool {
        let mut can_fail = false;
        instruction.for_each_operand(|operand| {
            if let Operand::Expr(id) = operand {
                can_fail |= !matches!(self.program.exprs[id.index()], Expr::Constant(_) | Expr::Load(_) | Expr::Try(_));
            }
        });
        can_fail
    }

    /// The next child starts once this one waits or has ended, unless it has stopped the run.
    fn add_abandonment(&mut self, child_at: Pc, child: FiberId) {
        let Some((pc, lane)) = self.fibers[child].origin else { return };
        let (Instruction::Fork(fork), Some(fiber)) = (&self.program.code[pc.index()], self.fibers.owner(pc)) else {
            return;
        };
        let is_single = is_single(&fork.lanes[lane].spread);
        let instruction = &self.program.code[child_at.index()];
        let is_interruptible = self.fibers[fiber].finally.is_some();
        let (needs_error, cost) = match instruction {
            _ if is_single && lane + 1 == fork.lanes.len() && !is_interruptible => return,
            _ if instruction.awaits().is_some() && fork.width != Some(1) => (false, 0),
            Instruction::Fork(_)
            | Instruction::Fail { kind: CauseKind::Error | CauseKind::Unavailable | CauseKind::Statement, .. } => {
                (false, DOUBTFUL_COST)
            }
            Instruction::Stop { .. } | Instruction::Fail { kind: CauseKind::Stop, .. } if is_interruptible => {
                (false, DOUBTFUL_COST)
            }
            _ if is_interruptible && instruction.awaits().is_some() => (false, DOUBTFUL_COST),
            _ if self.can_raise_error(instruction) => (true, DOUBTFUL_COST),
            _ => return,
        };
        let to = if is_single { self.lane_point(child, LanePoint::Closed) } else { self.lane_head(pc, lane) };
        let transition = Transition::Fork(ForkStep::Abandon { lane, child_at, needs_error });
        self.edges.push(Edge { from: child_at.into(), to, pc, fiber, transition, cost });
    }

    /// Returns the point at which a lane starts each of its children.
    fn lane_head(&self, fork: Pc, lane: usize) -> Point {
        let point = if lane == 0 { LanePoint::Opened } else { LanePoint::Closed };
        self.lane_point(self.fibers.child(fork, lane.saturating_sub(1)), point)
    }

    fn add_finally(&mut self, pc: Pc, fiber: FiberId) {
        let Some((finally, _)) = self.fibers[fiber].finally else { return };
        let Some((registration, _)) = self.fibers[finally].origin else { return };
        let Instruction::Finally { entry, .. } = self.program.code[registration.index()] else { return };
        let begin = |from, ending, cost| (from, Point::from(entry), FinallyStep::Begin(ending), cost);
        let (instruction, mut edges) = (&self.program.code[pc.index()], Vec::new());
        match instruction {
            Instruction::Finally { .. } => {
                let ends = [LanePoint::Returned, LanePoint::Failed];
                let [returned, failed] = ends.map(|end| self.lane_point(fiber, end));
                let [plan_returned, plan_failed] = ends.map(|end| self.end_of(fiber, end));
                let [own_returned, own_failed] = ends.map(|end| self.lane_point(finally, end));
                edges.extend([
                    begin(plan_returned, PlanEnding::Returned, 0),
                    begin(plan_failed, PlanEnding::Failed, 0),
                    (own_returned, returned, FinallyStep::End { plan_returned: true, fails: false }, 0),
                    (own_returned, failed, FinallyStep::End { plan_returned: false, fails: false }, 0),
                    (own_failed, failed, FinallyStep::End { plan_returned: true, fails: true }, 0),
                    (plan_failed, failed, FinallyStep::Bypass, DOUBTFUL_COST),
                ]);
            }
            Instruction::Fail { kind: CauseKind::Step | CauseKind::Bound, .. } => {}
            Instruction::Fail { .. } | Instruction::Stop { .. } => edges.push(begin(pc.into(), PlanEnding::Aborted, 0)),
            Instruction::Fork(fork) => {
                let interrupted = self.lane_point(self.fibers.child(pc, 0), LanePoint::Interrupted);
                edges.push(begin(interrupted, PlanEnding::Aborted, DOUBTFUL_COST));
                edges.push(begin(interrupted, PlanEnding::Halted, 2 * DOUBTFUL_COST));
                // Items that are neither a list nor a number, and an id that cannot be computed, are errors too.
                if fork.lanes.iter().any(|lane| matches!(lane.spread, Spread::Items { .. })) {
                    edges.push(begin(pc.into(), PlanEnding::Error, DOUBTFUL_COST));
                }
            }
            _ => {}
        }
        // A fork waits before it has children only if they would start too many agents.
        let starts_nothing =
            matches!(instruction, Instruction::Fork(fork) if fork.lanes.iter().all(|lane| lane.starts == 0));
        if instruction.awaits().is_some() && !starts_nothing {
            edges.push(begin(pc.into(), PlanEnding::Halted, 2 * DOUBTFUL_COST));
        }
        if self.can_raise_error(instruction) && !matches!(instruction, Instruction::Fork(_)) {
            edges.push(begin(pc.into(), PlanEnding::Error, DOUBTFUL_COST));
        }
        let edge = |(from, to, step, cost)| Edge { from, to, pc, fiber, transition: Transition::Finally(step), cost };
        self.edges.extend(edges.into_iter().map(edge));
    }

    fn add_instruction(&mut self, pc: Pc, fiber: FiberId) {
        let (instruction, next) = (&self.program.code[pc.index()], Point(pc.0 + 1));
        let request = |handler, cost| {
            let failure = (self.on_failure(fiber, handler), Transition::Request(RequestEnding::Failed), cost + 2);
            vec![(next, Transition::Request(RequestEnding::Completed), cost), failure]
        };
        let edges = match instruction {
            Instruction::Enter { .. }
            | Instruction::Set { .. }
            | Instruction::Declare { .. }
            | Instruction::Note { .. } => {
                vec![(next, Transition::Execute, 0)]
            }
            Instruction::Watch { .. } | Instruction::Errors { .. } | Instruction::Finally { .. } => {
                vec![(next, Transition::Execute, 0)]
            }
            Instruction::Skip { to } => {
                vec![
                    (next, Transition::Decide { jumps: false }, 0),
                    ((*to).into(), Transition::Decide { jumps: true }, DOUBTFUL_COST),
                ]
            }
            Instruction::Jump { to } => vec![((*to).into(), Transition::Execute, 0)],
            Instruction::Branch { to, .. } | Instruction::Count { on_limit: to, .. } => {
                vec![
                    (next, Transition::Decide { jumps: false }, 0),
                    ((*to).into(), Transition::Decide { jumps: true }, 0),
                ]
            }
            Instruction::Call(site) => {
                let mut edges = request(site.on_failure, REQUEST_COST);
                if site.settings.schema.is_some() {
                    let to = self.on_failure(fiber, site.on_invalid.or(site.on_failure));
                    edges.push((to, Transition::Request(RequestEnding::Invalid), REQUEST_COST + 3));
                }
                edges
            }
            Instruction::Command(site) => request(site.on_failure, REQUEST_COST),
            Instruction::Worktree { on_failure, .. } | Instruction::Write { on_failure, .. } => {
                let mut edges = request(*on_failure, 1);
                edges[1].2 = 2 * REQUEST_COST;
                edges
            }
            Instruction::Ask(_) | Instruction::Facts { .. } | Instruction::Save { .. } => {
                let mut edges =
                    request(None, if matches!(instruction, Instruction::Ask(_)) { REQUEST_COST } else { 1 });
                edges[1].2 = DOUBTFUL_COST;
                edges
            }
            Instruction::Rows { .. } | Instruction::Wait { .. } => {
                vec![(next, Transition::Request(RequestEnding::Completed), 0)]
            }
            Instruction::Fork(fork) => return self.add_fork(pc, fiber, fork),
            Instruction::Return { .. } => vec![(self.end_of(fiber, LanePoint::Returned), Transition::Execute, 0)],
            Instruction::Fail { kind, resume_at, .. } => {
                let resume = (Point::from(*resume_at), Transition::Resume, RESUME_COST);
                match kind {
                    CauseKind::Step | CauseKind::Bound => {
                        vec![(self.on_failure(fiber, None), Transition::Execute, 0), resume]
                    }
                    CauseKind::Error | CauseKind::Unavailable | CauseKind::Statement => vec![resume],
                    CauseKind::Stop => Vec::new(),
                }
            }
            Instruction::Stop { .. } => Vec::new(),
        };
        let edge = |(to, transition, cost)| Edge { from: pc.into(), to, pc, fiber, transition, cost };
        self.edges.extend(edges.into_iter().map(edge));
    }

    fn add_fork(&mut self, pc: Pc, fiber: FiberId, fork: &Fork) {
        let (mut edges, failed) = (Vec::new(), self.on_failure(fiber, fork.on_failure));
        let lane_point = |lane, point| self.lane_point(self.fibers.child(pc, lane), point);
        if fork.min_successes.is_some() || fork.items.order.is_some() {
            edges.push((
                pc.into(),
                failed,
                ForkStep::Refuse,
                if fork.items.order.is_some() { DOUBTFUL_COST } else { 0 },
            ));
        }
        let mut head = self.lane_head(pc, 0);
        edges.push((pc.into(), head, ForkStep::Open, 0));
        for (index, lane) in fork.lanes.iter().enumerate() {
            let [before_try, returned, has_failed, closed] =
                [LanePoint::BeforeTry, LanePoint::Returned, LanePoint::Failed, LanePoint::Closed]
                    .map(|it| lane_point(index, it));
            let after_child = if is_single(&lane.spread) { closed } else { head };
            // Children with dependencies start in another order, and a `finally` delays the end of its plan. The
            // plan's own `finally` can begin before a child has started.
            let has_finally = [fiber, self.fibers.child(pc, index)].iter().any(|&id| self.fibers[id].finally.is_some());
            if fork.items.order.is_some() || has_finally {
                edges.push((head, after_child, ForkStep::Omit(index, ChildEnding::Free), DOUBTFUL_COST));
            }
            edges.extend([
                (head, before_try, ForkStep::Next(index), 0),
                (before_try, lane.entry.into(), ForkStep::Launch(index), 1),
                (returned, after_child, ForkStep::Collect(index, ChildEnding::Returned), 0),
                (has_failed, after_child, ForkStep::Collect(index, ChildEnding::Failed), 0),
            ]);
            if fork.items.order.is_some() || fork.items.fail_fast {
                edges.push((head, after_child, ForkStep::Omit(index, ChildEnding::Failed), DOUBTFUL_COST));
            }
            if let Some(retries) = fork.items.retries {
                edges.push((has_failed, retries.discard.into(), ForkStep::Discard(index), 0));
                edges.push((returned, before_try, ForkStep::Collect(index, ChildEnding::Retried), 0));
                edges.push((has_failed, before_try, ForkStep::Collect(index, ChildEnding::Retried), DOUBTFUL_COST));
            }
            if !is_single(&lane.spread) {
                edges.push((head, closed, ForkStep::Close(index), 0));
            }
            head = closed;
        }
        if self.fibers[fiber].finally.is_some() {
            edges.push((head, lane_point(0, LanePoint::Interrupted), ForkStep::Interrupt, 0));
        }
        edges.extend([
            (head, Point(pc.0 + 1), ForkStep::Join { fails: false }, 0),
            (head, failed, ForkStep::Join { fails: true }, 0),
        ]);
        let edge = |(from, to, step, cost)| Edge { from, to, pc, fiber, transition: Transition::Fork(step), cost };
        self.edges.extend(edges.into_iter().map(edge));
    }

    pub fn outgoing(&self, point: Point) -> &[Edge] {
        let [start, end] = [0, 1].map(|next| self.offsets[point.0 as usize + next][0] as usize);
        &self.edges[start..end]
    }

    pub fn incoming(&self, point: Point) -> &[EdgeId] {
        let [start, end] = [0, 1].map(|next| self.offsets[point.0 as usize + next][1] as usize);
        &self.incoming[start..end]
    }

    /// Returns the position of each point in a postorder from the start. Points that cannot be reached have none.
    pub fn postorder(&self) -> Vec<Option<u32>> {
        let mut positions = vec![None; self.points()];
        let (mut stack, mut count) = (vec![(self.start(), 0)], 0);
        while let Some((point, next)) = stack.pop() {
            let Some(edge) = self.outgoing(point).get(next) else {
                positions[point.0 as usize] = Some(count);
                count += 1;
                continue;
            };
            stack.push((point, next + 1));
            if positions[edge.to.0 as usize].is_none() {
                positions[edge.to.0 as usize] = Some(0);
                stack.push((edge.to, 0));
            }
        }
        positions
    }

    /// Returns the least cost from the start to each point if no transition had a condition, by Dijkstra's algorithm.
    pub fn distances(&self) -> Vec<u64> {
        let mut distances = vec![u64::MAX; self.points()];
        let mut queue = BinaryHeap::from([Reverse((0, self.start()))]);
        while let Some(Reverse((distance, point))) = queue.pop() {
            if distance < distances[point.0 as usize] {
                distances[point.0 as usize] = distance;
                queue.extend(self.outgoing(point).iter().map(|edge| Reverse((distance + edge.cost, edge.to))));
            }
        }
        distances
    }
}

pub(super) fn is_single(spread: &Spread) -> bool {
    match spread {
        Spread::One | Spread::Transparent => true,
        Spread::Copies { .. } | Spread::Items { .. } => false,
    }
}

impl std::ops::Index<EdgeId> for Graph<'_> {
    type Output = Edge;

    fn index(&self, id: EdgeId) -> &Edge {
        &self.edges[id.0 as usize]
    }
}
