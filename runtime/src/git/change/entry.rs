//! Reads and writes one file or symlink.

use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::git::error::{Result, WithPath};
use crate::git::files::{self, if_present, path_from};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// The file's bytes, or a symlink's target.
    pub content: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File { mode: u32 },
    Link,
}

impl Entry {
    /// Reads a file. Returns `None` if the path is missing, is a directory or passes through a symlink.
    pub fn read(root: &Path, path: &Path) -> Result<Option<Self>> {
        if non_directory_ancestor(root, path).is_some() {
            return Ok(None);
        }
        let full = root.join(path);
        Self::at(&full).at(&full)
    }

    /// Reads a file, without looking at the directories that lead to it.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        let (kind, content) = match if_present(fs::symlink_metadata(path))? {
            Some(found) if found.is_symlink() => {
                (Kind::Link, fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes()))
            }
            Some(found) if found.is_file() => (Kind::File { mode: files::mode_of(&found) }, fs::read(path)),
            _ => return Ok(None),
        };
        Ok(if_present(content)?.map(|content| Self { kind, content }))
    }

    /// Creates a new file. Its mode is set before its content is written, so a private file is never exposed.
    pub fn create(&self, path: &Path) -> io::Result<()> {
        let Kind::File { mode } = self.kind else {
            #[cfg(unix)]
            return std::os::unix::fs::symlink(path_from(&self.content), path);
            #[cfg(windows)]
            return std::os::windows::fs::symlink_file(path_from(&self.content), path);
        };
        let mut file = crate::private::private_file().write(true).create_new(true).open(path)?;
        files::set_mode(path, mode)?;
        io::Write::write_all(&mut file, &self.content)
    }

    /// Returns whether the file has too little content to be recognized under another name.
    pub fn is_blank(&self) -> bool {
        self.content.trim_ascii().is_empty()
    }

    pub fn is_binary(&self) -> bool {
        self.content.contains(&0)
    }
}

/// Returns the ancestor of `path` that is a file or a symlink rather than a directory, if there is one.
pub fn non_directory_ancestor<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let above = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    above.filter(|folder| fs::symlink_metadata(root.join(folder)).is_ok_and(|found| !found.is_dir())).last()
}

/// Makes a mode executable for everyone who may read the file, or for no one.
pub fn with_executable(mode: u32, executable: bool) -> u32 {
    match (executable, mode & 0o100 != 0) {
        (true, false) => mode | 0o100 | (mode & 0o044) >> 2,
        (false, true) => mode & !0o111,
        _ => mode,
    }
}
