//! Tests `finally` and the run's timeout.

use rustix::process::Signal;

use super::*;

/// Takes a lock, makes two calls, and releases the lock. Each command hangs or fails as the agent does.
const LOCKED: &str = r#"name = "locked"
steps = [
  { name = "lock", command = ["step", "lock"] },
  { name = "a", agent = "explore", prompt = "A" },
  { name = "b", agent = "explore", prompt = "B {{a}}" },
]
finally = [
  { name = "log", command = ["note", "{{run.status}}|{{run.cost}}|{{a}}|{{b}}|{{run.error}}"], writes = false },
  { name = "tell", agent = "explore", prompt = "It is {{run.status}}" },
  { name = "unlock", command = ["step", "unlock"] },
]
"#;

const INNER: &str = r#"name = "inner"
steps = [{ name = "work", agent = "explore", prompt = "W {{input}}" }]
finally = [{ name = "leave", command = ["note", "{{input}} {{run.status}}"] }]
"#;

const OUTER: &str = r#"name = "outer"
steps = [
  { name = "names", value = ["'x'", "'y'"] },
  { name = "all", each = "names", run = [{ name = "one", use = "./inner.toml", input = "{{item}}" }] },
  { name = "last", agent = "explore", prompt = "L {{all}}" },
]
finally = [{ name = "end", command = ["note", "outer {{run.status}}"], writes = false }]
"#;

