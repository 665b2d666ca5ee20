//! Finds the fiber that runs each instruction, and gives each slot that a fiber writes a variable of its own.
//!
//! A child starts with a copy of its parent's value in each of those variables, so a read needs no search at run time,
//! and the parent's variables are untouched when the child ends.

use std::ops::{Index, Range};

use planc_vm::{ExprId, Fork, Instruction, Operand, Pc, Program, Slot, Spread, StepId};

use crate::logic::Var;
use crate::{Map, Set};

/// Stands for all fibers that run the code of one lane, or for the root fiber.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FiberId(pub u32);

impl FiberId {
    pub const ROOT: Self = Self(0);
}

/// A variable for what the machine records about a lane or a `finally`. The first lane also has those of the whole fork.
#[derive(Clone, Copy)]
pub(crate) enum LaneVar {
    /// The value that the current child has returned.
    Returned,
    /// The lane's value so far.
    Results,
    Item,
    /// The items of the children so far.
    Items,
    Retries,
    IsDiscarded,
    /// Whether the latest child has started and has not returned.
    IsUnfinished,
    HasFailure,
    /// Whether a child has been left out, so that the fork cannot be joined.
    IsIncomplete,
    /// For a `finally`, whether its plan has returned.
    PlanHasReturned,
    /// For a `finally`, whether the run is over once it has ended.
    EndsRun,
    Successes,
}

const LANE_VARS: u32 = LaneVar::Successes as u32 + 1;

pub(crate) struct Fiber {
    /// The `Fork` and the lane that start it, or its `Finally`.
    pub origin: Option<(Pc, usize)>,
    /// The slots that the fiber writes. The root fiber has a variable for every slot, and needs no entries.
    pub own: Map<Slot, Var>,
    /// The fiber of this fiber's `finally`, and the slot that describes the run to it.
    pub finally: Option<(FiberId, Slot)>,
    first_lane_var: u32,
}

/// A step whose errors are read.
pub(crate) struct Watched {
    /// Steps with one name are watched together.
    pub steps: Set<StepId>,
    pub fibers: Set<FiberId>,
    pub pending: Var,
    pub settled: Var,
}

/// What a `finally` may find if it begins while a fork of its plan is unfinished.
#[derive(Default)]
struct UnfinishedFork {
    /// The slots that it gets from the forks inside the children.
    nested: Set<Slot>,
    /// The `Stop` and `Fail` instructions of the children.
    aborts: Vec<Pc>,
}

pub(crate) struct Fibers {
    all: Vec<Fiber>,
    /// The fiber of each instruction that control can reach.
    owners: Vec<Option<FiberId>>,
    /// The fibers of each fork's lanes.
    lanes: Map<Pc, Range<u32>>,
    unfinished: Map<Pc, UnfinishedFork>,
    /// The slots that are set inside each `Fork` or `Finally`. This is filled only if the program has a `finally`.
    set_inside: Set<(Pc, Slot)>,
    pub watched: Map<Slot, Watched>,
    /// Whether anything writes each slot.
    is_written: Vec<bool>,
    slots: u32,
    next_var: u32,
}

impl Fibers {
    /// The variable for the value of `TEST_COMMAND`.
    pub const TEST_COMMAND: Var = Var(Var::RESERVED);
    const FIRST_SLOT: u32 = Var::RESERVED + 1;
    const FIRST_LOG: u32 = 1 << 31;

    /// Returns `None` if a fork has no lane or two lanes share an instruction. No compiled plan is like that.
    pub fn new(program: &Program) -> Option<Self> {
        let (slots, length) = (program.slots.len() as u32, program.code.len());
        let mut fibers = Self {
            all: vec![Fiber { origin: None, own: Map::default(), finally: None, first_lane_var: 0 }],
            owners: vec![None; length],
            lanes: Map::default(),
            unfinished: Map::default(),
            set_inside: Set::default(),
            watched: Map::default(),
            is_written: (0..slots).map(|slot| [Slot::INPUT, Slot::ARGS].contains(&Slot(slot))).collect(),
            slots,
            next_var: Self::FIRST_SLOT + slots + length as u32,
        };
        let mut pending = vec![(Pc(0), FiberId::ROOT)];
        while let Some((pc, id)) = pending.pop() {
            match fibers.owners.get_mut(pc.index())?.replace(id) {
                Some(owner) if owner == id => continue,
                Some(_) => return None,
                None => {}
            }
            let instruction = &program.code[pc.index()];
            pending.extend(instruction.falls_through().then_some((Pc(pc.0 + 1), id)));
            if let Instruction::Fork(fork) = instruction {
                fork.lanes.first()?;
                fibers.add_lanes(pc, fork, id, &mut pending);
                continue;
            }
            if let Instruction::Finally { entry, run } = *instruction {
                let child = fibers.add_fiber(pc, 0);
                fibers.all[id.0 as usize].finally.replace((child, run)).is_none().then_some(())?;
                [run, Slot::TREE].into_iter().for_each(|slot| fibers.add_slot(child, slot));
                pending.push((entry, child));
                continue;
            }
            instruction.for_each_operand(|operand| match operand {
                Operand::Target(target) => pending.push((target, id)),
                Operand::Write(slot) => fibers.add_slot(id, slot),
                Operand::Expr(_) | Operand::Pattern(_) | Operand::Read(_) => {}
            });
        }
        fibers.find_watched_steps(program);
        if fibers.all.iter().any(|fiber| fiber.finally.is_some()) {
            fibers.describe_unfinished_forks(program);
        }
        Some(fibers)
    }

