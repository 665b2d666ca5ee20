//! Renders findings as JSON Lines.

use planc_grammar::Span;
use serde::Serialize;

use super::select::shown;
use crate::{Finding, Sources};

#[derive(Serialize)]
struct Line<'a> {
    severity: &'static str,
    code: &'static str,
    message: &'a str,
    #[serde(flatten)]
    place: Option<Region<'a>>,
    label: Option<&'a str>,
    notes: &'a [String],
    help: Option<&'a str>,
    related: Vec<Related<'a>>,
    fixes: Vec<Replacement<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suggestions: Vec<Replacement<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    case: Option<&'a serde_json::Value>,
}

#[derive(Serialize)]
struct Region<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    place: Option<Region<'a>>,
}

#[derive(Serialize)]
struct Replacement<'a> {
    text: &'a str,
    #[serde(flatten)]
    place: Option<Region<'a>>,
}

/// Renders one object per line.
pub fn json(findings: &[Finding], sources: &Sources) -> String {
    let lines = shown(findings, sources).filter_map(|finding| serde_json::to_string(&line(&finding, sources)).ok());
    lines.map(|line| line + "\n").collect()
}

fn line<'a>(finding: &'a Finding, sources: &'a Sources) -> Line<'a> {
    let place = |span: Span| {
        let crate::Location { path: file, start, end } = sources.locate(span)?;
        Some(Region { file, line: start.line, column: start.column, end_line: end.line, end_column: end.column })
    };
    let edits = |is_safe: bool| {
        let edits = finding.fix.iter().filter(|fix| fix.is_safe == is_safe);
        edits.map(|fix| Replacement { text: &fix.text, place: place(fix.span) }).collect()
    };
    Line {
        severity: finding.severity.name(),
        code: finding.code.name(),
        message: &finding.message,
        place: place(finding.span),
        label: finding.label.as_deref(),
        notes: &finding.notes,
        help: finding.help.as_deref(),
        related: finding.related.iter().map(|(span, message)| Related { message, place: place(*span) }).collect(),
        fixes: edits(true),
        suggestions: edits(false),
        case: finding.case.as_ref(),
    }
}
