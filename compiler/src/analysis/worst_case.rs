//! Computes an upper bound on the number of agent calls that a plan can make.

use std::fmt;

use super::compilation::Analysis;
use super::flow::{Flow, LinkKind, Node};
use super::plan::PlanAnalysis;
use super::plans::Plans;
use super::types::Types;
use crate::Map;
use crate::display::phrase::{self, Written};
use crate::ir::{Call, ItemSource, MAX_JUMPS, MAX_REMINDERS, MAX_REPAIRS, PlanId, StepId, StepKind};

/// The number of links that the search for a graph's most expensive route may follow. Larger graphs get a looser bound.
const SEARCH_LIMIT: u64 = 1_000_000;

/// An upper bound on a run's agent calls, including retries, repairs and reminders. Its arithmetic saturates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorstCase {
    total: Calls,
    /// The lists of unknown length. A list comes after the lists that are nested in its items.
    lists: Vec<UnboundedList>,
}

/// A list whose length only a run can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnboundedList {
    pub plan: PlanId,
    /// The block that has an item for each element.
    pub block: StepId,
    /// The length as the formula shows it, such as `len(files)`.
    pub length: String,
    per_item: Calls,
}

/// A linear expression: a constant number of calls, plus a multiple of the calls for each list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Calls {
    fixed: u64,
    lists: Map<usize, u64>,
}

impl Calls {
    fn fixed(fixed: u64) -> Self {
        Self { fixed, lists: Map::default() }
    }

    fn add(&mut self, other: &Self, times: u64) {
        self.fixed = self.fixed.saturating_add(other.fixed.saturating_mul(times));
        for (&list, &rounds) in other.lists.iter().filter(|_| times > 0) {
            let sum = self.lists.entry(list).or_default();
            *sum = sum.saturating_add(rounds.saturating_mul(times));
        }
    }

    fn times(&self, times: u64) -> Self {
        let mut product = Self::default();
        product.add(self, times);
        product
    }

    fn value(&self, lists: &[u64]) -> u64 {
        self.lists.iter().fold(self.fixed, |sum, (&list, &times)| sum.saturating_add(lists[list].saturating_mul(times)))
    }
}

impl WorstCase {
    /// Computes the bound for the root plan, including the plans that it uses.
    pub fn of(plans: &Plans) -> Self {
        let analysis = plans.analysis();
        let mut count =
            Counter { analysis, types: analysis.types(), known: vec![None; plans.len()], lists: Vec::new() };
        let total = if plans.is_empty() { Calls::default() } else { count.plan(PlanId::ROOT) };
        Self { total, lists: count.lists }
    }

    /// Returns the bound, unless it depends on the length of a list.
    pub fn fixed(&self) -> Option<u64> {
        self.total.lists.is_empty().then_some(self.total.fixed)
    }

    pub fn lists(&self) -> &[UnboundedList] {
        &self.lists
    }

    /// Returns the bound for a run in which no list is ever longer than `length` says.
    pub fn calls(&self, length: impl Fn(&UnboundedList) -> u64) -> u64 {
        let mut values = Vec::with_capacity(self.lists.len());
        for list in &self.lists {
            values.push(length(list).saturating_mul(list.per_item.value(&values)));
        }
        self.total.value(&values)
    }

    /// `budget` is the number of lists that may still be shown, because nested plans can make a formula of any size.
    fn formula(&self, calls: &Calls, budget: &mut usize) -> String {
        let mut terms = Vec::new();
        if calls.fixed > 0 || calls.lists.is_empty() {
            terms.push(phrase::number(calls.fixed));
        }
        for (&list, &times) in &calls.lists {
            let Some(left) = budget.checked_sub(1) else { return [terms, vec!["…".into()]].concat().join(" + ") };
            *budget = left;
            let UnboundedList { length, per_item, .. } = &self.lists[list];
            let each = per_item.times(times);
            terms.push(match (each.fixed, each.lists.len()) {
                (1, 0) => length.clone(),
                (_, 0) | (0, 1) => format!("{} × {length}", self.formula(&each, budget)),
                _ => format!("({}) × {length}", self.formula(&each, budget)),
            });
        }
        terms.join(" + ")
    }
}

