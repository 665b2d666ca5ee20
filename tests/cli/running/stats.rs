//! Tests `stats`, the filters of `runs`, and `show --format json`.

use std::fs;

use serde_json::json;

use super::*;

/// An agent whose cost is the content of `$HOME/cost`, and is unknown without that file. A step fails once for each
/// line of `$HOME/fail-STEP`, and replies with text in place of JSON once for each line of `$HOME/miss-STEP`.
const PRICED_AGENT: &str = r#"cat >/dev/null
[ -e "$HOME/cost" ] && echo "{\"cost\": $(cat "$HOME/cost"), \"input_tokens\": 7, \"output_tokens\": 3}" > "$PLANC_USAGE"
take() { [ -s "$1" ] && tail -n +2 "$1" > "$1.rest" && mv "$1.rest" "$1"; }
if take "$HOME/fail-$PLANC_STEP"; then echo "it broke" >&2; exit 1; fi
if take "$HOME/miss-$PLANC_STEP"; then echo text; else echo '{"ok": true}'; fi"#;

const QUESTION: &str = "[[steps]]\nname = 'gate'\nask = 'Go on?'\n";

fn priced(plan: &str) -> Sandbox {
    let sandbox = project(plan);
    sandbox.script("agent", PRICED_AGENT);
    sandbox.set("cost", "0.01");
    sandbox
}

impl Sandbox {
    fn set(&self, name: &str, content: &str) {
        self.write(self.home().join(name), content);
    }

    fn run_chain(&self, flags: &[&str]) -> CommandOutput {
        self.run_plan(&[&["--input", "x"], flags].concat())
    }

    #[track_caller]
    fn json(&self, command: &[&str]) -> Vec<Json> {
        json_lines(&self.planc(&[command, &["--format", "json"]].concat()).exits(0).stdout)
    }
}

/// Returns the values at some paths of an object, such as `cost/median`.
#[track_caller]
fn pick(object: &Json, paths: &str) -> Json {
    paths.split(' ').map(|path| object.pointer(&format!("/{path}")).expect(path).clone()).collect()
}

#[track_caller]
fn columns(rows: &[Json], paths: &str) -> Json {
    rows.iter().map(|row| pick(row, paths)).collect()
}

#[track_caller]
fn steps(group: &Json, paths: &str) -> Json {
    columns(group["steps"].as_array().unwrap(), &format!("step {paths}"))
}

#[test]
fn versions_are_compared_side_by_side_and_an_early_failure_does_not_look_cheap() {
    let sandbox = priced(CHAIN);
    for cost in ["0.10", "0.01", "0.02"] {
        sandbox.set("cost", cost);
        sandbox.run_chain(&[]).exits(0);
    }
    sandbox.write("plan.toml", CHAIN.replace("B {{a}}", "Better {{a}}"));
    sandbox.set("cost", "0.04");
    sandbox.run_chain(&[]).exits(0);
    sandbox.set("fail-b", "once\n");
    sandbox.run_chain(&[]).exits(1);

    let versions = sandbox.json(&["stats", "--by", "version"]);
    let runs = columns(&versions, "runs done failed done_share cost/median cost/max paid_cost");
    assert_eq!(runs, json!([[3, 3, 0, 1.0, 0.06, 0.3, 0.39], [2, 1, 1, 0.5, 0.12, 0.12, 0.2]]));
    assert_eq!(steps(&versions[1], "ran failed"), json!([["a", 2, 0], ["b", 2, 1], ["c", 1, 0]]));
    let mut table = sandbox.planc(&["stats", "--by", "version"]).exits(0).stdout;
    for (version, name) in versions.iter().zip(["OLD.....", "NEW....."]) {
        table = table.replace(version["version"].as_str().unwrap(), name);
    }
    let both = format!("{table}\n{}", sandbox.planc(&["stats"]).exits(0).stdout);
    // The width of a column of times depends on the load of the machine.
    insta::assert_snapshot!(regex::Regex::new("  +").unwrap().replace_all(&sandbox.redact(&both), " | "));
}

