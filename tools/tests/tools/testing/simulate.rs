use std::convert::Infallible;

use planc_tools::testing::{Simulation, Start, Trace, run_mocked};
use planc_vm::{Outcome, Status, Validation};
use serde_json::json;

use crate::testing::program;

#[track_caller]
fn simulated(plan: &str) -> Trace {
    let program = program(plan);
    let mut simulation = Simulation::new(&program, Start::new(&program, "the input"));
    let start = simulation.start().clone();
    let run = run_mocked(&program, start, |request| Ok::<_, Infallible>(simulation.respond(request))).unwrap();
    assert_eq!(run.end.status, Status::Done, "{plan}\n{}\n{:?}", run.transcript(), run.end.cause);
    run
}

fn route(run: &Trace) -> String {
    run.route().map(|request| request.address.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn replies_are_valid_for_their_schemas() {
    let schemas = [
        json!(true),
        json!({ "type": "integer", "minimum": 10, "maximum": 30, "multipleOf": 7 }),
        json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 }),
        json!({ "type": "string", "pattern": "^[A-Z]{3}-\\d{4}$" }),
        json!({ "type": "string", "pattern": "^[a-f0-9]+$", "minLength": 40, "maxLength": 40 }),
        json!({ "type": "string", "maxLength": 3 }),
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "format": "date-time" }),
        json!({ "type": "array", "minItems": 3, "uniqueItems": true, "items": { "enum": ["a", "b", "c"] } }),
        json!({ "type": "array", "minItems": 4, "uniqueItems": true, "items": { "type": "integer", "minimum": 100 } }),
        json!({ "type": "array", "prefixItems": [{ "const": 1 }, { "type": "null" }], "items": false, "minItems": 2 }),
        json!({ "type": "array", "contains": { "const": "x" } }),
        json!({ "type": "object", "minProperties": 2, "additionalProperties": { "type": "integer" } }),
        json!({ "oneOf": [{ "type": "integer" }, { "type": "number", "minimum": 0 }, { "type": "string" }] }),
        json!({ "allOf": [{ "required": ["a"] }, { "properties": { "a": { "enum": [3, 4] } } }], "type": "object" }),
        json!({ "not": { "type": "string" } }),
        json!({ "type": "object", "required": ["kids"], "properties": { "kids": { "type": "array", "items": { "$ref": "#" } } } }),
        json!({ "$ref": "#/$defs/link", "$defs": { "link": { "type": "object", "required": ["next"],
            "properties": { "next": { "anyOf": [{ "$ref": "#/$defs/link" }, { "type": "null" }] } } } } }),
        json!({ "type": "object", "required": ["kind"], "properties": { "kind": { "enum": ["bug", "idea"] } },
            "if": { "properties": { "kind": { "const": "bug" } } }, "then": { "required": ["steps"] } }),
        json!({ "type": "string", "format": "duration", "pattern": r"^P(?=\d|T\d)(\d+D)?(T\d+H)?$" }),
        json!({ "type": "string", "pattern": r"^P(?!$)(\d+W)?(T(?=\d)(\d+H)?)?$" }),
        json!({ "type": "string", "pattern": r"^(?=.*\d)(?=.*[A-Z])(?!.*\s).{8,}$" }),
        json!({ "type": "string", "pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@[a-z]+\.[a-z]{2,}$" }),
        json!({ "type": "string", "pattern": r"^(['x])[a-z]+\1$" }),
        json!({ "type": "string", "pattern": r"^v\d+\.md$", "minLength": 9 }),
        json!({ "type": "string", "allOf": [{ "pattern": "^src/" }, { "pattern": r"\.rs$" }] }),
        json!({ "type": "string", "not": { "const": "simulated reply" }, "enum": ["simulated reply", "other"] }),
        json!({ "type": "number", "multipleOf": 0.1, "minimum": 0.25, "maximum": 0.35 }),
        json!({ "type": "array", "contains": { "type": "integer" }, "minContains": 3 }),
        json!({ "type": "object", "properties": { "a": true, "b": true }, "maxProperties": 1, "minProperties": 1 }),
        json!({ "type": "object", "required": ["a"], "dependentRequired": { "a": ["b"], "b": ["c"] } }),
        json!({ "type": "object", "required": ["a"], "dependentSchemas": { "a": { "required": ["b"] } } }),
        json!({ "type": "object", "minProperties": 2, "propertyNames": { "pattern": "^[A-Z]+$" } }),
        json!({ "type": "object", "minProperties": 1, "additionalProperties": false,
            "patternProperties": { "^a-": { "type": "integer" }, "^x-": { "type": "null" } } }),
        json!({ "type": "object", "required": ["a"], "unevaluatedProperties": { "type": "integer" } }),
        json!({ "$ref": "#/$defs/a%20b", "$defs": { "a b": { "type": "integer" } } }),
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "contentEncoding": "base64" }),
    ];
    let formats = "date date-time time duration email idn-email hostname idn-hostname ipv4 ipv6 uri uri-reference iri \
                   iri-reference uri-template uuid json-pointer relative-json-pointer regex";
    let with_format = |format| {
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "array", "minItems": 3,
            "uniqueItems": true, "items": { "type": "string", "format": format } })
    };
    for schema in schemas.into_iter().chain(formats.split(' ').map(with_format)) {
        let run = simulated(&format!("steps: [{{ name: a, prompt: go, schema: {schema} }}]"));
        let (_, first) = run.exchanges().next().unwrap();
        assert!(
            matches!(&first.outcome, Outcome::Reply(reply) if matches!(reply.validation, Some(Validation::Valid(_)))),
            "{schema}"
        );
    }
}

