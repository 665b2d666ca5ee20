//! Tests the conditions and templates whose result a failed item could have changed.

use super::failures::{DEPLOY, has_deployed, project_with_steps};
use super::project;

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
