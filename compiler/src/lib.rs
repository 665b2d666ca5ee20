//! Checks plans and compiles them to bytecode. It does no I/O: a [`Host`] hands it what it needs.

pub mod agent_keys;
mod allow;
mod checks;
mod code;
mod codegen;
mod compile;
pub mod compiled;
pub mod diagram;
pub mod emit;
pub mod explain;
mod finding;
pub mod fix;
pub mod flow;
mod host;
pub mod ir;
pub mod keys;
mod lines;
mod needs;
pub mod optimize;
pub mod phrase;
mod read;
pub mod reads;
mod recognise;
pub mod render;
mod report;
pub mod scope;
mod source;
mod spelling;
pub mod summary;
pub mod targets;
pub mod types;
mod worst_case;

pub use code::Code;
pub use compile::{Compilation, Options, compile};
pub use finding::{Finding, Fix, Severity};
pub use host::{Alone, BUILT_IN_AGENTS, Bundle, Host, built_in_agent};
pub use lines::{Lines, Position};
pub use needs::{CallNeed, CommandNeed, Needs};
pub use planc_grammar::{Near, nearest};
pub use read::named_schema;
pub use recognise::looks_like_plan;
pub use report::Report;
pub use source::{Location, Source, Sources, Undecodable};
pub use worst_case::{List, WorstCase};

/// A hash map that iterates in the order of insertion.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
