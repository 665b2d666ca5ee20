//! Collects instructions, expressions and slots, and resolves labels.

use planc_vm::{Expr, ExprId, Function, Instruction, Origin, Pattern, PatternId, Pc, Program, Slot, Text, Value};

use super::checks::Check;
use super::marks::Marks;
use super::slots::Register;
use crate::Map;
use crate::ir::{PlanId, Span, StepId};

/// A jump target whose position may not be known yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label(u32);

impl Label {
    /// Encodes the label as the operand of an instruction. [`Assembler::finish`] replaces it with the position.
    pub fn operand(self) -> Pc {
        Pc(self.0)
    }
}

pub(super) fn vm_span(span: Span) -> planc_vm::Span {
    planc_vm::Span { start: span.start, end: span.end }
}

/// A program under construction. Equal loads, constants and patterns are stored once.
pub(super) struct Assembler {
    pub program: Program,
    /// The step and the span to which the next instructions are attributed.
    pub origin: Origin,
    /// The checks of statements, in the order of their instructions.
    pub checks: Vec<Check>,
    /// For the steps of the program that stand for one of a plan, that plan and step.
    pub steps: Vec<(planc_vm::StepId, PlanId, StepId)>,
    /// This is present if the program is generated only to be analyzed.
    pub marks: Option<Marks>,
    /// The position of each label.
    labels: Vec<Pc>,
    registers: Map<Register, Slot>,
    loads: Vec<Option<ExprId>>,
    texts: Map<Text, ExprId>,
    constants: Map<String, ExprId>,
    patterns: Map<Text, PatternId>,
}

impl Assembler {
    pub fn new(program: Program) -> Self {
        let mut assembler = Self {
            program,
            origin: Origin::default(),
            checks: Vec::new(),
            steps: Vec::new(),
            marks: None,
            labels: Vec::new(),
            registers: Map::default(),
            loads: Vec::new(),
            texts: Map::default(),
            constants: Map::default(),
            patterns: Map::default(),
        };
        let fixed = ["input", "args", "%tree"].map(|name| assembler.slot(name.into()));
        debug_assert_eq!(fixed, [Slot::INPUT, Slot::ARGS, Slot::TREE]);
        assembler
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.program.code.push(instruction);
        self.program.origins.push(self.origin);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Pc(u32::MAX));
        Label(self.labels.len() as u32 - 1)
    }

    /// Binds a label to the position of the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.next_pc();
    }

    pub fn next_pc(&self) -> Pc {
        Pc(self.program.code.len() as u32)
    }

    pub fn slot(&mut self, name: Text) -> Slot {
        self.program.slots.push(name);
        self.loads.push(None);
        Slot(self.loads.len() as u32 - 1)
    }

    pub fn register(&mut self, register: Register) -> Slot {
        self.registers.get(&register).copied().unwrap_or_else(|| {
            let slot = self.slot(register.name().into());
            *self.registers.entry(register).or_insert(slot)
        })
    }

    pub fn expr(&mut self, expr: Expr) -> ExprId {
        self.program.exprs.push(expr);
        ExprId(self.program.exprs.len() as u32 - 1)
    }

    pub fn load(&mut self, slot: Slot) -> ExprId {
        self.loads[slot.index()].unwrap_or_else(|| {
            let id = self.expr(Expr::Load(slot));
            *self.loads[slot.index()].insert(id)
        })
    }

    pub fn constant(&mut self, value: impl Into<Value>) -> ExprId {
        let (value, next) = (value.into(), ExprId(self.program.exprs.len() as u32));
        let id = match &value {
            Value::Text(text) => *self.texts.entry(text.clone()).or_insert(next),
            other => *self.constants.entry(other.json()).or_insert(next),
        };
        if id == next { self.expr(Expr::Constant(value)) } else { id }
    }

    pub fn null(&mut self) -> ExprId {
        self.constant(Value::Null)
    }

    pub fn empty_list(&mut self) -> ExprId {
        self.constant(Value::from_iter([]))
    }

    pub fn apply<const N: usize>(&mut self, function: Function, operands: [ExprId; N]) -> ExprId {
        self.expr(Expr::Apply(function, operands.into()))
    }

    pub fn get(&mut self, from: ExprId, key: impl Into<Value>) -> ExprId {
        let key = self.constant(key);
        self.apply(Function::Get, [from, key])
    }

    /// Returns the expression for the length of the list in a slot.
    pub fn len(&mut self, list: Slot) -> ExprId {
        let list = self.load(list);
        self.apply(Function::Len, [list])
    }

    pub fn is_null(&mut self, value: ExprId) -> ExprId {
        let null = self.null();
        self.apply(Function::Equal, [value, null])
    }

    pub fn record<const N: usize>(&mut self, fields: [(&str, ExprId); N]) -> ExprId {
        self.expr(Expr::Record(fields.map(|(name, value)| (name.into(), value)).into()))
    }

    /// Returns the expression for a fixed text followed by a value.
    pub fn prefixed(&mut self, words: String, value: ExprId) -> ExprId {
        let words = self.constant(words);
        self.expr(Expr::Concat([words, value].into()))
    }

    pub fn pattern(&mut self, source: &Text) -> PatternId {
        let next = PatternId(self.patterns.len() as u32);
        *self.patterns.entry(source.clone()).or_insert(next)
    }

    pub fn pattern_source(&self, id: PatternId) -> &str {
        self.patterns.get_index(id.index()).map_or("", |(source, _)| source)
    }

    pub fn finish(mut self) -> Program {
        for instruction in &mut self.program.code {
            instruction.for_each_target(|label| *label = self.labels[label.index()]);
        }
        Program { patterns: self.patterns.into_keys().map(Pattern::new).collect(), ..self.program }
    }
}
