//! Which way a branch should go, judged by the control-flow graph alone.

use std::collections::VecDeque;

use planc_vm::{Instruction, Note, Operand, Pc, Program, StopStatus};

/// The distance from an instruction to one that it cannot reach.
pub const UNREACHABLE: u32 = u32::MAX;

/// The edges between instructions. The end of a child leads to what follows its fork, and a resume is left out.
pub struct Flow<'a> {
    program: &'a Program,
    successors: Vec<Vec<Pc>>,
    predecessors: Vec<Vec<Pc>>,
    /// The reachable instructions, in the order in which a depth-first search leaves them.
    postorder: Vec<Pc>,
}

/// The strongly connected components of a [`Flow`], numbered so that no edge leads to a smaller number.
pub struct Components {
    pub of: Vec<usize>,
    members: Vec<Vec<Pc>>,
}

pub fn pcs(program: &Program) -> impl Iterator<Item = Pc> + use<> {
    (0..program.code.len() as u32).map(Pc)
}

pub fn after(pc: Pc) -> Pc {
    Pc(pc.0 + 1)
}

impl<'a> Flow<'a> {
    pub fn new(program: &'a Program) -> Self {
        let empty = vec![Vec::new(); program.code.len()];
        let mut flow = Self { program, successors: empty.clone(), predecessors: empty, postorder: Vec::new() };
        let mut visited = vec![false; program.code.len()];
        // An entry has the fork that the instruction runs under, and says whether its successors have been searched.
        let mut stack = vec![(Pc(0), None, false)];
        while let Some((pc, fork, is_searched)) = stack.pop() {
            if is_searched {
                flow.postorder.push(pc);
            } else if !std::mem::replace(&mut visited[pc.index()], true) {
                stack.push((pc, fork, true));
                for to in targets(program, pc, fork) {
                    flow.successors[pc.index()].push(to);
                    flow.predecessors[to.index()].push(pc);
                    let is_child = matches!(program.code[pc.index()], Instruction::Fork(_)) && !flow.continues(pc, to);
                    // What follows a fork is searched from the fork itself, which knows the fork around it.
                    let is_end =
                        matches!(program.code[pc.index()], Instruction::Return { .. } | Instruction::Fail { .. });
                    stack.extend((!is_end).then_some((to, if is_child { Some(pc) } else { fork }, false)));
                }
            }
        }
        flow
    }

    /// Returns whether the fiber that waits at an instruction can continue at `to`.
    fn continues(&self, from: Pc, to: Pc) -> bool {
        to == after(from) || self.program.code[from.index()].awaits().is_some_and(|(_, handler)| handler == Some(to))
    }

    /// Returns the cost of the cheapest route from each instruction to a successful end of its fiber, on which no
    /// request fails.
    pub fn distances_to_done(&self) -> Vec<u32> {
        let code = &self.program.code;
        let ends = pcs(self.program).filter(|pc| {
            matches!(code[pc.index()], Instruction::Return { .. } | Instruction::Stop { status: StopStatus::Done, .. })
        });
        self.distances(ends, |from, to| match &code[from.index()] {
            Instruction::Return { .. } | Instruction::Fail { .. } => None,
            waiting if waiting.awaits().is_some() && to != after(from) => None,
            _ => Some(self.is_detour(from, to)),
        })
    }

    /// Jumping backwards or exhausting a loop costs 1 on the way to `done`, and every other edge is free.
    pub fn is_detour(&self, from: Pc, to: Pc) -> bool {
        to <= from || matches!(self.program.code[to.index()], Instruction::Note { note: Note::LoopExhausted, .. })
    }

    /// Returns the least number of branches between each instruction and one of the targets.
    pub fn distances_to(&self, targets: &[Pc]) -> Vec<u32> {
        self.distances(targets.iter().copied(), |from, _| Some(self.successors[from.index()].len() > 1))
    }

    /// This is a 0-1 breadth-first search. `costs` says whether an edge costs 1, and gives `None` to leave it out.
    fn distances(&self, targets: impl Iterator<Item = Pc>, costs: impl Fn(Pc, Pc) -> Option<bool>) -> Vec<u32> {
        let mut queue: VecDeque<_> = targets.map(|pc| (pc, 0)).collect();
        let mut distances = vec![UNREACHABLE; self.program.code.len()];
        while let Some((pc, distance)) = queue.pop_front() {
            if distances[pc.index()] != UNREACHABLE {
                continue;
            }
            distances[pc.index()] = distance;
            for &from in &self.predecessors[pc.index()] {
                match costs(from, pc) {
                    Some(false) => queue.push_front((from, distance)),
                    Some(true) => queue.push_back((from, distance + 1)),
                    None => {}
                }
            }
        }
        distances
    }

    /// This is Kosaraju's algorithm. An unreachable instruction is in the first component.
    pub fn components(&self) -> Components {
        let (mut of, mut members) = (vec![0; self.program.code.len()], vec![Vec::new()]);
        for &root in self.postorder.iter().rev() {
            let (mut stack, mut component) = (vec![root], Vec::new());
            while let Some(pc) = stack.pop() {
                if of[pc.index()] == 0 {
                    of[pc.index()] = members.len();
                    component.push(pc);
                    stack.extend(&self.predecessors[pc.index()]);
                }
            }
            members.extend((!component.is_empty()).then_some(component));
        }
        Components { of, members }
    }

    /// Returns for each component the largest number of `wanted` instructions that one route from it can pass.
    pub fn potentials(&self, components: &Components, wanted: impl Fn(Pc) -> bool) -> Vec<usize> {
        let mut potentials = vec![0; components.members.len()];
        for (index, members) in components.members.iter().enumerate().rev() {
            let next = members.iter().flat_map(|pc| &self.successors[pc.index()]);
            let beyond = next.map(|to| potentials[components.of[to.index()]]).max().unwrap_or(0);
            potentials[index] = beyond + members.iter().filter(|pc| wanted(**pc)).count();
        }
        potentials
    }
}

fn targets(program: &Program, from: Pc, fork: Option<Pc>) -> Vec<Pc> {
    let instruction = &program.code[from.index()];
    if let Instruction::Return { .. } | Instruction::Fail { .. } = instruction {
        let handler = fork.and_then(|fork| program.code[fork.index()].awaits()?.1);
        return fork.map(after).into_iter().chain(handler).collect();
    }
    let mut targets = Vec::new();
    instruction
        .for_each_operand(|operand| targets.extend(if let Operand::Target(to) = operand { Some(to) } else { None }));
    // The search takes the last first, so it has left what follows a fork before it enters a child.
    targets.extend(
        instruction.awaits().and_then(|(_, handler)| handler).filter(|handler| targets.last() != Some(handler)),
    );
    targets.extend(instruction.falls_through().then_some(after(from)));
    targets
}

/// Returns whether the fiber goes on if every attempt at a request fails.
pub fn is_failure_handled(program: &Program, request: Pc) -> bool {
    let mut next = program.code[request.index()].awaits().and_then(|(_, handler)| handler);
    for _ in 0..program.code.len() {
        let Some(pc) = next else { break };
        next = match &program.code[pc.index()] {
            Instruction::Note { note: Note::FailureIgnored | Note::Warning, .. } => return true,
            Instruction::Jump { to } | Instruction::Count { on_limit: to, .. } => Some(*to),
            other => other.falls_through().then_some(after(pc)),
        };
    }
    false
}
