//! A `save` on a step that runs more than once, or beside others.

use super::Subject;
use crate::ir::Kind;
use crate::{Code, Finding, Report};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) {
    let plan = subject.plan;
    for (id, call) in subject.calls() {
        let Some(save) = &call.save else { continue };
        let Some(block) =
            plan.around(id).find(|&block| matches!(plan[block].kind, Kind::Loop(_)) || plan[block].kind.forks())
        else {
            continue;
        };
        let kind = match plan[block].kind {
            Kind::Loop(_) | Kind::UntilQuiet(_) => "a loop",
            Kind::Each(_) if !plan.rules.refuse_shared_tree => "an `each`",
            _ => "a parallel",
        };
        report.add(
            Finding::error(Code::MisplacedSave, save.key, format!("`save` cannot be used inside {kind}"))
                .label("writes one file, once in a run")
                .related(plan[block].name.span, format!("this is {kind}"))
                .help(format!("save from a {} after it", subject.word())),
        );
    }
}
