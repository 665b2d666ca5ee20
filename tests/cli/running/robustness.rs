//! Tests runs with invalid input, disk errors and misbehaving agents.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn the_reason_that_a_run_cannot_start_is_reported() {
    let sandbox = project(CHAIN);
    sandbox.planc(&["run", "absent.toml", "--simulate"]).exits(2).says("there is no file absent.toml");
    sandbox.run_plan(&[]).exits(2).says("--input");
    sandbox.run_plan(&["--input", " \n"]).exits(2).says("--input");
    sandbox.run_plan(&["--input", "x", "--args", "[1]"]).exits(2).says("must be a JSON object");
    sandbox.run_plan(&["--input", "x", "--args", "@absent.json"]).exits(2).says("absent.json");
    sandbox.run_plan(&["--input", "x", "--max-cost", "NaN"]).exits(2).says("dollars");
    sandbox.run_plan(&["--input", "x", "--concurrency", "0"]).exits(2);
    sandbox.run_plan(&["--input", "x", "--simulate"]).exits(2).says("cannot be used with");
    sandbox
        .planc(&["run", "plan.toml", "--input", "x", "--agent-command", "nobody"])
        .exits(2)
        .says("`nobody` was not found");
    sandbox.write("plan.toml", CHAIN.replace("{{a}}", "{{z}}"));
    sandbox.run_plan(&["--input", "x"]).exits(1).says("plan.toml:11");
    for command in ["replay", "resume", "show", "stop"] {
        sandbox.planc(&[command, "last"]).exits(2).says("no run yet");
        sandbox.planc(&[command, "2031"]).exits(2).says("no run `2031`");
    }
    sandbox.planc(&["resume", "plan.toml"]).exits(2).says("not a planc journal");
    assert!(!sandbox.state().exists() && std::fs::read_dir(sandbox.project()).unwrap().count() == 1);
}

#[test]
fn a_hang_an_empty_reply_or_endless_output_fails_the_step() {
    let sandbox = project(&CHAIN.replace("A {{input}}\"", "A {{input}}\"\ntimeout = 1"));
    sandbox.script("agent", "exec sleep 600");
    sandbox.run_plan(&["--input", "x"]).exits(1).says("timed out");
    sandbox.write("plan.toml", CHAIN);
    sandbox.script("agent", "echo");
    sandbox.run_plan(&["--input", "x"]).exits(1).says("empty");
    sandbox.script("agent", "exec yes 'more and more and more and more and more and more and more'");
    sandbox.run_plan(&["--input", "x"]).exits(1).says("64 MiB");
    assert!(std::fs::metadata(sandbox.last_journal()).unwrap().len() < 10_000);
}

#[test]
fn a_prompt_of_eight_megabytes_arrives_intact() {
    let sandbox = project("name = 'big'\n[[steps]]\nname = 'a'\nagent = 'explore'\nprompt = '{{input}}'");
    let input = std::fs::File::open(sandbox.write("input", "x".repeat(8 << 20))).unwrap();
    let ran =
        CommandOutput::from(sandbox.command(&["run", "plan.toml", "--agent-command", "wc -c"]).stdin(input)).exits(0);
    assert_eq!(ran.stdout.trim_start(), format!("{}\n", 8 << 20));
}

#[test]
fn a_run_completes_after_its_stdout_is_closed() {
    let sandbox = project(CHAIN);
    sandbox.create_marker("hang-b");
    let mut child = sandbox.start_plan(&["--input", "x", "--format", "jsonl"]);
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    drop(child.stderr.take());
    sandbox.remove_marker("hang-b");
    wait_for_exit(child).exits(0);
    assert_eq!(sandbox.last_status(), "done");
}

/// A file size limit makes a write fail in the same way as a full disk.
#[test]
fn a_full_disk_stops_the_run_before_more_is_spent() {
    let steps: String =
        (0..40).map(|step| format!("[[steps]]\nname = 's{step}'\nagent = 'explore'\nprompt = 'p'\n")).collect();
    let sandbox = project(&format!("name = 'long'\n{steps}"));
    let limited = |blocks: &str| {
        let line = format!("ulimit -f {blocks}; exec \"$0\" run plan.toml --agent-command agent");
        CommandOutput::from(sandbox.program("sh").args(["-c", &line, env!("CARGO_BIN_EXE_planc")]))
    };
    limited("1").exits(2).says("cannot write the journal");
    assert!(sandbox.new_calls().is_empty() && sandbox.planc(&["runs"]).stdout.is_empty());
    limited("12").exits(2).says("cannot write the journal").says("planc resume");
    let before = sandbox.new_calls().len();
    assert!((1..40).contains(&before));
    sandbox.resume(&[]).exits(0);
    // Only the call whose outcome could not be written may be made again.
    assert!((40..=41).contains(&(before + sandbox.new_calls().len())));
}

#[test]
fn an_unwritable_run_directory_is_reported_before_any_call() {
    let sandbox = project(CHAIN);
    sandbox.write(sandbox.state().join("runs"), "a file where the folder should be");
    sandbox.run_plan(&["--input", "x"]).exits(2).says("cannot keep runs in");
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn a_damaged_journal_line_is_reported_before_any_call() {
    let sandbox = project(CHAIN);
    sandbox.create_marker("fail-c");
    sandbox.run_plan(&["--input", "x"]).exits(1);
    sandbox.new_calls();
    let (path, journal) = (sandbox.last_journal(), sandbox.read(sandbox.last_journal()));
    assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.write(&path, journal.replace("\"re: A x\"", "\"re: A y\""));
    for command in ["replay", "resume", "show"] {
        assert_eq!(sandbox.planc(&[command, "last"]).exits(1).says("damaged at line 3").stdout, "");
    }
    let without_a: String = journal.split_inclusive('\n').filter(|line| !line.contains("\"re: A x\"")).collect();
    sandbox.write(&path, without_a);
    sandbox.resume(&[]).exits(1).says("at line 3");
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn a_torn_last_line_is_dropped_with_a_note() {
    let sandbox = project(CHAIN);
    sandbox.run_plan(&["--input", "x"]).exits(0);
    let journal = sandbox.read(sandbox.last_journal());
    sandbox.write(sandbox.last_journal(), &journal[..journal.find("re: C").unwrap()]);
    sandbox.resume(&[]).exits(0).says("last line, 7, is incomplete");
    assert_eq!(sandbox.new_calls(), ["a", "b", "c", "c"]);
    assert_eq!(json_lines(&sandbox.read(sandbox.last_journal())).len(), 10);
}

#[test]
fn a_command_with_a_schema_may_print_a_log_after_its_json() {
    let printed = r#"checking\n{\"n\": 7}\ndone in 3 s\n"#;
    let sandbox = project(&format!(
        r#"name = "p"
        steps = [
            {{ name = "scan", command = ["printf", "%s", "{printed}"], schema = {{ required = ["n"] }} }},
            {{ name = "count", value = "scan.json.n" }},
        ]"#
    ));
    assert_eq!(sandbox.run_plan(&["--quiet"]).exits(0).stdout, "7\n");
    let case = format!("name = 'log'\nreplies.scan = \"{printed}\"\nexpect.status = 'done'");
    sandbox.write("plan.test.toml", format!("plan = 'plan.toml'\n[[cases]]\n{case}"));
    sandbox.planc(&["test", "plan.test.toml"]).exits(0);
}
