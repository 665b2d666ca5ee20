//! Describes each request for the page's list.

use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::display::phrase::one_line;
use planc_runtime::journal::State;
use planc_vm::{Action, Address};
use serde::Serialize;

use super::Page;
use super::costs::{Spending, duration};
use super::diff::FileDiff;
use crate::display::{Name, is_plumbing};
use crate::reports::run_report::RequestRow;
use crate::reports::text_pool::TextPool;
use crate::reports::timeline::Timeline;

#[derive(Serialize)]
pub struct Request {
    address: String,
    /// The name for people, without the label.
    name: String,
    /// The label of the request's item, or empty.
    label: String,
    /// The ids of the request's step in the diagram and of the blocks that enclose it.
    nodes: Vec<u32>,
    kind: &'static str,
    verdict: String,
    pub failed: bool,
    /// Whether it failed, and another attempt or another try of its item took its place.
    pub retried: bool,
    pub plumbing: bool,
    critical: bool,
    by: String,
    start: u64,
    end: u64,
    began: String,
    #[serde(flatten)]
    spending: Spending,
    /// Labels with the indexes of their texts.
    parts: Vec<(&'static str, usize)>,
    /// The change that a merge applied or tried to apply.
    diff: Vec<FileDiff>,
}

impl Page<'_> {
    pub(super) fn requests(&self, texts: &mut TextPool) -> Vec<Request> {
        let (report, program) = (self.report, &self.report.replay.program);
        let plan = &report.replay.compilation.plans[0];
        let timeline = Timeline::of(report.history, report.state == State::Running);
        let (spans, replaced) = (timeline.active_spans(), self.replaced_rows());
        let describe = |(position, row): (usize, &RequestRow<'_>)| {
            let request = &row.entry.request;
            let nodes = std::iter::successors(self.diagram_steps.enclosing(request.step), |&id| plan[id].parent);
            let name = Name::of(program, request);
            let (start, end) = spans[row.index];
            Request {
                address: one_line(request.address.as_str()),
                label: one_line(name.item().unwrap_or_default()),
                name: one_line(&name.without_item().to_string()),
                nodes: nodes.map(|id| id.0).collect(),
                kind: row.kind(),
                verdict: one_line(&row.verdict),
                failed: row.is_failure(),
                retried: row.is_failure() && replaced[position],
                plumbing: is_plumbing(program, request),
                critical: timeline.critical[row.index],
                by: one_line(&row.by),
                start,
                end,
                began: duration(start),
                spending: self.spending([position]),
                parts: row.parts.iter().map(|(title, body)| (*title, texts.add(body))).collect(),
                diff: match &request.action {
                    Action::Merge { from } => self.worktree_diff(from, texts),
                    _ => Vec::new(),
                },
            }
        };
        report.rows.iter().enumerate().map(describe).collect()
    }

    pub(super) fn worktree_diff(&self, tree: &Address, texts: &mut TextPool) -> Vec<FileDiff> {
        let files = self.supplement.change.as_ref().and_then(|change| change.worktrees.get(tree.as_str()));
        files.into_iter().flatten().map(|file| FileDiff::of_versions(file, texts)).collect()
    }

    /// Returns for each row whether a later attempt follows it, or it lies in a discarded try.
    fn replaced_rows(&self) -> Vec<bool> {
        let addresses = || self.report.rows.iter().map(|row| &row.entry.request.address).enumerate();
        let last: BTreeMap<_, _> = addresses().map(|(row, address)| (address.first_attempt(), row)).collect();
        let discarded: BTreeSet<_> = self.report.replay.machine.discarded_tries().collect();
        let is_replaced = |(row, address): (usize, &Address)| {
            last[&address.first_attempt()] != row || enclosing(address).any(|outer| discarded.contains(&outer))
        };
        addresses().map(is_replaced).collect()
    }
}

/// Returns the items and blocks around an address, from the innermost.
pub fn enclosing(address: &Address) -> impl Iterator<Item = Address> + use<> {
    std::iter::successors(address.parent(), Address::parent)
}
