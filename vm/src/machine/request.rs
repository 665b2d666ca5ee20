//! The instructions that make a request. Each evaluates its operands and submits the request to the scheduler.

use std::sync::Arc;
use std::time::Duration;

use super::Machine;
use super::session::StoredSession;
use crate::ids::FiberId;
use crate::{
    Action, Address, AskSite, Call, CallSite, Choice, Command, CommandLine, CommandSite, EvalError, ExprId, FileWrite,
    Operation, Part, Question, Request, Session, Slot, Text, Turn, TurnSite, Value, WorktreeOp,
};

impl Machine {
    pub(super) fn request_call(&mut self, id: FiberId, site: &CallSite) -> Result<(), EvalError> {
        let stored = site.session.and_then(|slot| StoredSession::from_value(&self.load(id, slot)));
        let patterns = |globs: &Vec<ExprId>| globs.iter().map(|&glob| self.cache_pattern(id, glob)).collect();
        let mut call = Call {
            verbatim_blocks: Vec::new(),
            settings: site.settings.clone(),
            label: self.text(id, site.label)?,
            model: site.model.map(|model| self.text(id, model)).transpose()?.filter(|model| !model.is_empty()),
            prompt: self.text(id, site.prompt)?,
            turn: self.turn(id, site, stored.as_ref())?,
            todo: site.todo.map_or_else(Vec::new, |slot| todo_rows(&self.load(id, slot))),
            session: None,
            budget: None,
            cache: site.cache.as_ref().map(patterns).transpose()?,
        };
        call.verbatim_blocks = self.verbatim_blocks(id, site, &call.prompt)?;
        let address = self.next_address(id, self.fibers[id].step_address.clone(), None);
        call.session = site.session.map(|_| match stored {
            Some(stored) => stored.continued_by(&self.fibers[id].address),
            None => Session { id: address.clone(), history: None, token: None, branches: false },
        });
        self.submit_at(id, address, Action::Call(call))
    }

    fn turn(&self, id: FiberId, site: &CallSite, session: Option<&StoredSession>) -> Result<Turn, EvalError> {
        Ok(match site.turn {
            TurnSite::Forward(value) if session.is_some() => {
                let text = self.text(id, value)?;
                // If there is nothing to forward, repeating the prompt is more useful than an empty message.
                if text.trim().is_empty() { Turn::Prompt } else { Turn::Forward(text) }
            }
            TurnSite::Prompt | TurnSite::Forward(_) => Turn::Prompt,
            TurnSite::Repair => {
                Turn::Repair(elements(&self.load(id, site.into)).filter_map(Value::as_text).cloned().collect())
            }
            TurnSite::Remind => Turn::Remind,
        })
    }

    pub(super) fn request_command(&mut self, id: FiberId, site: &CommandSite) -> Result<(), EvalError> {
        let line = match &site.line {
            CommandLine::Shell(line) => CommandLine::Shell(line.clone()),
            CommandLine::Argv(words) => CommandLine::Argv(self.with_evaluator(id, |evaluator| evaluator.words(words))?),
            CommandLine::Tests => CommandLine::Tests,
        };
        let env = site.env.iter().map(|(name, value)| Ok((name.clone(), self.text(id, *value)?)));
        let env = env.collect::<Result<_, EvalError>>()?;
        let stdin = site.stdin.map(|stdin| self.text(id, stdin)).transpose()?;
        self.submit(id, Action::Command(Command { settings: site.settings.clone(), line, stdin, env }))
    }

    pub(super) fn request_answer(&mut self, id: FiberId, site: &AskSite) -> Result<(), EvalError> {
        let choice = |pair: &Value| {
            let mut parts = elements(pair).filter(|part| !part.is_null()).map(|part| Text::from(part.to_string()));
            Some(Choice { label: parts.next()?, detail: parts.next() })
        };
        let choices = self.value(id, site.choices)?;
        self.fuel.charge_value(&choices)?;
        let choices = elements(&choices).filter_map(choice).collect();
        let question = Question { settings: site.settings.clone(), prompt: self.text(id, site.prompt)?, choices };
        self.submit(id, Action::Ask(question))
    }

