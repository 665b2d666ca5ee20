//! Starts a new run.

use planc_backends::Redactor;
use planc_compiler::mask_secrets;
use planc_vm::Limits;

use super::context::Session;
use super::error::{SessionError, SessionNote};
use super::pending::{Origin, PendingRun, effective_limits, redactor_for};
use crate::config::Project;
use crate::input::{CheckedInput, Input};
use crate::journal::Settings;
use crate::live::ResumeState;
use crate::outcome::RunOutcome;
use crate::plan::CompiledPlan;
use crate::redact::Redact;

impl Session {
    /// Runs a plan until it ends, stops or waits. A question waits unless the options hold its answer.
    pub async fn start(&self, plan: &CompiledPlan, input: impl Into<Input>) -> Result<RunOutcome, SessionError> {
        let input = input.into().check(plan)?;
        self.prepare_start(self.project()?, plan, input)?.preflight().await?.run_unattended().await
    }

    /// Returns the limits that a new run of the plan would have.
    pub fn limits(&self, project: &Project, plan: &CompiledPlan) -> Limits {
        effective_limits(project, plan, &self.options.apply(Settings::default()))
    }

    /// Prepares a new run in a project that [`project`](Self::project) returned.
    pub fn prepare_start(
        &self,
        project: Project,
        plan: &CompiledPlan,
        input: CheckedInput,
    ) -> Result<PendingRun<'_>, SessionError> {
        let mut pending = self.prepare_new_run(project, plan, input, self.options.apply(Settings::default()))?;
        pending.checkout = self.create_branch(&pending.project, &mut pending.settings)?;
        Ok(pending)
    }

    pub(super) fn prepare_new_run(
        &self,
        project: Project,
        plan: &CompiledPlan,
        mut input: CheckedInput,
        settings: Settings,
    ) -> Result<PendingRun<'_>, SessionError> {
        let limits = effective_limits(&project, plan, &settings);
        let redactor = redactor_for(&project);
        reject_credentials(plan, &redactor)?;
        self.reject_credential_as_model(&redactor)?;
        input.redact(&redactor);
        let plan = self.plan_under(limits, plan)?;
        let (mock, plan) = self.mock(&settings, &plan, &mut input, limits)?;
        Ok(PendingRun {
            session: self,
            project,
            checkout: None,
            plan,
            input,
            settings,
            limits,
            mock,
            state: ResumeState::default(),
            reuse: None,
            redactor,
            origin: Origin::Start,
        })
    }

    /// Fails if a model in the options is a credential. The journal records the models, and back ends get them.
    pub(super) fn reject_credential_as_model(&self, redactor: &Redactor) -> Result<(), SessionError> {
        let Settings { model, models, .. } = self.options.apply(Settings::default());
        let mut texts = model.iter().chain(models.keys()).chain(models.values());
        let is_credential = |text: &str| redactor.variable_in(text).is_some() || looks_like_credential(text);
        if texts.any(|text| is_credential(text)) { Err(SessionError::CredentialAsModel) } else { Ok(()) }
    }

    /// Returns the plan to run. Whether a budget suffices depends on the order and the number of the calls, which
    /// the optimizer changes, so a run with a budget is not optimized.
    fn plan_under(&self, limits: Limits, plan: &CompiledPlan) -> Result<CompiledPlan, SessionError> {
        if limits.max_cost.is_none() || !plan.program().reserves_cost || !plan.compilation().options.optimize {
            return Ok(plan.clone());
        }
        self.note(SessionNote::NotOptimized);
        Ok(CompiledPlan::new(plan.compilation().bundle.compile(false))?)
    }
}

/// Fails if the plan's sources contain a credential. The journal embeds them, and redacting them would change the plan.
fn reject_credentials(plan: &CompiledPlan, redactor: &Redactor) -> Result<(), SessionError> {
    if redactor.is_empty() {
        return Ok(());
    }
    let bundle = serde_json::to_string(&plan.compilation().bundle).unwrap_or_default();
    redactor.variable_in(&bundle).map_or(Ok(()), |variable| Err(SessionError::CredentialInPlan(variable.into())))
}

/// Returns whether a text contains something that has the form of a well-known kind of key.
fn looks_like_credential(text: &str) -> bool {
    mask_secrets(text) != text
}
