//! Converts token counts to costs.

use planc_vm::{Money, Usage};
use serde::{Deserialize, Serialize};

/// A `[prices.MODEL]` table of the configuration, in dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// The price of input that was read from the provider's cache. It defaults to `input`.
    pub cached_input: Option<f64>,
}

/// The usage that a back end reported. It is stored in session tokens, so the field names are a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportedUsage {
    /// The input tokens, including `cached`.
    pub input: u64,
    pub cached: u64,
    /// The output tokens, including reasoning tokens.
    pub output: u64,
    pub cost: Option<Money>,
}

impl ReportedUsage {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn plus(self, other: Self) -> Self {
        self.combined(other, u64::saturating_add)
    }

    /// Returns the increase over an earlier running total. A total that has shrunk was reset, so all of it is new.
    pub fn since(self, earlier: Self) -> Self {
        if self.input < earlier.input {
            return self;
        }
        Self {
            cost: self.cost.and(self.combined(earlier, u64::saturating_sub).cost),
            ..self.combined(earlier, u64::saturating_sub)
        }
    }

    pub fn at_least(self, other: Self) -> Self {
        self.combined(other, u64::max)
    }

    fn combined(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        let micros = |spent: Self| spent.cost.unwrap_or_default().0;
        Self {
            input: combine(self.input, other.input),
            cached: combine(self.cached, other.cached),
            output: combine(self.output, other.output),
            cost: self.cost.or(other.cost).map(|_| Money(combine(micros(self), micros(other)))),
        }
    }

    /// Converts to a [`Usage`]. A cost that the back end reported takes precedence over one computed from `price`.
    pub fn usage(self, price: Option<&Price>) -> Usage {
        let priced = || price.filter(|_| !self.is_empty())?.of(self);
        Usage {
            cost: self.cost.or_else(priced),
            input_tokens: self.input,
            output_tokens: self.output,
            ..Usage::default()
        }
    }
}

impl Price {
    fn of(&self, spent: ReportedUsage) -> Option<Money> {
        let cached = spent.cached.min(spent.input);
        let parts = [
            (spent.input - cached, self.input),
            (cached, self.cached_input.unwrap_or(self.input)),
            (spent.output, self.output),
        ];
        Money::from_dollars(parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICE: Price = Price { input: 2.0, output: 10.0, cached_input: Some(0.5) };

    #[test]
    fn a_price_fills_in_only_where_tokens_came_without_a_cost() {
        let spent = ReportedUsage { input: 1000, cached: 400, output: 100, cost: None };
        assert_eq!(spent.usage(Some(&PRICE)).cost, Some(Money(600 * 2 + 200 + 1000)));
        assert_eq!(spent.usage(None).cost, None);
        assert_eq!(ReportedUsage { cost: Some(Money(7)), ..spent }.usage(Some(&PRICE)).cost, Some(Money(7)));
        assert_eq!(ReportedUsage::default().usage(Some(&PRICE)).cost, None);
    }

    #[test]
    fn a_running_total_yields_its_increase() {
        let spent =
            |input, cost: Option<u64>| ReportedUsage { input, cached: 0, output: input / 10, cost: cost.map(Money) };
        assert_eq!(spent(300, Some(9)).since(spent(100, Some(4))), spent(200, Some(5)));
        assert_eq!(spent(300, None).since(spent(100, Some(4))), spent(200, None));
        assert_eq!(spent(50, Some(1)).since(spent(100, Some(4))), spent(50, Some(1)));
    }
}
