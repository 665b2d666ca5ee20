//! The values of a run as terms over its variables. When a variable changes, the terms over it are computed again.

use std::collections::{BTreeMap, BTreeSet};

use planc_vm::{DetachedEvaluator, ExprId, Program, Slot, Text, Value};

use crate::witness::budget::Budget;

/// The fuel of the machine that one unit of work pays for.
const FUEL_PER_UNIT: usize = 200;

/// Terms are numbered in the order of their creation, so a term comes after its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TermId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// The term in each slot that an expression reads, ordered by slot. A slot without a value has no entry.
pub type Bindings = Box<[(Slot, TermId)]>;

#[derive(Debug)]
pub enum Node {
    Constant,
    Variable(VariableId),
    /// A list of a fixed length. If a fork produced it, `source` is the list of items that decided the length.
    List {
        members: Box<[TermId]>,
        source: Option<TermId>,
    },
    /// A record, without the fields that have no value.
    Record(BTreeMap<Text, TermId>),
    /// An item of a fork. The items of a number are the numbers up to it.
    Item {
        list: TermId,
        index: usize,
    },
    Expr(ExprId, Bindings),
}

#[derive(Debug)]
struct Term {
    node: Node,
    /// This is `None` if evaluation fails, or if a variable is absent.
    value: Option<Value>,
    users: Vec<TermId>,
}

pub struct Terms<'a> {
    pub program: &'a Program,
    budget: &'a Budget,
    evaluator: DetachedEvaluator,
    terms: Vec<Term>,
}

impl Node {
    fn operands(&self) -> Vec<TermId> {
        match self {
            Self::Constant | Self::Variable(_) => Vec::new(),
            Self::List { members, .. } => members.to_vec(),
            Self::Record(fields) => fields.values().copied().collect(),
            Self::Item { list, .. } => vec![*list],
            Self::Expr(_, bindings) => bindings.iter().map(|(_, term)| *term).collect(),
        }
    }
}

pub fn bound_term(bindings: &[(Slot, TermId)], slot: Slot) -> Option<TermId> {
    bindings.binary_search_by_key(&slot, |(slot, _)| *slot).ok().map(|index| bindings[index].1)
}

impl<'a> Terms<'a> {
    pub fn new(program: &'a Program, budget: &'a Budget) -> Self {
        Self { program, budget, evaluator: DetachedEvaluator::default(), terms: Vec::new() }
    }

    pub fn node(&self, id: TermId) -> &Node {
        &self.terms[id.0 as usize].node
    }

    pub fn value(&self, id: TermId) -> Option<&Value> {
        self.terms[id.0 as usize].value.as_ref()
    }

    pub fn is_constant(&self, id: TermId) -> bool {
        matches!(self.node(id), Node::Constant)
    }

    pub fn constant(&mut self, value: Value) -> TermId {
        self.push(Node::Constant, Some(value))
    }

    pub fn variable(&mut self, variable: VariableId, value: Option<Value>) -> TermId {
        self.push(Node::Variable(variable), value)
    }

    /// Adds a compound term, or a constant if it depends on no variable.
    pub fn add(&mut self, node: Node) -> TermId {
        let (value, id) = (self.compute(&node), TermId(self.terms.len() as u32));
        let mut operands = node.operands();
        operands.retain(|operand| !self.is_constant(*operand));
        for operand in &operands {
            self.terms[operand.0 as usize].users.push(id);
        }
        let has_source = matches!(node, Node::List { source: Some(source), .. } if !self.is_constant(source));
        self.push(if operands.is_empty() && !has_source { Node::Constant } else { node }, value)
    }

    fn push(&mut self, node: Node, value: Option<Value>) -> TermId {
        self.terms.push(Term { node, value, users: Vec::new() });
        TermId(self.terms.len() as u32 - 1)
    }

    pub fn evaluate(&self, expr: ExprId, bindings: &[(Slot, TermId)]) -> Option<Value> {
        let slots = |slot| self.value(bound_term(bindings, slot)?);
        let fuel = self.budget.left().saturating_mul(FUEL_PER_UNIT);
        let (value, spent) = self.evaluator.evaluate(self.program, expr, &slots, fuel);
        self.budget.charge(1 + spent / FUEL_PER_UNIT);
        value.ok()
    }

    fn compute(&self, node: &Node) -> Option<Value> {
        match node {
            Node::Constant | Node::Variable(_) => None,
            Node::List { members, .. } => {
                self.budget.charge(members.len() / 32);
                members.iter().map(|member| self.value(*member).cloned()).collect()
            }
            Node::Record(fields) => {
                self.budget.charge(fields.len() / 8);
                Some(Value::record(
                    fields.iter().filter_map(|(name, id)| Some((name.clone(), self.value(*id)?.clone()))),
                ))
            }
            Node::Item { list, index } => match self.value(*list)?.as_list() {
                Some(items) => items.get(*index).cloned(),
                None => Some((*index as u64 + 1).into()),
            },
            Node::Expr(expr, bindings) => self.evaluate(*expr, bindings),
        }
    }

    /// Gives variables new values. Returns each term that was computed again, with the value that it had.
    pub fn assign(&mut self, mut values: BTreeMap<TermId, Option<Value>>) -> Vec<(TermId, Option<Value>)> {
        let mut outdated: BTreeSet<TermId> = values.keys().copied().collect();
        let mut previous = Vec::new();
        while let Some(id) = outdated.pop_first() {
            let value = values.remove(&id).unwrap_or_else(|| self.compute(self.node(id)));
            let term = &mut self.terms[id.0 as usize];
            previous.push((id, std::mem::replace(&mut term.value, value)));
            outdated.extend(&term.users);
        }
        previous
    }

    /// Takes back an [assignment](Self::assign).
    pub fn restore(&mut self, previous: Vec<(TermId, Option<Value>)>) {
        for (id, value) in previous {
            self.terms[id.0 as usize].value = value;
        }
    }

    /// Returns the variables that these terms depend on, from the latest, as far as `limit` terms reveal them.
    pub fn variables(&self, terms: impl IntoIterator<Item = TermId>, limit: usize) -> Vec<VariableId> {
        let mut pending: BTreeSet<TermId> = terms.into_iter().collect();
        let mut found = Vec::new();
        for _ in 0..limit {
            let Some(id) = pending.pop_last() else { break };
            match self.node(id) {
                Node::Variable(variable) => found.push(*variable),
                node => pending.extend(node.operands()),
            }
        }
        found
    }
}
