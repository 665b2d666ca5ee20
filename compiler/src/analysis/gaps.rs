//! Determines which names can hold a value that failed steps have left incomplete.
//!
//! The machine marks such a value, and the mark goes wherever the value goes. This analysis only spares the other reads
//! a test of the marks, so it may include names that never hold one.

use std::collections::BTreeSet;

use super::reads::{Content, Moment};
use super::scope::Resolution;
use super::{Analysis, PlanAnalysis};
use crate::Map;
use crate::ir::{Access, Data, Expr, ExprKind, Function, ItemSource, Join, Plan, PlanId, Spanned, StepId, StepKind};

/// How much failures can have affected a value. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    #[default]
    None,
    /// The value can be the null of a step that failed, and is otherwise complete.
    Failed,
    /// Any part of the value can be such a null, or a list that has lost one.
    Partial,
    /// Any part of the value can be marked as a bound.
    Bound,
}

impl Gap {
    /// Returns the gap of a value that contains or combines one with this gap.
    pub fn as_part(self) -> Self {
        if self == Self::Failed { Self::Partial } else { self }
    }

    /// Returns the gap of what a path selects from a value with this gap.
    pub fn along(self, path: &[Spanned<Access>]) -> Self {
        let gap = path.iter().map(|access| match &access.value {
            Access::Field(name) => Self::of_field(name),
            _ => Self::None,
        });
        let gap = gap.fold(self, Self::max);
        if path.iter().any(|access| matches!(access.value, Access::Every | Access::Filter(_))) {
            gap.as_part()
        } else {
            gap
        }
    }

