//! Records what a run changes in the tree that it works in, so that the change can be shown and undone.
//!
//! A snapshot is taken when a writer starts while no other is at work, and again when the last one ends. The difference
//! is one [`Edit`]. What the user does at any other time is in no edit. A merge knows what it writes, so it needs no
//! snapshots if no other writer is at work.

mod attribution;
mod error;
mod log;
mod recorder;

pub use error::UndoError;
pub(crate) use log::KnownReverts;
pub use log::{Edit, EditLog};
pub(crate) use recorder::Recorder;
