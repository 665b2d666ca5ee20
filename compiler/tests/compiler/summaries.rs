//! The worst case, what a plan needs, and the summaries.

use planc_compiler::display::summary;
use planc_compiler::{Needs, Plans, WorstCase};
use planc_vm::Limits;

use crate::check::{SAMPLES, check, rendered};

fn plans(text: &str) -> Plans {
    let compilation = check("plan.toml", &format!("name = 'plan'\n{text}"));
    assert!(!compilation.has_errors(), "{}", rendered(&compilation));
    compilation.plans
}

fn worst(text: &str) -> String {
    WorstCase::of(&plans(text)).to_string()
}

#[test]
fn samples_in_words() {
    let describe = |(path, text)| {
        let plans = check(path, text).plans;
        let limits = Limits::default().lowered_by(plans[0].limits);
        [summary::full(&plans, limits), summary::brief(&plans, limits), summary::headline(&plans[0])].join("\n")
    };
    insta::assert_snapshot!(SAMPLES.map(describe).join("\n\n========\n\n"));
}

#[test]
fn a_call_counts_its_retries_reminders_repairs_and_votes() {
    assert_eq!(worst("steps = [{ name = 'a', prompt = 'x', retries = 1, todo = ['y'], schema = 'verdict' }]"), "24");
    assert_eq!(worst("steps = [{ name = 'a', prompt = 'x', schema = 'verdict', votes = 5, accept = 'pass' }]"), "15");
    assert_eq!(worst("steps = [{ name = 'a', command = 'true' }]"), "0");
}

#[test]
fn items_count_their_retries_and_finally_counts_once() {
    let call = |name: &str| format!("{{ name = '{name}', prompt = 'x', retries = 1 }}");
    let (a, b, last) = (call("a"), call("b"), call("last"));
    let block = |list: &str| {
        format!("{{ name = 'all', each = '{list}', retries = 2, run = [{{ name = 's', run = [{a}, {b}] }}] }}")
    };
    assert_eq!(worst(&format!("steps = [{}]\nfinally = [{last}]", block("5"))), "62");
    assert_eq!(worst(&format!("steps = [{}]\nfinally = [{last}]", block("args.xs"))), "2 + 12 × len(args.xs)");
    let inner = format!("\n--- inner.toml\nname = 'inner'\nsteps = [{a}]\nfinally = [{last}]");
    assert_eq!(
        worst(&format!("steps = [{{ name = 'all', each = 3, run = [{{ name = 'u', use = 'inner' }}] }}]{inner}")),
        "12"
    );
}

#[test]
fn a_conditional_counts_its_costlier_branch() {
    let steps =
        "[{ name = 'a', prompt = 'x' }, { name = 'b', prompt = 'x' }, { name = 'c', prompt = 'x', retries = 2 }]";
    let block = format!(
        "conditional = true, condition = 'input', on_match = ['a', 'b'], on_no_match = ['a', 'c'], run = {steps}"
    );
    assert_eq!(worst(&format!("steps = [{{ name = 'which', {block} }}]")), "4");
}

#[test]
fn a_graph_counts_its_costliest_route() {
    let graph = |most: u64| {
        worst(&format!(
            "entry = 'test'\nmax_transitions = {most}
            steps = [{{ name = 'test', command = 'make' }}, {{ name = 'mend', prompt = 'x', retries = 1 }}]
            edges = [{{ from = 'test', to = '$end', when = 'test.pass' }}, {{ from = 'test', to = 'mend' }}, {{ from = 'mend', to = 'test' }}]"
        ))
    };
    assert_eq!([graph(1), graph(6), graph(7)], ["0", "6", "6"]);
    assert_eq!(graph(1_000_000), "2,000,000", "past the search's limit, every transition counts");
}

#[test]
fn jumps_count_as_often_as_a_run_allows() {
    let phases = "phases = [
        { title = 'Once', agents = [{ label = 'a', prompt = 'x' }] },
        { title = 'Work', agents = [{ label = 'a', prompt = 'x' }] },
        { title = 'Ask', human_input = { prompt = 'Good?', actions = [{ label = 'yes' }, { label = 'no', next = 'Work' }] } }]";
    assert_eq!(worst(phases), "34");
}

