//! Go to definition and find references.

use gen_lsp_types::{Location, ReferenceParams, TextDocumentPositionParams};
use planc_compiler::ir::{Span, StepKind};

use crate::lsp::cursor::{self, CursorTarget, NameRole};
use crate::lsp::document::OpenPlan;
use crate::lsp::symbols::occurrences_at;
use crate::lsp::view::PlanView;

pub fn definition(document: &OpenPlan<'_>, params: TextDocumentPositionParams) -> Option<Vec<Location>> {
    let offset = document.offset(params.position);
    PlanView::with(document, |view| {
        let spans = match occurrences_at(view, offset) {
            Some((_, all)) => all.iter().filter(|one| one.is_declaration).map(|one| one.span).collect(),
            None => vec![producing_step(view, offset).or_else(|| named_definition(view, offset))?],
        };
        Some(spans.into_iter().filter_map(|span| view.positions.location(span)).collect())
    })
}

/// Finds the step that produces `item`, `prev`, `iteration` or a field.
fn producing_step(view: &PlanView<'_>, offset: u32) -> Option<Span> {
    let mut at_cursor = view.analysis().reads.iter().rev().filter(|read| read.span().touches(offset));
    let id = at_cursor.find_map(|read| read.resolution?.step())?;
    Some(view.plan[id].name.span)
}

/// Finds the agent, schema, plan or prompt file that a value names.
fn named_definition(view: &PlanView<'_>, offset: u32) -> Option<Span> {
    let CursorTarget::Value { key, node, .. } = cursor::at(view.root, view.dialect().keys(), offset)? else {
        return None;
    };
    let entry_in = |table: &str| Some(view.root.get(table)?.table()?.entry(node.text()?)?.key.span);
    let start = match (cursor::name_role(key)?, view.step_at(offset).map(|id| &view.plan[id].kind)) {
        (NameRole::Agent, _) => return entry_in("agents"),
        (NameRole::Schema, _) => return entry_in("schemas"),
        (NameRole::Plan, Some(StepKind::Use(used))) => view.compilation.plans[used.plan?.index()].span.start,
        (NameRole::File, Some(StepKind::Call(call))) => call.prompt.span.start,
        _ => return None,
    };
    Some(Span::new(start, start))
}

pub fn references(document: &OpenPlan<'_>, params: ReferenceParams) -> Option<Vec<Location>> {
    PlanView::with(document, |view| {
        let (_, all) = occurrences_at(view, document.offset(params.text_document_position_params.position))?;
        let wanted = all.iter().filter(|one| params.context.include_declaration || !one.is_declaration);
        Some(wanted.filter_map(|one| view.positions.location(one.span)).collect())
    })
}
