//! The states from which a transition can lead into a set of states.

use std::rc::Rc;

use planc_vm::{Instruction, Pc};

use crate::logic::{Formula, Kinds, Limited, Logic, Substitution, Term, Test, Var};
use crate::model::{EdgeId, Effect, Graph, Point, Precision, Transition};
use crate::theory::Theory;
use crate::{Goal, Map, Set};

/// The deepest atom that is kept. A loop that computes could otherwise make new atoms without end.
const MAX_ATOM_DEPTH: u64 = 24;

/// The most work for the condition or the value of one instruction. One that takes more is treated as unknown.
const MAX_EFFECT_WORK: u64 = 200_000;

/// The tables that the searches for one program share.
pub(crate) struct Semantics<'a> {
    pub theory: Theory<'a>,
    effects: Map<(EdgeId, bool), Rc<Effect>>,
    /// The instructions whose expression is too hard.
    hard: Set<Pc>,
    /// Each branch that is proved to go one way, with or without resumes, and the point that it never leads to.
    one_way: Map<(Pc, bool), Point>,
}

impl<'a> Semantics<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let theory = Theory::new(Logic::new(&graph.program.patterns));
        Self { theory, effects: Map::default(), hard: Set::default(), one_way: Map::default() }
    }

    /// Frees all formulas and terms.
    pub fn clear(&mut self, graph: &Graph<'a>) {
        (self.theory, self.effects) = (Self::new(graph).theory, Map::default());
    }

    /// Records that no run reaches an instruction.
    pub fn exclude(&mut self, graph: &Graph<'a>, pc: Pc, allows_resumes: bool) {
        for edge in graph.incoming(pc.into()).iter().map(|&id| graph[id]) {
            let instruction = &graph.program.code[edge.pc.index()];
            if let (Transition::Decide { .. }, Instruction::Branch { .. }) = (edge.transition, instruction) {
                self.one_way.extend([false, allows_resumes].map(|resumes| ((edge.pc, resumes), edge.to)));
            }
        }
    }

    /// Returns whether an edge is always or never taken, if that has been proved. Its condition then says nothing new.
    pub fn is_always_taken(&self, graph: &Graph<'a>, id: EdgeId, goal: &Goal) -> Option<bool> {
        let edge = Some(graph[id]).filter(|edge| matches!(edge.transition, Transition::Decide { .. }))?;
        self.one_way.get(&(edge.pc, goal.allows_resumes)).map(|&excluded| edge.to != excluded)
    }

    pub fn effect(&mut self, graph: &Graph<'a>, id: EdgeId, precision: Precision) -> Limited<Rc<Effect>> {
        let (key, edge, logic) = ((id, precision == Precision::Exact), graph[id], &mut self.theory.logic);
        if let Some(known) = self.effects.get(&key) {
            return Ok(known.clone());
        }
        let is_simple =
            matches!(graph.program.code[edge.pc.index()], Instruction::Branch { .. } | Instruction::Set { .. })
                && matches!(edge.transition, Transition::Execute | Transition::Decide { .. });
        let mut effect = None;
        if !(is_simple && self.hard.contains(&edge.pc)) {
            let reserve = logic.hold_back(if is_simple { MAX_EFFECT_WORK } else { u64::MAX });
            let result = graph.effect(logic, id, precision);
            effect = logic.release(reserve, result)?;
        }
        let effect = match effect {
            Some(effect) => effect,
            None => {
                self.hard.insert(edge.pc);
                graph.unknown_effect(logic, id)?
            }
        };
        Ok(self.effects.entry(key).or_insert(Rc::new(effect)).clone())
    }

    /// Returns a superset of the states from which an edge can lead to a state in `after`.
    pub fn preimage(
        &mut self,
        graph: &Graph<'a>,
        id: EdgeId,
        after: Formula,
        precision: Precision,
    ) -> Limited<Formula> {
        let (edge, logic) = (graph[id], &mut self.theory.logic);
        let (mut after, vars) = (after, logic.vars(after));
        for (var, value) in graph.history(edge).filter(|(var, _)| vars.binary_search(var).is_ok()) {
            let var = logic.var(var);
            after = Substitution::new(logic, [(var, value)]).formula(logic, after)?;
        }
        if graph.is_irrelevant(id, &vars, precision) {
            return Ok(after);
        }
        let effect = self.effect(graph, id, precision)?;
        let logic = &mut self.theory.logic;
        let unset = vars.iter().filter(|_| edge.transition == Transition::Start).map(|&var| (var, Term::MISSING));
        let assigned = effect.assignments.iter().copied().filter(|(var, _)| vars.binary_search(var).is_ok());
        let replacements: Vec<_> = unset.chain(assigned).map(|(var, value)| (logic.var(var), value)).collect();
        let mut before = Substitution::new(logic, replacements).formula(logic, after)?;
        if let Some(lists) = effect.same_elements.filter(|_| precision > Precision::Sliced) {
            before = with_equal_counts(logic, before, lists)?;
        }
        if let Some(lists) = effect.subset {
            before = with_subset(logic, before, lists)?;
        }
        let mut guard = effect.guard;
        if precision == Precision::Sliced && matches!(edge.transition, Transition::Decide { .. }) {
            let is_unrelated = |&atom: &_| logic.atom_vars(atom).iter().all(|var| vars.binary_search(var).is_err());
            let unrelated: Vec<_> = logic.support(guard).iter().copied().filter(is_unrelated).collect();
            guard = logic.exists(guard, &unrelated)?;
        }
        before = logic.and(before, guard)?;
        if before == after {
            return Ok(before);
        }
        if let Some((list, is_used)) = effect.items.filter(|_| logic.vars(before).contains(&Var::ITEM)) {
            before = self.theory.eliminate_item(before, list, is_used)?;
        }
        before = self.theory.eliminate_unknown(before)?;
        before = self.theory.eliminate_outcome(before, &effect.described)?;
        let logic = &mut self.theory.logic;
        let support = logic.support(before);
        // Atoms without variables are about values that are not interpreted, and could be either true or false.
        let is_dropped = |&atom: &_| logic.atom_depth(atom) > MAX_ATOM_DEPTH || logic.atom_vars(atom).is_empty();
        let dropped: Vec<_> = support.iter().copied().filter(is_dropped).collect();
        logic.exists(before, &dropped)
    }
}

