//! Checks plans and compiles them to bytecode. This crate does no I/O. A [`Host`] supplies the files and agents.
//!
//! [`compile`] lowers the text to the [`ir`], builds one [`analysis`] of it and runs the checks on that.
//! [`Compilation::program`] then optimizes and generates code from the same analysis.

pub mod analysis;
mod checks;
mod codegen;
mod compile;
pub mod compiled;
pub mod diagnostics;
pub mod display;
mod edition;
mod host;
pub mod ir;
pub mod keys;
mod lines;
mod lower;
mod optimize;
mod proofs;
mod prover_memo;
mod recognize;
mod source;

pub use analysis::Plans;
pub use analysis::needs::{CallNeed, CommandNeed, Needs};
pub use analysis::worst_case::{UnboundedList, WorstCase};
pub use compile::{Compilation, Options, compile, compile_again};
pub use diagnostics::code::Code;
pub use diagnostics::finding::{Finding, Fix, Severity};
pub use diagnostics::report::Report;
pub use diagnostics::secrets::mask_secrets;
pub use edition::Edition;
pub use host::{BUILT_IN_AGENTS, Bundle, EmptyHost, Host, HostError, built_in_agent};
pub use lines::{Lines, Position};
pub use lower::named_schema;
pub use planc_grammar::{NearestMatch, nearest};
pub use planc_vm::printable;
pub use proofs::Statement;
pub use prover_memo::ProverMemo;
pub use recognize::looks_like_plan;
pub use source::{InvalidSource, Location, Source, Sources};

/// A hash map that iterates in insertion order, so that all output is deterministic.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
