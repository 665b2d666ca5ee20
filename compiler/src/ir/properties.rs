//! The properties of each kind of step.
//!
//! Passes that treat several kinds alike ask [`StepKind::properties`] instead of listing kinds, so a new kind is
//! classified once, here. Passes that treat each kind differently match on it without a wildcard arm.

use planc_vm::QuestionKind;

use super::step::{Call, ItemSource, Session, StepKind};

/// What the compiler needs to know about a step without looking at its settings.
#[derive(Clone, Copy, Debug)]
pub struct Properties {
    pub body: Body,
    /// How often one visit of the step runs the steps inside it.
    pub repetitions: Repetitions,
    /// Whether the step produces a value.
    pub has_value: bool,
    /// Whether the names of the steps inside it can be read after it.
    pub exports_names: bool,
    pub latest: LatestEffect,
    /// Why the step reads the most recent step's value, if it does so without naming it.
    pub reads_latest: Option<LatestReader>,
    /// Whether the step waits for a person.
    pub asks_person: bool,
    /// Whether the step itself can do more than produce a value. The steps inside it and a used plan do not count.
    pub has_side_effects: bool,
}

/// How a step runs the steps inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    /// The step contains no steps.
    Empty,
    /// The steps run in order, once, in the block's own fiber.
    Sequence,
    /// The steps of one branch run in order, in the block's own fiber.
    Branches,
    /// The steps run in order, repeatedly, in the block's own fiber. A `break` leaves this block.
    Loop,
    /// Each step runs in a fiber of its own.
    Concurrent,
    /// The steps run in order, in one fiber for each item.
    PerItem,
    /// The block could not be read, so nothing is known about how it runs.
    Unknown,
}

/// Bounds on how often a block runs its body.
#[derive(Clone, Copy, Debug)]
pub struct Repetitions {
    /// Whether every step of the body is certain to be reached when the block starts.
    pub is_certain: bool,
    /// The upper bound, or `None` if only a run can tell.
    pub max: Option<u64>,
}

/// What a successful step does to "the most recent step", which some settings read implicitly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LatestEffect {
    /// The step becomes the most recent step.
    Replaces,
    /// The last step that ran inside the block remains the most recent step.
    FromBody,
    /// The most recent step stays what it was.
    Keeps,
}

/// A part of a plan that reads the most recent step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LatestReader {
    /// A `contains` or `matches` test that has no `output`.
    TextTest,
    /// A call that sends the value into its agent session.
    ContinuedSession,
    /// An approval, which shows the value.
    Approval,
    /// Any other question. The program does not load the value, but the person who answers has just seen it.
    Question,
    /// The result of a plan that has no `output`.
    Result,
}

impl StepKind {
    #[inline]
    pub fn properties(&self) -> Properties {
        let plain = Properties {
            body: Body::Empty,
            repetitions: Repetitions { is_certain: true, max: Some(1) },
            has_value: true,
            exports_names: true,
            latest: LatestEffect::Replaces,
            reads_latest: None,
            asks_person: false,
            has_side_effects: false,
        };
        let question = Properties { asks_person: true, has_side_effects: true, ..plain };
        let control = Properties { has_value: false, latest: LatestEffect::Keeps, ..plain };
        match self {
            Self::Call(call) => Properties {
                reads_latest: matches!(call.session, Session::Continue).then_some(LatestReader::ContinuedSession),
                has_side_effects: has_side_effects(call),
                ..plain
            },
            Self::Command(_) | Self::Write(_) => Properties { has_side_effects: true, ..plain },
            Self::Ask(ask) if ask.kind == QuestionKind::Approve => {
                Properties { latest: LatestEffect::Keeps, reads_latest: Some(LatestReader::Approval), ..question }
            }
            Self::Ask(_) => Properties { reads_latest: Some(LatestReader::Question), ..question },
            Self::Pick(_) => question,
            Self::Use(_) | Self::Value(_) => plain,
            Self::Break(_) => control,
            Self::Stop(_) | Self::Wait(_) => Properties { has_side_effects: true, ..control },
            Self::Sequence(_) => Properties { body: Body::Sequence, latest: LatestEffect::FromBody, ..plain },
            Self::Parallel(_) => Properties { body: Body::Concurrent, ..plain },
            Self::Each(each) => Properties {
                body: Body::PerItem,
                repetitions: Repetitions { is_certain: false, max: each.over.known_length() },
                exports_names: matches!(each.over, ItemSource::Matches { .. }),
                has_side_effects: each.worktree.is_some(),
                ..plain
            },
            Self::Loop(block) => Properties {
                body: Body::Loop,
                repetitions: Repetitions { is_certain: block.max > 0, max: Some(block.max) },
                latest: LatestEffect::FromBody,
                ..plain
            },
            Self::Conditional(_) => Properties {
                body: Body::Branches,
                repetitions: Repetitions { is_certain: false, max: Some(1) },
                latest: LatestEffect::FromBody,
                ..plain
            },
            Self::UntilQuiet(block) => Properties {
                body: Body::Concurrent,
                repetitions: Repetitions { is_certain: true, max: Some(block.max_rounds) },
                exports_names: false,
                ..plain
            },
            Self::Hole(_) => Properties { body: Body::Unknown, has_side_effects: true, ..plain },
        }
    }

    pub fn body(&self) -> Body {
        self.properties().body
    }

    pub fn has_value(&self) -> bool {
        self.properties().has_value
    }

    pub fn exports_names(&self) -> bool {
        self.properties().exports_names
    }

    /// Returns whether the steps inside run in other fibers than the block's own.
    pub fn forks(&self) -> bool {
        match self.body() {
            Body::Concurrent | Body::PerItem => true,
            Body::Empty | Body::Sequence | Body::Branches | Body::Loop | Body::Unknown => false,
        }
    }
}

fn has_side_effects(call: &Call) -> bool {
    let agent = &call.agent.agent;
    !agent.tools.read_only() || agent.isolated || call.save.is_some()
}
