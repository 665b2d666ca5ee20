//! Compiles the plans in journals, and keeps the latest ones for the journals that follow.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use planc_compiler::{Bundle, Compilation};
use planc_vm::{Address, Verified};

use crate::journal::Header;
use crate::replay::ReplayError;
use crate::stubs::{steps_at, with_stubs};

const CAPACITY: usize = 32;

/// The most recently used plans, so that the many runs of one plan need only one compilation.
#[derive(Default)]
pub struct CompilationCache(VecDeque<Compiled>);

struct Compiled {
    bundle: Bundle,
    optimize: bool,
    stubs: BTreeSet<Address>,
    compilation: Arc<Compilation>,
    program: Verified,
}

impl CompilationCache {
    /// `path` names the header's journal in an error.
    pub(crate) fn get(&mut self, header: &Header, path: &str) -> Result<(Arc<Compilation>, Verified), ReplayError> {
        let is_same = |old: &Compiled| {
            (old.optimize, &old.stubs, &old.bundle) == (header.optimize, &header.stubs, &header.bundle)
        };
        let compiled = match self.0.iter().position(is_same).and_then(|index| self.0.remove(index)) {
            Some(compiled) => compiled,
            None => compile(header, path)?,
        };
        let found = (compiled.compilation.clone(), compiled.program.clone());
        self.0.push_front(compiled);
        self.0.truncate(CAPACITY);
        Ok(found)
    }
}

fn compile(header: &Header, path: &str) -> Result<Compiled, ReplayError> {
    let compilation = header.bundle.compile(header.optimize);
    let invalid_plan = |why| ReplayError::Plan { path: path.into(), why };
    let first_finding = || compilation.findings.first().map(|finding| finding.message.clone()).unwrap_or_default();
    let program = compilation.program().ok_or_else(|| invalid_plan(first_finding()))?;
    let program = program.verify().map_err(|error| invalid_plan(error.to_string()))?;
    let program = with_stubs(&program, &steps_at(&program, &header.stubs));
    let program = program.map_err(|error| invalid_plan(error.to_string()))?;
    let (bundle, optimize, stubs) = (header.bundle.clone(), header.optimize, header.stubs.clone());
    Ok(Compiled { bundle, optimize, stubs, compilation: Arc::new(compilation), program })
}
