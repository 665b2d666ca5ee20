//! Compares the prover, and the checks that a run makes, with brute force on the machine.

mod claim;
mod oracle;
mod plans;
mod runs;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::{Code, Compilation, Finding, Options, Source, compile};
use planc_tools::testing::TestFile;
use planc_vm::{Action, CauseKind, Instruction, Limits, Outcome, Value, Verified};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value as Json, json};

use self::oracle::{Judgment, Oracle};
use self::plans::{Statement, Subject};
use self::runs::{Choice, Inputs, Run, run};
use super::choices::Choices;
use super::sample::{OnePlanHost, config};

/// If a plan has more runs than this, the same number of random runs is added to the first ones.
const MAX_RUNS: usize = 100;
/// How many statements that hold in all runs, and how many that do not, are tried on each plan.
const STATEMENTS: [usize; 2] = [3, 2];

fn compile_plans([plan, used]: &[Json; 2], options: &Options) -> Compilation {
    compile(Source::new("random.json", plan.to_string()), &OnePlanHost(used.to_string()), options)
}

fn bytecode(plans: &[Json; 2], optimize: bool) -> Option<Verified> {
    let options = Options { lints_off: true, optimize, ..Options::default() };
    Some(compile_plans(plans, &options).program()?.verify().unwrap())
}

/// Runs a program with `choose` deciding the arguments and the test command too.
fn chosen_run(subject: &Subject, program: &Verified, order: usize, mut choose: impl FnMut(&Choice) -> usize) -> Run {
    let either = &Choice { count: 2, successes: 2 };
    let args = Value::record([("flag", (choose(either) == 0).into())]);
    let has_test_command = !subject.reads_test_command || choose(either) == 0;
    run(program, Inputs { args, has_test_command, outcomes: BTreeMap::new() }, order, choose)
}

fn brute_force(subject: &Subject, program: &Verified, mut seed: u64) -> Vec<Run> {
    let (mut runs, mut path) = (Vec::new(), Vec::<(usize, usize)>::new());
    while runs.len() < MAX_RUNS {
        let mut depth = 0;
        runs.push(chosen_run(subject, program, 0, |choice| {
            path.extend((depth == path.len()).then_some((0, choice.count)));
            depth += 1;
            path[depth - 1].0
        }));
        while path.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        let Some((taken, _)) = path.last_mut() else { return runs };
        *taken += 1;
    }
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    for order in 0..MAX_RUNS {
        runs.push(chosen_run(subject, program, order, |choice| {
            let may_fail = below(3) == 0;
            below(if may_fail { choice.count } else { choice.successes })
        }));
    }
    runs
}

#[derive(Default)]
struct Tally {
    proved: usize,
    refuted: usize,
    /// The descriptions of the statements that are not decided, and of those on which planc is wrong.
    undecided: Vec<String>,
    wrong: Vec<String>,
}

/// One statement on one plan.
struct Trial<'a> {
    oracle: &'a Oracle<'a>,
    plain: &'a Verified,
    statement: &'a Statement,
    /// The runs of the plan without the statement.
    runs: Vec<(&'a Run, Judgment)>,
}

