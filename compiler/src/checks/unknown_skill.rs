//! A skill that no folder holds.

use super::Subject;
use crate::{Code, Finding, Host, Map, Report};

pub(super) fn check(subject: &Subject<'_>, host: &dyn Host, report: &mut Report) {
    let mut asked: Map<&str, ()> = Map::default();
    // The `octomind` back end loads skills from places of its own.
    let calls = subject.calls().filter(|(_, call)| call.agent.agent.backend.as_deref() != Some("octomind"));
    for skill in calls.flat_map(|(_, call)| &call.skills) {
        if asked.insert(&skill.value, ()).is_none() && !host.has_skill(&skill.value) {
            report.add(
                Finding::warning(Code::UnknownSkill, skill.span, format!("there is no skill called `{}`", skill.value))
                    .label("the agent will be told to go on without it")
                    .help(format!("put it in `.planc/skills/{}/SKILL.md`", skill.value)),
            );
        }
    }
}
