//! Determines which commands and questions have an outcome that the plan looks at.
//!
//! Each read is a demand for a part of a step's value. A worklist passes the demands backwards, through the values of
//! blocks, through `item`, the loops of templates and `value` steps, until they reach the commands and questions that
//! they are about. A demand does not leave its plan, so a used plan behaves the same wherever it is used.
//!
//! The reads of a `value` step are made only once something uses that step, and count as made at that time.

use std::collections::{BTreeSet, VecDeque};

use planc_vm::CommandField;

use super::flow::Flow;
use super::look_times::{LookTimes, Reader};
use super::reads::{Content, Form, Moment, Purpose, Read, Site, latest_readers};
use super::scope::{Point, Resolution, Scopes};
use super::targets::References;
use crate::ir::{
    Access, Data, END, Expr, ExprKind, Function, ItemSource, Join, LatestReader, Operator, Plan, Spanned, StepId,
    StepKind,
};

/// The longest path that is followed. A `value` that reads itself in a loop would otherwise lengthen it forever.
const MAX_PATH: usize = 32;

/// The number of demands that may be passed on, for each step and read of the plan. It keeps the analysis linear.
/// Beyond it an outcome counts as not looked at, so that a command must pass.
const WORK_PER_READ: usize = 64;

/// The fields of a command's value that show whether it passed.
const OUTCOME_FIELDS: [CommandField; 3] = [CommandField::Pass, CommandField::ExitCode, CommandField::Output];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Field(&'a str),
    Index(usize),
    FromEnd(usize),
    AnyElement,
    /// This ends a path whose value is the subject of a text test.
    Text,
}

/// Whether a plan looks at the outcome of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Examined {
    Never,
    /// It can act as if the command had passed before it looks.
    TooLate,
    InTime,
}

enum Look {
    /// The read with this index.
    Read(usize),
    Latest(LatestReader),
}

