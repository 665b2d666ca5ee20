//! The lemma of one value, as a disjunction of cases that together cover all values.
//!
//! In the case of a single value, each atom is equivalent to what substitution makes of it. In the case of a whole kind
//! or range, some atoms are decided, and the others are related as far as that is easy.

use super::{Subject, Theory};
use crate::logic::{Atom, Formula, Kinds, Limited, Node, Substitution, Term, Test};

impl Theory<'_> {
    pub(super) fn lemma(&mut self, subject: &Subject) -> Limited<Formula> {
        let mut subject = subject.clone();
        let (marks, parts) = (self.take_marks(&mut subject)?, self.link_parts(&mut subject)?);
        let links = self.logic.and(marks, parts)?;
        if subject.atoms.is_empty() {
            return Ok(links);
        }
        let kinds = subject.kinds;
        let mut cases = Vec::new();
        for value in [Term::MISSING, Term::NULL, Term::FAILED, Term::FALSE, Term::TRUE] {
            if kinds.intersects(self.logic.kinds(value)) {
                cases.push(self.exactly(&subject, value)?);
            }
        }
        let others =
            [Kinds::NUMBER, Kinds::TEXT, Kinds::WHOLE_LIST, Kinds::PARTIAL_LIST, Kinds::RECORD, Kinds::COMMAND];
        for kind in others.into_iter().filter(|&kind| kinds.intersects(kind)) {
            cases.push(match kind {
                Kinds::NUMBER => self.number_cases(&subject)?,
                Kinds::TEXT => self.text_cases(&subject)?,
                _ => self.container_case(&subject, kind)?,
            });
        }
        let cases = self.logic.any(cases)?;
        self.logic.and(links, cases)
    }

    /// Removes the tests of the value's marks from the subject, and says that they fail if it is part of an outcome.
    fn take_marks(&mut self, subject: &mut Subject) -> Limited<Formula> {
        let is_mark =
            |atom: &mut Atom| matches!(self.logic.definition(*atom), (term, Test::Marked(_)) if term == subject.term);
        let unmarked: Vec<_> = subject.atoms.extract_if(.., is_mark).map(|atom| (atom, false)).collect();
        let is_plain = subject.scope.kinds != Kinds::ALL && self.is_path(subject.term, subject.scope.var);
        self.logic.cube(if is_plain { &unmarked } else { &[] })
    }

    /// Says when the parts of a value exist, and adds the atoms that this takes to the subject.
    fn link_parts(&mut self, subject: &mut Subject) -> Limited<Formula> {
        let mut links = Formula::TRUE;
        for &part in &subject.parts {
            let exists = self.logic.is_not(part, Kinds::MISSING)?;
            let (condition, link) = match *self.logic.node(part) {
                Node::Index(list, index) => {
                    let is_long = self.logic.has_index(list, index)?;
                    (is_long, self.logic.iff(exists, is_long)?)
                }
                // Any value that has been saved has the field `file`, but no outcome has been.
                Node::Field(_, ref name) if &**name == "file" && subject.scope.kinds == Kinds::ALL => continue,
                _ => {
                    let has_fields = self.logic.is(subject.term, Kinds::RECORD | Kinds::COMMAND)?;
                    (has_fields, self.logic.implies(exists, has_fields)?)
                }
            };
            links = self.logic.and(links, link)?;
            subject.atoms.extend_from_slice(&self.logic.support(condition));
        }
        subject.atoms.sort_unstable();
        subject.atoms.dedup();
        Ok(links)
    }

    /// Returns the atoms that test the value itself, each with its test.
    pub(super) fn tests(&self, subject: &Subject) -> Vec<(Formula, Test)> {
        let definitions = subject.atoms.iter().map(|&atom| (self.logic.literal(atom), self.logic.definition(atom)));
        definitions.filter(|(_, (term, _))| *term == subject.term).map(|(atom, (_, test))| (atom, test)).collect()
    }

    /// If an atom compares the value with another, returns that other one.
    pub(super) fn compared_with(&self, subject: &Subject, atom: Atom) -> Option<Term> {
        match self.logic.definition(atom) {
            (left, Test::Equal(right) | Test::Less(right)) if left == subject.term => Some(right),
            (left, Test::Equal(right) | Test::Less(right)) if right == subject.term => Some(left),
            _ => None,
        }
    }

    /// Says that each atom has the truth that it has for another value.
    pub(super) fn exactly(&mut self, subject: &Subject, value: Term) -> Limited<Formula> {
        let mut substitution = Substitution::of_equal(&self.logic, subject.term, value);
        let (mut decided, mut facts) = (Vec::new(), Vec::new());
        for &atom in &subject.atoms {
            match substitution.atom(&mut self.logic, atom)? {
                image @ (Formula::TRUE | Formula::FALSE) => decided.push((atom, image == Formula::TRUE)),
                image => facts.push(self.logic.iff(self.logic.literal(atom), image)?),
            }
        }
        let decided = self.logic.cube(&decided)?;
        self.logic.all([decided].into_iter().chain(facts))
    }

    /// Says what holds for any value of a kind that is true and equals none of the scalars that it is compared with.
    pub(super) fn of_kind(&mut self, subject: &Subject, kind: Kinds) -> Limited<Formula> {
        let (mut decided, mut facts) = (Vec::new(), Vec::new());
        for &atom in &subject.atoms {
            let (literal, (tested, test)) = (self.logic.literal(atom), self.logic.definition(atom));
            if let Some(other) = self.compared_with(subject, atom) {
                let partners = match test {
                    Test::Equal(_) if kind != Kinds::COMMAND && self.is_tried(other) => Kinds::NONE,
                    Test::Equal(_) => kind.equal_kinds(),
                    _ => kind.equal_kinds() & (Kinds::NUMBER | Kinds::TEXTUAL),
                };
                match self.logic.is(other, partners)? {
                    Formula::FALSE => decided.push((atom, false)),
                    is_possible => facts.push(self.logic.implies(literal, is_possible)?),
                }
                continue;
            }
            let holds = match test {
                _ if tested != subject.term => continue,
                Test::Is(kinds) => kinds.intersects(kind),
                Test::Truthy => true,
                Test::Size(1) if kind == Kinds::TEXT => true,
                Test::Size(_) if !kind.intersects(Kinds::TEXTUAL | Kinds::RECORD) => false,
                Test::Count(..) if !kind.intersects(Kinds::LIST) => false,
                Test::Whole | Test::AtLeast(_) if kind != Kinds::NUMBER => false,
                _ => continue,
            };
            decided.push((atom, holds));
        }
        let decided = self.logic.cube(&decided)?;
        self.logic.all([decided].into_iter().chain(facts))
    }

    /// Returns whether a constant that a value is compared with gets a case of its own.
    fn is_tried(&self, term: Term) -> bool {
        self.logic.as_text(term).is_some() || self.logic.as_number(term).is_some()
    }

    fn container_case(&mut self, subject: &Subject, kind: Kinds) -> Limited<Formula> {
        let mut facts = vec![self.of_kind(subject, kind)?];
        if kind.intersects(Kinds::LIST) {
            facts.push(self.possible_counts(subject)?);
        }
        // Equal containers have the same length, although their parts may differ in their marks.
        let is_length = |test: &Test| matches!(test, Test::Count(Formula::TRUE, _) | Test::Size(_));
        let lengths: Vec<_> = self.tests(subject).into_iter().filter(|(_, test)| is_length(test)).collect();
        for &atom in subject.atoms.iter().filter(|_| kind != Kinds::COMMAND) {
            let Some(other) = self.compared_with(subject, atom) else { continue };
            let is_plain = self.logic.is_not(other, Kinds::COMMAND)?;
            let is_equal = self.logic.and(self.logic.literal(atom), is_plain)?;
            for &(ours, test) in &lengths {
                let theirs = self.logic.test(other, test)?;
                let is_same = self.logic.iff(ours, theirs)?;
                facts.push(self.logic.implies(is_equal, is_same)?);
            }
        }
        self.logic.all(facts)
    }
}
