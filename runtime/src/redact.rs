//! Replaces credentials in the data that enters a run.
//!
//! The input and each outcome are redacted before the machine, the journal or an observer receives them. Prompts,
//! results and reports are derived from those, so they hold no credential either, and a replay sees what the run saw.

use planc_backends::Redactor;

use crate::rewrite::Rewrite;

/// Data that can contain a credential.
pub(crate) trait Redact: Rewrite {
    fn redact(&mut self, redactor: &Redactor) {
        if !redactor.is_empty() {
            self.rewrite(&|text| redactor.redact(text));
        }
    }
}

impl<T: Rewrite> Redact for T {}
