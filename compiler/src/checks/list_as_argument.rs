//! Warns about a list that a command gets as one argument.

use super::context::CheckContext;
use crate::analysis::reads::{Content, Purpose};
use crate::analysis::types::Kinds;
use crate::diagnostics::report::Sink;
use crate::display::phrase::Written;
use crate::ir::{Braces, Span};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for site in cx.sites.iter().filter(|_| cx.plan.rules.braces == Braces::Extended) {
        let (Content::Expr(list, Purpose::Argument), Some(found)) = (site.content, site.placeholder) else { continue };
        if !found.spreads && cx.types.expr(cx.id, list, site.moment.point(), None).kinds().present() == Kinds::LIST {
            let (text, start) = (Written(list), list.span.start);
            sink.add(
                Finding::warning(
                    Code::ListAsArgument,
                    found.markup.span,
                    format!("`{text}` becomes a single argument"),
                )
                .label("this list is passed as JSON")
                .help(format!("for one argument for each element, write `{{{{...{text}}}}}`"))
                .suggestion(Span::new(start, start), "..."),
            );
        }
    }
}
