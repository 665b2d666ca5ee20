//! Infers the types of steps, names and expressions on demand.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::OnceLock;

use planc_vm::{CommandField, QuestionKind, StopStatus, Value};

use planc_grammar::Kinds;

use super::builtins::{of_function, of_operator};
use super::lookup::Lookup;
use super::model::{Bounds, EnumValues, SchemaNode, Type};
use super::select::PathCursor;
use crate::analysis::flow::always_becomes_latest;
use crate::analysis::plan::PlanAnalysis;
use crate::analysis::reads::Read;
use crate::analysis::scope::{Point, Resolution};
use crate::analysis::targets::TargetRole;
use crate::analysis::template_blocks::LoopId;
use crate::ir::{
    Argument, Ask, Call, Command, Data, Each, Expr, ExprKind, ItemSource, Join, Name, Part, PlanId, Selector, StepId,
    StepKind, UntilQuiet,
};

/// The recursion limit of inference. A type that needs more is unknown.
const MAX_DEPTH: usize = 48;
/// The largest number of parts in a type that a plan constructs.
const MAX_PARTS: usize = 512;
/// The largest number of list elements that each keep a type of their own.
const MAX_TUPLE_LENGTH: usize = 64;

/// The types that have been inferred so far, for each plan of a compilation.
pub(in crate::analysis) struct TypeCache(Vec<PlanTypes>);

struct PlanTypes {
    args: Type,
    steps: Vec<OnceLock<Type>>,
    /// The type of the elements of each loop in a template.
    elements: Vec<OnceLock<Type>>,
    /// The blocks across whose copies a command runs. `None` stands for a name that did not resolve.
    command_targets: BTreeSet<Option<StepId>>,
}

impl TypeCache {
    pub fn new(plans: &[PlanAnalysis<'_>]) -> Self {
        Self(plans.iter().map(PlanTypes::new).collect())
    }
}

impl PlanTypes {
    fn new(PlanAnalysis { id, plan, scopes, targets, .. }: &PlanAnalysis<'_>) -> Self {
        // A run validates its own arguments, but not those that one plan passes to another.
        let bounds = if *id == PlanId::ROOT { Bounds::Enforced } else { Bounds::Unchecked };
        let declared = |argument: &Argument| {
            (argument.name.value.clone(), Type::Schema(SchemaNode::root(&argument.schema.json, bounds)))
        };
        let across = targets.iter().filter(|target| matches!(target.role, TargetRole::Across(_)));
        Self {
            args: plan.args.as_ref().map_or(Type::Unknown, |args| Type::record(args.iter().map(declared))),
            steps: vec![OnceLock::new(); plan.steps.len()],
            elements: vec![OnceLock::new(); scopes.templates.loops().len()],
            command_targets: across.map(|target| target.step).collect(),
        }
    }
}

/// Answers type queries. The type of each step is inferred when it is first needed, and then cached.
pub struct Types<'a> {
    plans: &'a [PlanAnalysis<'a>],
    cache: &'a TypeCache,
    /// The steps whose types are being inferred. A step that depends on itself sees its own type as unknown.
    in_progress: RefCell<Vec<(PlanId, StepId)>>,
    depth: Cell<usize>,
}

