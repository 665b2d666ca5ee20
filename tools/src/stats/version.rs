//! Identifies a version of a plan by its content.

use std::collections::{BTreeMap, BTreeSet};

use planc_compiler::{Bundle, Source};
use planc_vm::Text;

const DIGITS: usize = 8;

/// Returns a short digest of a plan's text, its used plans, its prompt files and the definitions of its agents.
///
/// It depends on no path, byte order mark or line ending, so every checkout of the same plan has the same version.
pub fn version(bundle: &Bundle) -> Text {
    let used = bundle.plans.values().flat_map(BTreeMap::values);
    let plans: BTreeMap<_, _> = used.chain([&bundle.plan]).map(|plan| (&plan.path, digest(plan))).collect();
    let mut parts = BTreeSet::from([format!("plan {}", digest(&bundle.plan))]);
    for (from, sources) in bundle.plans.iter().chain(&bundle.files) {
        let from = plans.get(from);
        parts.extend(sources.iter().map(|(target, source)| format!("{from:?} {target:?} {}", digest(source))));
    }
    let own_agents = bundle.own_agents.iter().map(|(from, agents)| (plans.get(from), agents));
    for (from, agents) in own_agents.chain([(None, &bundle.agents)]) {
        for mut agent in agents.values().cloned() {
            agent.system = agent.system.map(|system| normalized(&system).into());
            parts.insert(format!("{from:?} {}", serde_json::to_string(&agent).unwrap_or_default()));
        }
    }
    blake3::hash(Vec::from_iter(parts).join("\n").as_bytes()).to_hex()[..DIGITS].into()
}

fn digest(source: &Source) -> blake3::Hash {
    blake3::hash(normalized(&source.text).as_bytes())
}

fn normalized(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
