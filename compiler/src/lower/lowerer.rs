//! The lowering context that all dialects share. It numbers the steps and parses templates and expressions.

use std::sync::Arc;

use planc_grammar::{self as grammar, TermCount};
use planc_vm::{Agent, PlanLimits, Text, Value};

use super::context::Context;
use super::plain_texts::plain_texts;
use crate::ir::*;
use crate::keys::{Item, Key, Table, Type};
use crate::{Code, Finding, Map, Source};

pub const DESCRIPTION: Key = Key::new("description", Type::Text, "The purpose of the plan, which `planc list` shows.");
pub const CONCURRENCY: Key = Key::new(
    "concurrency",
    Type::POSITIVE,
    "The maximum number of calls and commands that run at once. It can only lower the configured limit.",
);
pub const MAX_AGENTS: Key = Key::new(
    "max_agents",
    Type::POSITIVE,
    "The maximum number of agent starts in the run. It can only lower the configured limit.",
);

pub struct Lowerer<'r, 's> {
    pub(super) context: &'r mut Context<'s>,
    pub(super) path: Text,
    pub(super) dialect: Dialect,
    pub(super) steps: Vec<Step>,
    /// The block whose steps are being lowered.
    parent: Option<StepId>,
    /// The number of generated names so far, by kind of step.
    unnamed: Map<&'static str, u32>,
    /// The agents that the plan has defined or referred to so far.
    pub(super) agents: Map<Text, Arc<Agent>>,
    /// The roles that the plan has referred to so far, and that nothing defines.
    pub(super) undefined_roles: Map<Text, Arc<Agent>>,
    /// The plan's `schemas`.
    pub(super) schemas: Map<Text, (Value, planc_vm::PropertyOrder)>,
    /// The total size of the prompt files in bytes. A file counts once for each step that uses it.
    pub(super) included: usize,
}

/// The parts of a plan, other than its steps, that a dialect provides.
pub struct Outline {
    pub rules: Rules,
    pub body: Vec<StepId>,
    pub graph: Option<Graph>,
    pub args: Option<Vec<Argument>>,
    pub output: Option<Spanned<Data>>,
    pub finally: Option<StepId>,
    pub ensures: Option<Expr>,
    pub untrusted: Vec<Selector>,
    pub limits: PlanLimits,
}

impl Outline {
    /// Returns the outline of a plan that only runs its steps in order.
    pub fn new(rules: Rules, body: Vec<StepId>, limits: PlanLimits) -> Self {
        Self {
            rules,
            body,
            graph: None,
            args: None,
            output: None,
            finally: None,
            ensures: None,
            untrusted: Vec::new(),
            limits,
        }
    }
}

impl Step {
    /// Returns a step that other steps can read by name. Its kind is filled in later.
    pub(super) fn named(name: Name, span: Span) -> Self {
        let kind = StepKind::Hole(Vec::new());
        Self {
            name,
            named: true,
            lacks_name: false,
            parent: None,
            guard: None,
            assertion: None,
            optional: false,
            copies: None,
            kind,
            span,
        }
    }

    pub(super) fn unnamed(name: Name, span: Span) -> Self {
        Self { named: false, ..Self::named(name, span) }
    }
}

impl<'r, 's> Lowerer<'r, 's> {
    pub(super) fn new(context: &'r mut Context<'s>, source: &Source, dialect: Dialect) -> Self {
        Self {
            context,
            path: source.path.clone(),
            dialect,
            steps: Vec::new(),
            parent: None,
            unnamed: Map::default(),
            agents: Map::default(),
            undefined_roles: Map::default(),
            schemas: Map::default(),
            included: 0,
        }
    }

