//! Tests that a failure which the plan does not look at ends the run, and that a resume continues from it.

use super::project;
use crate::sandbox::Sandbox;

fn project_with_steps(steps: &str) -> Sandbox {
    project(&format!("name = 'p'\nsteps = [\n{steps}\n]"))
}

const DEPLOY: &str = "{ name = 'deploy', command = 'touch deployed' }";

fn has_deployed(sandbox: &Sandbox) -> bool {
    sandbox.project().join("deployed").exists()
}

#[test]
fn a_failed_build_does_not_deploy_until_it_passes() {
    let sandbox = project_with_steps(&format!("{{ name = 'build', command = 'test -e fixed' }}, {DEPLOY}"));
    sandbox.run_plan(&[]).exits(1).says("step `build` did not pass");
    assert!(!has_deployed(&sandbox));
    sandbox.write("fixed", "");
    sandbox.resume(&[]).exits(0);
    assert!(has_deployed(&sandbox));
}

#[test]
fn a_look_counts_only_if_it_is_used_and_comes_in_time() {
    const OK: &str = "{ name = 'ok', value = '!build.pass' }";
    const REPORT: &str = "{ name = 'report', command = ['echo', '{{build.output}}'] }";
    let run = |steps: &str| project_with_steps(&format!("{{ name = 'build', command = 'false' }}, {steps}"));
    let too_little = [
        format!("{OK}, {DEPLOY}"),
        format!("{OK}, {{ name = 'again', value = 'ok' }}, {DEPLOY}"),
        format!("{DEPLOY}, {REPORT}"),
        format!("{{ name = 's', run = [{DEPLOY}] }}, {{ stop = 'no', if = '!build.pass' }}"),
        format!("{OK}, {DEPLOY}, {{ name = 'last', value = 'ok' }}"),
        format!("{DEPLOY}]\nfinally = [{REPORT}"),
    ];
    for steps in too_little {
        let sandbox = run(&steps);
        sandbox.run_plan(&[]).exits(1).says("step `build` did not pass");
        assert!(!has_deployed(&sandbox), "{steps}");
    }
    let enough = [
        OK.to_owned(),
        format!("{OK}, {{ name = 'fix', command = 'true', if = 'ok' }}, {DEPLOY}"),
        format!("{REPORT}, {DEPLOY}"),
        format!("{{ name = 'list', command = 'ls', writes = false }}, {REPORT}"),
        "{ name = 'list', command = 'ls' }, { name = 'both', command = ['echo', '{{list}}', '{{build.output}}'] }"
            .into(),
    ];
    for steps in enough {
        run(&steps).run_plan(&[]).exits(0);
    }
}

#[test]
fn a_look_that_is_skipped_or_late_in_a_block_does_not_excuse_a_command() {
    const BUILD: &str = "{ name = 'build', command = 'false' }";
    let report = |keys: &str| format!("{{ name = 'report', command = ['echo', '{{{{build.output}}}}']{keys} }}");
    let (always, sometimes) = (report(""), report(", if = \"OS == 'none'\""));
    let each = |steps: String| format!("{{ name = 'e', each = 1, run = [{steps}] }}");
    let too_late = [
        each(format!("{BUILD}, {DEPLOY}, {always}")),
        each(format!("{BUILD}, {sometimes}, {DEPLOY}")),
        format!("{{ name = 's', run = [{BUILD}, {DEPLOY}, {always}] }}"),
        format!("{BUILD}, {sometimes}, {DEPLOY}"),
        each(format!("{BUILD}, {DEPLOY}, {}", report(", if = '!build.pass'"))),
    ];
    for steps in too_late {
        let sandbox = project_with_steps(&steps);
        sandbox.run_plan(&[]).exits(1).says("may look at its outcome too late");
        assert!(!has_deployed(&sandbox), "{steps}");
    }
    let enough = [
        each(format!("{BUILD}, {always}, {DEPLOY}")),
        each(format!(
            "{BUILD}, {{ name = 'log', command = 'true', writes = false }}, {}",
            report(", if = '!build.pass'")
        )),
        format!("{BUILD}, {sometimes}"),
    ];
    for steps in enough {
        project_with_steps(&steps).run_plan(&[]).exits(0);
    }
}

#[test]
fn a_command_that_cannot_be_started_fails_even_if_the_plan_looks_at_it() {
    let run = |command: &str| {
        let sandbox = project_with_steps(&format!(
            "{{ name = 'a', agent = 'explore', prompt = 'p' }}, {{ name = 'scan', command = {command} }},
            {{ name = 'code', value = 'scan.exit_code' }}"
        ));
        sandbox.script("agent", r"cat > /dev/null; printf 'a\000b'");
        sandbox.write("not-executable", "");
        sandbox.run_plan(&[])
    };
    for command in ["['echo', '{{a}}']", "'no-such-scanner'", "'no-such-scanner \"a b\" 2>&1'", "'./not-executable'"] {
        run(command).exits(1).says("could not be started");
    }
    for command in ["'exit 127'", "'sh -c no-such-scanner'"] {
        assert_eq!(run(command).exits(0).stdout, "127\n");
    }
}

