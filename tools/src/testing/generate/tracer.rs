//! Traces an expression backwards, through selectors, slots and forks, to the replies that determine its value.
//!
//! Most methods here answer the same question for one construct: which constraints on replies make `predicate` hold
//! for the part of this construct's value at `path`? `operators.rs` answers it for operators and functions.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use planc_vm::{Access, Expr, ExprId, Fork, Instruction, Pc, Program, Root, Select, Slot, Spread, Value};

use super::alternatives::Alternatives;
use super::constraint::{ConstraintRef, PathPart, Predicate, ValueSource, prefixed};
use super::flow::{DataFlow, EdgeCondition};

const MAX_DEPTH: usize = 48;
/// The number of expressions that one query may visit.
const FUEL: usize = 4096;

/// The context in which an expression is evaluated.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub pc: Pc,
    /// Inside a filter, this holds the slot and the path of the element being tested.
    pub element: Option<(Slot, &'a [PathPart])>,
    depth: usize,
}

/// A selector, expressed as a path from a slot.
pub(super) struct SlotPath {
    pub slot: Slot,
    pub path: Vec<PathPart>,
    /// Each filter's test, with the length of the prefix of `path` that leads to the tested element.
    filters: Vec<(ExprId, usize)>,
}

impl SlotPath {
    /// Returns each filter's test with the context in which it is evaluated.
    pub fn filters<'a>(&'a self, cx: Context<'a>) -> impl Iterator<Item = (ExprId, Context<'a>)> {
        let in_filter = move |length| Context { element: Some((self.slot, &self.path[..length])), ..cx };
        self.filters.iter().map(move |&(test, length)| (test, in_filter(length)))
    }
}

type Returns = Rc<[(Pc, ExprId)]>;

