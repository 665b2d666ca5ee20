//! Executes requests for real, with agents, commands, people and git.

mod agent_sessions;
mod answers;
mod ask;
mod background;
mod backoff;
mod cached_call;
mod call;
mod command;
mod config;
mod dispatch;
mod executor;
mod folder_access;
mod inherit;
mod prefix_hold;
mod preflight;
mod prompt;
mod resume_state;
mod tree_watch;
mod turns;
mod wait;
mod workers;

pub use answers::AnswerError;
pub(crate) use answers::Answers;
pub(crate) use background::BackgroundProcesses;
pub(crate) use config::LiveConfig;
pub(crate) use executor::LiveExecutor;
pub use preflight::PreflightProblem;
pub(crate) use resume_state::ResumeState;
pub use workers::{RemoteCall, WorkerConnector, Workers};
