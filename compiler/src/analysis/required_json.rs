//! Finds the commands that must print JSON although they have no schema. The `json` of any other output is null, which
//! would pass for an empty list.

use std::collections::BTreeSet;

use planc_vm::CommandField;

use super::PlanAnalysis;
use super::reads::{Content, Form, Read};
use crate::ir::{Access, Expr, ExprKind, Operator, Span, StepId, StepKind};

/// Returns the commands whose `json` the plan reads as a whole, and never tests for being absent.
pub(crate) fn commands_that_must_print_json(analysis: &PlanAnalysis<'_>) -> BTreeSet<StepId> {
    let plan = analysis.plan;
    if !plan.rules.selectors_track_failures {
        return BTreeSet::new();
    }
    let (mut used, mut guarded) = (BTreeSet::new(), BTreeSet::new());
    let (mut tested, mut last_site) = (BTreeSet::new(), None);
    for read in &analysis.reads {
        let has_no_schema = |&id: &StepId| matches!(&plan[id].kind, StepKind::Command(it) if it.schema.is_none());
        let (Some(id), site) = (read.producer().filter(has_no_schema), &analysis.sites[read.site]) else { continue };
        // Neither a statement nor a later `finally` changes whether a step passes.
        let is_afterwards = read.moment.step().is_some_and(|at| plan.is_in_finally(at)) && !plan.is_in_finally(id);
        if site.is_statement() || is_afterwards {
            continue;
        }
        let is_condition = matches!(site.content, Content::Expr(_, purpose) if purpose.is_condition());
        if is_field(read, CommandField::Json) {
            if let Content::Expr(expr, _) = site.content
                && last_site.replace(read.site) != Some(read.site)
            {
                add_tested(expr, is_condition, &mut tested);
            }
            if read.is_optional || tested.contains(&read.name.span) { &mut guarded } else { &mut used }.insert(id);
        } else if matches!(read.form, Form::Tested) || (is_condition && TEXTS.iter().any(|&it| is_field(read, it))) {
            guarded.insert(id);
        }
    }
    &used - &guarded
}

/// The fields from which a condition can tell that a command has printed no JSON.
const TEXTS: [CommandField; 3] = [CommandField::Stdout, CommandField::Output, CommandField::Lines];

fn is_field(read: &Read<'_>, field: CommandField) -> bool {
    matches!(read.path, [only] if matches!(&only.value, Access::Field(name) if &**name == field.name()))
}

/// Adds the first name of each selector that is tested for its truth or compared with null.
fn add_tested(expr: &Expr, is_tested: bool, names: &mut BTreeSet<Span>) {
    let is_null = |operand: &Expr| matches!(&operand.kind, ExprKind::Literal(value) if value.is_null());
    let tests = match &expr.kind {
        ExprKind::Select(selector) if is_tested => {
            names.insert(selector.root.span);
            false
        }
        ExprKind::Not(_) | ExprKind::Binary(Operator::And | Operator::Or, ..) => true,
        ExprKind::Binary(_, left, right) => is_null(left) || is_null(right),
        _ => false,
    };
    for operand in expr.operands() {
        add_tested(operand, tests, names);
    }
}
