//! The kinds of values, as far as the machine treats them differently.

use std::ops::{BitAnd, BitOr, Not};

use planc_vm::Value;

/// A set of kinds. Every value has exactly one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Kinds(u16);

impl Kinds {
    pub const NONE: Self = Self(0);
    /// An unset slot, a field or an element that does not exist, or the result of a function that fails.
    pub const MISSING: Self = Self(1);
    pub const NULL: Self = Self(1 << 1);
    /// The null of a step that failed, or the `json` of a command whose output is not valid.
    pub const FAILED: Self = Self(1 << 2);
    pub const BOOLEAN: Self = Self(1 << 3);
    pub const NUMBER: Self = Self(1 << 4);
    pub const TEXT: Self = Self(1 << 5);
    /// A list from which no failed step was left out.
    pub const WHOLE_LIST: Self = Self(1 << 6);
    /// A list from which a failed step was left out. No outcome is one.
    pub const PARTIAL_LIST: Self = Self(1 << 7);
    pub const RECORD: Self = Self(1 << 8);
    /// The value of a command, which is a record that also has a text.
    pub const COMMAND: Self = Self(1 << 9);

    pub const ALL: Self = Self((1 << 10) - 1);
    pub const LIST: Self = Self(Self::WHOLE_LIST.0 | Self::PARTIAL_LIST.0);
    /// The kinds that equal null.
    pub const NULLISH: Self = Self(Self::MISSING.0 | Self::NULL.0 | Self::FAILED.0);
    /// The kinds for which [`Value::as_text`] gives a text.
    pub const TEXTUAL: Self = Self(Self::TEXT.0 | Self::COMMAND.0);
    /// The kinds that a failure has marked.
    pub const MARKED: Self = Self(Self::FAILED.0 | Self::PARTIAL_LIST.0);
    /// The kinds that plain JSON has.
    pub const JSON: Self = Self(Self::ALL.0 & !(Self::MISSING.0 | Self::MARKED.0 | Self::COMMAND.0));

    pub fn of(value: &Value) -> Self {
        let has_failure = matches!(value, Value::Annotated(annotated) if annotated.has_failure);
        match value.data() {
            Value::Null if has_failure => Self::FAILED,
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::Text(_) => Self::TEXT,
            Value::List(_) if has_failure => Self::PARTIAL_LIST,
            Value::List(_) => Self::WHOLE_LIST,
            Value::Record(_) | Value::Annotated(_) if value.as_text().is_some() => Self::COMMAND,
            Value::Record(_) | Value::Annotated(_) => Self::RECORD,
        }
    }

    /// Returns the kinds of the values that can equal a value of these kinds.
    pub fn equal_kinds(self) -> Self {
        let classes = [Self::NULLISH, Self::LIST, Self::TEXTUAL, Self::RECORD | Self::COMMAND];
        classes.into_iter().filter(|class| class.intersects(self)).fold(self, |all, class| all | class)
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn is_within(self, other: Self) -> bool {
        self & other == self
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Self;

    fn not(self) -> Self {
        Self(Self::ALL.0 & !self.0)
    }
}
