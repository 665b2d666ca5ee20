//! Waiting, stopping and trying again.

use super::farm::{ECHO, Farm, fan_out};
use super::server::until;

const PAYS_AND_IS_REFUSED_ONCE: &str = r#"echo '{"cost": 0.25}' > "$PLANC_USAGE"
[ -e "$HOME/refused" ] || { touch "$HOME/refused"; exit 75; }; echo fine"#;

#[test]
#[ignore = "needs a Temporal server"]
fn a_run_says_that_no_worker_is_there_and_withdraws_its_calls() {
    let farm = Farm::new(&fan_out(3), ECHO);
    let mut run = farm.run(&[]);
    run.until_it_says("no worker is polling the task queue `planc`");
    farm.sandbox.planc(&["stop", "last", "--drain"]).exits(0);
    run.finish().exits(5);

    let _worker = farm.worker("a");
    farm.resume().finish().exits(0);
    assert_eq!(farm.starts(), 3);
}

#[test]
#[ignore = "needs a Temporal server"]
fn ctrl_c_ends_the_agents_and_a_resume_asks_again() {
    let farm = Farm::new(&fan_out(2), ECHO);
    let worker = farm.worker("a");
    farm.hold();
    let run = farm.run(&[]);
    farm.until_started(2);
    run.signal("INT");
    run.finish().exits(130);
    until("both agents to be ended", || worker.stderr().matches(": cancelled").count() == 2);

    farm.release();
    assert_eq!(farm.resume().finish().exits(0).stdout.trim(), r#"["saw item 1","saw item 2"]"#);
    assert_eq!(farm.starts(), 4);
}

#[test]
#[ignore = "needs a Temporal server"]
fn a_resume_attaches_to_the_try_that_followed_a_rate_limit() {
    let limited = r#"[ -e "$HOME/refused" ] || { touch "$HOME/refused" "$HOME/hold"; exit 75; }
        echo '{"cost": 0.25}' > "$PLANC_USAGE"; echo fine"#;
    let farm = Farm::new(&fan_out(1), limited);
    let _worker = farm.worker("a");
    let mut run = farm.run(&[]);
    farm.until_started(2);
    run.kill();

    run = farm.resume();
    run.until_it_says("kept");
    farm.release();
    assert_eq!(run.finish().exits(0).says("$0.25").stdout.trim(), r#"["fine"]"#);
    assert_eq!(farm.starts(), 2);
}

#[test]
#[ignore = "needs a Temporal server"]
fn a_try_that_ends_while_the_run_is_dead_is_counted_once() {
    let farm = Farm::new(&fan_out(1), PAYS_AND_IS_REFUSED_ONCE);
    let worker = farm.worker("a");
    farm.hold();
    let mut run = farm.run(&["--max-cost", "0.2"]);
    farm.until_started(1);
    run.kill();
    farm.release();
    until("the try to end", || worker.stderr().matches("/look: ").count() == 2);

    farm.resume().finish().exits(5).says("$0.25");
    assert_eq!(farm.starts(), 1);
    farm.sandbox.planc(&["resume", "last", "--max-cost", "1"]).exits(0).says("$0.50");
    assert_eq!(farm.starts(), 2);
}

#[test]
#[ignore = "needs a Temporal server"]
fn a_try_that_the_run_saw_end_is_counted_once() {
    let farm = Farm::new(&fan_out(1), PAYS_AND_IS_REFUSED_ONCE);
    let _worker = farm.worker("a");
    farm.run(&[]).finish().exits(0).says("$0.50");
}

#[test]
#[ignore = "needs a Temporal server"]
fn a_worker_finishes_on_one_signal_and_hands_over_on_two() {
    let farm = Farm::new(&fan_out(1), ECHO);
    farm.hold();
    let (mut first, run) = (farm.worker("first"), farm.run(&[]));
    farm.until_started(1);
    first.signal("TERM");
    first.until_it_says("taking no more calls");
    first.signal("TERM");
    first.finish().exits(0);

    let mut second = farm.worker("second");
    farm.until_started(2);
    second.signal("TERM");
    second.until_it_says("taking no more calls");
    farm.release();
    second.finish().exits(0).says("answered");
    run.finish().exits(0);
    assert_eq!(farm.starts(), 2);
    assert_eq!(std::fs::read_dir(farm.sandbox.home().join("second/state/workers")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs a Temporal server"]
fn an_outage_that_outlasts_the_patience_stops_the_run_resumably() {
    let mut farm = Farm::new(&fan_out(1), ECHO);
    farm.hold();
    let (_worker, run) = (farm.worker("a"), farm.run(&["--patience", "1"]));
    farm.until_started(1);
    farm.server.kill();
    run.finish().exits(5).says("does not answer");
    farm.resume().finish().exits(2).says("cannot connect to Temporal");

    farm.release();
    farm.server.start(&farm.sandbox);
    farm.sandbox.planc(&["resume", "last", "--patience", "5m"]).exits(0);
    assert_eq!(farm.starts(), 1);
}