impl<'a> Types<'a> {
    pub(in crate::analysis) fn new(plans: &'a [PlanAnalysis<'a>], cache: &'a TypeCache) -> Self {
        Self { plans, cache, in_progress: RefCell::default(), depth: Cell::new(0) }
    }

    /// Infers the `value` steps in source order, so that a long chain of them never hits the recursion limit.
    pub(in crate::analysis) fn infer_value_steps(&self) {
        for PlanAnalysis { id: plan_id, plan, .. } in self.plans.iter().rev() {
            for (id, _) in plan.all().filter(|(_, step)| matches!(step.kind, StepKind::Value(_))) {
                self.step(*plan_id, id);
            }
        }
    }

    /// Returns the type of a selector.
    pub fn of(&self, plan: PlanId, selector: &Selector, point: Point) -> Type {
        self.selector(plan, selector, point, None)
    }

    /// Returns the type of an expression. Inside a filter, `element` is the type of the element being tested.
    pub fn expr(&self, plan: PlanId, expr: &Expr, point: Point, element: Option<&Type>) -> Type {
        let type_of = |operand: &Expr| self.expr(plan, operand, point, element);
        match &expr.kind {
            ExprKind::Literal(json) => Type::of_value(&json.into()).at_most(json.as_u64()),
            ExprKind::Select(selector) => self.selector(plan, selector, point, element),
            ExprKind::Path(base, selector) => {
                PathCursor::new(type_of(base), &self.plans[plan.index()].plan.rules).follow(&selector.path)
            }
            ExprKind::Apply(function, arguments) => of_function(*function, arguments, type_of),
            ExprKind::Binary(operator, left, right) => of_operator(*operator, || [type_of(left), type_of(right)]),
            ExprKind::Not(_) => Type::Bool,
            ExprKind::Hole => Type::Unknown,
        }
    }

    fn selector(&self, plan: PlanId, selector: &Selector, point: Point, element: Option<&Type>) -> Type {
        self.start(plan, &selector.root, point, element).follow(&selector.path)
    }

    /// Returns a cursor at the value that a read's path follows.
    pub fn start_of(&self, plan: PlanId, read: &Read<'_>, element: Option<&Type>) -> PathCursor {
        let rules = &self.plans[plan.index()].plan.rules;
        match read.base {
            Some(base) => PathCursor::new(self.expr(plan, base, read.point(), element), rules),
            None => self.start(plan, read.name, read.point(), element),
        }
    }

    fn start(&self, plan: PlanId, root: &Name, point: Point, element: Option<&Type>) -> PathCursor {
        let PlanAnalysis { plan: ir, scopes, .. } = &self.plans[plan.index()];
        let outer = || scopes.resolve_name(root, point).map(|resolution| self.of_resolution(plan, resolution, point));
        let root = match element.map(|element| element.field(&root.value)) {
            Some(Lookup::Required(field)) => field,
            Some(Lookup::Optional(field) | Lookup::Open(field)) => Type::union([field].into_iter().chain(outer())),
            _ => outer().unwrap_or_default(),
        };
        PathCursor::new(root, &ir.rules)
    }

    pub fn of_resolution(&self, plan: PlanId, resolution: Resolution, point: Point) -> Type {
        let ir = self.plans[plan.index()].plan;
        match resolution {
            Resolution::Step(first) => {
                let definitions = self.plans[plan.index()].scopes.reaching_definitions(first, point);
                Type::union(definitions.into_iter().flatten().map(|id| self.seen_from(plan, id, point)))
            }
            Resolution::Previous(id) | Resolution::Found(id) => self.step(plan, id),
            Resolution::Input | Resolution::Diff | Resolution::Fact(_) | Resolution::RunDir | Resolution::PlanDir => {
                Type::Text
            }
            Resolution::Iteration(_) | Resolution::ItemIndex(_) => Type::Number,
            Resolution::Deps(block) => {
                let last = ir.last_with_value(ir[block].kind.steps());
                Type::list(last.map(|last| self.step(plan, last)).unwrap_or_default())
            }
            Resolution::Run => of_run(),
            Resolution::Output => {
                let is_done = |kind: &StepKind| matches!(kind, StepKind::Stop(stop) if stop.status == StopStatus::Done);
                let can_stop = self.plans.iter().any(|one| one.plan.all().any(|(_, step)| is_done(&step.kind)));
                Type::union([self.output(plan)].into_iter().chain(can_stop.then_some(Type::Text)))
            }
            Resolution::Element(id) => self.element(plan, id),
            Resolution::Position(_) => Type::record([
                ("index", Type::Number),
                ("index0", Type::Number),
                ("first", Type::Bool),
                ("last", Type::Bool),
                ("length", Type::Number),
            ]),
            Resolution::Computed => Type::Unknown,
            Resolution::Args => self.cache.0[plan.index()].args.clone(),
            Resolution::Item(block) => {
                ir[block].kind.as_each().map_or(Type::Unknown, |each| self.item(plan, block, each))
            }
        }
    }

    fn element(&self, plan: PlanId, id: LoopId) -> Type {
        let (cached, found) =
            (&self.cache.0[plan.index()].elements[id.0 as usize], &self.plans[plan.index()].scopes.templates[id]);
        cached.get().cloned().unwrap_or_else(|| {
            let list = self.with_depth_limit(|| self.expr(plan, found.list, found.point, None));
            cached.get_or_init(|| list.elements().unwrap_or_default()).clone()
        })
    }

    fn item(&self, plan: PlanId, block: StepId, each: &Each) -> Type {
        let ItemSource::List(list) = &each.over else { return Type::Text };
        self.with_depth_limit(|| match self.expr(plan, list, Point::Before(block), None) {
            list if list.kinds().present() == Kinds::NUMBER => Type::Number,
            list => list.elements().unwrap_or_default(),
        })
    }

    /// Returns the type of a step's name at a point. After a block with `match`, its step has the block's value.
    fn seen_from(&self, plan: PlanId, id: StepId, point: Point) -> Type {
        let PlanAnalysis { plan: ir, scopes, .. } = &self.plans[plan.index()];
        let block = ir[id].parent.filter(|&block| ir[block].kind.as_each().is_some());
        self.step(plan, block.filter(|&block| scopes.blocks(point).all(|around| around != block)).unwrap_or(id))
    }

    /// Returns the type of a step's value.
    pub fn step(&self, plan: PlanId, id: StepId) -> Type {
        let cached = &self.cache.0[plan.index()].steps[id.index()];
        if let Some(known) = cached.get() {
            return known.clone();
        }
        if self.in_progress.borrow().contains(&(plan, id)) {
            return Type::Unknown;
        }
        self.in_progress.borrow_mut().push((plan, id));
        let inferred = self.with_depth_limit(|| self.with_copies(plan, id));
        self.in_progress.borrow_mut().pop();
        cached.get_or_init(|| inferred).clone()
    }

    fn with_depth_limit(&self, find: impl FnOnce() -> Type) -> Type {
        let depth = self.depth.replace(self.depth.get() + 1);
        let found = if depth < MAX_DEPTH { find() } else { Type::Unknown };
        self.depth.set(depth);
        found
    }

    fn with_copies(&self, plan: PlanId, id: StepId) -> Type {
        let ir = self.plans[plan.index()].plan;
        let once = self.of_one_copy(plan, id);
        if ir[id].copies.is_none() {
            return once;
        }
        let fan = ir[id].parent.and_then(|block| ir[block].kind.fan());
        joined(&ir[id].kind, fan.map_or(Join::List, |fan| fan.join), once)
    }

    fn of_one_copy(&self, plan: PlanId, id: StepId) -> Type {
        let ir = self.plans[plan.index()].plan;
        let last = |steps: &[StepId]| ir.last_with_value(steps).map_or(Type::Text, |last| self.step(plan, last));
        let bounded = |found: Type| if found.fits(&mut { MAX_PARTS }) { found } else { Type::Unknown };
        match &ir[id].kind {
            StepKind::Call(call) => of_call(call),
            StepKind::Command(command) => of_command(command),
            StepKind::Ask(ask) => of_answer(ask),
            StepKind::Pick(_) => Type::record([("choice", Type::Number)]),
            StepKind::Use(used) => bounded(used.plan.map(|used| self.output(used)).unwrap_or_default()),
            StepKind::Value(data) => bounded(self.data(plan, data, Point::Before(id))),
            StepKind::Parallel(block) => match (block.fan.join, &block.members[..]) {
                (Join::Text, &[only]) => self.step(plan, only),
                (Join::Text, _) => Type::Text,
                (Join::List, members) if members.len() > MAX_TUPLE_LENGTH => {
                    Type::list(Type::union(members.iter().map(|&member| self.step(plan, member))))
                }
                (Join::List, members) => Type::Tuple(members.iter().map(|&member| self.step(plan, member)).collect()),
            },
            StepKind::Each(each) => self.of_each(plan, id, each),
            StepKind::Loop(block) => last(&block.body),
            StepKind::Sequence(steps) => last(steps),
            StepKind::Write(_) => Type::record([("file", Type::Text)]),
            StepKind::Conditional(_) => match self.plans[plan.index()].references.branches.get(&id) {
                Some(branches) => Type::union([last(&branches.on_match), last(&branches.on_no_match)]),
                None => Type::Unknown,
            },
            StepKind::UntilQuiet(block) => self.of_until_quiet(plan, block),
            StepKind::Break(_) | StepKind::Stop(_) | StepKind::Wait(_) | StepKind::Hole(_) => Type::Unknown,
        }
    }

    fn of_until_quiet(&self, plan: PlanId, block: &UntilQuiet) -> Type {
        let replies = || block.members.iter().map(|&member| self.step(plan, member));
        let found = |reply: Type| {
            let spread = reply.elements();
            Type::union(spread.into_iter().chain((reply.kinds().present() != Kinds::LIST).then_some(reply)))
        };
        let round = replies().try_fold(0u64, |sum, reply| sum.checked_add(reply.upper_bound()?.max(1)));
        let upper_bound = round.and_then(|round| round.checked_mul(block.max_rounds));
        Type::list(Type::union(replies().map(found))).at_most(upper_bound)
    }

    /// Returns an upper bound on the number of a block's items, if the plan implies one.
    pub fn max_items(&self, plan: PlanId, block: StepId, over: &ItemSource) -> Option<u64> {
        match over {
            ItemSource::List(list) => self.expr(plan, list, Point::Before(block), None).upper_bound(),
            ItemSource::Copies { count, .. } => Some(count.value),
            ItemSource::Matches { .. } => None,
        }
    }

    fn of_each(&self, plan: PlanId, id: StepId, each: &Each) -> Type {
        let PlanAnalysis { plan: ir, scopes, .. } = &self.plans[plan.index()];
        let command_targets = &self.cache.0[plan.index()].command_targets;
        let Some(last) = ir.last_with_value(&each.body) else { return Type::list(Type::Unknown) };
        let mut item = self.step(plan, last);
        // A command across a block that does not exist may have meant any.
        if command_targets.contains(&Some(scopes.variable(id))) || command_targets.contains(&None) {
            let reply = (!item.kinds().overlap(Kinds::RECORD)).then(|| ("reply", item.clone()));
            item = Type::intersection([item, Type::record(brief_command_fields().into_iter().chain(reply))]);
        }
        joined(&ir[last].kind, each.fan.join, item).at_most(self.max_items(plan, id, &each.over))
    }

    /// Returns the type of a plan's result.
    pub fn output(&self, plan: PlanId) -> Type {
        let ir = self.plans[plan.index()].plan;
        if let Some(output) = &ir.output {
            return self.data(plan, &output.value, Point::Top);
        }
        let last = ir.last_with_value(&ir.body).filter(|&id| ir.graph.is_none() && always_becomes_latest(ir, id));
        last.map(|last| self.step(plan, last)).unwrap_or_default()
    }

    pub fn data(&self, plan: PlanId, data: &Data, point: Point) -> Type {
        match data {
            Data::Expr(expr) => self.expr(plan, expr, point, None),
            Data::Template(template) => match &template.parts[..] {
                [Part::Placeholder(only)] if self.plans[plan.index()].scopes.owns(&only.markup, point) => {
                    self.expr(plan, &only.expr, point, None)
                }
                [Part::Placeholder(_)] => Type::Unknown,
                _ => Type::Text,
            },
            Data::List(items) => Type::Tuple(items.iter().map(|item| self.data(plan, item, point)).collect()),
            Data::Record(fields) => {
                Type::record(fields.iter().map(|(name, field)| (name.value.clone(), self.data(plan, field, point))))
            }
        }
    }
}

