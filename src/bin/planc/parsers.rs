//! Parsers for the values of flags.

use std::path::PathBuf;
use std::time::Duration;

use planc_compiler::{Code, nearest};
use planc_runtime::Time;
use planc_runtime::journal::Budget;
use planc_vm::Money;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("expected MODEL or AGENT=MODEL")]
    Model,
    #[error("expected an amount in dollars, such as 2.50, or `none`")]
    Budget,
    #[error(transparent)]
    Duration(#[from] humantime::DurationError),
    #[error("expected a length of time such as 7d or 12h, or a date such as 2027-01-31 or '2027-01-31 14:00'")]
    PastTime,
    #[error("expected a time from 2s to 24h")]
    Lease,
    #[error("no finding has this code; did you mean `{0}`?")]
    MistypedCode(String),
    #[error("no finding has this code; `planc explain` lists the codes")]
    UnknownCode,
}

/// Makes a path absolute, because a run may be resumed from another directory.
pub fn absolute_path(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

/// Parses `[AGENT=]MODEL`.
pub fn model(text: &str) -> Result<(Option<String>, String), ValueError> {
    match text.split_once('=').map_or((None, text), |(agent, model)| (Some(agent), model)) {
        (Some(""), _) | (_, "") => Err(ValueError::Model),
        (agent, model) => Ok((agent.map(Into::into), model.into())),
    }
}

pub fn budget(text: &str) -> Result<Budget, ValueError> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Budget::Unlimited);
    }
    text.trim_start_matches('$').parse().ok().and_then(Money::from_dollars).map(Budget::Of).ok_or(ValueError::Budget)
}

/// Parses a time such as `90s` or `2h`. A number without a unit counts seconds.
pub fn duration(text: &str) -> Result<Duration, ValueError> {
    Ok(text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))?)
}

/// Parses a time that a run waits. As in a plan, `10M` is ten minutes, where [`duration`] reads ten months.
pub fn waiting_time(text: &str) -> Result<Duration, ValueError> {
    duration(&text.to_ascii_lowercase())
}

/// Parses a date, a date and a time, or a length of time before now. Without an offset, the time zone is the local one.
pub fn past_time(text: &str) -> Result<Time, ValueError> {
    let local = || text.parse().and_then(|time| jiff::tz::TimeZone::system().to_timestamp(time));
    if let Ok(time) = text.parse::<jiff::Timestamp>().or_else(|_| local()) {
        return Ok(Time(time.as_millisecond().try_into().unwrap_or_default()));
    }
    // A bare number is refused, because it may be meant as days or as a year.
    let ago = humantime::parse_duration(text).map_err(|_| ValueError::PastTime)?;
    Ok(Time(Time::now().0.saturating_sub(ago.as_millis().try_into().unwrap_or(u64::MAX))))
}

pub fn lease(text: &str) -> Result<Duration, ValueError> {
    let lease = duration(text)?;
    if (2..=86_400).contains(&lease.as_secs()) { Ok(lease) } else { Err(ValueError::Lease) }
}

pub fn finding_code(word: &str) -> Result<Code, ValueError> {
    Code::from_name(word).ok_or_else(|| match nearest(word, Code::ALL.iter().map(|code| code.name())) {
        Some(near) => ValueError::MistypedCode(near.word.into()),
        None => ValueError::UnknownCode,
    })
}

#[test]
fn the_unit_of_a_waiting_time_can_be_in_upper_case() {
    assert_eq!(waiting_time("1H 10M").unwrap(), Duration::from_secs(4200));
}
