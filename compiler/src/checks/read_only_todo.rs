//! A to-do list for an agent that can do none of it.

use super::Subject;
use crate::{Code, Finding, Report};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) {
    for (_, call) in subject.calls().filter(|(_, call)| call.agent.agent.tools.read_only()) {
        let Some(todo) = &call.todo else { continue };
        report.add(
            Finding::error(
                Code::ReadOnlyTodo,
                todo.key,
                format!("`{}` is read-only, so it cannot work through a `todo`", call.agent.agent.name),
            )
            .label("needs an agent that writes")
            .related(call.agent.span, "can neither edit nor run commands")
            .help("use an agent such as `builder`, or put the rows in the prompt"),
        );
    }
}
