//! `planc explain`, and what `--emit` says of a plan.

use crate::sandbox::Sandbox;

#[test]
fn explain_takes_a_code_as_a_finding_prints_it() {
    let sandbox = Sandbox::new();
    let ran = sandbox.planc(&["explain", "error[no-way-out]:"]).exits(0);
    assert!(ran.stdout.starts_with("no-way-out\n\nSeverity: error.") && ran.stdout.contains("This does not:"));
    assert!(sandbox.planc(&["explain"]).exits(0).stdout.contains("\neven-votes "));
    sandbox.planc(&["explain", "dead-egde"]).exits(2).says("did you mean `dead-edge`?");
}

#[test]
fn a_plan_is_drawn_on_stdout_or_into_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", "name = 'plan'\nsteps = [{ name = 'draft', prompt = '{{input}}' }]");
    let chart = sandbox.planc(&["compile", "plan.toml", "--emit", "mermaid"]).exits(0).stdout;
    assert!(chart.starts_with("flowchart TD\n  n0(\"draft<br>general\")"));
    sandbox.planc(&["compile", "plan.toml", "--emit", "svg", "-o", "plan.svg"]).exits(0);
    assert!(sandbox.read("plan.svg").contains(">draft</text>"));
}
