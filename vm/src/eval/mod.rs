//! Evaluates expressions against a fiber's slots.

mod functions;
mod gather;
mod select;

use std::cell::Cell;

use regex::Regex;

use crate::{CauseKind, Expr, ExprId, MAX_TEXT, PatternId, Place, Program, Slot, Text, Value};

/// How deep a computed value may nest. Deeper ones would overflow the stack when shown or dropped.
const MAX_DEPTH: u32 = 256;

/// Something that the plan could not compute. No plan absorbs one.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: CauseKind,
    pub message: String,
    /// More exact than the instruction's, if known.
    pub place: Option<Place>,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { kind: CauseKind::Error, message, place: None }
    }
}

/// The work that may be done between two events, so that no bytecode can hang the machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fuel(Cell<usize>);

impl Fuel {
    pub fn refill(&self) {
        self.0.set(200_000_000);
    }

    pub fn burn(&self, amount: usize) -> Result<(), Fault> {
        let left = self.0.get().checked_sub(amount);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| "the plan computes for too long without a call or a command".to_owned().into())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Eval<'a> {
    pub program: &'a Program,
    pub slots: &'a dyn Fn(Slot) -> Option<&'a Value>,
    pub fuel: &'a Fuel,
    /// What the innermost filter is looking at.
    pub element: Option<&'a Value>,
}

impl Eval<'_> {
    pub fn value(&self, id: ExprId) -> Result<Value, Fault> {
        self.fuel.burn(1)?;
        match &self.program.exprs[id.index()] {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Load(slot) => Ok(self.load(*slot)),
            Expr::Select(select) => self.select(select),
            Expr::Concat(parts) => self.concat(parts),
            Expr::List(items) => self.bounded(items.iter().map(|&item| self.value(item)).collect::<Result<_, _>>()?),
            Expr::Record(fields) => {
                let fields = fields.iter().map(|(name, value)| Ok((name.clone(), self.value(*value)?)));
                self.bounded(Value::record(fields.collect::<Result<Vec<_>, Fault>>()?))
            }
            Expr::If(test, then, otherwise) => {
                self.value(if self.value(*test)?.is_true() { *then } else { *otherwise })
            }
            Expr::Matches(text, pattern) => Ok(self.regex(*pattern)?.is_match(&self.text(*text)?).into()),
            Expr::Captures(text, pattern) => Ok(gather::captures(&self.text(*text)?, self.regex(*pattern)?)),
            Expr::Apply(function, operands) => {
                let operands = operands.iter().map(|&operand| self.value(operand)).collect::<Result<Vec<_>, _>>()?;
                let value = functions::apply(*function, &operands)?;
                self.fuel
                    .burn(value.as_list().map_or(0, <[_]>::len) + value.as_text().map_or(0, |text| text.len() / 64))?;
                Ok(value)
            }
        }
    }

    pub fn load(&self, slot: Slot) -> Value {
        (self.slots)(slot).cloned().unwrap_or_default()
    }

    pub fn text(&self, id: ExprId) -> Result<Text, Fault> {
        Ok(functions::text(&self.value(id)?)?)
    }

    /// Refuses a value that a loop has nested or doubled out of all proportion.
    pub fn bounded(&self, value: Value) -> Result<Value, Fault> {
        self.weigh(&value, MAX_DEPTH).map(|()| value)
    }

    fn weigh(&self, value: &Value, depth: u32) -> Result<(), Fault> {
        self.fuel.burn(4)?;
        let depth = depth.checked_sub(1).ok_or_else(|| format!("a value nests more than {MAX_DEPTH} deep"))?;
        match value.data() {
            Value::List(items) => items.iter().try_for_each(|item| self.weigh(item, depth)),
            Value::Record(fields) => fields.values().try_for_each(|field| self.weigh(field, depth)),
            Value::Text(text) => self.fuel.burn(text.len() / 64),
            _ => Ok(()),
        }
    }

    fn concat(&self, parts: &[ExprId]) -> Result<Value, Fault> {
        let mut joined = String::with_capacity(128);
        for &part in parts {
            let value = self.value(part)?;
            push(&mut joined, &if value.is_null() { "null".into() } else { functions::text(&value)? })?;
        }
        self.fuel.burn(joined.len() / 64)?;
        Ok(joined.into())
    }

    fn regex(&self, id: PatternId) -> Result<&Regex, Fault> {
        self.program.patterns[id.index()].regex().map_err(|error| format!("a pattern is not usable: {error}").into())
    }
}

/// Adds to a text that may not outgrow a prompt.
fn push(text: &mut String, more: &str) -> Result<(), String> {
    if text.len() + more.len() > MAX_TEXT {
        return Err(too_long());
    }
    text.push_str(more);
    Ok(())
}

fn too_long() -> String {
    format!("the text would be longer than {} MiB", MAX_TEXT >> 20)
}
