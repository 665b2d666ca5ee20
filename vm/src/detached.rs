//! Evaluates expressions outside a run.

use crate::eval::Evaluator;
use crate::fuel::Fuel;
use crate::pattern::PatternCache;
use crate::{EvalError, ExprId, Program, Slot, Value};

/// Gives an expression the value that the machine would give it, with slots that the caller supplies.
#[derive(Debug, Default)]
pub struct DetachedEvaluator {
    patterns: PatternCache,
}

impl DetachedEvaluator {
    /// Spends at most `fuel`, and also returns how much it has spent. The program must have passed verification.
    pub fn evaluate<'a>(
        &self,
        program: &Program,
        expr: ExprId,
        slots: &dyn Fn(Slot) -> Option<&'a Value>,
        fuel: usize,
    ) -> (Result<Value, EvalError>, usize) {
        let fuel = Fuel::at_most(fuel);
        // Wrapping the lookup shortens the lifetime of its results to that of the fuel.
        let (before, slots) = (fuel.left(), |slot| slots(slot));
        let value =
            Evaluator { program, slots: &slots, fuel: &fuel, patterns: &self.patterns, element: None }.value(expr);
        (value, before - fuel.left())
    }
}
