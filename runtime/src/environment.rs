//! Digests what a request depends on besides its own text: skills, pipes, quoted files and the configuration.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_vm::{Action, Call, CommandLine, Machine, Outcome, Request, StepId, Text};

use crate::config::{Pipe, Project, Skill, Skills};
use crate::journal::Inputs;
use crate::plan::CompiledPlan;
use crate::plan_dirs::PlanDirs;
use crate::workspace::{ContextReader, context_paths, read_bytes};

/// The maximum number of files and folders that the digest of a skill covers.
const MAX_SKILL_FILES: usize = 1000;

/// The names that the digest of a skill skips. Of `SKILL.md`, only the body reaches an agent.
const NOT_SKILL_FILES: [&str; 3] = ["SKILL.md", "__pycache__", "node_modules"];

/// The files and settings of a project that reach its agents and commands.
#[derive(Debug)]
pub(crate) struct Environment {
    /// The directory in which agents and commands work.
    pub directory: PathBuf,
    /// The digest of each skill.
    skills: Skills<Text>,
    /// Each pipe, with the digest of its definition.
    pipes: Vec<(Pipe, Text)>,
    model: Option<Text>,
    test_command: Option<Text>,
    save_dir: Option<PathBuf>,
    plan_dirs: PlanDirs,
}

#[derive(Default)]
struct Digest(blake3::Hasher);

impl Digest {
    fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes()).update(part);
        self
    }

    fn text(&mut self, text: Option<&str>) -> &mut Self {
        self.add(text.unwrap_or_default())
    }

    fn finish(&self) -> Text {
        self.0.finalize().to_hex()[..16].into()
    }
}

impl Environment {
    /// Reads what a plan needs from a project. Whatever cannot be read is left out, because the preflight reports it.
    pub fn read(project: &Project, plan: &CompiledPlan, directory: &Path) -> Self {
        let skills = project.skills(plan.program(), &plan.compilation().sources).unwrap_or_default();
        let pipes = project.pipes().unwrap_or_default().into_iter();
        let own = &project.directories().directory;
        Self {
            directory: directory.into(),
            skills: skills.map(skill_digest),
            pipes: pipes.map(|pipe| (pipe.clone(), pipe_digest(&pipe))).collect(),
            model: project.model(),
            test_command: project.test_command(),
            save_dir: project.save_dir(),
            plan_dirs: PlanDirs::new(plan.program(), own, project.directories().project_root(own)),
        }
    }

    /// Returns the inputs of a request that is about to be executed, if its kind has any.
    pub async fn inputs(self: &Arc<Self>, request: &Arc<Request>) -> Option<Box<Inputs>> {
        let digest = self.digest(request)?;
        let mut files = Vec::new();
        if !quoted_paths(request).is_empty() {
            let (environment, request) = (self.clone(), request.clone());
            let read = move || {
                let reader = ContextReader::under(&environment.directory);
                quoted_paths(&request).iter().map(|path| file_digest(reader.read(path).as_deref())).collect()
            };
            files = tokio::task::spawn_blocking(read).await.unwrap_or_default();
        }
        Some(Box::new(Inputs { digest, files }))
    }

    /// Returns the digest of a request's inputs other than quoted files, if its kind has any.
    pub fn digest(&self, request: &Request) -> Option<Text> {
        let mut digest = Digest::default();
        match &request.action {
            Action::Call(call) => self.add_call(&mut digest, request.step, call),
            Action::Command(command) if command.line == CommandLine::Tests => digest.text(self.test_command.as_deref()),
            Action::Facts { names, .. } if names.iter().any(|name| &**name == "TEST_COMMAND") => {
                digest.text(self.test_command.as_deref())
            }
            Action::Save { folder, .. } => {
                digest.add(self.save_dir.as_deref().unwrap_or(Path::new(&**folder)).as_os_str().as_encoded_bytes())
            }
            _ => return None,
        };
        Some(digest.finish())
    }

    /// Returns the digest of the locations of the plans' folders that a request or its outcome names, if there are any.
    pub fn folders_digest(&self, request: &Request, outcome: &Outcome) -> Option<Text> {
        let named = self.plan_dirs.named_by(request, outcome, self.test_command.as_deref())?;
        Some(Digest::default().add(named).finish())
    }

