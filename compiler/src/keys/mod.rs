//! Declares the keys of a kind of file.
//!
//! [`read`] validates a document against its declaration and reports every key and value that does not match. Its
//! result needs no further checks. The JSON Schema, the manual's reference tables and the editor's completions are
//! generated from the same declaration.
//!
//! ```
//! use planc_compiler::keys::{self, Key, Keys, Type};
//! use planc_compiler::{Report, Source};
//!
//! static PIPE: Keys = Keys::new(
//!     "a pipe",
//!     &[
//!         Key::new("command", Type::Name, "The command to run.").required(),
//!         Key::new("when", Type::Word(&["first", "any"]), "Which prompts it sees."),
//!     ],
//! );
//!
//! let (source, mut report) = (Source::new("pipe.toml", "comand = 'cat'"), Report::default());
//! let root = report.parse(&source, 0);
//! let pipe = keys::read(&root, &PIPE, &mut report).unwrap();
//! assert_eq!(pipe.str("command"), Some("cat"));
//! assert_eq!(report.finish()[0].help.as_deref(), Some("did you mean `command`?"));
//! ```

pub mod agent;
mod declaration;
mod inference;
mod json_schema;
mod reference;
mod time;
mod validate_keys;
mod validate_values;
mod validated;

pub use declaration::{Key, Keys, Shape, Type, one_of};
pub use json_schema::json_schema;
use planc_grammar::Node;
pub use reference::reference;
pub use validated::{Field, Item, Table};

use crate::Report;
use crate::ir::{Rules, UnknownKey};

/// Validates a document against a declaration. If the document is not a table, reports that and returns `None`.
pub fn read<'a>(root: &'a Node<'a>, keys: &'static Keys, report: &mut Report) -> Option<Table<'a>> {
    validate_values::Validator::new(root, keys, report).root()
}

/// Like [`read`], but also returns the keys that their tables do not take, in the order of the file.
pub(crate) fn read_with_unknown<'a>(
    root: &'a Node<'a>,
    keys: &'static Keys,
    rules: &Rules,
    report: &mut Report,
) -> Option<(Table<'a>, Vec<UnknownKey>)> {
    let mut validator = validate_values::Validator::new(root, keys, report);
    validator.ignores_added_keys = rules.ignores_added_keys;
    let table = validator.root()?;
    validator.unknown_keys.sort_by_key(|key| key.span);
    Some((table, validator.unknown_keys))
}
