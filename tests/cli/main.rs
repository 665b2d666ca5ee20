//! The binary, used as people use it.

#![allow(clippy::unwrap_used)]

mod compile;
mod completions;
mod describe;
mod dialects;
mod docs;
mod doctor;
mod language;
mod lsp;
mod mcp;
mod naming;
mod plan_tests;
mod project;
mod random;
mod reports;
mod running;
mod sandbox;
mod stdlib;
#[cfg(feature = "temporal")]
mod temporal;
mod worktrees;
