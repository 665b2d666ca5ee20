//! The tools that are built on the compiler and the runtime.
//!
//! Plan tests and reports do no I/O, which `clippy.toml` enforces. The two servers are exempt.

pub mod display;
#[expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "The server resolves paths.")]
pub mod lsp;
#[expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "The server reads and saves plans.")]
pub mod mcp;
pub mod reports;
pub mod run_json;
pub mod stats;
pub mod testing;
