//! The request of a `write` step, and the rules for its path that need no file system.

use std::sync::Arc;

use crate::Text;

/// A file to create or replace.
#[derive(Clone, Debug, PartialEq)]
pub struct FileWrite {
    pub path: Text,
    /// The parts of the path that the plan spells out in full. Only they may be hidden or be `planc.toml`.
    pub literal_parts: Arc<[Text]>,
    pub text: Text,
}

/// Why a path cannot be written. It displays as a clause about the path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathRefusal {
    #[error("it is outside the run's working directory and `RUN_DIR`")]
    Outside,
    #[error("it contains `..`")]
    ParentFolder,
    #[error("it does not name a file")]
    NoFile,
    #[error("it contains a control character")]
    ControlCharacter,
    #[error("it is inside `.git`")]
    GitFolder,
    #[error("it leads to `{0}`, which can be written only if the plan itself spells out that name")]
    Protected(String),
}

const SEPARATORS: [char; 2] = ['/', '\\'];

/// The character that stands for a placeholder or a tag in an outline.
const TEMPLATED: &str = "…";

impl FileWrite {
    /// Returns what is known of a write from the pieces of its path's template. `None` is a placeholder or a tag.
    pub fn outline(pieces: impl Iterator<Item = Option<String>>) -> Self {
        let path: String = pieces.map(|piece| piece.unwrap_or(TEMPLATED.into())).collect();
        let literal_parts = path.split(SEPARATORS).filter(|part| !part.contains(TEMPLATED)).map(Text::from).collect();
        Self { path: path.into(), literal_parts, text: Text::default() }
    }

    /// Checks a path that is relative to the project or to `RUN_DIR`.
    pub fn check(&self, path: &str) -> Result<(), PathRefusal> {
        if path.contains(char::is_control) {
            return Err(PathRefusal::ControlCharacter);
        }
        if path.starts_with(SEPARATORS) || path.starts_with("~/") {
            return Err(PathRefusal::Outside);
        }
        // Each literal part appears in the path, so any further use of its name comes from a placeholder.
        let mut literals: Vec<_> =
            self.literal_parts.iter().flat_map(|part| part.split(SEPARATORS)).map(normalized).collect();
        for part in path.split(SEPARATORS).filter(|part| *part != ".") {
            match normalized(part).as_str() {
                _ if part == ".." => return Err(PathRefusal::ParentFolder),
                ".git" => return Err(PathRefusal::GitFolder),
                name if name.starts_with('.') || part.starts_with('.') || name == "planc.toml" => {
                    let literal = literals.iter().position(|literal| !literal.is_empty() && literal == name);
                    literals.swap_remove(literal.ok_or_else(|| PathRefusal::Protected(part.into()))?);
                }
                _ => {}
            }
        }
        match path.rsplit(SEPARATORS).next().map(str::trim) {
            None | Some("" | ".") => Err(PathRefusal::NoFile),
            Some(_) => Ok(()),
        }
    }

    /// Returns the message with which the step fails.
    pub fn failure(&self, why: &dyn std::fmt::Display) -> Text {
        let path = &self.path[..self.path.floor_char_boundary(300)];
        format!("cannot write `{}`: {why}", path.replace(char::is_control, "\u{fffd}")).into()
    }
}

/// Returns one spelling for all the names that some file system takes for the same file. HFS+ ignores certain invisible
/// characters, and NTFS ignores final dots and spaces and the name of a stream.
fn normalized(name: &str) -> String {
    let is_ignored =
        |c| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name: String = name.chars().take_while(|&c| c != ':').filter(|&c| !is_ignored(c)).collect();
    name.trim_end_matches(['.', ' ']).to_lowercase()
}
