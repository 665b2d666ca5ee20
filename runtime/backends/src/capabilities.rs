//! Describes what a back end can enforce and report.

/// What a back end can enforce and report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// A short description of how the agent's `tools` are enforced.
    pub tools: &'static str,
    pub cost: CostReporting,
    pub sessions: SessionSupport,
    /// Whether a session can be copied, so that several calls continue from the same point.
    pub branches: bool,
    pub effort: bool,
    pub max_turns: bool,
    /// Whether the schema is passed to the model by a mechanism other than the prompt.
    pub schema: bool,
    /// Whether the back end loads skills and applies Octomind's pipes itself, in which case the caller must not.
    pub applies_skills_and_pipes: bool,
    /// Whether the back end is given a budget for each call, stops at it and always reports the cost.
    pub enforces_budget: bool,
    /// Whether the back end can report [`Activity::Answering`](crate::Activity::Answering), and its provider caches the
    /// prefix of a prompt from then on.
    pub caches_prefix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostReporting {
    /// It reports the cost of each call.
    Reported,
    /// It reports the cost only for models whose price the program knows.
    ForKnownModels,
    /// It reports tokens, which `[prices]` converts to a cost.
    Tokens,
    /// A custom command reports whatever it chooses to.
    SelfReported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionSupport {
    /// A session can continue in any directory.
    Anywhere,
    /// A session can continue only in the directory in which it started.
    InPlace,
    /// A session is only a name, and the agent may or may not keep state under it.
    NamedOnly,
}
