//! The values that a run gets from outside: its input and arguments, and the outcomes of its requests.
//!
//! Each value is built from independent parts of [`Var::OUTCOME`], so its fields relate as they do in the machine.

use planc_vm::{AskSite, CommandField, CommandSettings, Function, Instruction, Slot, Text, Value, WorktreeOp};
use serde_json::json;

use super::effects::{Builder, SMALL_BOUND};
use super::fibers::Fibers;
use crate::RequestEnding;
use crate::logic::{Formula, Kinds, Limited, Node, Operator, Term, Test, Var};
use crate::theory::Described;

/// The host fact that is the same throughout a run.
const FIXED_FACT: &str = "TEST_COMMAND";

fn text() -> Value {
    Value::record([("type", "string".into())])
}

fn one_of(values: impl IntoIterator<Item = Value>) -> Value {
    Value::record([("enum", values.into_iter().collect())])
}

impl Builder<'_, '_> {
    /// Returns any JSON that matches a schema. The name tells it from the other parts of the outcome.
    pub(super) fn any(&mut self, name: &str, schema: Value) -> Limited<Term> {
        let outcome = self.eval.logic.var(Var::OUTCOME);
        let place = self.eval.logic.field(outcome, name)?;
        self.effect.described.push(Described { place, schema });
        Ok(place)
    }

    /// Returns a condition that may hold or not.
    pub(super) fn either(&mut self, name: &str) -> Limited<Formula> {
        let flag = self.unknown(name)?;
        self.eval.logic.truthy(flag)
    }

    pub(super) fn any_text(&mut self, name: &str) -> Limited<Term> {
        self.any(name, text())
    }

    /// Every variable that this does not assign starts as missing.
    pub(super) fn start(&mut self) -> Limited<()> {
        let mut fields = Vec::new();
        for argument in &self.eval.graph.program.args {
            let name = format!("args.{}", argument.name);
            let mut value = self.any(&name, argument.schema.clone())?;
            if let Some(default) = &argument.default {
                let (is_given, default) = (self.either(&name)?, self.eval.logic.constant(default)?);
                value = self.eval.logic.choice(is_given, value, default)?;
            }
            fields.push((argument.name.clone(), value));
        }
        let args = match fields.is_empty() {
            true => self.any("args", Value::record([("type", "object".into())]))?,
            false => self.eval.logic.record(fields)?,
        };
        let (input, test_command) = (self.any_text("input")?, self.any_text(FIXED_FACT)?);
        self.store(Slot::ARGS, args);
        self.store(Slot::INPUT, input);
        self.assign(Fibers::TEST_COMMAND, test_command);
        Ok(())
    }

    pub(super) fn request(&mut self, instruction: &Instruction, ending: RequestEnding) -> Limited<()> {
        let Some((into, handler)) = instruction.awaits() else { return Ok(()) };
        if ending != RequestEnding::Failed {
            self.forget_writes(instruction)?;
        }
        let value = match (ending, instruction) {
            (RequestEnding::Invalid, Instruction::Call(site)) if site.on_invalid.is_some() => {
                self.any("violations", Value::from(&json!({ "type": "array", "items": { "type": "string" } })))?
            }
            (RequestEnding::Failed | RequestEnding::Invalid, _) if handler.is_none() => self.eval.slot(into),
            (RequestEnding::Failed | RequestEnding::Invalid, _) => self.any_text("message")?,
            (_, Instruction::Call(site)) => {
                let plain = || Value::from(&json!({ "type": "string", "minLength": 1 }));
                self.any("reply", site.settings.schema.clone().unwrap_or_else(plain))?
            }
            (_, Instruction::Command(site)) => self.exit(&site.settings)?,
            (_, Instruction::Ask(site)) => self.answer(site)?,
            (_, Instruction::Facts { names, .. }) => self.facts(names)?,
            (_, Instruction::Worktree { op: WorktreeOp::Open, .. }) => {
                self.any("tree", Value::from(&json!({ "type": "string", "minLength": 1 })))?
            }
            (
                _,
                Instruction::Worktree { op: WorktreeOp::Diff, .. }
                | Instruction::Save { .. }
                | Instruction::Write { .. },
            ) => self.any_text("done")?,
            (_, Instruction::Wait { .. }) => Term::NULL,
            _ => return Ok(()),
        };
        self.store(into, value);
        Ok(())
    }

    fn facts(&mut self, names: &[Text]) -> Limited<Term> {
        let mut fields = Vec::new();
        for name in names {
            let value =
                if &**name == FIXED_FACT { self.eval.logic.var(Fibers::TEST_COMMAND) } else { self.any_text(name)? };
            fields.push((name.clone(), value));
        }
        self.eval.logic.record(fields)
    }

