//! Warns about a command that runs because a check passed, although the tree has been edited since that check.

use std::collections::BTreeSet;

use planc_prover::Move;
use planc_vm::Pc;

use super::analysis::gates::Gate;
use super::analysis::runs::Runs;
use super::analysis::stale_checks::stale_check_finding;
use super::analysis::values::ValueContext;
use crate::Finding;
use crate::analysis::types::{Kinds, Type};
use crate::codegen::marks::{Choice, Mark, Routes};
use crate::diagnostics::report::Sink;
use crate::ir::{CommandLine, Merge, Name, PlanId, StepId, StepKind};

type Id = (PlanId, StepId);

#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckKind {
    Tests,
    Verdict,
}

pub(super) fn check(cx: &ValueContext<'_>, sink: &mut Sink<'_>) {
    let mut gates = Vec::new();
    for decision in &cx.decisions {
        let tested = decision.tests.iter().filter_map(|test| Some((test.step()?, test.if_passed()?)));
        let tested: BTreeSet<_> = tested.filter(|&(judge, _)| check_kind(cx, judge).is_some()).collect();
        gates.extend(tested.into_iter().map(|(judge, opens_if)| Gate { decision, opens_if, judge }));
    }
    if gates.is_empty() {
        return;
    }
    let editors: Vec<_> = cx.steps().filter(|&id| edit_mark(cx, id).is_some()).collect();
    let commands = actions(cx);
    let mut suspects = gates.clone();
    suspects.retain(|gate| {
        has_command_behind(cx, gate, &commands)
            && commands.iter().any(|&command| !is_tested(cx, gate, command))
            && may_come_between(cx, gate.judge, &editors, &commands)
    });
    let Some(runs) = suspects.first().and_then(|_| cx.runs(PlanId::ROOT, Routes::AsWritten)) else { return };
    let mut reported = BTreeSet::new();
    // Of two stale checks, the later one is the one to repeat.
    suspects.sort_by_cached_key(|gate| std::cmp::Reverse(gate.judge_at(&runs, Mark::Start).first().copied()));
    let search = Search { cx, runs: &runs, gates: &gates, editors: &editors, commands: &commands };
    for gate in suspects {
        if !reported.contains(&gate.judge)
            && !runs.is_exhausted()
            && let Some((command, finding)) = search.stale_command(gate)
        {
            reported.insert(gate.judge);
            sink.extend(reported.insert(command).then_some(finding));
        }
    }
}

/// Returns whether a gate and a command are in a built-in plan whose tests have covered them, since no other step can
/// come between them.
fn is_tested(cx: &ValueContext<'_>, gate: &Gate<'_, '_>, command: Id) -> bool {
    gate.is_tested(cx) && cx.is_tested(command.0) && cx.runs_one_tested_plan()
}

fn check_kind(cx: &ValueContext<'_>, id: Id) -> Option<CheckKind> {
    match &cx.step(id).kind {
        StepKind::Command(command) => matches!(command.line, CommandLine::Tests).then_some(CheckKind::Tests),
        StepKind::Call(call) => {
            let pass = Type::of_schema(&call.schema.as_ref()?.json).field("pass");
            (pass.value()?.kinds() == Kinds::BOOL).then_some(CheckKind::Verdict)
        }
        _ => None,
    }
}

/// Returns the mark at which a step edits its tree, if it is a defined writer or if it merges.
fn edit_mark(cx: &ValueContext<'_>, id: Id) -> Option<Mark> {
    match &cx.step(id).kind {
        StepKind::Call(call) if call.agent.agent.known_to_write() => {
            Some(if call.agent.agent.isolated { Mark::Merge(id.1) } else { Mark::Start(id.1) })
        }
        StepKind::Each(each) => (!matches!(each.worktree.as_ref()?.merge, Merge::Pick)).then_some(Mark::Merge(id.1)),
        StepKind::Pick(_) => Some(Mark::Merge(id.1)),
        _ => None,
    }
}

/// Returns whether a step is a command that only looks at the tree, so that the plan can test its result.
fn is_inspection(cx: &ValueContext<'_>, id: Id) -> bool {
    matches!(&cx.step(id).kind, StepKind::Command(command) if command.writes == Some(false))
        && cx.analysis[id.0].examines(id.1)
}

