//! The types of values, which come from JSON Schemas and from what each kind of step produces.
//!
//! A value that nothing describes has the type [`Type::Unknown`], on which every operation is allowed.

mod builtins;
mod display;
mod free_text;
mod infer;
mod lookup;
mod model;
mod outline;
mod query;
mod range;
mod schema;
mod select;

pub(super) use infer::TypeCache;
pub use infer::Types;
pub use lookup::Lookup;
pub use model::{EnumValues, SchemaNode, Type};
pub use planc_grammar::Kinds;
pub use query::Field;
pub use range::Range;
pub use select::{AccessError, PathCursor};
