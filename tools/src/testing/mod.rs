//! Runs plans without agents and without I/O.
//!
//! Everything here builds on [`run_mocked`], which asks a function for the response to each request and returns a
//! [`Trace`]. There are three sources of responses:
//!
//! - A [`Script`] holds replies that a person wrote. A [`Case`] of a [`TestFile`] runs one and checks the trace.
//! - A [`Simulation`] generates replies that lead to `done`.
//! - [`explore`] generates the replies for many runs, to cover every branch and to find errors.

mod case;
mod coverage;
mod executor;
mod expect;
mod explore;
mod file;
mod script;
pub mod snapshot;
mod stubs;

pub use case::{Case, CaseResult, Failure};
pub use coverage::{Coverage, CoveragePoint, PointKind};
pub use executor::Mocks;
pub use expect::{Expectation, Merged};
pub use explore::{Exploration, explore};
pub use file::{KEYS, TestFile};
pub use planc_prover::mock::transcript::request_text;
pub use planc_prover::mock::{
    DraftExpectation, MockReply, MockRunError, Response, ScriptError, Start, Trace, TraceEntry, case_to_toml,
    is_scripted, run_mocked, run_mocked_without_texts,
};
pub use planc_prover::{ExploredRun, Fault, Simulation, Trigger};
pub use script::Script;
