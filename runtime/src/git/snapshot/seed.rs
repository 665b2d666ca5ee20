//! Starts a private index from the user's, so that the first snapshot need not read the files that git already knows.

use std::path::Path;

use super::{Store, status};
use crate::git::command::Git;
use crate::git::error::Result;
use crate::git::files::{self, GitPath};

/// Selects the files for which git's only possible conversion is that of line endings, which changes their size.
const UNFILTERED: &str = ":(attr:!filter !ident !working-tree-encoding)";

impl Store {
    /// Writes `index` as a copy of the user's index, without each entry whose object may differ from the bytes on disk
    /// or whose changes git would not report. Returns the paths of those entries.
    pub(super) fn seed_index(&self, index: &Path) -> Result<Vec<GitPath>> {
        let (root, git_dir) = (&self.repository.root, &self.repository.git_dir);
        let scratch = self.scratch()?;
        let draft = scratch.path().join("index");
        files::copy_index(&git_dir.join("index"), &draft)?;
        let list = Git::in_git_dir(root, git_dir, "ls-files").env("GIT_INDEX_FILE", &draft);
        let listing = list.args(["-z", "-v", "-s", "--", UNFILTERED]).entries()?;
        let ordinary: Vec<_> = listing.iter().filter_map(|entry| ordinary_file(entry)).collect();

        let ids: String = ordinary.iter().flat_map(|&(id, _)| [id, "\n"]).collect();
        let sizes = self.git("cat-file").args(["--batch-check=%(objectsize)", "--buffer"]).input(ids).text()?;
        let on_disk = status::read(root, ordinary.iter().map(|&(_, path)| path)).into_iter().zip(sizes.lines());
        let is_exact = on_disk.map(|(status, size)| status.is_some_and(|status| size.parse() == Ok(status.size)));
        let mut exact = ordinary.iter().zip(is_exact).filter_map(|(&(_, path), is)| is.then_some(path)).peekable();

        // Both listings are in the order of the index.
        let mut inexact = self.git_on(root, &draft, "ls-files").args(["-z"]).entries()?;
        inexact.retain(|path| exact.next_if_eq(&&path[..]).is_none());
        if !inexact.is_empty() {
            self.git_on(root, &draft, "update-index").args(["--force-remove"]).input_paths(&inexact).run()?;
        }
        files::rename(&draft, index).map(|()| inexact)
    }
}

/// Parses `TAG MODE ID STAGE`, a tab and a path. Returns the id and the path of a file that has no flag or conflict.
fn ordinary_file(entry: &[u8]) -> Option<(&str, &[u8])> {
    let (head, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
    let words: Vec<_> = str::from_utf8(head).ok()?.split(' ').collect();
    let ["H", "100644" | "100755" | "120000", id, "0"] = words[..] else { return None };
    Some((id, &path[1..]))
}