/// Returns the combined type of the copies or items of a step.
fn joined(step: &StepKind, join: Join, one: Type) -> Type {
    if join.gives_list(step) { Type::list(one) } else { Type::Text }
}

fn of_call(call: &Call) -> Type {
    let mut value = call.schema.as_ref().map_or(Type::Text, |schema| Type::of_schema(&schema.json));
    if call.votes.is_some() {
        value = Type::record([("accepted", Type::Bool), ("votes", Type::list(value))]);
    }
    Type::intersection([value].into_iter().chain(call.save.iter().map(|_| Type::record([("file", Type::Text)]))))
}

fn of_command(command: &Command) -> Type {
    if command.brief || command.across.is_some() {
        return Type::record(brief_command_fields());
    }
    let fields = CommandField::ALL.map(|field| {
        let value = match field {
            CommandField::Pass => Type::Bool,
            CommandField::ExitCode => Type::Number,
            CommandField::Stdout | CommandField::Output => Type::Text,
            CommandField::Lines => Type::list(Type::Text),
            CommandField::Json => command.schema.as_ref().map_or(Type::Unknown, |schema| Type::of_schema(&schema.json)),
        };
        (field.name(), value)
    });
    Type::intersection([Type::record(fields), Type::Text])
}

fn brief_command_fields() -> [(&'static str, Type); 2] {
    [(CommandField::Pass.name(), Type::Bool), (CommandField::Output.name(), Type::Text)]
}

/// Returns the type of `run` in `finally`. The error is null in a run that is done.
fn of_run() -> Type {
    let statuses = ["done", "failed", "blocked", "stopped"].map(Value::from);
    Type::record([
        ("status", Type::Enum(EnumValues::new(statuses.into()).into())),
        ("error", Type::union([Type::Text, Type::Null])),
        ("cost", Type::Number),
        ("id", Type::Text),
    ])
}

fn of_answer(ask: &Ask) -> Type {
    if ask.kind == QuestionKind::Approve {
        return Type::record([("pass", Type::Bool)]);
    }
    let among = |words: Vec<Value>| {
        if words.is_empty() { Type::Text } else { Type::Enum(EnumValues::new(words.into()).into()) }
    };
    let action = among(ask.actions.iter().map(|action| action.label.value.clone().into()).collect());
    let fields = ask
        .fields
        .iter()
        .map(|field| (field.name.clone(), among(field.options.iter().cloned().map(Value::from).collect())));
    Type::record([("action", action), ("fields", Type::record(fields)), ("timed_out", Type::Bool)])
}
