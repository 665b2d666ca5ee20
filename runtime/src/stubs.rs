//! Replaces used plans by stubs, so that one scripted reply stands for the result of a whole plan.
//!
//! A stub is a command request that belongs to the `use` step. Its code follows that of the program, so every other
//! instruction keeps its position, and coverage can be summed over cases with different stubs.

use std::collections::BTreeSet;
use std::sync::Arc;

use planc_vm::{
    Address, CommandField, CommandLine, CommandSettings, CommandSite, Expr, ExprId, Function, Instruction, Part, Pc,
    Program, Slot, StepId, Verified, VerifyError,
};

/// Returns the names of a step and of the blocks around it, by which a journal identifies a stub.
pub(crate) fn path_of(program: &Program, step: StepId) -> Address {
    let steps = program.ancestry(step).map(|id| &program.steps[id.index()]);
    // The outermost step stands for the plan itself.
    let names: Vec<_> =
        steps.filter(|step| step.parent.is_some()).map(|step| Part::Name((*step.name).into())).collect();
    names.into_iter().rev().collect()
}

/// Returns the `use` steps that have these paths.
pub(crate) fn steps_at(program: &Program, paths: &BTreeSet<Address>) -> BTreeSet<StepId> {
    let uses = (0..).map(StepId).zip(&program.steps).filter(|(_, step)| step.used_plan.is_some() && !paths.is_empty());
    uses.map(|(id, _)| id).filter(|&id| paths.contains(&path_of(program, id))).collect()
}

/// Returns the program with a stub in place of the plan that each of these steps uses.
pub fn with_stubs(program: &Verified, steps: &BTreeSet<StepId>) -> Result<Verified, VerifyError> {
    if steps.is_empty() {
        return Ok(program.clone());
    }
    let mut stubbed = Program::clone(program);
    let (into, result) = add_result(&mut stubbed);
    let settings = Arc::new(CommandSettings { schema: Some(true.into()), ..CommandSettings::default() });
    for (pc, &origin) in program.origins.iter().enumerate().filter(|(_, origin)| steps.contains(&origin.step)) {
        let entry = Pc(stubbed.code.len() as u32);
        let Instruction::Fork(fork) = &mut stubbed.code[pc] else { continue };
        fork.lanes.iter_mut().for_each(|lane| lane.entry = entry);
        let (settings, line) = (settings.clone(), CommandLine::Shell("".into()));
        let site = CommandSite { settings, line, stdin: None, env: Vec::new(), into, on_failure: None };
        stubbed.code.extend([Instruction::Command(Box::new(site)), Instruction::Return { value: result }]);
        stubbed.origins.extend([origin; 2]);
    }
    stubbed.verify()
}

/// Adds the slot for the outcome of a stub, and the expression for the result in it.
fn add_result(program: &mut Program) -> (Slot, ExprId) {
    let slot = Slot(program.slots.len() as u32);
    program.slots.push("%stub".into());
    let [outcome, field, result] = [0, 1, 2].map(|offset| ExprId(program.exprs.len() as u32 + offset));
    program.exprs.extend([
        Expr::Load(slot),
        Expr::Constant(CommandField::Json.name().into()),
        Expr::Apply(Function::Get, [outcome, field].into()),
    ]);
    (slot, result)
}
