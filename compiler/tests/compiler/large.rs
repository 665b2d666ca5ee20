//! Plans whose size or shape could make an analysis recurse too deeply, take too long, or give another verdict.

use planc_compiler::WorstCase;
use planc_compiler::diagnostics::fix;
use planc_compiler::diagnostics::render::Tally;
use planc_compiler::display::diagram;

use crate::check::{check, codes, rendered};

fn rows(count: usize, row: impl Fn(usize) -> String) -> String {
    (1..=count).map(row).collect::<Vec<_>>().join(",\n")
}

#[test]
fn a_long_chain_whose_every_step_may_end_the_run() {
    const LAST: usize = 3000;
    let steps = rows(LAST, |n| format!("{{ name = 's{n}', prompt = '{{{{s{}}}}} {{{{s0}}}}' }}", n - 1));
    let edges = rows(LAST, |n| {
        format!("{{ from = 's{0}', to = '$end', when = 's{0}' }}, {{ from = 's{0}', to = 's{n}' }}", n - 1)
    });
    let text = format!(
        "name = 'long'\nentry = 's0'\nmax_transitions = 9999\noutput = 's{LAST}'
        steps = [{{ name = 's0', prompt = 'x' }}, {steps}]
        edges = [{edges}, {{ from = 's{LAST}', to = '$end' }}]"
    );
    let compilation = check("long.toml", &text);
    assert_eq!(codes(&compilation), ["unavailable-on-route"]);
    assert!(rendered(&compilation).contains("route: s0 → $end"));
    assert_eq!(WorstCase::of(&compilation.plans).fixed(), Some(LAST as u64 + 1));
    assert!(diagram::svg(compilation.plans.analysis().root().unwrap(), None).len() < 1000 * LAST);
}

#[test]
fn values_that_double_at_every_step() {
    let steps = rows(500, |n| format!("{{ name = 'v{n}', value = {{ left = 'v{0}', right = 'v{0}' }} }}", n - 1));
    let text =
        format!("name = 'wide'\noutput = 'v3.left.right.lefft'\nsteps = [{{ name = 'v0', value = '1' }}, {steps}]");
    assert_eq!(codes(&check("wide.toml", &text)), ["unknown-field"]);
}

#[test]
fn a_type_is_carried_down_a_long_chain() {
    let steps = rows(2000, |n| format!("{{ name = 'v{n}', value = 'v{}' }}", n - 1));
    let text = format!("name = 'long'\noutput = 'v2000.pas'\nsteps = [{{ name = 'v0', command = 'true' }}, {steps}]");
    assert_eq!(codes(&check("long.toml", &text)), ["unknown-field"]);
}

#[test]
fn schemas_that_branch_at_every_reference() {
    let next = |n: usize| format!("{{ '$ref' = '#/$defs/d{}' }}", n % 40 + 1);
    let definitions = rows(40, |n| {
        format!(
            "d{n} = {{ anyOf = [{{ properties = {{ a = {0} }} }}, {{ properties = {{ a = {1} }} }}] }}",
            next(n),
            next(n + 1)
        )
    });
    let schema = format!("{{ '$ref' = '#/$defs/d1', '$defs' = {{ {definitions} }} }}");
    let text = format!(
        "name = 'deep'\nsteps = [{{ name = 's', prompt = 'x', schema = {schema} }},
        {{ name = 't', prompt = '{{{{s{}?}}}}' }}]",
        ".a".repeat(50)
    );
    assert_eq!(codes(&check("deep.toml", &text)), ["open-schema"]);
}

#[test]
fn thousands_of_mistyped_keys_are_fixed_in_one_pass() {
    let steps = rows(1500, |n| format!("{{ name = 's{n}', prompt = 'x', retrys = 1 }}"));
    let text = format!("name = 'long'\nsteps = [{steps}]");
    let (repaired, _) = fix::apply(&text, &check("long.toml", &text).findings);
    assert_eq!(repaired, text.replace("retrys", "retries"));
}

#[test]
fn findings_beyond_the_limit_are_counted_but_not_kept() {
    let keys = rows(15_000, |n| format!("k{n}: 1"));
    let text = format!(
        "name: long\nsteps: [{{ name: a, prompt: x, agent: &keys {{ {keys} }} }},
        {{ name: b, prompt: x, <<: *keys }}, {{ name: c, prompt: x, <<: *keys }}]"
    );
    let findings = check("long.yaml", &text).findings;
    assert!(findings.len() < 11_000);
    // There is one error for `agent`, and one for each key however often an alias repeats it.
    assert_eq!(Tally::of(&findings).to_string(), "15,001 errors");
}

#[test]
fn many_comparisons_with_a_long_enum() {
    let values = rows(4000, |n| format!("'v{n}'"));
    let schema = format!("{{ required = ['k'], properties = {{ k = {{ enum = [{values}, 7] }} }} }}");
    let steps = rows(4001, |n| format!("{{ name = 's{n}', command = 'true', if = \"s.k == 'v{n}' || s.k == 7.0\" }}"));
    let text = format!("name = 'long'\nsteps = [{{ name = 's', prompt = 'x', schema = {schema} }}, {steps}]");
    let findings = check("long.toml", &text).findings;
    assert_eq!(findings.iter().map(|finding| &finding.message).collect::<Vec<_>>(), ["`s.k` is never `v4001`"]);

    // Every wrong comparison is reported, but only the first findings list the possible values.
    let findings = check("long.toml", &text.replace("== 'v", "== 'w")).findings;
    assert_eq!(findings.len(), 4001);
    assert!(!findings[0].notes.is_empty() && findings[4000].notes.is_empty());
}

