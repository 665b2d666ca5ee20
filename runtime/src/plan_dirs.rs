//! Tells a fork whether the name of a `PLAN_DIR` in a request or its outcome stands for the same folder as before.

use std::path::{Path, PathBuf};

use planc_vm::{Action, Command, CommandLine, Outcome, Program, Request, Text};

use crate::folders::{expand, expanded, plan_dir};

/// The environment variable in which a command gets the folder of its plan.
pub(crate) const VARIABLE: &str = "PLANC_PLAN_DIR";

/// The locations of the folders of a run's plans. A location in the project is relative to its root, so it stays the
/// same when the project moves.
#[derive(Debug)]
pub(crate) struct PlanDirs {
    /// The directory in which the user started the run.
    directory: PathBuf,
    root: PathBuf,
    /// The name of each folder that a plan uses, with its location.
    locations: Vec<(Text, String)>,
}

impl PlanDirs {
    pub fn new(program: &Program, directory: &Path, root: &Path) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.into());
        let this = Self { directory: directory.into(), root, locations: Vec::new() };
        let used = program.folders.iter().filter(|folder| folder.is_used);
        let locations = used.filter_map(|folder| Some((folder.name.clone(), this.locate(folder.plan_file.as_ref()?))));
        Self { locations: locations.collect(), ..this }
    }

    fn locate(&self, plan_file: &str) -> String {
        let folder = plan_dir(&self.directory, plan_file);
        Path::new(".").join(folder.strip_prefix(&self.root).unwrap_or(&folder)).to_string_lossy().into_owned()
    }

    /// Returns a text that changes with the location of each folder that the request or its outcome names. It is
    /// `None` if they name none.
    pub fn named_by(&self, request: &Request, outcome: &Outcome, test_command: Option<&str>) -> Option<String> {
        let in_variable = match &request.action {
            Action::Command(command) if mentions_variable(command, test_command) => {
                command.settings.plan_file.as_ref().map(|file| self.locate(file))
            }
            _ => None,
        };
        if self.locations.is_empty() {
            return in_variable;
        }
        let (digest, mut located) = (expanded(request, &self.locations).digest(), outcome.clone());
        expand(&mut located, &self.locations);
        let in_request = (digest != request.digest()).then(|| digest.to_string());
        let in_outcome = (located != *outcome).then(|| serde_json::to_string(&located).unwrap_or_default());
        [in_variable, in_request, in_outcome].into_iter().flatten().reduce(|all, part| all + "\0" + &part)
    }
}

fn mentions_variable(command: &Command, test_command: Option<&str>) -> bool {
    let line = match &command.line {
        CommandLine::Shell(line) => vec![&**line],
        CommandLine::Tests => Vec::from_iter(test_command),
        CommandLine::Argv(words) => words.iter().map(|word| &**word).collect(),
    };
    let others = command.stdin.iter().chain(command.env.iter().map(|(_, value)| value));
    line.into_iter().chain(others.map(|text| &**text)).any(|text| text.contains(VARIABLE))
}
