//! The combinations of counts that a list can have.
//!
//! Elements are classified by the predicates that they satisfy. Starting from the empty list, adding one element of
//! each possible class at a time reaches every vector of counts. A count stops at the highest number that is tested.

use std::collections::BTreeMap;

use super::{Scope, Subject, Theory};
use crate::Map;
use crate::logic::{Formula, Kinds, Limited, Node, Substitution, Term, Test, Var};

/// The most vectors of counts that are explored at once. Beyond that, predicates are related only in pairs.
const MAX_VECTORS: u64 = 1500;

/// The number of elements at the start of a list whose positions are told apart.
const MAX_POSITIONS: i64 = 4;

/// A predicate, with each threshold that its count is tested for and the atom of that test.
type Dimension = (Formula, Vec<(u64, Formula)>);

/// The condition under which a list can have each vector of counts.
type Vectors = BTreeMap<Vec<u64>, Formula>;

/// The elements that satisfy the same predicates.
struct Class {
    satisfies: Vec<bool>,
    /// This holds for the elements of the class.
    definition: Formula,
    /// The class has an element under this condition on other values.
    is_inhabited: Formula,
}

fn highest((_, thresholds): &Dimension) -> u64 {
    thresholds.iter().map(|(least, _)| *least).max().unwrap_or(0)
}

