//! Finds the commands that must print JSON although they have no schema. The `json` of any other output is null, which
//! would pass for an empty list.

use std::collections::BTreeSet;

use planc_vm::CommandField;

use super::PlanAnalysis;
use super::reads::{Content, Form, Read};
use crate::ir::{Access, Expr, ExprKind, Operator, Span, StepId, StepKind};

/// Returns the commands that must pass, and whose `json` the plan reads as a whole and never tests for being absent.
pub(crate) fn commands_that_must_print_json(analysis: &PlanAnalysis<'_>) -> BTreeSet<StepId> {
    let plan = analysis.plan;
    let reads_json = |read: &Read<'_>| is_field(read, CommandField::Json);
    if !plan.rules.selectors_track_failures || !analysis.reads.iter().any(reads_json) {
        return BTreeSet::new();
    }
    let mut tested = BTreeSet::new();
    for site in &analysis.sites {
        if let Content::Expr(expr, purpose) = site.content {
            add_tested(expr, purpose.is_condition(), &mut tested);
        }
    }
    let (mut uses, mut guarded) = (Vec::new(), BTreeSet::new());
    for read in &analysis.reads {
        let (Some(id), site) = (read.producer(), &analysis.sites[read.site]) else { continue };
        // Neither a statement nor a later `finally` changes whether a step passes.
        let is_afterwards = read.moment.step().is_some_and(|at| plan.is_in_finally(at)) && !plan.is_in_finally(id);
        if site.is_statement() || is_afterwards {
            continue;
        }
        let is_condition = matches!(site.content, Content::Expr(_, purpose) if purpose.is_condition());
        let is_command = matches!(plan[id].kind, StepKind::Command(_));
        let reads_text = is_command && (read.path.is_empty() || TEXTS.iter().any(|&field| is_field(read, field)));
        let is_null_test = (read.path.is_empty() || reads_json(read)) && tested.contains(&read.name.span);
        if read.is_optional || is_null_test || matches!(read.form, Form::Tested) || (is_condition && reads_text) {
            guarded.insert(id);
        } else if reads_json(read) {
            uses.push((id, read.moment.step().filter(|&reader| matches!(plan[reader].kind, StepKind::Value(_)))));
        }
    }
    // A `value` step that holds the JSON can be tested in its place.
    let is_guarded = |(id, holder): &(StepId, Option<StepId>)| {
        guarded.contains(id) || holder.is_some_and(|holder| guarded.contains(&holder))
    };
    let must_pass = |&id: &StepId| match &plan[id].kind {
        StepKind::Command(command) => command.schema.is_none() && analysis.must_pass(id, command),
        _ => false,
    };
    uses.iter().filter(|found| !is_guarded(found)).map(|&(id, _)| id).filter(must_pass).collect()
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
