//! Keeps clean checkouts between runs, within a limit.
//!
//! ```text
//! pool/KEY.BYTES.UNIQUE/        an entry; KEY identifies its kind and its repository
//! pool/KEY.BYTES.UNIQUE/record  the entry's metadata, with a checksum
//! ```
//!
//! An entry is put together elsewhere, and enters and leaves the pool by one rename. So it is complete, it has one user
//! at a time, and one that was in use during a crash never returns.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::git::error::{Result, WithPath};
use crate::git::files;
use crate::git::hide_from_git;
use crate::private::private_folder;

/// The name of the pool's directory in planc's home.
pub(super) const POOL: &str = "pool";
const RECORD: &str = "record";
/// The start of the name of an entry that is being deleted.
const DISCARDED: &str = "discarded-";

const MAX_BYTES: u64 = 4 << 30;
const MAX_ENTRIES: usize = 32;
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);

/// The checkouts that runs have left for later ones. Deleting any of them loses nothing.
#[derive(Clone, Debug)]
pub struct Pool {
    folder: PathBuf,
}

/// Identifies the entries that are interchangeable.
pub(super) struct Key(String);

impl Key {
    pub fn new(kind: &str, repository: &Path) -> Self {
        Self(format!("{kind}-{}", &blake3::hash(repository.as_os_str().as_encoded_bytes()).to_hex()[..16]))
    }
}

struct Entry {
    path: PathBuf,
    key: String,
    bytes: u64,
    age: Duration,
}

impl Pool {
    pub fn in_home(home: &Path) -> Self {
        Self { folder: home.join(POOL) }
    }

    /// Returns the size in bytes of the entries that have been unused for at least this long.
    pub fn bytes(&self, unused_for: Duration) -> u64 {
        self.entries().iter().filter(|entry| entry.age >= unused_for).map(|entry| entry.bytes).sum()
    }

    /// Deletes the entries that have been unused for at least this long.
    pub fn prune(&self, unused_for: Duration) -> Result<()> {
        self.discard(|entry| entry.age >= unused_for)
    }

    /// Returns whether this system can have a pool.
    pub(super) fn is_supported() -> bool {
        boot_id().is_some()
    }

    /// Returns whether an entry of this size can be kept.
    pub(super) fn admits(bytes: u64) -> bool {
        bytes <= MAX_BYTES && Self::is_supported()
    }

    /// Moves the newest undamaged entry for a key to the path `to`, and returns its record.
    pub(super) fn take<T: DeserializeOwned>(&self, key: &Key, to: &Path) -> Option<T> {
        self.entries().into_iter().filter(|entry| entry.key == key.0).find_map(|entry| {
            files::remove(to).ok()?;
            fs::rename(&entry.path, to).ok()?;
            let record = fs::read(to.join(RECORD)).ok()?;
            let (expected, value) = record.split_at_checked(blake3::OUT_LEN)?;
            (checksum(to, value).ok()? == *expected).then(|| postcard::from_bytes(value).ok())?
        })
    }

    /// Moves the directory `from` into the pool, and deletes the oldest entries that exceed the limits. `bytes` is the
    /// size of its subdirectories.
    pub(super) fn put(&self, key: &Key, from: &Path, bytes: u64, record: &impl Serialize) -> Result<()> {
        let value = postcard::to_stdvec(record).map_err(io::Error::other).at(from)?;
        fs::write(from.join(RECORD), [checksum(from, &value).at(from)?.as_bytes(), &value[..]].concat()).at(from)?;
        let own_bytes: u64 = plain_files(from).at(from)?.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
        if !Self::admits(bytes + own_bytes) {
            return Ok(());
        }
        private_folder().recursive(true).create(&self.folder).at(&self.folder)?;
        hide_from_git(&self.folder).at(&self.folder)?;
        let name = format!("{}.{}.{}", key.0, bytes + own_bytes, unique_name().at(from)?);
        files::rename(from, &self.folder.join(name))?;

        let mut capacity = Capacity { bytes: MAX_BYTES, entries: MAX_ENTRIES };
        self.discard(|entry| entry.age > MAX_AGE || !capacity.reserve(entry.bytes))
    }

    /// Deletes every entry for a key.
    pub(super) fn remove(&self, key: &Key) -> Result<()> {
        self.discard(|entry| entry.key == key.0)
    }

