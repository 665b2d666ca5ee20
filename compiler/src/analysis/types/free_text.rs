//! Tells the types that allow arbitrary text from those that allow only booleans, numbers and the values of an enum.

use planc_grammar::Kinds;
use planc_vm::Text;

use super::lookup::Lookup;
use super::model::Type;

/// The number of nested types that one query looks at.
const FUEL: usize = 2000;
/// How deeply they may be nested. A recursive schema reaches this.
const MAX_DEPTH: usize = 32;
/// A field name that no schema lists.
const UNLISTED: &str = "\0";

impl Type {
    /// Returns whether some part of a value can be a text of its author's choice. In doubt, it can.
    pub fn allows_free_text(&self) -> bool {
        self.has_free_text(0, &mut { FUEL })
    }

    /// Returns the names of the fields, if this is a record that can have no others.
    pub fn closed_fields(&self) -> Option<Vec<Text>> {
        let is_closed = self.kinds().present() == Kinds::RECORD && matches!(self.field(UNLISTED), Lookup::Forbidden);
        is_closed.then(|| self.field_names().into_keys().collect())
    }

    fn has_free_text(&self, depth: usize, fuel: &mut usize) -> bool {
        let Some(left) = fuel.checked_sub(1).filter(|_| depth < MAX_DEPTH) else { return true };
        *fuel = left;
        let mut inner = |part: &Self| part.has_free_text(depth + 1, fuel);
        match self {
            Self::Null | Self::Bool | Self::Number | Self::Enum(_) => false,
            Self::Unknown | Self::Text | Self::AtMost(_) => true,
            Self::List(element) => inner(element),
            Self::Tuple(parts) | Self::Union(parts) => parts.iter().any(inner),
            Self::Intersection(parts) => parts.iter().all(inner),
            Self::Record(fields) => fields.iter().any(|(_, field)| inner(field)),
            Self::Schema(schema) => inner(&schema.expand()),
            Self::Object(schema) => {
                !matches!(schema.field(UNLISTED), Lookup::Forbidden)
                    || schema.field_names().any(|name| schema.field(name).value().is_some_and(&mut inner))
            }
        }
    }
}
