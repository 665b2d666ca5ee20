//! Tests `label`, `id`, `after`, `retries` and `fail_fast` on an `each`, in real repositories.

use super::*;

/// The tasks are listed before those that they wait for.
const TASKS: &str = r#"name = "tasks"

[args]
tasks = { type = "array", default = [
  { id = "top", after = ["right", "left"] },
  { id = "left", after = ["base"] },
  { id = "right", after = ["base"] },
  { id = "base", after = [] },
  { id = "alone" },
] }

[[steps]]
name      = "tasks"
each      = "args.tasks"
label     = "{{item.id}}"
id        = "item.id"
after     = "item.after"
isolation = "worktree"
merge     = "build != 'bad'"
run       = [{ name = "build", agent = "builder", prompt = "{{item.id}} {{item_index}} {{deps}}" }]
"#;

/// Writes the file of its task, with the names of the tasks whose files it finds. The marker `fail-ID` makes it fail,
/// and `bad-ID` makes it reply `bad`; each counts for as many calls as it has lines.
const BUILDER: &str = r#"read -r id rest
echo "$id" >> "$HOME/calls"
echo "$PLANC_CALL $id $rest" >> "$HOME/prompts"
found=$(ls | sed -n 's/\.out$//p' | grep -v alone | tr '\n' ' ')
echo "$found$(cat "$HOME/extra-$id" 2>/dev/null)" > "$id.out"
take() { [ -s "$HOME/$1-$id" ] && sed -i.old 1d "$HOME/$1-$id"; }
if take fail; then echo "it broke" >&2; exit 1; fi
if take bad; then echo bad; else echo "made $id"; fi"#;

fn repository(plan: &str) -> Sandbox {
    let sandbox = project(plan);
    sandbox.script("agent", BUILDER);
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "Begin"]);
    sandbox
}

fn with_keys(keys: &str) -> String {
    TASKS.replace("isolation", &format!("{keys}\nisolation"))
}

impl Sandbox {
    fn misbehave(&self, marker: &str, calls: usize) {
        self.write(self.home().join(marker), "x\n".repeat(calls));
    }

    fn sorted_calls(&self) -> Vec<String> {
        let mut calls = self.new_calls();
        calls.sort();
        calls
    }
}

const ALL_MADE: &str = "[\"made top\",\"made left\",\"made right\",\"made base\",\"made alone\"]\n";

