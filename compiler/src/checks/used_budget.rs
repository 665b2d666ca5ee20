//! Warns about a used plan whose `max_cost` or `timeout` does not hold, because a run has only those of its root plan.

use planc_vm::PlanLimits;

use super::context::CheckContext;
use crate::diagnostics::report::Sink;
use crate::display::phrase;
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let plans = cx.plans.analysis();
    let root = plans.root().map_or_else(PlanLimits::default, |root| root.plan.limits);
    for used in cx.plan.steps.iter().filter_map(|step| step.kind.as_use()) {
        let Some(own) = used.plan.map(|id| plans[id].plan.limits) else { continue };
        let cost = own.max_cost.filter(|_| root.max_cost.is_none());
        let time = own.timeout_secs.filter(|_| root.timeout_secs.is_none());
        let ignored = [
            cost.map(|cost| ("max_cost", format!("this can spend more than its {cost}"))),
            time.map(|time| ("timeout", format!("this can take longer than its {}", phrase::time(time)))),
        ];
        for (key, label) in ignored.into_iter().flatten() {
            let message = format!("the `{key}` of `{}` has no effect when another plan uses it", used.target.value);
            sink.add(
                Finding::warning(Code::NoEffect, used.target.span, message)
                    .label(label)
                    .help(format!("set `{key}` in the plan that you run")),
            );
        }
    }
}
