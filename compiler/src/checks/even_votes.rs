//! A number of votes that can tie.

use super::Subject;
use crate::{Code, Finding, Report};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) {
    for count in subject.calls().filter_map(|(_, call)| Some(call.votes.as_ref()?.count)) {
        let votes = count.value;
        if votes.is_multiple_of(2) && votes > 0 {
            report.add(
                Finding::warning(
                    Code::EvenVotes,
                    count.span,
                    format!("{votes} votes can tie, and a tie is not accepted"),
                )
                .label(format!("it takes {} of {votes} to accept", votes / 2 + 1))
                .help(format!("use {} or {}", votes - 1, votes + 1)),
            );
        }
    }
}
