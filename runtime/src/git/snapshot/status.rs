//! Reads the status of many files, which is most of the work of a snapshot.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::git::files::path_from;

/// The coarsest resolution of a file's times on any file system, in seconds.
const RESOLUTION: i64 = 2;

/// What `lstat` reports about a file, as far as it shows a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Status {
    /// The permissions, if it is a regular file and the platform has them.
    pub mode: Option<u32>,
    pub size: u64,
    inode: u64,
    /// The seconds and nanoseconds of the last change to the content or the status, which a program cannot set back.
    /// Windows has only the time of the last change to the content.
    changed: (i64, i64),
    /// The time of the last change to the content, for the file systems that do not maintain `changed`.
    modified: (i64, i64),
}

impl Status {
    #[cfg(unix)]
    pub fn of(file: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let mode = file.is_file().then_some(file.mode() & 0o7777);
        let (changed, modified) = ((file.ctime(), file.ctime_nsec()), (file.mtime(), file.mtime_nsec()));
        Self { mode, size: file.len(), inode: file.ino(), changed, modified }
    }

    #[cfg(not(unix))]
    pub fn of(file: &Metadata) -> Self {
        let time = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let changed = time.map_or((i64::MAX, 0), |time| (time.as_secs().cast_signed(), time.subsec_nanos().into()));
        Self { mode: None, size: file.len(), inode: 0, changed, modified: changed }
    }

    /// Returns whether the file is so old that any further change gives it another status, on any file system.
    pub fn is_settled(&self) -> bool {
        let Ok(now) = SystemTime::UNIX_EPOCH.elapsed() else { return false };
        Clock { time: (now.as_secs().cast_signed(), 0), is_exact: false }.has_passed(self)
    }

    /// Returns whether git may consider the two statuses equal. It usually compares times only to the second.
    pub fn is_same_to_git(&self, other: &Self) -> bool {
        (self.size, self.inode, self.changed.0) == (other.size, other.inode, other.changed.0)
    }
}

/// A reading of the clock from which a tree's files get their times.
#[derive(Clone, Copy)]
pub struct Clock {
    time: (i64, i64),
    /// Whether it was read on the tree's own file system.
    is_exact: bool,
}

impl Clock {
    /// Reads the clock for the tree `root` by writing a file in `scratch`.
    pub fn read(scratch: &Path, root: &Path) -> io::Result<Self> {
        // Truncating a file makes some file systems write it to the disk.
        let mut probe = File::options().write(true).create(true).truncate(false).open(scratch.join("clock"))?;
        probe.write_all(b"\n")?;
        let is_exact = device(&fs::metadata(scratch)?)
            .is_some_and(|own| fs::metadata(root).is_ok_and(|root| device(&root) == Some(own)));
        Ok(Self { time: Status::of(&probe.metadata()?).changed, is_exact })
    }

    /// Returns whether any change to the file after this reading gives it another status.
    pub fn has_passed(&self, file: &Status) -> bool {
        let (seconds, nanoseconds) = file.changed;
        if self.is_exact && nanoseconds != 0 { file.changed < self.time } else { seconds < self.time.0 - RESOLUTION }
    }

    /// Returns whether a moment's wait is enough for this clock to pass a file that was just written.
    pub fn is_fine(&self) -> bool {
        self.is_exact && self.time.1 != 0
    }
}

#[cfg(unix)]
fn device(file: &Metadata) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::dev(file))
}

#[cfg(not(unix))]
fn device(_: &Metadata) -> Option<u64> {
    None
}

/// Reads the status of each path, without following a symlink on the way to it. A directory is opened once for a
/// sequence of paths below it.
#[cfg(unix)]
pub fn read<'a>(root: &Path, paths: impl IntoIterator<Item = &'a [u8]>) -> Vec<Option<Status>> {
    use rustix::fs::{CWD, Mode, OFlags, openat};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    // These are the directories above the current path. The path of each but the root ends with a slash.
    let mut open = vec![(&b""[..], openat(CWD, root, flags, Mode::empty()).ok())];
    let read_one = |path: &'a [u8]| {
        while open.pop_if(|(folder, _)| !path.starts_with(folder)).is_some() {}
        loop {
            let (above, folder) = open.last()?;
            let (rest, folder) = (&path[above.len()..], folder.as_ref()?);
            let Some(end) = rest.iter().position(|&byte| byte == b'/') else { return status_in(folder, rest) };
            let below = openat(folder, path_from(&rest[..end]), flags | OFlags::NOFOLLOW, Mode::empty());
            open.push((&path[..=above.len() + end], below.ok()));
        }
    };
    paths.into_iter().map(read_one).collect()
}

// The types of the fields differ between platforms.
#[cfg(unix)]
#[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
fn status_in(folder: &std::os::fd::OwnedFd, name: &[u8]) -> Option<Status> {
    use rustix::fs::{AtFlags, FileType, Mode, statat};

    let found = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    let is_file = FileType::from_raw_mode(found.st_mode).is_file();
    Some(Status {
        mode: is_file.then_some(Mode::from_raw_mode(found.st_mode).bits().into()),
        size: found.st_size as u64,
        inode: found.st_ino as u64,
        changed: (found.st_ctime as i64, found.st_ctime_nsec as i64),
        modified: (found.st_mtime as i64, found.st_mtime_nsec as i64),
    })
}

#[cfg(not(unix))]
pub fn read<'a>(root: &Path, paths: impl IntoIterator<Item = &'a [u8]>) -> Vec<Option<Status>> {
    paths.into_iter().map(|path| root.join(path_from(path)).symlink_metadata().ok().as_ref().map(Status::of)).collect()
}
