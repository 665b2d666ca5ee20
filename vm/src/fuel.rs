//! The limit on how much the machine computes between two events.
//!
//! A driver can only stop a run between events, so this limit is also what makes a run respond to a signal. Fuel is
//! counted in work rather than in time, which keeps replays deterministic. One unit is about ten nanoseconds of an
//! optimized build.

use std::cell::Cell;

use crate::{EvalError, Value};

/// The fuel that each event provides.
const CAPACITY: usize = 200_000_000;

/// How many bytes can be copied, compared or searched for one unit.
const BYTES_PER_UNIT: usize = 64;

/// How many bytes of new text one unit buys. This keeps what one event can allocate to about 1.5 GiB.
const NEW_BYTES_PER_UNIT: usize = 8;

/// How deep a computed value may nest. A deeper one could overflow the stack when it is printed or dropped.
const MAX_VALUE_DEPTH: u32 = 256;

#[derive(Clone, Debug)]
pub(crate) struct Fuel(Cell<usize>);

impl Fuel {
    pub fn full() -> Self {
        Self(Cell::new(CAPACITY))
    }

    pub fn at_most(units: usize) -> Self {
        Self(Cell::new(units.min(CAPACITY)))
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    /// Spends fuel. Once this has failed, none is left until the next event.
    pub fn charge(&self, units: usize) -> Result<(), EvalError> {
        let left = self.0.get().checked_sub(units);
        self.0.set(left.unwrap_or(0));
        if left.is_some() { Ok(()) } else { Err(EvalError::OutOfFuel) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.get() == 0
    }

    /// Pays for one pass over a text.
    pub fn charge_text(&self, text: &str) -> Result<(), EvalError> {
        self.charge(text.len() / BYTES_PER_UNIT)
    }

    /// Pays for the memory of a text that has just been made, or of a list of such texts.
    pub fn charge_new_text(&self, value: &Value) -> Result<(), EvalError> {
        let texts = value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Value::as_text);
        self.charge(texts.map(|text| text.len()).sum::<usize>() / NEW_BYTES_PER_UNIT)
    }

    /// Pays for one pass over everything in a value, and rejects a value that nests too deep. Values share their
    /// members, so a loop can build one that is exponentially larger than the memory it takes.
    pub fn charge_value(&self, value: &Value) -> Result<(), EvalError> {
        self.charge_nested(value, MAX_VALUE_DEPTH)
    }

    fn charge_nested(&self, value: &Value, depth_left: u32) -> Result<(), EvalError> {
        self.charge(4)?;
        let Some(depth_left) = depth_left.checked_sub(1) else { return Err(EvalError::ValueTooDeep(MAX_VALUE_DEPTH)) };
        match value.data() {
            Value::List(items) => items.iter().try_for_each(|item| self.charge_nested(item, depth_left)),
            Value::Record(fields) => fields.values().try_for_each(|field| self.charge_nested(field, depth_left)),
            Value::Text(text) => self.charge_text(text),
            _ => Ok(()),
        }
    }
}
