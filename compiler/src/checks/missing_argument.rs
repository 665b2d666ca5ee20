//! A `use` that leaves out an argument which has no default.

use super::Subject;
use crate::ir::Kind;
use crate::phrase::listed;
use crate::{Code, Finding, Report, nearest};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) {
    for step in &subject.plan.steps {
        let Kind::Use(used) = &step.kind else { continue };
        let Some(declared) = used.plan.and_then(|plan| subject.plans[plan.index()].args.as_ref()) else { continue };
        let names = || declared.iter().map(|argument| &*argument.name.value);
        // A mistyped argument is reported as such, and stands for the one that it is close to.
        let given: Vec<_> =
            used.args.iter().filter_map(|(name, _)| Some(nearest(&name.value, names())?.word)).collect();
        let missing: Vec<_> = declared
            .iter()
            .filter(|argument| argument.default.is_none() && !given.contains(&&*argument.name.value))
            .collect();
        let is_damaged = || {
            report
                .findings()
                .iter()
                .take(Report::SHOWN)
                .any(|finding| finding.code == Code::UnknownKey && step.span.touches(finding.span.start))
        };
        if let Some(first) = missing.first().filter(|_| !is_damaged()) {
            let names = listed(missing.iter().map(|argument| &argument.name.value), "and");
            report.add(
                Finding::error(
                    Code::MissingKey,
                    used.target.span,
                    format!("`{}` needs {names} in `args`", used.target.value),
                )
                .label("used here")
                .related(first.name.span, "has no default")
                .help(format!("add `args = {{ {} = … }}`", first.name.value)),
            );
        }
    }
}
