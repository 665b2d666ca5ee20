//! Compiles expressions and conditions to the machine's expressions.

use planc_vm::{self as vm, ExprId, Function as F, Root, Select, Slot, Tolerance, Value};

use super::assembler::vm_span;
use super::generator::Generator;
use super::slots::{Register, StepSlot};
use crate::analysis::gaps::Gap;
use crate::analysis::reads::{Moment, Presence};
use crate::analysis::scope::Resolution;
use crate::analysis::template_blocks::{LoopId, POSITION};
use crate::ir::{
    Access, ArgumentForm, Condition, Data, Expr, ExprKind, FieldPath, Function, Name, Operator, Placeholder, Selector,
    Span, StepKind,
};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
struct Context {
    moment: Moment,
    in_filter: bool,
    /// How much failures can have affected the element of the filter.
    element_gap: Gap,
    /// Every selector on the left of a `??` is optional.
    presence: Presence,
}

impl From<Moment> for Context {
    fn from(moment: Moment) -> Self {
        Self { moment, in_filter: false, element_gap: Gap::None, presence: Presence::Required }
    }
}

/// What becomes of a selected value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Value,
    /// The value is rendered into a text, where a tolerated miss is empty instead of null.
    Text,
}

pub(super) fn field_path(path: &FieldPath) -> Value {
    path.iter().map(|name| name.value.clone().into()).collect()
}

