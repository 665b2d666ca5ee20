//! `wait` steps, and the wait before a retry.

use planc_vm::{Expr, Function, Instruction, Slot, Value};

use super::generator::Generator;

/// The factors by which `backoff` is multiplied before the first retries. The last one also holds for all later ones.
const BACKOFF_FACTORS: [u64; 5] = [1, 2, 4, 8, 16];

impl Generator<'_> {
    pub(super) fn wait(&mut self, secs: u64, into: Slot) {
        let millis = self.asm.constant(secs.saturating_mul(1000));
        self.emit(Instruction::Wait { millis, into });
    }

    /// Waits before the retry whose number, counted from 1, is in `retries`.
    pub(super) fn back_off(&mut self, backoff_secs: Option<u64>, retries: Slot) {
        let Some(first) = backoff_secs else { return };
        let waits = BACKOFF_FACTORS.map(|factor| first.saturating_mul(1000 * factor));
        let (number, steps) = (self.asm.load(retries), self.asm.constant(waits.len() as u64));
        let is_growing = self.asm.apply(Function::Less, [number, steps]);
        let position = self.asm.expr(Expr::If(is_growing, number, steps));
        let waits = self.asm.constant(waits.into_iter().map(Value::from).collect::<Value>());
        let millis = self.asm.apply(Function::Nth, [waits, position]);
        self.emit(Instruction::Wait { millis, into: self.reply });
    }
}