    fn add_fiber(&mut self, pc: Pc, lane: usize) -> FiberId {
        self.all.push(Fiber {
            origin: Some((pc, lane)),
            own: Map::default(),
            finally: None,
            first_lane_var: self.next_var,
        });
        self.next_var += LANE_VARS;
        FiberId(self.all.len() as u32 - 1)
    }

    fn find_watched_steps(&mut self, program: &Program) {
        for (pc, instruction) in (0..).map(Pc).zip(&program.code) {
            let (&Instruction::Watch { errors }, Some(owner)) = (instruction, self.owner(pc)) else { continue };
            let [pending, settled] = [0, 1].map(|offset| Var(Self::FIRST_LOG + 2 * self.watched.len() as u32 + offset));
            let new = Watched { steps: Set::default(), fibers: Set::default(), pending, settled };
            let watched = self.watched.entry(errors).or_insert(new);
            watched.steps.insert(program.origins[pc.index()].step);
            watched.fibers.insert(owner);
        }
    }

    pub fn is_log(&self, var: Var) -> bool {
        (Self::FIRST_LOG..Self::FIRST_LOG + 2 * self.watched.len() as u32).contains(&var.0)
    }

    fn describe_unfinished_forks(&mut self, program: &Program) {
        for (pc, instruction) in (0..).map(Pc).zip(&program.code) {
            let Some(owner) = self.owner(pc) else { continue };
            let (mut written, mut so_far) = (Vec::new(), None);
            instruction.for_each_operand(|operand| {
                written.extend(if let Operand::Write(slot) = operand { Some(slot) } else { None })
            });
            if let Instruction::Fork(fork) = instruction {
                so_far = fork.so_far;
                self.expose(pc, so_far.into_iter(), false);
            }
            let origins: Vec<_> = self.ancestry(owner).filter_map(|id| self[id].origin).collect();
            for (depth, (outer, _)) in origins.into_iter().enumerate() {
                if let Instruction::Set { slot, .. } = *instruction {
                    self.set_inside.insert((outer, slot));
                }
                if matches!(instruction, Instruction::Stop { .. } | Instruction::Fail { .. }) {
                    self.unfinished.entry(outer).or_default().aborts.push(pc);
                }
                if !matches!(&program.code[outer.index()], Instruction::Fork(fork) if exposes_slots(fork)) {
                    (written, so_far) = (Vec::new(), None);
                }
                self.expose(outer, written.iter().copied(), depth > 0);
                self.expose(outer, so_far.into_iter(), true);
            }
        }
    }

    /// Lets a plan's fiber hold these slots of an unfinished fork, so that its `finally` inherits them.
    fn expose(&mut self, fork: Pc, slots: impl Iterator<Item = Slot>, is_nested: bool) {
        let Some(plan) = self.owner(fork).filter(|&plan| self[plan].finally.is_some()) else { return };
        for slot in slots {
            self.unfinished.entry(fork).or_default().nested.extend(is_nested.then_some(slot));
            self.add_slot(plan, slot);
        }
    }

    pub fn nested_slots(&self, fork: Pc) -> impl Iterator<Item = &Slot> {
        self.unfinished.get(&fork).into_iter().flat_map(|fork| &fork.nested)
    }

    pub fn is_set_inside(&self, pc: Pc, slot: Slot) -> bool {
        self.set_inside.contains(&(pc, slot))
    }

