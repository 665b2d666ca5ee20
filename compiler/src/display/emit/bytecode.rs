//! The disassembler.

use planc_vm::{
    CallSite, CommandLine, CommandSite, Expr, ExprId, Fork, Instruction, ItemLabel, ItemOptions, Note, Pc, Program,
    Slot, Spread, TurnSite, WorktreeOp,
};

use super::format::{comma_separated, flag, json_string, json_value, setting};
use crate::{Compilation, Sources};

/// Lists one instruction per line, grouped under the source line that they come from.
pub fn bytecode(compilation: &Compilation) -> String {
    let Some(program) = compilation.program() else { return String::new() };
    let listing = Listing(&program);
    let mut out = format!("; {}: {} instructions, {} slots\n", program.name, program.code.len(), program.slots.len());
    let mut above = None;
    for (pc, (instruction, origin)) in program.code.iter().zip(&program.origins).enumerate() {
        if let Some(line) = source_line(&compilation.sources, origin.span.start).filter(|&line| above != Some(line)) {
            let (path, index, text) = line;
            out += &format!("\n; {path}:{}  {}\n", index + 1, text.trim().chars().take(100).collect::<String>());
            above = Some(line);
        }
        let (name, operands) = listing.instruction(instruction);
        out += format!("{pc:>5}  {name:<8} {operands}").trim_end();
        out.push('\n');
    }
    crate::printable(&out).into_owned()
}

/// Returns the path, index and text of the line that contains an offset. A very long line is truncated.
fn source_line(sources: &Sources, offset: u32) -> Option<(&str, usize, &str)> {
    let ((base, source), lines) = (sources.at(offset)?, sources.lines(offset)?);
    let index = lines.index((offset - base) as usize);
    let text = &source.text[lines.range(&source.text, index)];
    Some((&source.path, index, &text[..text.floor_char_boundary(512)]))
}

struct Listing<'a>(&'a Program);

