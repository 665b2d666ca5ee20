//! Collects findings. They cannot be read until [`Report::finish`] ends the collection, so that no part of the
//! compiler can depend on what another part has reported.

use std::collections::BTreeMap;

use planc_grammar::{Format, HeaderCorrection, Node, Problem, ProblemKind, Span};

use super::allow::Allowances;
use crate::ir::Plan;
use crate::{Code, Finding, Severity, Source};

#[derive(Clone, Debug, Default)]
pub struct Report {
    findings: Vec<Finding>,
    allowances: Allowances,
    /// The text from each syntax error after which the tree is only a guess, to the end of its file.
    unreliable_text: Vec<Span>,
    /// The spans of the problems that the parsers found. Those are certain, whatever else is wrong.
    parse_problems: Vec<Span>,
    groups: BTreeMap<(Code, Severity), Group>,
}

/// The findings that have one code and severity.
#[derive(Clone, Debug, Default)]
struct Group {
    kept: usize,
    /// The spans of the findings that were counted but not kept.
    overflow: Vec<Span>,
}

/// The only access that a check has to the report: it can add findings, and nothing else.
pub(crate) struct Sink<'a>(&'a mut Report);

impl Sink<'_> {
    pub fn add(&mut self, finding: Finding) {
        self.0.add(finding);
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.add(finding);
        }
    }
}

impl Report {
    /// How many findings are shown. The rest are only counted.
    pub const SHOWN: usize = 100;

    /// How many findings of one code and severity are kept in memory. The rest are only counted.
    const KEPT: usize = 10_000;

    pub fn add(&mut self, finding: Finding) {
        // `--fix` needs every fix, and a comment or a syntax error may cancel one finding but not the next.
        let must_keep =
            finding.safe_fix().is_some() || self.allowances.has(finding.code) || !self.unreliable_text.is_empty();
        let group = self.groups.entry((finding.code, finding.severity)).or_default();
        if must_keep || group.kept < Self::KEPT {
            group.kept += 1;
            self.findings.push(finding);
        } else {
            group.overflow.push(finding.span);
        }
    }

    /// Returns whether there is an error that cannot be allowed. This tells the next phase that its input is partial.
    pub(crate) fn has_fatal_error(&self) -> bool {
        !self.findings.iter().all(Finding::can_be_allowed)
    }

    /// Returns where the findings so far are, other than those with the given codes.
    pub(crate) fn spans_except(&self, codes: &[Code]) -> Vec<Span> {
        self.findings.iter().filter(|finding| !codes.contains(&finding.code)).map(|finding| finding.span).collect()
    }

    /// Returns whether comments allow a code at every one of these places.
    pub(crate) fn comments_allow(&mut self, code: Code, mut places: impl Iterator<Item = Span>) -> bool {
        self.allowances.merge();
        places.all(|place| self.allowances.covers(code, place.start))
    }

