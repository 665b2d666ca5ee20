//! What the world must remember of earlier stretches of a run, and of the runs that it was forked from.

use std::path::PathBuf;

use planc_vm::{Action, Address, Request, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::address::first_attempt;
use crate::{Happening, Observer, Run, Time};

/// An [`Observer`] for the replay before a resume. It is empty for a new run.
#[derive(Debug, Default)]
pub struct Past {
    /// When each question was first put, which its timeout counts from.
    asked: FxHashMap<Address, Time>,
    /// The `once` commands that have been started.
    started_once: FxHashSet<Address>,
    /// Each worktree, with the tree that it was seeded from.
    trees: FxHashMap<Tree, Option<Tree>>,
    /// The folders of the runs that this one descends from, the newest first.
    ancestors: Vec<PathBuf>,
}

impl Past {
    /// Turns the past of a run into that of one forked from it, whose questions get their full time again.
    pub fn fork(&mut self, lineage: impl IntoIterator<Item = Run>) {
        self.asked.clear();
        self.ancestors = lineage.into_iter().map(|run| run.folder).collect();
    }

    pub(super) fn first_asked(&self, request: &Request) -> Option<Time> {
        self.asked.get(&request.address).copied()
    }

    pub(super) fn has_started(&self, request: &Request) -> bool {
        self.started_once.contains(first_attempt(&request.address))
    }

    /// The worktrees that a request needs and that an ancestor may hold, outermost first, and where to look.
    pub(super) fn inherited(&self, request: &Request) -> (Vec<(Tree, Option<Tree>)>, Vec<PathBuf>) {
        let innermost = match &request.action {
            _ if self.ancestors.is_empty() => None,
            Action::Merge { from } => Some(from),
            _ => request.tree.as_ref(),
        };
        let known = |tree: &Tree| Some((tree.clone(), self.trees.get(tree)?.clone()));
        let trees = std::iter::successors(innermost.and_then(known), |(_, parent)| known(parent.as_ref()?));
        let mut trees: Vec<_> = trees.collect();
        trees.reverse();
        (trees, self.ancestors.clone())
    }
}

impl Observer for Past {
    fn see(&mut self, at: Time, happening: Happening<'_>) {
        let Happening::Started(request) = happening else { return };
        match &request.action {
            Action::Ask(_) => drop(self.asked.entry(request.address.clone()).or_insert(at)),
            Action::Command(command) if command.settings.once => {
                self.started_once.insert(first_attempt(&request.address).into());
            }
            Action::Open => drop(self.trees.insert(request.address.clone(), request.tree.clone())),
            _ => {}
        }
    }
}
