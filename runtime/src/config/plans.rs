//! Finds plans by name among the built-in plans, the project's, the user's and those of libraries.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use planc_compiler::{Source, looks_like_plan};
use planc_grammar::Format;
use planc_vm::Text;

use crate::config::error::FileError;
use crate::config::{Project, files, library_target};

const PROJECT_DIRS: [&str; 2] = [".planc/plans", ".oceancode/workflows"];
/// A library may also keep its plans in plain view.
const LIBRARY_DIRS: [&str; 2] = ["plans", ""];
const USER_DIRS: [&str; 3] = ["planc/plans", "oceancode/workflows", "hotl/workflows"];

/// The prefix of the source path of a built-in plan.
pub const BUILT_IN: &str = Source::BUILT_IN;

/// The files that names refer to. The folders are listed once, however many plans use others.
#[derive(Default)]
pub(super) struct PlanIndex {
    named: OnceLock<BTreeMap<Text, PathBuf>>,
    own: OnceLock<BTreeMap<Text, Vec<PathBuf>>>,
}

pub struct PlanFolder {
    pub path: PathBuf,
    /// Whether the directory belongs to the project rather than the user.
    pub in_project: bool,
    /// The plan files, sorted by name.
    pub files: Vec<PlanFile>,
}

pub struct LibraryFolder {
    pub name: Text,
    pub path: PathBuf,
}

pub struct PlanFile {
    /// The file's name without its extension.
    pub name: Text,
    pub path: PathBuf,
    /// Why the name resolves to another plan, if it does.
    pub skipped: Option<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Skipped {
    BuiltIn,
    /// An earlier file has the same name. This is its path, formatted for messages.
    Shadowed(String),
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => out.write_str("a built-in plan has the same name"),
            Self::Shadowed(path) => write!(out, "{path} has the same name and takes precedence"),
        }
    }
}

/// Returns whether a `PLAN` argument or a `use` is a name rather than a path.
pub fn is_plan_name(target: &str) -> bool {
    !target.contains(std::path::is_separator) && Format::from_extension(target).is_none()
}

/// Returns whether a `PLAN` argument or a `use` is a name, or the names of a library and of its plan.
pub fn is_named_plan(target: &str) -> bool {
    is_plan_name(target) || library_target(target).is_some()
}

/// Returns whether the name is a valid file name on every platform, which is required of new plans.
pub fn is_portable_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
    name.bytes().all(is_plain) && name.starts_with(char::is_alphanumeric)
}

pub fn built_in_plan(name: &str) -> Option<Source> {
    let plan = planc_stdlib::find(if name == "deep-research" { "research" } else { name })?;
    Some(Source::new(format!("{BUILT_IN}{}.toml", plan.name), plan.text))
}

impl Project {
    /// Returns the plan directories in lookup order. Built-in plans come before all of them. The directories need not
    /// exist.
    pub fn plan_folders(&self) -> Vec<PlanFolder> {
        let project = PROJECT_DIRS.map(|folder| (self.root.join(folder), true));
        let user = self.directories.user_folders(&USER_DIRS).into_iter().map(|folder| (folder, false));
        let mut taken = BTreeMap::new();
        let mut file = |path: PathBuf| {
            let name = plan_name(&path)?;
            let first = taken.entry(name.clone()).or_insert_with(|| path.clone());
            let shadowed = (*first != path).then(|| Skipped::Shadowed(self.display_path(first)));
            Some(PlanFile { skipped: built_in_plan(&name).map(|_| Skipped::BuiltIn).or(shadowed), name, path })
        };
        let folder = |(path, in_project): (PathBuf, bool)| PlanFolder {
            files: files::entries(&path).into_iter().filter_map(&mut file).collect(),
            path,
            in_project,
        };
        project.into_iter().chain(user).map(folder).collect()
    }

