//! Lowers the agents that a plan defines and refers to.

use std::sync::Arc;

use planc_vm::{Agent, Text};

use super::lowerer::Lowerer;
use crate::display::phrase::listed;
use crate::ir::{AgentUse, Dialect, Name};
use crate::keys::Table;
use crate::keys::agent::AgentSettings;
use crate::{Code, Finding, HostError, nearest};

impl Lowerer<'_, '_> {
    /// Lowers the plan's `agents` table.
    pub fn define_agents(&mut self, plan: &Table<'_>) {
        for (name, item) in plan.map("agents") {
            let known = self.host_agent(name);
            let mut agent = known.clone().unwrap_or_else(|| Agent::undefined(&name.value));
            if let Some(table) = item.table() {
                agent = AgentSettings::read(table).apply_to(agent);
                match &known {
                    Some(known) => self.reject_added_tools(known, table),
                    None if !table.has("tools") && !table.has("system") => {
                        self.check_undefined_agent(name, table.fields.is_empty())
                    }
                    None => {}
                }
            }
            self.agents.insert(name.value.clone(), Arc::new(agent));
        }
    }

    fn reject_added_tools(&mut self, known: &Agent, table: &Table<'_>) {
        let listed = |key| table.list(key).iter().filter_map(|item| item.name());
        let added = listed("tools").find(|tool| known.tools.names().all(|had| *had != *tool.value));
        if let Some(tool) = added.or_else(|| listed("mcp").find(|entry| !Agent::covers_mcp(&known.mcp, &entry.value))) {
            let message = format!(
                "a plan cannot add a tool to an existing agent, and `{}` does not have `{}`",
                known.name, tool.value
            );
            self.report(
                Finding::error(Code::InvalidValue, tool.span, message).help("define an agent with a different name"),
            );
        }
    }

    /// Resolves an agent by name and applies the step's own settings to it.
    pub fn agent(&mut self, name: Name, step: &Table<'_>) -> AgentUse {
        let mut agent = self.agents.get(&name.value).cloned().unwrap_or_else(|| self.find_agent(&name, step));
        let own = AgentSettings::of_step(step);
        if own != AgentSettings::default() {
            agent = Arc::new(own.apply_to(Agent::clone(&agent)));
        }
        if agent.mcp_servers().iter().any(|server| !self.context.host.is_read_only_server(server)) {
            Arc::make_mut(&mut agent).tools.mcp = true;
        }
        if agent.isolated && agent.tools.read_only() {
            if let Some(isolation) = step.get("isolation") {
                let message = format!("`{}` is read-only, so a worktree has no effect", agent.name);
                self.report(Finding::warning(Code::NoEffect, isolation.span(), message).help("remove `isolation`"));
            }
            Arc::make_mut(&mut agent).isolated = false;
        }
        AgentUse { agent, span: name.span }
    }

    /// Looks for an agent in the plan's own library or project first.
    fn outside_agent(&self, name: &str) -> Result<Option<Agent>, HostError> {
        let host = self.context.host;
        host.own_agent(&self.path, name)?.map_or_else(|| host.agent(name), |agent| Ok(Some(agent)))
    }

    fn host_agent(&mut self, name: &Name) -> Option<Agent> {
        self.outside_agent(&name.value).unwrap_or_else(|error| {
            let message = format!("the file that defines the agent `{}` is invalid", name.value);
            self.report(Finding::error(Code::InvalidValue, name.span, message).note(error.to_string()));
            Some(Agent::undefined(&name.value))
        })
    }

    fn find_agent(&mut self, name: &Name, step: &Table<'_>) -> Arc<Agent> {
        let is_role = self.accepts_any_role(step);
        if let Some(role) = self.undefined_roles.get(&name.value).filter(|_| is_role) {
            return role.clone();
        }
        if let Some(agent) = self.host_agent(name).map(Arc::new) {
            self.agents.insert(name.value.clone(), agent.clone());
            return agent;
        }
        if !is_role {
            let intended = self.report_unknown_agent(name);
            let known = |intended: Text| {
                self.agents.get(&intended).cloned().or_else(|| Some(self.outside_agent(&intended).ok()??.into()))
            };
            return intended.and_then(known).unwrap_or_else(|| Arc::new(Agent::undefined(&name.value)));
        }
        self.check_undefined_agent(name, false);
        let role = Arc::new(Agent::undefined(&name.value));
        self.undefined_roles.insert(name.value.clone(), role.clone());
        role
    }

    /// Returns whether a step may name an agent that nothing defines.
    fn accepts_any_role(&self, step: &Table<'_>) -> bool {
        let says_agent = step.field("role").is_some_and(|field| field.is_alias);
        self.dialect == Dialect::Steps && !(says_agent && self.rules().agent_must_be_defined)
    }

    /// Checks an agent whose tools nothing defines. That is allowed, unless its name looks like a typo.
    fn check_undefined_agent(&mut self, name: &Name, has_no_settings: bool) {
        if name.value.contains(':') {
            return;
        }
        let known = self.agent_names(false);
        let near = nearest(&name.value, known.iter().map(Text::as_ref));
        let typo = near.filter(|near| strsim::osa_distance(&name.value.to_lowercase(), near.word) <= 1);
        if self.dialect != Dialect::Steps && (has_no_settings || typo.is_some()) {
            self.report_unknown_agent(name);
        } else if typo.is_some() {
            let message = format!("the agent `{}` is not defined, so it gets every tool", name.value);
            self.report(Finding::warning(Code::UnknownAgent, name.span, message).suggest(typo));
        }
    }

    /// Reports an unknown agent, and returns the intended one if that is clear.
    fn report_unknown_agent(&mut self, name: &Name) -> Option<Text> {
        let known = if self.context.budgets.agents.spend_one() { self.agent_names(true) } else { Vec::new() };
        let words = || known.iter().map(Text::as_ref);
        let near = nearest(&name.value, words());
        let finding =
            Finding::error(Code::UnknownAgent, name.span, format!("there is no agent called `{}`", name.value));
        let help = format!("write {}, or define it in `.planc/agents/{}.md`", listed(words(), "or"), name.value);
        let finding = match self.dialect {
            Dialect::Steps => finding.note("a `role` may have any name, but one that nothing defines gets every tool"),
            Dialect::Phases | Dialect::Tasks => finding,
        };
        self.report(finding.help(help).suggest(near));
        near.filter(|near| near.is_unique).map(|near| near.word.into())
    }

    fn agent_names(&self, with_undefined: bool) -> Vec<Text> {
        let own = self.agents.values().take(1000).filter(|agent| agent.defined || with_undefined);
        let mut names = self.context.host.agent_names();
        let nearby: Vec<_> =
            self.context.host.own_agent_names(&self.path).into_iter().filter(|name| !names.contains(name)).collect();
        names.extend(nearby.into_iter().chain(own.map(|agent| agent.name.clone())));
        names
    }
}
