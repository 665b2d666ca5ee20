//! Reports a `cache` on a call whose reply cannot stand in for the call.

use std::collections::BTreeMap;

use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::ir::{Call, Name, Session};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let continued = cx.plan.calls().filter_map(|(_, call)| match &call.session {
        Session::Of(owner) => Some((&*owner.value, owner)),
        Session::Fresh | Session::Continue => None,
    });
    let continued: BTreeMap<&str, &Name> = continued.collect();
    for (id, call) in cx.plan.calls() {
        let Some(cache) = &call.cache else { continue };
        let continuation = continued.get(cx.name(id));
        let Some((subject, label, help)) = obstacle(call, continuation.is_some()) else { continue };
        let finding = Finding::error(Code::MisplacedCache, cache.key, format!("`cache` cannot be used on {subject}"));
        let finding = finding.label(label).help(help);
        sink.add(match continuation {
            Some(owner) => finding.related(owner.span, "its agent session is continued here"),
            None => finding,
        });
    }
}

/// Returns what keeps a call from being cached, as a description of the call, a label and a help.
fn obstacle(call: &Call, is_continued: bool) -> Option<(String, &'static str, &'static str)> {
    let agent = &call.agent.agent;
    Some(if !agent.tools.read_only() {
        (
            format!("a call to `{}`, which can write", agent.name),
            "a cached reply would make none of the call's changes",
            "use a read-only agent, such as `agent = \"explore\"`, or remove `cache`",
        )
    } else if call.votes.is_some() {
        ("a call with `votes`".into(), "each vote must be cast anew", "remove `cache` or `votes`")
    } else if is_continued || !matches!(call.session, Session::Fresh) {
        (
            "a call that shares its agent session".into(),
            "a cached reply has no agent session",
            "remove `cache`, or remove `session` and pass the reply on in a prompt",
        )
    } else if call.todo.is_some() {
        ("a call with `todo`".into(), "a cached reply has no agent session for reminders", "remove `cache` or `todo`")
    } else {
        return None;
    })
}
