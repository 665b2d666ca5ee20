//! Tests of terms. A test is pushed into its term as far as possible, and what remains becomes an atom.

use planc_vm::{Function, PatternId, Value};

use super::patterns::{Literals, literals};
use super::{Formula, Kinds, Limited, Logic, Node, Operator, Term, Test};

impl Logic<'_> {
    pub fn is(&mut self, term: Term, kinds: Kinds) -> Limited<Formula> {
        self.test(term, Test::Is(kinds))
    }

    pub fn is_not(&mut self, term: Term, kinds: Kinds) -> Limited<Formula> {
        self.is(term, !kinds)
    }

    pub fn truthy(&mut self, term: Term) -> Limited<Formula> {
        self.test(term, Test::Truthy)
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Limited<Formula> {
        self.test(left, Test::Equal(right))
    }

    pub fn less(&mut self, left: Term, right: Term) -> Limited<Formula> {
        self.test(left, Test::Less(right))
    }

    pub fn at_least(&mut self, counter: Term, least: u64) -> Limited<Formula> {
        self.test(counter, Test::AtLeast(least))
    }

    pub fn test(&mut self, subject: Term, test: Test) -> Limited<Formula> {
        self.charge(1)?;
        if let Some(&known) = self.tests.get(&(subject, test)) {
            return Ok(known);
        }
        let result = self.unwrap_and_test(subject, test)?;
        self.tests.insert((subject, test), result);
        Ok(result)
    }

    fn unwrap_and_test(&mut self, subject: Term, test: Test) -> Limited<Formula> {
        match (&*self.node(subject), test) {
            (_, Test::Is(kinds)) if self.kinds(subject).is_within(kinds) => return Ok(Formula::TRUE),
            (_, Test::Is(kinds)) if !self.kinds(subject).intersects(kinds) => return Ok(Formula::FALSE),
            (&Node::Choice(condition, then, otherwise), _) => {
                let (then, otherwise) = (self.test(then, test)?, self.test(otherwise, test)?);
                return self.choose(condition, then, otherwise);
            }
            (&Node::OrNull(inner), Test::Is(kinds)) => {
                let has_null = kinds.intersects(Kinds::NULL);
                return self.is(inner, if has_null { kinds | Kinds::MISSING } else { kinds & !Kinds::MISSING });
            }
            (Node::Annotated { .. }, Test::Marked(_)) => {}
            (&(Node::OrNull(inner) | Node::Annotated { value: inner, .. }), _) => return self.test(inner, test),
            _ => {}
        }
        if let Some(operand) = test.operand() {
            let with = |operand| match test {
                Test::Equal(_) => Test::Equal(operand),
                Test::Less(_) => Test::Less(operand),
                _ => Test::Contains(operand),
            };
            match *self.node(operand) {
                Node::Choice(condition, then, otherwise) => {
                    let (then, otherwise) = (self.test(subject, with(then))?, self.test(subject, with(otherwise))?);
                    return self.choose(condition, then, otherwise);
                }
                Node::OrNull(inner) | Node::Annotated { value: inner, .. } => return self.test(subject, with(inner)),
                _ => {}
            }
        }
        match test {
            Test::Is(kinds) => self.simplify_is(subject, kinds),
            Test::Truthy => self.simplify_truthy(subject),
            Test::Equal(other) => self.simplify_equal(subject, other),
            Test::Less(other) => self.simplify_less(subject, other),
            Test::Contains(part) => self.simplify_contains(subject, part),
            Test::Matches(pattern) => self.simplify_matches(subject, pattern),
            Test::Whole => self.simplify_whole(subject),
            Test::AtLeast(least) => self.simplify_at_least(subject, least),
            Test::Size(least) => self.simplify_size(subject, least),
            Test::Count(predicate, least) => self.simplify_count(subject, predicate, least),
            Test::Marked(mark) => self.simplify_marked(subject, mark),
        }
    }

    /// A set of kinds and its complement share one atom.
    fn simplify_is(&mut self, subject: Term, kinds: Kinds) -> Limited<Formula> {
        let (inside, outside) = (self.kinds(subject) & kinds, self.kinds(subject) & !kinds);
        if let Node::Opaque(Operator::Function(Function::Unique | Function::Chunk), ref operands) = *self.node(subject)
        {
            // These mark their result only if they are given a mark.
            let is_marked = self.is(Term::ELEMENT, Kinds::MARKED)?;
            let (outer, inner) = (self.is(operands[0], Kinds::MARKED)?, self.count(operands[0], is_marked, 1)?);
            let (has_mark, atom) = (self.or(outer, inner)?, self.atom(subject, Test::Is(Kinds::PARTIAL_LIST))?);
            let is_partial = self.and(has_mark, atom)?;
            return self.signed(is_partial, inside == Kinds::PARTIAL_LIST);
        }
        let atom = self.atom(subject, Test::Is(inside.min(outside)))?;
        self.signed(atom, inside < outside)
    }

    fn simplify_truthy(&mut self, subject: Term) -> Limited<Formula> {
        let is_text = |part: &Term| self.as_text(*part).is_some_and(|text| !text.is_empty());
        match &*self.node(subject) {
            Node::Missing | Node::Constant(_) => Ok(self.as_scalar(subject).is_some_and(Value::is_true).into()),
            Node::Len(_) | Node::Plus(..) => self.at_least(subject, 1),
            _ if self.is_solvable(subject) => {
                let zero = self.scalar(0);
                let is_zero = self.equal(subject, zero)?;
                self.not(is_zero)
            }
            Node::Opaque(Operator::Concat, parts) if parts.iter().any(is_text) => Ok(Formula::TRUE),
            _ if self.kinds(subject).is_within(Kinds::LIST | Kinds::RECORD | Kinds::COMMAND) => Ok(Formula::TRUE),
            _ if self.kinds(subject) == Kinds::TEXT => self.test(subject, Test::Size(1)),
            _ => self.atom(subject, Test::Truthy),
        }
    }

    fn simplify_whole(&mut self, subject: Term) -> Limited<Formula> {
        match (&*self.node(subject), self.as_scalar(subject)) {
            _ if !self.kinds(subject).intersects(Kinds::NUMBER) => Ok(Formula::FALSE),
            (Node::Len(_) | Node::Plus(..), _) => Ok(Formula::TRUE),
            (_, Some(Value::Number(number))) => Ok(number.as_f64().is_some_and(|number| number.fract() == 0.0).into()),
            _ => self.atom(subject, Test::Whole),
        }
    }

    fn simplify_at_least(&mut self, subject: Term, least: u64) -> Limited<Formula> {
        match *self.node(subject) {
            _ if least == 0 => Ok(Formula::TRUE),
            _ if !self.kinds(subject).intersects(Kinds::NUMBER) => Ok(Formula::FALSE),
            Node::Constant(_) => Ok((self.as_scalar(subject).and_then(Value::as_u64) >= Some(least)).into()),
            Node::Plus(inner, more) => self.at_least(inner, least.saturating_sub(more)),
            Node::Len(whole) => {
                let (as_list, otherwise) = (self.has_items(whole, least)?, self.test(whole, Test::Size(least))?);
                self.or(as_list, otherwise)
            }
            _ => self.atom(subject, Test::AtLeast(least)),
        }
    }

    fn simplify_size(&mut self, subject: Term, least: u64) -> Limited<Formula> {
        match *self.node(subject) {
            _ if least == 0 => Ok(Formula::TRUE),
            _ if !self.kinds(subject).intersects(Kinds::TEXTUAL | Kinds::RECORD) => Ok(Formula::FALSE),
            Node::Constant(_) | Node::Record(_) | Node::Command { .. } => {
                let length = self.len(subject)?;
                self.at_least(length, least)
            }
            Node::Opaque(Operator::TrimLineBreaks, ref text) => {
                let (before, after) = (self.test(text[0], Test::Size(least))?, self.atom(subject, Test::Size(least))?);
                self.and(before, after)
            }
            _ => self.test_converted(subject, Test::Size(least)),
        }
    }

    /// Tests a text. If it is one value that was converted to text, it is that value wherever the value has a text.
    pub(super) fn test_converted(&mut self, subject: Term, test: Test) -> Limited<Formula> {
        let atom = self.atom(subject, test)?;
        let Node::Opaque(operator @ (Operator::Concat | Operator::Function(Function::Text)), ref parts) =
            *self.node(subject)
        else {
            return Ok(atom);
        };
        let [value] = **parts else { return Ok(atom) };
        let of_null = self.opaque(operator, vec![Term::NULL])?;
        let (is_null, for_null) = (self.is(value, Kinds::NULLISH)?, self.test(of_null, test)?);
        let (has_text, for_text) = (self.is(value, Kinds::TEXTUAL)?, self.test(value, test)?);
        let otherwise = self.choose(is_null, for_null, if test == Test::Size(1) { Formula::TRUE } else { atom })?;
        self.choose(has_text, for_text, otherwise)
    }

    /// Returns the text of a constant, as [`Function::Text`] gives it.
    fn constant_text(&self, term: Term) -> Option<String> {
        self.as_value(term).map(|value| if value.is_null() { String::new() } else { value.to_string() })
    }

    fn simplify_contains(&mut self, whole: Term, part: Term) -> Limited<Formula> {
        let words = self.constant_text(part);
        let test = Test::Contains(words.clone().map_or(part, |words| self.scalar(words)));
        match (&*self.node(whole), self.constant_text(whole), words) {
            (_, Some(text), Some(words)) => Ok(text.contains(&words).into()),
            (_, _, words) if whole == part || words.as_deref() == Some("") => Ok(Formula::TRUE),
            (&Node::Command { text, .. }, ..) => self.test(text, test),
            (Node::Opaque(Operator::Function(Function::Text), value), ..) => self.test(value[0], test),
            (Node::Opaque(Operator::TrimLineBreaks, text), _, Some(words)) if !words.ends_with(['\n', '\r']) => {
                self.test(text[0], test)
            }
            (Node::Opaque(Operator::Concat, parts), _, Some(_)) if parts.len() > 1 => {
                let mut ways = vec![self.atom(whole, test)?];
                for &part in parts {
                    ways.push(self.test(part, test)?);
                }
                self.any(ways)
            }
            (_, _, Some(_)) if self.kinds(whole) == Kinds::TEXT => self.test_converted(whole, test),
            _ => self.atom(whole, test),
        }
    }

    fn simplify_matches(&mut self, subject: Term, id: PatternId) -> Limited<Formula> {
        let (pattern, test) = (self.pattern(id), Test::Matches(id));
        if let Some(text) = self.constant_text(subject) {
            self.charge(text.len() as u64 / 4)?;
            return Ok(pattern.regex().is_ok_and(|regex| regex.is_match(&text)).into());
        }
        self.charge(pattern.source.len() as u64)?;
        let (subject, alternatives, test_for): (_, _, fn(Term) -> Test) = match literals(&pattern.source) {
            Some(Literals::Anywhere(alternatives)) => (subject, alternatives, Test::Contains),
            Some(Literals::Whole(alternatives)) => {
                (self.opaque(Operator::Function(Function::Text), vec![subject])?, alternatives, Test::Equal)
            }
            None => {
                return match &*self.node(subject) {
                    &Node::Command { text, .. } => self.test(text, test),
                    Node::Opaque(Operator::Function(Function::Text), value) => self.test(value[0], test),
                    _ => self.test_converted(subject, test),
                };
            }
        };
        alternatives.into_iter().try_fold(Formula::FALSE, |any, words| {
            let words = self.scalar(words);
            let is_found = self.test(subject, test_for(words))?;
            self.or(any, is_found)
        })
    }
}
