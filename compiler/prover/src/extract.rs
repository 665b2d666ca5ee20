//! Finds one run through the regions of a search, by symbolic execution from the start.
//!
//! Each variable holds a term over the outcomes so far. An edge is taken only if some outcomes satisfy its guard, the
//! region that it leads into, and all that earlier edges have required, so the decisions of the run agree with each
//! other. The requirements are kept in groups that share no outcome, which keeps each check small.

use planc_vm::Pc;

use crate::logic::{Atom, Formula, Limited, Substitution, Term, Var};
use crate::model::{EdgeId, Effect, FinallyStep, ForkStep, Graph, PlanEnding, Precision, Transition};
use crate::preimage::Semantics;
use crate::search::Region;
use crate::theory::Described;
use crate::{AbstractRun, ChildEnding, Goal, Map, Move, Set};

/// A term that is deeper than this is replaced by an unknown value, so that a long run cannot overflow the stack.
const MAX_DEPTH: u64 = 48;

/// What is required of some outcomes.
struct Group {
    sources: Vec<Term>,
    requirement: Formula,
}

pub(crate) struct Extraction<'s, 'a> {
    graph: &'s Graph<'a>,
    semantics: &'s mut Semantics<'a>,
    precision: Precision,
    values: Map<Var, Term>,
    /// The schemas of each outcome so far.
    described: Map<Term, Vec<Described>>,
    groups: Vec<Group>,
    group_of: Map<Term, usize>,
    /// The number of children that each lane of each open fork has had.
    children: Map<(Pc, usize), u64>,
    /// The number of edges that have been tried, which names the next outcome.
    attempts: u64,
    moves: Vec<Move>,
}

impl<'s, 'a> Extraction<'s, 'a> {
    pub fn new(graph: &'s Graph<'a>, semantics: &'s mut Semantics<'a>, precision: Precision) -> Self {
        Self {
            graph,
            semantics,
            precision,
            values: Map::default(),
            described: Map::default(),
            groups: Vec::new(),
            group_of: Map::default(),
            children: Map::default(),
            attempts: 0,
            moves: Vec::new(),
        }
    }

