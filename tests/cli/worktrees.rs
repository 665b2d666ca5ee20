//! Tests plans that use worktrees, with real git and a shell script as the agent.

use std::fs;

use crate::sandbox::{CommandOutput, Sandbox};

/// Creates a repository with one commit of what the script `files` writes, and an agent that runs the script `agent`.
fn repository(files: &str, agent: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    CommandOutput::from(sandbox.program("sh").args(["-ec", files])).exits(0);
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "first"]);
    sandbox.script("agent", &format!("prompt=$(cat)\necho \"$PLANC_CALL\" >>\"$HOME/calls\"\n{agent}"));
    sandbox
}

/// Runs a plan that is kept outside the repository.
fn run(sandbox: &Sandbox, file: &str, plan: &str, more: &[&str]) -> CommandOutput {
    let plan = sandbox.write(sandbox.home().join(file), plan);
    sandbox.planc(&[&["run", plan.to_str().unwrap(), "--agent-command", "agent"], more].concat())
}

fn calls(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read(sandbox.home().join("calls")).lines().map(String::from).collect()
}

/// Returns the unmerged diffs of the sandbox's only run.
fn kept_diffs(sandbox: &Sandbox) -> Vec<String> {
    let diffs = fs::read_dir(sandbox.runs()[0].join("diffs")).into_iter().flatten();
    diffs.map(|diff| fs::read_to_string(diff.unwrap().path()).unwrap()).collect()
}

fn assert_git_is_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main\n");
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(sandbox.git(&["diff", "--cached", "--name-only"]), "");
}

/// Creates a repository in which only the second attempt of a race passes the tests.
fn race_repository() -> Sandbox {
    let sandbox = repository(
        "echo 0 >answer; echo 'test_command = \"grep -x right answer\"' >planc.toml",
        r#"case $PLANC_READ_ONLY$PLANC_CALL in
            1*) echo "$prompt" >"$HOME/ranking"; echo '{"order": [2, 3, 1], "reasons": ["passes", "fails", "fails"]}';;
            *'[1]'* | *'#2'*) grep -q mine notes; echo right >answer; printf '\0\1' >picture; echo done;;
            *) echo wrong >answer; touch stray; echo done;;
        esac"#,
    );
    sandbox.write("notes", "mine\n");
    sandbox
}

fn assert_only_the_pick_is_merged(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M answer\n?? notes\n?? picture\n");
    assert_eq!([sandbox.read("answer"), sandbox.read("picture")], ["right\n", "\0\u{1}"]);
    let ranking = sandbox.read(sandbox.home().join("ranking"));
    let results = ranking.replace("pass=\"", "pass\":");
    assert_eq!([results.matches("pass\":true").count(), results.matches("pass\":false").count()], [1, 2], "{ranking}");
    assert_eq!(kept_diffs(sandbox).iter().map(|diff| diff.contains("+wrong")).collect::<Vec<_>>(), [true, true]);
    assert_eq!(calls(sandbox).len(), 4);
    assert_git_is_untouched(sandbox);
}

#[test]
fn the_built_in_race_waits_for_a_pick_and_merges_only_that_attempt() {
    let sandbox = race_repository();
    sandbox.planc(&["run", "race", "--input", "Answer", "--agent-command", "agent"]).exits(3);
    assert_eq!(sandbox.read("answer"), "0\n");
    sandbox.planc(&["resume", "last", "--answer", "pick=2"]).exits(0);
    assert_only_the_pick_is_merged(&sandbox);
}

const RACE: &str = r#"
kind: workflow
name: contest
tasks:
  - { type: parallel, id: attempts, agent: builder, n: 3, isolate: copy, prompt: "{input}" }
  - { type: gate, gate: tests, each: attempts }
  - { type: task, id: rank, agent: judge, schema: ranking, prompt: "Rank {attempts}" }
  - { type: gate, gate: pick }
"#;

#[test]
fn a_race_in_tasks_merges_only_the_picked_attempt() {
    let sandbox = race_repository();
    run(&sandbox, "contest.yaml", RACE, &["--input", "Answer", "--answer", "pick=2"]).exits(0);
    assert_only_the_pick_is_merged(&sandbox);
}

#[test]
fn picking_none_merges_nothing_and_keeps_every_diff() {
    let sandbox = race_repository();
    run(&sandbox, "contest.yaml", RACE, &["--input", "Answer", "--answer", "pick=None"]).exits(4);
    assert_eq!((sandbox.git(&["status", "--porcelain"]), kept_diffs(&sandbox).len()), ("?? notes\n".into(), 3));
}

