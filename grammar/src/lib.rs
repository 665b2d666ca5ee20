//! Parses text into trees with spans. This crate knows nothing about plans.
//!
//! Parsing never fails. It returns a tree, with holes for the parts that did not parse, and a list of problems.

mod builtins;
mod document;
mod inline;
mod kinds;
mod nearest;
mod problem;
mod source_map;
mod span;
mod syntax;
mod term_count;
mod text;
mod tree;
mod typo;

pub use builtins::{ArgumentForm, Function, Operator, Parameter, Precedence, Signature, builtins_reference};
pub use document::{Format, HeaderCorrection, parse, parse_corrected};
pub use inline::{Braces, expression, field_path, field_paths, is_identifier, selector, template};
pub use kinds::Kinds;
pub use nearest::{NearestMatch, nearest, nearest_keyword};
pub use problem::{Problem, ProblemKind, join_phrases};
pub use source_map::{Quoting, SourceMap};
pub use span::{Name, Span, Spanned};
pub use syntax::{Access, Expr, ExprKind, Markup, Part, Placeholder, Selector, Shape, Tag, TagKind, Template};
pub use term_count::TermCount;
pub use text::Text;
pub use tree::{Document, Entry, Key, List, Node, Table, Value};
pub use typo::{Vocabulary, is_typo};

/// The maximum size of a document, before and after its aliases are expanded.
pub const MAX_BYTES: usize = 32 << 20;
/// The maximum number of keys and values in a document after its aliases are expanded.
pub const MAX_NODES: usize = 2_000_000;
/// The maximum [`TermCount`] of all placeholders and expressions.
pub const MAX_TERMS: usize = 500_000;
/// The maximum nesting depth of a document or an expression.
pub const MAX_DEPTH: usize = 64;
/// Parsing stops after this many problems.
const MAX_PROBLEMS: usize = 10_000;
