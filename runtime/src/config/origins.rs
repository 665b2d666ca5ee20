//! Finds the origin of a plan, which is the library or the other project that its file lies in.
//!
//! An origin is opened as a [`Project`] of its own, and its plans look there first for agents, skills and other plans.
//! Nothing else of its configuration applies: back ends, pipes and MCP servers are those of the project that runs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use planc_vm::Text;

use crate::config::directories::Directories;
use crate::config::error::FileError;
use crate::config::project::{Library, LibraryOwner, Project, TrustMode};

impl Project {
    /// Returns the origin of the plan with this source path, or `None` if that is this project or there is none.
    pub(super) fn origin(&self, source: &str) -> Result<Option<Arc<Self>>, FileError> {
        let file = self.directories.directory.join(source).canonicalize().ok().filter(|file| file.is_file());
        let Some(folder) = file.as_deref().and_then(Path::parent) else { return Ok(None) };
        if let Some((name, root, owner)) = self.library_around(folder) {
            return self.open_origin(&root, Some(Library { name, owner })).map(Some);
        }
        let root = self.directories.find_root(folder).filter(|root| self.is_other_project(root));
        root.map(|root| self.open_origin(root, None)).transpose()
    }

    /// Opens the library that a plan from `origin` means by this name.
    pub(super) fn library(&self, origin: Option<&Arc<Self>>, name: &str) -> Result<Arc<Self>, FileError> {
        let mut known = origin.into_iter().flat_map(libraries_of).chain(self.libraries());
        let (name, root, owner) =
            known.find(|(known, ..)| **known == *name).ok_or_else(|| FileError::UnknownLibrary(name.into()))?;
        if std::fs::read_dir(&root).map_or(true, |mut entries| entries.next().is_none()) {
            return Err(FileError::EmptyLibrary { name: name.to_string(), path: self.display_path(&root) });
        }
        self.open_origin(&root, Some(Library { name, owner }))
    }

    /// Returns the project's libraries, followed by the user's.
    pub(super) fn libraries(&self) -> impl Iterator<Item = (Text, PathBuf, LibraryOwner)> {
        let configs = [(&self.project_config, LibraryOwner::Project), (&self.user_config, LibraryOwner::User)];
        configs.into_iter().flat_map(|(config, owner)| {
            config.libraries.iter().map(move |(name, root)| (name.clone(), root.clone(), owner.clone()))
        })
    }

    /// Returns the innermost library that contains a folder. A project around the folder may be the one that names it.
    fn library_around(&self, folder: &Path) -> Option<(Text, PathBuf, LibraryOwner)> {
        let mut found: Vec<_> = self.libraries().collect();
        let configured = folder.ancestors().filter(|root| root.join("planc.toml").is_file());
        let is_reachable = |root: &Path| {
            folder
                .ancestors()
                .take_while(|between| between.starts_with(root))
                .all(|it| self.directories.may_be_project(it))
        };
        let around: Vec<_> = configured.filter(|root| self.is_other_project(root) && is_reachable(root)).collect();
        for root in around.into_iter().rev() {
            let library = found.iter().find(|(_, known, _)| known == root);
            let library = library.map(|(name, _, owner)| Library { name: name.clone(), owner: owner.clone() });
            found.extend(self.open_origin(root, library).iter().flat_map(libraries_of));
        }
        let opened = self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        found.extend(opened.values().flat_map(libraries_of));
        found.retain(|(_, root, _)| folder.starts_with(root));
        found.into_iter().min_by_key(|(_, root, _)| std::cmp::Reverse(root.components().count()))
    }

    fn is_other_project(&self, root: &Path) -> bool {
        self.trust_mode != TrustMode::Ignored
            && root != self.root
            && self.root.canonicalize().is_ok_and(|own| own != root)
    }

    fn open_origin(&self, root: &Path, library: Option<Library>) -> Result<Arc<Self>, FileError> {
        let mut opened = self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (root.to_owned(), library.is_some());
        if let Some(origin) = opened.get(&key) {
            return Ok(origin.clone());
        }
        // A library is trusted as a whole before a run starts, so all of its definitions apply.
        let trust_mode = if library.is_some() { TrustMode::Trusted } else { self.trust_mode };
        let directories = Directories { directory: root.into(), ..self.directories.clone() };
        let bare = Self { root: root.into(), library, ..Self::unconfigured(directories, trust_mode) };
        let origin = bare.configured().map_err(|invalid| FileError::InvalidConfiguration {
            path: self.display_path(&root.join("planc.toml")),
            message: invalid.findings.first().map(|finding| finding.message.to_string()).unwrap_or_default(),
        })?;
        Ok(opened.entry(key).or_insert(Arc::new(origin)).clone())
    }
}

/// Returns the libraries that an origin names. Trust in a library covers only those inside its own folder.
fn libraries_of(origin: &Arc<Project>) -> impl Iterator<Item = (Text, PathBuf, LibraryOwner)> {
    let named = origin.project_config.libraries.iter();
    named
        .filter(|(_, root)| origin.library.is_none() || root.starts_with(&origin.root))
        .map(|(name, root)| (name.clone(), root.clone(), LibraryOwner::Origin(origin.clone())))
}
