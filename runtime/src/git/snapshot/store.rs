//! The run's private git repository, which holds every snapshot. It can read the user's objects through git's
//! alternates mechanism, but `git gc` may delete those, so it holds its own copy of all that a worktree is made of.
//!
//! It uses none of the user's settings except the ignore rules, and it converts no content. A snapshot has exactly the
//! bytes that were on disk, regardless of `autocrlf`, filters and attributes.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::status::Clock;
use super::{Modes, Snapshot};
use crate::git::change::DRAFT_PREFIX;
use crate::git::command::{Git, c_quoted_path};
use crate::git::error::{Error, Result, WithPath};
use crate::git::files::{self, if_present, lock};
use crate::git::repository::Repository;

/// The message of the commit that holds the files from which a worktree starts.
pub const UNCOMMITTED_WORK: &str = "Uncommitted work, as this worktree was opened";

const ALTERNATES: &str = "objects/info/alternates";

/// The content of `info/attributes`, which takes precedence over every `.gitattributes` file.
const ATTRIBUTES: &str = "* -text -filter -ident !eol !working-tree-encoding !diff !merge -whitespace\n";

/// The id of a git tree or commit.
pub type Id = String;

pub struct Store {
    pub repository: Repository,
    /// The mode that a new directory gets under the umask.
    pub usual_mode: u32,
    dir: PathBuf,
    /// A locked file that each writing git process inherits, so that a resumed run waits for a process that outlived
    /// its parent.
    lock_file: File,
    /// Caches the commits that were created, by their tree and parent.
    commits: Mutex<HashMap<(Id, Option<Id>), Id>>,
    trees: Mutex<HashMap<Id, Id>>,
}

impl Store {
    /// Creates the store in `dir`, or updates an existing one from the user's repository.
    pub fn open(repository: Repository, dir: PathBuf) -> Result<Self> {
        fs::create_dir_all(&dir).at(&dir)?;
        let lock_file = File::create(dir.join("lease")).and_then(|file| file.lock().map(|()| file)).at(&dir)?;
        let usual_mode = usual_mode(&dir)?;
        let store = Self { repository, usual_mode, dir, lock_file, commits: Mutex::default(), trees: Mutex::default() };
        store.configure()?;
        store.link_to_repository()?;
        Ok(store)
    }

    fn configure(&self) -> Result<()> {
        // An interrupted `git init` may have left these files.
        for name in ["config", "config.lock", "HEAD.lock"] {
            files::remove(&self.dir.join(name))?;
        }
        let format = format!("--object-format={}", self.repository.object_format);
        let init = Git::new(&self.dir, "init").unconfigured().args(["-q", "--bare", "--template=", &format]);
        init.stdout(self.lock_file()?).run()?;

        let path = self.dir.join("config");
        let mut config = fs::read(&path).at(&path)?;
        config.extend(b"[core]\nbare = false\nlongpaths = true\nquotePath = false\n");
        if let Some(file) = self.repository.git("config").args(["--path", "core.excludesFile"]).optional_text()? {
            config.extend([b"excludesFile = ", &c_quoted_path(Path::new(&file))[..], b"\n"].concat());
        }
        config.extend(b"[user]\nname = planc\nemail = planc@localhost\n");
        files::replace(&path, config)
    }

    /// Makes the ignore rules and the shallow commits of the user's repository available in the store.
    fn link_to_repository(&self) -> Result<()> {
        let common = &self.repository.common;
        files::replace(&self.dir.join("info/attributes"), ATTRIBUTES)?;
        copy(common, &self.dir, &["shallow"])?;
        let exclude = common.join("info/exclude");
        let rules = if_present(fs::read(&exclude)).at(&exclude)?.unwrap_or_default();
        files::replace(&self.dir.join("info/exclude"), [rules, format!("\n{DRAFT_PREFIX}*\n").into()].concat())
    }

    /// Copies the user's branches and tags, for the worktrees that are created afterwards.
    pub fn copy_refs(&self) -> Result<()> {
        let refs = ["--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
        files::replace(&self.dir.join("packed-refs"), self.repository.git("for-each-ref").args(refs).bytes()?)
    }

    /// Creates a command that needs only the object database.
    pub fn git(&self, name: &'static str) -> Git {
        self.git_in(&self.dir, name)
    }

    fn git_in(&self, dir: &Path, name: &'static str) -> Git {
        Git::new(dir, name).unconfigured().env("GIT_DIR", &self.dir).with_alternates([&*self.user_objects()])
    }

    fn user_objects(&self) -> PathBuf {
        self.repository.common.join("objects")
    }

    /// Creates a command that uses `root` as its working tree and `index` as its index.
    pub fn git_on(&self, root: &Path, index: &Path, name: &'static str) -> Git {
        self.git_in(root, name).env("GIT_WORK_TREE", root).env("GIT_INDEX_FILE", index)
    }

    /// Returns the lock file, to be used as the stdout of a command that changes files and prints nothing.
    pub fn lock_file(&self) -> Result<File> {
        self.lock_file.try_clone().at(&self.dir)
    }

    /// Reads the clock from which the files under `root` get their times.
    pub(super) fn clock(&self, root: &Path) -> Result<Clock> {
        Clock::read(&self.dir, root).at(&self.dir)
    }

    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(&self.dir).at(&self.dir)
    }

