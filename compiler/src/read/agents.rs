//! Agents, as a plan defines and names them.

use std::sync::Arc;

use planc_vm::{Agent, Text, Tools};

use super::Reader;
use crate::ir::{AgentUse, Dialect, Name};
use crate::keys::{Key, Keys, Table, Type, one_of};
use crate::{Code, Finding, nearest};

pub const EFFORT: Key =
    Key::new("effort", Type::Word(&["low", "medium", "high", "xhigh", "max"]), "How hard the model should think.");
pub const MAX_TURNS: Key = Key::new("max_turns", Type::POSITIVE, "The most turns that the agent may take in one call.");
pub const ISOLATION: Key = Key::new(
    "isolation",
    Type::Word(&["none", "worktree"]),
    "With `worktree`, each call edits a git worktree of its own, whose diff is then applied.",
)
.elsewhere(&["isolate"]);

/// The keys of an agent, in a plan and in the configuration.
pub static AGENT: Keys = Keys::new(
    "an agent",
    &[
        Key::new(
            "tools",
            Type::List(&Type::Word(&["read", "web", "edit", "shell"])),
            "What it may use. Without `edit` and `shell` it is read-only.",
        ),
        Key::new("system", Type::Text, "Its system prompt.").elsewhere(&["prompt"]),
        Key::new("backend", Type::Name, "The back end that runs it."),
        Key::new("model", Type::Name, "Its model, unless a step names one."),
        EFFORT,
        MAX_TURNS,
        ISOLATION,
    ],
);

/// Lays a table of [`AGENT`] keys over an agent.
pub fn define_agent(agent: Agent, table: &Table<'_>) -> Agent {
    let listed = |tool: &str| table.list("tools").iter().any(|item| item.str() == Some(tool));
    let tools = Tools { read: listed("read"), web: listed("web"), edit: listed("edit"), shell: listed("shell") };
    let has_tools = table.get("tools").is_some_and(|tools| !tools.is_hole());
    let agent = tuned(agent, table);
    Agent {
        tools: if has_tools { tools } else { agent.tools },
        defined: agent.defined || has_tools,
        backend: table.shared("backend").or(agent.backend),
        model: table.shared("model").or(agent.model),
        system: table.shared("system").or(agent.system),
        ..agent
    }
}

/// The settings that a step may change too.
fn tuned(agent: Agent, table: &Table<'_>) -> Agent {
    Agent {
        effort: table.shared("effort").or(agent.effort),
        max_turns: table.count("max_turns").or(agent.max_turns),
        isolated: table.str("isolation").map_or(agent.isolated, |isolation| isolation == "worktree"),
        ..agent
    }
}

impl Reader<'_, '_> {
    /// Reads the plan's `agents`.
    pub fn define_agents(&mut self, plan: &Table<'_>) {
        for (name, item) in plan.map("agents") {
            let known = self.shared.host.agent(&name.value);
            let mut agent = known.clone().unwrap_or_else(|| Agent::undefined(&name.value));
            if let Some(table) = item.table() {
                agent = define_agent(agent, table);
                match &known {
                    Some(known) => self.refuse_widening(known, table),
                    None if !table.has("tools") && !table.has("system") => {
                        self.doubt_agent(name, table.fields.is_empty())
                    }
                    None => {}
                }
            }
            self.agents.insert(name.value.clone(), Arc::new(agent));
        }
    }

    fn refuse_widening(&mut self, known: &Agent, table: &Table<'_>) {
        let mut listed = table.list("tools").iter().filter_map(|item| item.name());
        if let Some(tool) = listed.find(|tool| known.tools.names().all(|had| *had != *tool.value)) {
            let message =
                format!("a plan cannot give `{}` the tool `{}`, which it does not have", known.name, tool.value);
            self.report(Finding::error(Code::InvalidValue, tool.span, message).help("define an agent of another name"));
        }
    }

    /// The agent of this name, with the step's own settings.
    pub fn agent(&mut self, name: Name, step: &Table<'_>) -> AgentUse {
        let mut agent = self.agents.get(&name.value).cloned().unwrap_or_else(|| self.find_agent(&name));
        if [EFFORT, MAX_TURNS, ISOLATION].iter().any(|key| step.has(key.name)) {
            agent = Arc::new(tuned(Agent::clone(&agent), step));
        }
        if agent.isolated && agent.tools.read_only() {
            if let Some(isolation) = step.get("isolation") {
                let message = format!("`{}` is read-only, so a worktree does nothing for it", agent.name);
                self.report(Finding::warning(Code::NoEffect, isolation.span(), message).help("take `isolation` away"));
            }
            Arc::make_mut(&mut agent).isolated = false;
        }
        AgentUse { agent, span: name.span }
    }

    fn find_agent(&mut self, name: &Name) -> Arc<Agent> {
        let agent = self.shared.host.agent(&name.value).map(Arc::new);
        if agent.is_none() && self.dialect != Dialect::Steps {
            let meant = self.unknown_agent(name);
            let known = |meant: Text| self.agents.get(&meant).cloned().or(self.shared.host.agent(&meant).map(Arc::new));
            return meant.and_then(known).unwrap_or_else(|| Arc::new(Agent::undefined(&name.value)));
        }
        let agent = agent.unwrap_or_else(|| {
            self.doubt_agent(name, false);
            Arc::new(Agent::undefined(&name.value))
        });
        self.agents.insert(name.value.clone(), agent.clone());
        agent
    }

    /// For a name that nothing gives tools, and that is legal unless it is a slip.
    fn doubt_agent(&mut self, name: &Name, says_nothing: bool) {
        if name.value.contains(':') || self.shared.report.flooded() {
            return;
        }
        let known = self.agent_names(false);
        let near = nearest(&name.value, known.iter().map(Text::as_ref));
        let slip = near.filter(|near| strsim::osa_distance(&name.value.to_lowercase(), near.word) <= 1);
        if self.dialect != Dialect::Steps && (says_nothing || slip.is_some()) {
            self.unknown_agent(name);
        } else if slip.is_some() {
            let message = format!("nothing defines the agent `{}`, so it gets every tool", name.value);
            self.report(Finding::warning(Code::UnknownAgent, name.span, message).suggest(slip));
        }
    }

    /// Gives the agent that was meant, if that is clear.
    fn unknown_agent(&mut self, name: &Name) -> Option<Text> {
        let known = if self.shared.report.flooded() { Vec::new() } else { self.agent_names(true) };
        let words = || known.iter().map(Text::as_ref);
        let near = nearest(&name.value, words());
        let finding =
            Finding::error(Code::UnknownAgent, name.span, format!("there is no agent called `{}`", name.value));
        let help = format!("write {}, or define it in `.planc/agents/{}.md`", one_of(words().take(12)), name.value);
        self.report(finding.help(help).suggest(near));
        near.filter(|near| near.alone).map(|near| near.word.into())
    }

    fn agent_names(&self, with_undefined: bool) -> Vec<Text> {
        let own = self.agents.values().take(1000).filter(|agent| agent.defined || with_undefined);
        self.shared.host.agent_names().into_iter().chain(own.map(|agent| agent.name.clone())).collect()
    }
}
