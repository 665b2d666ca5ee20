//! The errors that a plan can cause while the machine computes.

use crate::{Function, MAX_TEXT, ParseAddressError, Span};

/// The machine could not compute something. A plan cannot catch this error, so it ends the run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    #[error("the plan computes for too long without a call or a command")]
    OutOfFuel,
    #[error("the text would be longer than {} MiB", MAX_TEXT >> 20)]
    TextTooLong,
    #[error("a value nests more than {0} deep")]
    ValueTooDeep(u32),
    #[error("blocks nest more than {0} deep")]
    ForksTooDeep(usize),
    #[error("{function:?} does not take {count} operands")]
    Arity { function: Function, count: usize },
    #[error("a list is needed here, not {0}")]
    NotAList(&'static str),
    #[error("text is needed here, not {0}")]
    NotText(&'static str),
    #[error("a number is needed here, not {0}")]
    NotANumber(&'static str),
    #[error("cannot add {0} and {1}")]
    NotAddable(&'static str, &'static str),
    #[error("cannot divide by zero")]
    DivisionByZero,
    #[error("the result of a calculation is too large")]
    Overflow,
    #[error("`{function}` needs a whole number of at least {least}, but found {found}")]
    NotACount { function: &'static str, least: u64, found: Box<str> },
    #[error("`split` needs a separator that is not empty")]
    EmptySeparator,
    #[error("the command would take the list's element {0:?} as an option; put the argument \"--\" before the list")]
    OptionInList(Box<str>),
    #[error("a list cannot be the test of a tag, because it is true even when it is empty; write `len(list) > 0`")]
    ListAsTest,
    #[error("cannot compare {0} with {1}")]
    Incomparable(&'static str, &'static str),
    #[error("`contains` cannot look inside {0}")]
    NotAContainer(&'static str),
    #[error("{0} has no length")]
    NoLength(&'static str),
    #[error("`each` needs a list or a whole number, but found {0}")]
    NotIterable(&'static str),
    #[error("the pattern is not valid: {0}")]
    Pattern(regex::Error),
    #[error("cannot identify a worktree: {0}")]
    Worktree(#[from] ParseAddressError),
    /// An error of the operator, the function or the loop at `span`.
    #[error("{error}")]
    At { error: Box<EvalError>, span: Span },
    /// A selector read a step that has not run on the route that was taken.
    #[error("cannot read `{selector}`: it is unavailable on the current route")]
    Unavailable { selector: Box<str>, span: Span },
    /// A selector's path does not exist in the value.
    #[error("cannot read `{selector}`: {error}")]
    Path { selector: Box<str>, error: Box<PathError>, span: Span },
}

/// One access in a selector's path does not apply to the value that it is given.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error("a list is needed, but it found {0}")]
    NotAList(&'static str),
    #[error("it found {kind} with no field `{name}`")]
    NoField { kind: &'static str, name: crate::Text },
    #[error("a list of {length} has no element {index}")]
    NoElement { length: usize, index: i64 },
}
