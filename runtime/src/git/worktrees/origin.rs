//! Finds out from the log of a worktree's `HEAD` where git has taken its files.

use std::collections::HashMap;
use std::path::Path;

use crate::git::reflog::{HeadLog, Move};
use crate::git::snapshot::Id;

/// What the agent's own work in a worktree is built on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The commit at which the worktree started.
    Start,
    /// A commit that was checked out, which replaced the files.
    Checkout(Id),
    /// The target of a reset, which may or may not have replaced the files.
    Reset(Id),
    /// The history was rebased, or the log is incomplete.
    Unknown,
}

/// Follows `HEAD` from `start` to `head`. A commit or a merge is the agent's work, and so is whatever it returns to.
pub(super) fn origin_of(root: &Path, start: &str, head: &str) -> Origin {
    let log = HeadLog::read(&root.join(".git"));
    let mut origins = HashMap::from([(start, Origin::Start)]);
    let (mut current, mut origin) = (start, Origin::Start);
    for Move { from, to, message } in log.moves() {
        // Renaming a branch logs a move to no commit and back.
        if to == current || to.bytes().all(|digit| digit == b'0') {
            continue;
        }
        let action = message.split(':').next().unwrap_or_default();
        let jump = match action {
            "checkout" => Some(Origin::Checkout(to.into())),
            "reset" => Some(Origin::Reset(to.into())),
            _ if action.ends_with("(start)") || action.ends_with("(abort)") || action.is_empty() => {
                Some(Origin::Unknown)
            }
            _ => (from != current || to == start).then_some(Origin::Unknown),
        };
        origin = jump.map_or(origin, |jump| origins.get(to).cloned().unwrap_or(jump));
        origins.insert(to, origin.clone());
        current = to;
    }
    if current == head { origin } else { Origin::Unknown }
}

/// Returns whether nothing but commits and one reset have moved `HEAD`.
pub(super) fn is_single_reset(root: &Path) -> bool {
    let log = HeadLog::read(&root.join(".git"));
    let is_reset = |it: &Move<'_>| it.message.starts_with("reset:");
    let moves = log.moves().filter(|it| is_reset(it) || (it.from != it.to && !it.message.starts_with("commit")));
    matches!(&Vec::from_iter(moves)[..], [only] if is_reset(only))
}
