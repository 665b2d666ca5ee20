//! Reads a length of time, which is a number of seconds or a text with units.

use std::time::Duration;

use planc_grammar::Value;

/// The longest time that a key accepts, which is about 136 years.
pub(super) const MAX_SECS: u64 = u32::MAX as u64;

/// Returns the time that a value states, rounded up to whole seconds, or `None` if it states none.
pub(super) fn seconds(value: &Value<'_>) -> Option<u64> {
    let time = match value {
        Value::Integer(seconds) => Duration::from_secs(u64::try_from(*seconds).ok()?),
        Value::Float(seconds) => Duration::try_from_secs_f64(*seconds).ok()?,
        // The parser takes `10M` for ten months, and knows no other unit in upper case.
        Value::Text(text) => humantime::parse_duration(&text.as_str().to_ascii_lowercase()).ok()?,
        _ => return None,
    };
    Some(time.as_secs().saturating_add(u64::from(time.subsec_nanos() > 0)))
}