    /// Follows [`Exit::to_value`](planc_vm::Exit::to_value).
    fn exit(&mut self, settings: &CommandSettings) -> Limited<Term> {
        let code = self.any("code", Value::from(&json!({ "type": ["integer", "null"] })))?;
        let (stdout, output) = (self.any_text("stdout")?, self.any_text("output")?);
        let lines =
            self.any("lines", Value::from(&json!({ "type": "array", "items": { "type": "string", "minLength": 1 } })))?;
        let json = self.any("json", settings.schema.clone().unwrap_or(true.into()))?;
        let (is_valid, is_near_end) = (self.either("is valid")?, self.either("is near the end")?);
        let logic = &mut *self.eval.logic;
        let (zero, has_stdout) = (logic.scalar(0), logic.test(stdout, Test::Size(1))?);
        let (is_valid, mut passes) = (logic.and(is_valid, has_stdout)?, logic.equal(code, zero)?);
        if let Some(expect) = settings.expect.clone().filter(|expect| !expect.is_empty()) {
            let expect = logic.scalar(expect);
            let is_printed = logic.test(output, Test::Contains(expect))?;
            passes = logic.all([passes, is_printed, is_near_end])?;
        }
        let mut no_json = Term::FAILED;
        match settings.schema {
            Some(_) => passes = logic.and(passes, is_valid)?,
            None => no_json = logic.choice(passes, Term::NULL, Term::FAILED)?,
        }
        let mut fields = Vec::new();
        for field in CommandField::ALL {
            let value = match field {
                CommandField::Pass => logic.boolean(passes)?,
                CommandField::ExitCode => code,
                CommandField::Stdout => stdout,
                CommandField::Output => output,
                CommandField::Lines => logic.choice(has_stdout, lines, Term::EMPTY_LIST)?,
                CommandField::Json => logic.choice(is_valid, json, no_json)?,
            };
            fields.push((field.name(), value));
        }
        let [on_pass, otherwise] = [stdout, output].map(|text| logic.opaque(Operator::TrimLineBreaks, vec![text]));
        let (record, text) = (logic.record(fields)?, logic.choice(passes, on_pass?, otherwise?)?);
        logic.command(record, text)
    }

    /// Returns the label that a person chooses. A pick offers computed choices, and then some that are written out.
    fn action(&mut self, site: &AskSite) -> Limited<Term> {
        let choices = self.value(site.choices)?;
        let (computed, written) = match *self.eval.logic.node(choices) {
            Node::Append(first, second) => (first, second),
            _ => (Term::EMPTY_LIST, choices),
        };
        let label = |choice: &Value| Some(Value::from(choice.as_list()?.first()?.as_text()?.clone()));
        let labels = self
            .eval
            .logic
            .as_value(written)
            .and_then(|all| all.as_list()?.iter().map(label).collect::<Option<Vec<_>>>());
        let listed = match labels.as_deref() {
            Some([only]) => self.eval.logic.scalar(only.clone()),
            _ => self.any("action", labels.map_or_else(text, one_of))?,
        };
        if let Node::Opaque(Operator::Function(Function::Ranked), ref operands) = *self.eval.logic.node(computed)
            && let [_, trees, _] = **operands
        {
            return self.item_number(trees, listed);
        }
        let other = self.any_text("computed action")?;
        let has_computed = self.eval.logic.has_items(computed, 1)?;
        let is_wanted = self.either("is computed")?;
        let is_computed = self.eval.logic.and(has_computed, is_wanted)?;
        self.eval.logic.choice(is_computed, other, listed)
    }

    /// Returns the label of any item in a list, which is its number as text, or else `otherwise`.
    fn item_number(&mut self, items: Term, otherwise: Term) -> Limited<Term> {
        let mut label = otherwise;
        for number in (1..=SMALL_BOUND + 1).rev() {
            let own = if number <= SMALL_BOUND {
                self.eval.logic.scalar(number.to_string())
            } else {
                // The last case stands for this number and all higher ones.
                let excess = self.any("excess", Value::from(&json!({ "type": "integer", "minimum": 0 })))?;
                let high = self.eval.logic.plus(excess, number)?;
                self.eval.logic.opaque(Operator::Function(Function::Text), vec![high])?
            };
            let is_wanted = self.either(&format!("item {number}"))?;
            let logic = &mut *self.eval.logic;
            let exists = logic.has_items(items, number)?;
            let is_chosen = logic.and(exists, is_wanted)?;
            label = logic.choice(is_chosen, own, label)?;
        }
        Ok(label)
    }

    /// Follows [`Answer::to_value`](planc_vm::Answer::to_value).
    fn answer(&mut self, site: &AskSite) -> Limited<Term> {
        let chosen = self.action(site)?;
        let has_timed_out = if site.settings.timeout_secs.is_some() { self.either("timeout")? } else { Formula::FALSE };
        let mut is_refused = Formula::FALSE;
        for refusal in &site.settings.refusals {
            let refusal = self.eval.logic.scalar(refusal.clone());
            let is_chosen = self.eval.logic.equal(chosen, refusal)?;
            is_refused = self.eval.logic.or(is_refused, is_chosen)?;
        }
        let mut fields = Vec::new();
        for field in &site.settings.fields {
            let name = format!("fields.{}", field.name);
            let schema =
                if field.options.is_empty() { text() } else { one_of(field.options.iter().cloned().map(Value::from)) };
            let (given, unread) = (self.any(&name, schema)?, self.unknown(&name)?);
            fields.push((field.name.clone(), self.eval.logic.choice(is_refused, unread, given)?));
        }
        let logic = &mut *self.eval.logic;
        let (filled, empty) = (logic.record(fields)?, logic.record::<Text>([])?);
        let action = logic.choice(has_timed_out, Term::NULL, chosen)?;
        let timed_out = logic.is(action, Kinds::NULL)?;
        let (fields, timed_out) = (logic.choice(has_timed_out, empty, filled)?, logic.boolean(timed_out)?);
        logic.record([("action", action), ("fields", fields), ("timed_out", timed_out)])
    }
}