pub struct Tracer<'a> {
    pub program: &'a Program,
    /// The arguments that are known before the run.
    args: Value,
    flow: OnceCell<DataFlow<'a>>,
    /// Caches the `Return` instructions of each fiber by its entry point.
    returns: RefCell<BTreeMap<Pc, Returns>>,
    fuel: Cell<usize>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program, args: Value) -> Self {
        Self { program, args, flow: OnceCell::new(), returns: RefCell::default(), fuel: Cell::new(0) }
    }

    pub(super) fn flow(&self) -> &DataFlow<'a> {
        self.flow.get_or_init(|| DataFlow::new(self.program))
    }

    /// Refills the fuel for a new query about an instruction.
    pub(super) fn begin_query(&self, pc: Pc) -> Context<'static> {
        self.fuel.set(FUEL);
        Context { pc, element: None, depth: 0 }
    }

    /// Returns the constraints under which control leaves an instruction along an edge with this condition.
    pub fn edge(&self, pc: Pc, condition: EdgeCondition) -> Alternatives {
        match condition {
            EdgeCondition::Always | EdgeCondition::Spawn(None) => Alternatives::unconstrained(),
            EdgeCondition::When(test, truth) => self.expr(test, &[], &Predicate::Truthy(truth), self.begin_query(pc)),
            EdgeCondition::Spawn(Some(list)) => {
                let not_empty = self.expr(list, &[PathPart::Length], &Predicate::Truthy(true), self.begin_query(pc));
                Alternatives::unconstrained().or(not_empty)
            }
            EdgeCondition::Failure => match &self.program.code[pc.index()] {
                Instruction::Fork(_) => Alternatives::impossible(),
                _ => Alternatives::single(ValueSource::Request(pc), &[], &Predicate::Fails),
            },
        }
    }

    pub(super) fn expr(&self, id: ExprId, path: &[PathPart], predicate: &Predicate, cx: Context) -> Alternatives {
        if !self.burn_fuel() || cx.depth > MAX_DEPTH {
            return Alternatives::unconstrained();
        }
        let cx = Context { depth: cx.depth + 1, ..cx };
        let goal = ConstraintRef { path, predicate };
        match &self.program.exprs[id.index()] {
            Expr::Constant(value) if goal.is_satisfied_by(value, &self.program.patterns) => {
                Alternatives::unconstrained()
            }
            Expr::Constant(_) => Alternatives::impossible(),
            Expr::Load(slot) => self.slot(*slot, path, predicate, cx),
            Expr::Select(select) => self.select(select, path, predicate, cx),
            Expr::List(elements) => fixed_list(elements.len(), path, predicate, |index, path| {
                self.expr(elements[index], path, predicate, cx)
            }),
            Expr::Record(fields) => match goal.for_non_list().path {
                [PathPart::Field(name), rest @ ..] => {
                    let field = fields.iter().rfind(|(key, _)| key == name);
                    field.map_or_else(Alternatives::unconstrained, |(_, value)| self.expr(*value, rest, predicate, cx))
                }
                _ => Alternatives::unconstrained(),
            },
            Expr::If(test, then, otherwise) => self.conditional(*test, [*then, *otherwise], path, predicate, cx),
            Expr::Concat(parts) => {
                let in_parts = parts.iter().map(|part| self.expr(*part, path, predicate, cx));
                Alternatives::all_possible(in_parts).or(Alternatives::unconstrained())
            }
            Expr::Coalesce(value, _) => self.expr(*value, path, predicate, cx),
            Expr::Repeat { .. } => Alternatives::unconstrained(),
            Expr::Matches(text, pattern) => self.matches(*text, *pattern, path, predicate, cx),
            Expr::Captures(text, pattern) => self.captures(*text, *pattern, path, predicate, cx),
            Expr::Apply(function, operands) => self.apply(*function, operands, path, predicate, cx),
            Expr::Try(operand) => self.expr(*operand, path, predicate, cx),
        }
    }

    /// Returns whether the query may visit one more expression.
    fn burn_fuel(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    pub(super) fn slot(&self, slot: Slot, path: &[PathPart], predicate: &Predicate, cx: Context) -> Alternatives {
        match slot {
            Slot::INPUT => return Alternatives::single(ValueSource::Input, path, predicate),
            Slot::ARGS => return Alternatives::single(ValueSource::Args, path, predicate),
            _ => {}
        }
        let writes = self.flow().reaching_writes(slot, cx.pc).into_iter();
        let written = writes.map(|pc| self.write(slot, path, predicate, Context { pc, element: None, ..cx }));
        // The predicate may still hold on a route that never writes the slot.
        Alternatives::all_possible(written).or_unconstrained()
    }

    /// Traces the value that the instruction at `cx.pc` writes to a slot.
    fn write(&self, slot: Slot, path: &[PathPart], predicate: &Predicate, cx: Context) -> Alternatives {
        match &self.program.code[cx.pc.index()] {
            Instruction::Set { value, .. } | Instruction::Rows { from: value, .. } => {
                self.expr(*value, path, predicate, cx)
            }
            Instruction::Count { .. } => Alternatives::unconstrained(),
            Instruction::Fork(fork) if fork.into == slot => {
                fixed_list(fork.lanes.len(), path, predicate, |lane, path| self.lane(fork, lane, path, predicate, cx))
            }
            Instruction::Fork(fork) => Alternatives::all_possible(fork.lanes.iter().map(|lane| match lane.spread {
                Spread::Items { list, item, .. } if item == slot => {
                    self.expr(list, &prefixed([PathPart::Every], path), predicate, cx)
                }
                _ => Alternatives::impossible(),
            })),
            _ => {
                let source = ValueSource::Request(cx.pc);
                let by_reply = Alternatives::single(source, path, predicate);
                // A step whose failure is ignored has the value null.
                let accepts_null = matches!(predicate, Predicate::Truthy(false) | Predicate::Equal(Value::Null, true));
                if path.is_empty() && accepts_null {
                    by_reply.or(Alternatives::single(source, &[], &Predicate::Fails))
                } else {
                    by_reply
                }
            }
        }
    }

    /// Traces the value of one lane of a fork to the values that its fibers return.
    fn lane(&self, fork: &Fork, index: usize, path: &[PathPart], predicate: &Predicate, cx: Context) -> Alternatives {
        let lane = &fork.lanes[index];
        let path = match (&lane.spread, path) {
            (Spread::One | Spread::Transparent, _) => path,
            (Spread::Items { list, .. }, [PathPart::Length]) => return self.expr(*list, path, predicate, cx),
            (_, [PathPart::Length]) => return Alternatives::unconstrained(),
            (_, [PathPart::Every | PathPart::Index(_), rest @ ..]) => rest,
            _ => path,
        };
        let find_returns = || self.flow().returns(lane.entry).into();
        let returns = self.returns.borrow_mut().entry(lane.entry).or_insert_with(find_returns).clone();
        let returned = returns.iter().map(|&(pc, value)| self.expr(value, path, predicate, Context { pc, ..cx }));
        Alternatives::all_possible(returned)
    }

    fn select(&self, select: &Select, path: &[PathPart], predicate: &Predicate, cx: Context) -> Alternatives {
        let Some(selected) = slot_path(select, cx) else { return Alternatives::unconstrained() };
        let inside = |rest: &[PathPart], predicate: &Predicate| {
            self.slot(selected.slot, &[&selected.path[..], rest].concat(), predicate, cx)
        };
        let yields_list = select.path.iter().any(|access| matches!(access, Access::Every | Access::Filter(_)));
        let last_every = selected.path.iter().rposition(|part| *part == PathPart::Every);
        let Some(last_every) = last_every.filter(|_| yields_list) else { return inside(path, predicate) };

        let filter_results =
            |truth| selected.filters(cx).map(move |(test, cx)| self.expr(test, &[], &Predicate::Truthy(truth), cx));
        let and_kept = |constraints: Alternatives| {
            constraints.and(filter_results(true).reduce(Alternatives::and).unwrap_or_else(Alternatives::unconstrained))
        };
        match (path, predicate) {
            ([PathPart::Length], _) => {
                let length = self.slot(selected.slot, &[&selected.path[..last_every], path].concat(), predicate, cx);
                if predicate.holds(&0.into(), &self.program.patterns) {
                    filter_results(false).reduce(Alternatives::or).unwrap_or_else(Alternatives::impossible).or(length)
                } else {
                    and_kept(length)
                }
            }
            ([], Predicate::Contains(value, expected)) => {
                and_kept(inside(&[], &Predicate::Equal(value.clone(), *expected)))
            }
            ([], Predicate::Truthy(_) | Predicate::Equal(..)) => Alternatives::unconstrained(),
            ([PathPart::Every | PathPart::Index(_), rest @ ..], _) => and_kept(inside(rest, predicate)),
            _ => and_kept(inside(path, predicate)),
        }
    }

    /// Returns the value of an expression if it depends on no reply. Of a record, it returns the fields that do not.
    pub(super) fn constant(&self, id: ExprId, cx: Context) -> Option<Value> {
        let cx = Context { depth: cx.depth + 1, ..cx };
        if cx.depth > MAX_DEPTH || !self.burn_fuel() {
            return None;
        }
        let slot_value = |slot: Slot| match (slot, &self.flow().reaching_writes(slot, cx.pc)[..]) {
            (Slot::ARGS, _) => Some(self.args.clone()),
            (_, &[pc]) => match self.program.code[pc.index()] {
                Instruction::Set { value, .. } => self.constant(value, Context { pc, ..cx }),
                _ => None,
            },
            _ => None,
        };
        match &self.program.exprs[id.index()] {
            Expr::Constant(value) => Some(value.clone()),
            Expr::Load(slot) => slot_value(*slot),
            Expr::Record(fields) => {
                let known = fields.iter().filter_map(|(name, value)| Some((name.clone(), self.constant(*value, cx)?)));
                Some(Value::record(known)).filter(|record| record.as_record().is_some_and(|known| !known.is_empty()))
            }
            Expr::Select(Select { root: Root::Slot(slot) | Root::Field(_, Some(slot)), path, .. }) => {
                path.iter().try_fold(slot_value(*slot)?, |value, access| match access {
                    Access::Field(name) | Access::Spread(name) => value.field(name).cloned(),
                    _ => None,
                })
            }
            _ => None,
        }
    }
}