#[test]
fn a_version_covers_used_plans_prompt_files_and_agents_but_no_path_or_line_ending() {
    let sandbox = priced("name = 'outer'\n[[steps]]\nname = 'part'\nuse = 'inner.toml'\n");
    let inner = "name = 'inner'\n[[steps]]\nname = 'a'\nagent = 'critic'\nprompt_file = 'prompt.md'\n";
    let agent = |prompt: &str| format!("---\nname: critic\ntools: Read\n---\n{prompt}\n");
    sandbox.git(&["init", "-q"]);
    sandbox.write("inner.toml", inner);
    sandbox.write("prompt.md", "One\nTwo\n");
    sandbox.write(".claude/agents/critic.md", agent("Be\nkind."));
    sandbox.run_plan(&[]).exits(0);
    sandbox.write("prompt.md", "\u{feff}One\r\nTwo\r\n");
    sandbox.write(".claude/agents/critic.md", agent("Be\r\nkind."));
    let mut elsewhere = sandbox.command(&["run", "../plan.toml", "--agent-command", "agent"]);
    CommandOutput::from(elsewhere.current_dir(sandbox.project().join(".claude"))).exits(0);
    for (file, text) in [
        ("prompt.md", "Three".into()),
        ("inner.toml", format!("{inner}retries = 1\n")),
        (".claude/agents/critic.md", agent("Be strict.")),
    ] {
        sandbox.write(file, text);
        sandbox.run_plan(&[]).exits(0);
    }
    let versions = sandbox.json(&["stats", "--by", "version"]);
    assert_eq!(columns(&versions, "runs"), json!([[2], [1], [1], [1]]));
    assert_eq!(steps(&versions[0], "ran"), json!([["part/a", 2]]));
    assert_eq!(sandbox.json(&["show", "last"])[0]["version"], versions[3]["version"]);
}

#[test]
fn a_fork_with_an_edited_copy_is_a_version_beside_the_original() {
    let sandbox = priced(CHAIN);
    sandbox.run_chain(&[]).exits(0);
    sandbox.write("edited.toml", CHAIN.replace("C {{b}}", "Shorter {{b}}"));
    sandbox.set("cost", "0.005");
    sandbox.resume(&["--plan", "edited.toml"]).exits(0);
    let versions = sandbox.json(&["stats", "--by", "version"]);
    assert_eq!(columns(&versions, "cost/median paid_cost"), json!([[0.03, 0.03], [0.025, 0.005]]));
    let table = sandbox.planc(&["stats", "--by", "version"]).exits(0).stdout;
    assert_eq!(["STEP", " (plan.toml)", " (edited.toml)"].map(|text| table.matches(text).count()), [1; 3], "{table}");
}

#[test]
fn a_step_that_a_stopped_run_has_yet_to_ask_again_has_not_failed() {
    let sandbox = priced("name = 'p'\n[[steps]]\nname = 'a'\nagent = 'explore'\nprompt = 'x'\nschema.ok = 'boolean'");
    let figures = || steps(&sandbox.json(&["stats"])[0], "ran failed unfinished cost/median paid_cost");
    sandbox.set("miss-a", "once\n");
    sandbox.run_plan(&["--max-cost", "0.01"]).exits(5);
    assert_eq!(figures(), json!([["a", 0, 0, 1, null, 0.01]]));
    sandbox.resume(&["--max-cost", "1"]).exits(0);
    assert_eq!(figures(), json!([["a", 1, 0, 0, 0.02, 0.02]]));
}

