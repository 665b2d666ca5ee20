//! Lists what each instruction and expression refers to, for every tool that walks bytecode.

use crate::{
    Access, CommandLine, Expr, ExprId, Instruction, ItemLabel, PatternId, Pc, Root, Slot, Spread, TurnSite, WorktreeOp,
};

/// A reference from an instruction or an expression into one of the program's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<Target = Pc> {
    Expr(ExprId),
    Pattern(PatternId),
    /// A slot that is read directly, rather than through an expression.
    Read(Slot),
    /// A slot that may be written, by the fiber itself or by a fork for its children.
    Write(Slot),
    /// An instruction at which this fiber, a child or a resume may continue.
    Target(Target),
}

/// Passes each operand of an instruction to `$visit`. This is a macro so that one list serves both shared and mutable
/// references; a target is passed as the same kind of reference as the instruction.
macro_rules! visit_operands {
    ($instruction:expr, $visit:ident $(, $mutable:tt)?) => {{
        use Operand::{Expr, Read, Target, Write};
        macro_rules! each {
            ($kind:ident, $operands:expr) => {
                $operands.into_iter().map($kind).for_each(&mut $visit)
            };
        }
        match $instruction {
            Instruction::Enter { name: _ } => {}
            Instruction::Set { slot, value } => {
                $visit(Expr(*value));
                $visit(Write(*slot));
            }
            Instruction::Declare { slot } => {
                $visit(Read(*slot));
                $visit(Write(*slot));
            }
            Instruction::Jump { to } | Instruction::Skip { to } => $visit(Target(to)),
            Instruction::Watch { errors } | Instruction::Errors { errors } => $visit(Write(*errors)),
            Instruction::Finally { entry, run } => {
                $visit(Write(*run));
                $visit(Target(entry));
            }
            Instruction::Branch { condition, when: _, to } => {
                $visit(Expr(*condition));
                $visit(Target(to));
            }
            Instruction::Count { counter, limit: _, on_limit } => {
                $visit(Read(*counter));
                $visit(Write(*counter));
                $visit(Target(on_limit));
            }
            Instruction::Note { note: _, value } => each!(Expr, *value),
            Instruction::Call(site) => {
                each!(Expr, [site.label, site.prompt].into_iter().chain(site.model));
                each!(Expr, site.cache.iter().flatten().copied());
                match site.turn {
                    TurnSite::Forward(value) => $visit(Expr(value)),
                    TurnSite::Repair => $visit(Read(site.into)),
                    TurnSite::Prompt | TurnSite::Remind => {}
                }
                each!(Read, site.todo.into_iter().chain(site.session));
                each!(Write, [site.into].into_iter().chain(site.reply_text).chain(site.session));
                each!(Target, &$($mutable)? site.on_invalid);
                each!(Target, &$($mutable)? site.on_failure);
            }
            Instruction::Command(site) => {
                if let CommandLine::Argv(words) = &site.line {
                    each!(Expr, words.iter().copied());
                }
                each!(Expr, site.env.iter().map(|(_, value)| *value).chain(site.stdin));
                $visit(Write(site.into));
                each!(Target, &$($mutable)? site.on_failure);
            }
            Instruction::Ask(site) => {
                each!(Expr, [site.prompt, site.choices]);
                $visit(Write(site.into));
            }
            Instruction::Facts { names: _, role: _, into } => $visit(Write(*into)),
            Instruction::Worktree { op, for_item: _, into, on_failure } => {
                if let WorktreeOp::Merge(from) = op {
                    $visit(Expr(*from));
                }
                $visit(Write(*into));
                each!(Target, on_failure);
            }
            Instruction::Save { folder: _, stem: _, text, into } => {
                $visit(Expr(*text));
                $visit(Write(*into));
            }
            Instruction::Write { path, literal_parts: _, text, into, on_failure } => {
                each!(Expr, [*path, *text]);
                $visit(Write(*into));
                each!(Target, on_failure);
            }
            Instruction::Rows { from, into } | Instruction::Wait { millis: from, into } => {
                $visit(Expr(*from));
                $visit(Write(*into));
            }
            Instruction::Fork(fork) => {
                for lane in &$($mutable)? fork.lanes {
                    match lane.spread {
                        Spread::One | Spread::Transparent => {}
                        Spread::Copies { number, .. } => $visit(Write(number)),
                        Spread::Items { list, item, number } => {
                            $visit(Expr(list));
                            each!(Write, [item, number]);
                        }
                    }
                    each!(Write, lane.flags.iter().copied());
                    $visit(Target(&$($mutable)? lane.entry));
                }
                each!(Write, fork.items.index);
                if let ItemLabel::Template(label) = fork.items.label {
                    $visit(Expr(label));
                }
                if let Some(order) = fork.items.order {
                    each!(Expr, [order.id, order.after]);
                    $visit(Write(order.deps));
                }
                if let Some(retries) = &$($mutable)? fork.items.retries {
                    $visit(Target(&$($mutable)? retries.discard));
                }
                each!(Read, fork.success_flag.into_iter().chain(fork.items.unmerged_flag));
                each!(Write, fork.so_far);
                $visit(Write(fork.into));
                each!(Target, &$($mutable)? fork.on_failure);
            }
            Instruction::Return { value } | Instruction::Stop { status: _, message: value } => $visit(Expr(*value)),
            Instruction::Fail { kind: _, message, resume_at } => {
                $visit(Expr(*message));
                $visit(Target(resume_at));
            }
        }
    }};
}

