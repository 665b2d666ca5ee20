//! Reports `fresh` outside `assert` and `ensures`.

use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for read in cx.reads.iter().filter(|read| read.asks_freshness() && !cx.sites[read.site].is_statement()) {
        let message = "`fresh` can be used only in `assert` and `ensures`";
        sink.add(
            Finding::error(Code::InvalidExpression, read.name.span, message)
                .label(format!("this asks whether `{}` is fresh", read.name.value))
                .help("state it as the `assert` of the step that relies on it, and `compile` proves it"),
        );
    }
}
