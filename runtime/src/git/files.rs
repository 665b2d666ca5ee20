//! Provides file operations that are atomic and safe to repeat.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use planc_backends::Draft;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::git::error::{Result, WithPath};

/// A path as git prints it: relative to the top level of a tree, with slashes, and in any encoding.
pub type GitPath = Vec<u8>;

/// The start of a file that [`write_binary`] wrote, which names the version of its format.
const BINARY_HEADER: &[u8] = b"planc 1\n";

/// Derives a file name from an address. The name is readable, contains nothing that confuses build tools, and is unique
/// even on a case-insensitive file system.
pub fn name_for(address: &str) -> String {
    name_with_words(address, &[address])
}

/// Does the same as [`name_for`], but takes the readable part from the letters and digits of other texts.
pub fn name_with_words(address: &str, texts: &[&str]) -> String {
    let readable = |text: &&str| -> String {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        words.flat_map(|word| word.chars().chain(['-'])).take(48).collect()
    };
    let mut name: String = texts.iter().map(readable).collect();
    name.push_str(&blake3::hash(address.as_bytes()).to_hex()[..12]);
    name
}

/// Converts a "not found" error into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Writes a file atomically, creating its parent directories. A reader sees either the old content or the new.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let temp_file = path.with_added_extension("part");
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    Draft::named(&temp_file, content.as_ref(), None).and_then(|draft| draft.replace(path)).at(path)
}

pub fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    replace(path, serde_json::to_vec(record).map_err(io::Error::other).at(path)?)
}

pub fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = if_present(fs::read(path)).at(path)?;
    bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(io::Error::other)).transpose().at(path)
}

/// Writes a value in a compact form, for values that hold the contents of files.
pub fn write_binary(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, postcard::to_extend(value, BINARY_HEADER.to_vec()).map_err(io::Error::other).at(path)?)
}

pub fn read_binary<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs::read(path)).at(path)? else { return Ok(None) };
    let value = bytes.strip_prefix(BINARY_HEADER).and_then(|bytes| postcard::from_bytes(bytes).ok());
    value.map(Some).ok_or_else(|| io::Error::other("the file is damaged, or from a later version of planc")).at(path)
}

/// Gives a file a second name, or copies it where links are impossible. Returns false if there is no such file.
pub fn share(from: &Path, to: &Path) -> Result<bool> {
    if !from.exists() {
        return Ok(false);
    }
    remove(to)?;
    to.parent().map_or(Ok(()), fs::create_dir_all).at(to)?;
    if fs::hard_link(from, to).is_err() {
        replace(to, fs::read(from).at(from)?)?;
    }
    Ok(true)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).at(from)
}

#[cfg(unix)]
pub fn mode_of(file: &fs::Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(file) & 0o7777
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    match fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)) {
        // A file system without modes, such as FAT, refuses to change them even for a file's owner.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        other => other,
    }
}

#[cfg(not(unix))]
pub fn mode_of(file: &fs::Metadata) -> u32 {
    if file.is_dir() { 0o755 } else { 0o644 }
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Copies a git index with its modification time, which git uses to decide whether the timestamps in the index are
/// reliable.
pub fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let time = modified(from)?;
    fs::copy(from, to).at(to).and_then(|_| set_modified(to, time))
}

pub fn modified(path: &Path) -> Result<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).at(path)
}

/// Returns the time of the last change to a file's status, which a program cannot set back.
#[cfg(unix)]
pub fn changed_at(file: &fs::Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since = std::time::Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since)
}

#[cfg(not(unix))]
pub fn changed_at(file: &fs::Metadata) -> Option<SystemTime> {
    file.modified().ok().max(file.created().ok())
}

pub fn set_modified(path: &Path, time: SystemTime) -> Result<()> {
    fs::File::options().write(true).open(path).and_then(|file| file.set_modified(time)).at(path)
}

/// Removes a file, symlink or directory if it exists.
pub fn remove(path: &Path) -> Result<()> {
    match if_present(fs::symlink_metadata(path)).at(path)? {
        None => Ok(()),
        // Package managers leave directories that even their owner cannot write to.
        Some(found) if found.is_dir() => {
            remove_in_parallel(path);
            fs::remove_dir_all(path).or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path))).at(path)
        }
        Some(_) => fs::remove_file(path).at(path),
    }
}

/// Removes most of a large directory in parallel. Removing a file mostly waits for the disk, so more threads than cores
/// still help. Errors are ignored here, because the caller's final removal reports them.
fn remove_in_parallel(folder: &Path) {
    const THREADS: usize = 16;
    const PARTS: usize = 256;
    let (mut folders, mut plain) = (VecDeque::from([folder.to_owned()]), Vec::new());
    while folders.len() + plain.len() < PARTS {
        let Some(next) = folders.pop_front() else { return };
        for entry in fs::read_dir(next).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.push_back(entry.path()),
                _ => plain.push(entry.path()),
            }
        }
    }
    let parts = Mutex::new(folders.into_iter().chain(plain));
    let work = || {
        for part in std::iter::from_fn(|| lock(&parts).next()) {
            let _ = fs::remove_file(&part).or_else(|_| fs::remove_dir_all(&part));
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
}

fn make_writable(folder: &Path) -> io::Result<()> {
    set_mode(folder, 0o700)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Converts a path that git printed.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// Converts a relative path to the form in which git prints it.
pub fn git_path(path: &Path) -> GitPath {
    path.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/')
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// Returns the directories that lead to a path, from the outermost.
pub fn folders_above(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (0..path.len()).filter(|&end| path[end] == b'/').map(|end| &path[..end])
}

/// Runs one piece of work on another thread while this thread runs the other.
pub fn concurrently<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

/// Locks a mutex, ignoring poisoning. The guarded state is on disk and survives a crash, so it also survives a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
