//! Tests that the values of credentials reach no journal, report or prompt.

use std::os::unix::fs::PermissionsExt;

use super::project;
use crate::sandbox::{CommandOutput, Sandbox};

/// Each variable takes a different way into the run.
const VARIABLES: [&str; 8] = [
    "INPUT_KEY",
    "ARG_TOKEN",
    "STDOUT_SECRET",
    "STDERR_PASSWORD",
    "README_KEY",
    "FILE_KEY",
    "REPLY_KEY",
    "FAILURE_KEY",
];

fn value_of(variable: &str) -> String {
    format!("h1dden-{variable}-0123456789")
}

fn with_credentials(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    CommandOutput::from(sandbox.command(args).envs(VARIABLES.map(|variable| (variable, value_of(variable)))))
}

#[test]
fn a_credential_is_replaced_on_every_way_in_and_reported_once() {
    let sandbox = project(
        r#"name = "p"
        args.token = { type = "string" }
        steps = [
          { name = "dump", command = "echo $STDOUT_SECRET $STDOUT_SECRET; echo $STDERR_PASSWORD >&2" },
          { name = "cite", agent = "explore", prompt = "{{input}} {{args.token}} {{dump.output}} {{README}}" },
          { name = "breaks", agent = "explore", optional = true, prompt = "x" },
          { name = "last", agent = "explore", prompt = "{{cite}}" },
        ]"#,
    );
    sandbox.write("README.md", value_of("README_KEY"));
    sandbox.write("settings.txt", value_of("FILE_KEY"));
    sandbox.git(&["init", "-q"]);
    sandbox.script(
        "agent",
        r#"[ $PLANC_STEP != breaks ] || { echo $FAILURE_KEY >&2; exit 1; }
        tee -a "$HOME/prompts"; echo "$REPLY_KEY <context>settings.txt:1:1</context>""#,
    );
    let (input, arg) = (value_of("INPUT_KEY"), format!("token={}", value_of("ARG_TOKEN")));
    let run = ["run", "plan.toml", "--quiet", "--agent-command", "agent", "--input", &input, "--arg", &arg];
    let ran = with_credentials(&sandbox, &run).exits(0);
    for variable in VARIABLES {
        assert_eq!(ran.stderr.matches(&format!("the value of `{variable}`")).count(), 1, "{variable}: {}", ran.stderr);
    }
    let prompts = sandbox.read(sandbox.home().join("prompts"));
    assert!(prompts.starts_with("[INPUT_KEY] [ARG_TOKEN] "), "{prompts}");

    let journal = sandbox.last_journal();
    let mut texts = vec![ran.stdout, ran.stderr, prompts, sandbox.read(journal.with_file_name("result.json"))];
    texts.push(sandbox.read(journal));
    for command in [&["replay", "last"][..], &["show", "last", "--html", "-"], &["show", "last", "--format", "otlp"]] {
        texts.push(sandbox.planc(command).exits(0).stdout);
    }
    for text in texts {
        assert!(!text.contains("h1dden"), "{text}");
    }
}

#[test]
fn a_diff_is_redacted_but_the_merged_file_is_not() {
    let sandbox = project(
        r#"name = "p"
        steps = [
          { name = "edit", each = "[1]", isolation = "worktree", run = [
            { name = "write", command = "printenv FILE_KEY > new" },
            { name = "seen", agent = "explore", prompt = "{{diff}}" },
          ] },
        ]"#,
    );
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
        sandbox.git(args);
    }
    let ran = with_credentials(&sandbox, &["run", "plan.toml", "--agent-command", "agent"]).exits(0);
    assert!(ran.stdout.contains("+[FILE_KEY]"), "{}", ran.stdout);
    assert!(!sandbox.read(sandbox.last_journal()).contains("h1dden"));
    assert_eq!(sandbox.read("new").trim(), value_of("FILE_KEY"));
    let page = with_credentials(&sandbox, &["show", "last", "--html", "-"]).exits(0).stdout;
    assert!(page.contains(r"@@ -0,0 +1 @@\n+[FILE_KEY]") && !page.contains("h1dden"));
}

