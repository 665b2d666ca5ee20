//! Measures what a fan-out pays for the prefix that its calls share.

use std::sync::Arc;
use std::time::Instant;

use crate::agents::Agent;
use crate::harness::Harness;
use crate::mock::Behavior;
use crate::prompt_cache::{Bill, PromptCache};

const CALLS: usize = 4;

/// Only the first call pays for the prefix. With `--nocapture`, this prints the saving.
pub fn shared_prefix(agent: Agent) {
    for keys in ["agent = 'explore'", "agent = 'general', isolation = 'worktree'"] {
        let cache = Arc::new(PromptCache::default());
        let harness = Harness::new(agent, |_| Behavior::Priced(cache.clone(), "Fine.".into()));
        harness.commit_all();
        let call = format!("{{ name = 'check', {keys}, prompt = 'Audit file {{{{item}}}}' }}");
        let began = Instant::now();
        harness.run(&format!("[[steps]]\nname = 'files'\neach = {CALLS}\nrun = [{call}]"), &[]).exits(0);
        let bills = cache.bills();
        let paid: f64 = bills.iter().map(Bill::cost).sum();
        let unshared: f64 =
            bills.iter().map(|bill| Bill { written: bill.written + bill.read, read: 0, ..*bill }.cost()).sum();
        eprintln!("{keys}: {paid:.0} instead of {unshared:.0} ({:.2}) in {:.1?}", paid / unshared, began.elapsed());
        assert_eq!(bills.len(), CALLS);
        assert!(bills[1..].iter().all(|bill| bill.read > 0), "{bills:?}");
    }
}
