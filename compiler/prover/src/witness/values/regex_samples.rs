//! Generates texts that a regular expression is likely to match, by walking its syntax tree.

use regex_syntax::hir::{Class, Hir, HirKind, Repetition};

use super::rng::Rng;

/// The number of samples that are generated for one pattern.
const SAMPLES: u64 = 16;
/// The first samples make fixed choices, so that they are readable. The others make random choices.
const FIXED_SAMPLES: u64 = 4;
const MAX_BYTES: usize = 1 << 16;

/// Returns distinct samples, with the most readable first. Anchors are ignored, so a sample may fail to match.
pub fn samples(pattern: &str) -> Vec<String> {
    regex_syntax::parse(pattern).map_or_else(|_| samples_with_lookaround(pattern), |hir| samples_of(&hir))
}

/// Samples a pattern of JSON Schema, which may have look-around and backreferences. A sample of the rest of the pattern
/// is combined in several ways with samples of what the pattern looks for.
fn samples_with_lookaround(pattern: &str) -> Vec<String> {
    let parsed = |pattern: &str| regex_syntax::parse(pattern).map(|hir| samples_of(&hir)).unwrap_or_default();
    let (plain, looked_for) = without_lookaround(pattern);
    let (plain, looked_for) = (parsed(&plain), looked_for.iter().map(|part| parsed(&without_lookaround(part).0)));
    let looked_for: Vec<_> = looked_for.filter(|samples| !samples.is_empty()).collect();
    let mut samples = plain.clone();
    for (index, sample) in plain.iter().enumerate() {
        let parts = |index: usize| looked_for.iter().map(move |samples| &*samples[index % samples.len()]);
        for wanted in [parts(0).collect::<String>(), parts(index + 1).collect()] {
            let rest: String = sample.chars().skip(wanted.chars().count()).collect();
            samples.extend([format!("{wanted}{rest}"), format!("{wanted}{sample}"), format!("{sample}{wanted}")]);
        }
    }
    samples
}

/// Removes each look-around, and replaces each backreference by its group. Also returns the positive look-arounds.
fn without_lookaround(pattern: &str) -> (String, Vec<String>) {
    let (mut plain, mut looked_for) = (String::new(), Vec::new());
    // Each group that is open has its offset in `plain`, and its index in `captures` if it captures.
    let (mut open, mut captures) = (Vec::new(), Vec::<String>::new());
    let (mut rest, mut in_class) = (pattern.chars(), false);
    while let Some(character) = rest.next().filter(|_| plain.len() < MAX_BYTES) {
        match character {
            '\\' => match rest.next().unwrap_or('\\') {
                digit @ '1'..='9' if !in_class => {
                    plain += captures.get(digit as usize - '1' as usize).map_or("", String::as_str);
                }
                escaped => plain.extend(['\\', escaped]),
            },
            '[' if in_class => plain += r"\[",
            '[' if rest.as_str().starts_with("^]") => {
                rest.nth(1);
                plain.push('.');
            }
            '(' if !in_class => {
                let is_capture = !["?:", "?=", "?!", "?<=", "?<!"].iter().any(|mark| rest.as_str().starts_with(mark));
                open.push((plain.len(), is_capture.then_some(captures.len())));
                captures.extend(is_capture.then(String::new));
                plain.push('(');
            }
            ')' if !in_class => {
                let (start, capture) = open.pop().unwrap_or_default();
                let group = plain.split_off(start);
                let inside = |marks: [&str; 2]| marks.into_iter().find_map(|mark| group.strip_prefix(mark));
                if let Some(positive) = inside(["(?=", "(?<="]) {
                    looked_for.push(positive.to_owned());
                } else if inside(["(?!", "(?<!"]).is_none() {
                    plain.extend([&group, ")"]);
                }
                if let Some(index) = capture {
                    captures[index] = plain[start..].to_owned();
                }
            }
            _ => {
                in_class = (in_class || character == '[') && character != ']';
                plain.push(character);
            }
        }
    }
    (plain, looked_for)
}

fn samples_of(hir: &Hir) -> Vec<String> {
    let mut samples = Vec::new();
    for index in 0..SAMPLES {
        let mut sampler = Sampler { index, rng: Rng::new(index), text: String::new() };
        sampler.write(hir, false);
        if !samples.contains(&sampler.text) {
            samples.push(sampler.text);
        }
    }
    samples
}

struct Sampler {
    /// The number of this sample. Samples 0 and 1 are as short as possible and differ in what their groups capture.
    index: u64,
    rng: Rng,
    text: String,
}

impl Sampler {
    fn write(&mut self, hir: &Hir, in_group: bool) {
        match hir.kind() {
            _ if self.text.len() > MAX_BYTES => {}
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(class) => self.text.extend(self.pick_char(class)),
            HirKind::Capture(group) => self.write(&group.sub, true),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.write(part, in_group)),
            HirKind::Alternation(alternatives) => {
                let choice =
                    if self.index < FIXED_SAMPLES { self.index as usize } else { self.rng.below(alternatives.len()) };
                self.write(&alternatives[choice % alternatives.len()], in_group);
            }
            HirKind::Repetition(repetition) => self.repeat(repetition, in_group),
        }
    }

    fn repeat(&mut self, repetition: &Repetition, in_group: bool) {
        let clamp = |count: usize| count.min(repetition.max.unwrap_or(u32::MAX) as usize).max(repetition.min as usize);
        if let (HirKind::Class(class), true) = (repetition.sub.kind(), in_group && self.index < FIXED_SAMPLES) {
            let word = format!("item{}", self.index + 1);
            let mut allowed: String = word.chars().filter(|character| class_contains(class, *character)).collect();
            if allowed.is_empty() {
                allowed.extend(self.pick_char(class));
            }
            return self.text.extend(allowed.chars().cycle().take(clamp(allowed.len()).min(MAX_BYTES)));
        }
        let wanted = match self.index {
            0 | 1 => usize::from(in_group),
            2 | 3 => 1,
            _ => self.rng.below(12).saturating_sub(3),
        };
        for _ in 0..clamp(wanted) {
            let before = self.text.len();
            self.write(&repetition.sub, in_group);
            if self.text.len() == before {
                break;
            }
        }
    }

    fn pick_char(&self, class: &Class) -> Option<char> {
        let readable =
            || ['a', '1', 'A', ' '].into_iter().chain('!'..='~').filter(|character| class_contains(class, *character));
        let skipped = if self.index < FIXED_SAMPLES { 0 } else { self.rng.below(readable().count()) };
        readable().nth(skipped).or_else(|| match class {
            Class::Unicode(class) => class.ranges().first().map(|range| range.start()),
            Class::Bytes(class) => class.ranges().first().map(|range| range.start().into()),
        })
    }
}

fn class_contains(class: &Class, character: char) -> bool {
    match class {
        Class::Unicode(class) => {
            class.iter().take_while(|range| range.start() <= character).any(|range| character <= range.end())
        }
        Class::Bytes(class) => {
            class.iter().any(|range| (char::from(range.start())..=char::from(range.end())).contains(&character))
        }
    }
}
