//! Warns about a condition that has the same outcome every time.

use planc_vm::Value;

use super::analysis::pattern_facts::PatternFacts;
use super::context::CheckContext;
use crate::analysis::flow::Availability;
use crate::analysis::reads::{Content, Moment, Purpose, Site};
use crate::analysis::scope::Resolution;
use crate::analysis::types::{Kinds, Lookup};
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{Expr, ExprKind, Operator, Span, StepId, StepKind};
use crate::{Code, Finding, Map};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let mut checker = ConditionChecker { cx, patterns: Map::default() };
    for (index, site) in cx.sites.iter().enumerate() {
        if let Content::Expr(expr, purpose) = site.content
            && let Some(finding) = default_with_or(cx, expr, site, purpose)
        {
            sink.add(finding);
            continue;
        }
        let (span, purpose, finding) = match site.content {
            Content::Test(test, purpose) => (
                test.span,
                purpose,
                test.matches.as_ref().and_then(|pattern| checker.check_pattern(&pattern.value, pattern.span)),
            ),
            Content::Expr(expr, purpose) if purpose.is_condition() => {
                (expr.span, purpose, checker.check_expr(expr, site.moment, purpose))
            }
            _ => continue,
        };
        let finding = finding.or_else(|| {
            if let Purpose::Exit(block) = purpose { loop_invariant_exit(cx, index, block, span) } else { None }
        });
        sink.extend(finding);
    }
}

fn constant(span: Span, message: String) -> Finding {
    Finding::warning(Code::ConstantCondition, span, message)
}

struct ConditionChecker<'a, 's> {
    cx: &'s CheckContext<'a>,
    /// Caches whether each pattern matches every text.
    patterns: Map<&'a str, bool>,
}

impl<'a> ConditionChecker<'a, '_> {
    fn check_pattern(&mut self, pattern: &'a str, span: Span) -> Option<Finding> {
        self.patterns.entry(pattern).or_insert_with(|| PatternFacts::of(pattern).matches_everything).then(|| {
            constant(span, "this pattern matches every text".into())
                .label("it can match the empty text")
                .help("make it require at least one character; check each `*` and `?`, and both sides of each `|`")
        })
    }

    fn check_expr(&mut self, expr: &'a Expr, moment: Moment, purpose: Purpose) -> Option<Finding> {
        match &expr.kind {
            // `break = "true"` is how a branch or an `if` leaves a loop.
            ExprKind::Literal(_) if matches!((moment, purpose), (Moment::Start(_), Purpose::Exit(_))) => None,
            // `merge = "false"` keeps every diff with the run.
            ExprKind::Literal(_) if matches!((moment, purpose), (Moment::Finish(_), Purpose::Choice)) => None,
            ExprKind::Literal(json) => {
                let truth = Value::from(json).is_true();
                Some(constant(expr.span, format!("`{}` is always {truth}", Written(expr))).label("this reads no value"))
            }
            ExprKind::Not(inner) => self.check_expr(inner, moment, purpose),
            ExprKind::Binary(Operator::And | Operator::Or, left, right) => {
                self.check_expr(left, moment, purpose).or_else(|| self.check_expr(right, moment, purpose))
            }
            ExprKind::Binary(Operator::Matches, _, right) => match &right.kind {
                ExprKind::Literal(json) => self.check_pattern(json.as_str()?, right.span),
                _ => None,
            },
            ExprKind::Select(_) => always_true_value(self.cx, expr, moment, purpose),
            _ => None,
        }
    }
}

/// Checks for `a || 'text'`, which gives a default in other languages.
fn default_with_or(cx: &CheckContext<'_>, expr: &Expr, site: &Site<'_>, purpose: Purpose) -> Option<Finding> {
    let in_operands = || expr.operands().find_map(|operand| default_with_or(cx, operand, site, purpose));
    let ExprKind::Binary(Operator::Or, left, right) = &expr.kind else { return in_operands() };
    let kinds = |side: &Expr| cx.types.expr(cx.id, side, site.moment.point(), None).kinds().present();
    let is_value =
        matches!(right.kind, ExprKind::Literal(_)) || (site.placeholder.is_some() && !purpose.is_condition());
    // `x == 'a' || 'b'` is another mistake. In a longer chain, the left side is itself a `||`.
    let is_test = || {
        kinds(left) == Kinds::BOOL
            && (purpose.is_condition() || !matches!(left.kind, ExprKind::Binary(Operator::Or, ..)))
    };
    if !is_value || kinds(right).overlap(Kinds::BOOL) || is_test() {
        return in_operands();
    }
    let gap = Span::new(left.span.end, right.span.start);
    let start = gap.start + cx.sources.text(gap)?.find("||")? as u32;
    let operator = Span::new(start, start + 2);
    let finding = constant(operator, format!("`||` gives true or false, and never `{}`", Written(&**right)))
        .label("this does not give a default")
        .help("for a default, write `??`");
    Some(finding.edit(operator, "??", !purpose.is_condition() && kinds(left) != Kinds::BOOL))
}

