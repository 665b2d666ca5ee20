//! Warns about a gate that a rejection closes, but that opens if its judge fails.

use std::collections::BTreeSet;

use planc_vm::{Pc, StopStatus};

use super::analysis::decisions::{Decision, Test};
use super::analysis::gates::Gate;
use super::analysis::runs::Runs;
use super::analysis::values::ValueContext;
use crate::codegen::marks::{Choice, Mark, Routes};
use crate::diagnostics::report::Sink;
use crate::ir::{CommandLine, PlanId, StepId, StepKind};
use crate::{Code, Finding};

type Id = (PlanId, StepId);

pub(super) fn check(cx: &ValueContext<'_>, sink: &mut Sink<'_>) {
    let mut gates = Vec::new();
    for decision in &cx.decisions {
        let judges: BTreeSet<_> = decision.tests.iter().filter(|test| test.can_fail).filter_map(Test::step).collect();
        for judge in judges {
            gates.extend(opening_outcome(cx, decision, judge).map(|opens_if| Gate { decision, opens_if, judge }));
        }
    }
    gates.retain(|&gate| !gate.is_tested(cx) || cx.steps().any(|id| may_be_target(cx, gate, id)));
    let Some(runs) = gates.first().and_then(|_| cx.runs(PlanId::ROOT, Routes::AsWritten)) else { return };
    let mut reported = BTreeSet::new();
    for &gate in &gates {
        if !reported.contains(&gate.judge)
            && !runs.is_exhausted()
            && !has_fallback(cx, gate)
            && let Some(finding) = unprotected_step(cx, &runs, gate)
        {
            reported.insert(gate.judge);
            sink.add(finding);
        }
    }
}

fn tests_of<'d, 'a>(decision: &'d Decision<'a>, judge: Id) -> impl Iterator<Item = &'d Test<'a>> {
    decision.tests.iter().filter(move |test| test.step() == Some(judge))
}

/// Returns the status of the `stop` whose `if` a condition is.
fn stop_status(cx: &ValueContext<'_>, decision: &Decision<'_>) -> Option<StopStatus> {
    let Choice::Guard(id) = decision.choice else { return None };
    if let StepKind::Stop(stop) = &cx.step((decision.plan, id)).kind { Some(stop.status) } else { None }
}

/// Returns the outcome of a condition that the judge's approval works toward, if its failure may do so too.
fn opening_outcome(cx: &ValueContext<'_>, decision: &Decision<'_>, judge: Id) -> Option<bool> {
    let tests = || tests_of(decision, judge);
    let approval = match (tests().find_map(Test::if_passed), stop_status(cx, decision)) {
        (Some(outcome), _) => outcome,
        _ if tests().all(Test::asks_for_result) => return None,
        (None, Some(StopStatus::Done)) => return None,
        (None, Some(_)) => false,
        // Nothing says which replies approve, so a condition that provides for a failure is taken at its word.
        _ if tests().any(Test::asks_for_result) => return None,
        _ => tests().find_map(|test| test.if_failed)?,
    };
    tests().any(|test| test.if_failed != Some(!approval)).then_some(approval)
}

/// Returns whether the judge's failure makes the plan ask a person, or run a step that is meant for that case.
fn has_fallback(cx: &ValueContext<'_>, gate: Gate<'_, '_>) -> bool {
    let others = cx.decisions.iter().filter(|other| !std::ptr::eq(*other, gate.decision));
    others.filter(|other| stop_status(cx, other).is_none()).any(|other| {
        let asks = matches!(other.choice, Choice::Guard(id) if cx.step((other.plan, id)).kind.as_ask().is_some());
        let has_two_branches = matches!(other.choice, Choice::Own(_));
        tests_of(other, gate.judge).any(|test| {
            (test.if_failed == Some(true) && (asks || test.asks_presence)) || (has_two_branches && test.asks_presence)
        })
    })
}

/// What a gate can keep from happening.
#[derive(Clone, Copy)]
enum Target {
    Step(Id),
    Merge(Id),
    Done,
}

fn refuses(cx: &ValueContext<'_>, gate: Gate<'_, '_>) -> bool {
    stop_status(cx, gate.decision).is_some_and(|status| status != StopStatus::Done)
}

/// Returns whether to ask about a gate and a part of a plan. The tests cover the pairs within the built-in plans.
fn is_untested(cx: &ValueContext<'_>, gate: Gate<'_, '_>, plan: PlanId) -> bool {
    !gate.is_tested(cx) || !cx.is_tested(plan)
}

/// Returns whether the end of the run is a target. For a gate of a built-in plan, the tests have covered that.
fn can_keep_from_done(cx: &ValueContext<'_>, gate: Gate<'_, '_>) -> bool {
    refuses(cx, gate) && !gate.is_tested(cx)
}

/// Returns whether the start of a step is something that the gate may be meant to prevent.
fn acts(cx: &ValueContext<'_>, gate: Gate<'_, '_>, id: Id) -> bool {
    let is_approval =
        || refuses(cx, gate) || tests_of(gate.decision, gate.judge).any(|test| test.if_passed().is_some());
    match &cx.step(id).kind {
        StepKind::Command(command) => !matches!(command.line, CommandLine::Tests),
        // An agent that runs for want of any other reply is more likely a remedy than a risk.
        StepKind::Call(call) => call.agent.agent.known_to_write() && is_approval(),
        kind => matches!(kind, StepKind::Write(_)) && is_approval(),
    }
}

