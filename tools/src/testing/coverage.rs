//! Measures which steps, edges, branches and loop exits of a plan a set of runs has taken.

use std::collections::BTreeMap;

use planc_prover::mock::Trace;
use planc_vm::{Instruction, Note, Pc, Program, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointKind {
    Step,
    Edge,
    Branch,
    LoopExit,
}

impl PointKind {
    pub const ALL: [Self; 4] = [Self::Step, Self::Edge, Self::Branch, Self::LoopExit];

    pub fn plural(self) -> &'static str {
        match self {
            Self::Step => "steps",
            Self::Edge => "edges",
            Self::Branch => "branches",
            Self::LoopExit => "loop exits",
        }
    }
}

/// A part of a plan that coverage counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CoveragePoint {
    pub place: Span,
    pub kind: PointKind,
    /// A noun phrase, such as "the edge from `test` to `fix`".
    pub what: String,
}

/// The instructions that runs of one program have reached.
#[derive(Clone, Debug)]
pub struct Coverage(Vec<bool>);

impl Coverage {
    pub fn new(program: &Program) -> Self {
        Self(vec![false; program.code.len()])
    }

    /// Adds a run and returns whether it reached any new instruction.
    pub fn add(&mut self, run: &Trace) -> bool {
        // The stubs of a case come after the program's own instructions.
        let length = self.0.len();
        run.entries.iter().filter(|entry| entry.pc().index() < length && self.insert(entry.pc())).count() > 0
    }

    /// Marks an instruction as reached and returns whether it is new.
    pub(super) fn insert(&mut self, pc: Pc) -> bool {
        !std::mem::replace(&mut self.0[pc.index()], true)
    }

    pub fn has(&self, pc: Pc) -> bool {
        self.0[pc.index()]
    }

    /// Returns every point in source order, and whether it was taken. The points of a plan that is used twice count
    /// once.
    pub fn points(&self, program: &Program) -> BTreeMap<CoveragePoint, bool> {
        let is_taken = |instructions: Vec<Pc>| instructions.into_iter().any(|pc| self.has(pc));
        instructions_by_point(program)
            .into_iter()
            .map(|(point, instructions)| (point, is_taken(instructions)))
            .collect()
    }
}

/// Returns the instructions of each point. A run takes the point if it reaches any of them.
pub(super) fn instructions_by_point(program: &Program) -> BTreeMap<CoveragePoint, Vec<Pc>> {
    let mut points = BTreeMap::<_, Vec<Pc>>::new();
    for (pc, point) in (0..program.code.len() as u32).map(Pc).filter_map(|pc| Some((pc, point_at(program, pc)?))) {
        points.entry(point).or_default().push(pc);
    }
    points
}

/// Returns the coverage point that a run takes by executing an instruction, if there is one.
fn point_at(program: &Program, pc: Pc) -> Option<CoveragePoint> {
    let origin = program.origins[pc.index()];
    let step = &program.steps[origin.step.index()];
    let name = &step.name;
    let note = match &program.code[pc.index()] {
        Instruction::Call(_) | Instruction::Command(_) | Instruction::Ask(_) => &Note::StepFinished,
        Instruction::Note { note, .. } => note,
        _ => return None,
    };
    let (kind, what) = match note {
        Note::StepFinished => {
            return Some(CoveragePoint { place: step.span, kind: PointKind::Step, what: format!("the step `{name}`") });
        }
        Note::Route { to } => (PointKind::Edge, format!("the edge from `{name}` to `{to}`")),
        Note::Guard { held: true } => (PointKind::Branch, format!("the branch where `{name}` runs")),
        Note::Guard { held: false } => (PointKind::Branch, format!("the branch where `{name}` is skipped")),
        Note::Branch { matched: true } => (PointKind::Branch, format!("the branch where `{name}` matches")),
        Note::Branch { matched: false } => (PointKind::Branch, format!("the branch where `{name}` does not match")),
        Note::Answered { action: Some(action) } => (PointKind::Branch, format!("the answer `{action}` to `{name}`")),
        Note::Answered { action: None } => (PointKind::Branch, format!("the branch where `{name}` times out")),
        Note::Merging { held: true } => (PointKind::Branch, format!("the branch where `{name}` merges a diff")),
        Note::Merging { held: false } => (PointKind::Branch, format!("the branch where `{name}` does not merge")),
        Note::LoopExited => (PointKind::LoopExit, format!("the exit where `{name}` ends the loop")),
        Note::LoopExhausted => (PointKind::LoopExit, format!("the exit where `{name}` runs out of iterations")),
        _ => return None,
    };
    Some(CoveragePoint { place: origin.span, kind, what })
}