#[test]
fn a_loop_exits_in_its_first_iteration() {
    let exits = [
        r#"{ contains: "ALL GOOD" }"#,
        r#"{ matches: '(?m)^PASS\s*$' }"#,
        r#"{ matches: '\Ascore: (9\d|100)/100\z' }"#,
        r#"{ matches: '(?i)\bverdict:\s+(ok|fine)\b' }"#,
        r#"{ matches: '^é+ \p{Greek}{2} ' }"#,
        r#""check == 'yes'""#,
        r#""check contains 'A' && !(check contains 'Simulated')""#,
        r#""len(check) > 300""#,
    ];
    for exit in exits {
        let plan =
            format!("steps: [{{ name: l, loop: true, exit_when: {exit}, run: [{{ name: check, prompt: go }}] }}]");
        assert_eq!(route(&simulated(&plan)), "check", "{exit}");
    }
}

#[test]
fn replies_avoid_stop_steps() {
    let run = simulated(
        r#"
args: { bar: { type: number, default: 7.5 } }
steps:
  - name: triage
    prompt: go
    schema: { type: object, properties: { risk: { enum: [high, low] }, score: { type: number }, bugs: { type: array } } }
  - { name: risky, if: "triage.risk == 'high' || triage.score <= args.bar || len(triage.bugs) > 0", stop: no }
  - { name: review, prompt: go, schema: verdict }
  - { name: ship, if: review.pass, prompt: go }
  - { name: diff, command: git diff }
  - { name: small, if: "len(diff.lines) < 3 || diff.stdout contains 'Simulated'", stop: no }
"#,
    );
    assert_eq!(route(&run), "triage review ship diff");
}

#[test]
fn a_verdict_fails_when_that_is_the_only_route_to_done() {
    let plan = "steps: [{ name: refute, prompt: go, schema: verdict }, { name: out, if: refute.pass, stop: refuted }]";
    assert_eq!(route(&simulated(plan)), "refute");
}

