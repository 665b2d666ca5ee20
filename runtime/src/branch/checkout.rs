//! The checkout in which a run with `--branch` works.
//!
//! It is a linked git worktree, so commands in it have the repository's remotes, settings and hooks. It is filled and
//! emptied under a temporary name, so that a checkout at its final path is complete even after a crash.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use planc_vm::Text;

use super::error::BranchError;
use super::head::read_head;
use super::leftovers::describe_leftovers;
use crate::git::command::Git;
use crate::git::error::WithPath;
use crate::git::files::{self, git_path, name_for};
use crate::git::listing::list_completely;
use crate::git::{Error, Snapshots, create_ignored};
use crate::journal::Branch;
use crate::private::private_folder;

const LOCK_REASON: &str = "it holds an ignored file that the run wrote";

/// A branch's checkout, which this process has locked. A run shares it with its forks, which take turns.
pub struct BranchCheckout {
    pub name: Text,
    /// The top level of the checkout.
    pub root: PathBuf,
    /// The directory in the checkout that corresponds to the one in which the user started the run.
    pub directory: PathBuf,
    /// The repository's `.git` directory.
    common: PathBuf,
    created: Created,
    is_finished: AtomicBool,
    _lock: File,
}

/// What is removed again if the run never begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Created {
    Nothing,
    Checkout,
    BranchAndCheckout,
}

impl BranchCheckout {
    /// Returns where the checkout of `branch` is, under the planc home directory `home`.
    pub fn location(home: &Path, branch: &Branch) -> PathBuf {
        home.join("checkouts").join(name_for(&format!("{} {}", branch.name, branch.id)))
    }

    /// Creates the branch at the `HEAD` of `origin`, which is the user's directory, and checks it out.
    pub fn create(home: &Path, origin: &Path, branch: &Branch) -> Result<Self, BranchError> {
        let mut checkout = Self::lock(home, origin, branch)?;
        if !Git::new(origin, "rev-parse").args(["-q", "--verify", "HEAD"]).succeeds()? {
            return Err(BranchError::NoCommit);
        }
        let guard = checkout.lock_worktree_list()?;
        if checkout.branch_exists()? {
            return Err(BranchError::Exists(branch.name.clone()));
        }
        Git::new(origin, "branch").args(["--no-track", &branch.name, "HEAD"]).run()?;
        drop(guard);
        checkout.created = Created::BranchAndCheckout;
        checkout.check_out(origin)?;
        Ok(checkout)
    }

    /// Opens the checkout of an earlier run. If it has been removed, the branch is checked out again.
    pub fn reopen(home: &Path, origin: &Path, branch: &Branch) -> Result<Self, BranchError> {
        let mut checkout = Self::lock(home, origin, branch)?;
        if checkout.root.exists() {
            // The links between the checkout and the repository break if the repository moves.
            checkout.worktree(&["repair"], &[&checkout.root])?;
        } else if checkout.branch_exists()? {
            checkout.created = Created::Checkout;
            checkout.check_out(origin)?;
        } else {
            return Err(BranchError::Deleted(branch.name.clone()));
        }
        Ok(checkout)
    }

    /// Returns whether opening the checkout had to create it.
    pub fn is_new(&self) -> bool {
        self.created != Created::Nothing
    }

    /// Makes the branch and the checkout outlive this value.
    pub fn persist(mut self) -> Self {
        self.created = Created::Nothing;
        self
    }

    /// Prevents the removal of the checkout if git ignores a file that planc has written, because no commit will hold
    /// it. The paths are relative to `folder`.
    pub fn protect_written_files(&self, folder: &Path, paths: &[PathBuf]) -> Result<(), Error> {
        let paths: Vec<_> =
            paths.iter().filter(|path| folder.join(path).is_file()).map(|path| git_path(path)).collect();
        if Git::new(folder, "check-ignore").input_paths(&paths).succeeds()? {
            // This fails if the checkout is locked already.
            let _ = self.worktree(&["lock", "--reason", LOCK_REASON], &[&self.root]);
        }
        Ok(())
    }

    /// Commits what is uncommitted, and removes the checkout so that the user can switch to the branch. If that would
    /// lose work, the checkout stays and the reason is returned.
    pub fn finish(&self, message: &str) -> Result<Option<String>, Error> {
        self.commit_and_remove(message).inspect(|_| self.is_finished.store(true, Ordering::Relaxed))
    }

    /// Returns whether [`Self::finish`] has succeeded.
    pub fn is_finished(&self) -> bool {
        self.is_finished.load(Ordering::Relaxed)
    }

    fn commit_and_remove(&self, message: &str) -> Result<Option<String>, Error> {
        // Git takes a directory that it cannot read for an empty or an unchanged one.
        list_completely(&self.root, self.git("ls-files").args(["-z", "-mo", "--exclude-standard"]))?;
        let is_clean = self.git("status").args(["--porcelain", "--untracked-files=normal"]).bytes()?.is_empty();
        if !is_clean && !self.git("ls-files").args(["--unmerged"]).bytes()?.is_empty() {
            return Ok(Some("a step left conflicts in it unresolved, so nothing was committed".into()));
        }
        match read_head(&self.root).and_then(|head| head.branch) {
            Some(_) if is_clean => {}
            Some(branch) if branch == self.name => self.commit(message)?,
            _ => return Ok(Some(format!("a step left it off the branch `{}`", self.name))),
        }
        if let Some(leftovers) = describe_leftovers(&self.root)? {
            return Ok(Some(leftovers));
        }
        match self.remove() {
            // Git refuses to move a worktree that is locked or that contains another repository.
            Err(Error::Git { stderr, .. }) if stderr.contains(LOCK_REASON) => Ok(Some(LOCK_REASON.into())),
            Err(Error::Git { stderr, .. }) => {
                Ok(Some(format!("git reported: {}", stderr.lines().next().unwrap_or_default())))
            }
            removed => removed.map(|()| None),
        }
    }