impl Trial<'_> {
    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        let plans = self.oracle.subject.with(self.statement);
        let fail = |problem: String| format!("{problem}\n{}\n{}", plans[0], plans[1]);
        let [checked, optimized] = [false, true].map(|optimize| bytecode(&plans, optimize).unwrap());
        self.compare_runs(&checked).map_err(fail)?;
        let allow = Code::ALL.iter().copied().filter(|code| !code.is_assertion()).collect();
        match &compile_plans(&plans, &Options { allow, ..Options::default() }).findings[..] {
            [] => {
                tally.proved += 1;
                if let Some((run, _)) = self.runs.iter().find(|(_, judgment)| *judgment == Judgment::Fails) {
                    return Err(fail(format!("a false statement is proved: {:?}", run.inputs)));
                }
                let mut sample = self.runs.iter().step_by(self.runs.len().div_ceil(4));
                match sample.find(|(run, _)| fails_a_check(&optimized, &replay(&optimized, run.inputs.clone(), 0))) {
                    Some((run, _)) => Err(fail(format!("a proved statement fails its check: {:?}", run.inputs))),
                    None => Ok(()),
                }
            }
            [finding] if finding.code == Code::AssertionFails => {
                tally.refuted += 1;
                self.check_case(finding, &checked).map_err(fail)
            }
            [finding] if finding.code == Code::AssertionUnproved => {
                let worst = self.runs.iter().map(|(_, judgment)| judgment).max();
                tally.undecided.push(fail(format!("undecided, at worst {worst:?}: {:?}", finding.notes)));
                Ok(())
            }
            findings => Err(fail(format!("unexpected findings: {findings:?}"))),
        }
    }

    /// The check fails exactly where the statement does not hold, and otherwise changes nothing.
    fn compare_runs(&self, checked: &Verified) -> Result<(), String> {
        let with = |wanted| self.runs.iter().filter(move |(_, judgment)| *judgment == wanted);
        let sample = [Judgment::Holds, Judgment::Fails, Judgment::NotReached]
            .map(|wanted| with(wanted).step_by(with(wanted).count().div_ceil(4).max(1)));
        for (order, &(plain, judgment)) in sample.into_iter().flatten().enumerate() {
            let run = replay(checked, plain.inputs.clone(), order);
            if fails_a_check(checked, &run) != (judgment == Judgment::Fails) {
                return Err(format!("the check does not agree with {judgment:?}: {:?}", plain.inputs));
            }
            let behaviour = |run: &Run| {
                let own = run.requests.iter().filter(|request| !request.address.as_str().contains('%'));
                let requests: BTreeSet<_> = own.map(|request| (request.address.clone(), request.digest())).collect();
                // A `stop` leaves out the items that have not started, which depends on the order of completion.
                (run.end.status.clone(), run.end.output.clone(), run.end.cause.is_none().then_some(requests))
            };
            if judgment != Judgment::Fails && behaviour(&run) != behaviour(plain) {
                return Err(format!("the statement changes the run: {:?}", plain.inputs));
            }
        }
        Ok(())
    }

    /// The counterexample passes as a plan test, and is one for the oracle too.
    fn check_case(&self, finding: &Finding, checked: &Verified) -> Result<(), String> {
        let text = json!({"cases": [finding.case]}).to_string();
        let file = TestFile::read(&Source::new("random.test.json", &*text)).map_err(|found| format!("{found:?}"))?;
        let result = file.cases[0].run(checked, Limits::default(), &Default::default());
        let Some(trace) = result.run.filter(|_| result.failures.is_empty()) else {
            return Err(format!("the case does not pass: {text} {:?}", result.failures));
        };
        let outcomes = trace.exchanges().map(|(request, response)| (request.address.clone(), response.outcome.clone()));
        let lacks_test_command =
            trace.exchanges().any(|(request, response)| match (&request.action, &response.outcome) {
                (Action::Facts { .. }, Outcome::Done(facts)) => {
                    !facts.field("TEST_COMMAND").is_some_and(Value::is_true)
                }
                _ => false,
            });
        let inputs = Inputs {
            args: trace.start.args.clone(),
            has_test_command: !lacks_test_command,
            outcomes: outcomes.collect(),
        };
        if !fails_a_check(checked, &replay(checked, inputs.clone(), 0)) {
            return Err(format!("the case does not break the statement: {text}"));
        }
        let places = self.oracle.places(&self.statement.place);
        match self.oracle.judge(self.statement, &places, &replay(self.plain, inputs, 0)) {
            Judgment::Fails | Judgment::Unclear => Ok(()),
            judgment => Err(format!("a statement is refuted by a run in which it is {judgment:?}: {text}")),
        }
    }
}

fn replay(program: &Verified, inputs: Inputs, order: usize) -> Run {
    run(program, inputs, order, |_| 0)
}

fn fails_a_check(program: &Verified, run: &Run) -> bool {
    let mut executed = run.moments.iter().map(|moment| &program.code[moment.pc.index()]);
    executed.any(|instruction| matches!(instruction, Instruction::Fail { kind: CauseKind::Statement, .. }))
}

fn check_subject(bytes: Vec<u8>, seed: u64, tally: &mut Tally) -> Result<(), TestCaseError> {
    let subject = &plans::subject(&mut Choices(bytes.into_iter()));
    let Some(plain) = &bytecode(&subject.plans, false) else { return Err(TestCaseError::reject("it has errors")) };
    let (runs, oracle) = (brute_force(subject, plain, seed), &Oracle { subject, program: plain });
    let mut room = STATEMENTS;
    // The later statements have more of the plan before them.
    for statement in subject.statements.iter().rev() {
        let places = oracle.places(&statement.place);
        let runs: Vec<_> = runs.iter().map(|run| (run, oracle.judge(statement, &places, run))).collect();
        let count = |wanted| runs.iter().filter(|(_, judgment)| *judgment == wanted).count();
        // A statement is of interest if some runs satisfy it.
        let room = &mut room[usize::from(count(Judgment::Fails) > 0)];
        if *room > 0 && count(Judgment::Holds) + count(Judgment::Unclear) > 0 {
            *room -= 1;
            let result = Trial { oracle, plain, statement, runs }.check(tally);
            tally.wrong.extend(result.err());
        }
    }
    Ok(())
}

#[test]
fn proofs_agree_with_brute_force() {
    let tally = RefCell::new(Tally::default());
    let mut runner = TestRunner::new(config(32));
    let subjects = (prop::collection::vec(any::<u8>(), 1500).no_shrink(), any::<u64>().no_shrink());
    runner.run(&subjects, |(bytes, seed)| check_subject(bytes, seed, &mut tally.borrow_mut())).unwrap();
    let Tally { proved, refuted, undecided, wrong } = tally.into_inner();
    let counts = format!("{proved} proved, {refuted} refuted, {} undecided, {} wrong", undecided.len(), wrong.len());
    let total = proved + refuted + undecided.len();
    println!("{counts}\n{}", shortest(&undecided));
    assert!(wrong.is_empty(), "{counts}\n{}", shortest(&wrong));
    assert!(undecided.len() * 100 <= total * 3, "fewer than 97% are decided: {counts}");
    assert!(proved.min(refuted) * 4 >= total, "the statements are one-sided: {counts}");
}

/// A change to the bytes changes the whole plan, so the smallest examples of a run take the place of shrinking.
fn shortest(examples: &[String]) -> String {
    let mut examples = examples.to_vec();
    examples.sort_by_key(String::len);
    examples[..examples.len().min(12)].join("\n\n")
}
