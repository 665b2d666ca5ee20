//! Small plans with the findings that they must give.
//!
//! In `findings/TOPIC.txt`, each plan starts with a line `=== PATH: CODE, CODE`. The word `clean` means no findings.

pub struct Case {
    pub path: &'static str,
    /// The codes in source order, separated by commas.
    pub expected: &'static str,
    pub text: &'static str,
}

pub const TOPICS: [(&str, &str); 11] = [
    ("names", include_str!("findings/names.txt")),
    ("targets", include_str!("findings/targets.txt")),
    ("availability", include_str!("findings/availability.txt")),
    ("routes", include_str!("findings/routes.txt")),
    ("types", include_str!("findings/types.txt")),
    ("conditions", include_str!("findings/conditions.txt")),
    ("blocks", include_str!("findings/blocks.txt")),
    ("safety", include_str!("findings/safety.txt")),
    ("templates", include_str!("findings/templates.txt")),
    ("gates", include_str!("findings/gates.txt")),
    ("values", include_str!("findings/values.txt")),
];

pub fn cases(topic: &str) -> impl Iterator<Item = Case> {
    let (_, fixture) = TOPICS.into_iter().find(|(name, _)| *name == topic).unwrap();
    fixture.split("=== ").skip(1).map(|case| {
        let (head, text) = case.split_once('\n').unwrap();
        let (path, expected) = head.split_once(": ").unwrap();
        Case { path, expected: if expected == "clean" { "" } else { expected }, text }
    })
}
