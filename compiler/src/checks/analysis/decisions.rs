//! Lists the conditions that steer a run, and traces what each one tests back to the step that produced it.
//!
//! The trace looks through `value` steps, blocks, items and used plans. It is only syntactic: the checks use it to
//! choose their few questions for the prover, and to word the answers.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::analysis::Analysis;
use crate::analysis::reads::{Content, Moment, Purpose, Site};
use crate::analysis::scope::Resolution;
use crate::analysis::types::{Kinds, Lookup, Range, Types};
use crate::codegen::marks::Choice;
use crate::ir::{
    Access, Data, Expr, ExprKind, Function, ItemSource, Name, Operator, Part, Plan, PlanId, Selector, Span, StepId,
    StepKind, Use,
};

/// How many steps the trace of one condition visits.
const FUEL: usize = 100;

pub struct Decision<'a> {
    pub plan: PlanId,
    pub choice: Choice,
    pub span: Span,
    /// This is `None` for a text test.
    pub expr: Option<&'a Expr>,
    pub tests: Vec<Test<'a>>,
}

/// Where a tested value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Step(StepId),
    /// The number of this block's iteration or item.
    Counter(StepId),
    Args,
    Input,
    Fact(&'static str),
}

/// A value, as the plan and the origin that it has and the last field or the pattern that is tested.
pub type Subject<'a> = (PlanId, Origin, Option<&'a str>);

/// One value that a condition depends on.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub subject: Subject<'a>,
    /// The selector in the condition that leads to the value.
    pub span: Span,
    /// The outcome of the condition that a true or a great value works toward, if that is known.
    pub if_true: Option<bool>,
    /// The outcome that the null of a failure works toward, if that is known.
    pub if_failed: Option<bool>,
    /// Whether the test only asks if there is a value.
    pub asks_presence: bool,
    /// Whether the value can be missing although its step has succeeded, as the first element of a list can.
    pub may_be_absent: bool,
    /// Whether the run can go on to the condition after the step has failed.
    pub can_fail: bool,
    /// An expression on the way whose range settles the comparison that it is in.
    pub bounded: Option<(&'a Expr, Bound)>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Test<'_> {
    pub fn step(&self) -> Option<(PlanId, StepId)> {
        if let (plan, Origin::Step(id), _) = self.subject { Some((plan, id)) } else { None }
    }

    /// Returns whether the test only asks if the step has a result, and nothing about what that result holds.
    pub fn asks_for_result(&self) -> bool {
        self.asks_presence && !self.may_be_absent
    }

    /// If the test is of whether a step passed, returns the outcome of the condition that passing works toward.
    pub fn if_passed(&self) -> Option<bool> {
        match self.subject.2.filter(|_| !self.asks_presence)? {
            "pass" | "accepted" => self.if_true,
            "exit_code" => self.if_true.map(|outcome| !outcome),
            _ => None,
        }
    }
}

/// Returns the choice that a setting makes, if it is such a condition.
pub fn choice_at(plan: &Plan, site: &Site<'_>) -> Option<Choice> {
    let span = match site.content {
        Content::Expr(expr, Purpose::Choice | Purpose::Exit(_)) => expr.span,
        Content::Test(test, _) => test.span,
        _ => return None,
    };
    let is_guard = |id: StepId| plan[id].guard.as_ref().is_some_and(|guard| guard.span() == span);
    match site.moment {
        Moment::Edge(edge) => Some(Choice::Edge(edge)),
        Moment::Start(id) if is_guard(id) => Some(Choice::Guard(id)),
        moment => moment.step().map(Choice::Own),
    }
}

/// Returns the conditions of all plans, in the order of their sites.
pub fn decisions<'a>(analysis: &'a Analysis<'a>, types: &Types<'_>) -> Vec<Decision<'a>> {
    let mut tracer = Tracer { analysis, types, callers: BTreeMap::new(), fuel: 0, found: Vec::new() };
    for plan in analysis.iter() {
        for (id, used) in plan.plan.all().filter_map(|(id, step)| Some((id, step.kind.as_use()?))) {
            tracer.callers.entry(used.plan).or_default().push((plan.id, id, used));
        }
    }
    let mut decisions = Vec::new();
    for plan in analysis.iter() {
        for site in &plan.sites {
            let Some(choice) = choice_at(plan.plan, site) else { continue };
            let at = Position { plan: plan.id, moment: site.moment, element: None };
            tracer.fuel = FUEL;
            let (span, expr) = match site.content {
                Content::Expr(expr, _) => {
                    tracer.expr(expr, at, &[], Effect::default());
                    (expr.span, Some(expr))
                }
                Content::Test(test, _) => {
                    let pattern = test.matches.as_ref().or(test.contains.as_ref()).map(|text| Key::Field(&text.value));
                    if let Some(id) = plan.tested_step(test, site.moment) {
                        let effect = Effect { span: Some(test.span), ..Effect::default() };
                        tracer.step(plan.id, id, pattern.as_slice(), effect.compared(false, None));
                    }
                    (test.span, None)
                }
                Content::Template(_) | Content::Source(_) => continue,
            };
            decisions.push(Decision { plan: plan.id, choice, span, expr, tests: std::mem::take(&mut tracer.found) });
        }
    }
    decisions
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Field(&'a str),
    /// An element of a list, with its index if that is known.
    Element(Option<u32>),
}

