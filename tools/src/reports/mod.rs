//! Renders a run as a self-contained web page or as an OpenTelemetry trace.
//!
//! This module reads only the journal, and writes nothing. The caller supplies the descriptions of requests, so that a
//! report uses the same words as `planc show`.

mod otlp;
mod page;
mod route;
mod run_report;
mod text_pool;
mod timeline;

pub use otlp::otlp;
pub use page::{NextStep, Supplement, WaitingQuestion, html};
pub use run_report::{Parts, RequestRow, RunReport};
