//! The functions that the logic does not interpret. They are evaluated when their operands are known.

use planc_vm::{Function as F, Value};

use super::{Kinds, Limited, Logic, Node, Operator, Term};

/// The most operands whose possible constants are tried in every combination.
const MAX_COMBINED: usize = 4;

impl Operator {
    pub(super) fn result_kinds(self) -> Kinds {
        let function = match self {
            Self::Concat | Self::TrimLineBreaks | Self::Repeat(_) => return Kinds::TEXT,
            Self::Captures(_) => return Kinds::WHOLE_LIST,
            Self::Fails(_) => return Kinds::BOOLEAN,
            Self::Function(function) => function,
        };
        match function {
            F::Text | F::Join | F::JoinCopies | F::JoinWith | F::Trim | F::Lower | F::Tail => Kinds::TEXT,
            F::Add | F::Subtract | F::Multiply | F::Divide | F::Remainder | F::Sum | F::Round => Kinds::NUMBER,
            F::Number => Kinds::NUMBER | Kinds::NULL,
            F::Contains | F::Matches | F::Settled => Kinds::BOOLEAN,
            F::Rows | F::Union | F::StillOpen | F::Overlay | F::Ranked | F::Split | F::Arguments => Kinds::WHOLE_LIST,
            F::Chunk | F::Unique => Kinds::LIST,
            _ => Kinds::ALL,
        }
    }

    /// Returns the result for operands to which the function does not apply. No run uses it, but a term must have one
    /// of its kinds in every state.
    fn default_result(self) -> Value {
        let candidates = [Value::Null, false.into(), 0.into(), "".into(), Value::from_iter([])];
        candidates.into_iter().find(|value| Kinds::of(value).is_within(self.result_kinds())).unwrap_or_default()
    }
}

impl Logic<'_> {
    pub fn opaque(&mut self, operator: Operator, mut operands: Vec<Term>) -> Limited<Term> {
        self.charge(1 + operands.len() as u64)?;
        for operand in &mut operands {
            *operand = self.without_bounds(*operand);
        }
        let values = operands.iter().map(|&operand| self.as_value(operand)).collect::<Option<Vec<_>>>();
        if let Some(result) = values.and_then(|values| self.evaluate(operator, &values)) {
            self.charge(result.as_text().map_or(0, |text| text.len() as u64 / 16))?;
            return self.constant(&result);
        }
        // A choice is moved outward if that lets the function be evaluated, or separates a null from the real operand.
        let is_enumerated =
            operands.len() <= MAX_COMBINED && operands.iter().all(|&operand| self.is_enumerated(operand));
        for position in 0..operands.len() {
            if let Node::Choice(test, then, otherwise) = *self.node(operands[position])
                && (is_enumerated
                    || (operands.len() <= 2 && [then, otherwise].iter().any(|&side| self.is_enumerated(side))))
            {
                return self.in_both((test, then, otherwise), |this, side| {
                    operands[position] = side;
                    this.opaque(operator, operands.clone())
                });
            }
        }
        match (operator, &operands[..]) {
            (Operator::Concat | Operator::Function(F::Text), &[only]) => self.text_of(operator, only),
            (Operator::Function(F::Number), &[text]) => self.number_in(text),
            _ => self.build(Node::Opaque(operator, operands.into())),
        }
    }

    /// Parses a text as a number, which undoes the conversion of a counter to text.
    fn number_in(&mut self, text: Term) -> Limited<Term> {
        match *self.node(text) {
            Node::Choice(test, then, otherwise) => self
                .in_both((test, then, otherwise), |this, side| this.opaque(Operator::Function(F::Number), vec![side])),
            Node::Opaque(Operator::Function(F::Text), ref value) if self.is_counter(value[0]) => Ok(value[0]),
            _ => self.build(Node::Opaque(Operator::Function(F::Number), [text].into())),
        }
    }

    /// Converts one value to text, which changes nothing if it already has one.
    fn text_of(&mut self, operator: Operator, value: Term) -> Limited<Term> {
        match *self.node(value) {
            _ if self.kinds(value) == Kinds::TEXT && !self.can_be_bound(value)? => Ok(value),
            Node::Command { text, .. } => Ok(text),
            Node::Choice(test, then, otherwise) => {
                self.in_both((test, then, otherwise), |this, side| this.opaque(operator, vec![side]))
            }
            Node::OrNull(inner) | Node::Annotated { value: inner, .. } => self.text_of(operator, inner),
            _ => self.build(Node::Opaque(operator, [value].into())),
        }
    }

    /// Returns whether a term is a choice between constants.
    fn is_enumerated(&self, term: Term) -> bool {
        let mut pending = vec![term];
        for _ in 0..64 {
            let Some(term) = pending.pop() else { return true };
            match *self.node(term) {
                Node::Choice(_, then, otherwise) => pending.extend([then, otherwise]),
                _ if self.term_vars(term).is_empty() => {}
                _ => return false,
            }
        }
        false
    }

    fn evaluate(&self, operator: Operator, operands: &[Value]) -> Option<Value> {
        let text = || F::Text.apply(operands).unwrap_or_default().to_string();
        let result = match operator {
            Operator::Function(function) => function.apply(operands).ok(),
            Operator::Concat => Some(operands.iter().map(Value::to_string).collect::<String>().into()),
            Operator::Captures(pattern) => self.pattern(pattern).captures(&text()).ok(),
            Operator::TrimLineBreaks => Some(text().trim_end_matches(['\n', '\r']).into()),
            Operator::Repeat(_) | Operator::Fails(_) => return None,
        };
        let result = result.filter(|result| Kinds::of(result).is_within(operator.result_kinds()));
        Some(result.unwrap_or_else(|| operator.default_result()))
    }
}
