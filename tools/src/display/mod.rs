//! Text that both the command line and the MCP server show.

mod absorbed;
mod envelope;
mod label;
mod name;
pub mod plan_list;
mod units;

pub use absorbed::absorbed_phrases;
pub use envelope::envelope;
pub use label::Labelled;
pub use name::{Name, is_plumbing, step_name, used_by};
pub use units::{HumanDuration, TokenCount};