#[derive(Clone, Copy)]
struct Position<'a, 'k> {
    plan: PlanId,
    moment: Moment,
    /// Inside a filter, the name and the path that lead to the element.
    element: Option<(&'a Selector, &'k [Key<'a>])>,
}

/// How the value that is being traced affects the condition.
#[derive(Clone, Copy)]
struct Effect<'a> {
    span: Option<Span>,
    if_true: Option<bool>,
    if_failed: Option<bool>,
    /// Whether a function of a list has settled `if_failed`, since it leaves out the elements that failed.
    is_aggregated: bool,
    asks_presence: bool,
    can_fail: bool,
    bounded: Option<(&'a Expr, Bound)>,
}

impl Default for Effect<'_> {
    fn default() -> Self {
        Self {
            span: None,
            if_true: Some(true),
            if_failed: Some(false),
            is_aggregated: false,
            asks_presence: false,
            can_fail: false,
            bounded: None,
        }
    }
}

impl Effect<'_> {
    fn toward(self, value: bool) -> Option<bool> {
        self.if_true.map(|outcome| outcome == value)
    }

    /// Returns the effect of an operand of a test that gives `on_null` for null. `is_increasing` says whether a greater
    /// operand makes the test true.
    fn compared(self, on_null: bool, is_increasing: Option<bool>) -> Self {
        let if_failed = if self.is_aggregated { self.if_failed } else { self.toward(on_null) };
        Self { if_true: is_increasing.and_then(|value| self.toward(value)), if_failed, ..self }
    }

    fn aggregated(self) -> Self {
        Self { is_aggregated: self.if_true.is_some(), ..self.compared(false, Some(true)) }
    }
}

