//! The bounds that a type puts on a number, or on the length of a list or a text.

use planc_vm::Value;

use super::model::{SchemaNode, Type};

/// The number of alternatives and references that one query follows.
const FUEL: usize = 50;

/// A closed interval. It is empty if `min` is greater than `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub min: f64,
    pub max: f64,
}

impl Range {
    pub const ANY: Self = Self { min: f64::NEG_INFINITY, max: f64::INFINITY };
    pub const NATURAL: Self = Self { min: 0.0, max: f64::INFINITY };
    const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY };

    pub fn only(number: f64) -> Self {
        Self { min: number, max: number }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    fn hull(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

impl Type {
    /// Returns the bounds that the schemas declare for a value that is not null, or for its length.
    pub fn range(&self) -> Range {
        range(self, &mut { FUEL })
    }
}

fn range(subject: &Type, fuel: &mut usize) -> Range {
    *fuel = fuel.saturating_sub(1);
    match subject {
        _ if *fuel == 0 => Range::ANY,
        Type::Null => Range::EMPTY,
        Type::Schema(schema) => {
            let (own, expanded) = (declared(schema), range(&schema.expand(), fuel));
            // The expanded type has `maximum` only as a whole number that is not negative.
            let max = if own.max.is_finite() && own.max.trunc() <= expanded.max { own.max } else { expanded.max };
            Range { min: own.min.max(expanded.min), max }
        }
        Type::Union(parts) => parts.iter().map(|part| range(part, fuel)).fold(Range::EMPTY, Range::hull),
        Type::Intersection(parts) => parts.iter().map(|part| range(part, fuel)).fold(Range::ANY, Range::intersection),
        Type::Enum(choices) => {
            let each = choices.values.iter().map(|value| number(value).map_or(Range::ANY, Range::only));
            each.fold(Range::EMPTY, Range::hull)
        }
        Type::Tuple(members) => Range::only(members.len() as f64),
        &Type::AtMost(max) => Range { max: max as f64, ..Range::ANY },
        _ => Range::ANY,
    }
}

fn number(value: &Value) -> Option<f64> {
    if let Value::Number(number) = value { number.as_f64() } else { None }
}

fn declared(schema: &SchemaNode) -> Range {
    let keyword = |name| schema.node.field(name).and_then(number);
    let lower = ["minimum", "minItems", "minLength"].into_iter().filter_map(keyword);
    let upper = ["maximum", "maxItems", "maxLength"].into_iter().filter_map(keyword);
    let min = lower.chain(keyword("exclusiveMinimum").map(f64::next_up)).fold(Range::ANY.min, f64::max);
    let max = upper.chain(keyword("exclusiveMaximum").map(f64::next_down)).fold(Range::ANY.max, f64::min);
    let is_integer = schema.node.field("type").and_then(Value::as_text).is_some_and(|name| &**name == "integer");
    if is_integer { Range { min: min.ceil(), max: max.floor() } } else { Range { min, max } }
}
