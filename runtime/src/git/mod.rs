//! Creates, snapshots and merges the git worktrees in which agents make changes.
//!
//! All operations block. Each one may be interrupted at any point and repeated, by the same process or a later one, and
//! still takes effect exactly once.

pub(crate) mod change;
mod checkout;
pub(crate) mod command;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod head;
mod ignore_file;
pub(crate) mod listing;
mod lock;
mod pool;
pub(crate) mod reflog;
mod repository;
mod snapshot;
mod snapshots;
mod worktrees;

pub use change::{Change, FileVersions, Missing, Rejection};
pub use checkout::Checkout;
pub use command::GIT_LOCATION_VARIABLES;
pub use error::Error;
pub use files::remove as remove_folder;
pub(crate) use ignore_file::{create_ignored, hide_from_git};
pub(crate) use lock::CheckoutLock;
pub use lock::{Holder, Turn};
pub use pool::Pool;
pub use repository::check_repository;
pub(crate) use repository::find_git_dir;
pub use snapshot::Snapshot;
pub(crate) use snapshot::{SkippedFile, Status};
pub use snapshots::Snapshots;
pub use worktrees::{Checkpoint, MergeResult, SavedChange, TreeDescription, UnmergedChange};
pub(crate) use worktrees::{Layout, Worktrees};
