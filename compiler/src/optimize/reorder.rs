//! Starts a read-only step as soon as the steps that it reads have finished, instead of after unrelated steps.

use crate::Map;
use crate::analysis::flow::always_becomes_latest;
use crate::analysis::reads::Moment;
use crate::analysis::{Analysis, PlanAnalysis};
use crate::ir::{LatestReader, Plan, PlanId, Step, StepId};

/// The number of consecutive steps that are reordered together, chosen so that a set of them fits in a `u64`.
const WINDOW: usize = u64::BITS as usize;

/// A series-parallel schedule of steps.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Order {
    Step(StepId),
    Sequential(Vec<Order>),
    Concurrent(Vec<Order>),
}

impl Order {
    pub(super) fn as_written(steps: &[StepId]) -> Self {
        Self::Sequential(steps.iter().copied().map(Self::Step).collect())
    }

    pub fn steps(&self) -> Vec<StepId> {
        match self {
            Self::Step(id) => vec![*id],
            Self::Sequential(parts) | Self::Concurrent(parts) => parts.iter().flat_map(Self::steps).collect(),
        }
    }
}

/// What the pass needs to know across plans. Both fields are indexed by plan.
pub(super) struct Reordering {
    /// Whether the plan, including the plans that it uses, has no side effects.
    is_pure: Vec<bool>,
    /// Whether the run can continue after the plan has failed. Starting steps early in such a plan would make calls
    /// that an unoptimized run never makes, although both runs succeed.
    failure_is_tolerated: Vec<bool>,
}

impl Reordering {
    pub fn new(analysis: &Analysis<'_>) -> Self {
        let mut known = vec![None; analysis.iter().len()];
        let is_pure = analysis.iter().map(|plan| is_pure_plan(analysis, plan.id, &mut known)).collect();
        Self { is_pure, failure_is_tolerated: tolerated_failures(analysis) }
    }

    pub fn order(&self, analysis: &PlanAnalysis<'_>, reasons: &mut Vec<String>) -> Order {
        let plan = analysis.plan;
        // A `finally` would see the steps that had started early beside a failure, and `errors()` needs the failures
        // of each step to be recorded in one piece.
        let observes_order = plan.finally.is_some() || analysis.steps_with_read_errors().next().is_some();
        if analysis.is_routed() || observes_order || self.failure_is_tolerated[analysis.id.index()] {
            return Order::as_written(&plan.body);
        }
        let pinned = self.pinned_nodes(analysis);
        let is_pinned = |id: StepId| pinned[analysis.flow.node(id)];
        let dependencies = dependencies(analysis);
        let runs = plan.body.chunk_by(|&one, &two| is_pinned(one) == is_pinned(two));
        let parts = runs.flat_map(|run| run.chunks(WINDOW)).flat_map(|steps| {
            // The last step of a window provides the most recent value, so it must be one that always does.
            let last = steps.iter().rposition(|&id| !is_pinned(id) && always_becomes_latest(plan, id));
            let (movable, rest) = steps.split_at(last.map_or(0, |last| last + 1));
            [Window::new(analysis, movable, &dependencies).schedule_all(reasons), Order::as_written(rest)]
        });
        Order::Sequential(parts.collect())
    }

    /// Returns, for each top-level step, whether it must stay in its place.
    fn pinned_nodes(&self, analysis: &PlanAnalysis<'_>) -> Vec<bool> {
        let PlanAnalysis { plan, flow, references, .. } = analysis;
        let mut pinned = vec![false; flow.end() + 1];
        let mut pin = |id| pinned[flow.node(id)] = true;
        let mut segments = Map::default();
        for (id, step) in plan.all() {
            if !is_pure_step(step, |used| self.is_pure[used.index()]) || analysis.watched.contains(&id) {
                pin(id);
            }
            // Steps with one name share a value and count their visits together.
            let shares_fiber = step.named || plan.ancestors(id).all(|block| !plan[block].kind.forks());
            let namesake = shares_fiber.then(|| segments.insert(&step.name.value, id)).flatten();
            for other in namesake.into_iter().chain(references.session_owners.get(&id).copied()) {
                pin(id);
                pin(other);
            }
        }
        // Of the other readers, questions are already pinned, and a session only continues on a later visit.
        for (moment, _) in analysis.latest_readers().filter(|&(_, reader)| reader == LatestReader::TextTest) {
            if let Some(id) = moment.step().filter(|&id| !latest_is_in_same_node(analysis, moment, id)) {
                pin(id);
            }
        }
        pinned
    }
}

fn is_pure_plan(analysis: &Analysis<'_>, id: PlanId, known: &mut [Option<bool>]) -> bool {
    if let Some(is_pure) = known[id.index()] {
        return is_pure;
    }
    let plan = analysis[id].plan;
    let is_pure = plan.ensures.is_none()
        && plan.steps.iter().all(|step| is_pure_step(step, |used| is_pure_plan(analysis, used, known)));
    *known[id.index()].insert(is_pure)
}