#[test]
fn a_run_that_fails_early_counts_against_its_model_also_if_another_model_resumes_it() {
    let sandbox = priced(&format!("{CHAIN}model = 'last'\n").replace("prompt = \"A", "model = 'first'\nprompt = \"A"));
    sandbox.run_chain(&["--model", "small"]).exits(0);
    sandbox.set("fail-b", "once\n");
    sandbox.run_chain(&["--model", "small"]).exits(1);
    sandbox.resume(&["--model", "large"]).exits(0);
    sandbox.set("fail-b", "once\n");
    sandbox.run_chain(&[]).exits(1);
    let models = sandbox.json(&["stats", "--by", "model"]);
    let expected = json!([["small", 1, 1], ["large", 1, 0], ["default of command", 0, 1], ["first", 0, 1]]);
    assert_eq!(columns(&models, "model done failed"), expected);
    assert_eq!(steps(&models[0], "ran failed"), json!([["a", 2, 0], ["b", 2, 1], ["c", 1, 0]]));
    assert_eq!(steps(&models[1], "ran failed"), json!([["b", 1, 0], ["c", 1, 0]]));
}

#[test]
fn reused_and_cached_calls_are_not_paid_again_and_leave_the_medians_alone() {
    let sandbox = priced(&CHAIN.replace("prompt = \"A", "cache = ['plan.toml']\nprompt = \"A"));
    sandbox.run_chain(&[]).exits(0);
    sandbox.resume(&["--from", "c"]).exits(0);
    let requests = sandbox.json(&["show", "last"])[0]["requests"].as_array().unwrap().clone();
    let first = sandbox.json(&["runs"])[1]["run"].clone();
    assert_eq!(columns(&requests, "reused_from"), json!([[first], [first], [null]]));
    sandbox.run_chain(&[]).exits(0);
    assert_eq!(
        pick(&sandbox.json(&["show", "last"])[0], "requests/0/cached_from requests/0/cost"),
        json!([first, 0.0])
    );
    sandbox.run_chain(&[]).exits(0);

    let stats = &sandbox.json(&["stats"])[0];
    assert_eq!(pick(stats, "runs paid_cost cost/median cost/known seconds/known"), json!([4, 0.08, 0.03, 2, 1]));
    let expected = json!([["a", 1, 1, 2, 0.01, 0.01], ["b", 3, 1, 0, 0.01, 0.03], ["c", 4, 0, 0, 0.01, 0.04]]);
    assert_eq!(steps(stats, "ran reused cached cost/median paid_cost"), expected);
}

#[test]
fn the_attempts_of_a_step_are_one_execution_and_each_item_is_another() {
    let call = "{ name = 'a', agent = 'explore', prompt = '{{item}}', retries = 1, schema = { ok = 'boolean' } }";
    let check = "{ name = 'check', command = 'echo no', expect = 'yes', required = false }";
    let sandbox = priced(&format!("name = 'items'\n[[steps]]\nname = 'all'\neach = '3'\nrun = [{call}, {check}]"));
    sandbox.set("fail-a", "once\n");
    sandbox.set("miss-a", "once\n");
    sandbox.run_plan(&["--concurrency", "1"]).exits(0);
    let expected = json!([["all/a", 3, 0, 2, 0.05], ["all/check", 3, 3, 0, 0.0]]);
    assert_eq!(steps(&sandbox.json(&["stats"])[0], "ran failed asked_again paid_cost"), expected);
}

#[test]
fn an_unknown_cost_is_not_zero() {
    let sandbox = priced(CHAIN);
    sandbox.remove_marker("cost");
    sandbox.run_chain(&[]).exits(0);
    let paths = "cost/median cost/unknown paid_cost unpriced_calls steps/0/cost/median steps/0/cost/unknown";
    assert_eq!(pick(&sandbox.json(&["stats"])[0], paths), json!([null, 1, null, 3, null, 1]));
    assert_eq!(pick(&sandbox.json(&["show", "last"])[0], "cost requests/0/cost"), json!([null, null]));
    assert!(!sandbox.planc(&["stats"]).stdout.contains('$'));
    sandbox.set("cost", "0.02");
    sandbox.run_chain(&[]).exits(0);
    assert_eq!(pick(&sandbox.json(&["stats"])[0], paths), json!([0.06, 1, 0.06, 3, 0.02, 1]));
    assert!(sandbox.planc(&["stats"]).stdout.contains("$0.06 + 3 unknown"));
}

