//! Splits a sent prompt into new text and references to known text.
//!
//! This is delta encoding by block matching. Evenly spaced blocks of each known text are indexed by their hash. The
//! prompt is searched for them at every offset, and a match is extended in both directions.

use std::hash::BuildHasher;
use std::ops::Range;

use planc_vm::Text;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sent_prompt::{EarlierTexts, PromptPart, SentPrompt};

/// Shorter matches are stored again, which keeps short prompts readable and the list of parts short.
const MIN_MATCH: usize = 512;
const BLOCK: usize = 32;
/// The distance between indexed blocks. Every match of [`MIN_MATCH`] bytes contains one.
const STRIDE: usize = 256;

/// Encodes the prompts of one journal, in the order in which they are written.
#[derive(Debug, Default)]
pub(crate) struct PromptEncoder {
    earlier: EarlierTexts,
    /// The number of a text and an offset in it, by the hash of the block there.
    blocks: FxHashMap<u64, (usize, usize)>,
    /// The number of the first text that is not in `blocks` yet.
    unindexed: usize,
}

impl PromptEncoder {
    /// Returns an encoder for a journal that already has these texts.
    pub fn after(earlier: EarlierTexts) -> Self {
        Self { earlier, ..Self::default() }
    }

    /// Encodes a message for which the plan has rendered the text `rendered`.
    pub fn encode(&mut self, message: &str, rendered: &str) -> SentPrompt {
        if message.len() < MIN_MATCH {
            return SentPrompt::Whole(message.into());
        }
        self.update_index();
        let prompt = SentPrompt::Parts(self.parts(message, rendered));
        self.earlier.add(&prompt);
        prompt
    }

    fn update_index(&mut self) {
        let numbers = self.earlier.numbers();
        if self.blocks.len() > 2 * (self.earlier.bytes() / STRIDE + numbers.len()) {
            self.blocks.retain(|_, (number, _)| numbers.contains(number));
        }
        for number in std::mem::replace(&mut self.unindexed, numbers.end)..numbers.end {
            if let Some(text) = self.earlier.get(number).filter(|text| text.len() >= MIN_MATCH) {
                self.blocks.extend(blocks_of(text).map(|(hash, offset)| (hash, (number, offset))));
            }
        }
    }

    fn parts(&self, message: &str, rendered: &str) -> Vec<PromptPart> {
        let rendered_blocks: FxHashMap<_, _> = blocks_of(rendered).collect();
        let (mut parts, mut rest, mut position) = (Vec::new(), message, 0);
        let new_text = |text: &str| (!text.is_empty()).then(|| PromptPart::Text(Text::from(text)));
        while let Some(hash) = block_hash(rest, position) {
            let in_rendered = rendered_blocks.get(&hash).map(|&offset| {
                let (range, start) = extend_match(rest, position, rendered, offset);
                (PromptPart::Rendered { start, end: start + range.len() }, range)
            });
            let in_earlier = self.blocks.get(&hash).and_then(|&(text, offset)| {
                let source = self.earlier.get(text)?.clone();
                let (range, start) = extend_match(rest, position, &source, offset);
                Some((PromptPart::Earlier { text, start, end: start + range.len(), source }, range))
            });
            match in_earlier.into_iter().chain(in_rendered).max_by_key(|(_, range)| range.len()) {
                Some((part, range)) if range.len() >= MIN_MATCH => {
                    parts.extend(new_text(&rest[..range.start]).into_iter().chain([part]));
                    (rest, position) = (&rest[range.end..], 0);
                }
                // Skipping a short match keeps the search linear in repetitive text.
                Some((_, range)) => position = range.end.max(position + 1),
                None => position += 1,
            }
        }
        parts.extend(new_text(rest));
        parts
    }
}

fn block_hash(text: &str, offset: usize) -> Option<u64> {
    text.as_bytes().get(offset..offset + BLOCK).map(|block| FxBuildHasher.hash_one(block))
}

