//! Decides whether a file that someone has edited since a change still has that change, one hunk at a time.
//!
//! A three-way merge cannot tell an edit on top of a hunk from an edit beside a reverted one, because both conflict.
//! So this counts the lines in the region of each hunk instead: a hunk is gone if what it removed is back, or if what
//! it added has left no trace. As in diff3, a region lies between two lines that all three versions have in common.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::{Entry, FileChange};

/// After this time, a comparison of two files settles for larger hunks.
const DIFF_TIME: Duration = Duration::from_secs(1);

type Line = Vec<u8>;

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
    // A formatter may have run since, so formatting counts only if it is the whole change.
    let is_formatting = unformatted(&before.content) == unformatted(after);
    let lines = if is_formatting { exact_lines } else { unformatted_lines };
    let (before, after) = (lines(&before.content), lines(after));
    let mut change = diff(&before, &after);
    let unwrapped = |lines: &[Line]| unformatted(&lines.join(&b'\n'));
    let only_wraps = |hunk: &DiffOp| unwrapped(&before[hunk.old_range()]) == unwrapped(&after[hunk.new_range()]);
    change.retain(|part| is_formatting || !is_hunk(part) || !only_wraps(part));
    let lost_in = |version: &Entry| lost_hunks(&change, [&before, &after, &lines(&version.content)]);
    !lost_in(now).is_subset(&rewritten.map(lost_in).unwrap_or_default())
}

fn exact_lines(content: &[u8]) -> Vec<Line> {
    content.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect()
}

fn unformatted_lines(content: &[u8]) -> Vec<Line> {
    content.split(|&byte| byte == b'\n').map(unformatted).filter(|line| !line.is_empty()).collect()
}

/// Returns a text without what a formatter changes, apart from a space between two words. Operators and brackets stay,
/// because a fix may consist of nothing else.
fn unformatted(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for part in text.split(|byte| byte.is_ascii_whitespace() || b";,'\"".contains(byte)) {
        if kept.last().is_some_and(is_in_word) && part.first().is_some_and(is_in_word) {
            kept.push(b' ');
        }
        kept.extend(part);
    }
    kept
}

fn diff(old: &[Line], new: &[Line]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME))
}

fn is_hunk(part: &DiffOp) -> bool {
    part.tag() != DiffTag::Equal
}

/// Returns the old and the new position of each line that a diff leaves alone.
fn common_lines(diff: &[DiffOp]) -> impl Iterator<Item = (usize, usize)> {
    diff.iter().filter(|part| !is_hunk(part)).flat_map(|part| part.old_range().zip(part.new_range()))
}

/// Returns the positions of those hunks of the `change` from `before` to `after` that `now` lacks.
fn lost_hunks(change: &[DiffOp], versions @ [before, after, now]: [&[Line]; 3]) -> HashSet<usize> {
    let in_now: HashMap<_, _> = common_lines(&diff(after, now)).collect();
    let common = Vec::from_iter(common_lines(change).filter_map(|(old, new)| Some([old, new, *in_now.get(&new)?])));
    let whole = versions.map(|lines| 0..lines.len());
    let (mut regions, mut lost) = (HashMap::new(), HashSet::new());
    for (position, hunk) in change.iter().enumerate().filter(|(_, part)| is_hunk(part)) {
        let (old, new) = (hunk.old_range(), hunk.new_range());
        let next =
            common.partition_point(|line| if old.is_empty() { line[1] < new.start } else { line[0] < old.start });
        let around: [Range<usize>; 3] = std::array::from_fn(|version| {
            let start = common[..next].last().map_or(0, |line| line[version] + 1);
            start..common.get(next).map_or(whole[version].end, |line| line[version])
        });
        // If the lines around the hunk are gone too, they may have been moved together with it.
        let may_have_moved = around[2].len() < around[0].len().min(around[1].len());
        let region = regions.entry(if may_have_moved { whole.clone() } else { around }).or_insert_with_key(|ranges| {
            Region::new(std::array::from_fn(|version| &versions[version][ranges[version].clone()]))
        });
        if is_lost(&before[old], &after[new], region) {
            lost.insert(position);
        }
    }
    lost
}

/// How often a line occurs in each version of a region.
#[derive(Clone, Copy, Default)]
struct Count {
    before: usize,
    after: usize,
    now: usize,
}

/// What has happened to the lines in one part of a file.
enum Region<'a> {
    /// The change only moved lines, or changed blank ones.
    Reordered { is_back: bool },
    /// `later_words` are those of the lines that have been added since the change.
    Edited { counts: HashMap<&'a Line, Count>, later_words: HashSet<&'a [u8]> },
}

