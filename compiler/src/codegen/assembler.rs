//! Collects instructions, expressions and slots, and resolves labels.

use planc_vm::{Expr, ExprId, Function, Instruction, Origin, Pattern, PatternId, Pc, Program, Slot, Text, Value};

use crate::Map;

/// Stands for a `Pc` in instructions until [`Assembler::finish`].
pub(super) type Label = Pc;

pub(super) struct Assembler {
    pub program: Program,
    /// What the next instructions come from.
    pub origin: Origin,
    labels: Vec<Pc>,
    /// Slots that hold something between two instructions of one step, by name.
    scratch: Map<&'static str, Slot>,
    loads: Vec<Option<ExprId>>,
    texts: Map<Text, ExprId>,
    constants: Map<String, ExprId>,
    patterns: Map<Text, PatternId>,
}

impl Assembler {
    pub fn new(program: Program) -> Self {
        let (origin, labels, scratch, loads, texts, constants, patterns) = Default::default();
        let mut assembler = Self { program, origin, labels, scratch, loads, texts, constants, patterns };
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
        Pc(self.labels.len() as u32 - 1)
    }

    /// Makes a label stand for the next instruction.
    pub fn place(&mut self, label: Label) {
        self.labels[label.index()] = Pc(self.program.code.len() as u32);
    }

    pub fn slot(&mut self, name: Text) -> Slot {
        self.program.slots.push(name);
        self.loads.push(None);
        Slot(self.loads.len() as u32 - 1)
    }

    pub fn scratch(&mut self, name: &'static str) -> Slot {
        self.scratch.get(name).copied().unwrap_or_else(|| {
            let slot = self.slot(format!("%{name}").into());
            *self.scratch.entry(name).or_insert(slot)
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

    pub fn apply<const N: usize>(&mut self, function: Function, operands: [ExprId; N]) -> ExprId {
        self.expr(Expr::Apply(function, operands.into()))
    }

    pub fn get(&mut self, from: ExprId, key: impl Into<Value>) -> ExprId {
        let key = self.constant(key);
        self.apply(Function::Get, [from, key])
    }

    pub fn is_null(&mut self, value: ExprId) -> ExprId {
        let null = self.null();
        self.apply(Function::Equal, [value, null])
    }

    pub fn record<const N: usize>(&mut self, fields: [(&str, ExprId); N]) -> ExprId {
        self.expr(Expr::Record(fields.map(|(name, value)| (name.into(), value)).into()))
    }

    /// Fixed words, then a value.
    pub fn prefixed(&mut self, words: String, value: ExprId) -> ExprId {
        let words = self.constant(words);
        self.expr(Expr::Concat([words, value].into()))
    }

    pub fn pattern(&mut self, source: &Text) -> PatternId {
        let next = PatternId(self.patterns.len() as u32);
        *self.patterns.entry(source.clone()).or_insert(next)
    }

    pub fn finish(mut self) -> Program {
        for instruction in &mut self.program.code {
            relabel(instruction, |label| *label = self.labels[label.index()]);
        }
        Program { patterns: self.patterns.into_keys().map(Pattern::new).collect(), ..self.program }
    }
}

fn relabel(instruction: &mut Instruction, mut resolve: impl FnMut(&mut Pc)) {
    use Instruction as I;
    match instruction {
        I::Jump { to } | I::Branch { to, .. } | I::Count { spent: to, .. } | I::Fail { again: to, .. } => resolve(to),
        I::Call(site) => site.missed.iter_mut().chain(&mut site.failed).for_each(resolve),
        I::Command(site) => site.failed.iter_mut().for_each(resolve),
        I::Worktree { failed, .. } => failed.iter_mut().for_each(resolve),
        I::Fork(fork) => fork.lanes.iter_mut().map(|lane| &mut lane.entry).chain(&mut fork.failed).for_each(resolve),
        I::Enter { .. } | I::Set { .. } | I::Declare { .. } | I::Note { .. } | I::Ask(_) => {}
        I::Facts { .. } | I::Save { .. } | I::Return { .. } | I::Stop { .. } => {}
    }
}
