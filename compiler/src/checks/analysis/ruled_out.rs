//! Proves that the values of conditions rule out a route which the flow graph has, so that its error cannot happen.

use planc_prover::Condition;

use super::decisions::choice_at;
use super::routes::edges_from;
use super::runs::{Runs, operand};
use crate::analysis::flow::{LinkKind, Node};
use crate::analysis::reads::{Content, Moment, Read};
use crate::checks::context::CheckContext;
use crate::codegen::marks::{Choice, Mark};
use crate::ir::{self, Expr, ExprKind, Operator, Span, StepId};

/// Returns whether the plan is a graph in which a run can leave this node by no edge.
pub fn lacks_default_edge(cx: &CheckContext<'_>, node: Node) -> bool {
    let has_expression = || edges_from(cx, node).any(|edge| matches!(edge.when, Some(ir::Condition::Expr(_))));
    let is_covered = || {
        let (runs, id) = cx.runs().zip(cx.flow.step(node))?;
        Some(runs.never_reaches(cx.id, Mark::NoEdge(id)) && !can_fail_to_evaluate(cx, runs, node))
    };
    cx.plan.graph.is_some()
        && edges_from(cx, node).all(|edge| edge.when.is_some())
        && !(has_expression() && is_covered() == Some(true))
}

/// A condition that ends the run with an error does not cover the value that it was given.
fn can_fail_to_evaluate(cx: &CheckContext<'_>, runs: &Runs, node: Node) -> bool {
    let edges = cx.flow.links_from(node).filter_map(|link| match link.by {
        LinkKind::Edge(edge) => Some(edge),
        _ => None,
    });
    edges.flat_map(|edge| runs.places(cx.id, Mark::Test(Choice::Edge(edge)))).any(|place| {
        place.operands.first().is_some_and(|whole| !runs.excludes(place.pc, &[Condition::Error(whole.expr)]))
    })
}

/// Returns whether it is proved that `producer` is set whenever it is needed at a moment. `first` is the first of
/// those reads that nothing guards, if its value is what is needed.
pub fn is_always_set(cx: &CheckContext<'_>, producer: StepId, moment: Moment, first: Option<&Read<'_>>) -> bool {
    // Tests of the text that has just been produced have nothing to do with each other.
    let can_correlate = |edge: &ir::Edge| match &edge.when {
        Some(ir::Condition::Text(test)) => test.output.is_some(),
        when => when.is_some(),
    };
    let has_guard = moment.step().is_some_and(|id| cx.plan[id].guard.is_some());
    let is_worth_asking = has_guard || cx.plan.graph.is_none() || cx.plan.edges().iter().any(can_correlate);
    let Some(runs) = is_worth_asking.then(|| cx.runs()).flatten() else { return false };
    let is_set = |mark, earlier: &[(Span, bool)]| {
        runs.places(cx.id, mark).iter().all(|place| {
            let Some(slot) = runs.value_slot(place, cx.scopes.variable(producer)) else { return false };
            let truth = |&(span, holds)| {
                let operand = operand(place, span).filter(|operand| !operand.can_be_undecided)?;
                Some(Condition::Truth { expr: operand.expr, holds })
            };
            let conditions: Vec<_> = earlier.iter().filter_map(truth).chain([Condition::Unset(slot)]).collect();
            runs.excludes(place.pc, &conditions)
        })
    };
    let start = moment.step().map_or(Mark::Result, Mark::Start);
    let Some(first) = first else { return is_set(start, &[]) };
    let later = cx.reads[cx.reads.partition_point(|read| read.site < first.site)..].iter();
    let reads = later.take_while(|read| read.moment == moment);
    let mut needs_it_at_start = moment.step().is_some_and(|id| needs_more_than_values(cx, id));
    for read in reads.filter(|read| read.producer() == Some(producer) && !read.is_optional) {
        let site = &cx.sites[read.site];
        let Some(choice) = choice_at(cx.plan, site) else {
            needs_it_at_start = true;
            continue;
        };
        let mut earlier = Vec::new();
        if let Content::Expr(expr, _) = site.content {
            operands_before(expr, read.name.span, &mut earlier);
        }
        if !is_set(Mark::Test(choice), &earlier) {
            return false;
        }
    }
    !needs_it_at_start || is_set(start, &[])
}

/// Returns whether a step continues the session of another step, or uses its worktrees.
fn needs_more_than_values(cx: &CheckContext<'_>, id: StepId) -> bool {
    match &cx.plan[id].kind {
        ir::StepKind::Call(call) => matches!(call.session, ir::Session::Of(_)),
        ir::StepKind::Command(command) => command.across.is_some(),
        kind => matches!(kind, ir::StepKind::Pick(_)),
    }
}

/// Collects the left operands of `&&` and `||`, each with the outcome that lets the evaluation go on to a read.
fn operands_before(expr: &Expr, read: Span, found: &mut Vec<(Span, bool)>) {
    match &expr.kind {
        ExprKind::Not(inner) => operands_before(inner, read, found),
        ExprKind::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
            if read.start >= right.span.start {
                found.push((left.span, *operator == Operator::And));
                operands_before(right, read, found);
            } else {
                operands_before(left, read, found);
            }
        }
        _ => {}
    }
}
