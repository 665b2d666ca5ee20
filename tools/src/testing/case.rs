//! Runs one case of a test file and checks its expectations.

use std::collections::BTreeSet;

use planc_compiler::nearest;
use planc_grammar::{Name, Span, Spanned};
use planc_prover::mock::{MockReply, MockRunError, Response, ScriptError, Start, Trace, run_mocked};
use planc_runtime::with_stubs;
use planc_vm::reply::{ArgsError, SchemaValidator, check_args};
use planc_vm::{Action, Fields, Limits, Outcome, PlanLimits, Request, StepId, Text, Verified, VerifyError};

use super::expect::Expectation;
use super::script::Script;

#[derive(Clone, Debug)]
pub struct Case {
    pub name: Name,
    pub input: Text,
    pub args: Fields,
    /// These override the plan's limits, as command-line flags do.
    pub limits: PlanLimits,
    pub replies: Vec<(Name, Vec<MockReply>)>,
    pub expectations: Vec<Spanned<Expectation>>,
}

/// The run of a case and the reasons why the case fails. It passes if there are none.
#[derive(Clone, Debug)]
pub struct CaseResult {
    /// This is `None` if the run could not start or reach an end, for example because a reply was missing.
    pub run: Option<Trace>,
    pub failures: Vec<Failure>,
}

/// One reason why a case fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The span is in the test file.
    pub span: Span,
    /// The first line is a summary, and any further lines are details.
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
enum CaseError {
    #[error(transparent)]
    Args(#[from] ArgsError),
    #[error(transparent)]
    Run(#[from] MockRunError<ScriptError>),
    #[error("planc generated an invalid stub, which is a bug in planc: {0}")]
    Stub(#[from] VerifyError),
}

impl Case {
    /// Runs the case. `limits` are the project's limits, which the plan may lower.
    pub fn run(&self, program: &Verified, limits: Limits, validator: &SchemaValidator) -> CaseResult {
        let script = Script::new(self.replies.iter().map(|(key, replies)| (key.value.clone(), replies.clone())));
        let uses = script.named_uses(program);
        let mut stubbed: BTreeSet<_> = uses.certain.into_keys().collect();
        let result = self.run_with(script.clone(), program, &stubbed, limits, validator);
        if result.run.is_some() || uses.ambiguous.is_empty() {
            return result;
        }
        // A key means the steps of a used plan if the case answers all of that plan's requests, and else the `use`.
        stubbed.extend(uses.ambiguous);
        Some(self.run_with(script, program, &stubbed, limits, validator))
            .filter(|other| other.run.is_some())
            .unwrap_or(result)
    }

    fn run_with(
        &self,
        mut script: Script,
        program: &Verified,
        stubbed: &BTreeSet<StepId>,
        limits: Limits,
        validator: &SchemaValidator,
    ) -> CaseResult {
        let waits = self.expectations.iter().any(|expected| expected.value == Expectation::Status("waiting".into()));
        let respond = |request: &Request| match request.action {
            Action::Ask(_) if waits && !script.has_key_for(program, request) => {
                Ok(Response::immediate(Outcome::Deferred))
            }
            _ => script.respond(program, request, validator),
        };
        let start = self.start(program, limits, validator).map_err(CaseError::from);
        let run = start.and_then(|start| Ok(run_mocked(&with_stubs(program, stubbed)?, start, respond)?));
        let mut failures: Vec<Failure> = match &run {
            Ok(run) => {
                let check = |expected: &Spanned<Expectation>| {
                    expected.value.mismatch(run).map(|message| Failure { span: expected.span, message })
                };
                self.expectations.iter().filter_map(check).collect()
            }
            Err(error) => vec![Failure { span: self.name.span, message: error.to_string() }],
        };
        failures.extend(self.unused_keys(&script, program, run.is_ok()));
        CaseResult { run: run.ok(), failures }
    }

    fn start(&self, program: &Verified, limits: Limits, validator: &SchemaValidator) -> Result<Start, ArgsError> {
        let args = check_args(&program.args, self.args.clone(), validator)?;
        let (own, lowered) = (self.limits, limits.lowered_by(program.limits));
        let limits = Limits {
            concurrency: own.concurrency.unwrap_or(lowered.concurrency),
            max_agents: own.max_agents.unwrap_or(lowered.max_agents),
            max_cost: own.max_cost.or(lowered.max_cost),
            timeout_secs: own.timeout_secs.or(lowered.timeout_secs).filter(|&secs| secs > 0),
            ..lowered
        };
        Ok(Start { input: self.input.trim().into(), args, limits })
    }

    /// Reports the keys whose replies no request used. If the run did not end, it reports only those that look like
    /// typos, because the run may not have reached the others.
    fn unused_keys(&self, script: &Script, program: &Verified, ended: bool) -> Vec<Failure> {
        let steps = || program.steps.iter().skip(1).map(|step| &*step.name);
        let failure = |key: &Name| {
            let similar = nearest(&key.value, steps()).filter(|_| steps().all(|step| *step != *key.value));
            let hint = similar.map(|similar| format!("; did you mean `{}`?", similar.word));
            let message = format!("no call used the replies under `{}`{}", key.value, hint.as_deref().unwrap_or(""));
            (ended || hint.is_some()).then_some(Failure { span: key.span, message })
        };
        self.replies.iter().map(|(key, _)| key).filter(|key| script.is_unused(&key.value)).filter_map(failure).collect()
    }
}
