//! Random plans with every construct, whose replies have so few values that their runs can be enumerated.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::claim::{Claim, Test};
use crate::random::choices::Choices;

/// A plan without statements, the plan that it may use, and statements that could be added to them.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub plans: [Json; 2],
    pub statements: Vec<Statement>,
    /// The commands and `write` steps that edit their tree.
    pub writers: BTreeSet<String>,
    /// The blocks that contain a step which can edit.
    pub editing_blocks: BTreeSet<String>,
    pub reads_test_command: bool,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub place: Place,
    pub claim: Claim,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Assert(String),
    /// The `ensures` of the plan with this index.
    Ensures(usize),
}

impl Subject {
    pub fn with(&self, Statement { place, claim }: &Statement) -> [Json; 2] {
        fn add(node: &mut Json, step: &str, text: &str) {
            match node {
                Json::Object(fields) if fields.get("name").is_some_and(|name| name == step) => {
                    fields.insert("assert".into(), text.into());
                }
                Json::Object(fields) => fields.values_mut().for_each(|inner| add(inner, step, text)),
                Json::Array(items) => items.iter_mut().for_each(|inner| add(inner, step, text)),
                _ => {}
            }
        }
        let mut plans = self.plans.clone();
        match place {
            Place::Assert(step) => plans.iter_mut().for_each(|plan| add(plan, step, &claim.to_string())),
            Place::Ensures(index) => plans[*index]["ensures"] = claim.to_string().into(),
        }
        plans
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    /// The value has a field `pass`.
    Pass,
    Kind,
    Score,
    Votes,
    Answer,
    /// The value is a list of records that have `pass`.
    List,
    /// The value is the result of a test.
    Truth,
    /// Only whether it has a value is tested.
    Other,
}

#[derive(Clone)]
struct Known {
    name: String,
    shape: Shape,
    /// Whether `fresh` may ask about it, which it may if its value is null only when it has failed or has not run.
    is_watchable: bool,
}

/// Describes the blocks around a step.
#[derive(Clone, Default)]
struct Enclosing {
    depth: usize,
    /// The innermost loop, unless a fork lies in between.
    in_loop: Option<String>,
    in_finally: bool,
    /// Whether the plan may test `item.pass`.
    has_item: bool,
}

struct Generator<'a> {
    choices: &'a mut Choices,
    subject: Subject,
    known: Vec<Known>,
    /// The conditions that the plan has tested so far. A statement that repeats them is likely to hold.
    tested: Vec<Claim>,
    count: usize,
    edits: usize,
    may_use: bool,
}

pub fn subject(choices: &mut Choices) -> Subject {
    let subject = Subject::default();
    let mut generator =
        Generator { choices, subject, known: Vec::new(), tested: Vec::new(), count: 0, edits: 0, may_use: true };
    generator.subject.plans[0] = generator.plan(0);
    generator.subject
}

fn record(field: &str, schema: Json) -> Json {
    json!({"type": "object", "required": [field], "properties": {field: schema}, "additionalProperties": false})
}

fn verdict() -> Json {
    record("pass", json!({"type": "boolean"}))
}