/// Returns, for each step, whether it is a command, a question or a used plan whose outcome the plan looks at.
pub(super) fn examined_steps<'a>(
    plan: &'a Plan,
    scopes: &Scopes<'a>,
    sites: &[Site<'a>],
    reads: &[Read<'a>],
    references: &References<'a>,
    flow: &Flow<'a>,
) -> Vec<Examined> {
    let is_examinable = |kind: &StepKind| matches!(kind, StepKind::Command(_) | StepKind::Ask(_) | StepKind::Use(_));
    if !plan.steps.iter().any(|step| is_examinable(&step.kind)) {
        return vec![Examined::Never; plan.steps.len()];
    }
    let tests = latest_readers(plan, sites).filter(|(_, reader)| matches!(reader, LatestReader::TextTest));
    let tested = tests.flat_map(|(moment, _)| flow.latest(moment).steps);
    let is_routed = plan.graph.is_some() || !references.jumps.is_empty();
    let mut search = Search {
        plan,
        scopes,
        reads,
        references,
        times: LookTimes::new(plan, sites, reads, tested, is_routed),
        now: 0,
        reader: None,
        held_reads: vec![Vec::new(); plan.steps.len()],
        is_used: vec![false; plan.steps.len()],
        due_reads: Vec::new(),
        examined: vec![Examined::Never; plan.steps.len()],
        pending: VecDeque::new(),
        seen: BTreeSet::new(),
        work_left: WORK_PER_READ * (plan.steps.len() + reads.len()),
    };
    search.run(sites, flow);
    search.examined
}

struct Search<'s, 'a> {
    plan: &'a Plan,
    scopes: &'s Scopes<'a>,
    reads: &'s [Read<'a>],
    references: &'s References<'a>,
    times: LookTimes,
    /// The time of the read whose demands are being passed on. It never decreases.
    now: usize,
    /// The step that is making a read, if it does so as it starts.
    reader: Option<Reader>,
    /// For each `value` step that nothing has used yet, the indices of its reads.
    held_reads: Vec<Vec<usize>>,
    is_used: Vec<bool>,
    due_reads: Vec<usize>,
    examined: Vec<Examined>,
    /// The demands on steps whose values are made of other values.
    pending: VecDeque<(StepId, Vec<Part<'a>>)>,
    seen: BTreeSet<(StepId, Vec<Part<'a>>)>,
    work_left: usize,
}

impl<'a> Search<'_, 'a> {
    fn run(&mut self, sites: &[Site<'a>], flow: &Flow<'a>) {
        let mut looks = Vec::new();
        for (index, read) in self.reads.iter().enumerate() {
            let value_step = read.moment.step().filter(|&id| matches!(self.plan[id].kind, StepKind::Value(_)));
            match (sites[read.site].content, value_step) {
                // An assertion must not change what the plan does, as it would if it let a command fail.
                (Content::Expr(_, Purpose::Assertion), _) => {}
                (Content::Expr(_, Purpose::Choice) | Content::Test(..), _) | (_, None) => {
                    looks.push((read.moment, Look::Read(index)));
                }
                (_, Some(id)) => self.held_reads[id.index()].push(index),
            }
        }
        looks.extend(latest_readers(self.plan, sites).map(|(moment, reader)| (moment, Look::Latest(reader))));
        looks.sort_by_key(|&(moment, _)| self.times.of(moment));
        for (moment, look) in looks {
            self.now = self.times.of(moment);
            match look {
                Look::Read(index) => self.due_reads.push(index),
                Look::Latest(reader) => self.read_latest(reader, || flow.latest(moment).steps),
            }
            self.drain(sites);
        }
    }

    fn read_latest(&mut self, reader: LatestReader, latest: impl FnOnce() -> Vec<StepId>) {
        let (steps, path): (_, &[_]) = match reader {
            LatestReader::TextTest => (latest(), &[Part::Text]),
            LatestReader::ContinuedSession => (latest(), &[]),
            LatestReader::Result => {
                latest().into_iter().for_each(|id| self.mark_used(id));
                (final_steps(self.plan), &[])
            }
            LatestReader::Approval | LatestReader::Question => return,
        };
        for id in steps {
            self.mark_used(id);
            self.step(id, path);
        }
    }

    fn drain(&mut self, sites: &[Site<'a>]) {
        while let Some(index) = self.due_reads.pop() {
            let read = &self.reads[index];
            if let Some(
                Resolution::Step(id) | Resolution::Previous(id) | Resolution::Found(id) | Resolution::Deps(id),
            ) = read.resolution.filter(|_| !matches!(read.form, Form::StepName(_)))
            {
                self.mark_used(id);
            }
            let end = matches!(read.form, Form::Tested).then_some(Part::Text);
            self.reader = reader_of(self.plan, &sites[read.site]);
            self.read(read, read.path, end.as_slice());
            self.reader = None;
        }
        while let Some((id, path)) = self.pending.pop_front().filter(|_| self.work_left > 0) {
            self.pass_on(id, &path);
        }
    }

    /// Makes the reads due that a step's value may come from.
    fn mark_used(&mut self, id: StepId) {
        let mut steps = vec![id];
        while let Some(id) = steps.pop() {
            if !std::mem::replace(&mut self.is_used[id.index()], true) {
                self.due_reads.append(&mut self.held_reads[id.index()]);
                steps.extend(self.plan[id].kind.steps());
            }
        }
    }

    /// Demands `rest` of the value that a read reaches after `accesses`.
    fn read(&mut self, read: &Read<'a>, accesses: &'a [Spanned<Access>], rest: &[Part<'a>]) {
        if matches!(read.form, Form::StepName(_)) {
            return;
        }
        let path = joined(accesses, rest);
        if let Form::Filter { read: outer, access } = read.form {
            let outer = &self.reads[outer];
            self.read(outer, &outer.path[..=access], &[&[Part::Field(&read.name.value)], &path[..]].concat());
        }
        match read.base {
            Some(base) => self.expr(base, read.point(), &path),
            None => self.name(read.resolution, &path),
        }
    }

    fn name(&mut self, resolution: Option<Resolution>, path: &[Part<'a>]) {
        let plan = self.plan;
        match resolution {
            Some(Resolution::Step(id) | Resolution::Previous(id) | Resolution::Found(id) | Resolution::Deps(id)) => {
                self.step(id, path)
            }
            Some(Resolution::Item(block)) => {
                if let Some(ItemSource::List(list)) = plan[block].kind.as_each().map(|each| &each.over) {
                    self.expr(list, Point::Before(block), &[&[Part::AnyElement], path].concat());
                }
            }
            Some(Resolution::Element(id)) => {
                let found = &self.scopes.templates[id];
                self.expr(found.list, found.point, &[&[Part::AnyElement], path].concat());
            }
            Some(
                Resolution::Position(_)
                | Resolution::Input
                | Resolution::Args
                | Resolution::Iteration(_)
                | Resolution::Diff,
            )
            | Some(Resolution::ItemIndex(_) | Resolution::Fact(_) | Resolution::RunDir | Resolution::PlanDir)
            | Some(Resolution::Run | Resolution::Output | Resolution::Computed)
            | None => {}
        }
    }

    fn step(&mut self, id: StepId, path: &[Part<'a>]) {
        let looks = match (&self.plan[id].kind, path.first()) {
            (StepKind::Command(_), Some(Part::Field(name))) => OUTCOME_FIELDS.iter().any(|field| field.name() == *name),
            (StepKind::Command(_), first) => first == Some(&Part::Text),
            (StepKind::Ask(_) | StepKind::Use(_), first) => !matches!(first, Some(Part::Field("fields" | "timed_out"))),
            (kind, _) => {
                let has_parts = matches!(kind, StepKind::Value(_)) || !kind.steps().is_empty();
                if has_parts && path.len() <= MAX_PATH && self.seen.insert((id, path.to_vec())) {
                    self.pending.push_back((id, path.to_vec()));
                }
                false
            }
        };
        if looks {
            let is_late = matches!(self.plan[id].kind, StepKind::Command(_))
                && (!self.times.is_in_time(id, self.now)
                    || self.reader.is_some_and(|reader| self.times.can_act_before(self.plan, id, reader)));
            let examined = &mut self.examined[id.index()];
            *examined = if is_late { Examined::TooLate } else { Examined::InTime }.max(*examined);
        }
    }

    /// Passes a demand on to the values that a step's value is made of.
    fn pass_on(&mut self, id: StepId, path: &[Part<'a>]) {
        let Self { plan, references, .. } = *self;
        let last = |steps: &[StepId]| plan.last_with_value(steps);
        let kind = &plan[id].kind;
        self.work_left = self.work_left.saturating_sub(1);
        match kind {
            StepKind::Value(data) => self.data(data, Point::Before(id), path),
            StepKind::Loop(_) | StepKind::Sequence(_) => self.steps(last(kind.steps()).as_slice(), path),
            StepKind::Conditional(_) => {
                if let Some(branches) = references.branches.get(&id) {
                    self.steps(last(&branches.on_match).as_slice(), path);
                    self.steps(last(&branches.on_no_match).as_slice(), path);
                }
            }
            StepKind::Parallel(block) if block.fan.join == Join::List => {
                self.steps(selected(&block.members, path), in_element(path));
            }
            StepKind::Each(each) => self.steps(last(&each.body).as_slice(), in_element(path)),
            StepKind::UntilQuiet(block) => self.steps(&block.members, in_element(path)),
            StepKind::Parallel(_) | StepKind::Hole(_) => self.steps(kind.steps(), path),
            StepKind::Call(_)
            | StepKind::Command(_)
            | StepKind::Ask(_)
            | StepKind::Pick(_)
            | StepKind::Use(_)
            | StepKind::Break(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Stop(_) => {}
        }
    }

    fn steps(&mut self, steps: &[StepId], path: &[Part<'a>]) {
        self.work_left = self.work_left.saturating_sub(steps.len());
        steps.iter().for_each(|&id| self.step(id, path));
    }

    fn data(&mut self, data: &'a Data, point: Point, path: &[Part<'a>]) {
        self.work_left = self.work_left.saturating_sub(1);
        match (data, path) {
            (Data::Expr(expr), _) => self.expr(expr, point, path),
            (Data::List(items), _) => {
                selected(items, path).iter().for_each(|item| self.data(item, point, in_element(path)));
            }
            (Data::Record(fields), [Part::Field(wanted), rest @ ..]) => {
                if let Some((_, field)) = fields.iter().rfind(|(name, _)| *name.value == **wanted) {
                    self.data(field, point, rest);
                }
            }
            (Data::Record(fields), _) => fields.iter().for_each(|(_, field)| self.data(field, point, path)),
            (Data::Template(_), _) => {}
        }
    }

    /// Passes a demand on to the operands that an expression's value is taken from. Other expressions compute a new
    /// value.
    fn expr(&mut self, expr: &'a Expr, point: Point, path: &[Part<'a>]) {
        let in_any = |rest: &[Part<'a>]| [&[Part::AnyElement], rest].concat();
        match &expr.kind {
            ExprKind::Select(selector) | ExprKind::Path(_, selector) => {
                let is_many = |access: &Spanned<Access>| matches!(access.value, Access::Every | Access::Filter(_));
                let rest = if selector.path.iter().any(is_many) { in_element(path) } else { path };
                let path = joined(&selector.path, rest);
                match &expr.kind {
                    _ if path.len() > MAX_PATH => {}
                    ExprKind::Path(base, _) => self.expr(base, point, &path),
                    _ => self.name(self.scopes.resolve_name(&selector.root, point), &path),
                }
            }
            ExprKind::Binary(Operator::Default, ..) => self.operands(expr, point, path),
            // An index into a computed list does not tell which element of an operand is read.
            ExprKind::Binary(Operator::Add, ..) | ExprKind::Apply(Function::Unique, _) if in_element(path) != path => {
                self.operands(expr, point, &in_any(in_element(path)));
            }
            ExprKind::Apply(Function::Chunk, _) => self.operands(expr, point, &in_any(in_element(in_element(path)))),
            _ => {}
        }
    }

    fn operands(&mut self, expr: &'a Expr, point: Point, path: &[Part<'a>]) {
        if let Some(left) = self.work_left.checked_sub(1) {
            self.work_left = left;
            expr.operands().for_each(|operand| self.expr(operand, point, path));
        }
    }
}

fn reader_of(plan: &Plan, site: &Site<'_>) -> Option<Reader> {
    let Moment::Start(step) = site.moment else { return None };
    let acts =
        matches!(plan[step].kind, StepKind::Call(_) | StepKind::Command(_) | StepKind::Ask(_) | StepKind::Write(_));
    let only_reports = acts && matches!(site.content, Content::Expr(_, purpose) if purpose != Purpose::Choice);
    Some(Reader { step, only_reports })
}

/// Returns the top-level steps that no other can follow. An earlier step may give the plan's result too, but only on
/// the routes where the later ones do not run.
fn final_steps(plan: &Plan) -> Vec<StepId> {
    if plan.graph.is_none() {
        return Vec::from_iter(plan.last_with_value(&plan.body));
    }
    let onward = plan.edges().iter().filter(|edge| *edge.to.value != *END);
    let followed: BTreeSet<_> = onward.map(|edge| &edge.from.value).collect();
    plan.body.iter().copied().filter(|&id| !followed.contains(&plan[id].name.value)).collect()
}

fn joined<'a>(accesses: &'a [Spanned<Access>], rest: &[Part<'a>]) -> Vec<Part<'a>> {
    let parts = accesses.iter().map(|access| match &access.value {
        Access::Field(name) => Part::Field(name),
        Access::Index(index) => Part::Index(*index as usize),
        Access::FromEnd(position) => Part::FromEnd(*position as usize),
        Access::Every | Access::Filter(_) => Part::AnyElement,
    });
    parts.chain(rest.iter().copied()).collect()
}

/// Returns the elements of a fixed list that a path leads into.
fn selected<'l, T>(list: &'l [T], path: &[Part<'_>]) -> &'l [T] {
    match path.first() {
        Some(&Part::Index(index)) => list.get(index..=index).unwrap_or_default(),
        Some(&Part::FromEnd(position)) => list.len().checked_sub(position).map_or(&[], |index| &list[index..=index]),
        _ => list,
    }
}

/// Returns what a demand on a list asks of its elements.
fn in_element<'p, 'a>(path: &'p [Part<'a>]) -> &'p [Part<'a>] {
    match path {
        [Part::Index(_) | Part::FromEnd(_) | Part::AnyElement, rest @ ..] => rest,
        _ => path,
    }
}
