//! Scripted and simulated replies, which take the place of agents under `--replies` and `--simulate`.
//!
//! The runtime only defines the traits. `planc-tools` implements them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_compiler::{Finding, Source};
use planc_vm::{Action, End, Limits, Outcome, Request, StepId, Usage, Verified};

use crate::drive::{Completion, Executor, RunHandle};
use crate::input::CheckedInput;
use crate::journal::Finish;
use crate::live::Answers;
use crate::observer::Observer;

/// Answers requests without an agent. It observes the replay before a resume, so that it continues where it was.
pub trait Mock: Observer {
    /// Returns the outcome of a request, or `None` if the request is to be executed for real.
    fn respond(&mut self, request: &Request) -> Option<Completion>;
}

/// Creates the mocks of a [`Session`](crate::Session).
pub trait MockFactory: Send + Sync {
    /// Returns a mock that answers every request. It adds values to `input` for arguments that the plan reads but
    /// lacks.
    fn simulation(&self, program: &Verified, input: &mut CheckedInput, limits: Limits) -> Box<dyn Mock>;

    /// Returns a mock that answers from a file of scripted replies, or the errors in that file.
    fn script(&self, program: &Verified, replies: &Source) -> Result<ScriptedMock, Vec<Finding>>;
}

/// A mock that answers from a script, and how well the script covers the plan.
pub struct ScriptedMock {
    pub mock: Box<dyn Mock>,
    /// The command steps that may find no reply in the script, and would then run for real.
    pub unscripted_commands: Vec<String>,
    /// The keys of the script that name no step of the plan.
    pub unknown_keys: Vec<String>,
    /// The `use` steps for which a reply stands for the whole plan. The mock expects stubs there.
    pub stubs: BTreeSet<StepId>,
}

/// An executor that offers each request to a mock first. An answer that was given in advance overrides the mock.
pub(crate) struct WithMock<'a, E> {
    mock: Option<RefCell<Box<dyn Mock>>>,
    program: Verified,
    answers: &'a Answers,
    inner: E,
}

impl<'a, E> WithMock<'a, E> {
    pub fn new(mock: Option<Box<dyn Mock>>, program: Verified, answers: &'a Answers, inner: E) -> Self {
        Self { mock: mock.map(RefCell::new), program, answers, inner }
    }
}

impl<E: Executor> Executor for WithMock<'_, E> {
    fn try_immediate(&self, request: &Request) -> Option<Completion> {
        let Some(mock) = &self.mock else { return self.inner.try_immediate(request) };
        match &request.action {
            Action::Ask(question) if self.answers.has(&self.program, request, question) => None,
            _ => mock.borrow_mut().respond(request),
        }
    }

    fn execute(&self, request: &Arc<Request>, handle: &RunHandle) -> impl Future<Output = Completion> {
        self.inner.execute(request, handle)
    }

    fn on_reused(&self, request: &Arc<Request>, finish: &Finish, source: &Path) -> Result<(), Outcome> {
        self.inner.on_reused(request, finish, source)
    }

    fn unrecorded_usage(&self, request: &Request) -> Usage {
        self.inner.unrecorded_usage(request)
    }

    fn close(&self, end: &End, handle: &RunHandle) -> impl Future<Output = Vec<PathBuf>> {
        self.inner.close(end, handle)
    }
}
