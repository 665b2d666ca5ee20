//! Looks at the project in which a run is about to work, so that a fork reuses only what still holds there.

use std::collections::HashMap;
use std::fs::File;
use std::io::ErrorKind::PermissionDenied;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_vm::Address;
use rustc_hash::FxHashSet;

use super::error::SessionError;
use super::pending::PendingRun;
use super::recovery::workspace_of;
use super::runs::ProjectMembership;
use crate::edits::{Edit, EditLog, UndoError};
use crate::environment::{ContextFiles, Environment};
use crate::git::error::Result;
use crate::git::{Change, Checkout, Rejection};
use crate::reuse::{ProjectState, Reuse};
use crate::store::Run;
use crate::summary::RunSummary;

impl PendingRun<'_> {
    pub(super) fn environment(&self) -> Arc<Environment> {
        Environment::read(&self.project, &self.plan, self.directory()).into()
    }

    /// Makes the run reuse outcomes of its parent, as far as the project is still as they need it.
    pub(super) fn with_reuse(self, reuse: Option<Reuse>) -> Result<Self, SessionError> {
        let Some(reuse) = reuse else { return Ok(self) };
        let mut files = ContextFiles::under(self.directory());
        let undone = self.undone_writers(&mut files).map_err(UndoError::from)?;
        let project_state = ProjectState { environment: self.environment(), files, undone };
        Ok(Self { reuse: Some(reuse.with_project_state(project_state)), ..self })
    }

    /// Returns the earlier writers whose changes have been taken out of the tree, and shows `files` the contents that
    /// those writers have replaced.
    fn undone_writers(&self, files: &mut ContextFiles) -> Result<FxHashSet<Address>> {
        let Some(run) = self.origin.earlier_run() else { return Ok(FxHashSet::default()) };
        let log = EditLog::of(&run.folder);
        let edits = log.entries()?;
        if edits.is_empty() {
            return Ok(FxHashSet::default());
        }
        let checkout = workspace_of(run, self.directory()).checkout()?;
        let missing = log.find_missing(&edits, &checkout, |path, content| files.add_version(path, content))?;
        let known = log.known_reverts()?;
        let mut writers = FxHashSet::default();
        for (position, edit) in edits.iter().enumerate().filter(|(position, _)| missing[*position].is_some()) {
            // A pause or a crash splits the work of one writer into several edits, so a later edit shows that the
            // writer has run again only if this one was already missing by then.
            let since_revert = known.get(&position).and_then(|&count| edits.get(count..)).unwrap_or_default();
            // A step that ran again has a new outcome, whereas a merge that was repeated completes its old one.
            let has_new_outcome = |writer: &Address| {
                writer.without_operation() == *writer && since_revert.iter().any(|it| it.writers.contains(writer))
            };
            writers.extend(edit.writers.iter().filter(|writer| !has_new_outcome(writer)).cloned());
        }
        writers.extend(self.replaced_writers(run, &edits, &checkout)?);
        Ok(writers)
    }

    /// Returns the writers of `run` whose lines a later run has replaced by executing the same step. In the files
    /// alone, that looks like an edit on top of their change. A merge stands for the step or item that it belongs to.
    fn replaced_writers(&self, run: &Run, edits: &[Edit], checkout: &Checkout) -> Result<Vec<Address>> {
        let mut reversed: Vec<_> = edits.iter().rev().map(|edit| edit.change.reversed()).collect();
        // The writers of a file that cannot be read run again in any case.
        let is_unreadable =
            |path: &Path| File::open(checkout.root().join(path)).is_err_and(|it| it.kind() == PermissionDenied);
        for change in &mut reversed {
            change.remove_files(|path, _| is_unreadable(path));
        }
        let Err(Rejection::Conflicts(overwritten)) = checkout.preview(&reversed)? else { return Ok(Vec::new()) };
        let overwritten: FxHashSet<_> = overwritten.into_iter().collect();
        let places = |edit: &Edit| -> Vec<(Address, PathBuf)> {
            let paths = edit.change.paths().into_iter().filter(|path| overwritten.contains(path));
            paths.flat_map(|path| edit.writers.iter().map(move |writer| (writer.clone(), path.clone()))).collect()
        };
        let mut own: HashMap<_, Vec<&Change>> = HashMap::new();
        for edit in edits {
            for place in places(edit) {
                own.entry(place).or_default().push(&edit.change);
            }
        }
        let mut replaced = Vec::new();
        for later in self.runs_after(run) {
            // A damaged record of another run must not prevent this one.
            let log = EditLog::of(&later.folder);
            let mut edits = log.entries().unwrap_or_default();
            let is_rival = |edit: &Edit, place: &_| own.get(place).is_some_and(|own| !own.contains(&&edit.change));
            edits.retain(|edit| places(edit).iter().any(|place| is_rival(edit, place)));
            let missing = log.find_missing(&edits, checkout, |_, _| {})?;
            for (edit, _) in edits.iter().zip(missing).filter(|(_, missing)| missing.is_none()) {
                let rivals = places(edit).into_iter().filter(|place| is_rival(edit, place));
                replaced.extend(rivals.flat_map(|(writer, _)| [writer.without_operation(), writer]));
            }
        }
        Ok(replaced)
    }

    /// Returns the runs of the project that started after `run`.
    fn runs_after(&self, run: &Run) -> Vec<Run> {
        let Ok(store) = self.session.store() else { return Vec::new() };
        let mut project = ProjectMembership::of(self.project.directories().directory.clone());
        let ids = store.ids().unwrap_or_default().into_iter().take_while(|id| id.as_str() != run.name());
        let is_in_project = |run: &Run| RunSummary::directory_of(run).is_some_and(|it| project.contains(&it));
        ids.map(|id| store.run(&id)).filter(is_in_project).collect()
    }
}
