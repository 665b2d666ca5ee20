//! Builds small programs by hand and drives a machine through them.

use std::sync::Arc;

use planc_vm::{
    Address, Agent, CallSettings, CallSite, Effect, End, Event, Expr, ExprId, Fork, Function, Instruction, Lane,
    Limits, Machine, Origin, Outcome, Pc, Program, Reply, Request, Slot, Spread, Step, Tools, TurnSite, Usage, Value,
};

pub const RESULT: Slot = Slot(3);
pub const ITEM: Slot = Slot(4);
pub const NUMBER: Slot = Slot(5);
pub const SCRATCH: Slot = Slot(6);

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn enter(name: &str) -> Instruction {
    Instruction::Enter { name: name.into() }
}

pub fn reply(text: &str) -> Outcome {
    Outcome::Reply(Reply { text: text.into(), ..Reply::default() })
}

pub fn outcome_event(address: &str, outcome: Outcome, usage: Usage) -> Event {
    Event::Outcome { address: address.parse().unwrap(), outcome, usage }
}

/// Holds the tables of a program while a test adds expressions to them.
pub struct Builder(pub Program);

impl Builder {
    pub fn new() -> Self {
        let slots = ["input", "args", "tree", "result", "item", "number", "scratch"].map(Into::into).into();
        Self(Program { slots, steps: vec![Step::default()], ..Program::default() })
    }

    pub fn expr(&mut self, expr: Expr) -> ExprId {
        self.0.exprs.push(expr);
        ExprId(self.0.exprs.len() as u32 - 1)
    }

    pub fn constant(&mut self, value: impl Into<Value>) -> ExprId {
        self.expr(Expr::Constant(value.into()))
    }

    pub fn apply(&mut self, function: Function, operands: &[ExprId]) -> ExprId {
        self.expr(Expr::Apply(function, operands.into()))
    }

    /// Returns a call that stores its reply in [`RESULT`].
    pub fn call_site(&mut self, tools: Tools) -> CallSite {
        let agent = Arc::new(Agent::new("agent", tools));
        let settings = CallSettings { takes_turns: !tools.read_only(), ..CallSettings::new(agent) };
        let prompt = self.constant("prompt");
        CallSite {
            settings: Arc::new(settings),
            label: prompt,
            model: None,
            prompt,
            turn: TurnSite::Prompt,
            cache: None,
            todo: None,
            session: None,
            into: RESULT,
            reply_text: None,
            on_invalid: None,
            on_failure: None,
        }
    }

    pub fn call(&mut self, tools: Tools) -> Instruction {
        Instruction::Call(self.call_site(tools).into())
    }

    pub fn return_result(&mut self) -> Instruction {
        Instruction::Return { value: self.expr(Expr::Load(RESULT)) }
    }

    /// Returns a fork with a child for each item, which stores its value in [`RESULT`].
    pub fn each(&mut self, items: impl Into<Value>, entry: u32) -> Fork {
        let spread = Spread::Items { list: self.constant(items), item: ITEM, number: NUMBER };
        Fork {
            lanes: vec![Lane { entry: Pc(entry), spread, starts: 0, flags: Vec::new() }],
            width: None,
            min_successes: None,
            success_flag: None,
            ballot: None,
            failure_outranks_done: true,
            so_far: None,
            items: Default::default(),
            into: RESULT,
            on_failure: None,
        }
    }

    pub fn program(&self, code: Vec<Instruction>) -> Program {
        Program { origins: vec![Origin::default(); code.len()], code, ..self.0.clone() }
    }
}

/// Returns a program whose block `f` calls the step `a` for each of `count` items.
pub fn fan_out(count: u64, tools: Tools, configure: impl FnOnce(&mut Fork)) -> Program {
    let mut builder = Builder::new();
    let mut fork = builder.each(count, 3);
    configure(&mut fork);
    let (call, end) = (builder.call(tools), builder.return_result());
    builder.program(vec![enter("f"), Instruction::Fork(fork.into()), end.clone(), enter("a"), call, end])
}

/// A machine, with the requests that its last event started and the end that it reported.
pub struct Driver {
    pub machine: Machine,
    pub started: Vec<Arc<Request>>,
    pub end: Option<End>,
}

impl Driver {
    pub fn start(program: Program) -> Self {
        Self::start_with(program, Limits::default())
    }

    pub fn start_with(program: Program, limits: Limits) -> Self {
        let mut driver = Self { machine: Machine::new(program.verify().unwrap()), started: Vec::new(), end: None };
        driver.send(Event::Start { input: "".into(), args: Value::Null, limits });
        driver
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.started.clear();
        self.end = None;
        for effect in self.machine.step(event).unwrap() {
            match effect {
                Effect::Request(request) => self.started.push(request),
                Effect::End(end) => self.end = Some(end),
                Effect::Notice(_) => {}
            }
        }
        self
    }

    pub fn complete(&mut self, address: &str, outcome: Outcome) -> &mut Self {
        self.send(outcome_event(address, outcome, Usage::default()))
    }

    pub fn reply(&mut self, address: &str, text: &str) -> &mut Self {
        self.complete(address, reply(text))
    }

    pub fn fail(&mut self, address: &str, message: &str) -> &mut Self {
        self.complete(address, Outcome::Failed(message.into()))
    }

    pub fn resume(&mut self) -> &mut Self {
        self.send(Event::Resume { limits: Limits::default() })
    }

    pub fn addresses(&self) -> Vec<&str> {
        self.started.iter().map(|request| &request.address).map(Address::as_str).collect()
    }

    #[track_caller]
    pub fn ended(&self) -> &End {
        self.end.as_ref().expect("the run has ended")
    }

    #[track_caller]
    pub fn error(&self) -> &str {
        &self.ended().cause.as_ref().expect("the run has a cause").message
    }
}