    /// Returns the directory that holds this run and its siblings, relative to `root`, if it lies below that.
    pub fn runs_in(&self, root: &Path) -> Option<PathBuf> {
        let store = self.dir.canonicalize().ok()?;
        let runs = store.ancestors().nth(3)?.strip_prefix(root).ok()?;
        (!runs.as_os_str().is_empty()).then(|| runs.to_owned())
    }

    /// Returns whether [`Self::copy_borrowed`] has been completed, in this process or an earlier one.
    pub fn has_copied(&self) -> bool {
        self.dir.join("copied").exists()
    }

    /// Copies the objects that a snapshot borrows from the user's repository and from the object directory `earlier`.
    /// One pack is much faster to write than a file for each object. Returns the names of the pack's files.
    pub fn copy_borrowed(&self, snapshot: &Snapshot, earlier: Option<&Path>) -> Result<Vec<PathBuf>> {
        let user_objects = self.user_objects();
        let pack = self.git("pack-objects").with_alternates(earlier.into_iter().chain([&*user_objects]));
        let flags = ["-q", "--revs", "--window=0", "--compression=0", "objects/pack/pack"];
        let id = pack.args(flags).input(format!("{}\n", snapshot.id)).text()?;
        files::replace(&self.dir.join("copied"), "")?;
        Ok(["pack", "idx"].map(|extension| format!("pack-{id}.{extension}").into()).into())
    }

