//! Stores each cached reply in the file `$PLANC_HOME/replies/PROJECT/KEY`.
//!
//! A file holds a checksum on its first line, and then JSON. Its time of modification is that of its last use.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use blake3::Hash;
use planc_backends::Draft;
use planc_vm::Text;
use serde::{Deserialize, Serialize};

use crate::git::files::if_present;
use crate::private::{private_folder, private_permissions};
use crate::run_id::RunId;

/// The space that the replies of all projects may take.
const MAX_BYTES: u64 = 256 << 20;

/// Eviction frees the space of one batch, so that it need not run for every reply. The whole space holds this many
/// batches, and no reply may be larger than one.
const BATCHES: u64 = 16;

/// The least space that a file takes on a disk.
const BLOCK_BYTES: u64 = 4096;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct CachedReply {
    /// The run that paid for the reply.
    pub run: RunId,
    pub text: Text,
}

/// The cached replies of one project.
#[derive(Debug)]
pub struct ReplyStore {
    project: PathBuf,
    max_bytes: u64,
    /// The space that this process may still fill before it has to evict replies again.
    free_bytes: AtomicU64,
}

struct StoredFile {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl ReplyStore {
    pub fn new(home: &Path, project_root: &Path) -> Self {
        let project = blake3::hash(project_root.as_os_str().as_encoded_bytes()).to_hex();
        let project = home.join("replies").join(&project[..16]);
        Self { project, max_bytes: MAX_BYTES, free_bytes: AtomicU64::new(0) }
    }

    pub fn all_projects(&self) -> &Path {
        self.project.parent().unwrap_or(&self.project)
    }

    /// Returns `None` if the reply is missing or damaged.
    pub fn get(&self, key: &Hash) -> Option<CachedReply> {
        let path = self.project.join(&*key.to_hex());
        fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && file.len() <= self.max_bytes / BATCHES)?;
        let content = fs::read_to_string(&path).ok()?;
        let (_, json) = content.split_once('\n').filter(|(sum, json)| *sum == checksum(key, json))?;
        // If the time of its last use cannot be updated, the reply is merely evicted sooner.
        let _ = File::options().append(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        serde_json::from_str(json).ok()
    }

    pub fn put(&self, key: &Hash, reply: &CachedReply) -> io::Result<()> {
        let json = serde_json::to_string(reply)?;
        let content = format!("{}\n{json}", checksum(key, &json));
        let bytes = (content.len() as u64).next_multiple_of(BLOCK_BYTES);
        let batch = self.max_bytes / BATCHES;
        if bytes > batch {
            return Err(ErrorKind::FileTooLarge.into());
        }
        private_folder().recursive(true).create(&self.project)?;
        if self.free_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(bytes)).is_err() {
            self.free_bytes.store(batch - bytes, Ordering::Relaxed);
            crate::git::hide_from_git(self.all_projects())?;
            self.shrink_to(self.max_bytes - batch)?;
        }
        let path = self.project.join(&*key.to_hex());
        Draft::beside(&path, content.as_bytes(), private_permissions())?.replace(&path)
    }

    /// Deletes the replies that were used least recently, until the rest fit.
    fn shrink_to(&self, limit: u64) -> io::Result<()> {
        let mut files = self.files(true);
        files.sort_unstable_by_key(|file| std::cmp::Reverse(file.used));
        let mut total = 0;
        for file in files {
            total += file.bytes;
            if total > limit {
                remove(&file.path)?;
            }
        }
        Ok(())
    }

    /// Returns the files of the replies that have not been used for `age`.
    pub fn unused_for(&self, age: Duration, of_all_projects: bool) -> Vec<PathBuf> {
        let files = self.files(of_all_projects).into_iter();
        files.filter(|file| file.used.elapsed().unwrap_or_default() >= age).map(|file| file.path).collect()
    }

    /// Deletes files that [`Self::unused_for`] has returned.
    pub fn delete(files: &[PathBuf]) -> io::Result<()> {
        files.iter().try_for_each(|file| remove(file))
    }

    fn files(&self, of_all_projects: bool) -> Vec<StoredFile> {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let projects = entries(self.all_projects()).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let projects = projects.map(|entry| entry.path()).filter(|path| of_all_projects || *path == self.project);
        let stored = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
            let bytes = metadata.len().next_multiple_of(BLOCK_BYTES);
            Some(StoredFile { used: metadata.modified().ok()?, bytes, path: entry.path() })
        };
        projects.flat_map(|project| entries(&project)).filter_map(stored).collect()
    }
}

/// The checksum covers the key, so a file that is copied to another name counts as damaged.
fn checksum(key: &Hash, json: &str) -> String {
    blake3::keyed_hash(key.as_bytes(), json.as_bytes()).to_string()
}

/// Deletes a file, which another run may have done already.
fn remove(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).map(drop)
}

#[test]
fn the_replies_that_were_used_least_recently_make_room() -> io::Result<()> {
    let home = tempfile::tempdir()?;
    let store = ReplyStore { max_bytes: BATCHES * BLOCK_BYTES, ..ReplyStore::new(home.path(), Path::new("/project")) };
    let key = |number: u64| blake3::hash(&number.to_le_bytes());
    let reply = |text: &str| CachedReply { run: RunId::now(), text: text.into() };
    for number in 0..40 {
        store.put(&key(number), &reply("fine"))?;
        let file = File::options().append(true).open(store.project.join(&*key(number).to_hex()))?;
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number))?;
        assert!(store.get(&key(0)).is_some());
    }
    let kept = Vec::from_iter((0..40).filter(|&number| store.get(&key(number)).is_some()));
    assert_eq!(kept, Vec::from_iter([0].into_iter().chain(25..40)));
    assert!(store.put(&key(40), &reply(&"x".repeat(5000))).is_err());
    Ok(())
}
