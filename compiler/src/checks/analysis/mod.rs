//! Facts about a plan that more than one check needs. Nothing here reports a finding.
//!
//! Where two checks could report the same mistake, an analysis classifies it once, and each check takes its own cases.

pub mod decisions;
pub mod declarations;
pub mod gates;
pub mod guards;
pub mod interpreters;
pub mod malformed_placeholders;
pub mod maybe_unset;
pub mod path_errors;
pub mod pattern_facts;
pub mod route_search;
pub mod routes;
pub mod ruled_out;
pub mod runs;
pub mod sentinels;
pub mod shell;
pub mod stale_checks;
pub mod subtraction;
pub mod target_errors;
pub mod uncertain_fields;
pub mod unresolved_names;
pub mod unresolved_reads;
pub mod untrusted;
pub mod values;
