//! Each command has its own module.

pub mod apply;
pub mod compile;
pub mod completions;
pub mod doctor;
pub mod explain;
pub mod list;
pub mod lsp;
pub mod mcp;
pub mod new;
pub mod replay;
pub mod resume;
pub mod run;
pub mod runs;
pub mod schema;
pub mod show;
pub mod stats;
pub mod stop;
pub mod test;
pub mod trust;
pub mod undo;
pub mod worker;
