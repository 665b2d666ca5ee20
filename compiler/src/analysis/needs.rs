//! Collects what a plan requires from its environment, for the checks before a run and for listings.

use std::collections::BTreeSet;
use std::sync::Arc;

use planc_vm::{Agent, Text};

use super::compilation::Analysis;
use super::plan::PlanAnalysis;
use super::plans::Plans;
use super::scope::Resolution;
use crate::display::phrase::{Written, quoted};
use crate::ir::{Call, Command, CommandLine, Graph, ItemSource, Plan, PlanId, Span, Step, StepId, StepKind, Template};

/// What a plan and the plans that it uses need.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Every step that calls an agent, in the order of the plans.
    pub calls: Vec<CallNeed>,
    /// Every command, including the `setup` of items.
    pub commands: Vec<CommandNeed>,
    /// Every `write` step.
    pub files: Vec<FileNeed>,
    pub skills: BTreeSet<Text>,
    /// Whether the plan runs the configured `test_command` outside any `if` that reads `TEST_COMMAND`.
    pub test_command: bool,
    /// Whether the plan opens worktrees, and so must run in a git repository.
    pub git: bool,
    /// Whether every run uses the built-in plan `git-snapshot`, whose command fails outside a git repository.
    pub git_snapshot: bool,
    /// Whether the plan can ask a question.
    pub person: bool,
    /// Whether the plan requires an input.
    pub input: bool,
    /// Whether the plan reads the input at all, even as `{{input?}}`.
    pub takes_input: bool,
    /// Whether the plan saves a reply to a file.
    pub saves: bool,
    /// The declared arguments that have no default.
    pub required_args: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct CallNeed {
    pub plan: PlanId,
    pub id: StepId,
    /// The step's [display name](Plan::display_name).
    pub step: Text,
    /// The span at which the step names its agent.
    pub span: Span,
    pub agent: Arc<Agent>,
    /// The step's own `model` or `models`. This is empty if the agent's model applies or a placeholder decides.
    pub models: Vec<Text>,
    /// Whether the step's `model` holds a placeholder.
    pub model_varies: bool,
    /// Whether the agent works in a worktree, either its own or its item's.
    pub isolated: bool,
    pub workdir: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct CommandNeed {
    pub plan: PlanId,
    pub id: StepId,
    pub step: Text,
    /// The command as written, with its `env` and `stdin`. It may contain control characters, so escape it for display.
    pub line: String,
    pub workdir: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct FileNeed {
    pub step: Text,
    /// The path as written. It may contain control characters, so escape it for display.
    pub path: String,
}

impl Needs {
    pub fn of(plans: &Plans) -> Self {
        let analysis = plans.analysis();
        let mut needs = Self::default();
        for PlanAnalysis { id: plan_id, plan, .. } in analysis.iter() {
            for (id, _) in plan.all() {
                needs.add_step(plan, *plan_id, id);
            }
        }
        if let Some(root) = plans.first() {
            let inherited = inherited_needs(analysis, PlanId::ROOT, &mut vec![None; plans.len()]);
            needs.input = inherited.requires_input;
            needs.takes_input = inherited.reads_input;
            needs.test_command = inherited.test_command;
            needs.git_snapshot = inherited.git_snapshot;
            let required = root.args.iter().flatten().filter(|argument| argument.default.is_none());
            needs.required_args = required.map(|argument| argument.name.value.clone()).collect();
        }
        needs
    }

    /// Returns whether the plan runs a command, writes a file, or calls an agent that is not read-only.
    pub fn can_write(&self) -> bool {
        self.saves
            || !self.files.is_empty()
            || !self.commands.is_empty()
            || self.calls.iter().any(|call| !call.agent.tools.read_only())
    }

    fn add_step(&mut self, plan: &Plan, plan_id: PlanId, id: StepId) {
        let kind = &plan[id].kind;
        self.person |= kind.properties().asks_person;
        self.git |= kind.as_each().is_some_and(|each| each.worktree.is_some());
        if let Some(call) = kind.as_call() {
            self.add_call(plan, plan_id, id, call);
        }
        if let StepKind::Write(write) = kind {
            self.files.push(FileNeed { step: plan[id].name.value.clone(), path: Written(&write.path).to_string() });
        }
        if let Some(command) = kind.command() {
            self.add_command(plan, plan_id, id, command);
        }
    }

    fn add_call(&mut self, plan: &Plan, plan_id: PlanId, id: StepId, call: &Call) {
        let agent = call.agent.agent.clone();
        let blocks = || plan.ancestors(id).filter_map(|block| plan[block].kind.as_each());
        let is_fixed = |model: &&Template| model.markup().next().is_none();
        let models = match blocks().next().map(|each| &each.over) {
            Some(ItemSource::Copies { models, .. }) if !models.is_empty() => models.clone(),
            _ => call.model.iter().filter(is_fixed).map(|model| Written(model).to_string().into()).collect(),
        };
        self.git |= agent.isolated;
        self.saves |= call.save.is_some();
        self.skills.extend(call.skills.iter().map(|skill| skill.value.clone()));
        self.calls.push(CallNeed {
            plan: plan_id,
            id,
            step: plan.display_name(id).value.clone(),
            span: call.agent.span,
            model_varies: models.is_empty() && call.model.is_some(),
            models,
            isolated: agent.isolated || blocks().any(|each| each.worktree.is_some()),
            agent,
            workdir: call.workdir.clone(),
        });
    }

    fn add_command(&mut self, plan: &Plan, plan_id: PlanId, id: StepId, command: &Command) {
        let mut words: Vec<_> =
            command.env.iter().map(|(name, value)| format!("{}={}", name.value, Written(value))).collect();
        words.push(Written(&command.line).to_string());
        words.extend(command.stdin.iter().map(|stdin| format!("<<< {}", quoted(&Written(stdin).to_string()))));
        let step = plan.display_name(id).value.clone();
        self.commands.push(CommandNeed {
            plan: plan_id,
            id,
            step,
            line: words.join(" "),
            workdir: command.workdir.clone(),
        });
    }
}

/// The needs that a used plan passes on to its user, depending on how it is used.
#[derive(Clone, Copy, Default)]
struct InheritedNeeds {
    requires_input: bool,
    reads_input: bool,
    test_command: bool,
    git_snapshot: bool,
}

fn inherited_needs(analysis: &Analysis<'_>, id: PlanId, known: &mut [Option<InheritedNeeds>]) -> InheritedNeeds {
    if let Some(needs) = known[id.index()] {
        return needs;
    }
    let PlanAnalysis { plan, reads, .. } = &analysis[id];
    let git_snapshot = plan.is_built_in && &*plan.name.value == "git-snapshot";
    let mut needs = InheritedNeeds { git_snapshot, ..InheritedNeeds::default() };
    // A step whose `if` reads `TEST_COMMAND` handles the case that none is configured.
    let mut checks_test_command = vec![false; plan.steps.len()];
    for read in reads {
        let is_in_guard = |id: &StepId| plan[*id].guard.iter().any(|guard| guard.span().touches(read.name.span.start));
        match read.resolution {
            Some(Resolution::Input) => {
                needs.requires_input |= !read.is_optional;
                needs.reads_input = true;
            }
            Some(Resolution::Fact("TEST_COMMAND")) => {
                if let Some(id) = read.moment.step().filter(is_in_guard) {
                    checks_test_command[id.index()] = true;
                }
            }
            _ => {}
        }
    }
    let mut may_have_left = false;
    for (id, step) in plan.all() {
        may_have_left |= matches!(step.kind, StepKind::Stop(_) | StepKind::Break(_));
        let mut runs_tests = step.kind.command().is_some_and(|command| matches!(command.line, CommandLine::Tests));
        if let Some(used) = step.kind.as_use() {
            let inner = used.plan.map(|used| inherited_needs(analysis, used, known)).unwrap_or_default();
            needs.requires_input |= inner.requires_input && used.input.is_none();
            needs.reads_input |= inner.reads_input && used.input.is_none();
            needs.git_snapshot |= inner.git_snapshot && !may_have_left && is_unconditional(plan, id);
            runs_tests = inner.test_command;
        }
        needs.test_command |= runs_tests && !plan.ancestors(id).chain([id]).any(|id| checks_test_command[id.index()]);
    }
    *known[id.index()].insert(needs)
}

/// Returns whether no condition, edge or block can skip a step or absorb its failure.
fn is_unconditional(plan: &Plan, id: StepId) -> bool {
    let is_required = |step: &Step| step.guard.is_none() && !step.optional;
    let mut blocks = plan.ancestors(id).map(|block| &plan[block]);
    let is_entry = |graph: &Graph| graph.entry.as_ref().is_some_and(|entry| entry.value == plan[id].name.value);
    is_required(&plan[id])
        && blocks.all(|block| is_required(block) && matches!(block.kind, StepKind::Sequence(_) | StepKind::Loop(_)))
        && plan.graph.as_ref().is_none_or(is_entry)
}