    /// Returns `None` if the run comes to a region that it cannot leave, because the search has lost precision there.
    pub fn run(mut self, goal: &Goal, regions: &[Region]) -> Limited<Option<AbstractRun>> {
        let mut current = regions.len() - 1;
        'regions: while current > 0 {
            for (position, &(edge, next)) in regions[current].exits.iter().enumerate() {
                let is_last = position + 1 == regions[current].exits.len();
                let is_free = self.semantics.is_always_taken(self.graph, edge, goal) == Some(true)
                    || (self.graph.fibers.watched.is_empty() && self.graph.is_irrelevant(edge, &[], Precision::Exact));
                let is_certain =
                    is_free && goal.conditions.is_empty() && regions[next].states == regions[current].states;
                if is_certain || self.try_edge(edge, regions[next].states, is_last)? {
                    self.record(edge);
                    current = next;
                    continue 'regions;
                }
            }
            return Ok(None);
        }
        Ok(Some(AbstractRun { moves: self.moves }))
    }

    fn try_edge(&mut self, id: EdgeId, target: Formula, is_last: bool) -> Limited<bool> {
        let (edge, effect) = (self.graph[id], self.semantics.effect(self.graph, id, self.precision)?);
        let mut before = self.substitution_for(id, &effect)?;
        let logic = &mut self.semantics.theory.logic;
        let mut assigned = Map::default();
        for &(var, value) in &effect.assignments {
            let mut value = before.term(logic, value)?;
            if logic.depth(value) > MAX_DEPTH {
                let unknown = logic.var(Var::UNKNOWN);
                value = logic.field(unknown, &format!("{}.{}", self.attempts, var.0))?;
            }
            assigned.insert(var, value);
        }
        assigned.extend(self.graph.history(edge));
        let value_of = |var: &Var| assigned.get(var).or(self.values.get(var)).copied().unwrap_or(Term::MISSING);
        let after: Vec<_> = logic.vars(target).iter().map(|var| (logic.var(*var), value_of(var))).collect();
        let arrives = Substitution::new(logic, after).formula(logic, target)?;
        let guard = before.formula(logic, effect.guard)?;
        let requirement = logic.and(guard, arrives)?;
        let is_possible = self.require(requirement, is_last)?;
        if is_possible {
            self.values.extend(assigned);
        }
        Ok(is_possible)
    }

    /// Returns the substitution of the current values, and of a new outcome, for the variables of an effect.
    fn substitution_for(&mut self, id: EdgeId, effect: &Effect) -> Limited<Substitution> {
        self.attempts += 1;
        let logic = &mut self.semantics.theory.logic;
        let mut vars: Set<_> = logic.vars(effect.guard).iter().copied().collect();
        let terms = effect.assignments.iter().map(|(_, value)| *value).chain(effect.items.map(|(list, _)| list));
        vars.extend(terms.flat_map(|term| logic.term_vars(term).to_vec()));
        let mut replacements = Vec::new();
        for var in vars {
            let term = logic.var(var);
            let value = match var {
                Var::OUTCOME | Var::UNKNOWN => logic.field(term, &self.attempts.to_string())?,
                _ => self.values.get(&var).copied().unwrap_or(Term::MISSING),
            };
            replacements.push((term, value));
        }
        let mut substitution = Substitution::new(logic, replacements.iter().copied());
        if let (Some((list, _)), Transition::Fork(ForkStep::Next(lane) | ForkStep::Omit(lane, _))) =
            (effect.items, self.graph[id].transition)
        {
            let (list, index) = (substitution.term(logic, list)?, self.children[&(self.graph[id].pc, lane)]);
            replacements.push((logic.var(Var::ITEM), logic.index(list, index as i64)?));
            substitution = Substitution::new(logic, replacements);
        }
        let outcome = logic.var(Var::OUTCOME);
        let outcome = substitution.term(logic, outcome)?;
        for Described { place, schema } in &effect.described {
            let place = substitution.term(logic, *place)?;
            self.described.entry(outcome).or_default().push(Described { place, schema: schema.clone() });
        }
        Ok(substitution)
    }

    /// Adds a requirement, unless no outcomes satisfy it together with the earlier ones. If there is no other edge to
    /// take, the search has already shown that new outcomes can satisfy it.
    fn require(&mut self, requirement: Formula, is_last: bool) -> Limited<bool> {
        if requirement == Formula::TRUE || requirement == Formula::FALSE {
            return Ok(requirement == Formula::TRUE);
        }
        let mut new_groups = Vec::new();
        for part in self.independent_parts(requirement)? {
            let theory = &mut self.semantics.theory;
            let mut sources: Set<_> = theory.sources_of(part)?.into_iter().collect();
            let related: Set<_> = sources.iter().filter_map(|source| self.group_of.get(source).copied()).collect();
            let mut all = part;
            for group in related.iter().map(|&index| &self.groups[index]) {
                theory.logic.charge(group.sources.len() as u64)?;
                all = theory.logic.and(all, group.requirement)?;
                sources.extend(&group.sources);
            }
            if related.len() == 1 && all == self.groups[related[0]].requirement {
                continue;
            }
            if !(is_last && related.is_empty()) {
                let described = sources.iter().filter_map(|source| self.described.get(source)).flatten();
                let remainder = theory.eliminate_unknown(all)?;
                if theory.eliminate_outcome(remainder, &described.cloned().collect::<Vec<_>>())? == Formula::FALSE {
                    return Ok(false);
                }
            }
            new_groups.push(Group { sources: sources.into_iter().collect(), requirement: all });
        }
        for group in new_groups {
            self.group_of.extend(group.sources.iter().map(|&source| (source, self.groups.len())));
            self.groups.push(group);
        }
        Ok(true)
    }

    /// Splits a formula into conjuncts that share no outcome and no group, as far as it has any.
    fn independent_parts(&mut self, mut formula: Formula) -> Limited<Vec<Formula>> {
        let theory = &mut self.semantics.theory;
        // A cluster is some atoms, and the first source of each group that they speak of.
        let mut clusters: Vec<(Vec<Atom>, Set<Term>)> = Vec::new();
        for &atom in theory.logic.support(formula).iter() {
            theory.logic.charge(clusters.len() as u64)?;
            let leader = |source| self.group_of.get(&source).map_or(source, |&group| self.groups[group].sources[0]);
            let mut cluster = (
                vec![atom],
                theory.sources_of(theory.logic.literal(atom))?.into_iter().map(leader).collect::<Set<_>>(),
            );
            for (atoms, leaders) in
                clusters.extract_if(.., |(_, other)| !other.is_disjoint(&cluster.1)).collect::<Vec<_>>()
            {
                cluster.0.extend(atoms);
                cluster.1.extend(leaders);
            }
            clusters.push(cluster);
        }
        let (logic, mut parts) = (&mut theory.logic, Vec::new());
        for (mut atoms, _) in clusters.into_iter().skip(1) {
            atoms.sort_unstable();
            let others: Vec<_> = logic.support(formula).iter().copied().filter(|atom| !atoms.contains(atom)).collect();
            let (part, rest) = (logic.exists(formula, &others)?, logic.exists(formula, &atoms)?);
            let both = logic.and(part, rest)?;
            if logic.and_not(both, formula)? == Formula::FALSE {
                parts.push(part);
                formula = rest;
            }
        }
        parts.push(formula);
        Ok(parts)
    }

    fn record(&mut self, id: EdgeId) {
        let pc = self.graph[id].pc;
        match self.graph[id].transition {
            Transition::Start => {}
            Transition::Execute => self.moves.push(Move::Execute(pc)),
            Transition::Decide { jumps } => self.moves.push(Move::Decide { pc, jumps }),
            Transition::Request(ending) => self.moves.push(Move::Request { pc, ending }),
            Transition::Resume => self.moves.push(Move::Resume(pc)),
            Transition::Fork(step) => self.record_fork(pc, step),
            Transition::Finally(FinallyStep::Begin(ending)) => {
                self.moves.push(Move::FinallyStarts { at: pc, is_halted: ending == PlanEnding::Halted });
            }
            Transition::Finally(FinallyStep::End { fails, .. }) => {
                self.moves.push(Move::ChildEnds(if fails { ChildEnding::Failed } else { ChildEnding::Returned }));
            }
            Transition::Finally(FinallyStep::Bypass) => {}
        }
    }

    fn record_fork(&mut self, fork: Pc, step: ForkStep) {
        match step {
            ForkStep::Open => {
                self.children.extend((0..self.graph.fibers.lanes(fork)).map(|lane| ((fork, lane), 0)));
                self.moves.push(Move::Execute(fork));
            }
            ForkStep::Refuse => self.moves.extend([Move::Execute(fork), Move::Join { fork, fails: true }]),
            ForkStep::Launch(lane) => {
                self.moves.push(Move::ChildStarts { fork, lane, index: self.children[&(fork, lane)] })
            }
            ForkStep::Omit(lane, ending) => {
                self.record_fork(fork, ForkStep::Launch(lane));
                self.record_fork(fork, ForkStep::Collect(lane, ending));
            }
            ForkStep::Collect(lane, ending) => {
                self.children[&(fork, lane)] += u64::from(ending != ChildEnding::Retried);
                self.moves.push(Move::ChildEnds(ending));
            }
            ForkStep::Abandon { lane, .. } => {
                let is_start = |it: &Move| matches!(it, Move::ChildStarts { fork: other, .. } if *other == fork);
                self.moves.truncate(self.moves.iter().rposition(is_start).map_or(0, |start| start + 1));
                self.record_fork(fork, ForkStep::Collect(lane, ChildEnding::Free));
            }
            ForkStep::Join { fails } => self.moves.push(Move::Join { fork, fails }),
            ForkStep::Next(_) | ForkStep::Discard(_) | ForkStep::Close(_) | ForkStep::Interrupt => {}
        }
    }
}
