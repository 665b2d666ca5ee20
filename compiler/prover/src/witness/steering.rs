//! Runs a program while a strategy decides where it goes, in the style of concolic testing.
//!
//! Before each instruction, the strategy may ask for a side of a branch, a number of items or a failure. The solver
//! then changes outcomes that the run has already had, in a way that keeps its route, and the machine gets the new
//! values in its slots. So one pass is enough however many branches it steers. Since the slots were changed, the pass
//! proves nothing until its scenario has been [played](super::scenario::play).

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use planc_vm::{
    Action, Debugger, Effect, End, Fields, Fork, Frame, Instruction, ItemLabel, Operand, Outcome, Pc, Request, Spread,
    StepId, Value,
};

use super::flow::{after, is_failure_handled};
use super::scenario::{Assignment, Scenario, Source};
use super::shadow::{OpenFork, Shadow};
use super::solver::{Domain, Hints, Node, Permit, Requirement, Solver, TermId, item_count, item_order};
use super::values::{Constraint, Generator, failing_reply, invalid_reply};
use crate::RequestEnding;
use crate::mock::{MockReply, Response, Runner, Start};

pub struct Setup<'a> {
    pub generator: &'a Generator,
    pub start: &'a Start,
    /// If this is present, these arguments and the input stay as they are.
    pub given: Option<&'a Fields>,
    pub permit: Permit<'a>,
    pub hints: Hints,
    /// A seed other than 0 makes the replies random.
    pub seed: u64,
}

/// The ways to get what a strategy insisted on at each instruction, had the route so far been different.
pub type Suggestions = BTreeMap<Pc, Vec<Vec<(Source, Constraint)>>>;

pub struct Steered {
    pub scenario: Scenario,
    /// This is `None` if the budget did not last.
    pub end: Option<End>,
    pub suggestions: Suggestions,
}

/// What a strategy sees and can do before one instruction.
pub struct Step<'s, 'a> {
    pub pc: Pc,
    pub instruction: &'a Instruction,
    /// The number of requests that the run has started.
    pub requests: usize,
    fiber: usize,
    /// The condition of a branch, or the list of a fork.
    subject: Option<TermId>,
    run: &'s mut Run<'a>,
}

/// The state of a pass, apart from the machine and the strategy.
struct Run<'a> {
    generator: &'a Generator,
    permit: Permit<'a>,
    shadow: Shadow<'a>,
    /// How the next request of each fiber ends, unless it is completed.
    endings: BTreeMap<usize, RequestEnding>,
    /// The fibers in which each attempt of this step fails until the next step begins.
    failing: BTreeMap<usize, StepId>,
    /// The steps that fail in every try of a child.
    failing_items: BTreeSet<((Option<usize>, usize), StepId)>,
    /// The replies that are not variables.
    fixed: Scenario,
    suggestions: Suggestions,
    requests: usize,
}

pub type Strategy<'s> = &'s mut dyn FnMut(&mut Step);

struct Steering<'s, 'a> {
    run: Run<'a>,
    strategy: Strategy<'s>,
}

pub fn steer(setup: &Setup, strategy: Strategy) -> Steered {
    let Setup { generator, start, given, permit, seed, .. } = *setup;
    let shadow = Shadow::new(&generator.program, Solver::new(generator, &setup.hints, seed), start, given);
    let run = Run {
        generator,
        permit,
        shadow,
        endings: BTreeMap::new(),
        failing: BTreeMap::new(),
        failing_items: BTreeSet::new(),
        fixed: Scenario::default(),
        suggestions: Suggestions::new(),
        requests: 0,
    };
    let mut steering = Steering { run, strategy };
    let mut runner = Runner::new(&generator.program, start);
    let end = loop {
        match runner.next::<()>(&mut steering).ok().filter(|_| !generator.budget.is_spent()) {
            Some(Effect::Request(request)) => {
                let fiber = runner.machine.waiting_fiber(&request.address).unwrap_or_default();
                runner.answer(&request, steering.run.respond(fiber, &request));
            }
            Some(Effect::Notice(_)) => {}
            Some(Effect::End(end)) => break Some(end),
            None => break None,
        }
    };
    let Run { shadow, fixed, suggestions, .. } = steering.run;
    let mut scenario = shadow.solver.scenario();
    scenario.0.extend(fixed.0);
    Steered { scenario, end, suggestions }
}

