//! Queries on types. Each query does a bounded amount of work, and answers "unknown" when that runs out.

use planc_grammar::Kinds;
use planc_vm::{Text, Value};

use super::lookup::Lookup;
use super::model::Type;
use crate::Map;

/// The number of alternatives and references that one query follows.
const FUEL: usize = 200;

/// A field that a type names.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Text,
    pub value: Type,
    pub description: Option<Text>,
}

/// A fold over a type. `leaf` answers for a simple type, and `or` and `and` combine unions and intersections.
struct Query<'a, R> {
    leaf: &'a dyn Fn(&Type) -> R,
    or: fn(R, R) -> R,
    and: fn(R, R) -> R,
}

impl<R> Query<'_, R> {
    fn run(&self, subject: &Type) -> R {
        self.fold(subject, &mut { FUEL })
    }

    fn fold(&self, subject: &Type, fuel: &mut usize) -> R {
        let unknown = || (self.leaf)(&Type::Unknown);
        *fuel = fuel.saturating_sub(1);
        match subject {
            _ if *fuel == 0 => unknown(),
            Type::Schema(schema) => self.fold(&schema.expand(), fuel),
            Type::Union(parts) => {
                parts.iter().map(|part| self.fold(part, fuel)).reduce(self.or).unwrap_or_else(unknown)
            }
            Type::Intersection(parts) => {
                parts.iter().map(|part| self.fold(part, fuel)).reduce(self.and).unwrap_or_else(unknown)
            }
            Type::Enum(choices) if !choices.are_scalars => unknown(),
            leaf => (self.leaf)(leaf),
        }
    }
}

fn concatenated<T>(mut one: Vec<T>, two: Vec<T>) -> Vec<T> {
    one.extend(two);
    one
}

impl Type {
    pub fn kinds(&self) -> Kinds {
        let leaf = |subject: &Self| match subject {
            Self::Null => Kinds::NULL,
            Self::Bool => Kinds::BOOL,
            Self::Number => Kinds::NUMBER,
            Self::Text => Kinds::TEXT,
            Self::Enum(choices) => choices.kinds,
            Self::List(_) | Self::Tuple(_) => Kinds::LIST,
            Self::Record(_) | Self::Object(_) => Kinds::RECORD,
            Self::AtMost(_) => Kinds::NONE,
            _ => Kinds::ANY,
        };
        let and = |one, two| match (one, two) {
            (Kinds::ANY, known) | (known, Kinds::ANY) => known,
            _ => one | two,
        };
        Query { leaf: &leaf, or: Kinds::or, and }.run(self)
    }

    /// Returns the possible values other than null, if the type enumerates them.
    pub fn values(&self) -> Option<Vec<Value>> {
        let leaf = |subject: &Self| match subject {
            Self::Enum(choices) => Some(choices.values.to_vec()),
            Self::Null => Some(Vec::new()),
            _ => None,
        };
        let or = |one: Option<_>, two: Option<_>| Some(concatenated(one?, two?));
        Query { leaf: &leaf, or, and: Option::or }.run(self).filter(|values| !values.is_empty())
    }

    /// Returns whether the type enumerates its values and `value` is not one of them.
    pub fn excludes(&self, value: &Value) -> bool {
        let leaf = |subject: &Self| match subject {
            Self::Enum(choices) => Some(!choices.contains(value)),
            Self::Null => Some(true),
            _ => None,
        };
        let or = |one: Option<bool>, two: Option<bool>| Some(one? & two?);
        Query { leaf: &leaf, or, and: Option::or }.run(self) == Some(true)
    }

    /// Returns an upper bound on the length of a list or on the value of a number.
    pub fn upper_bound(&self) -> Option<u64> {
        let leaf = |subject: &Self| match subject {
            Self::AtMost(upper_bound) => *upper_bound,
            Self::Tuple(members) => members.len() as u64,
            Self::Null => 0,
            _ => u64::MAX,
        };
        Some(Query { leaf: &leaf, or: u64::max, and: u64::min }.run(self)).filter(|&upper_bound| upper_bound < u64::MAX)
    }

    /// Returns the type of the elements, or `None` if this is known not to be a list.
    pub fn elements(&self) -> Option<Self> {
        self.element(None)
    }

    /// Returns the type of the element at `index` or of any element, or `None` if there can be no such element.
    /// A negative index counts from the end.
    pub fn element(&self, index: Option<i64>) -> Option<Self> {
        let leaf = |subject: &Self| match (subject, index) {
            (Self::List(element), _) => Some(Self::clone(element)),
            (Self::Tuple(members), Some(index)) => {
                let index = if index < 0 { index + members.len() as i64 } else { index };
                members.get(usize::try_from(index).ok()?).cloned()
            }
            (Self::Tuple(members), None) => Some(Self::union(members.iter().cloned())),
            (Self::Unknown, _) => Some(Self::Unknown),
            _ => None,
        };
        let or = |one: Option<_>, two: Option<_>| one.into_iter().chain(two).reduce(|one, two| Self::union([one, two]));
        let and = |one: Option<_>, two: Option<_>| {
            one.into_iter().chain(two).reduce(|one, two| Self::intersection([one, two]))
        };
        let found = Query { leaf: &leaf, or, and }.run(self);
        found.or((self.kinds() == Kinds::NULL).then_some(Self::Unknown))
    }

    pub fn field(&self, name: &str) -> Lookup {
        let leaf = |subject: &Self| match subject {
            Self::Unknown => Lookup::Open(Self::Unknown),
            Self::Null => Lookup::Null,
            Self::Record(fields) => {
                let found = fields.iter().find(|(field, _)| &**field == name);
                found.map_or(Lookup::Forbidden, |(_, value)| Lookup::Required(value.clone()))
            }
            Self::Object(schema) => schema.field(name),
            _ => Lookup::NoFields,
        };
        match (Query { leaf: &leaf, or: Lookup::or, and: Lookup::and }).run(self) {
            Lookup::Null => Lookup::Open(Self::Unknown),
            found => found,
        }
    }

    /// Returns the names of the fields, each with its description from the schema.
    pub fn field_names(&self) -> Map<Text, Option<Text>> {
        let leaf = |subject: &Self| match subject {
            Self::Record(fields) => fields.iter().map(|(name, _)| (name.clone(), None)).collect(),
            Self::Object(schema) => schema.field_names().map(|name| (name.clone(), schema.description(name))).collect(),
            _ => Vec::new(),
        };
        let mut names: Map<Text, Option<Text>> = Map::default();
        for (name, description) in (Query { leaf: &leaf, or: concatenated, and: concatenated }).run(self) {
            let known = names.entry(name).or_default();
            *known = known.take().or(description);
        }
        names
    }

    pub fn fields(&self) -> Vec<Field> {
        let field = |(name, description): (Text, _)| {
            Some(Field { value: self.field(&name).value()?.clone(), name, description })
        };
        self.field_names().into_iter().filter_map(field).collect()
    }
}
