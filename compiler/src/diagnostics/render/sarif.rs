//! Renders findings as one SARIF 2.1.0 log.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::path::normalized;
use super::select::{full_message, shown};
use crate::{Code, Finding, Location, Sources};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Gathers the findings of any number of files.
#[derive(Default)]
pub struct Sarif {
    results: Vec<Value>,
    codes: BTreeSet<Code>,
}

impl Sarif {
    pub fn add(&mut self, findings: &[Finding], sources: &Sources) {
        for finding in shown(findings, sources) {
            self.codes.insert(finding.code);
            self.results.push(result(&finding, sources));
        }
    }

    pub fn finish(self) -> String {
        let rules: Vec<_> = self.codes.iter().copied().map(rule).collect();
        let driver = json!({ "name": "planc", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        let run = json!({ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": self.results });
        format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
    }
}

fn rule(code: Code) -> Value {
    let explanation = code.explanation();
    json!({
        "id": code.name(),
        "shortDescription": message(&explanation.summary()),
        "fullDescription": message(&format!("{} {}", explanation.summary(), explanation.severity_note())),
        "help": { "text": format!("Run `planc explain {}`.", code.name()) },
    })
}

fn result(finding: &Finding, sources: &Sources) -> Value {
    let physical =
        |location: Location<'_>| json!({ "artifactLocation": artifact(location), "region": region(location) });
    let related = finding.related.iter().enumerate().filter_map(|(id, (span, label))| {
        Some(json!({ "id": id, "physicalLocation": physical(sources.locate(*span)?), "message": message(label) }))
    });
    let fixes = finding.fix.iter().filter_map(|fix| {
        let location = sources.locate(fix.span)?;
        let replacement = json!({ "deletedRegion": region(location), "insertedContent": { "text": fix.text } });
        let (applicability, description) = match fix.is_safe {
            true => ("safe", "`planc compile --fix` applies this fix."),
            false => ("suggestion", "This is a suggestion. Check that it is what the plan means."),
        };
        Some(json!({
            "description": message(description),
            "properties": { "applicability": applicability },
            "artifactChanges": [{ "artifactLocation": artifact(location), "replacements": [replacement] }],
        }))
    });
    let locations = sources.locate(finding.span).map(|location| json!({ "physicalLocation": physical(location) }));
    let mut result = json!({
        "ruleId": finding.code.name(),
        "level": finding.severity.name(),
        "message": message(&full_message(finding)),
        "locations": Vec::from_iter(locations),
        "relatedLocations": Vec::from_iter(related),
        "fixes": Vec::from_iter(fixes),
    });
    if let Some(case) = &finding.case {
        result["properties"] = json!({ "case": case });
    }
    result
}

/// SARIF reads `{0}` as a placeholder and `[text](target)` as a link, so braces are doubled and links are escaped.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn artifact(location: Location<'_>) -> Value {
    json!({ "uri": uri(location.path) })
}

/// Converts an absolute path to a `file:` URI, and any other path to a relative reference.
pub fn uri(path: &str) -> String {
    let path = normalized(path);
    let encode = |path: &str| utf8_percent_encode(path, ESCAPED).to_string();
    match path.split_once(":/").filter(|(drive, _)| cfg!(windows) && drive.len() == 1) {
        Some((drive, rest)) => format!("file:///{drive}:/{}", encode(rest)),
        None if path.starts_with('/') => format!("file://{}", encode(&path)),
        None => encode(&path),
    }
}

fn region(Location { start, end, .. }: Location<'_>) -> Value {
    json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column })
}
