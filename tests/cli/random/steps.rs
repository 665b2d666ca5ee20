//! Random plans in the `steps` dialect.

use serde_json::{Value as Json, json};

use super::choices::{Choices, schema};

/// The name of the command in a `finally`, which always passes.
pub const CLEAN_UP: &str = "tidy";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    Record,
    Command,
    Votes,
    /// The value of an `each`.
    List,
    Other,
}

struct PlanGenerator<'a> {
    choices: &'a mut Choices,
    /// The steps generated so far whose names can be read on at least one route.
    known: Vec<(String, Shape)>,
    count: usize,
    may_use: bool,
    /// Whether the plan uses only read-only calls, which the optimizer can reorder.
    read_only: bool,
}

/// Describes the blocks that enclose a step.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    depth: usize,
    repeats: bool,
    breakable: bool,
    item: bool,
    worktree: bool,
}

pub fn plan(choices: &mut Choices, may_use: bool) -> Json {
    let read_only = choices.one_in(3);
    let mut generator = PlanGenerator { choices, known: Vec::new(), count: 0, may_use, read_only };
    let is_graph = generator.choices.one_in(4);
    let count = 1 + generator.choices.below(5);
    let steps = generator.steps(count, Enclosing { repeats: is_graph, ..Enclosing::default() });
    let mut plan = json!({"name": "random", "steps": steps});
    if is_graph {
        generator.add_graph(&mut plan);
    } else if generator.choices.one_in(4) {
        let [one, two] = [(); 2].map(|()| generator.selector(Enclosing::default()));
        plan["output"] = if generator.choices.one_in(2) { json!({"first": one, "second": two}) } else { one.into() };
    }
    if generator.choices.one_in(4) {
        generator.add_finally(&mut plan);
    }
    plan
}

