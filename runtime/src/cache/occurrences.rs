//! Numbers the calls of a run that ask the same thing, such as copies or the passes of a loop. The number is a part of
//! a call's key, so each of them has a reply of its own, as it would without a cache.

use std::collections::HashMap;

use planc_vm::{Action, Address, Request};

#[derive(Debug, Default)]
pub struct Occurrences {
    /// For the digest of what is asked, the number of each call that has asked it.
    calls: HashMap<blake3::Hash, HashMap<Address, usize>>,
    /// The number of the latest call at each address.
    latest: HashMap<Address, usize>,
}

impl Occurrences {
    /// Numbers a request that starts, if it is a call with `cache`. All attempts of a call get the same number.
    pub fn on_started(&mut self, request: &Request) {
        let Action::Call(call) = &request.action else { return };
        if call.cache.is_none() {
            return;
        }
        let asked = (request.address.last_name(), &call.settings.agent.name, &call.label);
        let digest =
            blake3::Hasher::new().update(format!("{asked:?}").as_bytes()).update(call.prompt.as_bytes()).finalize();
        let calls = self.calls.entry(digest).or_default();
        let next = calls.len();
        let number = *calls.entry(request.address.first_attempt()).or_insert(next);
        self.latest.insert(request.address.first_attempt(), number);
    }

    /// Returns how many calls asked the same before this one first started.
    pub fn number(&self, request: &Request) -> Option<usize> {
        self.latest.get(&request.address.first_attempt()).copied()
    }
}