    pub(crate) fn sink(&mut self) -> Sink<'_> {
        Sink(self)
    }

    /// Adds the problems that a parser found.
    pub fn problems(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.sink().extend(problems.into_iter().map(Finding::from));
    }

    /// Parses a source that starts at the offset `base`, adds its problems, and records its `planc: allow` comments.
    pub fn parse<'a>(&mut self, source: &'a Source, base: u32) -> Node<'a> {
        self.parse_corrected(source, base, &[])
    }

    pub(crate) fn parse_corrected<'a>(
        &mut self,
        source: &'a Source,
        base: u32,
        corrections: &[HeaderCorrection],
    ) -> Node<'a> {
        let text = &*source.text;
        let document = planc_grammar::parse_corrected(text, Format::of(&source.path, text), base, corrections);
        self.findings.extend(self.allowances.read(&document, text, base));
        if let Some(first) = document.problems.iter().find(|problem| problem.kind == ProblemKind::Malformed) {
            // The error may have cut short the value on the previous line.
            let before = text[..text.floor_char_boundary((first.span.start - base) as usize)].rmatch_indices('\n');
            let start = before.map(|(end, _)| end as u32).nth(1).unwrap_or_default();
            self.unreliable_text.push(Span::new(base + start, base + text.len() as u32));
        }
        self.parse_problems.extend(document.problems.iter().map(|problem| problem.span));
        self.problems(document.problems);
        document.root
    }

    /// Returns the findings in source order. It removes duplicates, since a YAML alias repeats its anchor's mistakes.
    pub fn finish(self) -> Vec<Finding> {
        self.finish_plans(&[], |_| false, false)
    }

    /// Like [`Self::finish`], and leaves out the codes that `is_allowed` accepts. With `lints_off`, it leaves out
    /// every finding that can be allowed. The checks do not know what is allowed.
    pub(crate) fn finish_plans(
        mut self,
        plans: &[Plan],
        is_allowed: impl Fn(Code) -> bool,
        lints_off: bool,
    ) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        findings.sort_by_key(|finding| (finding.span, finding.code, finding.severity));
        findings.dedup_by(|one, two| (one.span, one.code) == (two.span, two.code));
        self.parse_problems.sort();
        findings.retain(|finding| self.is_certain(finding));
        if findings.is_empty() {
            return findings;
        }
        // An error that cannot be allowed means that a part of the plan is missing, and that part may read the step.
        if !findings.iter().all(Finding::can_be_allowed) {
            findings.retain(|finding| finding.code != Code::UnusedOutput);
        }
        self.count_overflow(&mut findings);
        self.allowances.merge();
        let prompts = if self.allowances.is_empty() { Vec::new() } else { external_prompts(plans) };
        let has_holes = plans.iter().any(Plan::has_hole);
        findings.retain_mut(|finding| {
            let is_requested = is_allowed(finding.code) || self.is_allowed_by_comment(finding, &prompts);
            let is_possible = finding.can_be_allowed() && !(has_holes && finding.code == Code::UnknownKey);
            if is_requested && !is_possible {
                finding.notes.push("this cannot be allowed, because the plan cannot run with it".into());
            }
            !(is_possible && (is_requested || lints_off))
        });
        without_follow_on_assertions(findings)
    }

    /// Makes the last finding of each group stand for those that were not kept. The findings must be sorted.
    fn count_overflow(&mut self, findings: &mut [Finding]) {
        for ((code, severity), Group { overflow: mut spans, .. }) in std::mem::take(&mut self.groups) {
            spans.sort_unstable();
            spans.dedup();
            spans.retain(|&span| findings.binary_search_by_key(&(span, code), |kept| (kept.span, kept.code)).is_err());
            if let Some(last) = findings.iter_mut().rfind(|kept| (kept.code, kept.severity) == (code, severity)) {
                last.more = spans.len();
            }
        }
    }

    /// Returns whether a finding is right even if some of the text could not be parsed.
    fn is_certain(&self, finding: &Finding) -> bool {
        use Code::*;
        match finding.code {
            _ if self.unreliable_text.is_empty() => true,
            Secret | UnknownCode | TooLarge => true,
            Syntax | DuplicateKey | UnknownAlias | YamlTag => self.parse_problems.binary_search(&finding.span).is_ok(),
            UnknownKey | WrongType | InvalidTemplate | InvalidExpression | InvalidRegex | AliasConflict => {
                !self.unreliable_text.iter().any(|text| text.touches(finding.span.end))
            }
            _ => false,
        }
    }

    fn is_allowed_by_comment(&self, finding: &Finding, prompts: &[(Span, u32)]) -> bool {
        let offset = finding.span.start;
        let before = prompts[..prompts.partition_point(|(prompt, _)| prompt.start <= offset)].iter().rev();
        let steps = before.take_while(|(prompt, _)| prompt.touches(offset)).map(|(_, step)| *step);
        std::iter::once(offset).chain(steps).any(|offset| self.allowances.covers(finding.code, offset))
    }
}

/// A statement with a mistake in it, such as an unknown name, does not hold. Only the mistake is reported, unless the
/// plan allows it. The findings must be sorted.
fn without_follow_on_assertions(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mistakes = findings.iter().filter(|found| found.severity == Severity::Error && !found.code.is_assertion());
    let mistakes: Vec<_> = mistakes.map(|found| found.span.start).collect();
    let has_mistake = |span: Span| {
        mistakes.get(mistakes.partition_point(|&start| start < span.start)).is_some_and(|&start| start < span.end)
    };
    findings.retain(|found| !(found.code.is_assertion() && has_mistake(found.span)));
    findings
}

/// Returns the prompts that are in a file of their own or at a YAML anchor, each with the offset of its step.
fn external_prompts(plans: &[Plan]) -> Vec<(Span, u32)> {
    let prompts = plans.iter().flat_map(|plan| &plan.steps).filter_map(|step| {
        let prompt = step.kind.as_call()?.prompt.span;
        (!step.span.touches(prompt.start)).then_some((prompt, step.span.start))
    });
    let mut prompts: Vec<_> = prompts.collect();
    prompts.sort();
    prompts
}