#[test]
fn the_page_replaces_a_credential_that_only_the_run_had() {
    let sandbox = project(
        "name = 'p'\nsteps = [{ name = 'a', command = 'printenv FILE_KEY > new' }, { name = 'b', ask = 'Go on?' }]",
    );
    sandbox.git(&["init", "-q"]);
    with_credentials(&sandbox, &["run", "plan.toml"]).exits(3);
    for flags in [&["--answer", "b=Approve"][..], &["--from", "b", "--answer", "b=Approve"]] {
        sandbox.resume(flags).exits(0);
        let page = sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout;
        assert!(page.contains(r"+[FILE_KEY]") && !page.contains("h1dden"), "{flags:?}");
    }
    for run in sandbox.runs() {
        assert!(!sandbox.read(run.join("fingerprints.json")).contains("h1dden"));
    }
}

#[test]
fn the_page_replaces_a_short_password_that_only_the_run_had() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'printenv DB_PASSWORD > new' }]");
    sandbox.git(&["init", "-q"]);
    CommandOutput::from(sandbox.command(&["run", "plan.toml"]).env("DB_PASSWORD", "h1dden9x")).exits(0);
    let page = sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout;
    assert!(page.contains("+[DB_PASSWORD]") && !page.contains("h1dden"));
}

#[test]
fn a_credential_that_grep_has_highlighted_is_replaced() {
    let grep = "printenv FILE_KEY | grep --color=always h1d | tee new";
    let sandbox = project(&format!("name = 'p'\nsteps = [{{ name = 'a', command = '{grep}' }}]"));
    sandbox.git(&["init", "-q"]);
    let ran = with_credentials(&sandbox, &["run", "plan.toml"]).exits(0);
    assert_eq!(ran.stdout.trim(), "[FILE_KEY]");
    assert!(sandbox.read("new").contains("h1d\x1b["));
    let page = sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout;
    assert!(!(page + &ran.stderr + &sandbox.read(sandbox.last_journal())).contains("FILE_KEY-0123456789"));
}

#[test]
fn the_fingerprints_of_a_credential_differ_between_stores() {
    let [one, other] = [(); 2].map(|()| {
        let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'true' }]");
        with_credentials(&sandbox, &["run", "plan.toml"]).exits(0);
        sandbox.read(sandbox.runs()[0].join("fingerprints.json"))
    });
    assert_ne!(one, other);
}

#[test]
fn the_page_masks_keys_of_known_forms_in_added_and_removed_lines() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'mv ../new key' }]");
    sandbox.write("key", ["sk-ant-", "api03-h1ddenQ7x9Lm2Rt8Vb4Nc6Zk1Wp5Ys3Hd0Fj\n"].concat());
    sandbox.write("../new", ["sk-ant-", "api03-h1ddenZ7x9Lm2Rt8Vb4Nc6Zk1Wp5Ys3Hd0Fj\n"].concat());
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
        sandbox.git(args);
    }
    sandbox.run_plan(&[]).exits(0);
    let page = sandbox.planc(&["show", "last", "--html", "-"]).exits(0).stdout;
    assert!(page.contains(r"@@\n-****") && page.contains(r"****\n+****") && !page.contains("h1dden"));
}

