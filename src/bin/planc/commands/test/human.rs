//! Formats the results for a terminal.

use console::{Style, style};
use planc_compiler::diagnostics::render::at_place;
use planc_compiler::display::phrase::counted;
use planc_compiler::printable;

use super::results::{CaseReport, FoundCase, MissedPoint, PlanCoverage, Point, Problem, Results, Verdict};

/// The number of uncovered points that are shown for one plan. The JSON output lists all of them.
const MAX_MISSED: usize = 50;
const MAX_DIFF_LINES: usize = 200;

pub fn report(results: &Results) -> String {
    let mut out = String::new();
    for cases in results.cases.chunk_by(|one, two| one.file == two.file) {
        out += &format!("{}\n", style(printable(&cases[0].file)).bold());
        out.extend(cases.iter().map(case));
        out.push('\n');
    }
    out.extend(results.coverage.iter().map(coverage));
    for stale in &results.stale {
        let file = printable(&stale.file);
        out += &match stale.removed {
            true => format!("removed the stale snapshot {file}\n"),
            false => format!("{} snapshot {file} belongs to no case; --update removes it\n", style("stale").yellow()),
        };
    }
    let failed = format!("{} failed", results.failed);
    let failed = if results.ok { style(failed) } else { style(failed).red().bold() };
    out + &format!("{} passed, {failed}\n", results.passed)
}

fn case(case: &CaseReport) -> String {
    let verdict = if case.passed { style("ok  ").green() } else { style("FAIL").red().bold() };
    let status = case.status.filter(|status| *status != "done").map(|status| format!("ends {status}"));
    let remarks: Vec<String> = status.into_iter().chain(case.remarks.iter().cloned()).collect();
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
    let problems: String = case.failures.iter().chain(&case.warnings).map(problem).collect();
    format!("  {verdict} {}{}\n{problems}", printable(&case.name), style(remarks).dim())
}

fn problem(problem: &Problem) -> String {
    let plain = Style::new();
    let indented = |line: &str, style: &Style| format!("{}\n", format!("       {}", style.apply_to(line)).trim_end());
    let mut out: String = printable(&problem.to_string()).lines().map(|line| indented(line, &plain)).collect();
    let diff = printable(problem.diff.as_deref().unwrap_or_default());
    for line in diff.lines().take(MAX_DIFF_LINES) {
        out += &match line.chars().next() {
            Some('-') => indented(line, &Style::new().red()),
            Some('+') => indented(line, &Style::new().green()),
            Some('@') => indented(line, &Style::new().dim()),
            _ => indented(line, &plain),
        };
    }
    if let more @ 1.. = diff.lines().count().saturating_sub(MAX_DIFF_LINES) {
        out += &indented(&format!("… and {more} more lines"), &plain);
    }
    // A case is not indented, so that it can be pasted into a test file as it is.
    out.extend(problem.case.iter().map(|case| format!("\n{}\n", printable(case))));
    out
}

fn coverage(plan_coverage: &PlanCoverage) -> String {
    let counts = plan_coverage.counts.iter().filter(|count| count.of > 0);
    let counts: Vec<String> = counts.map(|count| format!("{}/{} {}", count.taken, count.of, count.kind)).collect();
    let mut out = format!("coverage of {}: {}\n\n", style(printable(&plan_coverage.plan)).bold(), counts.join(", "));
    for MissedPoint { point: Point { what, span, .. }, verdict } in plan_coverage.missed.iter().take(MAX_MISSED) {
        let (title, message) = match verdict {
            None => ("not taken", format!("no case takes {what}")),
            Some(Verdict::Unreachable) => ("proved unreachable", format!("no run can take {what}")),
            Some(Verdict::Undecided) => {
                ("undecided", format!("found no replies that take {what}, and no proof that there are none"))
            }
        };
        out += &at_place(title, &message, *span, &plan_coverage.sources, console::colors_enabled());
    }
    if let more @ 1.. = plan_coverage.missed.len().saturating_sub(MAX_MISSED) {
        out += &format!("… and {more} more; --format json lists them all\n\n");
    }
    out + &plan_coverage.cases.as_deref().map(found_cases).unwrap_or_default()
}

/// Prints each case so that it can be pasted into a test file, under comments that say what it reaches.
fn found_cases(cases: &[FoundCase]) -> String {
    let mut out = String::new();
    for (FoundCase { takes, .. }, case) in cases.iter().filter_map(|found| Some((found, found.case.as_ref()?))) {
        for Point { what, at, .. } in takes {
            let line = at.as_ref().map_or_else(String::new, |at| format!("line {}: ", at.line));
            out += &format!("{}\n", style(format!("# {line}{}", printable(what).replace('\n', " "))).dim());
        }
        out += &format!("{}\n", printable(case));
    }
    match cases.iter().filter(|found| found.case.is_none()).count() as u64 {
        0 => out,
        all if out.is_empty() => format!("reached by {}, which --coverage prints\n\n", counted(all, "case")),
        more => out + &format!("… and {}\n\n", counted(more, "more case")),
    }
}
