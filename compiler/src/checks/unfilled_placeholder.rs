//! Warns about a placeholder for one of the plan's names in a text that is not a template.

use std::collections::BTreeSet;

use planc_grammar::Text;
use serde_json::Value as Json;

use super::context::CheckContext;
use crate::analysis::reads::{Content, Purpose};
use crate::analysis::scope::{BLOCK_NAMES, Point};
use crate::diagnostics::report::Sink;
use crate::display::phrase::{one_line, shortened};
use crate::ir::{Access, Braces, Expr, ExprKind, Markup, PlainText, Shape, Span};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let mut literals = Vec::new();
    for site in cx.sites {
        if let Content::Expr(expr, purpose) = site.content {
            visit_literals(expr, &mut |json, span| {
                let opener = cx.plan.rules.braces.pair().0;
                visit_texts(json, &mut |text| literals.extend(text.contains(opener).then_some((text, span, purpose))));
            });
        }
    }
    if literals.is_empty() && cx.plan.plain_texts.is_empty() {
        return;
    }
    let finder = Finder { cx, block_names: block_names(cx) };
    for (text, span, purpose) in literals {
        let help = match purpose {
            Purpose::Items => {
                "build the list in a `value` step, whose elements are expressions, and name that step here"
            }
            _ => "read the name without quotes and braces, and join it to other text with `+`",
        };
        sink.extend(finder.finding(text, span, "text in an expression").map(|finding| finding.help(help)));
    }
    for PlainText { key, text } in &cx.plan.plain_texts {
        let finding = finder.finding(&text.value, text.span, &format!("`{key}`"));
        sink.extend(finding.map(|finding| finding.help(advice(key))));
    }
}

fn advice(key: &str) -> &'static str {
    match key {
        "contains" | "matches" => "write the condition as an expression, as in `reply contains args.word`",
        "expect" => "test the command's `output` in a condition, as in `build.output contains args.word`",
        "system" | "schema" | "schemas" => "put the placeholder in the prompt",
        "default" => "make the default null, and read the argument with `??`, as in `args.title ?? input`",
        _ => "write the value itself",
    }
}

fn visit_literals<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Json, Span)) {
    match &expr.kind {
        ExprKind::Literal(json) => visit(json, expr.span),
        ExprKind::Select(selector) | ExprKind::Path(_, selector) => {
            for access in &selector.path {
                if let Access::Filter(test) = &access.value {
                    visit_literals(test, visit);
                }
            }
        }
        _ => {}
    }
    expr.operands().for_each(|operand| visit_literals(operand, visit));
}

fn visit_texts<'a>(json: &'a Json, visit: &mut impl FnMut(&'a str)) {
    match json {
        Json::String(text) => visit(text),
        Json::Array(items) => items.iter().for_each(|item| visit_texts(item, visit)),
        Json::Object(fields) => fields.values().for_each(|field| visit_texts(field, visit)),
        _ => {}
    }
}

/// Returns the names that any block of the plan defines. A text such as an agent's `system` belongs to no one block.
fn block_names<'a>(cx: &CheckContext<'a>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for (id, step) in cx.plan.all().filter(|(_, step)| !step.kind.steps().is_empty()) {
        let built_in = BLOCK_NAMES.into_iter().filter(|name| cx.scopes.resolve(name, Point::Within(id)).is_some());
        names.extend(built_in.map(|name| name as &'a str));
        names.extend(step.kind.as_each().and_then(|each| Some(&*each.items.alias.as_ref()?.value)));
    }
    names
}

struct Finder<'c, 'a> {
    cx: &'c CheckContext<'a>,
    block_names: BTreeSet<&'a str>,
}

impl Finder<'_, '_> {
    /// Returns a finding for the first placeholder in a text. `place` describes where the text is.
    fn finding(&self, text: &str, span: Span, place: &str) -> Option<Finding> {
        let braces = match self.cx.plan.rules.braces {
            Braces::Strict => Braces::Double,
            braces => braces,
        };
        let template = planc_grammar::template(&Text::supplied(text, span), braces, &mut Vec::new());
        let typed = &template.markup().find(|markup| self.reads_plan_name(markup))?.typed;
        // A list has one span for all of its texts, so the search is limited to keep the check linear.
        let source = self.cx.sources.text(span).unwrap_or_default();
        let source = &source[..source.floor_char_boundary(2 * text.len() + 1000)];
        let start = source.find(&**typed).map(|at| span.start + at as u32);
        let span = start.map_or(span, |start| Span::new(start, start + typed.len() as u32));
        let message = format!("`{}` is never filled in", shortened(&one_line(typed), 100));
        let finding = Finding::warning(Code::LiteralPlaceholder, span, message)
            .label(format!("{place} is not a template"))
            .note("if the braces are intended, add the comment `# planc: allow literal-placeholder`");
        Some(finding)
    }

    fn reads_plan_name(&self, markup: &Markup) -> bool {
        let scopes = self.cx.scopes;
        let is_known = |name: &str| {
            scopes.step(name).is_some() || scopes.resolve(name, Point::Top).is_some() || self.block_names.contains(name)
        };
        !markup.after_dollar
            && markup.shape != Shape::Other
            && markup.name.as_ref().is_some_and(|name| is_known(&name.value))
    }
}
