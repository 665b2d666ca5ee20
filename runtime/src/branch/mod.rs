//! Ties a run to a git branch. It reads which branch is checked out, and gives `run --branch` a checkout of its own.

mod checkout;
mod error;
mod head;
mod leftovers;

pub(crate) use checkout::BranchCheckout;
pub use error::BranchError;
pub(crate) use head::{check_branch, read_head};
