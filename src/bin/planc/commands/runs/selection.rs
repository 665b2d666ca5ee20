//! The flags with which `runs` and `stats` select runs.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use planc_runtime::journal::State;
use planc_runtime::{RunFilter, RunScope, Time};

use crate::parsers;

const STATES: [State; 8] = [
    State::Done,
    State::Failed,
    State::Blocked,
    State::Waiting,
    State::Stopped,
    State::Interrupted,
    State::Running,
    State::Damaged,
];

#[derive(clap::Args)]
pub struct RunSelection {
    /// Include the runs of other projects
    #[arg(long)]
    pub all: bool,
    /// Only the runs of the plan with this name or this file
    #[arg(long, value_name = "PLAN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    plan: Option<String>,
    /// Only the runs with one of these statuses, separated by commas
    #[arg(long, value_name = "STATUS", value_delimiter = ',', ignore_case = true, value_parser = state_parser())]
    status: Vec<State>,
    /// Only the runs that started within this time, such as 7d, or since this date, such as 2027-01-31
    #[arg(long, value_name = "TIME", value_parser = parsers::past_time)]
    since: Option<Time>,
}

fn state_parser() -> impl TypedValueParser<Value = State> {
    let find = |word: String| STATES.into_iter().find(|state| state.word().eq_ignore_ascii_case(&word));
    PossibleValuesParser::new(STATES.map(State::word)).try_map(move |word| find(word).ok_or("unknown status"))
}

impl RunSelection {
    pub fn scope(&self) -> RunScope {
        if self.all { RunScope::All } else { RunScope::Project }
    }

    pub fn filter(&self) -> RunFilter {
        RunFilter { plan: self.plan.clone(), states: self.status.clone(), since: self.since }
    }

    /// Returns the message for a selection without any run.
    pub fn nothing_found(&self) -> String {
        let place = if self.all { "" } else { " in this project" };
        if self.filter().accepts_all() {
            format!("there is no run yet{place}")
        } else {
            format!("no run{place} matches")
        }
    }
}
