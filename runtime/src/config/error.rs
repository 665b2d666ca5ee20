//! The errors of reading a project's files.

use std::io;

use planc_compiler::{Finding, Sources};

/// The findings of a configuration that has errors, with the sources that they point into.
#[derive(Clone, Debug)]
pub struct ConfigError {
    pub findings: Vec<Finding>,
    pub sources: Sources,
}

/// The reason why a plan, prompt, agent or skill file cannot be used. Paths are formatted for messages.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("there is no file `{0}`")]
    NotFound(String),
    #[error("there is no plan called `{0}`")]
    UnknownPlan(String),
    #[error("there is no library called `{0}`, and the path of a plan must end in `.toml`, `.yaml`, `.yml` or `.json`")]
    UnknownLibrary(String),
    #[error(
        "the folder `{path}` of the library `{name}` is missing or empty; \
         if it is a submodule, run `git submodule update --init`"
    )]
    EmptyLibrary { name: String, path: String },
    /// The configuration of a library or of another project has errors, of which this is the first.
    #[error("`{path}` has errors: {message}")]
    InvalidConfiguration { path: String, message: String },
    #[error("cannot read `{path}`: {source}")]
    Io { path: String, source: io::Error },
    #[error("cannot read `{path}`: {}", one_line(.finding))]
    Decode { path: String, finding: Box<Finding> },
    /// An agent file has an error. `location` is empty or ends in `: `.
    #[error("{location}{}", one_line(.finding))]
    InvalidAgent { location: String, finding: Box<Finding> },
    #[error("the path of a plan must end in `.toml`, `.yaml`, `.yml` or `.json`")]
    NotAPlanPath,
    #[error("`{0}` is outside the plan's project, so it cannot be a prompt")]
    OutsideProject(String),
    #[error("`{0}` is a hidden file, which may contain credentials, so it cannot be a prompt")]
    Hidden(String),
    #[error("{0} is a symlink, and planc does not write plans through symlinks")]
    Symlink(String),
}

impl FileError {
    pub(super) fn io(path: &str, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::NotFound => Self::NotFound(path.into()),
            _ => Self::Io { path: path.into(), source },
        }
    }
}

fn one_line(finding: &Finding) -> String {
    match &finding.help {
        Some(help) => format!("{}; {help}", finding.message),
        None => finding.message.to_string(),
    }
}
