//! Classifies each read of a name that resolves to nothing.

use std::collections::BTreeSet;

use super::subtraction::subtraction;
use super::unresolved_names::UnresolvedNames;
use crate::analysis::reads::{Form, Moment, Read};
use crate::analysis::template_blocks::POSITION;
use crate::checks::context::CheckContext;
use crate::diagnostics::work_budget::WorkBudget;
use crate::ir::{Name, Shape, StepId, StepKind, UnresolvedPlaceholder};
use crate::{NearestMatch, nearest};

pub struct UnresolvedRead<'a> {
    pub read: Read<'a>,
    pub cause: Cause<'a>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// This step has the name, but a block around it hides the name from the reader.
    Hidden(StepId),
    /// The name is built in, but not at this place.
    Misplaced(BuiltIn),
    Typo(NearestMatch<'a>),
    /// The name is a subtraction without spaces, whose `-` is at this offset in it.
    Subtraction(usize),
    /// No name is similar. The entry stands for all uses of its spelling.
    Undefined,
    /// The placeholder is legal, and stays in the text as it was typed.
    Literal,
}

/// A built-in name that exists only in some places or dialects.
#[derive(Clone, Copy)]
pub enum BuiltIn {
    Input,
    Prev,
    Item,
    ItemIndex,
    Deps,
    Run,
    Iteration,
    Diff,
}

pub fn unresolved_reads<'a>(cx: &CheckContext<'a>, names: &UnresolvedNames<'_>) -> Vec<UnresolvedRead<'a>> {
    let mut classifier = Classifier { cx, budget: WorkBudget::default(), dissimilar: BTreeSet::new() };
    let mut undefined = BTreeSet::new();
    let mut found = Vec::new();
    for &read in cx.reads.iter().filter(|read| read.resolution.is_none() && !names.is_explained(read.name)) {
        if undefined.contains(&*read.name.value) {
            continue;
        }
        let Some(cause) = classifier.cause(&read) else { continue };
        if matches!(cause, Cause::Undefined) {
            undefined.insert(&*read.name.value);
        }
        found.push(UnresolvedRead { read, cause });
    }
    found.retain(|found| !(matches!(found.cause, Cause::Literal) && undefined.contains(&*found.read.name.value)));
    found
}

struct Classifier<'a, 'c> {
    cx: &'c CheckContext<'a>,
    budget: WorkBudget,
    /// The spellings that are already known to resemble no name.
    dissimilar: BTreeSet<&'a str>,
}

impl<'a> Classifier<'a, '_> {
    /// Returns `None` for a read that is not a name at all, or that is a target.
    fn cause(&mut self, read: &Read<'a>) -> Option<Cause<'a>> {
        let cx = self.cx;
        match read.form {
            Form::Filter { .. } | Form::Source => return None,
            Form::Placeholder(placeholder) if placeholder.after_dollar => {
                return cx.scopes.resolve_name(read.name, read.point()).map(|_| Cause::Literal);
            }
            Form::Placeholder(placeholder) if cx.is_foreign(placeholder) => {
                return self.similar_name(read).map(|_| Cause::Literal);
            }
            _ => {}
        }
        if let Some(id) = cx.scopes.step(&read.name.value) {
            return Some(Cause::Hidden(id));
        }
        let must_resolve = must_resolve(cx, read);
        if let Some(name) = built_in(cx, read).filter(|_| must_resolve) {
            return Some(Cause::Misplaced(name));
        }
        let type_of = |name: &str| {
            let name = Name::new(name.into(), read.name.span);
            cx.scopes.resolve_name(&name, read.point()).map(|found| cx.types.of_resolution(cx.id, found, read.point()))
        };
        if let Some(at) = subtraction(cx, read.name, read.point(), type_of) {
            return Some(Cause::Subtraction(at));
        }
        Some(match self.similar_name(read) {
            Some(similar) => Cause::Typo(similar),
            None if must_resolve => Cause::Undefined,
            None => Cause::Literal,
        })
    }

    fn similar_name(&mut self, read: &Read<'a>) -> Option<NearestMatch<'a>> {
        /// Roughly the number of built-in names and facts.
        const BUILT_IN_NAMES: usize = 20;
        let cx = self.cx;
        let locals = || cx.scopes.loop_names(read.point(), read.name.span.start).map(|(name, _)| name);
        if &*read.name.value == "forloop" && locals().next().is_some() {
            return Some(NearestMatch { word: POSITION, is_unique: true, is_typo: true });
        }
        if let Some(similar) = nearest(&read.name.value, locals().collect::<BTreeSet<_>>()) {
            return Some(similar);
        }
        if self.dissimilar.contains(&*read.name.value) || !self.budget.spend(BUILT_IN_NAMES + cx.plan.steps.len()) {
            return None;
        }
        // A fact has no fields, so `{{ os.name }}` is not a misspelling of one.
        // Nor is `{{ date | format }}` likely to be.
        let is_expression = matches!(read.form, Form::Placeholder(found) if found.shape != Shape::Selector);
        let may_be_fact = read.path.is_empty() && !is_expression;
        let visible = cx.scopes.visible(read.point());
        let names = visible.filter(|(_, resolution)| may_be_fact || !resolution.is_from_host());
        let keywords: &[&str] = match (read.form, read.moment) {
            (Form::Expression, Moment::Finish(block)) if matches!(cx.plan[block].kind, StepKind::Each(_)) => {
                &["pick", "true", "false"]
            }
            (Form::Expression, _) if read.path.is_empty() => &["true", "false", "null"],
            _ => &[],
        };
        let similar = nearest(&read.name.value, names.map(|(name, _)| name).chain(keywords.iter().copied()));
        if similar.is_none() {
            self.dissimilar.insert(&read.name.value);
        }
        similar
    }
}

/// Returns whether the read is an error even if it resembles no name.
fn must_resolve(cx: &CheckContext<'_>, read: &Read<'_>) -> bool {
    match (read.form, cx.plan.rules.unresolved_placeholder) {
        (Form::Placeholder(_), UnresolvedPlaceholder::StaysAsTyped) => false,
        (Form::Placeholder(placeholder), UnresolvedPlaceholder::ErrorIfBare) => {
            placeholder.shape == Shape::Selector && read.path.is_empty() && !placeholder.has_spaces()
        }
        _ => true,
    }
}

fn built_in(cx: &CheckContext<'_>, read: &Read<'_>) -> Option<BuiltIn> {
    match &*read.name.value {
        "input" => Some(BuiltIn::Input),
        _ if !cx.plan.rules.has_block_names => None,
        "prev" => Some(BuiltIn::Prev),
        "item" => Some(BuiltIn::Item),
        "item_index" if cx.plan.rules.has_index_and_directories => Some(BuiltIn::ItemIndex),
        "deps" if cx.plan.rules.has_index_and_directories => Some(BuiltIn::Deps),
        "run" if cx.plan.rules.has_index_and_directories => Some(BuiltIn::Run),
        "iteration" => Some(BuiltIn::Iteration),
        "diff" if cx.wording.explains_diff => Some(BuiltIn::Diff),
        _ => None,
    }
}
