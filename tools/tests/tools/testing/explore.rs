use planc_tools::testing::{Coverage, Exploration, Trigger, explore};

use crate::testing::program;

/// Explores a plan, and also returns the coverage points that the exploration missed.
fn explored(plan: &str) -> (Exploration, Vec<String>) {
    let program = program(plan);
    let found = explore(&program);
    let missed = found.coverage.points(&program).into_iter().filter(|(_, taken)| !taken).map(|(point, _)| point.what);
    (found, missed.collect())
}

fn faults(plan: &str) -> Vec<(Trigger, String)> {
    explored(plan).0.faults.iter().map(|fault| (fault.trigger, fault.cause.message.to_string())).collect()
}

#[test]
fn every_kind_of_condition_is_taken_both_ways() {
    let conditions = [
        "a.kind == 'c' && a.score > 90 && a.score < 92",
        "a.kind != 'a' && a.kind != 'b'",
        "a.score >= args.bar",
        "a.id matches '^BUG'",
        "a.id contains '-404'",
        "a.score > b.score",
        "a.kind == b.kind",
        "len(a.rows) > 20",
        "len(a.rows[?ok]) == 0",
        "any(a.rows[*].ok) && !all(a.rows[*].ok)",
        "a.rows[*].name contains 'x'",
        "len(a.rows[?name matches '^src/' && !ok]) >= 2",
        "has(a.note) && a.note contains 'why'",
        "input matches '(?i)^fix\\b'",
        "args.mode == 'deep'",
        "cmd.exit_code == 2 && cmd.output contains 'panic'",
        "len(cmd.lines) == 0",
        "gate.action == 'Later' && gate.fields.size == 'big'",
        "gate.timed_out",
        "!flaky",
        "vote.accepted",
        "both contains 'FAIL'",
    ];
    for condition in conditions {
        let plan = format!(
            r#"
args: {{ bar: {{ type: integer, default: 50 }}, mode: {{ schema: {{ enum: [quick, deep] }}, default: quick }} }}
schemas:
  s:
    type: object
    required: [id, kind, score, rows]
    properties:
      id: {{ type: string, pattern: '^[A-Z]{{3}}-[0-9]+$' }}
      kind: {{ enum: [a, b, c] }}
      score: {{ type: integer, minimum: 0, maximum: 100 }}
      note: {{ type: string }}
      rows: {{ type: array, items: {{ type: object, required: [ok, name], properties: {{ ok: {{ type: boolean }}, name: {{ type: string }} }} }} }}
steps:
  - {{ name: a, prompt: go, schema: s }}
  - {{ name: b, prompt: go, schema: s }}
  - {{ name: cmd, command: make }}
  - {{ name: flaky, prompt: go, optional: true, retries: 1 }}
  - {{ name: vote, prompt: go, schema: verdict, votes: 3, accept: pass }}
  - {{ name: both, parallel: true, run: [{{ name: x, prompt: go }}, {{ name: y, prompt: go, count: 2 }}] }}
  - name: gate
    ask: {{ prompt: go, actions: [Now, Later], timeout_secs: 5, fields: [{{ name: size, kind: choice, options: [small, big] }}] }}
  - {{ name: guarded, if: {condition:?}, prompt: go }}
"#
        );
        let (found, missed) = explored(&plan);
        assert!(
            missed.is_empty() && found.faults.is_empty(),
            "{condition}: {missed:?} {:?}",
            found.faults.first().map(|fault| &fault.cause)
        );
    }
}

#[test]
fn a_branch_that_needs_a_failure_and_then_a_success_is_reached() {
    let (_, missed) = explored(
        r#"
steps:
  - name: l
    loop: true
    max_iterations: 4
    run:
      - { name: test, command: make }
      - { name: late, if: "test.pass && iteration == 3", prompt: go }
      - { name: out, break: test.pass }
      - { name: fix, prompt: go }
  - { name: explain, if: "test.pass && fix", prompt: go }
"#,
    );
    assert_eq!(missed, [""; 0]);
}