    fn lock(home: &Path, origin: &Path, branch: &Branch) -> Result<Self, BranchError> {
        let name = branch.name.clone();
        let locate = |option| Git::new(origin, "rev-parse").args(["--path-format=absolute", option]).optional_text();
        let (Some(common), Some(prefix)) = (locate("--git-common-dir")?, locate("--show-prefix")?) else {
            return Err(BranchError::NoRepository(origin.into()));
        };
        let is_ref = Git::new(origin, "check-ref-format").args([format!("refs/heads/{name}")]).run().is_ok();
        if !is_ref || name.starts_with('-') || ["HEAD", "@"].contains(&&*name) {
            return Err(BranchError::InvalidName(name));
        }
        let root = Self::location(home, branch);
        let folder = root.parent().unwrap_or(home);
        private_folder().recursive(true).create(folder).at(folder)?;
        // The home directory may be inside the repository.
        create_ignored(folder).at(folder)?;
        let path = root.with_extension("lock");
        let lock = File::create(&path).at(&path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(BranchError::InUse(name)),
            locked => locked.map_err(Into::into).at(&path)?,
        }
        let directory = root.iter().chain(Path::new(&prefix)).collect();
        let (created, is_finished) = (Created::Nothing, AtomicBool::new(false));
        Ok(Self { name, root, directory, common: common.into(), created, is_finished, _lock: lock })
    }

    fn branch_exists(&self) -> Result<bool, Error> {
        let reference = format!("refs/heads/{}", self.name);
        self.repository_git("show-ref").args(["-q", "--verify", &reference]).succeeds()
    }

    fn check_out(&self, origin: &Path) -> Result<(), Error> {
        let draft = self.draft();
        self.discard(&draft)?;
        self.discard(&self.root)?;
        self.worktree(&["add", "-q", "--no-checkout"], &[&draft, Path::new(&*self.name)])?;
        Git::new(&draft, "reset").args(["-q", "--hard", "--no-recurse-submodules"]).run()?;
        copy_included(origin, &draft)?;
        self.worktree(&["move"], &[&draft, &self.root])?;
        fs::create_dir_all(&self.directory).at(&self.directory)
    }

    fn commit(&self, message: &str) -> Result<(), Error> {
        // From version 2.34, git needs `--sparse` for a file outside a sparse checkout. Earlier versions reject it.
        let add = |flags: &[&str]| self.git("add").args(flags).run();
        add(&["--all"]).or_else(|error| add(&["--all", "--sparse"]).map_err(|_| error))?;
        if self.git("diff-index").args(["--quiet", "--cached", "HEAD"]).succeeds()? {
            return Ok(());
        }
        // Signing may ask for a passphrase, and nobody may be there to give it.
        let mut commit = self.git("commit").args(["-q", "--no-gpg-sign", "-m", message]);
        for role in ["AUTHOR", "COMMITTER"] {
            if !self.git("var").args([format!("GIT_{role}_IDENT")]).succeeds()? {
                commit = commit.env(&format!("GIT_{role}_NAME"), "planc");
                commit = commit.env(&format!("GIT_{role}_EMAIL"), "planc@localhost");
            }
        }
        commit.run()
    }

    fn remove(&self) -> Result<(), Error> {
        self.discard(&self.draft())?;
        self.worktree(&["move"], &[&self.root, &self.draft()])?;
        self.discard(&self.draft())
    }

    /// Deletes a directory, and git's record of it if it was a worktree.
    fn discard(&self, path: &Path) -> Result<(), Error> {
        files::remove(path)?;
        let _ = self.worktree(&["remove", "--force", "--force"], &[path]);
        Ok(())
    }

    fn draft(&self) -> PathBuf {
        self.root.with_extension("draft")
    }

    fn git(&self, name: &'static str) -> Git {
        Git::new(&self.root, name)
    }

    fn repository_git(&self, name: &'static str) -> Git {
        Git::new(&self.common, name).env("GIT_DIR", &self.common)
    }

    fn worktree(&self, words: &[&str], paths: &[&Path]) -> Result<(), Error> {
        let _guard = self.lock_worktree_list()?;
        self.repository_git("worktree").args(words).args(paths).run()
    }

    /// Git fails if it reads the record of a worktree that another process is writing, so runs take turns.
    fn lock_worktree_list(&self) -> Result<File, Error> {
        let path = self.common.join("planc-branches");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).at(&path)
    }
}

/// Copies the files that `.worktreeinclude` lists into a new checkout.
fn copy_included(origin: &Path, root: &Path) -> Result<(), Error> {
    if !origin.ancestors().any(|folder| folder.join(".worktreeinclude").exists()) {
        return Ok(());
    }
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    Snapshots::open_bounded(origin, scratch.path())?.copy_included_to(root)?;
    // A file that only an uncommitted rule ignores would end up in a commit.
    Git::new(root, "clean").args(["-fdq"]).run()
}

impl Drop for BranchCheckout {
    fn drop(&mut self) {
        if self.is_new() {
            let _ = self.discard(&self.draft()).and_then(|()| self.remove());
        }
        if self.created == Created::BranchAndCheckout {
            let _guard = self.lock_worktree_list();
            let _ = self.repository_git("branch").args(["-D", &self.name]).run();
        }
        if !self.root.exists() {
            let _ = fs::remove_file(self.root.with_extension("lock"));
        }
    }
}