    /// Copies the objects that the store lacks from the object directory `source`.
    pub(super) fn copy_missing<'a>(&self, ids: impl Iterator<Item = &'a Id>, source: &Path) -> Result<()> {
        let check = self.git("cat-file").without_alternates().args(["--batch-check", "--buffer"]);
        let answers = check.input(String::from_iter(ids.flat_map(|id| [id, "\n"]))).text()?;
        let missing = answers.lines().filter_map(|answer| answer.strip_suffix(" missing"));
        let missing = String::from_iter(missing.flat_map(|id| [id, "\n"]));
        if missing.is_empty() {
            return Ok(());
        }
        self.git("pack-objects").with_alternates([source]).args(["-q", "objects/pack/pack"]).input(missing).run()
    }

    /// Does the work of [`Self::copy_borrowed`] with the pack that it wrote for the same snapshot in an earlier run.
    pub fn adopt_pack(&self, folder: &Path, names: &[PathBuf]) -> Result<()> {
        names.iter().try_for_each(|name| files::rename(&folder.join(name), &self.packs().join(name)))?;
        files::replace(&self.dir.join("copied"), "")
    }

    pub fn packs(&self) -> PathBuf {
        self.dir.join("objects/pack")
    }

    /// Returns a commit of `tree`. If the parent has the same files, that is the parent itself.
    pub fn commit(&self, tree: &Id, parent: Option<&Id>) -> Result<Id> {
        let mut commit = self.git("commit-tree").args(["-m", UNCOMMITTED_WORK, tree]);
        if let Some(parent) = parent {
            match self.tree_of(Some(parent)) {
                Ok(same) if same == *tree => return Ok(parent.clone()),
                Ok(_) => commit = commit.args(["-p", parent]),
                // The user has rewritten their history and deleted the parent.
                Err(Error::Git { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        cached(&self.commits, (tree.clone(), parent.cloned()), commit)
    }

    /// Returns the files of a commit, with the modes that a checkout would give them.
    pub fn snapshot_of(&self, commit: Option<&Id>) -> Result<Snapshot> {
        Ok(Snapshot { modes: Modes::all_usual(self.usual_mode), ..Snapshot::of_tree(self.tree_of(commit)?) })
    }

    /// Returns the tree of a commit, or the empty tree for `None`.
    pub fn tree_of(&self, commit: Option<&Id>) -> Result<Id> {
        match commit {
            Some(commit) => {
                cached(&self.trees, commit.clone(), self.git("rev-parse").args([format!("{commit}^{{tree}}")]))
            }
            None => self.git("mktree").text(),
        }
    }

    /// Returns the difference between two snapshots as a patch for `git apply`, including binary files.
    pub fn patch(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<u8>> {
        self.git("diff-tree").args(["-p", "-M", "--binary", "--full-index", &from.id, &to.id]).bytes()
    }

    /// Returns the difference between two snapshots as a human-readable diff, which only names binary files.
    pub fn diff(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<u8>> {
        self.git("diff-tree").args(["-p", "-M", &from.id, &to.id]).bytes()
    }

    /// Applies a patch to a snapshot, and returns the resulting snapshot.
    pub fn patched(&self, base: &Snapshot, patch: &[u8]) -> Result<Snapshot> {
        if patch.is_empty() {
            return Ok(base.clone());
        }
        let scratch = self.scratch()?;
        let index = scratch.path().join("index");
        self.git_on(scratch.path(), &index, "read-tree").args([&base.id]).run()?;
        self.git_on(scratch.path(), &index, "apply").args(["--cached", "--whitespace=nowarn"]).input(patch).run()?;
        Ok(Snapshot { id: self.git_on(scratch.path(), &index, "write-tree").text()?, ..base.clone() })
    }

    /// Creates a worktree's `.git`, detached at `head`. The worktree sees the user's history, settings, branches and
    /// tags. Unlike in a linked worktree, the commits, stashes and branches that an agent creates never reach the
    /// user's repository.
    pub fn create_git_dir(&self, root: &Path, index: &Path, head: &Id) -> Result<()> {
        let git = root.join(".git");
        fs::create_dir_all(git.join("refs")).at(&git)?;
        let alternates = [self.dir.join("objects"), self.user_objects()].map(|objects| c_quoted_path(&objects));
        files::replace(&git.join(ALTERNATES), alternates.join(&b'\n'))?;
        files::replace(&git.join("HEAD"), format!("{head}\n"))?;
        files::replace(&git.join("config"), self.worktree_config())?;
        copy(&self.dir, &git, &["info/attributes", "info/exclude", "shallow", "packed-refs"])?;
        files::copy_index(index, &git.join("index"))
    }

    /// Returns when [`Self::create_git_dir`] was called for a worktree, by the clock of its file system.
    pub fn time_of_git_dir(root: &Path) -> Option<std::time::SystemTime> {
        fs::metadata(root.join(".git").join(ALTERNATES)).and_then(|file| file.modified()).ok()
    }

    /// Copies the objects of another run's store.
    pub fn copy_objects_from(&self, other: &Path) -> Result<()> {
        for folder in (0..=u8::MAX).map(|first| format!("{first:02x}")).chain(["pack".into()]) {
            let [from, to] = [other, &self.dir].map(|store| store.join("objects").join(&folder));
            for object in if_present(fs::read_dir(&from)).at(&from)?.into_iter().flatten() {
                let name = object.at(&from)?.file_name();
                let (from, to) = (from.join(&name), to.join(&name));
                if !to.exists() {
                    files::share(&from, &to)?;
                }
            }
        }
        Ok(())
    }

    fn worktree_config(&self) -> Vec<u8> {
        let own = match self.repository.object_format.as_str() {
            "sha1" => "repositoryformatversion = 0\n".to_owned(),
            other => format!("repositoryformatversion = 1\n[extensions]\nobjectformat = {other}\n"),
        };
        let core =
            b"\n[gc]\nauto = 0\n[core]\nbare = false\nlogAllRefUpdates = true\nsparseCheckout = false\nfsmonitor =\n";
        [b"[include]\npath = ", &c_quoted_path(&self.repository.common.join("config"))[..], core, own.as_bytes()]
            .concat()
    }
}

/// Creates a directory to see which mode it gets, because the umask cannot be read without changing it.
fn usual_mode(dir: &Path) -> Result<u32> {
    let probe = dir.join("probe");
    files::remove(&probe)?;
    let created = fs::create_dir(&probe).and_then(|()| fs::metadata(&probe)).at(&probe)?;
    Ok(files::mode_of(&created) & 0o777)
}

/// Runs the command once for each key, and caches its output.
fn cached<K: Eq + Hash>(known: &Mutex<HashMap<K, Id>>, key: K, git: Git) -> Result<Id> {
    if let Some(id) = lock(known).get(&key) {
        return Ok(id.clone());
    }
    git.text().inspect(|id| drop(lock(known).insert(key, id.clone())))
}

/// Copies those of the named files that exist.
fn copy(from: &Path, to: &Path, names: &[&str]) -> Result<()> {
    for name in names {
        let source = from.join(name);
        if let Some(content) = if_present(fs::read(&source)).at(&source)? {
            files::replace(&to.join(name), content)?;
        }
    }
    Ok(())
}
