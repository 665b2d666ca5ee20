//! Stores the files of a directory as a snapshot, and checks snapshots out.

mod on_disk;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::index_entry::IndexEntry;
use super::sparse::SparseFiles;
use super::{Bounds, Id, IndexedFiles, Modes, Snapshot, Store};
use crate::git::command::Git;
use crate::git::error::{Error, Result};
use crate::git::files::{self, GitPath};
use crate::git::listing::{Unreadable, list_completely};

type Paths = BTreeSet<GitPath>;

/// Git fails if a file changes or disappears while it is read, so a snapshot is tried this many times.
const ATTEMPTS: usize = 4;

/// If the status of more files than this has changed, a snapshot with bounds asks git which of them are modified.
const MAX_TOUCHED: usize = 10_000;

/// The file in a git directory that says which files a sparse checkout has.
const SPARSE_RULES: &str = "info/sparse-checkout";

/// How far the time of an index is moved forward, so that git takes no file in it for a new one.
const POSTDATING: Duration = Duration::from_secs(3600);

/// The user's tree or a worktree, with a git index that is private to the run. The index avoids rereading unchanged
/// files, and makes snapshots independent of what anyone has staged or committed.
///
/// A snapshot holds what git would track: the files that are not ignored, those that the tree's own repository tracks,
/// and those that an earlier snapshot held.
pub struct WorkingTree {
    pub root: PathBuf,
    pub index: PathBuf,
    /// The tree's own git directory.
    git_dir: PathBuf,
    /// The size and time of the index in `git_dir` when its paths were last read.
    tracked_at: Option<(u64, SystemTime)>,
    /// The snapshot that the private index holds, if that is known without running git.
    indexed: Option<Snapshot>,
    /// When that snapshot began to read the tree, unless a new one is known to be needed.
    read_at: Option<Instant>,
    /// The files in the private index, if they are known without running git.
    pub(super) files: Option<IndexedFiles>,
    /// The paths outside the private index that belong in a snapshot whenever they exist, even if they are ignored.
    wanted: Paths,
    /// The paths that never belong in a snapshot.
    pub excluded: Paths,
    pub nested: Paths,
    pub bounds: Option<Bounds>,
    /// For a worktree, the files that it may hide. A snapshot of the user's tree has only what is on disk.
    sparse: Option<SparseFiles>,
    /// Whether snapshots may refer to objects of the user's repository instead of storing them again. A missing
    /// private index then starts from the user's, so that the first snapshot need not read every file.
    pub borrows_objects: bool,
    /// For a worktree, the time that its index had after the checkout.
    ///
    /// Git compares times only to the second. So before it writes an index, it reads each file that is as new as the
    /// old index, which here is up to a second's worth of the checkout. Snapshots skip that while they know the exact
    /// status of every file, and set the index back to this time when they have to rely on git again.
    pub checked_out: Option<SystemTime>,
    /// This is false if no file is known to have been deleted since the last checkout.
    pub may_have_deletions: bool,
}

/// What may have changed since the private index was written.
struct Survey {
    files: IndexedFiles,
    /// The paths that git reports as new or modified.
    reported: Vec<GitPath>,
    /// The files whose status has changed in a way that git may not see.
    hidden: Paths,
    unreadable: Unreadable,
}

impl WorkingTree {
    pub fn of_user(store: &Store, index: PathBuf) -> Self {
        let repository = &store.repository;
        Self { git_dir: repository.git_dir.clone(), borrows_objects: true, ..Self::new(repository.root.clone(), index) }
    }

    /// Returns a worktree that is created from `base`.
    pub fn of_worktree(root: PathBuf, index: PathBuf, base: &Snapshot) -> Self {
        let sparse = Some(SparseFiles::new(base.modes.clone()));
        Self { nested: base.nested.clone(), sparse, ..Self::new(root, index) }
    }

    fn new(root: PathBuf, index: PathBuf) -> Self {
        Self {
            git_dir: root.join(".git"),
            root,
            index,
            tracked_at: None,
            indexed: None,
            read_at: None,
            files: None,
            wanted: Paths::new(),
            excluded: Paths::new(),
            nested: Paths::new(),
            bounds: None,
            sparse: None,
            borrows_objects: false,
            checked_out: None,
            may_have_deletions: true,
        }
    }

