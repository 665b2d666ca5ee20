//! Agent calls, with their votes, retries, worktrees, repairs and reminders.

use std::sync::Arc;
use std::time::Duration;

use planc_vm::{
    Ballot, CallSettings, CallSite, CauseKind, Expr, ExprId, Function, Instruction, Note, Slot, Spread, TurnSite, Value,
};

use super::assembler::Label;
use super::expr::field_path;
use super::fork::{ForkLimits, LaneSpec};
use super::generator::Generator;
use super::slots::{Register, StepSlot};
use super::worktree::{OpenTree, TreeOwner};
use crate::analysis::reads::Moment;
use crate::analysis::turns::takes_turns;
use crate::ir::{Call, ItemSource, MAX_REMINDERS, MAX_REPAIRS, PlanId, Session, StepId, Todo, Votes};

/// A call whose templates have been compiled. Every vote, retry and turn reuses them.
struct PreparedCall<'a> {
    id: StepId,
    call: &'a Call,
    site: CallSite,
    rows: Option<Slot>,
    /// The slot that keeps the agent session for a later visit or another step.
    kept_session: Option<Slot>,
}

impl Generator<'_> {
    pub(super) fn call(&mut self, id: StepId, call: &Call, into: Slot) {
        let prepared = self.prepare(id, call);
        match &call.votes {
            Some(votes) => self.votes(&prepared, votes, into),
            None => self.attempts(&prepared, into),
        }
        if let Some(save) = &call.save {
            let (text, folder) = (self.asm.load(into), self.plan.rules.save_directory.into());
            self.emit(Instruction::Save { folder, stem: save.value.clone(), text, into: self.reply });
            let file = self.asm.load(self.reply);
            let saved = self.asm.apply(Function::WithFile, [text, file]);
            self.set(into, saved);
        }
    }

    fn prepare<'c>(&mut self, id: StepId, call: &'c Call) -> PreparedCall<'c> {
        let (moment, rules) = (Moment::Start(id), self.plan.rules);
        self.last_role = call.agent.agent.name.clone();
        let kept_session = match &call.session {
            _ if call.votes.is_some() => None,
            Session::Fresh => self.shared_session(id),
            Session::Continue | Session::Of(_) => Some(self.step_slot(id, StepSlot::Session)),
        };
        let has_turns = kept_session.is_some() || call.schema.is_some() || call.todo.is_some();
        let settings = CallSettings {
            agent: call.agent.agent.clone(),
            schema: call.schema.as_ref().map(|schema| schema.json.clone()),
            property_order: call.schema.as_ref().map(|schema| schema.property_order.clone()).unwrap_or_default(),
            timeout_secs: call.timeout_secs,
            idle_timeout: call.idle_timeout_secs.map(Duration::from_secs),
            workdir: call.workdir.clone(),
            skills: call.skills.iter().map(|skill| skill.value.clone()).collect(),
            capabilities: call.capabilities.clone(),
            expands_context: rules.expands_context,
            expands_context_in_input: self.units[PlanId::ROOT.index()].analysis.plan.rules.expands_context_in_input,
            subagents: rules.allows_subagents,
            takes_turns: takes_turns(self.plan, id, call, self.is_repeated),
        };
        // A plan that allows `misplaced-cache` makes these calls every time.
        let is_cacheable =
            call.agent.agent.tools.read_only() && call.votes.is_none() && call.todo.is_none() && kept_session.is_none();
        let globs = call.cache.as_ref().filter(|_| is_cacheable).map(|cache| &cache.value);
        let site = CallSite {
            settings: Arc::new(settings),
            label: self.call_label(id, call),
            model: call.model.as_ref().map(|model| self.template(model, moment)).or_else(|| self.model_of_copy(id)),
            prompt: self.template(&call.prompt, moment),
            turn: match call.session {
                Session::Continue => TurnSite::Forward(self.asm.load(self.latest)),
                _ => TurnSite::Prompt,
            },
            cache: globs.map(|globs| globs.iter().map(|glob| self.template(glob, moment)).collect()),
            todo: call.todo.as_ref().map(|_| self.asm.register(Register::OpenRows)),
            session: has_turns.then(|| self.asm.register(Register::Session)),
            into: self.reply,
            reply_text: call.todo.as_ref().map(|_| self.asm.register(Register::ReplyText)),
            on_invalid: None,
            on_failure: None,
        };
        let rows = call.todo.as_ref().map(|todo| self.todo_rows(id, &todo.value));
        self.flush_pending_reads();
        PreparedCall { id, call, site, rows, kept_session }
    }

    /// Returns the step that numbers the copies of this call, if the call runs as copies.
    fn copied_by(&self, id: StepId) -> Option<StepId> {
        let fans_out = |&block: &StepId| {
            self.plan[block].kind.as_each().is_some_and(|each| !matches!(each.over, ItemSource::List(_)))
        };
        self.plan[id].copies.map(|_| id).or(self.plan[id].parent.filter(fans_out))
    }

    fn call_label(&mut self, id: StepId, call: &Call) -> ExprId {
        let name = self.plan[id].name.value.clone();
        match (&call.label, self.copied_by(id)) {
            (Some(label), _) => self.template(label, Moment::Start(id)),
            (None, Some(block)) => {
                let number = self.load_step_slot(block, StepSlot::CopyNumber);
                self.asm.prefixed(format!("{name} #"), number)
            }
            (None, None) => self.asm.constant(name),
        }
    }

    fn model_of_copy(&mut self, id: StepId) -> Option<ExprId> {
        let block = self.copied_by(id)?;
        let ItemSource::Copies { models, .. } = &self.plan[block].kind.as_each()?.over else { return None };
        if models.is_empty() {
            return None;
        }
        let models: Value = models.iter().cloned().map(Value::from).collect();
        let operands = [self.asm.constant(models), self.load_step_slot(block, StepSlot::CopyNumber)];
        Some(self.asm.apply(Function::Nth, operands))
    }

    fn todo_rows(&mut self, id: StepId, todo: &Todo) -> Slot {
        let rows = self.asm.register(Register::TodoRows);
        let from = match todo {
            Todo::From(expr) if self.plan.rules.journals_todos => {
                let from = self.expr(expr, Moment::Start(id));
                self.emit(Instruction::Rows { from, into: rows });
                self.asm.load(rows)
            }
            Todo::From(expr) => self.expr(expr, Moment::Start(id)),
            Todo::Rows(rows) => {
                let rows = rows.iter().map(|row| self.template(row, Moment::Start(id))).collect();
                self.asm.expr(Expr::List(rows))
            }
        };
        let numbered = self.asm.apply(Function::Rows, [from]);
        self.set(rows, numbered);
        let any = self.asm.len(rows);
        self.unless(any, |this| {
            let warning =
                format!("`{}` found no `todo` block or rows, and runs without a list", this.plan[id].name.value);
            let value = Some(this.asm.constant(warning));
            this.emit(Instruction::Note { note: Note::Warning, value });
        });
        rows
    }

    fn votes(&mut self, prepared: &PreparedCall<'_>, votes: &Votes, into: Slot) {
        let (voters, cast) = (votes.count.value, self.asm.register(Register::Votes));
        let operands = [self.asm.load(cast), self.asm.constant(field_path(&votes.accept)), self.asm.constant(voters)];
        let first = self.unit.optimizations.initial_voters(prepared.id, prepared.call);
        let must_decide = self.plan.rules.undecided_vote_fails;
        let ballots = if must_decide {
            let ballot = Ballot { accept: field_path(&votes.accept), initial_voters: first };
            self.ballots(prepared, 0, voters, Some(ballot))
        } else {
            self.ballots(prepared, 0, first, None)
        };
        self.set(cast, ballots);
        if first < voters && !must_decide {
            let settled = self.asm.apply(Function::Settled, operands);
            self.unless(settled, |this| {
                let more = this.ballots(prepared, first, voters - first, None);
                let all = this.asm.apply(Function::Append, [operands[0], more]);
                this.set(cast, all);
            });
        }
        let tally = self.asm.apply(Function::Tally, operands);
        self.set(into, tally);
    }

    fn ballots(&mut self, prepared: &PreparedCall<'_>, skip: u64, count: u64, ballot: Option<Ballot>) -> ExprId {
        let spread = Spread::Copies { member: None, skip, count, number: self.asm.register(Register::Voter) };
        // Only the ballot can make a failed vote fail the step.
        let limits = ForkLimits { min_success: Some(0), ballot, ..ForkLimits::default() };
        self.fork_one(LaneSpec { spread, starts: 1 }, limits, |this| {
            let vote = this.asm.register(Register::Vote);
            this.attempts(prepared, vote);
            this.return_slot(vote);
        })
    }

    /// Generates a call with its retries. Each attempt starts from the original agent session and working tree.
    fn attempts(&mut self, prepared: &PreparedCall<'_>, into: Slot) {
        let (call, isolated) = (prepared.call, prepared.call.agent.agent.isolated);
        let is_plain = call.retries == 0 && !isolated && prepared.site.session.is_none();
        if is_plain && !self.in_finally && !self.checks_each_attempt(prepared.id) {
            let destination = if self.catch.is_some() { self.reply } else { into };
            self.emit(Instruction::Call(Box::new(CallSite {
                into: destination,
                on_failure: self.catch.map(Label::operand),
                ..prepared.site.clone()
            })));
            return self.copy(into, destination);
        }
        let retries = self.asm.register(Register::Retries);
        let tree = OpenTree { owner: TreeOwner::Step, outer: self.asm.register(Register::OuterTree) };
        let (retry, failed, succeeded) = (self.resume_point(prepared.id), self.asm.label(), self.asm.label());
        if call.retries > 0 {
            self.clear(retries);
        }
        let attempt = self.label_here();
        if isolated {
            self.open_tree(tree);
        }
        self.conversation(prepared, succeeded, failed);
        self.asm.bind(failed);
        if isolated {
            self.keep_tree(tree);
        }
        if call.retries > 0 {
            let exhausted = self.asm.label();
            self.skip_after_stop(exhausted);
            self.count(retries, call.retries.into(), exhausted);
            self.back_off(call.backoff_secs, retries);
            self.check_assertion_before_retry(prepared.id);
            self.jump(attempt);
            self.asm.bind(exhausted);
        }
        self.fail_after_attempts(&self.plan[prepared.id].name.value, call.retries, retry);
        self.asm.bind(succeeded);
        self.copy(into, self.reply);
        if let Some((kept, session)) = prepared.kept_session.zip(prepared.site.session) {
            self.copy(kept, session);
        }
        if isolated {
            self.merge_tree(tree);
        }
    }

    /// Fails a step whose last attempt has left its error message in `reply`.
    pub(super) fn fail_after_attempts(&mut self, name: &str, retries: u32, retry: Label) {
        let cause = self.asm.load(self.reply);
        let prefix = match retries {
            0 => format!("step `{name}` failed: "),
            retries => format!("step `{name}` failed after {} attempts: ", u64::from(retries) + 1),
        };
        let message = self.asm.prefixed(prefix, cause);
        self.fail(CauseKind::Step, message, retry);
    }

    /// Generates one attempt, which is the prompt followed by reminders while to-do rows are open.
    /// The code falls through on failure, so the caller must bind `failed` directly after it.
    fn conversation(&mut self, prepared: &PreparedCall<'_>, succeeded: Label, failed: Label) {
        let site = &prepared.site;
        match (site.session, prepared.kept_session, &prepared.call.session) {
            (Some(session), Some(kept), Session::Continue | Session::Of(_)) => self.copy(session, kept),
            (Some(session), ..) => self.clear(session),
            (None, ..) => {}
        }
        let (Some(rows), Some(open), Some(said)) = (prepared.rows, site.todo, site.reply_text) else {
            return self.turn(site, site.turn, succeeded, failed);
        };
        let (reminders, check, exhausted) =
            (self.asm.register(Register::Reminders), self.asm.label(), self.asm.label());
        self.copy(open, rows);
        self.clear(reminders);
        self.turn(site, site.turn, check, failed);
        self.asm.bind(check);
        let operands = [self.asm.load(open), self.asm.load(said)];
        let still_open = self.asm.apply(Function::StillOpen, operands);
        self.set(open, still_open);
        let any = self.asm.len(open);
        self.emit(Instruction::Branch { condition: any, when: false, to: succeeded.operand() });
        self.count(reminders, MAX_REMINDERS, exhausted);
        self.turn(site, TurnSite::Remind, check, failed);
        self.asm.bind(exhausted);
        let text = self.asm.constant(1);
        let rows = self.asm.apply(Function::Column, [operands[0], text]);
        let message = self.asm.prefixed("these to-do rows are still open: ".into(), rows);
        self.set(self.reply, message);
    }

    /// Generates one turn, followed by repairs while the reply does not match its schema. The turn fails if the last
    /// repair does not match either.
    fn turn(&mut self, site: &CallSite, mut turn: TurnSite, succeeded: Label, failed: Label) {
        let repairs = if site.settings.schema.is_some() { MAX_REPAIRS } else { 0 };
        for repair in 0..=repairs {
            let invalid = (repair < repairs).then(|| self.asm.label());
            let (on_invalid, failed) = (invalid.map(Label::operand), Some(failed.operand()));
            self.emit(Instruction::Call(Box::new(CallSite { turn, on_invalid, on_failure: failed, ..site.clone() })));
            self.jump(succeeded);
            if let Some(invalid) = invalid {
                self.asm.bind(invalid);
            }
            turn = TurnSite::Repair;
        }
    }
}