    pub(super) fn finish(self, table: &Table<'_>, outline: Outline, unknown_keys: Vec<UnknownKey>, span: Span) -> Plan {
        let file = self.path.rsplit(['/', '\\']).next().unwrap_or_default();
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let name = table.name("name").unwrap_or_else(|| Name::new(stem.into(), Span::new(span.start, span.start)));
        Plan {
            name,
            description: table.shared("description"),
            dialect: self.dialect,
            rules: outline.rules.in_edition(self.context.edition),
            plain_texts: plain_texts(table, self.braces()),
            is_built_in: self.path.starts_with(Source::BUILT_IN),
            steps: self.steps,
            body: outline.body,
            graph: outline.graph,
            finally: outline.finally,
            args: outline.args,
            output: outline.output,
            ensures: outline.ensures,
            untrusted: outline.untrusted,
            limits: outline.limits,
            unknown_keys,
            span,
        }
    }

    pub fn report(&mut self, finding: Finding) {
        self.context.report.add(finding);
    }

    /// Adds a step, and then calls `kind` to lower its kind and any steps inside it.
    pub fn add(&mut self, step: Step, kind: impl FnOnce(&mut Self) -> StepKind) -> StepId {
        let id = StepId(self.steps.len() as u32);
        let parent = self.parent.replace(id);
        self.steps.push(Step { parent, ..step });
        self.steps[id.index()].kind = kind(self);
        self.parent = parent;
        id
    }