    /// Returns the same directory with a copy of the private index, so that snapshots leave the original as it is.
    pub fn with_index_copy(&self, index: PathBuf) -> Result<Self> {
        files::copy_index(&self.index, &index)?;
        let (excluded, nested, sparse) = (self.excluded.clone(), self.nested.clone(), self.sparse.clone());
        Ok(Self { excluded, nested, sparse, checked_out: self.checked_out, ..Self::new(self.root.clone(), index) })
    }

    /// Continues with the private index of an earlier run, which holds `tree` and has been put in place. Only the files
    /// that the tree's own repository tracks stay in it, because git may ignore the others by now.
    pub fn continue_from(&mut self, store: &Store, tree: Id, mut files: IndexedFiles) -> Result<()> {
        self.remove_stale_lock()?;
        self.include_tracked()?;
        let untracked = Paths::from_iter(files.remove(|file| !self.wanted.contains(&file.path)));
        self.update(store, &["--force-remove"], &untracked)?;
        self.indexed = untracked.is_empty().then(|| Snapshot::of_tree(tree));
        self.files = Some(files);
        Ok(())
    }

    /// Deletes the private index, so that the next snapshot is like a first one.
    pub fn clear_index(&mut self) -> Result<()> {
        self.indexed = None;
        self.files = None;
        self.tracked_at = None;
        files::remove(&self.index)
    }

    /// Returns the files in the private index, if that is known to hold this snapshot.
    pub fn files_of(&self, snapshot: &Snapshot) -> Option<&IndexedFiles> {
        self.files.as_ref().filter(|_| self.indexed.as_ref() == Some(snapshot))
    }

    /// Makes files part of later snapshots even if they are ignored.
    pub fn include(&mut self, paths: impl IntoIterator<Item = GitPath>) {
        self.wanted.extend(paths);
        self.read_at = None;
    }

    /// Returns a snapshot that was taken after `time`. That is the latest one, if it is recent enough.
    pub fn snapshot_after(&mut self, store: &Store, time: Instant) -> Result<Snapshot> {
        let recent = self.indexed.clone().filter(|_| self.read_at.is_some_and(|read_at| read_at > time));
        recent.map_or_else(|| self.snapshot(store), Ok)
    }

    pub fn snapshot(&mut self, store: &Store) -> Result<Snapshot> {
        for _ in 1..ATTEMPTS {
            match self.try_snapshot(store) {
                Err(Error::Git { .. }) => {}
                other => return other,
            }
        }
        self.try_snapshot(store)
    }

    fn try_snapshot(&mut self, store: &Store) -> Result<Snapshot> {
        let began = Instant::now();
        self.read_at = None;
        self.remove_stale_lock()?;
        let clock = store.clock(&self.root)?;
        let knew_all = self.files.as_ref().is_some_and(|files| !files.has_racy());
        let Survey { mut files, reported, mut hidden, mut unreadable } = match self.files.take() {
            Some(files) => self.survey_again(store, files)?,
            None if self.borrows_objects && !self.index.exists() => self.survey_from_seed(store)?,
            None => self.survey(store)?,
        };
        self.include_tracked()?;
        reported.iter().for_each(|path| files.mark_modified(path));
        files.settle(clock);
        let mut candidates = self.unindexed_paths(&files, &mut unreadable);
        candidates.extend(reported.into_iter().filter(|path| !files.contains(path)));
        candidates.extend(files.modified().cloned());

        let (mut present, mut gone) = self.partition_paths(candidates, &mut unreadable)?;
        present.retain(|path| !self.excluded.contains(path));
        match &mut self.bounds {
            Some(bounds) => bounds.apply(&self.root, &mut present, &unreadable)?,
            None => unreadable.forbid(&self.root)?,
        }
        let sparse: Paths =
            gone.extract_if(.., |path| self.is_sparse(path)).filter(|path| !self.excluded.contains(path)).collect();
        gone.retain(|path| files.contains(path) && !unreadable.covers(path));
        hidden.retain(|path| present.contains(path));
        self.may_have_deletions |= !gone.is_empty();
        self.include(gone.iter().cloned());

        if !gone.is_empty() {
            files.remove(|file| gone.contains(&file.path));
        }
        if !present.is_empty() {
            // Git reads these files afterwards, so it sees each change that their statuses and the clock do not show.
            let mut stored = IndexedFiles::read(&self.root, present.iter().cloned().collect());
            stored.settle(store.clock(&self.root)?);
            files.update(stored);
        }
        if let Some(known) = self.sparse.as_ref().filter(|_| !sparse.is_empty()) {
            self.indexed = None;
            self.add_entries(store, known.store(store, &self.git_dir, &sparse)?)?;
            files.update(IndexedFiles::read(&self.root, sparse.iter().cloned().collect()));
        }
        let id = match self.indexed.take().filter(|_| present.is_empty() && gone.is_empty()) {
            Some(same) => same.id,
            None => self.write_tree(store, [&present, &gone, &hidden], knew_all && !files.has_racy())?,
        };
        let mut modes = Modes::read(&self.root, files.as_slice(), store.usual_mode);
        if let Some(known) = self.sparse.as_ref().filter(|_| !sparse.is_empty()) {
            modes = known.with_modes(&modes, &sparse);
        }
        self.files = Some(files);
        self.read_at = Some(began);
        Ok(self.indexed.insert(Snapshot { id, modes, nested: self.nested.clone() }).clone())
    }

