//! Digests what answers a call: the back end, its program, the model, the MCP servers, and the files from which the
//! program takes instructions and settings by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::adapters::{own_files, project_root};
use crate::{BackendKind, BackendSettings, Call, Registry, SetupError};

/// A file that is larger than this, such as a compiled program, is told apart by its size and its time.
const MAX_READ_BYTES: u64 = 1 << 20;

/// A variable whose name has one of these suffixes may choose a program's model, effort, server or instructions.
const VARIABLE_SUFFIXES: [&str; 13] = [
    "MODEL",
    "_BASE_URL",
    "_API_URL",
    "_EFFORT",
    "_EFFORT_LEVEL",
    "_THINKING_TOKENS",
    "_OUTPUT_TOKENS",
    "_USE_BEDROCK",
    "_USE_FOUNDRY",
    "_USE_VERTEX",
    "_USE_VERTEXAI",
    "_SYSTEM_MD",
    "_CONFIG_CONTENT",
];

/// The back end of one call. It is independent of the registry, so that another thread can read its files.
#[derive(Debug)]
pub struct CallBackend {
    kind: BackendKind,
    settings: BackendSettings,
    configuration: blake3::Hash,
    directory: PathBuf,
    run_directory: PathBuf,
}

/// A value that changes if the same call would go to another back end, model or configuration.
#[derive(Debug, PartialEq, Eq)]
pub struct Fingerprint {
    configuration: blake3::Hash,
    /// The name and the digest of each file. A file of the project has the same name in every worktree.
    files: BTreeSet<(PathBuf, String)>,
}

impl Registry {
    pub fn call_backend(&self, call: &Call) -> Result<CallBackend, SetupError> {
        let backend = self.backend_for(call.agent())?;
        let servers = Vec::from_iter(call.agent().mcp_servers().into_iter().map(|name| self.mcp_server(name)));
        let model = backend.model(call.model.as_deref())?;
        let parts = (&backend.name, &backend.settings, model, servers, variables(&backend.settings));
        Ok(CallBackend {
            kind: backend.kind,
            settings: backend.settings.clone(),
            configuration: blake3::hash(format!("{parts:?}").as_bytes()),
            directory: call.directory.clone(),
            run_directory: self.directory.clone(),
        })
    }
}

impl CallBackend {
    /// Reads the back end's files. `subfolders` hold the call's files, and may have instructions of their own.
    pub fn fingerprint(&self, subfolders: &BTreeSet<PathBuf>) -> Fingerprint {
        // A worktree lacks the files that git ignores, so those of the run's directory can apply too.
        let mut paths = own_files(self.kind, &self.settings, &[&self.directory, &self.run_directory], subfolders);
        paths.extend(self.command_files());
        let root = project_root(&self.directory);
        let real_root = root.canonicalize().unwrap_or_else(|_| root.into());
        let files = paths.iter().filter_map(|path| {
            let name = path.strip_prefix(root).or_else(|_| path.strip_prefix(&real_root)).unwrap_or(path);
            Some((name.into(), file_digest(path)?))
        });
        Fingerprint { configuration: self.configuration, files: files.collect() }
    }

    /// Returns the real path of each program and file that the back end's command line names. The targets of
    /// redirections are left out, because the command writes them.
    fn command_files(&self) -> Vec<PathBuf> {
        static REDIRECTION_OR_SEPARATOR: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#">+\s*[^\s;|&]*|[\s=;|&()<"'`]"#).ok());
        let settings = &self.settings;
        let line = settings.command.as_deref().unwrap_or(self.kind.name());
        let words = Vec::from_iter(shlex::Shlex::new(line).chain(settings.args.iter().cloned()));
        // A word may be `--option=FILE`, a script for `sh -c`, or a path with spaces.
        let unquoted = words.join(" ");
        let parts = REDIRECTION_OR_SEPARATOR.iter().flat_map(|pattern| pattern.split(&unquoted));
        let with_spaces = words.iter().map(String::as_str).filter(|word| word.contains(' '));
        let names = BTreeSet::from_iter(parts.chain(with_spaces).filter(|name| !name.is_empty()));

        let named = Vec::from_iter(names.into_iter().filter_map(|name| settings.expand(name)));
        let existing_in =
            |base: &PathBuf| Vec::from_iter(named.iter().filter_map(|path| base.join(path).canonicalize().ok()));
        let mut paths = Vec::from_iter(settings.directory.iter().chain([&self.directory]).flat_map(existing_in));
        // The command may change into a directory that it names.
        paths.extend(Vec::from_iter(paths.iter().filter(|path| path.is_dir()).flat_map(existing_in)));
        paths.extend(named.iter().filter_map(|name| settings.find_program(name.to_str()?)?.canonicalize().ok()));
        paths
    }
}

impl Fingerprint {
    /// Returns a file that has changed, appeared or disappeared between two fingerprints of one back end.
    pub fn changed_file<'a>(&'a self, other: &'a Self) -> Option<&'a Path> {
        self.files.symmetric_difference(&other.files).next().map(|(name, _)| name.as_path())
    }
}

/// Returns the variables that may choose a model, and those that the back end's command line names.
fn variables(settings: &BackendSettings) -> BTreeMap<String, String> {
    let after_dollars = settings.command.iter().chain(&settings.args).flat_map(|text| text.split('$').skip(1));
    let ends_name = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let named = Vec::from_iter(after_dollars.filter_map(|text| text.trim_start_matches('{').split(ends_name).next()));
    let is_relevant =
        |name: &str| named.contains(&name) || VARIABLE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| is_relevant(name)).collect()
}

/// Returns `None` if the path is not a file.
fn file_digest(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let content = (metadata.len() <= MAX_READ_BYTES).then(|| fs::read(path).ok()).flatten();
    Some(match content {
        Some(content) => blake3::hash(&content).to_string(),
        None => format!("{} {:?}", metadata.len(), metadata.modified().ok()),
    })
}
