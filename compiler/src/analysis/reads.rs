//! Finds every place where a plan reads a name, and resolves the name.

use crate::analysis::scope::{Point, Resolution, Scopes};
use crate::analysis::template_blocks::BranchId;
use crate::analysis::templates::own_parts;
use crate::ir::{
    Access, ArgumentForm, Call, Command, CommandLine, Condition, Data, Expr, ExprKind, Function, ItemOptions,
    ItemSource, LatestReader, Markup, Merge, Name, Operator, Part, Placeholder, Plan, Selector, Shape, Span, Spanned,
    StepId, StepKind, TagKind, Template, TextTest, Todo,
};

/// When a setting is evaluated. This is more precise than a [`Point`], which only determines the scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// The step is starting. This includes its `if` and its `assert`.
    Start(StepId),
    /// An item of this block is being named and ordered, before it starts.
    Item(StepId),
    /// An item of this block is starting, before its steps.
    Setup(StepId),
    /// An iteration or an item of this block has run its steps.
    Finish(StepId),
    /// The edge with this index is being tried.
    Edge(usize),
    /// The last step has finished.
    Output,
    /// The plan has ended as done, by its last step or by a `stop`. A step that has not run is null.
    Ensures,
}

impl Moment {
    pub fn point(self) -> Point {
        match self {
            Self::Start(id) => Point::Before(id),
            Self::Setup(block) | Self::Finish(block) => Point::Within(block),
            Self::Item(block) => Point::Item(block),
            Self::Edge(_) | Self::Output => Point::Top,
            Self::Ensures => Point::Result,
        }
    }

    /// Returns the step whose setting is evaluated.
    pub fn step(self) -> Option<StepId> {
        match self {
            Self::Start(id) | Self::Item(id) | Self::Setup(id) | Self::Finish(id) => Some(id),
            Self::Edge(_) | Self::Output | Self::Ensures => None,
        }
    }
}

/// A setting that can read names.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub moment: Moment,
    pub content: Content<'a>,
    /// The placeholder whose expression this is.
    pub placeholder: Option<&'a Placeholder>,
    /// The innermost branch of a template's `if` that contains the expression.
    pub branch: Option<BranchId>,
}

impl Site<'_> {
    /// Returns whether the setting is an `assert` or an `ensures`.
    pub fn is_statement(&self) -> bool {
        matches!(self.content, Content::Expr(_, Purpose::Assertion))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    /// A template. Only its braces that stay text are read here. Each of its expressions is a site of its own.
    Template(&'a Template),
    Expr(&'a Expr, Purpose),
    Test(&'a TextTest, Purpose),
    /// The `source` of a parallel with `match`.
    Source(&'a Name),
}

/// What the plan does with the value of an expression or a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The value decides whether to run a step, take a branch or an edge, or merge.
    Choice,
    /// The value decides whether to leave this loop.
    Exit(StepId),
    /// The value gives the items of an `each`.
    Items,
    /// The value is the id of an item.
    ItemId,
    /// The value is the list of the ids that an item waits for.
    Dependencies,
    /// The value is stated to be true, by `assert` or `ensures`. That does not change what the plan does.
    Assertion,
    /// The value is the test of a template's `if` or `elif`.
    TagTest,
    /// The value is the list of a template's `for`.
    TagList,
    /// The value is a whole element of a command's list.
    Argument,
    Value,
}

impl Purpose {
    pub fn is_condition(self) -> bool {
        matches!(self, Self::Choice | Self::Exit(_) | Self::TagTest)
    }
}

/// One read of a name.
#[derive(Clone, Copy, Debug)]
pub struct Read<'a> {
    pub name: &'a Name,
    pub path: &'a [Spanned<Access>],
    /// The expression that the path follows, if it does not follow a name.
    pub base: Option<&'a Expr>,
    /// The index of the site that contains the read.
    pub site: usize,
    pub moment: Moment,
    /// This is `None` if the name is not in scope.
    pub resolution: Option<Resolution>,
    pub form: Form<'a>,
    /// Whether the read accepts a missing value, as `{{x?}}`, `has(x)` and `x ?? y` do.
    pub is_optional: bool,
}

/// Whether it is an error for a read to find nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
}

impl Presence {
    pub fn optional_if(is_optional: bool) -> Self {
        if is_optional { Self::Optional } else { Self::Required }
    }
}

/// How a read is written.
#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    /// The read is all that a placeholder holds, or is the first name in braces that stay text.
    Placeholder(&'a Markup),
    Expression,
    /// The read is in the filter at index `access` of an earlier read's path. A field of the element takes precedence.
    Filter {
        read: usize,
        access: usize,
    },
    /// The `output` of a test.
    Tested,
    /// The argument of a function that is about a step, and does not read its value.
    StepName(Function),
    Source,
}

impl Read<'_> {
    pub fn point(&self) -> Point {
        self.moment.point()
    }

    /// Returns whether the name is the argument of `fresh`.
    pub fn asks_freshness(&self) -> bool {
        matches!(self.form, Form::StepName(Function::Fresh))
    }

    /// Returns the span of the whole selector.
    pub fn span(&self) -> Span {
        self.path.last().map_or(self.name.span, |last| self.name.span.to(last.span))
    }

    /// Returns the step whose value is read.
    pub fn producer(&self) -> Option<StepId> {
        match self.resolution? {
            Resolution::Step(id) | Resolution::Previous(id) => Some(id),
            _ => None,
        }
    }
}