/// Files whose number ends in 3 need a second attempt, and those whose number ends in 07 never pass.
#[test]
fn a_migration_of_300_files_merges_those_that_pass() {
    let sandbox = repository(
        "mkdir src; for n in $(seq 300); do echo old >src/$n; done
        echo 'test_command = \"! git grep broken -- src\"' >planc.toml",
        r#"file=src/${prompt#*src/}; file=${file%%[ ,]*}
        case $PLANC_STEP:$file in
            report:*) echo "$prompt";;
            edit:*3 | *07) echo broken >"$file"; echo tried;;
            *) echo new >"$file"; echo done;;
        esac"#,
    );
    let plan = include_str!("../../examples/migrate.toml");
    let report = run(&sandbox, "migrate.toml", plan, &["--arg", "files=src", "--input", "Port it"]).exits(4).stdout;
    assert_eq!(sandbox.git(&["grep", "-L", "new", "--", "src"]), "src/107\nsrc/207\n");
    assert_eq!(sandbox.git(&["grep", "-h", "-v", "new", "--", "src"]), "old\nold\n");
    assert_eq!(report.matches("\"file\"").count(), 2, "{report}");
    assert!(report.contains("src/107:broken") && report.contains("src/207:broken"), "{report}");
    assert_eq!((calls(&sandbox).len(), kept_diffs(&sandbox).len()), (300 + 32 + 1, 2));
    assert_git_is_untouched(&sandbox);
}

/// Creates a repository in which the user changes the same line as the agent while the agent works.
fn conflicting_repository() -> Sandbox {
    repository("echo base >a", r#"echo theirs >a; echo new >b; echo ours >"$HOME/../project/a"; echo done"#)
}

const IN_STEPS: &str = r#"
name = "alone"
[[steps]]
name = "edit"
agent = "builder"
isolation = "worktree"
retries = 2
prompt = "Edit"
"#;

#[test]
fn a_conflict_fails_the_step_and_a_resume_merges_without_paying_again() {
    let in_tasks =
        "kind: workflow\nname: alone\ntasks:\n  - type: parallel\n    id: both\n    isolate: copy\n    subtasks:
      - { type: task, id: edit, agent: builder, prompt: Edit }";
    for (file, plan) in [("alone.toml", IN_STEPS), ("alone.yaml", in_tasks)] {
        let sandbox = conflicting_repository();
        run(&sandbox, file, plan, &[]).exits(1).says("it conflicts with other changes to a").says(".patch");
        assert_eq!((sandbox.git(&["status", "--porcelain"]), sandbox.read("a")), (" M a\n".into(), "ours\n".into()));
        assert!(kept_diffs(&sandbox)[0].contains("+theirs"));

        sandbox.git(&["checkout", "a"]);
        sandbox.planc(&["resume", "last"]).exits(0);
        assert_eq!([sandbox.read("a"), sandbox.read("b")], ["theirs\n", "new\n"]);
        assert_eq!((calls(&sandbox).len(), kept_diffs(&sandbox).len()), (1, 0));
    }
}

#[test]
fn a_conflict_in_phases_is_counted_and_the_call_keeps_its_value() {
    let sandbox = conflicting_repository();
    let plan = r#"{"name": "alone", "phases": [
        {"title": "Edit", "agents": [{"label": "edit", "prompt": "Edit", "isolation": "worktree"}]}]}"#;
    let ran = run(&sandbox, "alone.json", plan, &[]).exits(0).says(".patch");
    assert!(
        ran.stdout.contains("done") && ran.stderr.lines().last().unwrap().contains("1 diff not applied"),
        "{ran:?}"
    );
    assert_eq!((sandbox.read("a"), kept_diffs(&sandbox).len()), ("ours\n".into(), 1));
}

const TWO_STEPS: &str = r#"
name = "twice"
[[steps]]
name = "items"
each = "1"
isolation = "worktree"
run = [{ name = "first", agent = "builder", prompt = "One" }, { name = "second", agent = "builder", prompt = "Two" }]
"#;

