//! The symbol table of a plan, and the scoping rules that say what a name resolves to at each point.

use super::template_blocks::{LoopId, POSITION, TemplateBlocks};
use crate::Map;
use crate::ir::{AfterDollar, Body, Each, ItemSource, Markup, Name, Part, Plan, Shape, StepId, StepKind, Template};

/// The largest number of steps with one name that are told apart. The limit keeps a query constant in time.
const MAX_DEFINITIONS: usize = 32;

/// The built-in names that only a block defines.
pub(crate) const BLOCK_NAMES: [&str; 6] = ["item", "item_index", "deps", "prev", "iteration", "diff"];

/// The built-in names other than those of blocks and the host facts.
const PLAN_NAMES: [&str; 6] = ["input", "args", "run", "output", "RUN_DIR", "PLAN_DIR"];

/// Returns every name that is built in at some point of some plan.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    PLAN_NAMES.into_iter().chain(BLOCK_NAMES).chain(FACTS)
}

/// The host facts that a plan can read.
pub const FACTS: [&str; 12] = [
    "DATE",
    "CWD",
    "SHELL",
    "OS",
    "BINARIES",
    "ROLE",
    "SYSTEM",
    "CONTEXT",
    "GIT_STATUS",
    "GIT_TREE",
    "README",
    "TEST_COMMAND",
];

/// A position in a plan, as far as it determines which names are in scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    /// The step is starting. This covers its `if`, its prompt, and a block's `each` or `condition`.
    Before(StepId),
    /// The point is in this block but outside its steps, as a loop's exit condition and `setup` and `merge` are.
    Within(StepId),
    /// The point is outside every step, as an edge's condition and the plan's `output` are.
    Top,
    /// The point has an item of this block that has not started, as `label`, `id` and `after` do.
    Item(StepId),
    /// The plan's result is known, as it is in `ensures`.
    Result,
}

/// What a name resolves to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// The value of a step. Where steps share a name they share the value, and this is the first of them.
    /// The flow analysis tells whether that step has already run.
    Step(StepId),
    Input,
    Args,
    /// The current item of this block.
    Item(StepId),
    /// The position of the current item of this block, counted from 0.
    ItemIndex(StepId),
    /// The values of the items that the current item of this block waits for.
    Deps(StepId),
    /// The value of this step, which is the previous stage of the item's pipeline.
    Previous(StepId),
    /// The iteration number of this loop, counted from 1.
    Iteration(StepId),
    /// What this `until_quiet` block has found so far.
    Found(StepId),
    /// The change in the current item's worktree.
    Diff,
    Fact(&'static str),
    /// The current element of this loop in a template.
    Element(LoopId),
    /// The position of that element.
    Position(LoopId),
    /// Not a name, but the value of an expression that a path follows.
    Computed,
    /// How the run has ended, which `finally` reads.
    Run,
    /// The plan's result, which `ensures` reads.
    Output,
    RunDir,
    PlanDir,
}

impl Resolution {
    /// Returns the step whose value this is, or the block that defines it.
    pub fn step(self) -> Option<StepId> {
        match self {
            Self::Step(id)
            | Self::Item(id)
            | Self::ItemIndex(id)
            | Self::Deps(id)
            | Self::Previous(id)
            | Self::Iteration(id)
            | Self::Found(id) => Some(id),
            Self::Input | Self::Args | Self::Diff | Self::Fact(_) => None,
            Self::Run | Self::Output | Self::RunDir | Self::PlanDir | Self::Computed => None,
            Self::Element(_) | Self::Position(_) => None,
        }
    }

    /// Returns whether this is a text that describes the machine or the project, which every step can read.
    pub fn is_from_host(self) -> bool {
        matches!(self, Self::Fact(_) | Self::RunDir | Self::PlanDir)
    }
}

