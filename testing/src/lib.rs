//! Runs plans without agents: scripted replies, simulation, plan tests, coverage and exploration. It does no I/O.

mod case;
mod coverage;
mod cue;
mod draft;
mod expect;
mod explore;
mod file;
mod invent;
mod keys;
mod script;
mod simulation;
pub mod snapshot;
mod stage;
mod transcript;

pub use case::{Case, Failure, Trial};
pub use coverage::{Coverage, Kind, Point};
pub use cue::{Cue, Response, Unscripted, is_scripted};
pub use draft::Expecting;
pub use expect::{Expectation, Merged};
pub use explore::{Exploration, Fault, Trigger, explore};
pub use file::{KEYS, TestFile};
pub use script::{OTHERS, Script};
pub use simulation::Simulation;
pub use stage::{Beat, Broken, Rehearsal, Start, rehearse};
pub use transcript::sent;
