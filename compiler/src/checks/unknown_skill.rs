//! Warns about a skill that is in none of the skill folders.

use std::collections::BTreeSet;

use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::ir::Call;
use crate::{Code, Finding, Host};

pub(super) fn check(cx: &CheckContext<'_>, host: &dyn Host, sink: &mut Sink<'_>) {
    let mut seen = BTreeSet::new();
    let loads_own_skills =
        |call: &Call| call.agent.agent.backend.as_deref().is_some_and(|name| host.loads_own_skills(name));
    let calls = cx.plan.calls().filter(|(_, call)| !call.skills.is_empty() && !loads_own_skills(call));
    let path = cx.sources.at(cx.plan.span.start).map_or("", |(_, source)| &source.path);
    for skill in calls.flat_map(|(_, call)| &call.skills) {
        if seen.insert(&skill.value) && !host.has_skill(&skill.value) && !host.has_own_skill(path, &skill.value) {
            sink.add(
                Finding::warning(Code::UnknownSkill, skill.span, format!("there is no skill called `{}`", skill.value))
                    .label("the agent will be told to continue without it")
                    .help(format!("put it in `.planc/skills/{}/SKILL.md`", skill.value)),
            );
        }
    }
}
