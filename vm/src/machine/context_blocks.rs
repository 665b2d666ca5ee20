//! Finds the `<context>` blocks of a prompt that come from the run's input or arguments.
//!
//! Such text can reach a prompt by way of a command or an agent, so it is recognized by the files that it names and
//! not by its route. A block whose two tags are in the prompt's own template always belongs to the plan.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Machine;
use crate::ids::FiberId;
use crate::{CallSite, EvalError, Slot, Value};

const OPEN: &str = "<context>";
const CLOSE: &str = "</context>";

impl Machine {
    /// Returns the offsets of the blocks in a rendered prompt that must stay text.
    pub(super) fn verbatim_blocks(&self, id: FiberId, site: &CallSite, prompt: &str) -> Result<Vec<usize>, EvalError> {
        if !site.settings.expands_context || site.settings.expands_context_in_input || !prompt.contains(OPEN) {
            return Ok(Vec::new());
        }
        let (input, args) = (self.load(id, Slot::INPUT), self.load(id, Slot::ARGS));
        let mut given = GivenBlocks::default();
        given.add(&input);
        given.add(&args);
        if given.paths.is_empty() && !given.has_unpaired_tag {
            return Ok(Vec::new());
        }
        let mut inserted = Vec::new();
        self.with_evaluator(id, |evaluator| evaluator.render(site.prompt, &mut |range| inserted.push(range)))?;
        let is_inserted = |tag: Range<usize>| {
            let next = inserted.get(inserted.partition_point(|range| range.end <= tag.start));
            next.is_some_and(|range| range.start < tag.end)
        };
        let verbatim = blocks(prompt).filter(|&(start, body)| {
            let close = start + OPEN.len() + body.len();
            (is_inserted(start..start + OPEN.len()) || is_inserted(close..close + CLOSE.len()))
                && given.may_supply(body)
        });
        Ok(verbatim.map(|(start, _)| start).collect())
    }
}

/// The blocks in the run's input and arguments.
#[derive(Default)]
struct GivenBlocks<'a> {
    paths: BTreeSet<&'a str>,
    /// Whether a tag lacks its partner. It could then form a block with any other text.
    has_unpaired_tag: bool,
}

impl<'a> GivenBlocks<'a> {
    fn add(&mut self, value: &'a Value) {
        match value {
            Value::Text(text) => self.add_text(text),
            Value::List(items) => items.iter().for_each(|item| self.add(item)),
            Value::Record(fields) => fields.iter().for_each(|(name, field)| {
                self.add_text(name);
                self.add(field);
            }),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &'a str) {
        let mut pairs = 0;
        for (_, body) in blocks(text) {
            self.paths.extend(paths(body));
            pairs += 1;
        }
        self.has_unpaired_tag |= [OPEN, CLOSE].iter().any(|tag| text.matches(tag).count() > pairs);
    }

    fn may_supply(&self, body: &str) -> bool {
        self.has_unpaired_tag || paths(body).any(|path| self.paths.contains(path))
    }
}

/// Returns the offset and the body of each block. A closing tag belongs to the last opening tag before it.
fn blocks(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    text.split_inclusive(CLOSE).filter_map(move |piece| {
        let start = offset;
        offset += piece.len();
        let (before, body) = piece.strip_suffix(CLOSE)?.rsplit_once(OPEN)?;
        Some((start + before.len(), body))
    })
}

/// Returns the lines of a block without their ranges of lines.
fn paths(body: &str) -> impl Iterator<Item = &str> {
    body.lines().filter_map(|line| line.split(':').next()).map(str::trim).filter(|path| !path.is_empty())
}