#[test]
fn waiting_running_and_interrupted_runs_are_not_failures() {
    let sandbox = project(&format!("{CHAIN}{QUESTION}"));
    sandbox.run_chain(&[]).exits(3);
    sandbox.create_marker("hang-b");
    let child = sandbox.start_plan(&["--input", "x"]);
    wait_until("the agent hangs", || !sandbox.home_file_lines("pids").is_empty());
    let check = |outcome: &str| {
        let stats = &sandbox.json(&["stats"])[0];
        assert_eq!(pick(stats, "unfinished failed done_share cost/median"), json!([2, 0, null, null]));
        let expected = json!([["a", 2, 0, 0], ["b", 1, 0, 1], ["c", 1, 0, 0], ["gate", 0, 0, 1]]);
        assert_eq!(steps(stats, "ran failed unfinished"), expected);
        assert_eq!(sandbox.json(&["show", "last"])[0]["requests"][1]["outcome"], outcome);
    };
    check("running");
    signal(&child, rustix::process::Signal::INT);
    wait_for_exit(child).exits(130);
    check("cut_off");
}

#[test]
fn mocked_runs_other_plans_and_damaged_journals_are_kept_apart() {
    let sandbox = priced(CHAIN);
    sandbox.write("copy.toml", CHAIN);
    sandbox.write("replies.json", r#"{"*": "ok"}"#);
    sandbox.run_chain(&[]).exits(0);
    sandbox.planc(&["run", "copy.toml", "--input", "x", "--agent-command", "agent"]).exits(0);
    sandbox.planc(&["run", "plan.toml", "--input", "x", "--simulate"]).exits(0);
    sandbox.planc(&["run", "plan.toml", "--input", "x", "--replies", "replies.json"]).exits(0);
    let mut damaged = Vec::new();
    for (from, to) in [("\"address\":\"b\"", "\"address\":\"x\""), ("{\"run\":", "")] {
        sandbox.run_chain(&[]).exits(0);
        let journal = sandbox.last_journal();
        fs::write(&journal, fs::read_to_string(&journal).unwrap().replacen(from, to, 1)).unwrap();
        damaged.push(journal.display().to_string());
    }
    let output = sandbox.planc(&["stats", "--plan", "chain", "--status", "done", "--format", "json"]).exits(0);
    let output = output.says("left out 2 simulated or scripted runs").says(&damaged[0]).says(&damaged[1]);
    assert_eq!(
        columns(&json_lines(&output.stdout), "plan runs steps/0/ran"),
        json!([["chain", 1, 1], ["chain", 1, 1]])
    );
    assert_eq!(columns(&sandbox.json(&["stats", "--simulated"]), "runs"), json!([[2]]));
    let copies = sandbox.json(&["stats", "--plan", "./copy.toml"]);
    assert!(copies.len() == 1 && copies[0]["file"].as_str().unwrap().ends_with("copy.toml"));
}

#[test]
fn runs_in_format_1_count() {
    let sandbox = Sandbox::new();
    let fixtures = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/runs")).unwrap();
    for fixture in fixtures.map(Result::unwrap) {
        let folder = sandbox.state().join("runs").join(fixture.file_name());
        sandbox.write(folder.join("journal.jsonl"), fs::read(fixture.path().join("journal.jsonl")).unwrap());
    }
    let total = |rows: &[Json], key: &str| rows.iter().filter_map(|row| row[key].as_f64()).sum::<f64>();
    let (runs, stats) = (sandbox.json(&["runs", "--all"]), sandbox.json(&["stats", "--all", "--by", "version"]));
    assert_eq!(total(&stats, "runs"), 13.0);
    assert!(total(&runs, "paid_cost") > 0.0);
    assert!((total(&stats, "paid_cost") - total(&runs, "paid_cost")).abs() < 1e-9);
}

/// Returns a project with a run of `chain` that is done and has a cached reply, one that has failed, and a run of
/// `other` that is done.
fn three_runs() -> Sandbox {
    let sandbox = priced(&CHAIN.replace("prompt = \"A", "cache = ['plan.toml']\nprompt = \"A"));
    sandbox.write("other.toml", CHAIN.replace("chain", "other"));
    sandbox.run_chain(&[]).exits(0);
    sandbox.set("fail-b", "once\n");
    sandbox.run_chain(&[]).exits(1);
    sandbox.planc(&["run", "other.toml", "--input", "x", "--agent-command", "agent"]).exits(0);
    sandbox
}

#[test]
fn the_filters_of_runs_combine_and_apply_before_the_limit() {
    let sandbox = three_runs();
    let list = |flags: &[&str]| columns(&sandbox.json(&[&["runs"], flags].concat()), "plan status");
    assert_eq!(list(&["--plan", "chain", "-n", "1"]), json!([["chain", "failed"]]));
    assert_eq!(list(&["--plan", "plan.toml", "--status", "Done,blocked", "--since", "1d"]), json!([["chain", "done"]]));
    let newest = sandbox.json(&["runs"])[0]["started"].as_str().unwrap().to_owned();
    assert_eq!(list(&["--since", &newest]), json!([["other", "done"]]));
    for since in ["2001-02-03", "1960-01-01 04:05", "9999y"] {
        assert_eq!(sandbox.planc(&["runs", "--since", since]).exits(0).stdout.lines().count(), 4);
    }
    sandbox.planc(&["runs", "--since", "2999-01-01"]).exits(0).says("no run in this project matches");
    for wrong in ["7", "2027-02-30", "yesterday"] {
        sandbox.planc(&["runs", "--since", wrong]).exits(2).says("such as 7d");
    }
    sandbox.planc(&["runs", "--prune", "--plan", ""]).exits(2);
}

#[test]
fn a_filtered_prune_deletes_only_the_runs_that_it_lists() {
    let sandbox = three_runs();
    let prune = |flags: &[&str]| columns(&sandbox.json(&[&["runs", "--prune"], flags].concat()), "plan status");
    assert_eq!(prune(&["--status", "failed"]), json!([]));
    assert_eq!(prune(&["--plan", "chain", "--dry-run"]), json!([["chain", "done"]]));
    assert_eq!(prune(&["--plan", "chain"]), json!([["chain", "done"]]));
    assert_eq!(prune(&["--status", "failed", "--older-than", "0s"]), json!([["chain", "failed"]]));
    assert_eq!(columns(&sandbox.json(&["runs"]), "plan"), json!([["other"]]));
    sandbox.run_chain(&[]).exits(0).says("1 cached");
}

#[test]
fn show_gives_a_row_for_each_request() {
    let call = "{ name = 'a', agent = 'explore', prompt = '{{item}}', retries = 1, schema = { ok = 'boolean' } }";
    let items = format!("[[steps]]\nname = 'all'\neach = 'args.files'\nrun = [{call}]\n");
    let check = "[[steps]]\nname = 'check'\ncommand = 'exit 4'\nrequired = false\n";
    let sandbox = priced(&format!("name = 'rows'\nargs.files = 'array'\n{items}{check}{QUESTION}"));
    sandbox.set("fail-a", "once\n");
    sandbox.set("miss-a", "once\n");
    sandbox.run_plan(&["--args", r#"{"files": ["é.rs"]}"#, "--model", "small"]).exits(3);
    let output = sandbox.planc(&["show", "last", "--format", "json"]).exits(0).stdout;
    let varying = regex::Regex::new(r#""(started|updated|finished|seconds|version|directory|file)":[^,]+"#).unwrap();
    let output = sandbox.redact(&varying.replace_all(&output, "\"$1\":…"));
    insta::assert_snapshot!(output.replace("{\"address", "\n{\"address"));
}