/// Returns every setting that can read names: those of the steps, then those of the edges, `output` and `ensures`.
pub(super) fn sites<'a>(plan: &'a Plan, scopes: &mut Scopes<'a>) -> Vec<Site<'a>> {
    let mut collector =
        SiteCollector { plan, scopes, found: Vec::with_capacity(plan.steps.len()), moment: Moment::Output };
    for (id, _) in plan.all() {
        collector.step(id);
    }
    for (index, edge) in plan.graph.iter().flat_map(|graph| graph.edges.iter().enumerate()) {
        collector.moment = Moment::Edge(index);
        if let Some(when) = &edge.when {
            collector.condition(when, Purpose::Choice);
        }
    }
    collector.moment = Moment::Output;
    if let Some(output) = &plan.output {
        collector.data(&output.value);
    }
    collector.moment = Moment::Ensures;
    if let Some(ensures) = &plan.ensures {
        collector.add(Content::Expr(ensures, Purpose::Assertion));
    }
    collector.found
}

/// Returns every read in these sites. A read precedes the reads in its filters.
pub(super) fn reads<'a>(sites: &[Site<'a>], scopes: &Scopes<'_>) -> Vec<Read<'a>> {
    let mut collector =
        ReadCollector { scopes, found: Vec::with_capacity(sites.len()), site: 0, moment: Moment::Output };
    for (index, site) in sites.iter().enumerate() {
        (collector.site, collector.moment) = (index, site.moment);
        match site.content {
            Content::Template(template) => collector.text_braces(template),
            Content::Expr(expr, Purpose::Dependencies) => collector.expr(expr, Form::Expression, Presence::Optional),
            Content::Expr(expr, _) => match site.placeholder {
                Some(placeholder) => collector.placeholder(placeholder),
                None => collector.expr(expr, Form::Expression, Presence::Required),
            },
            Content::Test(TextTest { output: Some(name), .. }, _) => {
                collector.add(name, &[], Form::Tested, Presence::Required)
            }
            Content::Test(TextTest { output: None, .. }, _) => {}
            Content::Source(name) => collector.add(name, &[], Form::Source, Presence::Required),
        }
    }
    collector.found
}

