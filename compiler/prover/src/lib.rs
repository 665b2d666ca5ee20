//! Decides what the runs of a compiled plan can reach, and finds such runs.
//!
//! A [`Prover`] takes bytecode and answers [`Goal`]s of the form "can a run reach this instruction?". Its method is
//! predicate abstraction with backward reachability over binary decision diagrams. Read the modules in this order:
//!
//! 1. `goal`, `flag` and `run` are the questions and the answers.
//! 2. `logic` writes sets of states as formulas, and `theory` eliminates the outcome of a request from a formula.
//! 3. `model` turns bytecode into a graph of guarded commands, and `preimage` steps backward over one of them.
//! 4. `search` repeats that up to a fixed point, and `extract` finds a run in the result. `prover` sets their limits.
//! 5. `witness` turns an abstract run into a real one, which `mock` executes and writes as a plan test.

mod extract;
mod flag;
mod goal;
mod logic;
pub mod mock;
mod model;
mod preimage;
mod prover;
mod run;
mod search;
mod theory;
mod witness;

pub use flag::Flag;
pub use goal::{Condition, Goal, Undecided, Verdict};
pub use prover::Prover;
pub use run::{AbstractRun, ChildEnding, Move, RequestEnding};
pub use witness::{Explored, ExploredRun, Fault, Reach, RunFinder, Simulation, Trigger, Witness, explore};

/// Hash tables that iterate in insertion order, so that every answer is deterministic.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
pub(crate) type Set<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;
