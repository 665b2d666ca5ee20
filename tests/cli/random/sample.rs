//! Generates random plans and keeps those that compile.

use planc_compiler::{Bundle, Compilation, Host, HostError, Options, Source, compile};
use planc_vm::{Event, Limits, Value, Verified};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::choices::Choices;
use super::{phases, steps, tasks};

/// A random plan that compiles.
#[derive(Clone)]
pub struct Sample {
    pub compilation: Compilation,
    pub program: Verified,
}

impl Sample {
    pub fn bundle(&self) -> &Bundle {
        &self.compilation.bundle
    }

    pub fn args() -> Value {
        Value::from(&json!({"files": ["a", "b", "c"], "none": []}))
    }

    pub fn start(concurrency: u32) -> Event {
        Event::Start { input: "the input".into(), args: Self::args(), limits: Self::limits(concurrency) }
    }

    pub fn limits(concurrency: u32) -> Limits {
        Limits { concurrency, max_agents: u64::MAX, ..Limits::default() }
    }
}

impl std::fmt::Debug for Sample {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}\n{:?}", self.bundle().plan.text, self.bundle().plans)
    }
}

/// A host that provides one other plan for `use` steps.
pub struct OnePlanHost(pub String);

impl Host for OnePlanHost {
    fn plan(&self, _from: &str, _target: &str) -> Result<Source, HostError> {
        Ok(Source::new("other.json", self.0.as_str()))
    }
}

/// Compiles a random plan. Many read a name that is not available. The compiler must reject those, and the rest must
/// run.
fn random_compilation(bytes: Vec<u8>) -> Compilation {
    let choices = &mut Choices(bytes.into_iter());
    let plan = match choices.below(4) {
        0 | 1 => steps::plan(choices, true),
        2 => phases::plan(choices),
        _ => tasks::plan(choices),
    };
    let other = if choices.one_in(2) { tasks::plan(choices) } else { steps::plan(choices, false) };
    compile(Source::new("random.json", plan.to_string()), &OnePlanHost(other.to_string()), &Options::default())
}

fn compilations() -> impl Strategy<Value = Compilation> {
    prop::collection::vec(any::<u8>(), 400).prop_map(random_compilation)
}

pub fn samples() -> impl Strategy<Value = Sample> {
    compilations().prop_filter_map("the plan has errors", |compilation| {
        Some(Sample { program: compilation.program()?.verify().unwrap(), compilation })
    })
}

/// Gives the same cases on every run, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` is set.
pub fn config(cases: u32) -> Config {
    let (given, set) = (Config::default(), |name| std::env::var_os(name).is_some());
    let cases = if set("PROPTEST_CASES") { given.cases } else { cases };
    let rng_seed = if set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(1) };
    Config { cases, rng_seed, failure_persistence: None, max_local_rejects: u32::MAX, ..given }
}
