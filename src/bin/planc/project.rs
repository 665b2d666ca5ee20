//! Opens the project that contains the working directory.

use planc_runtime::Store;
use planc_runtime::config::{ConfigError, Directories, Project, TrustMode, TrustRefusal};

use crate::exit::CliError;
use crate::load;

// These flags control how much of the project's configuration takes effect.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct ProjectFlags {
    /// Trust the project for this command only, as `planc trust` does for every later one
    #[arg(long, conflicts_with = "no_project")]
    pub trust: bool,
    /// Ignore the project's configuration, libraries, agents and skills
    #[arg(long)]
    pub no_project: bool,
}

impl ProjectFlags {
    /// Opens the project, and prints the configuration's errors if it has any.
    pub fn open(self) -> Result<Project, CliError> {
        self.try_open()?.map_err(|invalid| misconfigured(&invalid))
    }

    /// Opens the project for a command that prints findings in its own format.
    pub fn try_open(self) -> Result<Result<Project, Box<ConfigError>>, CliError> {
        Ok(Project::open(directories()?, self.trust_mode()))
    }

    pub fn trust_mode(self) -> TrustMode {
        match self {
            Self { no_project: true, .. } => TrustMode::Ignored,
            Self { trust: true, .. } => TrustMode::Trusted,
            _ => TrustMode::AsRecorded,
        }
    }
}

pub fn directories() -> Result<Directories, CliError> {
    let state = Store::locate().ok().map(|store| store.home().to_owned());
    Directories::here(state).map_err(|error| CliError::usage(format!("cannot find the working directory: {error}")))
}

/// Prints the configuration's findings, and returns the error to exit with.
pub fn misconfigured(invalid: &ConfigError) -> CliError {
    load::print_findings(&invalid.findings, &invalid.sources);
    unusable_configuration()
}

pub fn unusable_configuration() -> CliError {
    CliError::usage("the configuration has errors")
}

impl From<TrustRefusal> for CliError {
    fn from(refusal: TrustRefusal) -> Self {
        match refusal {
            TrustRefusal::InvalidPipes(invalid) => misconfigured(&invalid),
            untrusted => Self::usage(untrusted),
        }
    }
}