/// Returns whether a step of an untested plan acts or may merge.
fn may_be_target(cx: &ValueContext<'_>, gate: Gate<'_, '_>, id: Id) -> bool {
    let may_merge = match &cx.step(id).kind {
        StepKind::Call(call) => call.agent.agent.isolated,
        kind => matches!(kind, StepKind::Each(_) | StepKind::Pick(_)),
    };
    !cx.is_tested(id.0) && (may_merge || acts(cx, gate, id))
}

fn targets(cx: &ValueContext<'_>, runs: &Runs, gate: Gate<'_, '_>) -> Vec<(Pc, Target)> {
    let mut targets = Vec::new();
    for id in cx.steps().filter(|&id| id != gate.judge && is_untested(cx, gate, id.0)) {
        let starts = runs.pcs(id.0, Mark::Start(id.1)).into_iter().filter(|_| acts(cx, gate, id));
        targets.extend(starts.map(|pc| (pc, Target::Step(id))));
        targets.extend(runs.pcs(id.0, Mark::Merge(id.1)).into_iter().map(|pc| (pc, Target::Merge(id))));
    }
    gate.sort_by_distance(runs, &mut targets);
    let results = runs.pcs(PlanId::ROOT, Mark::Result).into_iter().filter(|_| can_keep_from_done(cx, gate));
    targets.extend(results.map(|pc| (pc, Target::Done)));
    targets
}

fn unprotected_step(cx: &ValueContext<'_>, runs: &Runs, gate: Gate<'_, '_>) -> Option<Finding> {
    let has_failed = runs.flag(&gate.judge_at(runs, Mark::Start), &gate.judge_at(runs, Mark::Finish)).is(true);
    if gate.opening(runs).into_iter().all(|pc| runs.excludes(pc, &[has_failed])) {
        return None;
    }
    let has_opened = gate.has_opened(runs).is(true);
    // Another judge may let the run through after this one has rejected, but only on a route that this gate closed.
    let is_other_approval = |decision: &'_ Decision<'_>| {
        let test = decision.tests.iter().find(|test| test.if_passed().is_some())?;
        test.if_passed().filter(|_| matches!(gate.decision.choice, Choice::Edge(_)) && test.step() != Some(gate.judge))
    };
    let others = cx.decisions.iter().filter_map(|decision| {
        let opens_if = is_other_approval(decision)?;
        Some(Gate { decision, opens_if, judge: gate.judge })
    });
    let others: Vec<_> = others.collect();
    let mut targets = targets(cx, runs, gate).into_iter().take_while(|_| !runs.is_exhausted());
    let no_other_opened = {
        let openings: Vec<_> = others.iter().flat_map(|other| other.opening(runs)).collect();
        runs.flag(&openings, &gate.opening(runs)).is(false)
    };
    let all: Vec<_> = others.iter().copied().chain([gate]).collect();
    targets.find_map(|(pc, target)| {
        let run = if gate.protects(runs, pc, &[gate]) {
            runs.find(pc, &[has_failed, has_opened])?
        } else if !others.is_empty() && gate.protects(runs, pc, &all) {
            runs.find(pc, &[has_failed, has_opened, no_other_opened])?
        } else {
            return None;
        };
        let judge = cx.name(gate.judge);
        let (event, last) = match target {
            Target::Step(id) => (format!("`{}` can run", cx.name(id)), cx.name(id).to_owned()),
            Target::Merge(id) => (format!("`{}` can merge", cx.name(id)), format!("{} merges", cx.name(id))),
            Target::Done => ("the run can end as done".to_owned(), "done".to_owned()),
        };
        let route = runs.route(&format!("{judge} fails"), gate.moves_after_judge(runs, &run), &last);
        let finding =
            Finding::warning(Code::FailsOpen, gate.decision.span, format!("{event} although `{judge}` failed"))
                .label(format!("this can be {} when `{judge}` has no result", gate.opens_if))
                .related(cx.step(gate.judge).name.span, "the run continues if this fails")
                .note(route);
        Some(finding.help(advice(cx, gate)))
    })
}

fn advice(cx: &ValueContext<'_>, gate: Gate<'_, '_>) -> String {
    let (judge, test) = (cx.name(gate.judge), tests_of(gate.decision, gate.judge).find(|test| !test.asks_for_result()));
    let read = test.filter(|_| gate.decision.expr.is_some()).and_then(|test| Some((test, cx.text(test.span)?)));
    let is_plain =
        |text: &str| text.strip_prefix(judge).is_some_and(|path| !path.contains("[*") && !path.contains("[?"));
    let example = match read.filter(|(_, text)| is_plain(text)) {
        Some((_, text)) if text.ends_with(".pass") || text.ends_with(".accepted") => {
            format!(", as `{}{text}` does", if gate.opens_if { "" } else { "!" })
        }
        Some(_) if gate.opens_if => format!(", for example with `has({judge}) && …`"),
        Some(_) => format!(", for example with `!has({judge}) || …`"),
        None => String::new(),
    };
    format!("treat a missing result as a rejection{example}, or let the failure of `{judge}` end the run")
}
