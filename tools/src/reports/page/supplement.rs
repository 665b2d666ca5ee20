//! What a page shows besides the journal. The caller supplies it, because it comes from files or names commands.

use planc_runtime::SharedChange;
use planc_vm::{Address, Totals};
use serde::Serialize;

pub struct Supplement {
    pub next_steps: Vec<NextStep>,
    pub questions: Vec<WaitingQuestion>,
    pub warnings: Vec<String>,
    /// This is `None` if the change cannot be read.
    pub change: Option<SharedChange>,
    /// Sentences on what `change` leaves out, or on why there is none.
    pub change_notes: Vec<String>,
    /// The files with the diffs that still wait to be merged.
    pub unmerged_diffs: Vec<String>,
    /// Formats a cost as the terminal does.
    pub format_cost: fn(&Totals) -> String,
}

/// A command that the user can type to take the run further.
#[derive(Serialize)]
pub struct NextStep {
    /// A phrase such as `to continue`.
    pub purpose: String,
    pub command: String,
}

pub struct WaitingQuestion {
    pub address: Address,
    /// The question with its choices.
    pub text: String,
    /// A command that answers it.
    pub command: String,
}
