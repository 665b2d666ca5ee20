//! The compiler, given plans as people write them.

#![allow(clippy::unwrap_used)]

mod check;
mod diagrams;
mod explanations;
mod findings;
mod large;
mod mutations;
mod summaries;
