//! Generates replies, arguments and texts that are valid for their schemas and satisfy [`Constraint`]s.
//!
//! Generation is a heuristic with fixed limits on its work, so a result may violate some of its constraints.

mod conflicts;
mod constraint;
mod formats;
mod regex_samples;
mod reply;
mod rng;
mod schema;
mod text;
mod value;

pub use conflicts::rules_out;
pub use constraint::{Constraint, ConstraintRef, Orderings, PathPart, Predicate};
pub use constraint::{as_f64, boundary_values, number, path_in_elements, prefixed, silent_exit};
pub use reply::{Generator, failing_reply, invalid_reply, stored_value};
pub use rng::Rng;
