//! Measures the size of a parsed template or expression.

use crate::{Access, Expr, ExprKind, Part, Selector, Template};

/// Counts names, fields, indices, operators and literal values.
pub trait TermCount {
    fn term_count(&self) -> usize;
}

impl TermCount for Template {
    fn term_count(&self) -> usize {
        self.parts.iter().map(Part::term_count).sum()
    }
}

impl TermCount for Part {
    fn term_count(&self) -> usize {
        self.markup().map_or(0, |markup| markup.problems.len() + self.expr().map_or(1, Expr::term_count))
    }
}

impl TermCount for Selector {
    fn term_count(&self) -> usize {
        let filtered = |access: &Access| if let Access::Filter(filter) = access { filter.term_count() } else { 1 };
        1 + self.path.iter().map(|access| filtered(&access.value)).sum::<usize>()
    }
}

impl TermCount for Expr {
    fn term_count(&self) -> usize {
        match &self.kind {
            ExprKind::Select(selector) => selector.term_count(),
            ExprKind::Path(base, selector) => base.term_count() + selector.term_count(),
            ExprKind::Not(inner) => 1 + inner.term_count(),
            ExprKind::Apply(_, arguments) => 1 + arguments.iter().map(TermCount::term_count).sum::<usize>(),
            ExprKind::Binary(_, left, right) => 1 + left.term_count() + right.term_count(),
            ExprKind::Literal(json) => json.term_count(),
            ExprKind::Hole => 1,
        }
    }
}

impl TermCount for serde_json::Value {
    fn term_count(&self) -> usize {
        1 + match self {
            Self::Array(items) => items.iter().map(TermCount::term_count).sum(),
            Self::Object(fields) => fields.values().map(TermCount::term_count).sum(),
            _ => 0,
        }
    }
}

impl<T: TermCount> TermCount for Option<T> {
    fn term_count(&self) -> usize {
        self.as_ref().map_or(0, T::term_count)
    }
}