/// Traces a list of known length. `element` traces the element at an index, given the path inside that element.
fn fixed_list(
    length: usize,
    path: &[PathPart],
    predicate: &Predicate,
    element: impl Fn(usize, &[PathPart]) -> Alternatives,
) -> Alternatives {
    let every = |path| Alternatives::all_possible((0..length.min(FUEL)).map(|index| element(index, path)));
    match (path, predicate) {
        ([PathPart::Index(index), rest @ ..], _) if (*index as usize) < length => element(*index as usize, rest),
        ([PathPart::Index(_) | PathPart::Length, ..], _) | ([], Predicate::Truthy(_) | Predicate::Equal(..)) => {
            Alternatives::unconstrained()
        }
        ([PathPart::Every, rest @ ..], _) => every(rest),
        _ => every(path),
    }
}

/// Returns `None` for a selector that starts at a filter's element when `cx` is not inside a filter.
pub(super) fn slot_path(select: &Select, cx: Context) -> Option<SlotPath> {
    let (slot, mut path) = match &select.root {
        Root::Slot(slot) | Root::Field(_, Some(slot @ (Slot::ARGS | Slot::INPUT))) => (*slot, Vec::new()),
        Root::Computed(_) => return None,
        Root::Field(name, _) => {
            let (slot, element) = cx.element?;
            (slot, [element, &[PathPart::Field(name.clone())]].concat())
        }
    };
    let mut filters = Vec::new();
    for access in &select.path {
        path.push(match access {
            Access::Field(name) | Access::Spread(name) => PathPart::Field(name.clone()),
            Access::Index(index) => PathPart::Index(*index),
            Access::FromEnd(_) | Access::Every | Access::Filter(_) => PathPart::Every,
        });
        if let Access::Filter(test) = access {
            filters.push((*test, path.len()));
        }
    }
    Some(SlotPath { slot, path, filters })
}
