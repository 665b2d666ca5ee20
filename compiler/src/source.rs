//! The texts of a compilation, laid end to end so that a span tells its file.

use std::sync::Arc;

use planc_grammar::Span;
use serde::{Deserialize, Serialize};

/// A plan, a prompt file or a configuration file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// As messages show it. Its extension tells the format.
    pub path: Arc<str>,
    pub text: Arc<str>,
}

impl Source {
    pub fn new(path: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        Self { path: path.into(), text: text.into() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Each with the offset of its first byte.
    files: Vec<(u32, Source)>,
}

impl Sources {
    /// Adds a source and gives the offset of its first byte. The first source's is 0.
    pub fn add(&mut self, source: Source) -> u32 {
        // The gap keeps the end of one file apart from the start of the next.
        let base = self.files.last().map_or(0, |(base, last)| base + last.text.len() as u32 + 1);
        self.files.push((base, source));
        base
    }

    /// Every source with its base offset.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Source)> {
        self.files.iter().map(|(base, source)| (*base, source))
    }

    /// The source that holds an offset, with its base offset.
    pub fn at(&self, offset: u32) -> Option<(u32, &Source)> {
        let index = self.files.partition_point(|(base, _)| *base <= offset).checked_sub(1)?;
        self.files.get(index).map(|(base, source)| (*base, source))
    }

    /// The text of a span as the file has it.
    pub fn text(&self, span: Span) -> Option<&str> {
        let (base, source) = self.at(span.start)?;
        source.text.get((span.start - base) as usize..span.end.checked_sub(base)? as usize)
    }
}
