//! Plans that are large or that are built to make the analysis explode.

use planc_prover::{Goal, Prover, Verdict};
use serde_json::{Value, json};

use super::{failures, program};

fn verdicts(plan: &Value) -> Vec<Verdict> {
    let program = program("plan.json", &plan.to_string());
    let mut prover = Prover::new(&program);
    failures(&program).into_iter().map(|(pc, _)| prover.decide(&Goal::at(pc).without_resumes())).collect()
}

#[test]
fn a_condition_that_explodes_spoils_only_its_own_statements() {
    // Every `a` is met before any `b`, and in that order the BDD of their pairs has 2^40 nodes.
    let names = |letter| (0..40).map(move |index| format!("args.{letter}{index}"));
    let pairs: Vec<_> = names('a').zip(names('b')).map(|(a, b)| format!("({a} && {b})")).collect();
    let hard = format!("({}) && ({})", names('a').collect::<Vec<_>>().join(" || "), pairs.join(" || "));
    let verdicts = verdicts(&json!({ "name": "hard", "steps": [
        { "name": "check", "command": "x", "required": true },
        { "name": "gate", "if": format!("!({hard})"), "stop": "no" },
        { "name": "related", "value": "1", "assert": format!("!!({hard})") },
        { "name": "unrelated", "value": "1", "assert": "check.pass" },
    ] }));
    assert!(
        matches!(verdicts[..], [Verdict::Reachable(_) | Verdict::Undecided(_), Verdict::Unreachable]),
        "{verdicts:?}"
    );
}

#[test]
fn a_large_graph_has_its_proofs_and_a_run_through_all_of_it() {
    let (mut steps, mut edges) = (Vec::new(), Vec::new());
    for index in 0..300 {
        let (name, next) = (format!("s{index}"), format!("s{}", index + 1));
        let mut step = json!({ "name": name, "command": "x" });
        if index % 10 == 9 {
            step["assert"] = format!("s{}.pass", if index == 149 { 0 } else { index - 1 }).into();
        }
        steps.push(step);
        edges.push(json!({ "from": name, "to": next, "when": format!("{name}.pass") }));
        edges.push(json!({ "from": name, "to": format!("s{}", index / 7 * 7) }));
    }
    steps.push(json!({ "name": "s300", "value": "1", "assert": "s0.stdout == ''" }));
    edges.push(json!({ "from": "s300", "to": "$end" }));
    let mut verdicts =
        verdicts(&json!({ "name": "large", "entry": "s0", "max_transitions": 5000, "steps": steps, "edges": edges }));
    assert!(matches!(verdicts.pop(), Some(Verdict::Reachable(_))));
    assert_eq!(verdicts, vec![Verdict::Unreachable; 30]);
}

#[test]
fn many_hard_statements_leave_enough_work_for_an_easy_one() {
    // The gates are a random instance of 3-SAT.
    let mut seed = 1_u32;
    let mut literal = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        format!("{}c{}.pass", if seed >> 31 == 0 { "!" } else { "" }, (seed >> 8) % 100)
    };
    let mut steps = vec![json!({ "name": "check", "command": "x", "required": true })];
    steps.extend((0..100).map(|index| json!({ "name": format!("c{index}"), "command": "x", "required": false })));
    for index in 0..400 {
        let condition = [literal(), literal(), literal()].join(" && ");
        steps.push(json!({ "name": format!("gate{index}"), "if": condition, "stop": "no" }));
    }
    steps.extend((0..12).map(|index| json!({ "name": format!("hard{index}"), "value": "1", "assert": literal() })));
    steps.push(json!({ "name": "easy", "value": "1", "assert": "check.pass" }));
    let verdicts = verdicts(&json!({ "name": "hard", "steps": steps }));
    assert!(matches!(verdicts[..], [Verdict::Undecided(_), .., Verdict::Unreachable]), "{verdicts:?}");
}