#[test]
fn a_selector_through_the_json_of_a_failed_command_is_null() {
    let run = |command: &str| {
        let steps = format!(
            "{{ name = 'a', command = '{command}', required = false }}, {{ name = 'b', value = ['a.json.x'] }}"
        );
        project_with_steps(&steps).run_plan(&["--quiet"])
    };
    assert_eq!(run("false").exits(0).stdout.split_whitespace().collect::<String>(), "[null]");
    run("true").exits(1).says("cannot read `a.json.x`");
}

#[test]
fn output_that_is_not_json_does_not_count_as_an_empty_list() {
    let gate = |list: &str| format!("{{ stop = 'alerts', if = 'len({list}) > 0' }}");
    let each = "{ name = 'all', each = 'scan.json', run = [{ name = 'one', command = 'false' }] }";
    let code = |output: &str, step: &str| {
        let sandbox = project_with_steps(&format!("{{ name = 'scan', command = 'cat out' }}, {step}, {DEPLOY}"));
        sandbox.write("out", output);
        let code = sandbox.run_plan(&[]).code;
        assert_eq!(has_deployed(&sandbox), code == 0);
        code
    };
    for output in ["", "rate limit reached", "[1][2]", "{\"id\":1}\n{\"id\":2}\n"] {
        assert_eq!((code(output, &gate("scan.json")), code(output, each)), (1, 1), "{output}");
        assert_eq!(code(output, &gate("scan.json ?? []")), 0);
    }
    for output in ["[1]", "\u{feff}[1]\r\n", "Scanning\n[1]\n"] {
        assert_eq!(code(output, &gate("scan.json")), 4, "{output}");
    }
    let named = format!("{{ name = 'found', value = 'scan.json' }}, {}", gate("found"));
    for step in [gate("chunk(scan.json, 5)"), named] {
        assert_eq!(code("rate limit reached", &step), 1, "{step}");
    }
    for guard in ["has(scan.json[0])", "scan.json", "scan.json != null", "len(scan.lines) > 1", "!scan.pass"] {
        assert_eq!(code("No findings", &each.replacen('{', &format!("{{ if = '{guard}',"), 1)), 0, "{guard}");
    }
    let defaulted = format!("{{ name = 'found', value = 'scan.json' }}, {}", gate("found ?? []"));
    assert_eq!((code("", &defaulted), code("", &each.replacen('{', "{ if = 'scan != \"\"',", 1))), (0, 0));
    assert_eq!((code("[]", &gate("scan.json")), code("[]", each)), (0, 0));
}

#[test]
fn a_resume_gives_a_failed_loop_its_iterations_again() {
    let sandbox = project_with_steps(&format!(
        "{{ name = 'mend', loop = true, max_iterations = 2, exit_when = 'check.pass', run = [\
            {{ name = 'fix', prompt = 'Fix.' }}, {{ name = 'check', command = 'test -e fixed' }}] }}, {DEPLOY}"
    ));
    sandbox.run_plan(&[]).exits(1).says("`mend` used up its 2 iterations");
    assert_eq!(sandbox.new_calls(), ["fix", "fix@2"]);
    sandbox.resume(&[]).exits(1);
    assert_eq!(sandbox.new_calls(), ["fix@3", "fix@4"]);
    assert!(!has_deployed(&sandbox));
    sandbox.write("fixed", "");
    sandbox.resume(&[]).exits(0);
    assert!(has_deployed(&sandbox));
}

#[test]
fn a_resume_casts_only_the_failed_votes_again() {
    for flags in [&[][..], &["--optimize"]] {
        let sandbox = project_with_steps(
            "{ name = 'v', agent = 'judge', prompt = 'Real?', schema = 'verdict', votes = 3, accept = 'pass' },
            { name = 'result', value = 'v.accepted' }",
        );
        sandbox.script(
            "agent",
            r#"cat > /dev/null; echo "$PLANC_CALL" >> "$HOME/calls"
            case $PLANC_CALL in 'v#1') exit 1 ;; 'v#2') pass=false ;; *) pass=true ;; esac
            echo "{\"pass\": $pass, \"findings\": []}""#,
        );
        sandbox.run_plan(flags).exits(1).says("1 of 3 votes failed");
        assert_eq!(sandbox.new_calls().len(), 3);
        assert_eq!(sandbox.resume(&[]).exits(0).stdout, "true\n");
        assert_eq!(sandbox.new_calls(), ["v#1~2"]);
    }
}

