//! The top level of a plan: its steps in order or as a graph, and its result.

use planc_vm::{CauseKind, Instruction, Note, Spread, Value};

use super::assembler::Label;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::Generator;
use super::marks::{Choice, Mark};
use crate::analysis::reads::Moment;
use crate::analysis::targets::Destination;
use crate::ir::{END, Graph, Name, StepId};
use crate::optimize::Order;

impl Generator<'_> {
    /// Generates the whole plan, including the return of its result.
    pub(super) fn whole_plan(&mut self) {
        self.with_finally(Self::steps_and_result);
        self.record_value_slots();
    }

    fn steps_and_result(&mut self) {
        let plan = self.plan;
        self.prepare_ensures();
        match &plan.graph {
            Some(graph) => self.graph(graph),
            None => self.in_order(&self.unit.optimizations.order),
        }
        self.set_span(plan.output.as_ref().map_or(plan.name.span, |output| output.span));
        self.mark(Mark::Result);
        let value = match &plan.output {
            Some(output) => self.data(&output.value, Moment::Output),
            None => self.asm.load(self.latest),
        };
        let value = self.check_ensures_at_return(value);
        self.emit(Instruction::Return { value });
    }

    fn in_order(&mut self, order: &Order) {
        match order {
            Order::Step(id) => {
                let start = self.step_label(*id);
                self.asm.bind(start);
                self.step(*id);
            }
            Order::Sequential(parts) => parts.iter().for_each(|part| self.in_order(part)),
            Order::Concurrent(parts) => self.concurrently(parts),
        }
    }

    /// Runs parts concurrently, with the same names, addresses and most recent step as if they had run in order.
    fn concurrently(&mut self, parts: &[Order]) {
        let steps: Vec<_> = parts.iter().map(Order::steps).collect();
        let slots: Vec<_> = steps.iter().map(|steps| self.exported_slots(steps)).collect();
        let lanes = vec![LaneSpec { spread: Spread::Transparent, starts: 0 }; parts.len()];
        let lanes = self.fork(lanes, ForkLimits::default(), |this, lane| {
            this.in_order(&parts[lane]);
            this.return_slots(&slots[lane]);
        });
        for (index, slots) in (0..).zip(&slots) {
            let lane = self.asm.get(lanes, Value::from(index));
            self.receive_slots(slots, lane);
        }
        if let Some(&last) = steps.iter().flatten().max() {
            let value = self.value(last);
            self.copy(self.latest, value);
        }
    }

    /// Jumps to the top-level step that `to` resolved to.
    pub(super) fn route_to(&mut self, step: Option<StepId>, to: &Name) {
        match step {
            Some(id) => {
                let start = self.step_label(id);
                self.jump(start);
            }
            None => self.fail_permanently(CauseKind::Error, format!("there is no step `{}` to go to", to.value)),
        }
    }

    fn graph(&mut self, graph: &Graph) {
        let mut edges = vec![Vec::new(); self.plan.steps.len()];
        for (index, edge) in self.references.edges.iter().enumerate() {
            if let Some(from) = edge.from {
                edges[from.index()].push(index);
            }
        }
        let (counter, exhausted, end) = (self.asm.slot("%transitions".into()), self.asm.label(), self.asm.label());
        let bound = graph.max_transitions.unwrap_or_default();
        if let Some(entry) = &graph.entry {
            self.set_span(entry.span);
            self.route_to(self.references.entry, entry);
        }
        for &id in &self.plan.body {
            let start = self.step_label(id);
            self.asm.bind(start);
            self.in_step(id, |this| {
                this.count(counter, bound.value, exhausted);
                this.visit(id);
                this.edges(id, &edges[id.index()], end);
            });
        }
        self.asm.bind(exhausted);
        self.set_span(bound.span);
        self.fail_permanently(
            CauseKind::Bound,
            format!("the graph exceeded `max_transitions` ({}) before reaching {END}", bound.value),
        );
        self.asm.bind(end);
    }

    /// Tries the edges with these indexes in order, and takes the first one whose condition holds.
    fn edges(&mut self, from: StepId, indexes: &[usize], end: Label) {
        for &index in indexes {
            let edge = &self.plan.edges()[index];
            let take = |this: &mut Self| {
                this.note(Note::Route { to: edge.to.value.clone() }, None);
                match this.references.edges[index].to {
                    Some(Destination::End) => this.jump(end),
                    Some(Destination::Step(id)) => this.route_to(Some(id), &edge.to),
                    None => this.route_to(None, &edge.to),
                }
            };
            self.set_span(edge.span);
            let Some(when) = &edge.when else { return take(self) };
            let subject = self.value(from);
            let condition = self.condition(when, Moment::Edge(index), subject);
            self.fail_if_undecided(condition, |_| {
                format!("the edge from `{}` to `{}`", edge.from.value, edge.to.value)
            });
            let condition = self.mark_choice(Choice::Edge(index), when.as_expr(), Moment::Edge(index), condition);
            self.when(condition, take);
        }
        self.mark(Mark::NoEdge(from));
        self.fail_permanently(CauseKind::Error, format!("no edge leads on from `{}`", self.plan[from].name.value));
    }
}
