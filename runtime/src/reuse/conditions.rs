//! The circumstances of a fork that decide what it may reuse, and the reasons that it gives for running a request.

use std::sync::Arc;

use planc_vm::{Address, Text};
use rustc_hash::FxHashSet;

use crate::environment::{ContextFiles, Environment};

/// How a fork differs from its parent, apart from its plan. By default, it differs in nothing.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// The step from which nothing is reused.
    pub(crate) from: Option<Text>,
    /// Whether the failures that the parent absorbed are repeated.
    pub(crate) retry_failed: bool,
    /// Whether the input text or an argument differs.
    pub(crate) input_changed: bool,
    /// Whether real agents answer the fork's calls.
    pub(crate) is_real: bool,
}

/// What a fork finds in its project.
#[derive(Clone, Debug)]
pub(crate) struct ProjectState {
    pub environment: Arc<Environment>,
    pub files: ContextFiles,
    /// The earlier writers and items whose changes are missing from the user's tree.
    pub undone: FxHashSet<Address>,
}

/// The reason that a fork executes a request instead of reusing its parent's outcome.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum RerunReason {
    #[error("it is new")]
    New,
    #[error("it had not finished")]
    Unfinished,
    #[error("its request has changed")]
    Changed,
    #[error("its skills, pipes, tools or configuration have changed")]
    EnvironmentChanged,
    #[error("`PLAN_DIR` is another folder")]
    OtherPlanDir,
    #[error("a file that its prompt quotes has changed")]
    ContextChanged,
    #[error("its outcome comes from a scripted run")]
    Scripted,
    #[error("`--from` includes it")]
    From,
    #[error("it failed")]
    Failed,
    #[error("its changes are no longer in your files")]
    Undone,
    #[error("`{0}` can write, and runs before it")]
    AfterWriter(Address),
    #[error("`{0}` can write, and no longer runs before it")]
    WithoutWriter(Address),
    #[error("it was answered for another input or other arguments")]
    AnsweredForOtherInput,
    #[error("its item has changed")]
    ItemChanged,
    #[error("its item waits for `{0}`, which has not run as it did before")]
    AfterDependency(Address),
    #[error("its worktree holds other work")]
    WorktreeChanged,
    #[error("it was answered before `{0}` changed")]
    AnsweredBefore(Address),
    #[error("it waits after `{0}`, which has changed")]
    WaitsAfter(Address),
}
