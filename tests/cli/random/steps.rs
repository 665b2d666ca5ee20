//! Random plans in the `steps` dialect.

use serde_json::{Value as Json, json};

use super::{Dice, schema};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    Record,
    Command,
    Votes,
    Other,
}

struct Writer<'a> {
    dice: &'a mut Dice,
    /// The steps written so far whose names can be read, on some route at least.
    known: Vec<(String, Shape)>,
    count: usize,
    may_use: bool,
    /// Whether it keeps to readers, which the optimizer can move.
    calm: bool,
}

/// What the blocks around a step offer.
#[derive(Clone, Copy, Default)]
struct Within {
    depth: usize,
    repeats: bool,
    breakable: bool,
    item: bool,
    worktree: bool,
}

pub fn plan(dice: &mut Dice, may_use: bool) -> Json {
    let calm = dice.one_in(3);
    let mut writer = Writer { dice, known: Vec::new(), count: 0, may_use, calm };
    let is_graph = writer.dice.one_in(4);
    let count = 1 + writer.dice.below(5);
    let steps = writer.steps(count, Within { repeats: is_graph, ..Within::default() });
    let mut plan = json!({"name": "random", "steps": steps});
    if is_graph {
        writer.route(&mut plan);
    } else if writer.dice.one_in(4) {
        plan["output"] = writer.selector(Within::default()).into();
    }
    plan
}

