//! Turns the configuration and the settings into what a live run needs, and checks it before anything is spent.

use planc_backends::{Registry, RegistryConfig};

use super::error::{SessionError, SessionNote};
use super::launch::CheckedRun;
use super::options::AgentChoice;
use super::pending::PendingRun;
use crate::branch::read_head;
use crate::config::{BackendSelection, Pipe, Project};
use crate::git::Pool;
use crate::journal::Agents;
use crate::live::{Answers, LiveConfig, Workers};

/// Returns the project's back ends. `backend` replaces its default, and `agent_command` replaces them all.
pub fn backend_registry(project: &Project, backend: Option<&str>, agent_command: Option<String>) -> Registry {
    let backend = backend.map(String::from).or_else(|| project.backend().as_deref().map(String::from));
    let config = RegistryConfig { agent_command, backend, backends: project.backends(), prices: project.prices() };
    Registry::in_directory(config, project.directories().directory.clone()).with_mcp_servers(project.mcp_servers())
}

impl<'a> PendingRun<'a> {
    /// Checks that the back ends, the repository and the answers are usable, and that the project is trusted enough.
    pub async fn preflight(mut self) -> Result<CheckedRun<'a>, SessionError> {
        let agent_command = self.agent_command()?;
        let program = self.plan.program();
        let answers = Answers::parse(&self.session.options.answers, program).map_err(Box::new)?;
        let mut config = self.live_config(agent_command.clone()).await?;
        let problems = config.preflight(&self.plan);
        if !problems.is_empty() {
            return Err(SessionError::Preflight(problems));
        }
        if let Some(replay) = self.resumed() {
            answers.check(program, &replay.waiting.questions()).map_err(Box::new)?;
        }
        self.limits.metering = config.metering(&self.plan);
        config.limits = self.limits;
        Ok(CheckedRun { pending: self, config, answers, agent_command })
    }

    /// Returns the agent command from the options, or else the one that was saved with the earlier run.
    fn agent_command(&self) -> Result<Option<String>, SessionError> {
        if self.settings.agents != Agents::Command {
            return Ok(None);
        }
        if let Some(AgentChoice::Command(line)) = &self.session.options.agents {
            return Ok(Some(line.clone()));
        }
        // A run directory outside the user's own store could come from anyone, so it must not supply a command.
        let own_run = self.origin.earlier_run().filter(|run| self.session.store().is_ok_and(|store| store.holds(run)));
        own_run.and_then(|run| run.agent_command()).map(Some).ok_or(SessionError::AgentCommandMissing)
    }

    async fn live_config(&self, agent_command: Option<String>) -> Result<LiveConfig, SessionError> {
        let project = &self.project;
        let pipes = self.trusted_pipes()?;
        let sources = &self.plan.compilation().sources;
        // Only a simulation runs none of the library's commands.
        if !self.settings.is_simulated() {
            project.check_library_trust(sources)?;
        }
        for warning in
            project.ignored_overrides_warnings(self.plan.needs().calls.iter().map(|call| &*call.agent), sources)
        {
            self.session.note(SessionNote::UntrustedAgents(warning));
        }
        let backend = if let Agents::Backend(name) = &self.settings.agents { Some(&**name) } else { None };
        Ok(LiveConfig {
            directory: self.directory().into(),
            checkout: None,
            head: read_head(self.directory()),
            settings: self.settings.clone(),
            limits: self.limits,
            registry: backend_registry(project, backend, agent_command).with_redactor(self.redactor.clone()),
            workers: self.connect_workers().await?,
            model: project.model(),
            test_command: project.test_command(),
            save_dir: project.save_dir(),
            pool: self.session.store().ok().map(|store| Pool::in_home(store.home())),
            skills: project.skills(self.plan.program(), sources)?,
            pipes,
            trusted: project.is_trusted(),
        })
    }

    /// Returns the pipes. It fails if the run would need a pipe or a back end that an untrusted project defines.
    fn trusted_pipes(&self) -> Result<Vec<Pipe>, SessionError> {
        let selection = match &self.settings.agents {
            Agents::Configured => BackendSelection::Configured,
            Agents::Backend(name) => BackendSelection::Named(name),
            Agents::Command | Agents::Temporal(_) => BackendSelection::Command,
            // A mock uses neither pipes nor back ends.
            Agents::Replies(_) | Agents::Simulated => return Ok(Vec::new()),
        };
        self.project.check_trust(self.plan.needs().calls.iter().map(|call| &*call.agent), selection)?;
        Ok(self.project.pipes()?)
    }

    async fn connect_workers(&self) -> Result<Option<Box<dyn Workers>>, SessionError> {
        let Agents::Temporal(cluster) = &self.settings.agents else { return Ok(None) };
        let connector = self.session.workers.as_ref().ok_or(SessionError::NoWorkers)?;
        connector.connect(cluster, self.settings.patience()).await.map(Some).map_err(SessionError::Workers)
    }
}