/// A list or a record is true even when it is empty, or says `pass: false`.
fn always_true_value(cx: &CheckContext<'_>, expr: &Expr, moment: Moment, purpose: Purpose) -> Option<Finding> {
    let ExprKind::Select(selector) = &expr.kind else { return None };
    let (plan, flow) = (cx.plan, cx.flow);
    let always_runs = |id: StepId| {
        plan[id].guard.is_none() && !plan[id].optional && flow.branches(id).on_match && flow.branches(id).on_no_match
    };
    let (found, resolution) =
        (cx.types.of(cx.id, selector, moment.point()), cx.scopes.resolve_name(&selector.root, moment.point())?);
    let may_be_null = match resolution {
        Resolution::Step(id) | Resolution::Previous(id) => {
            !always_runs(id)
                || !plan.ancestors(id).all(always_runs)
                || flow.availability(id, moment) != Availability::Ready
                || (moment.step().is_some_and(|reader| plan.is_in_finally(reader)) && !plan.is_in_finally(id))
        }
        Resolution::Element(_) => true,
        _ => false,
    };
    let text = Written(expr);
    let (label, help) = match (found.kinds(), found.field("pass")) {
        _ if may_be_null || plan.rules.fields_map_over_lists => return None,
        // This is reported as an error.
        (Kinds::LIST, _) if purpose == Purpose::TagTest => return None,
        (Kinds::LIST, _) if found.elements()?.kinds() == Kinds::BOOL => {
            ("a list is true whatever its elements are", format!("write `all({text})` or `any({text})`"))
        }
        (Kinds::LIST, _) => ("a list is true even when it is empty", format!("write `len({text}) > 0`")),
        (kinds, Lookup::Required(_)) if !kinds.overlap(Kinds::NULL) => {
            ("it is true whether or not it passed", format!("write `{text}.pass`"))
        }
        (Kinds::RECORD, _) => ("a record is true whatever its fields are", "test one of its fields".into()),
        _ => return None,
    };
    Some(constant(expr.span, format!("`{text}` is always true")).label(label).help(help))
}

/// Checks for an exit condition that reads only values which no iteration of the loop can change.
fn loop_invariant_exit(cx: &CheckContext<'_>, site: usize, block: StepId, span: Span) -> Option<Finding> {
    let (reads, moment, plan) = (cx.reads_of(site), cx.sites[site].moment, cx.plan);
    let is_outside = |first: StepId| {
        let holders = cx.scopes.reaching_definitions(first, moment.point());
        let is_ready = cx.flow.availability(first, moment) == Availability::Ready;
        is_ready && holders.is_some_and(|holders| holders.iter().all(|&id| !cx.plan.contains(block, id)))
    };
    let is_invariant = |resolution| match resolution {
        Some(Resolution::Step(id) | Resolution::Previous(id)) => is_outside(id),
        resolution => matches!(
            resolution,
            Some(
                Resolution::Input
                    | Resolution::Args
                    | Resolution::Item(_)
                    | Resolution::ItemIndex(_)
                    | Resolution::Deps(_)
                    | Resolution::Run
            )
        ),
    };
    // A `break` with an `if` or in a branch also depends on that condition. A command that runs across copies changes
    // their values.
    let is_conditional =
        moment.step().is_some_and(|id| id != block && (plan[id].guard.is_some() || plan[id].parent != Some(block)));
    let runs_across_copies = || {
        plan[block]
            .kind
            .steps()
            .iter()
            .any(|&id| matches!(&plan[id].kind, StepKind::Command(command) if command.across.is_some()))
    };
    let first = reads.iter().find_map(|read| read.producer()).filter(|_| {
        reads.iter().all(|read| is_invariant(read.resolution)) && !is_conditional && !runs_across_copies()
    })?;
    Some(
        constant(span, format!("no iteration of `{}` can change this condition", cx.name(block)))
            .label("the loop will either end after one iteration or use all of them")
            .related(plan[first].name.span, "this is outside the loop")
            .help(format!("test a {} inside the loop", cx.step_noun())),
    )
}
