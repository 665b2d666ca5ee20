//! The default output of `show`: where a run came from, each of its calls, and its state.

use std::path::PathBuf;
use std::time::Duration;

use planc_compiler::display::phrase::{one_line, shortened};
use planc_compiler::display::table::table;
use planc_runtime::journal::State;
use planc_runtime::{EditLog, Entry, History, Replay, Run, RunOutcome, is_failure};
use planc_vm::{Action, Outcome};

use crate::watch::format::{local_time, quote, totals_text};
use crate::watch::{FinalReport, describe_questions};
use planc_tools::display::{HumanDuration, Name, TokenCount, is_plumbing};

/// Describes a run. The text has not been escaped for a terminal.
pub fn of(run: &Run, replay: &Replay, history: &History, verbose: bool) -> String {
    let (header, state) = (replay.header(), replay.state(run));
    let facts = facts(run, replay).into_iter().map(|(name, fact)| [name.into(), one_line(&fact)]);
    let mut text = table(&facts.collect::<Vec<_>>());
    let rows = history
        .entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| is_listed(entry) && (verbose || !is_quiet_plumbing(replay, entry)));
    let rows = rows.map(|(index, entry)| {
        row(replay, entry, state == State::Running && history.position(&entry.request.address) == Some(index))
    });
    let head = ["STEP", "OUTCOME", "TIME", "COST", "TOKENS", "BY"].map(String::from);
    text += &format!("\n{}", table(&[head].into_iter().chain(rows).collect::<Vec<_>>()));
    if let Some(end) = replay.end.as_ref().filter(|end| !end.output.is_null()) {
        text += "\nresult:\n";
        quote(&mut text, &shortened(&end.output.to_string(), 2000));
    }
    let why = match state {
        State::Running => {
            describe_questions(&replay.waiting, &format!("once it has stopped: planc resume {}", header.id), usize::MAX)
        }
        _ => FinalReport::new(&RunOutcome::from_replay(run, replay)).why(&replay.waiting, usize::MAX, false),
    };
    text.extend((!why.is_empty()).then(|| format!("\n{}", why.trim_start())));
    text
}

/// Returns labeled facts about the whole run. They have not been escaped for a terminal.
pub fn facts(run: &Run, replay: &Replay) -> Vec<(&'static str, String)> {
    let (header, state) = (replay.header(), replay.state(run));
    let scripted = if replay.is_scripted() { ", scripted" } else { "" };
    let mocked = if replay.settings.is_simulated() { ", simulated" } else { scripted };
    let has_files = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut files| files.next().is_some());
    let facts = [
        ("run", header.id.to_string()),
        ("status", format!("{}{mocked}", state.word())),
        ("plan", format!("{} ({})", header.plan, header.bundle.plan.path)),
        ("from run", header.parent.as_ref().map(|parent| parent.id.to_string()).unwrap_or_default()),
        ("started", local_time(header.at, &jiff::tz::TimeZone::system()).to_string()),
        ("directory", header.directory.to_string()),
        ("branch", header.settings.branch.as_ref().map(|branch| branch.name.to_string()).unwrap_or_default()),
        ("input", shortened(&header.input, 200)),
        (
            "args",
            Some(header.args.json()).filter(|args| args != "{}").map(|args| shortened(&args, 200)).unwrap_or_default(),
        ),
        ("total", format!("{} · {}", HumanDuration(replay.elapsed()), totals_text(&replay.machine.totals()))),
        ("change", undone_note(run, replay).unwrap_or_default()),
        ("files", Some(run.run_dir()).filter(has_files).map(|path| path.display().to_string()).unwrap_or_default()),
        ("journal", run.journal.display().to_string()),
    ];
    facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
}

/// Says that the run's change is no longer in the files, if that is so.
pub fn undone_note(run: &Run, replay: &Replay) -> Option<String> {
    let note = || format!("undone; `planc apply {}` brings it back", replay.header().id);
    EditLog::of(&run.folder).is_undone().then(note)
}

/// Returns whether to list an entry. A worktree operation is listed only if it changes files or fails.
pub fn is_listed(entry: &Entry) -> bool {
    let went_well = entry.finish.as_ref().is_some_and(|finish| matches!(finish.outcome, Outcome::Done(_)));
    entry.request.can_write() || matches!(entry.request.action, Action::Wait(_)) || !went_well
}

fn is_quiet_plumbing(replay: &Replay, entry: &Entry) -> bool {
    let went_well = entry.final_outcome().is_some_and(|finish| !is_failure(&entry.request, &finish.outcome));
    went_well && is_plumbing(&replay.program, &entry.request)
}

/// Describes the outcome of an entry in a word or two.
pub fn outcome_summary(entry: &Entry, may_be_running: bool) -> String {
    let Some(finish) = &entry.finish else { return if may_be_running { "running" } else { "cut off" }.into() };
    let word = match &finish.outcome {
        Outcome::Cut(_) => "cut off".into(),
        Outcome::Deferred => "unanswered".into(),
        Outcome::Answer(answer) => {
            answer.action.as_deref().map_or("timed out".into(), |action| shortened(&one_line(action), 30))
        }
        Outcome::Exit(exit) if exit.code != Some(0) => exit.code.map_or("ended".into(), |code| format!("exit {code}")),
        Outcome::Reply(_) if is_failure(&entry.request, &finish.outcome) => "missed schema".into(),
        outcome if is_failure(&entry.request, outcome) => "failed".into(),
        _ if finish.usage.cached > 0 => "cached".into(),
        _ => "ok".into(),
    };
    if finish.reused.is_some() { format!("{word}, reused") } else { word }
}

fn row(replay: &Replay, entry: &Entry, may_be_running: bool) -> [String; 6] {
    let finish = entry.finish.as_ref();
    let time = finish.map(|finish| HumanDuration(Duration::from_millis(finish.millis)).to_string());
    let cost = finish.and_then(|finish| finish.usage.cost).map(|cost| cost.to_string());
    let tokens = finish
        .map(|finish| finish.usage.tokens())
        .filter(|&tokens| tokens > 0)
        .map(|tokens| TokenCount(tokens).to_string());
    let [time, cost, tokens] = [time, cost, tokens].map(Option::unwrap_or_default);
    [
        one_line(&Name::of(&replay.program, &entry.request).addressed().to_string()),
        outcome_summary(entry, may_be_running),
        time,
        cost,
        tokens,
        one_line(&agent_summary(entry)),
    ]
}

/// Describes the agent of a call, with its back end and model if they are known.
pub fn agent_summary(entry: &Entry) -> String {
    let Action::Call(call) = &entry.request.action else { return String::new() };
    let details = entry.finish.as_ref().and_then(|finish| finish.call.as_ref());
    let backend = details.map(|details| format!(" on {}", details.backend)).unwrap_or_default();
    let model =
        details.and_then(|details| details.model.as_ref()).map(|model| format!(", {model}")).unwrap_or_default();
    let source = details.and_then(|details| details.cached_from.as_ref());
    let source = source.map(|run| format!(", in run {run}")).unwrap_or_default();
    format!("{}{backend}{model}{source}", call.settings.agent.name)
}
