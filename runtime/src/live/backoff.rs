//! Waits out rate limits and outages, for all calls to one back end together.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(60);

pub struct Backoff {
    patience: Duration,
    outages: RefCell<BTreeMap<String, Outage>>,
}

#[derive(Clone, Copy)]
struct Outage {
    since: Instant,
    /// No call is made before this.
    until: Instant,
    next_delay: Duration,
}

/// What a call does after a transient failure.
#[derive(Debug, PartialEq, Eq)]
pub enum Advice {
    /// The back end is now left alone for this long.
    Pause(Duration),
    /// Another call has set a pause already.
    Join,
    GiveUp,
}

impl Backoff {
    pub fn new(patience: Duration) -> Self {
        Self { patience, outages: RefCell::default() }
    }

    /// When the back end may be called, if not now.
    pub fn paused_until(&self, backend: &str) -> Option<Instant> {
        self.outages.borrow().get(backend).map(|outage| outage.until).filter(|&until| until > Instant::now())
    }

    /// A call that began before the pause says nothing about the limit, so it does not lift the pause.
    pub fn answered(&self, backend: &str) {
        if self.paused_until(backend).is_none() {
            self.outages.borrow_mut().remove(backend);
        }
    }

    /// `since` is when this call was first refused: it has no more patience than that, however the others fare.
    pub fn refused(&self, backend: &str, since: Instant, retry_after: Option<Duration>) -> Advice {
        let (now, mut outages) = (Instant::now(), self.outages.borrow_mut());
        let outage =
            outages.entry(backend.into()).or_insert(Outage { since: now, until: now, next_delay: FIRST_DELAY });
        let left = self.patience.saturating_sub(now - outage.since.min(since));
        if left.is_zero() || retry_after.is_some_and(|asked| asked > left) {
            return Advice::GiveUp;
        }
        let asked = retry_after.unwrap_or_default();
        if outage.until > now && outage.until >= now + asked {
            return Advice::Join;
        }
        let delay = outage.next_delay.max(asked).min(left);
        (outage.until, outage.next_delay) = (now + delay, LONGEST_DELAY.min(outage.next_delay * 2));
        Advice::Pause(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn secs(secs: u64) -> Duration {
        Duration::from_secs(secs)
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_double_until_patience_runs_out() {
        let (backoff, since, mut pauses) = (Backoff::new(secs(10)), Instant::now(), Vec::new());
        while let Advice::Pause(pause) = backoff.refused("a", since, None) {
            assert_eq!(backoff.refused("a", Instant::now(), None), Advice::Join);
            assert!(backoff.paused_until("a").is_some() && backoff.paused_until("b").is_none());
            pauses.push(pause.as_secs());
            tokio::time::advance(pause).await;
        }
        assert_eq!(pauses, [1, 2, 4, 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_back_ends_own_advice_is_followed_if_patience_allows() {
        let backoff = Backoff::new(secs(100));
        assert_eq!(backoff.refused("a", Instant::now(), Some(secs(30))), Advice::Pause(secs(30)));
        assert_eq!(backoff.refused("a", Instant::now(), Some(secs(101))), Advice::GiveUp);
        tokio::time::advance(secs(30)).await;
        backoff.answered("a");
        assert_eq!(backoff.refused("a", Instant::now(), None), Advice::Pause(secs(1)));
    }
}
