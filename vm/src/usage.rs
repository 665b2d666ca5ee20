//! The cost of calls, and the limits on a run.

use std::fmt;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// An amount in millionths of a dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

impl Money {
    /// Returns `None` for an amount that is negative or not finite.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (dollars.is_finite() && dollars >= 0.0).then(|| Self((dollars * 1e6).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

/// A sum saturates, because back ends report the amounts.
impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match self.0 {
            whole_cents if whole_cents.is_multiple_of(10_000) => 2,
            ..100 => 6,
            _ => 4,
        };
        write!(out, "${:.digits$}", self.dollars())
    }
}

/// The cost and the tokens of one or more calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// This is `None` if no cost was reported, which is not the same as zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
    #[serde(skip_serializing_if = "is_zero")]
    pub input_tokens: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub output_tokens: u64,
    /// The part of `cost` that an earlier run paid. It is present if any outcome was reused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused: Option<Money>,
    /// The number of replies that came from the cache, for which no agent was called.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Returns this usage as a fork counts it when it reuses the outcome.
    pub fn as_reused(self) -> Self {
        Self { reused: Some(self.cost.unwrap_or_default()), ..self }
    }

    /// Returns the part of the cost that was not reused.
    pub fn paid(&self) -> Option<Money> {
        self.cost.map(|cost| Money(cost.0.saturating_sub(self.reused.unwrap_or_default().0)))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let sum = |one: Option<Money>, two: Option<Money>| match (one, two) {
            (Some(one), Some(two)) => Some(one + two),
            (one, two) => one.or(two),
        };
        self.cost = sum(self.cost, other.cost);
        self.reused = sum(self.reused, other.reused);
        self.cached = self.cached.saturating_add(other.cached);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// The totals of a run so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub usage: Usage,
    /// The agent calls that have ended, including retries and repeated requests for a valid reply.
    pub calls: u64,
    /// The calls that failed. An invalid reply does not count if the agent is asked to correct it.
    pub failed: u64,
    /// The calls whose cost is unknown.
    pub unpriced: u64,
    /// The agent starts, as `max_agents` counts them. A further turn on the same prompt is not a start.
    pub starts: u64,
    /// The worktrees whose latest merge failed.
    pub unmerged: u64,
}

impl Totals {
    /// Returns whether agents were started and all of them failed.
    pub fn all_failed(&self) -> bool {
        self.failed > 0 && self.failed >= self.starts
    }
}

/// The limits in force on a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// How many calls and commands may run at once.
    pub concurrency: u32,
    /// How many agents the run may start.
    pub max_agents: u64,
    pub max_cost: Option<Money>,
    #[serde(default, skip_serializing_if = "Metering::is_optional")]
    pub metering: Metering,
    /// The time after its start, or after a resume, at which the driver stops the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_secs: Option<u64>,
}

/// What the machine can expect of the calls of a run that has a `max_cost`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metering {
    /// A call that reports no cost is free, as a scripted or simulated one is.
    #[default]
    Optional,
    /// Calls cost money, so one that reports no cost stops the run before the next call.
    Required,
    /// As `Required`, and every call stops by itself at the share of the budget that it is given.
    Capped,
}

impl Metering {
    fn is_optional(&self) -> bool {
        *self == Self::Optional
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { concurrency: 8, max_agents: 1000, max_cost: None, metering: Metering::Optional, timeout_secs: None }
    }
}

/// The limits that a plan asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanLimits {
    pub concurrency: Option<u32>,
    pub max_agents: Option<u64>,
    pub max_cost: Option<Money>,
    pub timeout_secs: Option<u64>,
}

impl Limits {
    /// Applies a plan's limits, which can lower these limits but cannot raise them.
    pub fn lowered_by(self, plan: PlanLimits) -> Self {
        Self {
            concurrency: self.concurrency.min(plan.concurrency.unwrap_or(u32::MAX)),
            max_agents: self.max_agents.min(plan.max_agents.unwrap_or(u64::MAX)),
            max_cost: self.max_cost.into_iter().chain(plan.max_cost).min(),
            timeout_secs: self.timeout_secs.into_iter().chain(plan.timeout_secs).min(),
            ..self
        }
    }
}

#[test]
fn money_that_was_spent_never_shows_as_none() {
    assert_eq!(
        [0, 7, 12_345, 2_500_000].map(|amount| Money(amount).to_string()),
        ["$0.00", "$0.000007", "$0.0123", "$2.50"]
    );
}
