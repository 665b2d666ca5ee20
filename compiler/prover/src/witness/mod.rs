//! Finds real runs: the input, the arguments and the outcomes with which the machine goes where it is asked to.
//!
//! The modules are best read in this order:
//!
//! 1. `values` generates a reply from constraints, and `scenario` plays a run from such replies.
//! 2. `solver` finds the constraints under which an expression has a certain value.
//! 3. `steering` runs the machine with the solver at its side. `shadow` keeps the terms of that run.
//! 4. `toward_done` and `pursuit` are strategies that decide where it goes, with the help of `flow`.
//! 5. `confirm`, `simulation` and `explore` use them for counterexamples, for `--simulate` and for `--explore`.

mod budget;
mod confirm;
mod explore;
mod flow;
mod pursuit;
mod scenario;
mod shadow;
mod simulation;
mod solver;
mod steering;
mod toward_done;
mod values;

pub use confirm::{RunFinder, Witness};
pub use explore::{Explored, ExploredRun, Fault, Reach, Trigger, explore};
pub use simulation::Simulation;
