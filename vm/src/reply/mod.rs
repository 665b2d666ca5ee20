//! Builds the messages for agents, validates replies and arguments against their schemas, and parses to-do lists.

mod answer;
mod args;
mod candidates;
mod lead_in;
mod message;
mod reasoning;
mod retraction;
mod schema;
pub(crate) mod todo;
mod validator;

pub use args::{ArgsError, check_args, parse_args};
pub use message::{message, message_around, plan_text, session_recap};
pub use schema::{schema_text, with_implied_types};
pub use todo::{claimed_rows, rows_outcome};
pub use validator::SchemaValidator;
