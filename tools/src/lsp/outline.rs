//! The document outline, which shows a plan's steps as a tree.

use gen_lsp_types::{DocumentSymbol, SymbolKind};
use planc_compiler::display::summary;
use planc_compiler::ir::StepId;

use crate::lsp::document::OpenPlan;
use crate::lsp::view::PlanView;

pub fn of(document: &OpenPlan<'_>) -> Option<Vec<DocumentSymbol>> {
    PlanView::with(document, |view| {
        Some([symbols(view, &view.plan.body), symbols(view, view.plan.finally.as_slice())].concat())
    })
}

fn symbols(view: &PlanView<'_>, steps: &[StepId]) -> Vec<DocumentSymbol> {
    steps.iter().map(|&id| symbol(view, id)).collect()
}

fn symbol(view: &PlanView<'_>, id: StepId) -> DocumentSymbol {
    let step = &view.plan[id];
    // The copies of a step are one step in the file. If a YAML alias repeats a step, its name is at the anchor.
    let inner: Vec<_> = step.kind.steps().iter().copied().filter(|&inner| view.plan[inner].span != step.span).collect();
    let name = Some(step.name.span).filter(|&name| step.span.to(name) == step.span).unwrap_or(step.span);
    #[expect(deprecated, reason = "the structure has no default")]
    DocumentSymbol {
        name: if step.name.value.trim().is_empty() { "step".into() } else { step.name.value.to_string() },
        detail: Some(summary::what(step)),
        kind: if step.kind.steps().is_empty() { SymbolKind::Function } else { SymbolKind::Namespace },
        tags: None,
        deprecated: None,
        range: view.positions.range(step.span),
        selection_range: view.positions.range(name),
        children: Some(symbols(view, &inner)),
    }
}
