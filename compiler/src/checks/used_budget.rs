//! Reports a used plan whose limits do not hold, because a run has only those of its root plan.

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
        let (span, name) = (used.target.span, &used.target.value);
        let message = |key| format!("the `{key}` of `{name}` has no effect when another plan uses it");
        if let Some(cost) = own.max_cost.filter(|&own| root.max_cost.is_none_or(|root| root > own)) {
            sink.add(
                Finding::error(Code::NoEffect, span, message("max_cost"))
                    .label(format!("this can spend more than its {cost}"))
                    .help(format!(
                        "give the plan that you run a `max_cost` of at most {cost}, or accept its own limit with the \
                         comment `planc: allow no-effect`"
                    )),
            );
        }
        let counts = [
            ("max_agents", own.max_agents, root.max_agents, "start more agents"),
            ("concurrency", own.concurrency.map(u64::from), root.concurrency.map(u64::from), "run more steps at once"),
        ];
        for (key, own, root, excess) in counts {
            let Some(limit) = own.filter(|&own| root.is_none_or(|root| root > own)) else { continue };
            sink.add(
                Finding::error(Code::NoEffect, span, message(key))
                    .label(format!("this can {excess} than its {limit}"))
                    .help(format!(
                        "give the plan that you run a `{key}` of at most {limit}, or accept its own limit with the \
                         comment `planc: allow no-effect`"
                    )),
            );
        }
        if let Some(time) = own.timeout_secs.filter(|&own| root.timeout_secs.is_none_or(|root| root > own)) {
            sink.add(
                Finding::warning(Code::NoEffect, span, message("timeout"))
                    .label(format!("this can take longer than its {}", phrase::time(time)))
                    .help("give the plan that you run a `timeout` that is at most as long"),
            );
        }
    }
}
