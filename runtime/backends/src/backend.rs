//! Combines an adapter with the name and settings under which it is configured.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use planc_vm::{Agent, CallSettings};

use crate::adapter::{Adapter, MixedRules, ToolsMismatch};
use crate::error::{MissingRequirement, ModelError, SetupError};
use crate::model::Model;
use crate::{BackendKind, BackendSettings, Capabilities, CostReporting, adapters};

/// A back end with its name and settings.
pub struct Backend {
    pub name: String,
    pub kind: BackendKind,
    pub settings: BackendSettings,
    pub(crate) adapter: Box<dyn Adapter>,
    /// The models for which the back end has reported tokens but no cost. Some programs reveal this only when they are
    /// called.
    models_without_cost: Mutex<HashSet<Option<String>>>,
    /// The notes that the user needs only once in a run, and has been given.
    pub(crate) notes: Mutex<HashSet<String>>,
}

impl Backend {
    pub(crate) fn new(name: &str, settings: BackendSettings) -> Self {
        let kind = settings.kind_for(name);
        Self {
            name: name.into(),
            kind,
            adapter: adapters::for_kind(kind, &settings),
            settings,
            models_without_cost: Mutex::default(),
            notes: Mutex::default(),
        }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.adapter.capabilities()
    }

    /// Checks for what every call needs: the back end's program, URL or API key.
    pub fn missing_requirement(&self) -> Option<MissingRequirement> {
        self.adapter.missing_requirement(&self.settings)
    }

    /// Fails if the back end has a [missing requirement](Self::missing_requirement).
    pub fn check_available(&self) -> Result<(), SetupError> {
        match self.missing_requirement() {
            Some(source) => Err(SetupError::Unavailable { backend: self.name.clone(), source }),
            None => Ok(()),
        }
    }

    pub(crate) fn reported_no_cost(&self, model: Option<&str>) -> bool {
        self.models_without_cost.lock().is_ok_and(|models| models.contains(&model.map(String::from)))
    }

    pub(crate) fn record_no_cost(&self, model: Option<&str>) {
        if self.capabilities().cost != CostReporting::SelfReported
            && let Ok(mut models) = self.models_without_cost.lock()
        {
            models.insert(model.map(String::from));
        }
    }

    /// Returns the model to request, in this back end's spelling.
    pub(crate) fn model(&self, requested: Option<&str>) -> Result<Option<String>, SetupError> {
        let Some(requested) = requested.or(self.settings.model.as_deref()) else { return Ok(None) };
        if let Some(mapped) = self.settings.models.get(requested) {
            return Ok(Some(mapped.clone()));
        }
        // A step's `model` is a template, so an agent may have written it.
        let is_flag = Model::parse(requested).without_router().name.starts_with('-');
        let name = if is_flag { Err(ModelError::LooksLikeFlag) } else { self.adapter.model(requested, &self.settings) };
        name.map(Some).map_err(|source| SetupError::Model {
            backend: self.name.clone(),
            model: requested.into(),
            source,
        })
    }

    /// Checks that the back end can run this agent with exactly its tools.
    pub(crate) fn check_tools(&self, agent: &Agent) -> Result<(), SetupError> {
        let Some(mismatch) = self.adapter.tools_mismatch(agent) else { return Ok(()) };
        let (backend, agent) = (self.name.clone(), agent.name.to_string());
        match mismatch {
            ToolsMismatch::Unsupported(reason) => Err(SetupError::UnsupportedTools { backend, agent, reason }),
            ToolsMismatch::Unenforced(_) if self.settings.accept_unenforced => Ok(()),
            ToolsMismatch::Unenforced(reason) => Err(SetupError::UnenforcedTools { backend, agent, reason }),
        }
    }

    /// Checks that the back end can apply a step's `idle_timeout`, and let its agent read `RUN_DIR` if it has to.
    pub fn check_call(&self, settings: &CallSettings, reads_run_dir: bool) -> Result<(), SetupError> {
        let (backend, agent) = (|| self.name.clone(), &settings.agent);
        if settings.idle_timeout.is_some() && !self.adapter.shows_activity() {
            return Err(SetupError::NoActivity { backend: backend() });
        }
        match self.adapter.run_dir_mismatch(agent).filter(|_| reads_run_dir && agent.tools.read) {
            Some(reason) => Err(SetupError::NoRunDir { backend: backend(), agent: agent.name.to_string(), reason }),
            None => Ok(()),
        }
    }

    /// Checks that the program's own rules would not give this agent more than its tools.
    pub(crate) fn check_rules(&self, agent: &Agent, directory: &Path, trusted: bool) -> Result<(), SetupError> {
        let is_enforced = !agent.tools.changes_files() && !self.settings.accept_unenforced;
        match is_enforced.then(|| self.adapter.mixed_rules(&self.settings, directory, trusted)).flatten() {
            Some(MixedRules { allowing, forbidding }) => {
                let (backend, agent) = (self.name.clone(), agent.name.to_string());
                Err(SetupError::MixedRules { backend, agent, allowing, forbidding })
            }
            None => Ok(()),
        }
    }

    /// Checks that the back end would run no hooks of an untrusted project, and ignore none of its restrictions.
    pub(crate) fn check_hooks(&self, directory: &Path, trusted: bool) -> Result<(), SetupError> {
        if !trusted && let Some(path) = self.adapter.unavoidable_hooks(directory) {
            let backend = self.name.clone();
            return Err(if path.ends_with(".env") {
                SetupError::UntrustedVariables { backend, path }
            } else {
                SetupError::UntrustedHooks { backend, path }
            });
        }
        if !trusted && let Some(path) = self.adapter.inseparable_rules(directory) {
            return Err(SetupError::UntrustedRules { backend: self.name.clone(), path });
        }
        Ok(())
    }
}
