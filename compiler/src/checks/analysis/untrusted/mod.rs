//! Follows untrusted text through a plan and the plans that it uses. This is a taint analysis.
//!
//! [`graph`] says which texts each prompt is made of, by the rules in [`steps`] and [`expressions`].
//! [`approvals`] says which of them a person has seen and approved at a point of the [`control`] flow graph, and
//! [`search`] finds the paths from a source that avoid those.

mod answers;
mod approvals;
mod control;
mod expressions;
mod fetchers;
mod graph;
mod index;
mod instances;
mod place;
mod search;
mod sources;
mod steps;

pub use search::{Leak, leaks};
pub use sources::{Origin, Source};
