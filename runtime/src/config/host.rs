//! Implements the compiler's [`Host`] for a project.

use std::path::{Component, Path, PathBuf};
use std::sync::PoisonError;

use planc_backends::BackendKind;
use planc_compiler::{Host, HostError, Source};
use planc_grammar::Format;
use planc_vm::{Agent, Text};

use crate::config::error::FileError;
use crate::config::plans::BUILT_IN;
use crate::config::{Project, built_in_plan, files, is_named_plan};

/// The hidden directories from which prompts may be read. Other hidden files, such as `.env` and `.git/config`, often
/// contain credentials.
const PROMPT_FOLDERS: [&str; 6] = [".planc", ".oceancode", ".claude", ".agents", ".github", ".prompts"];

impl Host for Project {
    fn plan(&self, from: &str, target: &str) -> Result<Source, HostError> {
        self.load_plan(from, target).map_err(HostError::other)
    }

    fn plan_names(&self) -> Vec<Text> {
        let built_in = planc_stdlib::PLANS.iter().map(|plan| plan.name).chain(["deep-research"]).map(Text::from);
        built_in
            .chain(
                self.named_plans()
                    .chain(self.library_plans().into_iter().flat_map(|(_, plans)| plans).flatten())
                    .map(|file| file.name),
            )
            .collect()
    }

    fn file(&self, from: &str, path: &str) -> Result<Source, HostError> {
        self.load_prompt(from, path).map_err(HostError::other)
    }

    fn agent(&self, name: &str) -> Result<Option<Agent>, HostError> {
        self.layered_agent(name, self).map_err(HostError::other)
    }

    fn own_agent(&self, from: &str, name: &str) -> Result<Option<Agent>, HostError> {
        self.origin_agent(from, name).map_err(HostError::other)
    }

    fn own_agent_names(&self, from: &str) -> Vec<Text> {
        self.origin(from).ok().flatten().map(|origin| origin.all_agent_names()).unwrap_or_default()
    }

    fn agent_names(&self) -> Vec<Text> {
        self.all_agent_names()
    }

    fn is_read_only_server(&self, name: &str) -> bool {
        self.mcp_server(name).is_some_and(|server| server.read_only)
    }

    fn has_skill(&self, name: &str) -> bool {
        self.skill_file(name).is_some()
    }

    fn has_own_skill(&self, from: &str, name: &str) -> bool {
        self.origin(from).is_ok_and(|origin| origin.is_some_and(|origin| origin.own_skill_file(name).is_some()))
    }

    fn loads_own_skills(&self, backend: &str) -> bool {
        let configured = self.backends().get(backend).and_then(|settings| settings.kind);
        configured.or(BackendKind::named(backend)) == Some(BackendKind::Octomind)
    }
}

impl Project {
    fn load_plan(&self, from: &str, target: &str) -> Result<Source, FileError> {
        if !is_named_plan(target) {
            Format::from_extension(target).ok_or(FileError::NotAPlanPath)?;
            return self.plan_at(from, &relative_to_source(from, target));
        }
        match self.named_plan_file(from, target)? {
            Some(path) => self.plan_at(from, &self.display_path(&path)),
            None => built_in_plan(target).ok_or_else(|| FileError::UnknownPlan(target.into())),
        }
    }

    fn load_prompt(&self, from: &str, path: &str) -> Result<Source, FileError> {
        let shown = relative_to_source(from, path);
        let unreadable = |error| FileError::io(&shown, error);
        let real = self.directories.directory.join(&shown).canonicalize().map_err(unreadable)?;
        let folder =
            self.directories.directory.join(relative_to_source(from, ".")).canonicalize().map_err(unreadable)?;
        let library = self.origin(from)?.filter(|origin| origin.library.is_some());
        let read_boundary = library.map_or_else(|| self.read_boundary(&folder), |library| library.root.clone());
        if !real.starts_with(&read_boundary) {
            return Err(FileError::OutsideProject(path.into()));
        }
        // Hidden directories on the path to the plan itself are allowed.
        let common = folder.components().zip(real.components()).take_while(|(one, two)| one == two).count();
        let is_hidden = |part: Component<'_>| {
            let name = part.as_os_str().to_string_lossy();
            name.starts_with('.') && !PROMPT_FOLDERS.contains(&&*name)
        };
        if real.components().skip(common).any(is_hidden) {
            return Err(FileError::Hidden(path.into()));
        }
        files::source(&real, &shown)
    }

    /// Loads a plan. A file always gets the same source path, however each `use` spells it.
    fn plan_at(&self, from: &str, path: &str) -> Result<Source, FileError> {
        let real = |path: &str| self.directories.directory.join(path).canonicalize();
        let target = real(path).map_err(|error| FileError::io(path, error))?;
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if !from.is_empty() && !from.starts_with(BUILT_IN) {
            shown.extend(real(from).map(|real| (real, from.into())));
        }
        // A folder of this name must not make a plan pass for a built-in one, whose scripts are not shown.
        let first_spelling = || if path.starts_with(BUILT_IN) { format!("./{path}").into() } else { path.into() };
        files::source(&target, shown.entry(target.clone()).or_insert_with(first_spelling))
    }

    /// Returns the directory that confines the file reads of a plan in `folder`.
    fn read_boundary(&self, folder: &Path) -> PathBuf {
        let user_dir = self.directories.user_file("planc");
        let known = [Some(&self.root).filter(|root| self.directories.may_be_project(root)), user_dir.as_ref()];
        let around = known
            .into_iter()
            .flatten()
            .filter_map(|known| known.canonicalize().ok())
            .find(|known| folder.starts_with(known));
        self.directories.find_root(folder).map(Path::to_owned).or(around).unwrap_or_else(|| folder.to_owned())
    }
}

/// Resolves `path` relative to the directory of the source at `from`.
fn relative_to_source(from: &str, path: &str) -> String {
    let joined = Path::new(from).parent().unwrap_or(Path::new("")).join(path);
    joined.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>().display().to_string()
}
