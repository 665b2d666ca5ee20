//! Collects the outline of a run in memory, for code that needs random access to it.
//!
//! A plan can render one large value into thousands of prompts, so the history keeps no text that the plan renders.
//! [`Replay::requests_at`](crate::Replay::requests_at) renders the requests again, one at a time.

use std::sync::Arc;

use planc_vm::{Address, Notice, Request, Text};
use rustc_hash::FxHashMap;

use crate::journal::Finish;
use crate::{Observer, RunEvent, Time};

/// An [`Observer`] that keeps every request, outcome and notice.
#[derive(Debug, Default)]
pub struct History {
    /// The entries in the order in which they started. A request that was cut off and repeated has two.
    pub entries: Vec<Entry>,
    /// Each notice [without its result](Notice::without_result), with its time and the number of entries that started before it.
    pub notices: Vec<(Time, usize, Notice)>,
    /// Whether the run was resumed at any point.
    pub was_resumed: bool,
    latest: FxHashMap<Address, usize>,
    finished: usize,
}

/// One execution of a request.
#[derive(Debug)]
pub struct Entry {
    /// The request [without its texts](Request::without_texts).
    pub request: Arc<Request>,
    /// The digest of the whole request.
    pub digest: Text,
    pub started: Time,
    /// This is `None` if the request is in flight, or was when the process died.
    pub finish: Option<Finish>,
    /// The index of the first entry that started after this one finished.
    pub next_started: usize,
    /// The number of entries that finished before this one.
    pub finish_order: usize,
}

impl Entry {
    /// Returns the outcome, unless a resume would repeat the request.
    pub fn final_outcome(&self) -> Option<&Finish> {
        self.finish.as_ref().filter(|finish| finish.is_final())
    }
}

impl History {
    /// Returns the index of the last entry with this address.
    pub fn position(&self, address: &Address) -> Option<usize> {
        self.latest.get(address).copied()
    }

    pub fn get(&self, address: &Address) -> Option<&Entry> {
        self.entries.get(self.position(address)?)
    }
}

impl Observer for History {
    fn on_event(&mut self, at: Time, event: RunEvent<'_>) {
        let started = self.entries.len();
        match event {
            RunEvent::Started(request) => {
                self.latest.insert(request.address.clone(), started);
                self.entries.push(Entry {
                    request: Arc::new(request.without_texts()),
                    digest: request.digest(),
                    started: at,
                    finish: None,
                    next_started: usize::MAX,
                    finish_order: usize::MAX,
                });
            }
            RunEvent::Finished(request, finish) => {
                if let Some(entry) = self.position(&request.address).map(|index| &mut self.entries[index]) {
                    (entry.finish, entry.next_started, entry.finish_order) =
                        (Some(finish.clone()), started, self.finished);
                    self.finished += 1;
                }
            }
            RunEvent::Notice(notice) => self.notices.push((at, started, notice.without_result())),
            RunEvent::Resumed(_) => self.was_resumed = true,
            _ => {}
        }
    }
}