    fn add_call<'a>(&self, digest: &'a mut Digest, step: StepId, call: &Call) -> &'a mut Digest {
        let (settings, agent) = (&call.settings, &call.settings.agent);
        digest.add(agent.tools.names().collect::<Vec<_>>().join(",")).add([u8::from(settings.subagents)]);
        digest.text(self.model.as_deref().filter(|_| call.model.is_none() && agent.model.is_none()));
        digest.add(call.verbatim_blocks.iter().flat_map(|offset| (*offset as u64).to_le_bytes()).collect::<Vec<_>>());
        for name in &settings.skills {
            digest.text(self.skills.get(step, name).map(|skill| &**skill));
        }
        // A pattern can be tested here only for as long as nothing has been added to the plan's own text.
        let mut text = planc_vm::reply::plan_text(call).filter(|_| settings.skills.is_empty() && !quotes_files(call));
        let first = call.session.as_ref().is_none_or(|session| session.history.is_none());
        for (pipe, definition) in &self.pipes {
            if text.map_or_else(|| pipe.applies_to(&agent.name), |text| pipe.matches(&agent.name, text, first)) {
                digest.add(&**definition);
                text = None;
            }
        }
        digest
    }
}

/// Covers the skill's text and the files beside it, apart from hidden ones and those that running its scripts creates.
fn skill_digest(skill: &Skill) -> Text {
    let mut digest = Digest::default();
    digest.add(&*skill.body);
    let mut paths = vec![skill.folder.clone()];
    for _ in 0..MAX_SKILL_FILES {
        let Some(path) = paths.pop() else { break };
        if let Ok(entries) = fs::read_dir(&path) {
            let is_source = |name: &str| !name.starts_with('.') && !NOT_SKILL_FILES.contains(&name);
            let entries = entries.flatten().filter(|entry| is_source(&entry.file_name().to_string_lossy()));
            paths.extend(entries.map(|entry| entry.path()).collect::<BTreeSet<_>>());
        } else if path.is_file() {
            let name = path.strip_prefix(&skill.folder).unwrap_or(&path);
            digest.add(name.as_os_str().as_encoded_bytes()).add(read_bytes(&path).unwrap_or_default());
        }
    }
    digest.finish()
}

/// Covers the pipe's settings and its script, which is its program or else the first argument of that program.
fn pipe_digest(pipe: &Pipe) -> Text {
    let words = shlex::Shlex::new(&pipe.command).take(2);
    let script = words.map(|word| pipe.directory.join(word)).find(|path| path.is_file());
    Digest::default()
        .add(&*pipe.command)
        .text(pipe.pattern.as_ref().map(regex::Regex::as_str))
        .add([u8::from(pipe.first_only)])
        .add(script.and_then(|script| read_bytes(&script)).unwrap_or_default())
        .finish()
}

fn quotes_files(call: &Call) -> bool {
    call.settings.expands_context && !context_paths(&call.prompt).is_empty()
}

fn quoted_paths(request: &Request) -> Vec<&str> {
    match &request.action {
        Action::Call(call) if call.settings.expands_context => context_paths(&call.prompt),
        _ => Vec::new(),
    }
}

/// The digest of a file that cannot be quoted is empty.
fn file_digest(content: Option<&[u8]>) -> Text {
    content.map(|content| Digest::default().add(content).finish()).unwrap_or_default()
}

/// Returns the digest of the items that an open request belongs to, if its outcome holds for those items alone. That is
/// so for an answer, and for work in a worktree, since neither need mention its item.
pub(crate) fn item_digest(machine: &Machine, request: &Request) -> Option<Text> {
    let is_bound = matches!(request.action, Action::Ask(_)) || request.tree.is_some() && request.can_write();
    let mut items = is_bound.then(|| machine.items(&request.address))?.peekable();
    items.peek()?;
    let mut digest = Digest::default();
    for item in items {
        digest.add(item.json().as_bytes());
    }
    Some(digest.finish())
}

/// Tells whether the files that a prompt quotes are as they were for an earlier call. It reads each file once.
#[derive(Clone, Debug)]
pub(crate) struct ContextFiles {
    reader: ContextReader,
    current: HashMap<String, Text>,
    /// The digests that each file had between the run's own changes to it, by its absolute path.
    earlier: HashMap<PathBuf, HashSet<Text>>,
}

impl ContextFiles {
    pub fn under(directory: &Path) -> Self {
        Self { reader: ContextReader::under(directory), current: HashMap::new(), earlier: HashMap::new() }
    }

    /// Accepts a content of a file from which only the run's own changes lead to the current one.
    pub fn add_version(&mut self, path: PathBuf, content: Option<&[u8]>) {
        self.earlier.entry(path).or_default().insert(file_digest(content));
    }

    /// Returns whether each file that the request quotes still has its `recorded` digest, apart from the run's own
    /// changes.
    pub fn are_unchanged(&mut self, request: &Request, recorded: &[Text]) -> bool {
        let paths = quoted_paths(request);
        paths.len() == recorded.len()
            && paths.into_iter().zip(recorded).all(|(path, recorded)| {
                let read = || file_digest(self.reader.read(path).as_deref());
                self.current.entry(path.into()).or_insert_with(read) == recorded
                    || self.earlier.get(&self.reader.locate(path)).is_some_and(|earlier| earlier.contains(recorded))
            })
    }
}