impl Listing<'_> {
    fn instruction(&self, instruction: &Instruction) -> (&'static str, String) {
        let (name, operands) = match instruction {
            Instruction::Enter { name } => ("enter", planc_vm::Address::of_step(name).to_string()),
            Instruction::Set { slot, value } => ("set", format!("{} = {}", self.slot(*slot), self.expr(*value))),
            Instruction::Declare { slot } => ("declare", self.slot(*slot).into()),
            Instruction::Jump { to } => ("jump", target(*to)),
            Instruction::Branch { condition, when, to } => {
                ("branch", format!("{} {} {}", target(*to), if *when { "if" } else { "unless" }, self.expr(*condition)))
            }
            Instruction::Count { counter, limit, on_limit } => {
                ("count", format!("{} up to {limit}, else {}", self.slot(*counter), target(*on_limit)))
            }
            Instruction::Note { note, value } => {
                ("note", format!("{} {}", describe(note), value.map(|value| self.expr(value)).unwrap_or_default()))
            }
            Instruction::Watch { errors } => ("watch", self.slot(*errors).into()),
            Instruction::Errors { errors } => ("errors", self.slot(*errors).into()),
            Instruction::Finally { entry, run } => ("finally", format!("{} with {}", target(*entry), self.slot(*run))),
            Instruction::Skip { to } => ("skip", format!("{} after a stop", target(*to))),
            Instruction::Call(site) => ("call", self.call(site)),
            Instruction::Command(site) => ("command", self.command(site)),
            Instruction::Ask(site) => ("ask", format!("{} of {}", self.expr(site.prompt), self.expr(site.choices))),
            Instruction::Facts { names, .. } => ("facts", names.join(", ")),
            Instruction::Worktree { op, .. } => ("worktree", self.worktree_op(*op)),
            Instruction::Save { stem, text, .. } => ("save", format!("{} as {}", self.expr(*text), json_string(stem))),
            Instruction::Write { path, text, .. } => ("write", format!("{} to {}", self.expr(*text), self.expr(*path))),
            Instruction::Wait { millis, .. } => ("wait", format!("{} ms", self.expr(*millis))),
            Instruction::Rows { from, .. } => ("rows", self.expr(*from)),
            Instruction::Fork(fork) => ("fork", self.fork(fork)),
            Instruction::Return { value } => ("return", self.expr(*value)),
            Instruction::Fail { kind: planc_vm::CauseKind::Stop, message, .. } => {
                ("fail", format!("blocked {}", self.expr(*message)))
            }
            Instruction::Fail { message, resume_at, .. } => {
                ("fail", format!("{} again={}", self.expr(*message), target(*resume_at)))
            }
            Instruction::Stop { status, message } => {
                ("stop", format!("{} {}", variant_name(status), self.expr(*message)))
            }
        };
        match instruction.awaits() {
            Some((into, failed)) => {
                (name, format!("{} = {operands}{}", self.slot(into), setting("failed", failed.map(target))))
            }
            None => (name, operands),
        }
    }

    fn call(&self, site: &CallSite) -> String {
        let message = match site.turn {
            TurnSite::Prompt => self.expr(site.prompt),
            TurnSite::Forward(latest) => format!("{} at first, then {}", self.expr(site.prompt), self.expr(latest)),
            TurnSite::Repair => "the violations".into(),
            TurnSite::Remind => "the open rows".into(),
        };
        [
            format!("{}({message})", site.settings.agent.name),
            setting("model", site.model.map(|model| self.expr(model))),
            flag("schema", site.settings.schema.is_some()),
            setting("session", site.session.map(|slot| self.slot(slot))),
            setting("todo", site.todo.map(|slot| self.slot(slot))),
            setting("cache", site.cache.as_ref().map(|globs| format!("[{}]", self.exprs(globs)))),
            setting("timeout", site.settings.timeout_secs),
            setting("idle_timeout", site.settings.idle_timeout.map(|limit| limit.as_secs_f64())),
            setting("missed", site.on_invalid.map(target)),
        ]
        .concat()
    }

    fn command(&self, site: &CommandSite) -> String {
        let line = match &site.line {
            CommandLine::Shell(line) => format!("shell({})", json_string(line)),
            CommandLine::Argv(words) => format!("argv({})", self.exprs(words)),
            CommandLine::Tests => "tests".into(),
        };
        let env = site.env.iter().map(|(name, value)| setting(name, Some(self.expr(*value))));
        line + &setting("stdin", site.stdin.map(|stdin| self.expr(stdin))) + &env.collect::<String>()
    }

    fn worktree_op(&self, op: WorktreeOp) -> String {
        if let WorktreeOp::Merge(from) = op { format!("merge {}", self.expr(from)) } else { variant_name(&op) }
    }

    fn fork(&self, fork: &Fork) -> String {
        let lanes = comma_separated(&fork.lanes, |lane| match &lane.spread {
            Spread::One => target(lane.entry),
            Spread::Transparent => format!("{} aside", target(lane.entry)),
            Spread::Copies { count, .. } => format!("{} × {count}", target(lane.entry)),
            Spread::Items { list, .. } => format!("{} for each of {}", target(lane.entry), self.expr(*list)),
        });
        let flags: Vec<_> = fork.lanes.iter().flat_map(|lane| &lane.flags).collect();
        let settings = [
            setting("width", fork.width),
            setting("so_far", fork.so_far.map(|slot| self.slot(slot))),
            setting("need", fork.min_successes),
            setting("counts", fork.success_flag.map(|flag| self.slot(flag))),
            setting("flags", (!flags.is_empty()).then(|| comma_separated(&flags, |&&slot| self.slot(slot).into()))),
            setting("accept", fork.ballot.as_ref().map(|ballot| ballot.accept.json())),
            setting("first", fork.ballot.as_ref().map(|ballot| ballot.initial_voters)),
        ];
        format!("[{lanes}]{}{}", settings.concat(), self.item_options(&fork.items))
    }

    fn item_options(&self, items: &ItemOptions) -> String {
        let label = if let ItemLabel::Template(label) = items.label { Some(self.expr(label)) } else { None };
        [
            setting("label", label),
            setting("id", items.order.map(|order| self.expr(order.id))),
            setting("after", items.order.map(|order| self.expr(order.after))),
            setting("retries", items.retries.map(|retries| retries.limit)),
            setting("discard", items.retries.map(|retries| target(retries.discard))),
            setting("unmerged", items.unmerged_flag.map(|flag| self.slot(flag))),
            setting("fail_fast", items.fail_fast.then_some(true)),
        ]
        .concat()
    }

    fn slot(&self, slot: Slot) -> &str {
        &self.0.slots[slot.index()]
    }

    fn exprs(&self, ids: &[ExprId]) -> String {
        comma_separated(ids, |&id| self.expr(id))
    }

    fn expr(&self, id: ExprId) -> String {
        let pattern = |id: planc_vm::PatternId| json_string(&self.0.patterns[id.index()].source);
        match &self.0.exprs[id.index()] {
            Expr::Constant(value) => json_value(value),
            Expr::Load(slot) => self.slot(*slot).into(),
            Expr::Select(select) => select.show_with(self.0, |test| self.expr(test)),
            Expr::Concat(parts) if parts.is_empty() => json_string(""),
            Expr::Concat(parts) => parts.iter().map(|&part| self.expr(part)).collect::<Vec<_>>().join(" + "),
            Expr::List(items) => format!("[{}]", self.exprs(items)),
            Expr::Record(fields) => {
                format!("{{{}}}", comma_separated(fields, |(name, value)| format!("{name}: {}", self.expr(*value))))
            }
            Expr::If(test, then, otherwise) => format!("if({})", self.exprs(&[*test, *then, *otherwise])),
            Expr::Coalesce(value, default) => format!("coalesce({})", self.exprs(&[*value, *default])),
            Expr::Repeat { list, element, body, .. } => {
                format!("repeat({} in {})", self.slot(*element), self.exprs(&[*list, *body]))
            }
            Expr::Matches(text, id) => format!("matches({}, {})", self.expr(*text), pattern(*id)),
            Expr::Captures(text, id) => format!("captures({}, {})", self.expr(*text), pattern(*id)),
            Expr::Try(operand) => format!("try({})", self.expr(*operand)),
            Expr::Apply(function, operands) => format!("{}({})", variant_name(function), self.exprs(operands)),
        }
    }
}