impl<'a> Region<'a> {
    fn new([before, after, now]: [&'a [Line]; 3]) -> Self {
        let mut counts: HashMap<_, Count> = HashMap::new();
        before.iter().for_each(|line| counts.entry(line).or_default().before += 1);
        after.iter().for_each(|line| counts.entry(line).or_default().after += 1);
        now.iter().for_each(|line| counts.entry(line).or_default().now += 1);
        if counts.iter().all(|(line, count)| count.before == count.after || weight(line) == 0) {
            let distance = |to: &[Line]| to.len() + now.len() - 2 * common_lines(&diff(to, now)).count();
            return Self::Reordered { is_back: distance(before) < distance(after) };
        }
        let later_lines = counts.iter().filter(|(_, count)| count.now > count.before.max(count.after));
        Self::Edited { later_words: later_lines.flat_map(|(&line, _)| words(line)).collect(), counts }
    }
}

/// Returns whether a region lacks the hunk that removed and added these lines.
fn is_lost(removed: &[Line], added: &[Line], region: &Region<'_>) -> bool {
    let (counts, later_words) = match region {
        Region::Reordered { is_back } => return *is_back,
        Region::Edited { counts, later_words } => (counts, later_words),
    };
    let removed = removed.iter().map(|line| (line, counts[line]));
    let removed = Vec::from_iter(removed.filter(|(line, count)| count.before > count.after && weight(line) > 0));
    let added = added.iter().map(|line| (line, counts[line]));
    let added = Vec::from_iter(added.filter(|(line, count)| count.after > count.before && weight(line) > 0));
    let is_there = |count: &Count| count.now >= count.after;
    if is_at_least_half(added.iter().map(|(line, count)| (weight(line), is_there(count)))) {
        return false;
    }
    let is_back = is_at_least_half(removed.iter().map(|(line, count)| (weight(line), count.now > count.after)));
    let traces = added
        .iter()
        .flat_map(|(line, count)| words(line).map(|word| (word.len(), is_there(count) || later_words.contains(word))));
    let traces = Vec::from_iter(traces);
    // The words are also counted, so that renaming one long word is a small edit.
    let has_traces = is_at_least_half(traces.iter().map(|&(_, remains)| (1, remains))) || is_at_least_half(traces);
    // If a hunk only replaced lines and the old ones are not back, someone has replaced them again.
    is_back || (added.len() > removed.len() && !has_traces)
}

/// Returns whether there are any weights, and those that are marked make up at least half of their sum.
fn is_at_least_half(weights: impl IntoIterator<Item = (usize, bool)>) -> bool {
    let (mut marked, mut all) = (0, 0);
    for (weight, is_marked) in weights {
        all += weight;
        marked += if is_marked { weight } else { 0 };
    }
    all > 0 && 2 * marked >= all
}

/// Returns whether each of two files has at least half of the other's lines.
pub fn are_similar(one: &Entry, other: &Entry) -> bool {
    let lines = |content| <[u8]>::split(content, |&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_mostly_in = |part, whole| {
        let whole: HashSet<_> = lines(whole).collect();
        is_at_least_half(lines(part).map(|line| (weight(line), whole.contains(line))))
    };
    is_mostly_in(&one.content, &other.content) && is_mostly_in(&other.content, &one.content)
}

fn weight(text: &[u8]) -> usize {
    text.trim_ascii().len()
}

fn is_in_word(byte: &u8) -> bool {
    !byte.is_ascii() || byte.is_ascii_alphanumeric()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| !is_in_word(byte)).filter(|word| !word.is_empty())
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
        // The same line is added or removed elsewhere.
        ("a|log|b|c", "a|b|c", "a|b|c|d|log", false),
        ("a|log|b|c", "a|b|c", "mine|b|c|d|log", false),
        ("a|b|c|commit", "a|commit|b|c|commit", "a|commit|b|c", false),
        ("a|b|c", "a|commit|b|FIX", "a|b|FIX|commit", true),
        // The hunk is moved together with the lines around it.
        ("f|g|a|b|c|d", "f|FIX|g|a|b|c|d", "a|b|c|d|f|FIX|g", false),
        ("f|x|g|a|b|c|d", "f|FIX|g|a|b|c|d", "a|b|c|d|f|x|g", true),
        // A formatter has run.
        ("  a|  b", "\ta|\tFIX", "  a|  FIX", false),
        ("a;|b|c", "a|b|FIX|", "a;|b|FIX", false),
        ("a long line;|b;", "a long line|FIX", "a long line;|FIX;", false),
        ("f(a, b)|c|d", "f(|a,|b,|)|c|FIX", "f(a, b)|c|FIX", false),
        ("a|b|c", "a;|b|c", "a|b|mine", true),
        ("a < b|c|d", "a <= b|c|FIX", "a < b|c|FIX", true),
        ("a|c", "a|validate(input);|c", "a|check(input);|c", false),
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
