//! Digests the files that a call depends on.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};
use planc_vm::Text;

use super::glob::{Unwatchable, files_in, matches};

/// The coarsest resolution of a file's times, which is that of FAT. A younger file can change and keep its times.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// The files that a call depends on.
#[derive(Debug)]
pub struct FileScope {
    /// The run's working directory, or its counterpart in the call's worktree.
    pub root: PathBuf,
    /// The call's working directory.
    pub directory: PathBuf,
    pub globs: Vec<Text>,
    /// The folders that planc itself points the agent to, such as those of its skills.
    pub folders: Vec<PathBuf>,
}

/// The state of the files in a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilesState {
    /// The digest of their names and contents, which is the same in every copy of the tree.
    pub content: Hash,
    /// The digest of their stamps, which also changes if a file is changed and then changed back.
    stamps: u64,
}

/// What the file system tells about a version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stamp {
    size: u64,
    inode: u64,
    changed: SystemTime,
}

impl Stamp {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        // Unlike the time of modification, no program can set this one back.
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        Ok(Self { size: metadata.len(), inode: metadata.ino(), changed: SystemTime::UNIX_EPOCH + changed })
    }

    #[cfg(not(unix))]
    fn of(metadata: &Metadata) -> io::Result<Self> {
        Ok(Self { size: metadata.len(), inode: 0, changed: metadata.modified()? })
    }
}

/// Remembers the digest of each file for the length of a run, because many calls may share a file.
#[derive(Debug, Default)]
pub struct FileDigests(Mutex<HashMap<PathBuf, (Stamp, Hash)>>);

impl FileDigests {
    pub fn state(&self, scope: &FileScope) -> Result<FilesState, Unwatchable> {
        let real = |path: &Path| path.canonicalize().map_err(|error| Unwatchable::Unreadable(path.into(), error));
        let (root, directory) = (real(&scope.root)?, real(&scope.directory)?);
        let folders = scope.folders.iter().map(|folder| real(folder)).collect::<Result<BTreeSet<_>, _>>()?;
        let mut files = files_in(folders)?;
        for glob in &scope.globs {
            files.extend(matches(&root, &directory, glob)?);
        }
        let mut named = Vec::from_iter(files.iter().map(|path| (path.strip_prefix(&root).unwrap_or(path), path)));
        named.sort_unstable();
        let (mut content, mut stamps) = (Hasher::new(), DefaultHasher::new());
        for (name, path) in named {
            let (stamp, digest) = self.digest(path).map_err(|error| Unwatchable::Unreadable(path.clone(), error))?;
            content.update(name.as_os_str().as_encoded_bytes()).update(&[0]).update(digest.as_bytes());
            stamp.hash(&mut stamps);
        }
        Ok(FilesState { content: content.finalize(), stamps: stamps.finish() })
    }

    fn digest(&self, path: &Path) -> io::Result<(Stamp, Hash)> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = Stamp::of(&fs::symlink_metadata(path)?)?;
        if let Some(&unchanged) = known().get(path).filter(|(earlier, _)| *earlier == stamp) {
            return Ok(unchanged);
        }
        let is_settled = stamp.changed.elapsed().is_ok_and(|age| age > TIME_RESOLUTION);
        let digest = Hasher::new().update_reader(File::open(path)?)?.finalize();
        if is_settled {
            known().insert(path.into(), (stamp, digest));
        }
        Ok((stamp, digest))
    }
}
