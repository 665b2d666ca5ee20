//! Maps the history of a run onto the steps of the plan's diagram.

use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::display::diagram::Route;
use planc_compiler::ir::{Plan, StepId};
use planc_vm::{self as vm, Action, Address, Note, Notice, Part, Status};

use crate::reports::run_report::RunReport;

/// Maps each step of the program to a step of the diagram, with a flag that says whether the two are the same step. A
/// step of a used plan is not drawn, so it maps to the step that encloses it.
pub struct DiagramSteps(Vec<Option<(StepId, bool)>>);

impl DiagramSteps {
    pub fn new(plan: &Plan, program: &vm::Program) -> Self {
        // A block and its unnamed copies can have the same position. The outer step then comes first in both lists.
        let mut by_place = BTreeMap::<_, Vec<StepId>>::new();
        for (id, step) in plan.all() {
            by_place.entry(step.name.span.start).or_default().push(id);
        }
        let mut diagram_steps: Vec<Option<(StepId, bool)>> = vec![None];
        for step in program.steps.iter().skip(1) {
            let enclosing = step.parent.and_then(|parent| diagram_steps[parent.index()]).map(|(id, _)| id);
            let own = by_place.get(&step.span.start).into_iter().flatten().find(|&&id| plan[id].parent == enclosing);
            diagram_steps.push(own.map(|&id| (id, true)).or(enclosing.map(|id| (id, false))));
        }
        Self(diagram_steps)
    }

    pub fn enclosing(&self, step: vm::StepId) -> Option<StepId> {
        self.0[step.index()].map(|(id, _)| id)
    }

    fn exact(&self, step: vm::StepId) -> Option<StepId> {
        self.0[step.index()].filter(|(_, exact)| *exact).map(|(id, _)| id)
    }
}

/// `ended_at` is the step at which the run failed, was blocked or waits.
pub fn route(report: &RunReport<'_>, plan: &Plan, diagram_steps: &DiagramSteps, ended_at: Option<StepId>) -> Route {
    let (history, end) = (report.history, report.replay.end.as_ref());
    let ended = end.is_some_and(|end| end.status == Status::Done && end.cause.is_none());
    let mut builder = RouteBuilder { plan, route: Route { ended, ..Route::default() }, took_edge: false };
    // A step that its `if` skips may still have read facts about the host for that condition.
    let entries = history.entries.iter().enumerate();
    let mut entries = entries.filter(|(_, entry)| !matches!(entry.request.action, Action::Facts { .. })).peekable();
    for (_, started, notice) in &history.notices {
        while let Some((_, entry)) = entries.next_if(|(index, _)| index < started) {
            builder.enter(diagram_steps.enclosing(entry.request.step));
        }
        if let Some(step) =
            diagram_steps.exact(notice.step).filter(|_| !is_item_failure(notice, &report.replay.program))
        {
            builder.note(step, &notice.note);
        }
    }
    for (_, entry) in entries {
        builder.enter(diagram_steps.enclosing(entry.request.step));
    }
    // A `stop` step makes no request and has no value, so only the end of the run shows that it ran.
    let stopped_at = end.and_then(|end| end.cause.as_ref()).map(|cause| cause.span.start);
    builder.enter(plan.all().find(|(_, step)| Some(step.name.span.start) == stopped_at).map(|(id, _)| id));
    builder.enter(ended_at);
    let started = started_visits(report, diagram_steps);
    for (step, visits) in &mut builder.route.visits {
        *visits = (*visits).max(started.get(step).map_or(1, |addresses| addresses.len() as u64));
    }
    builder.route
}

/// Returns whether a block reports the failure of one of its items, such as a merge conflict. That is not a visit.
fn is_item_failure(notice: &Notice, program: &vm::Program) -> bool {
    notice.note == Note::FailureIgnored
        && matches!(notice.address.without_tries().parts().last(), Some(Part::Item(_)))
        && notice.address.last_name().as_deref() == Some(&*program.steps[notice.step.index()].name)
}

/// Returns the visits in which each call, command and question began. A visit that fails ends without a notice.
fn started_visits(report: &RunReport<'_>, diagram_steps: &DiagramSteps) -> BTreeMap<StepId, BTreeSet<Address>> {
    let mut visits = BTreeMap::<_, BTreeSet<_>>::new();
    for request in report.history.entries.iter().map(|entry| &entry.request) {
        if let Some(step) = diagram_steps.exact(request.step).filter(|_| request.action.operation().is_none()) {
            let visit = request.address.first_attempt().strip_last(|part| matches!(part, Part::Copy(_)));
            visits.entry(step).or_default().insert(visit);
        }
    }
    visits
}

struct RouteBuilder<'a> {
    plan: &'a Plan,
    route: Route,
    /// Whether an edge has been taken since the last top-level step began.
    took_edge: bool,
}

impl RouteBuilder<'_> {
    fn ancestry(&self, step: Option<StepId>) -> Vec<StepId> {
        std::iter::successors(step, |&id| self.plan[id].parent).collect()
    }

    /// Records that a step has started. It has 0 visits until it ends, and is shown with one visit if it never does.
    fn enter(&mut self, step: Option<StepId>) {
        let ancestry = self.ancestry(step);
        self.visit_top_level(ancestry.last().copied());
        for id in ancestry {
            self.route.visits.entry(id).or_insert(0);
        }
    }

    fn visit_top_level(&mut self, top: Option<StepId>) {
        if top.is_some() && (std::mem::take(&mut self.took_edge) || self.route.top_level.last() != top.as_ref()) {
            self.route.top_level.extend(top);
        }
    }

    fn note(&mut self, step: StepId, note: &Note) {
        match note {
            Note::Route { .. } => self.took_edge = true,
            Note::Guard { held: false } => self.visit_top_level(self.ancestry(Some(step)).last().copied()),
            Note::LoopExited if self.plan[step].kind.steps().is_empty() => self.count_visit(step),
            Note::StepFinished | Note::BlockFinished | Note::FailureIgnored => self.count_visit(step),
            _ => {}
        }
    }

    fn count_visit(&mut self, step: StepId) {
        self.enter(Some(step));
        *self.route.visits.entry(step).or_default() += 1;
    }
}
