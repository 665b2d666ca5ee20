//! Describes each step in a few words.

use planc_vm::{QuestionKind, StopStatus};

use super::failures::on_failure;
use crate::analysis::PlanAnalysis;
use crate::analysis::flow::{Flow, Link, LinkKind};
use crate::display::phrase::{Written, counted, quoted, shortened, time};
use crate::ir::{
    AnswerEffect, Argument, Call, Each, ForkOptions, ItemSource, Merge, Plan, Session, Step, StepId, StepKind,
};

pub(super) fn argument(argument: &Argument) -> (String, String) {
    let given = argument.default.as_ref().map_or("required".into(), |default| format!("default {}", default.json()));
    let description = argument.description.as_ref();
    (argument.name.value.to_string(), description.map_or(given.clone(), |text| format!("{} ({given})", text.trim())))
}

/// Returns each step's name, indented by its depth, and what it does.
pub(super) fn rows<'a>(analysis: &'a PlanAnalysis<'_>) -> impl Iterator<Item = (String, String)> + 'a {
    let PlanAnalysis { plan, flow, .. } = analysis;
    plan.all().map(move |(id, step)| {
        let words = [vec![what(step)], settings(step), conditions(step, id, flow)].concat();
        let failure = on_failure(analysis, id).map(|effect| format!("; {effect}")).unwrap_or_default();
        (format!("{}{}", "  ".repeat(plan.ancestors(id).count()), title(step)), words.join(", ") + &failure)
    })
}

/// Returns a step's name or, for an unnamed call, its label.
pub(crate) fn title(step: &Step) -> String {
    match &step.kind {
        StepKind::Call(call) if !step.named => call.label.as_ref().map(|label| Written(label).to_string()),
        _ => None,
    }
    .unwrap_or_else(|| step.name.value.to_string())
}

/// Describes what a step does.
pub fn what(step: &Step) -> String {
    match &step.kind {
        StepKind::Call(call) => call.agent.agent.name.to_string(),
        StepKind::Command(command) => format!("runs {}", shortened(&Written(&command.line).to_string(), 60)),
        StepKind::Ask(ask) if ask.kind == QuestionKind::Approve => "asks for approval".into(),
        StepKind::Ask(ask) => {
            let stops = |then: &AnswerEffect| if matches!(then, AnswerEffect::Block) { " (stops)" } else { "" };
            let actions: Vec<_> =
                ask.actions.iter().map(|action| format!("{}{}", action.label.value, stops(&action.then))).collect();
            if actions.is_empty() { "asks a person".into() } else { format!("asks: {}", actions.join(" / ")) }
        }
        StepKind::Pick(pick) => format!("a person picks from {}", pick.from.value),
        StepKind::Use(used) => format!("uses {}", used.target.value),
        StepKind::Value(_) => "computes a value".into(),
        StepKind::Break(condition) => format!("leaves the loop if {}", Written(&**condition)),
        StepKind::Stop(stop) => match stop.status {
            StopStatus::Done => "ends the run as done".into(),
            StopStatus::Failed => "ends the run as failed".into(),
            StopStatus::Blocked => "ends the run as blocked".into(),
        },
        StepKind::Wait(length) => format!("waits {}", time(*length)),
        StepKind::Write(write) => format!("writes {}", shortened(&Written(&write.path).to_string(), 60)),
        // The only sequence that neither has nor needs a name is `finally`.
        StepKind::Sequence(_) if !step.named && !step.lacks_name => "however the plan ends".into(),
        StepKind::Sequence(_) => "in order".into(),
        StepKind::Parallel(_) => "in parallel".into(),
        StepKind::Each(each) => match &each.over {
            ItemSource::List(list) => match each.over.known_length() {
                Some(length) => format!("for each of {}", counted(length, "item")),
                None => format!("for each of {}", Written(list)),
            },
            ItemSource::Matches { source, .. } => format!("for each match in {}", source.value),
            ItemSource::Copies { count, .. } => format!("{} in parallel", count.value),
        },
        StepKind::Loop(block) => {
            let until = block.until.as_ref().map(|until| format!(" until {}", Written(until))).unwrap_or_default();
            format!("up to {}{until}", counted(block.max, "pass"))
        }
        StepKind::Conditional(block) => format!("tests whether {}", Written(&block.condition)),
        StepKind::UntilQuiet(block) => {
            format!("up to {}, until {} in a row find nothing new", counted(block.max_rounds, "round"), block.rounds)
        }
        StepKind::Hole(_) => "could not be read".into(),
    }
}

