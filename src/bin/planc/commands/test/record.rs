//! `planc test --record` turns a journaled run into a test case.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use planc_compiler::Source;
use planc_grammar::Format;
use planc_runtime::journal::Header;
use planc_runtime::{Observer, Replay, RunEvent, Time};
use planc_tools::testing::{MockReply, Response, ScriptError, Start, TestFile, Trace, run_mocked_without_texts};
use planc_vm::{Action, Address, Outcome, Part, Request, Status};

use super::{append, find};
use crate::exit::{CliError, Exit};
use crate::files;
use crate::{load, output};

pub fn record(run: &str, paths: &[PathBuf]) -> Result<Exit, CliError> {
    if paths.len() > 1 || !paths.iter().all(|path| find::is_test(path)) {
        return Err(CliError::usage(
            "--record takes one file called NAME.test.toml, NAME.test.yaml or NAME.test.json, or none to print the case",
        ));
    }
    let journal = crate::session::find_run(run)?.journal;
    let (mut replay, mut recorded) = (Replay::open(&journal).map_err(CliError::failed)?, RecordedOutcomes::default());
    replay.play(&mut recorded).map_err(CliError::failed)?;
    let header = replay.header();
    let name = format!("run {}", header.id.as_str());
    // Host facts contain dates and paths, so the case leaves them out unless the run's route depends on them.
    let trace = recorded.run_mocked(&replay, false).or_else(|_| recorded.run_mocked(&replay, true))?;
    match paths.first() {
        Some(path) => add_to_file(path, &trace, &name, header)?,
        None => {
            let file = append::empty_file(Format::Toml, &plan_path(header, Path::new(".")));
            output::untrusted(&append::with_case(&file, Format::Toml, &trace, &name).unwrap_or_default())?;
        }
    }
    Ok(Exit::Done)
}

/// Collects the final outcomes of a run from its journal.
#[derive(Default)]
struct RecordedOutcomes {
    /// The outcomes of the latest occasion at each [`place_of`] a request.
    outcomes: BTreeMap<Address, (Occasion, VecDeque<Response>)>,
    /// The number of times that the run has ended as failed. A request that was retried after that replaces its earlier
    /// outcomes.
    failures: usize,
}

/// The value of `failures` at an outcome, and the address of its first attempt.
type Occasion = Option<(usize, Address)>;

/// Returns the address of a request's first attempt in the first visit of `finally`. A case is never resumed, so it has
/// no other visit.
fn place_of(request: &Request) -> Address {
    let (address, mut follows_finally) = (request.address.first_attempt(), false);
    let is_kept = |part: &Part<'_>| {
        let is_finally = request.in_finally && matches!(part, Part::Name(name) if *name == "finally");
        !(std::mem::replace(&mut follows_finally, is_finally) && matches!(part, Part::Visit(_)))
    };
    address.parts().filter(is_kept).collect()
}

impl Observer for RecordedOutcomes {
    fn on_event(&mut self, _: Time, event: RunEvent<'_>) {
        match event {
            RunEvent::Ended(end) if end.status == Status::Failed => self.failures += 1,
            RunEvent::Finished(request, finish) if finish.is_final() => {
                let (latest, responses) = self.outcomes.entry(place_of(request)).or_default();
                let occasion = Some((self.failures, request.address.first_attempt()));
                if *latest != occasion {
                    *latest = occasion;
                    responses.clear();
                }
                responses.push_back(Response { usage: finish.usage, ..Response::immediate(finish.outcome.clone()) });
            }
            _ => {}
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum RecordError {
    #[error("it has no outcome for `{0}`; resume it first")]
    MissingOutcome(Address),
    #[error(transparent)]
    Script(#[from] ScriptError),
}

impl RecordedOutcomes {
    /// Repeats the run from these outcomes, without its interruptions and in virtual time.
    fn run_mocked(&self, replay: &Replay, with_facts: bool) -> Result<Trace, CliError> {
        let (header, mut remaining) = (replay.header(), self.outcomes.clone());
        let start = Start { input: header.input.clone(), args: header.args.clone(), limits: replay.limits };
        let respond = |request: &Request| {
            let response = remaining.get_mut(&place_of(request)).and_then(|(_, responses)| responses.pop_front());
            let deferred = matches!(request.action, Action::Ask(_)).then(|| Response::immediate(Outcome::Deferred));
            let response = response.or(deferred).ok_or_else(|| RecordError::MissingOutcome(request.address.clone()))?;
            let is_machine_specific = matches!(
                request.action,
                Action::Save { .. }
                    | Action::Write(_)
                    | Action::Wait(_)
                    | Action::Keep
                    | Action::Open
                    | Action::Merge { .. }
            ) || (matches!(request.action, Action::Facts { .. }) && !with_facts);
            match response.outcome {
                Outcome::Done(_) if is_machine_specific => {
                    MockReply::default().to_response(request, &Default::default()).map_err(RecordError::from)
                }
                _ => Ok(response),
            }
        };
        run_mocked_without_texts(&replay.program, start, respond)
            .map_err(|error| CliError::usage(format!("run {} cannot become a case: {error}", header.id.as_str())))
    }
}

/// Returns the value of `plan` for a test file in `folder`.
fn plan_path(header: &Header, folder: &Path) -> String {
    let plan = Path::new(&*header.directory).join(&*header.bundle.plan.path).canonicalize();
    let relative =
        plan.ok().zip(folder.canonicalize().ok()).and_then(|(plan, folder)| pathdiff::diff_paths(plan, folder));
    relative
        .map_or_else(|| header.plan.to_string(), |path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}

fn add_to_file(path: &Path, run: &Trace, name: &str, header: &Header) -> Result<(), CliError> {
    let shown = path.to_string_lossy();
    let format = Format::from_extension(&shown).unwrap_or(Format::Toml);
    let before = match path.exists() {
        true => {
            String::from_utf8(load::read_file(path)?).map_err(|_| CliError::usage(format!("{shown} is not UTF-8")))?
        }
        false => append::empty_file(format, &plan_path(header, &path.with_file_name("."))),
    };
    let text = append::with_case(&before, format, run, name)
        .ok_or_else(|| CliError::failed(format!("{shown} was not changed, because it has no list of `cases`")))?;
    let text = if before.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
    if let Err(findings) = TestFile::read(&Source::new(&*shown, &*text)) {
        let error = findings.first().map(|finding| finding.message.as_str()).unwrap_or_default();
        return Err(CliError::failed(format!(
            "{shown} was not changed, because adding the case would make it invalid: {error}"
        )));
    }
    files::replace(path, text.as_bytes())?;
    output::say(format_args!("added the case `{name}` to {shown}"));
    Ok(())
}
