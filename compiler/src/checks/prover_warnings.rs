//! Runs the checks that ask the prover about values, but only those whose findings anyone would see.

use super::analysis::values::ValueContext;
use super::{constant_values, fails_open, stale_check};
use crate::analysis::Analysis;
use crate::diagnostics::report::Sink;
use crate::prover_memo::{Memoized, Topic};
use crate::{Code, Report, Sources};

type Check = fn(&ValueContext<'_>, &mut Sink<'_>);

/// Each check, with the codes that it can report.
const CHECKS: [(Check, &[Code]); 3] = [
    (constant_values::check, &[Code::ConstantCondition, Code::UnreachableStep, Code::DeadEdge]),
    (fails_open::check, &[Code::FailsOpen]),
    (stale_check::check, &[Code::StaleCheck]),
];

/// The findings about the words that a condition looks for. Fixing one does not change how the condition steers a run.
const ABOUT_WORDING: [Code; 2] = [Code::LooseSentinel, Code::UnpromptedSentinel];

/// The compilation must have no error that prevents code generation. `allowed` has the codes that its options allow.
pub(crate) fn check(
    analysis: &Analysis<'_>,
    sources: &Sources,
    allowed: &[Code],
    memo: &mut Memoized<'_>,
    report: &mut Report,
) {
    let types = analysis.types();
    let cx = ValueContext::new(analysis, &types, sources, report.spans_except(&ABOUT_WORDING));
    let Some(cx) = cx.filter(|cx| !cx.decisions.is_empty()) else { return };
    // These checks report only at conditions and at the names of steps.
    let places = || cx.decisions.iter().map(|it| it.span).chain(cx.steps().map(|id| cx.step(id).name.span));
    let is_wanted = CHECKS
        .map(|(_, codes)| !codes.iter().all(|code| allowed.contains(code) || report.comments_allow(*code, places())));
    if !is_wanted.contains(&true) {
        return;
    }
    let decisions: Vec<_> = cx.decisions.iter().map(|decision| (decision.plan, decision.choice)).collect();
    memo.search(Topic::Warnings, &(is_wanted, decisions), report, |report| {
        for ((check, _), _) in CHECKS.iter().zip(is_wanted).filter(|(_, is_wanted)| *is_wanted) {
            check(&cx, &mut report.sink());
        }
    });
}
