//! Properties of simulation, drafted test cases and exploration that hold for every plan.

use std::convert::Infallible;

use planc_compiler::Source;
use planc_tools::testing::snapshot::{Comparison, compare};
use planc_tools::testing::{
    Coverage, DraftExpectation, Response, Simulation, Start, TestFile, Trace, explore, run_mocked,
};
use planc_vm::{Action, CauseKind, Limits, Request};
use proptest::prelude::*;

use super::sample::{Sample, config, samples};
use super::world::World;

fn start(sample: &Sample) -> Start {
    Start { args: Sample::args(), ..Start::new(&sample.program, "the input") }
}

fn in_world(sample: &Sample, seed: u64) -> Trace {
    let respond = |request: &Request| {
        let time = if let Action::Wait(time) = request.action { time } else { Default::default() };
        Ok::<_, Infallible>(Response { time, ..Response::immediate(World { seed }.outcome(request)) })
    };
    run_mocked(&sample.program, start(sample), respond).unwrap()
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_run_written_as_a_case_runs_the_same(sample in samples(), seed: u64) {
        let run = in_world(&sample, seed);
        let text = run.draft_case("case", DraftExpectation::SameResult);
        let file = TestFile::read(&Source::new("random.test.toml", &*text)).unwrap();
        let result = file.cases[0].run(&sample.program, Limits::default(), &Default::default());
        prop_assert_eq!(result.failures, [], "{}", text);
        prop_assert_eq!(compare(&run.transcript(), &result.run.unwrap().transcript()), Comparison::Same);
    }

    #[test]
    fn a_simulation_has_no_failed_call_and_no_error(sample in samples()) {
        let mut simulation = Simulation::new(&sample.program, start(&sample));
        let respond = |request: &_| Ok::<_, Infallible>(simulation.respond(request));
        let run = run_mocked(&sample.program, start(&sample), respond).unwrap();
        prop_assert_eq!(run.end.totals.failed, 0);
        let kind = run.end.cause.as_ref().map(|cause| cause.kind);
        prop_assert!(!matches!(kind, Some(CauseKind::Error | CauseKind::Unavailable)), "{:?}", run.end.cause);
    }
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn exploration_reaches_whatever_random_replies_do(sample in samples()) {
        let mut by_chance = Coverage::new(&sample.program);
        for seed in 0..20 {
            by_chance.add(&in_world(&sample, seed));
        }
        let explored = explore(&sample.program).coverage.points(&sample.program);
        for (point, taken) in by_chance.points(&sample.program) {
            prop_assert!(explored[&point] || !taken, "{:?}", point);
        }
    }
}
