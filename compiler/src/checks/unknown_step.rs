//! Reports an entry, edge, branch, jump or other target that names no step, or names an unsuitable one.

use super::analysis::declarations::suggest_name;
use super::analysis::target_errors::{TargetError, Unsuitability, hidden_step_finding, target_error};
use super::analysis::unresolved_names::{MissingCause, MissingTarget, UnresolvedNames, valid_targets};
use super::context::CheckContext;
use crate::analysis::reads::Form;
use crate::analysis::targets::{Target, TargetRole};
use crate::diagnostics::report::Sink;
use crate::diagnostics::work_budget::WorkBudget;
use crate::display::phrase::listed;
use crate::ir::{END, StepId};
use crate::{Code, Finding};

pub(super) fn check(cx: &CheckContext<'_>, names: &UnresolvedNames<'_>, sink: &mut Sink<'_>) {
    let budget = WorkBudget::default();
    sink.extend(names.missing_targets.iter().map(|target| missing(cx, names, target, &budget)));
    for target in cx.targets {
        let Some(id) = target.step else { continue };
        sink.extend(target_error(cx, target, id).map(|error| match error {
            TargetError::Hidden(point) => hidden_step_finding(cx, Code::UnknownStep, target.name, id, point),
            TargetError::Unsuitable(reason) => unsuitable(cx, target, id, reason),
        }));
    }
    for read in cx.reads.iter().filter(|read| matches!(read.form, Form::Source) && read.resolution.is_none()) {
        if let Some(id) = cx.scopes.step(&read.name.value) {
            sink.add(hidden_step_finding(cx, Code::UnknownStep, read.name, id, read.point()));
        }
    }
}

fn missing(
    cx: &CheckContext<'_>,
    names: &UnresolvedNames<'_>,
    target: &MissingTarget<'_>,
    budget: &WorkBudget,
) -> Finding {
    let (name, noun) = (target.name, cx.step_noun());
    let mut finding =
        Finding::error(Code::UnknownStep, name.span, format!("there is no {noun} called `{}`", name.value))
            .label(role_label(target.role));
    match target.cause {
        MissingCause::MisplacedEnd => {
            Finding::error(Code::UnknownStep, name.span, format!("`{END}` is the end of the run, not a {noun}"))
                .help("only an edge's `to` can name it")
        }
        MissingCause::MeantEnd => finding.help(format!("to end the run, write `{END}`")).suggestion(name.span, END),
        MissingCause::Typo(similar) => suggest_name(cx, finding, similar),
        MissingCause::Undefined => {
            let choices = || valid_targets(cx, name, target.role);
            if budget.spend(WorkBudget::MESSAGE + cx.plan.steps.len()) && choices().next().is_some() {
                finding = finding.help(format!("write {}", listed(choices(), "or")));
            }
            finding.also_at(&names.other_uses(name), "also named here")
        }
    }
}

fn unsuitable(cx: &CheckContext<'_>, target: &Target<'_>, id: StepId, reason: Unsuitability) -> Finding {
    let fixed = |problem: &str, help: &str| (problem.to_owned(), help.to_owned());
    let (problem, help) = match reason {
        Unsuitability::Nested(block) if cx.plan.finally == Some(block) => {
            fixed("is in `finally`, where no route leads", "`finally` runs by itself after `$end`")
        }
        Unsuitability::Nested(block) => (
            format!("is inside `{}`, and a route cannot lead into a block", cx.name(block)),
            format!("routes connect top-level steps, so name `{}` instead", cx.name(block)),
        ),
        Unsuitability::NotInConditional(block) => (
            format!("is not a step of `{}`", cx.name(block)),
            "a branch can only choose among the conditional's own `run` steps".into(),
        ),
        Unsuitability::SeveralSessions => {
            fixed("calls several agents, so it has no single session", "name a step that makes a single call")
        }
        Unsuitability::SessionEnded(block) => (
            format!("runs in `{}`, and its session ends with that block", cx.name(block)),
            "read its reply in the prompt instead".into(),
        ),
        Unsuitability::BeforeFinally => fixed(
            "may not have run when `finally` does, so it may have no session",
            "read its reply in the prompt instead",
        ),
        Unsuitability::NoSession => fixed("calls no agent, so it has no session", "name a step with a `prompt`"),
        Unsuitability::NoWorktrees => fixed("keeps no worktrees to pick from", cx.wording.pick_source),
        Unsuitability::NoCopies => fixed("has no copies to run in", "name a parallel of copies with `isolate: copy`"),
    };
    Finding::error(Code::UnknownStep, target.name.span, format!("`{}` {problem}", target.name.value))
        .label(role_label(Some(target.role)))
        .related(cx.plan[id].name.span, "defined here")
        .help(help)
}

fn role_label(role: Option<TargetRole>) -> &'static str {
    match role {
        Some(TargetRole::Entry) => "the run starts here",
        Some(TargetRole::From) => "this edge starts here",
        Some(TargetRole::To) => "this edge leads here",
        Some(TargetRole::Jump) => "this answer jumps here",
        Some(TargetRole::Branch(_)) => "this branch runs it",
        Some(TargetRole::Session(_)) => "its session is continued here",
        Some(TargetRole::Pick(_)) => "the pick chooses among its items",
        Some(TargetRole::Across(_)) => "the command runs in each of its copies",
        None => "the items are taken from its output",
    }
}
