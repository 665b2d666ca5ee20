//! Finds out whether a process could still write to a directory after it has been renamed.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Returns whether a process works in `folder`, or has started since the given time and has a file in it open or
/// mapped. This reads proc(5), so it finds nothing on a system without that.
pub fn is_in_use(folder: &Path, since: SystemTime) -> bool {
    let Ok(folder) = folder.canonicalize() else { return true };
    let leads_inside = |link: &Path| fs::read_link(link).is_ok_and(|target| target.starts_with(&folder));
    // The times of files come from a coarser clock than the system's.
    let since = since - Duration::from_secs(1);
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut processes = entries.filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit));
    processes.any(|process| {
        let path = process.path();
        // The directory of a process is not older than the process.
        let may_be_new = || process.metadata().and_then(|found| found.modified()).is_ok_and(|time| time >= since);
        let has_open =
            || fs::read_dir(path.join("fd")).into_iter().flatten().flatten().any(|fd| leads_inside(&fd.path()));
        let has_mapped = || {
            let maps = fs::read(path.join("maps")).unwrap_or_default();
            String::from_utf8_lossy(&maps).contains(&format!("{}/", folder.display()))
        };
        leads_inside(&path.join("cwd")) || (may_be_new() && (has_open() || has_mapped()))
    })
}