    /// Asks git for the indexed, the modified and the new files.
    fn survey(&self, store: &Store) -> Result<Survey> {
        if let Some(time) = self.checked_out.filter(|_| self.index.exists()) {
            files::set_modified(&self.index, time)?;
        }
        let mut unreadable = Unreadable::default();
        let listing = unreadable.list(self.unignored(store, "-tcmo"), b"")?;
        // Each path has a tag: `H` if it is in the index, `C` if it has changed, and `?` if it is new.
        let (indexed, others): (Vec<_>, Vec<_>) = listing.iter().partition(|entry| entry.starts_with(b"H "));
        let paths = |entries: Vec<&Vec<u8>>| entries.iter().filter_map(|entry| entry.get(2..)).map(Vec::from).collect();
        Ok(Survey {
            files: IndexedFiles::read(&self.root, paths(indexed)),
            reported: paths(others),
            hidden: Paths::new(),
            unreadable,
        })
    }

    /// Starts the private index from the user's, and asks git for the new and the modified files.
    fn survey_from_seed(&mut self, store: &Store) -> Result<Survey> {
        let stamp = self.own_index_stamp();
        // The user's index may be missing, or need further files.
        let Ok((files, left_out)) = store.seed_index(&self.index) else { return self.survey(store) };
        self.include(left_out);
        self.tracked_at = stamp;
        let mut unreadable = Unreadable::default();
        let reported = unreadable.list(self.unignored(store, "-mo"), b"")?;
        Ok(Survey { files, reported, hidden: Paths::new(), unreadable })
    }

    /// Creates a command that lists the `kinds` of files, without the untracked ones that are ignored.
    fn unignored(&self, store: &Store, kinds: &str) -> Git {
        self.git(store, "ls-files").args(["-z", kinds, "--exclude-standard"])
    }

    /// Asks git for the new files, and meanwhile finds the modified ones. Their statuses are needed for the modes in
    /// any case, so git reads them too only if they may not show a change.
    fn survey_again(&self, store: &Store, mut files: IndexedFiles) -> Result<Survey> {
        let listing = self.unignored(store, if files.has_racy() { "-mo" } else { "-o" });
        let mut unreadable = Unreadable::default();
        let (reported, hidden) = files::concurrently(|| unreadable.list(listing, b""), || files.refresh(&self.root));
        if self.bounds.is_some() && files.modified().count() > MAX_TOUCHED {
            return self.survey(store);
        }
        Ok(Survey { files, reported: reported?, hidden, unreadable })
    }

    /// Returns the paths outside the private index that may belong in a snapshot although git does not list them.
    fn unindexed_paths(&mut self, indexed: &IndexedFiles, unreadable: &mut Unreadable) -> Vec<GitPath> {
        // Both are sorted, so one pass compares them.
        let mut indexed_paths = indexed.as_slice().iter().map(|file| &file.path).peekable();
        self.wanted.retain(|path| {
            while indexed_paths.next_if(|other| *other < path).is_some() {}
            indexed_paths.peek() != Some(&path) && !self.nested.contains(path)
        });
        let nested = self.nested_files(unreadable).into_iter().filter(|path| !indexed.contains(path));
        self.wanted.iter().cloned().chain(nested).collect()
    }