#[test]
fn lists_give_a_formula_through_used_plans() {
    let text = "steps = [{ name = 'a', prompt = 'x' }, { name = 'all', each = 'args.dirs', run = [{ name = 'one', use = 'inner' }] }]
--- inner.toml
name = 'inner'
steps = [{ name = 'list', prompt = 'x', schema = { type = 'array' } }, { name = 'files', each = 'list', run = [{ name = 'b', prompt = 'x', retries = 1 }] }]";
    let worst = WorstCase::of(&plans(text));
    assert_eq!(worst.to_string(), "1 + (3 + 2 × len(list)) × len(args.dirs)");
    assert_eq!((worst.fixed(), worst.calls(|list| if list.length == "len(list)" { 10 } else { 4 })), (None, 93));
    assert_eq!(worst.calls(|_| u64::MAX), u64::MAX);
}

#[test]
fn needs_reach_through_used_plans() {
    let inner = "\n--- inner.toml\nname = 'inner'
        steps = [{ name = 'a', prompt = '{{input}}', model = 'big', skills = ['security-audit'], isolation = 'worktree' }, { name = 't', tests = true }]";
    let needs = Needs::of(&plans(&format!("steps = [{{ name = 'u', use = 'inner' }}]{inner}")));
    assert!(needs.input && needs.git && needs.test_command && !needs.person && needs.skills.contains("security-audit"));
    assert_eq!(
        (&*needs.calls[0].step, &*needs.calls[0].agent.name, &*needs.calls[0].models[0]),
        ("a", "general", "big")
    );

    let needs = Needs::of(&plans(&format!(
        "steps = [{{ name = 'u', use = 'inner', input = 'x {{{{input?}}}}', if = 'TEST_COMMAND' }}]{inner}"
    )));
    assert!(needs.takes_input && !needs.input && !needs.test_command);
}

#[test]
fn a_summary_shows_a_command_whole_and_on_one_line() {
    let plans = plans("steps = [{ name = 'a', command = \"echo \\u001b[2Jhi\\nrm -r build\" }]");
    assert!(summary::full(&plans, Limits::default()).contains("Commands\n  a  echo hi ⏎ rm -r build\n"));
}

/// The worst case of one call for each item of `list`, after these steps.
fn for_each(before: &str, list: &str) -> String {
    worst(&format!("steps = [{before}, {{ name = 'all', each = '{list}', run = [{{ name = 'one', prompt = 'x' }}] }}]"))
}

#[test]
fn a_list_that_the_plan_bounds_gives_a_number() {
    assert_eq!(for_each("{ name = 'v', value = { three = [1, 2, 3] } }", "v.three"), "3");
    assert_eq!(for_each("{ name = 'n', value = 5 }", "n"), "5");
    let ask = |schema: &str| format!("{{ name = 'a', prompt = 'x', schema = {schema} }}");
    assert_eq!(for_each(&ask("{ type = 'integer', maximum = 7 }"), "a"), "10");
    let four = ask("{ type = 'array', maxItems = 4 }");
    assert_eq!(for_each(&four, "a[?ok]"), "7");
    assert_eq!(for_each(&format!("{{ name = 'two', each = 2, run = [{four}] }}"), "two[*][*]"), "14");
    let rounds = format!("{{ name = 'found', until_quiet = {{ key = '.', max_rounds = 3 }}, run = [{four}] }}");
    assert_eq!(for_each(&rounds, "found"), "21");
}

#[test]
fn a_bound_that_a_run_may_pass_is_not_counted_on() {
    let listed = "{ properties = { xs = { type = 'array', maxItems = 2 } } }";
    let either = format!("{{ anyOf = [{listed}, {{ properties = {{ other = true }} }}] }}");
    assert_eq!(for_each(&format!("{{ name = 'a', prompt = 'x', schema = {either} }}"), "a.xs"), "3 + len(a.xs)");
    let inner = "args.n.schema = { type = 'integer', maximum = 2 }
        steps = [{ name = 'all', each = 'args.n', run = [{ name = 'one', prompt = 'x' }] }]";
    assert_eq!(worst(inner), "2");
    let outer = "steps = [{ name = 'u', use = 'inner', args = { n = '{{args.many}}' } }]";
    assert_eq!(worst(&format!("{outer}\n--- inner.toml\nname = 'inner'\n{inner}")), "len(args.n)");
}