fn project_with(plan: &str) -> Sandbox {
    let sandbox = project(plan);
    sandbox.write("inner.toml", INNER);
    sandbox.script("note", r#"echo "$1" >> "$HOME/notes""#);
    sandbox.script("step", r#"PLANC_CALL=$1 PLANC_STEP=$1 PLANC_USAGE=/dev/null exec agent"#);
    sandbox
}

impl Sandbox {
    /// Returns what `note` has logged since the previous use of this method.
    fn new_notes(&self) -> Vec<String> {
        let notes = self.home_file_lines("notes");
        self.remove_marker("notes");
        notes
    }

    /// Starts the plan and waits until it hangs in this step.
    fn start_hanging_in(&self, step: &str, flags: &[&str]) -> Child {
        self.create_marker(&format!("hang-{step}"));
        let mut child = self.start_plan(flags);
        let hangs = || !self.home_file_lines("pids").is_empty();
        wait_until("the step hangs", || hangs() || child.try_wait().unwrap().is_some());
        assert!(hangs(), "{:?}", wait_for_exit(child));
        child
    }

    fn wait_for_halt(&self) {
        wait_until("the run halts", || self.read(self.last_journal()).contains(r#"{"halt":"#));
    }
}

#[test]
fn it_runs_after_a_run_that_is_done_and_keeps_its_result() {
    let sandbox = project_with(LOCKED);
    assert_eq!(sandbox.run_plan(&[]).exits(0).stdout, "re: B re: A\n");
    assert_eq!(sandbox.new_calls(), ["lock", "a", "b", "finally/tell", "unlock"]);
    assert_eq!(sandbox.new_notes(), ["done|0.02|re: A|re: B re: A|null"]);
    assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, "re: B re: A\n");
    sandbox.planc(&["replay", "last", "--plan", "plan.toml"]).exits(0);
    sandbox.resume(&[]).exits(0);
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn after_a_clean_up_a_resume_needs_force_and_cleans_up_again() {
    let sandbox = project_with(LOCKED);
    sandbox.create_marker("fail-b");
    sandbox.run_plan(&[]).exits(1).says("--from STEP").says("--force");
    assert!(sandbox.new_notes()[0].starts_with("failed|0.02|re: A||step `b` failed"));
    sandbox.new_calls();
    sandbox.remove_marker("fail-b");
    sandbox.resume(&[]).exits(2).says("`finally/unlock`").says("--from STEP").says("--force");
    assert!(sandbox.new_calls().is_empty());
    sandbox.resume(&["--force"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["b~2", "finally@2/tell", "unlock"]);
    sandbox.planc(&["replay", "last"]).exits(0);
    sandbox.planc(&["replay", "last", "--plan", "plan.toml"]).exits(0);
}

#[test]
fn commands_that_do_not_write_allow_a_plain_resume() {
    let sandbox = project_with(&LOCKED.replace(r#""unlock"] }"#, r#""unlock"], writes = false }"#));
    sandbox.run_plan(&["--max-cost", "0.01"]).exits(5);
    assert_eq!(sandbox.new_calls(), ["lock", "a", "unlock"]);
    sandbox.resume(&["--max-cost", "none"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["b", "finally@2/tell", "unlock"]);
}

#[test]
fn its_failure_fails_a_run_that_was_done_and_a_resume_repeats_only_finally() {
    let sandbox = project_with(LOCKED);
    sandbox.create_marker("fail-unlock");
    assert_eq!(sandbox.run_plan(&[]).exits(1).says("step `unlock` did not pass").stdout, "");
    sandbox.new_calls();
    sandbox.remove_marker("fail-unlock");
    assert_eq!(sandbox.resume(&["--force"]).exits(0).stdout, "re: B re: A\n");
    assert_eq!(sandbox.new_calls(), ["finally@2/tell", "unlock"]);
}

#[test]
fn its_failure_does_not_hide_the_first_one() {
    let sandbox = project_with(LOCKED);
    sandbox.create_marker("fail-a");
    sandbox.create_marker("fail-tell");
    let events = json_lines(&sandbox.run_plan(&["--format", "jsonl"]).exits(1).stdout);
    let result = &events[events.len() - 2];
    assert!(result["reason"].as_str().unwrap().starts_with("step `a` failed"), "{result}");
    assert_eq!(result["failures"].as_array().unwrap().len(), 1);
    assert_eq!(result["failures"][0]["address"], "finally/tell");
}

#[test]
fn it_sees_each_status_of_a_stop_step() {
    for (status, code, note) in [("done", 0, "done|null"), ("failed", 1, "failed|why"), ("blocked", 4, "blocked|why")] {
        let sandbox = project_with(&format!(
            r#"name = "stops"
steps = [{{ name = "end", stop = "why", status = "{status}" }}]
finally = [{{ name = "log", command = ["note", "{{{{run.status}}}}|{{{{run.error}}}}"] }}]"#
        ));
        sandbox.run_plan(&[]).exits(code);
        assert_eq!(sandbox.new_notes(), [note]);
    }
}

#[test]
fn it_does_not_run_while_the_plan_waits_and_reads_the_id_of_the_run() {
    let sandbox = project_with(
        r#"name = "asks"
steps = [{ name = "ok", ask = "Go?" }]
finally = [{ name = "log", command = ["note", "{{run.id}}"] }]"#,
    );
    sandbox.run_plan(&[]).exits(3);
    assert!(sandbox.new_notes().is_empty());
    sandbox.resume(&["--answer", "ok=Approve"]).exits(0);
    assert!(sandbox.last_journal().parent().unwrap().ends_with(&sandbox.new_notes()[0]));
    sandbox.planc(&["replay", "last"]).exits(0);
    sandbox.planc(&["replay", "last", "--plan", "plan.toml"]).exits(0);
}

#[test]
fn every_kind_of_stop_runs_its_commands_and_skips_its_calls() {
    type Stop = fn(&Sandbox, &Child);
    let stops: [(Stop, i32, &str); 3] = [
        (|_, child| signal(child, Signal::INT), 130, "interrupted"),
        (|_, child| signal(child, Signal::TERM), 5, "stopped on request"),
        (|sandbox, _| drop(sandbox.planc(&["stop", "last"]).exits(0)), 5, "stopped on request"),
    ];
    for (stop, code, why) in stops {
        let sandbox = project_with(LOCKED);
        let child = sandbox.start_hanging_in("b", &[]);
        stop(&sandbox, &child);
        wait_for_exit(child).exits(code).says("finally/tell is skipped");
        assert_eq!(sandbox.new_calls(), ["lock", "a", "b", "unlock"]);
        assert_eq!(sandbox.new_notes(), [format!("stopped|0.02|re: A||{why}")]);
        sandbox.planc(&["replay", "last"]).exits(code);
        sandbox.remove_marker("hang-b");
        sandbox.resume(&[]).exits(2);
        sandbox.resume(&["--force"]).exits(0);
    }
}

#[test]
fn a_timeout_stops_the_run_and_a_flag_overrides_it() {
    let sandbox = project_with(&format!("timeout = \"1s\"\n{LOCKED}"));
    sandbox.create_marker("hang-lock");
    sandbox.run_plan(&[]).exits(5).says("`timeout` of 1 s");
    assert!(sandbox.new_notes()[0].starts_with("stopped|"));
    sandbox.resume(&["--force", "--timeout", "2s"]).exits(5).says("`timeout` of 2 s");
    sandbox.remove_marker("hang-lock");
    sandbox.resume(&["--force", "--timeout", "0"]).exits(0);
    sandbox.planc(&["replay", "last"]).exits(0);
}

#[test]
fn a_first_ctrl_c_lets_a_command_of_finally_finish() {
    let sandbox = project_with(LOCKED);
    let child = sandbox.start_hanging_in("unlock", &[]);
    signal(&child, Signal::INT);
    sandbox.wait_for_halt();
    sandbox.remove_marker("hang-unlock");
    wait_for_exit(child).exits(0);
}

#[test]
fn a_run_is_not_done_if_a_stop_has_skipped_a_call_of_finally() {
    let sandbox = project_with(LOCKED);
    let child = sandbox.start_hanging_in("tell", &[]);
    signal(&child, Signal::INT);
    wait_for_exit(child).exits(130);
    assert_eq!(sandbox.new_calls(), ["lock", "a", "b", "finally/tell", "unlock"]);
    sandbox.remove_marker("hang-tell");
    assert_eq!(sandbox.resume(&["--force"]).exits(0).stdout, "re: B re: A\n");
    assert_eq!(sandbox.new_calls(), ["finally@2/tell", "unlock"]);
}

#[test]
fn a_second_ctrl_c_prevents_it() {
    let sandbox = project_with(LOCKED);
    sandbox
        .script("agent", r#"trap '' TERM; [ $PLANC_STEP != a ] || { echo $$ >> "$HOME/pids"; sleep 600; }; echo ok"#);
    let child = sandbox.start_hanging_in("a", &[]);
    signal(&child, Signal::INT);
    sandbox.wait_for_halt();
    signal(&child, Signal::INT);
    wait_for_exit(child).exits(130);
    assert!(sandbox.new_notes().is_empty());
    sandbox.planc(&["replay", "last"]).exits(130);
    sandbox.script("agent", AGENT);
    sandbox.remove_marker("hang-a");
    sandbox.resume(&[]).exits(0);
    assert_eq!(sandbox.new_calls(), ["a", "b", "finally/tell", "unlock"]);
}

#[test]
fn a_resume_finishes_a_finally_that_was_killed() {
    for signals in [&[Signal::KILL][..], &[Signal::INT, Signal::INT]] {
        let sandbox = project_with(LOCKED);
        let child = sandbox.start_hanging_in("unlock", &[]);
        signal(&child, signals[0]);
        for &second in &signals[1..] {
            sandbox.wait_for_halt();
            signal(&child, second);
        }
        assert_ne!(wait_for_exit(child).code, 0);
        sandbox.new_calls();
        sandbox.remove_marker("hang-unlock");
        assert_eq!(sandbox.resume(&[]).exits(0).says("interrupted in `finally`").stdout, "re: B re: A\n");
        assert_eq!(sandbox.new_calls(), ["unlock"]);
        sandbox.planc(&["replay", "last"]).exits(0);
    }
}

#[test]
fn a_crash_in_the_finally_of_a_stop_does_not_get_around_force() {
    let rest = ["unlock", "b", "finally@2/tell", "unlock"];
    for (flags, code, calls) in [(&[][..], 5, &rest[..1]), (&["--force"][..], 0, &rest[..])] {
        let sandbox = project_with(LOCKED);
        let child = sandbox.start_hanging_in("unlock", &["--max-cost", "0.01"]);
        signal(&child, Signal::KILL);
        wait_for_exit(child);
        sandbox.new_calls();
        sandbox.remove_marker("hang-unlock");
        sandbox.resume(&[&["--max-cost", "none"], flags].concat()).exits(code);
        assert_eq!(sandbox.new_calls(), calls);
        sandbox.planc(&["replay", "last"]).exits(code);
    }
}

#[test]
fn a_crash_in_a_call_is_not_a_stop() {
    for (step, calls) in [("b", &["b", "finally/tell", "unlock"][..]), ("tell", &["finally/tell", "unlock"][..])] {
        let sandbox = project_with(LOCKED);
        let child = sandbox.start_hanging_in(step, &[]);
        signal(&child, Signal::KILL);
        wait_for_exit(child);
        sandbox.new_calls();
        sandbox.remove_marker(&format!("hang-{step}"));
        sandbox.resume(&[]).exits(0);
        assert_eq!(sandbox.new_calls(), calls);
        sandbox.planc(&["replay", "last"]).exits(0);
    }
}

#[test]
fn a_used_plan_runs_it_when_it_ends_and_does_not_then_block_a_resume() {
    let sandbox = project_with(OUTER);
    sandbox.create_marker("fail-last");
    sandbox.run_plan(&["--concurrency", "1"]).exits(1);
    assert_eq!(sandbox.new_notes(), ["x done", "y done", "outer failed"]);
    sandbox.remove_marker("fail-last");
    sandbox.resume(&[]).exits(0);
    assert_eq!(sandbox.new_notes(), ["outer done"]);
}

#[test]
fn a_stop_runs_it_for_the_used_plans_that_have_begun_innermost_first() {
    let sandbox = project_with(OUTER);
    let child = sandbox.start_hanging_in("work", &["--concurrency", "1"]);
    signal(&child, Signal::TERM);
    wait_for_exit(child).exits(5);
    assert_eq!(sandbox.new_notes(), ["x stopped", "outer stopped"]);
    sandbox.remove_marker("hang-work");
    sandbox.resume(&[]).exits(2).says("`all[0]/one/finally/leave`");
    sandbox.resume(&["--force"]).exits(0);
    assert_eq!(sandbox.new_notes(), ["x done", "y done", "outer done"]);
}

#[test]
fn an_inner_finally_that_cannot_run_does_not_prevent_the_outer_one() {
    let sandbox = project_with(OUTER);
    sandbox.write("inner.toml", INNER.replace(r#""leave","#, r#""leave", workdir = "missing","#));
    sandbox.run_plan(&["--max-agents", "2", "--concurrency", "1"]).exits(1).says("is not a directory");
    assert_eq!(sandbox.new_notes(), ["outer failed"]);
}

#[test]
fn a_fork_runs_it_once_and_does_not_count_it_as_a_difference() {
    let sandbox = project_with(OUTER);
    sandbox.create_marker("fail-last");
    sandbox.run_plan(&["--concurrency", "1"]).exits(1);
    sandbox.remove_marker("fail-last");
    for flags in [&["--plan", "plan.toml"][..], &["--from", "last"], &["--from", "end"]] {
        sandbox.new_calls();
        sandbox.new_notes();
        sandbox.resume(flags).exits(0);
        assert!(sandbox.new_calls().iter().all(|call| call.starts_with("last")), "{flags:?}");
        assert_eq!(sandbox.new_notes(), ["outer done"]);
        sandbox.planc(&["replay", "last"]).exits(0);
    }
    for step in ["leave", "work"] {
        sandbox.resume(&["--from", step]).exits(0);
        assert_eq!(sandbox.new_notes(), ["x done", "y done", "outer done"]);
    }
}

#[test]
fn a_fork_does_not_rely_on_what_it_may_have_undone() {
    let user = "name = 'user'\nsteps = [{ name = 'u', use = './locked.toml' }]";
    for plan in [LOCKED, user] {
        let sandbox = project_with(plan);
        sandbox.write("locked.toml", LOCKED);
        sandbox.create_marker("fail-b");
        sandbox.run_plan(&[]).exits(1);
        sandbox.remove_marker("fail-b");
        sandbox.new_calls();
        for flags in [&["--plan", "plan.toml"][..], &["--from", "b"], &["--retry-failed"]] {
            sandbox.resume(flags).exits(2).says("finally/unlock`").says("`--from lock`");
        }
        assert!(sandbox.new_calls().is_empty());
        sandbox.resume(&["--from", "lock"]).exits(0);
        assert_eq!(sandbox.new_calls()[0], "lock");
        sandbox.resume(&["--from", "b"]).exits(2);
        sandbox.resume(&["--from", "b", "--force"]).exits(0);
        assert!(!sandbox.new_calls().contains(&"lock".into()));
    }
}

#[test]
fn a_fork_neither_locks_nor_unlocks_for_a_used_plan_that_has_finished() {
    let sandbox = project_with(
        "name = 'user'\nsteps = [{ name = 'u', use = './locked.toml' }, { name = 'last', agent = 'explore', prompt = 'L' }]",
    );
    sandbox.write("locked.toml", LOCKED);
    sandbox.run_plan(&[]).exits(0);
    sandbox.new_calls();
    sandbox.resume(&["--from", "last"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["last"]);
}

#[test]
fn a_fork_does_not_run_it_for_a_reused_failure_of_a_used_plan() {
    let sandbox = project_with(OUTER);
    sandbox.create_marker("fail-work");
    sandbox.run_plan(&["--concurrency", "1"]).exits(1);
    assert_eq!(sandbox.new_notes(), ["x failed", "y failed", "outer failed"]);
    sandbox.remove_marker("fail-work");
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert_eq!(sandbox.new_notes(), ["x done", "y done", "outer done"]);
}

#[test]
fn it_reads_what_has_finished_inside_unfinished_blocks() {
    let sandbox = project_with(
        r#"name = "review"
concurrency = 1
[[steps]]
name  = "files"
value = ["'x'", "'y'", "'z'"]
[[steps]]
name     = "both"
parallel = true
run = [
  { name = "first", agent = "explore", prompt = "F" },
  { name = "rest", run = [
    { name = "second", agent = "explore", prompt = "S" },
    { name = "reviews", each = "files", run = [{ name = "look", agent = "explore", prompt = "{{item}}" }] },
  ] },
]
[[finally]]
name    = "log"
command = ["note", "{{first}}|{{second}}|{{reviews}}|{{all(reviews)}}"]
writes  = false
"#,
    );
    sandbox.run_plan(&["--max-cost", "0.03"]).exits(5);
    assert_eq!(sandbox.new_notes(), [r#"re: F|re: S|["re: x",null,null]|false"#]);
    sandbox.resume(&["--max-cost", "none"]).exits(0);
    assert_eq!(sandbox.new_notes(), [r#"re: F|re: S|["re: x","re: y","re: z"]|true"#]);
}

#[test]
fn after_a_stop_it_waits_and_writes_although_nothing_has_run() {
    let sandbox = project_with(
        r#"name = "early"
steps = [
  { name = "files", agent = "explore", prompt = "F", schema = { type = "array", items = { type = "string" } } },
  { name = "reviews", each = "files", run = [{ name = "look", agent = "explore", prompt = "{{item}}" }] },
]
finally = [
  { name = "pause", wait = 1 },
  { name = "report", write = "report", text = "{{run.status}}{% for one in reviews[*] %} {{one}}{% endfor %}" },
]"#,
    );
    let child = sandbox.start_hanging_in("files", &[]);
    signal(&child, Signal::INT);
    wait_for_exit(child).exits(130).says("to continue: planc resume");
    assert_eq!(sandbox.read("report"), "stopped");
}

#[test]
fn the_timeout_of_a_used_plan_gets_a_warning() {
    let sandbox = project_with(OUTER);
    sandbox.write("inner.toml", format!("timeout = 5\n{INNER}"));
    sandbox.run_plan(&[]).exits(0).says("the `timeout` of `./inner.toml` has no effect");
}

fn repository_with(plan: &str) -> Sandbox {
    let sandbox = project_with(plan);
    sandbox.git(&["init", "-q", "-b", "main"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-q", "-m", "Start"]);
    sandbox
}

#[test]
fn its_changes_are_committed_on_a_branch_and_taken_back_by_undo() {
    let sandbox = repository_with(
        r#"name = "writes"
steps = [{ name = "work", command = "echo a > work" }]
finally = [{ name = "report", command = "echo b > report" }]"#,
    );
    sandbox.run_plan(&["--branch", "own"]).exits(0);
    assert_eq!(sandbox.git(&["show", "own:report"]).trim(), "b");
    sandbox.run_plan(&[]).exits(0);
    sandbox.planc(&["undo", "last"]).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn in_a_worktree_it_leaves_the_roll_back_of_an_interrupted_step_intact() {
    let sandbox = repository_with(
        r#"name = "trees"
steps = [
  { name = "names", value = ["'x'"] },
  { name = "all", each = "names", isolation = "worktree", run = [{ name = "one", use = "./edit.toml" }] },
  { name = "last", agent = "explore", prompt = "L" },
]"#,
    );
    sandbox.write(
        "edit.toml",
        r#"name = "edit"
steps = [{ name = "edit", command = "echo line >> work; touch scratch; step edit" }]
finally = [{ name = "tidy", command = "rm -f scratch" }]"#,
    );
    let child = sandbox.start_hanging_in("edit", &[]);
    signal(&child, Signal::TERM);
    wait_for_exit(child).exits(5);
    sandbox.remove_marker("hang-edit");
    sandbox.resume(&["--force"]).exits(0);
    sandbox.new_calls();
    sandbox.resume(&["--from", "last"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["last"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]).trim(), "?? edit.toml\n?? work");
    assert_eq!(sandbox.read("work"), "line\n");
}

#[test]
fn plan_tests_cover_it_after_a_failure_a_budget_and_a_timeout() {
    let sandbox = project_with(LOCKED);
    sandbox.write(
        "plan.test.toml",
        r#"
[[cases]]
name    = "failure"
replies = { a = { error = "no" }, "*" = "ok" }
expect  = { status = "failed", route = ["lock", "a", "log", "tell", "unlock"] }

[[cases]]
name     = "budget"
max_cost = 1
replies  = { a = { text = "ok", cost = 1 }, "*" = "ok" }
expect   = { status = "stopped", route = ["lock", "a", "log", "unlock"] }

[[cases]]
name    = "timeout"
timeout = "1m"
replies = { a = { text = "ok", seconds = 60 }, b = { text = "ok", seconds = 1 }, "*" = { text = "ok", seconds = 0 } }
expect  = { status = "stopped", error = "timeout", calls = 1, route = ["lock", "a", "b", "log", "unlock"] }
"#,
    );
    sandbox.planc(&["test", "plan.test.toml"]).exits(0);
}

#[test]
fn votes_that_a_stop_has_skipped_are_not_failures() {
    let sandbox = project(
        r#"name = "p"
steps = [{ name = "a", command = "true" }]
finally = [
  { name = "vote", agent = "judge", prompt = "Good?", schema = "verdict", votes = 3, accept = "pass" },
  { name = "late", write = "{{args.path}}", text = "{{vote}}", optional = true },
]"#,
    );
    sandbox.write("replies.yaml", "vote: { json: { pass: true, findings: [] }, cost: 1 }");
    let flags = ["--replies", "replies.yaml", "--max-cost", "1", "--arg", "path=../x", "--format", "jsonl"];
    let ran = sandbox.planc(&[&["run", "plan.toml"], &flags[..]].concat()).exits(5);
    let result = json_lines(&ran.stdout).into_iter().find(|event| event["type"] == "result").unwrap();
    let failed: Vec<_> = result["failures"].as_array().unwrap().iter().map(|failure| &failure["step"]).collect();
    assert_eq!(failed, ["late"]);
}

#[test]
fn a_recorded_case_has_the_replies_of_its_last_visit() {
    let sandbox = project_with(LOCKED);
    sandbox.create_marker("fail-unlock");
    sandbox.run_plan(&[]).exits(1);
    sandbox.remove_marker("fail-unlock");
    sandbox.resume(&["--force"]).exits(0);
    sandbox.planc(&["test", "--record", "last", "plan.test.toml"]).exits(0);
    assert!(sandbox.read("plan.test.toml").contains(r#""done""#));
    sandbox.planc(&["test", "--update"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_hang_up_runs_the_clean_up_unless_it_is_ignored() {
    let plan = "name = 'p'\nsteps = [{ name = 'a', command = 'kill -HUP $PPID; sleep 2' }]\n\
        finally = [{ name = 'b', command = 'kill -HUP $PPID; sleep 0.2; echo $S > end', env.S = '{{run.status}}' }]";
    for (prefix, status) in [("", "stopped\n"), ("trap '' HUP;", "done\n")] {
        let sandbox = project(plan);
        let line = format!("{prefix} exec '{}' run plan.toml", env!("CARGO_BIN_EXE_planc"));
        // The tests themselves may run under `nohup`.
        sandbox.program("env").args(["--default-signal=HUP", "sh", "-c", &line]).output().unwrap();
        assert_eq!(sandbox.read("end"), status);
    }
}
