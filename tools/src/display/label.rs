//! Shows an address together with the label of its item.

use std::fmt;

use planc_vm::{Address, Text};

/// Displays as `files[2]/test (src/a.rs)`. The label may quote an agent, and is not escaped.
pub struct Labelled<'a>(pub &'a Address, pub &'a Option<Text>);

impl fmt::Display for Labelled<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(address, Some(label)) => write!(out, "{address} ({label})"),
            Self(address, None) => address.fmt(out),
        }
    }
}
