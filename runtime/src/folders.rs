//! Translates between the names of `RUN_DIR` and `PLAN_DIR`, which the machine and the journal hold, and their paths,
//! which agents, commands and people get.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use planc_vm::{Action, Call, CommandLine, Effect, Folder, Outcome, Program, Request, Text, Turn};

use crate::journal::{Finish, Header};
use crate::rewrite::Rewrite;
use crate::store::Run;

/// The folders of one run.
#[derive(Debug)]
pub(crate) struct Folders {
    pub run_dir: PathBuf,
    /// The `RUN_DIR` of the run that this one was forked from.
    pub parents_run_dir: Option<PathBuf>,
    /// The directory in which the user started the run.
    pub directory: PathBuf,
    /// Each name with its path.
    paths: Vec<(Text, String)>,
    /// The paths that are replaced with a name in outcomes, longest first.
    names: Vec<(String, Text)>,
    /// Whether any value of the run can hold a name. In most runs none does, and notices need not be searched.
    in_use: AtomicBool,
}

impl Folders {
    pub fn new(program: &Program, run: &Run, header: &Header, directory: &Path) -> Self {
        let parents_run_dir = header.parent.as_ref().map(|parent| Run::of_journal(parent.journal.clone()).run_dir());
        let in_use = program.folders.iter().any(|folder| folder.is_used)
            || Folder::may_be_in(&header.input)
            || Folder::may_be_in(&header.args.json());
        let (run_dir, directory, in_use) = (run.run_dir(), directory.to_owned(), in_use.into());
        let mut this = Self { run_dir, parents_run_dir, directory, paths: Vec::new(), names: Vec::new(), in_use };
        for folder in &program.folders {
            this.add(folder);
        }
        this.names.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        this
    }

    fn add(&mut self, folder: &Folder) {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let path = self.path_of(folder);
        let aliases = match folder.plan_file {
            None => [Some(&path), self.parents_run_dir.as_ref()],
            // Above the working directory, most paths that start with the folder have nothing to do with the plan.
            Some(_) => [Some(&path).filter(|path| folder.is_used && !self.is_above_directory(path)), None],
        };
        self.names.extend(aliases.into_iter().flatten().map(|alias| (text(alias), folder.name.clone())));
        self.paths.push((folder.name.clone(), text(&path)));
    }

    fn is_above_directory(&self, path: &Path) -> bool {
        let directory = self.directory.canonicalize().unwrap_or_else(|_| self.directory.clone());
        path.parent().is_none() || directory.parent().is_some_and(|parent| parent.starts_with(path))
    }

    pub fn path_of(&self, folder: &Folder) -> PathBuf {
        folder.plan_file.as_ref().map_or_else(|| self.run_dir.clone(), |file| self.plan_dir(file))
    }

    /// Returns the folder of a plan's file. For a plan that has no file, it is the run's working directory.
    pub fn plan_dir(&self, file: &str) -> PathBuf {
        plan_dir(&self.directory, file)
    }

    /// Replaces each name with its path.
    pub fn expand(&self, data: &mut (impl Rewrite + ?Sized)) {
        if !self.paths.is_empty() {
            expand(data, &self.paths);
        }
    }

    fn is_in_use(&self) -> bool {
        self.in_use.load(Ordering::Relaxed) && !self.paths.is_empty()
    }

    /// Replaces each path with its name, and escapes whatever already looks like a name.
    pub fn contract(&self, data: &mut impl Rewrite) {
        if !self.paths.is_empty() {
            data.rewrite(&|text| {
                self.names.iter().fold(Folder::escape(text), |text, (path, name)| replace_path(text, path, name))
            });
        }
    }

    /// Must see every outcome before the machine does.
    pub fn observe(&self, outcome: &mut Outcome) {
        if !self.paths.is_empty() && !self.is_in_use() {
            outcome.rewrite(&|text| {
                self.in_use.fetch_or(Folder::may_be_in(text), Ordering::Relaxed);
                text.into()
            });
        }
    }

    /// Carries over what [`Self::observe`] has found in the same run.
    pub fn continuing(self, earlier: &Self) -> Self {
        Self { in_use: earlier.in_use.load(Ordering::Relaxed).into(), ..self }
    }

