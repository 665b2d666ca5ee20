//! The run store, which keeps each run in the directory `$PLANC_HOME/runs/ID/`.

mod error;
mod fingerprints;
mod result;
mod run;
mod run_dir;
mod runs;

pub use error::StoreError;
pub(crate) use error::cannot;
pub(crate) use fingerprints::Fingerprints;
pub use result::RunResult;
pub use run::{Lock, Run, StopRequest};
pub(crate) use run_dir::create_run_dir;
pub use runs::Store;
