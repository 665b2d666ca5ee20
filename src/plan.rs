//! Compiles a plan and runs it in memory.

use std::ops::Deref;

use planc_compiler::{EmptyHost, Finding, Host, Options, Source};
use planc_runtime::{CompileError, CompiledPlan, Input, InputError};
use planc_tools::testing::{MockReply, MockRunError, ScriptError, Start, Trace, run_mocked};
use planc_vm::reply::SchemaValidator;
use planc_vm::{Action, Address, Limits, Request, StepError};

use crate::agent::{AgentCall, IntoReply};

/// Compiles a plan that uses only the built-in agents and no other files.
///
/// Findings refer to the text by `path`, whose extension also selects TOML, YAML or JSON. No file is read.
///
/// ```
/// let text = r#"{"name": "typo", "steps": [{"name": "a", "agent": "judge", "prompt": "{{inptu}}"}]}"#;
/// let error = planc::compile("typo.json", text).unwrap_err();
/// assert_eq!(error.findings()[0].code, planc::Code::UnknownName);
/// assert!(error.to_string().contains("typo.json:1:"));
/// ```
pub fn compile(path: &str, text: &str) -> Result<Plan, CompileError> {
    compile_with(Source::new(path, text), &EmptyHost, &Options::default())
}

/// Compiles a plan, and asks `host` for the other plans, prompt files and agents that it refers to.
///
/// [`Session::project`](crate::Session::project) returns the host that the command line uses.
pub fn compile_with(source: Source, host: &dyn Host, options: &Options) -> Result<Plan, CompileError> {
    CompiledPlan::new(planc_compiler::compile(source, host, options)).map(Plan)
}

/// A plan without errors. Cloning it is cheap.
///
/// It dereferences to the [`CompiledPlan`] that a [`Session`](crate::Session) runs.
#[derive(Clone, Debug)]
pub struct Plan(CompiledPlan);

impl Plan {
    /// Returns the compiler's warnings about the plan.
    pub fn warnings(&self) -> &[Finding] {
        &self.compilation().findings
    }

    /// Runs the plan in memory, and calls `agent` once for each call, one call at a time. A wait takes no time.
    ///
    /// Any other request, such as a command or a question, ends the run with [`RunError::NotACall`]. Nothing is assumed
    /// to have passed or been approved. Use [`run_with`](Self::run_with) to answer those requests too.
    pub fn run<R: IntoReply>(
        &self,
        input: impl Into<Input>,
        mut agent: impl FnMut(&AgentCall<'_>) -> R,
    ) -> Result<Trace, RunError> {
        self.drive(input.into(), |request| match &request.action {
            Action::Call(call) => Ok(agent(&AgentCall::new(&request.address, call)).into_reply()),
            Action::Wait(_) => Ok(MockReply::default()),
            _ => Err(RunError::NotACall(request.address.clone())),
        })
    }

    /// Runs the plan in memory, and calls `respond` once for every request.
    ///
    /// With `MockReply::default()`, a command passes, a question takes its first choice and a diff applies.
    pub fn run_with<R: IntoReply>(
        &self,
        input: impl Into<Input>,
        mut respond: impl FnMut(&Request) -> R,
    ) -> Result<Trace, RunError> {
        self.drive(input.into(), |request| Ok(respond(request).into_reply()))
    }

    fn drive(
        &self,
        input: Input,
        mut respond: impl FnMut(&Request) -> Result<MockReply, RunError>,
    ) -> Result<Trace, RunError> {
        let input = input.check(self)?;
        let limits = Limits::default().lowered_by(self.program().limits);
        let start = Start { input: input.text, args: input.args, limits };
        let validator = SchemaValidator::default();
        let trace =
            run_mocked(self.program(), start, |request| Ok(respond(request)?.to_response(request, &validator)?));
        trace.map_err(|error| match error {
            MockRunError::Responder(error) => error,
            MockRunError::StepError(error) => RunError::Machine(error),
            MockRunError::Stalled => RunError::Stalled,
        })
    }
}

impl Deref for Plan {
    type Target = CompiledPlan;

    fn deref(&self) -> &CompiledPlan {
        &self.0
    }
}

/// The reason that a run in memory did not reach an end.
///
/// A plan that runs and fails is not an error. Its [`Trace`] ends with the status `Failed`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The plan does not accept the input.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The plan made a request that an agent function cannot answer.
    #[error("`{0}` is not a call to an agent; answer it with `Plan::run_with`, or run the plan in a `Session`")]
    NotACall(Address),
    /// The reply to a question names a choice or a field that the question does not have.
    #[error(transparent)]
    Reply(#[from] ScriptError),
    /// The machine rejected an outcome.
    #[error("the machine rejected an outcome: {0}")]
    Machine(StepError),
    /// The machine stopped making progress.
    #[error("the run neither ended nor made a request, which is a bug in planc")]
    Stalled,
}
