//! Chooses the mock of a run, and keeps simulated and real runs apart.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use planc_compiler::Source;
use planc_grammar::MAX_BYTES;
use planc_vm::{Address, Limits, Verified};

use super::context::Session;
use super::error::{SessionError, SessionNote};
use crate::input::CheckedInput;
use crate::journal::{Agents, Settings};
use crate::mock::{Mock, MockFactory, ScriptedMock};
use crate::plan::{CompiledPlan, Findings};
use crate::stubs::path_of;

/// Fails if outcomes that a simulation generated would steer real agents and commands.
pub(super) fn forbid_simulated_to_real(earlier: &Settings, next: &Settings) -> Result<(), SessionError> {
    if earlier.is_simulated() && !next.is_simulated() { Err(SessionError::SimulatedToReal) } else { Ok(()) }
}

/// Fails if a resume would put real outcomes and those of a mock into one journal.
pub(super) fn forbid_mixing(earlier: &Settings, next: &Settings) -> Result<(), SessionError> {
    forbid_simulated_to_real(earlier, next)?;
    if !earlier.is_simulated() && next.is_simulated() {
        return Err(SessionError::RealToSimulated);
    }
    match (earlier.is_mocked(), next.is_mocked()) {
        (true, false) => Err(SessionError::ScriptedToReal),
        (false, true) => Err(SessionError::RealToScripted),
        _ => Ok(()),
    }
}

impl Session {
    /// Returns the mock that the settings ask for, if any, and the plan with the stubs that this mock answers. A
    /// simulation adds generated arguments to `input`.
    pub(super) fn mock(
        &self,
        settings: &Settings,
        plan: &CompiledPlan,
        input: &mut CheckedInput,
        limits: Limits,
    ) -> Result<(Option<Box<dyn Mock>>, CompiledPlan), SessionError> {
        let plan = plan.with_stubs(&BTreeSet::new())?;
        Ok(match &settings.agents {
            Agents::Simulated => (Some(self.mock_factory()?.simulation(plan.program(), input, limits)), plan),
            Agents::Replies(path) => {
                let (mock, stubs) = self.scripted_mock(plan.program(), path)?;
                (Some(mock), plan.with_stubs(&stubs)?)
            }
            Agents::Configured | Agents::Backend(_) | Agents::Command | Agents::Temporal(_) => (None, plan),
        })
    }

    pub(super) fn mock_factory(&self) -> Result<&dyn MockFactory, SessionError> {
        self.mocks.as_deref().ok_or(SessionError::NoMocks)
    }

    fn scripted_mock(
        &self,
        program: &Verified,
        path: &Path,
    ) -> Result<(Box<dyn Mock>, BTreeSet<Address>), SessionError> {
        let invalid =
            |list, sources| SessionError::RepliesInvalid { path: path.into(), source: Findings::new(list, sources) };
        let bytes = read(path).map_err(|source| SessionError::RepliesUnreadable { path: path.into(), source })?;
        let source = Source::decode(&path.to_string_lossy(), &bytes)
            .map_err(|error| invalid(vec![error.finding], error.sources))?;
        let ScriptedMock { mock, unscripted_commands: commands, unknown_keys, stubs } =
            self.mock_factory()?.script(program, &source).map_err(|findings| invalid(findings, source.into()))?;
        let stubs = stubs.into_iter().map(|step| path_of(program, step)).collect();
        if commands.is_empty() {
            return Ok((mock, stubs));
        }
        // A command without a key runs for real, so a typo in a key must not cause one to run.
        if !unknown_keys.is_empty() {
            return Err(SessionError::RepliesMismatch { path: path.into(), unknown_keys, commands });
        }
        self.note(SessionNote::RealCommands { path: path.into(), commands });
        Ok((mock, stubs))
    }
}

/// Reads one byte more than a source may have, which is enough for decoding to report a file that is too large.
/// Unlike a configuration file, this may be a pipe.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
