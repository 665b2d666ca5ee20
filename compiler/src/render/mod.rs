//! Findings as text, for people and for programs. No format shows a secret, or more than [`Report::SHOWN`] findings.

mod github;
mod human;
mod json;
mod mask;
mod sarif;
mod snippet;

use std::fmt;

pub use self::github::github;
pub use self::human::{at_place, human};
pub use self::json::json;
pub use self::mask::masked;
pub use self::sarif::{Sarif, uri};
use crate::phrase::plural;
use crate::{Finding, Report, Severity, Sources};

/// The findings to show, in their order and with secrets masked. In a flood, errors have the first claim.
pub fn shown<'a>(findings: &'a [Finding], sources: &'a Sources) -> impl Iterator<Item = Finding> + 'a {
    let errors = Tally::of(findings).errors.min(Report::SHOWN);
    let mut room = [errors, Report::SHOWN - errors];
    let fits = move |finding: &&Finding| {
        let room = &mut room[usize::from(finding.severity == Severity::Warning)];
        room.checked_sub(1).map(|left| *room = left).is_some()
    };
    findings.iter().filter(fits).map(|finding| mask::finding(finding, sources))
}

/// Says how many findings [`shown`] leaves out, if any.
pub fn left_out(findings: &[Finding]) -> Option<String> {
    let rest = findings.len().checked_sub(Report::SHOWN).filter(|&rest| rest > 0)?;
    Some(format!("{rest} more {} not shown", if rest == 1 { "finding is" } else { "findings are" }))
}

/// Shows as "2 errors, 1 warning".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub errors: usize,
    pub warnings: usize,
}

impl Tally {
    pub fn of(findings: &[Finding]) -> Self {
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        Self { errors, warnings: findings.len() - errors }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        (self.errors, self.warnings) = (self.errors + other.errors, self.warnings + other.warnings);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| format!("{count} {}", plural(count as u64, noun));
        match (self.errors, self.warnings) {
            (0, 0) => out.write_str("no findings"),
            (errors, 0) => out.write_str(&counted(errors, "error")),
            (0, warnings) => out.write_str(&counted(warnings, "warning")),
            (errors, warnings) => write!(out, "{}, {}", counted(errors, "error"), counted(warnings, "warning")),
        }
    }
}

/// The message, then each note and the help on a line of its own, for formats with one field of text.
pub fn full_message(finding: &Finding) -> String {
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    std::iter::once(&finding.message).chain(&finding.notes).cloned().chain(help).collect::<Vec<_>>().join("\n")
}