/// Returns every moment at which a plan reads the most recent step, with the reason.
pub(super) fn latest_readers(plan: &Plan, sites: &[Site<'_>]) -> impl Iterator<Item = (Moment, LatestReader)> {
    let tests = sites.iter().filter_map(|site| match site.content {
        Content::Test(TextTest { output: None, .. }, _) => Some((site.moment, LatestReader::TextTest)),
        _ => None,
    });
    let steps = plan.all().filter_map(|(id, step)| Some((Moment::Start(id), step.kind.properties().reads_latest?)));
    let result = plan.output.is_none().then_some((Moment::Output, LatestReader::Result));
    tests.chain(steps).chain(result)
}

struct SiteCollector<'a, 's> {
    plan: &'a Plan,
    scopes: &'s mut Scopes<'a>,
    found: Vec<Site<'a>>,
    moment: Moment,
}

impl<'a> SiteCollector<'a, '_> {
    fn add(&mut self, content: Content<'a>) {
        self.found.push(Site { moment: self.moment, content, placeholder: None, branch: None });
    }

    fn templates(&mut self, templates: impl IntoIterator<Item = &'a Template>) {
        templates.into_iter().for_each(|template| self.template(template, Purpose::Value));
    }

    /// `if_alone` is the purpose of a placeholder that is the whole template.
    fn template(&mut self, template: &'a Template, if_alone: Purpose) {
        self.add(Content::Template(template));
        for (part, branch) in own_parts(template, self.moment.point(), self.scopes) {
            let Some(expr) = part.expr() else { continue };
            let (purpose, placeholder) = match part {
                Part::Placeholder(found) if template.parts.len() == 1 => (if_alone, Some(&**found)),
                Part::Placeholder(found) => (Purpose::Value, Some(&**found)),
                Part::Tag(tag) if matches!(tag.kind, TagKind::For { .. }) => (Purpose::TagList, None),
                Part::Tag(_) | Part::Text(_) => (Purpose::TagTest, None),
            };
            self.found.push(Site { moment: self.moment, content: Content::Expr(expr, purpose), placeholder, branch });
        }
    }

    fn condition(&mut self, condition: &'a Condition, purpose: Purpose) {
        self.add(match condition {
            Condition::Expr(expr) => Content::Expr(expr, purpose),
            Condition::Text(test) => Content::Test(test, purpose),
        });
    }

    fn step(&mut self, id: StepId) {
        let plan = self.plan;
        self.moment = Moment::Start(id);
        if let Some(guard) = &plan[id].guard {
            self.condition(guard, Purpose::Choice);
        }
        if let Some(assertion) = &plan[id].assertion {
            self.add(Content::Expr(assertion, Purpose::Assertion));
        }
        match &plan[id].kind {
            StepKind::Call(call) => self.call(call),
            StepKind::Command(command) => self.command(command),
            StepKind::Ask(ask) => self.templates([&ask.prompt]),
            StepKind::Pick(pick) => {
                if let Some(ranking) = &pick.ranking {
                    self.add(Content::Expr(ranking, Purpose::Value));
                }
            }
            StepKind::Use(used) => {
                self.templates(&used.input);
                used.args.iter().for_each(|(_, data)| self.data(data));
            }
            StepKind::Value(data) => self.data(data),
            StepKind::Break(condition) => {
                self.condition(condition, plan.enclosing_loop(id).map_or(Purpose::Choice, Purpose::Exit));
            }
            StepKind::Stop(stop) => self.templates([&stop.message]),
            StepKind::Write(write) => self.templates([&write.path, &write.text]),
            StepKind::Each(each) => {
                match &each.over {
                    ItemSource::List(list) => self.add(Content::Expr(list, Purpose::Items)),
                    ItemSource::Matches { source, .. } => self.add(Content::Source(source)),
                    ItemSource::Copies { .. } => {}
                }
                self.item_options(id, &each.items);
                let Some(worktree) = &each.worktree else { return };
                self.moment = Moment::Setup(id);
                if let Some(setup) = &worktree.setup {
                    self.command(setup);
                }
                self.moment = Moment::Finish(id);
                if let Merge::If(merge) = &worktree.merge {
                    self.add(Content::Expr(merge, Purpose::Choice));
                }
            }
            StepKind::Loop(block) => {
                self.moment = Moment::Finish(id);
                if let Some(until) = &block.until {
                    self.condition(until, Purpose::Exit(id));
                }
            }
            StepKind::Conditional(block) => self.condition(&block.condition, Purpose::Choice),
            StepKind::Wait(_)
            | StepKind::Sequence(_)
            | StepKind::Parallel(_)
            | StepKind::UntilQuiet(_)
            | StepKind::Hole(_) => {}
        }
    }

    fn item_options(&mut self, block: StepId, items: &'a ItemOptions) {
        self.moment = Moment::Item(block);
        self.templates(&items.label);
        for (expr, purpose) in [(&items.id, Purpose::ItemId), (&items.after, Purpose::Dependencies)] {
            if let Some(expr) = expr {
                self.add(Content::Expr(expr, purpose));
            }
        }
    }

    fn call(&mut self, call: &'a Call) {
        self.templates(call.label.iter().chain(&call.model).chain([&call.prompt]));
        self.templates(call.cache.iter().flat_map(|cache| &cache.value));
        match call.todo.as_ref().map(|todo| &todo.value) {
            Some(Todo::From(rows)) => self.add(Content::Expr(rows, Purpose::Value)),
            Some(Todo::Rows(rows)) => self.templates(rows),
            None => {}
        }
    }

    fn command(&mut self, command: &'a Command) {
        if let CommandLine::Argv { arguments, .. } = &command.line {
            arguments.iter().for_each(|argument| self.template(argument, Purpose::Argument));
        }
        self.templates(command.stdin.iter().chain(command.env.iter().map(|(_, value)| value)));
    }

    fn data(&mut self, data: &'a Data) {
        match data {
            Data::Expr(expr) => self.add(Content::Expr(expr, Purpose::Value)),
            Data::Template(template) => self.templates([template]),
            Data::List(items) => items.iter().for_each(|item| self.data(item)),
            Data::Record(fields) => fields.iter().for_each(|(_, field)| self.data(field)),
        }
    }
}