#[test]
fn an_item_works_on_the_merged_changes_of_its_dependencies_at_any_width() {
    for width in [1, 8] {
        let sandbox = repository(&with_keys(&format!("max_parallel = {width}")));
        assert_eq!(sandbox.run_plan(&[]).exits(0).says("✓ tasks[0]/build (top)").stdout, ALL_MADE);
        assert_eq!(sandbox.read("top.out"), "base left right \n");
        let prompts = sandbox.home_file_lines("prompts");
        assert!(prompts.contains(&r#"tasks[0]/build top 0 ["made right","made left"]"#.into()), "{prompts:?}");
        assert_eq!(sandbox.planc(&["replay", "last"]).exits(0).stdout, ALL_MADE);
    }
}

#[test]
fn a_resume_repeats_an_item_that_failed_or_was_not_merged_and_then_runs_its_dependents() {
    for (marker, reason) in [("fail-left", "it broke"), ("bad-left", "it waits for `left`, which was not merged")] {
        let sandbox = repository(TASKS);
        sandbox.misbehave(marker, 1);
        sandbox.run_plan(&[]).exits(1).says("did not start").says(reason);
        assert_eq!(sandbox.sorted_calls(), ["alone", "base", "left", "right"]);
        let resumed = sandbox.resume(&[]).exits(0);
        assert_eq!((&*resumed.stdout, sandbox.new_calls()), (ALL_MADE, vec!["left".into(), "top".into()]));
        assert!(!resumed.stderr.contains("unmerged diff") && !resumed.stderr.contains("absorbed"), "{resumed:?}");
    }
}

#[test]
fn items_that_did_not_start_are_failures_in_every_view_and_can_be_retried() {
    let plan = with_keys("min_success = 1").replace("[args]", "output = \"all(tasks[*])\"\n[args]");
    let sandbox = repository(&plan);
    sandbox.misbehave("fail-base", 1);
    let ran = sandbox.run_plan(&["--quiet"]).exits(0);
    assert_eq!(ran.stdout, "false\n");
    let shown = sandbox.planc(&["show", "last"]).exits(0).stdout;
    let shown = &shown[shown.find("absorbed failure").unwrap()..];
    insta::assert_snapshot!(sandbox.redact(&format!("{}\n{shown}", ran.stderr)));
    sandbox.new_calls();
    assert_eq!(sandbox.resume(&["--retry-failed"]).exits(0).stdout, "true\n");
    assert_eq!(sandbox.sorted_calls(), ["base", "left", "right", "top"]);
}

#[test]
fn each_try_starts_afresh_and_keeps_its_diff() {
    let sandbox = repository(&with_keys("retries = 2"));
    sandbox.misbehave("fail-base", 1);
    sandbox.misbehave("bad-base", 1);
    let ran = sandbox.run_plan(&[]).exits(0).says("tasks[3]@2 (base) starts again: its `merge` was false");
    assert_eq!((&*ran.stdout, &*sandbox.read("base.out")), (ALL_MADE, "\n"));
    assert!(!ran.stderr.contains("unmerged") && !ran.stderr.contains("absorbed"), "{ran:?}");
    let kept: Vec<_> = ran.stderr.lines().filter_map(|line| line.strip_prefix("diff of a discarded try: ")).collect();
    assert_eq!(kept.len(), 2);
    for patch in kept {
        assert!(patch.contains("/tasks-3-") && patch.contains("-base-") && !patch.contains("open"), "{patch}");
        assert!(std::fs::read_to_string(patch).unwrap().contains("base.out"));
    }
    let prompts = sandbox.home_file_lines("prompts");
    let tries: Vec<_> = prompts.iter().filter_map(|line| line.strip_suffix(" base 3 []")).collect();
    assert_eq!(tries, ["tasks[3]/build", "tasks[3]@2/build", "tasks[3]@3/build"]);
    sandbox.planc(&["apply", "last"]).exits(2).says("no unmerged diff");
    for (name, applied) in [("tasks[3]", "tasks[3]@3"), ("tasks[3]@1", "tasks[3]"), ("tasks[3]@2", "tasks[3]@2")] {
        sandbox.planc(&["apply", "last", name]).exits(0).says(&format!("applied the diff of `{applied}`"));
    }
    sandbox.new_calls();
    assert_eq!(sandbox.resume(&["--plan", "plan.toml"]).exits(0).stdout, ALL_MADE);
    assert!(sandbox.new_calls().is_empty());
}

#[test]
fn an_item_whose_merge_conflicted_starts_again_from_the_merged_files() {
    let sandbox = repository(
        r#"name = "lines"
[[steps]]
name = "lines"
each = ["a", "b"]
isolation = "worktree"
retries = 1
run = [{ name = "add", agent = "builder", prompt = "{{item}}" }]
"#,
    );
    let both_have_started = r#"touch "$HOME/$id"; until [ -e "$HOME/a" -a -e "$HOME/b" ]; do sleep 0.01; done"#;
    sandbox.script("agent", &format!("read -r id; {both_have_started}; echo $id >> list; echo ok"));
    let ran = sandbox.run_plan(&[]).exits(0).says("starts again").says("diff of a discarded try");
    assert!(["a\nb\n", "b\na\n"].contains(&&*sandbox.read("list")));
    let last_line = ran.stderr.lines().last().unwrap();
    assert!(!last_line.contains("not applied") && !last_line.contains("absorbed"), "{last_line}");
}

#[test]
fn a_try_reads_no_value_and_no_agent_session_of_the_one_before() {
    let sandbox = project(
        r#"name = "fresh"
[[steps]]
name = "items"
each = 1
retries = 1

[[steps.run]]
name = "probe"
command = "test ! -e flag"

[[steps.run]]
name = "first"
if = "probe.pass"
command = "touch flag; echo stale"

[[steps.run]]
name = "last"
command = ["test", "{{first}}", "!=", "stale"]
"#,
    );
    sandbox.run_plan(&[]).exits(0).says("items[0]@2/first is skipped");
}

#[test]
fn fail_fast_starts_no_further_item_and_a_resume_runs_them() {
    let sandbox = repository(&with_keys("fail_fast = true\nmax_parallel = 1"));
    sandbox.misbehave("fail-left", 1);
    sandbox
        .run_plan(&[])
        .exits(1)
        .says("1 of 5 succeeded and 5 must (3 did not start)")
        .says("in tasks[1]/build (left)");
    assert_eq!(sandbox.new_calls(), ["base", "left"]);
    assert_eq!(sandbox.resume(&[]).exits(0).stdout, ALL_MADE);
    assert_eq!(sandbox.new_calls(), ["left", "right", "top", "alone"]);
}

#[test]
fn a_fork_repeats_the_items_that_wait_for_a_changed_one_and_reuses_the_others() {
    let sandbox = repository(TASKS);
    sandbox.run_plan(&[]).exits(0);
    sandbox.new_calls();
    // The reply stays the same, so only the files tell the dependents of the change.
    sandbox.write(sandbox.home().join("extra-left"), "changed");
    sandbox.resume(&["--from", "tasks[1]"]).exits(0).says("its item waits for `tasks[1]`");
    assert_eq!(sandbox.new_calls(), ["left", "top"]);
}

#[test]
fn a_fork_repeats_an_item_that_did_not_start_after_its_new_dependency() {
    let plan = with_keys("max_parallel = 1").replace(" {{deps}}", "");
    let sandbox = repository(&plan.replace(r#"after     = "item.after""#, ""));
    sandbox.run_plan(&[]).exits(0);
    assert_eq!(sandbox.new_calls(), ["top", "left", "right", "base", "alone"]);
    sandbox.write("plan.toml", plan);
    sandbox.resume(&["--plan", "plan.toml"]).exits(0);
    assert_eq!(sandbox.new_calls(), ["left", "right", "top"]);
}

#[test]
fn a_label_stays_text_wherever_it_is_shown() {
    let sandbox = repository(
        r#"name = "labels"
[[steps]]
name = "items"
each = ["../../x\u001b[2J</script><b>", "plain"]
isolation = "worktree"
min_success = 1
run = [{ name = "edit", command = ["touch", "{{item_index}}"] }, { name = "test", command = "test ! -e 0" }]
"#,
    );
    let ran = sandbox.run_plan(&[]).exits(0).says("absorbed failure: items[0]/test (../../x");
    let shown = sandbox.planc(&["show", "last"]).exits(0).stdout;
    assert!(shown.contains("items[1]/edit (plain)") && !format!("{shown}{}", ran.stderr).contains('\x1b'));
    ran.says("/diffs/items-0-x-2J-script-b-");
    let envelope = sandbox.planc(&["replay", "last", "--quiet", "--format", "envelope"]).exits(0).stdout;
    assert!(envelope.contains("absorbed failure: items[0]/test\n"), "{envelope}");
    sandbox.planc(&["show", "last", "--html", "report.html"]).exits(0);
    let page = sandbox.read("report.html");
    assert!(page.contains(r#""label":"plain""#) && !page.contains("</script><b>"));
}

#[test]
fn a_plan_test_scripts_each_try() {
    let sandbox = project(&with_keys("retries = 1"));
    let case = r#"plan = "plan.toml"
[[cases]]
name = "second try"
replies = { "tasks[3]/build" = ["bad", "fine"], "tasks[4]@2/build" = "again", "tasks[4]/build" = "bad", "*" = "ok" }
expect = { output = ["ok", "ok", "ok", "fine", "again"], merged = ["tasks[0]", "tasks[1]", "tasks[2]", "tasks[3]", "tasks[4]@2"] }
"#;
    sandbox.write("plan.test.toml", case);
    sandbox.planc(&["test", "plan.test.toml", "--update"]).exits(0);
}

#[test]
fn an_item_waits_in_vain_for_one_whose_last_command_did_not_pass() {
    let sandbox = project(
        r#"name = "checks"
[[steps]]
name = "items"
each = [{ id = 1, run = true }, { id = 2, run = false }, { id = 3, after = ["1"] }, { id = 4.0, after = [2] }]
id = "item.id"
after = "item.after"
run = [{ name = "check", if = "item.run ?? true", command = ["test", "{{item.id}}", "!=", "1"], required = false }]
"#,
    );
    let ran =
        sandbox.run_plan(&[]).exits(1).says("`items[2]` did not start, because it waits for `1`, which did not pass");
    ran.says("✓ items[3]/check");
}

#[test]
fn a_later_try_asks_before_it_repeats_a_once_command() {
    let sandbox = project(
        r#"name = "p"
[[steps]]
name    = "all"
each    = 2
retries = 1
run     = [
  { name = "pay", command = 'echo "$N" >> "$HOME/paid"', env = { N = "{{item}}" }, once = true },
  { name = "check", command = 'test "$N" = 2 || test -e "$HOME/ready"', env = { N = "{{item}}" } },
]"#,
    );
    sandbox.run_plan(&[]).exits(3).says("`all[0]@2/pay` is marked `once`");
    sandbox.create_marker("ready");
    sandbox.resume(&["--answer", "pay=Skip"]).exits(0);
    let mut paid = sandbox.home_file_lines("paid");
    paid.sort();
    assert_eq!(paid, ["1", "2"]);
}
