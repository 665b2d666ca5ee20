//! A test that is decided although an item has failed has the same result whatever that item could have replied.
//!
//! The expressions leave out what the manual defines otherwise: `all()`, `??`, the difference of two counts, and the
//! null of the failed item itself.

use planc_compiler::{EmptyHost, Options, Source, compile};
use planc_vm::{Effect, Event, Limits, Machine, Outcome, Reply, Status, Usage, Validation, Value, Verified};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::choices::Choices;
use super::sample::config;

const ITEMS: usize = 3;

/// The forms of each kind of expression, by the letter that stands for that kind in a form. The first two are leaves.
const FORMS: [(char, &[&str]); 5] = [
    (
        'R',
        &["r[*]", "r[?ok]", "r[?n > 0]", "r[?word contains 'a']", "unique(R)", "(R + R)", "chunk(R, 2)[0]", "R[?!ok]"],
    ),
    (
        'L',
        &[
            "r[*].word",
            r#"["a"]"#,
            "R[*].word",
            "R[?!ok].word",
            "split(T, ',')",
            "split(T, 'a')",
            "unique(L)",
            "(L + L)",
        ],
    ),
    (
        'T',
        &[
            "join(r[*].word, ',')",
            "'a'",
            "'a,b'",
            "'ab'",
            "''",
            "join(L, ',')",
            "join(L, '')",
            "join(R, ',')",
            "(T + T)",
            "trim(T)",
            "lower(T)",
            "tail(T, 1)",
            "L[0]",
            "L[-1]",
            "R[-1].word",
        ],
    ),
    (
        'N',
        &[
            "len(r[?ok])",
            "1",
            "2",
            "len(L)",
            "len(R)",
            "len(chunk(L, 2))",
            "len(T)",
            "sum(R[*].n)",
            "(N + N)",
            "(N - 1)",
            "(2 - N)",
            "(N * N)",
            "(N * -1)",
            "(N / 2)",
            "(N % 2)",
            "round(N)",
            "R[0].n",
        ],
    ),
    (
        'B',
        &[
            "any(r[*].ok)",
            "true",
            "any(R[*].ok)",
            "any([N, B])",
            "R[-1].ok",
            "!N",
            "!T",
            "!B",
            "(B && B)",
            "(B || B)",
            "(B == B)",
            "(N == N)",
            "(N < N)",
            "(N >= N)",
            "(T == T)",
            "(T == '')",
            "(len(T) > 0)",
            "(T < T)",
            "(T contains T)",
            "(L contains T)",
            "(L == L)",
            "(L == [])",
            "(R == R)",
            "(T matches 'a|b')",
            "(T matches '^a')",
            "(L matches 'b')",
            "has(L[1])",
            "has(L[-1])",
        ],
    ),
];

struct Generator {
    choices: Choices,
    steps: Vec<Json>,
}

impl Generator {
    fn expr(&mut self, kind: char, depth: usize) -> String {
        let forms = FORMS.iter().find(|(letter, _)| *letter == kind).unwrap().1;
        let form = self.choices.pick(if depth == 0 { &forms[..2] } else { forms });
        if form == "any([N, B])" {
            let list = json!([self.expr('N', depth - 1), self.expr('B', depth - 1)]);
            return format!("any({})", self.store(list));
        }
        let mut expand =
            |letter: char| if letter.is_uppercase() { self.expr(letter, depth - 1) } else { letter.into() };
        let text: String = form.chars().map(&mut expand).collect();
        match self.choices.below(8) {
            0 | 1 => self.store(text.into()),
            2 => format!("{}.part", self.store(json!({"part": text}))),
            3 if kind == 'L' => {
                self.add(json!({"each": text, "run": [{"name": format!("i{}", self.steps.len()), "value": "item"}]}))
            }
            _ => format!("({text})"),
        }
    }

    fn store(&mut self, value: Json) -> String {
        self.add(json!({"value": value}))
    }

    fn add(&mut self, mut step: Json) -> String {
        let name = format!("s{}", self.steps.len());
        step["name"] = name.clone().into();
        self.steps.push(step);
        name
    }
}

fn replies() -> Vec<Json> {
    let reply = |(ok, n, word)| json!({"ok": ok, "n": n, "word": word});
    [(true, 1, "a"), (false, 0, "b"), (false, -2, ""), (true, 0, "b\nb,a")].map(reply).into()
}

/// Returns whether the test and its negation are true, unless the run fails. An item without a reply fails.
fn run(program: &Verified, replies: &[Option<Json>]) -> Option<Vec<bool>> {
    let mut machine = Machine::new(program.clone());
    let mut effects =
        machine.step(Event::Start { input: "".into(), args: Value::Null, limits: Limits::default() }).unwrap();
    for reply in replies {
        let outcome = reply.as_ref().map_or(Outcome::Failed("it broke".into()), |json| {
            let validation = Some(Validation::Valid(json.into()));
            Outcome::Reply(Reply { text: json.to_string().into(), validation, ..Reply::default() })
        });
        let address = machine.requests().next().unwrap().address.clone();
        effects = machine.step(Event::Outcome { address, outcome, usage: Usage::default() }).unwrap();
    }
    let Some(Effect::End(end)) = effects.pop() else { panic!("the run has not ended") };
    (end.status == Status::Done).then(|| end.output.as_list().unwrap().iter().map(Value::is_true).collect())
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_failed_item_could_not_have_changed_a_decided_test(bytes in prop::collection::vec(any::<u8>(), 200)) {
        let call = json!({"name": "call", "agent": "explore", "prompt": "Go on.", "schema": {"type": "object"}});
        let steps = vec![json!({"name": "r", "each": ITEMS, "min_success": 1, "max_parallel": 1, "run": [call]})];
        let mut generator = Generator { choices: Choices(bytes.into_iter()), steps };
        let test = generator.expr('B', 3);
        generator.store(json!([format!("!!{test}"), format!("!{test}")]));
        let plan = json!({"name": "p", "steps": generator.steps}).to_string();
        let options = Options { lints_off: true, ..Options::default() };
        let program = compile(Source::new("p.json", &*plan), &EmptyHost, &options).program();
        prop_assume!(program.is_some());
        let program = program.unwrap().verify().unwrap();
        for failed in (0..ITEMS).cycle().take(3 * ITEMS) {
            let mut given: Vec<_> = (0..ITEMS).map(|item| Some(generator.choices.pick(&replies())).filter(|_| item != failed)).collect();
            let decided = run(&program, &given).filter(|results| results.contains(&true));
            for reply in replies() {
                given[failed] = Some(reply);
                let Some(complete) = run(&program, &given) else { continue };
                prop_assert!(complete[0] != complete[1], "{plan} is undecided without a failure");
                prop_assert!(decided.as_ref().is_none_or(|decided| *decided == complete), "{plan} {failed} {given:?}");
            }
        }
    }
}
