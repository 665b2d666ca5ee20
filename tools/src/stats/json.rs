//! Prints the figures of a plan for `planc stats --format json`.

use planc_vm::Money;
use serde_json::{Value as Json, json};

use super::{Group, Grouping, PlanStats, Samples, StepStats};

const MILLIS_PER_SECOND: f64 = 1e3;
const MICROS_PER_DOLLAR: f64 = 1e6;

/// Returns one line of JSON for each alternative.
pub fn json_lines(plan: &PlanStats, by: Option<Grouping>) -> String {
    let line = |group: &Group| {
        let mut json = group_json(group);
        json["plan"] = json!(plan.name);
        match by {
            Some(Grouping::Model) => json["model"] = json!(group.name),
            Some(Grouping::Version) => json["version"] = json!(group.name),
            None => {}
        }
        format!("{json}\n")
    };
    plan.groups.iter().map(line).collect()
}

fn group_json(group: &Group) -> Json {
    json!({
        "file": group.file.to_string_lossy(),
        "latest_run": group.latest_run,
        "runs": group.runs(),
        "done": group.done,
        "failed": group.failed,
        "blocked": group.blocked,
        "unfinished": group.unfinished,
        "done_share": group.done_share(),
        "seconds": samples_json(&group.millis, MILLIS_PER_SECOND),
        "cost": samples_json(&group.costs, MICROS_PER_DOLLAR),
        "paid_cost": group.paid.amount().map(Money::dollars),
        "unpriced_calls": group.paid.unpriced_calls,
        "steps": group.shown_steps().map(|(_, step)| step_json(step)).collect::<Vec<_>>(),
    })
}

fn step_json(step: &StepStats) -> Json {
    json!({
        "step": step.step,
        "ran": step.ran,
        "failed": step.failed,
        "asked_again": step.asked_again,
        "reused": step.reused,
        "cached": step.cached,
        "unfinished": step.unfinished,
        "seconds": samples_json(&step.millis, MILLIS_PER_SECOND),
        "cost": samples_json(&step.costs, MICROS_PER_DOLLAR),
        "paid_cost": step.paid.amount().map(Money::dollars),
        "unpriced_calls": step.paid.unpriced_calls,
    })
}

fn samples_json(samples: &Samples, per_unit: f64) -> Json {
    let [median, max] = [samples.median(), samples.max()].map(|sample| sample.map(|sample| sample as f64 / per_unit));
    json!({ "median": median, "max": max, "known": samples.known(), "unknown": samples.unknown })
}
