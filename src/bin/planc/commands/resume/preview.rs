//! Describes what a resume keeps, or what a fork reuses and what it runs again.

use std::collections::HashMap;

use planc_compiler::display::phrase::{counted, listed, one_line};
use planc_compiler::printable;
use planc_runtime::{Forecast, PendingRun, Preview, RerunReason, ReuseDecision, RunId};
use planc_tools::display::Labelled;
use planc_vm::{Address, Status, Text};

use crate::exit::CliError;
use crate::watch::format::cost;

/// The number of groups that are listed before a real run. A dry run lists every group and every address.
const MAX_GROUPS: usize = 20;
const MAX_ON_ONE_LINE: usize = 4;

/// Returns text that is safe to print.
pub fn describe(pending: &PendingRun<'_>, in_full: bool) -> Result<String, CliError> {
    let text = match (pending.preview()?, pending.resumed()) {
        (Preview::Resume { totals, next }, _) => {
            let next: Vec<_> = next.iter().map(|request| (&request.address, request.label.as_ref())).collect();
            let next = if next.is_empty() { String::new() } else { format!("; next:{}", list(&next, in_full)) };
            let (plan, calls) = (&pending.plan().program().name, counted(totals.calls, "finished call"));
            format!("{plan}: {calls} kept, {}{next}\n", cost(&totals))
        }
        (Preview::Finished(status), Some(replay)) => already_finished(&replay.header().id, &status),
        (Preview::Fork { parent, forecast }, _) => describe_fork(&parent, &forecast, in_full),
        (Preview::Start | Preview::Finished(_), _) => String::new(),
    };
    Ok(printable(&text).into())
}

pub fn already_finished(id: &RunId, status: &Status) -> String {
    format!("run {id} is {}, so there is nothing to resume; `--from STEP` or `--plan FILE` forks it\n", status.word())
}

fn describe_fork(parent: &RunId, forecast: &Forecast, in_full: bool) -> String {
    let list = |addresses: &[&Address]| {
        list(&addresses.iter().map(|&address| (address, forecast.labels.get(address))).collect::<Vec<_>>(), in_full)
    };
    let groups = group_by_decision(forecast);
    let (shown, hidden) = groups.split_at(if in_full { groups.len() } else { groups.len().min(MAX_GROUPS) });
    let mut text = format!("a new run, from run {parent}\n");
    for (decision, addresses) in shown {
        text += &format!("  {}:{}\n", title(decision, addresses.len()), list(addresses));
    }
    if !hidden.is_empty() {
        let count: usize = hidden.iter().map(|(_, addresses)| addresses.len()).sum();
        text += &format!("  and {count} more, which `--dry-run` lists\n");
    }
    let writers: Vec<_> = forecast.dropped_writers.iter().collect();
    if !writers.is_empty() {
        text += &format!("  dropped, although what they wrote is not undone:{}\n", list(&writers));
    }
    text
}

/// Lists requests after a colon. A dry run gives each a line with the name of its item, unless they are few and unnamed.
fn list(requests: &[(&Address, Option<&Text>)], in_full: bool) -> String {
    let addresses = requests.iter().map(|(address, _)| address);
    if !in_full {
        return format!(" {}", listed(addresses, "and"));
    }
    if requests.len() <= MAX_ON_ONE_LINE && requests.iter().all(|(_, label)| label.is_none()) {
        return format!(" {}", addresses.map(|address| format!("`{address}`")).collect::<Vec<_>>().join(", "));
    }
    let line = |&(address, label): &(_, Option<&Text>)| Labelled(address, &label.cloned()).to_string();
    requests.iter().map(|request| format!("\n    {}", one_line(&line(request)))).collect()
}

/// Requests that planc makes on behalf of a step, such as opening its worktree, follow from the step and are not
/// listed, unless they run again for a reason of their own.
fn is_listed(address: &Address, decision: &ReuseDecision) -> bool {
    address.without_operation() == *address
        || matches!(decision, ReuseDecision::Runs(RerunReason::Undone | RerunReason::Failed))
}

/// Returns the reused requests first, and the other groups in the order of the run.
fn group_by_decision(forecast: &Forecast) -> Vec<(&ReuseDecision, Vec<&Address>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    let mut indices = HashMap::new();
    for (address, decision) in forecast.decisions.iter().filter(|(address, decision)| is_listed(address, decision)) {
        let index = *indices.entry(decision).or_insert_with(|| {
            groups.push((decision, Vec::new()));
            groups.len() - 1
        });
        groups[index].1.push(address);
    }
    groups.sort_by_key(|(decision, _)| !matches!(decision, ReuseDecision::Reused | ReuseDecision::ReusedIfSame));
    groups
}

fn title(decision: &ReuseDecision, count: usize) -> String {
    let outcomes = counted(count as u64, "outcome");
    match decision {
        ReuseDecision::Reused => format!("{outcomes} reused"),
        ReuseDecision::ReusedIfSame => format!("{outcomes} reused if the request comes out the same"),
        ReuseDecision::Runs(reason) => format!("runs, because {reason}"),
        ReuseDecision::Unreached => "no longer reached".into(),
    }
}
