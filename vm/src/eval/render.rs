//! Renders templates. All parts are written to one buffer, so nested conditions and loops copy nothing.

use std::ops::Range;

use super::Evaluator;
use super::operand::as_list;
use super::text::{append, to_text};
use crate::{EvalError, Expr, ExprId, Folder, Value};

/// The fuel for building the record that describes a position in a loop.
const POSITION_FUEL: usize = 32;

struct Output<'o> {
    text: String,
    on_insert: &'o mut dyn FnMut(Range<usize>),
}

impl Evaluator<'_> {
    /// Renders a template, and reports each range of the result that is not a constant of the program.
    pub fn render(&self, id: ExprId, on_insert: &mut dyn FnMut(Range<usize>)) -> Result<Value, EvalError> {
        let mut output = Output { text: String::with_capacity(128), on_insert };
        self.write(id, &mut output)?;
        Ok(output.text.into())
    }

    fn write(&self, id: ExprId, output: &mut Output<'_>) -> Result<(), EvalError> {
        self.fuel.charge(1)?;
        match &self.program.exprs[id.index()] {
            Expr::Concat(parts) => parts.iter().try_for_each(|&part| self.write(part, output)),
            Expr::If(test, then, otherwise) => {
                self.write(if self.value(*test)?.is_true() { *then } else { *otherwise }, output)
            }
            &Expr::Repeat { list, element, position, body } => {
                let list = self.value(list)?;
                let items = as_list(&list).map_err(|error| self.located(id, error))?;
                items.iter().zip(0..).try_for_each(|(item, index)| {
                    self.fuel.charge(if position.is_some() { POSITION_FUEL } else { 1 })?;
                    let place = position.map(|_| describe_position(index, items.len() as u64));
                    let slots = |slot| match slot {
                        _ if slot == element => Some(item),
                        _ if Some(slot) == position => place.as_ref(),
                        _ => (self.slots)(slot),
                    };
                    Evaluator { slots: &slots, ..*self }.write(body, output)
                })
            }
            leaf => {
                let value = self.value(id)?;
                let text = if value.is_null() { "null".into() } else { to_text(&value, self.fuel)? };
                self.fuel.charge_text(&text)?;
                let start = output.text.len();
                append(&mut output.text, &text)?;
                if self.has_folders() {
                    Folder::escape_across(&mut output.text, start);
                }
                if !matches!(leaf, Expr::Constant(_)) && !text.is_empty() {
                    (output.on_insert)(start..output.text.len());
                }
                Ok(())
            }
        }
    }
}

fn describe_position(index: u64, length: u64) -> Value {
    Value::record([
        ("index", (index + 1).into()),
        ("index0", index.into()),
        ("first", (index == 0).into()),
        ("last", (index + 1 == length).into()),
        ("length", length.into()),
    ])
}
