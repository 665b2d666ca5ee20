//! Tests `max_cost` and the accounting of costs with real agent processes.

use super::*;

const FAN_OUT: &str =
    "name = 'fan'\n[[steps]]\nname = 'f'\neach = '40'\nrun = [{ name = 'a', agent = 'explore', prompt = '{{item}}' }]";

#[test]
fn a_wide_run_passes_its_budget_by_less_than_one_call() {
    let sandbox = project(FAN_OUT);
    for (budget, calls) in [("0.001", 1), ("0.095", 10), ("0.2", 20)] {
        sandbox.run_plan(&["--max-cost", budget]).exits(5).says("is spent");
        assert_eq!(sandbox.new_calls().len(), calls, "under {budget}");
    }
}

#[test]
fn a_call_of_unknown_cost_stops_the_run_before_the_next_call() {
    let sandbox = project(FAN_OUT);
    sandbox.script("agent", r#"echo "$PLANC_CALL" >> "$HOME/calls"; echo ok"#);
    sandbox.run_plan(&["--max-cost", "5"]).exits(5).says("`f[0]/a` is unknown").says("`[prices]`");
    assert_eq!(sandbox.new_calls(), ["f[0]/a"]);
    sandbox.planc(&["replay", "last"]).exits(5).says("--max-cost none");
    sandbox.resume(&["--max-cost", "none"]).exits(0);
    assert_eq!(sandbox.new_calls().len(), 39);
    // A fork pays nothing for what it reuses, so the unknown costs do not stop it.
    sandbox.resume(&["--plan", "plan.toml", "--max-cost", "5"]).exits(0);
    sandbox.planc(&["run", "plan.toml", "--simulate", "--max-cost", "5"]).exits(0);
}

#[test]
fn only_the_own_budget_of_a_plain_octomind_plan_allows_an_unknown_cost() {
    let plan = "name = 'p'\nmax_cost = 5\nsteps = [{ name = 'a', role = 'r', prompt = 'A' }, { name = 'b', role = 'r', prompt = '{{a}}' }]";
    let sandbox = project(plan);
    sandbox.script("agent", "echo ok");
    sandbox.run_plan(&[]).exits(0).says("warning: `max_cost` did not count 2 calls of unknown cost");
    sandbox.run_plan(&["--max-cost", "5"]).exits(5).says("is unknown");
    sandbox.write("plan.toml", plan.replace("role = 'r'", "agent = 'explore'"));
    sandbox.run_plan(&[]).exits(5).says("is unknown");
}

#[test]
fn a_back_end_that_takes_a_cap_gets_a_share_for_each_call() {
    let sandbox = project(&FAN_OUT.replace("40", "4"));
    let result = r#"{"type":"result","subtype":"success","result":"ok","modelUsage":{"m":{"costUSD":0.01}}}"#;
    sandbox.script("claude", &format!("cat > /dev/null; echo \"$*\" >> \"$HOME/flags\"; echo '{result}'"));
    sandbox.planc(&["run", "plan.toml", "--backend", "claude", "--max-cost", "2"]).exits(0);
    let flags = sandbox.home_file_lines("flags");
    assert_eq!(flags.iter().filter(|flags| flags.contains("--max-budget-usd 0.5")).count(), 4, "{flags:?}");
}

#[test]
fn what_a_call_reported_before_a_kill_counts_on_resume() {
    let sandbox = project(CHAIN);
    sandbox.create_marker("hang-b");
    let mut child = sandbox.start_plan(&["--input", "x", "--max-cost", "0.02"]);
    wait_until("the call hangs", || !sandbox.home_file_lines("pids").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.remove_marker("hang-b");
    sandbox.resume(&[]).exits(5).says("$0.02 is spent");
    assert_eq!(sandbox.new_calls(), ["a", "b"]);
    sandbox.resume(&["--max-cost", "1"]).exits(0).says("3 calls · $0.04");
    sandbox.planc(&["replay", "last"]).exits(0).says("3 calls · $0.04");
}

#[test]
fn what_a_stream_reported_before_a_kill_counts_on_resume() {
    let sandbox = project(&FAN_OUT.replace("40", "1"));
    let usage = r#"{"type":"assistant","message":{"id":"m","content":[],"usage":{"input_tokens":700}}}"#;
    sandbox.script("claude", &format!("cat > /dev/null; echo '{usage}'; exec sleep 100"));
    let mut command = sandbox.command(&["run", "plan.toml", "--backend", "claude"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let has_usage = |folder: std::path::PathBuf| {
        let mut files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.file_name());
        files.any(|name| name.to_str().is_some_and(|name| name.starts_with("usage-") && name.ends_with(".json")))
    };
    wait_until("the usage is kept", || sandbox.runs().into_iter().any(has_usage));
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.script("claude", r#"cat > /dev/null; echo '{"type":"result","subtype":"success","result":"ok"}'"#);
    sandbox.resume(&[]).exits(0).says("700 tokens");
}

#[test]
fn runs_shows_what_a_fork_paid_apart_from_what_it_reused() {
    let sandbox = project(CHAIN);
    sandbox.run_plan(&["--input", "x"]).exits(0);
    sandbox.resume(&["--from", "c"]).exits(0);
    assert!(sandbox.planc(&["runs"]).exits(0).stdout.contains("$0.01 (+$0.02 reused)"));
    let runs = json_lines(&sandbox.planc(&["runs", "--format", "json"]).exits(0).stdout);
    let costs = |run: &Json| ["cost", "paid_cost", "reused_cost"].map(|key| run[key].as_f64().unwrap());
    assert_eq!([costs(&runs[0]), costs(&runs[1])], [[0.03, 0.01, 0.02], [0.03, 0.03, 0.0]]);
}

#[test]
fn an_optimized_run_has_the_same_status_under_a_budget() {
    let vote = "{ name = 'v', agent = 'judge', schema = 'verdict', votes = 5, accept = 'pass', prompt = 'Right?' }";
    let sandbox = project(&format!("name = 'vote'\noutput = 'v.accepted'\nsteps = [{vote}]"));
    sandbox.script("agent", &AGENT.replace(r#"echo "re: $prompt""#, r#"echo '{"pass": true, "findings": []}'"#));
    sandbox.run_plan(&["--optimize"]).exits(0).says("3 calls");
    sandbox.run_plan(&["--max-cost", "0.04"]).exits(5);
    sandbox.run_plan(&["--max-cost", "0.04", "--optimize"]).exits(5).says("is not optimized");
    sandbox.planc(&["replay", "last"]).exits(5);
    sandbox.write(
        "plan.toml",
        format!("name = 'vote'\noutput = 'v.accepted'\nsteps = [{vote}]").replace("judge", "builder"),
    );
    sandbox.run_plan(&["--optimize"]).exits(0).says("5 calls");
}

#[test]
fn a_used_plan_cannot_have_a_lower_budget_than_the_run() {
    let uses = "name = 'p'\nsteps = [{ name = 'u', use = './used.toml' }]";
    let sandbox = project(uses);
    sandbox.write("used.toml", "name = 'used'\nmax_cost = 2\nsteps = [{ name = 'a', prompt = 'x' }]");
    for (first_line, code) in [("", 1), ("max_cost = 3", 1), ("max_cost = 2", 0), ("max_cost = 1", 0)] {
        sandbox.write("plan.toml", format!("{first_line}\n{uses}"));
        let ran = sandbox.run_plan(&[]).exits(code);
        assert_eq!(ran.stderr.contains("error[no-effect]"), code == 1, "{}", ran.stderr);
    }
    sandbox.write("plan.toml", uses);
    sandbox.planc(&["compile", "plan.toml", "--allow", "no-effect"]).exits(0);
}
