//! Keeps a term for each slot of a run in progress whose value depends on an outcome, the input or an argument.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use planc_vm::{
    Access, Expr, ExprId, Fields, Fork, Frame, Function, Instruction, Operand, Pc, Program, Root, Select, Slot, Spread,
    Text, Value,
};

use super::flow::after;
use super::scenario::Source;
use super::solver::{Domain, Node, Solver, TermId};
use crate::mock::Start;

#[derive(Default)]
pub struct Fiber {
    parent: Option<usize>,
    /// The fiber's position among the children of its fork.
    position: usize,
    /// The fiber's index in each enclosing lane of copies or items, from the outermost.
    pub indexes: Rc<[u64]>,
    /// `None` marks a slot that the fiber has written with a constant, which hides the term of an ancestor.
    slots: BTreeMap<Slot, Option<TermId>>,
    pub fork: Option<OpenFork>,
}

/// A fork that a fiber waits at.
pub struct OpenFork {
    pub pc: Pc,
    /// The number of children of each lane, and its list if it has one.
    pub lanes: Vec<(u64, Option<TermId>)>,
    /// The children that each child waits for.
    pub order: Vec<Vec<usize>>,
    pub results: BTreeMap<usize, TermId>,
    /// How many more children may fail without making the fork fail.
    pub spare: u64,
}

pub struct Shadow<'a> {
    pub program: &'a Program,
    pub solver: Solver<'a>,
    pub fibers: BTreeMap<usize, Fiber>,
    start: &'a Start,
    /// The arguments that must stay as they are. If there are any, even none, so must the input.
    given: Option<&'a Fields>,
    schemas: BTreeMap<&'a str, &'a Value>,
    /// The variables that are not outcomes.
    inputs: BTreeMap<Source, TermId>,
    /// The slots that the current instruction reads, with their terms.
    reads: Vec<(Slot, TermId)>,
    /// The terms of the current instruction whose evaluation can fail.
    pub operations: Vec<TermId>,
}

/// The slots that an expression reads.
#[derive(Default)]
struct Reads {
    slots: BTreeSet<Slot>,
    /// The arguments that are read by name. The slot of the arguments is in `slots` only if it is read as a whole.
    arguments: BTreeSet<Text>,
    /// Expressions share their operands, so each is visited only once.
    visited: BTreeSet<ExprId>,
}

impl Reads {
    fn add(&mut self, program: &Program, id: ExprId) {
        if !self.visited.insert(id) {
            return;
        }
        let expr = &program.exprs[id.index()];
        let mut argument = None;
        if let Expr::Select(Select { root: Root::Slot(Slot::ARGS) | Root::Field(_, Some(Slot::ARGS)), path, .. }) = expr
            && let [Access::Field(name) | Access::Spread(name), ..] = &path[..]
        {
            argument = Some(name);
        }
        self.arguments.extend(argument.cloned());
        expr.for_each_operand(|operand| match operand {
            Operand::Expr(operand) => self.add(program, operand),
            Operand::Read(slot) if argument.is_none() => self.slots.extend([slot]),
            _ => {}
        });
    }
}

impl<'a> Shadow<'a> {
    pub fn new(program: &'a Program, solver: Solver<'a>, start: &'a Start, given: Option<&'a Fields>) -> Self {
        let schemas = program.args.iter().map(|argument| (&*argument.name, &argument.schema)).collect();
        let (fibers, inputs) = (BTreeMap::new(), BTreeMap::new());
        Self { program, solver, fibers, start, given, schemas, inputs, reads: Vec::new(), operations: Vec::new() }
    }

    pub fn fiber(&mut self, number: usize) -> &mut Fiber {
        self.fibers.entry(number).or_default()
    }

    /// Returns a fiber's parent and its position there, which all the tries of an item share.
    pub fn place(&self, number: usize) -> (Option<usize>, usize) {
        self.fibers.get(&number).map_or((None, 0), |fiber| (fiber.parent, fiber.position))
    }

