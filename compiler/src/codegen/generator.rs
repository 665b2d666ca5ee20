//! The state of code generation for one plan, and the operations from which every construct is built.

use std::collections::BTreeSet;
use std::rc::Rc;

use planc_vm::{CauseKind, ExprId, Instruction, Note, Slot, Text, Value, WorktreeOp};

use super::assembler::{Assembler, Label, vm_span};
use super::checks::{Claim, StatementId};
use super::folders::PlanFolders;
use super::slots::{Register, StepSlot};
use super::trees::Freshness;
use super::undecided::Undecided;
use crate::Map;
use crate::analysis::gaps::Gaps;
use crate::analysis::required_json::commands_that_must_print_json;
use crate::analysis::targets::References;
use crate::analysis::template_blocks::LoopId;
use crate::analysis::{PlanAnalysis, Resolutions};
use crate::ir::{Plan, PlanId, Span, StepId};
use crate::optimize::Optimizations;

/// The inputs of code generation for one plan.
pub(super) struct Unit<'a> {
    pub analysis: &'a PlanAnalysis<'a>,
    pub resolutions: Resolutions,
    pub optimizations: Optimizations,
    pub folders: PlanFolders,
    pub gaps: Rc<Gaps>,
    /// A schema for the result of a plan that another uses.
    pub result_schema: Option<Value>,
    pub steps_with_read_errors: BTreeSet<StepId>,
    pub commands_that_must_print_json: BTreeSet<StepId>,
    /// Whether the plan can edit the tree that it starts in. This is only determined if some plan reads `fresh`.
    pub edits: bool,
}

impl<'a> Unit<'a> {
    pub fn new(analysis: &'a PlanAnalysis<'a>, optimizations: Optimizations) -> Self {
        Self {
            analysis,
            resolutions: Resolutions::new(&analysis.reads),
            folders: PlanFolders::default(),
            gaps: Rc::default(),
            result_schema: None,
            steps_with_read_errors: analysis.steps_with_read_errors().collect(),
            commands_that_must_print_json: commands_that_must_print_json(analysis),
            optimizations,
            edits: false,
        }
    }
}

/// The slots from which a plan reads `input` and `args`.
#[derive(Clone, Copy)]
pub(super) struct Parameters {
    pub input: Slot,
    pub args: Slot,
}

/// Generates the code of one plan. A used plan is inlined, with a new generator for each `use` step.
pub(super) struct Generator<'a> {
    pub asm: &'a mut Assembler,
    pub units: &'a [Unit<'a>],
    pub unit: &'a Unit<'a>,
    pub plan: &'a Plan,
    pub references: &'a References<'a>,
    pub parameters: Parameters,
    /// The slot of [`Register::Reply`].
    pub reply: Slot,
    /// The slot of [`Register::Latest`].
    pub latest: Slot,
    pub values: Vec<Option<Slot>>,
    step_slots: Map<(StepId, StepSlot), Slot>,
    /// The start of each top-level step.
    step_labels: Map<StepId, Label>,
    /// Where a failure jumps, with its message in `reply`. If this is `None`, the fiber fails.
    pub catch: Option<Label>,
    /// Where a `break` jumps.
    pub loop_end: Option<Label>,
    pub pending: PendingReads,
    pub undecided: Undecided,
    /// The agent of the call that was generated last, or nothing after a command. This is the value of `ROLE` in
    /// plans without [`Rules::role_is_own_agent`](crate::ir::Rules::role_is_own_agent).
    pub last_role: Text,
    pub reads_input: bool,
    /// The slots for the element of each loop in a template, and for its position if that is read.
    pub loop_elements: Map<LoopId, Slot>,
    pub loop_positions: Map<LoopId, Slot>,
    /// Whether the code belongs to the `finally` of this plan, or of a plan that uses it.
    pub in_finally: bool,
    /// Whether the step that uses this plan [is repeated](crate::analysis::turns::is_repeated).
    pub is_repeated: bool,
    /// The `ensures` of the plans that use this one and then its own, from the outermost.
    pub ensures: Vec<Statement>,
    /// This is present if some plan reads `fresh`.
    pub freshness: Option<Freshness>,
}

