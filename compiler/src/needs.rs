//! What a plan needs of its surroundings, for the preflight of a run and for listings.

use std::collections::BTreeSet;
use std::sync::Arc;

use planc_vm::{Agent, Text};

use crate::ir::{Call, Command, CommandLine, Kind, Name, Over, Plan, PlanId, Span, StepId, Template};
use crate::phrase::Written;
use crate::reads::{reads, sites};
use crate::scope::{Meaning, Scopes};

/// What a plan and the plans that it uses need.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Every step that calls an agent, plan by plan.
    pub calls: Vec<CallNeed>,
    /// Every command, an item's `setup` included.
    pub commands: Vec<CommandNeed>,
    pub skills: BTreeSet<Text>,
    /// Whether it runs the configured `test_command`.
    pub test_command: bool,
    /// Whether it opens worktrees, and so must run in a git repository.
    pub git: bool,
    /// Whether it can ask a question.
    pub person: bool,
    /// Whether it reads the input.
    pub input: bool,
    /// Whether it saves a reply to a file.
    pub saves: bool,
    /// The declared arguments that have no default.
    pub required_args: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct CallNeed {
    pub plan: PlanId,
    pub id: StepId,
    /// A step's name or a task's id; for an agent of a phase, the phase's title.
    pub step: Text,
    /// Where the step names its agent.
    pub span: Span,
    pub agent: Arc<Agent>,
    /// The step's own `model` or `models`. Empty where the agent's applies, or a placeholder decides.
    pub models: Vec<Text>,
    /// Whether the step's `model` holds a placeholder.
    pub model_varies: bool,
    /// Whether it works in a worktree, its own or its item's.
    pub isolated: bool,
    pub workdir: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct CommandNeed {
    pub plan: PlanId,
    pub id: StepId,
    pub step: Text,
    /// As the plan has it, after its `env`. It may hold anything: make it printable before showing it.
    pub line: String,
    pub workdir: Option<Text>,
}

impl Needs {
    /// Of a compilation's plans.
    pub fn of(plans: &[Plan]) -> Self {
        let mut needs = Self::default();
        for (index, plan) in plans.iter().enumerate() {
            plan.all().for_each(|(id, _)| needs.step(plan, PlanId(index as u32), id));
        }
        if let Some(root) = plans.first() {
            needs.input = reads_input(plans, PlanId::ROOT, &mut vec![false; plans.len()]);
            let required = root.args.iter().flatten().filter(|argument| argument.default.is_none());
            needs.required_args = required.map(|argument| argument.name.value.clone()).collect();
        }
        needs
    }

    /// Whether it runs a command, saves a file, or calls an agent that is not read-only.
    pub fn can_write(&self) -> bool {
        self.saves || !self.commands.is_empty() || self.calls.iter().any(|call| !call.agent.tools.read_only())
    }

    fn step(&mut self, plan: &Plan, plan_id: PlanId, id: StepId) {
        match &plan[id].kind {
            Kind::Call(call) => self.call(plan, plan_id, id, call),
            Kind::Command(command) => self.command(plan, plan_id, id, command),
            Kind::Ask(_) | Kind::Pick(_) => self.person = true,
            Kind::Each(each) => {
                self.git |= each.worktree.is_some();
                let setup = each.worktree.iter().flat_map(|worktree| &worktree.setup);
                setup.for_each(|setup| self.command(plan, plan_id, id, setup));
            }
            _ => {}
        }
    }

    fn call(&mut self, plan: &Plan, plan_id: PlanId, id: StepId, call: &Call) {
        let agent = call.agent.agent.clone();
        let blocks = || {
            plan.around(id).filter_map(|block| if let Kind::Each(each) = &plan[block].kind { Some(each) } else { None })
        };
        let is_fixed = |model: &&Template| model.placeholders().next().is_none();
        let models = match blocks().next().map(|each| &each.over) {
            Some(Over::Copies { models, .. }) if !models.is_empty() => models.clone(),
            _ => call.model.iter().filter(is_fixed).map(|model| Written(model).to_string().into()).collect(),
        };
        self.git |= agent.isolated;
        self.saves |= call.save.is_some();
        self.skills.extend(call.skills.iter().map(|skill| skill.value.clone()));
        self.calls.push(CallNeed {
            plan: plan_id,
            id,
            step: known_as(plan, id).value.clone(),
            span: call.agent.span,
            model_varies: models.is_empty() && call.model.is_some(),
            models,
            isolated: agent.isolated || blocks().any(|each| each.worktree.is_some()),
            agent,
            workdir: call.workdir.clone(),
        });
    }

    fn command(&mut self, plan: &Plan, plan_id: PlanId, id: StepId, command: &Command) {
        self.test_command |= matches!(command.line, CommandLine::Tests);
        let mut words: Vec<_> =
            command.env.iter().map(|(name, value)| format!("{}={}", name.value, Written(value))).collect();
        words.push(Written(&command.line).to_string());
        let step = known_as(plan, id).value.clone();
        self.commands.push(CommandNeed {
            plan: plan_id,
            id,
            step,
            line: words.join(" "),
            workdir: command.workdir.clone(),
        });
    }
}

/// A step's name, or that of the nearest block around it that has one.
pub(crate) fn known_as(plan: &Plan, id: StepId) -> &Name {
    let is_agent_of_block = matches!(plan[id].kind, Kind::Call(_)) && !plan[id].named;
    let block = plan[id].parent.filter(|&block| is_agent_of_block && plan[block].named);
    &plan[block.unwrap_or(id)].name
}

fn reads_input(plans: &[Plan], id: PlanId, seen: &mut [bool]) -> bool {
    if std::mem::replace(&mut seen[id.index()], true) {
        return false;
    }
    let plan = &plans[id.index()];
    let mut passed_on = plan.steps.iter().filter_map(|step| match &step.kind {
        Kind::Use(used) if used.input.is_none() => used.plan,
        _ => None,
    });
    reads(&sites(plan), &Scopes::new(plan)).iter().any(|read| read.meaning == Some(Meaning::Input))
        || passed_on.any(|used| reads_input(plans, used, seen))
}
