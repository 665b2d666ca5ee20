//! Numbers the calls of a run that ask the same thing, such as copies or the passes of a loop. The number is a part of
//! a call's key, so each of them has a reply of its own, as it would without a cache.

use std::collections::HashMap;

use planc_vm::{Address, Call, Request};

#[derive(Debug, Default)]
pub struct Occurrences(HashMap<blake3::Hash, HashMap<Address, usize>>);

impl Occurrences {
    /// Returns how many calls asked the same before this one first started. All of its attempts get the same number.
    pub fn number(&mut self, request: &Request, call: &Call) -> usize {
        let asked = (request.address.last_name(), &call.settings.agent.name, &call.label, &call.prompt);
        let calls = self.0.entry(blake3::hash(format!("{asked:?}").as_bytes())).or_default();
        let next = calls.len();
        *calls.entry(request.address.first_attempt()).or_insert(next)
    }
}
