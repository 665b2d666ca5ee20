//! `--replies` and `--simulate`: outcomes that need no agent.

use planc_compiler::{Finding, Source};
use planc_runtime::{CheckedInput, Completion, Mock, MockFactory, Observer, RunEvent, ScriptedMock, Time, with_stubs};
use planc_vm::reply::SchemaValidator;
use planc_vm::{Action, Halt, Limits, Outcome, Request, Verified};

use super::stubs::is_stub;
use crate::testing::{Response, Script, ScriptError, Simulation, Start, is_scripted};

/// As an [`Observer`] of the replay before a resume, it finds its place again.
struct MockExecutor {
    program: Verified,
    replies: Replies,
}

enum Replies {
    Script(Script, SchemaValidator),
    Simulation(Box<Simulation>),
}

/// The [`MockFactory`] that gives a session scripted and simulated replies.
#[derive(Clone, Copy, Debug)]
pub struct Mocks;

impl MockFactory for Mocks {
    fn simulation(&self, program: &Verified, input: &mut CheckedInput, limits: Limits) -> Box<dyn Mock> {
        let simulation =
            Simulation::new(program, Start { input: input.text.clone(), args: input.args.clone(), limits });
        input.args = simulation.start().args.clone();
        Box::new(MockExecutor { program: program.clone(), replies: Replies::Simulation(Box::new(simulation)) })
    }

    /// The mock answers calls, and the commands and questions that the script has a key for. The rest runs for real.
    fn script(&self, program: &Verified, source: &Source) -> Result<ScriptedMock, Vec<Finding>> {
        let script = Script::read(source)?;
        let stubs = script.named_uses(program).certain.into_keys().collect();
        // The session makes the same stubs, and reports it if that fails.
        let stubbed = with_stubs(program, &stubs).unwrap_or_else(|_| program.clone());
        let unscripted_commands = script.unanswered_commands(program, &stubs).into_iter().map(String::from).collect();
        let unknown_keys = script.unknown_keys(program).into_iter().map(String::from).collect();
        let replies = Replies::Script(script, SchemaValidator::default());
        Ok(ScriptedMock {
            mock: Box::new(MockExecutor { program: stubbed, replies }),
            stubs,
            unscripted_commands,
            unknown_keys,
        })
    }
}

impl Mock for MockExecutor {
    fn respond(&mut self, request: &Request) -> Option<Completion> {
        let response = match &mut self.replies {
            Replies::Simulation(simulation) => Ok(simulation.respond(request)),
            // `"*"` is meant for agents and commands: it must not get a real run past a person.
            Replies::Script(script, _)
                if matches!(request.action, Action::Ask(_)) && !script.has_key_for(&self.program, request) =>
            {
                return None;
            }
            Replies::Script(script, validator) => {
                is_scripted(&request.action).then(|| script.respond(&self.program, request, validator))?
            }
        };
        let needs_reply = matches!(request.action, Action::Call(_)) || is_stub(&self.program, request);
        match response {
            Ok(Response { outcome, usage, .. }) => Some(Completion { outcome, usage, call: None }),
            Err(ScriptError::NoReply { .. }) if !needs_reply => None,
            Err(fault) => Some(Outcome::Cut(Halt::Setup(fault.to_string().into())).into()),
        }
    }
}

impl Observer for MockExecutor {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        if let RunEvent::Finished(request, finish) = event
            && finish.is_final()
        {
            self.respond(request);
        }
    }
}
