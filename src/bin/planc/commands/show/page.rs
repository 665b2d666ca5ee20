//! Collects what the HTML report shows besides the journal: the run's change, and the commands to type next.

use std::sync::mpsc;

use planc_runtime::journal::State;
use planc_runtime::{Replay, Run, RunOutcome, Session, SharedChange};
use planc_tools::reports::{RunReport, Supplement, WaitingQuestion};

use super::overview::undone_note;
use crate::exit::CliError;
use crate::watch::format::{cost, question_with_choices};
use crate::watch::{FinalReport, answer_command};

pub fn html(run: &Run, report: RunReport<'_>) -> Result<String, CliError> {
    let outcome = RunOutcome::from_replay(run, report.replay);
    let ending = FinalReport::new(&outcome);
    let questions = report.replay.waiting.questions().into_iter().map(|(request, question)| WaitingQuestion {
        address: request.address.clone(),
        text: question_with_choices(&question),
        command: answer_command(&request.address, &question, &ending.resume),
    });
    let (change, change_notes) = change(run, report.replay);
    let undone = undone_note(run, report.replay).map(|note| format!("The run's change has been {note}."));
    let supplement = Supplement {
        next_steps: if report.state == State::Running { Vec::new() } else { ending.next_steps() },
        questions: questions.collect(),
        warnings: ending.warnings().chain(undone).collect(),
        change,
        change_notes,
        unmerged_diffs: outcome.diffs.iter().map(|path| path.display().to_string()).collect(),
        format_cost: cost,
    };
    Ok(planc_tools::reports::html(&report.with_shortened_parts()?, &supplement))
}

/// Returns the run's change with notes on what it leaves out, or else the reason why it cannot be read.
fn change(run: &Run, replay: &Replay) -> (Option<SharedChange>, Vec<String>) {
    let (sender, notes) = mpsc::channel();
    let session = Session::default().on_note(move |note| drop(sender.send(note.to_string())));
    match session.shared_change(run, replay) {
        Ok(change) => (Some(change), notes.try_iter().collect()),
        Err(error) => (None, vec![error.to_string()]),
    }
}
