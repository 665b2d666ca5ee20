//! The results of `planc test`. The field names are the keys of `--format json`, so they must not change.

use planc_compiler::{Compilation, Sources};
use planc_grammar::Span;
use planc_tools::testing::{Coverage, CoveragePoint, PointKind};
use planc_vm::Program;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Results {
    pub ok: bool,
    pub passed: usize,
    pub failed: usize,
    pub cases: Vec<CaseReport>,
    pub stale: Vec<StaleSnapshot>,
    pub coverage: Vec<PlanCoverage>,
}

/// The result of one case, one explored plan, or one file that could not be loaded.
#[derive(Default, Serialize)]
pub struct CaseReport {
    pub file: String,
    pub name: String,
    pub passed: bool,
    /// The final status of the case's run.
    pub status: Option<&'static str>,
    /// Short notes, such as "snapshot written".
    pub remarks: Vec<String>,
    pub failures: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

#[derive(Default, Serialize)]
pub struct Problem {
    pub message: String,
    #[serde(flatten)]
    pub at: Option<Location>,
    /// A unified diff from the snapshot to the transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// A test case in TOML that reproduces the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
}

#[derive(Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// A snapshot that belongs to no case.
#[derive(Serialize)]
pub struct StaleSnapshot {
    pub file: String,
    pub removed: bool,
}

/// The coverage of one plan.
#[derive(Serialize)]
pub struct PlanCoverage {
    pub plan: String,
    pub counts: Vec<CoverageCount>,
    pub missed: Vec<MissedPoint>,
    /// The cases with which an exploration takes the other points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<Vec<FoundCase>>,
    #[serde(skip)]
    pub sources: Sources,
}

/// A run that an exploration has found.
#[derive(Serialize)]
pub struct FoundCase {
    pub name: String,
    /// The points that this case takes and no earlier one does.
    pub takes: Vec<Point>,
    /// The case in TOML, if it was asked for and is among the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
}

#[derive(Serialize)]
pub struct CoverageCount {
    pub kind: &'static str,
    pub taken: usize,
    pub of: usize,
}

#[derive(Serialize)]
pub struct MissedPoint {
    #[serde(flatten)]
    pub point: Point,
    /// What an exploration knows about the point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Unreachable,
    Undecided,
}

#[derive(Serialize)]
pub struct Point {
    pub what: String,
    #[serde(flatten)]
    pub at: Option<Location>,
    #[serde(skip)]
    pub span: Span,
}

impl Results {
    pub fn add(&mut self, report: CaseReport) {
        self.cases.push(CaseReport { passed: report.failures.is_empty(), ..report });
    }

    /// Records a file whose cases cannot run as one failed case.
    pub fn add_load_failure(&mut self, file: &str, failures: Vec<Problem>) {
        self.add(CaseReport { file: file.into(), name: "loading".into(), failures, ..CaseReport::default() });
    }

    pub fn finish(&mut self, deny_uncovered: bool) {
        let uncovered = self.coverage.iter().filter(|plan_coverage| deny_uncovered && !plan_coverage.missed.is_empty());
        let failed = |plan_coverage: &PlanCoverage| {
            let failures = vec![Problem::from(format!("{} of the plan's parts not taken", plan_coverage.missed.len()))];
            CaseReport { file: plan_coverage.plan.clone(), name: "coverage".into(), failures, ..CaseReport::default() }
        };
        self.cases.extend(uncovered.map(failed));
        self.passed = self.cases.iter().filter(|case| case.passed).count();
        self.failed = self.cases.len() - self.passed;
        self.ok = self.failed == 0;
    }
}

impl Problem {
    pub fn at(message: String, span: Span, sources: &Sources) -> Self {
        Self { message, at: Location::new(span, sources), ..Self::default() }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(Location { file, line, column }) = &self.at {
            write!(out, "{file}:{line}:{column}: ")?;
        }
        out.write_str(&self.message)
    }
}

impl Location {
    fn new(span: Span, sources: &Sources) -> Option<Self> {
        let location = sources.locate(span)?;
        Some(Self { file: location.path.into(), line: location.start.line as _, column: location.start.column as _ })
    }
}

impl Point {
    /// Returns `None` for a point outside the plan's own file, because a plan that it uses has its own tests.
    pub fn new(CoveragePoint { place, what, .. }: &CoveragePoint, compilation: &Compilation) -> Option<Self> {
        let (span, is_own) = (span(*place), place.start as usize <= compilation.bundle.plan.text.len());
        is_own.then(|| Self { what: what.clone(), at: Location::new(span, &compilation.sources), span })
    }
}

impl PlanCoverage {
    pub fn new(
        compilation: &Compilation,
        program: &Program,
        coverage: &Coverage,
        verdict: impl Fn(&CoveragePoint) -> Option<Verdict>,
    ) -> Self {
        let mut counts = PointKind::ALL.map(|kind| CoverageCount { kind: kind.plural(), taken: 0, of: 0 });
        let mut missed = Vec::new();
        for (covered, is_taken) in coverage.points(program) {
            let Some(point) = Point::new(&covered, compilation) else { continue };
            let count = &mut counts[covered.kind as usize];
            count.of += 1;
            count.taken += usize::from(is_taken);
            missed.extend((!is_taken).then(|| MissedPoint { point, verdict: verdict(&covered) }));
        }
        let (plan, sources) = (compilation.bundle.plan.path.to_string(), compilation.sources.clone());
        Self { plan, counts: counts.into(), missed, cases: None, sources }
    }
}

pub fn span(place: planc_vm::Span) -> Span {
    Span { start: place.start, end: place.end }
}