#[test]
fn what_cannot_be_reached_is_reported() {
    let (found, missed) = explored(
        r#"
steps:
  - { name: a, prompt: go, schema: verdict }
  - { name: out, if: "!a.pass", stop: no }
  - { name: dead, if: "!a.pass", prompt: go }
"#,
    );
    assert_eq!(missed, ["the step `dead`", "the branch where `dead` runs"]);
    assert!(found.faults.is_empty());
}

#[test]
fn replies_within_their_schema_that_break_a_read_are_faults() {
    let plan = |schema: &str, read: &str| {
        format!("steps: [{{ name: a, prompt: go, schema: {schema} }}, {{ name: b, prompt: '{{{{{read}}}}}' }}]")
    };
    let broken = [
        ("{ type: object, properties: { x: { type: string } } }", "a.x", "no field `x`"),
        ("{ type: array, items: { type: string } }", "a[0]", "no element 0"),
        (
            "{ type: object, required: [x], properties: { x: { type: [object, 'null'], required: [y] } } }",
            "a.x.y",
            "found null",
        ),
        ("{ anyOf: [{ type: object, required: [x] }, { type: object, required: [y] }] }", "a.x", "no field `x`"),
        ("{ type: object, required: [x] }", "a.x[*]", "a list is needed"),
    ];
    for (schema, read, error) in broken {
        let faults = faults(&plan(schema, read));
        assert!(matches!(&faults[..], [(Trigger::Reply, message)] if message.contains(error)), "{read}: {faults:?}");
    }
    let safe =
        [("{ type: object, properties: { x: { type: string } } }", "a.x?"), ("{ type: array, minItems: 1 }", "a[0]")];
    for (schema, read) in safe {
        assert_eq!(faults(&plan(schema, read)), [], "{read}");
    }
}

#[test]
fn a_fault_behind_a_failure_or_a_guard_is_found() {
    let faults = faults(
        r#"
steps:
  - { name: first, prompt: go, optional: true }
  - { name: second, if: "!first", prompt: go, schema: { type: array } }
  - { name: guarded, if: "len(second) > 0", prompt: "{{second[0]}}" }
  - { name: unguarded, if: "len(second) > 0", prompt: "{{second[1]}}" }
"#,
    );
    assert!(matches!(&faults[..], [(Trigger::Reply, message)] if message.contains("second[1]")), "{faults:?}");
}

#[test]
fn injected_failures_and_generated_output_have_their_own_triggers() {
    let triggers = |plan| faults(plan).into_iter().map(|(trigger, _)| trigger).collect::<Vec<_>>();
    let phases = r#"
phases:
  - { title: A, agents: [{ label: a, prompt: go, schema: { type: object, required: [x] } }] }
  - { title: B, agents: [{ label: b, prompt: "{{A[0].x}}" }] }
"#;
    assert_eq!(triggers(phases), [Trigger::Failure]);
    assert_eq!(triggers("steps: [{ name: a, command: ls }, { name: b, prompt: '{{a.lines[0]}}' }]"), [Trigger::Output]);
}

#[test]
fn more_branches_in_sequence_need_no_more_runs() {
    let runs = |count: usize| {
        let block = |n| {
            format!(
                "  - {{ name: l{n}, loop: true, max_iterations: 2, on_exhausted: continue, exit_when: a{n}.pass, run: [{{ name: a{n}, prompt: go, schema: verdict }}] }}\n  \
                 - {{ name: b{n}, prompt: go }}\n  - {{ name: c{n}, if: \"b{n} contains 'X'\", prompt: go }}\n"
            )
        };
        let (found, missed) = explored(&format!("steps:\n{}", (0..count).map(block).collect::<String>()));
        assert_eq!(missed, [""; 0]);
        found.runs
    };
    assert!(runs(400) <= runs(2));
}

