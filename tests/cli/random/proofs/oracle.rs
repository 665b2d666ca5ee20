//! Decides a statement for one run of the plan without it, so that nothing here depends on the statement's own code.
//! `fresh` is decided from the run's requests and the order between them.

use planc_vm::{Fork, Instruction, Note, Pc, Program, Spread, Status, StopStatus, Value, WorktreeOp};

use super::claim::{State, has_failed};
use super::plans::{Place, Statement, Subject};
use super::runs::{Moment, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgment {
    NotReached,
    Holds,
    /// The statement holds in this run, but a check cannot know that without depending on the order of completion.
    Unclear,
    Fails,
}

pub struct Oracle<'a> {
    pub subject: &'a Subject,
    /// The program without statements.
    pub program: &'a Program,
}

impl Oracle<'_> {
    fn step_name(&self, pc: Pc) -> &str {
        &self.program.steps[self.program.origins[pc.index()].step.index()].name
    }

    fn fork_at(&self, pc: Pc) -> &Fork {
        let Instruction::Fork(fork) = &self.program.code[pc.index()] else { panic!("{pc:?} is not a fork") };
        fork
    }

    /// Returns the instructions that are executed where a statement must hold.
    pub fn places(&self, place: &Place) -> Vec<Pc> {
        let all = || (0..).map(Pc).zip(&self.program.code);
        let Place::Assert(step) = place else {
            let ends = |instruction: &Instruction| {
                matches!(instruction, Instruction::Stop { status: StopStatus::Done, .. } | Instruction::Return { .. })
            };
            return all().filter(|(_, instruction)| ends(instruction)).map(|(pc, _)| pc).collect();
        };
        let find = |is_wanted: fn(&Instruction) -> bool| {
            all().find(|&(pc, instruction)| is_wanted(instruction) && self.step_name(pc) == step).map(|(pc, _)| pc)
        };
        let guard =
            find(|instruction| matches!(instruction, Instruction::Note { note: Note::Guard { held: true }, .. }));
        let start = guard.or_else(|| find(|instruction| matches!(instruction, Instruction::Enter { .. })));
        // A retry runs the step again, unless it is that of a single vote.
        let has_votes = find(|instruction| matches!(instruction, Instruction::Fork(_))).is_some();
        let retries = all().filter(|&(pc, instruction)| {
            matches!(instruction, Instruction::Count { counter, .. } if &*self.program.slots[counter.index()] == "%retries")
                && self.step_name(pc) == step
                && !has_votes
        });
        start.into_iter().chain(retries.map(|(pc, _)| Pc(pc.0 + 1))).collect()
    }

    pub fn judge(&self, statement: &Statement, places: &[Pc], run: &Run) -> Judgment {
        let moments = run.moments.iter().enumerate().filter(|(_, moment)| places.contains(&moment.pc));
        let judge = |(time, moment): (usize, &Moment)| {
            let view = |is_strict| View { oracle: self, run, time, place: &statement.place, is_strict };
            let holds = |is_strict| statement.claim.holds(&view(is_strict)) == Some(true);
            match statement.place {
                Place::Ensures(plan) if !view(false).ends_plan(plan) => Judgment::NotReached,
                _ if holds(true) => Judgment::Holds,
                // Another branch can overrule a `stop`.
                Place::Ensures(_) if view(false).is_beside_others(moment) && run.end.status != Status::Done => {
                    Judgment::Unclear
                }
                _ if holds(false) => Judgment::Unclear,
                _ => Judgment::Fails,
            }
        };
        moments.map(judge).max().unwrap_or(Judgment::NotReached)
    }
}

/// One moment of a run, as a statement sees it.
struct View<'a> {
    oracle: &'a Oracle<'a>,
    run: &'a Run,
    time: usize,
    place: &'a Place,
    /// Whether a step that could have edited at the same time counts, even if it has not done so in this run.
    is_strict: bool,
}