    /// Expands what an effect shows to people and scripts. A request keeps its names, since its digest covers them.
    pub fn expand_effect(&self, mut effect: Effect) -> Effect {
        match &mut effect {
            Effect::Notice(notice) if self.is_in_use() => self.expand(&mut notice.value),
            Effect::Request(_) | Effect::Notice(_) => {}
            Effect::End(end) => {
                self.expand(&mut end.output);
                if let Some(cause) = &mut end.cause {
                    self.expand(&mut cause.message);
                }
            }
        }
        effect
    }

    /// Returns a finished request as observers see it. A question that stays open is about to be shown to a person.
    pub fn as_shown<'r>(&self, request: &'r Arc<Request>, finish: &Finish) -> Cow<'r, Arc<Request>> {
        if finish.outcome == Outcome::Deferred { self.expand_request(request) } else { Cow::Borrowed(request) }
    }

    /// Returns the request as it is executed.
    pub fn expand_request<'r>(&self, request: &'r Arc<Request>) -> Cow<'r, Arc<Request>> {
        if self.paths.is_empty() { Cow::Borrowed(request) } else { Cow::Owned(expanded(request, &self.paths).into()) }
    }
}

/// Returns the folder of a plan's file, whose path is absolute or relative to `directory`.
pub(crate) fn plan_dir(directory: &Path, file: &str) -> PathBuf {
    let file = directory.join(file);
    let folder = file.parent().unwrap_or(directory);
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// Replaces each of these names with its path.
pub(crate) fn expand(data: &mut (impl Rewrite + ?Sized), paths: &[(Text, String)]) {
    data.rewrite(&|text| Folder::expand(text, paths));
}

/// Returns a request in which each of these names is replaced with its path.
pub(crate) fn expanded(request: &Request, paths: &[(Text, String)]) -> Request {
    let mut request = request.clone();
    match &mut request.action {
        Action::Call(call) => expand_call(call, paths),
        Action::Command(command) => {
            if let CommandLine::Argv(words) = &mut command.line {
                expand(&mut words[..], paths);
            }
            expand(&mut command.stdin, paths);
            command.env.iter_mut().for_each(|(_, value)| expand(value, paths));
        }
        Action::Ask(question) => {
            expand(&mut question.prompt, paths);
            question.choices.iter_mut().for_each(|choice| expand(&mut choice.detail, paths));
        }
        Action::Save { text, .. } => expand(text, paths),
        Action::Write(write) => {
            expand(&mut write.path, paths);
            expand(Arc::make_mut(&mut write.literal_parts), paths);
            expand(&mut write.text, paths);
        }
        _ => {}
    }
    request
}

fn expand_call(call: &mut Call, paths: &[(Text, String)]) {
    let (mut prompt, mut copied) = (String::new(), 0);
    for offset in &mut call.verbatim_blocks {
        prompt += &Folder::expand(&call.prompt[copied..*offset], paths);
        copied = std::mem::replace(offset, prompt.len());
    }
    call.prompt = (prompt + &Folder::expand(&call.prompt[copied..], paths)).into();
    call.todo.iter_mut().for_each(|(_, row)| expand(row, paths));
    match &mut call.turn {
        Turn::Forward(text) => expand(text, paths),
        Turn::Repair(violations) => expand(&mut violations[..], paths),
        Turn::Prompt | Turn::Remind => {}
    }
}

/// Replaces a path wherever it is not a part of the name of another file.
fn replace_path<'t>(text: Cow<'t, str>, path: &str, name: &str) -> Cow<'t, str> {
    if !text.contains(path) {
        return text;
    }
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(path) {
        let (before, after) = (&text[..start], &text[start + path.len()..]);
        // The path of a run is too particular to be the end of another, and may follow an option or a `\n`.
        let continues_another = name != Folder::RUN_DIR && before.ends_with(|c| is_in_name(c) || c == '.');
        if !continues_another && !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name) {
            replaced.extend([&text[copied..start], name]);
            copied = start + path.len();
        }
    }
    (replaced + &text[copied..]).into()
}
