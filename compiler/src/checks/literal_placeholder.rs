//! Warns about braces that look like a placeholder but will be sent as typed.

use std::collections::BTreeSet;

use super::analysis::malformed_placeholders::{Malformation, MalformedPlaceholder};
use super::analysis::unresolved_reads::{Cause, UnresolvedRead};
use super::context::CheckContext;
use crate::analysis::reads::{Content, Form};
use crate::diagnostics::report::Sink;
use crate::display::phrase::{one_line, placeholder, shortened};
use crate::ir::{Braces, Markup, Part, Shape, Span, TagKind};
use crate::{Code, Finding};

pub(super) fn check(
    cx: &CheckContext<'_>,
    reads: &[UnresolvedRead<'_>],
    malformed: &[MalformedPlaceholder<'_>],
    sink: &mut Sink<'_>,
) {
    let mut seen = BTreeSet::new();
    for UnresolvedRead { read, cause } in reads {
        if let (Cause::Literal, Form::Placeholder(found)) = (cause, read.form)
            && seen.insert((read.site, &read.name.value))
        {
            sink.add(unresolved(cx, found, &read.name.value));
        }
    }
    for site in cx.sites {
        if let Content::Template(template) = site.content {
            sink.extend(template.parts.iter().filter_map(|part| without_name(cx, part)));
        }
    }
    sink.extend(malformed.iter().map(|found| wrong_braces(cx, found)));
}

fn sent_as_typed(span: Span, what: &str) -> Finding {
    Finding::warning(Code::LiteralPlaceholder, span, format!("{what} will be sent as typed"))
}

fn unresolved(cx: &CheckContext<'_>, found: &Markup, name: &str) -> Finding {
    if !found.after_dollar {
        return stays_text(cx, found).label(format!("nothing is called `{name}`"));
    }
    sent_as_typed(found.span, &format!("`${}`", found.typed))
        .label("`${{` always begins text")
        .help(format!("for a `$` and then the value, write `{{{{\"$\"}}}}{}`", found.typed))
        .note("if the text is intended, put it between `{% raw %}` and `{% endraw %}`")
}

fn without_name(cx: &CheckContext<'_>, part: &Part) -> Option<Finding> {
    match part {
        Part::Tag(tag) if tag.kind == TagKind::UnclosedRaw => Some(
            sent_as_typed(tag.markup.span, "this tag").label("it is never closed").help("end it with `{% endraw %}`"),
        ),
        Part::Tag(tag) if tag.continues_block() => None,
        _ => {
            let markup = part.markup().filter(|markup| markup.shape == Shape::Constant)?;
            Some(stays_text(cx, markup).label("this reads none of the plan's names"))
        }
    }
}

fn stays_text(cx: &CheckContext<'_>, found: &Markup) -> Finding {
    let remedy = match cx.plan.rules.braces {
        // Single braces have no quoted form.
        Braces::Single => "add the comment `# planc: allow literal-placeholder`".into(),
        _ if found.shape != Shape::Selector => "put it between `{% raw %}` and `{% endraw %}`".into(),
        Braces::Double | Braces::Extended | Braces::Strict => {
            format!("write `{}`", placeholder(cx.plan, format_args!("{:?}", found.typed)))
        }
    };
    sent_as_typed(found.span, &format!("`{}`", shortened(&one_line(&found.typed), 100)))
        .help(format!("if that is intended, {remedy}"))
}

fn wrong_braces(cx: &CheckContext<'_>, found: &MalformedPlaceholder<'_>) -> Finding {
    let MalformedPlaceholder { span, inner, .. } = *found;
    let correction = || format!("write `{}`", placeholder(cx.plan, inner));
    match found.malformation {
        Malformation::ExtraBraces => sent_as_typed(span, &format!("the outer braces of `{{{inner}}}`"))
            .label("a placeholder takes one pair of braces in this dialect")
            .help(format!("write `{inner}`")),
        Malformation::SingleBraces => sent_as_typed(span, &format!("`{{{inner}}}`"))
            .label("a placeholder takes two pairs of braces in this dialect")
            .help(correction()),
        Malformation::Unclosed => {
            sent_as_typed(span, &format!("`{{{{{inner}}}`")).label("a closing brace is missing").help(correction())
        }
        Malformation::InvalidName(id) => sent_as_typed(span, &format!("`{{{{{inner}}}}}`"))
            .related(cx.plan[id].name.span, "no placeholder can read this name")
            .help("rename the step: start with an ASCII letter or `_`, and continue with those, digits or `-`"),
    }
}
