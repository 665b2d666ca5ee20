//! Keeps the texts of a page within a fixed size while they arrive one at a time.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use planc_compiler::{mask_secrets, printable};

/// The size above which a single text is shortened.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_TOTAL_BYTES: usize = 48 << 20;
/// The space that a shortened text leaves for the note in its middle.
const NOTE_BYTES: usize = 128;

/// Returns a text without control characters, and without the secrets that can be recognized by their form. Every text
/// of a report passes through here.
pub(super) fn shareable(text: &str) -> Cow<'_, str> {
    match printable(text) {
        Cow::Borrowed(text) => mask_secrets(text),
        Cow::Owned(text) => mask_secrets(&text).into_owned().into(),
    }
}

/// Stores each distinct text once and in its [`shareable`] form, because copies and votes share their prompts. If the
/// texts are too large together, the longest are shortened first.
pub(super) struct TextPool {
    indexes: BTreeMap<[u8; 32], usize>,
    texts: Vec<Excerpt>,
    bytes: usize,
    limit: usize,
}

impl TextPool {
    pub fn new() -> Self {
        Self { indexes: BTreeMap::new(), texts: Vec::new(), bytes: 0, limit: MAX_TEXT_BYTES }
    }

    /// Returns the index that the text has in the result of [`Self::finish`].
    pub fn add(&mut self, text: &str) -> usize {
        let index = *self.indexes.entry(blake3::hash(text.as_bytes()).into()).or_insert(self.texts.len());
        if index == self.texts.len() {
            // Part of a secret could not be recognized, so this comes before the text is shortened.
            let text = &shareable(text);
            self.bytes += text.len().min(self.limit);
            self.texts.push(Excerpt::of(text, self.limit));
        }
        while self.bytes > MAX_TOTAL_BYTES {
            self.limit /= 2;
            for text in &mut self.texts {
                text.shorten(self.limit);
            }
            self.bytes = self.texts.iter().map(|text| text.length.min(self.limit)).sum();
        }
        index
    }

    pub fn finish(self) -> Vec<Rc<str>> {
        self.texts.into_iter().map(|excerpt| excerpt.into_text().into()).collect()
    }
}

/// The beginning and the end of a text. The whole text is in `head` if it is short enough.
struct Excerpt {
    head: String,
    tail: String,
    /// The length of the whole text.
    length: usize,
}

impl Excerpt {
    fn of(text: &str, limit: usize) -> Self {
        match text.len() <= limit {
            true => Self { head: text.into(), tail: String::new(), length: text.len() },
            false => Self::of_ends(text, text, text.len(), limit),
        }
    }

    fn of_ends(head: &str, tail: &str, length: usize, limit: usize) -> Self {
        let half = limit.saturating_sub(NOTE_BYTES) / 2;
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(half))..];
        Self { head: head[..head.floor_char_boundary(half)].into(), tail: tail.into(), length }
    }

    fn shorten(&mut self, limit: usize) {
        if self.length > limit {
            let tail = if self.head.len() == self.length { &self.head } else { &self.tail };
            *self = Self::of_ends(&self.head, tail, self.length, limit);
        }
    }

    fn into_text(self) -> String {
        let Self { head, tail, length } = self;
        match length - head.len() - tail.len() {
            0 => head,
            gap => format!(
                "{head}\n\n[{gap} bytes left out; `planc show RUN --step ADDRESS` prints the whole call]\n\n{tail}"
            ),
        }
    }
}

#[test]
fn only_the_longest_texts_are_cut_to_fit() {
    let long = (0..100).map(|number| format!("{number} {} end", "é".repeat(400_000)));
    let mut texts = TextPool::new();
    let indexes = ["short".into(), "short".into()].into_iter().chain(long).map(|text: String| texts.add(&text));
    assert_eq!(indexes.max(), Some(100));
    let texts = texts.finish();
    assert_eq!(&*texts[0], "short");
    for (number, text) in texts[1..].iter().enumerate() {
        assert!(text.starts_with(&format!("{number} é")) && text.contains("é\n\n[5379") && text.ends_with("é end"));
    }
    assert!(texts.iter().map(|text| text.len()).sum::<usize>() <= MAX_TOTAL_BYTES);
}
