//! Implements `show --html` and `show --format otlp`.

use std::path::PathBuf;

use planc_runtime::journal::State;
use planc_runtime::{History, Replay, Run, RunOutcome};
use planc_tools::reports::{RequestRow, RunReport};

use super::{overview, page, step};
use crate::exit::CliError;
use crate::watch::FinalReport;
use crate::{files, output};

#[derive(clap::Args)]
pub struct Flags {
    /// Write one self-contained page with its outcome, items, diff, requests, route and costs; `-` is stdout
    #[arg(long, value_name = "FILE", conflicts_with_all = ["step", "follow", "format"])]
    html: Option<PathBuf>,
    /// Output format
    #[arg(long, value_enum, conflicts_with_all = ["step", "follow"])]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    /// One JSON object, with a row for each request
    Json,
    /// An OpenTelemetry trace, as JSON
    Otlp,
}

impl Flags {
    pub fn wants_json(&self) -> bool {
        self.format == Some(Format::Json)
    }

    pub fn wants_page(&self) -> bool {
        self.html.is_some()
    }

    pub fn wants_report(&self) -> bool {
        self.html.is_some() || self.format == Some(Format::Otlp)
    }

    pub fn write(&self, run: &Run, replay: &Replay, history: &History) -> Result<(), CliError> {
        let report = report(run, replay, history);
        match &self.html {
            None => planc_tools::reports::otlp(&report)?.try_for_each(|piece| output::json(&piece?)),
            Some(path) if path.as_os_str() == "-" => output::untrusted(&page::html(run, report)?),
            Some(path) if files::is_same(path, &run.journal) => {
                Err(CliError::usage("--html would overwrite the journal"))
            }
            Some(path) => files::replace_with_mode_of(&run.journal, path, page::html(run, report)?.as_bytes()),
        }
    }
}

fn report<'a>(run: &Run, replay: &'a Replay, history: &'a History) -> RunReport<'a> {
    let state = replay.state(run);
    let listed = history.entries.iter().enumerate().filter(|(_, entry)| overview::is_listed(entry));
    let rows = listed.map(|(index, entry)| {
        let may_be_running = state == State::Running && history.position(&entry.request.address) == Some(index);
        RequestRow {
            index,
            entry,
            verdict: overview::outcome_summary(entry, may_be_running),
            by: overview::agent_summary(entry),
            parts: Vec::new(),
        }
    });
    let why = match state {
        State::Running => String::new(),
        _ => FinalReport::new(&RunOutcome::from_replay(run, replay))
            .why(&replay.waiting, usize::MAX, false)
            .trim()
            .into(),
    };
    // The page shows the status, the totals and the input separately, and local paths mean nothing on another machine.
    let mut facts = overview::facts(run, replay);
    facts.retain(|(name, _)| !["status", "total", "input", "journal", "directory"].contains(name));
    RunReport { replay, history, state, facts, why, rows: rows.collect(), parts_of: step::parts }
}
