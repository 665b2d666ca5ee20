//! Digests the files that a call depends on.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use blake3::{Hash, Hasher};
use planc_vm::Text;

use super::glob::{Unwatchable, files_in, matches};
use crate::git::Status;
use crate::git::files::lock;

/// The files that a call depends on.
#[derive(Debug)]
pub struct FileScope {
    /// The run's working directory, or its counterpart in the call's worktree.
    pub root: PathBuf,
    /// The call's working directory.
    pub directory: PathBuf,
    pub globs: Vec<Text>,
    /// The files and folders that planc itself points the agent to, such as those of its skills.
    pub provided: Vec<PathBuf>,
}

/// The state of the files in a scope.
#[derive(Debug, PartialEq, Eq)]
pub struct FilesState {
    /// The digest of their names and contents, which is the same in every copy of the tree.
    pub content: Hash,
    /// The digest of their statuses, which also changes if a file is changed and then changed back.
    statuses: u64,
    /// The folders that contain them, directly or not, up to the root of the scope.
    pub folders: BTreeSet<PathBuf>,
}

/// Remembers the digest of each file for the length of a run, because many calls may share a file.
#[derive(Debug, Default)]
pub struct FileDigests(Mutex<HashMap<PathBuf, (Status, Hash)>>);

impl FileDigests {
    pub fn state(&self, scope: &FileScope) -> Result<FilesState, Unwatchable> {
        let real = |path: &Path| path.canonicalize().map_err(|error| Unwatchable::Unreadable(path.into(), error));
        let (root, directory) = (real(&scope.root)?, real(&scope.directory)?);
        let provided = scope.provided.iter().map(|path| real(path)).collect::<Result<BTreeSet<_>, _>>()?;
        let mut files = files_in(provided)?;
        for glob in &scope.globs {
            files.extend(matches(&root, &directory, glob)?);
        }
        let mut named = Vec::from_iter(files.iter().map(|path| (path.strip_prefix(&root).unwrap_or(path), path)));
        named.sort_unstable();
        let mut content = Hasher::new();
        let mut statuses = DefaultHasher::new();
        for (name, path) in named {
            let (status, digest) = self.digest(path).map_err(|error| Unwatchable::Unreadable(path.clone(), error))?;
            content.update(name.as_os_str().as_encoded_bytes()).update(&[0]).update(digest.as_bytes());
            status.hash(&mut statuses);
        }
        let mut folders = BTreeSet::new();
        for file in &files {
            for folder in file.ancestors().skip(1) {
                if folders.contains(folder) || !folder.starts_with(&root) {
                    break;
                }
                folders.insert(folder.to_owned());
            }
        }
        Ok(FilesState { content: content.finalize(), statuses: statuses.finish(), folders })
    }

    fn digest(&self, path: &Path) -> io::Result<(Status, Hash)> {
        let status = Status::of(&fs::symlink_metadata(path)?);
        if let Some(&unchanged) = lock(&self.0).get(path).filter(|(earlier, _)| *earlier == status) {
            return Ok(unchanged);
        }
        let is_settled = status.is_settled();
        let digest = Hasher::new().update_reader(File::open(path)?)?.finalize();
        if is_settled {
            lock(&self.0).insert(path.into(), (status, digest));
        }
        Ok((status, digest))
    }
}