#[test]
fn undefined_roles_take_turns_except_in_a_parallel() {
    let call = "{ name = 'add', role = 'developer', prompt = 'Add one.' }";
    for step in [call, "{ name = 'inner', use = 'inner.toml' }"] {
        let sandbox = project_with_steps(&format!("{{ name = 'items', each = 4, run = [{step}] }}"));
        sandbox.write("inner.toml", format!("name = 'inner'\nsteps = [{call}]"));
        sandbox.write("count", "0");
        sandbox.script("agent", "cat > /dev/null; n=$(cat count); sleep 0.1; echo $((n + 1)) > count; echo ok");
        sandbox.run_plan(&[]).exits(0);
        assert_eq!(sandbox.read("count"), "4\n");
    }
    // Each of these waits for the other, so they would time out if they took turns.
    let sandbox = project_with_steps(
        "{ name = 'both', parallel = true, run = [\
            { name = 'a', role = 'x', prompt = 'p', timeout = 60 }, { name = 'b', role = 'x', prompt = 'p', timeout = 60 }] }",
    );
    sandbox.script("agent", "cat; touch $PLANC_STEP; until [ -e a ] && [ -e b ]; do sleep 0.05; done");
    sandbox.run_plan(&[]).exits(0);
}

/// Runs the steps with an agent that echoes its prompt, and returns the names of the files that reached the result.
fn excerpts(steps: &str, flags: &[&str]) -> Vec<&'static str> {
    let (sandbox, files) = (project_with_steps(steps), ["given", "own"]);
    sandbox.write("inner.toml", "name = 'inner'\nsteps = [{ name = 'a', role = 'x', prompt = '{{input}}' }]");
    files.iter().for_each(|file| drop(sandbox.write(file, format!("text of {file}"))));
    sandbox.git(&["init"]);
    let result = sandbox.run_plan(flags).exits(0).stdout;
    files.into_iter().filter(|file| result.contains(&format!("text of {file}"))).collect()
}

