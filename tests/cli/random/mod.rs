//! Random plans in every dialect, a world that answers them by address alone, and what must hold for all of them.

mod phases;
mod promises;
mod rehearsals;
mod steps;
mod tasks;
mod world;

use planc_compiler::{Bundle, Compilation, Host, Options, Source, compile};
use planc_vm::{Event, Limits, Value, Verified};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

pub use self::world::World;

/// The same cases on every run, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` asks for others.
pub fn config(cases: u32) -> Config {
    let (given, set) = (Config::default(), |name| std::env::var_os(name).is_some());
    let cases = if set("PROPTEST_CASES") { given.cases } else { cases };
    let rng_seed = if set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(1) };
    Config { cases, rng_seed, failure_persistence: None, max_local_rejects: u32::MAX, ..given }
}

/// Choices drawn from bytes that proptest made, so that shrinking the bytes simplifies the plan.
pub struct Dice(std::vec::IntoIter<u8>);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }
}

/// The schema of every random reply that has one, but for oceancode's named schemas.
fn schema() -> Json {
    let rows = json!({"type": "array", "items": {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}});
    json!({"type": "object", "required": ["pass", "rows"], "properties": {"pass": {"type": "boolean"}, "rows": rows}})
}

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
        Limits { concurrency, max_agents: u64::MAX, max_cost: None }
    }
}

impl std::fmt::Debug for Sample {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}\n{:?}", self.bundle().plan.text, self.bundle().plans)
    }
}

/// Has one other plan, for `use`.
struct Neighbour(String);

impl Host for Neighbour {
    fn plan(&self, _from: &str, _target: &str) -> Result<Source, String> {
        Ok(Source::new("other.json", self.0.as_str()))
    }
}

/// Many of them read a name that they should not: those the compiler must refuse, and the rest must run.
fn draft(bytes: Vec<u8>) -> Compilation {
    let dice = &mut Dice(bytes.into_iter());
    let plan = match dice.below(4) {
        0 | 1 => steps::plan(dice, true),
        2 => phases::plan(dice),
        _ => tasks::plan(dice),
    };
    let other = if dice.one_in(2) { tasks::plan(dice) } else { steps::plan(dice, false) };
    compile(Source::new("random.json", plan.to_string()), &Neighbour(other.to_string()), &Options::default())
}

fn drafts() -> impl Strategy<Value = Compilation> {
    prop::collection::vec(any::<u8>(), 400).prop_map(draft)
}

pub fn samples() -> impl Strategy<Value = Sample> {
    drafts().prop_filter_map("the plan has errors", |compilation| {
        Some(Sample { program: compilation.program()?.verify().unwrap(), compilation })
    })
}

/// Guards the properties against going hollow, should the compiler come to refuse what the generators write.
#[test]
fn samples_run_every_kind_of_request_to_every_end() {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::new(config(1));
    let mut seen = std::collections::BTreeMap::new();
    for seed in 0..400 {
        let sample = samples().new_tree(&mut runner).unwrap().current();
        let run = World { seed }.run(&sample.program, 4, 0);
        let variant = |shown: String| shown.chars().take_while(char::is_ascii_alphabetic).collect::<String>();
        let mut kinds: Vec<_> = run.requests().map(|request| variant(format!("{:?}", request.action))).collect();
        kinds.extend([run.end().status.word().into(), format!("{:?}", sample.compilation.plans[0].dialect)]);
        kinds.extend(planc_compiler::optimize::reasons(&sample.compilation.plans).first().map(|_| "optimized".into()));
        kinds.into_iter().for_each(|kind| *seen.entry(kind).or_insert(0) += 1);
    }
    let wanted = "Steps Phases Tasks Call Command Ask Facts Open Diff Merge Keep Save done failed blocked optimized";
    assert!(wanted.split(' ').all(|kind| seen.contains_key(kind)), "{seen:?}");
}
