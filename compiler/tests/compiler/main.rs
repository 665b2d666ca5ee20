//! Tests of the compiler on whole plans.

#![allow(clippy::unwrap_used)]

mod check;
mod diagrams;
mod editions;
mod explanations;
mod findings;
mod fixes;
mod fixtures;
mod hazards;
mod independence;
mod large;
mod mutations;
mod outcomes;
mod proofs;
mod prover;
mod prover_work;
mod rendering;
mod summaries;
mod templates;
mod untrusted;
