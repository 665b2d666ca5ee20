//! Opens the project around the working directory.

use planc_project::{Invalid, Places, Project, Refusal, Stance};
use planc_runtime::Store;

use crate::exit::Trouble;
use crate::load;

// How much say the project has.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct ProjectFlags {
    /// Use the project's pipes, back ends, changes to agents and hooks this once, without `planc trust`
    #[arg(long, conflicts_with = "no_project")]
    pub trust: bool,
    /// Ignore the project's configuration, agents and skills
    #[arg(long)]
    pub no_project: bool,
}

impl ProjectFlags {
    /// Prints the configuration's errors, if it has any.
    pub fn open(self) -> Result<Project, Trouble> {
        self.try_open()?.map_err(|invalid| misconfigured(&invalid))
    }

    /// For a command that prints findings in its own way.
    pub fn try_open(self) -> Result<Result<Project, Box<Invalid>>, Trouble> {
        let stance = match self {
            Self { no_project: true, .. } => Stance::Ignored,
            Self { trust: true, .. } => Stance::Trusted,
            _ => Stance::AsRecorded,
        };
        Ok(Project::open(places()?, stance))
    }
}

pub fn places() -> Result<Places, Trouble> {
    let state = Store::locate().ok().map(|store| store.home().to_owned());
    Places::here(state).map_err(|error| Trouble::usage(format!("cannot find the working directory: {error}")))
}

/// Prints the findings.
pub fn misconfigured(invalid: &Invalid) -> Trouble {
    load::print_findings(&invalid.findings, &invalid.sources);
    unusable_configuration()
}

pub fn unusable_configuration() -> Trouble {
    Trouble::usage("the configuration has errors")
}

impl From<Refusal> for Trouble {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(invalid) => misconfigured(&invalid),
            untrusted => Self::usage(untrusted),
        }
    }
}