#[test]
fn branches_that_end_the_run_do_not_each_take_a_run() {
    const COUNT: usize = 1000;
    let each = |line: &dyn Fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let call = |n| format!("- {{ name: a{n}, prompt: go }}\n");
    let stops = each(&|n| format!("{}- {{ name: s{n}, if: \"a{n} == 'X'\", stop: no }}\n", call(n)));
    let fault = "- { name: z, prompt: go, schema: { type: array } }\n- { name: y, prompt: go }\n\
                 - { name: x, if: \"y == 'X'\", stop: '{{z[0]}}' }";
    let edges = each(&|n| {
        let next = if n + 1 == COUNT { "$end".into() } else { format!("a{}", n + 1) };
        format!("- {{ from: a{n}, to: $end, when: \"a{n} != 'X'\" }}\n- {{ from: a{n}, to: {next} }}\n")
    });
    let graph = format!("entry: a0\nmax_transitions: {COUNT}\nsteps:\n{}edges:\n{edges}", each(&call));
    for (plan, faults) in [(format!("steps:\n{stops}{fault}"), 1), (graph, 0)] {
        let (found, missed) = explored(&plan);
        assert_eq!((missed.len(), found.faults.len()), (0, faults), "{missed:?}");
        assert!(found.runs < COUNT, "{} runs", found.runs);
    }
}

#[test]
fn loops_that_fail_when_they_run_out_do_not_need_a_run_each() {
    let block = |n| {
        format!(
            "  - {{ name: l{n}, loop: true, max_iterations: 3, run: \
             [{{ name: a{n}, command: check }}, {{ break: a{n}.pass }}, {{ name: b{n}, prompt: fix }}] }}\n"
        )
    };
    let (found, missed) = explored(&format!("steps:\n{}", (0..600).map(block).collect::<String>()));
    assert_eq!(missed, [""; 0]);
    assert!(found.runs < 600, "{} runs", found.runs);
}

#[test]
fn an_unreachable_branch_is_proved_so_and_the_cases_take_all_others() {
    let program = program(
        r#"
steps:
  - { name: a, prompt: go, schema: { type: object, required: [n], properties: { n: { type: integer, maximum: 5 } } } }
  - { name: dead, if: "a.n > 7", prompt: go }
  - { name: check, command: make }
  - { name: fix, if: "!check.pass", prompt: go }
  - { name: gate, ask: { prompt: go, actions: [Yes, { label: No, stop: true }] } }
"#,
    );
    let found = explore(&program);
    let unreachable: Vec<_> = found.unreachable.iter().map(|point| &*point.what).collect();
    assert_eq!(unreachable, ["the step `dead`", "the branch where `dead` runs"]);
    assert_eq!(found.cases.len(), 2);
    let mut together = Coverage::new(&program);
    for (run, points) in &found.cases {
        together.add(&run.trace(&program).unwrap());
        assert!(points.iter().all(|point| together.points(&program)[point]));
    }
    assert!(together.points(&program).iter().all(|(point, taken)| *taken != found.unreachable.contains(point)));
}

#[test]
fn branches_are_reached_in_ordered_items_in_rounds_and_in_finally() {
    let plans = [
        r#"
steps:
  - name: plan
    prompt: go
    schema: { type: array, items: { type: object, required: [id, needs], properties: { id: { type: string }, needs: { type: array, items: { type: string } } } } }
  - name: tasks
    each: plan
    id: item.id
    after: item.needs
    retries: 1
    min_success: 1
    run: [{ name: first, if: "len(deps) == 0 && item_index == 0", prompt: go }, { name: work, prompt: go }]
  - { name: report, if: "len(errors(tasks)) > 0", prompt: go }
"#,
        r#"
steps:
  - { name: build, command: make, retries: 1, backoff: 5 }
  - { name: pause, wait: 10 }
  - { name: notes, write: notes.md, text: "{{build}}", optional: true }
  - { name: complain, if: "!notes", prompt: go }
finally:
  - { name: alert, if: "run.status == 'failed'", command: notify }
"#,
        r#"
phases:
  - title: Find
    until_quiet: { rounds: 2, max_rounds: 20, key: file }
    agents: [{ label: a, prompt: go, schema: { type: array, items: { type: object, required: [file] } } }]
"#,
    ];
    for plan in plans {
        assert_eq!(explored(plan).1, [""; 0], "{plan}");
    }
}

