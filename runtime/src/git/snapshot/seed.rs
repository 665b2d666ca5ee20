//! Starts a private index from the user's, so that the first snapshot need not read the files that git already knows.

use std::path::Path;

use super::index_entry::IndexEntry;
use super::{IndexedFiles, Store};
use crate::git::command::Git;
use crate::git::error::Result;
use crate::git::files::{self, GitPath};

/// Selects the files for which git's only possible conversion is that of line endings, which changes their size.
const UNFILTERED: &str = ":(attr:!filter !ident !working-tree-encoding)";

impl Store {
    /// Writes `index` as a copy of the user's index, without each entry whose object may differ from the bytes on disk
    /// or whose changes git would not report. Returns the files that remain, and the paths of the other entries.
    pub(super) fn seed_index(&self, index: &Path) -> Result<(IndexedFiles, Vec<GitPath>)> {
        let (root, git_dir) = (&self.repository.root, &self.repository.git_dir);
        let scratch = self.scratch()?;
        let draft = scratch.path().join("index");
        files::copy_index(&git_dir.join("index"), &draft)?;
        let list = Git::in_git_dir(root, git_dir, "ls-files").env("GIT_INDEX_FILE", &draft);
        let listing = list.args(["-z", "-v", "-s", "--", UNFILTERED]).entries()?;
        let ordinary: Vec<_> = listing.iter().filter_map(|entry| ordinary_file(entry)).collect();

        let ids: String = ordinary.iter().flat_map(|&(id, _)| [id, "\n"]).collect();
        let sizes = self.git("cat-file").args(["--batch-check=%(objectsize)", "--buffer"]).input(ids).text()?;
        let mut sizes = sizes.lines().map(|size| size.parse::<u64>().ok());
        let mut exact = IndexedFiles::read(root, ordinary.iter().map(|&(_, path)| path.to_vec()).collect());
        exact.remove(|file| sizes.next().flatten().zip(file.status).is_none_or(|(size, status)| size != status.size));

        // Both listings are in the order of the index.
        let mut inexact = self.git_on(root, &draft, "ls-files").args(["-z"]).entries()?;
        let mut exact_paths = exact.as_slice().iter().map(|file| &file.path).peekable();
        inexact.retain(|path| exact_paths.next_if_eq(&path).is_none());
        if !inexact.is_empty() {
            let update = self.git_on(root, &draft, "update-index").without_index_checksum();
            update.args(["--force-remove"]).input_paths(&inexact).run()?;
        }
        files::rename(&draft, index).map(|()| (exact, inexact))
    }
}

/// Returns the id and the path of a file that has no flag or conflict.
fn ordinary_file(entry: &[u8]) -> Option<(&str, &[u8])> {
    let entry = IndexEntry::parse(entry)?;
    (entry.tag == "H" && !entry.is_submodule()).then_some((entry.id, entry.path))
}
