//! Tests `wait`, the retries of commands, `backoff` and `idle_timeout`.

use rustix::process::Signal;

use super::*;

/// Returns the transcript of a plan test with these replies.
pub fn transcript(sandbox: &Sandbox, replies: &str) -> String {
    sandbox.write("plan.test.toml", format!("plan = 'plan.toml'\n[[cases]]\nname = 'one'\nreplies = {replies}"));
    sandbox.planc(&["test", "plan.test.toml", "--update"]);
    CommandOutput::from(sandbox.program("grep").args(["-rh", "", "--include=*.txt", "--include=*.snap", "."])).stdout
}

fn has_started(sandbox: &Sandbox, address: &str, times: usize) -> bool {
    let store = planc_runtime::Store::at(&sandbox.state());
    let journals = store.ids().into_iter().flatten().map(|id| std::fs::read_to_string(store.run(&id).journal));
    let is_start = |line: &&str| line.starts_with("{\"start\"") && line.contains(address);
    journals.flatten().any(|journal| journal.lines().filter(is_start).count() >= times)
}

/// Moves every time in the journal into the past, as if the run had been left alone for so long.
fn age_journal(sandbox: &Sandbox, secs: u64) {
    let aged = |mut line: Json| {
        let record = line.as_object_mut().unwrap();
        record.remove("crc");
        let at = &mut record.values_mut().next().unwrap()["at"];
        *at = (at.as_u64().unwrap() - secs * 1000).into();
        let text = line.to_string();
        format!("{},\"crc\":\"{:08x}\"}}\n", &text[..text.len() - 1], crc32fast::hash(text.as_bytes()))
    };
    let journal = sandbox.last_journal();
    sandbox.write(&journal, json_lines(&sandbox.read(&journal)).into_iter().map(aged).collect::<String>());
}

const LONG_WAIT: &str = "name = 't'
steps = [{ name = 'pause', wait = '10h' }, { name = 'after', agent = 'explore', prompt = 'Go' }]";

#[test]
fn a_wait_can_be_interrupted_and_a_resume_waits_only_for_what_is_left() {
    for (ending, code) in [(Signal::INT, 130), (Signal::KILL, -1)] {
        let sandbox = project(LONG_WAIT);
        let child = sandbox.start_plan(&[]);
        wait_until("the wait starts", || has_started(&sandbox, "pause:wait", 1));
        signal(&child, ending);
        wait_for_exit(child).exits(code);

        age_journal(&sandbox, 5 * 3600);
        let child = sandbox.command(&["resume", "last"]).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the wait continues", || has_started(&sandbox, "pause:wait", 2));
        sandbox.planc(&["stop", "last", "--drain"]).exits(0);
        wait_for_exit(child).exits(5).says("pause: wait for 10h");
        assert!(sandbox.new_calls().is_empty());

        age_journal(&sandbox, 5 * 3600);
        assert_eq!(sandbox.resume(&[]).exits(0).stdout, "re: Go\n");
        assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, "re: Go\n");
    }
}

#[test]
fn a_wait_is_virtual_in_a_simulation_and_in_a_test() {
    let sandbox = project(LONG_WAIT);
    sandbox.planc(&["run", "plan.toml", "--simulate"]).exits(0);
    assert!(transcript(&sandbox, "{ after = 'Done' }").contains("wait pause\n  took 36000 s\n"));
}

#[test]
fn a_wait_holds_no_slot_and_needs_none() {
    let sandbox = project(
        "name = 't'
        [[steps]]
        name = 'all'
        parallel = true
        run = [
            { name = 'first', wait = '10h' },
            { name = 'work', agent = 'builder', prompt = 'Go' },
            { name = 'last', wait = '10h' },
        ]",
    );
    let child = sandbox.start_plan(&["--concurrency", "1"]);
    wait_until("everything starts", || has_started(&sandbox, "last:wait", 1) && sandbox.home().join("calls").exists());
    signal(&child, Signal::TERM);
    wait_for_exit(child).exits(5);
}

#[test]
fn backoff_doubles_up_to_sixteen_times() {
    for (work, reply) in
        [("command = 'false'", "{ exit_code = 1 }"), ("agent = 'explore'\nprompt = 'Go'", "{ error = 'no' }")]
    {
        let sandbox = project(&format!("name = 't'\n[[steps]]\nname = 'a'\nretries = 7\nbackoff = '1m'\n{work}"));
        let transcript = transcript(&sandbox, &format!("{{ a = {reply} }}"));
        let waits: Vec<_> = transcript.lines().filter_map(|line| line.strip_prefix("  took ")).collect();
        assert_eq!(waits, ["60 s", "120 s", "240 s", "480 s", "960 s", "960 s", "960 s"], "{transcript}");
    }
}

