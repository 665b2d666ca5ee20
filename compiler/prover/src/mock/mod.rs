//! Runs a program without agents and without I/O, and writes the run as a transcript or as a plan test.

mod draft;
pub mod keys;
mod mock_reply;
mod runner;
mod trace;
pub mod transcript;

pub use draft::{DraftExpectation, case_to_toml};
pub use mock_reply::{MockReply, ScriptError};
pub(crate) use runner::Runner;
pub use runner::{MockRunError, run_mocked, run_mocked_without_texts};
pub use trace::{Response, Start, Trace, TraceEntry, is_scripted};
