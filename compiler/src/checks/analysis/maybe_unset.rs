//! Finds the places that need a step which may not have run yet.

use std::collections::{BTreeMap, BTreeSet};

use super::guards::{guarded_edges, is_guarded_by_operand, is_guarded_by_step, is_guarded_by_tag};
use super::path_errors::PathErrors;
use super::route_search::{RouteQuery, find_routes};
use super::ruled_out::is_always_set;
use super::target_errors::target_error;
use crate::analysis::flow::{Availability, Unfinished};
use crate::analysis::reads::{Content, Form, Moment, Read};
use crate::analysis::targets::TargetRole;
use crate::checks::context::CheckContext;
use crate::display::phrase::{Written, placeholder};
use crate::ir::{Braces, Name, StepId};

pub struct MaybeUnsetRead<'a> {
    pub name: &'a Name,
    pub producer: StepId,
    pub moment: Moment,
    pub need: Need<'a>,
    /// This is never `Ready`. It is `Unfinished` if no route at all leads from the producer to the reader.
    pub availability: Availability,
}

/// What is needed from the producer.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    Value(Read<'a>),
    Session,
    Worktrees,
}

/// Returns one entry for each producer and reader, unless a `has` guards the read or no run can take a
/// route around the producer.
pub fn maybe_unset_reads<'a>(cx: &CheckContext<'a>, paths: &PathErrors) -> Vec<MaybeUnsetRead<'a>> {
    let flow = cx.flow;
    let values = cx.reads.iter().filter(|read| !read.is_optional && !paths.may_be_element_field(read));
    let values = values.filter_map(|read| Some((read.name, read.producer()?, read.moment, Need::Value(*read))));
    let targets = cx.targets.iter().filter_map(|target| {
        let (reader, need) = match target.role {
            TargetRole::Session(reader) => (reader, Need::Session),
            TargetRole::Pick(reader) | TargetRole::Across(reader) => (reader, Need::Worktrees),
            _ => return None,
        };
        let producer = target.step.filter(|&id| target_error(cx, target, id).is_none())?;
        Some((target.name, producer, Moment::Start(reader), need))
    });
    let is_routed = cx.analysis.is_routed();
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for (name, producer, moment, need) in values.chain(targets) {
        let availability = flow.availability(producer, moment);
        if availability == Availability::Ready {
            continue;
        }
        // The prover tells whether a run really reaches a statement without a name that it reads.
        let is_stated = matches!(need, Need::Value(read) if cx.sites[read.site].is_statement());
        if is_stated && matches!(availability, Availability::Avoidable { .. }) {
            continue;
        }
        // In these two cases the mistake is in the producer, and not in the read.
        let is_unreachable = is_routed && !flow.is_reachable(flow.node(producer));
        let is_duplicate =
            !cx.plan.rules.allows_name_reuse && cx.scopes.reaching_definitions(producer, moment.point()).is_none();
        let read = MaybeUnsetRead { name, producer, moment, need, availability };
        if is_unreachable || is_duplicate || read.is_guarded_locally(cx) || !seen.insert((producer, moment)) {
            continue;
        }
        found.push(read);
    }
    let mut found = without_edge_guarded(cx, found);
    mark_never_set(cx, &mut found);
    found.retain(|read| !read.is_ruled_out(cx));
    found
}

/// Removes the reads to which every route passes the producer or an edge that finds its name with `has`.
fn without_edge_guarded<'a>(cx: &CheckContext<'a>, reads: Vec<MaybeUnsetRead<'a>>) -> Vec<MaybeUnsetRead<'a>> {
    if reads.is_empty() {
        return reads;
    }
    let (names, barriers): (Vec<_>, Vec<_>) = guarded_edges(cx).into_iter().unzip();
    let barrier_of: BTreeMap<&str, usize> = names.into_iter().zip(0..).collect();
    let query = |read: &MaybeUnsetRead<'_>| match read.availability {
        Availability::Avoidable { .. } | Availability::FirstVisit(_) => Some(RouteQuery {
            from: cx.flow.entry()?,
            to: cx.flow.node_at(read.moment)?,
            barrier: Some(*barrier_of.get(&*read.name.value)?),
        }),
        _ => None,
    };
    let queries: Vec<_> = reads.iter().filter_map(query).collect();
    let mut answers = find_routes(cx.flow, &barriers, &queries).into_iter();
    // An error needs a route that shows it, so a guard is trusted if there is no answer.
    reads.into_iter().filter(|read| query(read).is_none() || answers.next() == Some(Some(true))).collect()
}

/// Distinguishes the reads to which no route leads from the producer from those that only some routes avoid.
fn mark_never_set(cx: &CheckContext<'_>, reads: &mut [MaybeUnsetRead<'_>]) {
    let query = |read: &MaybeUnsetRead<'_>| match read.availability {
        Availability::Avoidable { producer, reader } if cx.flow.is_complete() => {
            Some(RouteQuery { from: producer, to: reader, barrier: None })
        }
        _ => None,
    };
    let queries: Vec<_> = reads.iter().filter_map(query).collect();
    let answers = find_routes(cx.flow, &[], &queries);
    for (read, answer) in reads.iter_mut().filter(|read| query(read).is_some()).zip(answers) {
        if answer == Some(false) {
            read.availability = Availability::Unfinished(Unfinished::Later);
        }
    }
}

impl MaybeUnsetRead<'_> {
    fn is_ruled_out(&self, cx: &CheckContext<'_>) -> bool {
        let read = if let Need::Value(read) = &self.need { Some(read) } else { None };
        matches!(self.availability, Availability::Avoidable { .. } | Availability::FirstVisit(_))
            && is_always_set(cx, self.producer, self.moment, read)
    }

    fn is_guarded_locally(&self, cx: &CheckContext<'_>) -> bool {
        if let Need::Value(read) = self.need
            && let Content::Expr(expr, _) = cx.sites[read.site].content
            && (is_guarded_by_operand(expr, self.name) || is_guarded_by_tag(cx, cx.sites[read.site].branch, self.name))
        {
            return true;
        }
        self.moment.step().is_some_and(|reader| is_guarded_by_step(cx, reader, self.name))
    }

    /// Returns whether null is not acceptable, as for a `source`, a session or worktrees.
    pub fn rejects_null(&self) -> bool {
        match self.need {
            Need::Value(read) => matches!(read.form, Form::Source),
            Need::Session | Need::Worktrees => true,
        }
    }

    pub fn label(&self) -> &'static str {
        match self.need {
            Need::Value(_) => "read here",
            Need::Session => "its session is continued here",
            Need::Worktrees => "its worktrees are needed here",
        }
    }

    /// Returns advice on writing the read so that it works without a value.
    pub fn optional_read_advice(&self, cx: &CheckContext<'_>) -> Option<String> {
        let Need::Value(read) = self.need else { return None };
        let site = &cx.sites[read.site];
        match (read.form, site.content) {
            (Form::Placeholder(_), Content::Expr(selector, _)) => {
                let dots = if site.placeholder?.spreads { "..." } else { "" };
                let optional = placeholder(cx.plan, format_args!("{dots}{}?", Written(selector)));
                Some(format!("write `{optional}` to read it as empty"))
            }
            (Form::Expression, Content::Expr(_, purpose)) if purpose.is_condition() => {
                Some(format!("test `has({}) && …` first", self.name.value))
            }
            (Form::Expression, _) if cx.plan.rules.braces == Braces::Extended => {
                Some(format!("give `{}` a default with `??`", self.name.value))
            }
            _ => None,
        }
    }
}
