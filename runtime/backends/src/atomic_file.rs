//! Writes files atomically: a reader, or the next process after a crash, sees the old content or all of the new.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

/// The whole content of a file under a temporary name. It is deleted unless it is moved into place.
pub struct Draft(NamedTempFile);

impl Draft {
    /// Creates a draft with a unique name in the folder of `path`. Without `permissions`, it gets those of a new file.
    pub fn beside(path: &Path, content: &[u8], permissions: Option<Permissions>) -> io::Result<Self> {
        let create = |name: &Path| create_new(name, permissions.as_ref());
        let file = tempfile::Builder::new().suffix(".part").make_in(path.parent().unwrap_or(path), create)?;
        Self::filled(file, content, permissions)
    }

    /// Creates a draft with this name, in place of one that a crash has left.
    pub fn named(name: &Path, content: &[u8], permissions: Option<Permissions>) -> io::Result<Self> {
        let file = match create_new(name, permissions.as_ref()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                fs::remove_file(name).and_then(|()| create_new(name, permissions.as_ref()))?
            }
            created => created?,
        };
        Self::filled(NamedTempFile::from_parts(file, TempPath::try_from_path(name)?), content, permissions)
    }

    fn filled(mut file: NamedTempFile, content: &[u8], permissions: Option<Permissions>) -> io::Result<Self> {
        file.as_file_mut().write_all(content)?;
        if let Some(permissions) = permissions {
            match file.as_file().set_permissions(permissions) {
                // A file system without modes, such as FAT, refuses to change them even for a file's owner.
                Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {}
                other => other?,
            }
        }
        Ok(Self(file))
    }

    /// Waits until the content is on disk, so that a power failure cannot leave an empty file in place of the old one.
    pub fn synced(self) -> io::Result<Self> {
        self.0.as_file().sync_all().map(|()| self)
    }

    /// Moves the draft to `path`. It replaces a symbolic link instead of following it.
    pub fn replace(self, path: &Path) -> io::Result<()> {
        Ok(self.0.into_temp_path().persist(path)?)
    }

    /// Moves the draft to `path`, and fails if something is there.
    pub fn create(self, path: &Path) -> io::Result<()> {
        Ok(self.0.into_temp_path().persist_noclobber(path)?)
    }
}

/// Nobody can open the file in the meantime who could not with its final permissions.
#[cfg_attr(not(unix), allow(unused_variables))]
fn create_new(name: &Path, permissions: Option<&Permissions>) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    if let Some(permissions) = permissions {
        use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
        options.mode(permissions.mode() & 0o777);
    }
    options.write(true).create_new(true).open(name)
}
