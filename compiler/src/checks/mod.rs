//! The checks that run on a lowered plan. Each has its own file, with its text for `planc explain` beside it.
//!
//! A check reads the plan through a [`CheckContext`] and writes to a [`Sink`], which it cannot read. No check imports
//! another, and their order does not matter. What several checks need to agree on is computed in [`analysis`].
//!
//! The checks run in three rounds. The first finds what prevents code generation, so that the later ones can ask the
//! prover. The last, in [`prover_warnings`], follows values through all plans. It leaves out the conditions that already
//! have a finding.

mod analysis;
mod bound_too_low;
mod constant_condition;
mod constant_values;
mod context;
mod dead_edge;
mod duplicate_name;
mod empty_on_first_pass;
mod even_votes;
mod fails_open;
mod filter_names;
mod finally_steps;
mod forward_reference;
mod invalid_template;
mod list_as_argument;
mod literal_placeholder;
mod loose_sentinel;
mod masked_failure;
mod misplaced_cache;
mod misplaced_fresh;
mod misplaced_save;
mod missing_default_edge;
mod missing_on_exhausted;
mod never_picked;
mod no_way_out;
mod observer_can_write;
mod open_schema;
pub(crate) mod prover_warnings;
mod read_only_todo;
mod secret;
mod shared_tree;
mod shell_injection;
mod stale_check;
mod templated_workdir;
mod type_mismatch;
mod unavailable_on_route;
mod unfilled_placeholder;
mod unguaranteed_field;
mod unknown_field;
mod unknown_name;
mod unknown_skill;
mod unknown_step;
mod unprompted_sentinel;
mod unreachable_step;
mod unread_answer;
mod untested_push;
mod untrimmed_output;
mod untrusted_entries;
mod untrusted_flow;
mod unused_output;
mod use_arguments;
mod used_budget;

use std::cell::OnceCell;

use analysis::malformed_placeholders::malformed_placeholders;
use analysis::maybe_unset::maybe_unset_reads;
use analysis::path_errors::PathErrors;
use analysis::sentinels::sentinels;
use analysis::uncertain_fields::uncertain_fields;
use analysis::unresolved_names::UnresolvedNames;
use analysis::unresolved_reads::unresolved_reads;
use context::CheckContext;

use crate::analysis::Plans;
use crate::diagnostics::report::Sink;
use crate::ir::Plan;
use crate::{Host, Report, Sources};

#[derive(Clone, Copy)]
pub(crate) struct Mode {
    /// Whether to run only the checks that code generation depends on.
    pub lints_off: bool,
    /// Whether lowering found an error that no plan can run with. The IR may then lack steps that the author wrote.
    pub lowering_failed: bool,
}

/// Runs the first two rounds on every plan. Returns whether lints are on and the prover can be asked about the plans.
pub(crate) fn run(plans: &Plans, sources: &Sources, host: &dyn Host, mode: Mode, report: &mut Report) -> bool {
    let analysis = plans.analysis();
    let types = analysis.types();
    let runs = OnceCell::new();
    let contexts = analysis.iter().map(|plan| {
        let cx = CheckContext::new(plan, plans, &types, sources, &runs);
        let (names, sink) = (UnresolvedNames::new(&cx, mode.lowering_failed), &mut report.sink());
        duplicate_name::check(&cx, sink);
        invalid_template::check(&cx, sink);
        unknown_step::check(&cx, &names, sink);
        use_arguments::check(&cx, sink);
        finally_steps::check(&cx, sink);
        misplaced_fresh::check(&cx, sink);
        (cx, names)
    });
    let contexts: Vec<_> = contexts.collect();
    if mode.lints_off {
        return false;
    }
    let has_code = !plans.is_empty() && !report.has_fatal_error() && !plans.iter().any(Plan::has_hole);
    if !has_code {
        runs.get_or_init(|| None);
    }
    let sink = &mut report.sink();
    for (cx, names) in contexts {
        check_names(&cx, &names, sink);
        // Braces in the name of an agent or a plan, for example, have already caused an error.
        if has_code {
            unfilled_placeholder::check(&cx, sink);
        }
        check_routes(&cx, sink);
        check_values(&cx, sink);
        check_agents(&cx, host, sink);
    }
    masked_failure::check(analysis, &types, sink);
    secret::check(sources, sink);
    untrusted_flow::check(analysis, sources, sink);
    has_code
}

fn check_names<'a>(cx: &CheckContext<'a>, names: &UnresolvedNames<'a>, sink: &mut Sink<'_>) {
    let reads = unresolved_reads(cx, names);
    let malformed = malformed_placeholders(cx);
    unknown_name::check(cx, names, &reads, sink);
    literal_placeholder::check(cx, &reads, &malformed, sink);
    unused_output::check(cx, names, &reads, &malformed, sink);
    unread_answer::check(cx, &reads, sink);
    shell_injection::check(cx, sink);
    untrusted_entries::check(cx, sink);
}

fn check_routes(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    unreachable_step::check(cx, sink);
    missing_default_edge::check(cx, sink);
    dead_edge::check(cx, sink);
    no_way_out::check(cx, sink);
    bound_too_low::check(cx, sink);
    missing_on_exhausted::check(cx, sink);
}

fn check_values(cx: &CheckContext<'_>, sink: &mut Sink<'_>) {
    let paths = PathErrors::new(cx);
    let fields = uncertain_fields(cx, &paths);
    let maybe_unset = maybe_unset_reads(cx, &paths);
    unknown_field::check(cx, &fields, sink);
    unguaranteed_field::check(cx, &fields, sink);
    filter_names::check(cx, &paths, sink);
    type_mismatch::check(cx, &paths, sink);
    forward_reference::check(cx, &maybe_unset, sink);
    unavailable_on_route::check(cx, &maybe_unset, sink);
    empty_on_first_pass::check(cx, &maybe_unset, sink);
    constant_condition::check(cx, sink);
    untrimmed_output::check(cx, sink);
    list_as_argument::check(cx, sink);
    open_schema::check(cx, sink);
}

fn check_agents(cx: &CheckContext<'_>, host: &dyn Host, sink: &mut Sink<'_>) {
    let sentinels = sentinels(cx);
    loose_sentinel::check(cx, &sentinels, sink);
    unprompted_sentinel::check(cx, &sentinels, sink);
    observer_can_write::check(cx, sink);
    even_votes::check(cx, sink);
    used_budget::check(cx, sink);
    templated_workdir::check(cx, sink);
    untested_push::check(cx, sink);
    shared_tree::check(cx, sink);
    never_picked::check(cx, sink);
    read_only_todo::check(cx, sink);
    misplaced_cache::check(cx, sink);
    misplaced_save::check(cx, sink);
    unknown_skill::check(cx, host, sink);
}
