//! The journal: one append-only JSON Lines file for each run. `docs/journal.md` describes the format.

mod clock;
mod cluster;
mod line;
mod prompt_encoder;
mod reader;
mod record;
mod sent_prompt;
mod writer;

pub(crate) use clock::Clock;
pub use cluster::{Cluster, Tls};
pub(crate) use prompt_encoder::PromptEncoder;
pub use reader::{Journal, JournalError, Tail, last_end_record};
pub use record::*;
pub(crate) use sent_prompt::{EarlierTexts, rendered_text};
pub use sent_prompt::{PromptPart, SentPrompt};
pub use writer::Writer;