/// Runs until the second step has done half its work, and then sends planc a signal.
fn interrupt_second_step(signal: &str) -> Sandbox {
    let sandbox = repository(
        "echo base >a",
        r#"echo "$PLANC_STEP" >>a
        if [ "$PLANC_STEP" = second ] && [ ! -e "$HOME/cut" ]; then touch half "$HOME/cut"; sleep 60; fi
        echo done"#,
    );
    let plan = sandbox.write(sandbox.home().join("twice.toml"), TWO_STEPS);
    let mut planc = sandbox.command(&["run", plan.to_str().unwrap(), "--agent-command", "agent", "--quiet"]);
    let mut planc = planc.stderr(std::process::Stdio::null()).spawn().unwrap();
    while !sandbox.home().join("cut").exists() {
        assert!(planc.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    CommandOutput::from(sandbox.program("sh").args(["-c", &format!("kill -{signal} {}", planc.id())])).exits(0);
    planc.wait().unwrap();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox
}

#[test]
fn a_killed_call_restarts_from_the_files_that_earlier_steps_left() {
    for signal in ["KILL", "INT"] {
        let sandbox = interrupt_second_step(signal);
        assert_eq!(kept_diffs(&sandbox).len(), usize::from(signal == "INT"));
        sandbox.planc(&["resume", "last"]).exits(0);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), " M a\n");
        assert_eq!(sandbox.read("a"), "base\nfirst\nsecond\n");
        assert_eq!(calls(&sandbox), ["items[0]/first", "items[0]/second", "items[0]/second"]);
    }
}

#[test]
fn a_fork_continues_from_the_worktree_of_the_original_run() {
    let sandbox = interrupt_second_step("KILL");
    let edited = sandbox.write(sandbox.home().join("twice.toml"), TWO_STEPS.replace("Two", "Three"));
    sandbox.planc(&["resume", "last", "--plan", edited.to_str().unwrap()]).exits(0);
    assert_eq!((sandbox.read("a"), calls(&sandbox).len()), ("base\nfirst\nsecond\n".into(), 3));
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M a\n");
}

/// A wrapper around `git` kills planc on its Nth invocation. Trying every N covers each point between two git commands.
#[test]
fn a_kill_at_any_git_command_loses_nothing_and_applies_nothing_twice() {
    let git = fs::read_link(Sandbox::new().bin().join("git")).unwrap();
    for count in 1.. {
        let sandbox = repository("echo base >a", r#"echo "$PLANC_STEP" >>a; echo done"#);
        fs::remove_file(sandbox.bin().join("git")).unwrap();
        let tally = "echo >>\"$HOME/gits\"";
        let kill = format!("[ $(wc -l <\"$HOME/gits\") -ne {count} ] || kill -KILL $PPID");
        sandbox.script("git", &format!("{tally}\n{kill}\nexec '{}' \"$@\"", git.display()));
        if run(&sandbox, "alone.toml", IN_STEPS, &[]).code == 0 {
            assert!(count > 10);
            break;
        }
        // A kill during the preflight leaves no run.
        if sandbox.state().join("runs").exists() {
            sandbox.planc(&["resume", "last"]).exits(0);
            assert_eq!((sandbox.read("a"), calls(&sandbox).len()), ("base\nedit\n".into(), 1), "at {count}");
        }
    }
}

#[test]
fn outside_a_repository_nothing_starts() {
    let sandbox = repository("touch a", "echo done");
    fs::remove_dir_all(sandbox.project().join(".git")).unwrap();
    run(&sandbox, "alone.toml", IN_STEPS, &[]).exits(2).says("git repository");
    assert!(!sandbox.home().join("calls").exists());
}

#[test]
fn outside_a_repository_a_plan_that_must_read_a_diff_does_not_start() {
    let sandbox = repository("touch a", "echo done");
    fs::remove_dir_all(sandbox.project().join(".git")).unwrap();
    let plan = |review: &str| {
        format!(
            "name: late\nsteps: [{{ name: edit, agent: builder, prompt: Go }}, {{ name: look, use: review, input: Look{review} }}]"
        )
    };
    run(&sandbox, "late.yaml", &plan(""), &[]).exits(2).says("not in a git repository");
    assert!(!sandbox.home().join("calls").exists());
    run(&sandbox, "late.yaml", &plan(", if: edit == 'review it'"), &[]).exits(0);
}

#[test]
fn as_a_git_hook_planc_keeps_agents_out_of_the_users_index() {
    let sandbox =
        repository("echo base >a", "echo more >>a; git commit -qam mine --author 'A <a@b>'; git add a; echo done");
    let (plan, git) = (sandbox.write(sandbox.home().join("alone.toml"), IN_STEPS), sandbox.project().join(".git"));
    let mut planc = sandbox.command(&["run", plan.to_str().unwrap(), "--agent-command", "agent"]);
    CommandOutput::from(planc.env("GIT_DIR", &git).env("GIT_INDEX_FILE", git.join("index"))).exits(0);
    assert_eq!(sandbox.read("a"), "base\nmore\n");
    assert_git_is_untouched(&sandbox);
}
