//! `planc replay --plan`: shows the first point at which an edited plan would diverge from a run.

use std::path::Path;
use std::time::Duration;

use planc_compiler::Options;
use planc_runtime::{Difference, History, Replay, Session, SessionError, first_difference};
use planc_vm::{Action, End, Note, Pc, Program, Request, Text};
use similar::TextDiff;

use crate::exit::{CliError, Exit};
use crate::running::{InputFlags, read_args};
use crate::watch::at_place;
use crate::watch::format::{request_noun, request_text};

use crate::{load, output};

pub fn show(mut replay: Replay, plan: &Path) -> Result<Exit, CliError> {
    let mut old = History::default();
    replay.play(&mut old)?;
    let header = replay.header();
    let project = Session::default().project_with(&replay.settings)?;
    let new =
        load::plan(plan, &project, &Options { lints_off: true, optimize: header.optimize, ..Options::default() })?;
    let new = new.with_stubs(&header.stubs).map_err(SessionError::from)?;
    let args = read_args(&InputFlags::default(), new.program(), replay.args_for(new.program()))?;
    let Some(difference) = first_difference(&replay, &old, new.program(), args).map_err(SessionError::from)? else {
        let same = format!("{} makes the same requests as run {}, and ends the same\n", plan.display(), header.id);
        return output::human(&same).map(|()| Exit::Done);
    };
    let origin = |program: &Program, pc: Pc| program.origins[pc.index()].span;
    let in_new = |message: String, place| at_place("differs", &message, place, &new.compilation().sources, false);
    let text = match &difference {
        Difference::Request { old, new: request } => {
            let message = format!("`{}` would get a different {}", request.address, request_noun(request));
            let old = replay.requests_at([*old])?.next().transpose()?.map(|old| described(&old)).unwrap_or_default();
            in_new(message, origin(new.program(), request.pc)) + &diff(&old, &described(request))
        }
        Difference::Added { new: request, instead } => {
            let instead = instead.as_ref().map_or("had ended".into(), |old| format!("went on with `{}`", old.address));
            let message = format!("`{}` would run, where the run {instead}", request.address);
            in_new(message, origin(new.program(), request.pc)) + &diff("", &request_text(request))
        }
        Difference::Dropped(old) => {
            let message = format!("`{}` would not run; this is its place in the recorded plan", old.address);
            at_place("differs", &message, origin(&replay.program, old.pc), &replay.compilation.sources, false)
        }
        Difference::Route { old, new: notice } => {
            let message =
                format!("at `{}` the run {}, and this plan {}", old.address, turn(&old.note), turn(&notice.note));
            in_new(message, origin(new.program(), notice.pc))
        }
        Difference::End { old, new: end } => {
            let place = end.cause.as_ref().map_or(new.program().steps[0].span, |cause| cause.span);
            let head = end.cause.as_ref().map(|_| in_new("the run would end here".into(), place));
            head.unwrap_or_else(|| "differs: the result would be different\n".into())
                + &diff(&ending(old), &ending(end))
        }
    };
    output::human(&text).map(|()| Exit::Failed)
}

/// Describes the parts of a request that its digest covers and that a reader can act on.
fn described(request: &Request) -> String {
    let mut settings = vec![("worktree", request.worktree_name().map(String::from))];
    if let Action::Call(call) = &request.action {
        let (agent, list) = (&call.settings.agent, |words: &[Text]| (!words.is_empty()).then(|| words.join(", ")));
        let text = |text: &Option<Text>| text.as_deref().map(String::from);
        settings.extend([
            ("agent", Some(format!("{} ({})", agent.name, agent.tools.names().collect::<Vec<_>>().join(", ")))),
            ("backend", text(&agent.backend)),
            ("model", text(&call.model).or(text(&agent.model))),
            ("effort", text(&agent.effort)),
            ("system", text(&agent.system)),
            ("workdir", text(&call.settings.workdir)),
            ("skills", list(&call.settings.skills)),
            ("capabilities", list(&call.settings.capabilities)),
            (
                "session",
                call.session.as_ref().filter(|session| session.history.is_some()).map(|session| session.id.to_string()),
            ),
        ]);
    }
    if let Action::Command(command) = &request.action {
        settings.push(("workdir", command.settings.workdir.as_deref().map(String::from)));
        settings.push(("schema", command.settings.schema.as_ref().map(|schema| schema.json())));
    }
    let lines = settings.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)));
    format!("{}\n{}", lines.collect::<String>(), request_text(request))
}

fn turn(note: &Note) -> String {
    match note {
        Note::Route { to } => format!("goes to `{to}`"),
        Note::Branch { matched: true } => "finds that the condition holds".into(),
        Note::Branch { matched: false } => "finds that the condition does not hold".into(),
        Note::Guard { held: true } => "runs the step".into(),
        Note::Guard { held: false } => "skips the step".into(),
        Note::Merging { held: true } => "merges".into(),
        _ => "does not merge".into(),
    }
}

fn ending(end: &End) -> String {
    let said = end.cause.as_ref().map_or_else(|| end.output.to_string(), |cause| cause.message.to_string());
    format!("{}\n{said}", end.status.word())
}

fn diff(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).header("the run", "this plan").to_string()
}
