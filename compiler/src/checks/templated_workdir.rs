//! Reports a placeholder in a `workdir`, which is not a template.

use super::context::CheckContext;
use crate::analysis::scope::Point;
use crate::diagnostics::report::Sink;
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    for (id, step) in cx.plan.all() {
        let of_call = step.kind.as_call().and_then(|call| call.workdir.as_ref());
        let Some(workdir) = of_call.or_else(|| step.kind.command()?.workdir.as_ref()) else { continue };
        // Braces around another name may be the real name of a folder, as they are in a project template.
        let mut names = workdir
            .split("{{")
            .skip(1)
            .filter_map(|inside| inside.trim_start().split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next());
        if let Some(name) = names.find(|name| cx.scopes.resolve(name, Point::Before(id)).is_some()) {
            sink.add(
                Finding::error(Code::InvalidValue, step.name.span, "a `workdir` cannot hold a placeholder")
                    .label(format!("`{name}` is never filled in there"))
                    .help(
                        r#"name the folder in the prompt, or change to it in the command, as in `cd "$PLANC_RUN_DIR"`"#,
                    ),
            );
        }
    }
}
