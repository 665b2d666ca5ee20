//! The cases of a text: the empty text, each constant that it is compared with, and any other.

use regex_syntax::hir::literal::Extractor;

use super::{Subject, Theory};
use crate::Set;
use crate::logic::{Formula, Kinds, Limited, Term, Test};

impl Theory<'_> {
    pub(super) fn text_cases(&mut self, subject: &Subject) -> Limited<Formula> {
        let (mut constants, mut ordered, mut equated) =
            (Set::from_iter([Term::EMPTY_TEXT]), Set::default(), Vec::new());
        for &atom in &subject.atoms {
            let Some(other) = self.compared_with(subject, atom) else { continue };
            let is_constant = self.logic.as_text(other).is_some();
            constants.extend(is_constant.then_some(other));
            match self.logic.definition(atom).1 {
                Test::Less(_) if self.logic.kinds(other).intersects(Kinds::TEXTUAL) => drop(ordered.insert(other)),
                Test::Equal(_) if !is_constant => equated.push((self.logic.literal(atom), other)),
                _ => {}
            }
        }
        let ordered: Vec<_> = ordered.into_iter().collect();
        let mut facts =
            vec![self.of_kind(subject, Kinds::TEXT)?, self.total_order(subject.term, Kinds::TEXT, &ordered)?];
        for (is_equal, other) in equated {
            let (is_text, is_alike) = (self.logic.is(other, Kinds::TEXT)?, self.exactly(subject, other)?);
            let is_same = self.logic.and(is_equal, is_text)?;
            facts.push(self.logic.implies(is_same, is_alike)?);
            let is_long = self.logic.test(other, Test::Size(1))?;
            facts.push(self.logic.implies(is_equal, is_long)?);
        }
        let mut tests = self.tests(subject);
        tests.retain(|(_, test)| matches!(test, Test::Size(_) | Test::Contains(_) | Test::Matches(_)));
        for &(premise, stronger) in &tests {
            for &(conclusion, weaker) in tests.iter().filter(|(other, _)| *other != premise) {
                self.logic.charge(if matches!((stronger, weaker), (Test::Size(_), _)) { 1 } else { 16 })?;
                if self.implies_for_texts(stronger, weaker).unwrap_or(false) {
                    facts.push(self.logic.implies(premise, conclusion)?);
                }
            }
        }
        let mut cases = self.logic.all(facts)?;
        for constant in constants {
            let case = self.exactly(subject, constant)?;
            cases = self.logic.or(cases, case)?;
        }
        Ok(cases)
    }

    /// Returns whether every text that passes one test passes the other, if that is easy to tell.
    fn implies_for_texts(&self, stronger: Test, weaker: Test) -> Option<bool> {
        let logic = &self.logic;
        let syntax = |id| regex_syntax::parse(&logic.pattern(id).source).ok();
        match (stronger, weaker) {
            (Test::Size(more), Test::Size(fewer)) => Some(more >= fewer),
            (Test::Contains(words), Test::Size(least)) => Some(logic.as_text(words)?.chars().count() as u64 >= least),
            (Test::Contains(words), Test::Contains(part)) => {
                Some(logic.as_text(words)?.contains(&*logic.as_text(part)?))
            }
            (Test::Contains(words), Test::Matches(id)) => {
                // An anchor or a word boundary depends on the text around the words.
                let is_context_free = syntax(id)?.properties().look_set().is_empty();
                Some(is_context_free && logic.pattern(id).regex().ok()?.is_match(&logic.as_text(words)?))
            }
            (Test::Matches(id), Test::Contains(part)) => {
                let (prefixes, part) = (Extractor::new().extract(&syntax(id)?), logic.as_text(part)?);
                let has_part = |prefix: &[u8]| prefix.windows(part.len().max(1)).any(|bytes| bytes == part.as_bytes());
                Some(prefixes.literals()?.iter().all(|prefix| has_part(prefix.as_bytes())))
            }
            _ => None,
        }
    }
}
