//! `--replies` and `--simulate`: outcomes that need no agent.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use planc_reply::Judge;
use planc_testing::{Response, Script, Simulation, Unscripted, is_scripted};
use planc_vm::{Action, End, Halt, Outcome, Request, Verified};

use crate::journal::Finish;
use crate::{Answers, Happening, Observer, Performed, Remote, Time, World};

/// As an [`Observer`] of the replay before a resume, it finds its place again.
pub struct StandIn {
    program: Verified,
    part: Part,
}

enum Part {
    Script(Script, Judge),
    Simulation(Box<Simulation>),
}

impl StandIn {
    /// Answers calls, and the commands and questions that the script has a key for. All else is done for real.
    pub fn scripted(program: &Verified, script: Script) -> Self {
        Self { program: program.clone(), part: Part::Script(script, Judge::default()) }
    }

    /// Answers everything.
    pub fn simulated(program: &Verified, simulation: Simulation) -> Self {
        Self { program: program.clone(), part: Part::Simulation(Box::new(simulation)) }
    }

    fn respond(&mut self, request: &Request) -> Option<Performed> {
        let response = match &mut self.part {
            Part::Simulation(simulation) => Ok(simulation.respond(request)),
            // `"*"` is meant for agents and commands: it must not get a real run past a person.
            Part::Script(script, _)
                if matches!(request.action, Action::Ask(_)) && !script.names(&self.program, request) =>
            {
                return None;
            }
            Part::Script(script, judge) => {
                is_scripted(&request.action).then(|| script.respond(&self.program, request, judge))?
            }
        };
        match response {
            Ok(Response { outcome, usage, .. }) => Some(Performed { outcome, usage, call: None }),
            Err(Unscripted::NoReply { .. }) if !matches!(request.action, Action::Call(_)) => None,
            Err(fault) => Some(Outcome::Cut(Halt::Setup(fault.to_string().into())).into()),
        }
    }
}

impl Observer for StandIn {
    fn see(&mut self, _: Time, happening: Happening<'_>) {
        if let Happening::Finished(request, finish) = happening
            && finish.is_final()
        {
            self.respond(request);
        }
    }
}

/// A world in which a stand-in, if there is one, comes first. Only `--answer` comes before it.
pub struct WithStandIn<'a, W> {
    stand_in: Option<RefCell<StandIn>>,
    answers: &'a Answers,
    real: W,
}

impl<'a, W> WithStandIn<'a, W> {
    pub fn new(stand_in: Option<StandIn>, answers: &'a Answers, real: W) -> Self {
        Self { stand_in: stand_in.map(RefCell::new), answers, real }
    }
}

impl<W: World> World for WithStandIn<'_, W> {
    fn at_once(&self, request: &Request) -> Option<Performed> {
        let Some(mut stand_in) = self.stand_in.as_ref().map(RefCell::borrow_mut) else {
            return self.real.at_once(request);
        };
        match &request.action {
            Action::Ask(question) if self.answers.has(&stand_in.program, request, question) => None,
            _ => stand_in.respond(request),
        }
    }

    fn perform(&self, request: &Arc<Request>, remote: &Remote) -> impl Future<Output = Performed> {
        self.real.perform(request, remote)
    }

    fn reuses(&self, request: &Arc<Request>, finish: &Finish) {
        self.real.reuses(request, finish);
    }

    fn close(&self, end: &End, remote: &Remote) -> impl Future<Output = Vec<PathBuf>> {
        self.real.close(end, remote)
    }
}