impl Writer<'_> {
    fn route(&mut self, plan: &mut Json) {
        let mut names: Vec<_> = plan["steps"].as_array().unwrap().iter().map(|step| step["name"].clone()).collect();
        names.push("$end".into());
        let mut edges = Vec::new();
        for pair in names.windows(2) {
            if self.dice.one_in(2) {
                edges.push(json!({"from": pair[0], "to": self.dice.pick(&names), "when": {"matches": "(?m)^YES$"}}));
            }
            edges.push(json!({"from": pair[0], "to": pair[1]}));
        }
        (plan["entry"], plan["edges"]) = (names[0].clone(), edges.into());
        plan["max_transitions"] = (names.len() + self.dice.below(5)).into();
    }

    fn steps(&mut self, count: usize, within: Within) -> Vec<Json> {
        (0..count).flat_map(|_| self.step(within)).collect()
    }

    fn inner(&mut self, within: Within) -> Vec<Json> {
        let count = 1 + self.dice.below(3);
        self.steps(count, Within { depth: within.depth + 1, ..within })
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("s{}", self.count)
    }

    /// One step, or two where a pick follows its block.
    fn step(&mut self, within: Within) -> Vec<Json> {
        let name = self.name();
        let guard = self.dice.one_in(7).then(|| self.expression(within));
        let (mut step, shape) = match self.dice.below(if within.depth < 2 { 18 } else { 11 }) {
            6 if !self.calm => self.command(within),
            7 => (json!({"value": {"one": self.selector(within), "two": self.expression(within)}}), Shape::Other),
            8 if within.breakable => return vec![json!({"name": name, "break": self.expression(within)})],
            8 if self.dice.one_in(3) => {
                return vec![json!({"name": name, "stop": "enough", "if": self.expression(within)})];
            }
            9 if !self.calm => (self.ask(within), Shape::Other),
            10 if self.may_use => (json!({"use": "other.json", "input": self.prompt(within)}), Shape::Other),
            11 | 12 => (self.parallel(within), Shape::Other),
            13 => (self.repeat(within), Shape::Other),
            14 => (self.conditional(within), Shape::Other),
            15 | 16 => (self.each(within), Shape::Other),
            17 => (self.rounds_or_matches(&name, within), Shape::Other),
            _ => self.call(within),
        };
        step["name"] = name.clone().into();
        guard.into_iter().for_each(|guard| step["if"] = guard.into());
        if self.dice.one_in(5) {
            step["optional"] = true.into();
        }
        self.known.push((name.clone(), shape));
        let pick = (step["merge"] == "pick").then(|| json!({"name": self.name(), "pick": {"from": name}}));
        [step].into_iter().chain(pick).collect()
    }

    fn call(&mut self, within: Within) -> (Json, Shape) {
        let agent = if self.calm { "explore" } else { self.dice.pick(&["explore", "builder", "some:role"]) };
        let mut step = json!({"agent": agent, "prompt": self.prompt(within), "retries": self.dice.below(3)});
        match self.dice.below(12) {
            1 | 2 => step["session"] = "continue".into(),
            3 if agent == "builder" => step["isolation"] = "worktree".into(),
            4 if agent == "builder" => step["todo"] = json!(["one", "two"]),
            5 if !within.repeats && within.depth == 0 && !self.calm => step["save"] = "note".into(),
            6 => self.named(Shape::Text).into_iter().for_each(|owner| step["session"] = json!({"of": owner})),
            7..=9 => step["schema"] = schema(),
            10 | 11 => {
                (step["schema"], step["votes"], step["accept"]) =
                    (schema(), (2 + self.dice.below(4)).into(), "pass".into())
            }
            _ => {}
        }
        let shapes = [("votes", Shape::Votes), ("schema", Shape::Record)];
        let shape = shapes.into_iter().find(|(key, _)| step.get(key).is_some()).map_or(Shape::Text, |(_, shape)| shape);
        (step, shape)
    }

    fn command(&mut self, within: Within) -> (Json, Shape) {
        (json!({"command": ["check", self.prompt(within)], "required": self.dice.one_in(4)}), Shape::Command)
    }

    fn ask(&mut self, within: Within) -> Json {
        let actions = json!(["go", "more", {"label": "halt", "stop": self.dice.one_in(2)}]);
        json!({"ask": {"prompt": self.prompt(within), "actions": actions, "timeout_secs": 60}})
    }

    fn parallel(&mut self, within: Within) -> Json {
        let within = Within { depth: within.depth + 1, breakable: false, ..within };
        let (mut members, mut made) = (Vec::new(), Vec::new());
        for _ in 0..2 + self.dice.below(2) {
            let before = self.known.len();
            let mut member = self.step(within).swap_remove(0);
            made.extend(self.known.drain(before..));
            if member.get("prompt").is_some() && self.dice.one_in(3) {
                member["count"] = 2.into();
                made.last_mut().unwrap().1 = Shape::Other;
            }
            members.push(member);
        }
        self.known.extend(made);
        self.widths(json!({"parallel": true, "run": members}))
    }

    fn widths(&mut self, mut block: Json) -> Json {
        for key in ["min_success", "max_parallel"] {
            if self.dice.one_in(3) {
                block[key] = (1 + self.dice.below(2)).into();
            }
        }
        block
    }

    fn repeat(&mut self, within: Within) -> Json {
        let within = Within { repeats: true, breakable: true, ..within };
        let body = self.inner(within);
        json!({"loop": true, "max_iterations": 1 + self.dice.below(3), "run": body, "exit_when": self.condition(within)})
    }

    fn conditional(&mut self, within: Within) -> Json {
        let (condition, body) = (self.condition(within), self.inner(within));
        let mut branch =
            || body.iter().filter(|_| !self.dice.one_in(3)).map(|step| step["name"].clone()).collect::<Vec<_>>();
        json!({"conditional": true, "condition": condition, "on_match": branch(), "on_no_match": branch(), "run": body})
    }

    fn each(&mut self, within: Within) -> Json {
        let rows = self.named(Shape::Record).map(|name| format!("{name}.rows"));
        let list = rows.unwrap_or_else(|| self.dice.pick(&["args.files", "2", "args.none"]).into());
        let worktree = !self.calm && self.dice.one_in(2);
        let (before, within) = (self.known.len(), Within { item: true, breakable: false, worktree, ..within });
        let mut block = json!({"each": list, "run": self.inner(within)});
        if worktree {
            block["isolation"] = "worktree".into();
            block["merge"] = if self.dice.one_in(3) { "pick".into() } else { self.expression(within).into() };
            self.dice.one_in(3).then(|| block["setup"] = "prepare".into());
        }
        self.known.truncate(before);
        self.widths(block)
    }

    fn rounds_or_matches(&mut self, name: &str, within: Within) -> Json {
        let prompt = format!("{} {{{{{name}}}}}", self.prompt(within));
        let mut member = json!({"name": self.name(), "agent": "explore", "prompt": prompt});
        if let Some(source) = self.named(Shape::Text) {
            return self.widths(json!({"parallel": true, "source": source, "match": "<i>(.*?)</i>", "run": [member]}));
        }
        member["schema"] = schema()["properties"]["rows"].clone();
        json!({"until_quiet": {"key": "id", "rounds": 1 + self.dice.below(2), "max_rounds": 3}, "run": [member]})
    }

    fn named(&mut self, shape: Shape) -> Option<String> {
        let fitting: Vec<_> =
            self.known.iter().filter(|(_, its)| *its == shape).map(|(name, _)| name.clone()).collect();
        (!fitting.is_empty()).then(|| self.dice.pick(&fitting))
    }

    fn selector(&mut self, within: Within) -> String {
        let offered =
            [(within.item, "item"), (within.worktree, "diff"), (within.breakable, "iteration"), (true, "input")];
        match self.dice.below(30) {
            // Any step at all, so that the compiler has something to refuse.
            29 => format!("s{}", 1 + self.dice.below(self.count + 1)),
            8.. if !self.known.is_empty() => match self.dice.pick(&self.known) {
                (name, Shape::Record) => name + self.dice.pick(&["", ".pass", ".rows[*].id", ".rows[?id > 0]"]),
                (name, Shape::Command) => name + self.dice.pick(&["", ".output", ".lines"]),
                (name, Shape::Votes) => name + self.dice.pick(&[".accepted", ".accepted", ".votes", ""]),
                (name, _) => name,
            },
            _ => self.dice.pick(&offered.iter().filter(|(offered, _)| *offered).collect::<Vec<_>>()).1.into(),
        }
    }

    fn prompt(&mut self, within: Within) -> String {
        let reads = (0..self.dice.below(3)).map(|_| match self.dice.below(12) {
            10 => " {{DATE}}".into(),
            11 => format!(" {{{{s{}?}}}}", 1 + self.dice.below(self.count + 1)),
            _ => format!(" {{{{{}}}}}", self.selector(within)),
        });
        format!("Say YES or not.{}", reads.collect::<String>())
    }

    fn expression(&mut self, within: Within) -> String {
        let tests = [
            (Shape::Record, ".pass"),
            (Shape::Command, ".pass"),
            (Shape::Votes, ".accepted"),
            (Shape::Text, " contains 'YES'"),
        ];
        let (shape, test) = self.dice.pick(&tests);
        let test = self.named(shape).map_or_else(|| format!("has({})", self.selector(within)), |name| name + test);
        match self.dice.below(6) {
            4 => format!("!({test})"),
            5 => format!("{test} {} has({})", self.dice.pick(&["&&", "||"]), self.selector(within)),
            _ => test,
        }
    }

    fn condition(&mut self, within: Within) -> Json {
        match (self.dice.below(3), self.named(Shape::Text)) {
            (0, Some(name)) => json!({"output": name, "matches": "(?m)^YES$"}),
            (1, _) => json!({"contains": "YES"}),
            _ => self.expression(within).into(),
        }
    }
}
