//! Renders a run as one self-contained HTML page.
//!
//! The modules here compute and word everything that the page says, and the scripts in `web/` only draw it. Text from
//! users and agents is embedded only as JSON, and the scripts insert it only as text, never as markup.

mod costs;
mod diff;
mod embedded_json;
mod items;
mod outcome;
mod requests;
mod supplement;

use planc_compiler::display::diagram::svg;
use planc_compiler::display::phrase::one_line;
use planc_compiler::ir::PlanId;
use planc_compiler::mask_secrets;
use planc_vm::Value;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use self::costs::Costs;
use self::diff::FileDiff;
use self::embedded_json::embedded_json;
use self::items::Block;
use self::outcome::Problem;
use self::requests::Request;
pub use self::supplement::{NextStep, Supplement, WaitingQuestion};
use crate::reports::route::{DiagramSteps, route};
use crate::reports::run_report::RunReport;
use crate::reports::text_pool::TextPool;

/// A browser takes seconds to draw a diagram with more steps than this.
const MAX_DIAGRAM_STEPS: usize = 3000;

/// The page's modules, each after those that it imports.
const SCRIPTS: [&str; 11] = [
    include_str!("web/run.js"),
    include_str!("web/dom.js"),
    include_str!("web/search.js"),
    include_str!("web/diff.js"),
    include_str!("web/details.js"),
    include_str!("web/lanes.js"),
    include_str!("web/requests.js"),
    include_str!("web/route.js"),
    include_str!("web/sections.js"),
    include_str!("web/outcome.js"),
    include_str!("web/main.js"),
];

/// What each part of the page is computed from.
struct Page<'a> {
    report: &'a RunReport<'a>,
    supplement: &'a Supplement,
    diagram_steps: DiagramSteps,
}

/// The data that the page embeds. It must match the types in `web/run.js`.
#[derive(Serialize)]
struct PageData<'a> {
    plan: String,
    state: &'static str,
    /// What stood in for the agents, or empty.
    mock: &'static str,
    figures: Vec<(&'static str, String)>,
    problems: &'a [Problem],
    next_steps: &'a [NextStep],
    warnings: &'a [String],
    result: Option<usize>,
    blocks: Vec<Block>,
    change: Change,
    absorbed: Vec<Problem>,
    statements: Vec<Statement>,
    costs: Costs,
    facts: Vec<(&'static str, String)>,
    input: Option<usize>,
    rows: Vec<Request>,
    /// The [`TextPool`] has made these shareable already.
    texts: Box<RawValue>,
}

#[derive(Serialize)]
struct Change {
    summary: String,
    files: Vec<FileDiff>,
    notes: Vec<String>,
    unmerged: Vec<String>,
}

#[derive(Serialize)]
struct Statement {
    place: String,
    text: String,
    proved: bool,
}

/// The page lists items only if the replay's machine has [logged them](planc_vm::Machine::log_items).
pub fn html(report: &RunReport<'_>, supplement: &Supplement) -> String {
    let (replay, mut texts) = (report.replay, TextPool::new());
    let diagram_steps = DiagramSteps::new(&replay.compilation.plans[0], &replay.program);
    let page = Page { report, supplement, diagram_steps };
    let (rows, last_rows) = (page.requests(&mut texts), page.last_rows());
    let problems = page.problems(&last_rows, &mut texts);
    let result = replay.end.as_ref().filter(|end| {
        !end.output.is_null() && end.output.as_text().is_none_or(|text| !text.is_empty()) && problems.is_empty()
    });
    let data = PageData {
        plan: one_line(&replay.header().plan),
        state: report.state.word(),
        mock: match (replay.settings.is_simulated(), replay.is_scripted()) {
            (true, _) => "simulated: no agent or command ran",
            (_, true) => "scripted: no agent ran",
            _ => "",
        },
        figures: page.figures(&rows),
        problems: &problems,
        next_steps: &supplement.next_steps,
        warnings: &supplement.warnings,
        result: result.map(|end| texts.add(&readable(&end.output))),
        blocks: page.blocks(&rows, &mut texts),
        change: page.change(&mut texts),
        absorbed: page.absorbed(&last_rows, &mut texts),
        statements: page.statements(),
        costs: page.costs(&rows),
        facts: report.facts.iter().map(|(name, fact)| (*name, one_line(fact))).collect(),
        input: Some(&*replay.header().input).filter(|input| !input.is_empty()).map(|input| texts.add(input)),
        rows,
        texts: to_raw_value(&texts.finish()).unwrap_or_default(),
    };
    let json = embedded_json(&data).unwrap_or_default();
    drop(data);
    format!(
        include_str!("web/page.html"),
        style = include_str!("web/page.css"),
        picture = mask_secrets(&page.picture(&problems)),
        data = json,
        script = script(),
    )
}

/// Returns a text as it is, and any other value as indented JSON.
fn readable(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.to_string(),
        None => serde_json::to_string_pretty(value).unwrap_or_default(),
    }
}

/// Joins the modules into one. This works because each import is one line, and no two modules declare the same name.
fn script() -> String {
    let lines = SCRIPTS.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

impl Page<'_> {
    fn picture(&self, problems: &[Problem]) -> String {
        let analysis = &self.report.replay.compilation.plans.analysis()[PlanId::ROOT];
        if analysis.plan.steps.len() > MAX_DIAGRAM_STEPS {
            return "<p>The plan has too many steps to draw here; <code>planc compile --emit svg</code> draws it.</p>"
                .into();
        }
        let ended_at = problems.first().and_then(Problem::step);
        svg(analysis, Some(&route(self.report, analysis.plan, &self.diagram_steps, ended_at)))
    }

    fn change(&self, texts: &mut TextPool) -> Change {
        let Supplement { change, change_notes, unmerged_diffs, .. } = self.supplement;
        let files = change.as_ref().map(|change| FileDiff::of_git_diff(&change.diff, texts)).unwrap_or_default();
        let summary = match change {
            None => "The change cannot be shown".into(),
            Some(_) if files.is_empty() => "No change to your files is recorded".into(),
            Some(_) => diff::summary(&files),
        };
        let lines = |texts: &[String]| texts.iter().map(|text| one_line(text)).collect();
        Change { summary, files, notes: lines(change_notes), unmerged: lines(unmerged_diffs) }
    }

    fn statements(&self) -> Vec<Statement> {
        let statements = self.report.replay.compilation.statements().into_iter();
        statements
            .map(|it| Statement { place: one_line(&it.place), text: one_line(&it.text), proved: it.is_proved })
            .collect()
    }
}
