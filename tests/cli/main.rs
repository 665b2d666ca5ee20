//! End-to-end tests that run the `planc` binary as a user would.

#![allow(clippy::unwrap_used)]

mod agent_files;
mod compile;
mod completions;
mod describe;
mod dialects;
mod docs;
mod doctor;
mod guarantees;
mod host_facts;
mod jobs;
mod language;
mod libraries;
mod list_and_new;
mod lsp;
mod mcp;
mod mcp_servers;
mod plan_tests;
mod project;
mod proofs;
mod random;
mod replies;
mod reports;
mod running;
mod sandbox;
mod stdlib;
mod templates;
#[cfg(feature = "temporal")]
mod temporal;
mod worktrees;
