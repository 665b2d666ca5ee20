//! Finds the reads that happen only after `has(name)` has found the name.

use super::route_search::Barrier;
use crate::Map;
use crate::analysis::template_blocks::BranchId;
use crate::checks::context::CheckContext;
use crate::ir::{Condition, Expr, ExprKind, Function, Name, Operator, Span, StepId, StepKind};

/// Returns whether the `if` of a step or of a block around it, or the condition of its branch, guards a read.
pub fn is_guarded_by_step(cx: &CheckContext<'_>, reader: StepId, name: &Name) -> bool {
    let plan = cx.plan;
    let guards = |condition: &Condition, outcome| match condition {
        Condition::Expr(expr) => !contains(expr, name.span) && proves(expr, outcome, &name.value),
        Condition::Text(_) => false,
    };
    [reader].into_iter().chain(plan.ancestors(reader)).any(|id| {
        let branches = cx.flow.branches(id);
        let by_branch = plan[id].parent.is_some_and(|block| match &plan[block].kind {
            StepKind::Conditional(block) if branches.on_match != branches.on_no_match => {
                guards(&block.condition, branches.on_match)
            }
            _ => false,
        });
        by_branch || plan[id].guard.as_deref().is_some_and(|guard| guards(guard, true))
    })
}

/// Returns whether the tests of the template's branches around a read guard it.
pub fn is_guarded_by_tag(cx: &CheckContext<'_>, branch: Option<BranchId>, name: &Name) -> bool {
    cx.scopes.templates.branches(branch).any(|branch| proves(branch.test, branch.outcome, &name.value))
}

/// Returns whether an earlier operand of `&&` or `||` guards a read in the same expression.
pub fn is_guarded_by_operand(expr: &Expr, name: &Name) -> bool {
    match &expr.kind {
        ExprKind::Binary(operator @ (Operator::And | Operator::Or), left, right) if contains(right, name.span) => {
            proves(left, *operator == Operator::And, &name.value) || is_guarded_by_operand(right, name)
        }
        _ => expr.operands().any(|operand| contains(operand, name.span) && is_guarded_by_operand(operand, name)),
    }
}

/// Returns, for each name that an edge tests with `has`, the edges that are only taken once the name has a value.
pub fn guarded_edges<'a>(cx: &CheckContext<'a>) -> Map<&'a str, Barrier> {
    let flow = cx.flow;
    let mut by_name: Map<&str, Barrier> = Map::default();
    for (index, edge) in cx.plan.edges().iter().enumerate() {
        let (Some(Condition::Expr(condition)), Some(from)) = (&edge.when, flow.edge_start(index)) else { continue };
        for_each_proved(condition, true, &mut |name| by_name.entry(name).or_default().block_edge(flow, from, index));
        // Edges are tried in order, so the later ones are only taken if this condition fails.
        for_each_proved(condition, false, &mut |name| {
            by_name.entry(name).or_default().block_edges_from(flow, from, index + 1);
        });
    }
    for (name, barrier) in &mut by_name {
        if let Some(producer) = cx.scopes.step(name) {
            barrier.block_edges_from(flow, flow.node(producer), 0);
        }
    }
    by_name
}

fn contains(expr: &Expr, span: Span) -> bool {
    expr.span.touches(span.start) && expr.span.touches(span.end)
}

fn proves(expr: &Expr, outcome: bool, name: &str) -> bool {
    let mut is_proved = false;
    for_each_proved(expr, outcome, &mut |proved| is_proved |= proved == name);
    is_proved
}

/// Visits each name that must have a value if an expression has this outcome.
fn for_each_proved<'a>(expr: &'a Expr, outcome: bool, visit: &mut impl FnMut(&'a str)) {
    match (&expr.kind, outcome) {
        (ExprKind::Apply(Function::Has, arguments), true) => {
            if let [Expr { kind: ExprKind::Select(selector), .. }] = &arguments[..] {
                visit(&selector.root.value);
            }
        }
        (ExprKind::Not(inner), _) => for_each_proved(inner, !outcome, visit),
        (ExprKind::Binary(Operator::And, left, right), true) | (ExprKind::Binary(Operator::Or, left, right), false) => {
            for_each_proved(left, outcome, visit);
            for_each_proved(right, outcome, visit);
        }
        _ => {}
    }
}