/// Shows a number, or a formula such as `3 + 9 × len(files)`.
impl fmt::Display for WorstCase {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.formula(&self.total, &mut 12))
    }
}

/// Returns the largest number of turns in one visit of a call, over all of its voters.
fn max_turns(call: &Call) -> u64 {
    let turns =
        call.todo.as_ref().map_or(1, |_| 1 + MAX_REMINDERS) * call.schema.as_ref().map_or(1, |_| 1 + MAX_REPAIRS);
    ((u64::from(call.retries) + 1) * turns).saturating_mul(call.voters())
}

struct Counter<'a> {
    analysis: &'a Analysis<'a>,
    types: Types<'a>,
    /// The bound of each plan that has been counted.
    known: Vec<Option<Calls>>,
    lists: Vec<UnboundedList>,
}

impl Counter<'_> {
    fn plan(&mut self, id: PlanId) -> Calls {
        if let Some(calls) = &self.known[id.index()] {
            return calls.clone();
        }
        let PlanAnalysis { plan, flow, .. } = &self.analysis[id];
        let nodes: Vec<Calls> = plan.body.iter().map(|&step| self.step(id, step)).collect();
        let weights: Vec<u64> = nodes.iter().map(|calls| calls.fixed).chain([0]).collect();
        let transitions = plan.graph.as_ref().map(|graph| graph.max_transitions.map_or(u64::MAX, |most| most.value));
        let mut total = Calls::default();
        for (node, calls) in nodes.iter().enumerate().filter(|(_, calls)| !calls.lists.is_empty()) {
            total.add(calls, max_visits(flow, node, transitions));
        }
        total.fixed = match transitions {
            Some(transitions) => max_weight_walk(flow, &weights, transitions),
            None => max_weight_with_jumps(flow, &weights),
        };
        if let Some(finally) = plan.finally {
            total.add(&self.step(id, finally), 1);
        }
        self.known[id.index()].insert(total).clone()
    }

    fn step(&mut self, plan: PlanId, id: StepId) -> Calls {
        let PlanAnalysis { plan: ir, flow, .. } = &self.analysis[plan];
        let step = &ir[id];
        let mut inner = Calls::default();
        let mut by_branch = [0u64; 2];
        for &member in step.kind.steps().iter().filter(|&&member| flow.branches(member).any()) {
            let (calls, branches) = (self.step(plan, member), flow.branches(member));
            inner.add(&calls, 1);
            for (sum, chosen) in by_branch.iter_mut().zip([branches.on_match, branches.on_no_match]) {
                *sum = sum.saturating_add(calls.fixed * u64::from(chosen));
            }
        }
        let once = match &step.kind {
            StepKind::Call(call) => Calls::fixed(max_turns(call)),
            StepKind::Use(used) => used.plan.map(|used| self.plan(used)).unwrap_or_default(),
            StepKind::Loop(block) => inner.times(block.max),
            StepKind::UntilQuiet(block) => inner.times(block.max_rounds),
            StepKind::Conditional(_) => Calls { fixed: by_branch[0].max(by_branch[1]), ..inner },
            StepKind::Each(each) => self.items(plan, id, &each.over, inner.times(u64::from(each.items.retries) + 1)),
            StepKind::Sequence(_) | StepKind::Parallel(_) | StepKind::Hole(_) => inner,
            StepKind::Command(_)
            | StepKind::Ask(_)
            | StepKind::Pick(_)
            | StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Stop(_) => Calls::default(),
        };
        once.times(step.copy_count())
    }

    fn items(&mut self, plan: PlanId, block: StepId, over: &ItemSource, per_item: Calls) -> Calls {
        let length = match (self.types.max_items(plan, block, over), over) {
            (None, ItemSource::List(list)) if per_item != Calls::default() => format!("len({})", Written(list)),
            (None, ItemSource::Matches { source, .. }) => format!("matches({})", source.value),
            (length, _) => return per_item.times(length.unwrap_or(0)),
        };
        self.lists.push(UnboundedList { plan, block, length, per_item });
        Calls { fixed: 0, lists: Map::from_iter([(self.lists.len() - 1, 1)]) }
    }
}

