//! Plans whose statements are known to hold or to fail. In `plans.yaml`, the assertion of a step holds if and only if
//! the step's name begins with `holds`.

use planc_prover::{Condition, Goal, Move, Prover, RunFinder, Verdict};
use planc_vm::{Instruction, Pc, Slot};

use super::{failures, program};

#[test]
fn true_statements_are_proved_and_false_ones_have_a_run() {
    let (mut wrong, mut total) = (Vec::new(), 0);
    for text in include_str!("plans.yaml").split("\n---\n") {
        let program = program("plan.yaml", text);
        let mut prover = Prover::new(&program);
        for (pc, step) in failures(&program) {
            total += 1;
            match (prover.decide(&Goal::at(pc).without_resumes()), step.starts_with("holds")) {
                (Verdict::Unreachable, true) | (Verdict::Reachable(_), false) => {}
                (Verdict::Reachable(_), true) => wrong.push(format!("{}/{step} has a run", program.name)),
                (verdict, _) => wrong.push(format!("{}/{step} is {verdict:?}", program.name)),
            }
        }
    }
    assert!(total > 80 && wrong.is_empty(), "of {total}: {wrong:#?}");
}

#[test]
fn a_run_that_needs_the_second_choice_of_a_pick_is_confirmed() {
    let plan = "
name: picking
steps:
  - { name: tries, each: 2, isolation: worktree, merge: pick, run: [{ name: try, agent: builder, prompt: x }] }
  - { name: choose, pick: { from: tries } }
  - { name: push, command: git push, assert: choose.choice == 1 }
";
    let program = program("plan.yaml", plan).verify().unwrap();
    let failure = failures(&program)[0].0;
    let Verdict::Reachable(run) = Prover::new(&program).decide(&Goal::at(failure)) else { panic!("there is no run") };
    assert!(RunFinder::new(&program).find(failure, Some(&run)).is_some());
}

/// The machine's `??` and `len` do not treat a saved null as null, so a run breaks both statements.
#[test]
fn nothing_is_proved_of_a_saved_reply_that_may_be_null() {
    let plan = "
name: saving
steps:
  - { name: spec, agent: judge, prompt: x, save: spec, schema: { type: TYPE } }
  - { name: push, command: git push, assert: \"(spec ?? 'x') != null && len(spec) >= 0\" }
";
    for (types, holds) in [("string", true), ("[string, 'null']", false)] {
        let program = program("plan.yaml", &plan.replace("TYPE", types));
        let mut prover = Prover::new(&program);
        let proved: Vec<_> = failures(&program).iter().map(|&(pc, _)| prover.is_unreachable(&Goal::at(pc))).collect();
        assert_eq!(proved, [holds; 2], "{types}");
    }
}

const RETRYING: &str = "
name: retrying
steps:
  - name: rounds
    loop: true
    max_iterations: 3
    run:
      - { name: last, value: 'has(check)' }
      - { name: check, tests: true }
      - { name: done, break: check.pass }
      - { name: fix, agent: builder, prompt: Fix it. }
  - { name: third, value: '1', assert: '!last' }
";

fn requests(verdict: Verdict) -> usize {
    let Verdict::Reachable(run) = verdict else { panic!("{verdict:?}") };
    run.moves.iter().filter(|it| matches!(it, Move::Request { .. })).count()
}

#[test]
fn the_run_is_a_shortest_one() {
    let program = program("plan.yaml", RETRYING);
    assert_eq!(requests(Prover::new(&program).decide(&Goal::at(failures(&program)[0].0))), 3);
}

#[test]
fn a_goal_can_depend_on_earlier_instructions_and_on_unset_slots() {
    let program = program("plan.yaml", RETRYING);
    let position = |is_wanted: fn(&Instruction) -> bool| Pc(program.code.iter().position(is_wanted).unwrap() as u32);
    let (fix, end) =
        (position(|it| matches!(it, Instruction::Call(_))), position(|it| matches!(it, Instruction::Return { .. })));
    let check = Slot(program.slots.iter().position(|name| &**name == "check").unwrap() as u32);
    let mut prover = Prover::new(&program);
    assert!(prover.is_unreachable(&Goal::at(failures(&program)[0].0).with(Condition::Avoiding(fix))));
    let has_fixed = prover.add_flag(&[fix], &[]).is(true);
    assert!(prover.is_unreachable(&Goal::at(end).with(has_fixed)));
    assert_eq!(requests(prover.decide(&Goal::at(fix).with(has_fixed))), 3);
    assert!(prover.is_unreachable(&Goal::at(fix).with(Condition::Unset(check))));
    assert!(!prover.is_unreachable(&Goal::at(Pc(0)).with(Condition::Unset(check))));
}

#[test]
fn a_resume_gives_a_loop_its_iterations_again() {
    let program = program("plan.yaml", &RETRYING.replace("max_iterations: 3", "max_iterations: 1"));
    let (mut prover, goal) = (Prover::new(&program), Goal::at(failures(&program)[0].0));
    assert_eq!(prover.decide(&goal.clone().without_resumes()), Verdict::Unreachable);
    let Verdict::Reachable(run) = prover.decide(&goal) else { panic!("a resumed run breaks the statement") };
    assert!(run.moves.iter().any(|it| matches!(it, Move::Resume(_))));
}
