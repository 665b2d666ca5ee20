//! What the fiber of a plan remembers about its `finally`.

use super::ending::Ending;
use crate::{Address, Pc, Slot, Value};

/// The `finally` of a plan that has begun. The plan's fiber holds it.
#[derive(Clone, Debug)]
pub(super) struct Finally {
    pub entry: Pc,
    pub run: Slot,
    /// The tree that the plan began in. Its fiber may be in the worktree of a call when it ends.
    pub tree: Value,
    /// How often the `finally` has begun.
    pub visits: u64,
    pub phase: Phase,
    /// The first command of the latest visit that may have changed something.
    pub writer: Option<Address>,
    /// Whether the latest visit has skipped a call.
    pub has_skipped: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Phase {
    /// It runs at the next ending.
    Due,
    /// It is running. This holds the plan's ending, or nothing if the run has halted before the plan ended.
    Running(Option<Ending>),
    /// It has run, and the plan continues when the run is resumed.
    Suspended,
    /// It has run, and the plan has ended. The plan continues only if its failure ends the run and is then retried.
    Ended,
}
