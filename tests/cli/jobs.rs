//! Runs the larger examples and `build` from end to end, with real git and with shell scripts as the agent and as `gh`.

use crate::sandbox::{CommandOutput, Sandbox};

/// Creates a repository whose tests fail while a file in `src` says "broken", and whose `origin` is a local folder.
fn repository(agent: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home().join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    sandbox.write("planc.toml", "test_command = '! grep -r broken src'\n");
    for file in ["a", "b", "c", "d", "e"] {
        sandbox.write(format!("src/{file}"), "old\n");
    }
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "first"]);
    sandbox.git(&["init", "-q", "--bare", "../origin"]);
    sandbox.git(&["remote", "add", "origin", "../origin"]);
    sandbox.script("agent", &format!("prompt=$(cat)\necho \"$PLANC_STEP\" >>\"$HOME/calls\"\n{agent}"));
    sandbox
}

fn run(sandbox: &Sandbox, example: &str, more: &[&str]) -> CommandOutput {
    let plan = format!("{}/examples/{example}.toml", env!("CARGO_MANIFEST_DIR"));
    sandbox.planc(&[&["run", &plan, "--agent-command", "agent"], more].concat())
}

fn in_home(sandbox: &Sandbox, file: &str) -> String {
    sandbox.read(sandbox.home().join(file))
}

fn pushed_branches(sandbox: &Sandbox) -> String {
    sandbox.git(&["-C", "../origin", "for-each-ref", "--format=%(refname:short)"])
}

#[test]
fn an_issue_becomes_a_pull_request_after_feedback() {
    let sandbox = repository(
        r#"case $prompt in
            *"Use a setting"*) echo setting >src/a;;
            *"src/a:broken"*) echo constant >src/a;;
            *) echo broken >src/a;;
        esac
        echo "Entries expire.""#,
    );
    sandbox.script(
        "gh",
        r#"case $1 in
            issue) echo '{"title": "--amend $(touch x)", "body": "Entries never expire."}';;
            pr) { printf '%s\n' "$@"; cat; } >"$HOME/request"; echo https://example.com/pull/43;;
        esac"#,
    );
    run(&sandbox, "issue-to-pr", &["--arg", "issue=42"]).exits(3).says("Entries never expire.");
    assert!(!sandbox.home().join("calls").exists());
    sandbox.planc(&["resume", "last", "--answer", "start=Approve"]).exits(3);
    assert_eq!(sandbox.read("src/a"), "constant\n");
    let feedback = ["--answer", "decide=Revise", "--answer", "decide.feedback=Use a setting"];
    sandbox.planc(&[&["resume", "last"][..], &feedback].concat()).exits(3);
    assert_eq!(pushed_branches(&sandbox), "");

    let opened = sandbox.planc(&["resume", "last", "--answer", "decide=Open"]).exits(0);
    assert_eq!(opened.stdout, "https://example.com/pull/43\n");
    assert_eq!(pushed_branches(&sandbox), "issue-42\n");
    assert_eq!(sandbox.git(&["-C", "../origin", "show", "issue-42:src/a"]), "setting\n");
    assert_eq!(sandbox.git(&["show", "main:src/a"]), "old\n");
    assert_eq!(
        in_home(&sandbox, "request"),
        "pr\ncreate\n--title=--amend $(touch x)\n--body-file=-\nEntries expire.\n\nCloses #42.\n"
    );
}

#[test]
fn a_migration_moves_to_the_stronger_model_and_reports_each_failed_file() {
    let sandbox = repository(
        r#"for file in $(echo "$prompt" | sed -n 's/^- //p'); do
            case $PLANC_MODEL:$file in
                *:src/c | small:src/e) echo broken >"$file";;
                *) echo "$PLANC_MODEL" >"$file";;
            esac
        done
        echo Changed."#,
    );
    let args = r#"{"files": "src", "size": 2, "cheap": "small", "stronger": "large"}"#;
    run(&sandbox, "batches", &["--args", args, "--input", "Port it"]).exits(1);
    assert_eq!(sandbox.git(&["grep", "-h", "", "src"]), "small\nsmall\nold\nold\nlarge\n");
    let report = sandbox.read("migration.md");
    let failed: Vec<_> = report.lines().filter_map(|line| line.strip_suffix(": NOT migrated")).collect();
    assert_eq!(failed, ["- src/c", "- src/d"], "{report}");
}

#[test]
fn a_review_in_ci_writes_its_findings_when_the_budget_runs_out() {
    let sandbox = repository(
        r#"echo '{"cost": 1.5}' >"$PLANC_USAGE"
        echo "$prompt" | sed -n 's/^Your file is \(.*\)/{"pass": false, "findings": ["A bug in \1"]}/p'"#,
    );
    sandbox.git(&["switch", "-qc", "feature"]);
    for file in ["src/a", "src/b", "src/c"] {
        sandbox.write(file, "new\n");
    }
    sandbox.git(&["commit", "-qam", "change"]);
    run(&sandbox, "ci-review", &["--arg", "base=main"]).exits(5);
    assert_eq!(
        sandbox.read("review.md"),
        "# Review: stopped\n\n2 of 3 files were reviewed.\n\n- A bug in src/a.\n- A bug in src/b.\n"
    );
    sandbox.planc(&["resume", "last", "--max-cost", "5"]).exits(4);
    assert!(sandbox.read("review.md").contains("3 of 3 files"));
    assert_eq!(in_home(&sandbox, "calls").lines().count(), 3);
}

