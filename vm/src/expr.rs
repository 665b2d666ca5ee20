//! Expressions: the pure operands of instructions. Each refers only to earlier ones.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{ExprId, PatternId, Place, Slot, Text, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Constant(Value),
    /// A slot's value, or null.
    Load(Slot),
    /// A selector of the plan.
    Select(Select),
    /// The values as a prompt shows them, one after another.
    Concat(Box<[ExprId]>),
    List(Box<[ExprId]>),
    Record(Box<[(Text, ExprId)]>),
    /// The second if the first is true, else the third. Only the chosen one is evaluated.
    If(ExprId, ExprId, ExprId),
    /// Whether the pattern is found in the text.
    Matches(ExprId, PatternId),
    /// The first group of each match, trimmed, without the empty ones.
    Captures(ExprId, PatternId),
    Apply(Function, Box<[ExprId]>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Select {
    pub root: Root,
    pub path: Box<[Access]>,
    pub tolerates: Tolerates,
    /// Whether what it tolerates gives empty text rather than null.
    pub blank: bool,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Root {
    Slot(Slot),
    /// In a filter: this field of the element; where the element lacks it, the slot or else null.
    Field(Text, Option<Slot>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Field(Text),
    /// A field; of a list, that field of each member that has it.
    Spread(Text),
    Index(u32),
    Every,
    Filter(ExprId),
}

/// What a selector takes in its stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tolerates {
    Nothing,
    NullRoot,
    /// Whatever is unavailable, missing or null.
    Anything,
}

/// The machine's pure functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Not,
    Equal,
    Less,
    LessOrEqual,
    /// Part of a text, an element of a list, or a field of a record.
    Contains,
    /// As [`Expr::Matches`], for a pattern that is only known during the run.
    Matches,
    Len,
    All,
    Any,
    /// The truth of a value; a list must have members, and all of them true.
    Holds,
    /// A field or an element, or null.
    Get,
    /// `Get` on each element.
    Column,
    /// The element at a place counted from 1, going round a list that is too short.
    Nth,
    /// One list after another.
    Append,
    /// A value as a prompt shows it, and null as nothing.
    Text,
    /// The number that a text spells, or null.
    Number,
    /// Labels and values to one text, each part under its label.
    Join,
    /// `Join`, with the labels `name #1`, `name #2` and so on.
    JoinCopies,
    /// Votes, the path of the field that accepts, and the number of voters, to `{accepted, votes}`.
    Tally,
    /// With the operands of `Tally`: whether further votes cannot change it.
    Settled,
    /// What was found, a round's replies, and the paths of a key, to what is found now.
    Union,
    /// A list or a fenced `todo` block to `[number, row]` pairs.
    Rows,
    /// The rows that a reply does not call done.
    StillOpen,
    /// A value that also has the field `file`.
    WithFile,
    /// Each element of a list, with the fields of the record in the same place of another.
    Overlay,
    /// Items, their worktrees and a ranking, to the choices of a pick.
    Ranked,
}

/// A regular expression, compiled when first used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    pub source: Text,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    /// The most memory that one compiled pattern may take.
    pub const SIZE_LIMIT: usize = 10 << 20;

    pub fn new(source: Text) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    pub fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled.get_or_init(|| RegexBuilder::new(&self.source).size_limit(Self::SIZE_LIMIT).build()).as_ref()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}