#[test]
fn fields_that_an_open_schema_does_not_list_are_filled() {
    let run = simulated(
        r#"
output: Check[?accepted].votes[0].why.text
phases:
  - { title: Find, agents: [{ label: a, prompt: "{{args.paths[1]}}", schema: { type: object } }] }
  - title: Check
    each: Find[*].bugs[*]
    stages: [{ label: "{{item.at.file}}", prompt: "{{item.notes[2]}}", votes: 3, accept: real, schema: { type: object } }]
"#,
    );
    assert_eq!(run.end.output.json(), r#"["simulated text","simulated text"]"#);
}

#[test]
fn patterns_find_items_and_to_dos_get_done() {
    let run = simulated(
        r#"
steps:
  - { name: plan, prompt: go }
  - { name: parts, parallel: true, source: plan, match: '(?s)<task id="\d+">(.*?)</task>', run: [{ name: one, prompt: "{{parts}}" }] }
  - { name: build, agent: builder, prompt: go, todo: { from: plan } }
  - { name: gate, ask: { prompt: ok?, actions: [Yes, { label: No, stop: true }] } }
"#,
    );
    insta::assert_snapshot!(run.transcript());
}

#[test]
fn a_fan_out_gets_as_many_items_as_must_succeed() {
    let run = simulated(
        r#"
steps:
  - { name: plan, prompt: go }
  - { name: parts, parallel: true, source: plan, match: '(?m)^- (.+)$', min_success: 3, run: [{ name: one, prompt: go }] }
  - { name: list, prompt: go, schema: { type: array } }
  - { name: all, each: list, min_success: 4, run: [{ name: two, prompt: go }] }
"#,
    );
    assert!(run.end.totals.calls >= 2 + 3 + 4);
}

#[test]
fn items_get_distinct_ids_and_valid_dependencies() {
    let shapes = [
        ("{ type: string }", "{ type: array, items: { type: string } }", 1),
        ("{ type: integer }", "{ type: array, items: { type: integer } }", 1),
        ("{ type: string, pattern: '^T[0-9]+$' }", "{ type: array, items: { type: string, pattern: '^T[0-9]+$' } }", 1),
        ("{ type: string }", "{ type: [string, 'null'] }", 1),
        ("{ type: string }", "{ type: array, maxItems: 0 }", 0),
    ];
    for (id, needs, dependencies) in shapes {
        let run = simulated(&format!(
            r#"
output: tasks
steps:
  - {{ name: plan, prompt: go, schema: {{ type: array, items: {{ required: [id, needs], properties: {{ id: {id}, needs: {needs} }} }} }} }}
  - {{ name: tasks, each: plan, id: item.id, after: item.needs, label: "{{{{item.id}}}}", run: [{{ name: count, value: "len(deps)" }}] }}
"#
        ));
        assert_eq!(run.end.output.json(), format!("[0,{dependencies}]"), "{id} {needs}");
    }
}

#[test]
fn replies_fit_functions_and_templates() {
    let run = simulated(
        r#"
steps:
  - { name: a, prompt: go, schema: { type: object } }
  - { name: t, prompt: go }
  - { name: b, prompt: "{{ a.total / a.parts }} {{ split(t, ',')[2] }} {% for row in a.rows %}{{ row.name }}{% endfor %}" }
  - { name: low, if: "a.total + a.parts < 12 || sum(a.costs) < 3", stop: no }
  - { name: pause, wait: 60 }
  - { name: notes, write: "notes/{{a.file}}.md", text: "{{b}}" }
finally:
  - { name: last, prompt: "{{ a.summary.text }}" }
"#,
    );
    assert_eq!(route(&run), "a t b finally/last");
}

#[test]
fn an_earlier_branch_gives_way_to_the_only_route_to_done() {
    let run = simulated(
        r#"
steps:
  - { name: a, prompt: go, schema: verdict }
  - { name: praise, if: a.pass, prompt: go }
  - { name: out, if: a.pass, stop: no }
"#,
    );
    assert_eq!(route(&run), "a");
}

#[test]
fn a_schema_whose_smallest_value_is_huge_fails_the_call_with_a_reason() {
    let level = |n: usize| {
        let inner = json!({ "$ref": format!("#/$defs/d{}", n - 1) });
        (format!("d{n}"), json!({ "required": ["a", "b"], "properties": { "a": inner, "b": inner } }))
    };
    let definitions: serde_json::Map<_, _> = (1..20).map(level).chain([("d0".into(), json!(true))]).collect();
    let schema = json!({ "$defs": definitions, "$ref": "#/$defs/d19" });
    let program = program(&format!("steps: [{{ name: a, prompt: go, schema: {schema} }}]"));
    let start = Start::new(&program, "");
    let mut simulation = Simulation::new(&program, start.clone());
    let run = run_mocked(&program, start, |request| Ok::<_, Infallible>(simulation.respond(request))).unwrap();
    assert!(run.reason().unwrap().contains("could not generate a value that fits the schema"));
}
