//! What the configuration gives a run.

use std::path::{Path, PathBuf};

use planc_backends::{Choice, Roster};
use planc_compiler::{Alone, Host, Needs, Source};
use planc_runtime::journal::{Agents, Settings};
use planc_runtime::{Setup, StandIn};
use planc_testing::{Script, Simulation, Start};
use planc_vm::{Limits, Program, Verified};

use crate::exit::Trouble;
use crate::load;

/// The project that a run works in.
pub struct Surroundings {
    pub directory: PathBuf,
    trusted: bool,
}

impl Surroundings {
    pub fn here(_settings: &Settings, trust: bool) -> Result<Self, Trouble> {
        let directory = std::env::current_dir()
            .map_err(|error| Trouble::usage(format!("cannot tell the working directory: {error}")))?;
        Ok(Self { directory, trusted: trust })
    }

    pub fn host(&self) -> &dyn Host {
        &Alone
    }

    /// The configuration's, as the plan lowers them and the flags change them.
    pub fn limits(&self, program: &Program, settings: &Settings) -> Limits {
        settings.limits(Limits::default().lowered_by(program.limits))
    }

    pub(super) fn setup(
        &self,
        _needs: &Needs,
        program: &Program,
        settings: &Settings,
        agent_command: Option<String>,
    ) -> Result<Setup, Trouble> {
        let backend = match &settings.agents {
            Agents::Backend(name) => Some(name.to_string()),
            _ => None,
        };
        Ok(Setup {
            directory: self.directory.clone(),
            settings: settings.clone(),
            limits: self.limits(program, settings),
            roster: Roster::new(Choice { agent_command, backend, ..Choice::default() }),
            model: None,
            test_command: None,
            save_dir: None,
            skills: Default::default(),
            pipes: Vec::new(),
            trusted: self.trusted,
        })
    }
}

/// Who stands in for the agents, if the settings ask for that. A simulation adds the arguments that it makes up.
pub fn stand_in(settings: &Settings, program: &Verified, start: &mut Start) -> Result<Option<StandIn>, Trouble> {
    Ok(match &settings.agents {
        Agents::Simulated => {
            let simulation = Simulation::new(program, start.clone());
            *start = simulation.start().clone();
            Some(StandIn::simulated(program, simulation))
        }
        Agents::Replies(path) => Some(StandIn::scripted(program, script(path)?)),
        _ => None,
    })
}

fn script(path: &Path) -> Result<Script, Trouble> {
    let unusable = || Trouble::usage(format!("the replies in {} cannot be used", path.display()));
    let source = Source::decode(&path.to_string_lossy(), &load::read_file(path)?).map_err(|refusal| {
        load::print_findings(&[refusal.finding], &refusal.sources);
        unusable()
    })?;
    Script::read(&source).map_err(|findings| {
        load::print_findings(&findings, &source.into());
        unusable()
    })
}
