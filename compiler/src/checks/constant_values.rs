//! Warns about a condition that the possible values settle, and about the steps and edges that no run then takes.
//!
//! A condition that is constant on any route is a `constant-condition`. One that only the conditions before it settle
//! is often written for clarity, so it is reported only by what it makes unreachable.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use planc_prover::Condition;
use planc_vm::StopStatus;

use super::analysis::decisions::{Bound, Decision, Subject, Test};
use super::analysis::runs::{Runs, operand};
use super::analysis::values::ValueContext;
use crate::analysis::PlanAnalysis;
use crate::analysis::flow::{Link, LinkKind};
use crate::analysis::targets::Destination;
use crate::codegen::marks::{Choice, Mark, Routes};
use crate::diagnostics::report::Sink;
use crate::display::phrase::{Written, shortened};
use crate::ir::{Expr, ExprKind, OnExhausted, Operator, Span, StepId, StepKind};
use crate::{Code, Finding};

/// The most characters of a condition that a message quotes.
const MAX_QUOTED: usize = 80;
/// How many other tests of the same value are considered as the reason for a condition's outcome.
const MAX_COMPARED: usize = 16;

pub(super) fn check(cx: &ValueContext<'_>, sink: &mut Sink<'_>) {
    // Each plan is taken by itself, because the arguments of one use do not make its conditions mistakes.
    for decisions in cx.decisions.chunk_by(|one, two| one.plan == two.plan) {
        let plan = &cx.analysis[decisions[0].plan];
        if cx.is_tested(plan.id) {
            continue;
        }
        let on_any_route = LazyCell::new(|| cx.runs(plan.id, Routes::Any));
        let as_written = LazyCell::new(|| cx.runs(plan.id, Routes::AsWritten));
        let mut by_subject: BTreeMap<Subject<'_>, Vec<&Decision<'_>>> = BTreeMap::new();
        let mut open = Vec::new();
        for decision in decisions {
            let constant = decision
                .expr
                .filter(|_| may_be_constant(cx, &decision.tests))
                .and_then(|expr| constant_operand(cx, on_any_route.as_ref()?, decision, expr));
            if constant.is_none() {
                open.push(decision);
                decision.tests.iter().for_each(|test| by_subject.entry(test.subject).or_default().push(decision));
            }
            sink.extend(constant);
        }
        for decision in open {
            let others = decision.tests.iter().flat_map(|test| by_subject[&test.subject].iter().take(MAX_COMPARED));
            let mut reasons = others.filter(|other| may_settle(plan, other, decision));
            if let Some(reason) = reasons.next()
                && let Some(runs) = &*as_written
            {
                report_excluded(plan, runs, decision, reason.span, sink);
            }
        }
    }
}

fn may_be_constant(cx: &ValueContext<'_>, tests: &[Test<'_>]) -> bool {
    let must_pass = |test: &Test<'_>| {
        let command = test.step().and_then(|id| cx.step(id).kind.command());
        command.is_some_and(|command| command.required == Some(true)) && test.if_passed().is_some()
    };
    tests.iter().enumerate().any(|(index, test)| {
        test.bounded.is_some() || must_pass(test) || tests[..index].iter().any(|other| other.subject == test.subject)
    })
}

/// Returns the finding for the innermost operand that has only one outcome.
fn constant_operand(cx: &ValueContext<'_>, runs: &Runs, decision: &Decision<'_>, expr: &Expr) -> Option<Finding> {
    let tests: Vec<_> = decision.tests.iter().copied().filter(|test| expr.span.touches(test.span.start)).collect();
    if !may_be_constant(cx, &tests) {
        return None;
    }
    let is_logic = matches!(expr.kind, ExprKind::Not(_) | ExprKind::Binary(Operator::And | Operator::Or, ..));
    let mut inner = expr.operands().filter(|_| is_logic);
    if let Some(finding) = inner.find_map(|inner| constant_operand(cx, runs, decision, inner)) {
        return Some(finding);
    }
    let place = runs.places(decision.plan, Mark::Test(decision.choice)).first()?;
    let compiled = operand(place, expr.span)?.expr;
    let is_never = |holds| runs.excludes(place.pc, &[Condition::Truth { expr: compiled, holds }]);
    let outcome = match (is_never(true), is_never(false)) {
        (true, false) => false,
        (false, true) => true,
        _ => return None,
    };
    let (label, help) = match tests.iter().find_map(|test| test.bounded).filter(|_| !is_logic) {
        Some((side, bound)) => {
            let (word, number) = match bound {
                Bound::AtLeast(number) if number.next_down().fract() == 0.0 => ("more than", number.next_down()),
                Bound::AtMost(number) if number.next_up().fract() == 0.0 => ("less than", number.next_up()),
                Bound::AtLeast(number) => ("at least", number),
                Bound::AtMost(number) => ("at most", number),
            };
            let label = format!("`{}` is {word} {}", Written(side), number + 0.0);
            (label, "compare with a value inside that range, or change the range")
        }
        None if is_logic && outcome => (
            "every possible value satisfies this".into(),
            "check the values, and whether `&&` was meant in place of `||`",
        ),
        None if is_logic => {
            ("no possible value satisfies this".into(), "check the values, and whether `||` was meant in place of `&&`")
        }
        None if tests.len() == 1 => {
            ("the run does not get here if the command fails".into(), "remove the test, or the command's `required`")
        }
        None => ("every possible value gives this result".into(), "check the conditions that this value is made of"),
    };
    let message = format!("`{}` is always {outcome}", shortened(&Written(expr).to_string(), MAX_QUOTED));
    Some(Finding::warning(Code::ConstantCondition, expr.span, message).label(label).help(help))
}