/// Returns the commands that the plans run for their effects.
fn actions(cx: &ValueContext<'_>) -> Vec<Id> {
    let mut shown_to_agents = BTreeSet::new();
    for analysis in cx.analysis.iter() {
        let is_call = |id: StepId| analysis.plan[id].kind.as_call().is_some();
        let reads = analysis.reads.iter().filter(|read| read.moment.step().is_some_and(is_call));
        shown_to_agents.extend(reads.filter_map(|read| Some((analysis.id, read.producer()?))));
    }
    let is_action = |&id: &Id| {
        let StepKind::Command(command) = &cx.step(id).kind else { return false };
        let only_gathers =
            command.writes == Some(false) && (cx.analysis[id.0].plan.is_built_in || shown_to_agents.contains(&id));
        check_kind(cx, id).is_none() && !is_inspection(cx, id) && !only_gathers
    };
    cx.steps().filter(is_action).collect()
}

/// Returns whether a command is written after a gate, in the gate's plan or in one that uses it.
fn has_command_behind(cx: &ValueContext<'_>, gate: &Gate<'_, '_>, commands: &[Id]) -> bool {
    // A plan that is used has a command as far as this test is concerned if any used plan has one.
    let uses_commands = commands.iter().any(|&(plan, _)| plan != PlanId::ROOT);
    let acts = |id: Id| commands.binary_search(&id).is_ok() || (uses_commands && cx.step(id).kind.as_use().is_some());
    let plan = gate.decision.plan;
    let (Choice::Guard(own) | Choice::Own(own)) = gate.decision.choice else { return true };
    let first_use = cx.steps().find(|&id| id.0 == PlanId::ROOT && cx.step(id).kind.as_use().is_some());
    let is_routed = |plan: PlanId| cx.analysis[plan].is_routed();
    cx.steps().filter(|&id| acts(id)).any(|id| match id.0 {
        other if other == plan => id.1 >= own || is_routed(plan),
        PlanId::ROOT => Some(id) > first_use || is_routed(PlanId::ROOT),
        _ => plan != PlanId::ROOT,
    })
}

/// Returns whether the order of the steps lets an edit come after a check and before a command. This spares the
/// prover the usual plan, whose check is the last thing before its command.
fn may_come_between(cx: &ValueContext<'_>, (plan, judge): Id, editors: &[Id], commands: &[Id]) -> bool {
    let (analysis, Some(&(_, last))) = (&cx.analysis[plan], commands.last()) else { return false };
    if analysis.is_routed() || cx.analysis.iter().len() > 1 {
        return !editors.is_empty();
    }
    let plan = analysis.plan;
    let is_break = |id: usize| matches!(plan.steps[id].kind, StepKind::Break(_));
    editors.iter().any(|&(_, editor)| {
        if judge < editor && editor < last {
            return true;
        }
        let mut shared = plan.ancestors(judge).filter(|&block| block == editor || plan.contains(block, editor));
        shared.any(|block| match plan[block].kind {
            StepKind::Loop(_) => {
                let can_skip = plan[judge].guard.is_some()
                    || plan[judge].parent != Some(block)
                    || (editor.index()..judge.index()).any(is_break);
                can_skip || commands.iter().any(|&(_, command)| command < judge && plan.contains(block, command))
            }
            StepKind::Parallel(_) => true,
            _ => block == editor,
        })
    })
}

struct Search<'s, 'a> {
    cx: &'s ValueContext<'a>,
    runs: &'s Runs,
    gates: &'s [Gate<'s, 'a>],
    editors: &'s [Id],
    commands: &'s [Id],
}

