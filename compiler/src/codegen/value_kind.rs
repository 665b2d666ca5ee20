//! Says what the form of a compiled expression tells about its value.

use planc_vm::{Access, Expr, ExprId, Function as F, Operand, Root, Value};

use super::generator::Generator;

/// The kind of value that an expression gives unless it gives null, as far as its form tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Truth,
    Number,
    Text,
    List,
    Unknown,
}

impl ValueKind {
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Truth | Self::Number | Self::Text)
    }
}

impl Generator<'_> {
    pub(super) fn value_kind(&self, value: ExprId) -> ValueKind {
        let is_constant = |id, truth| *self.form(id) == Expr::Constant(Value::Bool(truth));
        match self.form(value) {
            Expr::Constant(Value::Bool(_)) | Expr::Matches(..) => ValueKind::Truth,
            Expr::Constant(Value::Number(_)) => ValueKind::Number,
            Expr::Constant(Value::Text(_)) | Expr::Concat(_) | Expr::Repeat { .. } => ValueKind::Text,
            Expr::Constant(Value::List(_)) => ValueKind::List,
            // `&&` and `||` are compiled to the first of these, and the `if` of a template to the second.
            &Expr::If(_, then, otherwise) if is_constant(then, true) || is_constant(otherwise, false) => {
                ValueKind::Truth
            }
            &Expr::If(_, then, _) if matches!(self.form(then), Expr::Concat(_)) => ValueKind::Text,
            Expr::Apply(function, operands) => match function {
                F::Not | F::Equal | F::Less | F::LessOrEqual | F::Contains | F::Matches | F::All | F::Any => {
                    ValueKind::Truth
                }
                F::Len | F::Sum | F::Round | F::Subtract | F::Multiply | F::Divide | F::Remainder => ValueKind::Number,
                F::Text | F::JoinWith | F::Trim | F::Lower | F::Tail | F::RejectList => ValueKind::Text,
                F::Split | F::Chunk | F::Unique => ValueKind::List,
                F::Add => {
                    let mut kinds = operands.iter().rev().map(|&operand| self.value_kind(operand));
                    kinds.find(|&kind| kind != ValueKind::Unknown).unwrap_or(ValueKind::Unknown)
                }
                _ => ValueKind::Unknown,
            },
            _ => ValueKind::Unknown,
        }
    }

    pub(super) fn can_be_text(&self, value: ExprId) -> bool {
        matches!(self.value_kind(value), ValueKind::Text | ValueKind::Unknown)
    }

    /// Returns whether a value is a template, a block in one, or a sum of texts.
    pub(super) fn is_built_from_parts(&self, value: ExprId) -> bool {
        matches!(self.form(value), Expr::Concat(_) | Expr::Repeat { .. } | Expr::If(..) | Expr::Apply(F::Add, _))
            && self.value_kind(value) == ValueKind::Text
    }

    /// Returns the value that can be a text and that a comparison only tests for being empty, if there is one.
    pub(super) fn tested_for_emptiness(&self, test: ExprId) -> Option<ExprId> {
        let Expr::Apply(F::Equal | F::Less | F::LessOrEqual, sides) = self.form(test) else { return None };
        let tested = |[side, other]: [ExprId; 2]| match self.form(side) {
            Expr::Apply(F::Len, operands) if *self.form(other) == Expr::Constant(0.into()) => Some(operands[0]),
            _ => (self.constant_text(other) == Some("")).then_some(side),
        };
        let value = tested([sides[0], sides[1]]).or_else(|| tested([sides[1], sides[0]]))?;
        (self.can_be_text(value) && !self.selects_many(value)).then_some(value)
    }

    /// Returns `None` if the sign of a number is not known.
    pub(super) fn is_negative(&self, number: ExprId) -> Option<bool> {
        match self.form(number) {
            Expr::Constant(Value::Number(number)) => Some(number.as_f64()? < 0.0),
            Expr::Apply(F::Len, _) => Some(false),
            _ => None,
        }
    }

    pub(super) fn constant_text(&self, value: ExprId) -> Option<&str> {
        if let Expr::Constant(Value::Text(text)) = self.form(value) { Some(text) } else { None }
    }

    /// Returns the root and the path of the list whose elements a `len`, or a sum of several, counts.
    pub(super) fn counted_list(&self, count: ExprId) -> Option<(&Root, &[Access])> {
        match self.form(count) {
            Expr::Apply(F::Len, operands) => self.selected_list(operands[0]),
            Expr::Apply(F::Add, sides) => {
                self.counted_list(sides[0]).filter(|&list| self.counted_list(sides[1]) == Some(list))
            }
            _ => None,
        }
    }

    fn selected_list(&self, value: ExprId) -> Option<(&Root, &[Access])> {
        match self.form(value) {
            Expr::Select(select) => {
                let path = select.path.split(|access| matches!(access, Access::Every | Access::Filter(_))).next()?;
                Some((&select.root, path))
            }
            Expr::Apply(F::InheritFailure, operands) => self.selected_list(operands[0]),
            _ => None,
        }
    }

    pub(super) fn selects_many(&self, value: ExprId) -> bool {
        match self.form(value) {
            Expr::Select(select) => {
                select.path.iter().any(|access| matches!(access, Access::Every | Access::Filter(_)))
            }
            Expr::Apply(F::InheritFailure, operands) => self.selects_many(operands[0]),
            _ => false,
        }
    }

    pub(super) fn operands(&self, value: ExprId) -> Vec<ExprId> {
        let expr = |operand| if let Operand::Expr(id) = operand { Some(id) } else { None };
        self.form(value).operands().into_iter().filter_map(expr).collect()
    }

    pub(super) fn form(&self, value: ExprId) -> &Expr {
        &self.asm.program.exprs[value.index()]
    }
}
