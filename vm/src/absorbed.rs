//! What went wrong in a run without ending it.

use serde::Serialize;

use crate::{Address, Text};

/// The failures that a run continued after, and the loops that used up their passes.
///
/// Both lists are in the plan's order, which does not depend on the order in which requests finish.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Absorbed {
    pub failures: Vec<AbsorbedFailure>,
    pub exhausted: Vec<ExhaustedLoop>,
}

impl Absorbed {
    pub fn is_empty(&self) -> bool {
        self.failures.is_empty() && self.exhausted.is_empty()
    }
}

/// One visit of a step that failed, a command that did not pass, or a diff that did not apply.
///
/// An attempt that a later attempt made good is not listed, and neither is a block that failed because of its steps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AbsorbedFailure {
    pub step: Text,
    /// The address of the visit, without an attempt. If an item's diff did not apply, it is that of the item.
    pub address: Address,
    /// The [label](crate::Request::label) of the item in which it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Text>,
    /// The message may quote an agent or a command.
    pub message: Text,
    /// Whether it ended the item, the branch or the vote in which it happened.
    #[serde(skip)]
    pub ended_child: bool,
}

/// A loop that used up its passes before its condition held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ExhaustedLoop {
    pub step: Text,
    /// The address of the loop, without a visit.
    pub address: Address,
}
