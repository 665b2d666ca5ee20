//! Recognizes a subtraction that is written without spaces, and is therefore read as one name.

use crate::Finding;
use crate::analysis::scope::Point;
use crate::analysis::types::{Kinds, Type};
use crate::checks::context::CheckContext;
use crate::ir::{Braces, Name, Spanned};

/// Only this many `-` in a name are tried.
const MAX_DASHES: usize = 8;

/// Returns the offset of a `-` that has a number on its left, and a literal or a name on its right. `type_of` gives the
/// type of the part on the left, if that part names something.
pub fn subtraction(
    cx: &CheckContext<'_>,
    name: &Name,
    point: Point,
    type_of: impl Fn(&str) -> Option<Type>,
) -> Option<usize> {
    let word = &*name.value;
    let is_operand = |right: &str| {
        right.bytes().all(|byte| byte.is_ascii_digit())
            || cx.scopes.resolve_name(&Name::new(right.into(), name.span), point).is_some()
    };
    let is_subtraction = |&at: &usize| {
        type_of(&word[..at]).is_some_and(|left| left.kinds().present() == Kinds::NUMBER) && is_operand(&word[at + 1..])
    };
    let mut dashes = word.match_indices('-').map(|(at, _)| at).take(MAX_DASHES);
    dashes.find(is_subtraction).filter(|_| cx.plan.rules.braces == Braces::Extended)
}

/// Adds the advice and the fix for a subtraction at this offset of a name.
pub fn with_spaces(finding: Finding, name: Spanned<&str>, at: usize) -> Finding {
    let spaced = format!("{} - {}", &name.value[..at], &name.value[at + 1..]);
    let spaced = spaced.trim_end();
    finding.help(format!("a name can contain `-`, so a subtraction needs spaces: `{spaced}`")).fix(name.span, spaced)
}
