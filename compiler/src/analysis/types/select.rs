//! Follows the path of a selector through a type.

use planc_grammar::Kinds;

use super::lookup::Lookup;
use super::model::Type;
use crate::ir::{Access, Rules, Spanned};

/// The state after a prefix of a selector's path.
#[derive(Clone, Debug)]
pub struct PathCursor {
    /// The type to which the next access applies. After `[*]`, that is the type of each element.
    pub at: Type,
    /// Whether a `[*]` or a filter has turned the result into a list.
    is_projected: bool,
    /// An upper bound on the number of elements in that list.
    upper_bound: Option<u64>,
    /// Whether a field of a list is that field of each member.
    spreads: bool,
}

/// Why an access may find nothing.
#[derive(Clone, Debug)]
pub enum AccessError {
    /// The type does not guarantee the field.
    Field(Type, Lookup),
    FieldOfList(Type),
    NotAList(Type),
    PastTheEnd(Type),
}

impl PathCursor {
    pub fn new(root: Type, rules: &Rules) -> Self {
        Self { at: root, is_projected: false, upper_bound: Some(1), spreads: rules.fields_map_over_lists }
    }

    /// Returns the type of the selector so far.
    pub fn value(self) -> Type {
        if self.is_projected { Type::list(self.at).at_most(self.upper_bound) } else { self.at }
    }

    /// Returns the type at the end of a path.
    pub fn follow(mut self, path: &[Spanned<Access>]) -> Type {
        path.iter().for_each(|access| drop(self.advance(&access.value)));
        self.value()
    }

    /// Applies one access. After an error the type is unknown, so that one mistake gives one finding.
    pub fn advance(&mut self, access: &Access) -> Option<AccessError> {
        let from = std::mem::take(&mut self.at);
        let (element, is_many) = match access {
            Access::Field(name) => return self.field(from, name),
            Access::Index(index) => (from.element(Some((*index).into())), false),
            Access::FromEnd(position) => (from.element(Some(-i64::from(*position))), false),
            Access::Every | Access::Filter(_) => (from.elements(), true),
        };
        let Some(element) = element else {
            (self.is_projected, self.upper_bound) = (false, None);
            return Some(if from.elements().is_some() {
                AccessError::PastTheEnd(from)
            } else {
                AccessError::NotAList(from)
            });
        };
        if is_many {
            self.upper_bound = self.upper_bound.and_then(|upper_bound| upper_bound.checked_mul(from.upper_bound()?));
        }
        (self.at, self.is_projected) = (element, self.is_projected || is_many);
        None
    }

    fn field(&mut self, from: Type, name: &str) -> Option<AccessError> {
        let found = from.field(name);
        if found.value().is_none() && from.kinds().overlap(Kinds::LIST) && self.spreads {
            let members = from.elements().unwrap_or_default();
            let found = members.field(name);
            self.at = found.value().cloned().map_or(Type::Unknown, Type::list);
            return (!matches!(found, Lookup::Required(_) | Lookup::Optional(_)))
                .then_some(AccessError::Field(members, found));
        }
        self.upper_bound = self.upper_bound.filter(|_| found.value().is_some());
        self.is_projected &= found.value().is_some();
        self.at = found.value().cloned().unwrap_or_default();
        match found {
            Lookup::Required(_) => None,
            Lookup::NoFields if from.kinds().overlap(Kinds::LIST) => Some(AccessError::FieldOfList(from)),
            _ => Some(AccessError::Field(from, found)),
        }
    }
}
