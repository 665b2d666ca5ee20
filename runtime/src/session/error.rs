//! The errors and notes of a session.

use std::path::PathBuf;
use std::{fmt, io};

use planc_compiler::display::phrase::listed;
use planc_vm::{Address, StepError};

use crate::branch::BranchError;
use crate::config::{ConfigError, FileError, TrustRefusal};
use crate::edits::UndoError;
use crate::input::InputError;
use crate::live::{AnswerError, PreflightProblem};
use crate::outcome::RunOutcome;
use crate::plan::Findings;
use crate::replay::ReplayError;
use crate::reuse::NoSuchStep;
use crate::run_id::RunId;
use crate::store::StoreError;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// The reason that a session could not start, resume or fork a run.
///
/// A plan that runs and fails is not an error. Its [`RunOutcome`] has the status `Failed`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    #[error("cannot find the working directory: {0}")]
    CurrentDirectory(io::Error),
    #[error("cannot work in {}: {source}", path.display())]
    Directory { path: PathBuf, source: io::Error },
    #[error(
        "cannot enter {}, the directory that the run works in: {source}\n\
         help: if it has moved, give its new path with `--directory DIR`",
        path.display()
    )]
    RunDirectory { path: PathBuf, source: io::Error },
    #[error("the configuration has errors")]
    Config(#[source] Findings),
    #[error(transparent)]
    Untrusted(TrustRefusal),
    #[error(transparent)]
    Skill(#[from] FileError),
    #[error(transparent)]
    Compile(#[from] crate::plan::CompileError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Answer(#[from] Box<AnswerError>),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    NoSuchStep(#[from] NoSuchStep),
    #[error(transparent)]
    Branch(#[from] BranchError),
    #[error(transparent)]
    Undo(#[from] UndoError),
    #[error(
        "the plan, or a file or an agent that it uses, contains the value of `{0}`, which its journal would keep\n\
         help: remove the value and let a command read `${0}`, or unset the variable if it is not a credential"
    )]
    CredentialInPlan(String),
    #[error(
        "`--model` was given a credential, which the journal would keep\n\
         help: give it the name of a model; back ends read their keys from the environment"
    )]
    CredentialAsModel,
    #[error(
        "run {run} has run the command `{command}`, which may have undone something that the plan set up\n\
         help: repeat the set-up with `--from STEP`, or continue without it with `--force`; if the command changes \
         nothing, give it `writes = false`"
    )]
    CleanedUp { run: RunId, command: Address },
    #[error(
        "this fork would reuse `{step}`, but run {run} has since run the command `{command}`, which may have undone it\n\
         help: repeat it with `--from {step}`, or reuse it with `--force`; if the command changes nothing, give it \
         `writes = false`"
    )]
    SetupUndone { run: RunId, command: Address, step: String },
    #[error(
        "a change that `{step}` made in run {run} {missing}, and the rest of the run would take it as done\n\
         help: repeat the step with `--from '{step}'`, or continue without its change with `--force`"
    )]
    Reverted { run: RunId, step: Address, missing: crate::git::Missing },
    #[error(
        "planc cannot check that the changes of `{step}` are still in your files, because recording failed: {reason}\n\
         help: continue without this check with `--force`, which the run remembers"
    )]
    Unrecorded { step: Address, reason: String },
    #[error("that run was simulated, so it cannot continue with real agents; start a new run with `planc run`")]
    SimulatedToReal,
    #[error("a real run cannot continue as a simulation; fork it with `--plan` or `--from` to simulate a copy")]
    RealToSimulated,
    #[error("that run had scripted replies, so it cannot continue with real agents; fork it with `--plan`")]
    ScriptedToReal,
    #[error("a real run cannot continue with scripted replies; fork it with `--plan` or `--from` to script a copy")]
    RealToScripted,
    #[error("the run used `--agent-command`, which is not stored in its journal; give it again")]
    AgentCommandMissing,
    #[error("cannot read {}: {source}", path.display())]
    RepliesUnreadable { path: PathBuf, source: io::Error },
    #[error("the replies in {} cannot be used", path.display())]
    RepliesInvalid { path: PathBuf, source: Findings },
    #[error(
        "{} has replies for {}, which the plan does not have, and none for {}, which would run for real",
        path.display(), listed(unknown_keys, "and"), listed(commands, "and")
    )]
    RepliesMismatch { path: PathBuf, unknown_keys: Vec<String>, commands: Vec<String> },
    #[error(
        "the replies stand for other used plans than they did when the run started\n\
         help: fork the run with `--from STEP` or `--plan FILE`"
    )]
    StubsChanged,
    #[error("the run uses scripted or simulated replies, but the session has no mocks; see `Session::with_mocks`")]
    NoMocks,
    #[error("the run uses Temporal, but the session cannot connect to workers; see `Session::with_workers`")]
    NoWorkers,
    #[error("{0}")]
    Workers(BoxedError),
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Preflight(Vec<PreflightProblem>),
    #[error("cannot start the async runtime: {0}")]
    Runtime(io::Error),
    #[error("the machine rejected an event, which is a bug in planc: {0}")]
    Machine(#[from] StepError),
    /// The run ended, but its journal or its result could not be written completely.
    #[error("{source}")]
    Unsaved { outcome: Box<RunOutcome>, source: StoreError },
}

