//! The stored form of a prompt that skills, pipes or file excerpts have changed.

use std::borrow::Cow;
use std::collections::VecDeque;

use planc_vm::{Action, MAX_TEXT, Request, Text};
use serde::{Deserialize, Serialize};

/// A part may refer to an earlier text until the texts after that one have more than this many bytes. This is part of
/// the format, and bounds the memory that a reader or a writer needs.
const WINDOW: usize = 16 << 20;

/// No call sends this much, so parts that add up to more are damaged.
const MAX_LENGTH: usize = 8 * MAX_TEXT;

/// The message that a call sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SentPrompt {
    Whole(Text),
    Parts(Vec<PromptPart>),
}

/// A piece of a [`SentPrompt`]. Offsets count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PromptPart {
    /// New text, to which later prompts can refer by its number.
    Text(Text),
    /// A range of an earlier text.
    Earlier {
        text: usize,
        start: usize,
        end: usize,
        /// The whole text with that number.
        #[serde(skip)]
        source: Text,
    },
    /// A range of the text that the plan renders for the call.
    Rendered { start: usize, end: usize },
}

impl PromptPart {
    fn text<'a>(&'a self, rendered: &'a str) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Earlier { start, end, source, .. } => source.get(*start..*end),
            Self::Rendered { start, end } => rendered.get(*start..*end),
        }
    }
}

impl SentPrompt {
    /// Returns the whole message. `request` is the one that it was sent for.
    pub fn text(&self, request: &Request) -> Cow<'_, str> {
        self.text_around(rendered_text(request))
    }

    pub(crate) fn text_around(&self, rendered: &str) -> Cow<'_, str> {
        match self {
            Self::Whole(text) => Cow::Borrowed(text),
            Self::Parts(parts) => Cow::Owned(parts.iter().filter_map(|part| part.text(rendered)).collect()),
        }
    }

    /// Returns whether every range lies in its text.
    pub(crate) fn is_valid_for(&self, request: &Request) -> bool {
        let Self::Parts(parts) = self else { return true };
        let add = |sum: usize, part: &PromptPart| sum.checked_add(part.text(rendered_text(request))?.len());
        parts.iter().try_fold(0, add).is_some_and(|length| length <= MAX_LENGTH)
    }
}

/// Returns the text that [`PromptPart::Rendered`] refers to. The request's digest covers it.
pub(crate) fn rendered_text(request: &Request) -> &str {
    match &request.action {
        Action::Call(call) => planc_vm::reply::plan_text(call).map_or("", |text| text),
        _ => "",
    }
}

/// The latest [`PromptPart::Text`] parts of a journal, which are numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct EarlierTexts {
    /// The number of the first text that is still kept.
    first: usize,
    texts: VecDeque<Text>,
    bytes: usize,
}

impl EarlierTexts {
    pub fn get(&self, number: usize) -> Option<&Text> {
        self.texts.get(number.checked_sub(self.first)?)
    }

    pub fn numbers(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.texts.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives the references of a prompt that was just read their sources. An error is the number of a missing text.
    pub fn resolve(&self, prompt: &mut SentPrompt) -> Result<(), usize> {
        let SentPrompt::Parts(parts) = prompt else { return Ok(()) };
        for part in parts {
            if let PromptPart::Earlier { text, source, .. } = part {
                *source = self.get(*text).ok_or(*text)?.clone();
            }
        }
        Ok(())
    }

    /// Numbers the new texts of a prompt, and drops those that leave the window.
    pub fn add(&mut self, prompt: &SentPrompt) {
        let SentPrompt::Parts(parts) = prompt else { return };
        for part in parts {
            if let PromptPart::Text(text) = part {
                self.bytes += text.len();
                self.texts.push_back(text.clone());
            }
        }
        while let Some(oldest) = self.texts.pop_front_if(|oldest| self.bytes - oldest.len() > WINDOW) {
            self.bytes -= oldest.len();
            self.first += 1;
        }
    }
}
