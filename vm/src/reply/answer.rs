//! Takes the answer from a reply, if the reply leaves no doubt about it.

use serde_json::Value as Json;

use super::candidates::{Author, Candidate, for_each_candidate};
use super::reasoning::visible_parts;
use super::retraction::retracts;

const MAX_DEPTH: usize = 64;
/// Two attempts at one answer are recognized by this many of its keys, which keeps the cost linear.
const MAX_COMPARED_KEYS: usize = 8;

/// Why a reply has no answer.
pub enum NoAnswer {
    /// The value that is most likely meant does not match the schema. It has this many bytes.
    Mismatch(Json, usize),
    Malformed(serde_json::Error),
    SeveralValues,
    OnlyMentioned,
    Retracted,
    NoJson,
}

/// Returns the one value in a reply that `matches`. A value that `is_echo` only repeats the question, and is ignored.
pub fn find_answer(
    text: &str,
    author: Author,
    matches: impl Fn(&Json) -> bool,
    is_echo: impl Fn(&Json) -> bool,
) -> Result<Json, NoAnswer> {
    let (mut answer, mut has_several) = (None::<Json>, false);
    let (mut misses, mut is_cut_short) = (Vec::new(), false);
    let mut likeliest_miss = None::<Candidate>;
    let mut last_presented = None;
    let mut visit = |candidate| {
        let Candidate { text, parsed, .. } = candidate;
        match parsed.and_then(check_depth).and_then(|json| check_keys(json, text)) {
            Ok(json) if is_echo(&json) => {}
            Ok(json) if matches(&json) => {
                has_several |= answer.as_ref().is_some_and(|earlier| *earlier != json);
                (answer, is_cut_short) = (Some(json), false);
                last_presented = candidate.is_presented.then_some(text).or(last_presented);
            }
            // A number or a word in prose is not an attempt at an answer.
            Ok(json) if !candidate.is_presented && !json.is_array() && !json.is_object() => {}
            parsed => {
                is_cut_short |= parsed.as_ref().is_err_and(serde_json::Error::is_eof);
                misses.push(text);
                let weight = |miss: &Candidate| (miss.is_presented, miss.text.len());
                let miss = Candidate { text, parsed, is_presented: candidate.is_presented };
                if likeliest_miss.as_ref().is_none_or(|likeliest| weight(&miss) >= weight(likeliest)) {
                    likeliest_miss = Some(miss);
                }
            }
        }
    };
    let text = text.trim_start_matches('\u{feff}');
    let mut parts = Vec::new();
    match serde_json::from_str(text) {
        Ok(json) => visit(Candidate { text, is_presented: true, parsed: Ok(json) }),
        Err(_) => {
            parts = visible_parts(text);
            parts.iter().for_each(|part| for_each_candidate(part, author, &mut visit));
        }
    }
    match (answer, likeliest_miss) {
        _ if has_several => Err(NoAnswer::SeveralValues),
        (Some(answer), _) if !is_cut_short && !misses.iter().any(|miss| is_attempt_at(&answer, miss)) => {
            let value = last_presented.ok_or(NoAnswer::OnlyMentioned)?;
            let is_retracted = author == Author::Agent && retracts(&text_after(value, &parts), &answer);
            if is_retracted { Err(NoAnswer::Retracted) } else { Ok(answer) }
        }
        (_, Some(Candidate { parsed: Ok(json), text, .. })) => Err(NoAnswer::Mismatch(json, text.len())),
        (_, Some(Candidate { parsed: Err(error), .. })) => Err(NoAnswer::Malformed(error)),
        (_, None) => Err(NoAnswer::NoJson),
    }
}

/// Joins what follows a value in the parts of a reply. The value and the parts are slices of that reply.
fn text_after(value: &str, parts: &[&str]) -> String {
    let end = value.as_ptr().addr() + value.len();
    Vec::from_iter(parts.iter().filter_map(|part| part.get(end.saturating_sub(part.as_ptr().addr())..))).join("\n")
}

/// Returns whether a value that misses the schema may be the real answer, and the valid one only an example or a draft.
fn is_attempt_at(valid: &Json, miss: &str) -> bool {
    match valid {
        Json::Object(fields) if !fields.is_empty() => {
            fields.keys().take(MAX_COMPARED_KEYS).any(|key| miss.contains(key))
        }
        Json::Object(_) | Json::Array(_) => miss.contains(['"', '\'', ':']),
        _ => true,
    }
}

/// Refuses JSON that is nested too deep to be read back from a journal.
pub fn check_depth(json: Json) -> serde_json::Result<Json> {
    fn fits(json: &Json, depth: usize) -> bool {
        let inner = |member| depth > 0 && fits(member, depth - 1);
        json.as_array().is_none_or(|all| all.iter().all(inner))
            && json.as_object().is_none_or(|all| all.values().all(inner))
    }
    let too_deep = || serde::de::Error::custom(format_args!("it nests more than {MAX_DEPTH} deep"));
    if fits(&json, MAX_DEPTH) { Ok(json) } else { Err(too_deep()) }
}

/// Refuses an object that gives one key twice. Its text then has more colons outside strings than it has members.
fn check_keys(json: Json, text: &str) -> serde_json::Result<Json> {
    fn members(json: &Json) -> usize {
        match json {
            Json::Array(items) => items.iter().map(members).sum(),
            Json::Object(fields) => fields.len() + fields.values().map(members).sum::<usize>(),
            _ => 0,
        }
    }
    let (mut colons, mut quoted, mut escaped) = (0, false, false);
    for byte in text.as_bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b':' if !quoted => colons += 1,
            _ => {}
        }
    }
    if colons == members(&json) { Ok(json) } else { Err(serde::de::Error::custom("an object has the same key twice")) }
}