#[test]
fn errors_in_arithmetic_templates_and_items_are_faults() {
    let plan = |steps: &str| {
        format!(
            "steps:\n- {{ name: a, prompt: go, schema: {{ type: object, required: [n, rows], properties: \
             {{ n: {{ type: integer }}, rows: {{ type: array, items: {{ type: object, properties: {{ x: {{ type: string }} }} }} }} }} }} }}\n{steps}"
        )
    };
    let broken = [
        ("- { name: b, prompt: '{{ 10 / a.n }}' }", "by zero"),
        ("- { name: b, prompt: '{{ a.rows[-1] }}' }", "a list of 0"),
        ("- { name: b, prompt: '{% for row in a.rows %}{{ row.x }}{% endfor %}' }", "no field `x`"),
        ("- { name: b, each: a.rows, run: [{ name: c, prompt: '{{item.x}}' }] }", "no field `x`"),
        (
            "- { name: b, each: a.rows, run: [{ name: c, prompt: go }] }\n- { name: d, prompt: '{{b[0]}}' }",
            "no element 0",
        ),
    ];
    for (steps, error) in broken {
        let faults = faults(&plan(steps));
        assert!(matches!(&faults[..], [(Trigger::Reply, message)] if message.contains(error)), "{steps}: {faults:?}");
    }
    let safe = [
        "- { name: b, if: a.n != 0, prompt: '{{ 10 / a.n }}' }",
        "- { name: b, prompt: '{% for row in a.rows %}{% if has(row.x) %}{{ row.x }}{% endif %}{% endfor %}' }",
    ];
    for steps in safe {
        assert_eq!(faults(&plan(steps)), [], "{steps}");
    }
}

#[test]
fn many_arguments_that_each_decide_a_branch_take_two_runs() {
    let each = |line: fn(usize) -> String| (0..2000).map(line).collect::<String>();
    let args = each(|n| format!("  a{n}: {{ type: boolean, default: false }}\n"));
    let (found, missed) = explored(&format!(
        "args:\n{args}steps:\n{}",
        each(|n| format!("- {{ name: s{n}, if: args.a{n}, value: '1' }}\n"))
    ));
    assert_eq!((missed.len(), found.runs, found.hit_work_limit), (0, 2, false));
}

#[test]
fn a_long_cycle_is_covered_in_few_runs_although_each_can_take_only_a_part_of_it() {
    let each = |line: fn(usize) -> String| (0..100).map(line).collect::<String>();
    let steps = each(|n| format!("- {{ name: s{n}, prompt: go, schema: verdict }}\n"));
    let edges = each(|n| {
        let (next, back) = (if n == 99 { "$end".into() } else { format!("s{}", n + 1) }, n.saturating_sub(1));
        format!("- {{ from: s{n}, to: {next}, when: s{n}.pass }}\n- {{ from: s{n}, to: s{back} }}\n")
    });
    let (found, missed) = explored(&format!("entry: s0\nmax_transitions: 100\nsteps:\n{steps}edges:\n{edges}"));
    assert!(missed.is_empty() && found.runs <= 25, "{missed:?} after {} runs", found.runs);
}

#[test]
fn a_field_that_may_be_of_another_type_is_still_challenged() {
    for field in ["{ type: [integer, string] }", "{ anyOf: [{ type: integer }, { type: string }] }", "{}"] {
        let schema = format!("{{ type: object, required: [n], properties: {{ n: {field} }} }}");
        let plan = format!("steps: [{{ name: a, prompt: go, schema: {schema} }}, {{ name: b, value: a.n * 2 }}]");
        assert_eq!(faults(&plan).len(), 1, "{field}");
    }
}
