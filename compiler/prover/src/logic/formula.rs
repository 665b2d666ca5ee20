//! Boolean formulas as interned binary decision diagrams (BDDs), and the limit on work that every operation obeys.

use std::cell::Cell;
use std::rc::Rc;

use biodivine_lib_bdd::{Bdd, BddNode, BddPartialValuation, BddPointer, BddVariable, op_function};

use crate::{Map, Set};

/// The most atoms that one table can hold. The library numbers its variables with 16 bits.
pub(super) const MAX_ATOMS: u16 = u16::MAX - 2;

/// The work that any operation on a BDD costs, besides that for its nodes.
const OPERATION_COST: u64 = 16;

/// The limit on work has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exhausted;

pub(crate) type Limited<T> = Result<T, Exhausted>;

/// A variable of the BDDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Atom(pub u16);

impl Atom {
    fn variable(self) -> BddVariable {
        BddVariable::from_index(self.0.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Formula(u32);

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

impl From<bool> for Formula {
    fn from(holds: bool) -> Self {
        Self(holds.into())
    }
}

pub(crate) struct Formulas {
    diagrams: Set<Bdd>,
    /// The atoms that each formula depends on, in order.
    supports: Vec<Rc<[Atom]>>,
    choices: Map<[Formula; 3], Formula>,
    /// This is empty between operations. It is reused because a new one takes time for every atom below those it sets.
    valuation: BddPartialValuation,
    /// The work that may still be done. A unit is about one visit of a node, and allocates a few words at most.
    pub budget: u64,
    /// The work that it has cost to store all formulas.
    pub stored: u64,
}

fn diagram(nodes: &[BddNode]) -> Bdd {
    let terminals = [BddNode::mk_zero(MAX_ATOMS)].into_iter().chain(nodes.iter().copied());
    Bdd::from_nodes(&terminals.collect::<Vec<_>>()).expect("the nodes are in order")
}

impl Formulas {
    pub fn new() -> Self {
        let diagrams = Set::from_iter([diagram(&[]), diagram(&[BddNode::mk_one(MAX_ATOMS)])]);
        Self {
            diagrams,
            supports: vec![Rc::default(); 2],
            choices: Map::default(),
            valuation: BddPartialValuation::empty(),
            budget: 0,
            stored: 0,
        }
    }

    pub fn charge(&mut self, work: u64) -> Limited<()> {
        let left = self.budget.checked_sub(work);
        self.budget = left.unwrap_or(0);
        left.map(drop).ok_or(Exhausted)
    }

    fn bdd(&self, formula: Formula) -> &Bdd {
        &self.diagrams[formula.0 as usize]
    }

    fn intern(&mut self, bdd: Bdd) -> Limited<Formula> {
        self.charge(OPERATION_COST + bdd.size() as u64)?;
        let (index, is_new) = self.diagrams.insert_full(bdd);
        if is_new {
            let bdd = &self.diagrams[index];
            self.stored += OPERATION_COST + bdd.size() as u64;
            let mut atoms: Vec<_> =
                bdd.pointers().skip(2).map(|node| Atom(bdd.var_of(node).to_index() as u16)).collect();
            atoms.sort_unstable();
            atoms.dedup();
            self.supports.push(atoms.into());
        }
        Ok(Formula(index as u32))
    }

    /// Returns the formula that says that these atoms have these values. They must be in order, each once.
    pub fn cube(&mut self, literals: &[(Atom, bool)]) -> Limited<Formula> {
        let mut nodes = vec![BddNode::mk_one(MAX_ATOMS)];
        for &(atom, value) in literals.iter().rev() {
            let (rest, zero) = (BddPointer::from_index(nodes.len()), BddPointer::zero());
            let (low, high) = if value { (zero, rest) } else { (rest, zero) };
            nodes.push(BddNode::mk_node(atom.variable(), low, high));
        }
        self.intern(diagram(&nodes))
    }

    pub fn support(&self, formula: Formula) -> Rc<[Atom]> {
        self.supports[formula.0 as usize].clone()
    }

    /// Runs an operation of the library, which cannot be interrupted. It asks for the value of every pair of nodes that
    /// it visits, so once the budget is spent, each pair is declared false and the result is thrown away.
    fn metered(
        &mut self,
        operation: impl FnOnce(&Self, &dyn Fn(Option<bool>) -> Option<bool>) -> Bdd,
    ) -> Limited<Formula> {
        let (visits, budget) = (Cell::new(0), self.budget);
        let result = operation(self, &|value| {
            visits.set(visits.get() + 1);
            if visits.get() > budget { Some(false) } else { value }
        });
        self.charge(visits.get())?;
        self.intern(result)
    }

    /// Returns the formula that is `then` where `test` holds, and otherwise `otherwise`.
    pub fn choose(&mut self, test: Formula, then: Formula, otherwise: Formula) -> Limited<Formula> {
        match (test, then, otherwise) {
            (Formula::TRUE, ..) => return Ok(then),
            (Formula::FALSE, ..) => return Ok(otherwise),
            (_, Formula::TRUE, Formula::FALSE) => return Ok(test),
            _ if then == otherwise => return Ok(then),
            _ => self.charge(1)?,
        }
        if let Some(&known) = self.choices.get(&[test, then, otherwise]) {
            return Ok(known);
        }
        let result = self.metered(|this, visit| {
            Bdd::ternary_op(this.bdd(test), this.bdd(then), this.bdd(otherwise), |test, then, otherwise| {
                visit(match test {
                    Some(true) => then,
                    Some(false) => otherwise,
                    None => then.filter(|_| then == otherwise),
                })
            })
        })?;
        self.choices.insert([test, then, otherwise], result);
        Ok(result)
    }

    /// Returns the cofactor in which these atoms have these values.
    pub fn restrict(&mut self, formula: Formula, values: &[(Atom, bool)]) -> Limited<Formula> {
        let support = &self.supports[formula.0 as usize];
        let values = values.iter().filter(|(atom, _)| support.binary_search(atom).is_ok());
        let values: Vec<_> = values.map(|&(atom, value)| (atom.variable(), value)).collect();
        if values.is_empty() {
            return Ok(formula);
        }
        self.charge(self.bdd(formula).size() as u64)?;
        for &(variable, value) in &values {
            self.valuation.set_value(variable, value);
        }
        let restricted = self.bdd(formula).restrict_valuation(&self.valuation);
        for &(variable, _) in &values {
            self.valuation.unset_value(variable);
        }
        self.intern(restricted)
    }

    /// Quantifies these atoms existentially. They must be in order.
    pub fn exists(&mut self, formula: Formula, atoms: &[Atom]) -> Limited<Formula> {
        let is_quantified = |atom: &Atom| atoms.binary_search(atom).is_ok();
        let support = self.support(formula);
        if !support.iter().any(is_quantified) {
            return Ok(formula);
        }
        if support.iter().all(is_quantified) {
            return Ok(Formula::TRUE);
        }
        self.metered(|this, visit| {
            Bdd::binary_op_nested(
                this.bdd(formula),
                this.bdd(formula),
                |variable| is_quantified(&Atom(variable.to_index() as u16)),
                |left, right| visit(op_function::and(left, right)),
                |left, right| visit(op_function::or(left, right)),
            )
        })
    }
}
