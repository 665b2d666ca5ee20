//! The binary, used as people use it.

#![allow(clippy::unwrap_used)]

mod compile;
mod describe;
mod language;
mod lsp;
mod plan_tests;
mod random;
mod reports;
mod running;
mod sandbox;
