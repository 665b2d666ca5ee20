//! The verifier. It checks a program once, so that the machine can index the program's tables without checks.

use std::ops::Deref;
use std::sync::Arc;

use crate::{CommandLine, Instruction, ItemOptions, Operand, Program};

/// How deep an expression may nest, since evaluation is recursive. The compiler's limits stay well below this.
const MAX_DEPTH: u16 = 512;

/// A program that cannot make the machine panic or hang. Cloning it copies a pointer.
#[derive(Clone, Debug, PartialEq)]
pub struct Verified(Arc<Program>);

impl Deref for Verified {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

/// Why a program was rejected. Each number is an index into the table that the variant names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error("control can run past the last instruction")]
    NoTerminator,
    #[error("the number of origins differs from the number of instructions")]
    OriginCount,
    #[error("instruction {0} belongs to a step that does not exist")]
    Origin(usize),
    #[error("step {0} does not come after the block that contains it")]
    StepOrder(usize),
    #[error("expression {0} refers to a slot, a pattern or an earlier expression that does not exist")]
    ExprOperand(usize),
    #[error("expression {0} nests more than {MAX_DEPTH} deep")]
    ExprDepth(usize),
    #[error("instruction {0} refers to a slot, an expression or an instruction that does not exist")]
    InstructionOperand(usize),
    #[error("instruction {0} is a command without a program")]
    EmptyCommand(usize),
    #[error("instruction {0} is a fork with options for items, but has a vote or does not have exactly one lane")]
    ItemOptions(usize),
}

impl Program {
    pub fn verify(self) -> Result<Verified, VerifyError> {
        self.verify_tables()?;
        self.verify_exprs()?;
        self.verify_code()?;
        Ok(Verified(Arc::new(self)))
    }

    fn verify_tables(&self) -> Result<(), VerifyError> {
        if self.origins.len() != self.code.len() {
            return Err(VerifyError::OriginCount);
        }
        if let Some(index) = self.origins.iter().position(|origin| origin.step.index() >= self.steps.len()) {
            return Err(VerifyError::Origin(index));
        }
        for (index, step) in self.steps.iter().enumerate() {
            if step.parent.is_some_and(|parent| parent.index() >= index) {
                return Err(VerifyError::StepOrder(index));
            }
        }
        Ok(())
    }

    /// An expression may refer only to earlier ones, which rules out cycles.
    fn verify_exprs(&self) -> Result<(), VerifyError> {
        let mut depths: Vec<u16> = Vec::with_capacity(self.exprs.len());
        for (index, expr) in self.exprs.iter().enumerate() {
            let mut valid = true;
            let mut depth = 1;
            expr.for_each_operand(|operand| match operand {
                Operand::Expr(id) if id.index() < index => depth = depth.max(depths[id.index()] + 1),
                Operand::Expr(_) => valid = false,
                other => valid &= self.contains(other),
            });
            if !valid {
                return Err(VerifyError::ExprOperand(index));
            }
            if depth > MAX_DEPTH {
                return Err(VerifyError::ExprDepth(index));
            }
            depths.push(depth);
        }
        Ok(())
    }

    fn verify_code(&self) -> Result<(), VerifyError> {
        for (index, instruction) in self.code.iter().enumerate() {
            let mut valid = true;
            instruction.for_each_operand(|operand| valid &= self.contains(operand));
            if !valid {
                return Err(VerifyError::InstructionOperand(index));
            }
            if let Instruction::Command(site) = instruction
                && matches!(&site.line, CommandLine::Argv(words) if words.is_empty())
            {
                return Err(VerifyError::EmptyCommand(index));
            }
            if let Instruction::Fork(fork) = instruction
                && fork.items != ItemOptions::default()
                && (fork.lanes.len() != 1 || fork.ballot.is_some())
            {
                return Err(VerifyError::ItemOptions(index));
            }
        }
        if self.code.last().is_none_or(Instruction::falls_through) { Err(VerifyError::NoTerminator) } else { Ok(()) }
    }

    fn contains(&self, operand: Operand) -> bool {
        match operand {
            Operand::Expr(id) => id.index() < self.exprs.len(),
            Operand::Pattern(id) => id.index() < self.patterns.len(),
            Operand::Read(slot) | Operand::Write(slot) => slot.index() < self.slots.len(),
            Operand::Target(pc) => pc.index() < self.code.len(),
        }
    }
}
