//! Answers the requests of a fork with the outcomes of its parent.
//!
//! An outcome is reused if its request and its inputs are the same, and no step that can write has run differently
//! before it. Outcomes are delivered in their original order, so that an unchanged plan runs exactly as it did.

mod conditions;
mod difference;
mod finally;
mod forecast;
mod from;
mod matcher;
mod order;
mod readers;
mod recording;
mod writers;

pub(crate) use conditions::ProjectState;
pub use conditions::{Conditions, RerunReason};
pub use difference::{Difference, first_difference};
pub(crate) use finally::UndoneSetup;
pub use forecast::{Forecast, ReuseDecision};
pub(crate) use matcher::Reused;
pub use matcher::{NoSuchStep, Reuse};
pub use recording::{Recording, is_failure};