    /// Lowers each table of a list as a step. Any other item becomes a hole.
    pub fn add_all(
        &mut self,
        items: &[Item<'_>],
        mut read: impl FnMut(&mut Self, &Table<'_>) -> StepId,
    ) -> Vec<StepId> {
        let one = |item: &Item<'_>| match item.table() {
            Some(table) => read(self, table),
            None => {
                let step = self.lacking_name("step", item.span());
                self.add(step, |_| StepKind::Hole(Vec::new()))
            }
        };
        items.iter().map(one).collect()
    }

    /// Returns a step with a generated name, such as `loop` or `loop-2`.
    pub fn nameless(&mut self, kind: &'static str, span: Span) -> Step {
        let count = *self.unnamed.entry(kind).and_modify(|count| *count += 1).or_insert(1);
        let name = if count == 1 { kind.into() } else { format!("{kind}-{count}").into() };
        Step::unnamed(Name::new(name, Span::new(span.start, span.start)), span)
    }

    /// Returns a step whose required name is missing or invalid.
    pub fn lacking_name(&mut self, kind: &'static str, span: Span) -> Step {
        Step { lacks_name: true, ..self.nameless(kind, span) }
    }

    /// Returns a step with the name that the plan gives it, and reports a reserved name. `reserved` pairs each name
    /// with its meaning.
    pub fn own_name(&mut self, name: Name, reserved: &[(&str, &str)], span: Span) -> Step {
        let Some((word, meaning)) = reserved.iter().find(|(word, _)| **word == *name.value) else {
            return Step::named(name, span);
        };
        let message = format!("`{word}` is a reserved name: it refers to {meaning}");
        self.report(Finding::error(Code::ReservedName, name.span, message).help("choose another name"));
        Step::unnamed(name, span)
    }

    /// Returns the rules of the dialect, without those that depend on what the plan contains.
    pub(super) fn rules(&self) -> Rules {
        Rules::of(self.dialect).in_edition(self.context.edition)
    }

    pub(super) fn braces(&self) -> Braces {
        self.rules().braces
    }

    pub fn parse_template(&mut self, text: &grammar::Text<'_>) -> Template {
        let braces = self.braces();
        let template =
            self.counted(text.span(), |this| this.parse(|problems| grammar::template(text, braces, problems)));
        let template = template.unwrap_or(Template::empty(text.span()));
        for expr in template.parts.iter().filter_map(Part::expr) {
            self.context.patterns.check_expression(expr, self.context.report);
        }
        template
    }

    /// Parses an item as a template. An invalid item gives an empty template.
    pub fn template(&mut self, item: &Item<'_>) -> Template {
        item.text().map_or(Template::empty(item.span()), |text| self.parse_template(text))
    }

    pub fn template_of(&mut self, table: &Table<'_>, key: &str) -> Option<Template> {
        table.get(key).map(|item| self.template(item))
    }

    /// Parses the template under a required key.
    pub fn required_template(&mut self, table: &Table<'_>, key: &str) -> Template {
        self.template_of(table, key).unwrap_or(Template::empty(table.span))
    }

    /// Parses text as an expression. Any other value is a literal.
    pub fn parse_expression(&mut self, node: &grammar::Node<'_>) -> Expr {
        let Some(text) = node.text() else { return self.literal(node) };
        let expr = self.counted(text.span(), |this| this.parse(|problems| grammar::expression(text, problems)));
        let expr = expr.unwrap_or(hole(node.span));
        self.context.patterns.check_expression(&expr, self.context.report);
        expr
    }

    pub fn literal(&mut self, node: &grammar::Node<'_>) -> Expr {
        Expr { kind: self.json(node).map_or(ExprKind::Hole, ExprKind::Literal), span: node.span }
    }

    /// Converts a node to JSON. If it returns `None`, an error has been reported.
    pub fn json(&mut self, node: &grammar::Node<'_>) -> Option<serde_json::Value> {
        let json = node.to_json();
        if let Some(span) = json.is_none().then(|| non_finite_number(node)).flatten() {
            self.report(Finding::error(Code::InvalidValue, span, "this number must be finite"));
        }
        json
    }

    pub fn expression(&mut self, item: &Item<'_>) -> Expr {
        item.node().map_or(hole(item.span()), |node| self.parse_expression(node))
    }

    /// Parses an expression that must be a lone selector.
    pub fn selector(&mut self, item: &Item<'_>) -> Expr {
        let selector = item.text().and_then(|text| {
            self.counted(text.span(), |this| this.parse(|problems| grammar::selector(text, problems)))?
        });
        let Some(selector) = selector else { return hole(item.span()) };
        self.context.patterns.check_selector(&selector, self.context.report);
        Expr { span: selector.span(), kind: ExprKind::Select(selector) }
    }

    /// Parses the text at `span` and counts its terms toward the limit. Returns `None` past the limit.
    pub fn counted<T: TermCount>(&mut self, span: Span, parse: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let cached = self.context.terms.cached(span);
        self.context.terms.add(cached.unwrap_or(0), span, self.context.report)?;
        let parsed = parse(self);
        if cached.is_none() {
            self.context.terms.add(parsed.term_count(), span, self.context.report)?;
        }
        Some(parsed)
    }

    /// Runs one of the grammar's parsers and reports its problems.
    pub fn parse<T>(&mut self, parser: impl FnOnce(&mut Vec<grammar::Problem>) -> T) -> T {
        let mut problems = Vec::new();
        let parsed = parser(&mut problems);
        self.context.report.problems(problems);
        parsed
    }
}

pub fn limits(plan: &Table<'_>) -> PlanLimits {
    PlanLimits { concurrency: plan.count("concurrency"), max_agents: plan.count("max_agents"), ..PlanLimits::default() }
}

/// Returns the `output` of a plan whose result is one expression.
pub fn output_of(expr: Expr) -> Spanned<Data> {
    Spanned { span: expr.span, value: Data::Expr(expr) }
}

pub fn hole(span: Span) -> Expr {
    Expr { kind: ExprKind::Hole, span }
}

/// Returns a template that sends the text unchanged.
pub fn verbatim(text: Name) -> Template {
    Template { span: text.span, parts: vec![Part::Text(text)] }
}

/// Returns the span of a key or, if it is absent, of the table's first key.
pub fn key_span(table: &Table<'_>, key: &str) -> Span {
    table.field(key).or(table.fields.first()).map_or(table.span, |field| field.key_span)
}

fn non_finite_number(node: &grammar::Node<'_>) -> Option<Span> {
    match &node.value {
        grammar::Value::Float(number) if !number.is_finite() => Some(node.span),
        grammar::Value::List(items) => items.iter().find_map(non_finite_number),
        grammar::Value::Table(entries) => entries.iter().find_map(|entry| non_finite_number(&entry.node)),
        _ => None,
    }
}