    pub fn aborts_inside(&self, fork: Pc) -> impl Iterator<Item = &Pc> {
        self.unfinished.get(&fork).into_iter().flat_map(|fork| &fork.aborts)
    }

    fn add_lanes(&mut self, pc: Pc, fork: &Fork, parent: FiberId, pending: &mut Vec<(Pc, FiberId)>) {
        pending.extend(fork.on_failure.map(|handler| (handler, parent)));
        self.add_slot(parent, fork.into);
        self.lanes.insert(pc, self.all.len() as u32..(self.all.len() + fork.lanes.len()) as u32);
        for (index, lane) in fork.lanes.iter().enumerate() {
            let child = self.add_fiber(pc, index);
            pending.push((lane.entry, child));
            pending.extend(fork.items.retries.map(|retries| (retries.discard, child)));
            let given = match lane.spread {
                Spread::One | Spread::Transparent => [None, None],
                Spread::Copies { number, .. } => [Some(number), None],
                Spread::Items { item, number, .. } => [Some(number), Some(item)],
            };
            for slot in given.into_iter().chain([fork.items.index, fork.items.order.map(|order| order.deps)]).flatten()
            {
                self.add_slot(child, slot);
            }
            for &flag in &lane.flags {
                self.add_slot(parent, flag);
                self.add_slot(child, flag);
            }
        }
    }

    fn add_slot(&mut self, id: FiberId, slot: Slot) {
        self.is_written[slot.index()] = true;
        if id != FiberId::ROOT && !self[id].own.contains_key(&slot) {
            self.all[id.0 as usize].own.insert(slot, Var(self.next_var));
            self.next_var += 1;
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn owner(&self, pc: Pc) -> Option<FiberId> {
        self.owners.get(pc.index()).copied().flatten()
    }

    pub fn child(&self, fork: Pc, lane: usize) -> FiberId {
        FiberId(self.lanes[&fork].start + lane as u32)
    }

    pub fn lanes(&self, fork: Pc) -> usize {
        self.lanes[&fork].len()
    }

    /// Returns a fiber followed by its ancestors.
    pub fn ancestry(&self, id: FiberId) -> impl Iterator<Item = FiberId> {
        std::iter::successors(Some(id), |&id| self.owner(self[id].origin?.0))
    }

    /// Returns the variable that a fiber reads for a slot.
    pub fn var(&self, id: FiberId, slot: Slot) -> Var {
        self.ancestry(id).find_map(|id| self[id].own.get(&slot).copied()).unwrap_or(Var(Self::FIRST_SLOT + slot.0))
    }

    pub fn is_written(&self, slot: Slot) -> bool {
        self.is_written[slot.index()]
    }

    pub fn owns(&self, id: FiberId, slot: Slot) -> bool {
        id == FiberId::ROOT || self[id].own.contains_key(&slot)
    }

    pub fn lane_var(&self, id: FiberId, entry: LaneVar) -> Var {
        Var(self[id].first_lane_var + entry as u32)
    }

    /// Returns the variable that is true once an instruction has been executed.
    pub fn executed(&self, pc: Pc) -> Var {
        Var(Self::FIRST_SLOT + self.slots + pc.0)
    }

    /// Returns the variables that an expression reads.
    pub fn reads(&self, program: &Program, id: FiberId, expr: ExprId) -> Set<Var> {
        let (mut exprs, mut vars) = (Set::from_iter([expr]), Set::default());
        let mut next = 0;
        while let Some(&expr) = exprs.get_index(next) {
            next += 1;
            program.exprs[expr.index()].for_each_operand(|operand| match operand {
                Operand::Expr(inner) => drop(exprs.insert(inner)),
                Operand::Read(slot) => drop(vars.insert(self.var(id, slot))),
                Operand::Pattern(_) | Operand::Write(_) | Operand::Target(_) => {}
            });
        }
        vars
    }
}

/// Returns whether a lane always has exactly one child.
pub(super) fn is_single(spread: &Spread) -> bool {
    match spread {
        Spread::One | Spread::Transparent => true,
        Spread::Copies { .. } | Spread::Items { .. } => false,
    }
}

/// Returns whether a `finally` gets the slots of the fork's unfinished children.
pub(super) fn exposes_slots(fork: &Fork) -> bool {
    fork.so_far.is_some() && fork.lanes.iter().any(|lane| lane.spread == Spread::One)
}

impl Index<FiberId> for Fibers {
    type Output = Fiber;

    fn index(&self, id: FiberId) -> &Fiber {
        &self.all[id.0 as usize]
    }
}