/// A command that passes at its third start.
const FLAKY: &str = r#"echo x >> "$HOME/tries"; test $(wc -l < "$HOME/tries") -ge 3"#;

#[test]
fn a_command_is_retried_until_it_passes() {
    let sandbox =
        project(&format!("name = 't'\n[[steps]]\nname = 'a'\ncommand = '{FLAKY}'\nretries = 5\nbackoff = '1s'"));
    let events = json_lines(&sandbox.run_plan(&["--format", "jsonl"]).exits(0).says("a: wait for 2s").stdout);
    assert_eq!(sandbox.home_file_lines("tries").len(), 3);
    assert_eq!(events[events.len() - 2]["failures"], serde_json::json!([]));
}

#[test]
fn a_command_without_retries_left_fails_as_usual_and_a_resume_has_them_again() {
    let sandbox =
        project(&format!("name = 't'\n[[steps]]\nname = 'a'\ncommand = '{FLAKY}'\nretries = 1\nrequired = true"));
    sandbox.run_plan(&[]).exits(1).says("must pass");
    assert_eq!(sandbox.home_file_lines("tries").len(), 2);
    sandbox.remove_marker("tries");
    sandbox.resume(&[]).exits(1);
    assert_eq!(sandbox.home_file_lines("tries").len(), 2);

    sandbox.write("plan.toml", "name = 't'\nsteps = [{ name = 'a', command = 'no-such-program', retries = 2 }]");
    sandbox.run_plan(&[]).exits(1).says("failed after 3 attempts");
}

#[test]
fn a_fork_waits_again_only_after_something_that_has_changed() {
    let plan = "name = 't'
    output = 'a'
    steps = [
        { name = 'a', agent = 'explore', prompt = 'First' },
        { name = 'pause', wait = 1 },
        { name = 'b', agent = 'explore', prompt = 'Second' },
    ]";
    let sandbox = project(plan);
    sandbox.run_plan(&[]).exits(0);
    let forecast = |from: &str| {
        sandbox.write("edited.toml", plan.replace(from, "Other"));
        sandbox.resume(&["--plan", "edited.toml", "--dry-run"]).exits(0).stdout
    };
    assert!(!forecast("Second").contains("waits after"));
    sandbox.write("edited.toml", plan.replace("First", "Other"));
    sandbox.resume(&["--plan", "edited.toml"]).exits(0).says("b is reused");
    let journal = sandbox.read(sandbox.last_journal());
    let waited = json_lines(&journal).into_iter().find(|line| line["finish"]["address"] == "pause:wait").unwrap();
    assert!(waited["finish"]["reused"].is_null(), "{journal}");
}

#[test]
fn idle_timeout_ends_a_silent_command_or_agent() {
    let sandbox = project("name = 't'\nsteps = [{ name = 'a', command = 'echo hi; sleep 600', idle_timeout = 1 }]");
    sandbox.run_plan(&[]).exits(1).says("showed no activity for 1s");

    sandbox.write(
        "plan.toml",
        "name = 't'\nsteps = [{ name = 'a', agent = 'explore', prompt = 'Go', idle_timeout = '1s' }]",
    );
    sandbox.create_marker("hang-a");
    sandbox.run_plan(&[]).exits(1).says("showed no activity for 1s");
    assert!(!sandbox.home_file_lines("pids").iter().any(|pid| is_alive(pid)));
}

#[test]
fn output_on_either_stream_is_activity() {
    let chatty = "while :; do printf . >&2; sleep 0.02; done";
    let sandbox = project(&format!(
        "name = 't'\nsteps = [{{ name = 'a', command = '{chatty}', idle_timeout = 3, timeout = 4 }}]"
    ));
    sandbox.run_plan(&[]).exits(1).says("timed out after 4s");
}

#[test]
fn idle_timeout_is_refused_where_activity_cannot_be_seen() {
    let sandbox = project("name = 't'\nsteps = [{ name = 'a', agent = 'explore', prompt = 'Go', idle_timeout = 5 }]");
    sandbox.planc(&["run", "plan.toml", "--backend", "openai"]).exits(2).says("`idle_timeout` cannot be enforced");
}

#[test]
fn the_unit_of_a_time_can_be_in_upper_case() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', wait = '10M' }, { name = 'b', wait = '1H 5S' }]");
    let summary = sandbox.planc(&["compile", "plan.toml", "--emit", "summary"]).exits(0).stdout;
    assert!(summary.contains("10m\n") && summary.contains("1h 5s"), "{summary}");
}
