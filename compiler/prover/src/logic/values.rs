//! The constructors of constants, choices, records and numbers.

use std::collections::BTreeMap;

use planc_vm::{Text, Value};

use super::{Formula, Kinds, Limited, Logic, Node, Term, Var};

impl Logic<'_> {
    pub(super) fn kinds_of_node(&self, node: &Node) -> Kinds {
        match node {
            Node::Missing => Kinds::MISSING,
            Node::Constant(index) => Kinds::of(&self.constants[*index as usize]),
            Node::Var(Var::OUTCOME) => Kinds::RECORD,
            Node::Field(whole, _) | Node::Index(whole, _) if self.is_part_of_outcome(*whole) => {
                Kinds::JSON | Kinds::MISSING
            }
            Node::Var(_) | Node::Field(..) | Node::Index(..) => Kinds::ALL,
            Node::OrNull(inner) => self.kinds(*inner) & !Kinds::MISSING | Kinds::NULL,
            Node::Choice(_, then, otherwise) => self.kinds(*then) | self.kinds(*otherwise),
            Node::List(_) | Node::Append(..) | Node::Map { .. } | Node::Flatten(_) | Node::Counted { .. } => {
                Kinds::WHOLE_LIST
            }
            Node::Record(_) => Kinds::RECORD,
            Node::Partial(_) => Kinds::PARTIAL_LIST,
            Node::Command { .. } => Kinds::COMMAND,
            Node::Annotated { value, .. } => self.kinds(*value),
            Node::Len(_) | Node::Plus(..) => Kinds::NUMBER,
            Node::Opaque(operator, _) => operator.result_kinds(),
        }
    }

    pub(super) fn is_part_of_outcome(&self, term: Term) -> bool {
        match *self.node(term) {
            Node::Var(var) => var == Var::OUTCOME,
            Node::Field(whole, _) | Node::Index(whole, _) => self.is_part_of_outcome(whole),
            _ => false,
        }
    }

    pub fn var(&mut self, var: Var) -> Term {
        self.insert(Node::Var(var))
    }

    /// Returns the term for a value that is neither a list nor a record.
    pub fn scalar(&mut self, value: impl Into<Value>) -> Term {
        let value = value.into();
        let text = value.as_text().cloned().unwrap_or_else(|| value.json().into());
        let index = self.constants.insert_full((Kinds::of(&value), text), value).0;
        self.insert(Node::Constant(index as u32))
    }

    /// Returns the term for a number, which is written without a fraction if it has none.
    pub fn number(&mut self, number: f64) -> Term {
        let whole = Some(number as i64).filter(|&whole| whole as f64 == number).map(serde_json::Number::from);
        self.scalar(whole.or_else(|| serde_json::Number::from_f64(number)).map(Value::Number))
    }

    /// Returns the term for plain JSON, in which lists and the nulls of failed steps may be marked.
    pub fn constant(&mut self, value: &Value) -> Limited<Term> {
        self.charge(1)?;
        if let Some(items) = value.as_list() {
            let items = items.iter().map(|item| self.constant(item)).collect::<Limited<_>>()?;
            let list = self.list(items)?;
            return if Kinds::of(value) == Kinds::PARTIAL_LIST { self.partial(list) } else { Ok(list) };
        }
        let Some(fields) = value.as_record() else { return Ok(self.scalar(value.clone())) };
        let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.constant(field)?)));
        let fields = fields.collect::<Limited<Vec<_>>>()?;
        self.record(fields)
    }

    pub fn as_scalar(&self, term: Term) -> Option<&Value> {
        match *self.nodes[term.0 as usize] {
            Node::Constant(index) => Some(&self.constants[index as usize]),
            _ => None,
        }
    }

    pub fn as_text(&self, term: Term) -> Option<Text> {
        self.as_scalar(term)?.as_text().cloned()
    }

    /// Returns a constant number, unless it is so large that a float does not tell it from its neighbors.
    pub fn as_number(&self, term: Term) -> Option<f64> {
        let Value::Number(number) = self.as_scalar(term)? else { return None };
        number.as_f64().filter(|number| number.abs() < (1_u64 << 52) as f64)
    }

    /// Returns the value of a term that is built from constants alone. A missing value is null.
    pub fn as_value(&self, term: Term) -> Option<Value> {
        if !self.term_vars(term).is_empty() {
            return None;
        }
        match &*self.node(term) {
            Node::Missing => Some(Value::Null),
            Node::List(items) => items.iter().map(|&item| self.as_value(item)).collect(),
            Node::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Some((name.clone(), self.as_value(*field)?)));
                Some(Value::record(fields.collect::<Option<Vec<_>>>()?))
            }
            _ => self.as_scalar(term).cloned(),
        }
    }

    pub fn choice(&mut self, test: Formula, then: Term, otherwise: Term) -> Limited<Term> {
        match test {
            Formula::FALSE => Ok(otherwise),
            _ if test == Formula::TRUE || then == otherwise => Ok(then),
            _ if self.kinds(then) | self.kinds(otherwise) == Kinds::BOOLEAN
                && !self.can_be_bound(then)?
                && !self.can_be_bound(otherwise)? =>
            {
                let (then, otherwise) = (self.truthy(then)?, self.truthy(otherwise)?);
                match self.choose(test, then, otherwise)? {
                    Formula::TRUE => Ok(Term::TRUE),
                    Formula::FALSE => Ok(Term::FALSE),
                    holds => self.build(Node::Choice(holds, Term::TRUE, Term::FALSE)),
                }
            }
            _ => self.build(Node::Choice(test, then, otherwise)),
        }
    }

    pub fn boolean(&mut self, holds: Formula) -> Limited<Term> {
        self.choice(holds, Term::TRUE, Term::FALSE)
    }

    /// Applies a constructor to both sides of a choice.
    pub(super) fn in_both(
        &mut self,
        (test, then, otherwise): (Formula, Term, Term),
        mut construct: impl FnMut(&mut Self, Term) -> Limited<Term>,
    ) -> Limited<Term> {
        self.charge(1)?;
        let (then, otherwise) = (construct(self, then)?, construct(self, otherwise)?);
        self.choice(test, then, otherwise)
    }

    pub fn or_null(&mut self, term: Term) -> Limited<Term> {
        match *self.node(term) {
            _ if !self.kinds(term).intersects(Kinds::MISSING) => Ok(term),
            Node::Missing => Ok(Term::NULL),
            Node::Choice(test, then, otherwise) => self.in_both((test, then, otherwise), Self::or_null),
            _ => self.build(Node::OrNull(term)),
        }
    }

    /// Of two fields with the same name, the later one counts.
    pub fn record<K: Into<Text>>(&mut self, fields: impl IntoIterator<Item = (K, Term)>) -> Limited<Term> {
        let fields: BTreeMap<Text, _> = fields.into_iter().map(|(name, field)| (name.into(), field)).collect();
        self.charge(fields.len() as u64)?;
        self.build(Node::Record(fields.into_iter().collect()))
    }

    pub fn field(&mut self, whole: Term, name: &str) -> Limited<Term> {
        match *self.node(whole) {
            Node::Record(ref fields) => {
                Ok(fields.binary_search_by(|(other, _)| (**other).cmp(name)).map_or(Term::MISSING, |at| fields[at].1))
            }
            Node::Choice(test, then, otherwise) => {
                self.in_both((test, then, otherwise), |this, side| this.field(side, name))
            }
            Node::Annotated { name: added, field, .. } if name == added => Ok(field),
            Node::OrNull(inner) | Node::Annotated { value: inner, .. } | Node::Command { record: inner, .. } => {
                self.field(inner, name)
            }
            Node::Var(_) | Node::Field(..) | Node::Index(..) => self.build(Node::Field(whole, name.into())),
            Node::Opaque(..) if self.kinds(whole) == Kinds::ALL => self.build(Node::Field(whole, name.into())),
            _ => Ok(Term::MISSING),
        }
    }

    pub fn command(&mut self, record: Term, text: Term) -> Limited<Term> {
        self.build(Node::Command { record, text })
    }

    pub fn annotated(&mut self, value: Term, name: &'static str, field: Term) -> Limited<Term> {
        self.build(Node::Annotated { value, name, field })
    }

    pub fn len(&mut self, term: Term) -> Limited<Term> {
        match *self.node(term) {
            Node::Missing | Node::Constant(_) => {
                Ok(self.scalar(self.as_text(term).map_or(0, |text| text.chars().count() as u64)))
            }
            Node::List(ref items) => Ok(self.scalar(items.len() as u64)),
            Node::Record(ref fields) => Ok(self.scalar(fields.len() as u64)),
            Node::Choice(test, then, otherwise) => self.in_both((test, then, otherwise), Self::len),
            Node::Counted { length, .. } => Ok(length),
            Node::OrNull(inner) | Node::Partial(inner) | Node::Annotated { value: inner, .. } => self.len(inner),
            Node::Command { text, .. } => self.len(text),
            _ => self.build(Node::Len(term)),
        }
    }

    pub fn plus(&mut self, term: Term, more: u64) -> Limited<Term> {
        match *self.node(term) {
            Node::Missing | Node::Constant(_) => {
                let start = self.as_scalar(term).and_then(Value::as_u64).unwrap_or(0);
                Ok(self.scalar(start.saturating_add(more)))
            }
            Node::Choice(test, then, otherwise) => {
                self.in_both((test, then, otherwise), |this, side| this.plus(side, more))
            }
            Node::OrNull(inner) => self.plus(inner, more),
            Node::Plus(inner, earlier) => self.build(Node::Plus(inner, earlier.saturating_add(more))),
            _ => self.build(Node::Plus(term, more)),
        }
    }
}
