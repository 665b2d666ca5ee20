//! The names that stand for `RUN_DIR` and `PLAN_DIR` in a run's values.
//!
//! The machine sees only the names, so no digest depends on where a run's files are. Its driver replaces them with the
//! paths in each request, and the paths with them in each outcome. Text that merely looks like a name is escaped on its
//! way in and restored on its way out, so it stays what it was. So is a name that an expression puts together from
//! parts.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Slot, Text};

/// `RUN_DIR`, or the `PLAN_DIR` of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The text that stands for the path.
    pub name: Text,
    /// A plan's file that is in the folder. `RUN_DIR` has none.
    pub plan_file: Option<Text>,
    /// The slot that holds the name, if a plan reads it.
    pub slot: Option<Slot>,
    /// Whether a plan reads the name or mentions the folder's environment variable.
    pub is_used: bool,
}

impl Folder {
    pub const RUN_DIR: &str = "<RUN_DIR>";
    pub const PLAN_DIR: &str = "<PLAN_DIR>";

    /// Returns the name for the folder of a used plan.
    pub fn name_of_used(plan: &str) -> Text {
        let plain = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
        format!("<PLAN_DIR={}>", plan.chars().map(plain).collect::<String>()).into()
    }

    /// Returns false if a text is certain to hold no name, escaped or not.
    pub fn may_be_in(text: &str) -> bool {
        text.contains("_DIR") && starts_of_names(text).next().is_some()
    }

    /// Puts one more `_` after the `<` of everything that looks like a name or an escaped one.
    pub fn escape(text: &str) -> Cow<'_, str> {
        replace_names(text, |_| Some((1, "<_")))
    }

    /// Escapes a name that has come about because two texts were joined at the offset `seam`.
    pub(crate) fn escape_across(text: &mut String, seam: usize) {
        let is_name = |start: &usize| {
            [Self::RUN_DIR, Self::PLAN_DIR]
                .map(|name| name.trim_end_matches('>'))
                .iter()
                .any(|name| start + name.len() > seam && text.as_bytes()[*start..].starts_with(name.as_bytes()))
        };
        if let Some(start) = (seam.saturating_sub(Self::PLAN_DIR.len())..seam).find(is_name) {
            text.insert(start + 1, '_');
        }
    }

    /// Reverses [`Self::escape`], and replaces each of the given names with its path.
    pub fn expand<'t>(text: &'t str, paths: &[(Text, String)]) -> Cow<'t, str> {
        replace_names(text, |rest| match rest.starts_with("<_") {
            true => Some((2, "<")),
            false => paths.iter().find(|(name, _)| rest.starts_with(&**name)).map(|(name, path)| (name.len(), &**path)),
        })
    }
}

fn starts_of_names(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('<').map(|(start, _)| start).filter(|start| {
        let word = text[start + 1..].trim_start_matches('_');
        word.starts_with("RUN_DIR") || word.starts_with("PLAN_DIR")
    })
}

/// `replacement` gets the text from the start of a name, and says how many bytes to replace, and with what.
fn replace_names<'t, 'r>(text: &'t str, replacement: impl Fn(&str) -> Option<(usize, &'r str)>) -> Cow<'t, str> {
    if !Folder::may_be_in(text) {
        return text.into();
    }
    let (mut replaced, mut copied) = (String::new(), 0);
    for start in starts_of_names(text) {
        if let Some((length, with)) = replacement(&text[start..]).filter(|_| start >= copied) {
            replaced.extend([&text[copied..start], with]);
            copied = start + length;
        }
    }
    (replaced + &text[copied..]).into()
}
