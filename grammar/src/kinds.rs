//! Sets of the six kinds of JSON value.

use std::fmt;
use std::ops::BitOr;

/// A set of the kinds of JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const RECORD: Self = Self(1);
    pub const LIST: Self = Self(2);
    pub const TEXT: Self = Self(4);
    pub const NUMBER: Self = Self(8);
    pub const BOOL: Self = Self(16);
    pub const NULL: Self = Self(32);
    pub const ANY: Self = Self(63);

    /// Returns the union. Unlike `|`, this can be used in a constant.
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn common(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn overlap(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Returns the set without null, which any skipped step yields. Null alone tells nothing, so it gives every kind.
    pub fn present(self) -> Self {
        Self(if self == Self::NULL { Self::ANY.0 } else { self.0 } & !Self::NULL.0)
    }

    /// Returns each kind in the set as a set of its own.
    pub fn each(self) -> impl Iterator<Item = Self> {
        (0..6).map(|bit| Self(1 << bit)).filter(move |kind| kind.overlap(self))
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

/// Writes the set for a message, as in "a record, a list or text".
impl fmt::Display for Kinds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nouns = ["a record", "a list", "text", "a number", "true or false", "null"];
        out.write_str(&crate::join_phrases(self.each().map(|kind| nouns[kind.0.ilog2() as usize]), "or"))
    }
}
