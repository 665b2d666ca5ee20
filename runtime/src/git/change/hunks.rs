//! Decides whether a file that someone has edited since a change still has that change, one hunk at a time.
//!
//! A three-way merge cannot tell an edit on top of a hunk from an edit beside a reverted one, because both conflict.
//! So this counts the lines instead: a hunk is gone if what it removed is back, or if what it added has left no trace.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::{Entry, FileChange};

/// After this time, a comparison of two files settles for larger hunks.
const DIFF_TIME: Duration = Duration::from_secs(1);

type Lines<'a> = Vec<&'a [u8]>;

/// Returns whether a part of a change is missing from the file as it is `now`. `rewritten` is the version that a later
/// change left, which may have removed that part on purpose.
pub fn lacks_part_of(file: &FileChange, now: Option<&Entry>, rewritten: Option<&Entry>) -> bool {
    let (Some(before), Some(now)) = (&file.before, now) else {
        // A new file has no old content that could be back, so any edit is on top of it.
        return now.is_none() && file.after.is_some();
    };
    let after = file.after.as_ref().map_or(&[][..], |after| &after.content);
    if now.content == after || before.content == after {
        return false;
    }
    if before.is_binary() || now.is_binary() {
        return rewritten.is_none();
    }
    // Indentation may be the whole change, or it may have changed since.
    [false, true].into_iter().any(|trims| {
        let normalize = |line| if trims { <[u8]>::trim_ascii(line) } else { line };
        let lines = |content| Vec::from_iter(<[u8]>::split_inclusive(content, |&byte| byte == b'\n').map(normalize));
        let (before, after) = (lines(&before.content), lines(after));
        let change = diff(&before, &after);
        let lost_in = |version| lost_hunks(&change, [&before, &after, &lines(version)]);
        let removed_on_purpose = rewritten.map(|rewritten| lost_in(&rewritten.content)).unwrap_or_default();
        !lost_in(&now.content).is_subset(&removed_on_purpose)
    })
}

fn diff(old: &Lines<'_>, new: &Lines<'_>) -> Vec<DiffOp> {
    let mut hunks = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME));
    hunks.retain(|hunk| hunk.tag() != DiffTag::Equal);
    hunks
}

/// How often a line occurs in each version of a file.
#[derive(Clone, Copy, Default)]
struct Count {
    before: usize,
    after: usize,
    now: usize,
}

/// Returns the positions of those `hunks` between `before` and `after` that `now` lacks.
fn lost_hunks(hunks: &[DiffOp], [before, after, now]: [&Lines<'_>; 3]) -> HashSet<usize> {
    let mut counts: HashMap<&[u8], Count> = HashMap::new();
    before.iter().for_each(|line| counts.entry(line).or_default().before += 1);
    after.iter().for_each(|line| counts.entry(line).or_default().after += 1);
    now.iter().for_each(|line| counts.entry(line).or_default().now += 1);
    if counts.iter().all(|(line, count)| count.before == count.after || weight(line) == 0) {
        // The change only moved lines, or changed blank ones.
        let distance = |to| diff(to, now).iter().map(|it| it.old_range().len() + it.new_range().len()).sum::<usize>();
        return if distance(before) < distance(after) { (0..hunks.len()).collect() } else { HashSet::new() };
    }
    let later_lines = counts.iter().filter(|(_, count)| count.now > count.before.max(count.after));
    let later_words: HashSet<_> = later_lines.flat_map(|(line, _)| words(line)).collect();
    let is_lost = |hunk: &DiffOp| {
        let removed = before[hunk.old_range()].iter().map(|line| (*line, counts[line]));
        let removed = Vec::from_iter(removed.filter(|(line, count)| count.before > count.after && weight(line) > 0));
        let added = after[hunk.new_range()].iter().map(|line| (*line, counts[line]));
        let added = Vec::from_iter(added.filter(|(line, count)| count.after > count.before && weight(line) > 0));
        let is_there = |count: &Count| count.now >= count.after;
        if is_half(added.iter().map(|(line, count)| (*line, is_there(count)))) {
            return false;
        }
        let is_back = is_half(removed.iter().map(|(line, count)| (*line, count.now > count.after)));
        let traces = added
            .iter()
            .flat_map(|(line, count)| words(line).map(|word| (word, is_there(count) || later_words.contains(word))));
        // If a hunk only replaced lines and the old ones are not back, someone has replaced them again.
        is_back || (added.len() > removed.len() && !is_half(traces))
    };
    (0..hunks.len()).filter(|&position| is_lost(&hunks[position])).collect()
}

/// Returns whether there are any texts, and those that are marked make up at least half of them by length.
fn is_half<'a>(texts: impl Iterator<Item = (&'a [u8], bool)>) -> bool {
    let (mut marked, mut all) = (0, 0);
    for (text, is_marked) in texts {
        all += weight(text);
        marked += if is_marked { weight(text) } else { 0 };
    }
    all > 0 && 2 * marked >= all
}

/// Returns whether each of two files has at least half of the other's lines.
pub fn are_similar(one: &Entry, other: &Entry) -> bool {
    let lines = |content| <[u8]>::split(content, |&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_mostly_in = |part, whole| {
        let whole: HashSet<_> = lines(whole).collect();
        is_half(lines(part).map(|line| (line, whole.contains(line))))
    };
    is_mostly_in(&one.content, &other.content) && is_mostly_in(&other.content, &one.content)
}

fn weight(text: &[u8]) -> usize {
    text.trim_ascii().len()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

#[test]
fn a_revert_is_told_from_an_edit_on_top() {
    let cases = [
        ("a|b|c", "a|FIX|c", "a|b|mine", true),
        ("a|b|c", "a|FIX|c", "a|FIX|mine", false),
        ("a|b|c", "a|FIX|c", "a|mine|c", false),
        ("a|b|c", "a|FIX|c", " a| b| c", true),
        ("a|b|c", "a|FIX|c", " a| FIX| c", false),
        ("a|b|c", "a| b|c", "a|b|mine", true),
        ("a|c", "a|check the input|c", "a|mine", true),
        ("a|c", "a|check the input|c", "a|check every input|c", false),
        ("a|c", "a|check the input|c", "a|check|the|input|c", false),
        ("a|b|c", "a|c", "a|b|mine", true),
        ("a|b|c", "a|c", "a|mine|c", false),
        ("a|b|c|d", "b|a|c|d", "a|b|mine|d", true),
        ("a|b|c|d", "b|a|c|d", "b|a|mine|d", false),
        ("a|b|c|d", "one|b|c|two", "one|b|c|d", true),
        ("x|b|c|x", "y|b|c|y", "y|b|c|x", true),
        ("a|b", "check x|a|b|check x again", "a|b|check x again", true),
        ("a\0", "b\0", "c\0", true),
    ];
    let entry = |text: &str| Entry {
        kind: super::Kind::File { mode: 0o644 },
        content: (text.replace('|', "\n") + "\n").into(),
    };
    for (before, after, now, is_lost) in cases {
        let file = FileChange::new(b"a", Some(entry(before)), Some(entry(after)));
        assert_eq!(lacks_part_of(&file, Some(&entry(now)), None), is_lost, "{before} {after} {now}");
        assert!(!lacks_part_of(&file, Some(&entry(now)), Some(&entry(now))), "{before} {after} {now}");
    }
}
