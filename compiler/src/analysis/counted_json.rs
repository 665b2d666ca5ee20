//! Finds the commands whose `json` a plan counts or iterates over. Output that is not JSON would be null there, and so
//! would pass for an empty list.

use std::collections::BTreeSet;

use planc_vm::CommandField;

use super::PlanAnalysis;
use super::reads::{Content, Purpose, Read};
use crate::ir::{Access, Expr, ExprKind, Function, Name, Spanned, StepId};

pub(crate) fn commands_with_counted_json(analysis: &PlanAnalysis<'_>) -> BTreeSet<StepId> {
    let plan = analysis.plan;
    let reads = Vec::from_iter(analysis.reads.iter().filter(|read| !read.is_optional && is_json(read.path)));
    let sites = BTreeSet::from_iter(reads.iter().map(|read| read.site).filter(|_| plan.rules.selectors_track_failures));
    let mut counted = BTreeSet::new();
    for site in sites {
        // A statement does not change what the plan does.
        if let Content::Expr(expr, purpose) = analysis.sites[site].content
            && purpose != Purpose::Assertion
        {
            add_counted(expr, matches!(purpose, Purpose::Items | Purpose::TagList), &mut counted);
        }
    }
    let reads = reads.into_iter().filter(|read| counted.contains(&std::ptr::from_ref(read.name)));
    reads.filter_map(Read::producer).filter(|&id| plan[id].kind.steps().is_empty()).collect()
}

fn is_json(path: &[Spanned<Access>]) -> bool {
    matches!(path, [Spanned { value: Access::Field(name), .. }] if &**name == CommandField::Json.name())
}

/// Adds the first name of each selector whose value is counted.
fn add_counted(expr: &Expr, is_counted: bool, names: &mut BTreeSet<*const Name>) {
    if is_counted && let ExprKind::Select(selector) = &expr.kind {
        names.insert(&selector.root);
    }
    let counts = matches!(expr.kind, ExprKind::Apply(Function::Len | Function::Any | Function::Sum, _));
    for operand in expr.operands() {
        add_counted(operand, counts, names);
    }
}
