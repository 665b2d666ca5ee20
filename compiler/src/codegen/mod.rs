//! IR to bytecode.

pub(crate) fn generate(_plans: &[crate::ir::Plan]) -> planc_vm::Program {
    planc_vm::Program::default()
}
