//! Validates a received call, and restricts it to what this worker's configuration allows.

use std::path::PathBuf;
use std::sync::Arc;

use planc_backends::{Backend, Call, CallSite, SetupError};
use planc_runtime::git::GIT_LOCATION_VARIABLES;
use planc_vm::{Address, CallSettings, Session, Text};

use super::Worker;
use crate::{API_KEY_VARIABLE, wire};

const MAX_NAME_BYTES: usize = 256;

/// The reason why a worker refuses a call.
#[derive(Debug, thiserror::Error)]
pub enum AdmitError {
    #[error("{0:?} is not accepted as a name, because a program could read it as an option or as several lines")]
    UnsafeName(Text),
    #[error(
        "agent `{agent}` asks for the back end `{backend}`, which this worker's configuration does not name\n\
         help: add a table `[backends.{backend}]` to it, or start the worker with `--backend {backend}`"
    )]
    BackendNotAllowed { agent: Text, backend: String },
    #[error(
        "`{0}` would apply the pipes of .agents/guardrails.toml, which the run has already applied\n\
         help: move the `[[pipe]]` tables to planc.toml"
    )]
    PipesAlreadyApplied(String),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error("{0}")]
    Preflight(String),
}

impl Worker {
    /// Builds the call that this worker will make, except for its directory. Every field is listed explicitly, so that
    /// adding one to [`Call`] forces a decision here.
    pub(super) fn admit(&self, sent: Call) -> Result<(Call, &Backend), AdmitError> {
        let (setup, agent) = (&self.setup, &sent.settings.agent);
        let names = [&agent.name].into_iter().chain(&agent.effort).chain(&sent.model);
        if let Some(name) = names.chain(&sent.settings.capabilities).find(|name| !is_plain(name)) {
            return Err(AdmitError::UnsafeName(name.clone()));
        }
        let forced = setup.models.get(&None).or(setup.models.get(&Some(agent.name.clone())));
        let call = Call {
            // Child processes are marked with this id. With the run's id, a resume on this machine would kill them as
            // its orphans.
            run: self.name().into(),
            address: sent.address,
            step: sent.step,
            label: sent.label,
            model: forced.cloned().or(sent.model).or_else(|| setup.default_model.clone()),
            // The run has already inserted the skills into the prompt.
            settings: Arc::new(CallSettings { skills: Vec::new(), ..CallSettings::clone(&sent.settings) }),
            message: sent.message,
            opening: sent.opening,
            follows_up: sent.follows_up,
            has_todo: sent.has_todo,
            session: sent.session.map(|session| self.session(&sent.run, session)),
            directory: PathBuf::new(),
            unset: GIT_LOCATION_VARIABLES.iter().chain([&API_KEY_VARIABLE]).map(|&name| name.into()).collect(),
            read_only_folders: Vec::new(),
            run_dir: None,
            budget: sent.budget,
            announces_answer: false,
            trusted: sent.trusted && setup.trusted,
            piped: sent.piped,
            keeps_work: false,
            has_fallback: false,
        };
        self.backend_for(&call).map(|backend| (call, backend))
    }

    fn session(&self, run: &str, sent: Session) -> Session {
        let own = |token: &str| {
            let is_issued = self.sessions.borrow().contains(&wire::digest([token.as_bytes()]));
            wire::split_token(token).filter(|_| is_issued).map(|(_, token)| Text::from(token))
        };
        // A token that this worker did not issue becomes empty, so the back end starts over with the full prompt and
        // reports that.
        let token = sent.token.map(|token| own(&token).unwrap_or_default());
        Session { id: Address::of_step(&wire::digest([run.as_bytes(), sent.id.as_str().as_bytes()])), token, ..sent }
    }

    /// Selects the back end, and runs the preflight checks that a local run makes before its first call.
    fn backend_for(&self, call: &Call) -> Result<&Backend, AdmitError> {
        let (registry, agent) = (&self.setup.registry, call.agent());
        let backend = registry.backend_for(agent)?;
        let is_default = registry.default_backend().is_ok_and(|default| default.name == backend.name);
        if !is_default && !self.setup.backends.contains(&backend.name) {
            return Err(AdmitError::BackendNotAllowed { agent: agent.name.clone(), backend: backend.name.clone() });
        }
        // Octomind cannot be told to skip its pipes. The run cannot skip them either, because it would then send
        // unfiltered prompts to the server.
        if call.piped && backend.capabilities().applies_skills_and_pipes {
            return Err(AdmitError::PipesAlreadyApplied(backend.name.clone()));
        }
        let model = call.model.as_deref();
        let need = CallSite { step: &call.step, agent, model, model_is_the_steps: false, model_is_templated: false };
        // Hooks are checked later, when the call is made in its worktree.
        registry
            .preflight([need], call.budget.is_some(), true)
            .into_iter()
            .next()
            .map_or(Ok(backend), |problem| Err(AdmitError::Preflight(problem)))
    }
}

/// Returns whether a name is safe as the value of an agent program's option. It must not look like an option or contain
/// control characters.
fn is_plain(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && !name.trim_start().starts_with('-') && !name.contains(char::is_control)
}
