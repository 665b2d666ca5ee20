//! Symbolic values, and the tests of them that are the atoms of formulas.

use std::hash::{Hash, Hasher};

use planc_vm::{ExprId, Function, PatternId, Text};

use super::bounds::Mark;
use super::formula::Formula;
use super::kinds::Kinds;

/// A value that formulas can speak of: a slot of one fiber, the bookkeeping of a fork, or an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(pub u32);

impl Var {
    /// The element that the innermost [`Test::Count`] or [`Node::Map`] ranges over.
    pub const ELEMENT: Self = Self(0);
    /// A record of the JSON that a transition gets from outside.
    pub const OUTCOME: Self = Self(1);
    /// A record of values of which a transition knows nothing.
    pub const UNKNOWN: Self = Self(2);
    /// The item that a transition takes from a list.
    pub const ITEM: Self = Self(3);
    /// The number of variables that have a fixed meaning.
    pub const RESERVED: u32 = 4;
}

/// An interned [`Node`]. Equal terms have equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(super) u32);

impl Term {
    pub const MISSING: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const FAILED: Self = Self(2);
    pub const FALSE: Self = Self(3);
    pub const TRUE: Self = Self(4);
    pub const EMPTY_TEXT: Self = Self(5);
    pub const EMPTY_LIST: Self = Self(6);
    pub const ELEMENT: Self = Self(7);
}

/// Every term has a value in every state. Where the machine would raise an error, that value is *missing*.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Missing,
    /// An index into the table of constants. A constant is never a list or a record.
    Constant(u32),
    Var(Var),
    Field(Term, Text),
    /// A negative index counts from the end.
    Index(Term, i64),
    /// The value, or null if it is missing.
    OrNull(Term),
    Choice(Formula, Term, Term),
    List(Box<[Term]>),
    /// The fields are in the order of their names.
    Record(Box<[(Text, Term)]>),
    /// The elements of two lists. Any other value has none.
    Append(Term, Term),
    /// `value` for each element of the list for which `keep` holds.
    Map {
        list: Term,
        keep: Formula,
        value: Term,
    },
    /// The elements of each element of a list.
    Flatten(Term),
    /// A list from which a failed step was left out.
    Partial(Term),
    /// A list that is known to have this length.
    Counted {
        list: Term,
        length: Term,
    },
    /// The value of a command.
    Command {
        record: Term,
        text: Term,
    },
    /// A value with an additional field, such as the `file` of a saved reply.
    Annotated {
        value: Term,
        name: &'static str,
        field: Term,
    },
    /// The length of a value, or 0 if it has none.
    Len(Term),
    /// The sum of a value and a positive number. Anything but a whole number counts as 0.
    Plus(Term, u64),
    /// An uninterpreted function, of which little is known but that equal operands give equal results.
    Opaque(Operator, Box<[Term]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Function(Function),
    Concat,
    Captures(PatternId),
    /// Removes the line breaks at the end of a text.
    TrimLineBreaks,
    /// The text of a template's loop. The operands are all the values that it reads.
    Repeat(ExprId),
    /// Whether evaluating an expression is an error. The operands are all the values that it reads.
    Fails(ExprId),
}

impl Hash for Operator {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Function(function) => std::mem::discriminant(function).hash(state),
            _ => std::mem::discriminant(self).hash(state),
        }
    }
}

/// A test that is defined for every value. Except to `Is`, a missing value is the same as null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Is(Kinds),
    Truthy,
    Equal(Term),
    /// This is false if the two values cannot be compared.
    Less(Term),
    /// The value's text contains that of the operand. Any value has a text, as for [`Function::Text`].
    Contains(Term),
    Matches(PatternId),
    /// The value is a number without a fraction.
    Whole,
    /// The value is a counter that has reached this number.
    AtLeast(u64),
    /// The value is a text or a record, and has at least this length.
    Size(u64),
    /// The value is a list, and the formula holds for at least this many of its elements.
    Count(Formula, u64),
    Marked(Mark),
}

impl Test {
    pub fn operand(self) -> Option<Term> {
        match self {
            Self::Equal(operand) | Self::Less(operand) | Self::Contains(operand) => Some(operand),
            Self::Is(_) | Self::Truthy | Self::Matches(_) | Self::Whole => None,
            Self::AtLeast(_) | Self::Size(_) | Self::Count(..) | Self::Marked(_) => None,
        }
    }
}

impl Node {
    /// Returns the terms directly inside this one, except for the `value` of a map, which has its own element.
    pub fn children(&self) -> Vec<Term> {
        match self {
            Self::Missing | Self::Constant(_) | Self::Var(_) => Vec::new(),
            Self::Field(inner, _) | Self::Index(inner, _) | Self::OrNull(inner) | Self::Plus(inner, _) => vec![*inner],
            Self::Flatten(inner) | Self::Partial(inner) | Self::Len(inner) | Self::Map { list: inner, .. } => {
                vec![*inner]
            }
            Self::Choice(_, one, two)
            | Self::Append(one, two)
            | Self::Counted { list: one, length: two }
            | Self::Command { record: one, text: two }
            | Self::Annotated { value: one, field: two, .. } => vec![*one, *two],
            Self::List(terms) | Self::Opaque(_, terms) => terms.to_vec(),
            Self::Record(fields) => fields.iter().map(|(_, value)| *value).collect(),
        }
    }
}
