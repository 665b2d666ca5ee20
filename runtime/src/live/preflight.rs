//! Finds the problems that would stop a run halfway, before anything is spent.

use std::path::PathBuf;

use planc_backends::CallSite;
use planc_compiler::Needs;
use planc_vm::{Instruction, Metering, Program, Text};

use super::config::LiveConfig;
use crate::journal::Agents;
use crate::plan::CompiledPlan;

/// A reason not to start a run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PreflightProblem {
    /// A back end is missing, or cannot serve a step as the plan specifies it.
    #[error("{0}")]
    Backend(Box<dyn std::error::Error + Send + Sync>),
    #[error("`--model {0}=…` names an agent that the plan does not call")]
    UnusedModel(Text),
    #[error(
        "the plan runs the tests, but no `test_command` is configured\n\
         help: put a line such as `test_command = \"cargo test\"` in planc.toml"
    )]
    NoTestCommand,
    #[error(
        "the prompt of step `{0}` names `RUN_DIR` or `PLAN_DIR`, which a worker on another machine cannot read\n\
         help: put the content of the file into the prompt, or use a path in the repository"
    )]
    FolderOnWorker(Text),
    #[error(
        "the plan reads changes with git, and {} is not in a git repository\n\
         help: run it in a repository, or create one with `git init`",
        .0.display()
    )]
    NoRepository(PathBuf),
    #[error(transparent)]
    Repository(crate::git::Error),
}

impl LiveConfig {
    /// Returns every reason not to start.
    pub fn preflight(&self, plan: &CompiledPlan) -> Vec<PreflightProblem> {
        let (agents, needs) = (&self.settings.agents, plan.needs());
        let backend_problems = match agents {
            Agents::Simulated => return Vec::new(),
            // Each worker checks its own back ends.
            Agents::Replies(_) | Agents::Temporal(_) => Vec::new(),
            _ => self.registry.preflight(self.calls(needs), self.limits.max_cost.is_some(), self.trusted),
        };
        let mut problems: Vec<_> =
            backend_problems.into_iter().map(|problem| PreflightProblem::Backend(problem.into())).collect();
        if !matches!(agents, Agents::Replies(_)) {
            problems.extend(self.unsupported_calls(plan.program()));
        }
        let unused =
            self.settings.models.keys().filter(|name| needs.calls.iter().all(|call| call.agent.name != **name));
        problems.extend(unused.cloned().map(PreflightProblem::UnusedModel));
        // A script may supply the outcome of the tests too.
        if needs.test_command && self.test_command.is_none() && !matches!(agents, Agents::Replies(_)) {
            problems.push(PreflightProblem::NoTestCommand);
        }
        if needs.git || self.workers.is_some() {
            problems.extend(crate::git::check_repository(&self.directory).err().map(PreflightProblem::Repository));
        } else if needs.git_snapshot && self.head.is_none() && !matches!(agents, Agents::Replies(_)) {
            problems.push(PreflightProblem::NoRepository(self.directory.to_path_buf()));
        }
        problems
    }

    /// Finds the steps whose `idle_timeout`, or whose use of a folder, cannot work where their calls go.
    fn unsupported_calls(&self, program: &Program) -> Vec<PreflightProblem> {
        let problem = |instruction: &Instruction, step: &Text| {
            let Instruction::Call(site) = instruction else { return None };
            let folders = program.folders_read_by(site.prompt);
            if self.workers.is_some() {
                return (!folders.is_empty()).then(|| PreflightProblem::FolderOnWorker(step.clone()));
            }
            let backend = self.registry.backend_for(&site.settings.agent).ok()?;
            let names_run_dir = folders.iter().any(|folder| folder.plan_file.is_none());
            let error = backend.check_call(&site.settings, names_run_dir).err()?;
            Some(PreflightProblem::Backend(format!("step `{step}`: {error}").into()))
        };
        let code = program.code.iter().zip(&program.origins);
        let mut problems: Vec<_> = code
            .filter_map(|(instruction, origin)| problem(instruction, &program.steps[origin.step.index()].name))
            .collect();
        problems.dedup_by_key(|problem| problem.to_string());
        problems
    }

    /// Returns what the machine can expect of the cost of the plan's calls.
    pub fn metering(&self, plan: &CompiledPlan) -> Metering {
        let is_lenient =
            plan.compilation().plans[0].rules.own_budget_allows_unknown_cost && self.settings.max_cost.is_none();
        let enforces_budget =
            |agent| self.registry.backend_for(agent).is_ok_and(|backend| backend.capabilities().enforces_budget);
        match self.settings.agents {
            _ if self.limits.max_cost.is_none() => Metering::Optional,
            Agents::Simulated | Agents::Replies(_) => Metering::Optional,
            Agents::Temporal(_) if is_lenient => Metering::Optional,
            // Only the workers know their back ends.
            Agents::Temporal(_) => Metering::Required,
            _ if plan.needs().calls.iter().all(|call| enforces_budget(&call.agent)) => Metering::Capped,
            _ if is_lenient => Metering::Optional,
            _ => Metering::Required,
        }
    }

    fn calls<'a>(&'a self, needs: &'a Needs) -> impl Iterator<Item = CallSite<'a>> {
        let forced = self.settings.model.is_some();
        needs.calls.iter().flat_map(move |call| {
            let own = call.models.iter().map(Some).chain(call.models.is_empty().then_some(None));
            let model_is_templated = call.model_varies && !forced;
            let fallback = self.fallback_for(&call.agent).map(|model| CallSite {
                step: &call.step,
                agent: &call.agent,
                model: Some(model),
                model_is_the_steps: true,
                model_is_templated: false,
            });
            own.map(move |own| CallSite {
                step: &call.step,
                agent: &call.agent,
                model: self.model_for(&call.agent, own).filter(|_| !model_is_templated).map(|model| &**model),
                model_is_the_steps: own.is_some(),
                model_is_templated,
            })
            .chain(fallback)
        })
    }
}
