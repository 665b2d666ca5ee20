//! Limits how much a snapshot reads, for a caller that would rather know less than wait.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::git::error::{Result, WithPath};
use crate::git::files::{GitPath, path_from};
use crate::git::listing::Unreadable;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 50_000;

/// A file that was too large to read, or a file or directory that could not be read, with enough to tell whether it has
/// changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SkippedFile {
    pub path: GitPath,
    /// Its size and time, if it exists.
    stamp: Option<(u64, Option<SystemTime>)>,
}

impl SkippedFile {
    pub(crate) fn at(root: &Path, path: &[u8]) -> Self {
        let file = fs::symlink_metadata(root.join(path_from(path))).ok();
        Self { path: path.to_vec(), stamp: file.map(|file| (file.len(), file.modified().ok())) }
    }
}

#[derive(Default)]
pub struct Bounds {
    /// The files that the latest snapshot did not read.
    pub skipped: BTreeSet<SkippedFile>,
}

impl Bounds {
    /// Removes the large and the unreadable files from those that a snapshot is about to read, and fails if there are
    /// too many.
    pub fn apply(&mut self, root: &Path, paths: &mut BTreeSet<GitPath>, unreadable: &Unreadable) -> Result<()> {
        if paths.len() > MAX_FILES {
            return Err(io::Error::other(format!("more than {MAX_FILES} files are untracked or modified"))).at(root);
        }
        if unreadable.covers(b"") {
            return unreadable.forbid(root);
        }
        let unread: Vec<_> = paths.extract_if(.., |path| must_skip(&root.join(path_from(path)))).collect();
        self.skipped = unread.iter().chain(&unreadable.0).map(|path| SkippedFile::at(root, path)).collect();
        Ok(())
    }
}

fn must_skip(path: &Path) -> bool {
    let is_denied = || fs::File::open(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
    fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && (file.len() > MAX_FILE_BYTES || is_denied()))
}
