//! Loads the configuration, agents, skills, libraries and named plans of a project, and decides whether the project is
//! trusted.
//!
//! A [`Project`] is the compiler's [`Host`](planc_compiler::Host). Opening one reads the two configuration files and
//! nothing else: every other file and folder is read when it is first needed. Nothing here runs a program.

mod agent_file;
mod agent_mcp;
mod agent_tools;
mod agents;
mod directories;
mod error;
pub(crate) mod files;
mod host;
mod keys;
mod libraries;
mod markdown;
mod origins;
mod pipes;
mod plans;
mod project;
mod project_pipes;
mod reader;
mod settings;
mod skills;
mod trust;

pub use directories::Directories;
pub use error::{ConfigError, FileError};
pub use keys::CONFIGURATION;
pub use libraries::library_target;
pub use pipes::Pipe;
pub use plans::{
    LibraryFolder, PlanFile, PlanFolder, Skipped, built_in_plan, is_named_plan, is_plan_name, is_portable_name,
};
pub use project::{Project, TrustMode};
pub use skills::{Skill, Skills};
pub use trust::{BackendSelection, Grant, TrustError, TrustRefusal};
