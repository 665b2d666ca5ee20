//! Addresses, which say where in a plan a request comes from.
//!
//! This module holds the only parser and the only printer of their syntax. Journals store addresses as text, so the
//! syntax is part of the journal format; `docs/journal.md` describes it.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The characters that begin or end a part. A name that contains one is quoted.
const DELIMITERS: [char; 8] = ['/', '[', ']', '#', '@', '~', ':', '"'];

/// The position of a request in a run, such as `files[2]/test~2`. It is a sequence of [`Part`]s.
///
/// An address depends neither on the order in which requests finish nor on the compiler's version. It is stored in
/// its printed form, so cloning it copies a pointer, and it is compared, ordered and hashed as that text. The default
/// address has no parts and stands for the whole run.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Arc<str>")]
pub struct Address(Arc<str>);

/// One element of an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// `/test` is a step or a block. The name is not empty, and the first part of an address has no slash.
    Name(Cow<'a, str>),
    /// `[2]` is an item of a block, counted from 0.
    Item(u64),
    /// `#3` is a copy or a vote, counted from 1.
    Copy(u64),
    /// `@2` is a visit of a step after the first. After an item, it is a try of that item after the first.
    Visit(u64),
    /// `:merge` is work that planc itself does for a step or an item.
    Operation(Operation),
    /// `~2` is an attempt or a turn after the first.
    Attempt(u64),
}

/// Work that planc itself does for a step. The attempts at each operation are numbered separately, so adding an
/// operation to a step changes the address of no other request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Facts,
    Open,
    Diff,
    Merge,
    Keep,
    Save,
    Rows,
    Write,
    Wait,
}

impl Operation {
    pub const ALL: [Self; 9] =
        [Self::Facts, Self::Open, Self::Diff, Self::Merge, Self::Keep, Self::Save, Self::Rows, Self::Write, Self::Wait];

    fn word(self) -> &'static str {
        match self {
            Self::Facts => "facts",
            Self::Open => "open",
            Self::Diff => "diff",
            Self::Merge => "merge",
            Self::Keep => "keep",
            Self::Save => "save",
            Self::Rows => "rows",
            Self::Write => "write",
            Self::Wait => "wait",
        }
    }
}

/// The text is not an address in the form that planc prints.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a valid address")]
pub struct ParseAddressError(Arc<str>);

impl Address {
    /// Returns the address of the step with this name at the top of a plan.
    pub fn of_step(name: &str) -> Self {
        Self::default().join([Part::Name(name.into())])
    }

    /// Returns this address followed by more parts.
    pub fn join<'a>(&self, parts: impl IntoIterator<Item = Part<'a>>) -> Self {
        let mut text = String::with_capacity(self.0.len() + 32);
        text.push_str(&self.0);
        for part in parts {
            if matches!(part, Part::Name(_)) && !text.is_empty() {
                text.push('/');
            }
            // Writing to a string cannot fail.
            let _ = write!(text, "{part}");
        }
        Self(text.into())
    }

    /// Returns the printed form, to show, store or hash. Use [`Self::parts`] to look inside an address.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.parts_with_offsets().map(|(_, part)| part)
    }

    /// Returns whether this address is `outer`, or lies in the step, visit or item that `outer` addresses.
    pub fn starts_with(&self, outer: &Self) -> bool {
        let mut parts = self.parts();
        outer.parts().all(|part| parts.next() == Some(part))
    }

    /// Returns the name of the innermost step.
    pub fn last_name(&self) -> Option<Cow<'_, str>> {
        self.parts().filter_map(Part::into_name).last()
    }

    /// Returns whether the address lies in an item or a copy, and so may run at the same time as others of its step.
    pub fn is_fanned_out(&self) -> bool {
        self.parts().any(|part| part.is_instance())
    }

    /// Returns the address of the first attempt at the same request: `build` for `build~2`.
    pub fn first_attempt(&self) -> Self {
        self.strip_last(|part| matches!(part, Part::Attempt(_)))
    }

    /// Removes the last part if it satisfies the predicate.
    pub fn strip_last(&self, predicate: impl FnOnce(&Part<'_>) -> bool) -> Self {
        match self.parts_with_offsets().last() {
            Some((start, part)) if predicate(&part) => self.prefix(start),
            _ => self.clone(),
        }
    }

    /// Returns the address without its operation: `build~2` for `build:merge~2`.
    pub fn without_operation(&self) -> Self {
        self.parts().filter(|part| !matches!(part, Part::Operation(_))).collect()
    }

    /// Returns the address of the step at which an `assert` or an `ensures` is checked, if this address lies in that
    /// check: `push@2` for `push@2/%assert:facts`. People see the step's address instead of the check's.
    pub fn checked_step(&self) -> Option<Self> {
        let is_check = |name: &str| {
            name == "%assert" || name.strip_prefix("%ensures").is_some_and(|depth| depth.parse::<u32>().is_ok())
        };
        let (start, _) =
            self.parts_with_offsets().find(|(_, part)| matches!(part, Part::Name(name) if is_check(name)))?;
        Some(self.prefix(start))
    }

    /// Returns the address that the same request has in the first try of its items: `a[1]/b` for `a[1]@2/b`.
    pub fn without_tries(&self) -> Self {
        let mut follows_item = false;
        let is_kept = |part: &Part<'_>| {
            let follows_item = std::mem::replace(&mut follows_item, matches!(part, Part::Item(_)));
            !(follows_item && matches!(part, Part::Visit(_)))
        };
        self.parts().filter(is_kept).collect()
    }

    /// Returns only the names: `files/test` for `files[2]/test@2~2`.
    pub fn path(&self) -> Self {
        self.parts().filter(|part| matches!(part, Part::Name(_))).collect()
    }

    /// Returns the address of another step beside the innermost one: `files[2]/lint` for `files[2]/test@2`.
    pub fn sibling(&self, name: &str) -> Self {
        let last_name = self.parts_with_offsets().filter(|(_, part)| matches!(part, Part::Name(_))).last();
        self.prefix(last_name.map_or(0, |(start, _)| start)).join([Part::Name(name.into())])
    }

    /// Returns the enclosing item or block: `a[1]` for `a[1]/b` and for `a[1]:merge`, and `a` for `a[1]`.
    pub fn parent(&self) -> Option<Self> {
        let mut end = 0;
        let mut follows_item = false;
        for (start, part) in self.parts_with_offsets() {
            match part {
                Part::Name(_) | Part::Item(_) => end = start,
                Part::Operation(_) if follows_item => end = start,
                _ => {}
            }
            follows_item = matches!(part, Part::Item(_)) || (follows_item && matches!(part, Part::Visit(_)));
        }
        (end > 0).then(|| self.prefix(end))
    }

    /// Returns the block and the address of each item or copy that this address lies in, from the outermost. For
    /// `a[1]/b#2~3` these are `(a, a[1])` and `(a[1]/b, a[1]/b#2)`.
    pub fn instances(&self) -> impl Iterator<Item = (Self, Self)> {
        self.parts_with_offsets().filter(|(_, part)| part.is_instance()).map(|(start, part)| {
            let block = self.prefix(start);
            let instance = block.join([part]);
            (block, instance)
        })
    }

    fn prefix(&self, length: usize) -> Self {
        Self(self.0[..length].into())
    }

    fn parts_with_offsets(&self) -> Parser<'_> {
        Parser { text: &self.0, offset: 0 }
    }
}

