//! Compiles plans for the tests.

use planc_compiler::diagnostics::{fix, render};
use planc_compiler::{Compilation, Host, HostError, Options, Source, compile};

/// Correct plans that together have every kind of step.
pub const SAMPLES: [(&str, &str); 5] = [
    ("graph.toml", include_str!("plans/graph.toml")),
    ("blocks.toml", include_str!("plans/blocks.toml")),
    ("deploy.toml", include_str!("plans/deploy.toml")),
    ("phases.json", include_str!("plans/phases.json")),
    ("tasks.yaml", include_str!("plans/tasks.yaml")),
];

/// A host with the plan and the other plans that it may use, which are named by the stems of their paths.
struct Folder(Vec<Source>);

impl Host for Folder {
    fn plan(&self, _from: &str, target: &str) -> Result<Source, HostError> {
        let found = self.0.iter().find(|source| source.path.split('.').next() == Some(target));
        found.cloned().ok_or_else(|| HostError::PlanNotFound(target.into()))
    }

    fn plan_names(&self) -> Vec<planc_vm::Text> {
        self.0.iter().filter_map(|source| source.path.split('.').next()).map(Into::into).collect()
    }

    fn has_skill(&self, name: &str) -> bool {
        name == "security-audit"
    }

    fn loads_own_skills(&self, backend: &str) -> bool {
        backend == "octomind"
    }
}

/// Compiles a plan. A line `--- NAME` in the text starts another file.
pub fn check(path: &str, text: &str) -> Compilation {
    check_with(path, text, &Options::default())
}

pub fn check_with(path: &str, text: &str, options: &Options) -> Compilation {
    let (plan, folder) = split_files(path, text);
    compile(plan, &folder, options)
}

/// Compiles a plan after `--fix`.
pub fn check_after_fixes(path: &str, text: &str) -> Compilation {
    check_after_fixes_with(path, text, &Options::default())
}

pub fn check_after_fixes_with(path: &str, text: &str, options: &Options) -> Compilation {
    let (plan, folder) = split_files(path, text);
    fix::plan(plan, &folder, options).compilation
}

fn split_files(path: &str, text: &str) -> (Source, Folder) {
    let mut files = text.split("\n--- ");
    let plan = Source::new(path, files.next().unwrap());
    let others = files.filter_map(|file| file.split_once('\n')).map(|(path, text)| Source::new(path, text));
    (plan.clone(), Folder([plan].into_iter().chain(others).collect()))
}

pub fn codes(compilation: &Compilation) -> Vec<&'static str> {
    compilation.findings.iter().map(|finding| finding.code.name()).collect()
}

pub fn rendered(compilation: &Compilation) -> String {
    render::human(&compilation.findings, &compilation.sources, false)
}
