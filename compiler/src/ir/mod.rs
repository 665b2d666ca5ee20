//! The intermediate representation (IR), to which every dialect is lowered.
//!
//! Names in the IR are spelled as in the source. [`crate::analysis`] resolves them.

mod id;
mod plan;
mod properties;
mod rules;
mod step;
mod value;

pub use id::*;
pub use plan::*;
pub use planc_grammar::{
    Access, ArgumentForm, Braces, Expr, ExprKind, Function, Markup, Name, Operator, Part, Placeholder, Selector, Shape,
    Span, Spanned, Tag, TagKind, Template,
};
pub use properties::*;
pub use rules::*;
pub use step::*;
pub use value::*;