/// Returns an upper bound on how often a node runs.
fn max_visits(flow: &Flow<'_>, node: Node, transitions: Option<u64>) -> u64 {
    let Some(distance) = flow.distance(node) else { return 0 };
    match transitions.map(|most| most.saturating_sub(distance as u64)) {
        _ if !flow.is_in_cycle(node) => 1,
        None => MAX_JUMPS + 1,
        Some(left) if flow.links_from(node).any(|link| link.to == node) => left,
        Some(left) => left.div_ceil(2),
    }
}

/// Returns the greatest weight of a route through steps in order, with as many jumps as a run allows.
fn max_weight_with_jumps(flow: &Flow<'_>, weights: &[u64]) -> u64 {
    let jumps = flow.links().iter().any(|link| matches!(link.by, LinkKind::Jump { .. }));
    // These hold the greatest weight from each node, with one jump fewer and with the current number of jumps.
    let (mut fewer, mut from_node) = (vec![0; weights.len()], vec![0; weights.len()]);
    for _ in 0..=if jumps { MAX_JUMPS } else { 0 } {
        std::mem::swap(&mut fewer, &mut from_node);
        for node in (0..flow.end()).rev() {
            let next = flow
                .links_from(node)
                .map(|link| if let LinkKind::Order = link.by { from_node[link.to] } else { fewer[link.to] });
            from_node[node] = weights[node].saturating_add(next.max().unwrap_or(0));
        }
    }
    from_node[0]
}

/// Returns the greatest weight of a route through at most `transitions` nodes.
fn max_weight_walk(flow: &Flow<'_>, weights: &[u64], transitions: u64) -> u64 {
    let Some(entry) = flow.entry() else { return 0 };
    if transitions.saturating_mul((flow.links().len() + weights.len()) as u64) > SEARCH_LIMIT {
        return bound_by_components(flow, weights, transitions, entry);
    }
    let mut from_node = vec![0; weights.len()];
    for _ in 0..transitions {
        let next = |node| flow.links_from(node).map(|link| from_node[link.to]).max().unwrap_or(0);
        from_node = weights.iter().enumerate().map(|(node, weight)| weight.saturating_add(next(node))).collect();
    }
    from_node[entry]
}

/// Returns a looser bound. A node outside every cycle runs at most once, and every transition may go to the most
/// expensive node that is in a cycle.
fn bound_by_components(flow: &Flow<'_>, weights: &[u64], transitions: u64, entry: Node) -> u64 {
    let mut nodes: Vec<Node> = (0..flow.end()).filter(|&node| flow.is_reachable(node)).collect();
    nodes.sort_by_key(|&node| std::cmp::Reverse(flow.component(node)));
    let mut from_node = vec![0u64; weights.len()];
    for &node in &nodes {
        let next = flow.links_from(node).map(|link| from_node[flow.component(link.to)]).max().unwrap_or(0);
        let own = if flow.is_in_cycle(node) { 0 } else { weights[node] };
        from_node[flow.component(node)] = from_node[flow.component(node)].max(own.saturating_add(next));
    }
    let every_time = |cyclic_only: bool| {
        let repeated = nodes.iter().filter(|&&node| !cyclic_only || flow.is_in_cycle(node));
        repeated.map(|&node| weights[node]).max().unwrap_or(0).saturating_mul(transitions)
    };
    from_node[flow.component(entry)].saturating_add(every_time(true)).min(every_time(false))
}