impl PlanGenerator<'_> {
    fn add_graph(&mut self, plan: &mut Json) {
        let mut names: Vec<_> = plan["steps"].as_array().unwrap().iter().map(|step| step["name"].clone()).collect();
        names.push("$end".into());
        let mut edges = Vec::new();
        for pair in names.windows(2) {
            if self.choices.one_in(2) {
                edges.push(json!({"from": pair[0], "to": self.choices.pick(&names), "when": {"matches": "(?m)^YES$"}}));
            }
            edges.push(json!({"from": pair[0], "to": pair[1]}));
        }
        (plan["entry"], plan["edges"]) = (names[0].clone(), edges.into());
        plan["max_transitions"] = (names.len() + self.choices.below(5)).into();
    }

    /// Adds a `finally` that cannot fail, so that it does not matter to the result how often a run is stopped.
    fn add_finally(&mut self, plan: &mut Json) {
        let text = self.prompt(Enclosing::default());
        let command = json!(["tidy", "{{run.status}} {{run.error}}", text]);
        plan["finally"] = json!([{"name": CLEAN_UP, "command": command, "writes": false}]);
    }

    fn steps(&mut self, count: usize, enclosing: Enclosing) -> Vec<Json> {
        (0..count).flat_map(|_| self.step(enclosing)).collect()
    }

    fn nested_steps(&mut self, enclosing: Enclosing) -> Vec<Json> {
        let count = 1 + self.choices.below(3);
        self.steps(count, Enclosing { depth: enclosing.depth + 1, ..enclosing })
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("s{}", self.count)
    }

    /// Generates one step, or two if a pick must follow it.
    fn step(&mut self, enclosing: Enclosing) -> Vec<Json> {
        let name = self.name();
        let guard = self.choices.one_in(7).then(|| self.expression(enclosing));
        let (mut step, shape) = match self.choices.below(if enclosing.depth < 2 { 19 } else { 11 }) {
            5 if !self.read_only && self.choices.one_in(2) => {
                let path = self.choices.pick(&["report.md", "{{RUN_DIR}}/notes.md"]);
                (json!({"write": path, "text": self.prompt(enclosing)}), Shape::Other)
            }
            4 if self.choices.one_in(3) => return vec![json!({"name": name, "wait": "1m"})],
            6 if !self.read_only => self.command(enclosing),
            7 => (json!({"value": {"one": self.selector(enclosing), "two": self.expression(enclosing)}}), Shape::Other),
            8 if enclosing.breakable => return vec![json!({"name": name, "break": self.expression(enclosing)})],
            8 if self.choices.one_in(3) => {
                return vec![json!({"name": name, "stop": "enough", "if": self.expression(enclosing)})];
            }
            9 if !self.read_only => (self.ask(enclosing), Shape::Other),
            10 if self.may_use => (json!({"use": "other.json", "input": self.prompt(enclosing)}), Shape::Other),
            11 | 12 => (self.parallel(enclosing), Shape::Other),
            13 => (self.loop_step(enclosing), Shape::Other),
            14 => (self.conditional(enclosing), Shape::Other),
            15 | 16 => (self.each(enclosing), Shape::List),
            18 => (json!({"run": self.nested_steps(enclosing)}), Shape::Other),
            17 => (self.rounds_or_matches(&name, enclosing), Shape::Other),
            _ => self.call(enclosing),
        };
        step["name"] = name.clone().into();
        if let Some(guard) = guard {
            step["if"] = guard.into();
        }
        if self.choices.one_in(5) {
            step["optional"] = true.into();
        }
        self.known.push((name.clone(), shape));
        let pick = (step["merge"] == "pick").then(|| json!({"name": self.name(), "pick": {"from": name}}));
        [step].into_iter().chain(pick).collect()
    }

    fn call(&mut self, enclosing: Enclosing) -> (Json, Shape) {
        let agent = if self.read_only { "explore" } else { self.choices.pick(&["explore", "builder", "some:role"]) };
        let mut step = json!({"role": agent, "prompt": self.prompt(enclosing), "retries": self.choices.below(3)});
        if step["retries"] == 2 {
            (step["backoff"], step["idle_timeout"]) = (5.into(), "10m".into());
        }
        match self.choices.below(12) {
            1 | 2 => step["session"] = "continue".into(),
            3 if agent == "builder" => step["isolation"] = "worktree".into(),
            4 if agent == "builder" => step["todo"] = json!(["one", "two"]),
            5 if !enclosing.repeats && enclosing.depth == 0 && !self.read_only => step["save"] = "note".into(),
            6 => {
                if let Some(owner) = self.named(Shape::Text) {
                    step["session"] = json!({"of": owner});
                }
            }
            7..=9 => step["schema"] = schema(),
            10 | 11 => {
                (step["schema"], step["votes"], step["accept"]) =
                    (schema(), (2 + self.choices.below(4)).into(), "pass".into())
            }
            _ => {}
        }
        let shapes = [("votes", Shape::Votes), ("schema", Shape::Record)];
        let shape = shapes.into_iter().find(|(key, _)| step.get(key).is_some()).map_or(Shape::Text, |(_, shape)| shape);
        (step, shape)
    }

    fn command(&mut self, enclosing: Enclosing) -> (Json, Shape) {
        let required = self.choices.pick(&[None, None, Some(true), Some(false)]);
        let (retries, backoff) = self.choices.pick(&[(0, None), (0, None), (1, None), (2, Some(5))]);
        let mut command = vec!["check".into(), self.prompt(enclosing)];
        if self.choices.one_in(3) {
            let lines = self.named(Shape::Command).map_or_else(|| "args.files".into(), |name| name + ".lines");
            command.extend(["{{PLAN_DIR}}".into(), "--".into(), format!("{{{{...{lines}}}}}")]);
        }
        (json!({"command": command, "required": required, "retries": retries, "backoff": backoff}), Shape::Command)
    }

    fn ask(&mut self, enclosing: Enclosing) -> Json {
        // Several actions may continue only if the answer is read, which most of these plans do not do.
        let actions = json!(["go", {"label": "halt", "stop": !self.choices.one_in(4)}]);
        json!({"ask": {"prompt": self.prompt(enclosing), "actions": actions, "timeout_secs": 60}})
    }

    fn parallel(&mut self, enclosing: Enclosing) -> Json {
        let enclosing = Enclosing { depth: enclosing.depth + 1, breakable: false, ..enclosing };
        let (mut members, mut made) = (Vec::new(), Vec::new());
        for _ in 0..2 + self.choices.below(2) {
            let before = self.known.len();
            let mut member = self.step(enclosing).swap_remove(0);
            made.extend(self.known.drain(before..));
            if member.get("prompt").is_some() && self.choices.one_in(3) {
                member["count"] = 2.into();
                made.last_mut().unwrap().1 = Shape::Other;
            }
            members.push(member);
        }
        self.known.extend(made);
        self.with_limits(json!({"parallel": true, "run": members}))
    }

    fn with_limits(&mut self, mut block: Json) -> Json {
        for key in ["min_success", "max_parallel"] {
            if self.choices.one_in(3) {
                block[key] = (1 + self.choices.below(2)).into();
            }
        }
        block
    }

    fn loop_step(&mut self, enclosing: Enclosing) -> Json {
        let enclosing = Enclosing { repeats: true, breakable: true, ..enclosing };
        let body = self.nested_steps(enclosing);
        let (until, then) = (self.condition(enclosing), self.on_exhausted());
        json!({"loop": true, "max_iterations": 1 + self.choices.below(3), "run": body, "exit_when": until, "on_exhausted": then})
    }

    fn on_exhausted(&mut self) -> Option<&'static str> {
        self.choices.pick(&[Some("continue"), Some("continue"), Some("fail"), None])
    }

    fn conditional(&mut self, enclosing: Enclosing) -> Json {
        let (condition, body) = (self.condition(enclosing), self.nested_steps(enclosing));
        let mut branch =
            || body.iter().filter(|_| !self.choices.one_in(3)).map(|step| step["name"].clone()).collect::<Vec<_>>();
        json!({"conditional": true, "condition": condition, "on_match": branch(), "on_no_match": branch(), "run": body})
    }

    fn each(&mut self, enclosing: Enclosing) -> Json {
        let rows = self.named(Shape::Record).map(|name| format!("{name}.rows"));
        let list = rows.unwrap_or_else(|| self.choices.pick(&["args.files", "2", "args.none"]).into());
        let worktree = !self.read_only && self.choices.one_in(2);
        let (before, enclosing) = (self.known.len(), Enclosing { item: true, breakable: false, worktree, ..enclosing });
        let mut block = json!({"each": list, "run": self.nested_steps(enclosing)});
        if worktree {
            block["isolation"] = "worktree".into();
            block["merge"] = if self.choices.one_in(3) { "pick".into() } else { self.expression(enclosing).into() };
            if self.choices.one_in(3) {
                block["setup"] = "prepare".into();
            }
        }
        self.known.truncate(before);
        self.add_item_options(&mut block);
        let mut block = self.with_limits(block);
        // The effect of `fail_fast` depends on the order of completion, unless the items run one at a time.
        if self.choices.one_in(4) {
            (block["fail_fast"], block["max_parallel"]) = (true.into(), 1.into());
        }
        block
    }

    fn add_item_options(&mut self, block: &mut Json) {
        if self.choices.one_in(3) {
            block["retries"] = (1 + self.choices.below(2)).into();
        }
        if self.choices.one_in(3) {
            block["label"] = "item {{item_index}}".into();
        }
        if self.choices.one_in(3) {
            let alias = format!("each{}", self.name());
            if let Some(Json::String(prompt)) = block["run"][0].get_mut("prompt") {
                prompt.push_str(&format!(" {{{{{alias}}}}}"));
            }
            block["as"] = alias.into();
        }
        if block["merge"] != "pick" && self.choices.one_in(3) {
            let earlier = |id: usize| (0..id).filter(|_| self.choices.one_in(2)).collect::<Vec<_>>();
            let mut tasks: Vec<_> = (0..3).map(earlier).enumerate().collect();
            tasks.rotate_left(self.choices.below(3));
            block["each"] = tasks.into_iter().map(|(id, after)| json!({"id": id, "after": after})).collect();
            (block["id"], block["after"]) = ("item.id".into(), "item.after".into());
            if let Some(Json::String(prompt)) = block["run"][0].get_mut("prompt") {
                prompt.push_str(" {{deps}}");
            }
        }
    }

    fn rounds_or_matches(&mut self, name: &str, enclosing: Enclosing) -> Json {
        let prompt = format!("{} {{{{{name}}}}}", self.prompt(enclosing));
        let mut member = json!({"name": self.name(), "agent": "explore", "prompt": prompt});
        if let Some(source) = self.named(Shape::Text) {
            return self
                .with_limits(json!({"parallel": true, "source": source, "match": "<i>(.*?)</i>", "run": [member]}));
        }
        member["schema"] = schema()["properties"]["rows"].clone();
        let rounds = json!({"key": "id", "rounds": 1 + self.choices.below(2), "max_rounds": 3});
        json!({"until_quiet": rounds, "run": [member], "on_exhausted": self.on_exhausted()})
    }

    fn named(&mut self, shape: Shape) -> Option<String> {
        let fitting: Vec<_> =
            self.known.iter().filter(|(_, other)| *other == shape).map(|(name, _)| name.clone()).collect();
        (!fitting.is_empty()).then(|| self.choices.pick(&fitting))
    }

    fn selector(&mut self, enclosing: Enclosing) -> String {
        let offered = [
            (enclosing.item, "item"),
            (enclosing.worktree, "diff"),
            (enclosing.breakable, "iteration"),
            (true, "input"),
        ];
        match self.choices.below(30) {
            // This may name any step, so that the compiler has some plans to reject.
            29 => format!("s{}", 1 + self.choices.below(self.count + 1)),
            8.. if !self.known.is_empty() => match self.choices.pick(&self.known) {
                (name, Shape::Record) => name + self.choices.pick(&["", ".pass", ".rows[*].id", ".rows[?id > 0]"]),
                (name, Shape::Command) => name + self.choices.pick(&["", ".output", ".lines"]),
                (name, Shape::Votes) => name + self.choices.pick(&[".accepted", ".accepted", ".votes", ""]),
                (name, _) => name,
            },
            _ => self.choices.pick(&offered.iter().filter(|(offered, _)| *offered).collect::<Vec<_>>()).1.into(),
        }
    }

    fn prompt(&mut self, enclosing: Enclosing) -> String {
        let reads = (0..self.choices.below(3)).map(|_| match self.choices.below(12) {
            7 => {
                let (test, value) = (self.expression(enclosing), self.selector(enclosing));
                format!("{{% if {test} %}} {{{{ {value} ?? 'nothing' }}}}{{% elif input %}} other{{% else %}} no{{% endif %}}")
            }
            8 => self.named(Shape::Record).map_or_else(String::new, |name| {
                let list = format!("unique({name}.rows + {name}.rows)");
                format!("{{% for row in {list} %}} {{{{ row.id * loop.index }}}}{{% endfor %}}")
            }),
            5 | 6 => format!(" {{{{ {} }}}}", self.computation()),
            9 if !self.known.is_empty() => format!(" {{{{ errors({}) }}}}", self.choices.pick(&self.known).0),
            10 => " {{DATE}}".into(),
            11 => format!(" {{{{s{}?}}}}", 1 + self.choices.below(self.count + 1)),
            _ => format!(" {{{{{}}}}}", self.selector(enclosing)),
        });
        format!("Say YES or not.{}", reads.collect::<String>())
    }

    fn computation(&mut self) -> String {
        let text = self.named(Shape::Text).unwrap_or_else(|| "input".into());
        let number =
            self.named(Shape::Record).map_or_else(|| "len(input)".into(), |name| format!("sum({name}.rows[*].id)"));
        self.choices.pick(&[
            format!("join(chunk(split(trim({text}), ' '), 2), ', ')"),
            format!("lower(tail({text}, 1)) + split(input, ' ')[-1]"),
            format!("round(({number} - 1) / 2) % 3"),
        ])
    }

    fn expression(&mut self, enclosing: Enclosing) -> String {
        if let Some(list) = self.named(Shape::List).filter(|_| self.choices.one_in(2)) {
            return self.choices.pick(&[
                format!("all({list}[*])"),
                format!("!any({list}[*])"),
                format!("(len({list}[*]) > 2) ?? true"),
                format!("len(errors({list})) == 0"),
            ]);
        }
        let tests = [
            (Shape::Record, ".pass"),
            (Shape::Command, ".pass"),
            (Shape::Votes, ".accepted"),
            (Shape::Text, " contains 'YES'"),
        ];
        let (shape, test) = self.choices.pick(&tests);
        let test = self.named(shape).map_or_else(|| format!("has({})", self.selector(enclosing)), |name| name + test);
        match self.choices.below(6) {
            4 => format!("!({test})"),
            5 => format!("{test} {} has({})", self.choices.pick(&["&&", "||"]), self.selector(enclosing)),
            _ => test,
        }
    }

    fn condition(&mut self, enclosing: Enclosing) -> Json {
        match (self.choices.below(3), self.named(Shape::Text)) {
            (0, Some(name)) => json!({"output": name, "matches": "(?m)^YES$"}),
            (1, _) => json!({"contains": "YES"}),
            _ => self.expression(enclosing).into(),
        }
    }
}