impl Debugger for Steering<'_, '_> {
    fn before(&mut self, mut frame: Frame<'_>) {
        let Self { run, strategy } = self;
        run.generator.budget.charge(1);
        if run.generator.budget.is_spent() {
            return frame.exhaust_fuel();
        }
        let (pc, fiber) = (frame.pc(), frame.fiber());
        let instruction = &run.shadow.program.code[pc.index()];
        run.shadow.enter(&frame);
        let subject = run.read_operands(&frame, instruction);
        run.repair();
        strategy(&mut Step { pc, instruction, requests: run.requests, fiber, subject, run });
        if let Instruction::Fork(fork) = instruction {
            run.fork(&frame, fork, subject);
        }
        run.record(fiber, instruction, subject);
        run.shadow.refresh(&mut frame);
    }
}

impl Run<'_> {
    /// Builds the terms of an instruction's operands, and returns that of the first.
    fn read_operands(&mut self, frame: &Frame, instruction: &Instruction) -> Option<TermId> {
        if let Instruction::Fork(fork) = instruction {
            let mut lists = fork.lanes.iter().filter_map(|lane| match lane.spread {
                Spread::Items { list, .. } => Some(list),
                _ => None,
            });
            return lists.next().map(|list| self.shadow.term(frame, list, &[]));
        }
        let mut first = None;
        instruction.for_each_operand(|operand| match operand {
            Operand::Expr(id) => first = first.or(Some(self.shadow.term(frame, id, &[]))),
            Operand::Read(slot) => drop(self.shadow.read(frame.fiber(), slot)),
            _ => {}
        });
        first
    }

    /// Changes the outcomes so that the current instruction has no error, and keeps it that way.
    fn repair(&mut self) {
        for &term in &self.shadow.operations {
            self.shadow.solver.satisfy(term, Requirement::Evaluates, self.permit);
            self.shadow.solver.require(term, Requirement::Evaluates);
        }
    }

    fn fork(&mut self, frame: &Frame, fork: &Fork, list: Option<TermId>) {
        let mut count = 0;
        if let Some(list) = list {
            self.shadow.solver.satisfy(list, Requirement::MinItems(0), self.permit);
            count = self.shadow.solver.terms.value(list).and_then(item_count).unwrap_or(0);
            self.shadow.solver.require(list, Requirement::Items(count));
        }
        let lanes = Vec::from_iter(fork.lanes.iter().map(|lane| match lane.spread {
            Spread::One | Spread::Transparent => (1, None),
            Spread::Copies { count, .. } => (count, None),
            Spread::Items { .. } => (count, list),
        }));
        let total = lanes.iter().fold(0, |total, (count, _)| count.saturating_add(total));
        let spare =
            if fork.on_failure.is_some() { total } else { total.saturating_sub(fork.min_successes.unwrap_or(total)) };
        let order = list.map(|list| self.describe_items(frame, fork, list, count)).unwrap_or_default();
        self.shadow.fiber(frame.fiber()).fork =
            Some(OpenFork { pc: frame.pc(), lanes, order, results: BTreeMap::new(), spare });
    }

    /// Makes the `label`, the `id` and the `after` of each item valid. Returns the items that each one waits for.
    fn describe_items(&mut self, frame: &Frame, fork: &Fork, list: TermId, count: u64) -> Vec<Vec<usize>> {
        let label = if let ItemLabel::Template(label) = fork.items.label { Some(label) } else { None };
        let Spread::Items { item, number, .. } = fork.lanes[0].spread else { return Vec::new() };
        let mut pairs = Vec::new();
        self.shadow.operations.clear();
        for index in (0..count)
            .take_while(|_| (label.is_some() || fork.items.order.is_some()) && !self.generator.budget.is_spent())
        {
            let terms = &mut self.shadow.solver.terms;
            let mut slots = vec![
                (item, terms.add(Node::Item { list, index: index as usize })),
                (number, terms.constant((index + 1).into())),
            ];
            slots.extend(fork.items.index.map(|slot| (slot, terms.constant(index.into()))));
            if let Some(label) = label {
                self.shadow.term(frame, label, &slots);
            }
            pairs.extend(
                fork.items.order.map(|order| [order.id, order.after].map(|id| self.shadow.term(frame, id, &slots))),
            );
        }
        self.repair();
        let solver = &mut self.shadow.solver;
        let members =
            pairs.into_iter().map(|pair| solver.terms.add(Node::List { members: pair.into(), source: None })).collect();
        let declared = solver.terms.add(Node::List { members, source: None });
        solver.satisfy(declared, Requirement::Ordered, self.permit);
        solver.require(declared, Requirement::Ordered);
        solver.terms.value(declared).and_then(item_order).unwrap_or_default()
    }

    /// Records what the instruction is about to decide and to write.
    fn record(&mut self, fiber: usize, instruction: &Instruction, subject: Option<TermId>) {
        match (instruction, subject) {
            (Instruction::Enter { .. }, _) => drop(self.failing.remove(&fiber)),
            (Instruction::Declare { .. }, _) => {}
            // The next instruction finds the rows in a text by itself, so the text can stand for them.
            (&Instruction::Set { slot, .. } | &Instruction::Rows { into: slot, .. }, _) => {
                self.shadow.store(fiber, slot, subject)
            }
            (Instruction::Branch { .. }, Some(condition)) => self.keep_truth(condition),
            (Instruction::Return { .. }, Some(value)) => {
                self.shadow.returned(fiber, value);
                let open =
                    self.shadow.lineage(fiber).nth(1).and_then(|parent| self.shadow.fibers[&parent].fork.as_ref());
                if let Some(Instruction::Fork(fork)) = open.map(|open| &self.shadow.program.code[open.pc.index()])
                    && let Some(flag) = fork.success_flag.and_then(|flag| self.shadow.read(fiber, flag))
                {
                    self.keep_truth(flag);
                }
            }
            _ => instruction.for_each_operand(|operand| {
                if let Operand::Write(slot) = operand {
                    self.shadow.store(fiber, slot, None);
                }
            }),
        }
    }

    fn keep_truth(&mut self, term: TermId) {
        let truth = self.shadow.solver.terms.value(term).is_some_and(Value::is_true);
        self.shadow.solver.require(term, Requirement::Truth(truth));
    }

    fn respond(&mut self, fiber: usize, request: &Arc<Request>) -> Response {
        self.requests += 1;
        let source = Source::Request(request.address.clone());
        let is_attempt = matches!(request.action, Action::Call(_) | Action::Command(_) | Action::Merge { .. });
        let is_failing = is_attempt
            && (self.failing.get(&fiber) == Some(&request.step)
                || self.failing_items.contains(&(self.shadow.place(fiber), request.step)));
        let reply = match self.endings.remove(&fiber).or(is_failing.then_some(RequestEnding::Failed)) {
            Some(RequestEnding::Failed) => failing_reply(&request.action),
            Some(RequestEnding::Invalid) => invalid_reply(),
            Some(RequestEnding::Completed) | None => return self.complete(fiber, request, source),
        };
        let response = self.generator.respond(request, &reply);
        self.fixed.0.insert(source, Assignment { reply, value: None });
        response
    }

    fn complete(&mut self, fiber: usize, request: &Arc<Request>, source: Source) -> Response {
        let (mut reply, mut term) = (MockReply::default(), None);
        match &request.action {
            Action::Call(_) | Action::Command(_) | Action::Ask(_) | Action::Diff => {
                let (variable, assignment) = self.shadow.solver.add_variable(source, Domain::Outcome(request.clone()));
                (reply, term) = (assignment.reply, assignment.value.map(|_| variable));
            }
            Action::Facts { .. } => {
                let defaults = self.generator.respond(request, &reply).outcome;
                let facts = if let Outcome::Done(facts) = defaults { facts } else { Value::Null };
                let fact = |(name, default): (&_, &Value)| {
                    let domain = Domain::Text(default.to_string().into());
                    (Arc::clone(name), self.shadow.input(Source::fact(name, request), domain))
                };
                let fields = facts.as_record().into_iter().flatten().map(fact).collect();
                term = Some(self.shadow.solver.terms.add(Node::Record(fields)));
            }
            // This keeps a later attempt from repeating the failure of an earlier one.
            _ => drop(self.fixed.0.insert(source, Assignment { reply: reply.clone(), value: None })),
        }
        if let Some((into, _)) = self.shadow.program.code[request.pc.index()].awaits() {
            self.shadow.store(fiber, into, term);
        }
        self.generator.respond(request, &reply)
    }
}