#[test]
fn no_report_holds_a_token_of_a_known_form() {
    let sandbox = project(
        r#"name = "p"
        args.tokens = { type = "array" }
        steps = [
          { name = "all", each = "args.tokens", isolation = "worktree", merge = "item_index > 0", run = [
            { name = "write", agent = "builder", prompt = "{{input}}" },
            { name = "review", agent = "explore", prompt = "{{diff}}" },
          ] },
          { name = "direct", agent = "builder", prompt = "{{input}}" },
          { name = "gate", ask = "{{direct}}" },
          { name = "fails", command = ["sh", "-c", "cat old; exit 1", "{{input}}"] },
        ]"#,
    );
    let token = |prefix: &str| format!("{prefix}_h1ddenQ7x9Lm2Rt8Vb4Nc6Zk1Wp5Ys3Hd0Fj");
    sandbox.write("old", token("gho") + "\n");
    let new = token("ghp");
    sandbox.script("agent", &format!(r"cat; echo {new} > old; touch {new}; printf '\033[1mghs\033[0m{}'", token("")));
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
        sandbox.git(args);
    }
    let (input, arg) = (token("github_pat"), format!("tokens=[{:?}]", token("npm")));
    for (command, code) in [
        (&["run", "plan.toml", "--agent-command", "agent", "--input", &input, "--arg", &arg][..], 3),
        (&["resume", "last", "--answer", "gate=Approve"], 1),
    ] {
        sandbox.planc(command).exits(code).says("unmerged diff: ");
        for flags in [["--html", "-"], ["--format", "otlp"]] {
            let report = sandbox.planc(&[&["show", "last"][..], &flags].concat()).exits(0).stdout;
            let leak = report.find("h1dden").map(|at| &report[at.saturating_sub(60)..at]);
            assert_eq!(leak, None, "{flags:?}");
            assert!(report.contains(&format!(r"\n-{}\n+*", "*".repeat(new.len()))), "{flags:?}");
        }
    }
    assert_eq!(sandbox.read("old").trim(), new);
}

#[test]
fn a_fork_redacts_what_it_reuses() {
    let sandbox =
        project("name = 'p'\nsteps = [{ name = 'a', command = 'cat file' }, { name = 'b', prompt = '{{a}}' }]");
    sandbox.write("file", value_of("FILE_KEY"));
    assert!(sandbox.run_plan(&[]).exits(0).stdout.contains("h1dden"));
    assert_eq!(with_credentials(&sandbox, &["resume", "last", "--from", "b"]).exits(0).stdout, "re: [FILE_KEY]\n");
    assert!(!sandbox.read(sandbox.last_journal()).contains("h1dden"));
}

#[test]
fn a_plan_that_contains_a_credential_does_not_start() {
    let sandbox = project(&format!("name = 'p'\nsteps = [{{ name = 'a', prompt = '{}' }}]", value_of("FILE_KEY")));
    let run = ["run", "plan.toml", "--agent-command", "agent"];
    with_credentials(&sandbox, &run).exits(2).says("contains the value of `FILE_KEY`");
    assert!(!sandbox.state().join("runs").exists());
}

#[test]
fn a_placeholder_is_left_alone() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', command = 'echo $A_KEY $B_KEY' }]");
    let mut run = sandbox.command(&["run", "plan.toml", "--quiet"]);
    let ran = CommandOutput::from(run.env("A_KEY", "your-api-key-here").env("B_KEY", "ollama")).exits(0);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("your-api-key-here ollama\n", ""));
}

#[test]
fn a_report_gets_the_mode_of_the_journal() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', prompt = 'x' }]");
    sandbox.run_plan(&[]).exits(0);
    sandbox.write("old.html", "");
    for name in ["old.html", "new.html"] {
        sandbox.planc(&["show", "last", "--html", name]).exits(0);
        assert_eq!(sandbox.project().join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_credential_is_not_accepted_as_a_model() {
    let sandbox = project("name = 'p'\nsteps = [{ name = 'a', prompt = 'x' }, { name = 'b', ask = '{{a}}' }]");
    sandbox.run_plan(&[]).exits(3);
    let (known, unknown) = (value_of("FILE_KEY"), ["sk-ant-", "api03-h1ddenQ7x9Lm2Rt8Vb4Nc6Zk1Wp5Ys3Hd0Fj"].concat());
    let start = ["run", "plan.toml", "--agent-command", "agent"];
    for model in [format!("general={known}"), known, unknown] {
        for command in [&start[..], &["resume", "last"], &["resume", "last", "--from", "a"]] {
            let ran = with_credentials(&sandbox, &[command, &["--model", &model]].concat()).exits(2);
            assert!(ran.stderr.contains("was given a credential") && !ran.stderr.contains("h1dden"), "{}", ran.stderr);
        }
    }
    assert!(!sandbox.read(sandbox.last_journal()).contains("h1dden"));
}
