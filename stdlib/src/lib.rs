//! The built-in plans, as text. Each is `plans/NAME.toml`, with its test beside it.

/// A plan that every planc has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn {
    pub name: &'static str,
    /// The plan, in TOML.
    pub text: &'static str,
    /// Its test file, in TOML, which names the plan as `NAME.toml`.
    pub test: &'static str,
}

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(BuiltIn {
            name: $name,
            text: include_str!(concat!("../plans/", $name, ".toml")),
            test: include_str!(concat!("../plans/", $name, ".test.toml")),
        }),*]
    };
}

/// In the order of their names.
pub const PLANS: &[BuiltIn] = built_in![
    "auto",
    "build",
    "develop",
    "git-diff",
    "git-snapshot",
    "goal",
    "green",
    "pipeline",
    "race",
    "research",
    "review",
    "review-changes",
    "review-graph",
    "secure",
    "spec",
];

pub fn find(name: &str) -> Option<&'static BuiltIn> {
    PLANS.iter().find(|plan| plan.name == name)
}

/// What `planc new` begins with. It cannot be run by name.
pub const STARTER: BuiltIn =
    BuiltIn { name: "starter", text: include_str!("starter.toml"), test: include_str!("starter.test.toml") };