    /// Returns a fiber's number, followed by those of its ancestors.
    pub fn lineage(&self, number: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(number), |number| self.fibers.get(number)?.parent)
    }

    /// Catches up with what the machine has done for a fiber since its last instruction.
    pub fn enter(&mut self, frame: &Frame) {
        self.reads.clear();
        self.operations.clear();
        if !self.fibers.contains_key(&frame.fiber()) {
            let fiber = frame.parent().map(|(parent, position)| self.new_child(parent, position));
            self.fibers.insert(frame.fiber(), fiber.unwrap_or_default());
        } else if let Some(open) = self.fiber(frame.fiber()).fork.take().filter(|open| frame.pc() == after(open.pc))
            && let Instruction::Fork(fork) = &self.program.code[open.pc.index()]
        {
            let value = frame.slot(fork.into).and_then(|value| self.joined(fork, &open, value));
            self.store(frame.fiber(), fork.into, value);
        }
    }

    fn new_child(&mut self, parent: usize, position: usize) -> Fiber {
        let outer = self.fibers.entry(parent).or_default();
        let mut child = Fiber { parent: Some(parent), position, indexes: outer.indexes.clone(), ..Fiber::default() };
        // A `finally` has a position beyond those of any fork.
        let Some(open) = outer.fork.as_mut().filter(|_| position != usize::MAX) else { return child };
        let Instruction::Fork(fork) = &self.program.code[open.pc.index()] else { return child };
        open.results.remove(&position);
        let (mut lane, mut index) = (0, position as u64);
        while lane + 1 < open.lanes.len() && index >= open.lanes[lane].0 {
            index -= open.lanes[lane].0;
            lane += 1;
        }
        if let Spread::Copies { .. } | Spread::Items { .. } = fork.lanes[lane].spread {
            child.indexes = outer.indexes.iter().copied().chain([index]).collect();
        }
        let terms = &mut self.solver.terms;
        if let (Spread::Items { item, .. }, Some(list)) = (&fork.lanes[lane].spread, open.lanes[lane].1) {
            child.slots.insert(*item, Some(terms.add(Node::Item { list, index: index as usize })));
        }
        if let Some((order, after)) = fork.items.order.zip(open.order.get(position)) {
            let members = after.iter().map(|other| open.results.get(other).copied()).collect::<Option<_>>();
            child.slots.insert(order.deps, members.map(|members| terms.add(Node::List { members, source: None })));
        }
        child
    }

    /// Returns the term for the value of a fork. `value` supplies what the failed children have contributed.
    fn joined(&mut self, fork: &Fork, open: &OpenFork, value: &Value) -> Option<TermId> {
        let terms = &mut self.solver.terms;
        let mut position = 0;
        let mut lanes = Vec::new();
        for ((lane, &(_, source)), value) in fork.lanes.iter().zip(&open.lanes).zip(value.as_list()?) {
            let is_single = matches!(lane.spread, Spread::One | Spread::Transparent);
            let values = if is_single { std::slice::from_ref(value) } else { value.as_list()? };
            let member = |(value, position): (&Value, usize)| {
                let result = open.results.get(&position).copied().filter(|_| !value.is_null());
                result.unwrap_or_else(|| terms.constant(value.clone()))
            };
            let members: Box<[TermId]> = values.iter().zip(position..).map(member).collect();
            position += members.len();
            lanes.push(if is_single { members[0] } else { terms.add(Node::List { members, source }) });
        }
        Some(terms.add(Node::List { members: lanes.into(), source: None }))
    }

    /// Passes the value of a child to its fork.
    pub fn returned(&mut self, number: usize, value: TermId) {
        let Fiber { parent: Some(parent), position, .. } = *self.fiber(number) else { return };
        if let Some(open) = &mut self.fiber(parent).fork {
            open.results.insert(position, value);
        }
    }

    pub fn store(&mut self, number: usize, slot: Slot, term: Option<TermId>) {
        let term = term.filter(|term| !self.solver.terms.is_constant(*term));
        self.fiber(number).slots.insert(slot, term);
    }

    /// Returns the term in a slot, unless the slot is constant or unset. [`Self::refresh`] will update that slot.
    pub fn read(&mut self, number: usize, slot: Slot) -> Option<TermId> {
        let written = self.lineage(number).find_map(|number| self.fibers.get(&number)?.slots.get(&slot).copied());
        let term = match written {
            None if slot == Slot::INPUT && self.given.is_none() => {
                self.input(Source::Input, Domain::Text(self.start.input.clone()))
            }
            term => term.flatten()?,
        };
        self.reads.push((slot, term));
        Some(term)
    }

    /// Returns the variable for something that all who read it share.
    pub fn input(&mut self, source: Source, domain: Domain) -> TermId {
        *self.inputs.entry(source.clone()).or_insert_with(|| self.solver.add_variable(source, domain).0)
    }

    /// Returns a record of the arguments that are read. Each is a variable of its own, so that a change to one leaves
    /// the terms over the others alone.
    fn arguments(&mut self, Reads { slots, arguments, .. }: &Reads) -> TermId {
        let mut names = arguments.clone();
        if slots.contains(&Slot::ARGS) {
            let read = self
                .inputs
                .keys()
                .filter_map(|source| if let Source::Argument(name) = source { Some(name) } else { None });
            names.extend(self.start.args.as_record().into_iter().flat_map(Fields::keys).chain(read).cloned());
        }
        let mut fields = BTreeMap::new();
        for name in names {
            let (schema, default) = (self.schemas.get(&*name).copied().cloned(), self.start.args.field(&name).cloned());
            let term = match self.given.and_then(|given| given.get(&name)) {
                Some(value) => self.solver.terms.constant(value.clone()),
                None if schema.is_none() && !self.schemas.is_empty() => continue,
                None => {
                    self.input(Source::Argument(name.clone()), Domain::Argument { name: name.clone(), schema, default })
                }
            };
            fields.insert(name, term);
        }
        let record = self.solver.terms.add(Node::Record(fields));
        self.reads.push((Slot::ARGS, record));
        record
    }

    /// Returns the term for an expression. `extra` has slots that only a child will have.
    pub fn term(&mut self, frame: &Frame, id: ExprId, extra: &[(Slot, TermId)]) -> TermId {
        if let Some(part) = extra.is_empty().then(|| self.existing_term(frame.fiber(), id)).flatten() {
            return part;
        }
        let node = match &self.program.exprs[id.index()] {
            Expr::Constant(value) => return self.solver.terms.constant(value.clone()),
            Expr::List(members) => Node::List {
                members: members.iter().map(|member| self.term(frame, *member, extra)).collect(),
                source: None,
            },
            Expr::Record(fields) => Node::Record(
                fields.iter().map(|(name, value)| (name.clone(), self.term(frame, *value, extra))).collect(),
            ),
            _ => Node::Expr(id, self.bindings(frame, id, extra).into_iter().collect()),
        };
        let is_operation = matches!(node, Node::Expr(..));
        let term = self.solver.terms.add(node);
        self.operations.extend((is_operation && !self.solver.terms.is_constant(term)).then_some(term));
        term
    }

    fn bindings(&mut self, frame: &Frame, id: ExprId, extra: &[(Slot, TermId)]) -> BTreeMap<Slot, TermId> {
        let mut reads = Reads::default();
        reads.add(self.program, id);
        let mut bindings = BTreeMap::from_iter(extra.iter().copied());
        if reads.slots.contains(&Slot::ARGS) || !reads.arguments.is_empty() {
            bindings.insert(Slot::ARGS, self.arguments(&reads));
        }
        for slot in reads.slots {
            if !bindings.contains_key(&slot) {
                let term = self.read(frame.fiber(), slot);
                let term = term.or_else(|| Some(self.solver.terms.constant(frame.slot(slot)?.clone())));
                bindings.extend(term.map(|term| (slot, term)));
            }
        }
        bindings
    }

    /// Returns the term of a slot, or a member of it, if the expression does no more than copy that. The value of one
    /// member of a parallel then depends on no other.
    fn existing_term(&mut self, number: usize, id: ExprId) -> Option<TermId> {
        let exprs = &self.program.exprs;
        let (whole, key) = match &exprs[id.index()] {
            Expr::Load(slot) => return self.read(number, *slot),
            Expr::Apply(Function::Get, operands) => (*operands.first()?, &exprs[operands.get(1)?.index()]),
            _ => return None,
        };
        let whole = self.existing_term(number, whole)?;
        match (self.solver.terms.node(whole), key) {
            (Node::List { members, .. }, Expr::Constant(index)) => members.get(index.as_u64()? as usize).copied(),
            (Node::Record(fields), Expr::Constant(name)) => fields.get(name.as_text()?).copied(),
            _ => None,
        }
    }

    /// Gives the slots that the current instruction reads the present values of their terms.
    pub fn refresh(&self, frame: &mut Frame) {
        let mut arguments = None::<Fields>;
        for (slot, value) in self.reads.iter().filter_map(|&(slot, term)| Some((slot, self.solver.terms.value(term)?)))
        {
            match value.as_record().filter(|_| slot == Slot::ARGS) {
                Some(fields) => arguments.get_or_insert_default().extend(fields.clone()),
                None => frame.set_slot(slot, value.clone()),
            }
        }
        if let Some(arguments) = arguments {
            frame.set_slot(Slot::ARGS, Value::record(arguments));
        }
    }
}
