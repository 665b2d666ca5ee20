//! Renders a run as one self-contained HTML page.
//!
//! Text from users and agents is embedded only as JSON, and the page's script inserts it only as text, never as markup.

use std::borrow::Cow;
use std::collections::BTreeMap;

use planc_compiler::display::diagram::svg;
use planc_compiler::ir::PlanId;
use planc_compiler::printable;
use planc_runtime::journal::State;
use serde::Serialize;

use crate::reports::route::{DiagramSteps, route};
use crate::reports::run_report::{RequestRow, RunReport};
use crate::reports::timeline::Timeline;

/// The size above which a single text is truncated.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_TOTAL_BYTES: usize = 48 << 20;
/// A browser takes seconds to draw a diagram with more steps than this.
const MAX_DIAGRAM_STEPS: usize = 3000;

/// The data that the page embeds. It must match the type declarations in `page.js`.
#[derive(Serialize)]
struct PageData<'a> {
    plan: Cow<'a, str>,
    state: &'static str,
    simulated: bool,
    facts: Vec<(&'static str, Cow<'a, str>)>,
    /// Labelled texts about the whole run.
    parts: Vec<(&'static str, Cow<'a, str>)>,
    texts: Vec<Cow<'a, str>>,
    rows: Vec<PageRow<'a>>,
}

#[derive(Serialize)]
struct PageRow<'a> {
    address: Cow<'a, str>,
    /// The label of the request's item, or empty.
    label: Cow<'a, str>,
    step: Cow<'a, str>,
    /// The ids of the request's step in the diagram and of the blocks that enclose it.
    figures: Vec<u32>,
    kind: &'static str,
    verdict: Cow<'a, str>,
    wrong: bool,
    critical: bool,
    by: Cow<'a, str>,
    start: u64,
    end: u64,
    cost: Option<f64>,
    tokens: u64,
    /// Labels with the indexes of their texts in `texts`.
    parts: Vec<(&'static str, usize)>,
}

pub fn html(report: &RunReport<'_>) -> String {
    let analysis = &report.replay.compilation.plans.analysis()[PlanId::ROOT];
    let plan = analysis.plan;
    let diagram_steps = DiagramSteps::new(plan, &report.replay.program);
    let picture = match plan.steps.len() {
        0..=MAX_DIAGRAM_STEPS => svg(analysis, Some(&route(report, plan, &diagram_steps))),
        _ => "<p>The plan has too many steps to draw here; <code>planc compile --emit svg</code> draws it.</p>".into(),
    };
    let result = report.replay.end.as_ref().filter(|end| !end.output.is_null()).map(|end| end.output.to_string());
    let data = serde_json::to_string(&data(report, &diagram_steps, result.as_deref())).unwrap_or_default();
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        picture = picture,
        data = data.replace('<', "\\u003c"),
        script = include_str!("page.js"),
    )
}

fn data<'a>(report: &'a RunReport<'_>, diagram_steps: &DiagramSteps, result: Option<&'a str>) -> PageData<'a> {
    let (replay, plan) = (report.replay, &report.replay.compilation.plans[0]);
    let timeline = Timeline::of(report.history, report.state == State::Running);
    let (active_spans, mut texts) = (timeline.active_spans(), TextPool::default());
    let page_row = |row: &'a RequestRow<'_>| {
        let ancestry = std::iter::successors(diagram_steps.enclosing(row.entry.request.step), |&id| plan[id].parent);
        PageRow {
            address: printable(row.entry.request.address.as_str()),
            label: printable(row.entry.request.label.as_deref().unwrap_or_default()),
            step: printable(report.step_name(row)),
            figures: ancestry.map(|id| id.0).collect(),
            kind: row.kind(),
            verdict: printable(&row.verdict),
            wrong: row.is_failure(),
            critical: timeline.critical[row.index],
            by: printable(&row.by),
            start: active_spans[row.index].0,
            end: active_spans[row.index].1,
            cost: row.usage().cost.map(|cost| cost.dollars()),
            tokens: row.usage().tokens(),
            parts: row.parts.iter().map(|(title, body)| (*title, texts.add(body))).collect(),
        }
    };
    let rows = report.rows.iter().map(page_row).collect();
    let parts = [("why", &*report.why), ("result", result.unwrap_or_default()), ("input", &replay.header().input)];
    PageData {
        plan: printable(&replay.header().plan),
        state: report.state.word(),
        simulated: replay.settings.is_simulated(),
        facts: report.facts.iter().map(|(name, fact)| (*name, printable(fact))).collect(),
        parts: parts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(title, text)| (title, truncated(text, MAX_TEXT_BYTES)))
            .collect(),
        texts: texts.finish(),
        rows,
    }
}

/// Stores each distinct text once, because copies and votes share their prompts.
#[derive(Default)]
struct TextPool<'a> {
    indexes: BTreeMap<&'a str, usize>,
    all: Vec<&'a str>,
}

impl<'a> TextPool<'a> {
    fn add(&mut self, text: &'a str) -> usize {
        *self.indexes.entry(text).or_insert_with(|| {
            self.all.push(text);
            self.all.len() - 1
        })
    }

    /// Returns the texts. If together they are too large for one page, the longest are truncated first.
    fn finish(self) -> Vec<Cow<'a, str>> {
        let fits = |limit: &usize| self.all.iter().map(|text| text.len().min(*limit)).sum::<usize>() <= MAX_TOTAL_BYTES;
        let limit = std::iter::successors(Some(MAX_TEXT_BYTES), |limit| Some(limit / 2)).find(fits).unwrap_or(0);
        self.all.iter().map(|text| truncated(text, limit)).collect()
    }
}

/// Removes the middle of a text that is longer than `limit` bytes.
fn truncated(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return printable(text);
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    let gap = format!("[{} bytes left out; `planc show RUN --step ADDRESS` prints the whole call]", tail - head);
    format!("{}\n\n{gap}\n\n{}", printable(&text[..head]), printable(&text[tail..])).into()
}

#[test]
fn only_the_longest_texts_are_cut_to_fit() {
    let long: Vec<String> = (0..100).map(|number| format!("{number} {} end", "é".repeat(400_000))).collect();
    let mut texts = TextPool::default();
    let indexes = ["short", "short"].into_iter().chain(long.iter().map(String::as_str)).map(|text| texts.add(text));
    assert_eq!(indexes.max(), Some(100));
    let texts = texts.finish();
    assert!(texts[0] == "short" && texts[100].starts_with("99 é") && texts[100].ends_with("é end"));
    assert!(texts.iter().map(|text| text.len()).sum::<usize>() <= MAX_TOTAL_BYTES);
}
