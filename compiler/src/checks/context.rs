//! The plan that is being checked, with the analyses that all checks share.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::analysis::runs::{Effort, Runs};
use crate::Sources;
use crate::analysis::flow::Flow;
use crate::analysis::reads::{Moment, Read, Site};
use crate::analysis::scope::{BLOCK_NAMES, Resolution, Scopes};
use crate::analysis::targets::Target;
use crate::analysis::types::Types;
use crate::analysis::{PlanAnalysis, Plans};
use crate::codegen::marks::Routes;
use crate::diagnostics::wording::Wording;
use crate::display::phrase;
use crate::ir::{Call, Markup, Plan, PlanId, Span, StepId, StepKind, UnresolvedPlaceholder};

/// A read-only view of one plan. It holds no findings, so no check can depend on those of another.
pub(super) struct CheckContext<'a> {
    pub id: PlanId,
    pub plan: &'a Plan,
    pub plans: &'a Plans,
    pub scopes: &'a Scopes<'a>,
    pub types: &'a Types<'a>,
    pub sources: &'a Sources,
    pub wording: &'static Wording,
    pub analysis: &'a PlanAnalysis<'a>,
    pub sites: &'a [Site<'a>],
    pub reads: Cow<'a, [Read<'a>]>,
    pub targets: &'a [Target<'a>],
    pub flow: &'a Flow<'a>,
    /// The plans of a compilation share this. It holds `None` if their code cannot be generated.
    runs: &'a OnceCell<Option<Runs>>,
}

impl<'a> CheckContext<'a> {
    pub fn new(
        analysis: &'a PlanAnalysis<'a>,
        plans: &'a Plans,
        types: &'a Types<'a>,
        sources: &'a Sources,
        runs: &'a OnceCell<Option<Runs>>,
    ) -> Self {
        let PlanAnalysis { id, plan, scopes, sites, targets, flow, .. } = analysis;
        let mut reads = Cow::Borrowed(&analysis.reads[..]);
        // A block that could not be lowered may be one that defines these names, so they count as resolved.
        // `Diff` serves as their resolution, because it is the one that refers to no step.
        for (index, read) in analysis.reads.iter().enumerate() {
            if BLOCK_NAMES.contains(&&*read.name.value)
                && scopes.blocks(read.point()).any(|block| matches!(plan[block].kind, StepKind::Hole(_)))
            {
                reads.to_mut()[index] = Read { resolution: Some(Resolution::Diff), path: &[], ..*read };
            }
        }
        let wording = Wording::of(plan);
        Self { id: *id, plan, plans, scopes, types, sources, wording, analysis, sites, reads, targets, flow, runs }
    }

    /// Returns the runs of the compilation. This is expensive, so a check asks only when it has found an error.
    pub fn runs(&self) -> Option<&'a Runs> {
        let generate =
            || Runs::new(self.plans.analysis(), self.sources, PlanId::ROOT, Routes::AsWritten, Effort::ERRORS);
        self.runs.get_or_init(generate).as_ref()
    }

    /// Returns the name by which the author knows a step.
    pub fn name(&self, id: StepId) -> &'a str {
        &self.plan.display_name(id).value
    }

    /// Returns "step", "phase" or "task".
    pub fn step_noun(&self) -> &'static str {
        phrase::step_word(self.plan)
    }

    /// Describes what reads at a moment, as the subject of a sentence.
    pub fn describe_reader(&self, moment: Moment) -> String {
        match (moment, moment.step()) {
            (_, Some(id)) => format!("`{}`", self.name(id)),
            (Moment::Edge(edge), _) => format!("the edge from `{}`", self.plan.edges()[edge].from.value),
            (Moment::Ensures, _) => "`ensures`".into(),
            _ => "`output`".into(),
        }
    }

    /// Returns the text of the plan's file.
    pub fn text(&self) -> &'a str {
        self.sources.text(self.plan.span).unwrap_or_default()
    }

    /// Returns the reads of one site.
    pub fn reads_of(&self, site: usize) -> &[Read<'a>] {
        let start = self.reads.partition_point(|read| read.site < site);
        &self.reads[start..][..self.reads[start..].partition_point(|read| read.site == site)]
    }

    /// Returns the call whose reply is a step's value: the step itself, or the last step of a loop or a sequence.
    pub fn replying_call(&self, id: StepId) -> Option<(StepId, &'a Call)> {
        match &self.plan[id].kind {
            StepKind::Call(call) => Some((id, call)),
            kind @ (StepKind::Loop(_) | StepKind::Sequence(_)) => {
                self.replying_call(self.plan.last_with_value(kind.steps())?)
            }
            _ => None,
        }
    }

    /// Returns whether `args` is worth suggesting: the plan declares arguments, or has no other input.
    pub fn expects_args(&self) -> bool {
        !self.plan.rules.has_input || self.plan.args.is_some()
    }

    /// Returns whether unresolved braces belong to another language, as in `${{ github.sha }}` or `import { test }`.
    pub fn is_foreign(&self, placeholder: &Markup) -> bool {
        placeholder.after_dollar
            || (self.plan.rules.unresolved_placeholder == UnresolvedPlaceholder::StaysAsTyped
                && placeholder.has_spaces())
    }

    /// Returns whether a step or an edge has a key whose meaning is unknown. It may be a setting that seems missing.
    pub fn has_unrecognized_key(&self, table: Span) -> bool {
        let keys = &self.plan.unknown_keys;
        let from_table = &keys[keys.partition_point(|key| key.span.start < table.start)..];
        from_table.iter().take_while(|key| table.touches(key.span.start)).any(|key| !key.is_typo)
    }
}
