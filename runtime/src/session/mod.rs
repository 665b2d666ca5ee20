//! Starts, resumes and forks runs. The command line, the MCP server and the library all go through a [`Session`].
//!
//! `start.rs`, `resume.rs` and `fork.rs` each build a [`PendingRun`]. From there, every run takes the same steps:
//!
//! | Step | Result | What has happened |
//! |---|---|---|
//! | `Session::prepare_*` | [`PendingRun`] | The plan, the input, the settings and the limits are fixed. |
//! | [`PendingRun::preflight`] | [`CheckedRun`] | Everything that the plan needs is available and trusted. |
//! | [`CheckedRun::begin`] | [`ActiveRun`] | Leftover processes are ended, and the journal is open. |
//! | [`ActiveRun::drive`] | [`RunOutcome`](crate::RunOutcome) | The run has ended, stopped or begun to wait. |
//!
//! No journal is written before `begin`, so a dry run or a declined approval simply drops the value.

mod ancestry;
mod apply;
mod branches;
mod cached_replies;
mod changed_plan;
mod context;
mod error;
mod fork;
mod launch;
mod mocks;
mod options;
mod pending;
mod preflight;
mod project_state;
mod prune;
mod recovery;
mod resume;
mod reverts;
mod runs;
mod shared_change;
mod start;
mod undo;

pub use apply::{AppliedDiff, ApplyError};
pub use context::{Session, block_on};
pub use error::{SessionError, SessionNote};
pub use fork::{Fork, ParentRun, Repeat};
pub use launch::{ActiveRun, CheckedRun, DefaultBackend};
pub use options::{AgentChoice, ClusterOptions, RunOptions};
pub use pending::{PendingRun, Preview};
pub use preflight::backend_registry;
pub use resume::{LockedRun, Resumption};
pub use runs::RunScope;
pub use shared_change::SharedChange;
pub use undo::PendingUndo;