fn target(pc: Pc) -> String {
    format!("@{}", pc.0)
}

/// Returns the name of an enum variant in snake case.
fn variant_name(variant: &impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    let letters = name.char_indices().flat_map(|(at, c)| [(at > 0 && c.is_uppercase()).then_some('_'), Some(c)]);
    letters.flatten().collect::<String>().to_lowercase()
}

fn describe(note: &Note) -> String {
    let either = |yes: bool, one: &str, other: &str| if yes { one } else { other }.to_owned();
    match note {
        Note::Guard { held } => either(*held, "not skipped", "skipped"),
        Note::Branch { matched } => either(*matched, "matched", "not matched"),
        Note::Merging { held } => either(*held, "merging", "not merging"),
        Note::StepFinished => "finished".into(),
        Note::BlockFinished => "closed".into(),
        Note::LoopExited => "left".into(),
        Note::LoopExhausted => "exhausted".into(),
        Note::FailureIgnored => "absorbed".into(),
        Note::Pass { .. } => "pass".into(),
        Note::Route { to } => format!("route to {to}"),
        Note::Joined { .. } => "joined".into(),
        Note::Answered { action } => {
            action.as_ref().map_or("timed out".into(), |action| format!("chose {}", json_string(action)))
        }
        plain => variant_name(plain),
    }
}
