//! The model of a diagram: nodes and arrows, with a nested graph inside each block.

use crate::analysis::PlanAnalysis;
use crate::analysis::flow::Flow;
use crate::display::phrase::{Written, one_line, shortened};
use crate::display::summary::steps::{link_condition, settings, title, what};
use crate::ir::{Body, Conditional, Plan, StepId, StepKind};

/// The maximum number of characters in a title, and in a line of detail.
const TITLE: usize = 40;
const LINE: usize = 36;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

pub struct Node {
    pub step: Option<StepId>,
    pub shape: Shape,
    pub title: String,
    pub details: Vec<String>,
    pub inside: Option<Graph>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Terminal,
    Reader,
    Writer,
    Command,
    Person,
    Plan,
    Logic,
    Block,
}

impl Shape {
    /// Returns the shape's style class, which is the same in Mermaid and SVG.
    pub fn class(self) -> &'static str {
        match self {
            Self::Terminal => "terminal",
            Self::Reader => "reader",
            Self::Writer => "writer",
            Self::Command => "command",
            Self::Person => "person",
            Self::Plan => "plan",
            Self::Logic => "logic",
            Self::Block => "block",
        }
    }
}

/// An arrow between two nodes of the same graph.
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: Vec<String>,
}

impl Graph {
    /// Builds the graph of a plan. Its nodes are the top-level steps, then the end, the start and any `finally`.
    pub fn of(PlanAnalysis { plan, flow, .. }: &PlanAnalysis<'_>) -> Self {
        let mut graph = Self::unconnected(plan, flow, &plan.body);
        graph.nodes.extend(["end", "start"].map(|word| Node::plain(Shape::Terminal, word, Vec::new())));
        if let Some(entry) = flow.entry() {
            graph.join(flow.end() + 1, entry, "");
        }
        for (tried, link) in (0..flow.end()).flat_map(|node| flow.links_from(node).enumerate()) {
            graph.join(link.from, link.to, &link_condition(plan, link, tried));
        }
        if let Some(finally) = plan.finally {
            graph.nodes.push(Node::of(plan, flow, finally));
            graph.join(flow.end(), flow.end() + 2, "");
        }
        graph
    }

    fn unconnected(plan: &Plan, flow: &Flow<'_>, steps: &[StepId]) -> Self {
        Self { nodes: steps.iter().map(|&id| Node::of(plan, flow, id)).collect(), arrows: Vec::new() }
    }

    fn sequential(plan: &Plan, flow: &Flow<'_>, steps: &[StepId]) -> Self {
        let mut graph = Self::unconnected(plan, flow, steps);
        (1..steps.len())
            .filter(|&next| flow.exits(steps[next - 1]).continues)
            .for_each(|next| graph.join(next - 1, next, ""));
        graph
    }

    fn branching(plan: &Plan, flow: &Flow<'_>, block: &Conditional) -> Self {
        let mut graph = Self::unconnected(plan, flow, &block.body);
        let test = graph.nodes.len();
        graph.nodes.push(Node::plain(Shape::Logic, "if", wrapped(&Written(&block.condition).to_string())));
        // Walk backwards, and keep track of the next step in each branch.
        let (mut yes, mut no) = (None, None);
        for from in (0..test).rev().chain([test]) {
            let branches = block.body.get(from).map(|&id| flow.branches(id));
            let (in_yes, in_no) = branches.map_or((true, true), |branches| (branches.on_match, branches.on_no_match));
            let diverges = in_yes && in_no && yes != no;
            let onward = [(no.filter(|_| in_no && (diverges || !in_yes)), "no"), (yes.filter(|_| in_yes), "yes")];
            for (to, word) in onward {
                if let Some(to) = to {
                    graph.join(from, to, if diverges { word } else { "" });
                }
            }
            (yes, no) = (if in_yes { Some(from) } else { yes }, if in_no { Some(from) } else { no });
        }
        graph.arrows.reverse();
        graph
    }

    fn join(&mut self, from: usize, to: usize, label: &str) {
        self.arrows.push(Arrow { from, to, label: wrapped(label) });
    }
}

impl Node {
    fn plain(shape: Shape, title: &str, details: Vec<String>) -> Self {
        Self { step: None, shape, title: shortened(&one_line(title), TITLE), details, inside: None }
    }

    fn of(plan: &Plan, flow: &Flow<'_>, id: StepId) -> Self {
        let step = &plan[id];
        let (what, inside) = match &step.kind {
            StepKind::Conditional(block) => (String::new(), Some(Graph::branching(plan, flow, block))),
            StepKind::Loop(block) => {
                let mut graph = Graph::sequential(plan, flow, &block.body);
                if let Some(last) = block.body.len().checked_sub(1) {
                    graph.join(last, 0, "again");
                }
                (what(step), Some(graph))
            }

            StepKind::Parallel(block) if block.members.len() == 1 => {
                (String::new(), Some(Graph::unconnected(plan, flow, &block.members)))
            }
            kind => match kind.body() {
                Body::Sequence | Body::PerItem | Body::Loop | Body::Branches => {
                    (what(step), Some(Graph::sequential(plan, flow, kind.steps())))
                }
                Body::Empty | Body::Concurrent | Body::Unknown => {
                    (what(step), Some(Graph::unconnected(plan, flow, kind.steps())))
                }
            },
        };
        let inside = inside.filter(|graph| !graph.nodes.is_empty());
        let guard = step.guard.iter().map(|guard| format!("only if {}", Written(&**guard)));
        let details =
            [what, settings(step).join(", ")].into_iter().chain(guard).flat_map(|text| wrapped(&text)).collect();
        let shape = match &step.kind {
            _ if inside.is_some() => Shape::Block,
            StepKind::Call(call) if call.agent.agent.tools.read_only() => Shape::Reader,
            StepKind::Call(_) => Shape::Writer,
            StepKind::Command(_) | StepKind::Write(_) => Shape::Command,
            StepKind::Ask(_) | StepKind::Pick(_) => Shape::Person,
            StepKind::Use(_) => Shape::Plan,
            StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Stop(_)
            | StepKind::Wait(_)
            | StepKind::Sequence(_)
            | StepKind::Parallel(_)
            | StepKind::Each(_)
            | StepKind::Loop(_)
            | StepKind::Conditional(_)
            | StepKind::UntilQuiet(_)
            | StepKind::Hole(_) => Shape::Logic,
        };
        Self { step: Some(id), inside, ..Self::plain(shape, &title(step), details) }
    }
}

/// Wraps a text into at most three short lines.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in one_line(text).split_whitespace().take(3 * LINE) {
        let is_last = lines.len() == 3;
        match lines.last_mut().filter(|line| is_last || line.chars().count() + word.chars().count() < LINE) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shortened(line, LINE + 8)).collect()
}
