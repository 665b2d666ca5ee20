//! Prints the figures of a plan as two tables: one for its runs and one for its steps.

use std::path::Path;
use std::time::Duration;

use planc_compiler::display::phrase::{number, one_line};
use planc_compiler::display::table as columns;
use planc_vm::Money;

use super::{Group, Grouping, Payment, PlanStats, Samples, StepStats};
use crate::display::HumanDuration;

const NOTHING: &str = "-";

/// Returns text that is safe for a terminal. A file inside `directory` is named relative to it.
pub fn table(plan: &PlanStats, by: Option<Grouping>, directory: &Path) -> String {
    let file = |group: &Group| group.file.strip_prefix(directory).unwrap_or(&group.file).display().to_string();
    let only_file = plan.groups.first().filter(|first| plan.groups.iter().all(|group| group.file == first.file));
    let title = one_line(&only_file.map_or(plan.name.to_string(), |group| format!("{} ({})", plan.name, file(group))));
    let run_row = |group: &Group| match only_file {
        Some(_) => run_row(group_name(group), group),
        None => run_row(format!("{} ({})", group_name(group), one_line(&file(group))), group),
    };
    let heading = match by {
        Some(Grouping::Model) => "MODEL",
        Some(Grouping::Version) => "VERSION",
        None => "",
    };
    let runs =
        [heading, "RUNS", "DONE", "UNFINISHED", "MEDIAN TIME", "MAX", "MEDIAN COST", "MAX", "PAID", "LATEST RUN"];
    let runs = [runs.map(String::from)].into_iter().chain(plan.groups.iter().map(run_row));
    let steps =
        ["STEP", heading, "RAN", "FAILED", "AGAIN", "REUSED", "MEDIAN TIME", "MAX", "MEDIAN COST", "MAX", "PAID"];
    let has_figures = |(_, step): &(_, &StepStats)| step.has_calls || step.ran + step.reused > 0;
    let steps = [steps.map(String::from)].into_iter().chain(plan.steps().into_iter().filter(has_figures).map(step_row));
    let (runs, steps) = match by {
        Some(_) => (aligned(runs), aligned(steps)),
        None => (aligned(runs.map(|[_, row @ ..]| row)), aligned(steps.map(without_group))),
    };
    format!("{title}\n\n{runs}\n{steps}")
}

fn aligned<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> String {
    columns::table(&rows.collect::<Vec<_>>())
}

fn without_group([step, mut row @ ..]: [String; 11]) -> [String; 10] {
    row[0] = step;
    row
}

fn run_row(name: String, group: &Group) -> [String; 10] {
    let done = match (group.done, group.ended()) {
        (_, 0) => NOTHING.into(),
        // The share is rounded down, so that 100% means every run.
        (done, ended) => format!("{}% ({} of {})", done * 100 / ended, number(done), number(ended)),
    };
    let ([time, max_time], [cost, max_cost]) = (times(&group.millis), costs(&group.costs));
    let latest = group.latest_run.as_ref().map_or(NOTHING.into(), ToString::to_string);
    let (runs, unfinished) = (number(group.runs()), number(group.unfinished));
    let paid = paid(group.paid);
    [name, runs, done, unfinished, time, max_time, cost, max_cost, paid, latest]
}

fn step_row((group, step): (&Group, &StepStats)) -> [String; 11] {
    let [ran, failed, again, reused] = [step.ran, step.failed, step.asked_again, step.reused + step.cached].map(number);
    let ([time, max_time], [cost, max_cost]) = (times(&step.millis), costs(&step.costs));
    let paid = if step.has_calls { paid(step.paid) } else { NOTHING.into() };
    [one_line(step.step.as_str()), group_name(group), ran, failed, again, reused, time, max_time, cost, max_cost, paid]
}

fn group_name(group: &Group) -> String {
    one_line(group.name.as_deref().unwrap_or("no model"))
}

fn times(millis: &Samples) -> [String; 2] {
    let text = |millis| HumanDuration(Duration::from_millis(millis)).to_string();
    [millis.median(), millis.max()].map(|millis| millis.map_or(NOTHING.into(), text))
}

fn costs(costs: &Samples) -> [String; 2] {
    let missing = if costs.unknown > 0 { "unknown" } else { NOTHING };
    [costs.median(), costs.max()].map(|cost| cost.map_or(missing.into(), |cost| Money(cost).to_string()))
}

fn paid(paid: Payment) -> String {
    match (paid.amount(), paid.unpriced_calls) {
        (None, _) => "unknown".into(),
        (Some(amount), 0) => amount.to_string(),
        (Some(amount), calls) => format!("{amount} + {} unknown", number(calls)),
    }
}
