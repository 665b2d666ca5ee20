//! Holds the calls that share a prompt prefix until the first of them has begun to answer.
//!
//! A provider can read a prefix from its cache only from then on, so calls that start together would each pay for it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use planc_backends::Call;
use planc_backends::process::CancelToken;
use tokio::time::Instant;

const LONGEST_HOLD: Duration = Duration::from_secs(5);

/// How long the provider keeps a prefix that no call uses.
const PREFIX_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct PrefixHolds(RefCell<HashMap<blake3::Hash, Rc<Prefix>>>);

struct Prefix {
    released: CancelToken,
    held_until: Instant,
    last_used: Cell<Instant>,
}

/// A call's use of a prefix, which lasts until it is dropped.
pub(super) struct PrefixUse {
    prefix: Rc<Prefix>,
    is_first: bool,
}

/// Identifies the prefix of a call. It digests the settings that determine the tools and the system prompt, with which
/// every request to the provider begins.
pub(super) fn prefix_of(call: &Call) -> blake3::Hash {
    let settings = &call.settings;
    blake3::hash(format!("{:?}", (&settings.agent, &call.model, &settings.schema, settings.subagents)).as_bytes())
}

impl PrefixHolds {
    /// Waits until a call with this prefix may start, or is cancelled.
    pub async fn enter(&self, key: blake3::Hash, cancel: &CancelToken) -> PrefixUse {
        let now = Instant::now();
        let is_live =
            |prefix: &&Rc<Prefix>| Rc::strong_count(prefix) > 1 || now < prefix.last_used.get() + PREFIX_LIFETIME;
        let Some(prefix) = self.0.borrow().get(&key).filter(is_live).cloned() else {
            let prefix =
                Rc::new(Prefix { released: CancelToken::new(), held_until: now + LONGEST_HOLD, last_used: now.into() });
            self.0.borrow_mut().insert(key, prefix.clone());
            return PrefixUse { prefix, is_first: true };
        };
        tokio::select! {
            () = prefix.released.cancelled() => {}
            () = tokio::time::sleep_until(prefix.held_until) => {}
            () = cancel.cancelled() => {}
        }
        PrefixUse { prefix, is_first: false }
    }
}

impl PrefixUse {
    /// Returns the token that releases the other calls, if they wait for this one.
    pub fn release_token(&self) -> Option<CancelToken> {
        self.is_first.then(|| self.prefix.released.clone())
    }
}

impl Drop for PrefixUse {
    fn drop(&mut self) {
        self.prefix.released.cancel();
        self.prefix.last_used.set(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a call's use of a prefix, and the seconds for which the call was held.
    async fn enter(holds: &PrefixHolds, prefix: &str) -> (PrefixUse, u64) {
        let began = Instant::now();
        let entered = holds.enter(blake3::hash(prefix.as_bytes()), &CancelToken::new()).await;
        (entered, began.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_waits_for_the_first_answer_and_later_ones_do_not_wait() {
        let holds = PrefixHolds::default();
        let (first, held) = enter(&holds, "a").await;
        assert_eq!((held, enter(&holds, "b").await.1), (0, 0));
        let answer = async {
            tokio::time::sleep(Duration::from_secs(2)).await;
            first.release_token().map(|token| token.cancel())
        };
        assert_eq!(tokio::join!(enter(&holds, "a"), answer).0.1, 2);
        tokio::time::advance(PREFIX_LIFETIME * 2).await;
        let (later, held) = enter(&holds, "a").await;
        assert!(held == 0 && !later.is_first);
    }

    #[tokio::test(start_paused = true)]
    async fn a_hold_ends_after_five_seconds_or_with_the_first_call() {
        let holds = PrefixHolds::default();
        let _silent = enter(&holds, "a").await;
        assert_eq!([enter(&holds, "a").await.1, enter(&holds, "a").await.1], [5, 0]);
        drop(enter(&holds, "b").await);
        assert_eq!(enter(&holds, "b").await.1, 0);
        tokio::time::advance(PREFIX_LIFETIME).await;
        assert!(enter(&holds, "b").await.0.is_first);
    }
}