struct Tracer<'a, 't> {
    analysis: &'a Analysis<'a>,
    types: &'t Types<'t>,
    callers: BTreeMap<Option<PlanId>, Vec<(PlanId, StepId, &'a Use)>>,
    fuel: usize,
    found: Vec<Test<'a>>,
}

impl<'a> Tracer<'a, '_> {
    /// Traces the part of an expression's value that `path` selects.
    fn expr(&mut self, expr: &'a Expr, at: Position<'a, '_>, path: &[Key<'a>], effect: Effect<'a>) {
        match &expr.kind {
            ExprKind::Select(selector) => self.selector(selector, at, path, effect),
            ExprKind::Not(inner) => self.expr(inner, at, &[], effect.compared(true, Some(false))),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, [left, right], at, path, effect),
            ExprKind::Apply(function, _) => {
                let effect = match function {
                    Function::Has => Effect { asks_presence: true, ..effect.compared(false, Some(true)) },
                    Function::Errors => Effect { asks_presence: true, ..effect.compared(true, Some(false)) },
                    Function::Len | Function::All | Function::Any | Function::Sum => effect.aggregated(),
                    _ => Effect { if_true: None, ..effect },
                };
                expr.operands().for_each(|operand| self.expr(operand, at, &[], effect));
            }
            ExprKind::Path(base, _) => self.expr(base, at, &[], Effect { if_true: None, ..effect }),
            ExprKind::Literal(_) | ExprKind::Hole => {}
        }
    }

    fn binary(
        &mut self,
        operator: Operator,
        sides: [&'a Expr; 2],
        at: Position<'a, '_>,
        path: &[Key<'a>],
        mut effect: Effect<'a>,
    ) {
        effect.bounded = effect.bounded.or_else(|| self.settling_bound(operator, sides, at));
        for (side, other, is_left) in [(sides[0], sides[1], true), (sides[1], sides[0], false)] {
            let literal = if let ExprKind::Literal(json) = &other.kind { Some(json) } else { None };
            let effect = match operator {
                Operator::And | Operator::Or => effect.compared(false, Some(true)),
                Operator::Greater | Operator::GreaterOrEqual => effect.compared(false, Some(is_left)),
                Operator::Less | Operator::LessOrEqual => effect.compared(false, Some(!is_left)),
                Operator::Equal | Operator::NotEqual | Operator::Contains => {
                    let (is_equal, is_null) = (operator != Operator::NotEqual, literal.is_some_and(Json::is_null));
                    let truth = literal.filter(|json| !json.is_string()).map(is_true);
                    let effect = effect.compared(is_null == is_equal, truth.map(|truth| truth == is_equal));
                    Effect { asks_presence: effect.asks_presence || is_null, ..effect }
                }
                Operator::Matches => effect.compared(false, None),
                // A default that is not true reads a failure as a rejection. The prover follows any other one.
                Operator::Default
                    if literal == Some(&Json::Bool(false)) && effect.if_failed == effect.toward(false) =>
                {
                    effect
                }
                Operator::Default => Effect { if_failed: None, ..effect },
                Operator::Add | Operator::Multiply => effect,
                Operator::Subtract | Operator::Divide | Operator::Remainder => Effect { if_true: None, ..effect },
            };
            self.expr(side, at, if operator == Operator::Default { path } else { &[] }, effect);
        }
    }

    /// Returns a side of a comparison with the bound that gives the comparison the same result for every value.
    fn settling_bound(
        &self,
        operator: Operator,
        [left, right]: [&'a Expr; 2],
        at: Position<'_, '_>,
    ) -> Option<(&'a Expr, Bound)> {
        let is_number = |side: &Expr| matches!(&side.kind, ExprKind::Literal(json) if json.is_number());
        // Equal values settle a comparison from one side, and these say from which.
        let (may_touch_above, may_touch_below) = match operator {
            Operator::Greater | Operator::LessOrEqual => (true, false),
            Operator::Less | Operator::GreaterOrEqual => (false, true),
            Operator::Equal | Operator::NotEqual if is_number(left) || is_number(right) => (false, false),
            _ => return None,
        };
        at.element.is_none().then_some(())?;
        let (one, two) = (self.range(left, at), self.range(right, at));
        let bounds = if one.max < two.min || (may_touch_above && one.max == two.min) {
            [(left, Bound::AtMost(one.max)), (right, Bound::AtLeast(two.min))]
        } else if two.max < one.min || (may_touch_below && two.max == one.min) {
            [(left, Bound::AtLeast(one.min)), (right, Bound::AtMost(two.max))]
        } else {
            return None;
        };
        let is_finite = |(Bound::AtLeast(bound) | Bound::AtMost(bound))| f64::is_finite(bound);
        bounds.into_iter().find(|&(side, bound)| !is_number(side) && is_finite(bound))
    }

    fn range(&self, expr: &Expr, at: Position<'_, '_>) -> Range {
        let (analysis, point) = (&self.analysis[at.plan], at.moment.point());
        let declared = |expr| self.types.expr(at.plan, expr, point, None).range();
        match &expr.kind {
            ExprKind::Literal(json) => json.as_f64().map_or(Range::ANY, Range::only),
            ExprKind::Apply(Function::Len, arguments) => declared(&arguments[0]).intersection(Range::NATURAL),
            ExprKind::Select(selector) => match analysis.scopes.resolve_name(&selector.root, point) {
                Some(Resolution::ItemIndex(_)) => Range::NATURAL,
                Some(Resolution::Iteration(block)) => match &analysis.plan[block].kind {
                    StepKind::Loop(block) => Range { min: 1.0, max: block.max as f64 },
                    _ => Range::NATURAL,
                },
                _ => declared(expr),
            },
            _ => declared(expr),
        }
    }

    fn selector(&mut self, selector: &'a Selector, at: Position<'a, '_>, rest: &[Key<'a>], mut effect: Effect<'a>) {
        effect.span = effect.span.or(Some(selector.span()));
        let (root, mut path) = match at.element {
            Some((root, path)) => (root, [path, &[Key::Field(&selector.root.value)]].concat()),
            None => (selector, Vec::new()),
        };
        for access in &selector.path {
            path.push(match &access.value {
                Access::Field(name) => Key::Field(name),
                Access::Index(index) => Key::Element(Some(*index)),
                Access::FromEnd(_) | Access::Every | Access::Filter(_) => Key::Element(None),
            });
            if let Access::Filter(test) = &access.value {
                self.expr(test, Position { element: Some((root, &path)), ..at }, &[], effect);
            }
        }
        if rest.is_empty() && matches!(selector.path.last().map(|last| &last.value), Some(Access::Filter(_))) {
            return;
        }
        path.extend(rest);
        self.name(root, Position { element: None, ..at }, &path, effect);
    }

    fn name(&mut self, root: &Selector, at: Position<'a, '_>, path: &[Key<'a>], effect: Effect<'a>) {
        let Some(fuel) = self.fuel.checked_sub(1) else { return };
        self.fuel = fuel;
        let analysis = &self.analysis[at.plan];
        let origin = match analysis.scopes.resolve_name(&root.root, at.moment.point()) {
            Some(Resolution::Step(id) | Resolution::Previous(id)) => return self.step(at.plan, id, path, effect),
            Some(Resolution::Item(block)) => {
                if let Some(ItemSource::List(list)) = analysis.plan[block].kind.as_each().map(|each| &each.over) {
                    let path = [&[Key::Element(None)], path].concat();
                    self.expr(list, Position { moment: Moment::Start(block), ..at }, &path, effect);
                }
                return;
            }
            Some(Resolution::Args) => {
                for (plan, id, used) in self.callers.get(&Some(at.plan)).cloned().unwrap_or_default() {
                    self.fields(&used.args, Position { plan, moment: Moment::Start(id), element: None }, path, effect);
                }
                Origin::Args
            }
            Some(Resolution::Iteration(block) | Resolution::ItemIndex(block)) => Origin::Counter(block),
            Some(Resolution::Input) => Origin::Input,
            Some(Resolution::Fact(name)) => Origin::Fact(name),
            _ => return,
        };
        self.add(at.plan, origin, path, effect);
    }

    fn step(&mut self, plan: PlanId, id: StepId, path: &[Key<'a>], mut effect: Effect<'a>) {
        let Some(fuel) = self.fuel.checked_sub(1) else { return };
        self.fuel = fuel;
        let analysis = &self.analysis[plan];
        let ir = analysis.plan;
        let absorbs = |id: StepId| ir[id].optional || ir[id].kind.fan().is_some_and(|fan| fan.min_success.is_some());
        effect.can_fail |= absorbs(id) || ir.ancestors(id).any(absorbs);
        let (index, in_element) = match path {
            [Key::Element(index), rest @ ..] => (*index, rest),
            _ => (None, path),
        };
        let last = |steps| Vec::from_iter(ir.last_with_value(steps));
        let (inner, path) = match &ir[id].kind {
            StepKind::Value(data) => {
                return self.data(data, Position { plan, moment: Moment::Start(id), element: None }, path, effect);
            }
            StepKind::Use(used) => return used.plan.map_or((), |used| self.output(used, path, effect)),
            StepKind::Loop(_) | StepKind::Sequence(_) => (last(ir[id].kind.steps()), path),
            StepKind::Each(each) => (last(&each.body), in_element),
            StepKind::Parallel(block) => match index.and_then(|index| block.members.get(index as usize)) {
                Some(&member) => (vec![member], in_element),
                None => (block.members.clone(), in_element),
            },
            StepKind::Conditional(_) => {
                let branches = analysis.references.branches.get(&id).into_iter();
                (branches.flat_map(|both| [last(&both.on_match), last(&both.on_no_match)].concat()).collect(), path)
            }
            _ => return self.add(plan, Origin::Step(id), path, effect),
        };
        inner.into_iter().for_each(|inner| self.step(plan, inner, path, effect));
    }

    fn output(&mut self, plan: PlanId, path: &[Key<'a>], effect: Effect<'a>) {
        let analysis = &self.analysis[plan];
        match &analysis.plan.output {
            Some(output) => {
                self.data(&output.value, Position { plan, moment: Moment::Output, element: None }, path, effect);
            }
            None => analysis.flow.latest(Moment::Output).steps.iter().for_each(|&id| self.step(plan, id, path, effect)),
        }
    }

    fn data(&mut self, data: &'a Data, at: Position<'a, '_>, path: &[Key<'a>], effect: Effect<'a>) {
        match data {
            Data::Expr(expr) => self.expr(expr, at, path, effect),
            Data::Template(template) => {
                if let [Part::Placeholder(only)] = &template.parts[..] {
                    self.expr(&only.expr, at, path, effect);
                }
            }
            Data::List(items) => {
                items.iter().for_each(|item| self.data(item, at, path.get(1..).unwrap_or_default(), effect));
            }
            Data::Record(fields) => self.fields(fields, at, path, effect),
        }
    }

    fn fields(&mut self, fields: &'a [(Name, Data)], at: Position<'a, '_>, path: &[Key<'a>], effect: Effect<'a>) {
        if let [Key::Field(name), rest @ ..] = path
            && let Some((_, field)) = fields.iter().find(|(own, _)| &*own.value == *name)
        {
            self.data(field, at, rest, effect);
        }
    }

    fn add(&mut self, plan: PlanId, origin: Origin, path: &[Key<'a>], effect: Effect<'a>) {
        let Effect { span, if_true, if_failed, asks_presence, can_fail, bounded, .. } = effect;
        let field = path.iter().rev().find_map(|key| if let Key::Field(name) = key { Some(*name) } else { None });
        let (subject, span) = ((plan, origin, field), span.unwrap_or_default());
        // A value that is tested as a whole, and not compared, is true unless it is missing.
        let asks_presence = asks_presence || (path.is_empty() && !effect.is_aggregated && self.is_record(subject));
        let may_be_absent = asks_presence && self.may_be_absent(subject, path);
        self.found.push(Test { subject, span, if_true, if_failed, asks_presence, may_be_absent, can_fail, bounded });
    }

    fn may_be_absent(&self, (plan, origin, _): Subject<'_>, path: &[Key<'_>]) -> bool {
        let Origin::Step(id) = origin else { return false };
        let is_nullable = |kinds: Kinds| kinds != Kinds::ANY && kinds != kinds.present();
        let certain = path.iter().try_fold(self.types.step(plan, id), |value, key| match key {
            Key::Field(name) => match value.field(name) {
                Lookup::Required(field) if !is_nullable(field.kinds()) => Some(field),
                _ => None,
            },
            Key::Element(_) => None,
        });
        certain.is_none()
    }

    fn is_record(&self, (plan, origin, _): Subject<'_>) -> bool {
        matches!(origin, Origin::Step(id) if self.types.step(plan, id).kinds().present() == Kinds::RECORD)
    }
}

fn is_true(json: &Json) -> bool {
    json.as_f64().map_or_else(|| json.as_bool().unwrap_or(!json.is_null()), |number| number != 0.0)
}
