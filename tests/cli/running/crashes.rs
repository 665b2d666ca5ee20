//! Tests that after any crash, a resume gives the same result as an uninterrupted run and repeats no finished call.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use planc_runtime::journal::Settings;
use planc_runtime::{
    CheckedInput, CompiledPlan, Completion, Conditions, Driver, History, Recording, Replay, Reuse, Run, RunConfig,
    RunHandle, Store,
};
use planc_vm::{Address, End, Event, Request, Status};
use proptest::prelude::*;

use super::*;
use crate::random::{self, Sample, samples};

/// An executor that records its requests. Outcomes depend only on the address, and `order` varies when they arrive.
struct ShuffledExecutor {
    world: random::World,
    order: u32,
    asked: RefCell<Vec<Address>>,
}

impl planc_runtime::Executor for ShuffledExecutor {
    fn try_immediate(&self, _: &Request) -> Option<Completion> {
        None
    }

    async fn execute(&self, request: &Arc<Request>, _: &RunHandle) -> Completion {
        self.asked.borrow_mut().push(request.address.clone());
        for _ in 0..(crc32fast::hash(request.address.as_str().as_bytes()) ^ self.order) % 4 {
            tokio::task::yield_now().await;
        }
        let Event::Outcome { outcome, usage, .. } = self.world.event(request) else { unreachable!() };
        Completion { outcome, usage, call: None }
    }
}

/// Executes the run, and returns how it ended and the addresses of its requests.
fn drive(driver: Driver, seed: u64, order: u32) -> (End, Vec<Address>) {
    let world = ShuffledExecutor { world: random::World { seed }, order, asked: RefCell::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let driven = runtime.block_on(driver.drive(&world, &mut ())).unwrap();
    assert!(driven.save_error.is_none());
    (driven.end, world.asked.take())
}

fn begin(sample: &Sample, home: &Path) -> Driver {
    let config = RunConfig {
        plan: CompiledPlan::from_parts(sample.bundle().compile(false).into(), sample.program.clone()),
        directory: home.into(),
        head: None,
        input: CheckedInput { text: "the input".into(), args: Sample::args() },
        limits: Sample::limits(3),
        settings: Settings::default(),
        parent: None,
    };
    Driver::create(&Store::at(home), config).unwrap()
}

fn replay_journal(run: &Run) -> (Replay, History) {
    let (mut replay, mut history) = (Replay::open(&run.journal).unwrap(), History::default());
    replay.play(&mut history).unwrap();
    (replay, history)
}

/// Replays a run, which may be a fork that has `inherited` outcomes, and returns the matcher for a fork of it.
fn reuse_of(run: &Run, mut inherited: Option<Reuse>) -> Reuse {
    let (mut replay, mut recording) = (Replay::open(&run.journal).unwrap(), Recording::of(run));
    replay.play(&mut (&mut recording, &mut inherited)).unwrap();
    if let Some(inherited) = inherited {
        inherited.extend_recording(&mut recording, &replay.program);
    }
    Reuse::new(replay.header().id.clone(), recording, &replay.program, Conditions::default()).unwrap()
}

/// Creates a temporary directory, in memory if possible, because each of the many resumes syncs its journal.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// Resumes from a prefix of the journal, and checks the result against that of the uninterrupted run.
fn check_resume(run: &Run, journal: &[u8], seed: u64, uninterrupted: &End) {
    std::fs::write(&run.journal, journal).unwrap();
    let (replay, history) = replay_journal(run);
    let end = match replay.end.clone() {
        // A resume would try the failure again, which the uninterrupted run did not.
        Some(end) if end.status == Status::Failed => end,
        _ => {
            let (limits, lock) = (replay.limits, run.lock().unwrap());
            let driver = Driver::resume(run.clone(), lock, replay, limits, Settings::default()).unwrap();
            let (end, asked) = drive(driver, seed, journal.len() as u32);
            let repeated =
                asked.iter().find(|address| history.get(address).is_some_and(|entry| entry.final_outcome().is_some()));
            assert_eq!(repeated, None, "cut at {}", journal.len());
            assert_eq!(replay_journal(run).0.end.as_ref(), Some(&end), "the resumed journal replays");
            end
        }
    };
    assert_eq!((&end.status, &end.output), (&uninterrupted.status, &uninterrupted.output), "cut at {}", journal.len());
    if end.status == Status::Done && end.cause.is_none() {
        assert_eq!(end.totals, uninterrupted.totals);
    }
}

fn line_ends(journal: &[u8]) -> Vec<usize> {
    journal.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(index, _)| index + 1).collect()
}

/// Checks that a fork made no request outside `finally`, paid nothing, and ended as its parent did.
fn check_all_reused((mut end, mut asked): (End, Vec<Address>), parent: &End) {
    asked.retain(|address| !address.parts().any(|part| part == planc_vm::Part::Name("finally".into())));
    assert_eq!(end.totals.usage.reused.take().unwrap_or_default(), parent.totals.usage.cost.unwrap_or_default());
    assert_eq!(without_run_ids(&end.output), without_run_ids(&parent.output));
    end.output = parent.output.clone();
    assert_eq!((&end, asked), (parent, Vec::new()));
}

/// A result may name a file in `RUN_DIR`, and a fork has a folder of its own.
fn without_run_ids(output: &planc_vm::Value) -> String {
    output
        .json()
        .split("/runs/")
        .enumerate()
        .map(|(index, part)| &part[if index == 0 { 0 } else { part.find('/').unwrap() }..])
        .collect()
}

