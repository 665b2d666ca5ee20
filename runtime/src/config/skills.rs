//! Finds skills, which are texts that are prepended to a prompt.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use planc_compiler::Sources;
use planc_vm::{Instruction, Program, StepId, Text};

use crate::config::error::FileError;
use crate::config::markdown::Markdown;
use crate::config::{Project, files};

const PROJECT_DIRS: [&str; 3] = [".planc/skills", ".oceancode/skills", ".claude/skills"];
const USER_DIRS: [&str; 3] = ["planc/skills", ".oceancode/skills", ".claude/skills"];

#[derive(Clone, Debug)]
pub struct Skill {
    /// The text of `SKILL.md` after its front matter.
    pub body: Text,
    /// The absolute path of the folder that holds `SKILL.md` and the files that it refers to, without symlinks.
    pub folder: PathBuf,
}

/// The skills that the calls of a program name and that exist. Plans from different libraries may mean different
/// skills by one name, so a skill is found by the step that names it.
#[derive(Clone, Debug)]
pub struct Skills<T = Skill> {
    skills: Vec<T>,
    indexes: BTreeMap<(StepId, Text), usize>,
}

impl<T> Default for Skills<T> {
    fn default() -> Self {
        Self { skills: Vec::new(), indexes: BTreeMap::new() }
    }
}

impl<T> Skills<T> {
    pub fn get(&self, step: StepId, name: &Text) -> Option<&T> {
        self.indexes.get(&(step, name.clone())).map(|&index| &self.skills[index])
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Skills<U> {
        Skills { skills: self.skills.iter().map(convert).collect(), indexes: self.indexes.clone() }
    }
}

impl Project {
    /// Reads the skills of a program that was compiled from `sources`.
    pub fn skills(&self, program: &Program, sources: &Sources) -> Result<Skills, FileError> {
        let mut found = Skills::default();
        let mut by_plan = BTreeMap::new();
        for (instruction, origin) in program.code.iter().zip(&program.origins) {
            let Instruction::Call(site) = instruction else { continue };
            for name in &site.settings.skills {
                let from = sources.at(program.steps[origin.step.index()].span.start).map_or("", |(_, plan)| &plan.path);
                if let Entry::Vacant(entry) = by_plan.entry((from, name)) {
                    let skill = self.skill(from, name)?;
                    entry.insert(skill.as_ref().map(|_| found.skills.len()));
                    found.skills.extend(skill);
                }
                found.indexes.extend(by_plan[&(from, name)].map(|index| ((origin.step, name.clone()), index)));
            }
        }
        Ok(found)
    }

    /// Reads the skill that the plan at `from` means by a name, or returns `None` if there is no such skill.
    fn skill(&self, from: &str, name: &str) -> Result<Option<Skill>, FileError> {
        let own = self.origin(from)?.and_then(|origin| origin.own_skill_file(name));
        let Some(path) = own.or_else(|| self.skill_file(name)) else { return Ok(None) };
        let shown = self.display_path(&path);
        let body = Markdown::new(&files::source(&path, &shown)?.text).split().1.into();
        let folder = path.with_file_name("").canonicalize().map_err(|error| FileError::io(&shown, error))?;
        Ok(Some(Skill { body, folder }))
    }

    pub(super) fn skill_file(&self, name: &str) -> Option<PathBuf> {
        self.own_skill_file(name).or_else(|| find(self.directories.user_folders(&USER_DIRS), name))
    }

    pub(super) fn own_skill_file(&self, name: &str) -> Option<PathBuf> {
        find(self.definition_folders(&PROJECT_DIRS, &["skills"]), name)
    }
}

fn find(folders: Vec<PathBuf>, name: &str) -> Option<PathBuf> {
    let mut paths = folders.into_iter().map(|folder| folder.join(name).join("SKILL.md"));
    files::is_plain_file_name(name).then(|| paths.find(|path| files::is_markdown(path)))?
}