/// Adds to a formula that each count which it takes of a value is the same for a list with the same elements.
fn with_equal_counts(logic: &mut Logic<'_>, formula: Formula, [value, list]: [Term; 2]) -> Limited<Formula> {
    let mut counts = Formula::TRUE;
    for &atom in logic.support(formula).iter() {
        let (subject, test) = logic.definition(atom);
        let is_related = logic.term_vars(subject).iter().any(|var| logic.term_vars(value).contains(var));
        if is_related && matches!(test, Test::Count(predicate, _) if predicate != Formula::TRUE) {
            let (ours, theirs) = (logic.test(value, test)?, logic.test(list, test)?);
            let is_same = logic.iff(ours, theirs)?;
            counts = logic.and(counts, is_same)?;
        }
    }
    if counts == Formula::TRUE {
        return Ok(formula);
    }
    let is_list = logic.is(value, Kinds::LIST)?;
    let counts = logic.implies(is_list, counts)?;
    logic.and(formula, counts)
}

/// Adds to a formula that each kind of element which it counts in one list is also in another list.
fn with_subset(logic: &mut Logic<'_>, mut formula: Formula, [part, whole]: [Term; 2]) -> Limited<Formula> {
    for &atom in logic.support(formula).iter() {
        if let (subject, Test::Count(predicate, _)) = logic.definition(atom)
            && subject == part
        {
            let is_in_whole = logic.count(whole, predicate, 1)?;
            let rule = logic.implies(logic.literal(atom), is_in_whole)?;
            formula = logic.and(formula, rule)?;
        }
    }
    Ok(formula)
}
