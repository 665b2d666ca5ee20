//! Removes from the difference between two snapshots what the run's writers did not do.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::git::Change;
use crate::git::files::changed_at;

/// The time in which writers were at work.
pub(super) struct Period {
    pub start: SystemTime,
    /// The time after which no writer can have been running, if the run's process died.
    pub end: Option<SystemTime>,
}

/// Removes planc's own files: the runs, if they are kept in the tree, and files to which its output is redirected.
pub(super) fn remove_own_files(change: &mut Change, root: &Path, run_folder: &Path) {
    let runs = run_folder.parent().filter(|parent| parent.ends_with("runs")).unwrap_or(run_folder);
    let runs = runs.canonicalize().ok().filter(|runs| runs.starts_with(root));
    change.remove_files(|path, _| {
        let path = root.join(path);
        runs.as_ref().is_some_and(|runs| path.starts_with(runs)) || is_own_output(&path)
    });
}

/// Removes the files that were written outside the period, and returns their paths. An older file looks new if a step
/// makes git stop ignoring it, and undoing that would delete it.
pub(super) fn remove_files_outside(period: &Period, change: &mut Change, root: &Path) -> Vec<PathBuf> {
    change.remove_files(|path, is_new| {
        let Some(time) = fs::symlink_metadata(root.join(path)).ok().as_ref().and_then(changed_at) else { return false };
        (is_new && time + resolution(time) < period.start) || period.end.is_some_and(|end| time > end)
    })
}

/// Some file systems round times down to one or two seconds.
fn resolution(time: SystemTime) -> Duration {
    let is_whole = time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() == 0);
    Duration::from_secs(if is_whole { 2 } else { 0 })
}

#[cfg(unix)]
fn is_own_output(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity =
        |path: &Path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()));
    let outputs = ["/dev/stdout", "/dev/stderr"].map(|stream| identity(Path::new(stream)));
    outputs != [None, None] && identity(path).is_some_and(|file| outputs.contains(&Some(file)))
}

#[cfg(not(unix))]
fn is_own_output(_: &Path) -> bool {
    false
}
