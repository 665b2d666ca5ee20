//! Describes the plans that can be run by name.

use std::cell::LazyCell;

use planc_compiler::display::phrase::{one_line, shortened};
use planc_compiler::display::summary;
use planc_compiler::display::table::table;
use planc_compiler::{Compilation, Host, Needs, Options, Severity, WorstCase};
use planc_runtime::config::{Project, built_in_plan};
use planc_vm::{Money, Text};
use serde::Serialize;

#[derive(Default, Serialize)]
struct Entry {
    name: Text,
    /// The path of the plan's file, or `built-in`.
    from: String,
    description: Option<Text>,
    /// The worst case in words.
    cost: String,
    /// This is null if it depends on the length of a list.
    max_calls: Option<u64>,
    max_cost: Option<f64>,
    /// What a run must be given: `input`, and `args.NAME` for each argument without a default.
    takes: Vec<String>,
    /// Whether the plan can wait for a person.
    asks: bool,
    unmet: Vec<String>,
    /// The reason that the plan cannot be run by its name.
    skipped: Option<String>,
}

/// Returns one JSON object per line.
pub fn json_lines(project: &Project) -> String {
    entries(project).iter().filter_map(|entry| serde_json::to_string(entry).ok()).map(|line| line + "\n").collect()
}

/// Returns the list for people. It is safe to write to a terminal.
pub fn text(project: &Project) -> String {
    let entries = entries(project);
    let mut text = String::new();
    for entry in entries.iter().filter(|entry| entry.skipped.is_none()) {
        let mut facts = vec![entry.from.clone(), entry.cost.clone()];
        facts.extend(entry.max_cost.and_then(Money::from_dollars).map(|cost| format!("stops at {cost}")));
        facts.extend((!entry.takes.is_empty()).then(|| format!("takes {}", entry.takes.join(", "))));
        facts.extend(entry.asks.then(|| "asks you".into()));
        text += &format!("{}\n", one_line(&entry.name));
        let description = entry.description.as_deref().map(|description| shortened(description.trim(), 200));
        let unmet = (!entry.unmet.is_empty()).then(|| format!("unmet: {}", entry.unmet.join(", ")));
        let lines = [description, Some(facts.join(" · ")), unmet].into_iter().flatten();
        text.extend(lines.map(|line| format!("  {}\n", one_line(&line))));
    }
    let skipped = entries
        .iter()
        .filter_map(|entry| Some([format!("  {}", one_line(&entry.from)), one_line(entry.skipped.as_ref()?)]));
    match &skipped.collect::<Vec<_>>()[..] {
        [] => text,
        skipped => format!("{text}\nSkipped\n{}", table(skipped)),
    }
}

fn entries(project: &Project) -> Vec<Entry> {
    let built_in = planc_stdlib::PLANS.iter().map(|plan| (Text::from(plan.name), "built-in".to_owned(), None));
    let files = project.plan_folders().into_iter().flat_map(|folder| folder.files);
    let files =
        files.map(|file| (file.name, project.display_path(&file.path), file.skipped.map(|why| why.to_string())));
    let libraries = project.library_plans().into_iter().flat_map(|(library, plans)| match plans {
        Ok(plans) => plans.into_iter().map(|file| (file.name, project.display_path(&file.path), None)).collect(),
        Err(error) => vec![(library.name, project.display_path(&library.path), Some(error.to_string()))],
    });
    let in_repository =
        LazyCell::new(|| planc_runtime::git::check_repository(&project.directories().directory).is_ok());
    let entry = |(name, from, skipped): (Text, String, Option<String>)| {
        let skipped = match skipped {
            Some(reason) => reason,
            None => match project.plan("", &name) {
                Err(error) => error.to_string(),
                Ok(source) => {
                    let compilation = planc_compiler::compile(source, project, &Options::default());
                    match first_error(&compilation) {
                        Some(error) => error,
                        None => return Entry { name, from, ..describe(&compilation, project, || *in_repository) },
                    }
                }
            },
        };
        Entry { name, from, skipped: Some(skipped), ..Entry::default() }
    };
    built_in.chain(files).chain(libraries).map(entry).collect()
}

fn first_error(compilation: &Compilation) -> Option<String> {
    let mut shown = planc_compiler::diagnostics::render::shown(&compilation.findings, &compilation.sources);
    shown.find(|finding| finding.severity == Severity::Error).map(|error| {
        let place = compilation.sources.locate(error.span).map(|place| format!(" at {place}")).unwrap_or_default();
        format!("error[{}]{place}: {}", error.code.name(), error.message)
    })
}

fn describe(compilation: &Compilation, project: &Project, in_repository: impl Fn() -> bool) -> Entry {
    let (plans, needs) = (&compilation.plans, Needs::of(&compilation.plans));
    let snapshot = built_in_plan("git-snapshot");
    let needs_git = needs.git || compilation.sources.iter().any(|(_, source)| Some(source) == snapshot.as_ref());
    let mut unmet = Vec::new();
    unmet.extend((needs_git && !in_repository()).then(|| "a git repository".to_owned()));
    unmet.extend(
        (needs.test_command && project.test_command().is_none()).then(|| "a test_command in planc.toml".into()),
    );
    let is_anywhere = |skill: &str| {
        project.has_skill(skill) || compilation.sources.iter().any(|(_, plan)| project.has_own_skill(&plan.path, skill))
    };
    unmet.extend(needs.skills.iter().filter(|skill| !is_anywhere(skill)).map(|skill| format!("the skill {skill}")));
    unmet.extend(project.check_library_trust(&compilation.sources).is_err().then(|| "trust in its library".into()));
    let args = needs.required_args.iter().map(|name| format!("args.{name}"));
    Entry {
        description: plans.first().and_then(|plan| plan.description.clone()),
        cost: summary::worst_case(plans),
        max_calls: WorstCase::of(plans).fixed(),
        max_cost: plans.first().and_then(|plan| plan.limits.max_cost).map(|cost| cost.dollars()),
        takes: needs.input.then(|| "input".to_owned()).into_iter().chain(args).collect(),
        asks: needs.person,
        unmet,
        ..Entry::default()
    }
}