impl<'a> Step<'_, 'a> {
    /// Returns the fiber's index in each enclosing lane of copies or items, from the outermost.
    pub fn indexes(&mut self) -> Rc<[u64]> {
        self.run.shadow.fiber(self.fiber).indexes.clone()
    }

    pub fn solver(&mut self) -> &mut Solver<'a> {
        &mut self.run.shadow.solver
    }

    /// Returns the terms of the instruction whose evaluation can fail.
    pub fn operations(&self) -> Vec<TermId> {
        self.run.shadow.operations.clone()
    }

    /// Returns the instructions at which a branch continues: first with the present values, and then otherwise.
    pub fn sides(&self) -> Option<[Pc; 2]> {
        let &Instruction::Branch { when, to, .. } = self.instruction else { return None };
        let jumps = self.run.shadow.solver.terms.value(self.subject?).is_some_and(Value::is_true) == when;
        let next = after(self.pc);
        Some(if jumps { [to, next] } else { [next, to] })
    }

    /// Returns what it takes for a branch to continue at an instruction.
    pub fn side(&self, side: Pc) -> Requirement {
        Requirement::Truth(matches!(*self.instruction, Instruction::Branch { when, to, .. } if (side == to) == when))
    }

    /// Tries to make the condition of a branch or the list of a fork meet a requirement, and returns whether it does.
    pub fn ask(&mut self, requirement: Requirement) -> bool {
        self.ask_only(requirement, &|_, _| true)
    }

    /// Works like [`Self::ask`], with only the constraints that `permit` accepts.
    pub fn ask_only(&mut self, requirement: Requirement, permit: Permit) -> bool {
        let Run { shadow, permit: general, .. } = &mut *self.run;
        let both = |domain: &Domain, constraint: &Constraint| general(domain, constraint) && permit(domain, constraint);
        self.subject.is_some_and(|subject| shadow.solver.satisfy(subject, requirement, &both))
    }

    /// Works like [`Self::ask`], and makes a suggestion for another pass if this one cannot comply.
    pub fn insist(&mut self, requirement: Requirement) -> bool {
        let is_met = self.ask(requirement);
        if !is_met {
            self.suggest(requirement);
        }
        is_met
    }

    pub fn suggest(&mut self, requirement: Requirement) {
        let Run { shadow, permit, suggestions, .. } = &mut *self.run;
        if let Some(subject) = self.subject {
            suggestions.entry(self.pc).or_insert_with(|| shadow.solver.hints_for(subject, requirement, *permit));
        }
    }

    /// Returns the changes with which the requirement would be met, without making them.
    pub fn changes_for(&mut self, requirement: Requirement) -> Option<Scenario> {
        self.run.shadow.solver.changes_for(self.subject?, requirement)
    }

    /// Decides how the request of this instruction ends.
    pub fn end_with(&mut self, ending: RequestEnding) {
        self.run.endings.insert(self.fiber, ending);
    }

    /// Makes the request of this instruction fail, together with its retries.
    pub fn fail_step(&mut self) {
        self.run.failing.insert(self.fiber, self.run.shadow.program.origins[self.pc.index()].step);
    }

    /// Makes the step fail if the run can go on after that, and returns whether it does.
    pub fn fail_if_tolerated(&mut self) -> bool {
        let shadow = &mut self.run.shadow;
        let mut take_spare = || {
            // The items that wait for a failed one fail too, which could be more than the fork can spare.
            let can_spare = |(parent, position): (Option<usize>, usize)| {
                let open = shadow.fibers.get(&parent?)?.fork.as_ref()?;
                parent.filter(|_| open.spare > 0 && !open.order.iter().flatten().any(|other| *other == position))
            };
            let tolerant = shadow.lineage(self.fiber).find_map(|number| can_spare(shadow.place(number)))?;
            shadow.fiber(tolerant).fork.as_mut().map(|open| open.spare -= 1)
        };
        let program = &self.run.generator.program;
        if is_failure_handled(program, self.pc) {
            self.fail_step();
        } else if take_spare().is_some() {
            self.run.failing_items.insert((self.run.shadow.place(self.fiber), program.origins[self.pc.index()].step));
        } else {
            return false;
        }
        true
    }
}
