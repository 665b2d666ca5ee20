//! Renames a step, an argument, an item or a loop variable, unless that could change what the plan means.

use std::collections::HashMap;

use gen_lsp_types::{Range, RenameParams, TextDocumentPositionParams, WorkspaceEdit};
use planc_compiler::analysis::scope::FACTS;
use planc_compiler::analysis::template_blocks::POSITION;
use planc_compiler::ir::Name;
use planc_compiler::{Code, Severity};

use crate::lsp::cursor::{self, CursorTarget, NameRole};
use crate::lsp::document::OpenPlan;
use crate::lsp::symbols::{Occurrence, Symbol, occurrences_at};
use crate::lsp::view::PlanView;

/// The built-in names that a step would hide, and the words that an expression does not read as names.
const RESERVED: [&str; 12] = [
    "input",
    "args",
    "item",
    "item_index",
    "RUN_DIR",
    "PLAN_DIR",
    "prev",
    "iteration",
    "diff",
    "true",
    "false",
    "null",
];

#[derive(Debug, thiserror::Error)]
pub enum RenameError {
    #[error("a part of the plan cannot be read and may also use this name; fix its errors first")]
    Unreadable,
    #[error("`{0}` is named after its agent or gate; give it an `id` first")]
    ImplicitName(String),
    #[error("in the filter on line {line}, `{name}` may also be a field of the elements; give them a schema first")]
    MayBeField { name: String, line: u32 },
    #[error("a name must start with a letter or `_`, followed by letters, digits, `_` or `-`")]
    InvalidName,
    #[error("`{0}` already means something in this plan")]
    NameInUse(String),
}

/// Returns the range of the name at the cursor, or `None` if nothing there can be renamed.
pub fn prepare(document: &OpenPlan<'_>, params: TextDocumentPositionParams) -> Result<Option<Range>, RenameError> {
    let prepare = |view: &PlanView<'_>| {
        let (at_cursor, all) = occurrences_at(view, document.offset(params.position))?;
        Some(check_all_found(document, view, &all).map(|()| view.positions.range(at_cursor.span)))
    };
    PlanView::with(document, prepare).transpose()
}

pub fn apply(document: &OpenPlan<'_>, params: RenameParams) -> Result<Option<WorkspaceEdit>, RenameError> {
    let rename = |view: &PlanView<'_>| {
        let (at_cursor, all) = occurrences_at(view, document.offset(params.text_document_position_params.position))?;
        let allowed = check_all_found(document, view, &all)
            .and_then(|()| check_new_name(view, &at_cursor.symbol, &params.new_name));
        let mut changes = HashMap::<_, Vec<_>>::new();
        for occurrence in &all {
            let edit = view.positions.edit(occurrence.span, &params.new_name);
            changes.entry(view.positions.location(occurrence.span)?.uri).or_default().push(edit);
        }
        Some(allowed.map(|()| WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() }))
    };
    PlanView::with(document, rename).transpose()
}

/// Checks that no occurrence can have been missed, and that each declaration is written out where it can be edited.
fn check_all_found(document: &OpenPlan<'_>, view: &PlanView<'_>, all: &[Occurrence]) -> Result<(), RenameError> {
    use Code::{DuplicateName, InvalidExpression, InvalidTemplate, Syntax, WrongType};
    let hides_names = |code| matches!(code, Syntax | InvalidTemplate | InvalidExpression | WrongType | DuplicateName);
    let errors = document.compilation.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let has_hole = view.plan.has_hole();
    if has_hole || errors.map(|finding| finding.code).any(hides_names) {
        return Err(RenameError::Unreadable);
    }
    if let Some(unclear) = all.iter().find(|one| one.may_be_field) {
        let line = view.positions.range(unclear.span).start.line + 1;
        return Err(RenameError::MayBeField { name: unclear.symbol.name().into(), line });
    }
    let is_explicit = |one: &Occurrence| match cursor::at(view.root, view.dialect().keys(), one.span.start) {
        Some(CursorTarget::Value { key, .. }) => cursor::name_role(key) == Some(NameRole::Declaration),
        // This is an argument, or a step that a YAML alias repeats.
        _ => true,
    };
    match all.iter().find(|one| one.is_declaration && !matches!(one.symbol, Symbol::Variable(_)) && !is_explicit(one)) {
        Some(implicit) => Err(RenameError::ImplicitName(implicit.symbol.name().into())),
        None => Ok(()),
    }
}

fn check_new_name(view: &PlanView<'_>, symbol: &Symbol, name: &str) -> Result<(), RenameError> {
    if !planc_grammar::is_identifier(name) {
        return Err(RenameError::InvalidName);
    }
    let analysis = view.analysis();
    let loops = analysis.scopes.templates.loops();
    let is_in_use = match symbol {
        Symbol::Step(_) | Symbol::Item(..)
            if loops.iter().any(|found| name == POSITION || *found.variable.value == *name) =>
        {
            true
        }
        Symbol::Variable(declared) => {
            let is_hidden = |read: &Name| {
                *read.value == *name
                    && loops.iter().any(|found| found.variable == declared && found.body.touches(read.span.start))
            };
            let names = analysis.reads.iter().map(|read| read.name).chain(loops.iter().map(|found| found.variable));
            [POSITION, "true", "false", "null"].contains(&name) || names.into_iter().any(is_hidden)
        }
        Symbol::Step(_) | Symbol::Item(..) => {
            let mut aliases = view.plan.steps.iter().filter_map(|step| step.kind.as_each()?.items.alias.as_ref());
            analysis.scopes.step(name).is_some()
                || aliases.any(|alias| *alias.value == *name)
                || RESERVED.contains(&name)
                || FACTS.contains(&name)
                || analysis.reads.iter().any(|read| *read.name.value == *name)
        }
        Symbol::Argument(_) => view.plan.args.iter().flatten().any(|argument| *argument.name.value == *name),
    };
    if is_in_use && name != symbol.name() { Err(RenameError::NameInUse(name.into())) } else { Ok(()) }
}