impl Generator<'_> {
    fn plan(&mut self, index: usize) -> Json {
        let count = 2 + self.choices.below(if index == 0 { 4 } else { 2 });
        let steps = self.steps(count, &Enclosing::default());
        let mut plan = json!({"name": format!("plan{index}"), "args": {"flag": {"type": "boolean"}}, "steps": steps});
        if self.choices.one_in(4) {
            self.add_graph(&mut plan);
        }
        self.propose(Place::Ensures(index), &Enclosing::default(), 4);
        if self.choices.one_in(5) {
            let top_level: Vec<_> = plan["steps"].as_array().unwrap().iter().map(|step| step["name"].clone()).collect();
            self.known.retain(|known| top_level.contains(&json!(known.name)));
            self.tested.clear();
            let count = 1 + self.choices.below(2);
            plan["finally"] =
                self.steps(count, &Enclosing { depth: 1, in_finally: true, ..Enclosing::default() }).into();
        }
        plan
    }

    fn add_graph(&mut self, plan: &mut Json) {
        let mut names: Vec<_> = plan["steps"].as_array().unwrap().iter().map(|step| step["name"].clone()).collect();
        names.push("$end".into());
        let mut edges = Vec::new();
        for pair in names.windows(2) {
            let from = self.known.iter().find(|known| pair[0] == known.name).cloned();
            if let Some(from) = from.filter(|_| !self.choices.one_in(3)) {
                let when = self.test_of(&from);
                let when = if self.choices.one_in(2) { when.negated() } else { when };
                edges.push(json!({"from": pair[0], "to": self.choices.pick(&names), "when": when.to_string()}));
                self.tested.push(when);
            }
            edges.push(json!({"from": pair[0], "to": pair[1]}));
        }
        (plan["entry"], plan["edges"]) = (names[0].clone(), edges.into());
        plan["max_transitions"] = (names.len() + self.choices.below(3)).into();
        // These may read steps that come later in the file, and the conditions of the edges.
        let step = self.choices.pick(&names[..names.len() - 1]);
        self.propose(Place::Assert(step.as_str().unwrap().into()), &Enclosing::default(), 3);
    }

    fn steps(&mut self, count: usize, enclosing: &Enclosing) -> Vec<Json> {
        let mut steps = Vec::new();
        for _ in 0..count {
            let stores_a_test = enclosing.depth == 0 && self.choices.one_in(8);
            steps.extend(if stores_a_test { self.stored_test() } else { self.step(enclosing, true) });
        }
        steps
    }

    /// Generates a fan-out that continues after a failed item, and a step that stores a test of its value.
    fn stored_test(&mut self) -> Vec<Json> {
        let [block, stored, call] = [(); 3].map(|()| self.name());
        let mut call = json!({"name": call, "agent": "explore", "prompt": "Go on."});
        let (value, shape) = match self.choices.below(4) {
            0 => (format!("join({block}, ',')"), Shape::Text),
            1 => (format!("join({block}, ',') contains 'YES'"), Shape::Truth),
            kind => {
                call["schema"] = verdict();
                (
                    if kind == 2 { format!("any({block}[*].pass)") } else { format!("len({block}[?pass]) == 0") },
                    Shape::Truth,
                )
            }
        };
        let steps = vec![
            json!({"name": block, "each": 2, "min_success": 1, "run": [call]}),
            json!({"name": stored, "value": value}),
        ];
        self.known.push(Known { name: stored, shape, is_watchable: true });
        steps
    }

    fn nested_steps(&mut self, enclosing: &Enclosing) -> Vec<Json> {
        let count = 1 + self.choices.below(3);
        self.steps(count, enclosing)
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("s{}", self.count)
    }

    /// Generates one step, or two if a pick follows it.
    fn step(&mut self, outer: &Enclosing, may_pick: bool) -> Vec<Json> {
        let (name, edits) = (self.name(), self.edits);
        let guard = self.choices.one_in(3).then(|| self.condition(outer));
        self.propose(Place::Assert(name.clone()), outer, 2);
        let inner = &Enclosing { depth: outer.depth + 1, ..outer.clone() };
        let (mut step, shape) = match self.choices.below(if outer.depth < 2 && self.count < 12 { 26 } else { 15 }) {
            0..=3 => self.command(&name),
            4 => (json!({"value": {"pass": self.condition(outer)}}), Shape::Pass),
            5 | 6 if outer.in_loop.is_some() => return vec![json!({"name": name, "break": self.condition(outer)})],
            5..=7 if !outer.in_finally => {
                let status = self.choices.pick(&["done", "done", "failed", "blocked"]);
                let guard = guard.unwrap_or_else(|| self.condition(outer));
                return vec![json!({"name": name, "stop": "enough", "status": status, "if": guard})];
            }
            8 if !outer.in_finally => (self.ask(), Shape::Answer),
            9 if self.choices.one_in(2) => self.write(&name),
            9 if self.choices.one_in(2) => (json!({"wait": 5}), Shape::Other),
            10 | 11 if !self.known.is_empty() && self.choices.one_in(2) => {
                let known = self.recent(|_| true).unwrap();
                let comparison = self.choices.pick(&["== 0", "== 0", "> 0"]);
                (json!({"value": {"pass": format!("len(errors({})) {comparison}", known.name)}}), Shape::Pass)
            }
            24 => (self.until_quiet(), Shape::List),
            25 => (self.copies(), Shape::Other),
            15 | 16 => (self.parallel(inner), Shape::Other),
            17 | 18 => (self.loop_block(&name, inner), Shape::Other),
            19 => (self.conditional(inner), Shape::Other),
            20 | 21 => (self.each(inner, may_pick && !outer.in_finally), Shape::List),
            22 if self.may_use && !outer.in_finally => self.use_plan(),
            22 | 23 => (json!({"run": self.nested_steps(inner)}), Shape::Other),
            _ => self.call(),
        };
        step["name"] = name.clone().into();
        if let Some(guard) = guard {
            step["if"] = guard.into();
        }
        if self.choices.one_in(4) {
            step["optional"] = true.into();
        }
        if self.edits > edits {
            self.subject.editing_blocks.insert(name.clone());
        }
        self.known.push(Known { name: name.clone(), shape, is_watchable: shape != Shape::Other });
        let pick = (step["merge"] == "pick").then(|| json!({"name": self.name(), "pick": {"from": name}}));
        [step].into_iter().chain(pick).collect()
    }

    fn call(&mut self) -> (Json, Shape) {
        let mut step = json!({"agent": "explore", "prompt": "Go on.", "retries": self.choices.pick(&[0, 0, 0, 1])});
        if self.choices.one_in(3) {
            self.edits += 1;
            step["agent"] = "builder".into();
            step["isolation"] = self.choices.pick(&["none", "none", "worktree"]).into();
        }
        let shape =
            self.choices.pick(&[Shape::Pass, Shape::Text, Shape::Kind, Shape::Score, Shape::Votes, Shape::List]);
        step["schema"] = match shape {
            Shape::Text => return (step, shape),
            Shape::Kind => record("kind", json!({"type": "string", "enum": ["a", "b", "c"]})),
            Shape::Score => record("score", json!({"type": "integer", "minimum": 1, "maximum": 3})),
            Shape::List => json!({"type": "array", "items": verdict()}),
            _ => verdict(),
        };
        if shape == Shape::Votes {
            (step["votes"], step["accept"]) = (3.into(), "pass".into());
        }
        (step, shape)
    }

    fn command(&mut self, name: &str) -> (Json, Shape) {
        let mut step = match self.choices.below(4) {
            0 => json!({"command": "check", "writes": false}),
            1 => {
                self.add_writer(name);
                json!({"command": "format"})
            }
            _ => json!({"tests": true}),
        };
        if let Some(required) = self.choices.pick(&[None, None, Some(true), Some(false)]) {
            step["required"] = required.into();
        }
        step["retries"] = self.choices.pick(&[0, 0, 0, 1]).into();
        (step, Shape::Pass)
    }

    fn add_writer(&mut self, name: &str) {
        self.edits += 1;
        self.subject.writers.insert(name.into());
    }

    fn write(&mut self, name: &str) -> (Json, Shape) {
        let path = self.choices.pick(&["notes.txt", "{{RUN_DIR}}/notes.txt"]);
        if path == "notes.txt" {
            self.add_writer(name);
        }
        (json!({"write": path, "text": "A note."}), Shape::Other)
    }

    fn ask(&mut self) -> Json {
        let actions = json!(["a", "b", {"label": "c", "stop": self.choices.one_in(2)}]);
        let mut ask = json!({"prompt": "Go on?", "actions": actions});
        if self.choices.one_in(2) {
            ask["timeout_secs"] = 60.into();
        }
        json!({"ask": ask})
    }

    fn use_plan(&mut self) -> (Json, Shape) {
        self.may_use = false;
        if self.choices.one_in(4) {
            self.edits += 1;
            self.subject.plans[1] = self.plan_with_jumps();
            return (json!({"use": "other.json"}), Shape::Other);
        }
        let outer = (std::mem::take(&mut self.known), std::mem::take(&mut self.tested));
        let mut plan = self.plan(1);
        let result = self.known.iter().find(|known| plan["steps"][0]["name"] == known.name).cloned();
        plan["output"] = json!({"pass": result.map_or("args.flag".into(), |known| self.test_of(&known).to_string())});
        self.subject.plans[1] = plan;
        (self.known, self.tested) = outer;
        (json!({"use": "other.json", "args": {"flag": "{{args.flag}}"}}), Shape::Pass)
    }

    /// Only the `phases` dialect has answers that jump.
    fn plan_with_jumps(&mut self) -> Json {
        let mut target = || self.choices.pick(&["Last", "Edit", "Ask"]);
        let actions = json!([{"label": "on"}, {"label": "jump", "next": target()}]);
        let question = json!({"prompt": "Go on?", "actions": actions, "timeout_secs": 9, "on_timeout": target()});
        let call = |title, agent| json!({"title": title, "agents": [{"prompt": "Go on.", "agent": agent}]});
        let phases =
            [json!({"title": "Ask", "human_input": question}), call("Edit", "builder"), call("Last", "explore")];
        json!({"name": "plan1", "phases": phases})
    }

    fn parallel(&mut self, enclosing: &Enclosing) -> Json {
        let enclosing = &Enclosing { in_loop: None, ..enclosing.clone() };
        let (mut members, mut made, mut tested) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..2 + usize::from(self.choices.one_in(4)) {
            let before = (self.known.len(), self.tested.len());
            members.extend(self.step(enclosing, false));
            made.extend(self.known.drain(before.0..));
            tested.extend(self.tested.drain(before.1..));
        }
        self.known.extend(made);
        self.tested.extend(tested);
        self.with_limits(json!({"parallel": true, "run": members}))
    }

    fn until_quiet(&mut self) -> Json {
        let (schema, optional) = (json!({"type": "array", "items": verdict()}), self.choices.one_in(3));
        let finder = json!({"name": self.name(), "agent": "explore", "prompt": "Go on.", "schema": schema, "optional": optional});
        json!({"until_quiet": {"key": "pass", "rounds": 1, "max_rounds": 2}, "run": [finder]})
    }

    /// Generates a parallel whose step runs as copies, by `count` or by `match`.
    fn copies(&mut self) -> Json {
        let call =
            |this: &mut Self| json!({"name": this.name(), "agent": "explore", "prompt": "Go on.", "schema": verdict()});
        let mut copied = call(self);
        let source = self.recent(|known| known.shape == Shape::Text);
        self.known.push(Known {
            name: copied["name"].as_str().unwrap().into(),
            shape: Shape::List,
            is_watchable: false,
        });
        let block = match source {
            Some(source) => json!({"parallel": true, "source": source.name, "match": "([YS])", "run": [copied]}),
            None => {
                copied["count"] = 2.into();
                json!({"parallel": true, "run": [copied, call(self)]})
            }
        };
        self.with_limits(block)
    }

    fn with_limits(&mut self, mut block: Json) -> Json {
        for key in ["min_success", "max_parallel"] {
            if self.choices.one_in(4) {
                block[key] = 1.into();
            }
        }
        block
    }

    fn loop_block(&mut self, name: &str, enclosing: &Enclosing) -> Json {
        let enclosing = &Enclosing { in_loop: Some(name.into()), ..enclosing.clone() };
        let (body, max) = (self.nested_steps(enclosing), 1 + self.choices.below(3));
        let (until, then) = (self.condition(enclosing), self.choices.pick(&["fail", "fail", "continue"]));
        json!({"loop": true, "max_iterations": max, "run": body, "exit_when": until, "on_exhausted": then})
    }

    fn conditional(&mut self, enclosing: &Enclosing) -> Json {
        let (condition, body) = (self.condition(enclosing), self.nested_steps(enclosing));
        let mut branches = [Vec::new(), Vec::new()];
        for step in &body {
            for &branch in self.choices.pick(&[&[0][..], &[0], &[1], &[0, 1]]) {
                branches[branch].push(step["name"].clone());
            }
        }
        let [on_match, on_no_match] = branches;
        json!({"conditional": true, "condition": condition, "on_match": on_match, "on_no_match": on_no_match, "run": body})
    }

    fn each(&mut self, enclosing: &Enclosing, may_pick: bool) -> Json {
        let lists: Vec<_> = self.known.iter().filter(|known| known.shape == Shape::List).cloned().collect();
        let mut block = match self.choices.below(4) {
            0 | 1 if !lists.is_empty() => json!({"each": self.choices.pick(&lists).name}),
            0 => {
                let tasks = json!([{"id": "a", "after": ["b"], "pass": true}, {"id": "b", "after": [], "pass": false}]);
                json!({"each": tasks, "id": "item.id", "after": "item.after"})
            }
            _ => json!({"each": self.choices.pick(&[1, 2, 2])}),
        };
        let has_item = !block["each"].is_number();
        let enclosing = &Enclosing { in_loop: None, has_item, ..enclosing.clone() };
        let (before, count) = ((self.known.len(), self.tested.len()), self.choices.below(3));
        let mut body = self.steps(count, enclosing);
        let name = self.name();
        self.propose(Place::Assert(name.clone()), enclosing, 2);
        let (mut last, shape) = self.command(&name);
        last["name"] = name.clone().into();
        body.push(last);
        self.known.push(Known { name, shape, is_watchable: true });
        block["run"] = body.into();
        if self.choices.one_in(2) {
            self.edits += 1;
            block["isolation"] = "worktree".into();
            block["merge"] = match self.choices.below(4) {
                0 if may_pick && block.get("after").is_none() => "pick".into(),
                1 => true.into(),
                _ => self.condition(enclosing).into(),
            };
        }
        if self.choices.one_in(6) && block["merge"] != "pick" {
            block["retries"] = 1.into();
        }
        self.known.truncate(before.0);
        self.tested.truncate(before.1);
        self.with_limits(block)
    }

    fn test_of(&mut self, known: &Known) -> Claim {
        let (word, bound) = (self.choices.pick(&["a", "b", "c"]), self.choices.below(4) as u64);
        let test = match known.shape {
            _ if self.choices.one_in(7) => Test::Has,
            Shape::Text => Test::SaysYes,
            Shape::Pass => Test::Field("pass"),
            Shape::Kind => Test::FieldIs("kind", word),
            Shape::Score => Test::FieldAbove("score", bound),
            Shape::Votes => Test::Field("accepted"),
            Shape::Answer => self.choices.pick(&[Test::FieldIs("action", word), Test::Field("timed_out")]),
            Shape::List => self.choices.pick(&[
                Test::AllPass,
                Test::AllPass,
                Test::AnyPasses,
                Test::LongerThan(bound % 2),
                Test::FirstPasses,
            ]),
            Shape::Truth => Test::IsTrue,
            Shape::Other => Test::Has,
        };
        Claim::of_step(&known.name, test)
    }

    /// Prefers the steps that have run last.
    fn recent(&mut self, accepts: impl Fn(&Known) -> bool) -> Option<Known> {
        let fitting: Vec<_> = self.known.iter().rev().filter(|known| accepts(known)).cloned().collect();
        let reach = fitting.len().min(self.choices.pick(&[1, 2, 3, 8]));
        (reach > 0).then(|| self.choices.pick(&fitting[..reach]))
    }

    fn literal(&mut self, enclosing: &Enclosing) -> Claim {
        let known = self.recent(|known| known.shape != Shape::Other).or_else(|| self.recent(|_| true));
        let claim = match (self.choices.below(16), &enclosing.in_loop, known) {
            (0, Some(block), _) => Claim::Test("iteration".into(), format!("{block}%pass"), Test::Above(1)),
            (1, ..) => {
                self.subject.reads_test_command = true;
                Claim::NoTestCommand
            }
            (2, ..) | (.., None) => Claim::of_step("args", Test::Field("flag")),
            (3..=6, ..) if enclosing.in_finally => {
                Claim::Test("run".into(), "%run".into(), Test::FieldIs("status", "done"))
            }
            (.., Some(known)) => self.test_of(&known),
        };
        if self.choices.one_in(2) { claim.negated() } else { claim }
    }

    fn condition(&mut self, enclosing: &Enclosing) -> String {
        if enclosing.has_item && self.choices.one_in(4) {
            return "item.pass".into();
        }
        let first = self.literal(enclosing);
        let claim = match self.choices.below(6) {
            4 => Claim::And(first.into(), self.literal(enclosing).into()),
            5 => Claim::Or(first.into(), self.literal(enclosing).into()),
            _ => first,
        };
        let text = claim.to_string();
        // A later statement may be outside the loop.
        self.tested.extend((!text.contains("iteration")).then_some(claim));
        text
    }

    fn propose(&mut self, place: Place, enclosing: &Enclosing, count: usize) {
        for _ in 0..count {
            let first = self.operand(&place, enclosing);
            let is_stored =
                |name: &str| self.known.iter().any(|known| known.name == name && known.shape == Shape::Truth);
            let claim = match self.choices.below(4) {
                // This holds unless the test is undecided.
                0 | 1 if matches!(&first, Claim::Test(name, ..) if is_stored(name)) => {
                    Claim::Or(first.clone().into(), first.negated().into())
                }
                0 => first,
                1 => Claim::And(first.into(), self.operand(&place, enclosing).into()),
                _ => Claim::Or(self.operand(&place, enclosing).into(), first.into()),
            };
            self.subject.statements.push(Statement { place: place.clone(), claim });
        }
    }

    /// `fresh` is never negated, so that a statement which holds with it false also holds with it true.
    fn operand(&mut self, place: &Place, enclosing: &Enclosing) -> Claim {
        let claim = match (self.choices.below(12), self.recent(|known| known.is_watchable)) {
            (0..=3, Some(known)) => return Claim::Fresh(known.name),
            (4..=7, _) if !self.tested.is_empty() => {
                let tested = self.tested.clone();
                self.choices.pick(&tested[tested.len().saturating_sub(3)..])
            }
            (8, _) if *place == Place::Ensures(0) => Claim::Test("output".into(), "%output".into(), Test::Is("enough")),
            _ => self.literal(enclosing),
        };
        if self.choices.one_in(2) { claim.negated() } else { claim }
    }
}
