//! Renders a plan as a self-contained SVG image, without scripts or external resources.

use std::collections::BTreeMap;

use super::layout::{DETAIL_CELL, DETAIL_HEIGHT, Frame, Layout, PADDING, Stroke, TITLE_HEIGHT, label_size, text_width};
use super::model::{Graph, Node, Shape};
use super::route::Route;
use crate::analysis::PlanAnalysis;
use crate::display::phrase::{number, one_line, shortened};
use crate::ir::StepId;

const STYLE: &str = include_str!("svg.css");
const MARGIN: f32 = 20.0;
const LEGEND: [(Shape, &str); 4] = [
    (Shape::Writer, "may write"),
    (Shape::Reader, "read-only"),
    (Shape::Command, "command"),
    (Shape::Person, "person"),
];

/// Renders a plan. The image follows the viewer's light or dark color scheme, and works alone or inside a page. Each
/// step's group has the index of its [`StepId`] as `data-step`.
pub fn svg(analysis: &PlanAnalysis<'_>, route: Option<&Route>) -> String {
    let graph = Graph::of(analysis);
    let layout = Layout::of(&graph, graph.nodes.len() - 1);
    let mut writer =
        SvgWriter { text: String::new(), route, taken: route.map(transitions).unwrap_or_default(), shapes: Vec::new() };
    writer.graph(&graph, &layout, None);
    let (legend, legend_width) = legend(&writer.shapes);
    let name = shortened(&one_line(&analysis.plan.name.value), 80);
    let (width, height) =
        (layout.size.width.max(legend_width) + 2.0 * MARGIN, layout.size.height + 2.0 * MARGIN + 28.0);
    let marker = |class: &str| {
        format!(
            "<marker id=\"planc-{class}\" class=\"{class}\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" \
             markerWidth=\"8\" markerHeight=\"8\" markerUnits=\"userSpaceOnUse\" orient=\"auto\">\
             <path d=\"M0 0L8 4L0 8z\"/></marker>"
        )
    };
    let size = format!(r#"width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}""#);
    let (legend_x, legend_y) = ((width - legend_width) / 2.0, height - MARGIN - 4.0);
    [
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" class="planc" role="img" {size}>"#),
        format!("<title>{}</title>", escaped(&name)),
        format!("<style>\n{STYLE}</style>"),
        format!("<defs>{}{}</defs>", marker("head"), marker("taken")),
        r#"<rect class="paper" width="100%" height="100%"/>"#.into(),
        format!("<g transform=\"translate({:.0} {MARGIN})\">\n{}</g>", (width - layout.size.width) / 2.0, writer.text),
        format!(r#"<g transform="translate({legend_x:.0} {legend_y:.0})">{legend}</g>"#),
        "</svg>\n".into(),
    ]
    .join("\n")
}

/// Counts the transitions between top-level steps. `None` stands for the start or the end.
fn transitions(route: &Route) -> BTreeMap<(Option<StepId>, Option<StepId>), u64> {
    let steps = || route.top_level.iter().copied().map(Some);
    let mut counts = BTreeMap::new();
    for pair in [None].into_iter().chain(steps()).zip(steps().chain(route.ended.then_some(None))) {
        *counts.entry(pair).or_default() += 1;
    }
    counts
}

/// Returns the legend of the colors, and its width.
fn legend(shapes: &[Shape]) -> (String, f32) {
    let (mut text, mut x) = (String::new(), 0.0);
    for (shape, word) in LEGEND.into_iter().filter(|(shape, _)| shapes.contains(shape)) {
        text += &format!(r#"<g class="{}"><rect x="{x:.0}" width="10" height="10" rx="2"/>"#, shape.class());
        text += &format!(r#"<text class="detail start" x="{:.0}" y="9">{word}</text></g>"#, x + 15.0);
        x += 29.0 + text_width(word, DETAIL_CELL);
    }
    (text, (x - 14.0).max(0.0))
}

struct SvgWriter<'a> {
    text: String,
    route: Option<&'a Route>,
    taken: BTreeMap<(Option<StepId>, Option<StepId>), u64>,
    shapes: Vec<Shape>,
}

impl SvgWriter<'_> {
    /// Returns how often a step ran, or `None` if no route is shown.
    fn visits(&self, step: Option<StepId>) -> Option<u64> {
        Some(self.route?.visits.get(&step?).copied().unwrap_or(0))
    }

    fn graph(&mut self, graph: &Graph, layout: &Layout, block: Option<StepId>) {
        for (arrow, stroke) in graph.arrows.iter().zip(&layout.strokes) {
            let (from, to) = (graph.nodes[arrow.from].step, graph.nodes[arrow.to].step);
            let taken = match block {
                None => self.taken.contains_key(&(from, to)),
                // Only a loop has a back edge. It was taken if one of the loop's steps ran more often than the loop.
                Some(_) if from.is_some() && to <= from => {
                    graph.nodes.iter().any(|node| self.visits(node.step) > self.visits(block))
                }
                Some(_) => [from.or(block), to].into_iter().all(|step| self.visits(step) > Some(0)),
            };
            let class = if taken {
                " taken"
            } else if self.route.is_some() {
                " idle"
            } else {
                ""
            };
            self.text += &format!("<path class=\"arrow{class}\" d=\"{}\"/>\n", stroke.path);
        }
        layout.strokes.iter().filter(|stroke| !stroke.label.1.is_empty()).for_each(|stroke| self.label(stroke));
        graph.nodes.iter().zip(&layout.frames).for_each(|(node, frame)| self.node(node, frame));
    }

    fn label(&mut self, stroke: &Stroke) {
        let ((x, y), lines) = &stroke.label;
        let size = label_size(lines);
        let top = y - size.height / 2.0;
        self.text += &format!(
            r#"<rect class="plate" x="{:.0}" y="{top:.0}" width="{:.0}" height="{:.0}" rx="3"/>"#,
            x - size.width / 2.0,
            size.width,
            size.height
        );
        self.lines(lines, "detail", *x, top + 12.0);
        self.text.push('\n');
    }

    fn lines(&mut self, lines: &[String], class: &str, x: f32, first: f32) {
        for (index, line) in lines.iter().enumerate() {
            let y = first + index as f32 * DETAIL_HEIGHT;
            self.text += &format!(r#"<text class="{class}" x="{x:.0}" y="{y:.0}">{}</text>"#, escaped(line));
        }
    }

    fn node(&mut self, node: &Node, frame: &Frame) {
        let Frame { corner: (x, y), size, .. } = *frame;
        let visits = self.visits(node.step);
        if !self.shapes.contains(&node.shape) {
            self.shapes.push(node.shape);
        }
        let step = node.step.map(|id| format!(r#" data-step="{}""#, id.0)).unwrap_or_default();
        let idle = if visits == Some(0) { " idle" } else { "" };
        let radius = if node.shape == Shape::Terminal { size.height / 2.0 } else { 7.0 };
        self.text += &format!(r#"<g class="{}{idle}"{step} transform="translate({x:.0} {y:.0})">"#, node.shape.class());
        self.text += &format!(r#"<rect width="{:.0}" height="{:.0}" rx="{radius:.0}"/>"#, size.width, size.height);
        let (x, align) = if frame.inside.is_some() { (PADDING, " start") } else { (size.width / 2.0, "") };
        self.lines(std::slice::from_ref(&node.title), &format!("name{align}"), x, TITLE_HEIGHT + 1.0);
        self.lines(&node.details, &format!("detail{align}"), x, TITLE_HEIGHT + DETAIL_HEIGHT + 3.0);
        if let Some(((x, y), layout)) = &frame.inside
            && let Some(graph) = &node.inside
        {
            self.text += &format!("\n<g transform=\"translate({x:.0} {y:.0})\">\n");
            self.graph(graph, layout, node.step);
            self.text += "</g>";
        }
        if let Some(visits @ 1..) = visits {
            let count = format!("×{}", number(visits));
            let width = text_width(&count, DETAIL_CELL) + 8.0;
            self.text += &format!(
                r#"<g class="visits" transform="translate({:.0} -10)"><rect width="{width:.0}" height="15" rx="7"/>"#,
                // Keep clear of the arrow that arrives at the center.
                (size.width - width + 6.0).max(size.width / 2.0 + 8.0)
            );
            self.text += &format!(r#"<text x="{:.0}" y="11">{count}</text></g>"#, width / 2.0);
        }
        self.text += "</g>\n";
    }
}

/// Escapes text for XML. Control characters have been removed already, and XML also forbids U+FFFE and U+FFFF.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(['\u{fffe}', '\u{ffff}'], "")
}