impl<'a> Part<'a> {
    fn is_instance(&self) -> bool {
        matches!(self, Self::Item(_) | Self::Copy(_))
    }

    fn into_name(self) -> Option<Cow<'a, str>> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// Prints the part as an address contains it, except for the slash before a name.
impl fmt::Display for Part<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) if is_plain(name) => out.write_str(name),
            Self::Name(name) => out.write_str(&serde_json::to_string(name).map_err(|_| fmt::Error)?),
            Self::Item(index) => write!(out, "[{index}]"),
            Self::Copy(number) => write!(out, "#{number}"),
            Self::Visit(number) => write!(out, "@{number}"),
            Self::Operation(operation) => write!(out, ":{}", operation.word()),
            Self::Attempt(number) => write!(out, "~{number}"),
        }
    }
}

/// Returns whether a name can be printed without quotes.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_control() || DELIMITERS.contains(&c))
}

/// Yields each part with the offset at which it starts, and stops at the first text that is not a part. It accepts
/// only what the printer writes, so two addresses have the same parts exactly when they have the same text.
struct Parser<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Iterator for Parser<'a> {
    type Item = (usize, Part<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.offset;
        let text = &self.text[start..];
        let (part, rest) = match text.as_bytes().first()? {
            b'/' if start > 0 => parse_name(&text[1..])?,
            b'[' => {
                let (item, rest) = parse_number(&text[1..], Part::Item)?;
                (item, rest.strip_prefix(']')?)
            }
            b'#' => parse_number(&text[1..], Part::Copy)?,
            b'@' => parse_number(&text[1..], Part::Visit)?,
            b'~' => parse_number(&text[1..], Part::Attempt)?,
            b':' => Operation::ALL
                .into_iter()
                .find_map(|operation| Some((Part::Operation(operation), text[1..].strip_prefix(operation.word())?)))?,
            _ if start == 0 => parse_name(text)?,
            _ => return None,
        };
        self.offset = self.text.len() - rest.len();
        Some((start, part))
    }
}

fn parse_name(text: &str) -> Option<(Part<'_>, &str)> {
    if text.starts_with('"') {
        let name = Part::Name(serde_json::Deserializer::from_str(text).into_iter::<String>().next()?.ok()?.into());
        let rest = text.strip_prefix(&name.to_string())?;
        return Some((name, rest));
    }
    let (name, rest) = text.split_at(text.find(DELIMITERS).unwrap_or(text.len()));
    is_plain(name).then_some((Part::Name(name.into()), rest))
}

fn parse_number<'a>(text: &'a str, part: fn(u64) -> Part<'a>) -> Option<(Part<'a>, &'a str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let has_leading_zero = digits.len() > 1 && digits.starts_with('0');
    Some((part(digits.parse().ok().filter(|_| !has_leading_zero)?), rest))
}

impl TryFrom<Arc<str>> for Address {
    type Error = ParseAddressError;

    fn try_from(text: Arc<str>) -> Result<Self, ParseAddressError> {
        let mut parser = Parser { text: &text, offset: 0 };
        parser.by_ref().for_each(drop);
        if parser.offset == text.len() { Ok(Self(text)) } else { Err(ParseAddressError(text)) }
    }
}

impl FromStr for Address {
    type Err = ParseAddressError;

    fn from_str(text: &str) -> Result<Self, ParseAddressError> {
        Arc::<str>::from(text).try_into()
    }
}

impl<'a> FromIterator<Part<'a>> for Address {
    fn from_iter<I: IntoIterator<Item = Part<'a>>>(parts: I) -> Self {
        Self::default().join(parts)
    }
}

impl From<Address> for Arc<str> {
    fn from(address: Address) -> Self {
        address.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, out)
    }
}
