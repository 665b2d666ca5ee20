//! Warns about a name in a filter that is more likely a mistake than a field of the element.
//!
//! Where no schema describes the elements, any name may be a field, and one that is not is null. A filter usually
//! compares a field with something else, so only the right side of a comparison with a field is suspected.

use std::collections::BTreeSet;

use super::analysis::declarations::suggest_name;
use super::analysis::path_errors::PathErrors;
use super::context::CheckContext;
use crate::analysis::reads::{Content, Read};
use crate::analysis::types::{Lookup, Type};
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::{Access, Expr, ExprKind, Name, Operator, Selector};
use crate::{Code, Finding, NearestMatch, nearest};

pub(super) fn check(cx: &CheckContext<'_>, paths: &PathErrors, sink: &mut Sink<'_>) {
    if paths.filters().next().is_none() {
        return;
    }
    let accesses = cx.reads.iter().flat_map(|read| read.path);
    let fields =
        accesses.filter_map(|access| if let Access::Field(name) = &access.value { Some(&**name) } else { None });
    let (fields, budget) = (&fields.collect(), &WorkBudget::default());
    for (read, access, element) in paths.filters() {
        let read = &cx.reads[read];
        if let Access::Filter(test) = &read.path[access].value {
            Filter { cx, read, element, fields, budget }.check(test, sink);
        }
    }
}

struct Filter<'c, 'a> {
    cx: &'c CheckContext<'a>,
    /// The read whose path has the filter.
    read: &'c Read<'a>,
    element: &'c Type,
    /// The fields that the plan reads after a dot. Such a name is taken for a field in a filter too.
    fields: &'c BTreeSet<&'a str>,
    budget: &'c WorkBudget,
}

impl<'a> Filter<'_, 'a> {
    fn check(&self, expr: &Expr, sink: &mut Sink<'_>) {
        use Operator::*;
        match &expr.kind {
            ExprKind::Binary(Equal | NotEqual | Contains | Matches, left, right) if self.reads_element(left) => {
                sink.extend(self.misspelled(right).or_else(|| self.unquoted(left, right)));
            }
            ExprKind::Binary(Less | LessOrEqual | Greater | GreaterOrEqual, left, right)
                if self.reads_element(left) =>
            {
                sink.extend(self.misspelled(right));
            }
            _ => expr.operands().for_each(|operand| self.check(operand, sink)),
        }
    }

    fn is_plan_name(&self, name: &Name) -> bool {
        self.cx.scopes.resolve_name(name, self.read.point()).is_some()
    }

    fn reads_element(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Select(selector) => !self.is_plan_name(&selector.root),
            _ => expr.operands().any(|operand| self.reads_element(operand)),
        }
    }

    /// Returns the selector that an expression is, if nothing says what its name means. Where a schema lists the
    /// fields, `unknown-field` and `unguaranteed-field` report such a name.
    fn unknown<'e>(&self, expr: &'e Expr) -> Option<&'e Selector> {
        let ExprKind::Select(selector) = &expr.kind else { return None };
        let name = &selector.root;
        let is_unknown = !self.is_plan_name(name)
            && !self.fields.contains(&*name.value)
            && matches!(self.element.field(&name.value), Lookup::Open(_));
        is_unknown.then_some(selector)
    }

    fn similar_name(&self, name: &Name) -> Option<NearestMatch<'a>> {
        let (scopes, point) = (self.cx.scopes, self.read.point());
        self.budget.spend(WorkBudget::MESSAGE + self.cx.plan.steps.len()).then_some(())?;
        // Words such as `date` and `role` are common fields, so they do not count as misspelled facts.
        let names = scopes.loop_names(point, name.span.start).chain(scopes.visible(point));
        let names = names.filter(|(_, resolution)| !resolution.is_from_host()).map(|(name, _)| name);
        nearest(&name.value, names.chain(["true", "false", "null"])).filter(|similar| similar.is_typo)
    }

    fn misspelled(&self, expr: &Expr) -> Option<Finding> {
        let Some(Selector { root, .. }) = self.unknown(expr) else {
            return expr.operands().find_map(|operand| self.misspelled(operand));
        };
        // The name may still be a field, so the author has to confirm the edit.
        let similar = NearestMatch { is_typo: false, ..self.similar_name(root)? };
        Some(suggest_name(self.cx, finding(root), similar))
    }

    fn unquoted(&self, left: &Expr, right: &Expr) -> Option<Finding> {
        let word = &self.unknown(right).filter(|selector| selector.path.is_empty())?.root;
        let quote = if self.is_in_single_quotes() { '"' } else { '\'' };
        let quoted = format!("{quote}{}{quote}", word.value);
        let mut finding = finding(word).help(format!("if this is text and not a field, put it in quotes: `{quoted}`"));
        if let Some(Selector { root, .. }) = self.unknown(left)
            && let Some(similar) = self.similar_name(root)
        {
            finding = finding.related(root.span, format!("or this is a misspelling of `{}`", similar.word));
        }
        Some(finding.suggestion(word.span, quoted))
    }

    /// Returns whether the file has the filter in a string that a single quote would end.
    fn is_in_single_quotes(&self) -> bool {
        let sites = &self.cx.sites[..=self.read.site];
        let earlier = sites.iter().rev().take_while(|_| self.budget.spend(1));
        let strings =
            earlier.take_while(|site| site.moment == self.read.moment).filter_map(|site| match site.content {
                Content::Template(template) => Some(template.span),
                Content::Expr(expr, _) => Some(expr.span),
                Content::Test(..) | Content::Source(_) => None,
            });
        let start = strings.filter(|span| span.touches(self.read.name.span.start)).map(|span| span.start).min();
        let before = start.and_then(|start| self.cx.text().get(..start.checked_sub(self.cx.plan.span.start)? as usize));
        before.is_some_and(|before| before.ends_with('\'') && !before.ends_with("'''"))
    }
}

fn finding(name: &Name) -> Finding {
    let word = &name.value;
    Finding::warning(Code::UnknownName, name.span, format!("nothing in this plan is called `{word}`"))
        .label("this is null unless the element has such a field")
        .note(format!("if `{word}` is a field of the elements, list it in a schema for them"))
}