    /// Deletes the entries that `is_unwanted` selects, which sees them from the newest to the oldest.
    fn discard(&self, mut is_unwanted: impl FnMut(&Entry) -> bool) -> Result<()> {
        for entry in self.entries().into_iter().filter(|entry| is_unwanted(entry)) {
            // No run can take an entry under this name. If one has just done so, there is nothing to delete.
            let name = format!("{DISCARDED}{}", unique_name().at(&entry.path)?);
            let renamed = fs::rename(&entry.path, self.folder.join(name));
            files::if_present(renamed).at(&entry.path)?;
        }
        for (name, path) in self.names() {
            // Another process may be deleting the same directory.
            if name.starts_with(DISCARDED) && files::remove(&path).is_err() {
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    fn names(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let found = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        found.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
    }

    /// Lists the entries, from the newest to the oldest.
    fn entries(&self) -> Vec<Entry> {
        let now = SystemTime::now();
        let entries = self.names().filter_map(|(name, path)| {
            let [key, bytes, _] = name.split('.').collect::<Vec<_>>()[..] else { return None };
            let time = fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_dir)?.modified().ok()?;
            let age = now.duration_since(time).unwrap_or_default();
            Some((Reverse(time), Entry { key: key.into(), bytes: bytes.parse().ok()?, age, path }))
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|(time, _)| *time);
        entries.into_iter().map(|(_, entry)| entry).collect()
    }
}

/// The bytes and the number of entries that still fit in the pool.
struct Capacity {
    bytes: u64,
    entries: usize,
}

impl Capacity {
    /// Returns whether an entry of this size fits, and if so subtracts it.
    fn reserve(&mut self, bytes: u64) -> bool {
        let fits = self.entries > 0 && bytes <= self.bytes;
        if fits {
            self.bytes -= bytes;
            self.entries -= 1;
        }
        fits
    }
}

fn unique_name() -> io::Result<String> {
    Ok(format!("{:016x}", getrandom::u64()?))
}

/// Returns the checksum of an entry's record and of the files beside it. It also covers planc's version and the boot of
/// the machine, because a power failure can damage a file without changing its status.
fn checksum(entry: &Path, record: &[u8]) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes()).update(&boot_id().unwrap_or_default()).update(record);
    for path in plain_files(entry)?.iter().filter(|path| !path.ends_with(RECORD)) {
        hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes()).update_reader(File::open(path)?)?;
    }
    Ok(hasher.finalize())
}

/// Lists the regular files in a directory, sorted.
fn plain_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let found = fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut paths: Vec<_> = found.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

/// Returns an id that changes when the machine restarts. Only Linux has one. Other systems have no pool, also because
/// they do not tell which processes use a directory.
fn boot_id() -> Option<Vec<u8>> {
    fs::read("/proc/sys/kernel/random/boot_id").ok()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    fn put(pool: &Pool, key: &Key, bytes: u64, number: u64) {
        let from = pool.folder.with_file_name("draft");
        fs::create_dir_all(&from).unwrap();
        pool.put(key, &from, bytes, &number).unwrap();
    }

    fn age_all(pool: &Pool, by: Duration) {
        for entry in pool.entries() {
            File::open(&entry.path).unwrap().set_modified(SystemTime::now() - entry.age - by).unwrap();
        }
    }

    #[test]
    fn the_oldest_entries_make_room() {
        for (bytes, expected) in [(0, MAX_ENTRIES as u64), (MAX_BYTES / 4, 3), (MAX_BYTES, 0)] {
            let home = tempfile::tempdir().unwrap();
            let (pool, key) = (Pool::in_home(home.path()), Key::new("checkout", Path::new("/project")));
            for number in 0..40 {
                age_all(&pool, Duration::from_secs(60));
                put(&pool, &key, bytes, number);
            }
            let left: Vec<u64> = std::iter::from_fn(|| pool.take(&key, &home.path().join("taken"))).collect();
            assert_eq!(left, Vec::from_iter((40 - expected..40).rev()));
            assert_eq!(pool.names().count(), 0);
        }
    }

    #[test]
    fn entries_expire() {
        let home = tempfile::tempdir().unwrap();
        let (pool, key) = (Pool::in_home(home.path()), Key::new("checkout", Path::new("/project")));
        put(&pool, &key, 0, 0);
        age_all(&pool, MAX_AGE);
        put(&pool, &key, 0, 1);
        pool.prune(MAX_AGE).unwrap();
        assert_eq!(pool.names().count(), 1);
        assert_eq!(pool.take(&key, &home.path().join("taken")), Some(1_u64));
    }
}