struct ReadCollector<'a, 's> {
    scopes: &'s Scopes<'s>,
    found: Vec<Read<'a>>,
    site: usize,
    moment: Moment,
}

impl<'a> ReadCollector<'a, '_> {
    fn add(&mut self, name: &'a Name, path: &'a [Spanned<Access>], form: Form<'a>, presence: Presence) {
        let is_optional = presence == Presence::Optional;
        let resolution = self.scopes.resolve_name(name, self.moment.point());
        self.found.push(Read {
            name,
            path,
            base: None,
            site: self.site,
            moment: self.moment,
            resolution,
            form,
            is_optional,
        });
    }

    /// Adds an unresolved read for each pair of braces that stays text, because its name may be a mistake.
    fn text_braces(&mut self, template: &'a Template) {
        for part in &template.parts {
            let Some(markup @ Markup { name: Some(name), .. }) = part.markup() else { continue };
            let is_later_tag = matches!(part, Part::Tag(tag) if tag.continues_block());
            if markup.shape == Shape::Other || is_later_tag || self.scopes.owns(markup, self.moment.point()) {
                continue;
            }
            let (read, selector) =
                (self.found.len(), if let Part::Placeholder(found) = part { found.selector() } else { None });
            let path = selector.filter(|_| !markup.after_dollar).map_or(&[][..], |selector| &selector.path);
            self.add(name, path, Form::Placeholder(markup), Presence::Optional);
            self.found[read].resolution = None;
        }
    }

    fn placeholder(&mut self, placeholder: &'a Placeholder) {
        let form =
            if placeholder.selector().is_some() { Form::Placeholder(&placeholder.markup) } else { Form::Expression };
        self.expr(&placeholder.expr, form, Presence::optional_if(placeholder.optional));
    }

    fn selector(&mut self, selector: &'a Selector, form: Form<'a>, presence: Presence) {
        let read = self.found.len();
        self.add(&selector.root, &selector.path, form, presence);
        self.filters(read, selector);
    }

    fn filters(&mut self, read: usize, selector: &'a Selector) {
        for (access, part) in selector.path.iter().enumerate() {
            if let Access::Filter(test) = &part.value {
                self.expr(test, Form::Filter { read, access }, Presence::Required);
            }
        }
    }

    fn expr(&mut self, expr: &'a Expr, form: Form<'a>, presence: Presence) {
        match &expr.kind {
            ExprKind::Select(selector) => self.selector(selector, form, presence),
            ExprKind::Path(base, selector) => {
                let read = self.found.len();
                self.add(&selector.root, &selector.path, form, presence);
                (self.found[read].base, self.found[read].resolution) = (Some(&**base), Some(Resolution::Computed));
                self.expr(base, form, presence);
                self.filters(read, selector);
            }
            ExprKind::Apply(function, arguments) => {
                for (parameter, argument) in function.signature().parameters.iter().zip(arguments) {
                    match parameter.form {
                        ArgumentForm::Expression => self.expr(argument, form, presence),
                        ArgumentForm::Selector => self.expr(argument, form, Presence::Optional),
                        ArgumentForm::StepName => self.expr(argument, Form::StepName(*function), Presence::Optional),
                    }
                }
            }
            ExprKind::Binary(Operator::Default, value, default) => {
                self.expr(value, form, Presence::Optional);
                self.expr(default, form, presence);
            }
            ExprKind::Not(_) | ExprKind::Binary(..) => {
                expr.operands().for_each(|operand| self.expr(operand, form, presence))
            }
            ExprKind::Literal(_) | ExprKind::Hole => {}
        }
    }
}