    /// Returns the directory for the project's new plans. Symlinks are refused, because in a cloned repository they
    /// could point anywhere.
    pub fn project_plan_folder(&self) -> Result<PathBuf, FileError> {
        let folder = self.root.join(PROJECT_DIRS[0]);
        match folder.ancestors().take_while(|part| *part != self.root).find(|part| part.is_symlink()) {
            Some(link) => Err(FileError::Symlink(self.display_path(link))),
            None => Ok(folder),
        }
    }

    /// Returns the folder of each library, with its plans or the reason why they cannot be listed. The name of each
    /// plan begins with that of the library.
    pub fn library_plans(&self) -> Vec<(LibraryFolder, Result<Vec<PlanFile>, FileError>)> {
        let mut libraries = BTreeMap::new();
        for (name, path, _) in self.libraries() {
            libraries.entry(name).or_insert(path);
        }
        let list = |library: &Text| {
            let opened = self.library(None, library)?;
            // The top of a library also holds files such as `planc.toml` and `package.json`.
            let is_plan = |path: &Path| {
                path.parent() != Some(&opened.root)
                    || files::source(path, &path.to_string_lossy()).is_ok_and(|source| looks_like_plan(&source))
            };
            let file = |(name, paths): (&Text, &Vec<PathBuf>)| {
                let path = paths.iter().find(|path| is_plan(path))?.clone();
                Some(PlanFile { name: format!("{library}/{name}").into(), path, skipped: None })
            };
            Ok(opened.own_plans().iter().filter_map(file).collect())
        };
        libraries.into_iter().map(|(name, path)| (LibraryFolder { name: name.clone(), path }, list(&name))).collect()
    }

    /// Returns the file that the plan at `from` means by a name, or `None` if it means a built-in plan or nothing.
    pub(super) fn named_plan_file(&self, from: &str, target: &str) -> Result<Option<PathBuf>, FileError> {
        let origin = self.origin(from)?;
        if let Some((library, name)) = library_target(target) {
            let library = self.library(origin.as_ref(), library)?;
            return Ok(library.own_plans().get(name).and_then(|paths| paths.first().cloned()));
        }
        let is_built_in = built_in_plan(target).is_some();
        // A library's plan may have the name of a built-in plan, and may itself use that built-in plan.
        let this_file = self.directories.directory.join(from).canonicalize().ok();
        let is_candidate = |path: &&PathBuf| !is_built_in || path.canonicalize().ok() != this_file;
        let origin = origin.filter(|origin| origin.library.is_some() || !is_built_in);
        let own = origin.and_then(|origin| origin.own_plans().get(target)?.iter().find(is_candidate).cloned());
        if own.is_some() || is_built_in {
            return Ok(own);
        }
        let listed = || self.named_plans().map(|file| (file.name, file.path)).collect();
        Ok(self.plan_files.named.get_or_init(listed).get(target).cloned())
    }

    /// Returns the plans of a library or of another project. The files of each name are in lookup order.
    fn own_plans(&self) -> &BTreeMap<Text, Vec<PathBuf>> {
        self.plan_files.own.get_or_init(|| {
            let mut plans = BTreeMap::<_, Vec<_>>::new();
            let folders = self.definition_folders(&PROJECT_DIRS, &LIBRARY_DIRS);
            for path in folders.iter().flat_map(|folder| files::entries(folder)) {
                if let Some(name) = plan_name(&path) {
                    plans.entry(name).or_default().push(path);
                }
            }
            plans
        })
    }

    /// Returns the plan files that are not shadowed.
    pub(super) fn named_plans(&self) -> impl Iterator<Item = PlanFile> {
        self.plan_folders().into_iter().flat_map(|folder| folder.files).filter(|file| file.skipped.is_none())
    }
}

fn plan_name(path: &Path) -> Option<Text> {
    Format::from_extension(path.to_str()?)?;
    let stem = path.file_stem()?.to_str()?;
    (!stem.starts_with('.') && !stem.to_lowercase().ends_with(".test") && path.is_file()).then(|| stem.into())
}
