//! The strategy that takes the shortest way to `done`. The other strategies use it where they have no preference.

use planc_vm::{Instruction, Note, Pc, Program, Value};

use super::flow::{Flow, UNREACHABLE, after};
use super::solver::{Domain, Requirement};
use super::steering::Step;
use super::values::{Constraint, PathPart, Predicate};

pub struct TowardDone<'a> {
    program: &'a Program,
    flow: &'a Flow<'a>,
    distances: Vec<u32>,
    /// The number of items that a fork gets, unless more must succeed.
    items: u64,
}

impl<'a> TowardDone<'a> {
    pub fn new(program: &'a Program, flow: &'a Flow<'a>, items: u64) -> Self {
        Self { program, flow, distances: flow.distances_to_done(), items }
    }

    pub fn visit(&self, step: &mut Step) {
        if let Instruction::Fork(fork) = step.instruction {
            let needed = fork.min_successes.unwrap_or(0);
            if !step.ask(Requirement::MinItems(needed.max(self.items))) && needed < self.items {
                step.ask(Requirement::MinItems(needed.max(1)));
            }
        }
        let Some([present, other]) = step.sides() else { return };
        let cost = |to: Pc| self.distances[to.index()].saturating_add(self.flow.is_detour(step.pc, to).into());
        if cost(other) < cost(present) {
            let (requirement, is_only_way) = (step.side(other), cost(present) == UNREACHABLE);
            let keeps_passing = |_: &Domain, constraint: &Constraint| self.keeps_passing(constraint);
            if !(step.ask_only(requirement, &keeps_passing) || is_only_way && step.ask(requirement)) {
                step.suggest(requirement);
            }
        }
    }

    /// Takes the longer side of a branch, if that still leads to `done`. Returns whether it does.
    pub fn delay(&self, step: &mut Step) -> bool {
        let Some(mut sides) = step.sides() else { return false };
        sides.sort_by_key(|side| self.distances[side.index()]);
        let [shorter, longer] = sides.map(|side| self.distances[side.index()]);
        shorter < longer && longer != UNREACHABLE && step.ask(step.side(sides[1]))
    }

    /// Where both sides are equally short, makes a conditional that tests for a text find it.
    pub fn find_text(&self, step: &mut Step) {
        let Some([present, other]) = step.sides() else { return };
        let matches =
            matches!(self.program.code[other.index()], Instruction::Note { note: Note::Branch { matched: true }, .. });
        if matches && other == after(step.pc) && self.distances[present.index()] == self.distances[other.index()] {
            let is_text_test = |_: &Domain, one: &Constraint| {
                matches!(one.predicate, Predicate::Matches(..) | Predicate::Contains(..))
            };
            step.ask_only(step.side(other), &is_text_test);
        }
    }

    /// Returns whether a constraint allows a `pass` field to be true.
    fn keeps_passing(&self, constraint: &Constraint) -> bool {
        let is_on_pass = constraint.path.iter().any(|part| matches!(part, PathPart::Field(name) if &**name == "pass"));
        !is_on_pass || constraint.predicate.holds(&Value::Bool(true), &self.program.patterns)
    }
}