#[test]
fn a_review_in_ci_covers_an_untracked_file() {
    let sandbox = repository(r#"echo '{"pass": false, "findings": ["A bug"]}'"#);
    sandbox.write("src/new", "new\n");
    run(&sandbox, "ci-review", &["--arg", "base=main"]).exits(4);
    assert!(sandbox.read("review.md").contains("1 of 1 files"));
}

#[test]
fn the_tasks_of_a_planner_run_in_dependency_order() {
    let sandbox = repository(
        r#"case $PLANC_STEP:${prompt##*Your task: } in
            tasks:*) echo '[{"id": "c", "goal": "c", "needs": ["b", "a"]},
                {"id": "a", "goal": "a", "needs": []}, {"id": "b", "goal": "b", "needs": []}]';;
            build:c) cat src/a src/b >src/c; echo "$prompt" >"$HOME/last"; echo Joined.;;
            *) task=${prompt##* }; echo "new $task" >"src/$task"; echo "Wrote $task.";;
        esac"#,
    );
    run(&sandbox, "planner", &["--input", "Join them"]).exits(0);
    assert_eq!(sandbox.read("src/c"), "new a\nnew b\n");
    assert!(in_home(&sandbox, "last").contains("Already done: Wrote b.\nAlready done: Wrote a.\n"));
}

/// Creates a repository with a `gh` that prints this list of runs, and records the branches that exist at that time.
fn deployment(runs: &str) -> Sandbox {
    let sandbox = repository("");
    sandbox.script("gh", &format!("git ls-remote origin >\"$HOME/during\"\necho '{runs}'"));
    sandbox
}

#[test]
fn a_deploy_follows_ci_and_always_cleans_up() {
    for (conclusion, code, branches) in [("success", 0, "production\n"), ("failure", 4, "")] {
        let sandbox = deployment(&format!(r#"[{{"status": "completed", "conclusion": "{conclusion}"}}]"#));
        run(&sandbox, "deploy", &[]).exits(code);
        assert!(in_home(&sandbox, "during").contains("refs/heads/candidate-"));
        assert_eq!(pushed_branches(&sandbox), branches);
    }
}

#[test]
fn a_deploy_that_is_stopped_while_it_waits_for_ci_cleans_up() {
    let sandbox = repository("");
    sandbox.script("gh", &format!("'{}' stop last >/dev/null 2>&1 &\necho '[]'", env!("CARGO_BIN_EXE_planc")));
    run(&sandbox, "deploy", &[]).exits(5).says("clean");
    assert_eq!(pushed_branches(&sandbox), "");
}

/// Runs `build` on three to-dos. `after` ends the planner's reply, and `part` is the script that builds to-do `$n`.
fn build(after: &str, part: &str) -> Sandbox {
    let sandbox = repository(&format!(
        r#"n=$(echo "$prompt" | sed -n 's/^Yours is to-do \(.\).*/\1/p')
        case $PLANC_STEP in
            plan) echo '{{"spec": "spec.md", "todo": ["a", "b", "c"]{after}}}';;
            part) {part}; echo "{{\"summary\": \"Built $n.\", \"done\": true}}";;
            implement) echo "in order" >src/e; echo "DONE: 1, 2, 3";;
            review) echo '{{"pass": true, "findings": []}}';;
            fix) echo fixed >src/c; echo Fixed.;;
            report) echo Built.;;
        esac"#
    ));
    let built = sandbox.planc(&["run", "build", "--input", "spec.md", "--agent-command", "agent"]).exits(0);
    assert_eq!(built.stdout, "Built.\n");
    sandbox
}

#[test]
fn build_runs_independent_to_dos_side_by_side() {
    // Each of the first two waits until the other has started, so they cannot run one after the other.
    let part = r#"touch "$HOME/$n"
        for _ in $(seq 200); do [ -e "$HOME/1" ] && [ -e "$HOME/2" ] && break; sleep 0.1; done
        [ -e "$HOME/1" ] && [ -e "$HOME/2" ] || exit 1
        case $n in 1) echo one >src/a;; 2) echo two >src/b;; 3) cat src/a src/b >src/d; echo broken >src/c;; esac"#;
    let sandbox = build(r#", "after": [[], [], [1, 2]]"#, part);
    assert_eq!([sandbox.read("src/d"), sandbox.read("src/c")], ["one\ntwo\n", "fixed\n"]);
    assert_eq!(in_home(&sandbox, "calls"), "plan\npart\npart\npart\nfix\nreview\nreport\n");
}

#[test]
fn build_finishes_in_order_what_could_not_be_built_side_by_side() {
    let sandbox = build(r#", "after": [[], [], [2]]"#, r#"[ $n = 1 ] || exit 1; echo one >src/a"#);
    assert_eq!([sandbox.read("src/a"), sandbox.read("src/e")], ["one\n", "in order\n"]);
    assert_eq!(in_home(&sandbox, "calls"), "plan\npart\npart\nimplement\nreview\nreport\n");
}

#[test]
fn build_takes_a_spec_without_dependencies_in_order() {
    assert_eq!(in_home(&build("", "exit 1"), "calls"), "plan\nimplement\nreview\nreport\n");
}