impl View<'_> {
    fn now(&self) -> &Moment {
        &self.run.moments[self.time]
    }

    fn lineage(&self, fiber: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(fiber), |fiber| self.run.fibers[fiber].parent)
    }

    fn fork_of(&self, fiber: usize) -> Option<&Moment> {
        Some(&self.run.moments[self.run.fibers[&fiber].fork?])
    }

    fn runs_used_plan(&self, fiber: usize) -> bool {
        let is_use =
            |fork: &Moment| matches!(&self.oracle.fork_at(fork.pc).lanes[..], [lane] if lane.spread == Spread::One);
        self.fork_of(fiber).is_some_and(is_use)
    }

    fn runs_item(&self, fiber: usize) -> bool {
        let has_items = |fork: &Moment| matches!(self.oracle.fork_at(fork.pc).lanes[0].spread, Spread::Items { .. });
        self.fork_of(fiber).is_some_and(has_items)
    }

    fn is_in_used_plan(&self) -> bool {
        self.lineage(self.now().fiber).any(|fiber| self.runs_used_plan(fiber))
    }

    fn is_stop(&self) -> bool {
        matches!(self.oracle.program.code[self.now().pc.index()], Instruction::Stop { .. })
    }

    fn ends_plan(&self, plan: usize) -> bool {
        let fiber = self.now().fiber;
        match (self.is_stop(), plan) {
            (true, _) => plan == 0 || self.is_in_used_plan(),
            (false, 0) => self.run.fibers[&fiber].parent.is_none(),
            (false, _) => self.runs_used_plan(fiber),
        }
    }

    fn is_beside_others(&self, moment: &Moment) -> bool {
        self.is_stop()
            && self.lineage(moment.fiber).any(|fiber| self.fork_of(fiber).is_some() && !self.runs_used_plan(fiber))
    }

    /// Returns the fork whose different children two moments belong to.
    fn separating_fork(&self, one: usize, other: usize) -> Option<&Fork> {
        let [one, other] = [one, other].map(|time| self.run.moments[time].fiber);
        let fork = |fiber| self.run.fibers[&fiber].fork;
        let has_sibling = |&own: &usize| self.lineage(other).any(|fiber| fiber != own && fork(fiber) == fork(own));
        let child = self.lineage(one).filter(|&fiber| fork(fiber).is_some()).find(has_sibling)?;
        Some(self.oracle.fork_at(self.fork_of(child)?.pc))
    }

    /// Returns whether one moment precedes another in every order of completion.
    fn is_before(&self, one: usize, other: usize) -> bool {
        one < other && self.separating_fork(one, other).is_none_or(|fork| fork.width == Some(1))
    }

    /// Returns when the visit of a step ended whose value the statement reads.
    fn end_of(&self, step: &str) -> Option<usize> {
        (0..self.time).rfind(|&time| {
            let Moment { fiber, pc, .. } = self.run.moments[time];
            let instruction = &self.oracle.program.code[pc.index()];
            let scope = || self.lineage(fiber).find(|&fiber| self.runs_item(fiber) || self.runs_used_plan(fiber));
            matches!(instruction, Instruction::Note { note: Note::StepFinished | Note::BlockFinished, .. })
                && self.oracle.step_name(pc) == step
                && self.separating_fork(time, self.time).is_none()
                && scope().is_none_or(|scope| self.lineage(self.now().fiber).any(|fiber| fiber == scope))
        })
    }

    fn edits(&self, moment: &Moment) -> bool {
        match &self.oracle.program.code[moment.pc.index()] {
            Instruction::Call(site) => site.settings.agent.tools.edit || site.settings.agent.tools.shell,
            Instruction::Worktree { op: WorktreeOp::Merge(_), .. } => true,
            Instruction::Command(_) | Instruction::Write { .. } => {
                self.oracle.subject.writers.contains(self.oracle.step_name(moment.pc))
            }
            _ => false,
        }
    }

    fn may_share(&self, tree: &Value) -> bool {
        let forks = self.lineage(self.now().fiber).filter(|&fiber| !self.runs_used_plan(fiber));
        forks.filter_map(|fiber| self.fork_of(fiber)).any(|fork| {
            fork.tree == *tree && self.oracle.subject.editing_blocks.contains(self.oracle.step_name(fork.pc))
        })
    }
}

impl State for View<'_> {
    fn value(&self, name: &str) -> Option<Value> {
        if name == "%output" {
            return if self.is_stop() { Some("enough".into()) } else { self.value("%latest") };
        }
        // The used plan has slots of its own for `args`, with the same value.
        let mut slots = self.oracle.program.slots.iter().zip(&self.now().slots);
        let value = slots.find_map(|(slot, value)| value.clone().filter(|_| **slot == *name));
        let has_ended = matches!(self.place, Place::Ensures(_));
        value.or(has_ended.then_some(Value::Null))
    }

    fn is_fresh(&self, step: &str) -> bool {
        let (Some(end), Some(value)) = (self.end_of(step), self.value(step)) else { return false };
        let tree = &self.run.moments[end].tree;
        // A conditional discards the value of a step that it skips, and with it whether that step had failed.
        if value.is_null() && (has_failed(&value) || self.is_strict) || (self.is_strict && self.may_share(tree)) {
            return false;
        }
        let mut edits = self.run.moments.iter().enumerate().filter(|(_, edit)| edit.tree == *tree && self.edits(edit));
        edits.all(|(time, _)| self.is_before(time, end) || self.is_before(self.time, time))
    }

    fn has_test_command(&self) -> bool {
        self.run.inputs.has_test_command
    }
}
