//! Names snapshot files and compares them with transcripts.

use std::collections::BTreeSet;

use planc_prover::mock::transcript::{HEADING, VERSION};
use similar::{Algorithm, TextDiff};

use super::case::Case;

/// The directory, beside a test file, that holds its snapshots.
pub const FOLDER: &str = "snapshots";
const EXTENSION: &str = ".txt";
const MAX_SLUG_BYTES: usize = 80;

/// Returns the prefix of a test file's snapshots: `tidy` for `tidy.test.toml`, and `tidy.yaml` for `tidy.test.yaml`.
pub fn stem(test_file: &str) -> String {
    test_file.strip_suffix(".test.toml").map_or_else(|| test_file.replacen(".test.", ".", 1), Into::into)
}

/// Returns the [`stem`] of the test file that a snapshot belongs to.
pub fn owner(snapshot: &str) -> Option<&str> {
    Some(snapshot.strip_suffix(EXTENSION)?.rsplit_once('.')?.0)
}

/// Returns the file name of each case's snapshot. The names are distinct even on a file system that ignores case.
pub fn names(stem: &str, cases: &[Case]) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let name = |case: &Case| {
        let (slug, name) = (slug(&case.name.value), &case.name.value);
        let is_unique =
            name.is_ascii() && !slug.is_empty() && slug.len() < MAX_SLUG_BYTES && taken.insert(slug.clone());
        if is_unique {
            format!("{stem}.{slug}{EXTENSION}")
        } else {
            format!("{stem}.{slug}_{:08x}{EXTENSION}", crc32fast::hash(name.as_bytes()))
        }
    };
    cases.iter().map(name).collect()
}

fn slug(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase().chars().take(MAX_SLUG_BYTES).collect()
}

/// Returns the format version, or `None` if the text is not a transcript.
pub fn version(text: &str) -> Option<u32> {
    text.trim_start_matches('\u{feff}').strip_prefix(HEADING)?.lines().next()?.trim().parse().ok()
}

/// The result of comparing a stored snapshot with a new transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    Same,
    /// The string is a unified diff from the snapshot to the transcript.
    Differs(String),
    /// A newer planc wrote the snapshot, in this version of the format.
    Newer(u32),
}

/// Compares the texts, ignoring a byte order mark, the style of line endings, and white space at the ends of lines.
pub fn compare(stored: &str, transcript: &str) -> Comparison {
    let normalize = |text: &str| text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>();
    let (stored, transcript) = (normalize(stored.trim_start_matches('\u{feff}')), normalize(transcript));
    match version(&stored) {
        _ if stored == transcript => Comparison::Same,
        Some(version) if version > VERSION => Comparison::Newer(version),
        _ => {
            let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(&stored, &transcript);
            Comparison::Differs(diff.unified_diff().context_radius(3).to_string())
        }
    }
}
