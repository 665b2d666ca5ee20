//! Expressions, which are the operands of instructions. They have no side effects.

use serde::{Deserialize, Serialize};

use crate::{ExprId, PatternId, Slot, Span, Text, Value};

/// An entry in the table of expressions. It may refer only to earlier entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Constant(Value),
    /// Reads a slot, and gives null if it has never been written.
    Load(Slot),
    Select(Select),
    /// Concatenates the values as a prompt shows them.
    Concat(Box<[ExprId]>),
    List(Box<[ExprId]>),
    Record(Box<[(Text, ExprId)]>),
    /// Evaluates the second operand if the first is true, and otherwise the third.
    If(ExprId, ExprId, ExprId),
    /// Gives the first operand unless it is null, and only then evaluates the second. If the first is a step that
    /// failed and the second a list, [`Function::All`] is false for the result.
    Coalesce(ExprId, ExprId),
    /// Concatenates the text of `body` for each element of `list`, and gives empty text for null. Only `body` sees
    /// the two slots: `element`, and `position` with the record `{index, index0, first, last, length}`.
    Repeat {
        list: ExprId,
        element: Slot,
        position: Option<Slot>,
        body: ExprId,
    },
    /// Tests whether the pattern occurs in the text.
    Matches(ExprId, PatternId),
    /// Lists the first group of each match. Groups are trimmed, and empty ones are left out.
    Captures(ExprId, PatternId),
    Apply(Function, Box<[ExprId]>),
    /// Gives the value of the operand, or null if evaluating it is an error. Running out of fuel is still an error.
    Try(ExprId),
}

/// A selector, such as `review.findings[0]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Select {
    pub root: Root,
    pub path: Box<[Access]>,
    pub tolerance: Tolerance,
    /// Whether a tolerated absence gives empty text rather than null.
    pub absent_is_empty: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Root {
    Slot(Slot),
    /// Inside a filter, reads this field of the element. If the element lacks it, reads the slot, or else gives null.
    Field(Text, Option<Slot>),
    Computed(ExprId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Field(Text),
    /// Reads a field. On a list, it reads that field of each element that has it.
    Spread(Text),
    Index(u32),
    /// Reads an element counted from the end, where the last is 1.
    FromEnd(u32),
    Every,
    Filter(ExprId),
}

/// The absences that a selector accepts without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tolerance {
    Nothing,
    NullRoot,
    /// The selector accepts a null root, a null element, and a failed step anywhere on its path. If it gives a list
    /// and has left a failed step out of it, [`Function::All`] is false for that list.
    FailedSteps,
    /// The selector accepts any value that is unavailable, missing or null. It marks a list as `FailedSteps` does.
    Anything,
}

/// The machine's pure functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Not,
    Equal,
    Less,
    LessOrEqual,
    /// Tests for a substring of a text, an element of a list, or a field of a record.
    Contains,
    /// Works like [`Expr::Matches`], for a pattern that is only known during the run.
    Matches,
    Len,
    /// Tests whether every element is true, and no failed step was left out of the list.
    All,
    Any,
    /// Gives the truth of a value. A list is true if it has elements and all of them are true.
    Holds,
    /// Takes no operands, and gives the null of a step that failed.
    Failed,
    /// Tests that a value is neither that of a step that failed nor the result of a command that did not pass.
    Passed,
    /// Takes a list and the value that it was made from, and gives the list. If that value is a failed step or has
    /// left one out, `All` is false for the result.
    InheritFailure,
    /// Gives a field or an element, or null if it is missing.
    Get,
    /// Applies `Get` to each element of a list.
    Column,
    /// Gives the element at a position counted from 1, and wraps around at the end of the list.
    Nth,
    /// Concatenates two lists.
    Append,
    /// Gives a value as a prompt shows it, except that null becomes empty text.
    Text,
    /// Parses a whole number, or gives null.
    Number,
    /// Takes labels and values, and gives one text with each value under its label.
    Join,
    /// Works like `Join`, with the labels `name #1`, `name #2` and so on.
    JoinCopies,
    /// Takes votes, the path of the field that accepts, and the number of voters, and gives `{accepted, votes}`.
    Tally,
    /// Takes the operands of `Tally`, and tests whether the result can no longer change.
    Settled,
    /// Takes earlier findings, a round's replies and the paths of a key, and gives all findings without duplicates.
    /// If the fourth operand is true, findings that lack a part of the key are compared as a whole.
    Union,
    /// Converts a list or a fenced `todo` block to `[number, row]` pairs.
    Rows,
    /// Gives the rows that are not among the claimed numbers, or that the text of a reply does not report as done.
    StillOpen,
    /// Adds the field `file` to a value.
    WithFile,
    /// Adds to each element of a list the fields of the record at the same index of another list.
    Overlay,
    /// Takes items, their worktrees and a ranking, and gives the choices of a pick.
    Ranked,
    /// Adds two numbers, or joins two texts or two lists. Null counts as empty beside a text or a list. Otherwise,
    /// arithmetic on null gives null, and so do the functions from `Sum` to `Unique` if their first operand is null.
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Gives the remainder with the sign of the divisor.
    Remainder,
    Sum,
    Round,
    /// Takes a list and a separator, and gives one text. Nulls are left out.
    JoinWith,
    Split,
    Trim,
    Lower,
    /// Takes a text and a number, and gives that many lines from its end.
    Tail,
    Chunk,
    Unique,
    /// Gives the texts of a list's elements, without nulls, as arguments of a command. If the second operand is false,
    /// a text that begins with `-` is an error.
    Arguments,
    /// Gives empty text, unless its operand, which a tag of a template tests, is a list. That is an error.
    RejectList,
    /// Marks a value as a [lower bound](Value::LOWER_BOUND). A list then counts as having lost a failed step, and a
    /// null as being one.
    LowerBound,
    IsLowerBound,
    /// Works like `LowerBound` for an [upper bound](Value::UPPER_BOUND).
    UpperBound,
    IsUpperBound,
    /// Tests whether an element of a list is marked as an upper bound.
    HasUpperBound,
    /// Tests whether a value that is not null, or any part of it, is a bound, has failed or has lost a failed step.
    IsIncomplete,
}
