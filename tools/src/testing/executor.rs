//! `--replies` and `--simulate`: outcomes that need no agent.

use planc_compiler::{Code, Finding, Source};
use planc_grammar::Format;
use planc_runtime::{CheckedInput, Completion, Mock, MockFactory, Observer, RunEvent, ScriptedMock, Time};
use planc_vm::reply::SchemaValidator;
use planc_vm::{Action, Halt, Limits, Outcome, Request, Verified};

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
        if let Some(key) = script.named_uses(program).certain.values().next() {
            return Err(vec![whole_plan_reply(source, key)]);
        }
        let unscripted_commands = script.unanswered_commands(program).into_iter().map(String::from).collect();
        let unknown_keys = script.unknown_keys(program).into_iter().map(String::from).collect();
        let replies = Replies::Script(script, SchemaValidator::default());
        Ok(ScriptedMock {
            mock: Box::new(MockExecutor { program: program.clone(), replies }),
            unscripted_commands,
            unknown_keys,
        })
    }
}

/// A journal is replayed with the plans that it uses, so only a test can leave one out.
fn whole_plan_reply(source: &Source, key: &str) -> Finding {
    let root = planc_grammar::parse(&source.text, Format::of(&source.path, &source.text), 0).root;
    let entry = [Some(&root), root.get("replies")].into_iter().find_map(|table| table?.table()?.entry(key));
    let message = format!("`{key}` runs another plan, and only in a test can one reply stand for a whole plan");
    Finding::error(Code::InvalidValue, entry.map_or(root.span, |entry| entry.key.span), message)
        .help("give replies to the steps of that plan")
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
        match response {
            Ok(Response { outcome, usage, .. }) => Some(Completion { outcome, usage, call: None }),
            Err(ScriptError::NoReply { .. }) if !matches!(request.action, Action::Call(_)) => None,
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
