//! Flags, by which a goal can ask about the order in which a run has executed instructions.

use planc_vm::Pc;

use crate::Map;
use crate::logic::Var;

/// A truth value that all fibers share, and that no instruction reads. It starts lowered. The children of a fork count
/// as running one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag(pub(crate) u32);

impl Flag {
    /// The variables of the flags are numbered from the top, apart from those of the fibers.
    pub(crate) fn var(self) -> Var {
        Var(u32::MAX - self.0)
    }
}

/// What executing each instruction does to the flags.
#[derive(Default)]
pub(crate) struct Flags {
    count: u32,
    changes: Map<Pc, Vec<(Flag, bool)>>,
}

impl Flags {
    pub fn add(&mut self, raised_by: &[Pc], lowered_by: &[Pc]) -> Flag {
        let flag = Flag(self.count);
        self.count += 1;
        for (pcs, is_raised) in [(raised_by, true), (lowered_by, false)] {
            for &pc in pcs {
                let changes = self.changes.entry(pc).or_default();
                if changes.last().is_none_or(|&(last, _)| last != flag) {
                    changes.push((flag, is_raised));
                }
            }
        }
        flag
    }

    pub fn changes(&self, pc: Pc) -> &[(Flag, bool)] {
        self.changes.get(&pc).map_or(&[], Vec::as_slice)
    }
}