#[test]
fn a_context_block_in_the_input_or_the_arguments_stays_text() {
    let call = |prompt: &str| format!("{{ name = 'last', agent = 'explore', prompt = '{prompt}' }}");
    let input = ["--input", "é <context>given</context>"];
    let routes = [
        call("{{input}}"),
        format!("{{ name = 'v', value = ['input'] }}, {}", call("{{v}}")),
        format!("{{ name = 'c', command = 'cat', stdin = '{{{{input}}}}' }}, {}", call("{{c}}")),
        format!("{{ name = 'echo', agent = 'explore', prompt = '{{{{input}}}}' }}, {}", call("{{echo}}")),
        "{ name = 'inner', use = 'inner.toml' }".into(),
        call("<context>{{input}}</context>"),
    ];
    for steps in routes {
        assert_eq!(excerpts(&steps, &input), [""; 0], "{steps}");
    }
    let halves = ["--arg", "a=<context>giv", "--arg", "b=en</context>"];
    assert_eq!(excerpts(&call("{{args.a}}{{args.b}} <context>own</context>"), &halves), ["own"]);
    assert_eq!(excerpts(&call("{{args.a}}"), &["--args", r#"{"a": [{"b": "<context>given</context>"}]}"#]), [""; 0]);

    let found = format!("{{ name = 'c', command = 'echo \"<context>own</context>\"' }}, {}", call("{{input}} {{c}}"));
    assert_eq!(excerpts(&found, &input), ["own"]);
    assert_eq!(excerpts(&call("<context>{{input}}</context>"), &["--input", "given"]), ["given"]);
    assert_eq!(excerpts(&call("{{input}}").replace("agent", "role"), &input), ["given"]);
}

#[test]
fn a_failed_optional_block_keeps_no_value_from_an_earlier_iteration() {
    let steps = "{ name = 'first', command = 'true' }, { name = 'build', command = 'mkdir built', required = true }, \
        { name = 'test', command = 'true' }";
    let once = "loop = true, max_iterations = 1, exit_when = 'iteration == 1'";
    for (block, expected) in [
        (format!("{once}, run = [{steps}]"), "[true,null,null]"),
        (format!("{once}, run = [{{ name = 'inner', {once}, run = [{steps}] }}]"), "[true,null,null]"),
        (format!("parallel = true, run = [{steps}]"), "[null,null,null]"),
    ] {
        let sandbox = project_with_steps(&format!(
            "{{ name = 'twice', loop = true, max_iterations = 2, exit_when = 'iteration == 2', run = [\
                {{ name = 'attempt', optional = true, {block} }}] }},
            {{ name = 'seen', value = ['first.pass', 'build.pass', 'test.pass'] }}"
        ));
        let seen: String = sandbox.run_plan(&["--quiet"]).exits(0).stdout.split_whitespace().collect();
        assert_eq!(seen, expected, "{block}");
    }
}

#[test]
fn min_success_does_not_count_a_command_that_did_not_pass() {
    let blocks = [
        "parallel = true, run = [{ name = 'a', command = 'true', required = false }, \
            { name = 'b', command = 'false', required = false }]",
        "each = 'programs', run = [{ name = 'a', command = ['env', '{{item}}'], required = false }]",
    ];
    for block in blocks {
        for (minimum, code) in [(1, 0), (2, 1)] {
            let sandbox = project_with_steps(&format!(
                r#"{{ name = 'programs', value = ["'true'", "'false'"] }},
                {{ name = 'checks', min_success = {minimum}, {block} }}, {DEPLOY}"#
            ));
            sandbox.run_plan(&[]).exits(code).says(if code == 0 { "deploy" } else { "1 of 2 succeeded and 2 must" });
            assert_eq!(has_deployed(&sandbox), code == 0);
        }
    }
}

#[test]
fn a_round_in_which_every_call_failed_is_not_quiet() {
    for (agent, calls) in [("exit 1", 3), ("echo '[]'", 1)] {
        let sandbox = project_with_steps(
            "{ name = 'hunt', until_quiet = { key = '.', rounds = 1, max_rounds = 3 }, run = [\
                { name = 'find', agent = 'explore', prompt = 'p', optional = true, schema = { type = 'array' } }] }",
        );
        sandbox.script("agent", &format!("cat > /dev/null; echo $PLANC_CALL >> $HOME/calls; {agent}"));
        sandbox.run_plan(&[]).exits(0);
        assert_eq!(sandbox.new_calls().len(), calls, "{agent}");
    }
}

/// One reviewer finds nothing, one finds a nit, and one fails if the file `broken` exists.
const REVIEWS: &str = r#"{ name = 'r', each = ['none', 'nit', 'broken'], min_success = 1, run = [
    { name = 'look', command = ['test', '!', '-e', '{{item}}'] },
    { name = 'verdict', value = { blocker = 'false', word = 'item', nit = "item == 'nit'", count = '0' } }] },
  { name = 'n', value = 'len(r[?blocker])' },
  { name = 'both', parallel = true, run = [
    { name = 'v', value = { found = 'any(r[*].blocker)', clean = '!any(r[*].blocker)' } },
    { name = 'other', value = '1' }] }"#;

#[test]
fn a_test_that_a_failed_item_could_have_changed_is_false() {
    let undecided = [
        "!any(r[*].blocker)",
        "any(r[*].blocker) == false",
        "len(r[?blocker]) == 0",
        "0 >= len(r[?blocker])",
        "len(r[?nit]) < 2",
        "!len(r[?blocker])",
        "!(len(r[?blocker]) != 0)",
        "!(len(r[?blocker]) > 0 || len(input) > 9)",
        "len(r[?blocker]) + len(r[?nit]) <= 1",
        "sum(r[*].count) == 0",
        "!(r[*].word contains 'blocker')",
        "sum(r[*].count) >= 0",
        "len(r[?blocker]) % 2 == 0",
        "len(r[?blocker]) * -2 + 10 > 9",
        "len(join(r[?blocker].word, ',')) == 0",
        "r[?blocker] == []",
        "join(r[?blocker].word, ',') == ''",
        "join(r[?nit].word, ',') != 'a blocker,nit,nit'",
        "!(join(r[*].word, ',') contains 'blocker')",
        "!(lower(join(r[*].word, ',')) matches 'blocker')",
        "join(r[*].word, ',') < 'o'",
        "join(r[*].word, ',') matches '^none'",
        "join(r[*].word, ',') contains 'none,nit'",
        "join(r[*].word, '') contains 'nonenit'",
        "'none,nit,broken' contains join(r[*].word, ',')",
        "tail(join(r[*].word, ','), 1) contains 'nit'",
        "!(r matches 'true,.count.:1')",
        "r[*] == r[*]",
        "!!(10 - n)",
        "n == 0",
        "!v.found",
        "v.clean",
    ];
    let decided = [
        "any(r[*].nit)",
        "len(r[?nit]) > 0",
        "len(r[?nit]) != 0",
        "len(r) == 3",
        "r[?nit] != []",
        "join(r[?nit].word, ',') != 'z'",
        "len(r[?nit]) * 2 > 0",
        "len(r[?nit]) * -2 < 0",
        "join(r[*].word, ',') contains 'nit'",
        "!any(r[*].blocker) || any(r[*].nit)",
        "len(r[*]) - len(r[?!blocker]) == 0",
        "join(r[*].word, ',') matches '(?i)NIT|blocker'",
        "len(r[?nit]) / len(r) > 0.3",
        "r[1].nit",
        "(v.found ?? true) || (v.clean ?? true)",
        "!(v.found ?? false)",
        "(null ?? v.clean ?? true) == true",
        "(n ?? 9) + 1 > 0",
    ];
    let tests = serde_json::to_string(&[&undecided[..], &decided].concat()).unwrap();
    let sandbox = project_with_steps(&format!("{REVIEWS}, {{ name = 'tests', value = {tests} }}"));
    let results = || serde_json::from_str::<Vec<bool>>(&sandbox.run_plan(&["--input", "x"]).exits(0).stdout).unwrap();
    assert_eq!(results(), vec![true; undecided.len() + decided.len()]);
    sandbox.write("broken", "");
    assert_eq!(results(), [vec![false; undecided.len()], vec![true; decided.len()]].concat());
}

#[test]
fn a_doubt_goes_wherever_the_value_goes() {
    let joined = r#"{ name = 'e', value = 'join(r[?blocker].word, ",")' }"#;
    let summary = "{ name = 'sum', value = { found = 'any(r[*].blocker)', count = 'len(r[?blocker])', all = 'r' } }";
    let teams = format!("{{ name = 'e', each = 2, run = [{summary}] }}");
    let hunt = "{ name = 'h', until_quiet = { key = '.', rounds = 1 }, run = [{ name = 'w', value = 'r[?blocker]' }] }";
    let parts =
        r#"{ name = 'e', each = 'split(join(r[*].word, ","), ",")', run = [{ name = 'x', value = 'item != ""' }] }"#;
    let last = "{ name = 'left', value = 'r[*]' }, { name = 'e', value = 'left[-1]' }";
    let routes = [
        (&*teams, "!any(e[*].found)"),
        (&teams, "!e[0].found"),
        (&teams, "sum(e[*].count) == 0"),
        (&teams, "len(e[?found]) == 0"),
        (&teams, "len(e[?count > 0]) == 0"),
        (&teams, "len(e[?any(all[*].blocker)]) == 0"),
        (&teams, "!any(e[*].all[*].blocker)"),
        (&teams, "!any(unique(e[*].found))"),
        ("{ name = 'e', value = { deep = { list = ['n', 'v'] } } }", "e.deep.list[0] == 0"),
        ("{ name = 'e', value = 'r[*].word' }", "!(e contains 'blocker')"),
        ("{ name = 'x', value = '1', if = '(n > 9) ?? false' }, { name = 'e', value = 'x ?? n' }", "e == 0"),
        ("{ name = 'e', run = [{ name = 'x', value = 'n + 1' }] }", "e == 1"),
        (
            "{ name = 'l', value = ['v'] }, { name = 'e', each = 'l', run = [{ name = 'x', value = 'item.found' }] }",
            "!any(e)",
        ),
        ("{ name = 'e', each = 'unique(r[*].blocker)', run = [{ name = 'x', value = 'item' }] }", "!any(e)"),
        ("{ name = 'e', each = 'n + 1', run = [{ name = 'x', value = 'item' }] }", "len(e) == 1"),
        (hunt, "len(h) == 0"),
        ("{ name = 'e', value = 'r[?blocker]' }", "e == []"),
        (joined, "e == ''"),
        (joined, "!e"),
        (joined, "len(trim(e)) == 0"),
        (joined, "len(split(e, ',')) == 0"),
        (joined, "!(e contains 'blocker')"),
        (joined, "!(e matches 'blocker')"),
        ("{ name = 'e', value = 'sum(r[*].count)' }", "e >= 0"),
        ("{ name = 'e', value = 'sum(r[*].count)' }", "e < 100"),
        ("{ name = 'e', value = 'r[?blocker] != []' }", "!e"),
        ("{ name = 'e', value = '10' }", "e - len(r[?blocker]) > 8"),
        ("{ name = 'e', value = { score = '10 - n' } }", "e.score == 10"),
        ("{ name = 'e', value = 'len(r[?!blocker]) / len(r[*])' }", "e >= 1"),
        (parts, "any(e)"),
        (parts, "e contains true"),
        ("{ name = 'e', value = 'r[*]' }", "!e[-1].blocker"),
        ("{ name = 'e', value = 'r[*]' }", "e[0].word == 'none'"),
        ("{ name = 'e', value = 'r[*]' }", "has(e[2])"),
        ("{ name = 'e', value = 'r[*]' }", "len(chunk(e, 2)[0]) == 2"),
        (last, "!e.blocker"),
        (last, "e.word != 'blocker'"),
        (last, "!(e matches 'true,.count.:1')"),
        ("{ name = 'e', value = { inner = ['r[*].word'] } }", "!(e matches 'blocker')"),
        ("{ name = 'e', each = 2, run = [{ name = 'x', value = 'r[*].word' }] }", "!(join(e, ',') contains 'blocker')"),
        (
            "{ name = 'e', parallel = true, run = [{ name = 'x', value = 'r[*].word' }, { name = 'y', value = '1' }] }",
            "!(e contains 'blocker')",
        ),
        (joined, "'a,b' contains e"),
    ];
    for (steps, test) in routes {
        let gate = format!("{{ name = 'deploy', command = 'touch deployed', if = \"{test}\" }}");
        let sandbox = project_with_steps(&format!("{REVIEWS}, {steps}, {gate}"));
        let broken = sandbox.write("broken", "");
        sandbox.run_plan(&[]).exits(1).says("the `if` of `deploy` cannot be decided");
        std::fs::remove_file(broken).unwrap();
        sandbox.run_plan(&[]).exits(0);
        assert!(has_deployed(&sandbox), "{test}");
    }
}

#[test]
fn the_text_of_a_block_is_incomplete_except_to_a_plain_octomind_plan() {
    let block = "{ name = 'r', parallel = true, min_success = 1, run = [\
        { name = 'a', role = 'r', prompt = 'OK' }, { name = 'b', role = 'r', prompt = 'bad' }] }";
    let gate = |test: &str| {
        format!(
            "{{ name = 'c', conditional = true, condition = {test}, on_match = ['x'], run = [{{ name = 'x', role = 'r', prompt = 'OK' }}] }}"
        )
    };
    let (extra, used) = ("{ name = 'v', value = '1' }", "{ name = 'r', use = 'plain.toml' }");
    let cases = [
        (format!("{block}, {}", gate("{ contains = 'BLOCK' }")), 0),
        (format!("{block}, {}, {extra}", gate("{ contains = 'BLOCK' }")), 1),
        (format!("{block}, {}, {extra}", gate("{ output = 'r', matches = 'BLOCK' }")), 1),
        (format!("{block}, {}, {extra}", gate("{ contains = 'OK' }")), 0),
        (format!("{block}, {}", gate("\"r contains 'BLOCK'\"")), 1),
        (format!("{used}, {}", gate("{ contains = 'BLOCK' }")), 1),
        (format!("{block}, {{ name = 'u', use = 'gate.toml', input = 'Reviews: {{{{r}}}}' }}"), 1),
    ];
    for (steps, code) in cases {
        let sandbox = project_with_steps(&steps);
        sandbox.write("plain.toml", format!("name = 'plain'\nsteps = [{block}]"));
        sandbox.write("gate.toml", format!("name = 'gate'\nsteps = [{}]", gate("\"input contains 'BLOCK'\"")));
        sandbox.script("agent", "grep OK");
        sandbox.run_plan(&[]).exits(code).says(if code == 0 { "done" } else { "cannot be decided" });
    }
}

/// Runs the reviews with one failure, then these steps, and expects a gate to open or else to be undecided.
#[track_caller]
fn expect_gate(steps: &str, test: &str, opens: bool) {
    let gate = format!("{{ name = 'deploy', command = 'touch deployed', if = \"{test}\" }}");
    let sandbox = project_with_steps(&format!("{REVIEWS}, {steps}, {gate}"));
    sandbox.write("broken", "");
    sandbox.run_plan(&[]).says(if opens { "done" } else { "cannot be decided" });
    assert_eq!(has_deployed(&sandbox), opens, "{steps}: {test}");
}

#[test]
fn a_text_with_a_part_that_is_certain_is_not_empty() {
    let cases = [
        (r#"Notes: {{join(r[*].word, ",")}}"#, true),
        ("{{n}} blockers", true),
        ("{% for x in r[*] %}{{x.word}}{% endfor %}", true),
        ("{% if any(r[*].nit) %}Nits: {{len(r[?nit])}}{% endif %}", true),
        ("{% if v.found %}{% else %}clean{% endif %}", false),
        ("{% for x in r[?blocker] %}{{x.word}}{% endfor %}", false),
    ];
    let notes = cases[0].0;
    let cases =
        cases.map(|(text, opens)| (text, "input && input != '' && len(input) > 0 && trim(input ?? '') != ''", opens));
    let others =
        ["input contains ': none'", "!(input contains 'blocker')", "input != 'Notes: a,none,nit'", "len(input) < 99"];
    for (text, test, opens) in cases.into_iter().chain(others.map(|test| (notes, test, false))) {
        let sandbox = project_with_steps(&format!("{REVIEWS}, {{ name = 'u', use = 'gate.toml', input = '{text}' }}"));
        sandbox.write(
            "gate.toml",
            format!("name = 'gate'\nsteps = [{{ name = 'deploy', command = 'touch deployed', if = \"{test}\" }}]"),
        );
        sandbox.write("broken", "");
        sandbox.run_plan(&[]).says(if opens { "done" } else { "cannot be decided" });
        assert_eq!(has_deployed(&sandbox), opens, "{text}: {test}");
    }
    expect_gate("{ name = 'e', value = 'r[?blocker]' }", "len(e) == 0", false);
}

#[test]
fn a_long_chain_of_subtractions_compiles_and_runs() {
    let test = format!("len(r[*]){} < 0", " - len(r[?nit])".repeat(24));
    let sandbox = project_with_steps(&format!(
        "{REVIEWS},\n{{ name = 'c', command = 'true', if = '{test}', assert = '{test}' }} # planc: allow assertion-unproved"
    ));
    sandbox.run_plan(&[]).exits(0);
}

#[test]
fn only_a_join_that_can_lack_a_part_can_interrupt_words() {
    let text = r#"{ name = 'e', value = 'join(r[*].word, "+")' }"#;
    let others = [
        r#"{ name = 'o', value = '1', assert = 'len(join(r[*].word, "i")) >= 0' }"#,
        r#"{ name = 'o', value = 'join(["a", "b"], "i")' }"#,
        r#"{ name = 'o', command = ['echo', '{{join(r[*].word, "i")}}'] }"#,
    ];
    for other in others {
        expect_gate(&format!("{text}, {other}"), "e contains 'nit'", true);
    }
    expect_gate(text, "e contains 'none+nit'", false);
    expect_gate(text, "lower(join(r[*].word, '-') ?? '') contains 'none-nit'", false);
}

#[test]
fn a_list_that_is_only_short_keeps_its_elements() {
    let lists = "{ name = 'e', value = 'r[*]' }, { name = 'chunks', value = 'chunk(r[*], 1)' }";
    expect_gate(lists, "has(e[0]) && has(e[-2]) && len(chunks) > 0 && len(chunk(r[*], 2)) > 0", true);
    for test in ["!has(e[2])", "len(chunks) == 2", "has(e[0].word)", "!chunks[1][0].blocker"] {
        expect_gate(lists, test, false);
    }
}

#[test]
fn an_each_over_a_failed_item_has_not_checked_it() {
    let each = "{ name = 'e', each = 'r', run = [{ name = 'x', value = '!item.blocker' }] }";
    expect_gate(each, "!all(e)", true);
    expect_gate(&each.replace('!', ""), "!any(e)", false);
}

#[test]
fn only_a_difference_of_counts_of_one_list_ignores_failed_items() {
    let other = "{ name = 'q', each = ['fine', 'broken'], min_success = 1, run = [\
        { name = 'x', command = ['test', '!', '-e', '{{item}}'] }] }";
    expect_gate(other, "len(q[*]) - len(r[?blocker]) >= 1", false);
    expect_gate(other, "len(r[*]) - (len(r[?nit]) + len(r[?blocker])) == 1", true);
}

#[test]
fn a_long_sum_of_counts_runs_quickly() {
    let sum = "2 * len(r[?nit]) - len(r[?blocker]) + ".repeat(20);
    let sandbox = project_with_steps(&format!("{REVIEWS}, {{ name = 'e', value = '{sum}0 > 0' }}"));
    sandbox.run_plan(&[]).exits(0);
}

#[test]
fn a_stored_element_that_is_missing_could_have_been_there() {
    let first = |test| format!("{{ name = 'l', value = 'r[?{test}]' }}, {{ name = 'first', value = 'l[0] ?? null' }}");
    expect_gate(&first("blocker"), "!has(first)", false);
    expect_gate(&first("nit"), "has(first)", true);
}

#[test]
fn a_doubt_reaches_a_step_that_is_written_earlier_in_a_graph() {
    let sandbox = project(&format!(
        "name = 'p'\nentry = 'r'\nmax_transitions = 9
        steps = [{{ name = 'deploy', command = 'touch deployed', if = 'n == 0' }}, {REVIEWS}]
        edges = [{{ from = 'r', to = 'n' }}, {{ from = 'n', to = 'both' }}, {{ from = 'both', to = 'deploy' }},
          {{ from = 'deploy', to = '$end' }}]"
    ));
    let broken = sandbox.write("broken", "");
    sandbox.run_plan(&[]).exits(1).says("the `if` of `deploy` cannot be decided");
    std::fs::remove_file(broken).unwrap();
    sandbox.run_plan(&[]).exits(0);
    assert!(has_deployed(&sandbox));
}

#[test]
fn a_gate_stays_closed_if_a_reviewer_failed() {
    let guarded = "{ name = 'deploy', command = 'touch deployed', if = '!any(r[*].blocker)' }".to_owned();
    let stopped = |test: &str| format!("{{ stop = 'no', if = '{test}' }}, {DEPLOY}");
    for (gate, code) in [(guarded, 1), (stopped("len(r[?blocker]) > 0"), 4), (stopped("!v.clean"), 4)] {
        let sandbox = project_with_steps(&format!("{REVIEWS}, {gate}"));
        let broken = sandbox.write("broken", "");
        sandbox.run_plan(&[]).exits(code);
        assert!(!has_deployed(&sandbox), "{gate}");
        std::fs::remove_file(broken).unwrap();
        sandbox.run_plan(&[]).exits(0);
        assert!(has_deployed(&sandbox), "{gate}");
    }
}

#[test]
fn an_undecided_condition_chooses_no_route() {
    let in_loop =
        |exit: &str| format!("{{ name = 'l', loop = true, max_iterations = 1, on_exhausted = 'continue', {exit} }}");
    let routes = [
        "{ name = 'fix', command = 'true', if = 'any(r[*].blocker)' }".to_owned(),
        "{ name = 'c', conditional = true, condition = 'n > 0', on_match = ['x'], run = [{ name = 'x', value = '1' }] }".into(),
        in_loop("exit_when = '!v.found', run = [{ name = 'x', value = '1' }]"),
        in_loop("run = [{ name = 'x', value = '1' }, { break = 'v.found' }]"),
        "{ name = 'u', use = 'gate.toml', args = { found = '{{v.found}}' } }".into(),
        "{ name = 'u', use = 'gate.toml', args = { found = '{% if v.found %}yes{% endif %}' } }".into(),
        "{ name = 'u', use = 'gate.toml', args = { found = '{% for x in r[?blocker] %}{{x.word}}{% endfor %}' } }".into(),
    ];
    for route in routes {
        let sandbox = project_with_steps(&format!("{REVIEWS}, {route}, {DEPLOY}"));
        sandbox.write("gate.toml", "name = 'gate'\nsteps = [{ name = 'x', value = '1', if = 'args.found' }]");
        let broken = sandbox.write("broken", "");
        let failed =
            sandbox.run_plan(&[]).exits(1).says("cannot be decided, because a step that it depends on has failed");
        failed.says("--retry-failed");
        assert!(!has_deployed(&sandbox), "{route}");
        std::fs::remove_file(broken).unwrap();
        sandbox.planc(&["resume", "last", "--retry-failed"]).exits(0);
        assert!(has_deployed(&sandbox), "{route}");
    }
}

#[test]
fn an_edge_fails_on_a_doubt_from_a_used_plan_unless_the_author_settles_it() {
    let outputs = ["output = 'v'", "output = { found = 'any(r[*].blocker)' }", ""];
    let edges = [
        ("u.found", 1),
        ("(u.found == true) ?? true", 4),
        ("(u.found == true) ?? false", 0),
        ("len(errors(u)) > 0 || u.found", 4),
        ("len(errors(u)) == 0 && u.found", 0),
    ];
    for (output, (when, code)) in outputs.into_iter().flat_map(|output| edges.map(|edge| (output, edge))) {
        let sandbox = project(&format!(
            "name = 'p'\nentry = 'u'\nmax_transitions = 3
            steps = [{{ name = 'u', use = 'reviews.toml' }}, {{ name = 'no', stop = 'no' }}]
            edges = [{{ from = 'u', to = 'no', when = '{when}' }}, {{ from = 'u', to = '$end' }}, {{ from = 'no', to = '$end' }}]"
        ));
        sandbox.write(
            "reviews.toml",
            format!("name = 'r'\n{output}\nsteps = [{REVIEWS}, {{ name = 'last', value = 'v' }}]"),
        );
        sandbox.run_plan(&[]).exits(0);
        sandbox.write("broken", "");
        let ran = sandbox.run_plan(&[]).exits(code);
        assert!(code != 0 || ran.stdout.contains(r#""found":false"#), "{}", ran.stdout);
    }
}

#[test]
fn an_item_whose_value_is_a_command_that_did_not_pass_is_no_success() {
    let test = "{ name = 'test', command = ['test', '{{item}}', '=', '1'], required = false }";
    let lasts =
        [test.into(), format!("{{ name = 's', run = [{test}] }}"), format!("{test}, {{ name = 'v', value = 'test' }}")];
    for last in lasts {
        let block = |need| {
            format!(
                "{{ name = 'b', each = 2, min_success = {need}, run = [{{ name = 'a', command = 'true' }}, {last}] }}"
            )
        };
        project_with_steps(&block(2)).run_plan(&[]).exits(1).says("1 of 2 succeeded and 2 must");
        project_with_steps(&block(1)).run_plan(&[]).exits(0);
    }
}
