//! Runs compiled plans, and performs all of their I/O.
//!
//! A [`Session`] starts, resumes and forks runs. It uses a [`Driver`] to pass the machine's requests to an [`Executor`]
//! and to record each outcome in the [`journal`]. A [`Replay`] feeds a journal back to a machine.

pub mod address;
mod branch;
mod cache;
mod compilation_cache;
pub mod config;
mod discarded;
mod drive;
mod edits;
mod environment;
mod folders;
pub mod git;
mod history;
mod input;
pub mod journal;
mod live;
mod mock;
mod observer;
mod outcome;
mod plan;
mod plan_dirs;
mod private;
mod question;
mod redact;
mod replay;
mod reuse;
mod rewrite;
mod run_filter;
mod run_id;
mod session;
mod store;
mod stubs;
mod summary;
mod time;
pub mod workspace;

pub use branch::BranchError;
pub use compilation_cache::CompilationCache;
pub use drive::{Completion, DriveResult, Driver, Executor, RunConfig, RunHandle};
pub use edits::{Edit, EditLog, UndoError};
pub use history::{Entry, History};
pub use input::{CheckedInput, Input, InputError};
pub use live::{AnswerError, PreflightProblem, RemoteCall, WorkerConnector, Workers};
pub use mock::{Mock, MockFactory, ScriptedMock};
pub use observer::{LiveMessage, Observer, RunEvent};
pub use outcome::RunOutcome;
pub use plan::{CompileError, CompiledPlan, Findings};
pub use planc_backends::Draft;
pub use question::{QuestionHandler, Unattended, WaitingQuestions, question_for};
pub use replay::{Replay, ReplayError};
pub use reuse::{
    Conditions, Difference, Forecast, NoSuchStep, Recording, RerunReason, Reuse, ReuseDecision, first_difference,
    is_failure,
};
pub use run_filter::{RunFilter, plan_file};
pub use run_id::RunId;
pub use session::*;
pub use store::{Lock, Run, RunResult, StopRequest, Store, StoreError};
pub use stubs::with_stubs;
pub use summary::RunSummary;
pub use time::Time;
