//! `write` steps.

use std::sync::Arc;

use planc_vm::{Expr, ExprId, FileWrite, Instruction, Root, Select, Slot, Text};

use super::assembler::Label;
use super::generator::Generator;
use crate::analysis::reads::Moment;
use crate::ir::{StepId, Write};

impl Generator<'_> {
    pub(super) fn write(&mut self, id: StepId, write: &Write, into: Slot) {
        let path = self.template(&write.path, Moment::Start(id));
        let text = self.template(&write.text, Moment::Start(id));
        let (literal_parts, on_failure) = (self.literal_parts(path), self.catch.map(Label::operand));
        self.emit(Instruction::Write { path, literal_parts, text, into: self.reply, on_failure });
        let value = self.asm.record([("file", path)]);
        self.set(into, value);
    }

    /// A folder counts as spelled out, since no reply can change it.
    fn literal_parts(&self, path: ExprId) -> Arc<[Text]> {
        let program = &self.asm.program;
        let pieces = if let Expr::Concat(pieces) = &program.exprs[path.index()] { &pieces[..] } else { &[path] };
        let literal = |piece: &ExprId| match &program.exprs[piece.index()] {
            Expr::Constant(value) => Some(value.to_string()),
            Expr::Load(slot) | Expr::Select(Select { root: Root::Slot(slot), .. }) => {
                Some(program.folders.iter().find(|folder| folder.slot == Some(*slot))?.name.to_string())
            }
            _ => None,
        };
        FileWrite::outline(pieces.iter().map(literal)).literal_parts
    }
}
