//! Tests of the prover's engine. The findings that the compiler makes of its verdicts are tested with the others.

mod expressions;
mod limits;
mod verdicts;

use planc_compiler::Options;
use planc_vm::{CauseKind, Instruction, Pc, Program, Text};

use crate::check::{check_with, rendered};

fn program(path: &str, text: &str) -> Program {
    let compilation = check_with(path, text, &Options { lints_off: true, ..Options::default() });
    compilation.program().unwrap_or_else(|| panic!("{}", rendered(&compilation)))
}

/// Returns the instruction at which each part of a statement fails, with the name of its step.
fn failures(program: &Program) -> Vec<(Pc, Text)> {
    let is_failure = |pc: &Pc| matches!(program.code[pc.index()], Instruction::Fail { kind: CauseKind::Statement, .. });
    let step = |pc: Pc| program.steps[program.origins[pc.index()].step.index()].name.clone();
    (0..program.code.len() as u32).map(Pc).filter(is_failure).map(|pc| (pc, step(pc))).collect()
}
