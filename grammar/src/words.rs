//! The size of a parsed template or expression.

use crate::{Access, Expr, ExprKind, Selector, Template};

/// Counts names, fields, indices, operators and literal values.
pub trait Words {
    fn words(&self) -> usize;
}

impl Words for Template {
    fn words(&self) -> usize {
        self.placeholders().map(|placeholder| placeholder.selector.words()).sum()
    }
}

impl Words for Selector {
    fn words(&self) -> usize {
        let filtered = |access: &Access| if let Access::Filter(filter) = access { filter.words() } else { 1 };
        1 + self.path.iter().map(|access| filtered(&access.value)).sum::<usize>()
    }
}

impl Words for Expr {
    fn words(&self) -> usize {
        match &self.kind {
            ExprKind::Select(selector) => selector.words(),
            ExprKind::Not(inner) | ExprKind::Apply(_, inner) => 1 + inner.words(),
            ExprKind::Binary(_, left, right) => 1 + left.words() + right.words(),
            ExprKind::Literal(json) => json.words(),
            ExprKind::Hole => 1,
        }
    }
}

impl Words for serde_json::Value {
    fn words(&self) -> usize {
        1 + match self {
            Self::Array(items) => items.iter().map(Words::words).sum(),
            Self::Object(fields) => fields.values().map(Words::words).sum(),
            _ => 0,
        }
    }
}

impl<T: Words> Words for Option<T> {
    fn words(&self) -> usize {
        self.as_ref().map_or(0, T::words)
    }
}
