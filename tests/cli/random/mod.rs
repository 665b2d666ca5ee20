//! Property tests on random plans in every dialect, whose requests get outcomes that depend only on a seed and the
//! request's address.

mod choices;
mod costs;
mod failures;
mod finally;
mod mocked_runs;
mod phases;
mod proofs;
mod properties;
mod sample;
mod steps;
mod tasks;
mod undecided;
mod world;

pub use self::sample::{Sample, config, samples};
pub use self::world::World;
