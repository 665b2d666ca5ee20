//! Tests of scripted cases, simulation and exploration, on complete plans.

mod cases;
mod explore;
mod simulate;
mod witness;

use planc_compiler::{EmptyHost, Options, Source, compile};
use planc_vm::Verified;

/// Compiles a YAML plan with lints turned off.
fn program(plan: &str) -> Verified {
    let text =
        if plan.contains("\nname:") || plan.starts_with("name:") { plan.into() } else { format!("name: plan\n{plan}") };
    let compilation =
        compile(Source::new("plan.yaml", text), &EmptyHost, &Options { lints_off: true, ..Options::default() });
    compilation.program().unwrap_or_else(|| panic!("{:#?}", compilation.findings)).verify().unwrap()
}
