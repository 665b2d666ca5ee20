//! Ctrl-C, `stop`, `--detach`, and a process that dies.

use rustix::process::Signal;

use super::*;

/// A run of `CHAIN` that has come to `b`, and stays there.
fn hanging() -> (Sandbox, Child) {
    let sandbox = project(CHAIN);
    sandbox.mark("hang-b");
    let child = sandbox.start_plan(&["--input", "x"]);
    wait_until("the agent hangs", || !sandbox.lines_of("pids").is_empty());
    (sandbox, child)
}

fn resumes_at_b(sandbox: &Sandbox) {
    assert!(!is_alive(&sandbox.lines_of("pids")[0]));
    sandbox.unmark("hang-b");
    assert_eq!(sandbox.resume(&[]).exits(0).stdout, "re: C re: B re: A x\n");
    assert_eq!(sandbox.new_calls(), ["a", "b", "b", "c"]);
}

#[test]
fn ctrl_c_ends_the_children_and_says_how_to_go_on() {
    let (sandbox, child) = hanging();
    signal(&child, Signal::INT);
    finished(child).exits(130).says("to go on: planc resume ");
    assert_eq!(sandbox.last_status(), "interrupted");
    sandbox.planc(&["replay", "last"]).exits(130);
    resumes_at_b(&sandbox);
}

#[test]
fn a_second_ctrl_c_does_not_wait_for_a_stubborn_child() {
    let sandbox = project(CHAIN);
    sandbox.script(
        "agent",
        r#"trap 'echo term >> "$HOME/calls"' TERM; echo $$ >> "$HOME/pids"; while true; do sleep 0.05; done"#,
    );
    let child = sandbox.start_plan(&["--input", "x"]);
    wait_until("the agent runs", || !sandbox.lines_of("pids").is_empty());
    signal(&child, Signal::INT);
    wait_until("the agent is asked to end", || !sandbox.lines_of("calls").is_empty());
    signal(&child, Signal::INT);
    finished(child).exits(130).says("planc resume");
    wait_until("the agent is gone", || !is_alive(&sandbox.lines_of("pids")[0]));
}

#[test]
fn stop_ends_a_run_that_no_second_process_may_drive() {
    let (sandbox, child) = hanging();
    assert_eq!(sandbox.last_status(), "running");
    sandbox.resume(&[]).exits(2).says("running in another process");
    sandbox.resume(&["--from", "a"]).exits(2).says("running in another process");
    sandbox.planc(&["runs", "--prune", "--older-than", "0"]).exits(0).says("deleted 0 runs");
    sandbox.planc(&["stop", "last"]).exits(0).says("is stopped");
    finished(child).exits(5);
    sandbox.planc(&["stop", "last"]).exits(0).says("not running");
    resumes_at_b(&sandbox);
}

#[test]
fn drain_lets_the_call_in_flight_finish() {
    let (sandbox, child) = hanging();
    sandbox.planc(&["stop", "last", "--drain", "--no-wait"]).exits(0);
    wait_until("the run halts", || sandbox.read(sandbox.last_journal()).contains(r#"{"halt":"#));
    sandbox.unmark("hang-b");
    finished(child).exits(5);
    sandbox.resume(&[]).exits(0);
    assert_eq!(sandbox.new_calls(), ["a", "b", "c"]);
}

#[test]
fn a_run_whose_process_died_is_interrupted() {
    let (sandbox, child) = hanging();
    signal(&child, Signal::KILL);
    finished(child).exits(-1);
    assert_eq!(sandbox.last_status(), "interrupted");
    sandbox.planc(&["replay", "last"]).exits(5).says("its process ended");
    wait_until("the agent is gone", || !is_alive(&sandbox.lines_of("pids")[0]));
    resumes_at_b(&sandbox);
}

#[test]
fn a_detached_run_outlives_its_command_and_can_be_followed() {
    let sandbox = project(CHAIN);
    sandbox.run_plan(&["--detach"]).exits(2).says("there is none");
    sandbox.mark("hang-b");
    let id = sandbox.run_plan(&["--input", "x", "--detach"]).exits(0).stdout;
    assert_eq!(sandbox.last_status(), "running");
    let mut follow = sandbox.command(&["show", id.trim(), "--follow"]);
    let follow = follow.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the agent hangs", || !sandbox.lines_of("pids").is_empty());
    sandbox.unmark("hang-b");
    assert_eq!(finished(follow).exits(0).says("✓ a ").says("✓ c ").stdout, "re: C re: B re: A x\n");
}