impl Theory<'_> {
    pub(super) fn possible_counts(&mut self, subject: &Subject) -> Limited<Formula> {
        let mut dimensions: Map<Formula, Vec<_>> = Map::from_iter([(Formula::TRUE, Vec::new())]);
        let mut facts = Vec::new();
        for (atom, test) in self.tests(subject) {
            match test {
                Test::Count(predicate, _) if subject.excluded.contains(&predicate) => facts.push(self.logic.not(atom)?),
                Test::Count(predicate, least) => dimensions.entry(predicate).or_default().push((least, atom)),
                _ => {}
            }
        }
        let dimensions: Vec<Dimension> = dimensions.into_iter().collect();
        if dimensions.iter().all(|(_, thresholds)| thresholds.is_empty()) {
            return self.logic.all(facts);
        }
        let size =
            |group: &[Dimension]| group.iter().map(|it| highest(it).saturating_add(1)).fold(1, u64::saturating_mul);
        let mut groups = vec![dimensions.clone()];
        if size(&dimensions) > MAX_VECTORS {
            let pairs = (1..dimensions.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
            let with_length = |pair: [usize; 2]| [0].into_iter().chain(pair.into_iter().filter(|&index| index > 0));
            self.logic.charge((dimensions.len() as u64).pow(2) * 8)?;
            groups = pairs.map(|pair| with_length(pair).map(|index| dimensions[index].clone()).collect()).collect();
        }
        for group in groups.iter().filter(|group| size(group) <= MAX_VECTORS) {
            facts.push(self.explore_counts(subject, group)?);
        }
        // A count that is too high to explore is still at most the length, and passes all lower thresholds.
        for (_, thresholds) in dimensions.iter().filter(|_| size(&dimensions) > MAX_VECTORS) {
            for &(least, atom) in thresholds {
                for &(_, weaker) in thresholds.iter().chain(&dimensions[0].1).filter(|(fewer, _)| *fewer <= least) {
                    facts.push(self.logic.implies(atom, weaker)?);
                }
            }
        }
        self.logic.all(facts)
    }

    /// The first dimension is the length.
    fn explore_counts(&mut self, subject: &Subject, dimensions: &[Dimension]) -> Limited<Formula> {
        let classes = self.classes(subject, dimensions)?;
        let index_of =
            |&part: &Term| if let Node::Index(_, index) = *self.logic.node(part) { Some((index, part)) } else { None };
        let (first, others): (BTreeMap<_, _>, _) =
            subject.parts.iter().filter_map(index_of).partition(|(index, _)| (0..MAX_POSITIONS).contains(index));
        let known = (0..first.last_key_value().map_or(0, |(last, _)| last + 1)).map(|index| first.get(&index).copied());
        let mut possible = self.lists_that_begin(&known.collect::<Vec<_>>(), &classes, dimensions)?;
        // Order does not matter to a count, so any other element can be taken as the first.
        for (index, element) in others {
            let (exists, counts) = (
                self.logic.has_index(subject.term, index)?,
                self.lists_that_begin(&[Some(element)], &classes, dimensions)?,
            );
            let counts = self.logic.implies(exists, counts)?;
            possible = self.logic.and(possible, counts)?;
        }
        Ok(possible)
    }

    fn classes(&mut self, subject: &Subject, dimensions: &[Dimension]) -> Limited<Vec<Class>> {
        let kinds = if self.is_path(subject.term, subject.scope.var) { subject.scope.kinds } else { Kinds::ALL };
        let is_excluded = self.logic.any(subject.excluded.iter().copied())?;
        let definition = self.logic.not(is_excluded)?;
        // The elements of a list that a run cannot build may be missing.
        let exists =
            if kinds == Kinds::ALL { Formula::TRUE } else { self.logic.is_not(Term::ELEMENT, Kinds::MISSING)? };
        let mut classes = vec![Class { satisfies: Vec::new(), definition, is_inhabited: Formula::TRUE }];
        for &(predicate, _) in dimensions {
            for class in std::mem::take(&mut classes) {
                for holds in [false, true] {
                    let test = self.logic.signed(predicate, holds)?;
                    let definition = self.logic.and(class.definition, test)?;
                    let element = self.logic.and(definition, exists)?;
                    let is_inhabited = self.eliminate(element, Scope { var: Var::ELEMENT, kinds })?;
                    if is_inhabited != Formula::FALSE {
                        classes.push(Class {
                            satisfies: [&class.satisfies[..], &[holds]].concat(),
                            definition,
                            is_inhabited,
                        });
                    }
                }
            }
        }
        Ok(classes)
    }

    /// Says which counts a list can have if it begins with these elements, as far as it is long enough.
    fn lists_that_begin(
        &mut self,
        known: &[Option<Term>],
        classes: &[Class],
        dimensions: &[Dimension],
    ) -> Limited<Formula> {
        let mut frontier = Vectors::from([(vec![0; dimensions.len()], Formula::TRUE)]);
        let mut possible = Formula::FALSE;
        for &element in known {
            possible = self.add_vectors(possible, &frontier, dimensions)?;
            frontier = self.extend(&frontier, element, classes, dimensions)?;
        }
        let mut reached = Vectors::new();
        while !frontier.is_empty() {
            let mut new = Vectors::new();
            for (vector, condition) in frontier {
                let old = reached.get(&vector).copied().unwrap_or(Formula::FALSE);
                if self.logic.and_not(condition, old)? != Formula::FALSE {
                    reached.insert(vector.clone(), self.logic.or(old, condition)?);
                    new.insert(vector, condition);
                }
            }
            frontier = self.extend(&new, None, classes, dimensions)?;
        }
        self.add_vectors(possible, &reached, dimensions)
    }

    /// Appends this element, or else any element, to each list.
    fn extend(
        &mut self,
        lists: &Vectors,
        element: Option<Term>,
        classes: &[Class],
        dimensions: &[Dimension],
    ) -> Limited<Vectors> {
        let mut longer = Vectors::new();
        for class in classes {
            let is_member = match element {
                Some(element) => Substitution::of_element(element).formula(&mut self.logic, class.definition)?,
                None => class.is_inhabited,
            };
            for (vector, &condition) in lists {
                self.logic.charge(4 + dimensions.len() as u64)?;
                let counts = vector.iter().zip(&class.satisfies).zip(dimensions);
                let vector =
                    counts.map(|((count, &holds), dimension)| (count + u64::from(holds)).min(highest(dimension)));
                let (entry, condition) = (longer.entry(vector.collect()), self.logic.and(condition, is_member)?);
                let entry = entry.or_insert(Formula::FALSE);
                *entry = self.logic.or(*entry, condition)?;
            }
        }
        Ok(longer)
    }

    fn add_vectors(&mut self, mut possible: Formula, vectors: &Vectors, dimensions: &[Dimension]) -> Limited<Formula> {
        for (vector, &condition) in vectors {
            let mut case = condition;
            for (count, (_, thresholds)) in vector.iter().zip(dimensions) {
                for &(least, atom) in thresholds {
                    let literal = self.logic.signed(atom, *count >= least)?;
                    case = self.logic.and(case, literal)?;
                }
            }
            possible = self.logic.or(possible, case)?;
        }
        Ok(possible)
    }
}