impl Search<'_, '_> {
    /// Returns the first command behind a gate that can run on an edited tree with no later check to vouch for it.
    fn stale_command(&self, gate: Gate<'_, '_>) -> Option<(Id, Finding)> {
        let Self { cx, runs, .. } = *self;
        let (kind, edits) = (check_kind(cx, gate.judge), self.edits(gate)?);
        let edit_pcs: Vec<_> = edits.iter().map(|&(pc, _)| pc).collect();
        let stale = [
            runs.flag(&gate.judge_at(runs, Mark::Passed), &gate.judge_at(runs, Mark::Start)).is(true),
            runs.flag(&edit_pcs, &gate.judge_at(runs, Mark::Finish)).is(true),
            gate.has_opened(runs).is(true),
        ];
        let none_has_passed_since = |accepts: &dyn Fn(Id) -> bool| {
            let others = cx.steps().filter(|&id| id != gate.judge && accepts(id));
            let passes: Vec<_> = others.flat_map(|(plan, id)| runs.pcs(plan, Mark::Passed(id))).collect();
            runs.flag(&passes, &edit_pcs).is(false)
        };
        let not_repeated = none_has_passed_since(&|id| check_kind(cx, id) == kind);
        // A gate that opens before the edit only permits that edit. Another kind of check may then vouch for the
        // result, except that no verdict stands in for tests.
        let not_replaced = none_has_passed_since(&|id| {
            is_inspection(cx, id) || check_kind(cx, id).is_some_and(|own| own == CheckKind::Tests)
        });
        let opened_late = runs.flag(&gate.opening(runs), &edit_pcs).is(true);
        let alike: Vec<_> = self.gates.iter().copied().filter(|other| check_kind(cx, other.judge) == kind).collect();
        let starts = |&(plan, id): &Id| runs.pcs(plan, Mark::Start(id)).into_iter().map(move |pc| (pc, (plan, id)));
        let mut commands: Vec<_> =
            self.commands.iter().filter(|&&command| !is_tested(cx, &gate, command)).flat_map(starts).collect();
        gate.sort_by_distance(runs, &mut commands);
        commands.into_iter().take_while(|_| !runs.is_exhausted()).find_map(|(pc, command)| {
            let stale = [&stale[..], &[not_repeated]].concat();
            if runs.excludes(pc, &stale) || !gate.protects(runs, pc, &alike) {
                return None;
            }
            let run =
                [not_replaced, opened_late].iter().find_map(|&last| runs.find(pc, &[&stale[..], &[last]].concat()))?;
            let moves = gate.moves_after_judge(runs, &run);
            let &(_, editor) =
                moves.iter().find_map(|step| edits.iter().find(|(pc, _)| *step == Move::Execute(*pc)))?;
            let route = runs.route(&format!("{} passes", cx.name(gate.judge)), moves, cx.name(command));
            Some((command, finding(cx, gate, editor, command).note(route)))
        })
    }

    /// Returns the instructions that make the result of a gate's check stale, each with the step that edits.
    fn edits(&self, gate: Gate<'_, '_>) -> Option<Vec<(Pc, Id)>> {
        let Self { cx, runs, .. } = *self;
        let has_worktrees = |id: &Id| cx.step(*id).kind.as_each().is_some_and(|each| each.worktree.is_some());
        let tree = |pc| runs.steps_around(pc).into_iter().skip(1).find(has_worktrees);
        let start = *gate.judge_at(runs, Mark::Start).first()?;
        let (own_tree, around) = (tree(start), runs.steps_around(start));
        // A pick brings in exactly the tree in which such a command has run.
        let runs_in_copies = cx.step(gate.judge).kind.command().is_some_and(|command| command.across.is_some());
        let mut edits = Vec::new();
        for &editor in self.editors {
            let step = cx.step(editor);
            if runs_in_copies && matches!(step.kind, StepKind::Pick(_)) {
                continue;
            }
            let pcs = runs.pcs(editor.0, edit_mark(cx, editor)?).into_iter();
            let pcs: Vec<_> = pcs.filter(|&pc| tree(pc) == own_tree || Some(editor) == own_tree).collect();
            // The prover runs the members of a parallel in order, but an earlier one can edit until the block ends.
            let beside = step.parent.map(|block| (editor.0, block)).filter(|block| {
                matches!(&cx.step(*block).kind, StepKind::Parallel(parallel) if parallel.fan.max_parallel != Some(1))
                    && around.contains(block)
                    && !around.contains(&editor)
                    && step.guard.is_none()
                    && !pcs.is_empty()
            });
            let ends = beside.into_iter().flat_map(|(plan, block)| runs.pcs(plan, Mark::Finish(block)));
            edits.extend(pcs.into_iter().chain(ends).map(|pc| (pc, editor)));
        }
        Some(edits)
    }
}

fn finding(cx: &ValueContext<'_>, gate: Gate<'_, '_>, editor: Id, command: Id) -> Finding {
    let [check, edit, action] =
        [gate.judge, editor, command].map(|id| Name::new(cx.name(id).into(), cx.step(id).name.span));
    let verb = if edit_mark(cx, editor) == Some(Mark::Start(editor.1)) { "can edit" } else { "merges into" };
    stale_check_finding(&check, &edit, verb, &action)
        .related(gate.decision.span, format!("this relies on `{}`", check.value))
}