proptest! {
    #![proptest_config(random::config(30))]

    #[test]
    fn a_crash_after_any_record_does_not_change_the_result(sample in samples(), seed: u64) {
        let home = scratch();
        let driver = begin(&sample, home.path());
        let run = driver.run().clone();
        let (uninterrupted, asked) = drive(driver, seed, 0);
        prop_assume!(asked.len() <= 40);
        let journal = std::fs::read(&run.journal).unwrap();
        line_ends(&journal).into_iter().for_each(|cut| check_resume(&run, &journal[..cut], seed, &uninterrupted));
    }

    #[test]
    fn a_fork_with_the_same_plan_makes_no_requests(sample in samples(), seed: u64) {
        let home = scratch();
        let driver = begin(&sample, home.path());
        let run = driver.run().clone();
        let (uninterrupted, _) = drive(driver, seed, 0);
        prop_assume!(uninterrupted.status != Status::Failed);
        let (replay, history) = replay_journal(&run);
        prop_assert!(planc_runtime::first_difference(&replay, &history, &sample.program, Sample::args()).unwrap().is_none());
        let reuse = Some(reuse_of(&run, None));
        check_all_reused(drive(begin(&sample, home.path()).with_reuse(reuse), seed, 1), &uninterrupted);
    }
}

proptest! {
    #![proptest_config(random::config(30))]

    #[test]
    fn a_fork_of_an_interrupted_fork_makes_no_requests(sample in samples(), seed: u64, cut: prop::sample::Index) {
        let home = scratch();
        let driver = begin(&sample, home.path());
        let run = driver.run().clone();
        let (uninterrupted, _) = drive(driver, seed, 0);
        prop_assume!(uninterrupted.status != Status::Failed);
        let original_reuse = reuse_of(&run, None);
        let driver = begin(&sample, home.path()).with_reuse(Some(original_reuse.clone()));
        let fork = driver.run().clone();
        drive(driver, seed, 1);
        let journal = std::fs::read(&fork.journal).unwrap();
        std::fs::write(&fork.journal, &journal[..*cut.get(&line_ends(&journal))]).unwrap();
        let reuse = Some(reuse_of(&fork, Some(original_reuse)));
        check_all_reused(drive(begin(&sample, home.path()).with_reuse(reuse), seed, 2), &uninterrupted);
    }
}

proptest! {
    #![proptest_config(random::config(4))]

    #[test]
    fn a_crash_at_any_byte_of_a_record_keeps_the_result(sample in samples(), seed: u64, last: prop::sample::Index) {
        let home = scratch();
        let driver = begin(&sample, home.path());
        let run = driver.run().clone();
        let (uninterrupted, asked) = drive(driver, seed, 0);
        prop_assume!((3..=20).contains(&asked.len()));
        let journal = std::fs::read(&run.journal).unwrap();
        let ends = line_ends(&journal);
        let last = last.index(ends.len() - 1);
        (ends[last]..=ends[last + 1]).for_each(|cut| check_resume(&run, &journal[..cut], seed, &uninterrupted));
    }
}

const FAN_OUT: &str = r#"name = "fan"

[[steps]]
name = "items"
each = "1000"

  [[steps.run]]
  name   = "work"
  agent  = "explore"
  prompt = "{{item}}"
"#;

/// An agent whose first call for an item above `$LIMIT` kills planc and leaves a process running in another session.
/// Other calls above the limit sleep until they are terminated.
const KILLING_AGENT: &str = r#"read -r item
echo "$PLANC_CALL" >> "$HOME/calls"
if [ "$item" -gt "$LIMIT" ]; then
    echo $$ >> "$HOME/pids"
    if mkdir "$HOME/killed-$LIMIT" 2> /dev/null; then
        setsid sleep 600 > /dev/null 2>&1 &
        echo $! >> "$HOME/pids"
        kill -9 $PPID
    fi
    exec sleep 600
fi
echo "r$item""#;

#[test]
fn a_fan_out_that_is_killed_a_hundred_times_completes_every_item() {
    let sandbox = project(FAN_OUT);
    sandbox.script("agent", KILLING_AGENT);
    let mut done = BTreeSet::new();
    for round in 0..=100 {
        let words: &[&str] =
            if round == 0 { &["run", "plan.toml", "--agent-command", "agent"] } else { &["resume", "last"] };
        let limit = if round == 100 { 1000 } else { round * 10 + 3 };
        let ran = CommandOutput::from(sandbox.command(words).arg("--quiet").env("LIMIT", limit.to_string()));
        assert_eq!(sandbox.new_calls().into_iter().find(|call| done.contains(call)), None, "round {round}");
        let journal = std::fs::read_to_string(sandbox.last_journal()).unwrap();
        let finishes = journal.lines().filter_map(|line| line.strip_prefix(r#"{"finish":"#)?.split('"').nth(5));
        done.extend(finishes.map(String::from));
        if round < 100 {
            ran.exits(-1);
        } else {
            let expected: Vec<_> = (1..=1000).map(|item| format!("r{item}")).collect();
            assert_eq!(serde_json::from_str::<Vec<String>>(&ran.exits(0).stdout).unwrap(), expected);
        }
    }
    assert!(done.len() == 1000 && done.contains("items[999]/work"));
    let pids = sandbox.home_file_lines("pids");
    assert!(pids.len() >= 200);
    assert_eq!(pids.iter().find(|pid| is_alive(pid)), None);
}