/// Returns whether a run may come to `later` only with one outcome of `earlier`.
fn may_settle(analysis: &PlanAnalysis<'_>, earlier: &Decision<'_>, later: &Decision<'_>) -> bool {
    let plan = analysis.plan;
    let (first, second) = match (earlier.choice, later.choice) {
        (one, two) if one == two => return false,
        (Choice::Edge(one), Choice::Edge(two)) => {
            let is_sibling = analysis.flow.edge_start(one) == analysis.flow.edge_start(two);
            return !is_sibling || (one < two && later.expr.is_some());
        }
        (Choice::Edge(_), _) => return true,
        (Choice::Guard(id) | Choice::Own(id), Choice::Edge(_)) => (id, None),
        (Choice::Guard(one) | Choice::Own(one), Choice::Guard(two) | Choice::Own(two)) => (one, Some(two)),
    };
    let is_before = analysis.is_routed() || second.is_none_or(|second| first < second);
    let is_around = second.is_some_and(|second| plan.contains(first, second));
    // Without `on_exhausted`, a later test of the exit condition is a `missing-on-exhausted`.
    let must_exit =
        |id: StepId| matches!(&plan[id].kind, StepKind::Loop(block) if block.on_exhausted == Some(OnExhausted::Fail));
    match (&plan[first].kind, earlier.choice) {
        (StepKind::Stop(_), _) => is_before,
        (StepKind::Break(_), _) => {
            is_before
                && plan.enclosing_loop(first).is_some_and(|block| {
                    second.is_some_and(|second| second == block || plan.contains(block, second)) || must_exit(block)
                })
        }
        (StepKind::Loop(_), Choice::Own(_)) => is_before && !is_around && must_exit(first),
        (kind, choice) => {
            let leaves = |&id: &StepId| matches!(plan[id].kind, StepKind::Stop(_) | StepKind::Break(_));
            let is_own_guard = second == Some(first) && matches!(choice, Choice::Guard(_));
            is_around || is_own_guard || (is_before && kind.steps().iter().any(leaves))
        }
    }
}

/// Reports what no run comes to because a condition has only one outcome where it stands.
fn report_excluded(plan: &PlanAnalysis<'_>, runs: &Runs, decision: &Decision<'_>, reason: Span, sink: &mut Sink<'_>) {
    let is_never = |outcome| runs.never_reaches(plan.id, Mark::Outcome(decision.choice, outcome));
    let missing = match (is_never(true), is_never(false)) {
        (true, false) => true,
        (false, true) => false,
        _ => return,
    };
    let cause = format!("this is always {} here", !missing);
    let explained = |finding: Finding| {
        finding
            .related(reason, "this has tested the same value before")
            .help("correct one of the conditions, or run the tested step again between them")
    };
    let is_unreachable = |&id: &StepId| {
        let entry = if plan.plan[id].guard.is_some() && decision.choice != Choice::Guard(id) {
            Mark::Test(Choice::Guard(id))
        } else {
            Mark::Start(id)
        };
        plan.flow.is_reachable(plan.flow.node(id)) && runs.never_reaches(plan.id, entry)
    };
    let steps: Vec<_> = next_steps(plan, decision.choice, missing).into_iter().filter(is_unreachable).collect();
    // A `stop` that refuses what should be impossible is a precaution.
    let is_precaution =
        |id: StepId| matches!(&plan.plan[id].kind, StepKind::Stop(stop) if stop.status != StopStatus::Done);
    for &id in steps.iter().filter(|&&id| !is_precaution(id)) {
        let name = plan.plan.display_name(id);
        let message = format!("the conditions on the way to `{}` never let it run", name.value);
        let finding = Finding::warning(Code::UnreachableStep, plan.plan[id].name.span, message);
        sink.add(explained(finding.label("this never runs").related(decision.span, &cause)));
    }
    if let (Choice::Edge(index), true, []) = (decision.choice, missing, &steps[..]) {
        let edge = &plan.plan.edges()[index];
        let message = format!("the edge from `{}` to `{}` is never taken", edge.from.value, edge.to.value);
        sink.add(explained(Finding::warning(Code::DeadEdge, decision.span, message).label(&cause)));
    }
}

/// Returns the steps that an outcome of a condition leads to directly.
fn next_steps(analysis: &PlanAnalysis<'_>, choice: Choice, outcome: bool) -> Vec<StepId> {
    let plan = analysis.plan;
    let target = |edge: usize| match analysis.references.edges[edge].to? {
        Destination::Step(id) => Some(id),
        Destination::End => None,
    };
    let id = match choice {
        Choice::Edge(edge) if outcome => return target(edge).into_iter().collect(),
        Choice::Edge(edge) => {
            let links = analysis.flow.edge_start(edge).into_iter().flat_map(|node| analysis.flow.links_from(node));
            let later = |link: &Link<'_>| match link.by {
                LinkKind::Edge(other) if other > edge => target(other),
                _ => None,
            };
            return links.filter_map(later).collect();
        }
        Choice::Guard(id) if outcome => return vec![id],
        Choice::Guard(id) | Choice::Own(id) => id,
    };
    match (&plan[id].kind, choice) {
        (StepKind::Conditional(block), Choice::Own(_)) => {
            let is_only_there = |&step: &StepId| {
                let branches = analysis.flow.branches(step);
                (branches.on_match, branches.on_no_match) == (outcome, !outcome)
            };
            block.body.iter().copied().find(is_only_there).into_iter().collect()
        }
        (StepKind::Stop(_) | StepKind::Break(_), _) if !outcome => {
            let siblings = plan[id].parent.map_or(&plan.body[..], |block| plan[block].kind.steps());
            siblings.iter().copied().find(|&next| next > id).into_iter().collect()
        }
        _ => Vec::new(),
    }
}
