//! Says where a run ended or waits, and what it continued after.

use std::collections::BTreeMap;

use planc_compiler::display::phrase::{counted, one_line};
use planc_compiler::ir;
use planc_grammar::Span;
use planc_runtime::journal::State;
use planc_vm::{Action, Address, Cause, Halt, Status, StepId};
use serde::Serialize;

use super::Page;
use super::requests::enclosing;
use crate::display::{Labelled, Name};
use crate::reports::run_report::{RequestRow, RunReport};
use crate::reports::text_pool::TextPool;

/// Something that went wrong or that waits for a person.
#[derive(Default, Serialize)]
pub struct Problem {
    title: String,
    /// The place in the plan's text, or empty.
    place: String,
    /// The index of the text that explains it.
    text: Option<usize>,
    /// A command that settles it, or empty.
    command: String,
    row: Option<usize>,
    /// The id of its step in the diagram.
    node: Option<u32>,
}

impl Problem {
    pub fn step(&self) -> Option<ir::StepId> {
        self.node.map(ir::StepId)
    }
}

/// The last row at or inside each address. A row that failed is preferred to a later one that did not.
pub struct LastRows(BTreeMap<Address, usize>);

impl Page<'_> {
    pub(super) fn last_rows(&self) -> LastRows {
        let mut rows: Vec<_> = self.report.rows.iter().enumerate().collect();
        rows.sort_by_key(|(_, row)| row.is_failure());
        let mut last = BTreeMap::new();
        for (index, row) in rows {
            let address = &row.entry.request.address;
            last.extend(enclosing(address).map(|outer| (outer, index)));
        }
        for (index, row) in self.report.rows.iter().enumerate() {
            let address = &row.entry.request.address;
            last.extend([(address.clone(), index), (address.first_attempt(), index)]);
        }
        LastRows(last)
    }

    /// Returns why the run is not done: its cause or its halt, and then its open questions.
    pub(super) fn problems(&self, last: &LastRows, texts: &mut TextPool) -> Vec<Problem> {
        let replay = self.report.replay;
        let plain = |title: &str, text: Option<usize>| Problem { title: title.into(), text, ..Problem::default() };
        let ending = match replay.end.as_ref().map(|end| (&end.status, &end.cause)) {
            Some((Status::Failed, Some(cause))) => Some(self.cause("Failed", cause, last, texts)),
            Some((Status::Blocked, Some(cause))) => Some(self.cause("Blocked", cause, last, texts)),
            Some((Status::Stopped(Halt::Interrupted), _)) => Some(plain("Interrupted", None)),
            Some((Status::Stopped(halt), _)) => Some(plain("Stopped", Some(texts.add(&halt.to_string())))),
            Some(_) => None,
            None if self.report.state == State::Running => Some(plain("Still running when this page was made", None)),
            None => Some(self.crash(texts)),
        };
        let questions = self.supplement.questions.iter().map(|question| {
            let row = last.0.get(&question.address).copied();
            let request = row.map(|row| &self.report.rows[row].entry.request);
            let name = request.map_or(question.address.to_string(), |it| Name::of(&replay.program, it).to_string());
            Problem {
                title: one_line(&format!("Waiting for an answer at {name}")),
                place: String::new(),
                text: Some(texts.add(&question.text)),
                command: question.command.clone(),
                row,
                node: request.and_then(|request| self.node(request.step)),
            }
        });
        ending.into_iter().chain(questions).collect()
    }

    /// Describes a run whose process died, with the requests that were in progress.
    fn crash(&self, texts: &mut TextPool) -> Problem {
        let RunReport { rows, history, replay, .. } = self.report;
        let is_open = |row: &RequestRow<'_>| {
            row.entry.finish.is_none() && history.position(&row.entry.request.address) == Some(row.index)
        };
        let open: Vec<_> = rows.iter().enumerate().filter(|(_, row)| is_open(row)).collect();
        let mut text = format!("It cut off {}.", counted(open.len() as u64, "request"));
        if open.iter().any(|(_, row)| matches!(row.entry.request.action, Action::Call(_))) {
            text += " The cost leaves out the calls that were in progress.";
        }
        for (_, row) in &open {
            text += &format!("\n{}", Name::of(&replay.program, &row.entry.request));
        }
        Problem {
            title: "The run's process exited before the run ended".into(),
            text: (!open.is_empty()).then(|| texts.add(&text)),
            row: open.first().map(|(index, _)| *index),
            node: open.first().and_then(|(_, row)| self.node(row.entry.request.step)),
            ..Problem::default()
        }
    }

    fn cause(&self, word: &str, cause: &Cause, last: &LastRows, texts: &mut TextPool) -> Problem {
        let (replay, address) = (self.report.replay, cause.address.checked_step().unwrap_or(cause.address.clone()));
        let (row, step) = (last.0.get(&address).copied(), self.step_at(&address, cause));
        let name = match step {
            Some(step) => Name::new(&replay.program, step, address, cause.label.as_deref()).to_string(),
            None => Labelled(&address, &cause.label).to_string(),
        };
        let place = replay.compilation.sources.locate(Span::new(cause.span.start, cause.span.end));
        Problem {
            title: if name.is_empty() { word.into() } else { one_line(&format!("{word} at {name}")) },
            place: place.map(|place| one_line(&place.to_string())).unwrap_or_default(),
            text: Some(texts.add(&cause.message)),
            command: String::new(),
            row,
            node: step.and_then(|step| self.node(step)),
        }
    }

    /// Returns the step at a cause's address. Of several with that name, it is the one nearest to the cause in the text.
    fn step_at(&self, address: &Address, cause: &Cause) -> Option<StepId> {
        let name = address.last_name()?;
        let steps = (0..).zip(&self.report.replay.program.steps).skip(1).filter(|(_, step)| *step.name == *name);
        steps.min_by_key(|(_, step)| step.span.start.abs_diff(cause.span.start)).map(|(id, _)| StepId(id))
    }

    fn node(&self, step: StepId) -> Option<u32> {
        self.diagram_steps.enclosing(step).map(|id| id.0)
    }

    /// Returns the failures that the run continued after, and the loops that used up their passes.
    pub(super) fn absorbed(&self, last: &LastRows, texts: &mut TextPool) -> Vec<Problem> {
        let replay = self.report.replay;
        let absorbed = replay.end.as_ref().map_or_else(|| replay.machine.absorbed(), |end| end.absorbed.clone());
        let failures = absorbed.failures.iter().map(|failure| Problem {
            title: one_line(&Labelled(&failure.address, &failure.label).to_string()),
            text: Some(texts.add(&failure.message)),
            row: last.0.get(&failure.address).copied(),
            ..Problem::default()
        });
        let exhausted = absorbed.exhausted.iter().map(|exhausted| Problem {
            title: one_line(&format!("The loop {} used up its passes", exhausted.address)),
            ..Problem::default()
        });
        failures.chain(exhausted).collect()
    }
}