/// Returns the blocks to index from the last to the first, so that a map keeps the first of equal ones.
fn blocks_of(text: &str) -> impl Iterator<Item = (u64, usize)> {
    (0..text.len()).step_by(STRIDE).rev().filter_map(|offset| Some((block_hash(text, offset)?, offset)))
}

/// Returns the whole characters around `position` in `text` that equal those around `offset` in `source`, and the
/// offset at which they start in `source`.
fn extend_match(text: &str, position: usize, source: &str, offset: usize) -> (Range<usize>, usize) {
    let (text_before, text_after) = text.as_bytes().split_at(position);
    let (source_before, source_after) = source.as_bytes().split_at(offset);
    let before = text_before.iter().rev().zip(source_before.iter().rev()).take_while(|(one, other)| one == other);
    let (before, after) = (before.count(), common_prefix_length(text_after, source_after));
    let range = text.ceil_char_boundary(position - before)..text.floor_char_boundary(position + after);
    let start = offset + range.start - position;
    (range, start)
}

fn common_prefix_length(one: &[u8], other: &[u8]) -> usize {
    let chunks = one.chunks_exact(STRIDE).zip(other.chunks_exact(STRIDE));
    let whole = chunks.take_while(|(one, other)| one == other).count() * STRIDE;
    whole + one[whole..].iter().zip(&other[whole..]).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Writes prompts as a journal does, and reads each back.
    #[derive(Default)]
    struct RoundTrip {
        writer: PromptEncoder,
        reader: EarlierTexts,
    }

    impl RoundTrip {
        /// Returns the number of bytes that were stored.
        fn store(&mut self, message: &str, rendered: &str) -> usize {
            let json = serde_json::to_string(&self.writer.encode(message, rendered)).unwrap();
            let mut read: SentPrompt = serde_json::from_str(&json).unwrap();
            self.reader.resolve(&mut read).unwrap();
            self.reader.add(&read);
            assert!(read.text_around(rendered) == message);
            json.len()
        }
    }

    fn lines(name: &str, count: usize) -> String {
        (0..count).map(|number| format!("{name} é {number}\n")).collect()
    }

    #[test]
    fn known_text_is_not_stored_again() {
        let (skill, log, mut journal) = (lines("skill", 500), lines("log", 5000), RoundTrip::default());
        assert!(journal.store(&format!("{skill}{log}"), &log) < skill.len() * 6 / 5);
        assert!(journal.store(&format!("{skill}Part 2 of {log}"), &format!("Part 2 of {log}")) < 100);
        assert!(journal.store(&log.to_uppercase(), &log) > log.len());
        journal.writer = PromptEncoder::after(journal.reader.clone());
        assert!(journal.store(&format!("PART 3 OF {}", log.to_uppercase()), &log) < 100);
        assert!(journal.store(&format!("Be brief.{}", "x".repeat(100_000)), &"x".repeat(100_000)) < 100);
    }

    #[test]
    fn a_text_is_dropped_once_those_after_it_fill_the_window() {
        let (skill, mut earlier) = (lines("skill", 500), EarlierTexts::default());
        for text in [skill.clone(), "x".repeat(16 << 20)] {
            earlier.add(&SentPrompt::Parts(vec![PromptPart::Text(text.into())]));
        }
        let mut journal = RoundTrip { writer: PromptEncoder::after(earlier.clone()), reader: earlier };
        assert!(journal.store(&format!("{skill}!"), "") < 100);
        assert_eq!(journal.reader.numbers(), 1..3);
        assert!(journal.store(&skill, "") > skill.len());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The characters share their first or their last byte, so matches begin and end inside them.
        #[test]
        fn every_prompt_is_read_back_as_it_was_sent(
            pieces in prop::collection::vec("[éèĩ]{0,2}|[xéèĩ😀]{100,400}|é{300}", 8),
            prompts in prop::collection::vec(prop::collection::vec(0..8usize, 0..8), 8),
        ) {
            let texts: Vec<String> = prompts.iter().map(|ids| ids.iter().map(|&id| &*pieces[id]).collect()).collect();
            let mut journal = RoundTrip::default();
            for pair in texts.chunks(2) {
                journal.store(&pair[0], &pair[1]);
            }
        }
    }
}
