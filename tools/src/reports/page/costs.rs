//! Adds up and formats time, tokens and cost. The page's script formats none of them, so each has one format.

use std::collections::BTreeMap;
use std::time::Duration;

use planc_compiler::display::phrase::{counted, number, one_line};
use planc_vm::{Action, StepId, Totals};
use serde::Serialize;

use super::Page;
use super::requests::Request;
use crate::display::{HumanDuration, TokenCount, step_name, used_by};

/// What some requests used together. A figure that does not apply to them is empty.
#[derive(Serialize)]
pub struct Spending {
    time: String,
    cost: String,
    tokens: String,
}

#[derive(Serialize)]
pub struct StepCost {
    name: String,
    requests: String,
    #[serde(flatten)]
    spending: Spending,
    /// The step's part of the run's cost, or of its time if it has no cost.
    share: f64,
    rows: Vec<usize>,
}

#[derive(Serialize)]
pub struct Costs {
    /// What the shares measure.
    measure: &'static str,
    steps: Vec<StepCost>,
}

pub fn duration(millis: u64) -> String {
    HumanDuration(Duration::from_millis(millis)).to_string()
}

impl Page<'_> {
    pub(super) fn spending(&self, rows: impl IntoIterator<Item = usize>) -> Spending {
        let (totals, millis) = self.totals(rows);
        let has_cost = totals.calls > 0 || totals.usage.cached > 0 || totals.usage.cost.is_some();
        let tokens = totals.usage.tokens();
        Spending {
            time: duration(millis),
            cost: if has_cost { (self.supplement.format_cost)(&totals) } else { String::new() },
            tokens: if tokens > 0 { TokenCount(tokens).to_string() } else { String::new() },
        }
    }

    fn totals(&self, rows: impl IntoIterator<Item = usize>) -> (Totals, u64) {
        let (mut totals, mut millis) = (Totals::default(), 0u64);
        for row in rows.into_iter().map(|row| &self.report.rows[row]) {
            let Some(finish) = &row.entry.finish else { continue };
            totals.usage += row.usage();
            millis = millis.saturating_add(finish.millis);
            // As in the run's own totals, a call that was cut off adds its usage but is not counted.
            if matches!(row.entry.request.action, Action::Call(_)) && finish.is_final() && finish.usage.cached == 0 {
                totals.calls += 1;
                totals.unpriced += u64::from(finish.usage.cost.is_none());
            }
        }
        (totals, millis)
    }

    /// Returns the figures of the header. They count the rows that the page lists.
    pub(super) fn figures(&self, rows: &[Request]) -> Vec<(&'static str, String)> {
        let (totals, _) = self.totals(0..rows.len());
        let Spending { cost, tokens, .. } = self.spending(0..rows.len());
        let unless_zero = |count: u64| if count > 0 { number(count) } else { String::new() };
        let failed = rows.iter().filter(|row| row.failed).count() as u64;
        let retried = rows.iter().filter(|row| row.retried).count() as u64;
        let retried = if retried > 0 { format!(" ({} retried)", number(retried)) } else { String::new() };
        let calls =
            if totals.calls > 0 { format!(" ({})", counted(totals.calls, "agent call")) } else { String::new() };
        vec![
            ("Time", HumanDuration(self.report.replay.elapsed()).to_string()),
            ("Cost", cost),
            ("Tokens", tokens),
            ("Requests", number(rows.len() as u64) + &calls),
            ("Failed requests", unless_zero(failed) + &retried),
            ("Cache hits", unless_zero(totals.usage.cached)),
        ]
    }

    /// Returns the cost of each step, the highest first. A built-in plan's own scripts count for the step that uses it.
    pub(super) fn costs(&self, rows: &[Request]) -> Costs {
        let program = &self.report.replay.program;
        let mut by_step = BTreeMap::<StepId, Vec<usize>>::new();
        for (index, row) in self.report.rows.iter().enumerate() {
            let step = row.entry.request.step;
            by_step
                .entry(used_by(program, step).filter(|_| rows[index].plumbing).unwrap_or(step))
                .or_default()
                .push(index);
        }
        let all = self.totals(0..rows.len());
        let is_priced = all.0.usage.cost.is_some_and(|cost| cost.0 > 0);
        let weight = |(totals, millis): (Totals, u64)| {
            (if is_priced { totals.usage.cost.unwrap_or_default().0 } else { millis }) as f64
        };
        let step_cost = |(step, rows): (StepId, Vec<usize>)| {
            let plan = used_by(program, step).filter(|&user| user != step).map(|user| step_name(program, user));
            let name = plan.into_iter().chain([step_name(program, step)]).collect::<Vec<_>>().join("/");
            let is_merge = |&row: &usize| matches!(self.report.rows[row].entry.request.action, Action::Merge { .. });
            StepCost {
                name: one_line(&if rows.iter().all(is_merge) { format!("{name}:merge") } else { name }),
                requests: number(rows.len() as u64),
                spending: self.spending(rows.iter().copied()),
                share: weight(self.totals(rows.iter().copied())) / weight(all).max(1.0),
                rows,
            }
        };
        let mut steps: Vec<_> = by_step.into_iter().map(step_cost).collect();
        steps.sort_by(|one, other| other.share.total_cmp(&one.share));
        Costs { measure: if is_priced { "cost" } else { "time" }, steps }
    }
}