    pub(super) fn request_facts(&mut self, id: FiberId, names: &Arc<[Text]>, role: &Text) -> Result<(), EvalError> {
        self.submit(id, Action::Facts { names: names.clone(), role: role.clone() })
    }

    pub(super) fn request_worktree(&mut self, id: FiberId, op: WorktreeOp, for_item: bool) -> Result<(), EvalError> {
        let action = match op {
            WorktreeOp::Open => Action::Open,
            WorktreeOp::Diff => Action::Diff,
            WorktreeOp::Merge(from) => Action::Merge { from: self.text(id, from)?.try_into()? },
            WorktreeOp::Keep => Action::Keep,
        };
        let fiber = &self.fibers[id];
        let owner = if for_item { &fiber.address } else { &fiber.step_address };
        let address = self.next_address(id, owner.clone(), action.operation());
        self.submit_at(id, address, action)
    }

    pub(super) fn request_save(
        &mut self,
        id: FiberId,
        folder: &Text,
        stem: &Text,
        text: ExprId,
    ) -> Result<(), EvalError> {
        self.submit(id, Action::Save { folder: folder.clone(), stem: stem.clone(), text: self.text(id, text)? })
    }

    pub(super) fn request_write(
        &mut self,
        id: FiberId,
        path: ExprId,
        literal_parts: &Arc<[Text]>,
        text: ExprId,
    ) -> Result<(), EvalError> {
        let (path, text) = (self.text(id, path)?, self.text(id, text)?);
        self.submit(id, Action::Write(FileWrite { path, literal_parts: literal_parts.clone(), text }))
    }

    pub(super) fn request_wait(&mut self, id: FiberId, millis: ExprId) -> Result<(), EvalError> {
        self.submit(id, Action::Wait(Duration::from_millis(self.value(id, millis)?.as_u64().unwrap_or(0))))
    }

    /// The request bypasses the queue and pauses every fiber, so that the run continues exactly as it would if the
    /// machine had parsed the text itself.
    pub(super) fn request_rows(&mut self, id: FiberId, text: Text) -> Result<(), EvalError> {
        let address = self.next_address(id, self.fibers[id].step_address.clone(), Some(Operation::Rows));
        let request = self.new_request(id, address, Action::Rows { text })?;
        self.scheduler.start_at_once(id, request, &mut self.effects);
        self.awaits_rows = true;
        Ok(())
    }

    /// Submits a request on behalf of the fiber's current step.
    fn submit(&mut self, id: FiberId, action: Action) -> Result<(), EvalError> {
        let address = self.next_address(id, self.fibers[id].step_address.clone(), action.operation());
        self.submit_at(id, address, action)
    }

    fn submit_at(&mut self, id: FiberId, address: Address, action: Action) -> Result<(), EvalError> {
        let request = self.new_request(id, address, action)?;
        self.scheduler.submit(id, request);
        Ok(())
    }

    fn new_request(&self, id: FiberId, address: Address, action: Action) -> Result<Request, EvalError> {
        let (pc, step) = (self.fibers[id].pc, self.current_step(id));
        let tree = self.load(id, Slot::TREE).as_text().cloned().map(Address::try_from).transpose()?;
        Ok(Request {
            address,
            label: self.fibers[id].label.clone(),
            step,
            pc,
            tree,
            in_finally: self.in_finally(id),
            restarts: 0,
            action,
        })
    }

    /// Allocates the address of the next attempt at a request that belongs to `owner`.
    fn next_address(&mut self, id: FiberId, owner: Address, operation: Option<Operation>) -> Address {
        let first = match operation {
            Some(operation) => owner.join([Part::Operation(operation)]),
            None => owner,
        };
        let attempt = self.fibers[id].next_attempt(operation, self.early_attempts.get(&first).copied().unwrap_or(0));
        if self.program.requires_reply && !self.has_reply {
            self.early_attempts.insert(first.clone(), attempt);
        }
        if attempt == 1 { first } else { first.join([Part::Attempt(attempt)]) }
    }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_list().unwrap_or_default().iter()
}

fn todo_rows(pairs: &Value) -> Vec<(u64, Text)> {
    let row = |pair: &Value| match pair.as_list()? {
        [number, row] => Some((number.as_u64()?, row.as_text()?.clone())),
        _ => None,
    };
    elements(pairs).filter_map(row).collect()
}
