//! Reports the mistakes in placeholders and tags that are the plan's. The parser cannot, because it knows no names.

use super::context::CheckContext;
use crate::analysis::reads::{Content, Purpose};
use crate::analysis::scope::Point;
use crate::diagnostics::report::Sink;
use crate::ir::{Part, Template};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for site in cx.sites {
        match (site.content, site.placeholder) {
            (Content::Template(template), _) => check_template(cx, template, site.moment.point(), sink),
            (Content::Expr(_, purpose), Some(found)) if found.spreads && purpose != Purpose::Argument => sink.add(
                Finding::error(Code::InvalidTemplate, found.markup.span, "a list cannot be spread here")
                    .label("`...` only works in a whole element of a `command` list")
                    .help("for text, write `join(list, ' ')` or a `{% for %}` loop"),
            ),
            _ => {}
        }
    }
}

fn check_template(cx: &CheckContext<'_>, template: &Template, point: Point, sink: &mut Sink<'_>) {
    let is_own = |part| cx.scopes.owns_part(template, part, point);
    let has_own_tags = template.parts.iter().any(|part| matches!(part, Part::Tag(_)) && is_own(part));
    for part in &template.parts {
        let Some(markup) = part.markup().filter(|markup| !markup.problems.is_empty() || matches!(part, Part::Tag(_)))
        else {
            continue;
        };
        let error = |message| Finding::error(Code::InvalidTemplate, markup.span, message);
        match part {
            _ if is_own(part) => sink.extend(markup.problems.iter().cloned().map(Finding::from)),
            Part::Tag(tag) if tag.continues_block() => match tag.opener.and_then(|at| template.parts[at].markup()) {
                None if has_own_tags || cx.scopes.owns(markup, point) => {
                    sink.add(error("no tag opens the block that this tag belongs to"));
                }
                Some(opener) if markup.name.is_some() && cx.scopes.owns(markup, point) => sink.add(
                    error("this tag reads a name of the plan, but its `if` does not")
                        .related(opener.span, "this is text")
                        .help("correct the `if`, or put the block between `{% raw %}` and `{% endraw %}`"),
                ),
                _ => {}
            },
            _ => {}
        }
    }
}
