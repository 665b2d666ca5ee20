//! Lowers a single source: it parses the text, validates the keys and calls the dialect's module.

use planc_grammar::Span;

use super::context::Context;
use super::lowerer::Lowerer;
use super::size::Size;
use super::{dialect, headers, phases, steps, tasks};
use crate::ir::{Dialect, Plan, Rules};
use crate::{Source, keys};

/// Lowers one plan without following its `use` steps. Also returns its size, including its prompt files.
pub fn lower_plan(source: &Source, context: &mut Context<'_>) -> Option<(Plan, Size)> {
    let base = context.sources.add(source.clone());
    let before = context.report.clone();
    let root = context.report.parse(source, base);
    let span = Span::new(base, base + source.text.len() as u32);
    let dialect = dialect::detect(&root, span, context.report)?;
    let rules = Rules::of(dialect).in_edition(context.edition);
    let (mut table, mut unknown_keys) = keys::read_with_unknown(&root, dialect.keys(), &rules, context.report)?;
    let typos = if unknown_keys.is_empty() { Vec::new() } else { headers::find_typos(source, base, &root, dialect) };
    let corrected_root;
    if !typos.is_empty() {
        *context.report = before;
        headers::report(&typos, context.report);
        let corrections: Vec<_> = typos.into_iter().map(|typo| typo.correction).collect();
        corrected_root = context.report.parse_corrected(source, base, &corrections);
        (table, unknown_keys) = keys::read_with_unknown(&corrected_root, dialect.keys(), &rules, context.report)?;
    }
    let terms_before = context.terms.total;
    let mut lowerer = Lowerer::new(context, source, dialect);
    let outline = match dialect {
        Dialect::Steps => steps::lower(&mut lowerer, &table),
        Dialect::Phases => phases::lower(&mut lowerer, &table),
        Dialect::Tasks => tasks::lower(&mut lowerer, &table),
    };
    if lowerer.context.terms.is_past_limit() {
        return None;
    }
    let size = Size::of(&root, source.text.len() + lowerer.included, lowerer.context.terms.total - terms_before);
    Some((lowerer.finish(&table, outline, unknown_keys, span), size))
}
