//! Evaluates expressions against the slots of a fiber.

mod arithmetic;
mod bounds;
mod functions;
mod gather;
mod lists;
mod operand;
mod render;
mod select;
mod text;
pub(crate) mod votes;

use self::text::to_text;
use crate::fuel::Fuel;
use crate::pattern::PatternCache;
use crate::{EvalError, Expr, ExprId, Function, Program, Slot, Text, Value};

/// Everything that an expression can depend on.
#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub program: &'a Program,
    /// Looks a slot up. It returns `None` for a slot that has never been written.
    pub slots: &'a dyn Fn(Slot) -> Option<&'a Value>,
    pub fuel: &'a Fuel,
    pub patterns: &'a PatternCache,
    /// The element that the innermost filter is testing.
    pub element: Option<&'a Value>,
}

impl Evaluator<'_> {
    pub fn value(&self, id: ExprId) -> Result<Value, EvalError> {
        self.fuel.charge(1)?;
        match &self.program.exprs[id.index()] {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Load(slot) => Ok((self.slots)(*slot).cloned().unwrap_or_default()),
            Expr::Select(select) => self.select(select),
            Expr::Concat(_) | Expr::Repeat { .. } => self.charged_as_new(self.render(id, &mut |_| {})?),
            Expr::List(items) => self.charged(items.iter().map(|&item| self.value(item)).collect::<Result<_, _>>()?),
            Expr::Record(fields) => {
                let fields = fields.iter().map(|(name, value)| Ok((name.clone(), self.value(*value)?)));
                self.charged(Value::record(fields.collect::<Result<Vec<_>, EvalError>>()?))
            }
            Expr::If(test, then, otherwise) => {
                self.value(if self.value(*test)?.is_true() { *then } else { *otherwise })
            }
            Expr::Coalesce(value, default) => match self.value(*value)? {
                null if null.is_null() => Ok(lists::inherit_failure(self.value(*default)?, &null)),
                value => Ok(value),
            },
            Expr::Matches(text, pattern) => {
                Ok(self.program.patterns[pattern.index()].is_match(&self.text(*text)?, self.fuel)?.into())
            }
            Expr::Captures(text, pattern) => self
                .charged_as_new(self.program.patterns[pattern.index()].captures_with(&self.text(*text)?, self.fuel)?),
            Expr::Apply(function, operands) => {
                let operands = operands.iter().map(|&operand| self.value(operand)).collect::<Result<Vec<_>, _>>()?;
                let result = functions::apply(*function, &operands, self.fuel, self.patterns, self.has_folders())
                    .map_err(|error| self.located(id, error))?;
                // Other lists share their elements with an operand.
                let is_new = *function == Function::Split || matches!(result, Value::Text(_));
                if is_new { self.charged_as_new(result) } else { Ok(result) }
            }
            Expr::Try(operand) => match self.value(*operand) {
                Err(EvalError::OutOfFuel) => Err(EvalError::OutOfFuel),
                result => Ok(result.unwrap_or_default()),
            },
        }
    }

    /// Evaluates an expression to the text that a prompt would show, except that null becomes empty text.
    pub fn text(&self, id: ExprId) -> Result<Text, EvalError> {
        to_text(&self.value(id)?, self.fuel)
    }

    /// Evaluates a program and its arguments. An argument that is a list gives one word for each element.
    pub fn words(&self, ids: &[ExprId]) -> Result<Vec<Text>, EvalError> {
        let mut words = Vec::with_capacity(ids.len());
        for &id in ids {
            let value = self.value(id)?;
            for word in value.as_list().filter(|_| !words.is_empty()).unwrap_or(std::slice::from_ref(&value)) {
                self.fuel.charge(1)?;
                words.push(to_text(word, self.fuel)?);
            }
        }
        Ok(words)
    }

    fn charged_as_new(&self, text: Value) -> Result<Value, EvalError> {
        if self.program.charges_memory {
            self.fuel.charge_new_text(&text)?;
        }
        Ok(text)
    }

    /// Returns whether the driver replaces the names of folders in the program's texts.
    fn has_folders(&self) -> bool {
        !self.program.folders.is_empty()
    }

    /// Attributes an error to an expression. Running out of fuel is not the fault of the one that happens to be last.
    fn located(&self, id: ExprId, error: EvalError) -> EvalError {
        match self.program.expr_spans.get(&id) {
            Some(&span) if error != EvalError::OutOfFuel => EvalError::At { error: error.into(), span },
            _ => error,
        }
    }

    /// Charges for a container that has just been built, so that a loop cannot double or nest it without limit.
    fn charged(&self, value: Value) -> Result<Value, EvalError> {
        self.fuel.charge_value(&value)?;
        Ok(value)
    }
}
