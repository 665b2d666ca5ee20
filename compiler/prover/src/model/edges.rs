//! The points and the edges of the control-flow graph, with every way in which an instruction can end.
//!
//! Children share nothing that changes, so running them one after another gives every result that any schedule does.
//! A lane of copies or items becomes a loop. A goal in one child does not depend on the others, so a child can also be
//! left unfinished, after which the fork cannot be joined.

use planc_vm::{CauseKind, Expr, Fork, Instruction, Operand, Pc, Program, Spread};

use super::fibers::{FiberId, Fibers, is_single};
use super::transition::{FinallyStep, ForkStep, PlanEnding, Transition};
use crate::{ChildEnding, RequestEnding};

/// A node of the graph. The first points are the instructions, and the others belong to forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(pub u32);

impl From<Pc> for Point {
    fn from(pc: Pc) -> Self {
        Self(pc.0)
    }
}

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

/// Returns the point before the run has begun. The root fiber has no lane, so this takes the first of its numbers.
pub(super) fn start_point(program: &Program) -> Point {
    Point(program.code.len() as u32)
}

pub(super) fn point_count(program: &Program, fibers: &Fibers) -> usize {
    program.code.len() + fibers.len() * LANE_POINTS as usize
}

pub(super) fn edges(program: &Program, fibers: &Fibers) -> Vec<Edge> {
    let (from, pc) = (start_point(program), Pc(0));
    let start = Edge { from, to: pc.into(), pc, fiber: FiberId::ROOT, transition: Transition::Start, cost: 0 };
    let mut list = EdgeList { program, fibers, edges: vec![start] };
    for pc in (0..program.code.len() as u32).map(Pc) {
        if let Some(fiber) = fibers.owner(pc) {
            list.add_instruction(pc, fiber);
            list.add_finally(pc, fiber);
            list.add_abandonment(pc, fiber);
        }
    }
    list.edges
}

struct EdgeList<'a> {
    program: &'a Program,
    fibers: &'a Fibers,
    edges: Vec<Edge>,
}

impl EdgeList<'_> {
    fn lane_point(&self, fiber: FiberId, point: LanePoint) -> Point {
        Point(self.program.code.len() as u32 + fiber.0 * LANE_POINTS + point as u32)
    }

    /// Returns where a fiber continues after a failure that a plan can handle.
    fn on_failure(&self, fiber: FiberId, handler: Option<Pc>) -> Point {
        handler.map_or_else(|| self.end_of(fiber, LanePoint::Failed), Point::from)
    }

    /// Returns where a fiber continues once it has returned or failed. A plan with a `finally` must run that first, so
    /// it waits at one of two points that the fiber of the `finally` does not need otherwise.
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

    /// Adds an edge that leaves a child unfinished at this instruction, if the machine can then start the next child or
    /// begin a `finally`. It starts the next child once this one waits or has ended, unless it has stopped the run.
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
        let request = |handler, cost, failure_cost| {
            let failure = (self.on_failure(fiber, handler), Transition::Request(RequestEnding::Failed), failure_cost);
            vec![(next, Transition::Request(RequestEnding::Completed), cost), failure]
        };
        let edges = match instruction {
            Instruction::Enter { .. }
            | Instruction::Set { .. }
            | Instruction::Declare { .. }
            | Instruction::Note { .. }
            | Instruction::Watch { .. }
            | Instruction::Errors { .. }
            | Instruction::Finally { .. } => {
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
                let mut edges = request(site.on_failure, REQUEST_COST, REQUEST_COST + 2);
                if site.settings.schema.is_some() {
                    let to = self.on_failure(fiber, site.on_invalid.or(site.on_failure));
                    edges.push((to, Transition::Request(RequestEnding::Invalid), REQUEST_COST + 3));
                }
                edges
            }
            Instruction::Command(site) => request(site.on_failure, REQUEST_COST, REQUEST_COST + 2),
            Instruction::Worktree { on_failure, .. } | Instruction::Write { on_failure, .. } => {
                request(*on_failure, 1, 2 * REQUEST_COST)
            }
            Instruction::Ask(_) => request(None, REQUEST_COST, DOUBTFUL_COST),
            Instruction::Facts { .. } | Instruction::Save { .. } => request(None, 1, DOUBTFUL_COST),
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
}
