//! Tests that a failure which the plan does not look at ends the run, and that a resume continues from it.

use super::project;
use crate::sandbox::Sandbox;

pub(super) fn project_with_steps(steps: &str) -> Sandbox {
    project(&format!("name = 'p'\nsteps = [\n{steps}\n]"))
}

pub(super) const DEPLOY: &str = "{ name = 'deploy', command = 'touch deployed' }";

pub(super) fn has_deployed(sandbox: &Sandbox) -> bool {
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