/// Returns the settings that affect how often or where a step runs.
pub(crate) fn settings(step: &Step) -> Vec<String> {
    let mut words = Vec::from_iter(step.copies.map(|copies| format!("{} copies", copies.value)));
    match &step.kind {
        StepKind::Call(call) => call_settings(call, &mut words),
        StepKind::Command(command) => {
            words.extend(command.across.iter().map(|block| format!("in each of {}", block.value)));
            words.extend((command.required == Some(true)).then(|| "must pass".into()));
            words.extend(attempts(command.retries));
        }
        StepKind::Parallel(block) => fan_settings(&block.fan, &mut words),
        StepKind::Each(each) => each_settings(each, &mut words),
        StepKind::Ask(_)
        | StepKind::Pick(_)
        | StepKind::Use(_)
        | StepKind::Value(_)
        | StepKind::Break(_)
        | StepKind::Stop(_)
        | StepKind::Wait(_)
        | StepKind::Write(_)
        | StepKind::Sequence(_)
        | StepKind::Loop(_)
        | StepKind::Conditional(_)
        | StepKind::UntilQuiet(_)
        | StepKind::Hole(_) => {}
    }
    // Every agent of a phase may fail, so the summary does not repeat that.
    words.extend((step.optional && step.named).then(|| "may fail".into()));
    words
}

fn call_settings(call: &Call, words: &mut Vec<String>) {
    words.extend(call.model.iter().map(|model| Written(model).to_string()));
    words.extend(call.votes.iter().map(|votes| counted(votes.count.value, "vote")));
    words.extend(call.schema.iter().map(|schema| format!("returns {}", schema.name.as_deref().unwrap_or("JSON"))));
    words.extend(attempts(call.retries));
    words.extend(match &call.session {
        Session::Fresh => None,
        Session::Continue => Some("keeps its session".into()),
        Session::Of(step) => Some(format!("in the session of {}", step.value)),
    });
    words.extend(call.todo.iter().map(|_| "works through a to-do list".into()));
    words.extend(call.save.iter().map(|save| format!("saved as {}", save.value)));
}

fn attempts(retries: u32) -> Option<String> {
    (retries > 0).then(|| format!("up to {} attempts", u64::from(retries) + 1))
}

fn fan_settings(fan: &ForkOptions, words: &mut Vec<String>) {
    words.extend(fan.max_parallel.map(|width| format!("{width} at once")));
    words.extend(fan.min_success.filter(|least| least.value > 0).map(|least| format!("{} must succeed", least.value)));
}

fn each_settings(each: &Each, words: &mut Vec<String>) {
    if let ItemSource::Copies { models, .. } = &each.over {
        words.extend((!models.is_empty()).then(|| models.join(" / ")));
    }
    words.extend(each.items.alias.iter().map(|alias| format!("as {}", alias.value)));
    words.extend(each.items.after.iter().map(|after| format!("each after {}", Written(after))));
    fan_settings(&each.fan, words);
    words.extend(attempts(each.items.retries).map(|attempts| format!("{attempts} for each item")));
    words.extend(each.items.fail_fast.then(|| "no new item once it cannot succeed".into()));
    words.extend(each.worktree.iter().map(|worktree| match &worktree.merge {
        Merge::Always => "in worktrees".into(),
        Merge::If(merge) => format!("in worktrees, merged if {}", Written(merge)),
        Merge::Pick => "in worktrees that wait for a pick".into(),
    }));
}

fn conditions(step: &Step, id: StepId, flow: &Flow<'_>) -> Vec<String> {
    let branch = match (flow.branches(id).on_match, flow.branches(id).on_no_match) {
        (true, true) => None,
        (true, false) => Some("if true"),
        (false, true) => Some("if false"),
        (false, false) => Some("never selected"),
    };
    let guard = step.guard.iter().map(|guard| format!("only if {}", Written(&**guard)));
    branch.map(String::from).into_iter().chain(guard).collect()
}

/// Describes when a link is taken. `tried` is the number of links from the same step that are tried before it.
pub(crate) fn link_condition(plan: &Plan, link: &Link<'_>, tried: usize) -> String {
    match (link.by, &plan.graph) {
        (LinkKind::Jump { action, .. }, _) => {
            action.map_or("on timeout".into(), |action| format!("on {}", quoted(&action.value)))
        }
        (LinkKind::Edge(edge), Some(graph)) => match &graph.edges[edge].when {
            Some(when) => format!("if {}", Written(when)),
            None => if tried > 0 { "otherwise" } else { "" }.into(),
        },
        _ => String::new(),
    }
}