    /// Two fields can hold a failure although their step has succeeded.
    pub fn of_field(name: &str) -> Self {
        match name {
            "json" => Self::Failed,
            "votes" => Self::Partial,
            _ => Self::None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Step(StepId),
    /// The items of this block.
    Items(StepId),
    /// The arguments and the input.
    Parameters,
    /// The result, and whatever else can come from any step of the plan.
    Anything,
}

impl Holder {
    fn of(name: Resolution) -> Option<Self> {
        match name {
            Resolution::Step(id) | Resolution::Previous(id) | Resolution::Found(id) | Resolution::Deps(id) => {
                Some(Self::Step(id))
            }
            Resolution::Item(block) => Some(Self::Items(block)),
            Resolution::Args | Resolution::Input => Some(Self::Parameters),
            Resolution::Element(_) | Resolution::Position(_) | Resolution::Output => Some(Self::Anything),
            Resolution::Iteration(_) | Resolution::ItemIndex(_) | Resolution::Diff | Resolution::Fact(_) => None,
            Resolution::Run | Resolution::RunDir | Resolution::PlanDir | Resolution::Computed => None,
        }
    }
}

type Place = (PlanId, Holder);

#[derive(Default)]
pub(crate) struct Gaps {
    of_places: Map<Place, Gap>,
    /// The texts at which a stored text can gain a part, in lower case.
    separators: BTreeSet<String>,
}

impl Gaps {
    pub fn new(analysis: &Analysis<'_>) -> Self {
        let mut pending: Vec<_> = analysis.iter().flat_map(sources).collect();
        let mut gaps = Self { separators: ["\n".into()].into(), ..Self::default() };
        let mut receivers = Map::<Place, Vec<Place>>::default();
        for analyzed in analysis.iter().filter(|_| !pending.is_empty()) {
            for_each_flow(analyzed, |from, to| receivers.entry(from).or_default().push(to));
        }
        while let Some((place, gap)) = pending.pop() {
            let known = gaps.of_places.entry(place).or_default();
            if gap > *known {
                *known = gap;
                pending.extend(receivers.get(&place).into_iter().flatten().map(|&(plan, holder)| {
                    ((plan, holder), if computes(analysis[plan].plan, holder) { Gap::Bound } else { gap.as_part() })
                }));
            }
        }
        for analyzed in analysis.iter() {
            for site in analyzed.sites.iter().filter(|site| !site.is_statement()) {
                if let (Content::Expr(expr, _), Some(_)) = (site.content, keeper(analyzed, site.moment)) {
                    gaps.add_separators(analyzed, expr);
                }
            }
        }
        gaps
    }

    fn add_separators(&mut self, analysis: &PlanAnalysis<'_>, expr: &Expr) {
        if let ExprKind::Apply(Function::Join, operands) = &expr.kind
            && let [list, Expr { kind: ExprKind::Literal(separator), .. }] = &operands[..]
            && self.can_have_gap(analysis, list)
        {
            self.separators.extend(separator.as_str().filter(|text| !text.is_empty()).map(str::to_lowercase));
        }
        expr.operands().for_each(|operand| self.add_separators(analysis, operand));
    }

    fn can_have_gap(&self, analysis: &PlanAnalysis<'_>, expr: &Expr) -> bool {
        analysis.reads.iter().filter(|read| expr.span.touches(read.name.span.start)).any(|read| {
            let gap = read.resolution.map_or(Gap::None, |name| self.of_name(analysis.id, name));
            gap.max(Gap::of_field(&read.name.value)).along(read.path) != Gap::None
        })
    }

    /// Returns whether a part that is added to a stored text can come to lie within these words.
    pub fn can_be_interrupted(&self, words: &str) -> bool {
        let words = words.to_lowercase();
        self.separators.iter().any(|separator| words.contains(separator))
    }

    pub fn of_name(&self, plan: PlanId, name: Resolution) -> Gap {
        Holder::of(name).and_then(|holder| self.of_places.get(&(plan, holder))).copied().unwrap_or_default()
    }

    /// Returns the greatest gap of any step of a plan.
    pub fn of_any_step(&self, plan: PlanId) -> Gap {
        self.of_name(plan, Resolution::Output)
    }
}

/// Returns the places at which a run can continue with a failure.
fn sources(analysis: &PlanAnalysis<'_>) -> Vec<(Place, Gap)> {
    let plan = analysis.plan;
    if !plan.rules.selectors_track_failures {
        return Vec::from_iter((analysis.id != PlanId::ROOT).then_some(((analysis.id, Holder::Anything), Gap::Bound)));
    }
    let absorbs = |id: StepId| {
        let tolerates = match &plan[id].kind {
            StepKind::Parallel(block) => block.fan.min_success.is_some(),
            StepKind::Each(block) => block.fan.min_success.is_some() || block.items.after.is_some(),
            _ => false,
        };
        // A `finally` sees the items and branches that have not finished as failed.
        tolerates || plan[id].optional || (plan.finally.is_some() && plan[id].kind.forks())
    };
    let can_fail = |&id: &StepId| {
        absorbs(id) || plan.ancestors(id).take_while(|&block| plan[block].kind.exports_names()).any(absorbs)
    };
    let gap = |holder| if computes(plan, holder) { Gap::Bound } else { Gap::Partial };
    let steps = plan.all().map(|(id, _)| id).filter(can_fail).map(|id| {
        let is_request = matches!(plan[id].kind, StepKind::Call(_) | StepKind::Command(_) | StepKind::Ask(_));
        (Holder::Step(id), if is_request && plan[id].copies.is_none() { Gap::Failed } else { gap(Holder::Step(id)) })
    });
    let fields = analysis.reads.iter().filter(|read| Gap::of_field(&read.name.value).along(read.path) != Gap::None);
    let fields = fields.filter_map(|read| keeper(analysis, read.moment));
    let fields = fields.map(|place| (place, if place.0 == analysis.id { gap(place.1) } else { Gap::Bound }));
    steps.map(|(holder, gap)| ((analysis.id, holder), gap)).chain(fields).collect()
}

/// Returns the place that keeps what is read at a moment.
fn keeper(analysis: &PlanAnalysis<'_>, moment: Moment) -> Option<Place> {
    let holder = match moment {
        Moment::Output => Holder::Anything,
        Moment::Start(id) => match &analysis.plan[id].kind {
            StepKind::Use(used) => return Some((used.plan?, Holder::Parameters)),
            StepKind::Each(_) => Holder::Items(id),
            StepKind::Value(_) | StepKind::Pick(_) => Holder::Step(id),
            _ => return None,
        },
        Moment::Item(_) | Moment::Setup(_) | Moment::Finish(_) | Moment::Edge(_) | Moment::Ensures => return None,
    };
    Some((analysis.id, holder))
}

/// Calls `add` for each pair of places of which the second gets its value from the first.
fn for_each_flow(analysis: &PlanAnalysis<'_>, mut add: impl FnMut(Place, Place)) {
    let (plan, own) = (analysis.plan, |holder| (analysis.id, holder));
    add(own(Holder::Parameters), own(Holder::Anything));
    for (id, step) in plan.all() {
        let place = own(Holder::Step(id));
        add(place, own(step.parent.map_or(Holder::Anything, Holder::Step)));
        if let Some(used) = step.kind.as_use().and_then(|used| used.plan) {
            add(own(Holder::Parameters), (used, Holder::Parameters));
            add((used, Holder::Anything), place);
        }
        if let Some(block) = step.kind.as_each() {
            add(own(Holder::Items(id)), place);
            if let Some(last) = plan.last_with_value(&block.body).filter(|_| step.kind.exports_names()) {
                add(place, own(Holder::Step(last)));
            }
        }
    }
    for read in &analysis.reads {
        if let Some((source, keeper)) = read.resolution.and_then(Holder::of).zip(keeper(analysis, read.moment)) {
            add(own(source), keeper);
        }
    }
}

/// Returns whether a place can get a bound from a value that is none.
fn computes(plan: &Plan, holder: Holder) -> bool {
    let id = match holder {
        Holder::Step(id) => id,
        Holder::Items(_) => return false,
        Holder::Parameters | Holder::Anything => return true,
    };
    match &plan[id].kind {
        StepKind::Value(data) => !only_selects(data),
        StepKind::Parallel(block) => block.fan.join == Join::Text,
        StepKind::Each(block) => {
            block.fan.join == Join::Text || !matches!(&block.over, ItemSource::List(list) if is_plain_selector(list))
        }
        _ => plan[id].copies.is_some(),
    }
}

fn only_selects(data: &Data) -> bool {
    match data {
        Data::Expr(expr) => is_plain_selector(expr),
        Data::Template(template) => template.markup().next().is_none(),
        Data::List(items) => items.iter().all(only_selects),
        Data::Record(fields) => fields.iter().all(|(_, field)| only_selects(field)),
    }
}

/// Returns whether an expression is a literal, or a selector without an index or a filter.
fn is_plain_selector(expr: &Expr) -> bool {
    let is_plain = |access: &Spanned<Access>| matches!(access.value, Access::Field(_) | Access::Every);
    match &expr.kind {
        ExprKind::Select(selector) => selector.path.iter().all(is_plain),
        kind => matches!(kind, ExprKind::Literal(_)),
    }
}