impl SessionError {
    /// Returns the errors in the configuration or in a file of replies, if that is the cause.
    pub fn findings(&self) -> Option<&Findings> {
        match self {
            Self::Config(findings) | Self::RepliesInvalid { source: findings, .. } => Some(findings),
            _ => None,
        }
    }
}

impl From<Box<ConfigError>> for SessionError {
    fn from(invalid: Box<ConfigError>) -> Self {
        Self::Config(Findings::new(invalid.findings, invalid.sources))
    }
}

impl From<TrustRefusal> for SessionError {
    fn from(refusal: TrustRefusal) -> Self {
        match refusal {
            TrustRefusal::InvalidPipes(invalid) => invalid.into(),
            untrusted => Self::Untrusted(untrusted),
        }
    }
}

/// Something that the user should know about a run, but that does not prevent it. It displays as one line.
#[derive(Debug)]
#[non_exhaustive]
pub enum SessionNote {
    /// The project changes agents that the plan calls, but it is not trusted. The text is the warning.
    UntrustedAgents(String),
    /// The script at `path` may have no reply for these commands.
    RealCommands { path: PathBuf, commands: Vec<String> },
    /// The run that is being resumed or forked belongs to another project than the session's.
    OtherProject { run: RunId, directory: PathBuf },
    /// The checkout of an unfinished run was missing, so its branch has been checked out again.
    CheckoutRestored { branch: String },
    /// The checkout of a deleted run was not removed.
    CheckoutKept { path: PathBuf, reason: String },
    /// The plan was compiled with optimizations, but runs without them because the run has a budget.
    NotOptimized,
    /// An undo waits for another run, which the text describes.
    WaitingFor(String),
    /// A run's change does not yet include the work of a step that has not ended.
    StillWriting,
    /// These files changed while a run's writers were at work, but are not part of its change.
    LeftOut(Vec<PathBuf>),
    /// The commit that is checked out changed during a run, which an undo does not reverse.
    CommitsStay,
    /// The run's `plan`, or a `file` that it uses, has been edited since the run started.
    PlanChanged { file: String, plan: String },
    /// The run was killed before its `finally` had finished.
    FinallyInterrupted,
    /// The parent of a fork was interrupted during a merge.
    UnfinishedMerge(RunId),
    /// The parent of a fork cannot be read, so its remaining outcomes are not reused.
    ParentUnusable { parent: RunId, reason: Box<SessionError> },
}

impl fmt::Display for SessionNote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UntrustedAgents(warning) => write!(out, "warning: {warning}"),
            Self::RealCommands { path, commands } => write!(
                out,
                "note: {} will run for real where {} has no key; the key `\"*\"` matches every step",
                listed(commands, "and"),
                path.display()
            ),
            Self::OtherProject { run, directory } => {
                write!(out, "note: run {run} belongs to another project, and works in {}", directory.display())
            }
            Self::CheckoutRestored { branch } => {
                write!(out, "note: the run's checkout was missing, so it continues from the last commit on `{branch}`")
            }
            Self::CheckoutKept { path, reason } => {
                write!(out, "warning: the checkout {} is kept: {reason}", path.display())
            }
            Self::NotOptimized => out.write_str(
                "note: the run is not optimized, because that could change whether `max_cost` stops it; \
                 `--max-cost none` removes the budget",
            ),
            Self::WaitingFor(holder) => write!(out, "waiting for {holder}"),
            Self::StillWriting => write!(out, "note: the changes of a step that has not ended are not included"),
            Self::LeftOut(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                write!(
                    out,
                    "note: files that are too large, cannot be read or may be your own work are left out: {}",
                    paths.join(", ")
                )
            }
            Self::CommitsStay => write!(out, "note: only files are changed, and the commits stay as they are"),
            Self::PlanChanged { file, plan } => write!(
                out,
                "note: {file} has changed, but the run keeps the plan that it started with; \
                 `--plan {plan}` continues with the new one"
            ),
            Self::FinallyInterrupted => {
                out.write_str("note: the run was interrupted in `finally`, which is finished first")
            }
            Self::UnfinishedMerge(run) => {
                write!(out, "note: run {run} was interrupted during a merge, which is first finished or taken back")
            }
            Self::ParentUnusable { parent, reason } => {
                write!(out, "note: no further outcomes of run {parent} can be reused: {reason}")
            }
        }
    }
}
