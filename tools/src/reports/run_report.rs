//! The data that both report formats are rendered from.

use std::rc::Rc;

use planc_runtime::journal::State;
use planc_runtime::{Entry, History, Replay, ReplayError};
use planc_vm::Request;

use super::text_pool::TextPool;

/// Labelled texts, such as the prompt, the reply or an error message.
pub type Parts = Vec<(&'static str, String)>;

/// A run whose journal has been replayed to the end, with the texts that describe it.
pub struct RunReport<'a> {
    pub replay: &'a Replay,
    pub history: &'a History,
    pub state: State,
    /// Labelled details of the run, such as its start time.
    pub facts: Vec<(&'static str, String)>,
    /// The reason why the run is not done. It is empty if there is none.
    pub why: String,
    /// The entries of the history that the report shows, in the history's order.
    pub rows: Vec<RequestRow<'a>>,
    /// Describes an entry, given its request with all of its texts.
    pub parts_of: fn(&Entry, &Request) -> Parts,
}

/// One attempt at a request.
pub struct RequestRow<'a> {
    /// The index of the entry in the history.
    pub index: usize,
    pub entry: &'a Entry,
    /// A summary of the outcome in a few words.
    pub verdict: String,
    /// The agent, back end and model of a call.
    pub by: String,
    /// The row's [`Parts`] as a page shows them. They are empty before [`RunReport::with_shortened_parts`].
    pub parts: Vec<(&'static str, Rc<str>)>,
}

impl<'a> RunReport<'a> {
    /// Returns each row with its whole texts. They are rendered one row at a time, because together they can be far
    /// larger than the journal.
    pub fn rows_with_parts(
        &self,
    ) -> Result<impl Iterator<Item = Result<(&RequestRow<'a>, Parts), ReplayError>>, ReplayError> {
        let requests = self.replay.requests_at(self.rows.iter().map(|row| row.index))?;
        Ok(self.rows.iter().zip(requests).map(|(row, request)| Ok((row, (self.parts_of)(row.entry, &*request?)))))
    }

    /// Gives each row its texts, shortened so that all of them fit on one page.
    pub fn with_shortened_parts(mut self) -> Result<Self, ReplayError> {
        let (mut pool, mut indexes) = (TextPool::new(), Vec::new());
        for row in self.rows_with_parts()? {
            indexes.push(Vec::from_iter(row?.1.iter().map(|(title, body)| (*title, pool.add(body)))));
        }
        let texts = pool.finish();
        for (row, parts) in self.rows.iter_mut().zip(indexes) {
            row.parts = parts.into_iter().map(|(title, index)| (title, texts[index].clone())).collect();
        }
        Ok(self)
    }

    pub(super) fn step_name(&self, row: &RequestRow<'_>) -> &str {
        &self.replay.program.steps[row.entry.request.step.index()].name
    }
}

impl RequestRow<'_> {
    pub(super) fn is_failure(&self) -> bool {
        let finish = self.entry.finish.as_ref();
        finish.is_some_and(|finish| planc_runtime::is_failure(&self.entry.request, &finish.outcome))
    }

    pub(super) fn usage(&self) -> planc_vm::Usage {
        let Some(finish) = &self.entry.finish else { return planc_vm::Usage::default() };
        if finish.reused.is_some() { finish.usage.as_reused() } else { finish.usage }
    }

    /// Returns the category of the request. It names a colour on the page, and is the `planc.kind` attribute of a
    /// trace.
    pub(super) fn kind(&self) -> &'static str {
        use planc_vm::Action;
        match &self.entry.request.action {
            Action::Call(call) if call.settings.agent.tools.read_only() => "reader",
            Action::Call(_) => "writer",
            Action::Command(_) => "command",
            Action::Ask(_) => "person",
            _ => "errand",
        }
    }
}
