//! Decides what the runs of a compiled plan can reach, and finds such runs.

pub mod mock;
