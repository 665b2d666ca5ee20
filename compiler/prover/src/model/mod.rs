//! A program as a sequential transition system.
//!
//! `fibers` gives each slot of each fiber a variable. `edges` connects the instructions, with the children of a fork
//! running one after another, and `graph` indexes the result. `effects` says what each `transition` requires and
//! assigns, with the help of `requests`, `forks`, `finally`, `interruptions` and `errors`. `expressions`, `selectors`
//! and `functions` evaluate expressions symbolically.

mod edges;
mod effects;
mod errors;
mod expressions;
mod fibers;
mod finally;
mod forks;
mod functions;
mod graph;
mod interruptions;
mod requests;
mod selectors;
mod transition;

pub(crate) use self::edges::Point;
pub(crate) use self::effects::{Effect, Precision};
pub(crate) use self::graph::{EdgeId, Graph};
pub(crate) use self::transition::{FinallyStep, ForkStep, PlanEnding, Transition};