/// The names of one plan.
pub struct Scopes<'a> {
    plan: &'a Plan,
    /// The first step with each name.
    steps: Map<&'a str, StepId>,
    /// For a name that several steps have, all of those steps, under the first of them.
    redefinitions: Map<StepId, Vec<StepId>>,
    /// For each step, the first step with its name. A step without a name maps to itself.
    first_definitions: Vec<StepId>,
    pub templates: TemplateBlocks<'a, Point>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let mut steps = Map::with_capacity_and_hasher(plan.steps.len(), Default::default());
        let mut redefinitions = Map::<_, Vec<_>>::default();
        let mut first_definitions = Vec::with_capacity(plan.steps.len());
        for (id, step) in plan.all() {
            let first = if step.named { *steps.entry(&*step.name.value).or_insert(id) } else { id };
            if first != id {
                redefinitions.entry(first).or_insert_with(|| vec![first]).push(id);
            }
            first_definitions.push(first);
        }
        Self { plan, steps, redefinitions, first_definitions, templates: TemplateBlocks::new() }
    }

    /// Returns the step that stores the value of `id`. Where names may be reused, that is the first with its name.
    pub fn variable(&self, id: StepId) -> StepId {
        if self.plan.rules.allows_name_reuse { self.first_definitions[id.index()] } else { id }
    }

    /// Returns the steps whose value a name may have at a point, given the first step with that name.
    ///
    /// Returns `None` if the name is duplicated by mistake, or if too many steps have it.
    pub fn reaching_definitions(&self, first: StepId, point: Point) -> Option<Vec<StepId>> {
        let plan = self.plan;
        let Some(all) = self.redefinitions.get(&first) else { return Some(vec![first]) };
        if !plan.rules.allows_name_reuse || all.len() > MAX_DEFINITIONS {
            return None;
        }
        let outermost = self.blocks(point).last();
        let is_earlier = |id: StepId| match point {
            Point::Before(reader) | Point::Within(reader) | Point::Item(reader) => id < reader,
            Point::Top | Point::Result => true,
        };
        let last_certain = all.iter().rposition(|&id| {
            is_earlier(id) && plan[id].parent.is_none() && plan[id].guard.is_none() && Some(id) != outermost
        });
        let shares_block = |id: StepId| outermost.is_some() && plan.ancestors(id).last() == outermost;
        Some(
            all[last_certain.unwrap_or(0)..].iter().copied().filter(|&id| is_earlier(id) || shares_block(id)).collect(),
        )
    }

    /// Returns the first step with this name anywhere in the plan.
    pub fn step(&self, name: &str) -> Option<StepId> {
        self.steps.get(name).copied()
    }

    /// Resolves the root of a selector. Inside a filter, a field of the element takes precedence over the result.
    pub fn resolve(&self, name: &str, point: Point) -> Option<Resolution> {
        self.resolve_with(name, self.step(name), point)
    }

    /// Works like [`Self::resolve`] for a name in the source, where the loops of a template can hide other names.
    pub fn resolve_name(&self, name: &Name, point: Point) -> Option<Resolution> {
        let found = self.loop_names(point, name.span.start).find(|(word, _)| **word == *name.value);
        found.map(|(_, resolution)| resolution).or_else(|| self.resolve(&name.value, point))
    }

    /// Returns the names that the loops of a template define at an offset, innermost first.
    pub fn loop_names(&self, point: Point, offset: u32) -> impl Iterator<Item = (&'a str, Resolution)> {
        let names =
            |id| [(&*self.templates[id].variable.value, Resolution::Element(id)), (POSITION, Resolution::Position(id))];
        self.templates.loops_around(point, offset).flat_map(names)
    }

    /// Returns whether braces are the plan's and not text, which depends on the first name that they read.
    pub fn owns(&self, markup: &Markup, point: Point) -> bool {
        let Some(name) = &markup.name else { return markup.shape == Shape::ConstantCall };
        let is_text = markup.after_dollar
            && match self.plan.rules.after_dollar {
                AfterDollar::Text => true,
                AfterDollar::PlaceholderIfBare => markup.typed.len() != name.value.len() + "{{}}".len(),
                AfterDollar::Placeholder => false,
            };
        !is_text && self.resolve_name(name, point).is_some()
    }

    /// Works like [`Self::owns`] for a part of a template. All the tags of a block follow the one that opens it.
    pub fn owns_part(&self, template: &Template, part: &Part, point: Point) -> bool {
        let deciding = match part {
            Part::Tag(tag) if tag.opener.is_none() && tag.continues_block() => return false,
            Part::Tag(tag) => tag.opener.map_or(part, |opener| &template.parts[opener]),
            Part::Text(_) | Part::Placeholder(_) => part,
        };
        deciding.markup().is_some_and(|markup| self.owns(markup, point))
    }

    /// `step` is the step that has this name, if there is one.
    fn resolve_with(&self, name: &str, step: Option<StepId>, point: Point) -> Option<Resolution> {
        match step.filter(|&id| self.hidden_by(id, point).is_none()) {
            Some(id) => Some(self.resolve_step(id, point)),
            None => {
                self.aliased_block(name, point).map(Resolution::Item).or_else(|| self.resolve_built_in(name, point))
            }
        }
    }

    /// Returns the innermost block around a point whose `as` is this name.
    pub fn aliased_block(&self, name: &str, point: Point) -> Option<StepId> {
        self.blocks(point).find(|&block| self.alias(block) == Some(name))
    }

    fn alias(&self, block: StepId) -> Option<&'a str> {
        Some(&self.plan[block].kind.as_each()?.items.alias.as_ref()?.value)
    }

    /// Returns the block that puts a step's name out of scope at this point, if there is one.
    pub fn hidden_by(&self, id: StepId, point: Point) -> Option<StepId> {
        let closed = self.plan.ancestors(id).find(|&block| !self.plan[block].kind.exports_names())?;
        self.blocks(point).all(|block| block != closed).then_some(closed)
    }

    /// Returns every name that is in scope at this point.
    pub fn visible(&self, point: Point) -> impl Iterator<Item = (&'a str, Resolution)> {
        let aliases = self.blocks(point).filter_map(|block| self.alias(block));
        let built_in = built_in_names().filter(move |name| self.aliased_block(name, point).is_none());
        let words = aliases.chain(built_in.map(|name| name as &'a str));
        let steps = self.steps.iter().map(|(&name, &id)| (name, Some(id)));
        let names = steps.chain(words.filter(|word| !self.steps.contains_key(word)).map(|word| (word, None)));
        names.filter_map(move |(name, step)| Some((name, self.resolve_with(name, step, point)?)))
    }

    /// Returns the blocks around a point, innermost first.
    pub fn blocks(&self, point: Point) -> impl Iterator<Item = StepId> + use<'a> {
        let plan = self.plan;
        let innermost = match point {
            Point::Before(id) => plan[id].parent,
            Point::Within(block) | Point::Item(block) => Some(block),
            Point::Top | Point::Result => None,
        };
        std::iter::successors(innermost, move |&block| plan[block].parent)
    }

    /// Inside some blocks, the block's own name stands for something other than its final value.
    fn resolve_step(&self, id: StepId, point: Point) -> Resolution {
        let inside = match &self.plan[id].kind {
            StepKind::Each(each) if matches!(each.over, ItemSource::Matches { .. }) => Resolution::Item(id),
            StepKind::UntilQuiet(_) => Resolution::Found(id),
            StepKind::Call(_)
            | StepKind::Command(_)
            | StepKind::Ask(_)
            | StepKind::Pick(_)
            | StepKind::Use(_)
            | StepKind::Value(_)
            | StepKind::Break(_)
            | StepKind::Stop(_)
            | StepKind::Wait(_)
            | StepKind::Write(_)
            | StepKind::Sequence(_)
            | StepKind::Parallel(_)
            | StepKind::Each(_)
            | StepKind::Loop(_)
            | StepKind::Conditional(_)
            | StepKind::Hole(_) => return Resolution::Step(id),
        };
        if self.blocks(point).any(|block| block == id) { inside } else { Resolution::Step(id) }
    }

    fn resolve_built_in(&self, name: &str, point: Point) -> Option<Resolution> {
        let (plan, rules) = (self.plan, self.plan.rules);
        let each_blocks = |accepts: fn(&Each) -> bool| {
            self.blocks(point).filter(move |&block| plan[block].kind.as_each().is_some_and(accepts))
        };
        let pipeline = || each_blocks(|each| matches!(each.over, ItemSource::List(_))).next();
        let has_started = |&block: &StepId| point != Point::Item(block);
        match name {
            "input" if rules.has_input => Some(Resolution::Input),
            _ if !rules.has_block_names => None,
            "args" => Some(Resolution::Args),
            "item" => pipeline().map(Resolution::Item),
            "prev" => self.previous_stage(pipeline()?, point).map(Resolution::Previous),
            "iteration" => {
                self.blocks(point).find(|&block| plan[block].kind.body() == Body::Loop).map(Resolution::Iteration)
            }
            "diff" => each_blocks(|each| each.worktree.is_some()).find(has_started).map(|_| Resolution::Diff),
            "deps" => each_blocks(|each| each.items.after.is_some()).find(has_started).map(Resolution::Deps),
            "run" => self.blocks(point).next().filter(|&block| plan.is_in_finally(block)).map(|_| Resolution::Run),
            "output" => (point == Point::Result).then_some(Resolution::Output),
            "item_index" if rules.has_index_and_directories => pipeline().map(Resolution::ItemIndex),
            "RUN_DIR" if rules.has_index_and_directories => Some(Resolution::RunDir),
            "PLAN_DIR" if rules.has_index_and_directories => Some(Resolution::PlanDir),
            _ => FACTS.into_iter().find(|&fact| rules.has_host_facts && fact == name).map(Resolution::Fact),
        }
    }

    fn previous_stage(&self, pipeline: StepId, point: Point) -> Option<StepId> {
        let stages = self.plan[pipeline].kind.steps();
        let done = match point {
            Point::Within(block) if block == pipeline => stages.len(),
            // Ids follow the file, so the stage that contains a step is the last one that is not after it.
            Point::Before(id) | Point::Within(id) => stages.partition_point(|&stage| stage <= id).saturating_sub(1),
            Point::Item(_) | Point::Top | Point::Result => 0,
        };
        self.plan.last_with_value(&stages[..done])
    }
}
