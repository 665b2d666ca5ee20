//! Generates bytecode from the IR.
//!
//! The machine has no instructions for retries, votes, repairs, reminders or rounds. They are all compiled to
//! branches, counters and forks. `generator.rs` holds the state, and the other files each add the methods for one
//! part of the language.

mod assembler;
mod block;
mod call;
pub(crate) mod checks;
mod command;
mod doubts;
mod each;
mod errors;
mod expr;
mod finally;
mod folders;
mod fork;
mod fresh;
mod generator;
mod marking;
pub(crate) mod marks;
mod parallel;
mod question;
mod route;
mod slots;
mod statement;
mod step;
mod template;
mod trees;
mod undecided;
mod value_kind;
mod wait;
mod worktree;
mod write;

use std::collections::BTreeMap;

use std::rc::Rc;

use planc_vm::{self as vm, Program, Slot};

use self::assembler::{Assembler, vm_span};
use self::checks::Generated;
use self::generator::{Generator, Parameters, Unit};
use self::marks::{Marks, Routes};
use crate::analysis::Analysis;
use crate::analysis::edits::editing_plans;
use crate::analysis::gaps::Gaps;
use crate::ir::{Argument, PlanId};
use crate::optimize::Optimizations;
use crate::source::Sources;

/// Generates the program of a compilation that has a root plan and no errors. `optimizations` is indexed by plan.
pub(crate) fn generate(analysis: &Analysis<'_>, optimizations: Vec<Optimizations>, sources: &Sources) -> Generated {
    generate_from(PlanId::ROOT, analysis, optimizations, sources, None).0
}

/// Generates a program for the prover, which runs `root` as it is written and has [`marks`].
pub(crate) fn generate_marked(
    analysis: &Analysis<'_>,
    sources: &Sources,
    root: PlanId,
    routes: Routes,
) -> Option<(Generated, Marks)> {
    let as_written = analysis.iter().map(|plan| Optimizations::none(plan.plan)).collect();
    let marks = Marks { routes, places: BTreeMap::new(), values: BTreeMap::new() };
    let (generated, marks) = generate_from(root, analysis, as_written, sources, Some(marks));
    Some((generated, marks?))
}

fn generate_from(
    id: PlanId,
    analysis: &Analysis<'_>,
    optimizations: Vec<Optimizations>,
    sources: &Sources,
    marks: Option<Marks>,
) -> (Generated, Option<Marks>) {
    let root = analysis[id].plan;
    let mut asm = Assembler::new(Program {
        name: root.name.value.clone(),
        limits: root.limits,
        args: root.args.iter().flatten().map(argument).collect(),
        requires_reply: root.rules.fails_without_a_reply,
        reserves_cost: root.rules.reserves_cost,
        counts_with_floats: root.rules.counts_with_floats,
        charges_memory: root.rules.charges_memory,
        takes_claims: root.rules.journals_todos,
        steps: vec![vm::Step { name: root.name.value.clone(), span: vm_span(root.name.span), ..vm::Step::default() }],
        ..Program::default()
    });
    asm.marks = marks;
    let mut units: Vec<_> = analysis.iter().zip(optimizations).map(|(plan, found)| Unit::new(plan, found)).collect();
    let reads_fresh = analysis.iter().any(|plan| !plan.watched.is_empty());
    if reads_fresh {
        units.iter_mut().zip(editing_plans(analysis)).for_each(|(unit, edits)| unit.edits = edits);
    }
    for (unit, folders) in units.iter_mut().zip(folders::declare(&mut asm, analysis, sources)) {
        unit.folders = folders;
    }
    let gaps = Rc::new(Gaps::new(analysis));
    for unit in &mut units {
        unit.gaps = gaps.clone();
        unit.result_schema = (unit.analysis.id != id).then(|| analysis.types().output(unit.analysis.id).outline());
    }
    let parameters = Parameters { input: Slot::INPUT, args: Slot::ARGS };
    let mut generator = Generator::new(&mut asm, &units, id, parameters);
    if reads_fresh {
        generator.watch_edits();
    }
    generator.whole_plan();
    let reads_input = generator.reads_input;
    let (checks, steps) = (std::mem::take(&mut asm.checks), std::mem::take(&mut asm.steps));
    let marks = asm.marks.take();
    (Generated { program: Program { reads_input, ..asm.finish() }, checks, steps }, marks)
}

fn argument(argument: &Argument) -> vm::Argument {
    vm::Argument {
        name: argument.name.value.clone(),
        schema: argument.schema.json.clone(),
        default: argument.default.clone(),
        description: argument.description.clone(),
    }
}
