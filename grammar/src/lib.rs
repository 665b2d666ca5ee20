//! Text to trees with spans. It knows nothing of plans.

mod span;
mod syntax;

pub use span::{Name, Span, Spanned};
pub use syntax::{Access, Expr, ExprKind, Function, Operator, Part, Placeholder, Selector, Template};