    /// Updates the private index, and returns the id of its tree. `knows_all` says that the statuses show every change.
    fn write_tree(&self, store: &Store, [present, gone, hidden]: [&Paths; 3], knows_all: bool) -> Result<Id> {
        let postdate_index = || match self.checked_out {
            Some(_) if knows_all => files::set_modified(&self.index, SystemTime::now() + POSTDATING),
            _ => Ok(()),
        };
        postdate_index()?;
        self.update(store, &["--force-remove"], gone).and_then(|()| postdate_index())?;
        self.invalidate(store, hidden).and_then(|()| postdate_index())?;
        self.update(store, &["--add", "--remove", "--replace"], present).and_then(|()| postdate_index())?;
        self.writing_git(store, "write-tree").args(["--missing-ok"]).text()
    }

    /// Makes git read files again, by giving them entries that match no file. Without any entry, an ignored file would
    /// be missing from the snapshot after a crash.
    fn invalidate(&self, store: &Store, paths: &Paths) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let digits = if store.repository.object_format == "sha1" { 40 } else { 64 };
        let head = format!("100644 {}\t", "f".repeat(digits));
        self.add_entries(store, paths.iter().flat_map(|path| [head.as_bytes(), path, b"\0"].concat()).collect())
    }

    fn add_entries(&self, store: &Store, entries: Vec<u8>) -> Result<()> {
        self.git(store, "update-index").args(["-z", "--index-info"]).input(entries).stdout(store.lock_file()?).run()
    }

    /// Checks out a snapshot, writing only the files that differ from the index.
    pub fn check_out(&mut self, store: &Store, snapshot: &Snapshot) -> Result<()> {
        self.remove_stale_lock()?;
        self.files = None;
        self.read_at = None;
        let previous = self.indexed.take();
        self.git(store, "read-tree").args(["--reset", "-u", &snapshot.id]).stdout(store.lock_file()?).run()?;
        snapshot.modes.restore(&self.root, previous.as_ref().map(|previous| &previous.modes))?;
        self.nested.clone_from(&snapshot.nested);
        self.indexed = Some(snapshot.clone());
        Ok(())
    }

    /// Notes that the directory and the private index hold exactly this snapshot.
    pub(super) fn set_indexed(&mut self, snapshot: Snapshot, files: IndexedFiles) {
        self.nested.clone_from(&snapshot.nested);
        self.indexed = Some(snapshot);
        self.files = Some(files);
    }

    /// Notes that the tree's own index is a copy of the private one, so that it need not be read until it changes.
    pub fn mark_fresh(&mut self) {
        self.tracked_at = self.own_index_stamp();
        self.may_have_deletions = false;
    }

    /// Returns those of the paths that a sparse checkout hides.
    pub fn sparse_among(&mut self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        self.include_tracked()?;
        paths.retain(|path| self.is_sparse(&files::git_path(path)));
        Ok(paths)
    }

    fn is_sparse(&self, path: &[u8]) -> bool {
        self.sparse.as_ref().is_some_and(|sparse| sparse.hides(&self.root, path))
    }

    /// Lists the ignored files outside the latest snapshot. It fails if a directory that may hold any cannot be read.
    pub fn ignored_files(&self, store: &Store) -> Result<Vec<GitPath>> {
        let mut paths = list_completely(&self.root, self.matching(store, "--exclude-standard"))?;
        paths.retain(|path| !path.ends_with(b"/"));
        Ok(paths)
    }

    /// Creates a command that lists the files outside the latest snapshot that match the ignore rules which `rules`
    /// selects.
    pub fn matching(&self, store: &Store, rules: impl AsRef<std::ffi::OsStr>) -> Git {
        self.git(store, "ls-files").args(["-z", "-o", "-i"]).args([rules])
    }

    pub(super) fn git(&self, store: &Store, name: &'static str) -> Git {
        store.git_on(&self.root, &self.index, name)
    }

    /// Creates a command that stores a snapshot. A worktree's own index needs a checksum, but it is copied from one
    /// that a checkout has written.
    fn writing_git(&self, store: &Store, name: &'static str) -> Git {
        let git = self.git(store, name).without_index_checksum();
        if self.borrows_objects { git } else { git.without_alternates() }
    }

    /// Removes the index's lock file. Only the owner of this value uses the index, so a lock file can only be left by a
    /// git process that was killed.
    fn remove_stale_lock(&self) -> Result<()> {
        files::remove(&self.index.with_added_extension("lock"))
    }

    fn own_index_stamp(&self) -> Option<(u64, SystemTime)> {
        let index = fs::metadata(self.git_dir.join("index")).ok()?;
        Some((index.len(), index.modified().ok()?))
    }

    /// Includes what the tree's own repository tracks, such as a file that was added with `git add -f` or `git mv`.
    fn include_tracked(&mut self) -> Result<()> {
        let stamp = self.own_index_stamp();
        if stamp.is_some() && stamp != self.tracked_at {
            match Git::in_git_dir(&self.root, &self.git_dir, "ls-files").args(["-z", "-t", "-s"]).entries() {
                Ok(listing) => {
                    let tracked: Vec<_> = listing.iter().filter_map(|entry| IndexEntry::parse(entry)).collect();
                    self.include(tracked.iter().map(|entry| entry.path.to_vec()));
                    if let Some(sparse) = &mut self.sparse {
                        sparse.read(&tracked);
                    }
                }
                // An agent may have damaged the repository. Only a sparse worktree cannot be read without it.
                Err(Error::Git { .. }) if self.sparse.is_none() || !self.git_dir.join(SPARSE_RULES).exists() => {}
                Err(error) => return Err(error),
            }
            self.tracked_at = stamp;
        }
        Ok(())
    }

    fn update(&self, store: &Store, how: &[&str], paths: &Paths) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.writing_git(store, "update-index").args(how).input_paths(paths).stdout(store.lock_file()?).run()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::path::Path;
    use std::process::Command;

    use super::*;
    use crate::git::repository::Repository;

    #[test]
    fn every_change_is_seen_whether_or_not_the_files_are_racy() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("tree");
        fs::create_dir(&root).unwrap();
        let shell =
            |line| assert!(Command::new("sh").args(["-ec", line]).current_dir(&root).status().unwrap().success());
        Git::new(&root, "init").unconfigured().args(["-q"]).run().unwrap();
        shell("umask 022; mkdir a b; echo one >a/f; echo other >b/f; echo top >top");
        let store = Store::open(Repository::containing(&root).unwrap(), folder.path().join("store")).unwrap();
        let mut tree = WorkingTree::of_user(&store, folder.path().join("index"));
        let mut before = tree.snapshot(&store).unwrap();

        let edits: [(&str, &[&str]); 10] = [
            ("true", &[]),
            ("echo longer >top", &["top"]),
            ("touch -t 200001010000 top", &[]),
            ("echo LONGER >top; touch -t 200001010000 top", &["top"]),
            ("chmod 600 top", &["top"]),
            ("mv a c; mv b a; mv c b", &["a/f", "b/f"]),
            ("echo new >a/new", &["a/new"]),
            ("rm top", &["top"]),
            ("echo b >.gitignore; mv b ../b; ln -s ../b b", &[".gitignore", "b/f"]),
            ("rm b; mv ../b b", &["b/f"]),
        ];
        for (edit, paths) in edits {
            assert_eq!(tree.snapshot(&store).unwrap(), before);
            shell(edit);
            let after = tree.snapshot(&store).unwrap();
            assert_eq!(
                store.change(&before, &after).unwrap().paths(),
                Vec::from_iter(paths.iter().map(Path::new)),
                "{edit}"
            );
            before = after;
        }

        let requested = Instant::now();
        assert_eq!(tree.snapshot_after(&store, requested).unwrap(), before);
        shell("echo later >a/f");
        assert_eq!(tree.snapshot_after(&store, requested).unwrap(), before);
        let later = tree.snapshot_after(&store, Instant::now()).unwrap();
        assert_ne!(later, before);
        shell("echo merged >a/f");
        tree.include([b"a/f".to_vec()]);
        assert_ne!(tree.snapshot_after(&store, requested).unwrap(), later);
    }
}
