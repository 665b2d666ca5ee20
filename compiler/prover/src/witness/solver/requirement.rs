//! What a run needs of a term in order to keep to its route.

use planc_vm::{Machine, Value};

use super::alternatives::Alternatives;
use super::invert::{Inverter, Scope, at_least};
use super::terms::{Node, TermId};
use crate::witness::values::{PathPart, Predicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// Evaluating the term is not an error.
    Evaluates,
    Truth(bool),
    /// A fork makes exactly this many items from the term.
    Items(u64),
    MinItems(u64),
    /// The term is a list with the `id` and the `after` of each item, and these put the items in an order.
    Ordered,
}

/// Returns the number of items that a fork makes from a value.
pub fn item_count(value: &Value) -> Option<u64> {
    value.as_list().map(|items| items.len() as u64).or(value.as_u64())
}

/// Takes the value that [`Requirement::Ordered`] describes, and returns the items that each item waits for.
pub fn item_order(declared: &Value) -> Option<Vec<Vec<usize>>> {
    let pair = |pair: &Value| if let [id, after] = pair.as_list()? { Some((id.clone(), after.clone())) } else { None };
    Machine::item_order(&declared.as_list()?.iter().map(pair).collect::<Option<Vec<_>>>()?)
}

impl Requirement {
    pub fn holds(self, value: Option<&Value>) -> bool {
        value.is_some_and(|value| match self {
            Self::Evaluates => true,
            Self::Truth(truth) => value.is_true() == truth,
            Self::Items(count) => item_count(value) == Some(count),
            Self::MinItems(count) => item_count(value) >= Some(count),
            Self::Ordered => item_order(value).is_some(),
        })
    }
}

impl Inverter<'_> {
    /// Returns constraints that may make a term meet a requirement.
    pub(super) fn proposals(&self, term: TermId, requirement: Requirement) -> Alternatives {
        let repairs = match (self.terms.value(term), self.terms.node(term)) {
            (None, Node::Expr(expr, bindings)) => self.repairs(*expr, &Scope::new(bindings)),
            _ => Alternatives::impossible(),
        };
        repairs.or(match requirement {
            Requirement::Evaluates => Alternatives::impossible(),
            Requirement::Truth(truth) => self.term(term, &[], &Predicate::Truthy(truth)),
            Requirement::Items(count) => self.count(term, &Predicate::Equal(count.into(), true)),
            Requirement::MinItems(count) => self.count(term, &at_least(count)),
            Requirement::Ordered => self.orders(term),
        })
    }

    /// Proposes distinct ids. Each item waits for the one before it if it can, and otherwise for none.
    fn orders(&self, declared: TermId) -> Alternatives {
        let pairs = self.terms.value(declared).and_then(Value::as_list).unwrap_or_default();
        let present: Vec<Value> = pairs.iter().filter_map(|pair| pair.as_list()?.first().cloned()).collect();
        let numbered = |id: fn(u64) -> Value| (1..=pairs.len() as u64).map(id).collect();
        let namings: [Vec<Value>; 3] =
            [present, numbered(|number| format!("item{number}").into()), numbered(Value::from)];
        let is = |item: usize, part, value: Value| {
            self.term(declared, &[PathPart::Index(item as u32), PathPart::Index(part)], &Predicate::Equal(value, true))
        };
        let afters: [fn(Option<&Value>) -> Value; 4] = [
            |before| before.into_iter().cloned().collect(),
            |before| before.cloned().unwrap_or_default(),
            |_| Value::from_iter([]),
            |_| Value::Null,
        ];
        let proposals =
            namings.iter().flat_map(|ids| afters.iter().map(move |after| (ids, after))).map(|(ids, after)| {
                let item = |index: usize| {
                    let before = index.checked_sub(1).map(|before| &ids[before]);
                    is(index, 0, ids[index].clone()).and(is(index, 1, after(before)))
                };
                let mut proposal = Alternatives::all_possible((0..ids.len()).map(item));
                proposal.0.truncate(2);
                proposal
            });
        Alternatives::any(proposals)
    }
}
