//! Recognizes the words after a value that take it back.
//!
//! A false match only asks the agent again, so the lists need not be exact.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// These take a value back if they begin a sentence and a comma or a colon follows, unlike in "No findings".
const INTERJECTIONS: [&str; 3] = ["no", "edit", "update"];
/// These take a value back if they begin a sentence.
const OPENINGS: &str = "wait, oh wait, no wait, but wait, hold on, actually, but actually, hmm, oops, apologies, correction, \
    on reflection, on closer, upon closer, on further, upon further, looking again, never mind, nevermind, make that";
/// These take it back anywhere.
const PHRASES: &str = "second thought, second thoughts, scratch that, strike that, take that back, take it back, \
    i retract, i withdraw, i was wrong, i misread, i spoke too soon, my mistake, changed my mind, change my, \
    changing my, revise my, revising my, ignore that, ignore the above, ignore my, ignore the json, disregard, \
    that is wrong, that's wrong, that was wrong, that is incorrect, that's incorrect, that was incorrect, \
    above is wrong, above was wrong, above is incorrect, not my answer, not my final, just an example, \
    only an example, just the format, only the format, only a draft, just a draft, this is a placeholder, real verdict, \
    real answer";
/// The words that can stand between the name of a field and a new value, as in "`pass` should be false".
const LINKS: [&str; 10] = ["is", "should", "must", "be", "to", "now", "really", "actually", "rather", "becomes"];

/// Returns whether the text after an answer says that the answer does not hold.
pub fn retracts(after: &str, answer: &Json) -> bool {
    let phrases = |list: &'static str| Vec::from_iter(list.split(", ").map(|phrase| Vec::from_iter(phrase.split(' '))));
    let (openings, phrases) = (phrases(OPENINGS), phrases(PHRASES));
    let fields = answer.as_object().into_iter().flatten();
    let flags: BTreeMap<_, _> =
        fields.filter_map(|(name, value)| Some((name.to_lowercase(), value.as_bool()?))).collect();
    after.to_lowercase().replace('’', "'").split(['.', '!', '?', '\n']).any(|sentence| {
        let words = sentence.split(|c: char| !c.is_alphanumeric() && !"'_".contains(c));
        let words = Vec::from_iter(words.map(|word| word.trim_matches(['\'', '_'])).filter(|word| !word.is_empty()));
        let mut rests = (0..words.len()).map(|start| &words[start..]);
        let first_clause = sentence.split_once([',', ':']).map(|(it, _)| it.trim_matches(|c: char| !c.is_alphabetic()));
        first_clause.is_some_and(|clause| INTERJECTIONS.contains(&clause))
            || openings.iter().any(|opening| words.starts_with(opening))
            || rests.any(|rest| phrases.iter().any(|phrase| rest.starts_with(phrase)) || negates_flag(rest, &flags))
    })
}

/// Returns whether the words begin with the name of a field that is true or false, and give it the other value. "This
/// does not pass" does so too.
fn negates_flag(words: &[&str], flags: &BTreeMap<String, bool>) -> bool {
    if let ["this" | "it", "does" | "should" | "can" | "must", "not", name, ..]
    | ["this" | "it", "doesn't" | "shouldn't" | "cannot" | "can't", name, ..] = words
    {
        return flags.get(*name) == Some(&true);
    }
    let new_value = || words[1..].iter().take(4).find(|word| !LINKS.contains(word))?.parse::<bool>().ok();
    flags.get(words[0]).is_some_and(|&value| new_value() == Some(!value))
}
