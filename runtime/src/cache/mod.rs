//! Keeps the replies of calls with `cache` between runs.

mod files;
mod glob;
mod occurrences;
mod state;
mod store;

pub(crate) use files::{FileScope, FilesState};
pub(crate) use glob::Unwatchable;
pub(crate) use occurrences::Occurrences;
pub(crate) use state::{Miss, ReplyCache};
pub(crate) use store::{CachedReply, ReplyStore};
