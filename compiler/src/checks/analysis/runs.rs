//! Asks the prover what the runs of a plan can reach, in terms of the plan's steps and conditions.

use std::cell::RefCell;

use planc_prover::{AbstractRun, Condition, Flag, Goal, Move, Prover, Verdict};
use planc_vm::{self as vm, Instruction, Pc, Slot, Verified, WorktreeOp};

use crate::Sources;
use crate::analysis::Analysis;
use crate::codegen;
use crate::codegen::marks::{Mark, Marks, Operand, Place, Routes};
use crate::display::phrase;
use crate::ir::{PlanId, Span, StepId};

/// The work that all questions about one program may take.
#[derive(Clone, Copy)]
pub struct Effort {
    fixed: u64,
    per_instruction: u64,
}

impl Effort {
    /// The effort for finding warnings, which every correct plan has to wait for.
    pub const WARNINGS: Self = Self { fixed: 300_000, per_instruction: 20 };
    /// The effort for showing that an error cannot happen.
    pub const ERRORS: Self = Self { fixed: 1_000_000, per_instruction: 40 };
}

self_cell::self_cell!(
    struct Engine {
        owner: Verified,
        #[not_covariant]
        dependent: Prover,
    }
);

/// The runs of one plan, including the plans that it uses.
pub struct Runs {
    engine: RefCell<Engine>,
    marks: Marks,
    steps: Vec<(vm::StepId, PlanId, StepId)>,
}

impl Runs {
    /// The compilation must have no error that prevents code generation. `root` gets any arguments that it accepts.
    pub fn new(
        analysis: &Analysis<'_>,
        sources: &Sources,
        root: PlanId,
        routes: Routes,
        effort: Effort,
    ) -> Option<Self> {
        let (code, marks) = codegen::generate_marked(analysis, sources, root, routes)?;
        let engine = Engine::new(code.program.verify().ok()?, |program| {
            let mut prover = Prover::new(program);
            prover.limit_work(effort.fixed + effort.per_instruction * program.code.len() as u64);
            prover
        });
        Some(Self { engine: engine.into(), marks, steps: code.steps })
    }

    fn ask<R>(&self, question: impl FnOnce(&mut Prover<'_>) -> R) -> R {
        self.engine.borrow_mut().with_dependent_mut(|_, prover| question(prover))
    }

    pub fn places(&self, plan: PlanId, mark: Mark) -> &[Place] {
        self.marks.places.get(&(plan, mark)).map_or(&[], Vec::as_slice)
    }

    pub fn pcs(&self, plan: PlanId, mark: Mark) -> Vec<Pc> {
        self.places(plan, mark).iter().map(|place| place.pc).collect()
    }

    /// Returns whether it is proved that no run comes to a mark.
    pub fn never_reaches(&self, plan: PlanId, mark: Mark) -> bool {
        self.places(plan, mark).iter().all(|place| self.excludes(place.pc, &[]))
    }

    /// Returns whether it is proved that no run comes to an instruction while all the conditions hold.
    pub fn excludes(&self, pc: Pc, conditions: &[Condition]) -> bool {
        self.ask(|prover| prover.is_unreachable(&Goal { conditions: conditions.to_vec(), ..Goal::at(pc) }))
    }

    /// Returns a shortest run that comes to an instruction while all the conditions hold.
    pub fn find(&self, pc: Pc, conditions: &[Condition]) -> Option<AbstractRun> {
        let goal = Goal { conditions: conditions.to_vec(), ..Goal::at(pc).without_resumes() };
        match self.ask(|prover| prover.decide(&goal)) {
            Verdict::Reachable(run) => Some(run),
            Verdict::Unreachable | Verdict::Undecided(_) => None,
        }
    }

    /// Returns whether the work is used up, so that no further question gets an answer.
    pub fn is_exhausted(&self) -> bool {
        self.ask(|prover| prover.is_exhausted())
    }

    pub fn flag(&self, raised_by: &[Pc], lowered_by: &[Pc]) -> Flag {
        self.ask(|prover| prover.add_flag(raised_by, lowered_by))
    }

    /// Returns the slot from which the code at a place reads a variable of its plan.
    pub fn value_slot(&self, place: &Place, variable: StepId) -> Option<Slot> {
        self.marks.values.get(&place.instance)?[variable.index()]
    }

    /// Returns the step of a plan that an instruction belongs to, and then those around it, through every `use`.
    pub fn steps_around(&self, pc: Pc) -> Vec<(PlanId, StepId)> {
        let engine = self.engine.borrow();
        let program = engine.borrow_owner();
        let around = program.ancestry(program.origins[pc.index()].step);
        let entries = around.filter_map(|step| self.steps.binary_search_by_key(&step, |entry| entry.0).ok());
        entries.map(|index| (self.steps[index].1, self.steps[index].2)).collect()
    }

    /// Describes a route from `first` to `last`, with the calls, commands, questions and merges of `moves` in between.
    pub fn route(&self, first: &str, moves: &[Move], last: &str) -> String {
        let engine = self.engine.borrow();
        let program = engine.borrow_owner();
        let requests =
            moves.iter().filter_map(|step| if let Move::Request { pc, .. } = step { Some(pc) } else { None });
        let events = requests.filter_map(|pc| {
            let name = &program.steps[program.origins[pc.index()].step.index()].name;
            match program.code[pc.index()] {
                Instruction::Call(_) | Instruction::Command(_) | Instruction::Ask(_) => Some(name.to_string()),
                Instruction::Worktree { op: WorktreeOp::Merge(_), .. } => Some(format!("{name} merges")),
                _ => None,
            }
        });
        let mut events: Vec<_> = events.collect();
        events.dedup();
        let names: Vec<_> = [first].into_iter().chain(events.iter().map(String::as_str)).chain([last]).collect();
        format!("route: {}", phrase::route(&names))
    }
}

/// Returns the compiled form of an operand of the condition that is tested at a place.
pub fn operand(place: &Place, span: Span) -> Option<Operand> {
    place.operands.iter().copied().find(|operand| operand.span == span)
}
