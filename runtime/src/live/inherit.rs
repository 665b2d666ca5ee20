//! Gives a fork the worktrees and the diffs that belong to the outcomes it reuses.

use std::path::Path;
use std::sync::Arc;

use planc_vm::{Action, Address, Outcome, Request};

use super::executor::{LiveExecutor, setup_failure};
use super::resume_state::ended_tree;
use crate::journal::Finish;
use crate::workspace::Workspace;

impl LiveExecutor<'_> {
    /// Copies the changes that a reused outcome accounts for from the run in the folder `source`.
    pub(super) fn inherit(&self, request: &Arc<Request>, finish: &Finish, source: &Path) -> Result<(), Outcome> {
        if !self.config.settings.is_simulated() {
            self.workspace.label_tree(request).map_err(setup_failure)?;
            if let Some(tree) = ended_tree(request) {
                let is_merged = request.action != Action::Keep && matches!(finish.outcome, Outcome::Done(_));
                let writer = self.state.last_reused_writer(tree);
                let writer = writer.as_ref().map(Address::as_str);
                self.workspace.copy_ending(source, tree.as_str(), writer, is_merged).map_err(setup_failure)?;
            }
            self.workspace.copy_progress(source, request).map_err(setup_failure)?;
        }
        self.background.reuse(&request.address);
        self.state.record_reuse(request, finish);
        Ok(())
    }

    /// Opens the worktrees that a request needs and whose opening was reused. Before a writer, it also saves the work
    /// of the writers before it, from which a later fork may continue.
    pub(super) async fn prepare_trees(&self, request: &Request) -> Result<(), Outcome> {
        let inherited = self.state.inherited(request);
        let unsaved = self.state.take_unsaved_writers(request);
        if inherited.is_empty() && unsaved.is_none() {
            return Ok(());
        }
        let prepare = move |workspace: &Workspace| {
            for (tree, old) in &inherited {
                let [parent, writer] = [&old.parent, &old.writer].map(|address| address.as_ref().map(Address::as_str));
                workspace.adopt(tree.as_str(), parent, writer)?;
            }
            unsaved.map_or(Ok(()), |(tree, writers)| {
                workspace.save_progress(tree.as_str(), &writers.iter().map(Address::as_str).collect::<Vec<_>>())
            })
        };
        self.in_workspace(prepare).await
    }
}