/// What the expressions that were built since the last instruction read from the host or the machine.
#[derive(Clone, Default)]
pub(super) struct PendingReads {
    pub facts: Vec<Text>,
    /// The facts that also need a register of their own.
    pub facts_in_filters: Vec<&'static str>,
    /// The step that reads the facts.
    pub reader: Option<StepId>,
    pub diff: bool,
    /// The slots of the steps whose errors are read.
    pub errors: BTreeSet<Slot>,
}

impl PendingReads {
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && !self.diff
    }
}

/// A statement whose expressions have been compiled, so that it can be checked at several places.
#[derive(Clone)]
pub(super) struct Statement {
    pub id: StatementId,
    /// The beginning of the message with which a run fails.
    pub consequence: String,
    pub parts: Vec<Claim>,
    pub reads: PendingReads,
    /// The values of the steps that it reads, which are null if the plan ends before those steps.
    pub steps: Vec<Slot>,
}

impl<'a> Generator<'a> {
    pub fn new(asm: &'a mut Assembler, units: &'a [Unit<'a>], id: PlanId, parameters: Parameters) -> Self {
        let unit = &units[id.index()];
        let mut generator = Self {
            reply: asm.register(Register::Reply),
            latest: asm.register(Register::Latest),
            asm,
            units,
            unit,
            plan: unit.analysis.plan,
            references: &unit.analysis.references,
            parameters,
            values: vec![None; unit.analysis.plan.steps.len()],
            step_slots: Map::default(),
            step_labels: Map::default(),
            catch: None,
            loop_end: None,
            pending: PendingReads::default(),
            undecided: Undecided::default(),
            last_role: Text::default(),
            reads_input: false,
            loop_elements: Map::default(),
            loop_positions: Map::default(),
            in_finally: false,
            is_repeated: false,
            ensures: Vec::new(),
            freshness: None,
        };
        generator.share_session_slots();
        generator
    }

    /// Makes all steps that continue one agent session use the slot of the step that started it.
    fn share_session_slots(&mut self) {
        let owners = &self.references.session_owners;
        let mut seen = vec![false; self.plan.steps.len()];
        for &id in owners.keys() {
            let is_new = |&step: &StepId| !std::mem::replace(&mut seen[step.index()], true);
            let chain: Vec<_> =
                std::iter::successors(Some(id), |step| owners.get(step).copied()).take_while(is_new).collect();
            let Some(last) = chain.last() else { continue };
            let slot = self.step_slot(*owners.get(last).unwrap_or(last), StepSlot::Session);
            self.step_slots.extend(chain.into_iter().map(|step| ((step, StepSlot::Session), slot)));
        }
    }

    /// Returns the slot of the agent session that a step starts, if another step continues it.
    pub fn shared_session(&self, id: StepId) -> Option<Slot> {
        self.step_slots.get(&(id, StepSlot::Session)).copied()
    }

    /// Returns the slot of a step's value.
    pub fn value(&mut self, id: StepId) -> Slot {
        let id = self.unit.analysis.scopes.variable(id);
        *self.values[id.index()].get_or_insert_with(|| self.asm.slot(self.plan[id].name.value.clone()))
    }

    pub fn load_value(&mut self, id: StepId) -> ExprId {
        let slot = self.value(id);
        self.asm.load(slot)
    }

    pub fn step_slot(&mut self, id: StepId, kind: StepSlot) -> Slot {
        // Other steps refer to worktrees by name, so steps with one name share them, as they share their value.
        let id = if kind == StepSlot::Worktrees { self.unit.analysis.scopes.variable(id) } else { id };
        *self.step_slots.entry((id, kind)).or_insert_with(|| self.asm.slot(kind.name(&self.plan[id].name.value).into()))
    }

    pub fn load_step_slot(&mut self, id: StepId, kind: StepSlot) -> ExprId {
        let slot = self.step_slot(id, kind);
        self.asm.load(slot)
    }

    /// Returns the label of the start of a top-level step.
    pub fn step_label(&mut self, id: StepId) -> Label {
        *self.step_labels.entry(id).or_insert_with(|| self.asm.label())
    }

    /// Attributes the following instructions to a span of the source.
    pub fn set_span(&mut self, span: Span) {
        self.asm.origin.span = vm_span(span);
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.flush_pending_reads();
        self.asm.emit(instruction);
    }

    /// Emits the requests that must complete before the expressions built so far can be evaluated.
    pub fn flush_pending_reads(&mut self) {
        let PendingReads { facts, facts_in_filters, reader, diff, errors } = std::mem::take(&mut self.pending);
        for errors in errors {
            self.asm.emit(Instruction::Errors { errors });
        }
        if !facts.is_empty() {
            let into = self.asm.register(Register::Facts);
            self.asm.emit(Instruction::Facts { names: facts.into(), role: self.role(reader), into });
            for name in facts_in_filters {
                let facts = self.asm.load(into);
                let (slot, value) = (self.asm.register(Register::Fact(name)), self.asm.get(facts, name));
                self.asm.emit(Instruction::Set { slot, value });
            }
        }
        if diff {
            let into = self.asm.register(Register::Diff);
            self.asm.emit(Instruction::Worktree { op: WorktreeOp::Diff, for_item: false, into, on_failure: None });
        }
    }

    /// Returns the value of `ROLE` in the settings of a step, or outside every step.
    fn role(&self, reader: Option<StepId>) -> Text {
        if !self.plan.rules.role_is_own_agent {
            return self.last_role.clone();
        }
        let call = reader.and_then(|id| self.plan[id].kind.as_call());
        call.map(|call| call.agent.agent.name.clone()).unwrap_or_default()
    }

    /// Returns a label for the next instruction. Jumping to it does not repeat the pending reads.
    pub fn label_here(&mut self) -> Label {
        self.flush_pending_reads();
        let label = self.asm.label();
        self.asm.bind(label);
        label
    }

    pub fn set(&mut self, slot: Slot, value: ExprId) {
        self.emit(Instruction::Set { slot, value });
    }

    pub fn copy(&mut self, to: Slot, from: Slot) {
        if to != from {
            let value = self.asm.load(from);
            self.set(to, value);
        }
    }

    pub fn clear(&mut self, slot: Slot) {
        let null = self.asm.null();
        self.set(slot, null);
    }

    pub fn jump(&mut self, to: Label) {
        self.emit(Instruction::Jump { to: to.operand() });
    }

    /// Increments a counter, or jumps to `exhausted` if it has reached the limit.
    pub fn count(&mut self, counter: Slot, limit: u64, exhausted: Label) {
        self.emit(Instruction::Count { counter, limit, on_limit: exhausted.operand() });
    }

    /// Generates code that runs only if the condition is true.
    pub fn when(&mut self, condition: ExprId, body: impl FnOnce(&mut Self)) {
        let end = self.asm.label();
        self.emit(Instruction::Branch { condition, when: false, to: end.operand() });
        body(self);
        self.asm.bind(end);
    }

    /// Generates code that runs only if the condition is false.
    pub fn unless(&mut self, condition: ExprId, body: impl FnOnce(&mut Self)) {
        let end = self.asm.label();
        self.emit(Instruction::Branch { condition, when: true, to: end.operand() });
        body(self);
        self.asm.bind(end);
    }

    /// Generates a two-way branch. `arm` is called once for each value of the condition.
    pub fn if_else(&mut self, condition: ExprId, mut arm: impl FnMut(&mut Self, bool)) {
        let end = self.asm.label();
        self.when(condition, |this| {
            arm(this, true);
            this.jump(end);
        });
        arm(self, false);
        self.asm.bind(end);
    }

    pub fn note(&mut self, note: Note, value: Option<Slot>) {
        let value = value.map(|slot| self.asm.load(slot));
        self.emit(Instruction::Note { note, value });
    }

    pub fn return_slot(&mut self, slot: Slot) {
        let value = self.asm.load(slot);
        self.emit(Instruction::Return { value });
    }

    /// Fails the current step. A run that is resumed after the failure continues at `retry`.
    pub fn fail(&mut self, kind: CauseKind, message: ExprId, retry: Label) {
        match self.catch {
            Some(catch) => {
                self.set(self.reply, message);
                self.jump(catch);
            }
            None => self.emit(Instruction::Fail { kind, message, resume_at: retry.operand() }),
        }
    }

    /// Fails the current step in a way that resuming the run cannot fix.
    pub fn fail_permanently(&mut self, kind: CauseKind, message: String) {
        let (message, retry) = (self.asm.constant(message), self.label_here());
        self.fail(kind, message, retry);
    }
}