impl Instruction {
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        let mut visit = |operand: Operand<&Pc>| {
            visit(match operand {
                Operand::Expr(id) => Operand::Expr(id),
                Operand::Pattern(id) => Operand::Pattern(id),
                Operand::Read(slot) => Operand::Read(slot),
                Operand::Write(slot) => Operand::Write(slot),
                Operand::Target(pc) => Operand::Target(*pc),
            })
        };
        visit_operands!(self, visit)
    }

    /// Lets an assembler replace each target.
    pub fn for_each_target(&mut self, mut update: impl FnMut(&mut Pc)) {
        let mut visit = |operand: Operand<&mut Pc>| {
            if let Operand::Target(pc) = operand {
                update(pc);
            }
        };
        visit_operands!(self, visit, mut)
    }

    pub fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }
}

impl Expr {
    /// Visits the direct operands, but not theirs.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        match self {
            Self::Constant(_) => {}
            Self::Load(slot) => visit(Operand::Read(*slot)),
            Self::Try(operand) => visit(Operand::Expr(*operand)),
            Self::Select(select) => {
                match select.root {
                    Root::Slot(slot) | Root::Field(_, Some(slot)) => visit(Operand::Read(slot)),
                    Root::Computed(base) => visit(Operand::Expr(base)),
                    Root::Field(_, None) => {}
                }
                for access in &select.path {
                    if let Access::Filter(test) = access {
                        visit(Operand::Expr(*test));
                    }
                }
            }
            Self::Concat(operands) | Self::List(operands) | Self::Apply(_, operands) => {
                operands.iter().copied().map(Operand::Expr).for_each(visit);
            }
            Self::Record(fields) => fields.iter().map(|(_, value)| Operand::Expr(*value)).for_each(visit),
            Self::If(test, then, otherwise) => {
                [*test, *then, *otherwise].into_iter().map(Operand::Expr).for_each(visit)
            }
            Self::Coalesce(value, default) => [*value, *default].into_iter().map(Operand::Expr).for_each(visit),
            Self::Repeat { list, element, position, body } => {
                [*element].into_iter().chain(*position).map(Operand::Write).for_each(&mut visit);
                [*list, *body].into_iter().map(Operand::Expr).for_each(visit);
            }
            Self::Matches(text, pattern) | Self::Captures(text, pattern) => {
                visit(Operand::Expr(*text));
                visit(Operand::Pattern(*pattern));
            }
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        self.for_each_operand(|operand| operands.push(operand));
        operands
    }
}