/// Returns a graph in which `aN` may be skipped, and `uN` reads it after an edge with the condition `guard(N)`.
fn guarded_reads(count: usize, guard: impl Fn(usize) -> String) -> String {
    let steps = rows(count, |n| {
        let plain = ["t", "a", "m"].map(|step| format!("{{ name = '{step}{n}', prompt = 'x' }}")).join(", ");
        format!("{plain}, {{ name = 'u{n}', prompt = '{{{{a{n}}}}}' }}")
    });
    let edges = rows(count, |n| {
        let next = if n < count { format!("t{}", n + 1) } else { "$end".into() };
        format!(
            "{{ from = 't{n}', to = 'a{n}', when = 'len(t{n}) > 9' }}, {{ from = 't{n}', to = 'm{n}' }},
            {{ from = 'a{n}', to = 'm{n}' }}, {{ from = 'm{n}', to = 'u{n}', when = '{}' }},
            {{ from = 'm{n}', to = '{next}' }}, {{ from = 'u{n}', to = '{next}' }}",
            guard(n)
        )
    });
    format!("name = 'long'\nentry = 't1'\nmax_transitions = 99999\nsteps = [{steps}]\nedges = [{edges}]")
}

#[test]
fn guards_on_edges_are_checked_exactly_in_a_large_graph() {
    assert_eq!(rendered(&check("long.toml", &guarded_reads(2000, |n| format!("has(a{n})")))), "");

    // Only the last read is behind a guard for the wrong name.
    let text = guarded_reads(2000, |n| format!("has(a{})", n.min(1999)));
    assert_eq!(codes(&check("long.toml", &text)), ["unavailable-on-route"]);

    // The last name does have a guard, but on an edge that the route to its reader does not take.
    let text = text.replace("to = 'a2000', when = 'len(t2000) > 9'", "to = 'a2000', when = 'has(a2000)'");
    assert_eq!(codes(&check("long.toml", &text)), ["unavailable-on-route"]);
}

#[test]
fn reads_far_from_their_guards_are_checked_exactly_in_a_large_graph() {
    const COUNT: usize = 1000;
    let far_reads = rows(COUNT, |n| format!("{{{{a{n}}}}}")).replace('\n', " ");
    // Each `m` either finds its name or ends the run, and the last step reads every name.
    let text = guarded_reads(COUNT, |n| format!("has(a{n})"))
        .replace(&format!("'{{{{a{COUNT}}}}}'"), &format!("'{far_reads}'"));
    let text = regex::Regex::new(r"(from = 'm\d+', to = )'t\d+'").unwrap().replace_all(&text, "$1'$$end'");
    assert_eq!(rendered(&check("long.toml", &text)), "");

    // An edge back to the start makes one cycle of the whole graph.
    let end = format!("{{ from = 'u{COUNT}', to = '$end' }}");
    let cyclic = text.replace(&end, &format!("{{ from = 'u{COUNT}', to = 't1', when = 't1' }}, {end}"));
    let cyclic = format!("# planc: allow observer-can-write\n{cyclic}");
    assert_eq!(rendered(&check("long.toml", &cyclic)), "");

    // One more edge goes around a single guard.
    for text in [&*text, &cyclic] {
        let guard = "{ from = 'm500', to = 'u500'";
        let leaky = text.replace(guard, &format!("{{ from = 'm500', to = 't501', when = 'len(m500) > 9' }}, {guard}"));
        let findings = check("long.toml", &leaky).findings;
        let messages: Vec<_> = findings.iter().map(|finding| &finding.message).collect();
        assert_eq!(messages, ["`u1000` can run before `a500` has produced anything"]);
    }

    // The same graph, with each guard written as an earlier edge that is taken if the name is missing.
    let guard = regex::Regex::new(r"to = 'u(\d+)', when = 'has\(a\d+\)' \},\s*\{ from = 'm\d+', to = '\$end'").unwrap();
    let negated = guard.replace_all(&text, "to = '$$end', when = '!has(a$1)' }, { from = 'm$1', to = 'u$1'");
    assert_eq!(negated.matches("!has").count(), COUNT);
    assert_eq!(rendered(&check("long.toml", &negated)), "");
}

#[test]
fn a_read_that_no_route_provides_has_the_same_code_in_a_large_graph() {
    // Each `b` reads the `a` in the other branch.
    let steps = rows(2000, |n| {
        format!(
            "{{ name = 't{n}', prompt = 'x' }}, {{ name = 'a{n}', prompt = 'x' }},
            {{ name = 'b{n}', prompt = '{{{{a{n}}}}}' }}"
        )
    });
    let edges = rows(2000, |n| {
        let next = if n < 2000 { format!("t{}", n + 1) } else { "$end".into() };
        format!(
            "{{ from = 't{n}', to = 'b{n}', when = 't{n}' }}, {{ from = 't{n}', to = 'a{n}' }},
            {{ from = 'a{n}', to = '{next}' }}, {{ from = 'b{n}', to = '{next}' }}"
        )
    });
    let text = format!("name = 'long'\nentry = 't1'\nmax_transitions = 99999\nsteps = [{steps}]\nedges = [{edges}]");
    assert_eq!(codes(&check("long.toml", &text)), ["forward-reference"; 2000]);
}
