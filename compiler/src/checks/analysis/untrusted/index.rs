//! The facts about one plan that the graph of texts would otherwise have to search for.

use super::place::Place;
use crate::Map;
use crate::analysis::PlanAnalysis;
use crate::ir::{Part, Selector, StepId, StepKind};

#[derive(Default)]
pub struct Index<'a> {
    /// The entries of `untrusted`, by the place that they name.
    pub listed: Map<Place, Vec<&'a Selector>>,
    /// For each call with `session.of`, the step that starts the session, at the end of any chain of such calls.
    pub owners: Map<StepId, StepId>,
    /// The calls that send their prompts into each step's agent session, in source order.
    pub guests: Map<StepId, Vec<StepId>>,
    /// The commands that run across the copies of each block.
    pub across: Map<StepId, Vec<StepId>>,
    /// The `write` steps, by their path if it is constant.
    pub files: Map<&'a str, Vec<StepId>>,
}

impl<'a> Index<'a> {
    pub fn new(PlanAnalysis { plan, scopes, references, .. }: &'a PlanAnalysis<'a>) -> Self {
        let mut index = Self::default();
        for entry in &plan.untrusted {
            let mut pending = match (scopes.step(&entry.root.value), &*entry.root.value) {
                (Some(id), _) => vec![Place::Step(id)],
                (None, "input") => vec![Place::Input],
                (None, "args") => vec![Place::Args],
                (None, _) => Vec::new(),
            };
            while let Some(place) = pending.pop() {
                let entries = index.listed.entry(place).or_default();
                if entries.last().is_some_and(|last| last.path.is_empty()) {
                    continue;
                }
                entries.push(entry);
                // The text of a block can also be read under the names of the steps that it comes from.
                let Place::Step(id) = place else { continue };
                match &plan[id].kind {
                    kind @ (StepKind::Loop(_) | StepKind::Sequence(_)) => {
                        pending.extend(plan.last_with_value(kind.steps()).map(Place::Step));
                    }
                    kind if kind.exports_names() => pending.extend(kind.steps().iter().copied().map(Place::Step)),
                    _ => {}
                }
            }
        }
        for (&guest, named) in &references.session_owners {
            let owner = *index.owners.get(named).unwrap_or(named);
            index.owners.insert(guest, owner);
            index.guests.entry(owner).or_default().push(guest);
        }
        for (&id, &block) in references.worktree_blocks.iter().filter(|&(&id, _)| plan[id].kind.command().is_some()) {
            index.across.entry(block).or_default().push(id);
        }
        for (id, step) in plan.all() {
            if let StepKind::Write(write) = &step.kind
                && let [Part::Text(path)] = &write.path.parts[..]
            {
                index.files.entry(path.value.trim_start_matches("./")).or_default().push(id);
            }
        }
        index
    }
}
