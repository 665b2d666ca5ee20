//! Semantic analysis: name resolution, control flow and types.
//!
//! An [`Analysis`] is built once for each compilation. The checks, the optimizer, code generation, the displays and
//! the language server all read that one instance, so they cannot disagree about what a plan means.

mod compilation;
pub(crate) mod edits;
pub mod flow;
pub(crate) mod gaps;
mod look_times;
pub(crate) mod needs;
mod outcomes;
mod plan;
mod plans;
pub mod reads;
pub(crate) mod required_json;
mod resolutions;
pub mod scope;
pub mod starts;
mod stops;
pub mod targets;
pub mod template_blocks;
mod templates;
pub(crate) mod turns;
pub mod types;
pub(crate) mod worst_case;

pub use compilation::Analysis;
pub use plan::PlanAnalysis;
pub use plans::Plans;
pub(crate) use resolutions::Resolutions;