/// Returns whether a step only produces a value. The steps inside it are not considered.
fn is_pure_step(step: &Step, is_pure_plan: impl FnOnce(PlanId) -> bool) -> bool {
    !step.kind.properties().has_side_effects
        && step.assertion.is_none()
        && step.kind.as_use().is_none_or(|used| used.plan.is_some_and(is_pure_plan))
}

fn tolerated_failures(analysis: &Analysis<'_>) -> Vec<bool> {
    let tolerates = |step: &Step| {
        step.optional
            || step.kind.fan().is_some_and(|fan| fan.min_success.is_some())
            || step.kind.as_each().is_some_and(|each| each.items.retries > 0)
    };
    let mut pending = Vec::new();
    for PlanAnalysis { plan, .. } in analysis.iter() {
        pending
            .extend(used_plans(plan).filter(|&(id, _)| plan.ancestors(id).chain([id]).any(|id| tolerates(&plan[id]))));
    }
    let mut tolerated = vec![false; analysis.iter().len()];
    while let Some((_, used)) = pending.pop() {
        if !std::mem::replace(&mut tolerated[used.index()], true) {
            pending.extend(used_plans(analysis[used].plan));
        }
    }
    tolerated
}

fn used_plans(plan: &Plan) -> impl Iterator<Item = (StepId, PlanId)> {
    plan.all().filter_map(|(id, step)| Some((id, step.kind.as_use()?.plan?)))
}

fn latest_is_in_same_node(PlanAnalysis { flow, .. }: &PlanAnalysis<'_>, moment: Moment, reader: StepId) -> bool {
    let latest = flow.latest(moment);
    !latest.may_be_none
        && !latest.is_incomplete
        && latest.steps.iter().all(|&step| flow.node(step) == flow.node(reader))
}

/// Returns, for each top-level step, the earlier ones that it reads or that read it.
fn dependencies(PlanAnalysis { plan, reads, flow, .. }: &PlanAnalysis<'_>) -> Vec<Vec<usize>> {
    let mut dependencies = vec![Vec::new(); plan.body.len() + 1];
    for (reader, producer) in reads.iter().filter_map(|read| read.moment.step().zip(read.producer())) {
        let (reader, producer) = (flow.node(reader), flow.node(producer));
        if reader != producer {
            dependencies[reader.max(producer)].push(reader.min(producer));
        }
    }
    dependencies
}

/// Consecutive steps that may be reordered. A set of them is a `u64` with one bit for each step.
struct Window<'a> {
    plan: &'a Plan,
    steps: &'a [StepId],
    /// For each step, the set of steps that it must wait for.
    after: Vec<u64>,
}

fn members(set: u64) -> impl Iterator<Item = usize> {
    (0..WINDOW).filter(move |index| set >> index & 1 == 1)
}

fn set_of(indexes: impl Iterator<Item = usize>) -> u64 {
    indexes.fold(0, |set, index| set | 1 << index)
}

impl<'a> Window<'a> {
    fn new(analysis: &PlanAnalysis<'a>, steps: &'a [StepId], dependencies: &[Vec<usize>]) -> Self {
        let plan = analysis.plan;
        let first = steps.first().map_or(0, |&id| analysis.flow.node(id));
        let after = dependencies[first..first + steps.len()]
            .iter()
            .map(|nodes| set_of(nodes.iter().filter_map(|node| node.checked_sub(first))));
        Self { plan, steps, after: after.collect() }
    }

    fn schedule_all(&self, reasons: &mut Vec<String>) -> Order {
        self.schedule(set_of(0..self.steps.len()), reasons)
    }

    /// Independent groups run concurrently. A connected group is split at its end or its start, and then recursively.
    fn schedule(&self, set: u64, reasons: &mut Vec<String>) -> Order {
        if set.count_ones() <= 1 {
            return Order::Sequential(members(set).map(|index| Order::Step(self.steps[index])).collect());
        }
        let groups = self.groups(set);
        if groups.len() > 1 {
            reasons.push(self.reason(&groups));
            return Order::Concurrent(groups.into_iter().map(|group| self.schedule(group, reasons)).collect());
        }
        let awaited = members(set).fold(0, |awaited, index| awaited | self.after[index]);
        let first = match set & !awaited {
            last if last.count_ones() == 1 => set & !last,
            _ => set_of(members(set).filter(|&index| self.after[index] & set == 0)),
        };
        Order::Sequential(vec![self.schedule(first, reasons), self.schedule(set & !first, reasons)])
    }

    /// Returns the connected components of a set, in source order.
    fn groups(&self, set: u64) -> Vec<u64> {
        let mut groups: Vec<u64> = Vec::new();
        for index in members(set) {
            let connected = groups
                .extract_if(.., |group| *group & self.after[index] != 0)
                .fold(1 << index, |all, group| all | group);
            groups.push(connected);
        }
        groups.sort_by_key(|group| group.trailing_zeros());
        groups
    }

    fn reason(&self, groups: &[u64]) -> String {
        let names = |&group| {
            members(group).map(|index| format!("`{}`", self.plan[self.steps[index]].name.value)).collect::<Vec<_>>()
        };
        let groups: Vec<_> = groups.iter().map(|group| names(group).join(", ")).collect();
        format!("{}: they are read-only and do not depend on each other", groups.join(" beside "))
    }
}