impl Generator<'_> {
    /// Returns the expression for the value of a placeholder.
    pub(super) fn placeholder(&mut self, placeholder: &Placeholder, moment: Moment, usage: Usage) -> ExprId {
        let context = Context { presence: Presence::optional_if(placeholder.optional), ..moment.into() };
        if let Some(selector) = placeholder.selector() {
            return self.selector(selector, context, context.presence, usage);
        }
        let value = self.operand(&placeholder.expr, context);
        let value = self.decide_if_test(value);
        if usage == Usage::Text { self.asm.apply(F::Text, [value]) } else { value }
    }

    /// Compiles a condition. A text test that names no step reads the slot `subject`.
    pub(super) fn condition(&mut self, condition: &Condition, moment: Moment, subject: Slot) -> ExprId {
        let test = match condition {
            Condition::Expr(expr) => {
                let test = self.truth(expr, moment.into());
                return self.decide(test);
            }
            Condition::Text(test) => test,
        };
        let subject = match &test.output {
            Some(name) => self.bare_name(name, moment),
            None => {
                let value = self.asm.load(subject);
                self.with_gap(value, self.unit.gaps.of_any_step(self.unit.analysis.id))
            }
        };
        let matches = test.matches.as_ref().map(|pattern| {
            let pattern = self.asm.pattern(&pattern.value);
            self.asm.expr(vm::Expr::Matches(subject, pattern))
        });
        let contains = test.contains.as_ref().map(|words| {
            let operands = [self.asm.apply(F::Text, [subject]), self.asm.constant(words.value.clone())];
            self.asm.apply(F::Contains, operands)
        });
        let tests = contains.into_iter().chain(matches);
        let test = tests.reduce(|one, other| self.or(one, other)).unwrap_or_else(|| self.asm.constant(false));
        if self.plan.rules.text_tests_track_failures { self.decide(test) } else { test }
    }

    /// Returns the expression for the value of a name that has no path.
    pub(super) fn bare_name(&mut self, name: &Name, moment: Moment) -> ExprId {
        let (root, path) = self.root(name, moment.into());
        let gap = self.unit.resolutions.get(name, moment).map_or(Gap::None, |name| self.gap_of(name));
        self.select(root, path, name.span, Presence::Required, Usage::Value, gap)
    }

    pub(super) fn expr(&mut self, expr: &Expr, moment: Moment) -> ExprId {
        let value = self.operand(expr, moment.into());
        self.decide_if_test(value)
    }

    /// Compiles an expression of which only the truth matters. It is false if it is undecided.
    pub(super) fn test(&mut self, expr: &Expr, moment: Moment) -> ExprId {
        let value = self.operand(expr, moment.into());
        self.decide(value)
    }

    /// Compiles an expression in which a selector gives null if what it reads is missing.
    pub(super) fn optional_expr(&mut self, expr: &Expr, moment: Moment) -> ExprId {
        self.operand(expr, Context { presence: Presence::Optional, ..moment.into() })
    }

    fn operand(&mut self, expr: &Expr, context: Context) -> ExprId {
        match &expr.kind {
            ExprKind::Literal(json) => self.asm.constant(json),
            ExprKind::Select(selector) => self.selector(selector, context, context.presence, Usage::Value),
            ExprKind::Path(base, selector) => {
                let base = self.operand(base, context);
                let gap = self.gap(base).along(&selector.path);
                let inner = Context { element_gap: gap, ..context };
                let path = selector.path.iter().map(|access| self.access(&access.value, inner)).collect();
                self.select(Root::Computed(base), path, expr.span, context.presence, Usage::Value, gap)
            }
            ExprKind::Not(inner) => {
                let inner = self.truth(inner, context);
                self.asm.apply(F::Not, [inner])
            }
            ExprKind::Binary(operator, left, right) => {
                let result = self.binary(*operator, left, right, context);
                self.locate(result, expr.span)
            }
            ExprKind::Apply(function, arguments) => {
                let result = self.function(*function, arguments, context);
                self.locate(result, expr.span)
            }
            ExprKind::Hole => self.asm.null(),
        }
    }

    /// Compiles an expression whose value is only tested for truth.
    fn truth(&mut self, expr: &Expr, context: Context) -> ExprId {
        match &expr.kind {
            ExprKind::Select(selector) if self.plan.rules.fields_map_over_lists => {
                let members = self.selector(selector, context, Presence::Optional, Usage::Value);
                self.asm.apply(F::Holds, [members])
            }
            _ => self.operand(expr, context),
        }
    }

    fn function(&mut self, function: Function, arguments: &[Expr], context: Context) -> ExprId {
        let operand = |(parameter, argument): (&planc_grammar::Parameter, &Expr)| match parameter.form {
            ArgumentForm::Expression => Some(self.operand(argument, context)),
            ArgumentForm::Selector => Some(self.operand(argument, Context { presence: Presence::Optional, ..context })),
            ArgumentForm::StepName => None,
        };
        let operands: Box<[_]> = function.signature().parameters.iter().zip(arguments).filter_map(operand).collect();
        let primitive = match function {
            Function::Len => F::Len,
            Function::All => F::All,
            Function::Any => F::Any,
            Function::Join => F::JoinWith,
            Function::Split => F::Split,
            Function::Chunk => F::Chunk,
            Function::Unique => F::Unique,
            Function::Sum => F::Sum,
            Function::Round => F::Round,
            Function::Trim => F::Trim,
            Function::Lower => F::Lower,
            Function::Tail => F::Tail,
            Function::Errors => return self.errors(&arguments[0], context.moment),
            Function::Fresh => return self.is_fresh(&arguments[0], context.moment),
            Function::Has => {
                let missing = self.asm.is_null(operands[0]);
                return self.asm.apply(F::Not, [missing]);
            }
        };
        self.asm.expr(vm::Expr::Apply(primitive, operands))
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr, context: Context) -> ExprId {
        let (function, swapped) = match operator {
            Operator::And | Operator::Or => return self.logic(operator, left, right, context),
            Operator::Equal | Operator::NotEqual => (F::Equal, false),
            Operator::Less | Operator::Greater => (F::Less, operator == Operator::Greater),
            Operator::LessOrEqual | Operator::GreaterOrEqual => (F::LessOrEqual, operator == Operator::GreaterOrEqual),
            Operator::Contains => (F::Contains, false),
            Operator::Matches => (F::Matches, false),
            Operator::Add => (F::Add, false),
            Operator::Subtract => (F::Subtract, false),
            Operator::Multiply => (F::Multiply, false),
            Operator::Divide => (F::Divide, false),
            Operator::Remainder => (F::Remainder, false),
            Operator::Default => {
                let (value, default) = (self.replaceable(left, context), self.operand(right, context));
                return self.asm.expr(vm::Expr::Coalesce(value, default));
            }
        };
        let left = self.operand(left, context);
        if let (F::Matches, ExprKind::Literal(serde_json::Value::String(pattern))) = (function, &right.kind) {
            let pattern = self.asm.pattern(&pattern.as_str().into());
            return self.asm.expr(vm::Expr::Matches(left, pattern));
        }
        let right = self.operand(right, context);
        let applied = self.asm.apply(function, if swapped { [right, left] } else { [left, right] });
        if operator == Operator::NotEqual { self.asm.apply(F::Not, [applied]) } else { applied }
    }

    /// Compiles the left operand of `??`, which is null if it is missing or undecided.
    fn replaceable(&mut self, expr: &Expr, context: Context) -> ExprId {
        let ExprKind::Binary(Operator::Default, left, right) = &expr.kind else {
            let value = self.operand(expr, Context { presence: Presence::Optional, ..context });
            return self.null_if_undecided(value);
        };
        let [left, right] = [left, right].map(|side| self.replaceable(side, context));
        self.asm.expr(vm::Expr::Coalesce(left, right))
    }

    fn logic(&mut self, operator: Operator, left: &Expr, right: &Expr, context: Context) -> ExprId {
        let (left, right) = (self.truth(left, context), self.truth(right, context));
        let (yes, no) = (self.asm.constant(true), self.asm.constant(false));
        let right = self.asm.expr(vm::Expr::If(right, yes, no));
        if operator == Operator::Or { self.or(left, right) } else { self.asm.expr(vm::Expr::If(left, right, no)) }
    }

    pub(super) fn or(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let yes = self.asm.constant(true);
        self.asm.expr(vm::Expr::If(left, yes, right))
    }

    fn selector(&mut self, selector: &Selector, context: Context, presence: Presence, usage: Usage) -> ExprId {
        let (root, mut path) = self.root(&selector.root, context);
        let name = self.unit.resolutions.get(&selector.root, context.moment);
        let mut gap = name.map_or(Gap::None, |name| self.gap_of(name));
        if context.in_filter {
            gap = gap.max(context.element_gap).max(Gap::of_field(&selector.root.value));
        }
        let gap = gap.along(&selector.path);
        let inner = Context { element_gap: gap, ..context };
        path.extend(selector.path.iter().map(|access| self.access(&access.value, inner)));
        let value = self.select(root, path, selector.span(), presence, usage, gap);
        if selector.path.is_empty() && gap == Gap::Bound && name.is_some_and(|name| self.is_element_or_null(name)) {
            self.undecided.optional_elements.push(value);
        }
        value
    }

    /// Returns whether a name is that of a step whose value is written like `list[0] ?? null`.
    fn is_element_or_null(&self, name: Resolution) -> bool {
        let (Resolution::Step(id) | Resolution::Previous(id)) = name else { return false };
        if let StepKind::Value(data) = &self.plan[id].kind
            && let Data::Expr(expr) = &**data
            && let ExprKind::Binary(Operator::Default, element, default) = &expr.kind
            && let ExprKind::Select(selector) | ExprKind::Path(_, selector) = &element.kind
            && let ExprKind::Literal(serde_json::Value::Null) = default.kind
        {
            return selector.path.iter().any(|access| matches!(access.value, Access::Index(_) | Access::FromEnd(_)));
        }
        false
    }

    pub(super) fn gap_of(&self, name: Resolution) -> Gap {
        self.unit.gaps.of_name(self.unit.analysis.id, name)
    }

    /// Returns where a name is stored, and the path from there to its value.
    fn root(&mut self, name: &Name, context: Context) -> (Root, Vec<vm::Access>) {
        let resolution = self.unit.resolutions.get(name, context.moment);
        let name = name.value.clone();
        if context.in_filter {
            let outer = resolution.and_then(|resolution| self.slot_in_filter(resolution, context.moment));
            return (Root::Field(name, outer), Vec::new());
        }
        match resolution {
            Some(fact @ Resolution::Fact(_)) => {
                (Root::Slot(self.slot_of(fact, context.moment)), vec![vm::Access::Field(name)])
            }
            Some(resolution) => (Root::Slot(self.slot_of(resolution, context.moment)), Vec::new()),
            // The plan allows the finding about this name, so the read fails at run time on a slot that is never set.
            None => (Root::Slot(self.asm.slot(name)), Vec::new()),
        }
    }

    fn select(
        &mut self,
        root: Root,
        path: Vec<vm::Access>,
        span: Span,
        presence: Presence,
        usage: Usage,
        gap: Gap,
    ) -> ExprId {
        let tolerance = match presence {
            Presence::Optional => Tolerance::Anything,
            Presence::Required if self.plan.rules.selectors_track_failures => Tolerance::FailedSteps,
            Presence::Required if self.plan.rules.null_is_empty => Tolerance::NullRoot,
            Presence::Required => Tolerance::Nothing,
        };
        self.selection(
            Select { root, path: path.into(), tolerance, absent_is_empty: usage == Usage::Text, span: vm_span(span) },
            gap,
        )
    }

    fn access(&mut self, access: &Access, context: Context) -> vm::Access {
        match access {
            Access::Field(name) if self.plan.rules.fields_map_over_lists => vm::Access::Spread(name.clone()),
            Access::Field(name) => vm::Access::Field(name.clone()),
            Access::Index(index) => vm::Access::Index(*index),
            Access::FromEnd(position) => vm::Access::FromEnd(*position),
            Access::Every => vm::Access::Every,
            Access::Filter(test) => {
                let context = Context { in_filter: true, presence: Presence::Required, ..context };
                let test = self.operand(test, context);
                vm::Access::Filter(self.decide(test))
            }
        }
    }

    /// Returns the slot that a filter reads when the element has no field with the name.
    fn slot_in_filter(&mut self, resolution: Resolution, moment: Moment) -> Option<Slot> {
        let Resolution::Fact(fact) = resolution else { return Some(self.slot_of(resolution, moment)) };
        if !self.plan.rules.filters_read_facts {
            return None;
        }
        self.request_fact(fact, moment);
        if !self.pending.facts_in_filters.contains(&fact) {
            self.pending.facts_in_filters.push(fact);
        }
        Some(self.asm.register(Register::Fact(fact)))
    }

    /// Returns the slot for the element of a template's loop.
    pub(super) fn element_slot(&mut self, id: LoopId) -> Slot {
        let name = &self.unit.analysis.scopes.templates[id].variable.value;
        *self.loop_elements.entry(id).or_insert_with(|| self.asm.slot(name.clone()))
    }

    fn slot_of(&mut self, resolution: Resolution, moment: Moment) -> Slot {
        match resolution {
            Resolution::Step(id) | Resolution::Previous(id) | Resolution::Found(id) => self.value(id),
            Resolution::Item(block) => self.step_slot(block, StepSlot::Item),
            Resolution::Iteration(block) => self.step_slot(block, StepSlot::Iteration),
            Resolution::ItemIndex(block) => self.step_slot(block, StepSlot::ItemIndex),
            Resolution::Deps(block) => self.step_slot(block, StepSlot::Deps),
            Resolution::Run => self.asm.register(Register::Run),
            Resolution::Output => self.asm.register(Register::Output),
            Resolution::RunDir => self.unit.folders.run_dir.unwrap_or_else(|| self.asm.slot("%unread".into())),
            Resolution::PlanDir => self.unit.folders.plan_dir.unwrap_or_else(|| self.asm.slot("%unread".into())),
            Resolution::Element(id) => self.element_slot(id),
            Resolution::Position(id) => {
                *self.loop_positions.entry(id).or_insert_with(|| self.asm.slot(POSITION.into()))
            }
            // No name resolves to this, so the slot is never set.
            Resolution::Computed => self.asm.slot("%computed".into()),
            Resolution::Args => self.parameters.args,
            Resolution::Input => {
                self.reads_input = true;
                self.parameters.input
            }
            Resolution::Diff => {
                self.pending.diff = true;
                self.asm.register(Register::Diff)
            }
            Resolution::Fact(fact) => {
                self.request_fact(fact, moment);
                self.asm.register(Register::Facts)
            }
        }
    }

    fn request_fact(&mut self, fact: &str, moment: Moment) {
        self.pending.reader = moment.step();
        if !self.pending.facts.iter().any(|pending| &**pending == fact) {
            self.pending.facts.push(fact.into());
        }
    }
}
