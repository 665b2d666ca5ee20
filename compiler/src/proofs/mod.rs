//! Proves the statements of a plan, which are its `assert` and `ensures` keys.
//!
//! Code generation compiles each part of a statement to a branch around a failure, so a statement holds if no run
//! reaches one of its failures. `planc_prover` answers that question, and confirms each run that it finds on the
//! machine. `findings` reports the statements that are not proved, `route` words a run, and `summary` lists them all.

mod decide;
mod findings;
mod model;
mod route;
mod summary;

use self::decide::Decider;
pub(crate) use self::decide::Proof;
use self::model::Model;
pub use self::summary::Statement;
pub(crate) use self::summary::{statements, summary};
use crate::Sources;
use crate::analysis::Analysis;
use crate::diagnostics::report::Sink;

/// Decides every statement of a compilation whose code can be generated, and reports those that are not proved.
/// The results are in the order of [`Model::statements`].
pub(crate) fn prove(analysis: &Analysis<'_>, sources: &Sources, sink: &mut Sink<'_>) -> Vec<Proof> {
    let Some(model) = Model::new(analysis, sources) else { return Vec::new() };
    let mut decider = Decider::new(&model);
    let proofs = model.statements().map(|(_, checks)| {
        let failure = decider.decide(checks).err();
        sink.extend(failure.as_ref().map(|failure| findings::finding(&model, failure)));
        if failure.is_none() { Proof::Proved } else { Proof::NotProved }
    });
    proofs.collect()
}
